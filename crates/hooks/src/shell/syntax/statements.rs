//! Reads how commands are joined and nested.

use std::rc::Rc;

use super::lexer::{Lexer, ends_word};
use super::{Command, Part, Statement, is_name};
use crate::shell::MAX_DEPTH;

const MAX_COMMANDS: usize = 10_000;
/// The keywords that end a list of statements.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const ENDS_OF_CASE: [&str; 3] = [";;&", ";;", ";&"];

impl Lexer<'_> {
    /// Reads to the end, or if `enclosed` to the parenthesis that closes a substitution. Like bash,
    /// it keeps what came before the first error.
    pub fn script(&mut self, enclosed: bool) -> Statement {
        let mut all = Vec::new();
        let is_read = self.nested(|lexer| lexer.statements(&mut all)).is_some();
        if !is_read || !(if enclosed { self.eat(")") } else { self.rest.is_empty() }) {
            self.rest = "";
            all.push(Statement::NotUnderstood);
        }
        Statement::Sequence(all)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let found = if self.depth <= MAX_DEPTH { read(self) } else { None };
        self.depth -= 1;
        found
    }

    fn statements(&mut self, all: &mut Vec<Statement>) -> Option<()> {
        self.skip_lines();
        while !self.at_end_of_list() {
            let chain = self.chain()?;
            if self.eat("&") {
                all.push(Statement::Background(chain.into()));
            } else {
                (self.at_end_of_list() || self.eat(";") || self.rest.starts_with('\n'))
                    .then(|| all.push(chain))?;
            }
            self.skip_lines();
        }
        Some(())
    }

    fn at_end_of_list(&self) -> bool {
        self.rest.is_empty()
            || ENDS_OF_CASE.iter().chain(&[")"]).any(|end| self.rest.starts_with(end))
            || CLOSERS.iter().any(|closer| self.at_keyword(closer))
    }

    fn list(&mut self) -> Option<Statement> {
        let mut all = Vec::new();
        self.nested(|lexer| lexer.statements(&mut all)).map(|()| Statement::Sequence(all))
    }

    fn list_until(&mut self, closer: &str) -> Option<Statement> {
        self.list().filter(|_| self.eat_keyword(closer))
    }

    fn chain(&mut self) -> Option<Statement> {
        let (first, mut rest) = (self.pipeline()?, Vec::new());
        while let Some(link) = self.eat_any(&["&&", "||"]) {
            self.skip_lines();
            rest.push((link == "&&", self.pipeline()?));
        }
        Some(if rest.is_empty() { first } else { Statement::Chain(first.into(), rest) })
    }

    fn pipeline(&mut self) -> Option<Statement> {
        let mut is_negated = false;
        while let Some(prefix) = ["!", "time", "-p"].into_iter().find(|it| self.eat_keyword(it)) {
            is_negated ^= prefix == "!";
            self.skip_blanks();
            if self.rest.is_empty() || self.rest.starts_with([';', '\n']) {
                return Some(Statement::Sequence(Vec::new()));
            }
        }
        let mut stages = vec![self.stage()?];
        while !self.rest.starts_with("||") && self.eat_any(&["|&", "|"]).is_some() {
            self.skip_lines();
            stages.push(self.stage()?);
        }
        let pipeline = <[_; 1]>::try_from(stages).map_or_else(Statement::Pipeline, |[only]| only);
        Some(if is_negated { Statement::Not(pipeline.into()) } else { pipeline })
    }

    /// One command, or a compound statement with the redirects that apply to all of it.
    fn stage(&mut self) -> Option<Statement> {
        self.commands += 1;
        (self.commands <= MAX_COMMANDS && !self.at_end_of_list()).then_some(())?;
        let start = self.rest;
        let compound = if let Some(sum) = self.arithmetic() {
            let words = vec![vec![Part::Quoted("let".into())], vec![Part::Other(sum.into())]];
            Statement::Simple(Command { words, redirects: Vec::new() })
        } else if self.eat("(") {
            Statement::Subshell(self.list().filter(|_| self.eat(")"))?.into())
        } else {
            match self.take_until(ends_word) {
                "{" => self.list_until("}")?,
                "if" => self.branches()?,
                "while" | "until" => {
                    let parts = vec![self.list_until("do")?, self.list_until("done")?];
                    Statement::While(Statement::Sequence(parts).into())
                }
                "for" => self.for_loop(true)?,
                "select" => self.for_loop(false)?,
                "coproc" => return self.coprocess(),
                "case" => self.case()?,
                "[[" => self.condition()?,
                "function" => {
                    let name = self.next_word()?;
                    self.eat_empty_parentheses();
                    return self.function(&name);
                }
                _ => {
                    self.rest = start;
                    return self.simple();
                }
            }
        };
        let redirects = self.redirects()?;
        Some(if redirects.is_empty() {
            compound
        } else {
            Statement::Redirected(compound.into(), redirects)
        })
    }

    fn simple(&mut self) -> Option<Statement> {
        let command = self.command()?;
        match &command.words[..] {
            [name] if self.eat_empty_parentheses() => self.function(name),
            [] if command.redirects.is_empty() => None,
            _ => Some(Statement::Simple(command)),
        }
    }

    fn command(&mut self) -> Option<Command> {
        let mut command = Command::default();
        loop {
            command.redirects.extend(self.redirects()?);
            if self.rest.is_empty() || self.rest.starts_with(['\n', ';', '&', '|', '(', ')']) {
                return Some(command);
            }
            command.words.push(self.next_word()?);
        }
    }

    fn function(&mut self, name: &[Part]) -> Option<Statement> {
        let [Part::Bare(name)] = name else { return None };
        self.skip_lines();
        Some(Statement::Function(name.clone(), Rc::new(self.nested(Self::stage)?)))
    }

    fn branches(&mut self) -> Option<Statement> {
        let mut branches = vec![(self.list_until("then")?, self.list()?)];
        while self.eat_keyword("elif") {
            branches.push((self.list_until("then")?, self.list()?));
        }
        if self.eat_keyword("else") {
            branches.push((Statement::Sequence(Vec::new()), self.list()?));
        }
        self.eat_keyword("fi").then_some(Statement::If(branches))
    }

    fn coprocess(&mut self) -> Option<Statement> {
        self.skip_blanks();
        let start = self.rest;
        let name = self.take_until(ends_word);
        self.skip_blanks();
        if !is_name(name) || !self.rest.starts_with(['{', '(']) {
            self.rest = start;
        }
        Some(Statement::Background(self.nested(Self::stage)?.into()))
    }

    /// `select` does not take `each` of its words.
    fn for_loop(&mut self, each: bool) -> Option<Statement> {
        self.skip_blanks();
        let mut header = Vec::new();
        if self.arithmetic().is_none() {
            header.push(self.next_word()?);
            self.skip_lines();
            if self.at_keyword("in") {
                header.extend(self.command()?.words.into_iter().filter(|_| each));
            }
        }
        self.skip_blanks();
        self.eat(";");
        self.skip_lines();
        let (_, closer) =
            [("do", "done"), ("{", "}")].into_iter().find(|(it, _)| self.eat_keyword(it))?;
        Some(Statement::For(header, self.list_until(closer)?.into()))
    }

    fn case(&mut self) -> Option<Statement> {
        let (subject, mut bodies) = (self.next_word()?, Vec::new());
        self.skip_lines();
        self.eat_keyword("in").then(|| self.skip_lines())?;
        while !self.eat_keyword("esac") {
            while !self.eat(")") {
                self.eat_any(&["(", "|"]);
                self.next_word()?;
                self.skip_blanks();
            }
            bodies.push(self.list()?);
            (self.eat_any(&ENDS_OF_CASE).is_some() || self.at_keyword("esac"))
                .then(|| self.skip_lines())?;
        }
        Some(Statement::Case(vec![subject], bodies))
    }

    /// The rest of `[[ ... ]]`, in which operators are only words.
    fn condition(&mut self) -> Option<Statement> {
        let mut words = vec![vec![Part::Quoted("[[".into())]];
        self.skip_lines();
        while !self.eat_keyword("]]") {
            words.push(match self.eat_any(&["&", "|", "(", ")", "<", ">"]) {
                Some(operator) => vec![Part::Quoted(operator.into())],
                None => self.next_word()?,
            });
            self.skip_lines();
        }
        Some(Statement::Simple(Command { words, redirects: Vec::new() }))
    }
}

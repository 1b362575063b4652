//! Cuts a script into keywords, operators and simple commands.

use super::outline::Outline;
use super::redirects::Heredoc;
use super::{Command, Part, Statement};
use crate::shell::MAX_DEPTH;

/// Methods give `None` for text that is not bash, or is nested too deep.
pub struct Lexer<'a> {
    pub rest: &'a str,
    pub depth: usize,
    /// Those whose text starts on the next line.
    pub heredocs: Vec<Heredoc>,
}

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self { rest: text, depth, heredocs: Vec::new() }
    }

    /// Reads to the end, or if `enclosed` to the parenthesis that closes a substitution.
    pub fn script(&mut self, enclosed: bool) -> Statement {
        let mut outline = Outline::default();
        self.depth += 1;
        let whole = self.depth <= MAX_DEPTH && self.tokens(&mut outline, enclosed).is_some();
        self.depth -= 1;
        let understood = outline.statement(self.depth);
        if whole {
            return understood;
        }
        self.rest = "";
        Statement::Sequence(vec![understood, Statement::NotUnderstood])
    }

    fn tokens(&mut self, outline: &mut Outline, enclosed: bool) -> Option<()> {
        let mut subshells = 0_usize;
        while !outline.is_full() {
            self.skip_blanks();
            if self.rest.is_empty() {
                return (!enclosed).then_some(());
            } else if self.eat("\n") {
                self.read_heredocs();
                outline.end_statement();
            } else if self.eat_any(&[";;&", ";;", ";&"]).is_some() {
                outline.push(";;");
                self.case_pattern(outline)?;
            } else if self.rest.starts_with("&>") {
                self.simple_command(outline)?;
            } else if let Some(operator) = self.eat_any(&["&&", "||", "|&", "|", "&", ";"]) {
                outline.push(operator);
            } else if let Some(sum) = self.arithmetic() {
                let words = vec![vec![Part::Quoted("let".into())], vec![Part::Other(sum.into())]];
                outline.push_command("c", Command { words, redirects: Vec::new() });
            } else if self.eat("(") {
                subshells += 1;
                outline.push("(");
            } else if self.eat(")") {
                if subshells == 0 {
                    return enclosed.then_some(());
                }
                subshells -= 1;
                self.close(")", outline)?;
            } else {
                self.keyword_or_command(outline)?;
            }
        }
        None
    }

    fn keyword_or_command(&mut self, outline: &mut Outline) -> Option<()> {
        let start = self.rest;
        match self.take_until(ends_word) {
            word @ ("if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "!") => {
                outline.end_statement();
                outline.push(word);
            }
            word @ ("fi" | "done" | "esac" | "}") => {
                outline.end_statement();
                self.close(word, outline)?;
            }
            "time" => _ = self.eat(" -p"),
            "for" => {
                self.skip_blanks();
                let counts = self.arithmetic().is_some();
                let header = if counts { Command::default() } else { self.command()? };
                outline.push_command("for c", header);
            }
            "case" => self.case_header(outline)?,
            "function" => {
                let words = vec![self.next_word()?];
                self.eat_empty_parentheses();
                outline.push_command("c", Command { words, redirects: Vec::new() });
                outline.push("()");
            }
            "[[" => outline.push_command("c", self.condition()?),
            _ => {
                self.rest = start;
                self.simple_command(outline)?;
            }
        }
        Some(())
    }

    fn simple_command(&mut self, outline: &mut Outline) -> Option<()> {
        let command = self.command()?;
        if !self.rest.starts_with('(') {
            outline.push_command("c", command);
            return Some(());
        }
        // Anything else before a parenthesis is an error, and bash runs none of it.
        (command.words.len() == 1 && self.eat_empty_parentheses()).then(|| {
            outline.push_command("c", command);
            outline.push("()");
        })
    }

    fn command(&mut self) -> Option<Command> {
        let mut command = Command::default();
        loop {
            self.skip_blanks();
            if self.at_redirect() {
                command.redirects.push(self.redirect()?);
            } else if self.rest.is_empty() || self.rest.starts_with(['\n', ';', '&', '|', '(', ')'])
            {
                return Some(command);
            } else {
                command.words.push(self.next_word()?);
            }
        }
    }

    /// The end of a compound statement, and the redirects that apply to all of it.
    fn close(&mut self, closer: &str, outline: &mut Outline) -> Option<()> {
        let mut redirects = Vec::new();
        self.skip_blanks();
        while self.at_redirect() {
            redirects.push(self.redirect()?);
            self.skip_blanks();
        }
        outline.push_command(closer, Command { words: Vec::new(), redirects });
        Some(())
    }

    /// The rest of `[[ ... ]]`, in which operators are only words.
    fn condition(&mut self) -> Option<Command> {
        let mut words = vec![vec![Part::Quoted("[[".into())]];
        loop {
            self.skip_lines();
            if self.eat_keyword("]]") {
                return Some(Command { words, redirects: self.command()?.redirects });
            }
            words.push(match self.eat_any(&["&", "|", "(", ")", "<", ">"]) {
                Some(operator) => vec![Part::Quoted(operator.into())],
                None => self.next_word()?,
            });
        }
    }

    fn case_header(&mut self, outline: &mut Outline) -> Option<()> {
        let words = vec![self.next_word()?];
        self.skip_lines();
        self.eat_keyword("in").then_some(())?;
        outline.push_command("case c", Command { words, redirects: Vec::new() });
        outline.push("in");
        self.case_pattern(outline)
    }

    fn case_pattern(&mut self, outline: &mut Outline) -> Option<()> {
        self.skip_lines();
        if self.eat_keyword("esac") {
            return self.close("esac", outline);
        }
        while !self.eat(")") {
            self.eat_any(&["(", "|"]);
            self.next_word()?;
            self.skip_blanks();
        }
        outline.push("c )");
        Some(())
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        let blanks = [' ', '\t'];
        let inside = self.rest.trim_start_matches(blanks).strip_prefix('(');
        let after = inside.and_then(|inside| inside.trim_start_matches(blanks).strip_prefix(')'));
        after.map(|after| self.rest = after).is_some()
    }

    /// Comments too, but not the end of the line.
    pub fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
        if self.rest.starts_with('#') {
            self.take_until(|c| c == '\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs();
            self.skip_blanks();
        }
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub fn eat_any(&mut self, prefixes: &[&'static str]) -> Option<&'static str> {
        prefixes.iter().copied().find(|prefix| self.eat(prefix))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.rest.split(ends_word).next() == Some(keyword) && self.eat(keyword)
    }

    pub fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(stop).unwrap_or(self.rest.len()))
    }

    pub fn take_char(&mut self) -> &'a str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }
}

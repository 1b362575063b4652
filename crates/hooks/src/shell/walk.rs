//! Plays statements through in the order in which bash would run them.

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::gist::Gist;
use super::ledger::Ledger;
use super::repository::Repository;
use super::scope::{Jump, Scope, Sink};
use super::stream::Stream;
use super::syntax::{Command, Statement, Word};
use super::{MAX_DEPTH, UNKNOWN, join};
use crate::effects::Effects;

/// Bounds what loops and calls can cost. A step is a statement, or about as much other work.
const MAX_STEPS: usize = 20_000;
pub const BYTES_PER_STEP: usize = 1024;

#[derive(Default)]
pub struct Shell {
    pub scope: Scope,
    pub ledger: Ledger,
    /// All but the reads and writes, which the ledger keeps.
    pub effects: Effects,
    /// Whether the last command succeeded, if that can be told.
    pub succeeded: Option<bool>,
    /// The files whose contents went into the words of the current command.
    pub word_sources: BTreeSet<PathBuf>,
    /// What each open pipe or substitution has got, and the branch that opened it.
    pub captures: Vec<(Stream, usize)>,
    pub repository: Repository,
    /// A pattern in the current command stands for more files than can be listed.
    pub has_long_glob: bool,
    pub gist: Gist,
    pub depth: usize,
    /// It only grows, so it also serves for numbers that must not repeat.
    pub steps: usize,
}

impl Shell {
    pub fn new(cwd: &Path) -> Self {
        let mut shell = Self::default();
        shell.scope.cwd = std::path::absolute(cwd).ok().map(|cwd| join(Path::new("/"), &cwd));
        shell
    }

    pub fn finish(mut self) -> Effects {
        self.effects.background |= self.scope.has_jobs;
        self.effects.gist = self.gist.into_words();
        self.ledger.report(&mut self.effects);
        self.effects
    }

    /// Whether there were that many steps left.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        self.effects.opaque |= self.steps > MAX_STEPS;
        self.steps <= MAX_STEPS
    }

    pub fn nested(&mut self, work: impl FnOnce(&mut Self)) {
        if self.depth > MAX_DEPTH {
            self.effects.opaque = true;
        } else if self.spend(1) {
            self.depth += 1;
            work(self);
            self.depth -= 1;
        }
    }

    pub fn run(&mut self, statement: &Statement) {
        if self.scope.jump.is_none() {
            self.nested(|shell| shell.step(statement));
        }
    }

    fn step(&mut self, statement: &Statement) {
        self.succeeded = Some(true);
        match statement {
            Statement::Simple(command) => self.simple(command),
            Statement::Sequence(all) => all.iter().for_each(|next| self.run(next)),
            Statement::Chain(first, rest) => self.chain(first, rest),
            Statement::Not(inner) => {
                self.run(inner);
                self.succeeded = self.succeeded.map(|succeeded| !succeeded);
            }
            Statement::Pipeline(stages) => self.pipeline(stages),
            Statement::Subshell(inner) => self.subshell(|shell| shell.run(inner)),
            Statement::Background(inner) => {
                self.subshell(|shell| shell.run(inner));
                self.scope.has_jobs = true;
            }
            Statement::If(branches) => self.branches(branches),
            Statement::For(header, body) => self.for_loop(header, body),
            Statement::While(body) => self.perhaps(|shell| shell.run(body)),
            Statement::Case(subject, bodies) => {
                self.expand_all(subject);
                bodies.iter().for_each(|body| self.perhaps(|shell| shell.run(body)));
            }
            Statement::Function(name, body) => {
                self.scope.functions.insert(name.clone(), Rc::clone(body));
            }
            Statement::Redirected(inner, redirects) => {
                self.redirected(redirects, |shell| shell.run(inner));
            }
            Statement::NotUnderstood => (self.effects.opaque, self.succeeded) = (true, None),
        }
    }

    fn simple(&mut self, command: &Command) {
        let outer_sources = mem::take(&mut self.word_sources);
        self.has_long_glob = false;
        let args = self.expand_command(&command.words);
        if args == ["exec"] {
            command.redirects.iter().for_each(|redirect| self.redirect(redirect));
        } else {
            self.redirected(&command.redirects, |shell| shell.call(&args));
        }
        self.word_sources = outer_sources;
    }

    /// A command whose outcome is unknown is taken to succeed, as its author expects.
    fn chain(&mut self, first: &Statement, rest: &[(bool, Statement)]) {
        self.run(first);
        for (on_success, next) in rest {
            match self.succeeded {
                _ if self.scope.jump.is_some() => return,
                Some(succeeded) if succeeded == *on_success => self.run(next),
                Some(_) => {}
                None if *on_success => {
                    self.run(next);
                    (self.scope.jump, self.succeeded) = (None, None);
                }
                None => self.perhaps(|shell| shell.run(next)),
            }
        }
    }

    fn pipeline(&mut self, stages: &[Statement]) {
        let Some((last, earlier)) = stages.split_last() else { return };
        let mut piped = self.scope.stdin.take();
        for stage in earlier {
            self.scope.stdin = piped;
            piped = Some(Rc::new(self.capture(stage)));
        }
        self.scope.stdin = piped;
        self.subshell(|shell| shell.run(last));
        (self.scope.stdin, self.succeeded) = (None, None);
    }

    fn branches(&mut self, branches: &[(Statement, Statement)]) {
        let mut in_doubt = false;
        for (condition, body) in branches {
            self.run(condition);
            match self.succeeded {
                Some(false) => {}
                Some(true) if in_doubt => return self.perhaps(|shell| shell.run(body)),
                Some(true) => return self.run(body),
                None => {
                    in_doubt = true;
                    self.perhaps(|shell| shell.run(body));
                }
            }
        }
        self.succeeded = (!in_doubt).then_some(true);
    }

    fn for_loop(&mut self, header: &[Word], body: &Statement) {
        let header = self.expand_all(header);
        let (name, values) = match &header[..] {
            [name, _in, values @ ..] => (name.as_str(), values),
            _ => (header.first().map_or("", String::as_str), &[UNKNOWN.to_owned()][..]),
        };
        for value in values {
            self.scope.set(name, Stream::of(value));
            if super::is_known(value) {
                self.run(body);
            } else {
                self.perhaps(|shell| shell.run(body));
            }
            let jump = self.scope.jump.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
            if jump == Some(Jump::Break) {
                break;
            }
        }
    }

    /// Runs what may run any number of times, or never. Its writes count.
    fn perhaps(&mut self, work: impl FnOnce(&mut Self)) {
        if !self.spend(1 + self.scope.size() / 16) {
            return;
        }
        let before = self.scope.clone();
        let outer_branch = mem::replace(&mut self.ledger.branch, self.steps);
        work(self);
        self.ledger.branch = outer_branch;
        self.scope.blur_variables(&before);
        self.scope.cwd.take_if(|cwd| Some(&*cwd) != before.cwd.as_ref());
        (self.scope.jump, self.succeeded) = (before.jump, None);
    }

    pub fn subshell(&mut self, work: impl FnOnce(&mut Self)) {
        if !self.spend(self.scope.size() / 16) {
            return;
        }
        let outer = self.scope.clone();
        self.scope.has_jobs = false;
        work(self);
        // No `wait` outside can wait for them.
        self.effects.background |= self.scope.has_jobs;
        self.scope = outer;
    }

    /// Runs it in a subshell, and gives what it printed.
    pub fn capture(&mut self, statement: &Statement) -> Stream {
        let sink = Sink::Capture(self.captures.len());
        self.captures.push((Stream::default(), self.ledger.branch));
        self.subshell(|shell| {
            shell.scope.stdout = sink;
            shell.run(statement);
        });
        self.captures.pop().unwrap_or_default().0
    }
}

//! The state of a shell, of which a subshell has its own copy.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::stream::Stream;
use super::syntax::Statement;

#[derive(Clone, Default)]
pub struct Scope {
    /// `None` after a `cd` that could not be followed.
    pub cwd: Option<PathBuf>,
    pub pushed_folders: Vec<Option<PathBuf>>,
    variables: HashMap<String, Rc<Stream>>,
    /// `$1` and on.
    pub arguments: Vec<String>,
    pub functions: HashMap<String, Rc<Statement>>,
    /// `None`: nothing is known of it.
    pub stdin: Option<Rc<Stream>>,
    pub stdout: Sink,
    pub stderr: Sink,
    pub jump: Option<Jump>,
    /// Something was started with `&` and not yet waited for.
    pub has_jobs: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum Sink {
    #[default]
    Model,
    File(PathBuf),
    /// A pipe or a substitution, by its place among those that are open.
    Capture(usize),
    Nowhere,
}

/// Why the statements that follow are skipped.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

impl Scope {
    /// The environment of the hook need not be that of the command, so little is taken from it.
    pub fn variable(&self, name: &str) -> Stream {
        let text = match (self.variables.get(name), name) {
            (Some(value), _) => return Stream::clone(value),
            (_, "PWD") => self.cwd.as_ref().and_then(|cwd| cwd.to_str()).map(Into::into),
            (_, "HOME") => std::env::var("HOME").ok(),
            _ => name
                .parse()
                .ok()
                .and_then(|n: usize| self.arguments.get(n.checked_sub(1)?).cloned()),
        };
        text.map_or_else(Stream::unknown, Stream::of)
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    pub fn set(&mut self, name: &str, value: Stream) {
        self.variables.insert(name.into(), Rc::new(value));
    }

    /// What another shell that is started from this one begins with.
    pub fn for_child(&self) -> Self {
        let mut child = Self { functions: HashMap::new(), ..self.clone() };
        child.blur_variables(&Self::default());
        child
    }

    /// Makes unknown the variables that were set since `before`.
    pub fn blur_variables(&mut self, before: &Self) {
        for (name, value) in &mut self.variables {
            if !before.variables.get(name).is_some_and(|old| Rc::ptr_eq(old, value)) {
                *value = Rc::new(Stream { sources: value.sources.clone(), ..Stream::unknown() });
            }
        }
    }

    /// Arithmetic may have changed any variable that holds a number.
    pub fn blur_numbers(&mut self) {
        self.variables.retain(|_, value| value.text.parse::<i64>().is_err());
    }

    /// A rough measure of what a copy costs.
    pub fn size(&self) -> usize {
        self.variables.len() + self.functions.len() + self.arguments.len()
    }
}

//! From the text of a command line to statements.
//!
//! It is read here because a hook needs a right answer in bounded time. tree-sitter-bash misreads
//! common commands without reporting an error, such as `$dir/$name.txt`. brush-parser takes seconds
//! over two dozen open parentheses, and gives nothing of a script that has an error further on.

mod lexer;
mod redirects;
mod statements;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use super::MAX_BYTES;

pub use words::is_name;

pub enum Statement {
    Simple(Command),
    Sequence(Vec<Statement>),
    /// Each runs if the one before succeeded (`true`, for `&&`) or failed.
    Chain(Box<Statement>, Vec<(bool, Statement)>),
    Not(Box<Statement>),
    Pipeline(Vec<Statement>),
    Subshell(Box<Statement>),
    Background(Box<Statement>),
    /// Conditions with their bodies. That of `else` is empty.
    If(Vec<(Statement, Statement)>),
    /// The words after `for`, and the body.
    For(Vec<Word>, Box<Statement>),
    While(Box<Statement>),
    Case(Vec<Word>, Vec<Statement>),
    Function(String, Rc<Statement>),
    Redirected(Box<Statement>, Vec<Redirect>),
    NotUnderstood,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub type Word = Vec<Part>;

pub enum Part {
    /// Open to brace, tilde and glob expansion.
    Bare(String),
    Quoted(String),
    /// `operation` is what follows the name in `${name%.md}`.
    Variable {
        name: String,
        operation: String,
        quoted: bool,
    },
    Substitution {
        body: Statement,
        quoted: bool,
    },
    /// `<(body)` or `>(body)`.
    Process(Statement),
    /// Arithmetic, an array or the like, as it was written.
    Other(String),
}

pub enum Redirect {
    Input(Word),
    /// A heredoc or a here-string. The text of a heredoc comes after its command has been read.
    Inline(Rc<OnceCell<Word>>),
    Output {
        from: Channel,
        append: bool,
        target: Word,
    },
    /// `>&`
    Duplicate {
        from: Channel,
        target: Word,
    },
    Other(Word),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Stdout,
    Stderr,
    Both,
    Other,
}

/// `depth` is how deep the text itself is nested in another command.
pub fn parse(text: &str, depth: usize) -> Statement {
    if text.len() > MAX_BYTES {
        return Statement::NotUnderstood;
    }
    lexer::Lexer::new(text, depth).script(false)
}

//! A place in the text of a script, and the ways to move on from it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Word;

pub struct Heredoc {
    pub delimiter: String,
    pub expands: bool,
    pub strips_tabs: bool,
    pub text: Rc<OnceCell<Word>>,
}

/// Methods give `None` for text that is not bash, or is nested too deep.
pub struct Lexer<'a> {
    pub rest: &'a str,
    pub depth: usize,
    pub commands: usize,
    /// Those whose text starts on the next line.
    pub heredocs: Vec<Heredoc>,
}

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, depth: usize) -> Self {
        Self { rest: text, depth, commands: 0, heredocs: Vec::new() }
    }

    pub fn eat_empty_parentheses(&mut self) -> bool {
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

    pub fn skip_lines(&mut self) {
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

    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|it| it.is_empty() || it.starts_with(ends_word))
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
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

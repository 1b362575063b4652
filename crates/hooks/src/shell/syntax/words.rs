//! Reads one word: its quotes, variables and substitutions.

use super::lexer::{Lexer, ends_word};
use super::{Part, Word, parse};
use crate::shell::escapes::{Dialect, unescape};

/// Each of a run of opening parentheses looks this far ahead for its end.
const MAX_ARITHMETIC_BYTES: usize = 1024;

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && !text.contains(ends_name)
}

fn ends_name(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

impl<'a> Lexer<'a> {
    /// `None` also if no word comes next.
    pub fn next_word(&mut self) -> Option<Word> {
        self.skip_blanks();
        let mut word = Word::new();
        loop {
            if self.eat("\\\n") {
                continue;
            } else if self.eat("\\") {
                word.push(Part::Quoted(self.take_char().into()));
            } else if self.eat("'") {
                word.push(Part::Quoted(self.take_until(|c| c == '\'').into()));
                self.eat("'").then_some(())?;
            } else if self.eat("$'") {
                word.push(Part::Quoted(unescape(self.escaped_until('\'')?, Dialect::Quote)));
            } else if self.eat_any(&["\"", "$\""]).is_some() {
                word.extend(self.interpolated(true)?);
            } else if self.rest.starts_with(['$', '`']) {
                word.push(self.expansion(false)?);
            } else if self.eat_any(&["<(", ">("]).is_some() {
                word.push(Part::Process(self.script(true)));
            } else if opens_array_or_pattern(&word) && self.eat("(") {
                word.push(Part::Other(self.balanced('(', ')')?.into()));
            } else {
                match self.take_until(|c| ends_word(c) || "\\'\"$`".contains(c)) {
                    "" => return (!word.is_empty()).then_some(word),
                    text => word.push(Part::Bare(text.into())),
                }
            }
        }
    }

    /// The rest of a string in double quotes, or else all of a heredoc.
    pub fn interpolated(&mut self, in_quotes: bool) -> Option<Word> {
        let is_special = |c| matches!(c, '\\' | '$' | '`') || (in_quotes && c == '"');
        let mut word = Word::new();
        loop {
            word.push(Part::Quoted(self.take_until(is_special).into()));
            if self.rest.is_empty() {
                return (!in_quotes).then_some(word);
            } else if self.eat("\"") {
                return Some(word);
            } else if !self.eat("\\") {
                word.push(self.expansion(true)?);
            } else if !self.eat("\n") {
                let escaped =
                    if self.rest.starts_with(is_special) { self.take_char() } else { "\\" };
                word.push(Part::Quoted(escaped.into()));
            }
        }
    }

    /// What starts with a dollar sign or a backquote.
    fn expansion(&mut self, quoted: bool) -> Option<Part> {
        if self.eat("`") {
            let text = self.escaped_until('`')?.replace("\\`", "`").replace("\\$", "$");
            return Some(Part::Substitution { body: parse(&text, self.depth), quoted });
        }
        self.eat("$");
        if let Some(sum) = self.arithmetic() {
            return Some(Part::Other(sum.into()));
        } else if self.eat("[") {
            return Some(Part::Other(self.balanced('[', ']')?.into()));
        } else if self.eat("(") {
            return Some(Part::Substitution { body: self.script(true), quoted });
        }
        let (name, operation) = if self.eat("{") {
            let inside = self.balanced('{', '}')?;
            inside.split_at(inside.find(ends_name).unwrap_or(inside.len()))
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?-$!".contains(c)) {
            (self.take_char(), "")
        } else if self.rest.starts_with(|c| !ends_name(c)) {
            (self.take_until(ends_name), "")
        } else {
            return Some(Part::Quoted("$".into()));
        };
        Some(Part::Variable { name: name.into(), operation: operation.into(), quoted })
    }

    /// The inside of `(( ))`, if that comes next and is not a subshell in another.
    pub fn arithmetic(&mut self) -> Option<&'a str> {
        let mut ahead = Lexer::new(self.rest.strip_prefix("((")?, self.depth);
        ahead.rest = &ahead.rest[..ahead.rest.floor_char_boundary(MAX_ARITHMETIC_BYTES)];
        let inside = ahead.balanced('(', ')')?;
        self.rest = self.rest.get("((".len() + inside.len()..)?.strip_prefix("))")?;
        Some(inside)
    }

    /// Up to the bracket that closes one already read.
    fn balanced(&mut self, open: char, close: char) -> Option<&'a str> {
        let start = self.rest;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.take_char().chars().next()? {
                '\\' => _ = self.take_char(),
                '"' => _ = self.escaped_until('"')?,
                '\'' => _ = (self.take_until(|c| c == '\''), self.take_char()),
                c if c == open => depth += 1,
                c if c == close => depth -= 1,
                _ => {}
            }
        }
        start.get(..start.len() - self.rest.len() - 1)
    }

    /// Up to the first `quote` that has no backslash before it.
    fn escaped_until(&mut self, quote: char) -> Option<&'a str> {
        let start = self.rest;
        loop {
            match self.take_char().chars().next()? {
                '\\' => _ = self.take_char(),
                c if c == quote => return start.get(..start.len() - self.rest.len() - 1),
                _ => {}
            }
        }
    }
}

/// As `list=` and `!` do in `list=(a b)` and `!(a|b)`.
fn opens_array_or_pattern(word: &Word) -> bool {
    matches!(word.last(), Some(Part::Bare(text)) if text.ends_with(['=', '?', '*', '+', '@', '!']))
}

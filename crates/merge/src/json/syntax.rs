//! The JSON grammar, plus comments and trailing commas. It finds extents and builds nothing.

use std::borrow::Cow;

use crate::{Flaw, JSON_DEPTH, Problem};

/// A text that parses, cut into its value and what surrounds it.
pub struct Document<'a> {
    text: &'a str,
    pub lead: &'a str,
    pub value: &'a str,
    pub tail: &'a str,
    relaxation: Option<(usize, &'static str)>,
}

/// Fails with `Unparsable` or `TooDeep`.
pub fn parse(text: &str) -> Result<Document<'_>, Problem> {
    let mut scanner = Scanner::new(text);
    scanner.document().map_err(|fault| match fault {
        Fault::TooDeep => Problem::TooDeep,
        Fault::Syntax(detail) => Problem::Unparsable(Flaw::at(text, scanner.at, detail)),
    })
}

impl Document<'_> {
    pub fn is_container(&self) -> bool {
        self.value.starts_with(['{', '['])
    }

    /// Whether it has a comment or a trailing comma.
    pub fn is_relaxed(&self) -> bool {
        self.relaxation.is_some()
    }

    /// What a strict parser would stop at.
    pub fn first_relaxation(&self) -> Option<Flaw> {
        self.relaxation.map(|(at, detail)| Flaw::at(self.text, at, detail))
    }
}

pub enum Fault {
    Syntax(&'static str),
    TooDeep,
}

/// Its methods consume one thing and return its text.
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    relaxation: Option<(usize, &'static str)>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, relaxation: None }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat_while(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|&&b| wanted(b)).count();
        self.at += count;
        count
    }

    fn document(&mut self) -> Result<Document<'a>, Fault> {
        let (lead, value, tail) = (self.trivia()?, self.value(0)?, self.trivia()?);
        require(self.peek().is_none(), "unexpected text after the JSON value")?;
        Ok(Document { text: self.text, lead, value, tail, relaxation: self.relaxation })
    }

    /// White space and comments.
    pub fn trivia(&mut self) -> Result<&'a str, Fault> {
        let start = self.at;
        loop {
            self.eat_while(is_space);
            if self.peek() != Some(b'/') {
                return Ok(&self.text[start..self.at]);
            }
            self.relaxation.get_or_insert((self.at, "this JSON file does not allow comments"));
            let length = comment_length(&self.text[self.at..]);
            self.at += length.ok_or(Fault::Syntax("a comment is malformed or never closed"))?;
        }
    }

    /// `depth` counts the containers around the value.
    pub fn value(&mut self, depth: usize) -> Result<&'a str, Fault> {
        let start = self.at;
        match self.peek() {
            Some(b'{' | b'[') if depth >= JSON_DEPTH => return Err(Fault::TooDeep),
            Some(b'{') => self.members(b'}', depth + 1)?,
            Some(b'[') => self.members(b']', depth + 1)?,
            Some(b'"') => self.string()?,
            Some(b'N' | b'I' | b'-') if self.eat_non_finite() => {}
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => {
                let rest = &self.text[self.at..];
                let word = ["true", "false", "null"].into_iter().find(|w| rest.starts_with(w));
                self.at += word.ok_or(Fault::Syntax("expected a JSON value"))?.len();
            }
        }
        Ok(&self.text[start..self.at])
    }

    /// Python's `json` module writes these unless it is told not to.
    fn eat_non_finite(&mut self) -> bool {
        let rest = &self.text[self.at..];
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word));
        let Some(word) = word else { return false };
        self.relaxation.get_or_insert((self.at, "this JSON file does not allow NaN or Infinity"));
        self.at += word.len();
        true
    }

    /// A key with its quotes. The colon and the trivia around it are consumed too.
    pub fn key(&mut self) -> Result<&'a str, Fault> {
        require(self.peek() == Some(b'"'), "expected a key in double quotes")?;
        let key = self.value(0)?;
        self.trivia()?;
        require(self.eat(b':'), "expected `:` after the key")?;
        self.trivia()?;
        Ok(key)
    }

    fn members(&mut self, close: u8, depth: usize) -> Result<(), Fault> {
        let in_object = close == b'}';
        self.at += 1;
        self.trivia()?;
        while !self.eat(close) {
            if in_object {
                self.key()?;
            }
            self.value(depth)?;
            self.trivia()?;
            let comma = self.at;
            if !self.eat(b',') {
                let expected =
                    if in_object { "expected `,` or `}`" } else { "expected `,` or `]`" };
                return require(self.eat(close), expected);
            }
            self.trivia()?;
            if self.peek() == Some(close) {
                let detail = "this JSON file does not allow trailing commas";
                self.relaxation.get_or_insert((comma, detail));
            }
        }
        Ok(())
    }

    fn string(&mut self) -> Result<(), Fault> {
        self.at += 1;
        loop {
            self.eat_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            self.at += match &self.text.as_bytes()[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..]
                    if [a, b, c, d].iter().all(|x| x.is_ascii_hexdigit()) =>
                {
                    6
                }
                [b'\\', ..] => return Err(Fault::Syntax("invalid escape in a string")),
                [] | [b'\n' | b'\r', ..] => return Err(Fault::Syntax("a string is not closed")),
                _ => return Err(Fault::Syntax("a control character in a string must be escaped")),
            };
        }
        self.at += 1;
        Ok(())
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            self.at += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Fault> {
        require(self.eat_while(|byte| byte.is_ascii_digit()) > 0, "expected a digit")
    }
}

fn require(holds: bool, detail: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Syntax(detail)) }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// The length of the comment that `text` starts with, without a line end.
pub fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    Some(text.strip_prefix("/*")?.find("*/")? + "/**/".len())
}

/// Any run of whole tokens without the white space between them; comments stay.
pub fn squeeze(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(is_space) {
        return text.into();
    }
    let mut scanner = Scanner::new(text);
    let mut squeezed = String::new();
    loop {
        scanner.eat_while(is_space);
        let start = scanner.at;
        match scanner.peek() {
            None => return squeezed.into(),
            Some(b'"') => drop(scanner.string()),
            Some(b'/') => scanner.at += comment_length(&text[start..]).unwrap_or(1),
            Some(_) => drop(scanner.eat_while(|b| !is_space(b) && b != b'"' && b != b'/')),
        }
        squeezed.push_str(&text[start..scanner.at]);
    }
}

/// The text that a string literal stands for; anything else is returned as it is.
pub fn unquote(literal: &str) -> Cow<'_, str> {
    match literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.contains('\\') => inner.into(),
        _ => serde_json::from_str::<String>(literal).map_or(literal.into(), Cow::from),
    }
}

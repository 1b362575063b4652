//! One object or array, cut into pieces that can be rearranged and joined again without loss.

use std::borrow::Cow;

use super::syntax::{Fault, Scanner, comment_length, unquote};

/// Written as: bracket, `note`, `padding`, the members, `tail`, bracket.
#[derive(Clone, Default)]
pub struct Container<'a> {
    pub is_object: bool,
    /// A comment on the line of the opening bracket.
    pub note: &'a str,
    /// Stands in for the `space` of whichever member is first.
    pub padding: Cow<'a, str>,
    pub members: Vec<Member<'a>>,
    pub trailing_comma: bool,
    pub tail: Cow<'a, str>,
}

/// Written as: `space`, `comments`, `head`, `value`, `gap`, comma, `note`.
#[derive(Clone, Default)]
pub struct Member<'a> {
    pub space: Cow<'a, str>,
    pub comments: Cow<'a, str>,
    /// The key and the colon; empty in an array.
    pub head: Cow<'a, str>,
    pub value: Cow<'a, str>,
    pub gap: &'a str,
    /// A comment that ends the member's last line.
    pub note: &'a str,
}

impl Member<'_> {
    pub fn key(&self) -> Cow<'_, str> {
        unquote(Scanner::new(&self.head).key().unwrap_or_default())
    }
}

impl<'a> Container<'a> {
    /// Opens a value that parses. `None` for a scalar, or for more than `max_members`.
    pub fn open(value: &'a str, max_members: usize) -> Option<Self> {
        let is_object = value.starts_with('{');
        let inside = value.strip_prefix(['{', '['])?;
        let mut container = Self { is_object, ..Self::default() };
        container.read_members(inside, max_members).ok()?;
        let usual_space = match container.members.as_slice() {
            [] => return Some(container),
            [_, second, ..] if !second.space.contains('\n') => second.space.clone(),
            [first, ..] if first.space.contains('\n') => first.space.clone(),
            [_, second, ..] => second.space.clone(),
            [only] => if only.head.ends_with(':') { "" } else { " " }.into(),
        };
        container.padding = std::mem::replace(&mut container.members[0].space, usual_space);
        Some(container)
    }

    fn read_members(&mut self, inside: &'a str, max_members: usize) -> Result<(), Fault> {
        let mut scanner = Scanner::new(inside);
        let mut lead;
        (self.note, lead) = split_note(scanner.trivia()?);
        while !matches!(scanner.peek(), Some(b'}' | b']')) {
            if self.members.len() == max_members {
                return Err(Fault::Syntax("too many members"));
            }
            let comments = lead.trim_ascii_start();
            let space = &lead[..lead.len() - comments.len()];
            let start = scanner.offset();
            if self.is_object {
                scanner.key()?;
            }
            let head = inside[start..scanner.offset()].into();
            let (value, after_value) = (scanner.value(0)?.into(), scanner.trivia()?);
            self.trailing_comma = scanner.eat(b',');
            let (gap, after) = if self.trailing_comma {
                (after_value, scanner.trivia()?)
            } else {
                ("", after_value)
            };
            let note;
            (note, lead) = split_note(after);
            let (space, comments) = (space.into(), comments.into());
            self.members.push(Member { space, comments, head, value, gap, note });
        }
        self.tail = lead.into();
        Ok(())
    }

    pub fn render(&self) -> String {
        let (open, close) = if self.is_object { ("{", "}") } else { ("[", "]") };
        let mut text = [open, self.note].concat();
        let mut note = self.note;
        for (index, member) in self.members.iter().enumerate() {
            let space = if index == 0 { &self.padding } else { &member.space };
            let has_comma = self.trailing_comma || index + 1 < self.members.len();
            text.extend([end_of(note, space), space, &member.comments, &member.head]);
            text.extend([
                &*member.value,
                member.gap,
                if has_comma { "," } else { "" },
                member.note,
            ]);
            note = member.note;
        }
        text.extend([end_of(note, &self.tail), &self.tail, close]);
        text
    }
}

/// A line end, if the note would otherwise swallow what follows.
fn end_of(note: &str, following: &str) -> &'static str {
    if note.is_empty() || following.starts_with('\n') { "" } else { "\n" }
}

/// Parts the comments that end the current line from the rest of the trivia.
fn split_note(trivia: &str) -> (&str, &str) {
    let mut rest = trivia;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        match comment_length(rest) {
            Some(length) => rest = &rest[length..],
            None => break,
        }
    }
    let note = &trivia[..trivia.len() - rest.len()];
    if rest.starts_with('\n') && note.contains('/') { (note, rest) } else { ("", trivia) }
}

//! From words as they are written to the arguments that a program gets.

use std::mem;

use glob::Pattern;

use super::braces::{Piece, Quoting, expand_braces};
use super::ledger::TEMPORARY;
use super::paths::{self, MAX_PATH_BYTES};
use super::stream::Stream;
use super::syntax::{Part, Statement, Word, is_name};
use super::walk::{BYTES_PER_STEP, Shell};
use super::{MAX_BYTES, MAX_FILES, UNKNOWN, is_among, is_known};

const DECLARERS: &str = "export local declare readonly typeset";

/// One argument before globbing.
#[derive(Default)]
struct Field {
    text: String,
    pattern: String,
    globs: bool,
}

impl Shell {
    /// Carries out the assignments in a command, and gives the arguments that are left.
    pub fn expand_command(&mut self, words: &[Word]) -> Vec<String> {
        let leading = words.iter().take_while(|word| assigned_name(word).is_some()).count();
        let (assignments, words) = words.split_at(leading);
        for word in assignments {
            self.assign(word, words.is_empty());
        }
        match words.first().map(Vec::as_slice) {
            Some([Part::Bare(name)]) if is_among(name, DECLARERS) => {
                words.iter().for_each(|word| self.assign(word, true));
                Vec::new()
            }
            _ => self.expand_all(words),
        }
    }

    /// One that is not `lasting` is only for the environment of a program.
    fn assign(&mut self, word: &Word, lasting: bool) {
        let Some((name, adds)) = assigned_name(word) else { return };
        self.repository.note_variable(name);
        let outer_sources = mem::take(&mut self.word_sources);
        let mut pieces = self.pieces(word);
        if let Some((text, _)) = pieces.first_mut() {
            text.drain(..text.find('=').map_or(0, |at| at + 1));
        }
        let mut value = if adds { self.scope.variable(name) } else { Stream::default() };
        let text = self.join(pieces);
        let sources = mem::replace(&mut self.word_sources, outer_sources);
        value.append(Stream { sources, ..Stream::of(text) });
        if lasting {
            self.scope.set(name, value);
        }
    }

    pub fn expand_all(&mut self, words: &[Word]) -> Vec<String> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    pub fn expand(&mut self, word: &Word) -> Vec<String> {
        let pieces = self.pieces(word);
        self.arguments(pieces).unwrap_or_else(|| {
            self.effects.opaque = true;
            vec![UNKNOWN.into()]
        })
    }

    /// Without splitting or globbing, as in a heredoc.
    pub fn expand_whole(&mut self, word: &Word) -> Stream {
        let pieces = self.pieces(word);
        Stream { sources: self.word_sources.clone(), ..Stream::of(self.join(pieces)) }
    }

    fn join(&self, mut pieces: Vec<Piece>) -> String {
        self.expand_tilde(&mut pieces);
        let text: String = pieces.into_iter().map(|(text, _)| text).collect();
        if text.len() <= MAX_BYTES { text } else { UNKNOWN.into() }
    }

    fn arguments(&mut self, pieces: Vec<Piece>) -> Option<Vec<String>> {
        let mut arguments = Vec::new();
        for mut pieces in expand_braces(pieces)? {
            self.expand_tilde(&mut pieces);
            for field in split(&pieces) {
                let globs = field.globs && is_known(&field.text);
                match if globs { self.glob(&field.pattern)? } else { Vec::new() } {
                    found if found.is_empty() => arguments.push(field.text),
                    found => arguments.extend(found),
                }
                (arguments.len() <= MAX_FILES).then_some(())?;
            }
        }
        self.spend(arguments.len() / 2).then_some(arguments)
    }

    fn expand_tilde(&self, pieces: &mut Vec<Piece>) {
        if let Some((text, Quoting::Bare)) = pieces.first_mut()
            && text.starts_with('~')
        {
            let user: String = text.drain(..text.find('/').unwrap_or(text.len())).collect();
            let home = if user == "~" { self.scope.variable("HOME") } else { Stream::unknown() };
            pieces.insert(0, (home.text, Quoting::Quoted));
        }
    }

    fn pieces(&mut self, word: &Word) -> Vec<Piece> {
        word.iter().map(|part| self.piece(part)).collect()
    }

    fn piece(&mut self, part: &Part) -> Piece {
        let (value, quoted) = match part {
            Part::Bare(text) => return (text.clone(), Quoting::Bare),
            Part::Quoted(text) => (Stream::of(text), true),
            Part::Variable { name, operation, quoted } => {
                self.effects.opaque |= runs_commands(operation);
                let mut value = self.scope.variable(name);
                value.text = operate(value.text, operation).unwrap_or_else(|| UNKNOWN.into());
                (value, *quoted)
            }
            Part::Substitution { body, quoted } => (self.substitute(body), *quoted),
            Part::Process(body) => {
                let sources = self.capture(body).sources;
                (Stream { sources, ..Stream::of(format!("{TEMPORARY}pipe")) }, true)
            }
            Part::Other(text) => {
                self.effects.opaque |= runs_commands(text);
                (Stream::unknown(), true)
            }
        };
        let affordable = self.spend(value.text.len() / BYTES_PER_STEP + value.sources.len() / 16);
        self.word_sources.extend(value.sources);
        if !affordable || (!quoted && self.scope.is_set("IFS")) {
            return (UNKNOWN.into(), Quoting::Quoted);
        }
        (value.text, if quoted { Quoting::Quoted } else { Quoting::Split })
    }

    fn substitute(&mut self, body: &Statement) -> Stream {
        let mut output = self.capture(body);
        output.text.truncate(output.text.trim_end_matches('\n').len());
        output
    }
}

/// The name in `name=value`, and whether it is `name+=value`.
fn assigned_name(word: &Word) -> Option<(&str, bool)> {
    let Some(Part::Bare(text)) = word.first() else { return None };
    let (left, _) = text.split_once('=')?;
    let name = left.strip_suffix('+').unwrap_or(left);
    is_name(name).then_some((name, name != left))
}

fn runs_commands(text: &str) -> bool {
    text.contains("$(") || text.contains('`')
}

/// Of all that `${name...}` can do, only cutting off a start or an end.
fn operate(value: String, operation: &str) -> Option<String> {
    if operation.is_empty() {
        return Some(value);
    }
    let operator = ["%%", "%", "##", "#"].into_iter().find(|op| operation.starts_with(op))?;
    let plain = !operation.contains(['$', '`', '\\', '"', '\'']);
    (plain && is_known(&value) && value.len() <= MAX_PATH_BYTES).then_some(())?;
    let pattern = paths::pattern(&operation[operator.len()..])?;
    let mut cuts: Vec<_> = (0..=value.len()).filter_map(|at| value.split_at_checked(at)).collect();
    if matches!(operator, "%" | "##") {
        cuts.reverse();
    }
    let kept = cuts.into_iter().find_map(|(start, end)| {
        let (cut, kept) = if operator.starts_with('%') { (end, start) } else { (start, end) };
        pattern.matches(cut).then_some(kept)
    });
    Some(kept.unwrap_or(&value).into())
}

fn split(pieces: &[Piece]) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut open: Option<Field> = None;
    for (text, quoting) in pieces {
        if *quoting == Quoting::Quoted {
            let field = open.get_or_insert_default();
            field.text.push_str(text);
            field.pattern.push_str(&Pattern::escape(text));
            continue;
        }
        for (index, chunk) in text.split([' ', '\t', '\n']).enumerate() {
            fields.extend(open.take_if(|_| index > 0));
            if !chunk.is_empty() {
                let field = open.get_or_insert_default();
                field.text.push_str(chunk);
                field.pattern.push_str(chunk);
                field.globs |=
                    chunk.contains(['*', '?']) || (chunk.contains('[') && chunk.contains(']'));
            }
        }
    }
    fields.extend(open);
    fields
}

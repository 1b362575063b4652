//! Two texts as the page shows them.

use protocol::{Bytes, as_bytes};
use serde::Serialize;

/// Of all the diffs in one answer.
const DIFF_CHARS: usize = 300_000;
/// A person needs more than a model, which has the file before it.
const CONTEXT_LINES: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Comparison {
    Text { hunks: String, creates: bool, deletes: bool },
    LineEnds,
    Encoding,
    Binary,
    TooLong,
}

#[derive(Default)]
pub struct Comparer {
    chars_used: usize,
}

impl Comparer {
    /// `None` stands for texts of which only a hash is known.
    pub fn compare(&mut self, texts: Option<&[Bytes; 2]>) -> Comparison {
        let Some([old, new]) = texts.map(|it| it.each_ref().map(as_bytes)) else {
            return Comparison::TooLong;
        };
        let room = DIFF_CHARS.saturating_sub(self.chars_used);
        let Some(hunks) = merge::diff_in_context(old, new, room, CONTEXT_LINES) else {
            let is_text = old.into_iter().chain(new).all(|it| merge::decode(it).is_some());
            return if is_text { Comparison::TooLong } else { Comparison::Binary };
        };
        self.chars_used += hunks.chars().count();
        match old.zip(new).filter(|(old, new)| hunks.is_empty() && old != new) {
            Some((old, new)) if merge::decode(old) == merge::decode(new) => Comparison::Encoding,
            Some(_) => Comparison::LineEnds,
            None => Comparison::Text { hunks, creates: old.is_none(), deletes: new.is_none() },
        }
    }
}

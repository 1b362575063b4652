//! What is inside files: text as people save it, edits, merges and diffs. Nothing here does I/O.
//!
//! Bytes are decoded and their line ends made LF once, all work happens on that form, and the
//! result is given the style of the file on disk at the end. `None` for a file's bytes means that
//! it is absent, and a `path` matters only for its name.

mod anchors;
pub mod authorship;
mod compose;
mod edit;
mod edits;
mod encoding;
mod formatting;
mod hunks;
mod json;
mod kind;
mod likeness;
mod merge;
mod nearest;
mod restyle;
mod revert;
mod sequence;
mod spelling;
#[cfg(test)]
mod tests;
mod text;
mod unified;
mod weave;
mod window;

use std::borrow::Cow;

pub use compose::{compose, merge_forward};
pub use edit::Edit;
pub use edits::only_adds;
pub use encoding::{BadByte, why_not_text};
pub use formatting::is_mere_formatting;
pub use json::{JsonValue, json_at};
pub use restyle::{has_own_style, restyled};
pub use revert::undoes;
pub use spelling::{
    are_reworded, carries_over, lacks_lines, spells_change, spells_dropped, spells_lines,
};
pub use text::{is_same_but_for_layout, plain};
pub use unified::{diff, diff_in_context};
pub use weave::{Dropped, MOST_TEXTS, Overlap, Steps, Weave, keeps_common_lines, says_something};

/// The largest file that is composed or merged.
pub const FILE_BYTES: usize = 8 << 20;

/// How deep JSON may nest.
pub const JSON_DEPTH: usize = 128;

/// Unicode text with the file's own line ends, without BOM. `None`: not text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    encoding::decode(bytes).map(|(_, text)| text)
}

/// What a caller wants a file to become.
#[derive(Clone, Copy)]
pub enum Rewrite<'a> {
    /// The whole text, to be saved in the file's own style.
    Text(&'a str),
    /// The whole file, exactly.
    Bytes(&'a [u8]),
    Edits(&'a [Edit]),
}

/// The bytes to write.
#[derive(Debug, PartialEq)]
pub struct Draft {
    pub bytes: Vec<u8>,
    /// What `overwrite` may lift: JSON that no longer parses, or a character that the file's
    /// encoding lacks, in which case `bytes` are UTF-8.
    pub flaw: Option<Flaw>,
}

/// A fault at one place in a text. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub detail: String,
    pub line: usize,
    pub column: usize,
}

impl Flaw {
    fn at(text: &str, offset: usize, detail: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        Self {
            detail: detail.into(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }
}

/// Why there is nothing to write. The strings are worded for the caller.
#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Conflict(String),
    NotFound(String),
    Ambiguous(String),
    Unparsable(Flaw),
    NotText,
    TooDeep,
    Invalid(String),
}

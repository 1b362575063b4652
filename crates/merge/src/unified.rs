//! Diffs for a reader.

use std::ops::Range;

use crate::hunks::{self, Hunk};
use crate::text::{Text, lines};
use crate::window;

const CONTEXT_LINES: usize = 1;

/// Unified hunks without a file header, empty if only line ends or the encoding differ.
///
/// `None` if either side is not text, or the diff is longer than `max_chars`.
pub fn diff(old: Option<&[u8]>, new: Option<&[u8]>, max_chars: usize) -> Option<String> {
    diff_in_context(old, new, max_chars, CONTEXT_LINES)
}

/// The same with `context` unchanged lines around each change.
pub fn diff_in_context(
    old: Option<&[u8]>,
    new: Option<&[u8]>,
    max_chars: usize,
    context: usize,
) -> Option<String> {
    let (old, new) = (Text::read(old.unwrap_or_default())?, Text::read(new.unwrap_or_default())?);
    let (part, texts) = window::around_changes([old.plain(), new.plain()])?;
    let skipped = old.plain()[..part.start].matches('\n').count();
    let [old, new] = texts.map(lines);
    // Each line costs at least its sign and its end.
    if old.len().abs_diff(new.len()) > max_chars / 2 {
        return None;
    }
    let mut output = Output { text: String::new(), budget: max_chars, context, skipped };
    let hunks = hunks::between(&old, &new).hunks;
    for group in hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
        output.group(group, &old, &new)?;
    }
    Some(output.text)
}

/// Its methods give `None` once the room is used up.
struct Output {
    text: String,
    budget: usize,
    context: usize,
    /// The lines above those that were compared.
    skipped: usize,
}

impl Output {
    fn group(&mut self, group: &[Hunk], old: &[&str], new: &[&str]) -> Option<()> {
        let (first, last) = (group.first()?, group.last()?);
        let above = self.context.min(first.old.start);
        let below = self.context.min(old.len() - last.old.end);
        let old_span = span(self.skipped, first.old.start - above..last.old.end + below);
        let new_span = span(self.skipped, first.new.start - above..last.new.end + below);
        self.lines('@', &[&format!("@ -{old_span} +{new_span} @@")])?;
        let mut at = first.old.start - above;
        for hunk in group {
            self.lines(' ', &old[at..hunk.old.start])?;
            self.lines('-', &old[hunk.old.clone()])?;
            self.lines('+', &new[hunk.new.clone()])?;
            at = hunk.old.end;
        }
        self.lines(' ', &old[at..at + below])
    }

    fn lines(&mut self, sign: char, lines: &[&str]) -> Option<()> {
        for line in lines {
            self.budget = self.budget.checked_sub(line.chars().count() + 2)?;
            self.text.push(sign);
            self.text.extend([line, "\n"]);
        }
        Some(())
    }
}

/// By convention an empty range is named by the line before it.
fn span(skipped: usize, range: Range<usize>) -> String {
    format!("{},{}", skipped + range.start + usize::from(!range.is_empty()), range.len())
}

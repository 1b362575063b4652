//! Reads by a host's own tools: which of them give the agent a view, and of how much.

use std::ops::Range;

use engine::api::Result;
use engine::{Attempt, Txn, views};
use protocol::{Key, Shown, Version, View};

use super::file::{self, File, text_of};
use super::{Hooks, ToolCall, ToolResult};
use crate::effects::Lines;

/// The file may have changed between the tool and its hook, so these many versions are tried.
const VERSIONS_TRIED: u64 = 3;
/// Bounds the search for a text in an output.
const MOST_COMPARISONS: usize = 4_000_000;

/// What a call showed the model.
#[derive(Clone, Copy)]
struct Output<'a> {
    text: &'a str,
    /// It may have more than the file, as a shell's output does.
    is_mixed: bool,
}

/// The part of a version that was read.
struct Page {
    version: Version,
    bytes: Range<u64>,
    of: u64,
}

impl Hooks<'_> {
    pub(super) fn note_reads(&mut self, call: &ToolCall<'_>, result: &ToolResult) -> Result<()> {
        let is_mixed = call.is_shell || call.effects.reads.len() > 1;
        let is_reported = call.is_shell || self.context.settings.host.reports_reads;
        let output = is_reported.then_some(Output { text: &result.output, is_mixed });
        for (path, lines) in &call.effects.reads {
            if let Some(key) = self.context.guarded(path) {
                self.note_read(&key, lines, output)?;
            }
        }
        Ok(())
    }

    /// The host attaches the file to the prompt, and shows no hook what it attached.
    pub(super) fn note_attached(&mut self, key: &Key) -> Result<()> {
        self.note_read(key, &Lines::ALL, None)
    }

    fn note_read(&mut self, key: &Key, lines: &Lines, output: Option<Output<'_>>) -> Result<()> {
        let Some(page) = self.context.query(|txn| page_read(txn, key, lines, output))? else {
            return Ok(());
        };
        let is_whole = page.as_ref().is_some_and(|it| it.bytes == (0..it.of));
        let had_whole = self.context.snapshot(|txn| {
            Ok(txn.views_mut().of(key).last.is_some_and(|it| it.shown == Shown::Whole))
        })?;
        if had_whole && !is_whole {
            // Part of the new text may leave out the very change that the agent has missed.
            self.catch_up(key)?;
        }
        self.context.query(|txn| {
            txn.load_path(key)?;
            let knowledge = file::knowledge(txn, key)?;
            let (newest, now) =
                (file::version(txn, key), txn.protocol_mut().read(key, Shown::Whole));
            match &page {
                Some(page) if is_whole => {
                    let hash = txn.history().content(key, page.version)?.short_hash();
                    file::note_whole(txn, key, View { version: page.version, hash, ..now });
                }
                Some(page) if page.version == newest => {
                    let known = knowledge.last.filter(|view| view.version == newest);
                    let shown = known.map_or(Shown::PARTIAL_UNKNOWN, |view| view.shown);
                    match shown.and_page(page.bytes.start, page.bytes.end, page.of) {
                        Shown::Whole if shown != Shown::Whole => file::note_whole(txn, key, now),
                        Shown::Whole if knowledge.had_whole.is_none() => {
                            _ = views::show(txn, key, now)
                        }
                        shown => file::note_part(txn, key, knowledge, shown),
                    }
                }
                _ if knowledge.last.is_none() => {
                    file::note_part(txn, key, knowledge, Shown::PARTIAL_UNKNOWN)
                }
                _ => {}
            }
            Ok(())
        })
    }
}

/// `None` if it is no file, and `Some(None)` if the output does not show what was read.
fn page_read(
    txn: &mut Txn<'_>,
    key: &Key,
    lines: &Lines,
    output: Option<Output<'_>>,
) -> Attempt<Option<Option<Page>>> {
    let Some(file) = File::sync(txn, key)? else { return Ok(None) };
    let newest = file::version(txn, key);
    let Some(text) = file.text() else {
        // No output can prove that a picture was shown, and none holds a file past the size limit.
        let is_shown = file.bytes.is_some() && *lines == Lines::ALL;
        return Ok(Some(is_shown.then_some(Page { version: newest, bytes: 0..0, of: 0 })));
    };
    let page_of = |version, text: &str| {
        let bytes = bytes_of(lines, text)
            .filter(|it| output.is_none_or(|output| output.holds(&text[it.clone()])))?;
        Some(Page { version, bytes: bytes.start as u64..bytes.end as u64, of: text.len() as u64 })
    };
    let mut page = page_of(newest, &text);
    // An output that has more than the file may also have the lines that were deleted since.
    let is_exact = |page: &Page| {
        output.is_none_or(|it| {
            !it.is_mixed || it.text.trim().len() as u64 <= page.bytes.end - page.bytes.start
        })
    };
    for version in (newest.0.saturating_sub(VERSIONS_TRIED - 1).max(1)..newest.0).rev().map(Version)
    {
        if page.as_ref().is_some_and(is_exact) {
            break;
        }
        let older = text_of(txn, key, version)?.and_then(|text| page_of(version, &text));
        let length = |page: &Option<Page>| page.as_ref().map(|it| it.bytes.end - it.bytes.start);
        page = if length(&older) > length(&page).max(Some(0)) { older } else { page };
    }
    Ok(Some(page))
}

fn bytes_of(lines: &Lines, text: &str) -> Option<Range<usize>> {
    let each = || text.split_inclusive('\n').map(str::len);
    match lines {
        Lines::Range(range) => {
            let end = each().take(*range.end()).sum();
            Some(each().take(range.start().saturating_sub(1)).sum::<usize>().min(end)..end)
        }
        Lines::Last(count) => {
            Some(text.len() - each().rev().take(*count).sum::<usize>()..text.len())
        }
        Lines::Unknown => None,
    }
}

impl Output<'_> {
    /// Whether it has the lines of `text` in a row. Commands number lines, and hosts trim them.
    fn holds(self, text: &str) -> bool {
        let lines = |text| str::lines(text).map(str::trim_end).filter(|it| !it.is_empty());
        let wanted: Vec<&str> = lines(text).collect();
        // `nl` and `cat -n` leave a number on a blank line.
        let is_number = |line: &&str| {
            line.starts_with(' ') && line.trim().bytes().all(|it| it.is_ascii_digit())
        };
        let has_numbers = self.is_mixed && !wanted.iter().any(is_number);
        let shown: Vec<&str> =
            lines(self.text).filter(|it| !(has_numbers && is_number(it))).collect();
        if wanted.is_empty() || (!self.is_mixed && shown.len() != wanted.len()) {
            return wanted.is_empty() && (self.is_mixed || shown.is_empty());
        }
        let mut comparisons = 0;
        shown.windows(wanted.len()).any(|window| {
            window.iter().zip(&wanted).enumerate().all(|(at, (shown, line))| {
                comparisons += 1;
                let line = if at == 0 { line.trim_start() } else { line };
                // The next file of a `cat` begins on the last line of one that has no line end.
                let is_glued = self.is_mixed && at + 1 == wanted.len() && shown.contains(line);
                comparisons <= MOST_COMPARISONS && (shown.ends_with(line) || is_glued)
            })
        })
    }
}

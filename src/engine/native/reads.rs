//! Native reads: which of them give the agent a view, and of how much.

use std::ops::Range;

use super::Report;
use super::activity::FILE_CLOCK_LAG;
use crate::content;
use crate::effects::Lines;
use crate::engine::{Attempt, txn::Txn};
use crate::protocol::{Key, Shown, Time};

/// What a call showed the model.
#[derive(Clone, Copy, Default)]
pub struct Output<'a> {
    pub text: &'a str,
    /// It may have more than the file, as a shell's output does.
    pub is_mixed: bool,
}

impl Txn<'_> {
    /// The file may have changed between the tool and this hook. So the read counts only if the
    /// file is older than the call that `began`, or if the `output` holds the text.
    pub(super) fn note_read(
        &mut self,
        key: &Key,
        lines: &Lines,
        began: Time,
        output: Output<'_>,
    ) -> Attempt<Option<Report>> {
        let Some(file) = self.glance(key)? else { return Ok(None) };
        let text = file.text().and_then(content::decode);
        let page = text.as_deref().and_then(|text| Some((text, bytes_of(lines, text)?)));
        let is_older = self.stamp(key).is_none_or(|it| it.touched + FILE_CLOCK_LAG < began);
        let is_in_output = |(text, page): &(&str, Range<usize>)| output.holds(&text[page.clone()]);
        if !is_older && !page.as_ref().is_some_and(is_in_output) {
            return Ok(None);
        }
        let page = page.filter(|(text, page)| !output.is_cut_short(&text[page.clone()]));
        self.absorb_own_changes(key, &file)?;
        let with_page = |known: Shown| match &page {
            Some((text, page)) => {
                known.and_page(page.start as u64, page.end as u64, text.len() as u64)
            }
            None if text.is_none() => Shown::Whole,
            None => known,
        };
        // Part of the new text may leave out the very change that the agent has missed.
        let missed = self.stale_view(key).filter(|_| with_page(Shown::SCRAPS) != Shown::Whole);
        let report =
            missed.map(|view| self.catch_up_on(key, view, self.version(key))).transpose()?;
        let known = self.seen(key).last.filter(|view| self.turn.is_current(key, view));
        let view = self.turn.read(key, with_page(known.map_or(Shown::SCRAPS, |view| view.shown)));
        self.show(key, view);
        Ok(report)
    }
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
        Lines::Scraps => None,
    }
}

impl Output<'_> {
    /// Hosts cut the middle out of a long output, and say so in its place.
    fn is_cut_short(self, text: &str) -> bool {
        self.is_mixed
            && (self.text.lines().count() < text.trim().lines().count()
                || self.text.contains("truncated"))
            && !self.holds(text)
    }

    /// Whether it has each line of `text`, in order. Commands number lines, and hosts trim them.
    fn holds(self, text: &str) -> bool {
        fn lines(text: &str) -> impl Iterator<Item = &str> {
            text.lines().map(str::trim).filter(|line| !line.is_empty())
        }
        let mut shown = lines(self.text);
        lines(text).all(|line| shown.any(|it| it.ends_with(line)))
            && (self.is_mixed || lines(self.text).count() == lines(text).count())
    }
}

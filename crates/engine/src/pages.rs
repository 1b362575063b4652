//! Cutting a text into pages. Reading on costs the page, and not the whole text again.

use std::ops::Range;

use protocol::{Bytes, Content, Key, Shown};

use crate::api::{File, Page, Read};
use crate::length::Limit;

/// A text, and where its last page ended.
pub struct Pages {
    text: String,
    total_lines: usize,
    /// An offset, and how many lines end before it.
    place: (usize, usize),
}

/// The file that a process is paging through.
pub struct Bookmark {
    pub key: Key,
    pub content: Content,
    pub bytes: Bytes,
    /// From before the file was read.
    pub stat: u64,
    pub pages: Pages,
}

fn line_ends(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn count_lines(text: &str) -> usize {
    line_ends(text) + usize::from(text.ends_with(|last| last != '\n'))
}

impl Pages {
    pub fn of(text: String) -> Self {
        Self { total_lines: count_lines(&text), text, place: (0, 0) }
    }

    /// Whether the request is for a page after the first, and before the last.
    pub fn is_in_the_middle(&self, request: &Read, known: Option<Shown>, budget: Limit) -> bool {
        let range = self.range(request, known, budget);
        0 < range.start && range.end < self.text.len()
    }

    /// Puts a page into `file`, and returns what its reader then knows. With it comes the text, if
    /// there is more.
    pub fn show(
        mut self,
        file: &mut File,
        request: &Read,
        known: Option<Shown>,
        budget: &mut Limit,
    ) -> (Shown, Option<Self>) {
        let (range, length) = (self.range(request, known, *budget), self.text.len());
        let known = known.unwrap_or(Shown::PARTIAL_UNKNOWN);
        let known = known.and_page(range.start as u64, range.end as u64, length as u64);
        let shown = &self.text[range.clone()];
        budget.take(shown);
        if range.len() == length {
            file.content = Some(self.text);
            return (known, None);
        }
        let (from, above) = Some(self.place).filter(|it| it.0 <= range.start).unwrap_or_default();
        let above = above + line_ends(&self.text[from..range.start]);
        let first_line = 1 + if range.start == length { self.total_lines } else { above };
        let last_line = first_line + count_lines(shown) - 1;
        file.page = Some(Page { first_line, last_line, total_lines: self.total_lines });
        file.content = Some(shown.into());
        self.place = (range.end, above + line_ends(shown));
        (known, (range.end < length).then_some(self))
    }

    /// A page ends at a line's end, unless one line overfills it.
    fn range(&self, request: &Read, known: Option<Shown>, budget: Limit) -> Range<usize> {
        let text = &self.text;
        let after_lines = |from: usize, lines: usize| {
            from + text[from..].split_inclusive('\n').take(lines).map(str::len).sum::<usize>()
        };
        let start = match (request.offset, known) {
            (Some(line), _) => {
                let is_above = |it: &(usize, usize)| it.1 < line && text[..it.0].ends_with('\n');
                let (from, above) = Some(self.place).filter(is_above).unwrap_or_default();
                after_lines(from, line - 1 - above)
            }
            (None, Some(Shown::Prefix(known))) => {
                text.floor_char_boundary(usize::try_from(known).unwrap_or(0))
            }
            (None, _) => 0,
        };
        let end = request.limit.map_or(text.len(), |lines| after_lines(start, lines));
        match budget.prefix(&text[start..end]) {
            fits if start + fits.len() == end => start..end,
            fits => start..start + fits.rfind('\n').map_or(fits.len(), |end| end + 1),
        }
    }
}

//! What is known of the bytes in a pipe, a variable or a file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{MAX_BYTES, UNKNOWN};
use crate::effects::Lines;

#[derive(Clone, Default)]
pub struct Stream {
    pub text: String,
    /// It is exactly what this file holds before the call.
    pub copy_of: Option<PathBuf>,
    /// The files from whose contents before the call it was made.
    pub sources: BTreeSet<PathBuf>,
    /// What a model that sees it has read.
    pub shows: Vec<(PathBuf, Lines)>,
    /// Its lines are one for one those of the only entry in `shows`.
    pub aligned: bool,
}

impl Stream {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::of(UNKNOWN)
    }

    /// What some program makes of it.
    pub fn processed(self) -> Self {
        Self { sources: self.sources, ..Self::unknown() }
    }

    /// The same lines in another form, such as with numbers.
    pub fn decorated(self) -> Self {
        Self { text: UNKNOWN.into(), copy_of: None, ..self }
    }

    pub fn append(&mut self, mut more: Self) {
        if self.text.is_empty() {
            more.sources.append(&mut self.sources);
            *self = more;
            return;
        }
        self.sources.extend(more.sources);
        if !more.text.is_empty() {
            let fits = self.text.len() + more.text.len() <= MAX_BYTES;
            self.text.push_str(if fits { &more.text } else { UNKNOWN });
            self.shows.extend(more.shows);
            (self.copy_of, self.aligned) = (None, false);
        }
    }

    /// Only these of its lines.
    pub fn select(self, wanted: &[Lines]) -> Self {
        let mut shows = Vec::new();
        for (path, lines) in &self.shows {
            if self.aligned {
                let parts = wanted.iter().filter_map(|wanted| narrow(lines, wanted));
                shows.extend(parts.map(|part| (path.clone(), part)));
            } else {
                shows.push((path.clone(), Lines::Unknown));
            }
        }
        Self { aligned: self.aligned && wanted.len() == 1, shows, ..self.processed() }
    }
}

/// The lines of a file that are left when `wanted` is picked out of `lines`.
fn narrow(lines: &Lines, wanted: &Lines) -> Option<Lines> {
    let narrowed = match (lines, wanted) {
        _ if *lines == Lines::ALL => wanted.clone(),
        _ if *wanted == Lines::ALL => lines.clone(),
        (Lines::Range(outer), Lines::Range(inner)) => {
            let shift = |line: &usize| line.saturating_add(outer.start().saturating_sub(1));
            Lines::Range(shift(inner.start())..=shift(inner.end()).min(*outer.end()))
        }
        // If the file ends sooner, more lines than these are shown.
        (Lines::Range(outer), Lines::Last(count)) if *outer.end() < usize::MAX => {
            let first = outer.end().saturating_sub(*count) + 1;
            Lines::Range(first.max(*outer.start())..=*outer.end())
        }
        (Lines::Last(outer), Lines::Last(inner)) => Lines::Last(*outer.min(inner)),
        _ => Lines::Unknown,
    };
    match &narrowed {
        Lines::Range(range) if range.is_empty() => None,
        Lines::Last(0) => None,
        _ => Some(narrowed),
    }
}

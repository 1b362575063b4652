//! The differences between two lists of lines, found in bounded time.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::likeness;

/// How long one diff may search before it settles for coarser hunks.
const DIFF_TIME: Duration = Duration::from_millis(300);
/// The most lines, of both sides together, that are searched: preparing them has no deadline.
const DIFF_LINES: usize = 1_000_000;
/// How much of a line must remain for it to count as changed in place.
const CHANGED_IN_PLACE: f64 = 0.5;

/// The lines `old` became the lines `new`.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub struct Changes {
    pub hunks: Vec<Hunk>,
    /// False if a limit was reached, so that hunks may span unchanged lines.
    pub exact: bool,
}

pub fn between(old: &[&str], new: &[&str]) -> Changes {
    let (prefix, suffix) = likeness::common_ends(old, new);
    let middle = Hunk { old: prefix..old.len() - suffix, new: prefix..new.len() - suffix };
    if middle.old.is_empty() || middle.new.is_empty() {
        return Changes {
            hunks: Vec::from_iter((middle.size() > 0).then_some(middle)),
            exact: true,
        };
    }
    let found = search(old, new, &middle);
    if middle.old.len() == middle.new.len() && found.exact {
        // Among repeated lines the search may pick a shift that is no shorter than plain changes.
        let in_place = line_by_line(old, new, middle.old);
        let size = |hunks: &[Hunk]| hunks.iter().map(Hunk::size).sum::<usize>();
        if size(&in_place) <= size(&found.hunks) {
            return Changes { hunks: in_place, exact: true };
        }
    }
    found
}

fn search(old: &[&str], new: &[&str], middle: &Hunk) -> Changes {
    if middle.size() > DIFF_LINES {
        return Changes { hunks: vec![middle.clone()], exact: false };
    }
    let deadline = Instant::now() + DIFF_TIME;
    let mut capture = similar::algorithms::Capture::new();
    let Ok(()) = similar::algorithms::diff_deadline(
        Algorithm::Myers,
        &mut capture,
        old,
        middle.old.clone(),
        new,
        middle.new.clone(),
        Some(deadline),
    );
    let mut hunks = Vec::new();
    let (mut old_at, mut new_at) = (middle.old.start, middle.new.start);
    for op in capture.ops() {
        let hunk = Hunk {
            old: old_at..old_at + op.old_range().len(),
            new: new_at..new_at + op.new_range().len(),
        };
        (old_at, new_at) = (hunk.old.end, hunk.new.end);
        if op.tag() != DiffTag::Equal && hunk.size() > 0 {
            push_joined(&mut hunks, hunk);
        }
    }
    (1..hunks.len()).for_each(|at| move_down(&mut hunks[at - 1..=at], old, new));
    hunks.retain(|hunk| hunk.size() > 0);
    Changes { hunks, exact: Instant::now() < deadline }
}

/// Where two runs of one length change places, either may count as the one that moved. It is always
/// the upper one, so that the diff that an agent is shown agrees with the one that it is judged by.
fn move_down(pair: &mut [Hunk], old: &[&str], new: &[&str]) {
    let [above, below] = pair else { return };
    let length = below.old.start - above.old.end;
    let moved = old[below.old.clone()].get(..length);
    if moved.is_some_and(|moved| new[above.new.clone()].ends_with(moved)) {
        (above.old.end, below.old.start) = (below.old.start, below.old.start + length);
        (above.new.end, below.new.start) = (above.new.end - length, above.new.end);
    }
}

fn line_by_line(old: &[&str], new: &[&str], range: Range<usize>) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for at in range.filter(|&at| old[at] != new[at]) {
        push_joined(&mut hunks, Hunk::one_line(at, at));
    }
    hunks
}

fn push_joined(hunks: &mut Vec<Hunk>, hunk: Hunk) {
    match hunks.last_mut() {
        Some(last) if last.old.end == hunk.old.start => {
            (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end);
        }
        _ => hunks.push(hunk),
    }
}

/// For each new line, the old line that it is, unless it is part of a hunk.
pub fn origins(hunks: &[Hunk], new_len: usize) -> Vec<Option<usize>> {
    let mut origins = Vec::with_capacity(new_len);
    let mut old_at = 0;
    for hunk in hunks {
        origins.extend((old_at..hunk.old.start).map(Some));
        origins.resize(hunk.new.end, None);
        old_at = hunk.old.end;
    }
    let rest = new_len - origins.len();
    origins.extend((old_at..old_at + rest).map(Some));
    origins
}

impl Hunk {
    fn one_line(old: usize, new: usize) -> Self {
        Self { old: old..old + 1, new: new..new + 1 }
    }

    fn size(&self) -> usize {
        self.old.len() + self.new.len()
    }

    /// Parts the lines that were changed in place from each other and from the rest.
    pub fn split(mut self, old: &[&str], new: &[&str]) -> Vec<Hunk> {
        if self.old.len() == self.new.len() {
            return self.old.zip(self.new).map(|(old, new)| Self::one_line(old, new)).collect();
        }
        let (mut front, mut back) = (Vec::new(), Vec::new());
        while !self.old.is_empty() && !self.new.is_empty() {
            let first = likeness::shared_ends(old[self.old.start], new[self.new.start]);
            let last = likeness::shared_ends(old[self.old.end - 1], new[self.new.end - 1]);
            if first.max(last) < CHANGED_IN_PLACE {
                break;
            } else if first >= last {
                front.push(Self::one_line(self.old.start, self.new.start));
                (self.old.start, self.new.start) = (self.old.start + 1, self.new.start + 1);
            } else {
                (self.old.end, self.new.end) = (self.old.end - 1, self.new.end - 1);
                back.push(Self::one_line(self.old.end, self.new.end));
            }
        }
        front.push(self);
        front.extend(back.into_iter().rev());
        front
    }
}

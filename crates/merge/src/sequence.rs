//! The three-way merge of lists: the lines of a file, or the items of a JSON array.

use std::collections::HashSet;
use std::ops::Range;

use crate::hunks::{self, Hunk};

/// Of the places to which two insertions can both slide.
const PLACES_TRIED: usize = 16;

#[derive(Clone, Copy)]
pub enum Rules<'a> {
    /// Two insertions at one place clash.
    Code,
    /// They stand if this says so of each side's new lines.
    Source(&'a dyn Fn([Range<usize>; 2]) -> bool),
    /// Two different insertions at one place both stand.
    Prose,
    /// They stand only at the end, and an item that both changed is left to the caller.
    Array,
}

/// What takes the place of the items `old`: one side's items, or both sides' in this order.
pub struct Step {
    pub old: Range<usize>,
    pub current: Option<Range<usize>>,
    pub proposed: Option<Range<usize>>,
}

/// The index in the base at which the two sides clash.
pub struct Clash(pub usize);

/// A hunk, and the part of the base in which it could as well have been found.
struct Change<'a> {
    hunk: Hunk,
    reach: Range<usize>,
    base: &'a [&'a str],
    side: &'a [&'a str],
}

/// The steps that turn `base` into the merge, in order and without overlap.
pub fn merge(
    base: &[&str],
    current: &[&str],
    proposed: &[&str],
    rules: Rules<'_>,
) -> Result<Vec<Step>, Clash> {
    let (mut ours, mut theirs) = (changes(base, current), changes(base, proposed));
    let mut first_near = 0;
    for a in &mut ours {
        while theirs.get(first_near).is_some_and(|b| b.reach.end < a.reach.start) {
            first_near += 1;
        }
        let end = a.reach.end;
        for b in theirs[first_near..].iter_mut().take_while(|b| b.reach.start <= end) {
            if !reconcile(a, b, rules) {
                return Err(Clash(a.hunk.old.start.max(b.hunk.old.start)));
            }
        }
    }
    interleave(ours, theirs)
}

fn changes<'a>(base: &'a [&'a str], side: &'a [&'a str]) -> Vec<Change<'a>> {
    let found = hunks::between(base, side);
    let mut changes = Vec::with_capacity(found.hunks.len());
    for (index, hunk) in found.hunks.iter().enumerate() {
        let floor = index.checked_sub(1).map_or(0, |previous| found.hunks[previous].old.end);
        let ceiling = found.hunks.get(index + 1).map_or(base.len(), |next| next.old.start);
        let reach = reach(hunk, base, side, floor..ceiling);
        if found.exact && reach == hunk.old {
            let parts = hunk.clone().split(base, side).into_iter();
            changes.extend(parts.map(|hunk| Change { reach: hunk.old.clone(), hunk, base, side }));
        } else {
            changes.push(Change { hunk: hunk.clone(), reach, base, side });
        }
    }
    changes
}

/// Widens a hunk over the unchanged lines beside it that could be the added or removed ones.
fn reach(hunk: &Hunk, base: &[&str], side: &[&str], bounds: Range<usize>) -> Range<usize> {
    let (old, new) = (&base[hunk.old.clone()], &side[hunk.new.clone()]);
    let longer = if old.len() > new.len() { old } else { new };
    let above = base[bounds.start..hunk.old.start].iter().rev();
    let below = base[hunk.old.end..bounds.end].iter();
    let (up, down) = if old.len() == new.len() {
        (0, 0)
    } else if old.is_empty() || new.is_empty() {
        (
            above.zip(longer.iter().rev().cycle()).take_while(|(a, b)| a == b).count(),
            below.zip(longer.iter().cycle()).take_while(|(a, b)| a == b).count(),
        )
    } else {
        (run_among(above, longer), run_among(below, longer))
    };
    hunk.old.start - up..hunk.old.end + down
}

/// How many of `neighbours` in a row occur in `lines`.
fn run_among<'a>(neighbours: impl Iterator<Item = &'a &'a str>, lines: &[&str]) -> usize {
    let mut neighbours = neighbours.peekable();
    // Usually not even the first does, and then a large hunk need not be hashed.
    if !neighbours.peek().is_some_and(|first| lines.contains(first)) {
        return 0;
    }
    let lines: HashSet<_> = lines.iter().collect();
    neighbours.take_while(|line| lines.contains(line)).count()
}

/// Whether two changes whose reaches meet can both stand. Insertions are moved to one place.
fn reconcile(a: &mut Change, b: &mut Change, rules: Rules<'_>) -> bool {
    if a.is_insertion() && b.is_insertion() {
        let (first, place) = (a.reach.start.max(b.reach.start), a.reach.end.min(b.reach.end));
        let mut slide_to = |place| {
            a.slide_to(place);
            b.slide_to(place);
            [a.hunk.new.clone(), b.hunk.new.clone()]
        };
        slide_to(place);
        let allowed = match rules {
            Rules::Code => false,
            Rules::Source(both_stand) => {
                (first..=place).rev().take(PLACES_TRIED).map(slide_to).any(both_stand)
            }
            Rules::Prose => true,
            Rules::Array => place == a.base.len(),
        };
        return allowed && !a.is_repeated_by(b) && !b.is_repeated_by(a);
    }
    if matches!(rules, Rules::Array)
        && a.hunk.old == b.hunk.old
        && a.is_one_item()
        && b.is_one_item()
    {
        return true;
    }
    if (a.is_insertion() && a.is_repeated_by(b)) || (b.is_insertion() && b.is_repeated_by(a)) {
        return false;
    }
    if !overlap(&a.reach, &b.reach) {
        return true;
    }
    // Neighbouring paragraphs both reach over the blank line between them, to no harm.
    let shared = &a.base[a.reach.start.max(b.reach.start)..a.reach.end.min(b.reach.end)];
    !overlap(&a.hunk.old, &b.hunk.old)
        && shared.iter().all(|line| is_blank(line))
        && !a.is_only_spacing()
        && !b.is_only_spacing()
}

/// An empty range is a place between lines, and overlaps only what spans it.
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn is_blank(line: &str) -> bool {
    line.trim_start().is_empty()
}

fn interleave(ours: Vec<Change>, theirs: Vec<Change>) -> Result<Vec<Step>, Clash> {
    let ours = ours.into_iter().map(|Change { hunk, .. }| (hunk.old, Some(hunk.new), None));
    let theirs = theirs.into_iter().map(|Change { hunk, .. }| (hunk.old, None, Some(hunk.new)));
    let mut all: Vec<_> = ours.chain(theirs).collect();
    all.sort_by_key(|(old, ..)| (old.start, old.end));
    let mut steps: Vec<Step> = Vec::with_capacity(all.len());
    for (old, current, proposed) in all {
        match steps.last_mut() {
            Some(last) if last.old == old && last.proposed.is_none() && current.is_none() => {
                last.proposed = proposed;
            }
            Some(last) if old.start < last.old.end || last.old == old => {
                return Err(Clash(old.start));
            }
            _ => steps.push(Step { old, current, proposed }),
        }
    }
    Ok(steps)
}

impl Change<'_> {
    fn is_insertion(&self) -> bool {
        self.hunk.old.is_empty()
    }

    fn is_one_item(&self) -> bool {
        self.hunk.old.len() == 1 && self.hunk.new.len() == 1
    }

    fn added(&self) -> impl Iterator<Item = &&str> {
        self.side[self.hunk.new.clone()].iter().filter(|line| !is_blank(line))
    }

    fn is_only_spacing(&self) -> bool {
        self.added().next().is_none()
            && self.base[self.hunk.old.clone()].iter().all(|l| is_blank(l))
    }

    /// Whether `other` adds all that this adds, so that a merge would hold it twice.
    fn is_repeated_by(&self, other: &Change) -> bool {
        if self.added().next().is_none() {
            return other.is_insertion() && other.added().next().is_none();
        }
        let mut others = other.added();
        self.added().all(|line| others.any(|other| other == line))
    }

    /// Moves an insertion within its reach, which leaves its side's text the same.
    fn slide_to(&mut self, place: usize) {
        let start = self.hunk.new.start + place - self.hunk.old.start;
        self.hunk = Hunk { old: place..place, new: start..start + self.hunk.new.len() };
    }
}

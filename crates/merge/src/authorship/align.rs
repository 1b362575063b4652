//! Choosing among the many ways to match equal lines.
//!
//! A diff is free to take one author's blank line or bracket for another's. So around each of its
//! hunks, the cheapest match is searched for again, at prices that know who wrote what.

use std::collections::HashSet;
use std::ops::Range;

use crate::hunks::Hunk;

/// Past this, the diff's own choice stands.
const MOST_CELLS: usize = 4_000_000;
/// The price of a line that comes or goes. All other prices only break ties.
pub const LINE: u32 = 1000;

/// Hunks, with the unchanged lines across which they could slide.
pub struct Window {
    pub span: Hunk,
    pub hunks: Range<usize>,
}

pub fn windows(hunks: &[Hunk], old: &[&str], new: &[&str]) -> Vec<Window> {
    let sides = |it: &Hunk| old[it.old.clone()].iter().chain(&new[it.new.clone()]);
    let changed: HashSet<&str> = hunks.iter().flat_map(sides).copied().collect();
    let loose = |lines: &mut dyn Iterator<Item = &&str>| {
        lines.take_while(|line| changed.contains(**line)).count()
    };
    let mut windows: Vec<Window> = Vec::new();
    for (index, hunk) in hunks.iter().enumerate() {
        let floor = windows.last().map_or(0, |it| it.span.old.end);
        let ceiling = hunks.get(index + 1).map_or(old.len(), |it| it.old.start);
        let above = loose(&mut old[floor..hunk.old.start].iter().rev());
        let below = loose(&mut old[hunk.old.end..ceiling].iter());
        let span = Hunk {
            old: hunk.old.start - above..hunk.old.end + below,
            new: hunk.new.start - above..hunk.new.end + below,
        };
        match windows.last_mut().filter(|last| last.span.old.end == span.old.start) {
            Some(last) => {
                (last.span.old.end, last.span.new.end) = (span.old.end, span.new.end);
                last.hunks.end += 1;
            }
            None => windows.push(Window { span, hunks: index..index + 1 }),
        }
    }
    windows
}

/// A way to deal with one line.
#[derive(Clone, Copy)]
pub struct Choice {
    pub price: u32,
    /// Which of two states the match is in afterwards. `None` leaves that as it is.
    pub state: Option<bool>,
}

/// A line that a new one may be matched with.
pub struct Slot<'a> {
    pub text: &'a str,
    pub keep: Choice,
    pub drop: Choice,
}

/// For each new line, the slot that it is. `switches` has, for the place before each slot and after
/// the last, the price of entering each state. `None`: there are too many lines.
pub fn cheapest(
    slots: &[Slot<'_>],
    new: &[&str],
    insert: Choice,
    switches: &[[u32; 2]],
) -> Option<Vec<Option<usize>>> {
    let width = new.len() + 1;
    ((slots.len() + 1).checked_mul(width)? <= MOST_CELLS).then_some(())?;
    // The price of all that is left, from each place and state.
    let mut rest = vec![[0_u32; 2]; (slots.len() + 1) * width];
    let best = |rest: &[[u32; 2]], (at, line): (usize, usize), state: bool| {
        let (slot, text) = (slots.get(at), new.get(line));
        let moves = [
            slot.filter(|it| Some(&it.text) == text).map(|it| (it.keep, (at + 1, line + 1))),
            slot.map(|it| (it.drop, (at + 1, line))),
            text.map(|_| (insert, (at, line + 1))),
        ];
        let priced = moves.into_iter().flatten().map(|(choice, to)| {
            let next = choice.state.unwrap_or(state);
            let switch = if next == state { 0 } else { switches[at][usize::from(next)] };
            let later = rest[to.0 * width + to.1][usize::from(next)];
            (later.saturating_add(choice.price + switch), to, next)
        });
        priced.min_by_key(|(price, ..)| *price)
    };
    for at in (0..=slots.len()).rev() {
        for line in (0..width).rev() {
            let price = |state| best(&rest, (at, line), state).map_or(0, |(price, ..)| price);
            rest[at * width + line] = [price(false), price(true)];
        }
    }
    let (mut matches, mut place, mut state) = (Vec::with_capacity(new.len()), (0, 0), false);
    while let Some((_, to, next)) = best(&rest, place, state) {
        matches.extend((to.1 > place.1).then_some((to.0 > place.0).then_some(place.0)));
        (place, state) = (to, next);
    }
    Some(matches)
}

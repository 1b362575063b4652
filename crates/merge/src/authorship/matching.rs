//! Which lines of a new version are old ones, living or dead.

use std::collections::HashSet;
use std::ops::Range;

use super::align::{self, Choice, LINE, Slot, Window};
use super::{Authorship, FIRST, Means};
use crate::hunks::{self, Hunk};
use crate::weave::says_something;

/// How many steps a line can have been dead for, and still come back as itself.
const REVIVED_WITHIN: usize = 64;
/// The prices that break ties, by their rank: keep what others wrote, bring a line back rather than
/// make it anew, and have few hunks.
const OTHERS_LINE: u32 = 150;
const REVIVAL_REBATE: u32 = 100;
const HUNK: u32 = 20;

/// Places in the order whose living lines go, the new lines that come there, and for each of those
/// the place of the dead line that it is.
pub type Part = (Range<usize>, Range<usize>, Vec<Option<usize>>);

/// The file before the newest step, and after it.
pub struct Sides<'a> {
    /// Of the old lines in the order.
    pub places: Vec<usize>,
    pub new: &'a [&'a str],
    pub hunks: Vec<Hunk>,
    order_length: usize,
}

impl Sides<'_> {
    /// Of a window's lines, with the dead ones at its edges.
    pub fn places_in(&self, window: &Window) -> Range<usize> {
        let old = &window.span.old;
        let start = old.start.checked_sub(1).map_or(0, |above| self.places[above] + 1);
        start..self.places.get(old.end).copied().unwrap_or(self.order_length)
    }

    /// The place of each new line of a window, as the diff has it.
    pub fn as_diffed(&self, window: &Window) -> Vec<Option<usize>> {
        let (mut matches, mut old) = (Vec::new(), window.span.old.start);
        for hunk in &self.hunks[window.hunks.clone()] {
            matches.extend(self.places[old..hunk.old.start].iter().copied().map(Some));
            matches.extend(hunk.new.clone().map(|_| None));
            old = hunk.old.end;
        }
        matches.extend(self.places[old..window.span.old.end].iter().copied().map(Some));
        matches
    }
}

impl Authorship {
    pub(super) fn sides<'a>(&'a self, new: &'a [&'a str]) -> (Sides<'a>, Vec<Window>) {
        let (places, old) = self.living();
        let hunks = hunks::between(&old, new).hunks;
        let windows = align::windows(&hunks, &old, new);
        (Sides { places, new, hunks, order_length: self.order.len() }, windows)
    }

    pub(super) fn changed_parts(&self, new: &[&str]) -> Vec<Part> {
        let (sides, windows) = self.sides(new);
        let mut parts = Vec::new();
        for window in &windows {
            let (places, first_line) = (sides.places_in(window), window.span.new.start);
            let matches = self.matches_in(&sides, window);
            let is_kept = |place: &usize| self.lines[self.order[*place]].is_alive;
            let kept = matches.iter().enumerate();
            let kept = kept.filter_map(|(line, place)| Some((place.filter(is_kept)?, line)));
            let mut from = (places.start, 0);
            for to in kept.chain([(places.end, matches.len())]) {
                if from.1 < to.1 || (from.0..to.0).any(|it| is_kept(&it)) {
                    let lines = first_line + from.1..first_line + to.1;
                    parts.push((from.0..to.0, lines, matches[from.1..to.1].to_vec()));
                }
                from = (to.0 + 1, to.1 + 1);
            }
        }
        parts
    }

    fn matches_in(&self, sides: &Sides<'_>, window: &Window) -> Vec<Option<usize>> {
        let (new, places) = (&sides.new[window.span.new.clone()], sides.places_in(window));
        let recently_dead = |place: &usize| {
            let line = &self.lines[self.order[*place]];
            let killed = line.switches.last().filter(|_| !line.is_alive);
            let is_undo = self.steps[self.steps.len() - 1].means == Means::Undo;
            killed.is_some_and(|it| {
                is_undo || self.edits[*it].step + REVIVED_WITHIN >= self.steps.len()
            })
        };
        let mut dead: Vec<usize> = places.clone().filter(recently_dead).collect();
        if !dead.is_empty() {
            let wanted: HashSet<&str> = new.iter().copied().collect();
            dead.retain(|place| wanted.contains(self.text_of(self.order[*place])));
        }
        let is_fixed = sides.hunks[window.hunks.start] == window.span;
        let revived = (!dead.is_empty()).then(|| self.search(sides, window, &dead)).flatten();
        revived
            .filter(|matches| self.is_revival(matches))
            .or_else(|| (!is_fixed).then(|| self.search(sides, window, &[])).flatten())
            .unwrap_or_else(|| sides.as_diffed(window))
    }

    /// Whether the dead lines among `matches` are really back, and not just alike.
    fn is_revival(&self, matches: &[Option<usize>]) -> bool {
        let step = self.steps[self.steps.len() - 1];
        let ids = matches.iter().flatten().map(|place| self.order[*place]);
        let revived: HashSet<usize> = ids.filter(|id| !self.lines[*id].is_alive).collect();
        let killers = || revived.iter().filter_map(|id| self.lines[*id].switches.last());
        let killers: HashSet<usize> = killers().copied().collect();
        let is_reversed = |edit: &usize| {
            let may_be_coincidence =
                step.means != Means::Outside && self.step_of(*edit).author != step.author;
            !may_be_coincidence && self.edits[*edit].removed.iter().all(|id| revived.contains(id))
        };
        matches!(step.means, Means::Transport | Means::Undo)
            || matches.iter().all(Option::is_some)
            || (killers.iter().all(is_reversed)
                && revived.iter().any(|id| says_something(self.text_of(*id))))
    }

    /// In its two states, the match is between changes or within one.
    fn search(
        &self,
        sides: &Sides<'_>,
        window: &Window,
        dead: &[usize],
    ) -> Option<Vec<Option<usize>>> {
        let me = self.steps[self.steps.len() - 1].author;
        let change = |price| Choice { price, state: Some(true) };
        let mut places = [&sides.places[window.span.old.clone()], dead].concat();
        places.sort_unstable();
        let slot = |place: &usize| {
            let (line, text) = (&self.lines[self.order[*place]], self.text_of(self.order[*place]));
            let is_others = line.born != FIRST && self.step_of(line.born).author != me;
            let (keep, drop) = match line.is_alive {
                true => (
                    Choice { price: 0, state: Some(false) },
                    change(LINE + if is_others { OTHERS_LINE } else { 0 }),
                ),
                false => (change(LINE - REVIVAL_REBATE), Choice { price: 0, state: None }),
            };
            Slot { text, keep, drop }
        };
        let slots: Vec<Slot<'_>> = places.iter().map(slot).collect();
        let gaps = places.iter().map(|place| sides.places.partition_point(|it| it < place));
        let gaps = gaps.chain([window.span.old.end]);
        let switches: Vec<_> = gaps.map(|gap| [0, HUNK + self.intrusion(sides, gap, me)]).collect();
        let new = &sides.new[window.span.new.clone()];
        let matches = align::cheapest(&slots, new, change(LINE), &switches)?;
        Some(matches.into_iter().map(|slot| slot.map(|it| places[it])).collect())
    }

    /// How unlikely a change is to begin before the old line `gap`: least among lines that no other
    /// author has touched, and most in the midst of one's.
    fn intrusion(&self, sides: &Sides<'_>, gap: usize, me: usize) -> u32 {
        let around = [gap.checked_sub(1), Some(gap)].map(|it| sides.places.get(it?).copied());
        let writers = around.map(|place| {
            let born = self.lines[self.order[place?]].born;
            Some(self.step_of(born).author).filter(|author| born != FIRST && *author != me)
        });
        let has_dead = around[0].map_or(0, |it| it + 1) < around[1].unwrap_or(self.order.len());
        match writers {
            [None, None] => u32::from(has_dead),
            [above, below] if above == below => 3,
            _ => 2,
        }
    }
}

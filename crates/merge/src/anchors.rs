//! Keeps a change to a line such as `status: open` with the block that it was meant for.
//!
//! When a block is removed or moved, the shortest diff may read that as a changed heading over
//! the same body. A merge would then put the other side's change under the wrong heading.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::likeness::{is_reworded, words};
use crate::sequence::{Clash, Step};

/// How many new lines are searched for one that was reworded.
const REWORDINGS_SEARCHED: usize = 1000;

fn has_words(line: &str) -> bool {
    words(line).next().is_some()
}

/// A repeated line is known by the nearest unique line above it. It clashes if one side changes
/// the repeated line, and the other takes a word from that unique one.
pub fn check(base: &[&str], sides: [&[&str]; 2], steps: &[Step]) -> Result<(), Clash> {
    let mut counts: HashMap<&str, u32> = HashMap::new();
    base.iter()
        .filter(|line| has_words(line))
        .for_each(|line| *counts.entry(line).or_default() += 1);
    let is_unique = |at: &usize| counts.get(base[*at]) == Some(&1);
    let (mut anchor, mut searched) = (None, 0);
    for step in steps {
        anchor = (searched..step.old.start).rfind(is_unique).or(anchor);
        searched = step.old.start;
        // An insertion is placed by the line above it.
        let subject = step.old.start.saturating_sub(usize::from(step.old.is_empty()))..step.old.end;
        let is_repeated = subject.clone().any(|at| has_words(base[at]))
            && !subject.clone().any(|at| is_unique(&at));
        let Some(anchor) = anchor.filter(|_| is_repeated) else { continue };
        let at_anchor = &steps[steps.partition_point(|step| step.old.end <= anchor)];
        for side in (0..2)
            .filter(|side| at_anchor.old.contains(&anchor) && new_lines(step, 1 - side).is_some())
        {
            if new_lines(at_anchor, side)
                .is_some_and(|new| !keeps_words(base[anchor], &sides[side][new]))
            {
                return Err(Clash(anchor));
            }
        }
    }
    Ok(())
}

fn new_lines(step: &Step, side: usize) -> Option<Range<usize>> {
    [&step.current, &step.proposed][side].clone()
}

fn keeps_words(line: &str, later: &[&str]) -> bool {
    later.last().is_some_and(|later| {
        let later: HashSet<_> = words(later).collect();
        words(line).all(|word| later.contains(word))
    })
}

/// The first line of one of `olds`, the texts that edits replace, if it is gone from `current`.
/// The caller led with that line to say which block it means.
pub fn lost_lead<'a>(
    base: &str,
    current: &str,
    olds: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let leads = olds.filter_map(|old| old.trim().split_once('\n')).map(|(lead, _)| lead.trim_end());
    let added: LazyCell<Vec<&str>, _> = LazyCell::new(|| {
        let before: HashSet<&str> = base.lines().collect();
        current.lines().filter(|line| !before.contains(line)).take(REWORDINGS_SEARCHED).collect()
    });
    let mut gone = leads.filter(|lead| has_words(lead) && !current.contains(lead));
    gone.find(|lead| !added.iter().any(|line| is_reworded(lead, line)))
}

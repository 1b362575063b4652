//! Spots a whole-file write that takes back someone else's change.

use std::collections::HashSet;

use crate::hunks::{self, Hunk};
use crate::text::{Text, lines};
use crate::{json, likeness, window};

/// How many of the peer's lines, and of those in their place, are compared with each other.
const COMPARED_LINES: usize = 32;

/// Someone changed `before` into `after`, and `current` still has some of that change. True if
/// `proposed` puts any hunk of it back as it was.
///
/// Changing the peer's lines further is no revert, unless the text is `resent` after a refusal.
pub fn undoes(before: &[u8], after: &[u8], current: &[u8], proposed: &[u8], resent: bool) -> bool {
    if proposed == current || before == after {
        return false;
    }
    let texts = [before, after, current, proposed].map(Text::read);
    let [Some(old), Some(new), Some(now), Some(sent)] = &texts else {
        return proposed == before || resent;
    };
    let Some((_, texts)) = window::around_changes([old, new, now, sent].map(Text::plain)) else {
        return proposed == before || resent;
    };
    match texts.map(json::leaves) {
        // By value, so that one-line files work and moving commas do not count.
        [Some(old), Some(new), Some(now), Some(sent)] if old != new => {
            let leaves = [&old, &new, &now, &sent].map(|leaves| lines(leaves));
            Versions::new(&leaves, resent, json::is_same_leaf).any_undone()
        }
        _ => Versions::new(&texts.map(lines), resent, likeness::is_reworded).any_undone(),
    }
}

struct Versions<'a> {
    before: &'a [&'a str],
    after: &'a [&'a str],
    proposed: &'a [&'a str],
    /// Where each line of `after` is in `current`.
    still_at: Vec<Option<usize>>,
    /// What the proposal does to `current`.
    rewrite: Vec<Hunk>,
    /// The lines that it adds, wherever they are.
    added: HashSet<&'a str>,
    /// Whether it brings back each line of `before`.
    revived: Vec<bool>,
    resent: bool,
    is_reworded: fn(&str, &str) -> bool,
}

impl<'a> Versions<'a> {
    fn new(all: &'a [Vec<&'a str>; 4], resent: bool, is_reworded: fn(&str, &str) -> bool) -> Self {
        let [before, after, current, proposed] = all;
        let still_at = hunks::origins(&hunks::between(current, after).hunks, after.len());
        let rewrite = hunks::between(current, proposed).hunks;
        let from_before = hunks::origins(&hunks::between(before, proposed).hunks, proposed.len());
        let (mut added, mut revived) = (HashSet::new(), vec![false; before.len()]);
        for at in rewrite.iter().flat_map(|hunk| hunk.new.clone()) {
            added.insert(proposed[at]);
            if let Some(origin) = from_before[at] {
                revived[origin] = true;
            }
        }
        Self { before, after, proposed, still_at, rewrite, added, revived, resent, is_reworded }
    }

    fn any_undone(&self) -> bool {
        let change = hunks::between(self.before, self.after).hunks.into_iter();
        change.flat_map(|hunk| hunk.split(self.before, self.after)).any(|h| self.is_undone(&h))
    }

    fn is_undone(&self, hunk: &Hunk) -> bool {
        // Blank lines and lone brackets come and go with every other change.
        let says_something = |line: &str| line.contains(char::is_alphanumeric);
        let removed: Vec<_> =
            hunk.old.clone().filter(|&i| says_something(self.before[i])).collect();
        let inserted: Vec<_> = (hunk.new.clone())
            .filter(|&at| says_something(self.after[at]))
            .filter_map(|at| Some((self.after[at], self.replacement(self.still_at[at]?))))
            .collect();
        let is_gone = |(line, by): &(&str, Option<_>)| by.is_some() && !self.added.contains(line);
        if self.resent {
            return inserted.iter().any(is_gone) || removed.iter().any(|&at| self.revived[at]);
        }
        if !removed.is_empty() {
            return removed.iter().all(|&at| self.revived[at])
                && inserted.iter().all(|(_, by)| by.is_some());
        }
        let lives_on = |(line, by): &(&str, Option<&[&str]>)| {
            let mut successors = by.unwrap_or_default().iter().take(COMPARED_LINES);
            successors.any(|later| (self.is_reworded)(line, later))
        };
        !inserted.is_empty()
            && inserted.iter().all(is_gone)
            && !inserted.iter().take(COMPARED_LINES).any(lives_on)
    }

    /// The lines proposed in place of this line of `current`, or `None` if it stays.
    fn replacement(&self, line: usize) -> Option<&'a [&'a str]> {
        let hunk = self.rewrite.get(self.rewrite.partition_point(|hunk| hunk.old.end <= line))?;
        hunk.old.contains(&line).then(|| &self.proposed[hunk.new.clone()])
    }
}

//! All the lines that a file has had over some versions, each with the step that added it and the
//! one that removed it, as SCCS kept them. It tells whose change a later text has dropped.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::hunks;
use crate::text::{is_same_but_for_layout, lines, without_layout};

/// A set of steps. Step 0 stands for the first text.
pub type Steps = u64;

pub const MOST_TEXTS: usize = Steps::BITS as usize;
const MOST_LINES: usize = 600_000;

struct Line<'a> {
    text: &'a str,
    /// The change that added it, unless it is of the first text, and the one that removed it.
    born: Option<usize>,
    died: Option<usize>,
    /// The line that is this one moved, or brought back.
    successor: Option<usize>,
    /// The steps that added this very text.
    added_in: Steps,
    /// Those, and the steps that added the lines which it replaced.
    made_in: Steps,
}

/// One hunk of one step.
struct Change {
    step: usize,
    /// Every line between its unchanged neighbours, dead or alive, in order.
    region: Vec<usize>,
    removed: Vec<usize>,
    added: Vec<usize>,
    is_layout: bool,
}

pub struct Weave<'a> {
    lines: Vec<Line<'a>>,
    order: Vec<usize>,
    changes: Vec<Change>,
    /// Whether each text ends in a line end.
    final_ends: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// The text from before the change is back.
    Reverted,
    /// Other lines are where the change added some.
    Displaced,
    /// Something else is where the change replaced lines.
    Rewritten,
    /// Lines were added where the change removed some.
    Adjoined,
    /// What is gone was made from the change's lines.
    Derived,
}

/// What one hunk of a later step did to the work of an earlier one, as far as that lasts.
#[derive(Clone, Debug)]
pub struct Dropped<'a> {
    pub step: usize,
    pub overlap: Overlap,
    /// The earlier change, and the later hunk, altered only the layout.
    pub is_layout: bool,
    pub is_relaid: bool,
    pub gone: Vec<&'a str>,
    /// Lines that the change had removed and that are back, and the steps that first added them.
    pub revived: Vec<&'a str>,
    pub revived_from: Steps,
    /// The hunk's own new lines.
    pub fresh: Vec<&'a str>,
    /// What the change had taken the place of.
    pub replaced: Vec<&'a str>,
    /// Tells the hunks of the later step apart.
    pub hunk: usize,
}

/// Blank lines and lone brackets come and go with every other change.
pub fn says_something(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

/// Whether `merged` has each line that both `sides` have, whatever its layout, and no single line
/// in both its layouts. A base from a weave can have a moved or reformatted line in the wrong place.
pub fn keeps_common_lines(sides: [&str; 2], merged: &str) -> bool {
    let [one, other, merged] = [sides[0], sides[1], merged].map(|text| {
        let mut forms: HashMap<String, Vec<&str>> = HashMap::new();
        for line in text.lines().filter(|line| says_something(line)) {
            forms.entry(without_layout(line).collect()).or_default().push(line);
        }
        forms
    });
    one.iter().filter_map(|(line, one)| Some((line, one, other.get(line)?))).all(
        |(line, one, other)| {
            let is_relaid = one.len() == 1 && other.len() == 1 && one != other;
            merged.get(line).is_some_and(|forms| !is_relaid || forms.len() == 1)
        },
    )
}

impl<'a> Weave<'a> {
    /// The texts have LF line ends. A line that is among the `unowned` ones is nobody's work, so
    /// those that replace it owe it nothing. Nor do the lines of the steps that
    /// start `afresh`. `None`: there are too many lines or texts.
    pub fn of(texts: &[&'a str], unowned: &str, afresh: Steps) -> Option<Self> {
        let count = |text: &&str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        if texts.len() > MOST_TEXTS || texts.iter().map(count).max()? > MOST_LINES {
            return None;
        }
        let first = lines(texts[0]).into_iter().map(|text| Line::new(text, None, 1));
        let first: Vec<Line> = first.collect();
        let final_ends = texts.iter().map(|text| text.ends_with('\n')).collect();
        let (order, changes) = ((0..first.len()).collect(), Vec::new());
        let mut weave = Self { lines: first, order, changes, final_ends };
        let (unowned, mut dead) = (unowned.lines().collect(), HashMap::new());
        for (step, pair) in (1..).zip(texts.windows(2)) {
            let first_change = weave.changes.len();
            weave.take_step(step, &lines(pair[1]), is_same_but_for_layout(pair[0], pair[1]));
            weave.link(first_change, &mut dead, &unowned);
            if afresh >> step & 1 == 0 {
                weave.inherit(first_change, &unowned);
            }
            (weave.lines.len() <= MOST_LINES).then_some(())?;
        }
        Some(weave)
    }

    fn take_step(&mut self, step: usize, new: &[&'a str], is_layout: bool) {
        let alive = self.order.iter().map(|id| &self.lines[*id]).filter(|it| it.died.is_none());
        let old: Vec<&str> = alive.map(|line| line.text).collect();
        let mut rest = std::mem::take(&mut self.order).into_iter().peekable();
        let mut passed = 0;
        for hunk in hunks::between(&old, new).hunks {
            while passed < hunk.old.start
                && let Some(id) = rest.next()
            {
                passed += usize::from(self.lines[id].died.is_none());
                self.order.push(id);
            }
            let (index, mut region, mut removed) = (self.changes.len(), Vec::new(), Vec::new());
            while let Some(id) =
                rest.next_if(|id| self.lines[*id].died.is_some() || passed < hunk.old.end)
            {
                region.push(id);
                if self.lines[id].died.is_none() {
                    (self.lines[id].died, passed) = (Some(index), passed + 1);
                    removed.push(id);
                }
            }
            let is_layout = is_layout
                || is_same_but_for_layout(&old[hunk.old].concat(), &new[hunk.new.clone()].concat());
            let added: Vec<usize> = (self.lines.len()..).take(hunk.new.len()).collect();
            let born = new[hunk.new].iter().map(|text| Line::new(text, Some(index), 1 << step));
            self.lines.extend(born);
            self.order.extend(region.iter().chain(&added));
            self.changes.push(Change { step, region, removed, added, is_layout });
        }
        self.order.extend(rest);
    }

    /// Works out which of the newest lines are old ones again.
    fn link(
        &mut self,
        first_change: usize,
        dead: &mut HashMap<&'a str, Vec<usize>>,
        unowned: &HashSet<&str>,
    ) {
        let Self { lines, changes, .. } = self;
        let changes = &changes[first_change..];
        for id in changes.iter().flat_map(|change| &change.removed) {
            dead.entry(lines[*id].text).or_default().push(*id);
        }
        for &id in changes.iter().flat_map(|change| &change.added) {
            let text = lines[id].text;
            if let Some(earlier) =
                dead.get_mut(text).filter(|_| says_something(text)).and_then(Vec::pop)
            {
                lines[earlier].successor = Some(id);
                if !unowned.contains(text) {
                    lines[id].added_in |= lines[earlier].added_in;
                    lines[id].made_in |= lines[earlier].made_in;
                }
            }
        }
    }

    /// The newest lines may have been made from those that they replace.
    fn inherit(&mut self, first_change: usize, unowned: &HashSet<&str>) {
        let Self { lines, changes, .. } = self;
        for change in &changes[first_change..] {
            let replaced = change.removed.iter().map(|id| &lines[*id]);
            let replaced =
                replaced.filter(|it| it.successor.is_none() && !unowned.contains(it.text));
            let made_in = replaced.fold(0, |steps, line| steps | line.made_in);
            change.added.iter().for_each(|id| lines[*id].made_in |= made_in);
        }
    }

    /// Whether the last text has this line, where it was or elsewhere.
    fn lives(&self, id: usize) -> bool {
        let line = std::iter::successors(Some(id), |id| self.lines[*id].successor).last();
        line.is_some_and(|id| self.lines[id].died.is_none())
    }

    fn step_of(&self, change: Option<usize>) -> Option<usize> {
        change.map(|change| self.changes[change].step)
    }

    /// Whether there are any such steps, and they altered only the layout.
    pub fn are_layout(&self, steps: Steps) -> bool {
        steps > 1 && self.changes.iter().all(|it| steps >> it.step & 1 == 0 || it.is_layout)
    }

    /// The lines of `step` that the file had not had before.
    pub fn new_lines(&self, step: usize) -> Vec<&'a str> {
        self.new_lines_of(|change| change.step == step)
    }

    /// Those of them that are more than an earlier line in another layout.
    pub fn new_content(&self, step: usize) -> Vec<&'a str> {
        self.new_lines_of(|change| change.step == step && !change.is_layout)
    }

    fn new_lines_of(&self, is_chosen: impl Fn(&Change) -> bool) -> Vec<&'a str> {
        let added = self.changes.iter().filter(|it| is_chosen(it)).flat_map(|it| &it.added);
        let again: HashSet<usize> = self.lines.iter().filter_map(|line| line.successor).collect();
        let new = added.filter(|id| !again.contains(id)).map(|id| self.lines[*id].text);
        new.filter(|line| says_something(line)).collect()
    }

    /// What `step` did to the work of the steps before it.
    pub fn dropped_by(&self, step: usize) -> Vec<Dropped<'a>> {
        let hunks = self.changes.iter().enumerate().filter(|(_, change)| change.step == step);
        hunks.flat_map(|(hunk, _)| self.dropped_in(hunk)).collect()
    }

    fn dropped_in(&self, hunk: usize) -> Vec<Dropped<'a>> {
        let change = &self.changes[hunk];
        let line = |id: &usize| &self.lines[*id];
        let gone: Vec<&Line> =
            change.removed.iter().filter(|id| !self.lives(**id)).map(line).collect();
        let added = change.added.iter().filter(|id| self.lives(**id));
        let added: HashSet<&str> = added.map(|id| line(id).text).collect();
        let long_dead = change.region.iter().map(line).filter(|it| it.died != Some(hunk));
        let long_dead: Vec<&Line> = long_dead.collect();
        let old: HashSet<&str> = change.region.iter().map(|id| line(id).text).collect();
        let fresh = change.added.iter().map(|id| line(id).text).filter(|it| !old.contains(it));
        let fresh: Vec<&str> = fresh.collect();
        // A line that comes back far from its place may still be a sign of an old copy.
        let moved_in = change.added.iter().fold(0, |steps, id| steps | line(id).added_in);
        let mut all = Vec::new();
        for step in 0..change.step {
            let killed = long_dead.iter().filter(|it| self.step_of(it.died) == Some(step));
            let killed: Vec<&Line> = killed.copied().collect();
            let mut revived: Vec<&Line> =
                killed.iter().copied().filter(|it| added.contains(it.text)).collect();
            if !revived.iter().any(|it| says_something(it.text)) && !fresh.is_empty() {
                revived.clear();
            }
            let of_step = |steps: Steps| steps >> step & 1 == 1;
            let own: Vec<&Line> = gone.iter().copied().filter(|it| of_step(it.added_in)).collect();
            if revived.is_empty() {
                // A line that was added later may stand between a line and the one that it replaced.
                let changes: BTreeSet<usize> = own.iter().filter_map(|it| it.born).collect();
                let changes = changes.iter().map(|it| &self.changes[*it]);
                let replaced = changes.filter(|it| it.step == step).flat_map(|it| &it.removed);
                let is_back = |it: &&Line| says_something(it.text) && added.contains(it.text);
                revived = replaced.map(line).filter(is_back).collect();
            }
            let derived = gone.iter().copied().filter(|it| of_step(it.made_in));
            let touched = own.iter().map(|it| it.born).chain(revived.iter().map(|it| it.died));
            let touched: Vec<&Change> = touched.flatten().map(|it| &self.changes[it]).collect();
            let is_wholly_replaced =
                killed.iter().filter_map(|it| it.died).any(|it| self.is_gone(it, change.step));
            let overlap = if !revived.is_empty() {
                Overlap::Reverted
            } else if !own.is_empty() && is_wholly_replaced {
                Overlap::Rewritten
            } else if !own.is_empty() {
                if fresh.is_empty() { Overlap::Reverted } else { Overlap::Displaced }
            } else if derived.clone().next().is_some() {
                Overlap::Derived
            } else if (is_wholly_replaced && !added.is_empty())
                || (moved_in != 1 << change.step && self.takes_back(change, step))
            {
                Overlap::Adjoined
            } else {
                continue;
            };
            all.push(Dropped {
                step,
                overlap,
                is_layout: match touched.is_empty() {
                    true => self.are_layout(1 << step),
                    false => touched.iter().all(|change| change.is_layout),
                },
                is_relaid: change.is_layout,
                gone: derived.map(|line| line.text).collect(),
                revived: revived.iter().map(|line| line.text).collect(),
                revived_from: revived.iter().fold(0, |steps, line| steps | line.added_in),
                fresh: fresh.clone(),
                replaced: killed.iter().map(|line| line.text).collect(),
                hunk,
            });
        }
        all
    }

    /// Whether nothing that `change` added is left after `step`.
    fn is_gone(&self, change: usize, step: usize) -> bool {
        let died = |id: &usize| self.step_of(self.lines[*id].died);
        self.changes[change].added.iter().all(|id| died(id).is_some_and(|died| died <= step))
    }

    /// Whether a later line stands for this dead one by the time of `step`.
    fn is_back_before(&self, id: usize, step: usize) -> bool {
        self.lines[id].successor.is_some_and(|it| self.step_of(self.lines[it].born) < Some(step))
    }

    /// Whether `later` adds a line that `step` removed somewhere else.
    fn takes_back(&self, later: &Change, step: usize) -> bool {
        let first = self.changes.partition_point(|change| change.step < step);
        let changes = self.changes[first..].iter().take_while(|change| change.step == step);
        let mut successors =
            changes.flat_map(|it| &it.removed).filter_map(|id| self.lines[*id].successor);
        successors.any(|id| later.added.first() <= Some(&id) && Some(&id) <= later.added.last())
    }

    /// The text before `step`, as it would be without the changes that these hunks of it dropped.
    /// It is the base from which they merge back in.
    pub fn base_for(&self, step: usize, dropped: &[&Dropped<'a>]) -> String {
        let (mut left_out, mut brought_in) = (HashSet::new(), HashSet::new());
        for it in dropped {
            let revived: HashSet<&str> = it.revived.iter().copied().collect();
            for &id in &self.changes[it.hunk].region {
                let Line { text, died, added_in, .. } = self.lines[id];
                if added_in >> it.step & 1 == 1 && died == Some(it.hunk) && !self.lives(id) {
                    left_out.insert(id);
                } else if let Some(died) = died.filter(|died| self.changes[*died].step == it.step)
                    && (revived.contains(text) || self.is_gone(died, step))
                    && !self.is_back_before(id, step)
                {
                    brought_in.insert(id);
                }
            }
        }
        let undone: Steps = dropped.iter().fold(0, |steps, it| steps | 1 << it.step);
        // Both sides would add a line that is back and that the base lacks.
        let is_back = |line: &Line| dropped.iter().any(|it| it.revived.contains(&line.text));
        self.text(step - 1, |id, line| {
            let born = self.step_of(line.born).unwrap_or(0);
            let was_there = born < step && self.step_of(line.died).is_none_or(|died| died >= step);
            (was_there && !left_out.contains(&id))
                || (brought_in.contains(&id) && (undone >> born & 1 == 0 || is_back(line)))
        })
    }

    /// The text after `last`, as it would be if `steps` had never been taken.
    pub fn without(&self, steps: Steps, last: usize) -> String {
        let is_taken = |step: usize| step <= last && steps >> step & 1 == 0;
        let is_there = |line: &Line| {
            is_taken(self.step_of(line.born).unwrap_or(0))
                && !self.step_of(line.died).is_some_and(is_taken)
        };
        self.text(last, |_, line| {
            // A line that was removed and brought back is there once.
            let mut later = std::iter::successors(line.successor, |id| self.lines[*id].successor);
            is_there(line) && !later.any(|id| is_there(&self.lines[id]))
        })
    }

    fn text(&self, ends_like: usize, has: impl Fn(usize, &Line) -> bool) -> String {
        let lines = self.order.iter().map(|id| (*id, &self.lines[*id]));
        let lines = lines.filter(|(id, line)| has(*id, line));
        let mut text: String = lines.flat_map(|(_, line)| [line.text, "\n"]).collect();
        if !self.final_ends[ends_like] && !text.ends_with("\n\n") {
            text.pop();
        }
        text
    }
}

impl<'a> Line<'a> {
    fn new(text: &'a str, born: Option<usize>, steps: Steps) -> Self {
        Self { text, born, died: None, successor: None, added_in: steps, made_in: steps }
    }
}

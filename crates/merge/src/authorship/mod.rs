//! Who wrote each line of a file, exactly enough to take one author's work out or to commit it alone.
//!
//! Versions are added one by one, as steps. Every line that the file has had stays in one list, in
//! order, with the edits that switched it on and off. [`Work`] compares that list with a base.

mod align;
mod base;
mod form;
mod matching;
mod work;

use std::collections::HashMap;
use std::ops::Range;

use crate::hunks::Hunk;
use crate::text::is_same_but_for_layout;
use crate::weave::says_something;
use form::{Form, MARKS};

pub use form::{Blob, has_lines};
pub use work::{Share, Work};

/// Of all versions together.
const MOST_LINES: usize = 2_000_000;
/// The edit that stands for the first text, and for whatever no step explains.
const FIRST: usize = 0;

/// One version's making. Step 0 stands for the first text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// Equal for the steps of one author.
    pub author: usize,
    pub means: Means,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    /// The author gave the text.
    Write,
    Command,
    /// A person or an unknown program, which may have been git.
    Outside,
    /// Git, or a merge, has moved existing work.
    Transport,
    Undo,
}

/// A line of text or, for the first [`MARKS`], a mark.
#[derive(Default)]
struct Line {
    text: Range<usize>,
    is_alive: bool,
    /// The edits that switched it, oldest first.
    switches: Vec<usize>,
    /// Those that answer for its last coming and going. Putting it back does not change them.
    born: usize,
    died: usize,
}

/// One hunk of one step.
#[derive(Default)]
struct Edit {
    step: usize,
    removed: Vec<usize>,
    added: Vec<usize>,
    is_layout: bool,
}

pub struct Authorship {
    text: String,
    lines: Vec<Line>,
    /// Of the lines of text, dead or alive.
    order: Vec<usize>,
    edits: Vec<Edit>,
    steps: Vec<Step>,
}

/// A step's edits so far, and its new lines with the places in the order before which they go.
#[derive(Default)]
struct Draft {
    edits: Vec<Edit>,
    insertions: Vec<(usize, usize)>,
}

impl Authorship {
    /// Each blob must [have lines](has_lines). `None` is an absent file.
    pub fn new(step: Step, first: Option<&Blob<'_>>) -> Self {
        let form = first.map(Form::of);
        let marks = form.as_ref().map_or([false; MARKS], |it| it.marks);
        let lines = marks.map(|is_alive| Line { is_alive, ..Line::default() }).into();
        let (text, order, edits) = (String::new(), Vec::new(), vec![Edit::default()]);
        let mut all = Self { text, lines, order, edits, steps: vec![step] };
        for line in form.iter().flat_map(Form::lines) {
            let id = all.new_line(line);
            all.lines[id].is_alive = true;
            all.order.push(id);
        }
        all.edits[FIRST].added =
            (0..all.lines.len()).filter(|id| all.lines[*id].is_alive).collect();
        all
    }

    /// `None` once there are too many lines.
    pub fn push(&mut self, step: Step, blob: Option<&Blob<'_>>) -> Option<()> {
        self.steps.push(step);
        let form = blob.map(Form::of);
        let new = form.as_ref().map(Form::lines).unwrap_or_default();
        (self.lines.len() + new.len() <= MOST_LINES).then_some(())?;
        let (known, mut draft) = (self.lines.len(), Draft::default());
        for (places, lines, matches) in self.changed_parts(&new) {
            self.draft_part(&mut draft, places, &new[lines], &matches);
        }
        self.insert(&draft.insertions);
        self.join_moves(&mut draft.edits);
        // An absent file keeps its other marks for when it is back.
        let marks = form.map_or(vec![false], |it| it.marks.into());
        for (id, _) in marks.iter().enumerate().filter(|(id, it)| self.lines[*id].is_alive != **it)
        {
            let (removed, added) = if marks[id] { (vec![], vec![id]) } else { (vec![id], vec![]) };
            draft.edits.push(Edit { removed, added, ..Edit::default() });
        }
        draft.edits.into_iter().for_each(|edit| self.apply(edit, known));
        Some(())
    }

    fn text_of(&self, id: usize) -> &str {
        &self.text[self.lines[id].text.clone()]
    }

    fn new_line(&mut self, text: &str) -> usize {
        let start = self.text.len();
        self.text.push_str(text);
        self.lines.push(Line { text: start..self.text.len(), ..Line::default() });
        self.lines.len() - 1
    }

    fn step_of(&self, edit: usize) -> Step {
        self.steps[self.edits[edit].step]
    }

    /// The places of the living lines in the order, and their texts.
    fn living(&self) -> (Vec<usize>, Vec<&str>) {
        let living = self.order.iter().enumerate().filter(|(_, id)| self.lines[**id].is_alive);
        living.map(|(place, id)| (place, self.text_of(*id))).unzip()
    }

    fn insert(&mut self, insertions: &[(usize, usize)]) {
        let (old, mut done) = (std::mem::take(&mut self.order), 0);
        self.order.reserve(old.len() + insertions.len());
        for (place, id) in insertions {
            self.order.extend(&old[std::mem::replace(&mut done, *place)..*place]);
            self.order.push(*id);
        }
        self.order.extend(&old[done..]);
    }

    /// The living lines at `places` give way to `new`, of which some may be dead ones again.
    fn draft_part(
        &mut self,
        draft: &mut Draft,
        places: Range<usize>,
        new: &[&str],
        revived: &[Option<usize>],
    ) {
        let gone: Vec<usize> =
            places.clone().filter(|it| self.lines[self.order[*it]].is_alive).collect();
        let old: Vec<&str> = gone.iter().map(|place| self.text_of(self.order[*place])).collect();
        let revives = revived.iter().any(Option::is_some);
        let pieces = pieces(&old, new, revives);
        let mut next = places.start;
        for (piece, is_layout) in pieces {
            let gone = &gone[piece.old];
            next = gone.last().filter(|_| !revives).map_or(next, |last| last + 1);
            let removed = gone.iter().map(|place| self.order[*place]).collect();
            let mut edit = Edit { removed, is_layout, ..Edit::default() };
            for line in piece.new {
                if let Some(place) = revived[line] {
                    edit.added.push(self.order[place]);
                    next = place + 1;
                } else {
                    let id = self.new_line(new[line]);
                    edit.added.push(id);
                    draft.insertions.push((next, id));
                }
            }
            draft.edits.push(edit);
        }
    }

    /// Lines that a step takes from one place to another are one edit, so that it builds on them.
    fn join_moves(&self, edits: &mut Vec<Edit>) {
        let is_deletion = |edit: &Edit| edit.added.is_empty();
        if edits.len() < 2 || !edits.iter().any(is_deletion) {
            return;
        }
        let added = edits
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.added.iter().zip(std::iter::repeat(at)));
        let mut targets: HashMap<&str, usize> =
            added.map(|(id, at)| (self.text_of(*id), at)).collect();
        targets.retain(|text, _| says_something(text));
        for at in 0..edits.len() {
            let mut written = edits[at].removed.iter().filter(|id| self.lines[**id].born != FIRST);
            let target = written.find_map(|id| targets.get(self.text_of(*id)));
            if let Some(&target) = target.filter(|_| is_deletion(&edits[at])) {
                let moved = std::mem::take(&mut edits[at].removed);
                edits[target].removed.extend(moved);
            }
        }
        edits.retain(|edit| !(edit.added.is_empty() && edit.removed.is_empty()));
    }

    /// `known` is the number of lines before this step.
    fn apply(&mut self, edit: Edit, known: usize) {
        let (index, step) = (self.edits.len(), self.steps.len() - 1);
        let is_undo = self.steps[step].means == Means::Undo;
        let adds_nothing_new = edit.added.iter().all(|id| *id < known);
        for &id in edit.removed.iter().chain(&edit.added) {
            let Line { is_alive, born, died, ref switches, .. } = self.lines[id];
            let owner = if is_alive { died } else { born };
            let is_put_back = adds_nothing_new
                && (owner != FIRST || !is_alive && (id >= MARKS || is_undo))
                && switches.last().is_some_and(|undoer| self.puts_back(owner, *undoer));
            let line = &mut self.lines[id];
            if !is_put_back {
                *(if is_alive { &mut line.died } else { &mut line.born }) = index;
            }
            line.is_alive = !is_alive;
            line.switches.push(index);
        }
        self.edits.push(Edit { step, ..edit });
    }

    /// Whether the newest step, in reversing `undoer`, only puts back what `owner` did.
    fn puts_back(&self, owner: usize, undoer: usize) -> bool {
        let (owner, undoer) = (self.step_of(owner), self.step_of(undoer));
        let step = self.steps[self.steps.len() - 1];
        let is_withdrawn =
            owner.author == undoer.author && matches!(undoer.means, Means::Write | Means::Command);
        (!is_withdrawn || step.means == Means::Undo)
            && (matches!(step.means, Means::Transport | Means::Undo)
                || step.author == undoer.author
                || (undoer.means, step.means) == (Means::Transport, Means::Outside))
    }
}

/// A hunk in parts, each with whether it changes only the layout. A line that is changed in place
/// is a part by itself, so that another's line between two such stays where it was.
fn pieces(old: &[&str], new: &[&str], stays_whole: bool) -> Vec<(Hunk, bool)> {
    let with_kind = |hunk: Hunk| {
        let (old, new) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
        let has_crlf = |lines: &[&str]| lines.first().map(|it| it.ends_with("\r\n"));
        let is_layout = has_crlf(old).is_some_and(|it| Some(it) == has_crlf(new))
            && is_same_but_for_layout(&old.concat(), &new.concat());
        (hunk, is_layout)
    };
    let whole = with_kind(Hunk { old: 0..old.len(), new: 0..new.len() });
    if stays_whole || old.len().min(new.len()) == 0 || old.len().max(new.len()) == 1 {
        return vec![whole];
    }
    let parts: Vec<_> = whole.0.clone().split(old, new).into_iter().map(with_kind).collect();
    if whole.1 && !parts.iter().all(|(_, is_layout)| *is_layout) { vec![whole] } else { parts }
}

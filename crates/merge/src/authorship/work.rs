//! What differs from a base, by the step that did it, and the file with or without some steps.
//!
//! A line that one step added and another merely deleted is in nobody's share. One that was replaced
//! still is in its writer's, and the step that replaced it builds on that one. Then all else that
//! the second author has reversed of the first's counts too, or the first's work would be torn.

use std::collections::{BTreeMap, BTreeSet};

use super::form::{self, Blob, EXECUTABLE, EXISTS, MARKS};
use super::{Authorship, FIRST, Means};
use crate::weave::says_something;

/// What one step has done that the base lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub added: usize,
    pub removed: usize,
    /// It created or deleted the file.
    pub has_existence: bool,
    pub has_mode: bool,
}

pub struct Work {
    all: Authorship,
    in_base: Vec<bool>,
    /// If not, a step may be committed in part.
    is_base_a_version: bool,
    /// For each edit: whether a line that it added is still there, or has given way to one that is.
    lasts: Vec<bool>,
    /// For each edit: the step whose work it is. A formatter's goes with the lines that it changed.
    owners: Vec<usize>,
    /// Each author with one whose lines it has replaced.
    revisers: BTreeSet<(usize, usize)>,
    /// The steps with an edit that lasts.
    lasting_steps: BTreeSet<usize>,
}

type Chosen<'a> = &'a dyn Fn(usize) -> bool;

impl Work {
    pub(super) fn new(all: Authorship, in_base: Vec<bool>, is_base_a_version: bool) -> Self {
        let owners = all.edits.iter().map(|edit| edit.step).collect();
        let (lasts, revisers, lasting_steps) = (vec![false; all.edits.len()], [].into(), [].into());
        let mut work =
            Self { lasts, all, in_base, is_base_a_version, owners, revisers, lasting_steps };
        work.find_lasting();
        let (all, lines) = (&work.all, work.all.lines.iter().enumerate());
        let replaced = lines.filter(|(id, line)| !line.is_alive && work.is_addition(*id));
        let replaced = replaced.filter(|(_, line)| !all.edits[line.died].is_layout);
        let pairs =
            replaced.map(|(_, it)| (all.step_of(it.died).author, all.step_of(it.born).author));
        work.revisers = pairs.filter(|(reviser, writer)| reviser != writer).collect();
        if !work.revisers.is_empty() {
            work.find_lasting();
        }
        for edit in 0..work.lasts.len() {
            work.owners[edit] = work.reformatted_by(edit).unwrap_or(work.owners[edit]);
        }
        work
    }

    fn find_lasting(&mut self) {
        for edit in (0..self.lasts.len()).rev() {
            let is_own = |id: &&usize| self.all.lines[**id].born == edit;
            let mut added = self.all.edits[edit].added.iter().filter(is_own);
            self.lasts[edit] = added.any(|id| self.is_addition(*id));
            self.lasting_steps.extend(self.lasts[edit].then_some(self.all.edits[edit].step));
        }
    }

    /// Whether `later` reverses part of `earlier`, whose author's other lines it has replaced.
    fn revises(&self, later: usize, earlier: usize) -> bool {
        let (step, reversed) = (self.all.step_of(later), self.all.step_of(earlier));
        later > earlier
            && matches!(step.means, Means::Write | Means::Command | Means::Outside)
            && self.revisers.contains(&(step.author, reversed.author))
            && self.lasting_steps.contains(&self.all.edits[earlier].step)
    }

    fn is_addition(&self, id: usize) -> bool {
        let line = &self.all.lines[id];
        let is_replaced = || {
            !line.switches.is_empty()
                && (self.lasts[line.died] || self.revises(line.died, line.born))
        };
        !self.in_base[id] && (line.is_alive || is_replaced()) && self.exists()
    }

    /// For a line of the base: the step that removed it, and the reviser's that brought it back.
    fn reinstatement(&self, id: usize) -> Option<(usize, usize)> {
        let (line, step) = (&self.all.lines[id], |edit: usize| self.all.edits[edit].step);
        let &[gone, back] = line.switches.last_chunk()?;
        (id >= MARKS && line.is_alive && self.in_base[id] && self.revises(back, gone))
            .then(|| (step(gone), step(back)))
    }

    fn exists(&self) -> bool {
        self.all.lines[EXISTS].is_alive
    }

    /// The step whose uncommitted lines a program's edit has only laid out anew.
    fn reformatted_by(&self, edit: usize) -> Option<usize> {
        let (all, it) = (&self.all, &self.all.edits[edit]);
        let is_programs = matches!(all.step_of(edit).means, Means::Command | Means::Outside);
        let writer = |id: &usize| (!self.in_base[*id]).then(|| self.owners[all.lines[*id].born]);
        let last = writer(it.removed.last().filter(|_| it.is_layout && is_programs)?)?;
        let is_same = |step: usize| all.steps[step].author == all.steps[last].author;
        let is_others = all.step_of(edit).author != all.steps[last].author;
        (is_others && it.removed.iter().all(|id| writer(id).is_some_and(is_same))).then_some(last)
    }

    /// The step that answers for the absence of a line of the base. If all that took the line's
    /// place has been deleted since, it is the step that did that.
    fn remover(&self, id: usize) -> usize {
        let (lines, edits) = (&self.all.lines, &self.all.edits);
        if !self.exists() {
            return self.owners[lines[EXISTS].died];
        }
        let mut edit = lines[id].died;
        let existence = &lines[EXISTS].switches;
        if existence.iter().any(|it| edits[*it].step == edits[edit].step) && self.in_base[EXISTS] {
            return self.owners[existence[existence.len() - 1]];
        }
        while edit != FIRST && !self.lasts[edit] {
            let added = edits[edit].added.iter().map(|id| &lines[*id]);
            let last = added.clone().map(|line| line.died).max().filter(|it| *it > edit);
            match last.filter(|_| added.clone().all(|line| !line.is_alive)) {
                Some(later) => edit = later,
                None => break,
            }
        }
        self.owners[edit]
    }

    fn is_removal(&self, id: usize) -> bool {
        self.in_base[id] && !self.all.lines[id].is_alive
    }

    fn writer(&self, id: usize) -> usize {
        self.owners[self.all.lines[id].born]
    }

    pub fn shares(&self) -> BTreeMap<usize, Share> {
        let mut shares: BTreeMap<usize, Share> = BTreeMap::new();
        let mut count = |step: usize, id: usize, is_added: bool| {
            let share = shares.entry(step).or_default();
            match id {
                EXISTS => share.has_existence = true,
                EXECUTABLE => share.has_mode = true,
                _ if id < MARKS => {}
                _ if is_added => share.added += 1,
                _ => share.removed += 1,
            }
        };
        for (id, line) in self.all.lines.iter().enumerate() {
            if self.is_removal(id) {
                count(self.remover(id), id, false);
            } else if let Some((remover, reviser)) = self.reinstatement(id) {
                count(remover, id, false);
                count(reviser, id, true);
            } else if self.is_addition(id) {
                let (writer, replacer) = (self.writer(id), self.owners[line.died]);
                let is_revised = self.all.steps[writer].author == self.all.steps[replacer].author;
                if line.is_alive || !is_revised {
                    count(writer, id, true);
                }
                (!line.is_alive && !is_revised).then(|| count(replacer, id, false));
            }
        }
        shares
    }

    /// Pairs of a step and one that it builds on: it replaced its lines, or wrote in a file or in
    /// an indented block that the other made.
    pub fn dependencies(&self) -> BTreeSet<(usize, usize)> {
        let (lines, mut pairs) = (&self.all.lines, BTreeSet::new());
        let mut headers: Vec<(usize, usize)> = Vec::new();
        for &id in &self.all.order {
            let (line, text) = (&lines[id], self.all.text_of(id));
            pairs.extend(self.reinstatement(id).map(|(remover, reviser)| (reviser, remover)));
            if !self.is_addition(id) {
                (line.is_alive && !text.trim().is_empty()).then(|| headers.clear());
                continue;
            }
            pairs.extend(self.is_addition(EXISTS).then(|| (self.writer(id), self.writer(EXISTS))));
            if !line.is_alive {
                pairs.insert((self.owners[line.died], self.writer(id)));
            } else if !text.trim().is_empty() {
                let indent = text.len() - text.trim_start().len();
                headers.truncate(headers.partition_point(|(outer, _)| *outer < indent));
                let header = headers.last().map(|(_, id)| *id);
                let is_new = |id: &usize| self.all.edits[lines[*id].born].removed.is_empty();
                let outer = header.filter(is_new).map(|header| self.writer(header));
                pairs.extend(outer.map(|it| (self.writer(id), it)).filter(|(step, it)| step > it));
                headers.push((indent, id));
            }
        }
        let marks = (0..MARKS).filter(|id| self.is_addition(*id) && self.is_addition(EXISTS));
        pairs.extend(marks.map(|id| (self.writer(id), self.writer(EXISTS))));
        pairs.retain(|(step, needed)| step != needed);
        pairs
    }

    /// Whether the steps account for all that differs from the base.
    pub fn is_explained(&self) -> bool {
        !self.shares().contains_key(&0) && self.dependencies().iter().all(|(_, it)| *it != 0)
    }

    /// The base with the work of these steps.
    pub fn base_with(&self, chosen: Chosen<'_>) -> Option<Blob<'static>> {
        self.blob(|id| {
            let line = &self.all.lines[id];
            if self.is_removal(id) {
                !chosen(self.remover(id))
            } else if let Some((remover, reviser)) = self.reinstatement(id) {
                !chosen(remover) || chosen(reviser)
            } else if self.is_addition(id) {
                chosen(self.writer(id)) && (line.is_alive || !chosen(self.owners[line.died]))
            } else {
                self.in_base[id]
            }
        })
    }

    /// The file without the work of these steps. What they reversed of others' work comes back, if
    /// they have a share or are among the `uncommitted` ones of [`Work::reversals`].
    pub fn without(&self, chosen: Chosen<'_>, uncommitted: Chosen<'_>) -> Option<Blob<'static>> {
        let sure = self.surely_uncommitted();
        self.blob(|id| {
            let line = &self.all.lines[id];
            let reverser = self.reverser(id, chosen);
            let flips = if self.is_only_juggled(id, chosen) {
                false
            } else if line.is_alive != self.in_base[id] {
                let is_redone = reverser.is_some_and(|it| self.all.steps[it].means == Means::Undo);
                is_redone
                    || self.is_taken(if line.is_alive { line.born } else { line.died }, chosen)
                        && (line.is_alive
                            || chosen(self.remover(id))
                            || !self.exists()
                            || self.all.step_of(line.died).means == Means::Undo)
            } else if !line.is_alive && self.is_addition(id) {
                self.is_taken(line.died, chosen) && !self.is_taken(line.born, chosen)
            } else {
                reverser.is_some_and(|step| sure.contains(&step) || uncommitted(step))
            };
            line.is_alive != flips
        })
    }

    /// The chosen steps have switched another's line, and then switched it back.
    fn is_only_juggled(&self, id: usize, chosen: Chosen<'_>) -> bool {
        let steps = self.all.lines[id].switches.iter().map(|edit| self.all.edits[*edit].step);
        let own = steps.clone().skip_while(|step| !chosen(*step));
        let count = own.clone().count();
        count > 0 && count % 2 == 0 && count < steps.count() && own.into_iter().all(chosen)
    }

    fn surely_uncommitted(&self) -> BTreeSet<usize> {
        self.shares().into_keys().filter(|_| self.is_base_a_version).collect()
    }

    /// A formatter's edit is taken back alone only while all of it is there.
    fn is_taken(&self, edit: usize, chosen: Chosen<'_>) -> bool {
        let it = &self.all.edits[edit];
        chosen(self.owners[edit])
            || (chosen(it.step) && it.added.iter().all(|id| self.all.lines[*id].is_alive))
    }

    /// The chosen step that has reversed what another did to this line.
    fn reverser(&self, id: usize, chosen: Chosen<'_>) -> Option<usize> {
        let (line, step) = (&self.all.lines[id], |edit: &usize| self.all.edits[*edit].step);
        let own = line.switches.iter().rev().take_while(|edit| chosen(step(edit))).count();
        let last = step(line.switches.last().filter(|_| own % 2 == 1)?);
        let reversed = if line.is_alive { line.died } else { line.born };
        let was_work = own < line.switches.len() || !line.is_alive;
        match self.all.steps[last].means {
            _ if reversed != FIRST && self.is_taken(reversed, chosen) => None,
            Means::Undo => Some(last),
            Means::Transport => None,
            _ => was_work.then_some(last),
        }
    }

    /// The chosen steps that have only made the file more like its base, with the lines that they
    /// deleted. Whether that was committed, the file alone cannot tell. Those are left out that came
    /// before something which is.
    pub fn reversals(&self, chosen: Chosen<'_>) -> BTreeMap<usize, Vec<&str>> {
        let all = &self.all;
        let committed = all.lines.iter().zip(&self.in_base).filter(|(_, is_in)| **is_in);
        let committed = committed.map(|(line, _)| all.edits[line.born].step);
        let sealed = committed.filter(|it| all.steps[*it].means != Means::Undo).max().unwrap_or(0);
        let (sure, mut steps) = (self.surely_uncommitted(), BTreeMap::<usize, Vec<&str>>::new());
        for id in (0..all.lines.len()).filter(|id| all.lines[*id].is_alive == self.in_base[*id]) {
            let step = self.reverser(id, chosen).filter(|it| *it > sealed && !sure.contains(it));
            let text = Some(form::shown(all.text_of(id))).filter(|it| says_something(it));
            step.inspect(|it| {
                steps.entry(*it).or_default().extend(text.filter(|_| !self.in_base[id]))
            });
        }
        steps
    }

    /// Each line of the file, the step that wrote it, and whether the base has it.
    pub fn lines(&self) -> impl Iterator<Item = (&str, usize, bool)> {
        let living = self.all.order.iter().filter(|id| self.all.lines[**id].is_alive);
        living.map(|id| (form::shown(self.all.text_of(*id)), self.writer(*id), self.in_base[*id]))
    }

    fn blob(&self, has: impl Fn(usize) -> bool) -> Option<Blob<'static>> {
        let lines = self.all.order.iter().filter(|id| has(**id)).map(|id| self.all.text_of(*id));
        form::blob(lines.collect(), std::array::from_fn(&has))
    }
}

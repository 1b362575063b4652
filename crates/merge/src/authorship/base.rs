//! Which of a file's lines its base has: the text that counts as committed.

use std::collections::{HashMap, HashSet};

use super::align::{self, Choice, LINE, Slot};
use super::form::{Blob, Form, MARKS};
use super::{Authorship, FIRST, Work};
use crate::weave::says_something;

/// The prices that break ties: an edit is committed whole, and so is a step.
const SPLIT_EDIT: u32 = 20;
const SPLIT_STEP: u32 = 5;

impl Authorship {
    /// The base is the text after `step`.
    pub fn since_step(self, step: usize) -> Work {
        let was_alive = |line: &super::Line| {
            let later = line.switches.iter().filter(|edit| self.edits[**edit].step > step);
            line.is_alive != (later.count() % 2 == 1)
        };
        let in_base = self.lines.iter().map(was_alive).collect();
        Work::new(self, in_base, true)
    }

    /// The base is no version of the file, as after a commit of some of its lines.
    pub fn since_text(mut self, base: Option<&Blob<'_>>) -> Work {
        let form = base.map(Form::of);
        let new = form.as_ref().map(Form::lines).unwrap_or_default();
        let mut in_base: Vec<bool> = self.lines.iter().map(|line| line.is_alive).collect();
        in_base[..MARKS].copy_from_slice(&form.as_ref().map_or([false; MARKS], |it| it.marks));
        let mut strangers = Vec::new();
        let ((sides, windows), leanings) = (self.sides(&new), self.leanings(&new));
        for window in &windows {
            let (places, lines) = (sides.places_in(window), &new[window.span.new.clone()]);
            let found = self.find_in(&self.order[places.clone()], lines, &leanings);
            let found =
                found.map(|it| it.iter().map(|it| it.map(|it| places.start + it)).collect());
            let mut next = places.start;
            places.for_each(|place| in_base[self.order[place]] = false);
            for (place, text) in found.unwrap_or_else(|| sides.as_diffed(window)).iter().zip(lines)
            {
                match place {
                    Some(place) => (in_base[self.order[*place]], next) = (true, place + 1),
                    None => strangers.push((next, *text)),
                }
            }
        }
        self.add_strangers(&strangers, &mut in_base);
        Work::new(self, in_base, false)
    }

    /// Lines of the base that no version has there. If one had it elsewhere, its remover is known.
    fn add_strangers(&mut self, strangers: &[(usize, &str)], in_base: &mut Vec<bool>) {
        if strangers.is_empty() {
            return;
        }
        let dead = self.order.iter().filter(|id| !self.lines[**id].is_alive && !in_base[**id]);
        let removers: HashMap<&str, usize> =
            dead.map(|id| (self.text_of(*id), self.lines[*id].died)).collect();
        let remover = |text: &str| removers.get(text).copied().filter(|_| says_something(text));
        let removers: Vec<_> = strangers.iter().map(|(_, text)| remover(text)).collect();
        let mut insertions = Vec::new();
        for ((place, text), remover) in strangers.iter().zip(removers) {
            let id = self.new_line(text);
            self.lines[id].died = remover.unwrap_or(FIRST);
            in_base.push(true);
            insertions.push((*place, id));
        }
        self.insert(&insertions);
    }

    /// For each step, whether it seems to be committed, going by its lines that are like no other,
    /// or else by its author's other steps.
    fn leanings(&self, base: &[&str]) -> Vec<Option<bool>> {
        let base: HashSet<&str> = base.iter().copied().collect();
        let mut counts: HashMap<&str, usize> = HashMap::new();
        self.order.iter().for_each(|id| *counts.entry(self.text_of(*id)).or_default() += 1);
        let mut leanings = vec![None; self.steps.len()];
        for &id in &self.order {
            let (line, text) = (&self.lines[id], self.text_of(id));
            let (born, died) = (self.edits[line.born].step, self.edits[line.died].step);
            let is_there = base.contains(text);
            if line.is_alive && (!is_there || counts[text] == 1) {
                leanings[born] = Some(is_there && leanings[born] != Some(false));
            } else if !line.is_alive && is_there && counts[text] == 1 {
                leanings[died] = Some(false);
                leanings[born].get_or_insert(true);
            }
        }
        leanings[0] = Some(true);
        // Authors commit their steps in order.
        for verdict in [false, true] {
            let mut authors = HashSet::new();
            let mut steps: Vec<usize> = (1..self.steps.len()).collect();
            verdict.then(|| steps.reverse());
            for step in steps {
                match leanings[step] {
                    Some(it) if it == verdict => _ = authors.insert(self.steps[step].author),
                    None if authors.contains(&self.steps[step].author) => {
                        leanings[step] = Some(verdict)
                    }
                    _ => {}
                }
            }
        }
        leanings
    }

    /// In its two states, the last line was left out of the base or is in it.
    fn find_in(
        &self,
        ids: &[usize],
        base: &[&str],
        leanings: &[Option<bool>],
    ) -> Option<Vec<Option<usize>>> {
        let leaning = |edit: usize| leanings[self.edits[edit].step];
        let slot = |id: &usize| {
            let line = &self.lines[*id];
            let is_expected = match line.is_alive {
                true => leaning(line.born),
                false if leaning(line.born) == Some(false) => Some(false),
                false => leaning(line.died).map(|is_committed| !is_committed),
            };
            let surprise =
                |is_kept: bool| if is_expected == Some(!is_kept) { SPLIT_STEP } else { 0 };
            let is_untouched = line.switches.is_empty();
            let price = if is_untouched { LINE } else { surprise(false) };
            Slot {
                text: self.text_of(*id),
                keep: Choice {
                    price: surprise(true) + u32::from(!line.is_alive),
                    state: Some(true),
                },
                drop: Choice { price, state: Some(false) },
            }
        };
        let slots: Vec<Slot<'_>> = ids.iter().map(slot).collect();
        let is_one_run =
            |pair: &[usize]| self.lines[pair[0]].switches == self.lines[pair[1]].switches;
        let inner = ids.windows(2).map(|pair| [if is_one_run(pair) { SPLIT_EDIT } else { 0 }; 2]);
        let switches: Vec<[u32; 2]> = [[0; 2]].into_iter().chain(inner).chain([[0; 2]]).collect();
        align::cheapest(&slots, base, Choice { price: LINE, state: None }, &switches)
    }
}

//! The recorded versions, and the weave that says which of them each line comes from.

use std::ops::{Index, IndexMut};

use protocol::Effect;

use super::text::{SLOTS, Text};
use super::truth::{Actor, Writers};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// Without `is_saved`, the engine can only compare it whole.
    pub text: Text,
    pub is_saved: bool,
    /// `None` is a person or a program.
    pub author: Option<usize>,
    pub is_supplied: bool,
    pub is_spelled: bool,
    pub is_uncertain: bool,
    /// Git put it there, or it was there before the session in a folder without git.
    pub is_committed: bool,
    /// It only brings back what a call had buried.
    pub is_put_back: bool,
    /// By agent: its call ran when this turned up, and whether that has the file's name in it.
    pub suspects: [Option<bool>; 2],
    /// These two are for the checks alone.
    pub true_writers: Writers,
    pub true_authors: [Actor; SLOTS],
}

/// What one version did to one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    pub slot: usize,
    pub is_layout: bool,
    /// The version that made it, which names its author.
    pub origin: usize,
    /// The version since which it has been there. That is later if it was put back, and an agent
    /// that knows only a version between the two has not seen it.
    pub since: usize,
}

/// By version, from the absence that is version 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct History(Vec<Record>);

impl Index<usize> for History {
    type Output = Record;

    fn index(&self, version: usize) -> &Record {
        &self.0[version]
    }
}

impl IndexMut<usize> for History {
    fn index_mut(&mut self, version: usize) -> &mut Record {
        &mut self.0[version]
    }
}

impl History {
    pub fn new() -> Self {
        Self(vec![Record { is_saved: true, ..Record::default() }])
    }

    pub fn push(&mut self, record: Record) {
        self.0.push(record);
    }

    pub fn newest(&self) -> usize {
        self.0.len() - 1
    }

    pub fn last(&self) -> Record {
        self[self.newest()]
    }

    pub fn is_saved(&self) -> bool {
        self.0.iter().all(|record| record.is_saved)
    }

    pub fn saved(&self) -> impl Iterator<Item = Text> {
        self.0.iter().filter(|record| record.is_saved).map(|record| record.text)
    }

    pub fn has_held(&self, slot: usize, words: u8) -> bool {
        let first = usize::from(self.0.get(1).is_some_and(|record| record.is_committed));
        self.0[first..].iter().any(|record| record.text.words(slot) == words)
    }

    /// From `version` back to the one that last brought the file into being.
    pub fn since_creation(&self, version: usize) -> impl Iterator<Item = &Record> {
        self.0[..=version].iter().rev().take_while(|record| record.text != Text::ABSENT)
    }

    /// The changes in `version` that `text` does not keep. A new layout does not hide who wrote
    /// a line's words.
    pub fn dropped(&self, version: usize, text: Text) -> impl Iterator<Item = Change> {
        let held = self[version].text;
        (0..SLOTS).flat_map(move |slot| {
            let (old, new) = (held.0[slot], text.0[slot]);
            let words = self.change(version, slot, false).filter(|_| old.words != new.words);
            let layout = self.change(version, slot, true).filter(|_| old != new);
            let is_later = |layout: &Change| self.words_since(version, slot) < Some(layout.since);
            words.into_iter().chain(layout.filter(is_later))
        })
    }

    fn words_since(&self, version: usize, slot: usize) -> Option<usize> {
        self.change(version, slot, false).map(|change| change.since)
    }

    fn change(&self, version: usize, slot: usize, is_layout: bool) -> Option<Change> {
        let part = |version: usize| {
            let line = self[version].text.0[slot];
            (line.words, is_layout && line.is_formatted)
        };
        let brings = |it: &usize| part(*it) == part(version) && part(it - 1) != part(version);
        let since = (1..=version).rfind(brings)?;
        let origin = (1..=since).filter(brings).rfind(|it| !self[*it].is_put_back)?;
        Some(Change { slot, is_layout, origin, since })
    }

    pub fn effect(&self, change: Change, text: Text) -> Effect {
        let Change { slot, is_layout, origin, since } = change;
        let words = |version: usize| self[version].text.words(slot);
        let earlier = if is_layout { origin - 1..origin } else { 0..since };
        // For a file that was there at the start, version 0 is no text that anyone has had.
        let earlier = earlier.filter(|it| *it > 0 || origin == 1 || !self[1].is_committed);
        if earlier.map(words).any(|it| it == text.words(slot)) {
            Effect::Reverts
        } else if words(origin) == 0 {
            Effect::Adjoins
        } else if words(origin - 1) == 0 {
            Effect::Displaces
        } else {
            Effect::Rewrites
        }
    }
}

//! A text as the changes in it, counted so that a doubled one shows as well as a lost one.

use crate::protocol::{Content, Hash};

/// The most commits, and the most outside edits, that a text can tell apart.
const EACH: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text([u8; 2 * EACH]);

impl Text {
    pub fn with_commit(mut self, number: u8) -> Self {
        self.0[..EACH][usize::from(number)] += 1;
        self
    }

    pub fn with_edit(mut self, number: u8) -> Self {
        self.0[EACH..][usize::from(number)] += 1;
        self
    }

    pub fn commits(mut self) -> Self {
        self.0[EACH..].fill(0);
        self
    }

    pub fn edits(self) -> Self {
        self.without(self.commits())
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|change| self.0[change].max(other.0[change])))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|change| self.0[change].saturating_sub(other.0[change])))
    }

    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    pub fn has_double(self) -> bool {
        self.0.iter().any(|count| *count > 1)
    }

    /// Does to this text what was done to `base` to get `edited`. It forgives nothing: a base that
    /// is too old doubles a change, and one that is too new takes a change out.
    pub fn merge(self, base: Self, edited: Self) -> Self {
        Self(std::array::from_fn(|change| {
            (self.0[change] + edited.0[change]).saturating_sub(base.0[change])
        }))
    }

    /// The counts are the part of the hash that makes the mark. A mark of 0 would mean absence.
    pub fn content(self) -> Content {
        let mut hash = [0; 32];
        hash[..2 * EACH].copy_from_slice(&self.0.map(|count| count + 1));
        Content(Some(Hash(hash)))
    }

    pub fn of(content: Content) -> Self {
        let counts = |Hash(hash)| Self(std::array::from_fn(|change| hash[change] - 1));
        content.0.map(counts).unwrap_or_default()
    }
}

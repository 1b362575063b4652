//! The file: two places, each with one line or none.

use protocol::{Content, Hash};

pub const SLOTS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line {
    /// No two writers choose the same words. 0 is no line.
    pub words: u8,
    pub is_formatted: bool,
}

impl Line {
    pub const fn new(words: u8) -> Self {
        Self { words, is_formatted: false }
    }

    pub fn exists(self) -> bool {
        self.words != 0
    }
}

/// A file without lines is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub [Line; SLOTS]);

impl Text {
    pub const ABSENT: Self = Self([Line::new(0); SLOTS]);
    pub const ORIGINAL: Self = Self([Line::new(1), Line::new(0)]);

    pub fn with(mut self, slot: usize, line: Line) -> Self {
        self.0[slot] = line;
        self
    }

    pub fn formatted(self) -> Self {
        Self(self.0.map(|line| Line { is_formatted: line.exists(), ..line }))
    }

    pub fn words(self, slot: usize) -> u8 {
        self.0[slot].words
    }

    /// The places where `other` differs in more than layout.
    pub fn reworded(self, other: Self) -> impl Iterator<Item = usize> {
        (0..SLOTS).filter(move |slot| self.words(*slot) != other.words(*slot))
    }

    /// The lines that `other` lacks, as their places and words.
    pub fn beyond(self, other: Self) -> impl Iterator<Item = (usize, u8)> {
        self.reworded(other).map(move |slot| (slot, self.words(slot))).filter(|it| it.1 != 0)
    }

    pub fn content(self) -> Content {
        let mut hash = [1; 32];
        for (byte, line) in hash.iter_mut().zip(self.0) {
            *byte = line.words * 2 + u8::from(line.is_formatted);
        }
        Content((self != Self::ABSENT).then_some(Hash(hash)))
    }
}

//! A file's text, in which each change is a line of one letter. So a doubled one shows as well as a lost one.

use std::fmt;

use protocol::{Bytes, Content, Found};

const LONGEST: usize = 12;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Text([u8; LONGEST]);

impl Text {
    pub fn original() -> Self {
        Self::of(b"0")
    }

    pub fn agents_change(number: u8) -> Self {
        Self::of(&[b'A' + number])
    }

    pub fn outside_change(number: u8) -> Self {
        Self::of(&[b'x' + number])
    }

    pub fn of(bytes: &[u8]) -> Self {
        bytes.iter().copied().filter(|byte| *byte != b'\n').collect()
    }

    /// As it is on the disk.
    pub fn lines(self) -> Vec<u8> {
        self.bytes().iter().flat_map(|letter| [*letter, b'\n']).collect()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0[..self.0.iter().position(|byte| *byte == 0).unwrap_or(LONGEST)]
    }

    pub fn shared(text: Option<Self>) -> Bytes {
        text.map(|text| text.lines().into())
    }

    pub fn found(self) -> Found {
        Found { bytes: self.lines().into(), mode: 0, hard_linked: false }
    }

    pub fn content(text: Option<Self>) -> Content {
        Content::of(text.map(Self::lines).as_deref())
    }

    pub fn is_empty(self) -> bool {
        self.bytes().is_empty()
    }

    pub fn followed_by(self, other: Self) -> Self {
        self.bytes().iter().chain(other.bytes()).copied().collect()
    }

    pub fn by_agents(self) -> Self {
        self.bytes().iter().copied().filter(u8::is_ascii_uppercase).collect()
    }

    pub fn by_outsiders(self) -> Self {
        self.bytes().iter().copied().filter(u8::is_ascii_lowercase).collect()
    }

    /// As sets, in one order, so that equal sets are equal states.
    pub fn union(self, other: Self) -> Self {
        let mut all = self.followed_by(other.without(self)).bytes().to_vec();
        all.sort_unstable();
        all.dedup();
        Self::of(&all)
    }

    /// Each byte of `other` takes one of these away.
    pub fn without(self, other: Self) -> Self {
        let mut left = other.0;
        let stays =
            |byte: &u8| left.iter_mut().find(|it| *it == byte).map(std::mem::take).is_none();
        self.bytes().iter().copied().filter(stays).collect()
    }

    pub fn contains(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn has_double(self) -> bool {
        self.union(Self::default()).bytes().len() < self.bytes().len()
    }

    /// Does to this text what was done to `base` to get `edited`. It forgives nothing: a base that
    /// is too old doubles a change, and one that is too new takes a change out.
    pub fn merge(self, base: Self, edited: Self) -> Self {
        self.without(base.without(edited)).followed_by(edited.without(base))
    }
}

impl FromIterator<u8> for Text {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut text = [0; LONGEST];
        text.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
        Self(text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", self.bytes().escape_ascii())
    }
}

//! Two files, a staging folder, and what a power cut leaves of them.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::protocol::{Content, Hash};

/// A file's text, as the set of lines that have been added to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lines(u16);

impl Lines {
    pub const NONE: Self = Self(0);

    pub fn agent(number: u8) -> Self {
        Self(1 << number)
    }

    pub fn outside(number: u8) -> Self {
        Self(0x100 << number)
    }

    pub fn has_outside(self) -> bool {
        self.0 >= Self::outside(0).0
    }

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn count(self) -> u8 {
        self.0.count_ones() as u8
    }

    pub fn content(self) -> Content {
        let mut hash = [1; 32];
        hash[..2].copy_from_slice(&self.0.to_be_bytes());
        Content(Some(Hash(hash)))
    }

    pub fn of(content: Content) -> Self {
        content.0.map_or(Self::NONE, |Hash([high, low, ..])| Self(u16::from_be_bytes([high, low])))
    }
}

impl BitOr for Lines {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Lines {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Lines {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Staged {
    /// These three are in its name.
    pub file: usize,
    pub base: Lines,
    pub new: Lines,
    pub holds: Lines,
    /// An outside writer has it open.
    pub is_open: bool,
    /// It was exchanged with the file, and a power cut would undo that.
    pub unsynced: bool,
    /// What the store notes of it: this content is already in the history.
    pub salvaged: Option<Lines>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disk {
    pub files: [Lines; 2],
    open: [bool; 2],
    /// Oldest first.
    pub staged: Vec<Staged>,
}

impl Disk {
    pub fn open(&mut self, file: usize) {
        self.open[file] = true;
    }

    pub fn is_open(&self) -> bool {
        self.open.contains(&true) || self.staged.iter().any(|staged| staged.is_open)
    }

    /// Writes through the open descriptor, wherever its file is by now.
    pub fn append_and_close(&mut self, line: Lines) -> Option<usize> {
        if let Some(staged) = self.staged.iter_mut().find(|staged| staged.is_open) {
            (staged.holds, staged.is_open) = (staged.holds | line, false);
            return Some(staged.file);
        }
        let file = self.open.iter().position(|open| *open)?;
        (self.files[file], self.open[file]) = (self.files[file] | line, false);
        Some(file)
    }

    pub fn stage(&mut self, file: usize, base: Lines, new: Lines) {
        self.staged.push(Staged {
            file,
            base,
            new,
            holds: new,
            is_open: false,
            unsynced: false,
            salvaged: None,
        });
    }

    /// Exchanges `file` with what was last staged for it.
    pub fn exchange(&mut self, file: usize) {
        if let Some(staged) = self.staged.iter_mut().rfind(|staged| staged.file == file) {
            std::mem::swap(&mut staged.holds, &mut self.files[file]);
            std::mem::swap(&mut staged.is_open, &mut self.open[file]);
            staged.unsynced = true;
        }
    }

    pub fn sync(&mut self, file: usize) {
        self.staged
            .iter_mut()
            .filter(|staged| staged.file == file)
            .for_each(|staged| staged.unsynced = false);
    }

    pub fn cut_power(&mut self) {
        self.open = [false; 2];
        for staged in self.staged.iter_mut().rev() {
            staged.is_open = false;
            if std::mem::take(&mut staged.unsynced) {
                std::mem::swap(&mut staged.holds, &mut self.files[staged.file]);
            }
        }
    }

    /// The lines that are in the file, or in anything staged for it.
    pub fn anywhere(&self, file: usize) -> Lines {
        let staged = self.staged.iter().filter(|staged| staged.file == file);
        staged.fold(self.files[file], |lines, staged| lines | staged.holds)
    }
}

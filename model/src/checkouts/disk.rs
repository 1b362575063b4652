//! One checkout's disk: its copy of the shared file, and its staging folder.

use super::text::Text;
use crate::protocol::Leftover;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct File {
    pub text: Text,
    /// Git wrote it or what it is an edit of, and no call has looked at it since.
    pub is_fresh_from_git: bool,
}

impl File {
    pub fn of(text: Text) -> Self {
        Self { text, is_fresh_from_git: false }
    }
}

/// One of the processes that can be running at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Holder,
    /// It has lost the lock, and does not know.
    Stalled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Staged {
    /// These three are in its name.
    pub ticket: u32,
    pub base: Text,
    pub new: Text,
    pub holds: File,
    /// The running process that has yet to exchange it.
    pub owner: Option<Role>,
    /// What it holds is in the history.
    pub is_salvaged: bool,
}

impl Staged {
    pub fn marks(&self) -> Leftover {
        Leftover { base: self.base.content().mark(), new: self.new.content().mark() }
    }

    pub fn looks_swapped(&self) -> bool {
        self.holds.text != self.new
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disk {
    pub file: File,
    /// What git has for the file on this checkout's branch.
    pub committed: Text,
    /// Oldest first.
    pub staged: Vec<Staged>,
}

impl Disk {
    pub fn stage(&mut self, owner: Role, ticket: u32, base: Text, new: Text) {
        let (holds, owner) = (File::of(new), Some(owner));
        self.staged.push(Staged { ticket, base, new, holds, owner, is_salvaged: false });
    }

    /// Returns what came out, or nothing if the staged file has been renamed.
    pub fn exchange(&mut self, owner: Role) -> Option<File> {
        let staged = self.staged.iter_mut().find(|staged| staged.owner == Some(owner))?;
        let replaced = self.file;
        // Exchanging equal texts leaves no trace, so what git wrote stays as unseen as it was.
        if staged.holds.text != self.file.text {
            std::mem::swap(&mut staged.holds, &mut self.file);
        }
        staged.owner = None;
        Some(replaced)
    }

    /// Renames each file that could still go in, so that its writer does not find it.
    pub fn disarm(&mut self) {
        self.staged.iter_mut().for_each(|staged| staged.owner = None);
    }

    pub fn pass_on(&mut self, from: Role, to: Option<Role>) {
        let owned = self.staged.iter_mut().filter(|staged| staged.owner == Some(from));
        owned.for_each(|staged| staged.owner = to);
    }

    /// The changes that are in the copy, or in anything staged for it.
    pub fn anywhere(&self) -> Text {
        self.staged.iter().fold(self.file.text, |all, staged| all.union(staged.holds.text))
    }
}

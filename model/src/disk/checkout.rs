//! One checkout's files and staging folder, and what a power cut leaves of them.

use protocol::{Outcome, StagedFile, Swap};

use super::FILES;
use super::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inode {
    pub text: Text,
    /// An outside writer has it open.
    pub is_open: bool,
    /// What git wrote, if that is this text or what it was made from, and no call has noted it.
    pub from_git: Option<Text>,
}

impl Inode {
    pub fn of(text: Text) -> Self {
        Self { text, is_open: false, from_git: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Slot {
    name: StagedFile,
    inode: Option<Inode>,
    /// It has been swapped with this file, and a power cut would undo that.
    unsynced: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checkout {
    pub files: [Option<Inode>; FILES],
    /// In the order in which they were made.
    slots: Vec<Slot>,
    pub flagged: Vec<StagedFile>,
    set_aside: Text,
}

impl Checkout {
    pub fn text(&self, file: usize) -> Option<Text> {
        self.files[file].map(|inode| inode.text)
    }

    pub fn staged_files(&self) -> Vec<StagedFile> {
        self.slots.iter().filter(|slot| slot.inode.is_some()).map(|slot| slot.name).collect()
    }

    pub fn staged(&self, name: &StagedFile) -> Option<Inode> {
        self.slots.iter().find(|slot| slot.name == *name)?.inode
    }

    pub fn stage(&mut self, name: StagedFile, text: Text) {
        self.slots.push(Slot { name, inode: Some(Inode::of(text)), unsynced: None });
    }

    pub fn swap(&mut self, name: &StagedFile, file: usize, how: Swap) -> Outcome {
        let there = (self.staged(name).is_some(), self.files[file].is_some());
        if there != (how != Swap::MoveAside, how != Swap::Create) {
            return Outcome::Raced;
        }
        let staged = self.staged(name);
        let inode = std::mem::replace(&mut self.files[file], staged);
        self.slots.retain(|slot| slot.name != *name);
        self.slots.push(Slot { name: *name, inode, unsynced: Some(file) });
        Outcome::Done
    }

    pub fn sync_folder(&mut self, file: usize) {
        self.slots.iter_mut().for_each(|slot| _ = slot.unsynced.take_if(|it| *it == file));
        self.slots.retain(|slot| slot.inode.is_some() || slot.unsynced.is_some());
    }

    pub fn fence(&mut self, name: &StagedFile) {
        let named = self.slots.iter_mut().filter(|slot| slot.name == *name);
        named.for_each(|slot| slot.name.is_fenced = true);
    }

    /// A rename is durable before the removal of what it displaced is.
    pub fn discard(&mut self, name: &StagedFile) {
        let slot = self.slots.iter().find(|slot| slot.name == *name);
        slot.and_then(|slot| slot.unsynced).inspect(|file| self.sync_folder(*file));
        self.slots.retain(|slot| slot.name != *name);
    }

    pub fn set_aside(&mut self, name: &StagedFile) {
        self.set_aside =
            self.staged(name).iter().fold(self.set_aside, |all, it| all.union(it.text));
        self.discard(name);
    }

    /// As an editor or git does it: by a rename, which is durable after those before it.
    pub fn replace(&mut self, file: usize, inode: Inode) {
        self.sync_folder(file);
        self.files[file] = Some(inode);
    }

    pub fn write_in_place(&mut self, file: usize, text: Option<Text>) {
        let is_open = self.files[file].is_some_and(|inode| inode.is_open);
        self.files[file] = text.map(|text| Inode { is_open, ..Inode::of(text) });
    }

    /// The one that an outside writer has open, wherever it is by now.
    pub fn open_inode(&mut self) -> Option<&mut Inode> {
        let staged = self.slots.iter_mut().map(|slot| &mut slot.inode);
        self.files.iter_mut().chain(staged).flatten().find(|inode| inode.is_open)
    }

    pub fn has_open_inode(&self) -> bool {
        self.inodes().any(|inode| inode.is_open)
    }

    pub fn cut_power(&mut self) {
        self.open_inode().into_iter().for_each(|inode| inode.is_open = false);
        self.flagged.clear();
        for slot in self.slots.iter_mut().rev() {
            if let Some(file) = slot.unsynced.take() {
                std::mem::swap(&mut slot.inode, &mut self.files[file]);
            }
        }
        self.slots.retain(|slot| slot.inode.is_some());
    }

    /// The changes that are anywhere on this disk.
    pub fn all_changes(&self) -> Text {
        self.inodes().fold(self.set_aside, |all, inode| all.union(inode.text))
    }

    fn inodes(&self) -> impl Iterator<Item = &Inode> {
        self.files.iter().chain(self.slots.iter().map(|slot| &slot.inode)).flatten()
    }
}

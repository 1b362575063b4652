//! The seams as this machine's file system fills them.

mod attributes;
mod closer;
mod disk;
mod git_ignore;
mod notes;
mod open_folder;
mod open_writer;
mod paths;
mod presence;
mod state_folder;
mod watch;

use std::path::Path;

pub use attributes::copy as copy_attributes;
pub use disk::LocalDisk;
pub use state_folder::{STATE_FOLDER, StateFolder};

use crate::seams::{Clock, Seams};
use crate::store::RedbStore;

/// The seams of the workspace at `root`, which is canonical. Nothing is touched until first use.
pub fn seams(root: &Path, clock: Box<dyn Clock>) -> Seams {
    let folder = StateFolder::of(root);
    Seams {
        store: Box::new(RedbStore::new(folder.clone(), clock)),
        disk: Box::new(LocalDisk::new(folder.clone())),
        notes: Box::new(notes::NoteFiles(folder.clone())),
        presence: Box::new(presence::LockFiles::new(folder.clone())),
        watch: Box::new(watch::FolderWatch(folder)),
    }
}

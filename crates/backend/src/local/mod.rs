//! The disk, notes, presence and clock of this machine.

mod attributes;
mod clock;
pub mod deliveries;
mod disk;
mod erasure;
mod file_kinds;
pub mod file_systems;
mod git_ignore;
mod membership;
mod notes;
mod open_folder;
mod open_writer;
mod paths;
mod presence;
mod root_lock;
pub mod roots;
mod spelling;
mod state_folder;
mod tree;
mod watch;

pub use attributes::copy as copy_attributes;
pub use clock::SystemClock;
pub use disk::{Admission, LocalDisk};
pub use file_kinds::is_named_like_a_secret;
pub use git_ignore::{files_below, is_ignored};
pub use membership::Membership;
pub use notes::NoteFiles;
pub use presence::LockFiles;
pub use root_lock::RootLock;
pub use state_folder::{STATE_FOLDER, StateFolder};
pub use tree::LocalTree;
pub use watch::FolderWatch;

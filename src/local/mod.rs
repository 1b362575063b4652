//! The seams as this machine fills them.

mod attributes;
mod clock;
mod closer;
mod disk;
mod file_kinds;
mod git_ignore;
mod membership;
mod notes;
mod open_folder;
mod open_writer;
mod paths;
mod presence;
mod state_folder;
mod tree;
mod watch;

pub use attributes::copy as copy_attributes;
pub use clock::SystemClock;
pub use disk::{Admission, LocalDisk};
pub use file_kinds::is_named_like_a_secret;
pub use membership::Membership;
pub use notes::NoteFiles;
pub use presence::LockFiles;
pub use state_folder::{STATE_FOLDER, StateFolder};
pub use tree::LocalTree;
pub use watch::FolderWatch;

//! Stops AI agents, and the people beside them, from overwriting each other's work on shared files.
//!
//! A read returns a [`View`]. A write passes it back, and lands only if the file still holds what
//! was read, or can be merged with what came since. Any number of processes can share a folder;
//! there is no daemon.
//!
//! ```
//! use writefence::{Change, Edit, Reason, Workspace};
//!
//! # let folder = tempfile::tempdir()?;
//! # let root = folder.path();
//! let (ada, bo) = (Workspace::open_as(root, "ada")?, Workspace::open_as(root, "bo")?);
//! ada.commit(Change::text("plan.md", "- [ ] build\n- [ ] test\n"))?;
//! let (adas_copy, bos_copy) = (ada.read("plan.md")?, bo.read("plan.md")?);
//!
//! ada.commit(Change::text("plan.md", "- [x] build\n- [ ] test\n").base(&adas_copy.view))?;
//!
//! // Bo's copy is out of date, so writing all of it would undo Ada's tick.
//! let stale = Change::text("plan.md", "- [ ] build\n- [x] test\n").base(&bos_copy.view);
//! let refusal = bo.commit(stale).unwrap_err();
//! assert_eq!(refusal.reason, Reason::StaleView);
//! assert_eq!(refusal.facts.changed_by, ["ada"]);
//!
//! // A small edit from the same old view merges.
//! let tick = Edit::Replace { old: "[ ] test".into(), new: "[x] test".into() };
//! bo.commit(Change::edits("plan.md", [tick]).base(&bos_copy.view))?;
//! assert_eq!(ada.read("plan.md")?.content.unwrap(), "- [x] build\n- [x] test\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builder;
mod calls;
mod cli;
mod config;
mod hook;
mod http;
mod mcp;
mod secrets;
mod setup;
mod text;
mod ui;
#[warn(missing_docs)]
mod workspace;

pub use changes::api::{BlamedLine, ChangedFile, Committed, Patch, Uncommitted, Undo, Undone};
pub use changes::api::{UndoneFile, Work};
pub use conflicts::api::{Conflict, Hunk, Side};
pub use engine::api::{AgentStatus, Cancel, Change, Claim, History, Publish, Read, Transfer};
pub use engine::api::{
    Event, File, FileStatus, Handoff, Held, Holder, Notice, Page, Pinned, Removed,
};
pub use engine::api::{Facts, Reason, Refusal, Result, Snapshot, Status, View, Written};
pub use merge::Edit;
pub use workspace::Workspace;

/// For the binary and the fuzz targets. It is not public API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
    pub use crate::config::Config;
}

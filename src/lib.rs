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

#[warn(missing_docs)]
mod api;
mod calls;
mod cli;
mod config;
mod content;
mod effects;
mod engine;
mod git;
mod globs;
mod hooks;
mod hosts;
mod http;
mod limits;
mod local;
mod mcp;
mod protocol;
mod quoting;
mod roots;
mod seams;
mod setup;
mod shell;
mod site;
mod store;
mod text;
mod ui;

pub use api::{Cancel, Change, Claim, History, Publish, Read, Transfer, Workspace};
pub use api::{Event, File, FileStatus, Handoff, Held, Holder, Notice, Page, Pinned, Removed};
pub use api::{Facts, Reason, Refusal, Result, Snapshot, Status, View, Written};
pub use content::Edit;

/// Never 0. It is seeded by the operating system, so processes that start together differ.
fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()).max(1)
}

/// Hosts pass unset variables on as empty ones.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// What our locks guard is whole at every step, so a panic elsewhere does not spoil it.
fn held<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// For the binary, the model and the tests. It is not public API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
    pub use crate::engine::{Engine, Identity};
    pub use crate::globs::Globs;

    pub mod hooks {
        pub use crate::{config::Config, effects::*, engine::Hosted, engine::tool_hooks::*};
    }

    pub mod parsers {
        pub use crate::config::Config;
        pub use crate::content::{Problem, Rewrite, compose, decode, diff, merge_forward};
        pub use crate::content::{only_adds, undoes};
    }

    pub mod protocol {
        pub use crate::protocol::*;
    }

    pub mod seams {
        pub use crate::seams::*;
        pub use crate::{local::StateFolder, store::Medium, store::RedbStore};
    }
}

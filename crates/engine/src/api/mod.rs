//! The public Rust API.

mod answers;
mod cancel;
mod refusal;
mod requests;

pub use answers::{AgentStatus, Forgotten, Removed, Snapshot, Status, View, Written};
pub use answers::{Event, File, FileStatus, Handoff, Held, Holder, Notice, Page, Pinned};
pub use cancel::Cancel;
#[doc(hidden)]
pub use cancel::Waker;
pub use refusal::{Facts, Reason, Refusal, Result};
#[doc(hidden)]
pub use requests::{Base, Body, Step, owned_paths, owned_views};
pub use requests::{Change, Claim, History, Publish, Read, Transfer};

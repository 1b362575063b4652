//! Carries out operations: loads records, reads the disk, asks the protocol, acts and saves.
//!
//! It is synchronous, and reaches files and stores only through the [`traits`] of its backend. Each
//! operation in [`ops`] is a closure over a [`Txn`], which `run` starts over until it has an answer.

#[warn(missing_docs)]
pub mod api;

pub mod activity;
mod drafts;
mod error;
pub mod events;
pub mod explain;
pub mod files;
mod git_queries;
pub mod globs;
mod handle;
pub mod history;
pub mod identity;
pub mod length;
pub mod limits;
pub mod log;
pub mod notices;
pub mod ops;
mod pages;
mod process;
pub mod quoting;
mod retention;
pub mod roster;
mod run;
pub mod staging;
pub mod store;
mod token;
pub mod traits;
mod txn;
pub mod validate;
pub mod view_cache;
pub mod views;

pub use error::{Attempt, Fault, FaultKind, Stop};
pub use explain::timestamp;
pub use handle::{Access, Confinement, Engine};
pub use identity::{HostIdentity, Identity};
pub use process::{lock, random, variable};
pub use quoting::word;
pub use txn::{Mode, Txn};

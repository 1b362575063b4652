//! What a team shares beside files.
//!
//! There are three mechanisms: documents, the engine's log, and the queue of jobs, each of which is
//! the state of one entry of the log. The [`Room`], [`Sessions`] and [`Packets`] are built on those.

mod documents;
mod entries;
mod jobs;
mod packets;
mod room;
mod run;
mod sessions;
mod validate;

pub use documents::{Decision, Documents, Name};
pub use entries::message::{Kind, Message};
pub use entries::session::UnitSpec;
pub use jobs::drop_jobs_of;
pub use packets::{Open, Packets};
pub use room::{Failover, Outgoing, Posted, Presence, Rights, Room};
pub use sessions::Unit;
pub use sessions::{Context, Delta, Discovery, Output, Session, SessionStatus, Sessions};

//! The operations on files and claims, one function each.

pub mod agents;
mod archive;
pub mod claims;
mod doctor;
mod gate;
mod gc;
mod history;
mod host_links;
mod names;
mod plan;
mod read;
mod receipts;
pub mod reverts;
pub mod shared_files;
mod snapshots;
pub mod status;
mod targets;
mod undo;
mod wait;
mod write;

pub use archive::{export, import};
pub use claims::{claim, claims_in_the_way, force_release_grant, holder_of, not_held, release};
pub use claims::{release_exactly, renew, scopes, transfer};
pub use doctor::{Check, doctor};
pub use gate::{gate, gate_numbered};
pub use gc::{forget, gc};
pub use history::{changed_at, history, history_without};
pub use host_links::{Link, as_host_agent, as_separate_host_agent, link, linked, serving, unlink};
pub use names::agent_named;
pub use read::{diff, not_text, peek, reacquire, read};
pub use shared_files::keep_in_step;
pub use snapshots::{drop_snapshot, snapshot};
pub use status::{agents, known_files, status, status_with_store};
pub use undo::{Reversal, write_undo};
pub use wait::{follow, wait, wait_until};
pub use write::write;

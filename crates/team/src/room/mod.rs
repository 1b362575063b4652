//! The room: who is in it, their messages, and the tasks that they give each other.

mod delivery;
mod messages;
mod roster;
mod tasks;

use engine::Engine;

pub use messages::{Outgoing, Posted};
pub use roster::Presence;
pub use tasks::{Failover, Rights};

pub struct Room<'e>(pub &'e Engine);

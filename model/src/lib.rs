//! Exhaustive checks of the protocol that ships. `specs/` says what they cover.

pub mod catalogue;
pub mod checking;
mod disk;
mod git;
mod invariant;
mod ownership;
mod queue;
mod tools;

pub use invariant::Invariant;
pub use protocol::Guard;

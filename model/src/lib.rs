//! Exhaustive checks of the protocol that ships. `specs/` says what they cover.

/// The product's own source files, compiled here optimised and with a switch on each guard.
#[path = "../../src/protocol/mod.rs"]
pub mod protocol;

pub mod catalogue;
pub mod checking;
mod checkouts;
mod crash;
mod invariant;
mod mutant;
mod ownership;
mod queue;
mod tools;

pub use invariant::Invariant;

//! Stores. They load and save bytes, and decide nothing.

mod embedded;
mod postgres;

pub use embedded::{Medium, RedbStore, silence_caught_panics};
pub use postgres::{Address, PostgresStore};

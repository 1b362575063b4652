//! The engine's backend on a real machine: the stores, the disk and git.
//!
//! All code that depends on the operating system is in this crate.

pub mod git;
pub mod local;
pub mod os;

pub mod store;

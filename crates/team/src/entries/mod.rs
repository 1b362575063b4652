//! The bodies of the log's entries that jobs refer to.

pub mod message;
pub mod session;

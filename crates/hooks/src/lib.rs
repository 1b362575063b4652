//! Guarding the tools that a host gives its agents, through the host's hooks.
//!
//! A [`payload`] names one of the host's [`tools`]. That, or the [`shell`] analysis of a command,
//! gives the call's [`effects`]. The [`handler`] gathers evidence for the protocol's verdicts, and
//! [`words`] puts those to the model.

pub mod effects;
pub mod handler;
pub mod hosts;
mod patch;
pub mod payload;
pub mod shell;
pub mod tools;
pub mod words;

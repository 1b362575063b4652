//! The steps of a write and of its recovery, in their order.
//!
//! The [`Machine`] does no I/O. It hands each step to its [`Environment`] as an [`Io`] value, and
//! goes on with the outcome. The engine is one environment, with a real disk and store. The model
//! is another, which stops the machine between any two steps to crash it or let others move.

mod copies;
mod environment;
mod late_edits;
mod recovery;
mod staged;
mod syncs;
mod write;

pub use environment::*;
pub use staged::{Recovered, StagedFile};
pub use write::FileWrite;

use crate::{Guard, Key, Transition};

pub struct Machine<E>(pub E);

impl<E: Environment> Machine<E> {
    fn protocol(&mut self) -> &mut Transition {
        self.0.protocol()
    }

    fn guards(&mut self, guard: Guard) -> bool {
        self.protocol().guards(guard)
    }

    fn perform(&mut self, io: Io<'_>) -> Result<(), E::Error> {
        self.0.perform(io).map(drop)
    }

    fn need_lock(&self) -> Result<(), E::Error> {
        if self.0.conditions().has_lock { Ok(()) } else { Err(Retry::NeedsLock.into()) }
    }

    fn has_intent(&mut self, key: &Key) -> bool {
        self.protocol().state.intents.contains_key(key)
    }

    /// Puts the version that has just been recorded into the history.
    fn keep_current(
        &mut self,
        key: &Key,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Result<(), E::Error> {
        let recorded = self.protocol().state.artifact(key).clone();
        self.0.keep(key, recorded, bytes, mode)
    }
}

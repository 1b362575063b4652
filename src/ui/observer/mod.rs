//! Looking on. An observer is no agent: it gets no view or notice, and nothing counts as read.

mod comparison;
mod files;
mod overview;
mod timeline;

use std::sync::Mutex;

use engine::api::Result;
use engine::{Engine, Identity};

use files::Watchlist;

pub use comparison::Comparer;
pub use timeline::Subject;

pub struct Observer {
    engine: Engine,
    watchlist: Mutex<Watchlist>,
}

/// Cheap to take, and differs once the history or the team's log has grown.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pulse {
    store: u64,
    work_done: u64,
}

impl Observer {
    pub fn of(engine: &Engine) -> Result<Self> {
        let engine = engine.as_agent(Identity::passing(None)?).deferring_notices();
        Ok(Self { engine, watchlist: Mutex::default() })
    }

    /// `None` until an agent has made the store, which looking must not do.
    pub fn engine(&self) -> Option<&Engine> {
        Some(&self.engine).filter(|engine| engine.has_store())
    }

    pub fn pulse(&self) -> Result<Pulse> {
        let Some(engine) = self.engine() else { return Ok(Pulse::default()) };
        engine.query(|txn| Ok(Pulse { store: txn.meta().id, work_done: txn.meta().work_done() }))
    }
}

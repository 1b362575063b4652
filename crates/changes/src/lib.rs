//! Each agent's uncommitted work: listing it, and committing or taking back one agent's alone.
//!
//! It is worked out from the history and git's HEAD each time. Nothing about it is stored.

#[warn(missing_docs)]
pub mod api;

mod base;
mod blame;
mod chain;
mod choice;
mod commit;
mod file_work;
mod list;
pub mod makers;
mod site;
mod survey;
mod undo;

use std::path::Path;

use engine::api::Result;
use engine::{Engine, Txn};
use protocol::{Agent, CheckoutId, Key, Time};

pub use commit::CHOSEN_AUTHORS;
pub use survey::Authors;

/// A host's call whose second hook has yet to say what it changed.
pub struct RunningCall {
    pub agent: Agent,
    pub began: Time,
    /// It has a `writefence` command in it, which may be the very one that is asking.
    pub runs_us: bool,
    pub may_write: Box<dyn Fn(&Key) -> bool + Sync + Send>,
}

/// Opens another worktree for the same caller.
pub type Opener<'a> = &'a (dyn Fn(&Path) -> Result<Engine> + Sync);

/// The way to all that this crate does, for one caller.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    pub engine: &'a Engine,
    pub running_calls: fn(&Txn<'_>, CheckoutId) -> Vec<RunningCall>,
    /// Without it, work in another worktree can be seen but not committed or taken back.
    pub opener: Option<Opener<'a>>,
}

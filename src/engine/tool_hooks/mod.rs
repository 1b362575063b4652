//! Guarding a host's own tools, which read and write between two hooks.
//!
//! This gathers the evidence, and `protocol/hooks` decides. Whatever takes time, such as asking
//! git or comparing versions, is done on a snapshot of the store. The write lock is taken only to
//! record, and then for a bounded batch.

mod activity;
mod admit;
mod burial;
mod close;
mod committed;
mod crediting;
mod deny;
mod evidence;
mod file;
mod lineage;
mod news;
mod open_calls;
mod outcomes;
mod reads;
mod recording;
mod scene;
mod targets;
mod tree_snapshot;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use crediting::Credit;
pub use deny::LastDenial;
pub use outcomes::*;

use self::activity::Activity;
use self::open_calls::Stage;
use super::{Attempt, Engine, Mode, rows::Tag, slice::CLAIMS, txn::Txn};
use crate::api::{Held, Result};
use crate::config::Config;
use crate::effects::Effects;
use crate::protocol::{Agent, CheckoutId, Key, Ticket, Tie, Time};
use crate::seams::{Notes, Tree};

/// How long one hook may go on recording, which leaves time to answer before its deadline.
const RECORDING_TIME: Duration = Duration::from_secs(7);

/// One call of a host's tool.
pub struct ToolCall<'a> {
    /// The same in both its hooks.
    pub ticket: Ticket,
    /// The same only if one hook is delivered twice.
    pub delivery: u64,
    pub is_shell: bool,
    /// It is a command of a host that sends no second hook for one that outlives its call.
    pub may_go_unreported: bool,
    /// It comes through `writefence discard`.
    pub is_consented: bool,
    /// What the model typed: the command, the patch, or the old and new text of an edit.
    pub text: &'a str,
    pub effects: &'a Effects,
}

#[derive(Default)]
pub struct ToolResult {
    /// A failed shell command may still have written. Any other failed tool has not.
    pub failed: bool,
    pub output: String,
    /// What the file held just before the write, if the host says.
    pub replaced: Option<String>,
}

/// One run of one hook, for one agent in one checkout.
pub struct Hooks<'a> {
    /// It leaves the agent's mail in the store, until [`Hooks::tell`] is asked for it.
    engine: Engine,
    config: &'a Config,
    me: Agent,
    /// The name that the agent's notes go by.
    notebook: Agent,
    checkout: CheckoutId,
    store: u64,
    /// The store has taken the place of one that was removed.
    is_successor: bool,
    now: Time,
    recording_ends: Option<Instant>,
    activity: Activity,
    saved_activity: Activity,
    /// What this run has found to say.
    told: Told,
}

impl<'a> Hooks<'a> {
    /// `started` is when the hook's process did. Without it there is no limit on its time.
    pub fn open(engine: &Engine, config: &'a Config, started: Option<Instant>) -> Result<Self> {
        let engine = engine.unheard();
        let (me, notebook, checkout, (store, is_successor), now) =
            engine.run(Mode::Glance, &|txn| {
                let (me, notebook) = (txn.turn.caller.agent.clone(), txn.notebook.clone());
                Ok((me, notebook, txn.checkout, (txn.meta.id, txn.meta.is_successor), txn.turn.now))
            })?;
        let notebook = notebook.unwrap_or_else(|| me.clone());
        let saved_activity = Activity::load(engine.seams().notes.as_ref(), checkout, &notebook);
        let activity = saved_activity.heard_from(&me, store, now);
        let recording_ends = started.map(|started| started + RECORDING_TIME);
        let told = Told::default();
        Ok(Self {
            engine,
            config,
            me,
            notebook,
            checkout,
            store,
            is_successor,
            now,
            recording_ends,
            activity,
            saved_activity,
            told,
        })
    }

    /// The host asks the user about the last call. That can take minutes, and the answer can be no.
    pub fn approval_asked(&mut self) {
        self.doubt_presumed_calls();
    }

    /// These calls are over, whether they ran or not.
    pub fn calls_ended(&mut self, tickets: &[Ticket]) -> Result<()> {
        self.close_unreported()?;
        let over = self.own_calls().into_iter();
        let over: Vec<_> = over
            .filter(|it| it.stage == Stage::Announced && tickets.contains(&it.ticket))
            .collect();
        over.iter().for_each(|call| self.forget_call(call.ticket));
        self.untie(|tie| over.iter().any(|call| tie == Tie::Call(call.ticket)))
    }

    pub fn turn_ended(&mut self) -> Result<()> {
        self.close_unreported()?;
        self.credit_formatter_of_turn()?;
        self.end_turn();
        self.untie(|_| true)
    }

    /// Frees the claims and jobs of the agent and of its subagents.
    pub fn session_ended(&mut self) -> Result<()> {
        self.own_calls().iter().for_each(|call| self.forget_call(call.ticket));
        self.forget_tree_snapshot();
        self.activity.end(&self.notebook);
        self.save_activity();
        self.locked(activity::release_all)
    }

    fn untie(&self, over: impl Fn(Tie) -> bool) -> Result<()> {
        self.query(|txn| {
            txn.load_own_claims()?;
            txn.turn.release_tied(&over);
            if txn.turn.state.claims == txn.saved.claims { Ok(()) } else { txn.need_lock() }
        })
    }

    /// `None` for a path that is not ours to guard.
    fn guarded(&self, path: &Path) -> Option<Key> {
        guarded(&self.engine, path, self.config)
    }

    fn notes(&self) -> &dyn Notes {
        self.engine.seams().notes.as_ref()
    }

    fn tree(&self) -> &dyn Tree {
        self.engine.seams().tree.as_ref()
    }

    fn is_out_of_time(&self) -> bool {
        self.recording_ends.is_some_and(|end| Instant::now() >= end)
    }

    /// On a snapshot. Whatever it changes in the records is dropped.
    fn snapshot<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Glance, operation)
    }

    fn query<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Snapshot, operation)
    }

    fn locked<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Locked, operation)
    }

    fn run<T>(&self, mode: Mode, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.engine.run(mode, &|txn| {
            txn.discreet = true;
            operation(txn)
        })
    }
}

impl Drop for Hooks<'_> {
    fn drop(&mut self) {
        self.save_activity();
    }
}

fn guarded(engine: &Engine, path: &Path, config: &Config) -> Option<Key> {
    engine.key(path).ok().filter(|key| !config.ignore.cover(&key.path))
}

impl Engine {
    /// The claims that keep the caller from these paths, each once.
    pub fn claims_of_others(&self, paths: &[PathBuf], config: &Config) -> Result<Vec<Held>> {
        if !self.seams().store.exists() {
            return Ok(Vec::new());
        }
        self.unheard().query(|txn| {
            txn.load_under(&CLAIMS, &Tag::Claim.row())?;
            let keys = paths.iter().filter_map(|path| guarded(self, path, config));
            let claims: BTreeMap<_, _> = keys.filter_map(|key| txn.turn.holder(&key)).collect();
            let others = claims.into_iter().filter(|(_, it)| !txn.turn.caller.acts_for(&it.holder));
            Ok(others.map(|(key, claim)| txn.held(key, claim)).collect())
        })
    }
}

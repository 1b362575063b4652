//! Guarding a host's own tools, which read and write between two hooks.
//!
//! This gathers the evidence, and the protocol decides. Whatever takes time, such as asking
//! git or comparing versions, is done on a snapshot of the store. The write lock is taken only to
//! record, and then for a bounded batch.

mod activity;
mod admit;
mod burial;
mod candidate;
mod close;
mod committed;
mod consent;
mod context;
mod crediting;
mod deny;
mod doubt;
mod evidence;
mod file;
mod foresight;
mod formatters;
mod git;
mod judge;
mod lineage;
mod losses;
mod modes;
mod news;
mod open_calls;
mod outcomes;
mod reads;
mod recording;
mod renames;
mod scene;
mod styles;
mod targets;
mod tool_call;
mod tool_write;
mod tree_snapshot;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use engine::api::{Held, Result};
use engine::store::{CLAIMS, Tag};
use engine::{Engine, Txn, explain};
use protocol::{Agent, AutoClaim, Time, ToolCallId};

use activity::Activity;
use context::Context;
use lineage::Parties;
use open_calls::{OpenCalls, Stage};
use recording::Recorder;
use targets::TargetFinder;

pub use context::Settings;
pub use git::swept_by_commit;
pub use open_calls::{awaits_hook, changes_of};
pub use outcomes::*;
pub use tool_call::{ToolCall, ToolResult};

/// One run of one hook, for one agent in one checkout.
pub struct Hooks<'a> {
    context: Context<'a>,
    activity: Activity,
    saved_activity: Activity,
    /// What this run has found to say.
    told: Told,
    is_heard: bool,
    /// The shared files that are back after a merge, and to which git had nothing to add.
    unparked: Vec<String>,
    /// The call that is being admitted applies an entry of the stash that is not the agent's.
    unstashes_others_work: bool,
}

impl<'a> Hooks<'a> {
    /// `started` is when the hook's process did. Without it there is no limit on its time.
    pub fn open(engine: &Engine, settings: &'a Settings, started: Option<Instant>) -> Result<Self> {
        let context = Context::open(engine, settings, started)?;
        let saved_activity =
            Activity::load(context.notes(), context.checkout, &context.stable_name);
        let mut activity = saved_activity.heard_from(&context.me, context.store, context.now);
        activity.about.host.get_or_insert_with(|| settings.host.title.into());
        let (told, unparked, unstashes_others_work) = Default::default();
        Ok(Self {
            context,
            activity,
            saved_activity,
            told,
            is_heard: true,
            unparked,
            unstashes_others_work,
        })
    }

    /// The host asks the user about the last call. That can take minutes, and the answer can be no.
    pub fn approval_asked(&mut self) {
        self.calls().doubt_presumed();
    }

    /// After [`Hooks::prompt`], since what that records is of the turn before.
    pub fn turn_began(&mut self, title: impl FnOnce() -> Option<String>) -> Result<()> {
        let about = &mut self.activity.about;
        about.title = about.title.take().or_else(title);
        about.begin_turn(self.context.snapshot(|txn| Ok(txn.now()))?);
        Ok(())
    }

    /// These calls are over, whether they ran or not.
    pub fn calls_ended(&mut self, call_ids: &[ToolCallId]) -> Result<()> {
        self.close_unreported()?;
        let mut over = self.calls().own();
        over.retain(|it| it.stage == Stage::Announced && call_ids.contains(&it.call_id));
        over.iter().for_each(|call| self.calls().forget(call.call_id));
        self.release_auto_claims(|auto| {
            over.iter().any(|call| auto == AutoClaim::Call(call.call_id))
        })
    }

    pub fn turn_ended(&mut self) -> Result<()> {
        self.close_unreported()?;
        formatters::credit_all(&self.context, self.activity.progress.turn)?;
        self.end_turn();
        self.activity.about.is_idle = true;
        self.unpark()?;
        self.release_auto_claims(|_| true)
    }

    /// Frees the claims and jobs of the agent and of its subagents.
    pub fn session_ended(&mut self) -> Result<()> {
        self.calls().own().iter().for_each(|call| self.calls().forget(call.call_id));
        self.forget_tree_snapshot();
        self.activity.end(&self.context.stable_name);
        self.save_activity();
        self.context.locked(activity::release_all)
    }

    fn save_activity(&mut self) {
        if self.activity != self.saved_activity && self.context.engine.host_identity().is_some() {
            let context = &self.context;
            self.activity.save(context.notes(), context.checkout, &context.stable_name);
            self.saved_activity.clone_from(&self.activity);
        }
    }

    /// A subagent's session began with its parent's.
    fn parents_beginning(&self) -> Option<Time> {
        let parent = Agent::new(self.context.stable_name.0.split_once('/')?.0);
        Activity::load(self.context.notes(), self.context.checkout, &parent).progress.began
    }

    fn parties(&self, txn: &Txn<'_>) -> Parties {
        Parties::new(txn, &self.context, self.activity.progress.began)
    }

    fn end_turn(&mut self) {
        self.calls().end_turn();
        self.activity.progress.turn = None;
    }

    fn recorder(&self) -> Recorder<'_> {
        Recorder { context: &self.context }
    }

    fn finder(&self) -> TargetFinder<'_> {
        TargetFinder { context: &self.context }
    }

    fn calls(&self) -> OpenCalls<'_> {
        OpenCalls { context: &self.context }
    }

    fn release_auto_claims(&self, over: impl Fn(AutoClaim) -> bool) -> Result<()> {
        self.context.query(|txn| {
            txn.load_own_claims()?;
            txn.protocol_mut().release_auto(&over);
            if txn.state().claims == txn.saved().claims { Ok(()) } else { txn.need_lock() }
        })
    }
}

impl Drop for Hooks<'_> {
    fn drop(&mut self) {
        self.save_activity();
    }
}

/// The claims that keep the caller from these paths, each once.
pub fn claims_of_others(
    engine: &Engine,
    paths: &[PathBuf],
    settings: &Settings,
) -> Result<Vec<Held>> {
    if !engine.backend().store.exists() {
        return Ok(Vec::new());
    }
    engine.deferring_notices().query(|txn| {
        txn.load_under(&CLAIMS, &Tag::Claim.row())?;
        let keys = paths.iter().filter_map(|path| context::guarded(engine, path, settings));
        let claims: BTreeMap<_, _> = keys.filter_map(|key| txn.protocol().holder(&key)).collect();
        let others =
            claims.into_iter().filter(|(_, it)| !txn.protocol().caller.acts_for(&it.holder));
        Ok(others.map(|(key, claim)| explain::held(txn, key, claim)).collect())
    })
}

//! The calls that may write and whose second hook has not come, each an unsynced note.
//!
//! A note has no part of the command but its gist, since commands hold secrets.

use std::collections::BTreeMap;

use changes::{Changes, RunningCall};
use engine::activity::AT_WORK_FOR;
use engine::identity::note_name;
use engine::store::{digest, encode};
use engine::traits::Notes;
use engine::{Engine, Txn};
use protocol::{Act, Agent, CheckoutId, Key, OpenWrite, ShortHash, Shown, Time, ToolCallId};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::ToolCall;
use super::context::Context;
use crate::effects::GitCommand;

/// Of one agent. The oldest go first.
const MOST_IN_BACKGROUND: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub agent: Agent,
    pub stable_name: Agent,
    pub store: u64,
    pub call_id: ToolCallId,
    pub began: Time,
    /// Versions from this event on came while it ran.
    pub first_event: u64,
    /// Of the tree snapshot before it.
    #[serde(default)]
    pub tree_serial: u64,
    pub stage: Stage,
    /// It may write any file, so the tree is compared around it.
    pub is_command: bool,
    /// It may do more to a file than it says.
    #[serde(default)]
    pub is_opaque: bool,
    pub gist: Option<SmolStr>,
    /// Of its whole text.
    pub digest: u64,
    pub checks_out: bool,
    pub checks_in: bool,
    pub merges_in: bool,
    #[serde(default)]
    pub takes_newest_stash: bool,
    #[serde(default)]
    pub unstashes_others_work: bool,
    /// It has a `writefence` command in it.
    #[serde(default)]
    pub runs_us: bool,
    /// By path. A folder stands for all that is in it.
    pub named: BTreeMap<SmolStr, Named>,
    pub opened: Vec<Opened>,
    /// The files that `discard` has copied, since they are too large for the history.
    #[serde(default)]
    pub copied_aside: Vec<SmolStr>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// It may yet be refused. Only its second hook would show that it ran.
    Announced,
    /// It is taken to have run by the agent's next hook, since no second one may come or finish.
    Presumed,
    /// It has returned and goes on. New files are credited to it, until the turn ends.
    Background,
    /// From then on only the files that it names are.
    Detached,
}

/// What a call says that it does to a path.
#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub act: Act,
    pub role: Role,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Written,
    MovedAway,
    /// It becomes a copy of another file.
    Copy {
        /// The source may be a secret, so this content is not kept either.
        is_secret: bool,
        /// Others whose uncommitted work moves here.
        carries: Vec<Agent>,
    },
}

/// A write that has a lease.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opened {
    pub key: Key,
    pub write: OpenWrite,
    pub act: Act,
    pub leaves: Option<ShortHash>,
    /// How much of a whole new text the agent will know.
    pub knows: Option<Shown>,
    /// It was admitted though it drops something, so that has to be looked into afterwards.
    pub has_stakes: bool,
    /// The host's tool may change the file's line ends or encoding.
    #[serde(default)]
    pub has_own_style: bool,
}

impl OpenCall {
    pub fn naming(&self, key: &Key) -> Option<&Named> {
        key.lineage().find_map(|scope| self.named.get(&scope.path))
    }

    /// Whether it may be running in the foreground.
    fn is_running(&self, now: Time) -> bool {
        matches!(self.stage, Stage::Announced | Stage::Presumed)
            && now.distance(self.began) < AT_WORK_FOR
    }

    pub fn may_write(&self, key: &Key) -> bool {
        self.is_command || self.naming(key).is_some()
    }
}

fn topic(checkout: CheckoutId) -> String {
    format!("calls-{:x}", checkout.0)
}

fn all(notes: &dyn Notes, checkout: CheckoutId, store: u64) -> Vec<OpenCall> {
    let notes = notes.all(&topic(checkout));
    let calls = notes.iter().flat_map(|note| serde_json::from_slice::<OpenCall>(note));
    let mut calls: Vec<OpenCall> = calls.filter(|call| call.store == store).collect();
    calls.sort_by_key(|call| (call.began, call.first_event));
    calls
}

pub struct OpenCalls<'c> {
    pub context: &'c Context<'c>,
}

impl OpenCalls<'_> {
    pub fn new_call(&self, call: &ToolCall<'_>, first_event: u64) -> OpenCall {
        OpenCall {
            agent: self.context.me.clone(),
            stable_name: self.context.stable_name.clone(),
            store: self.context.store,
            call_id: call.call_id,
            began: self.context.now,
            first_event,
            tree_serial: 0,
            stage: if call.may_go_unreported { Stage::Presumed } else { Stage::Announced },
            is_command: self.context.needs_tree_snapshot(call),
            is_opaque: call.effects.opaque,
            gist: call.effects.gist.as_deref().map(Into::into),
            digest: digest(call.text.as_bytes()),
            checks_out: call.effects.checks_out,
            checks_in: call.effects.checks_in,
            merges_in: call.effects.merges_in,
            takes_newest_stash: call
                .effects
                .git
                .iter()
                .any(|it| it.command == GitCommand::TakeStash { entry: None }),
            unstashes_others_work: false,
            runs_us: !call.effects.own_commands.is_empty()
                || call.text.contains("writefence changes"),
            named: BTreeMap::new(),
            opened: Vec::new(),
            copied_aside: Vec::new(),
        }
    }

    fn call_note(&self, call_id: ToolCallId) -> String {
        format!("{}-{:x}", note_name(&self.context.stable_name), call_id.0)
    }

    pub fn keep(&self, call: &OpenCall) {
        let name = self.call_note(call.call_id);
        self.context.notes().put(&topic(self.context.checkout), &name, &encode(call));
    }

    pub fn forget(&self, call_id: ToolCallId) {
        self.context.notes().remove(&topic(self.context.checkout), &self.call_note(call_id));
    }

    /// Oldest first.
    pub fn own(&self) -> Vec<OpenCall> {
        let mut calls = all(self.context.notes(), self.context.checkout, self.context.store);
        calls.retain(|call| call.stable_name == self.context.stable_name);
        calls
    }

    pub fn of_others(&self) -> Vec<OpenCall> {
        let mut calls = all(self.context.notes(), self.context.checkout, self.context.store);
        calls.retain(|call| {
            call.stable_name != self.context.stable_name && call.is_running(self.context.now)
        });
        calls
    }

    pub fn send_to_background(&self, call: OpenCall) {
        self.keep(&OpenCall { stage: Stage::Background, opened: Vec::new(), ..call });
        let calls = self.own().into_iter().rev();
        let older = calls.filter(|it| matches!(it.stage, Stage::Background | Stage::Detached));
        older.skip(MOST_IN_BACKGROUND).for_each(|call| self.forget(call.call_id));
    }

    /// The user has had a say since the last call, which may therefore never have run.
    pub fn doubt_presumed(&self) {
        for call in self.own().into_iter().filter(|call| call.stage == Stage::Presumed) {
            self.keep(&OpenCall { stage: Stage::Announced, ..call });
        }
    }

    /// What changes from now on is no longer the work of this turn's calls.
    pub fn end_turn(&self) {
        for call in self.own() {
            match call.stage {
                Stage::Detached | Stage::Presumed => {}
                Stage::Background if !call.named.is_empty() => {
                    self.keep(&OpenCall { stage: Stage::Detached, ..call });
                }
                Stage::Announced | Stage::Background => self.forget(call.call_id),
            }
        }
    }
}

/// The calls that may be running in the foreground, in any checkout.
pub fn running_in(txn: &Txn<'_>, checkout: CheckoutId) -> Vec<OpenCall> {
    let mut calls = all(txn.backend().notes.as_ref(), checkout, txn.meta().id);
    calls.retain(|call| call.is_running(txn.now()));
    calls
}

/// Whether a host's tool may have changed `key`, and its second hook is yet to say so.
pub fn awaits_hook(txn: &Txn<'_>, key: &Key) -> bool {
    running_in(txn, txn.checkout()).iter().any(|call| call.may_write(key))
}

/// The caller's way to each agent's work, with what running calls have changed so far.
pub fn changes_of(engine: &Engine) -> Changes<'_> {
    let running_calls = |txn: &Txn<'_>, checkout| {
        let each = |call: OpenCall| RunningCall {
            agent: call.agent.clone(),
            began: call.began,
            runs_us: call.runs_us,
            may_write: Box::new(move |key| call.may_write(key)),
        };
        running_in(txn, checkout).into_iter().map(each).collect()
    };
    Changes { engine, running_calls, opener: None }
}

//! Guarding a host's own tools, which read and write between two hooks.
//!
//! Their calls carry no view, so each agent's last one is remembered. A hook that finds nothing
//! changed takes the lock but saves nothing durable.

mod activity;
mod admit;
mod authorship;
mod case;
mod close;
mod deny;
mod glance;
mod news;
mod reads;
mod reset;
mod survey;
mod targets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use activity::Noted;
pub use deny::Denied;

use self::activity::Stage;
use super::{Attempt, Engine, rows::Tag, slice::CLAIMS, txn::Txn};
use crate::api::{Held, Result};
use crate::config::Config;
use crate::effects::Effects;
use crate::protocol::{Key, Ticket, Tie};

/// One call of a host's tool.
pub struct ToolCall<'a> {
    /// The same in both its hooks.
    pub ticket: Ticket,
    /// The same only if one hook is delivered twice.
    pub delivery: u64,
    pub is_shell: bool,
    /// It is a command of a host that sends no second hook for one that outlives its call.
    pub may_go_unreported: bool,
    pub effects: &'a Effects,
    pub config: &'a Config,
}

#[derive(Default)]
pub struct ToolResult {
    /// A failed shell command may still have written. Any other failed tool has not.
    pub failed: bool,
    pub output: String,
    /// What the file held just before the write, if the host says.
    pub replaced: Option<String>,
}

/// Something that the agent should know.
pub enum Report {
    /// Others changed a file since the agent read it. With the diff, its copy is current again.
    Changed {
        path: String,
        by: Vec<String>,
        diff: Option<String>,
    },
    /// A file that it had read changed while its own command ran.
    ChangedByCommand {
        path: String,
        diff: Option<String>,
    },
    Claimed(Held),
}

impl Engine {
    fn natively<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.transact(|txn| {
            txn.discreet = true;
            txn.close_unreported()?;
            // A merge for an earlier call is saved by now, and this one can still be refused.
            txn.past_commit_point = false;
            let outcome = operation(txn);
            txn.mark_at_work();
            outcome
        })
    }

    /// Admits the call's writes, all or none.
    pub fn before_tool(&self, call: &ToolCall<'_>) -> Result<()> {
        self.unheard().natively(|txn| txn.open_call(call))
    }

    pub fn after_tool(&self, call: &ToolCall<'_>, result: &ToolResult) -> Result<Vec<Report>> {
        self.transact(|txn| {
            txn.discreet = true;
            let mut reports = Vec::new();
            let began = txn.close_call(call, result, &mut reports)?;
            txn.close_unreported()?;
            let output = reads::Output { text: &result.output, is_mixed: call.is_shell };
            for (path, lines) in &call.effects.reads {
                if let Some(key) = txn.guarded(path, call.config) {
                    reports.extend(txn.note_read(&key, lines, began, output)?);
                }
            }
            txn.tell_of_reset(false);
            txn.mark_at_work();
            Ok(reports)
        })
    }

    /// The host asks the user about the last call. That can take minutes, and the answer can be no.
    pub fn approval_asked(&self) -> Result<()> {
        self.unheard().natively(|txn| {
            txn.activity().doubt_last_call();
            Ok(())
        })
    }

    /// These calls are over, whether they ran or not.
    pub fn calls_ended(&self, tickets: &[Ticket]) -> Result<()> {
        self.natively(|txn| {
            let calls = &mut txn.activity().calls;
            let over = calls.extract_if(.., |call| {
                call.stage != Stage::Background && tickets.contains(&call.ticket)
            });
            let ties: Vec<Tie> = over.map(|call| Tie::Call(call.ticket)).collect();
            Ok(txn.untie(|tie| ties.contains(&tie))?)
        })
    }

    pub fn turn_ended(&self) -> Result<()> {
        self.unheard().natively(|txn| {
            txn.survey_unreported()?;
            txn.activity().calls.retain(|call| call.stage != Stage::Announced);
            Ok(txn.untie(|_| true)?)
        })
    }

    /// The claims that keep the caller from these paths, each once.
    pub fn claims_of_others(&self, paths: &[PathBuf], config: &Config) -> Result<Vec<Held>> {
        if !self.seams().store.exists() {
            return Ok(Vec::new());
        }
        self.unheard().query(|txn| {
            txn.load_under(&CLAIMS, &Tag::Claim.row())?;
            let keys = paths.iter().filter_map(|path| txn.guarded(path, config));
            let claims: BTreeMap<_, _> = keys.filter_map(|key| txn.turn.holder(&key)).collect();
            let others = claims.into_iter().filter(|(_, it)| !txn.turn.caller.acts_for(&it.holder));
            Ok(others.map(|(key, claim)| txn.held(key, claim)).collect())
        })
    }

    /// Frees the claims and jobs of the agent and of its subagents.
    pub fn session_ended(&self) -> Result<()> {
        self.unheard().natively(|txn| txn.end_session())
    }
}

impl Txn<'_> {
    /// `None` for a path that is not ours to guard.
    fn guarded(&self, path: &Path, config: &Config) -> Option<Key> {
        self.engine.key(path).ok().filter(|key| !config.ignore.cover(&key.path))
    }

    fn untie(&mut self, over: impl Fn(Tie) -> bool) -> Result<()> {
        self.load_own_claims()?;
        self.turn.release_tied(over);
        Ok(())
    }
}

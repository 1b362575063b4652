//! Commands that remove the store itself, as `git clean -fdx` does.

use super::ToolCall;
use crate::api::{Reason, Refusal, Result};
use crate::effects::Write;
use crate::engine::{held, notices, rows::Tag, slice::CLAIMS, txn::Txn};
use crate::local::STATE_FOLDER;

impl Txn<'_> {
    /// Denied once if anyone else would lose a view or a claim by it.
    pub(super) fn admit_reset(&mut self, call: &ToolCall<'_>) -> Result<()> {
        let removes =
            |write: &Write| matches!(write, Write::Delete | Write::Discard | Write::MoveTo(_));
        let mut writes = call.effects.writes.iter();
        if !writes.any(|(path, write)| removes(write) && self.disk().is_state(path))
            || self.activity().is_warned_of_reset
        {
            return Ok(());
        }
        self.load_under(&CLAIMS, &Tag::Claim.row())?;
        let claims = self.turn.state.claims.values().filter(|it| self.turn.lapse(it).is_none());
        let mut others = self.agents_at_work();
        others.extend(claims.map(|claim| claim.holder.clone()));
        if others.iter().all(|agent| *agent == self.turn.caller.agent) {
            return Ok(());
        }
        self.activity().is_warned_of_reset = true;
        let detail = format!(
            "This would remove {STATE_FOLDER}, and with it the history, the claims and the guard of \
             other agents at work. Spare it, as with: git clean -fdx -e {STATE_FOLDER}. If it has \
             to go, send the call again."
        );
        Err(Refusal::new(Reason::NotAllowed, detail).at(STATE_FOLDER))
    }

    /// A hook has no process that would remember the store before this one.
    pub(super) fn tell_of_reset(&mut self, is_start: bool) {
        let had_started = std::mem::replace(&mut self.activity().has_started, true);
        if self.meta.is_successor && !had_started && !is_start {
            held(&self.engine.me.notices).extend([notices::store_reset()]);
        }
    }
}

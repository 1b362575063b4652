//! Finding the peer's change that a whole text would put back.

use super::revisions::{Bytes, slice};
use super::{seen::Step, txn::Txn};
use crate::api::{Base, Body, Change, Refusal, Result};
use crate::content;
use crate::protocol::{Agent, Basis, Content, Key, Mark, Proposal, View};

pub struct Reverted {
    pub authors: Vec<Agent>,
    pub before: Bytes,
    pub after: Bytes,
}

pub fn draft_mark(body: &Body) -> Option<Mark> {
    match body {
        Body::Text(text) => Some(Content::of(Some(text.as_bytes())).mark()),
        _ => None,
    }
}

impl Txn<'_> {
    /// The peer's change that a whole text would put back, if it is one that the caller has only
    /// just been shown: the mark of a model that re-read and then sent its old draft.
    pub(super) fn reverted(
        &mut self,
        proposal: &Proposal,
        change: &Change,
        current: &Bytes,
        proposed: &Bytes,
    ) -> Result<Option<Reverted>> {
        let key = &proposal.key;
        let (Some(now), Some(new)) = (slice(current), slice(proposed)) else { return Ok(None) };
        let (seen, version) = (self.seen(key).clone(), self.turn.state.artifact(key).version);
        let resent = !matches!(change.base, Base::View(_));
        let step = match (&change.body, proposal.basis) {
            (Body::Text(_) | Body::Bytes(_), Basis::View(view)) if !resent => seen
                .news
                .last()
                .copied()
                .filter(|_| seen.last.is_some_and(|last: View| last.mark == view.mark)),
            (_, Basis::View(_) | Basis::Numbered(..)) if resent => seen
                .refused
                .filter(|(mark, _)| Some(*mark) == draft_mark(&change.body))
                .map(|(_, base)| (base, version)),
            _ => None,
        };
        step.map_or(Ok(None), |step| self.undone(key, step, (now, new), resent))
    }

    pub(super) fn explain_revert(&mut self, refusal: &mut Refusal, reverted: &Reverted) {
        refusal.facts.changed_by = reverted.authors.iter().map(Agent::to_string).collect();
        refusal.facts.diff = self.diff(&reverted.before, &reverted.after, usize::MAX);
    }

    /// The change that others made in one step, if going from `now` to `new` puts it back.
    pub(super) fn undone(
        &self,
        key: &Key,
        (from, to): Step,
        (now, new): (&[u8], &[u8]),
        resent: bool,
    ) -> Result<Option<Reverted>> {
        if now == new {
            return Ok(None);
        }
        let mut authors = self.authors(key, from, to)?;
        authors.retain(|author| *author != self.turn.caller.agent);
        let Some((before, after)) = self.bytes_of(key, from)?.zip(self.bytes_of(key, to)?) else {
            return Ok(None);
        };
        let [old, changed] = [&before, &after].map(|bytes| slice(bytes).unwrap_or_default());
        let undoes = !authors.is_empty() && content::undoes(old, changed, now, new, resent);
        Ok(undoes.then_some(Reverted { authors, before, after }))
    }
}

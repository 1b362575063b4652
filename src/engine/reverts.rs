//! Finding the peer's change that a whole text would put back.

use super::revisions::{Bytes, slice};
use super::txn::Txn;
use crate::api::{Base, Body, Change, Result};
use crate::content;
use crate::protocol::{Agent, Basis, Content, Mark, Proposal, View};

pub struct Reverted {
    pub authors: Vec<String>,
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
            (Body::Text(_) | Body::Bytes(_), Basis::View(view)) if !resent => {
                seen.news.filter(|_| seen.last.is_some_and(|last: View| last.mark == view.mark))
            }
            (_, Basis::View(_) | Basis::Numbered(..)) if resent => seen
                .refused
                .filter(|(mark, _)| Some(*mark) == draft_mark(&change.body))
                .map(|(_, base)| (base, version)),
            _ => None,
        };
        let Some((from, to)) = step.filter(|_| now != new) else { return Ok(None) };
        let mut authors = self.authors(key, from, to)?;
        authors.retain(|author| *author != self.turn.caller.agent);
        let Some((before, after)) = self.bytes_of(key, from)?.zip(self.bytes_of(key, to)?) else {
            return Ok(None);
        };
        let [old, changed] = [&before, &after].map(|bytes| slice(bytes).unwrap_or_default());
        let undoes = !authors.is_empty() && content::undoes(old, changed, now, new, resent);
        let authors = authors.iter().map(Agent::to_string).collect();
        Ok(undoes.then_some(Reverted { authors, before, after }))
    }
}

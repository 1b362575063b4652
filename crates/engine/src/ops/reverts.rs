//! Finding the peer's change that a whole text would put back.

use protocol::{Agent, Basis, Bytes, Content, Key, Proposal, ShortHash, View, as_bytes};

use crate::api::{Base, Body, Change, Refusal};
use crate::view_cache::Step;
use crate::{Attempt, Txn};

pub struct Reverted {
    pub authors: Vec<Agent>,
    pub before: Bytes,
    pub after: Bytes,
}

pub fn text_hash(body: &Body) -> Option<ShortHash> {
    match body {
        Body::Text(text) => Some(Content::of(Some(text.as_bytes())).short_hash()),
        _ => None,
    }
}

/// The peer's change that a whole text would put back, if it is one that the caller has only
/// just been shown: the mark of a model that re-read and then sent its old draft.
pub fn reverted(
    txn: &mut Txn<'_>,
    proposal: &Proposal,
    change: &Change,
    current: &Bytes,
    proposed: &Bytes,
) -> Attempt<Option<Reverted>> {
    let key = &proposal.key;
    let (Some(now), Some(new)) = (as_bytes(current), as_bytes(proposed)) else { return Ok(None) };
    let (seen, version) = (txn.views_mut().of(key).clone(), txn.state().artifact(key).version);
    let resent = !matches!(change.base, Base::View(_));
    let step = match (&change.body, proposal.basis) {
        (Body::Text(_) | Body::Bytes(_), Basis::View(view)) if !resent => seen
            .news
            .last()
            .copied()
            .filter(|_| seen.last.is_some_and(|last: View| last.hash == view.hash)),
        (_, Basis::View(_) | Basis::Numbered(..)) if resent => seen
            .refused
            .filter(|(hash, _)| Some(*hash) == text_hash(&change.body))
            .map(|(_, base)| (base, version)),
        _ => None,
    };
    step.map_or(Ok(None), |step| undone(txn, key, step, (now, new), resent))
}

pub fn explain_revert(txn: &mut Txn<'_>, refusal: &mut Refusal, reverted: &Reverted) {
    refusal.facts.changed_by = reverted.authors.iter().map(Agent::to_string).collect();
    refusal.facts.diff = txn.budget_mut().diff(&reverted.before, &reverted.after, usize::MAX);
}

/// The change that others made in one step, if going from `now` to `new` puts it back.
pub fn undone(
    txn: &Txn<'_>,
    key: &Key,
    (from, to): Step,
    (now, new): (&[u8], &[u8]),
    resent: bool,
) -> Attempt<Option<Reverted>> {
    if now == new {
        return Ok(None);
    }
    let mut authors = txn.history().authors(key, from, to)?;
    authors.retain(|author| *author != *txn.me());
    let Some((before, after)) =
        txn.history().bytes_of(key, from)?.zip(txn.history().bytes_of(key, to)?)
    else {
        return Ok(None);
    };
    let [old, changed] = [&before, &after].map(|bytes| as_bytes(bytes).unwrap_or_default());
    let undoes = !authors.is_empty() && merge::undoes(old, changed, now, new, resent);
    Ok(undoes.then_some(Reverted { authors, before, after }))
}

//! Handing out views, and taking them back as the base of a call.

use protocol::{Agent, Bytes, Found, Generation, Key, Shown, Version, View, as_bytes};

use crate::api::{self, Reason, Refusal};
use crate::view_cache::ReadState;
use crate::{Attempt, Txn, files, notices, token};

pub fn decode(txn: &Txn<'_>, key: &Key, token: &api::View) -> Attempt<View> {
    Ok(token::decode(txn.meta().id, key, token)?)
}

/// Without the lock, a generation that this transaction moved will not be saved, so no view has it.
pub fn savable_generation(txn: &Txn<'_>) -> Generation {
    if txn.rows().is_locked() { txn.state().generation } else { txn.saved().generation }
}

fn savable(txn: &Txn<'_>, view: View) -> View {
    View { generation: savable_generation(txn), ..view }
}

pub fn token(txn: &Txn<'_>, key: &Key, view: View) -> api::View {
    token::encode(txn.meta().id, key, &savable(txn, view))
}

/// Hands the caller a view of the current content.
pub fn show(txn: &mut Txn<'_>, key: &Key, view: View) -> api::View {
    let view = savable(txn, view);
    let seen = txn.views_mut().of(key);
    if let Some(last) = seen.last.replace(view).filter(|last| last.hash != view.hash) {
        seen.hears_of((last.version, view.version));
    }
    seen.had_whole = None;
    token(txn, key, view)
}

/// The same for content that the caller made itself, which is no news to it.
pub fn show_own(txn: &mut Txn<'_>, key: &Key, shown: Shown) -> api::View {
    txn.views_mut().of(key).last = None;
    let view = txn.protocol_mut().read(key, shown);
    show(txn, key, view)
}

/// Refreshes a file for the caller, who is told if an outside writer undid one of its last writes.
pub fn refresh(txn: &mut Txn<'_>, key: &Key) -> Attempt<Option<Found>> {
    txn.engine().check_access(&key.path, crate::Access::Read)?;
    let found = files::refresh(txn, key)?;
    check_undone(txn, key, &Found::bytes_of(&found))?;
    Ok(found)
}

fn check_undone(txn: &mut Txn<'_>, key: &Key, current: &Bytes) -> Attempt<()> {
    let now = txn.state().artifact(key).version;
    let ReadState { wrote, checked, .. } = txn.views_mut().of(key).clone();
    let Some(&last) = wrote.last().filter(|_| checked < now) else { return Ok(()) };
    if txn.history().authors(key, checked, now)?.contains(&Agent::OUTSIDE)
        && undoes_any(txn, key, &wrote, checked, current)?
    {
        txn.views_mut().report_undone(key, notices::work_undone(key, last));
    }
    txn.views_mut().of(key).checked = now;
    Ok(())
}

/// Whether the step from `checked` to `current` put back what one of `writes` had changed.
fn undoes_any(
    txn: &Txn<'_>,
    key: &Key,
    writes: &[Version],
    checked: Version,
    current: &Bytes,
) -> Attempt<bool> {
    let Some(earlier) = txn.history().bytes_of(key, checked)?.filter(|earlier| earlier != current)
    else {
        return Ok(false);
    };
    for &wrote in writes.iter().rev() {
        let before = txn.history().bytes_of(key, Version(wrote.0.saturating_sub(1)))?;
        let Some((before, after)) = before.zip(txn.history().bytes_of(key, wrote)?) else {
            continue;
        };
        let [old, new, was, now] =
            [&before, &after, &earlier, current].map(|bytes| as_bytes(bytes).unwrap_or_default());
        if current.is_none()
            || (*current == before && earlier == after)
            || merge::undoes(old, new, was, now, false)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Completes the refusal of a call made from `base`. If the file has moved on, it says who
/// moved it, and carries the diff and a current view if the diff fits, so that one more call
/// finishes. `view_goes` says where in that call.
pub fn outdated(
    txn: &mut Txn<'_>,
    mut refusal: Refusal,
    (key, base): (&Key, &View),
    current: &Bytes,
    view_goes: &str,
) -> Attempt<Refusal> {
    if !matches!(refusal.reason, Reason::StaleView | Reason::MergeConflict) {
        return Ok(refusal);
    }
    refusal.facts.changed_by = txn.history().changed_by(key, base.version)?;
    refusal.facts.diff = diff_from(txn, key, base, current)?;
    if current.is_none() {
        refusal.detail += " It has been deleted.";
    }
    if refusal.facts.diff.is_some() {
        let view = txn.protocol_mut().read(key, base.shown.and_changes(true));
        refusal.facts.view = Some(show(txn, key, view));
        refusal.detail += &format!(" Redo yours on top of the diff, with this view {view_goes}.");
    } else {
        refusal.detail += " Read it again.";
    }
    Ok(refusal)
}

/// What changed since `view`, if the history still has that and the answer has room.
pub fn diff_from(
    txn: &mut Txn<'_>,
    key: &Key,
    view: &View,
    current: &Bytes,
) -> Attempt<Option<String>> {
    let base = txn.history().bytes_with_hash(key, view.version, view.hash)?;
    Ok(base.and_then(|base| txn.budget_mut().diff(&base, current, usize::MAX)))
}

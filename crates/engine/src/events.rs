//! Logging refusals, and reading events back.

use std::ops::Range;

use protocol::{Action, Event, Key, Time};

use crate::api::{self, Reason, Refusal};
use crate::store::{Tag, damaged, encode, event_row, events_of, number_at};
use crate::traits::Order;
use crate::{Attempt, Txn, word};

/// A spool that has grown to this is moved into the store by the call that filled it.
const SPOOL_BYTES: u64 = 256 * 1024;

/// A refusal changes nothing, so it is not worth a sync. It joins the next commit.
pub fn log_refusal(txn: &mut Txn<'_>, refusal: &Refusal) {
    use Reason::*;
    let is_conflict = matches!(
        refusal.reason,
        StaleView
            | MergeConflict
            | StaleReadGeneration
            | OtherHolder
            | HandedOff
            | UnreadFile
            | PartialView
            | RevertsPeer
            | InvalidContent
    );
    let Some(path) = refusal.facts.path.as_deref().filter(|_| is_conflict) else { return };
    let Some(action) = txn.refusal_mut().action else { return };
    let stopped = txn.refusal_mut().stops_overwrite;
    let (key, me) = (txn.key_of(path), txn.me());
    // A refused claim goes into the history of what is held, where its holder would look.
    let held = txn.state().claims.iter().find(|(scope, claim)| {
        action == Action::ClaimRefused && claim.holder != *me && scope.overlaps(&key)
    });
    let mut event = Event::new(txn.now(), action, me, held.map_or(&key, |(scope, _)| scope));
    event.reason = Some(refusal.reason.as_str().into());
    event.stopped = stopped;
    event.note = refusal.facts.holder.as_ref().map(|it| format!("held by {}", it.held_by).into());
    let line = [encode(&event), vec![b'\n']].concat();
    if txn.backend().notes.spool(&line) > SPOOL_BYTES && txn.rows().is_locked() {
        take_spool(txn);
        _ = txn.save();
    }
}

/// Brings in the refusals that are on their way. Without the lock, the call starts over for it.
pub fn complete_history(txn: &mut Txn<'_>) -> Attempt<()> {
    if !txn.backend().notes.is_spool_empty() {
        take_spool(txn);
    }
    if txn.rows().is_locked() { txn.save() } else { Ok(()) }
}

/// Makes this call save, which drains the spool.
pub fn take_spool(txn: &mut Txn<'_>) {
    let meta = encode(txn.meta());
    txn.rows_mut().put_bytes(Tag::Meta.row(), meta);
}

/// Newest first. What is private to other checkouts is left out.
pub fn list(
    txn: &Txn<'_>,
    key: Option<&Key>,
    ids: Range<u64>,
    limit: usize,
    is_wanted: impl Fn(&Event) -> bool,
) -> Attempt<Vec<(u64, Event)>> {
    let (start, mut events) = (key.map_or_else(|| Tag::Event.row(), events_of), Vec::new());
    let (first, mut before) = (start.clone().number(ids.start), ids.end);
    while events.len() < limit {
        let rows =
            txn.rows().scan(&first, &start.clone().number(before), Order::Descending, limit)?;
        for (row, value) in &rows {
            before = number_at(row, start.0.len());
            let event: Option<Event> = if key.is_some() {
                txn.rows().get(&event_row(before))?
            } else {
                Some(txn.rows().decode(value)?)
            };
            let event = event.ok_or_else(|| damaged(format!("event {before} is missing")))?;
            let is_shown = txn.is_here(&event.key)
                && is_wanted(&event)
                && txn.engine().check_access(&event.key.path, crate::Access::Read).is_ok();
            events.extend(is_shown.then_some((before, event)));
        }
        if rows.len() < limit {
            break;
        }
    }
    events.truncate(limit);
    Ok(events)
}

/// Those that changed a shared file, oldest first.
pub fn shared_events_from(txn: &Txn<'_>, first: u64) -> Attempt<Vec<api::Event>> {
    let mut events = Vec::new();
    txn.rows().each(&(event_row(first)..Tag::Event.row().end()), |row, event| {
        let event: Event = txn.rows().decode(event)?;
        let is_change = event.version.is_some() || event.action == Action::OldCopy;
        events.extend(
            (event.key.is_shared() && is_change)
                .then(|| shown(number_at(row, 1), txn.now(), event)),
        );
        Ok(())
    })?;
    Ok(events)
}

pub fn shown(id: u64, now: Time, event: Event) -> api::Event {
    let is_refused_claim = event.action == Action::ClaimRefused;
    let at = event.happened.unwrap_or(event.at);
    api::Event {
        id,
        is_refused_claim,
        seconds_ago: now.since(at).0 / 1000,
        time: crate::explain::timestamp(at),
        action: word(if is_refused_claim { Action::Refused } else { event.action }),
        agent: event.agent.to_string(),
        path: event.key.path.into(),
        version: event.version.map(|version| version.0),
        merged: event.merged,
        reason: event.reason.map(Into::into),
        note: event.note.map(Into::into),
    }
}

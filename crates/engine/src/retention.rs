//! Removing what is too old, in a bounded step now and then after a write.

use std::collections::BTreeSet;
use std::time::Duration;

use protocol::{Event, Key, Span, StagedFile, Version};

use crate::api::Removed;
use crate::history::{body_row, revision_row};
use crate::staging::recovered_row;
use crate::store::{ARTIFACTS, CLAIMS, ENDED_HANDOFFS, FENCES, INTENTS, NOTICES, RECEIPTS, RowKey};
use crate::store::{SNAPSHOTS, Stored, Table, Tag, event_row, events_of, number_at};
use crate::traits::Order;
use crate::{Attempt, Txn, log, roster};

const EVENTS_BETWEEN_STEPS: u64 = 256;
const TIME_BETWEEN_ROUNDS: Span = Span::hours(1);
/// More than are made between two steps, so that the sweep keeps up.
pub const ROWS_PER_STEP: usize = 1024;
/// More than a file can have pinned.
const VERSIONS_PER_TRIM: usize = 2 * crate::limits::LIVE_SNAPSHOTS;
const NOTES_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// A failure is left for the next step.
pub fn sweep_if_due(txn: &mut Txn<'_>) {
    let meta = txn.meta();
    let has_work =
        meta.work_done().saturating_sub(meta.sweep.last_step_event) >= EVENTS_BETWEEN_STEPS;
    if txn.rows().is_locked() && (has_work || is_round_due(txn)) {
        _ = sweep_step(txn);
    }
}

fn is_round_due(txn: &Txn<'_>) -> bool {
    txn.now().distance(txn.meta().sweep.last_round) >= TIME_BETWEEN_ROUNDS
}

/// Says what it removed, and whether the sweep has nothing more to do.
pub fn sweep_step(txn: &mut Txn<'_>) -> Attempt<(Removed, bool)> {
    // Scans see only what is saved.
    txn.save()?;
    if is_round_due(txn) {
        tidy_beside_store(txn)?;
    }
    let (mut removed, events_done) = sweep_events(txn)?;
    let records_done = sweep_records(txn)?;
    let (entries, log_done) = log::sweep_log(txn, ROWS_PER_STEP)?;
    removed.events += entries;
    txn.meta_mut().sweep.last_step_event = txn.meta().work_done();
    txn.save()?;
    Ok((removed, events_done && records_done && log_done))
}

pub fn tidy_beside_store(txn: &mut Txn<'_>) -> Attempt<()> {
    let backend = txn.backend();
    backend.presence.tidy();
    backend.notes.drop_older(NOTES_LIFE);
    let staged: BTreeSet<RowKey> = backend
        .disk
        .staged_names()?
        .iter()
        .filter_map(|name| StagedFile::parse(name))
        .map(|file| recovered_row(txn.checkout(), &file.unfenced().to_string()))
        .collect();
    let recovered = txn.rows().under(&recovered_row(txn.checkout(), ""), usize::MAX)?;
    // If a power cut brought back a discarded file without its row, it would be merged twice.
    if !recovered.is_empty() {
        backend.disk.sync_stage()?;
    }
    for row in recovered.into_iter().map(|(row, _)| RowKey(row)).filter(|row| !staged.contains(row))
    {
        txn.rows_mut().delete(row);
    }
    txn.meta_mut().sweep.last_round = txn.now();
    txn.meta_mut().sweep.entry = 0;
    roster::sweep(txn)
}

/// An event that made a version stays for as long as that version does.
fn sweep_events(txn: &mut Txn<'_>) -> Attempt<(Removed, bool)> {
    let (mut removed, mut files) = (Removed::default(), BTreeSet::new());
    let end = Tag::Event.row().end();
    let mut done = false;
    for _ in 0..ROWS_PER_STEP {
        let next =
            txn.rows().scan(&event_row(txn.meta().sweep.event), &end, Order::Ascending, 1)?.pop();
        let next = next.map(|(row, event)| {
            txn.rows().decode(&event).map(|event: Event| (number_at(&row, 1), event))
        });
        let is_old = |event: &Event| txn.now().since(event.at) >= txn.engine().retention().age;
        let Some((id, event)) = next.transpose()?.filter(|(_, event)| is_old(event)) else {
            done = true;
            break;
        };
        txn.meta_mut().sweep.event = id + 1;
        if event.version.is_some() {
            files.insert(event.key);
        } else {
            delete_event(txn, &event.key, id, &mut removed);
        }
    }
    for key in &files {
        removed += trim(txn, key)?;
    }
    Ok((removed, done))
}

pub fn delete_event(txn: &mut Txn<'_>, key: &Key, id: u64, removed: &mut Removed) {
    txn.rows_mut().delete(event_row(id));
    txn.rows_mut().delete(events_of(key).number(id));
    removed.events += 1;
}

/// Removes the oldest versions of one file, as far as retention and pins allow.
pub fn trim(txn: &mut Txn<'_>, key: &Key) -> Attempt<Removed> {
    txn.load(&ARTIFACTS, key)?;
    txn.load(&INTENTS, key)?;
    let index = events_of(key);
    let rows = txn.rows().under(&index, VERSIONS_PER_TRIM)?;
    let made = rows
        .iter()
        .map(|(row, version)| (number_at(row, index.0.len()), Version(number_at(version, 0))));
    let mut made = made.filter(|(_, version)| *version != Version(0)).peekable();
    let (mut removed, mut freed, mut needed) =
        (Removed::default(), BTreeSet::new(), BTreeSet::new());
    let mut pins_loaded = false;
    while let Some((id, version)) = made.next() {
        let Some(revision) = txn.history().revision(key, version)? else { continue };
        let bodies = revision.bodies(version);
        // The last one looked at stays, as it shows which keyframe the rest still need.
        if made.peek().is_none()
            || !txn.protocol().is_outdated(key, version, revision.at, txn.engine().retention())
        {
            needed.extend(bodies);
            break;
        }
        if !std::mem::replace(&mut pins_loaded, true) {
            txn.load_under(&SNAPSHOTS, &Tag::Snapshot.row())?;
        }
        if txn.protocol().is_pinned(key, version) {
            needed.extend(bodies);
        } else {
            freed.extend(bodies);
            txn.rows_mut().delete(revision_row(key, version));
            delete_event(txn, key, id, &mut removed);
            removed.versions += 1;
        }
    }
    freed.difference(&needed).for_each(|version| txn.rows_mut().delete(body_row(key, *version)));
    Ok(removed)
}

/// Walks on through the tables whose records expire. Says whether it reached their end.
fn sweep_records(txn: &mut Txn<'_>) -> Attempt<bool> {
    let mut left = ROWS_PER_STEP;
    walk(txn, &CLAIMS, &mut left)?;
    walk(txn, &FENCES, &mut left)?;
    walk(txn, &ENDED_HANDOFFS, &mut left)?;
    walk(txn, &NOTICES, &mut left)?;
    walk(txn, &SNAPSHOTS, &mut left)?;
    walk(txn, &RECEIPTS, &mut left)?;
    txn.protocol_mut().sweep();
    if left > 0 {
        txn.meta_mut().sweep.row.clear();
    }
    Ok(left > 0)
}

/// Tables must be walked in the order of their tags.
fn walk<Id: Stored + Ord, R: Stored>(
    txn: &mut Txn<'_>,
    table: &Table<Id, R>,
    left: &mut usize,
) -> Attempt<()> {
    let from = RowKey(txn.meta().sweep.row.clone()).max(table.tag.row());
    let rows = txn.rows().scan(&from, &table.tag.row().end(), Order::Ascending, *left)?;
    *left -= rows.len();
    if let Some((last, _)) = rows.last() {
        txn.meta_mut().sweep.row = RowKey(last.clone()).bytes(&[0]).0;
    }
    txn.load_rows(table, &rows)
}

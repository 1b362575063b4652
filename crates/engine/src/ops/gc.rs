//! `gc` and `forget`: removing at once what retention would remove in time, or a whole history.

use std::collections::BTreeSet;
use std::path::Path;

use protocol::{Action, Event, Found, Key, Notice, NoticeKind, Scope, Version, as_bytes};
use serde::de::IgnoredAny;

use crate::api::{Removed, Result, Written};
use crate::history::{body_row, revision_row};
use crate::retention::{ROWS_PER_STEP, delete_event, sweep_step, tidy_beside_store, trim};
use crate::store::{
    ARTIFACTS, NOTICES, RECEIPTS, RowKey, Tag, damaged, encode, events_of, number_at,
};
use crate::traits::Order;
use crate::{Attempt, Engine, Fault, Txn, events, files};

/// Each step is its own transaction, so agents keep working meanwhile.
pub fn gc(engine: &Engine) -> Result<Removed> {
    let mut removed = Removed::default();
    engine.transact(|txn| {
        txn.meta_mut().sweep.row.clear();
        tidy_beside_store(txn)?;
        Ok(())
    })?;
    loop {
        let (step, done) = engine.transact(sweep_step)?;
        removed += step;
        if done {
            break;
        }
    }
    let mut from = Tag::Artifact.row();
    loop {
        let (step, last) = engine.transact(|txn| {
            txn.save()?;
            let end = Tag::Artifact.row().end();
            let (mut step, mut rows) = (
                Removed::default(),
                txn.rows().scan(&from, &end, Order::Ascending, ROWS_PER_STEP)?,
            );
            for (_, row) in &rows {
                let (key, _): (Key, IgnoredAny) = txn.rows().decode(row)?;
                step += trim(txn, &key)?;
            }
            Ok((step, rows.pop()))
        })?;
        removed += step;
        match last {
            None => break,
            Some((last, _)) if step.versions == 0 => from = RowKey(last).bytes(&[0]),
            Some(_) => {}
        }
    }
    engine.backend().store.compact();
    Ok(removed)
}

/// Erases every version of a file but the current one, pinned or not, and all its events. A secret
/// travels with branches, so that goes for the file of that path in every checkout.
pub fn forget(engine: &Engine, path: &Path) -> Result<Removed> {
    let key = engine.key(path)?;
    let removed = engine.transact(|txn| {
        files::retire_staged_files(txn, &key)?;
        let found = files::refresh(txn, &key)?;
        events::take_spool(txn);
        txn.save()?;
        let (others, gone) = (relatives(txn, &key)?, txn.disk().removed_checkouts());
        let mut removed = purge(txn, &key)?;
        for other in &others {
            txn.load(&ARTIFACTS, other)?;
            let current = txn.state().artifact(other).clone();
            let bytes = txn.history().bytes_of(other, current.version)?.flatten();
            let mode =
                txn.history().revision(other, current.version)?.and_then(|it| it.last_mode());
            let is_gone = gone.iter().any(|it| other.scope == Scope::Checkout(*it));
            removed += purge(txn, other)?;
            txn.keep(other, current, as_bytes(&bytes).filter(|_| !is_gone), mode)?;
            note_forgotten(txn, other);
        }
        txn.disk().erase_copies(&[others, vec![key.clone()]].concat());
        if removed.versions == 0 && removed.events == 0 {
            return Err(super::read::missing(&key).into());
        }
        if txn.state().artifact(&key).version != Version(0) {
            txn.keep_current(
                &key,
                as_bytes(&Found::bytes_of(&found)),
                found.map(|found| found.mode),
            )?;
            removed.versions = removed.versions.saturating_sub(1);
            note_forgotten(txn, &key);
        }
        Ok(removed)
    })?;
    engine.backend().store.scrub().map_err(Fault::into_refusal)?;
    Ok(removed)
}

/// By this event, retention finds the version that is left.
fn note_forgotten(txn: &mut Txn<'_>, key: &Key) {
    let mut event = Event::new(txn.now(), Action::Forget, txn.me(), key);
    event.version = Some(txn.state().artifact(key).version);
    txn.protocol_mut().events.push(event);
}

/// The files of this path in other checkouts, and those that it was renamed from and that are gone.
fn relatives(txn: &mut Txn<'_>, key: &Key) -> Attempt<Vec<Key>> {
    let (mut paths, mut unread) = (BTreeSet::from([key.path.clone()]), vec![key.clone()]);
    while let Some(renamed) = unread.pop() {
        let revisions = txn.history().revisions(&renamed, Version(u64::MAX - 1), usize::MAX)?;
        for (path, _) in revisions.into_iter().filter_map(|(_, it)| it.renamed_from) {
            let old = txn.key_of(&path);
            txn.load(&ARTIFACTS, &old)?;
            let is_gone = !txn.state().artifact(&old).content.exists();
            unread.extend((is_gone && paths.insert(path)).then_some(old));
        }
    }
    let mut all = Vec::new();
    txn.rows().each(&Tag::KeyById.row().and_below(), |_, row| {
        let other: Key = txn.rows().decode(row)?;
        let is_namesake =
            paths.contains(&other.path) && other != *key && other.scope != Scope::Document;
        all.extend(is_namesake.then_some(other));
        Ok(())
    })?;
    Ok(all)
}

fn purge(txn: &mut Txn<'_>, key: &Key) -> Attempt<Removed> {
    let mut removed = Removed::default();
    let index = events_of(key);
    for (row, version) in txn.rows().under(&index, usize::MAX)? {
        let version = Version(number_at(&version, 0));
        if let Some(revision) = txn.history().revision(key, version)? {
            let bodies = revision.bodies(version);
            bodies.for_each(|body| txn.rows_mut().delete(body_row(key, body)));
            txn.rows_mut().delete(revision_row(key, version));
            removed.versions += 1;
        }
        delete_event(txn, key, number_at(&row, index.0.len()), &mut removed);
    }
    purge_receipts(txn, key)?;
    txn.load_under(&NOTICES, &Tag::Notice.row())?;
    let quotes_it = |it: &Notice| it.key == *key && matches!(it.kind, NoticeKind::WillConflict(_));
    txn.protocol_mut().state.notices.retain(|(_, it), _| !quotes_it(it));
    Ok(removed)
}

/// A remembered answer may quote the file in a diff.
fn purge_receipts(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    txn.load_under(&RECEIPTS, &Tag::Receipt.row())?;
    for receipt in txn.protocol_mut().state.receipts.values_mut() {
        let mut answer: Vec<Written> = serde_json::from_str(&receipt.answer).map_err(damaged)?;
        for file in answer.iter_mut().filter(|file| file.path == key.path && file.diff.is_some()) {
            (file.diff, file.view) = (None, None);
        }
        receipt.answer = String::from_utf8_lossy(&encode(&answer)).into();
    }
    Ok(())
}

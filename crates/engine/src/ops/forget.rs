//! `forget`: erasing a file's history, under every name that it has had.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use protocol::{
    Action, Agent, Content, Event, Found, Key, Notice, NoticeKind, Scope, Version, as_bytes,
};
use smol_str::SmolStr;

use crate::api::{Removed, Result, Written};
use crate::history::{self, Revision, body_row, revision_row};
use crate::retention::delete_event;
use crate::store::{ARTIFACTS, NOTICES, RECEIPTS, Tag, damaged, encode, events_of, number_at};
use crate::{Attempt, Engine, Fault, Txn, events, files};

/// Later than any that exists.
const LAST: Version = Version(u64::MAX - 1);

/// Erases every version of a file but the current one, pinned or not, and all its events. A secret
/// travels with branches, so that goes for the file of that path in every checkout.
pub fn forget(engine: &Engine, path: &Path) -> Result<Removed> {
    let key = engine.key(path)?;
    let removed = engine.transact(|txn| {
        files::retire_staged_files(txn, &key)?;
        let found = files::refresh(txn, &key)?;
        events::take_spool(txn);
        txn.save()?;
        let mut keys = file_keys(txn)?;
        let names = names(txn, &key, &keys)?;
        txn.save()?;
        keys.retain(|it| names.contains_key(&it.path) && *it != key);

        let mut removed = purge(txn, &key, LAST)?;
        for other in &keys {
            let last = names[&other.path];
            if last == LAST || *other != txn.key_of(&other.path) {
                removed += purge_all_but_current(txn, other)?;
            } else {
                history::detach_after(txn, other, last)?;
                removed += purge(txn, other, last)?;
            }
        }
        keys.push(key.clone());
        let had_copies = txn.disk().erase_copies(&keys);
        if removed.versions == 0 && removed.events == 0 && !had_copies {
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

/// Of all checkouts.
fn file_keys(txn: &Txn<'_>) -> Attempt<Vec<Key>> {
    let mut all = Vec::new();
    txn.rows().each(&Tag::KeyById.row().and_below(), |_, row| {
        let key: Key = txn.rows().decode(row)?;
        all.extend((key.scope != Scope::Document).then_some(key));
        Ok(())
    })?;
    Ok(all)
}

/// The paths that the file has had here. Each has the last version that was this file, or [`LAST`]
/// unless another file has taken the path since.
fn names(txn: &mut Txn<'_>, key: &Key, all: &[Key]) -> Attempt<BTreeMap<SmolStr, Version>> {
    let removals = outside_removals(txn, all)?;
    let (mut names, mut unread) = (BTreeMap::new(), vec![(key.clone(), LAST)]);
    while let Some((name, last)) = unread.pop() {
        if names.get(&name.path).is_some_and(|known| *known >= last) {
            continue;
        }
        names.insert(name.path.clone(), last);
        let mut existed = false;
        for (_, it) in txn.history().revisions(&name, last, usize::MAX)?.into_iter().rev() {
            // Without hooks, a person's rename shows only as a text that went there and came here.
            let may_be_moved = !existed && it.author == Agent::OUTSIDE;
            let guesses = removals.get(&it.content).filter(|_| may_be_moved).cloned();
            existed = it.content.exists();
            for (path, version) in
                it.renamed_from.map(|it| vec![it]).or(guesses).unwrap_or_default()
            {
                let old = txn.key_of(&path);
                txn.load(&ARTIFACTS, &old)?;
                files::refresh_if_file(txn, &old)?;
                let now = txn.state().artifact(&old);
                let is_taken = now.content.exists() && now.version > version;
                unread.push((old, if is_taken { version } else { LAST }));
            }
        }
    }
    Ok(names)
}

/// The last version of each file here that no agent removed, by its content.
fn outside_removals(
    txn: &Txn<'_>,
    all: &[Key],
) -> Attempt<HashMap<Content, Vec<(SmolStr, Version)>>> {
    let mut removals = HashMap::<_, Vec<_>>::new();
    for key in all.iter().filter(|it| txn.is_here(it)) {
        let is_removal = |it: &Revision| !it.content.exists() && it.author == Agent::OUTSIDE;
        let mut was_removed = txn.disk().stat(&key.path).is_none();
        for (version, it) in txn.history().revisions(key, LAST, usize::MAX)? {
            if was_removed && it.size > 0 {
                removals.entry(it.content).or_default().push((key.path.clone(), version));
            }
            was_removed = is_removal(&it);
        }
    }
    Ok(removals)
}

/// Of a checkout that is gone, only the current version's hash stays.
fn purge_all_but_current(txn: &mut Txn<'_>, key: &Key) -> Attempt<Removed> {
    txn.load(&ARTIFACTS, key)?;
    let current = txn.state().artifact(key).clone();
    let bytes = txn.history().bytes_of(key, current.version)?.flatten();
    let mode = txn.history().revision(key, current.version)?.and_then(|it| it.last_mode());
    let is_gone = txn.disk().removed_checkouts().iter().any(|it| key.scope == Scope::Checkout(*it));
    let removed = purge(txn, key, LAST)?;
    txn.keep(key, current, as_bytes(&bytes).filter(|_| !is_gone), mode)?;
    note_forgotten(txn, key);
    Ok(removed)
}

/// Removes the versions up to `last`, and the events before the next.
fn purge(txn: &mut Txn<'_>, key: &Key, last: Version) -> Attempt<Removed> {
    let mut removed = Removed::default();
    let index = events_of(key);
    for (row, version) in txn.rows().under(&index, usize::MAX)? {
        let version = Version(number_at(&version, 0));
        if version > last {
            break;
        }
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

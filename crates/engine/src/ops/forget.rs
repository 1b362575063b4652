//! `forget`: erasing a file's history, under every name that it has had.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use protocol::{Action, Content, Event, Found, Key, Notice, NoticeKind, Scope, Version, as_bytes};
use smol_str::SmolStr;

use crate::api::{Forgotten, Removed, Result, Written};
use crate::history::{self, body_row, revision_row};
use crate::retention::delete_event;
use crate::store::{ARTIFACTS, NOTICES, RECEIPTS, Tag, damaged, encode, events_of, number_at};
use crate::{Attempt, Engine, Fault, Txn, events, files};

/// Later than any that exists.
const LAST: Version = Version(u64::MAX - 1);
/// Of the other paths that have held one of its texts.
const MOST_PATHS_NAMED: usize = 20;

/// Erases every version of a file but the current one, pinned or not, and all its events. A secret
/// travels with branches, so that goes for the file of that path in every checkout.
pub fn forget(engine: &Engine, path: &Path) -> Result<Forgotten> {
    let key = engine.key(path)?;
    let forgotten = engine.transact(|txn| {
        files::retire_staged_files(txn, &key)?;
        let found = files::refresh(txn, &key)?;
        events::take_spool(txn);
        txn.save()?;
        let (all, names) = (file_keys(txn)?, names(txn, &key)?);
        let texts = texts_of(txn, &names)?;

        let mut removed = purge(txn, &key, LAST)?;
        let is_namesake = |it: &&Key| names.get(&it.path) == Some(&LAST) && **it != key;
        let namesakes = Vec::from_iter(all.iter().filter(is_namesake).cloned());
        for other in &namesakes {
            removed += purge_all_but_current(txn, other)?;
        }
        for (path, last) in names.iter().filter(|(_, last)| **last != LAST) {
            let reused = txn.key_of(path);
            history::detach_after(txn, &reused, *last)?;
            removed += purge(txn, &reused, *last)?;
        }
        let had_copies = txn.disk().erase_copies(&[namesakes, vec![key.clone()]].concat());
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
        txn.save()?;
        let others = all.iter().filter(|it| it.path != key.path);
        Ok(Forgotten { removed, also_in: paths_with(txn, others, &texts)? })
    })?;
    engine.backend().store.scrub().map_err(Fault::into_refusal)?;
    Ok(forgotten)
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
/// if no other file has had the path since.
fn names(txn: &mut Txn<'_>, key: &Key) -> Attempt<BTreeMap<SmolStr, Version>> {
    let (mut names, mut unread) = (BTreeMap::new(), vec![(key.clone(), LAST)]);
    while let Some((name, last)) = unread.pop() {
        if names.get(&name.path).is_some_and(|known| *known >= last) {
            continue;
        }
        names.insert(name.path.clone(), last);
        let revisions = txn.history().revisions(&name, last, usize::MAX)?;
        for (path, version) in revisions.into_iter().filter_map(|(_, it)| it.renamed_from) {
            let old = txn.key_of(&path);
            txn.load_path(&old)?;
            files::retire_staged_files(txn, &old)?;
            files::refresh_if_file(txn, &old)?;
            txn.save()?;
            let now = txn.state().artifact(&old);
            if !now.content.exists() && now.version <= version.next() {
                unread.push((old, LAST));
            } else if now.version > version {
                unread.push((old, version));
            }
        }
    }
    Ok(names)
}

/// What the file has held under these names, but for the empty text.
fn texts_of(txn: &Txn<'_>, names: &BTreeMap<SmolStr, Version>) -> Attempt<HashSet<Content>> {
    let mut texts = HashSet::new();
    for (path, last) in names {
        let revisions = txn.history().revisions(&txn.key_of(path), *last, usize::MAX)?;
        texts.extend(revisions.into_iter().filter(|(_, it)| it.size > 0).map(|(_, it)| it.content));
    }
    Ok(texts)
}

/// An equal text may be a copy, a rename that nobody saw, or chance. Only the user can tell.
fn paths_with<'k>(
    txn: &Txn<'_>,
    keys: impl Iterator<Item = &'k Key>,
    texts: &HashSet<Content>,
) -> Attempt<Vec<String>> {
    let mut paths = BTreeSet::new();
    for key in keys {
        let revisions = txn.history().revisions(key, LAST, usize::MAX)?;
        let has_one = revisions.iter().any(|(_, it)| !it.withheld && texts.contains(&it.content));
        paths.extend(has_one.then(|| key.path.to_string()));
    }
    Ok(paths.into_iter().take(MOST_PATHS_NAMED).collect())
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

//! Bringing all of a checkout's shared files up to date: once, or whenever something changes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use protocol::{Artifact, Key, Scope, Span, Version};

use super::wait;
use crate::api::{Cancel, Event, Reason, Refusal, Result};
use crate::store::{Tag, encode};
use crate::{Attempt, Engine, Stop, Txn, events, files, limits};

/// How far the folders of the patterns are searched for files that are new.
const FILES_SEARCHED: usize = 10 * limits::SHARED_FILES;

const PARKED: &str = "parked";
const LONGEST_PARKING: Span = Span::seconds(120);

/// The version and the stat with which each file was last found to be in step.
type InStep = BTreeMap<Key, (Version, u64)>;

/// What editors keep beside a file for a while. Once shared, it would come back when removed.
pub fn is_scratch(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let ends = ["~", "#", ".swp", ".swo", ".swx", ".tmp", ".kate-swp", ".crswap", "___"];
    let is_of_sed = name.len() == 9 && name.starts_with("sed") && !name.contains('.');
    ends.iter().any(|end| name.ends_with(end))
        || [".#", ".goutputstream-"].iter().any(|start| name.starts_with(start))
        || name.contains(".tmp.")
        || name == "4913"
        || is_of_sed
}

/// Until cancelled. `news` gets the events of shared files, and each fault once.
pub fn keep_in_step(
    engine: &Engine,
    cancel: &Cancel,
    ready: impl FnOnce(),
    mut news: impl FnMut(Result<Vec<Event>>),
) -> Result<()> {
    if engine.shared_paths().patterns().is_empty() {
        return Err(Refusal::argument(
            "Name the files to watch, or set `shared` in writefence.toml.",
        ));
    }
    let mut next_event = engine.query(|txn| Ok(txn.meta().next_event))?;
    let (mut in_step, mut faults, mut ready) = (InStep::new(), BTreeSet::new(), Some(ready));
    let mut files = BTreeMap::new();
    while !cancel.is_cancelled() {
        let listened: Vec<Key> = files.keys().cloned().collect();
        // A new file in a folder is an event of that folder.
        let stems = engine.shared_paths().stems().map(|(stem, _)| stem);
        let paths: Vec<&str> = listened.iter().map(|key| key.path.as_str()).chain(stems).collect();
        wait::wait_until(engine, &paths, Duration::MAX, cancel, || {
            let mut met = Vec::new();
            match engine.query(|txn| shared_files(txn)) {
                Ok(listed) => files = listed,
                Err(fault) => met.push(fault),
            }
            in_step.retain(|key, _| files.contains_key(key));
            for (key, version) in files.iter().filter(|_| met.is_empty()).collect::<Vec<_>>() {
                met.extend(bring_in_step(engine, key, *version, &mut in_step).err());
            }
            if let Some(ready) = ready.take() {
                ready();
            }
            if let Ok((events, next)) = engine.query(|txn| {
                Ok((events::shared_events_from(txn, next_event)?, txn.meta().next_event))
            }) {
                next_event = next;
                if !events.is_empty() {
                    news(Ok(events));
                }
            }
            let told =
                std::mem::replace(&mut faults, met.iter().map(|it| it.detail.clone()).collect());
            met.into_iter().filter(|it| !told.contains(&it.detail)).for_each(|it| news(Err(it)));
            Ok((!files.keys().eq(&listened)).then_some(()))
        })?;
    }
    Ok(())
}

/// While this is on, this checkout's copies are meant to be as git has them.
pub fn set_parked(txn: &Txn<'_>, is_on: bool) {
    let (notes, name) = (&txn.backend().notes, format!("{:x}", txn.checkout().0));
    if is_on { notes.put(PARKED, &name, &encode(&txn.now())) } else { notes.remove(PARKED, &name) }
}

fn are_parked(txn: &Txn<'_>) -> bool {
    let note = txn.backend().notes.get(PARKED, &format!("{:x}", txn.checkout().0));
    let since = note.and_then(|note| serde_json::from_slice(&note).ok());
    since.is_some_and(|since| txn.now().distance(since) < LONGEST_PARKING)
}

fn bring_in_step(engine: &Engine, key: &Key, version: Version, in_step: &mut InStep) -> Result<()> {
    let stat = engine.backend().disk.stat(&key.path);
    let now = (version, stat.map_or(0, |stat| stat.digest));
    if in_step.get(key) != Some(&now) {
        let is_trusted = engine.query(|txn| {
            if are_parked(txn) {
                return Ok(false);
            }
            files::refresh(txn, key)?;
            Ok(stat.is_none_or(|it| {
                txn.now().distance(txn.rows().time_of(it.touched)) > limits::RACY_STAT_WINDOW.into()
            }))
        })?;
        in_step.extend(is_trusted.then(|| (key.clone(), now)));
    }
    Ok(())
}

/// Those that the store knows or that this disk has, with their recorded versions.
pub fn shared_files(txn: &Txn<'_>) -> Attempt<BTreeMap<Key, Version>> {
    let (patterns, disk) = (&txn.engine().shared_paths(), txn.disk());
    if patterns.patterns().is_empty() {
        return Ok(BTreeMap::new());
    }
    let on_disk = patterns
        .stems()
        .flat_map(|(stem, _)| disk.files_below(stem, stem != Key::ROOT_PATH, FILES_SEARCHED));
    let on_disk =
        on_disk.filter(|path| patterns.cover(path) && !is_scratch(path)).take(limits::SHARED_FILES);
    let mut files: BTreeMap<Key, Version> =
        on_disk.map(|path| (Key::shared(&path), Version(0))).collect();
    for (_, row) in
        txn.rows().under(&Tag::Artifact.row().scope(Scope::Shared), limits::SHARED_FILES)?
    {
        let (key, artifact): (Key, Artifact) = txn.rows().decode(&row)?;
        // Through a link, the path would be another file here.
        let is_itself = disk.resolve(key.path.as_str().as_ref()).is_ok_and(|it| it == key.path);
        files.extend((is_itself && patterns.cover(&key.path)).then_some((key, artifact.version)));
    }
    Ok(files)
}

/// A file that cannot be read says why when it is asked for.
pub fn refresh_all(txn: &mut Txn<'_>) -> Attempt<()> {
    files::for_all(txn, shared_files(txn)?.keys(), |txn, key| {
        txn.budget_mut().bytes_read = 0;
        match files::refresh(txn, key) {
            Err(stop) if stop.has_path() => Ok(()),
            Err(Stop::Refused(Refusal { reason: Reason::TooLarge, .. })) => Ok(()),
            refreshed => refreshed.map(drop),
        }
    })?;
    Ok(())
}

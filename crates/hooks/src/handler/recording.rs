//! Recording many files in short holds of the write lock. They are read and compared without it.

use std::collections::BTreeSet;
use std::time::Duration;

use engine::api::{Reason, Result};
use engine::traits::{FileStat, Place};
use engine::{Attempt, Txn, limits};
use protocol::{Content, Keeping, Key, SaveEvidence, Time, Version, as_bytes};
use smol_str::SmolStr;

use super::candidate::Candidate;
use super::context::Context;
use super::crediting::{Attributor, Crediting, Scanned, Verdicts};
use super::file::{self, File};
use super::open_calls::Role;

/// What is read at a time, and what is recorded in one hold of the lock.
const FILES_PER_READ: usize = 256;
const BYTES_PER_READ: u64 = 8 << 20;
const FILES_PER_HOLD: usize = 64;
const BYTES_PER_HOLD: usize = 1 << 20;
/// `flock` has no queue, so a waiter gets the lock only if it stays free until that one wakes.
const PAUSE_BETWEEN_HOLDS: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Recorded {
    /// The files that now agree with their records.
    pub examined: BTreeSet<SmolStr>,
    /// Those of them whose stat will show any further change.
    pub trusted: Vec<(SmolStr, Option<FileStat>)>,
    /// By the store's clock, after the last of them.
    pub at: Time,
    /// The versions that may be the work of the command, if they can have dropped something.
    pub suspect: Vec<(Key, Vec<Version>)>,
    /// The content of each new file, by which a rename is known.
    pub created: Vec<Content>,
    /// If a deletion is among them: the first event that they may have made.
    pub first_deletion: Option<u64>,
    first_event: Option<u64>,
    /// Those for which there was no time, or no lock.
    pub unfinished: Vec<Key>,
    pub is_locked_out: bool,
}

/// One file's way into the store.
struct Entry {
    key: Key,
    /// The version that was recorded when the file was read.
    base: Version,
    /// What git had before the command, if the history lacks that.
    before: Option<Vec<u8>>,
    file: File,
    verdicts: Verdicts,
}

pub struct Recorder<'c> {
    pub context: &'c Context<'c>,
}

impl Recorder<'_> {
    pub fn candidate(&self, key: &Key) -> Candidate<'static> {
        let disk = self.context.disk();
        let (stat, is_ignored) =
            (disk.stat(&key.path), !key.is_shared() && disk.is_ignored_by_git(&key.path));
        // Only here does it matter enough to ask git.
        let tree = self.context.tree();
        let is_tracked =
            !is_ignored && tree.is_named_like_a_secret(&key.path) && tree.is_tracked(&key.path);
        Candidate {
            key: key.clone(),
            stat,
            is_tracked,
            is_ignored,
            is_clean: false,
            is_staged: false,
            was_clean_at: None,
            only_if_known: false,
            may_be_unchanged: false,
        }
    }

    pub fn record_files(
        &self,
        mut files: Vec<Candidate<'_>>,
        crediting: &[Crediting<'_>],
    ) -> Result<Recorded> {
        let size = |file: &Candidate<'_>| file.stat.map_or(0, |it| it.size);
        // Small files are the likelier to be someone's work, so they come before the limits do.
        files.sort_by_key(|file| (file.was_clean_at.is_some(), size(file)));
        let mut recorded = Recorded { at: self.context.now, ..Recorded::default() };
        let mut budgets = [limits::SNAPSHOT_UNTRACKED_BYTES, limits::SNAPSHOT_TRACKED_BYTES];
        let mut rest = &files[..];
        while let Some(first) =
            rest.first().filter(|_| !self.context.is_out_of_time() && !recorded.is_locked_out)
        {
            let mut bytes = 0;
            let fits = |file: &&Candidate<'_>| {
                let had_room = bytes < BYTES_PER_READ;
                bytes += size(file);
                had_room && file.was_clean_at == first.was_clean_at
            };
            let count = rest.iter().take(FILES_PER_READ).take_while(fits).count();
            let mut befores = self.texts_before(&rest[..count], crediting);
            befores.truncate(count);
            let (batch, later) = rest.split_at(befores.len());
            let within_limits: Vec<bool> = (batch.iter())
                .map(|file| {
                    let budget = &mut budgets[usize::from(file.is_tracked)];
                    let is_unsaved = file.is_ignored || size(file) > limits::FILE_BYTES as u64;
                    let cost = if is_unsaved { 0 } else { size(file) };
                    budget.checked_sub(cost).map(|left| *budget = left).is_some()
                })
                .collect();
            match self.record_batch(batch, &befores, &within_limits, crediting, &mut recorded) {
                Err(refusal) if refusal.reason == Reason::Busy => recorded.is_locked_out = true,
                done => rest = done.map(|()| later)?,
            }
        }
        recorded.unfinished = rest.iter().map(|file| file.key.clone()).collect();
        Ok(recorded)
    }

    /// Of the first files, at least. What git cannot say now, it still has.
    fn texts_before(&self, files: &[Candidate<'_>], by: &[Crediting<'_>]) -> Vec<Option<Vec<u8>>> {
        let paths: Vec<&str> = files.iter().map(|file| file.key.path.as_str()).collect();
        let (tree, commit) = (self.context.tree(), files[0].was_clean_at);
        let is_known = |path: &str| {
            let key = self.context.key_of(path);
            let version =
                |txn: &mut Txn<'_>| txn.load_path(&key).map(|()| file::version(txn, &key));
            self.context.snapshot(version).is_ok_and(|it| it > Version(0))
        };
        let texts = commit.and_then(|commit| {
            let mut texts = tree.texts_in_git(commit, &paths).ok()?;
            // A switch of branches changes many files, and is no work that could be undone.
            if !by.iter().any(|it| it.call.checks_out) {
                tree.check_out(commit, (&paths, &mut texts), &is_known);
            }
            Some(texts)
        });
        texts.unwrap_or_else(|| vec![None; files.len()])
    }

    fn record_batch(
        &self,
        files: &[Candidate<'_>],
        befores: &[Option<Vec<u8>>],
        within_limits: &[bool],
        crediting: &[Crediting<'_>],
        recorded: &mut Recorded,
    ) -> Result<()> {
        // A second change within one tick of the file clock would leave the stat as it is.
        let is_trusted = self.context.snapshot(|txn| {
            let is_old = |it: FileStat| {
                txn.rows().time_of(it.touched) + limits::RACY_STAT_WINDOW.into() < txn.now()
            };
            Ok(files.iter().map(|file| file.stat.is_none_or(is_old)).collect::<Vec<bool>>())
        })?;
        let mut pending: Vec<usize> = (0..files.len()).collect();
        // A file that needs the ordinary way, or that another call records first, gets a second
        // round, in which only its credit is left to settle.
        for is_last_round in [false, true] {
            let (entries, mut again) = self.context.snapshot(|txn| {
                let (mut entries, mut again) = (Vec::new(), Vec::new());
                for &at in &pending {
                    let file = (&files[at], &befores[at], within_limits[at]);
                    match self.entry(txn, file, crediting, is_last_round)? {
                        Prepared::Entry(entry) => entries.push((at, *entry)),
                        Prepared::NeedsSync => again.push(at),
                        Prepared::Nothing => {}
                    }
                }
                Ok((entries, again))
            })?;
            let mut rest = &entries[..];
            while !rest.is_empty() {
                let (next_event, applied, now) = (self.context)
                    .locked(|txn| Ok((txn.meta().next_event, apply_some(txn, rest)?, txn.now())))?;
                recorded.first_event.get_or_insert(next_event);
                if rest.iter().any(|(_, entry)| !entry.file.content.exists()) {
                    recorded.first_deletion = recorded.first_event;
                }
                for ((at, entry), suspect) in rest.iter().zip(&applied) {
                    let Some(suspect) = suspect else {
                        again.push(*at);
                        continue;
                    };
                    recorded.suspect.extend(
                        (!suspect.is_empty()).then(|| (entry.key.clone(), suspect.clone())),
                    );
                    let created = entry.verdicts.is_creation.then_some(entry.file.content);
                    recorded.created.extend(created);
                }
                (rest, recorded.at) = (&rest[applied.len()..], now);
                if !rest.is_empty() {
                    std::thread::sleep(PAUSE_BETWEEN_HOLDS);
                }
            }
            for at in again.iter().filter(|_| !is_last_round) {
                self.context.query(|txn| File::sync(txn, &files[*at].key))?;
            }
            pending = again;
            if pending.is_empty() {
                break;
            }
        }
        for (at, file) in files.iter().enumerate().filter(|(at, _)| !pending.contains(at)) {
            recorded.examined.insert(file.key.path.clone());
            recorded.trusted.extend(is_trusted[at].then(|| (file.key.path.clone(), file.stat)));
        }
        Ok(())
    }

    fn entry(
        &self,
        txn: &mut Txn<'_>,
        (candidate, before, is_within_limits): (&Candidate<'_>, &Option<Vec<u8>>, bool),
        crediting: &[Crediting<'_>],
        is_last_round: bool,
    ) -> Attempt<Prepared> {
        let key = &candidate.key;
        txn.load_path(key)?;
        let base = file::version(txn, key);
        if candidate.only_if_known && base == Version(0) {
            return Ok(Prepared::Nothing);
        }
        // To git, a file is deleted when a folder takes its place, or a file that of its folder.
        let has_given_way = !key.is_shared() && candidate.stat.is_none_or(|it| it.is_folder);
        let Some(mut file) = File::read(txn, key)?.or(has_given_way.then(File::default)) else {
            return Ok(Prepared::Nothing);
        };
        let is_recorded = txn.protocol().agrees(key, file.content);
        let is_special = key.is_shared() || txn.state().intents.contains_key(key);
        if !is_recorded
            && (is_special || (!is_last_round && is_half_written(txn, candidate, &file)))
        {
            return Ok(Prepared::NeedsSync);
        }
        let before = before.as_deref().filter(|_| !is_special);
        let found = Scanned { candidate, file: &file, before, is_recorded };
        let verdicts =
            Attributor { context: self.context }.credit_changes(txn, &found, crediting)?;
        let before = before.filter(|_| verdicts.lacks_before).map(<[u8]>::to_vec);
        if is_recorded && before.is_none() && verdicts.retaken.is_empty() {
            return Ok(Prepared::Nothing);
        }
        let is_secret_copy = |it: &Crediting<'_>| {
            it.call
                .naming(key)
                .is_some_and(|it| matches!(it.role, Role::Copy { is_secret: true, .. }))
        };
        let may_be_secret = candidate.is_ignored
            || (!candidate.is_tracked && self.context.tree().is_named_like_a_secret(&key.path))
            || crediting.iter().any(is_secret_copy);
        let evidence = SaveEvidence { may_be_secret, is_within_limits, is_consented: false };
        let keeping = txn.protocol().keeping(evidence);
        file.bytes.take_if(|_| keeping == Keeping::Hash);
        let before = before.filter(|_| keeping == Keeping::Content);
        Ok(Prepared::Entry(Entry { key: key.clone(), base, before, file, verdicts }.into()))
    }
}

enum Prepared {
    Nothing,
    /// It is shared, has an unfinished write, or is being written.
    NeedsSync,
    Entry(Box<Entry>),
}

/// A log stays open for hours, but is whole after each line.
fn is_half_written(txn: &Txn<'_>, candidate: &Candidate<'_>, file: &File) -> bool {
    let path = &candidate.key.path;
    let is_whole = as_bytes(&file.bytes).is_none_or(|bytes| bytes.ends_with(b"\n"));
    !is_whole
        && (txn.disk().has_writer(Place::File(path))
            || txn.disk().stat(path).map(|it| it.digest) != candidate.stat.map(|it| it.digest))
}

/// Records the first entries. For each, the versions to look into, or `None` if it was overtaken.
fn apply_some(txn: &mut Txn<'_>, entries: &[(usize, Entry)]) -> Attempt<Vec<Option<Vec<Version>>>> {
    // Each entry's bytes say what is kept of it.
    txn.keep_only_hash_if_ignored(false);
    let (mut applied, mut bytes) = (Vec::new(), 0);
    for (_, entry) in entries.iter().take(FILES_PER_HOLD) {
        if bytes >= BYTES_PER_HOLD {
            break;
        }
        bytes += entry.file.size() + entry.before.as_ref().map_or(0, Vec::len);
        let key = &entry.key;
        txn.load_path(key)?;
        let is_overtaken = file::version(txn, key) != entry.base
            || (txn.state().intents.contains_key(key) && !key.is_shared());
        applied.push(if is_overtaken { None } else { Some(apply(txn, entry)?) });
    }
    Ok(applied)
}

fn apply(txn: &mut Txn<'_>, entry: &Entry) -> Attempt<Vec<Version>> {
    let Entry { key, before, file, verdicts, .. } = entry;
    if let Some(before) = before {
        File { mode: file.mode, ..File::of(before) }.adopt(txn, key)?;
    }
    let mut suspect = Vec::new();
    for retaken in &verdicts.retaken {
        retaken.rewrite(txn, key)?;
        suspect.extend(retaken.verdict.is_suspect.then_some(retaken.version));
    }
    match &verdicts.newest {
        _ if file::version_content(txn, key) == file.content || key.is_shared() => {}
        None => file.adopt(txn, key)?,
        Some(verdict) => {
            verdict.record(txn, key, file)?;
            suspect.extend(verdict.is_suspect.then(|| file::version(txn, key)));
        }
    }
    Ok(suspect)
}

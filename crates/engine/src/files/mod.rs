//! Files on the disk. Every read and write of one goes through the protocol's [`Machine`].

mod driver;
mod provenance;

use protocol::{FileWrite, Found, Key, Machine, Retry, Scope};

use crate::api::{Reason, Refusal};
use crate::store::{INTENTS, Tag};
use crate::{Attempt, Stop, Txn, limits};
use driver::Driver;

pub use provenance::provenance;

/// Finishes what crashed processes have left in this checkout. It needs the lock.
pub(crate) fn recover(txn: &mut Txn<'_>) -> Attempt<()> {
    txn.load_under(&INTENTS, &Tag::Intent.row().scope(Scope::Checkout(txn.checkout())))?;
    let unfinished: Vec<Key> = txn.state().intents.keys().cloned().collect();
    Machine(Driver(txn)).recover(&unfinished)?;
    finish_modes(txn);
    txn.call().git.need_answers()
}

/// A file whose text is not in place yet keeps waiting for its mode.
pub(crate) fn finish_modes(txn: &mut Txn<'_>) {
    let mut pending = std::mem::take(&mut txn.meta_mut().pending_modes);
    pending.retain(|(checkout, path, mode)| {
        let is_due =
            *checkout == txn.checkout() && !txn.state().intents.contains_key(&txn.key_of(path));
        is_due.then(|| txn.disk().set_mode(path, *mode)).is_none()
    });
    txn.meta_mut().pending_modes = pending;
}

/// For a call that looks at many files without the lock: it starts over with it if a process has
/// died in the midst of a write.
pub fn need_recovery(txn: &Txn<'_>) -> Attempt<()> {
    let intents = Tag::Intent.row().scope(Scope::Checkout(txn.checkout()));
    let is_unfinished = !txn.rows().under(&intents, 1)?.is_empty()
        || txn.meta().pending_modes.iter().any(|(checkout, ..)| *checkout == txn.checkout());
    if is_unfinished { txn.need_lock() } else { Ok(()) }
}

/// The file as it is, which is then also the recorded version. This can commit and write.
pub fn refresh(txn: &mut Txn<'_>, key: &Key) -> Attempt<Option<Found>> {
    txn.load_path(key)?;
    let Some(found) = Machine(Driver(txn)).refresh(key)? else { return Ok(None) };
    // A file that is passed through writefence itself needs its history, to merge and to restore.
    if !txn.keeps_only_hash_if_ignored() && txn.history().is_withheld(key)? {
        txn.need_lock()?;
        txn.keep_current(key, Some(&found.bytes), Some(found.mode))?;
    }
    txn.budget_mut().bytes_read += found.bytes.len();
    if txn.budget_mut().bytes_read > limits::BYTES_PER_CALL {
        let what = "The size of the files in one call";
        return Err(Refusal::too_large(what, limits::BYTES_PER_CALL, "bytes").into());
    }
    Ok(Some(found))
}

/// For a call that changes nothing. What git ignores is kept, as the base of a later merge, unless
/// it is also named like a secret.
pub(crate) fn only_reading<T>(
    txn: &mut Txn<'_>,
    key: &Key,
    refresh: impl FnOnce(&mut Txn<'_>, &Key) -> Attempt<T>,
) -> Attempt<T> {
    let before = txn.keeps_only_hash_if_ignored();
    txn.keep_only_hash_if_ignored(before || txn.backend().tree.is_named_like_a_secret(&key.path));
    let refreshed = refresh(txn, key);
    txn.keep_only_hash_if_ignored(before);
    refreshed
}

/// For a look at the history, which on a read-only mount does without the newest change.
pub fn refresh_if_writable(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    match refresh(txn, key) {
        Err(Stop::Retry(Retry::NeedsLock)) if txn.backend().store.is_read_only() => Ok(()),
        refreshed => refreshed.map(drop),
    }
}

/// The same for a path that may be a folder, or a file past the limit.
pub fn refresh_if_file(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    let before = txn.keep_only_hash_if_ignored(true);
    let refreshed = refresh_if_writable(txn, key);
    txn.keep_only_hash_if_ignored(before);
    match refreshed {
        Err(Stop::Refused(Refusal { reason: Reason::InvalidPath | Reason::TooLarge, .. })) => {
            Ok(())
        }
        refreshed => refreshed,
    }
}

/// Puts a version that has just been recorded on the disk.
pub fn reconcile(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    Machine(Driver(txn)).reconcile(key).map(drop)
}

pub(crate) fn write<T>(
    txn: &mut Txn<'_>,
    writes: &[&FileWrite],
    has_receipt: bool,
    answer: impl FnOnce(&mut Txn<'_>) -> Attempt<T>,
) -> Attempt<T> {
    Machine(Driver(txn)).write(writes, has_receipt, |driver| answer(driver.0))
}

/// Without the lock, it does the slow part of staging, and has the call start over with the lock.
pub(crate) fn draft_and_lock(txn: &Txn<'_>, writes: &[&FileWrite]) -> Attempt<()> {
    txn.need_lock().inspect_err(|_| {
        for write in writes.iter().filter(|it| it.new.is_some() && !it.needs_its_inode()) {
            if write.new_content != write.old_content {
                let file = write.staged_file(txn.now(), driver::nonce());
                txn.call().drafts.make(txn.disk(), file, write);
            }
        }
    })
}

/// Makes durable what the answer rests on. No row can be read afterwards.
pub(crate) fn conclude(txn: &mut Txn<'_>) -> Attempt<()> {
    Machine(Driver(txn)).conclude().map_err(|stop| match txn.protocol().is_past_commit_point {
        true => stop.into_refusal().unknown_outcome().into(),
        false => stop,
    })
}

pub(crate) fn retire_staged_files(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    Machine(Driver(txn)).retire_staged_files(key)?;
    txn.call().git.need_answers()
}

/// Does `work` for each item. All their questions for git then cost one restart together.
pub fn for_all<I, T>(
    txn: &mut Txn<'_>,
    items: impl IntoIterator<Item = I>,
    mut work: impl FnMut(&mut Txn<'_>, I) -> Attempt<T>,
) -> Attempt<Vec<T>> {
    let outcomes = items.into_iter().map(|item| work(txn, item));
    let done = outcomes.filter(|it| !matches!(it, Err(Stop::Retry(Retry::NeedsGit)))).collect();
    txn.call().git.need_answers().and(done)
}

//! Crediting a change of a file's mode, which makes no version.

use engine::api::Result;
use engine::history::{Chmod, is_executable, record_chmod};
use engine::traits::TreeStatus;
use engine::{Attempt, Txn};
use protocol::{Agent, Key, Version};

use super::candidate::Candidate;
use super::context::Context;
use super::crediting::Crediting;

/// The newest versions of a file, among which the last one before a command is looked for.
const VERSIONS_READ: usize = 4;

pub struct Found {
    key: Key,
    mode: u32,
    /// It was as git has it before the command, and its mode no longer is.
    has_left_git: bool,
}

pub fn to_check(candidates: &[Candidate<'_>], status: &TreeStatus) -> Vec<Found> {
    let found = |it: &Candidate<'_>| {
        let has_left_git =
            it.was_clean_at.is_some() && status.chmodded.contains(it.key.path.as_str());
        Some(Found { key: it.key.clone(), mode: it.stat?.mode?, has_left_git })
    };
    candidates.iter().filter(|it| !it.is_ignored).filter_map(found).collect()
}

pub fn record(context: &Context<'_>, files: &[Found], crediting: &[Crediting<'_>]) -> Result<()> {
    let by = crediting.iter().find(|it| it.is_foreground() && !it.call.checks_out);
    let changed = |txn: &Txn<'_>| -> Attempt<Vec<(&Found, Chmod)>> {
        let chmods = files.iter().map(|file| Ok(chmod_of(txn, file, by)?.map(|it| (file, it))));
        chmods.filter_map(Result::transpose).collect()
    };
    if files.is_empty() || context.snapshot(|txn| changed(txn))?.is_empty() {
        return Ok(());
    }
    context.locked(|txn| {
        changed(txn)?.into_iter().try_for_each(|(file, chmod)| {
            txn.load_path(&file.key)?;
            record_chmod(txn, &file.key, chmod)
        })
    })
}

fn chmod_of(txn: &Txn<'_>, file: &Found, by: Option<&Crediting<'_>>) -> Attempt<Option<Chmod>> {
    let most = if by.is_some() { VERSIONS_READ } else { 1 };
    let revisions = txn.history().revisions(&file.key, Version(u64::MAX - 1), most)?;
    let Some((_, newest)) = revisions.first().filter(|(_, it)| it.mode.is_some()) else {
        return Ok(None);
    };
    let differs =
        |mode: Option<u32>| mode.is_some_and(|it| is_executable(it) != is_executable(file.mode));
    let by = by.filter(|it| it.rivals.is_empty() || it.names(&file.key));
    let is_new = match (by.map(|it| it.call.began), newest.chmods.last()) {
        _ if differs(newest.last_mode()) => true,
        (None, _) => false,
        // Another's hook may have seen it first.
        (Some(began), Some(last)) => last.author == Agent::OUTSIDE && last.at >= began,
        (Some(began), None) => {
            let before = revisions.iter().find(|(_, it)| it.at < began);
            file.has_left_git || before.is_some_and(|(_, it)| differs(it.last_mode()))
        }
    };
    let author = if by.is_some() { txn.me().clone() } else { Agent::OUTSIDE };
    Ok(is_new.then(|| Chmod { mode: file.mode, author, at: txn.now(), is_undo: false }))
}

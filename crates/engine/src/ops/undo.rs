//! The write of an undo: texts that were worked out from the history land all or none.

use std::collections::BTreeMap;

use protocol::{Action, Agent, Basis, Bytes, Content, FileWrite, Key, NoticeKind, Proposal};
use protocol::{Shape, Shown, View};

use super::write::note_rename;
use crate::api::Result;
use crate::history::{self, Chmod};
use crate::{Access, Attempt, Engine, Txn, explain, files};

/// What one file is to become.
pub struct Reversal {
    pub key: Key,
    /// What it held when that was worked out.
    pub old: Content,
    pub new: Bytes,
    /// If that changes, or the file is new.
    pub mode: Option<u32>,
    /// The file that moves here.
    pub from: Option<Key>,
    /// Whose work goes.
    pub authors: Vec<Agent>,
}

/// Returns the id of one of its events. With `is_trial`, it only checks that it would be admitted.
pub fn write_undo(
    engine: &Engine,
    reversals: &[Reversal],
    note: &str,
    is_trial: bool,
) -> Result<u64> {
    engine.transact(|txn| {
        let writes = files::for_all(txn, reversals, |txn, it| admit(txn, it, note))?;
        if is_trial {
            return Ok(0);
        }
        let writes: Vec<&FileWrite> = writes.iter().collect();
        // Saved before any file is touched, so that a kill leaves all of it to be finished.
        files::write(txn, &writes, true, |txn| record(txn, reversals, &writes))?;
        files::finish_modes(txn);
        let is_ours =
            |event: &protocol::Event| matches!(event.action, Action::Undo | Action::Chmod);
        Ok(crate::events::list(txn, None, 0..u64::MAX, 1, is_ours)?.pop().map_or(0, |(id, _)| id))
    })
}

fn admit(txn: &mut Txn<'_>, reversal: &Reversal, note: &str) -> Attempt<FileWrite> {
    let Reversal { key, old, new, mode, from, .. } = reversal;
    txn.engine().check_access(&key.path, Access::Write)?;
    let found = files::refresh(txn, key)?;
    let view = View { hash: old.short_hash(), ..txn.protocol_mut().read(key, Shown::Whole) };
    let (basis, shape) = (Basis::View(view), Shape::Whole);
    let proposal = Proposal { key: key.clone(), basis, shape, merge: false, overwrite: false };
    if let Err(denial) = txn.protocol_mut().admit(&proposal) {
        return Err(explain::denied(txn, key, denial));
    }
    Ok(FileWrite {
        mode: *mode,
        like: from.as_ref().unwrap_or(key).clone(),
        action: Action::Undo,
        note: Some(note.into()),
        ..FileWrite::new(key, txn.state().artifact(key), found, new.clone())
    })
}

fn record(txn: &mut Txn<'_>, reversals: &[Reversal], writes: &[&FileWrite]) -> Attempt<()> {
    let (me, at, checkout) = (txn.me().clone(), txn.now(), txn.checkout());
    let mut told: BTreeMap<&Agent, (&Key, usize)> = BTreeMap::new();
    for (Reversal { key, mode, authors, .. }, write) in reversals.iter().zip(writes) {
        if write.new_content != write.old_content {
            history::amend(txn, key, write.old_version.next(), |it| it.is_undo = true)?;
            note_rename(txn, write, writes)?;
        }
        if let Some(mode) = *mode {
            txn.meta_mut().pending_modes.push((checkout, key.path.clone(), mode));
            let chmod = Chmod { mode, author: me.clone(), at, is_undo: true };
            write.old.as_ref().map(|_| history::record_chmod(txn, key, chmod)).transpose()?;
        }
        for author in
            authors.iter().filter(|it| ![&me, &Agent::OUTSIDE, &Agent::ANONYMOUS].contains(it))
        {
            told.entry(author).and_modify(|(_, more)| *more += 1).or_insert((key, 0));
        }
    }
    for (author, (key, more)) in told {
        txn.protocol_mut().tell(author, key, NoticeKind::Undone { by: me.clone(), more });
    }
    Ok(())
}

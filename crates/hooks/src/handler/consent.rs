//! Saving what `writefence discard` is about to remove, also what hooks keep only as a hash.

use engine::api::Result;
use engine::limits;
use protocol::{Keeping, Key, SaveEvidence};

use super::file::File;
use super::targets::{Target, Targets};
use super::{Hooks, Stopped, Warning};

impl Hooks<'_> {
    /// Returns the files that are too large for the history.
    pub(super) fn save_for_discard(&self, targets: &Targets) -> Result<Vec<Key>> {
        let (mut budget, mut too_large) = (limits::SNAPSHOT_TRACKED_BYTES, Vec::new());
        for Target { key, .. } in
            targets.files.iter().filter(|it| !it.is_rebuildable && !it.is_clean)
        {
            let size = self.context.disk().stat(&key.path).map_or(0, |stat| stat.size);
            let is_within_limits = size <= limits::FILE_BYTES as u64
                && budget.checked_sub(size).map(|left| budget = left).is_some();
            self.context.query(|txn| {
                let evidence =
                    SaveEvidence { may_be_secret: true, is_within_limits, is_consented: true };
                txn.keep_only_hash_if_ignored(txn.protocol().keeping(evidence) == Keeping::Hash);
                File::sync(txn, key)
            })?;
            too_large.extend((!is_within_limits).then(|| key.clone()));
        }
        Ok(too_large)
    }

    /// The command does not run unless each has a copy.
    pub(super) fn set_aside(&mut self, too_large: Vec<Key>) -> Option<Stopped> {
        for path in too_large.iter().map(|key| key.path.to_string()) {
            match self.context.tree().set_large_copy_aside(&path) {
                Ok(copy) => self.told.warnings.push(Warning::SetAside { path, copy }),
                Err(error) => return Some(Stopped::Unsaved { path, cause: error.to_string() }),
            }
        }
        None
    }
}

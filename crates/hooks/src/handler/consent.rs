//! Saving what `writefence discard` is about to remove, also what hooks keep only as a hash.

use std::path::Path;

use engine::api::Result;
use engine::limits;
use protocol::{Keeping, Key, SaveEvidence};
use smol_str::SmolStr;

use super::file::File;
use super::targets::{Target, Targets, act_of};
use super::{Hooks, Stopped, ToolCall, Warning};
use crate::effects::Write;

impl Hooks<'_> {
    /// Returns the files that are too large for the history.
    pub(super) fn save_for_discard(&self, targets: &Targets) -> Result<Vec<Key>> {
        let (mut budget, mut too_large) = (limits::SNAPSHOT_TRACKED_BYTES, Vec::new());
        for Target { key, write, .. } in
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
            let is_moved = matches!(write, Write::MoveTo(_));
            too_large.extend((!is_within_limits && !is_moved).then(|| key.clone()));
        }
        Ok(too_large)
    }

    /// The command does not run unless each has a copy that outlasts it.
    pub(super) fn copy_aside(
        &mut self,
        call: &ToolCall<'_>,
        too_large: Vec<Key>,
    ) -> Option<Stopped> {
        let removals = call.effects.writes.iter().filter(|(_, write)| act_of(write).destroys());
        let removed: Vec<&Path> = removals.map(|(path, _)| path.as_path()).collect();
        for path in too_large.iter().map(|key| key.path.to_string()) {
            match self.context.tree().set_large_copy_aside(&path, &removed) {
                Ok(copy) => self.told.warnings.push(Warning::SetAside { path, copy }),
                Err(error) => return Some(Stopped::Unsaved { path, cause: error.to_string() }),
            }
        }
        None
    }

    pub(super) fn copied_aside(&self) -> Vec<SmolStr> {
        let paths = self.told.warnings.iter().filter_map(|warning| match warning {
            Warning::SetAside { path, .. } => Some(path.into()),
            _ => None,
        });
        paths.collect()
    }
}

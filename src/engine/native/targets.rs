//! The files that a call's writes stand for.

use std::path::Path;

use super::ToolCall;
use crate::api::Result;
use crate::effects::Write;
use crate::engine::{Attempt, slice::ARTIFACTS, txn::Txn};
use crate::limits;
use crate::protocol::Key;

/// One write with its path resolved.
pub struct Target {
    pub key: Key,
    pub write: Write,
}

impl Target {
    pub fn moves_away(&self, key: &Key) -> bool {
        self.key == *key && matches!(self.write, Write::MoveTo(_))
    }
}

impl Txn<'_> {
    /// A folder stands for the files in it that are known, or that may be someone's new work.
    pub(super) fn targets(&mut self, call: &ToolCall<'_>) -> Attempt<Vec<Target>> {
        let mut targets = Vec::new();
        for (path, write) in call.effects.writes.iter().take(limits::ITEMS_PER_CALL) {
            let Some(key) = self.guarded(path, call.config) else { continue };
            if !self.disk().stamp(&key.path).is_some_and(|stamp| stamp.is_folder) {
                targets.push(Target { key, write: write.clone() });
            } else if matches!(write, Write::Delete | Write::MoveTo(_)) {
                let mut files = Vec::new();
                for folder in self.engine.with_shared_twin(key.clone()) {
                    self.load_tree(&folder)?;
                    self.turn.admit_tree(&folder).map_err(|denial| self.denied(&folder, denial))?;
                    files.extend(self.known_below(&folder, limits::ITEMS_PER_CALL)?);
                }
                if *write == Write::Delete {
                    files.extend(self.unknown_below(&key));
                }
                for file in files {
                    let rest =
                        Path::new(&file.path).strip_prefix(&key.path).unwrap_or(Path::new(""));
                    if let Write::MoveTo(to) = write
                        && let Some(key) = self.guarded(&to.join(rest), call.config)
                    {
                        targets
                            .push(Target { key, write: Write::CopyOf(file.path.as_str().into()) });
                    }
                    targets.push(Target { key: file, write: write.clone() });
                }
            }
        }
        targets.retain(|target| !call.config.ignore.cover(&target.key.path));
        Ok(targets)
    }

    /// After [`Txn::known_below`].
    fn unknown_below(&mut self, folder: &Key) -> Vec<Key> {
        let mut unknown = Vec::new();
        for path in self.disk().files_below(&folder.path, false, limits::ITEMS_PER_CALL) {
            let key = self.key_of(&path);
            if !self.turn.state.artifact(&key).content.exists() && self.is_unaccounted_for(&key) {
                unknown.push(key);
            }
        }
        unknown
    }

    pub(super) fn known_below(&mut self, folder: &Key, limit: usize) -> Result<Vec<Key>> {
        let rows = self.rows.under(&ARTIFACTS.below(folder), limit)?;
        self.load_rows(&ARTIFACTS, &rows)?;
        let known = self.turn.state.artifacts.iter();
        let below = known.filter(|(key, it)| {
            folder.covers(key) && it.content.exists() && self.key_of(&key.path) == **key
        });
        Ok(below.map(|(key, _)| key.clone()).collect())
    }
}

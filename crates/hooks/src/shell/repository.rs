//! What a command has done to its repository so far.

use std::path::PathBuf;

use super::discards::{Loss, Queries};
use super::is_among;

/// How far the answers that git gives now still hold at this point of the command.
#[derive(Default)]
pub struct Repository {
    /// The files and folders whose changes will be in the index by then, and in a commit.
    pub staged: Vec<PathBuf>,
    pub committed: Vec<PathBuf>,
    /// The same for all tracked files, and for all that is staged now.
    pub stages_tracked: bool,
    pub commits_tracked: bool,
    pub commits_index: bool,
    /// Git may be pointed at another repository.
    pub is_elsewhere: bool,
    /// That, or it has run already.
    pub unforeseeable: bool,
    pub queries: Queries,
}

impl Repository {
    pub fn note_variable(&mut self, name: &str) {
        self.is_elsewhere |= is_among(name, "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE");
        self.unforeseeable |= self.is_elsewhere;
    }

    /// What is left of `loss` after the command's own `git add` and `git commit`, and the paths
    /// that these have saved from it.
    pub fn after_checking_in(&self, loss: Loss) -> Option<(Loss, &[PathBuf])> {
        let spared = if loss.is_spared_by_staging() { &self.staged } else { &self.committed };
        let loss = match loss {
            Loss::Untracked { .. } => loss,
            _ if self.commits_tracked => return None,
            Loss::Unstaged if self.stages_tracked => return None,
            Loss::Staged if self.commits_index => return None,
            Loss::Any | Loss::AnyButAdded if self.commits_index => Loss::Unstaged,
            _ => loss,
        };
        Some((loss, spared))
    }
}

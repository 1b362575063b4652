//! Where a working tree keeps its repository, by the same files that git reads.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Repository {
    /// The top of the working tree.
    pub top: PathBuf,
    /// Holds its index and its HEAD.
    pub own: PathBuf,
    /// Holds the objects. It differs from `own` in a linked worktree.
    pub common: PathBuf,
}

impl Repository {
    pub fn above(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    pub fn at(top: &Path) -> Option<Self> {
        let mark = top.join(".git");
        let own = match mark.metadata().ok()? {
            it if it.is_file() => {
                top.join(fs::read_to_string(mark).ok()?.strip_prefix("gitdir:")?.trim())
            }
            _ => return Some(Self { top: top.into(), own: mark.clone(), common: mark }),
        };
        let common = fs::read_to_string(own.join("commondir")).ok();
        let common = common.and_then(|it| own.join(it.trim()).canonicalize().ok());
        Some(Self { top: top.into(), common: common.unwrap_or_else(|| own.clone()), own })
    }

    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// For a folder of a linked worktree, the same folder of the main one. A bare repository has
    /// no main worktree, and stands in for it.
    pub fn in_main_worktree(&self, folder: &Path) -> Option<PathBuf> {
        let below = folder.strip_prefix(&self.top).ok().filter(|_| self.is_linked())?;
        let main = self.common.parent().filter(|_| self.common.ends_with(".git"));
        main.unwrap_or(&self.common).join(below).canonicalize().ok()
    }
}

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

    /// The same as git would find it, to which an empty `.git` folder is no repository.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().filter_map(Self::at).find(|it| it.own.join("HEAD").exists())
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

    /// Without running git. `None` if HEAD is detached, or the references are in a table.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.own.join("HEAD")).ok()?;
        let branch = head.strip_prefix("ref: refs/heads/")?.trim_end();
        (branch != ".invalid").then(|| branch.into())
    }

    /// It changes when HEAD or the stash does, and costs no more than a few looks at the disk.
    pub fn stamp(&self) -> u64 {
        let own = ["HEAD", "logs/HEAD", "reftable/tables.list"].map(|it| self.own.join(it));
        let common = ["logs/refs/stash", "reftable/tables.list"].map(|it| self.common.join(it));
        let facts = own
            .iter()
            .chain(&common)
            .map(|file| fs::metadata(file).ok().map(|it| (it.len(), it.modified().ok())));
        engine::store::digest(format!("{:?}", Vec::from_iter(facts)).as_bytes())
    }

    /// The one that git is in the midst of, and that the next commit would conclude.
    pub fn unfinished_command(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks.into_iter().find(|(mark, _)| self.own.join(mark).exists()).map(|(_, name)| name)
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

//! Where a working tree keeps its repository, by the same files that git reads.

use std::fs;
use std::io::{self, Write};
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
                let own = top.join(fs::read_to_string(mark).ok()?.strip_prefix("gitdir:")?.trim());
                own.canonicalize().unwrap_or(own)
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

    /// The own folders of its linked worktrees.
    pub fn linked(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.common.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    }

    /// It changes when any worktree comes, goes, moves or gets another HEAD.
    pub fn worktrees_stamp(&self) -> u64 {
        let mut facts = Vec::new();
        for own in self.linked().chain([self.common.clone()]) {
            let head = fs::read_to_string(own.join("HEAD")).unwrap_or_default();
            let branch = head.strip_prefix("ref: ").map(|it| self.common.join(it.trim_end()));
            let files = ["gitdir", "packed-refs", "reftable/tables.list"].map(|it| own.join(it));
            let changed = files.map(|it| it.metadata().and_then(|it| it.modified()).ok());
            facts.push((own, head, branch.and_then(|it| fs::read(it).ok()), changed));
        }
        engine::store::digest(format!("{facts:?}").as_bytes())
    }

    /// The folder that stands for this repository in all worktrees. Each worktree of a superproject
    /// has a repository of its own for a submodule, which goes when that worktree does.
    pub fn family(&self) -> PathBuf {
        let in_main = |worktree: &Path| {
            let list = worktree.parent().filter(|it| it.ends_with("worktrees"))?;
            let below =
                self.common.strip_prefix(worktree).ok().filter(|it| it.starts_with("modules"))?;
            Some(list.parent()?.join(below)).filter(|it| it.is_dir())
        };
        self.common.ancestors().find_map(in_main).unwrap_or_else(|| self.common.clone())
    }

    /// By `core.worktree`, as git writes it for a submodule.
    pub fn worktree_named_in(directory: &Path) -> Option<PathBuf> {
        let config = fs::read_to_string(directory.join("config")).ok()?;
        let path = config.lines().find_map(|it| it.trim().strip_prefix("worktree = "))?;
        Some(directory.join(path.trim_matches('"'))).filter(|it| it.is_dir())
    }

    /// Adds a line to `info/exclude`, unless it is there.
    pub fn exclude(&self, pattern: &str) -> io::Result<()> {
        let file = self.common.join("info/exclude");
        let old = fs::read(&file).unwrap_or_default();
        if old.split(|it| *it == b'\n').any(|line| line.trim_ascii_end() == pattern.as_bytes()) {
            return Ok(());
        }
        fs::create_dir_all(self.common.join("info"))?;
        let line_end = if old.last().is_none_or(|it| *it == b'\n') { "" } else { "\n" };
        let mut file = fs::File::options().append(true).create(true).open(file)?;
        file.write_all(format!("{line_end}{pattern}\n").as_bytes())
    }
}

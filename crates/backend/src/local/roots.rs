//! Which folder is the root of a workspace.

use std::fs;
use std::path::{Path, PathBuf};

use engine::api::{Reason, Refusal, Result};

use super::STATE_FOLDER;
use crate::git::Repository;

pub const CONFIG_FILE: &str = "writefence.toml";

/// The folder that stands for `root` in the main worktree, if `root` is in a linked one.
pub fn main_worktree(root: &Path) -> Option<PathBuf> {
    Repository::above(root)?.in_main_worktree(root)
}

/// The folders that stand for `root` in the linked worktrees of its repository.
pub fn linked_worktrees(root: &Path) -> Vec<PathBuf> {
    let Some(Repository { top, common, .. }) = Repository::above(root) else { return Vec::new() };
    let below = root.strip_prefix(&top).unwrap_or(Path::new(""));
    let folder_of = |entry: fs::DirEntry| {
        let mark = entry.path().join(fs::read_to_string(entry.path().join("gitdir")).ok()?.trim());
        mark.parent()?.join(below).canonicalize().ok()
    };
    fs::read_dir(common.join("worktrees"))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(folder_of)
        .collect()
}

/// Whether writefence is in use with `folder` as its root. A linked worktree is in use as soon as
/// its main one is.
pub fn is_workspace(folder: &Path) -> bool {
    let is_marked =
        |folder: &Path| [STATE_FOLDER, CONFIG_FILE].iter().any(|mark| folder.join(mark).exists());
    is_marked(folder)
        || Repository::at(folder)
            .and_then(|it| it.in_main_worktree(folder))
            .is_some_and(|main| is_marked(&main))
}

/// The nearest folder at or above `start` that marks a root, or else `start`.
pub fn find_root(start: &Path) -> PathBuf {
    start.ancestors().find(|folder| marks_root(folder)).unwrap_or(start).into()
}

/// For a host that tells only the folder of each call. A submodule, or a folder that is in no
/// project, must not become a workspace by that.
pub fn root_of_call(folder: &Path) -> Option<PathBuf> {
    let is_submodule =
        |git: &Path| fs::read_to_string(git).is_ok_and(|it| it.contains("/modules/"));
    let is_root =
        |it: &&Path| is_workspace(it) || (is_repository(it) && !is_submodule(&it.join(".git")));
    folder.ancestors().find(is_root).map(Into::into)
}

/// Codex's sandbox leaves an empty `.git` in folders such as `/tmp`.
fn is_repository(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.join("HEAD").exists() || git.is_file()
}

pub fn project_of(start: &Path) -> Option<PathBuf> {
    start.ancestors().find(|folder| is_project(folder)).map(Into::into)
}

/// A repository, or a folder with our settings. A home folder that is kept in git is no project
/// for all that lies in it.
pub fn is_project(root: &Path) -> bool {
    root.join(CONFIG_FILE).exists() || (is_repository(root) && !is_home(root))
}

pub fn is_home(folder: &Path) -> bool {
    let real = |folder: &Path| folder.canonicalize().ok();
    std::env::home_dir().and_then(|home| real(&home)) == real(folder)
}

pub fn marks_root(folder: &Path) -> bool {
    is_workspace(folder) || folder.join(".git").exists()
}

pub fn canonical_root(root: &Path) -> Result<PathBuf> {
    let invalid =
        |why: String| Refusal::new(Reason::InvalidPath, format!("The root {root:?} {why}."));
    let real =
        fs::canonicalize(root).map_err(|error| invalid(format!("cannot be opened: {error}")))?;
    if real.is_dir() { Ok(real) } else { Err(invalid("is not a folder".into())) }
}

/// The same folder in each of the repository's other worktrees.
pub fn siblings(root: &Path) -> Vec<PathBuf> {
    main_worktree(root).into_iter().chain(linked_worktrees(root)).filter(|it| it != root).collect()
}

/// `None` for a linked worktree in which nobody has worked yet.
pub fn checkout_at(root: &Path) -> Option<protocol::CheckoutId> {
    let id = super::Membership::checkout(&super::StateFolder::of(root), None, None).ok();
    id.filter(|id| id.0 != 0 || main_worktree(root).is_none())
}

//! Which folder is the root of a workspace.

use std::fs;
use std::path::{Path, PathBuf};

use engine::api::{Reason, Refusal, Result};

use super::{STATE_FOLDER, StateFolder};
use crate::git::Repository;
use crate::store::RedbStore;

pub const CONFIG_FILE: &str = "writefence.toml";

/// In a git directory that is not within its main worktree, which git itself cannot find then.
const MAIN_POINTER: &str = "writefence-main";

/// The folder that stands for `root` in the main worktree, if that is another.
pub fn main_worktree(root: &Path) -> Option<PathBuf> {
    in_main_worktree(&Repository::above(root)?, root)
}

/// The git directory stands in for a main worktree that is bare, or that was not known when the
/// store was made.
fn in_main_worktree(repository: &Repository, root: &Path) -> Option<PathBuf> {
    let (family, below) = (repository.family(), root.strip_prefix(&repository.top).ok()?);
    let pointed =
        || Repository::worktree_named_in(&family).or(fs::read_link(family.join(MAIN_POINTER)).ok());
    let main = match family.parent().filter(|_| family.ends_with(".git")) {
        Some(usual) => repository
            .is_linked()
            .then(|| fs::read_link(family.join(MAIN_POINTER)).unwrap_or(usual.into()))?,
        None if !repository.is_linked() && RedbStore::is_in(&StateFolder::of(root)) => return None,
        None if family.join(below).join(STATE_FOLDER).exists() => family,
        None if repository.own == family => return None,
        None => pointed().unwrap_or_else(|| family.clone()),
    };
    main.join(below).canonicalize().ok().filter(|it| it != root)
}

/// Lets linked worktrees find `root`, if it is in a main worktree whose git directory is elsewhere.
pub fn announce_main_worktree(repository: &Repository) {
    let pointer = repository.own.join(MAIN_POINTER);
    let is_main = !repository.is_linked() && repository.own != repository.top.join(".git");
    // A copy of the main worktree has the same git directory, and must not take its place.
    let is_known = || Repository::at(&pointer).is_some_and(|it| it.own == repository.own);
    if is_main && !is_known() {
        _ = fs::remove_file(&pointer);
        _ = std::os::unix::fs::symlink(&repository.top, pointer);
    }
}

/// The folders that stand for `root` in the linked worktrees of its repository.
pub fn linked_worktrees(root: &Path) -> Vec<PathBuf> {
    let Some(repository) = Repository::above(root) else { return Vec::new() };
    let below = root.strip_prefix(&repository.top).unwrap_or(Path::new(""));
    let folder_of = |own: PathBuf| {
        let mark = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim());
        mark.parent()?.join(below).canonicalize().ok()
    };
    repository.linked().filter_map(folder_of).collect()
}

/// Whether writefence is in use with `folder` as its root. A linked worktree is in use as soon as
/// its main one is.
pub fn is_workspace(folder: &Path) -> bool {
    let is_marked =
        |folder: &Path| [STATE_FOLDER, CONFIG_FILE].iter().any(|mark| folder.join(mark).exists());
    is_marked(folder)
        || Repository::at(folder)
            .and_then(|it| in_main_worktree(&it, folder))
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
    let id = super::Membership::checkout(&StateFolder::of(root), None, None, None).ok();
    id.filter(|id| id.0 != 0 || main_worktree(root).is_none())
}

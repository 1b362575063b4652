//! The workspaces that one event of a host concerns.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use backend::local::{STATE_FOLDER, roots};
use engine::Engine;
use engine::api::Result;
use hooks::effects::{Effects, GitCommand, Write};
use hooks::hosts::{Host, memory};
use hooks::payload::Payload;

use super::Scope;
use crate::builder::{StoreChoice, WorkspaceBuilder};

pub struct Places {
    /// The root that the host's MCP server finds too. `None`: the session is in no project.
    pub own: Option<PathBuf>,
    start: PathBuf,
}

/// A workspace that a call reaches into.
pub struct Other {
    pub root: PathBuf,
    /// It is reached only for a host's memory, which is then all that is looked at.
    pub only: Option<memory::Only>,
}

impl Other {
    pub fn whole(root: &Path) -> Self {
        Self { root: root.into(), only: None }
    }

    pub fn builder(&self, store: &StoreChoice) -> Result<WorkspaceBuilder> {
        let mut builder = WorkspaceBuilder::of(&self.root, store)?;
        builder.config.only = self.only.clone().or(builder.config.only);
        Ok(builder)
    }
}

impl Places {
    /// For a command of ours that runs in `cwd`.
    pub fn of_command(root: Option<PathBuf>, cwd: &Path) -> Self {
        Self { own: root, start: cwd.into() }
    }

    pub fn of(host: Host, scope: Scope, given: Option<PathBuf>, payload: &Payload) -> Self {
        let start = host.start_folder().unwrap_or_else(|| payload.cwd());
        let found = || match host {
            // It tells only the folder of each call, and runs hooks in that of the session.
            Host::Codex if payload.tool_name.is_some() => {
                let of_session = || Some(roots::find_root(&std::env::current_dir().ok()?));
                let is_meant = |it: &PathBuf| roots::is_workspace(it) || start.starts_with(it);
                let of_session = || of_session().filter(|it| roots::marks_root(it) && is_meant(it));
                roots::root_of_call(&start).or_else(of_session)
            }
            _ => Some(roots::find_root(&start)),
        };
        let found = || {
            found().and_then(|root| {
                if scope.is_for_every_project() { roots::project_of(&root) } else { Some(root) }
            })
        };
        Self { own: given.or_else(found), start }
    }

    /// The session's folder, if that is gone and no workspace is left above it.
    pub fn removed(&self) -> Option<&Path> {
        let is_gone = |folder: &Path| matches!(folder.try_exists(), Ok(false));
        Some(&*self.start)
            .filter(|start| self.own.as_deref().is_none_or(|own| own == *start) && is_gone(start))
    }

    /// Those beside its own. `engine` is that of its own.
    pub fn others(&self, engine: Option<&Engine>, effects: &Effects, cwd: &Path) -> Vec<Other> {
        let (writes, reads) = (effects.writes.iter(), effects.reads.iter());
        let paths = writes.map(|(path, _)| path).chain(reads.map(|(path, _)| path));
        // A command that is not understood most likely writes where it runs.
        let folders =
            effects.git.iter().map(|step| &*step.cwd).chain(effects.opaque.then_some(cwd));
        let beside: Vec<PathBuf> = folders.map(|folder| folder.join("any")).collect();
        // The files of one folder are of one workspace, except where a host keeps its memory.
        let homes = LazyCell::new(|| Host::ALL.map(Host::home));
        let is_hosts = |path: &Path| homes.iter().flatten().any(|home| path.starts_with(home));
        let mut folders = BTreeSet::new();
        let paths = paths.chain(&beside);
        let paths =
            paths.filter(|it| folders.insert(it.parent()) || it.is_symlink() || is_hosts(it));
        let paths = paths.filter_map(|path| self.other(engine, path));
        let moved = effects.writes.iter().filter(|(_, write)| matches!(write, Write::MoveTo(_)));
        let by_git = effects.git.iter().filter_map(|step| match &step.command {
            GitCommand::RemoveWorktree(path) => Some(path),
            _ => None,
        });
        let removed = effects.destroyed().chain(moved.map(|(path, _)| path)).chain(by_git);
        let removed = removed.flat_map(|path| self.worktrees_in(path));
        let mut all: BTreeMap<PathBuf, Option<memory::Only>> = BTreeMap::new();
        for Other { root, only } in paths.chain(removed.map(|root| Other::whole(&root))) {
            let known = all.entry(root).or_insert(Some(Vec::new()));
            *known = known.take().zip(only).map(|(known, more)| [known, more].concat());
        }
        all.into_iter().map(|(root, only)| Other { root, only }).collect()
    }

    /// The workspace of a path that is not in the agent's own, if it is in one.
    pub fn other(&self, engine: Option<&Engine>, path: &Path) -> Option<Other> {
        engine.is_none_or(|engine| engine.resolve(path).is_err()).then_some(())?;
        // A store in the home folder, or in a host's, does not make all that lies there a project.
        let is_personal = |folder: &Path| {
            let is_hosts = || memory::folders().any(|(it, _)| it == folder);
            (roots::is_home(folder) || is_hosts()) && !folder.join(roots::CONFIG_FILE).exists()
        };
        let in_use = || {
            let nearest = path.ancestors().skip(1).find(|folder| roots::is_workspace(folder));
            nearest.filter(|folder| !is_personal(folder)).map(Into::into)
        };
        // A session that starts above its repositories opens those that it works in.
        let opened = || {
            let root = roots::project_of(path).filter(|_| self.own.is_none())?;
            let mut names = root.strip_prefix(&self.start).ok()?.iter();
            (!names.any(|name| name.as_encoded_bytes().starts_with(b"."))).then_some(root)
        };
        let (root, only) =
            memory::root_of(path).or_else(|| Some((opened().or_else(in_use)?, None)))?;
        Some(Other { root: self.unless_own(&root)?, only })
    }

    /// The worktrees that go when `path` does. Their store stays, and with it their claims and work.
    fn worktrees_in(&self, path: &Path) -> Vec<PathBuf> {
        let Some(own) = self.own.as_ref().filter(|_| path.is_dir()) else { return Vec::new() };
        let Ok(path) = path.canonicalize() else { return Vec::new() };
        let worktrees = roots::linked_worktrees(own).into_iter().filter(|it| it.starts_with(&path));
        worktrees.filter_map(|root| self.unless_own(&root)).collect()
    }

    fn unless_own(&self, root: &Path) -> Option<PathBuf> {
        let own = self.own.as_ref().and_then(|own| own.canonicalize().ok());
        root.canonicalize().ok().filter(|root| Some(root) != own.as_ref())
    }
}

/// The hosts' folders in which memory has been guarded before.
pub fn of_memory() -> impl Iterator<Item = PathBuf> {
    memory::folders().map(|(folder, _)| folder).filter(|it| it.join(STATE_FOLDER).exists())
}

/// The call as it concerns `root`, which is wholly removed if a folder above it is. Merely reading
/// there is no cause to save its tree.
pub fn seen_from(root: &Path, effects: &Effects, cwd: &Path) -> Effects {
    let is_above =
        |path: &Path| path.canonicalize().is_ok_and(|it| it != root && root.starts_with(it));
    let mut seen = effects.clone();
    if let Some(above) = effects.destroyed().find(|path| is_above(path)) {
        let removed = seen.writes.iter_mut().filter(|(path, _)| path == above);
        removed.for_each(|(path, _)| *path = root.into());
    }
    let mut folders = effects.git.iter().map(|step| &*step.cwd).chain([cwd]);
    seen.opaque &= seen.writes.iter().any(|(path, _)| path.starts_with(root))
        || folders.any(|it| it.canonicalize().is_ok_and(|it| it.starts_with(root)));
    seen
}

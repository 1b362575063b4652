//! What becomes of a call when the hook itself has failed. It needs no store and no settings.

use std::io;
use std::path::{Path, PathBuf};

use backend::local::{LocalTree, StateFolder};
use engine::api::Refusal;
use engine::traits::Tree;
use hooks::effects::{Effects, Write};
use hooks::handler::Stopped;
use hooks::words;
use protocol::Doubt;

use super::answer::Answer;
use super::denial;
use crate::config::Config;

/// What a call is known to take away in one root.
#[derive(Clone, Default)]
pub struct Exposed {
    /// It deletes or discards, or it replaces something that could not be copied.
    pub destroys: bool,
    /// From the root.
    pub replaced: Vec<PathBuf>,
    pub copies: Vec<PathBuf>,
}

impl Exposed {
    pub fn of(root: &Path, effects: &Effects) -> Self {
        let real = root.canonicalize().unwrap_or_else(|_| root.into());
        let inside = |path: &PathBuf| {
            path.strip_prefix(root).or_else(|_| path.strip_prefix(&real)).ok().map(PathBuf::from)
        };
        let is_whole = |it: &Write| matches!(it, Write::Text(_) | Write::CopyOf(_) | Write::Output);
        let replaced = effects.writes.iter().filter(|(_, write)| is_whole(write));
        Self {
            destroys: effects.doubt.is_some() || effects.destroyed().any(|it| inside(it).is_some()),
            replaced: replaced.filter_map(|(path, _)| inside(path)).collect(),
            copies: Vec::new(),
        }
    }

    pub fn copy_aside(&self, root: &Path) -> io::Result<Vec<PathBuf>> {
        let tree = LocalTree { folder: StateFolder::of(root), only: None };
        let work = self.replaced.iter().filter(|it| !tree.is_rebuildable(&it.to_string_lossy()));
        work.filter_map(|path| tree.set_copy_aside(path).transpose()).collect()
    }
}

/// `tool` is for a hook before one.
pub fn answer(
    fault: &Refusal,
    tool: Option<(&PathBuf, Exposed)>,
    caller: &words::Caller<'_>,
) -> Answer {
    let doubt = tool.as_ref().map(|(root, exposed)| Doubt {
        destroys: exposed.destroys,
        is_consented: false,
        fails_closed: Config::fails_closed(root),
    });
    match doubt.filter(|doubt| doubt.denies()) {
        Some(Doubt { destroys, .. }) => {
            let cause = fault.detail.trim_end_matches('.').into();
            denial(&Stopped::Doubt { cause, destroys }, caller)
        }
        None => {
            let copies = tool.map(|(_, exposed)| exposed.copies).unwrap_or_default();
            Answer { for_user: vec![words::failed_open(fault, &copies)], ..Answer::default() }
        }
    }
}

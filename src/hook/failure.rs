//! What becomes of a call when the hook itself has failed. It needs no store and no settings.

use std::path::{Path, PathBuf};

use backend::local::{LocalTree, STATE_FOLDER, StateFolder};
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
    /// It deletes or discards something, or moves the store.
    pub destroys: bool,
    /// From the root, each with whether all of it goes.
    pub written: Vec<(PathBuf, bool)>,
}

/// `None` if a file that goes as a whole has none.
pub type Copies = Option<Vec<PathBuf>>;

impl Exposed {
    pub fn of(root: &Path, effects: &Effects) -> Self {
        let real = root.canonicalize().unwrap_or_else(|_| root.into());
        let mut exposed = Self { destroys: effects.doubt.is_some(), written: Vec::new() };
        for (path, write) in &effects.writes {
            let Ok(path) = path.strip_prefix(root).or(path.strip_prefix(&real)) else { continue };
            match write {
                Write::Delete | Write::Discard(_) => exposed.destroys = true,
                Write::MoveTo(_) => exposed.destroys |= path.starts_with(STATE_FOLDER),
                Write::Edits(_) => exposed.written.push((path.into(), false)),
                Write::Text(_) | Write::CopyOf(_) | Write::Output => {
                    exposed.written.push((path.into(), true));
                }
            }
        }
        exposed
    }

    /// An edit starts from what the file holds, so it may run without a copy.
    pub fn copy_aside(&self, root: &Path) -> Copies {
        let (tree, mut copies) =
            (LocalTree { folder: StateFolder::of(root), only: None }, Vec::new());
        for (path, is_whole) in &self.written {
            if !tree.is_rebuildable(&path.to_string_lossy()) {
                let copy = tree.set_copy_aside(path).ok();
                copies.extend(copy.or((!is_whole).then_some(None))?);
            }
        }
        Some(copies)
    }
}

/// `tool` is for a hook before one: its root, and whether it destroys files there.
pub fn answer(
    fault: &Refusal,
    tool: Option<(&PathBuf, bool)>,
    copy_aside: impl FnOnce(&Path) -> Copies,
    caller: &words::Caller<'_>,
) -> Answer {
    let runs = |copies: &[PathBuf]| Answer {
        for_user: vec![words::failed_open(fault, copies)],
        ..Answer::default()
    };
    let Some((root, destroys)) = tool else { return runs(&[]) };
    let cause = fault.detail.trim_end_matches('.').into();
    if (Doubt { destroys, is_consented: false, fails_closed: Config::fails_closed(root) }).denies()
    {
        return denial(&Stopped::Doubt { cause, destroys }, caller);
    }
    copy_aside(root).map_or_else(|| denial(&Stopped::Uncopied { cause }, caller), |it| runs(&it))
}

//! What callers get back. Serialised, these are the fields of `--json`.

use serde::Serialize;

/// One file that git would not merge.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Conflict {
    /// Its canonical path, from the root.
    pub path: String,
    /// The caller's own worktree comes first, if it is one of them.
    pub sides: [Side; 2],
    /// Empty if it is the file as a whole that they disagree on.
    pub hunks: Vec<Hunk>,
}

/// A worktree with its committed and uncommitted work, or the default branch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// Its root. `None` for the default branch as it is committed.
    pub worktree: Option<String>,
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    /// Those who last wrote the file there.
    pub agents: Vec<String>,
    /// Whether it has the file.
    pub exists: bool,
}

/// Lines that the two sides have changed in different ways.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Hunk {
    /// Near which line of the first side it starts.
    pub line: usize,
    /// Each side's lines.
    pub sides: [String; 2],
}

impl Side {
    /// Such as `ada on branch parser`.
    pub fn name(&self) -> String {
        let place = match (&self.branch, &self.worktree) {
            (Some(branch), _) => format!("branch {branch}"),
            (None, worktree) => {
                format!("a detached HEAD in {}", worktree.as_deref().unwrap_or_default())
            }
        };
        if self.agents.is_empty() {
            place
        } else {
            format!("{} on {place}", self.agents.join(" and "))
        }
    }
}

//! What callers ask for and get back. Serialised, the answers are the fields of `--json`.

use std::ops::Not;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use engine::api::owned_paths;
use protocol::Bytes;
use serde::{Serialize, Serializer};

/// Whose uncommitted work is meant, and in which files.
#[derive(Clone, Debug, Default)]
pub struct Work {
    #[doc(hidden)]
    pub by: Vec<String>,
    #[doc(hidden)]
    pub paths: Vec<PathBuf>,
    #[doc(hidden)]
    pub uncertain: bool,
    /// Where it is, if the agent has work in several worktrees.
    #[doc(hidden)]
    pub worktree: Option<PathBuf>,
}

impl Work {
    /// The work of this agent and its subagents; again for more. The start of a name will do, and
    /// `outside` is people's. Without any, it is the caller's, or in a list everyone's.
    #[must_use]
    pub fn by(mut self, name: &str) -> Self {
        self.by.push(name.into());
        self
    }

    /// Only in these files and folders.
    #[must_use]
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self { paths: owned_paths(paths), ..self }
    }

    /// Also takes what another agent's command is as likely to have written.
    #[must_use]
    pub fn uncertain(self, uncertain: bool) -> Self {
        Self { uncertain, ..self }
    }
}

/// What to take back. A [`Work`] converts into one for all of it.
#[derive(Clone, Debug, Default)]
pub struct Undo {
    #[doc(hidden)]
    pub work: Work,
    #[doc(hidden)]
    pub extent: Extent,
    #[doc(hidden)]
    pub dry_run: bool,
    /// The `plan` of a dry run that a person has agreed to.
    #[doc(hidden)]
    pub plan: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[doc(hidden)]
pub enum Extent {
    #[default]
    All,
    Turn,
    Since(SystemTime),
    Event(u64),
}

impl From<Work> for Undo {
    fn from(work: Work) -> Self {
        Self { work, ..Self::default() }
    }
}

impl Undo {
    /// Only the last turn in which the agent wrote. Without hooks, that is its last write.
    pub fn turn(work: Work) -> Self {
        Self { extent: Extent::Turn, ..work.into() }
    }

    /// Only what it has written since `time`.
    pub fn since(work: Work, time: SystemTime) -> Self {
        Self { extent: Extent::Since(time), ..work.into() }
    }

    /// One event of the history, committed or not. A rename or an undo goes as a whole.
    pub fn event(id: u64) -> Self {
        Self { extent: Extent::Event(id), ..Self::default() }
    }

    /// Says what would change, and writes nothing.
    #[must_use]
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }
}

/// One agent's uncommitted work in one worktree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Uncommitted {
    /// Its name. `outside` is any person or program that does not use writefence.
    pub agent: String,
    /// The start of its first prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Whether it is still running.
    pub at_work: bool,
    /// The root of the worktree.
    pub worktree: String,
    /// The worktree is gone, and only the history has the work.
    #[serde(skip_serializing_if = "Not::not")]
    pub removed: bool,
    /// The branch that is checked out there.
    pub branch: Option<String>,
    /// In order of path.
    pub files: Vec<ChangedFile>,
    #[serde(skip)]
    #[doc(hidden)]
    pub is_elsewhere: bool,
}

/// What one agent has done to one file.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its canonical path, from the root.
    pub path: String,
    /// `added`, `modified`, `deleted` or `renamed`.
    pub status: &'static str,
    /// The path that it had before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// Lines that came.
    pub added: usize,
    /// Lines that went.
    pub removed: usize,
    /// It has no lines that could be told apart, so it counts as a whole.
    #[serde(skip_serializing_if = "Not::not")]
    pub binary: bool,
    /// It was made executable, or ceased to be.
    #[serde(skip_serializing_if = "Not::not")]
    pub mode_changed: bool,
    /// Some of it turned up while other agents' commands ran too, or in the background.
    #[serde(skip_serializing_if = "Not::not")]
    pub uncertain: bool,
    /// Those other agents.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub perhaps_by: Vec<String>,
    /// Those whose uncommitted lines it has changed. Their work is committed first, and taken back last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub builds_on: Vec<String>,
    /// Those who have changed its lines since.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub built_on_by: Vec<String>,
    /// The subagents that did some of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subagents: Vec<String>,
}

/// Uncommitted work as a patch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Patch {
    /// Whose work it is.
    pub by: Vec<String>,
    /// The files in it.
    pub files: Vec<ChangedFile>,
    /// For `git apply`: on HEAD, with the work that it builds on.
    #[serde(serialize_with = "as_text")]
    pub patch: Vec<u8>,
}

fn as_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// A git commit that has been made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Committed {
    /// Its id.
    pub commit: String,
    /// The branch that has it.
    pub branch: Option<String>,
    /// Whose work it is.
    pub by: Vec<String>,
    /// The files in it.
    pub files: Vec<ChangedFile>,
    /// What git's hooks printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// What an undo has done, or in a dry run would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// Whose work it is.
    pub by: Vec<String>,
    /// The root of its worktree.
    pub worktree: String,
    /// The files that change.
    pub files: Vec<UndoneFile>,
    /// Files that git ignores, whose changes stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<String>,
    /// Files whose place another had taken. The same undo again brings them back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<String>,
    /// Files of which git's index still has the work, since it could not be written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub still_staged: Vec<String>,
    /// Nothing was written.
    pub dry_run: bool,
    /// For [`Undo::event`], which takes this undo back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<u64>,
    /// A digest of what changes.
    #[serde(skip)]
    #[doc(hidden)]
    pub plan: String,
    #[serde(skip)]
    #[doc(hidden)]
    pub is_elsewhere: bool,
}

/// What an undo does to one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UndoneFile {
    /// Its canonical path, from the root.
    pub path: String,
    /// `changed`, `removed`, `restored` or `renamed`.
    pub status: &'static str,
    /// The path that it leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// In a dry run, for a text of modest size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Before and after.
    #[serde(skip)]
    #[doc(hidden)]
    pub texts: [Bytes; 2],
}

/// One line of a file, and who wrote it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlamedLine {
    /// Counted from 1.
    pub line: usize,
    /// Without its end.
    pub text: String,
    /// `None` for a committed line that is older than the history, or came from git.
    pub agent: Option<String>,
    /// The version that added it.
    pub version: Option<u64>,
    /// When, in RFC 3339 and UTC.
    pub time: Option<String>,
    /// Whether HEAD has it.
    pub committed: bool,
    /// It turned up while other agents' commands ran too, or in the background.
    #[serde(skip_serializing_if = "Not::not")]
    pub uncertain: bool,
}

//! What callers get back. Serialised, these are the fields of `--json` and `--structured`.

use std::fmt;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The proof that a file was read: a short opaque token, passed back as the base of a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct View(pub(crate) String);

impl View {
    /// The token.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for View {
    fn from(token: &str) -> Self {
        Self(token.into())
    }
}

impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A file as it was read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct File {
    /// Its canonical path, from the root.
    pub path: String,
    /// A missing file has a view too, from which it can be created.
    pub exists: bool,
    /// The version that was read.
    pub version: u64,
    /// The base for the next write.
    pub view: View,
    /// The view is of part of the file: it serves edits, but not a whole-file write.
    #[serde(skip_serializing_if = "Not::not")]
    pub partial: bool,
    /// The claim that covers the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Holder>,
    /// After `reacquire`: whether the caller holds a claim on the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<bool>,
    /// The file holds what the caller said it has.
    #[serde(skip_serializing_if = "Not::not")]
    pub unchanged: bool,
    /// Who changed the file since the view that the caller has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_by: Vec<String>,
    /// The file is not text. [`File::bytes`] has it.
    #[serde(skip_serializing_if = "Not::not")]
    pub binary: bool,
    /// The lines in `content`, if they are not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<Page>,
    /// The text, with the file's own line ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// In place of `content`: what changed since the view that the caller has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip)]
    #[doc(hidden)]
    pub bytes: Option<Arc<Vec<u8>>>,
    #[serde(skip)]
    #[doc(hidden)]
    pub generation: u64,
    #[serde(skip)]
    #[doc(hidden)]
    pub handoff: Option<Handoff>,
}

impl File {
    #[doc(hidden)]
    pub fn blank() -> Self {
        Self {
            path: String::new(),
            exists: false,
            version: 0,
            view: View(String::new()),
            partial: false,
            holder: None,
            claimed: None,
            unchanged: false,
            changed_by: Vec::new(),
            binary: false,
            page: None,
            content: None,
            diff: None,
            bytes: None,
            generation: 0,
            handoff: None,
        }
    }

    /// All the bytes of the version that was read, exactly as saved. `None` if it is missing.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.as_deref().map(Vec::as_slice)
    }
}

/// Which lines of a file an answer holds, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// The line on which the page starts.
    pub first_line: usize,
    /// The line on which it ends. One less than `first_line` if the page is empty.
    pub last_line: usize,
    /// The lines in the whole file.
    pub total_lines: usize,
}

/// One file after a write.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Written {
    /// Its canonical path, from the root.
    pub path: String,
    /// The version that holds the write.
    pub version: u64,
    /// False after a delete, and for the old name after a rename.
    pub exists: bool,
    /// The base for the next write. Edits without a base give none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
    /// The view serves edits, but not a whole-file write.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub partial: bool,
    /// The write was merged with changes that the caller had not seen.
    pub merged: bool,
    /// Who made those changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_by: Vec<String>,
    /// Those changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The hand-off that this write completed.
    #[serde(skip)]
    #[doc(hidden)]
    pub handoff: Option<Handoff>,
}

/// Who holds a claim, why, and for how long.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Holder {
    /// The holder's name.
    pub held_by: String,
    /// What the holder said the claim is for.
    pub purpose: Option<String>,
    /// The time left, unless the holder renews, releases or dies.
    pub expires_in_seconds: u64,
    /// The giver, if the claim is an offer that the holder has yet to accept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offered_by: Option<String>,
}

/// A live claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Held {
    /// The file or folder.
    pub path: String,
    /// Its holder.
    #[serde(flatten)]
    pub holder: Holder,
}

/// The state of one path's hand-off.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Handoff {
    /// The file or folder.
    pub path: String,
    /// `pending`, `accepted`, `completed`, `declined`, `withdrawn` or `expired`.
    pub state: String,
    /// Who offered it.
    pub giver: String,
    /// To whom.
    pub successor: String,
    /// The giver's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip)]
    #[doc(hidden)]
    pub version: protocol::Version,
    #[serde(skip)]
    #[doc(hidden)]
    pub live: bool,
}

/// Versions of several files that coexisted, kept from retention.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// The name by which to read, restore or drop it.
    pub snapshot: String,
    /// Each file's version.
    pub cut: Vec<Pinned>,
    /// A checkpoint has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in_seconds: Option<u64>,
}

/// One file of a [`Snapshot`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pinned {
    /// Its canonical path, from the root.
    pub path: String,
    /// The version that is pinned.
    pub version: u64,
}

/// Who is here and who holds what.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The caller's name.
    pub me: String,
    /// The agents that are running, in any worktree.
    pub agents: Vec<String>,
    /// Those, and the ones that have written in the last half hour.
    pub activity: Vec<AgentStatus>,
    /// The live claims.
    pub claims: Vec<Held>,
    /// The files that were asked about.
    pub files: Vec<FileStatus>,
    /// The names of the checkpoints.
    pub checkpoints: Vec<String>,
    /// The patterns of the paths that are one file in all checkouts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<String>,
    /// For the command line: the store in words, unless it is the root's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub store: Option<String>,
}

/// One agent in a [`Status`]. Most of it is known only of an agent with hooks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AgentStatus {
    /// Its name.
    pub name: String,
    /// Whether it is running.
    pub at_work: bool,
    /// It waits for its next prompt.
    #[serde(skip_serializing_if = "Not::not")]
    pub idle: bool,
    /// Such as `Claude Code`.
    pub host: Option<String>,
    /// The start of its first prompt, with secrets masked.
    pub title: Option<String>,
    /// The root of the worktree in which it works.
    pub worktree: Option<String>,
    /// The branch that is checked out there.
    pub branch: Option<String>,
    /// To within a minute, in RFC 3339 and UTC.
    pub last_active: Option<String>,
}

/// One file in a [`Status`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileStatus {
    /// Its canonical path, from the root.
    pub path: String,
    /// Whether it is there.
    pub exists: bool,
    /// Its version.
    pub version: u64,
    /// Whether it is one file in all checkouts.
    #[serde(skip_serializing_if = "Not::not")]
    pub shared: bool,
    /// Each agent's MESI state, by name: `modified`, `exclusive`, `shared` or `invalid`.
    pub states: std::collections::BTreeMap<String, String>,
    #[serde(skip)]
    #[doc(hidden)]
    pub handoff: Option<Handoff>,
}

/// One line of the history.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Rises with time. Pass it as `before` to read further back.
    pub id: u64,
    /// When, in RFC 3339 and UTC.
    pub time: String,
    /// What happened, such as `commit`, `outside_edit` or `refused`.
    pub action: String,
    /// Who did it. `outside` is any program that does not use writefence.
    pub agent: String,
    /// The file or folder.
    pub path: String,
    /// The version that the event made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    /// The write was merged with changes that its author had not seen.
    #[serde(skip_serializing_if = "Not::not")]
    pub merged: bool,
    /// Why a call was refused, or to whom a path was offered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The agent's own note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip)]
    #[doc(hidden)]
    pub seconds_ago: u64,
    #[serde(skip)]
    #[doc(hidden)]
    pub is_refused_claim: bool,
}

impl Event {
    /// What a line of the history says besides the action.
    #[doc(hidden)]
    pub fn gloss(&self) -> Option<&str> {
        self.reason.as_deref().or(self.merged.then_some("merged"))
    }
}

/// Something that happened to the caller between its calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// Such as `claim_lost`, `offered` or `work_undone`.
    pub kind: String,
    /// The file or folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What happened and what to do, in a sentence or two.
    pub detail: String,
}

/// What `gc` or `forget` removed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Removed {
    /// Old versions of files.
    pub versions: u64,
    /// Lines of the history.
    pub events: u64,
}

/// What `forget` did, and what it left.
#[derive(Clone, Debug, Serialize)]
pub struct Forgotten {
    /// Under all of its names.
    pub removed: Removed,
    /// Other paths whose history has one of its texts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<String>,
}

impl std::ops::AddAssign for Removed {
    fn add_assign(&mut self, more: Self) {
        self.versions += more.versions;
        self.events += more.events;
    }
}

//! Refusals: why a call did nothing, and what to do next.

use std::{fmt, io};

use protocol::HandoffDenial;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Holder, View};

/// What every operation returns.
pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// A call that was not carried out. Only [`Reason::OutcomeUnknown`] may have changed something.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}: {detail}")]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of refusal.
    pub reason: Reason,
    /// The cause and the way out, in a sentence or two.
    pub detail: String,
    /// What the caller needs in order to recover.
    pub facts: Box<Facts>,
}

/// The particulars of a [`Refusal`]. Each reason fills in those that apply.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Facts {
    /// The file or folder at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The version that the file is at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_version: Option<u64>,
    /// Who changed the file since the caller's view.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_by: Vec<String>,
    /// A current view. With `diff`, it lets one more call finish the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
    /// What changed since the caller's view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The claim that is in the way.
    #[serde(flatten)]
    pub holder: Option<Holder>,
    /// The agent to whom the caller gave the path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    /// The line of a fault in the content, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The column of a fault in the content, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The files of which a restore needs a current view.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs_views: Vec<String>,
    /// The other files of a publish that are stale or in conflict, each with its own facts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Refusal>,
    /// What only the team toolsets add.
    #[serde(flatten)]
    #[doc(hidden)]
    pub extra: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    #[doc(hidden)]
    pub handoff: Option<HandoffDenial>,
    #[serde(skip)]
    #[doc(hidden)]
    pub version_at_transfer: Option<u64>,
    #[serde(skip)]
    #[doc(hidden)]
    pub file_is_missing: bool,
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $word:literal, $recover:literal;)*) => {
        /// The kinds of [`Refusal`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])* $variant,)*
        }

        impl Reason {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The word that MCP and the command line use, such as `stale_view`.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            fn recover(self) -> &'static str {
                match self { $(Self::$variant => $recover,)* }
            }
        }
    };
}

reasons! {
    /// The file changed since the base, or one that the write depends on did.
    StaleView = "stale_view", "redo";
    /// A merge was allowed, and the changes clash.
    MergeConflict = "merge_conflict", "redo";
    /// The view is from before its reader lost a claim.
    StaleReadGeneration = "stale_read_generation", "reacquire";
    /// Another agent's claim covers the path.
    OtherHolder = "other_holder", "wait";
    /// The caller gave the path away.
    HandedOff = "handed_off", "stop";
    /// There is no base, and the write would replace something.
    UnreadFile = "unread_file", "read";
    /// A whole-file write from a view of part of the file.
    PartialView = "partial_view", "read";
    /// The text puts back lines that someone else just changed.
    RevertsPeer = "reverts_peer", "redo";
    /// The write would break a JSON file, or the file's encoding lacks a character.
    InvalidContent = "invalid_content", "fix_call";
    /// The text to replace, or the target of a pointer, is not in the base.
    EditNotFound = "edit_not_found", "fix_call";
    /// The text to replace is in the base more than once.
    EditAmbiguous = "edit_ambiguous", "fix_call";
    /// The snapshot has expired, was dropped, or never was.
    SnapshotExpired = "snapshot_expired", "read";
    /// The snapshot does not hold the path.
    NotInSnapshot = "not_in_snapshot", "fix_call";
    /// The history does not hold the version.
    VersionGone = "version_gone", "read";
    /// The path leaves the root, is reserved, or is no regular file.
    InvalidPath = "invalid_path", "fix_call";
    /// The view is garbled, or is of another file or store.
    InvalidView = "invalid_view", "read";
    /// An argument is missing, unknown or wrong.
    InvalidArgument = "invalid_argument", "fix_call";
    /// The file is binary, or is UTF-8 with a bad byte, and the call needs text.
    NotText = "not_text", "stop";
    /// A limit was passed.
    TooLarge = "too_large", "fix_call";
    /// No message, task, packet, session, unit, output or agent has that id or name.
    NotFound = "not_found", "fix_call";
    /// The caller is no member, party or permitted sender.
    NotAllowed = "not_allowed", "stop";
    /// The task, unit or packet is not in a state that allows this.
    WrongState = "wrong_state", "stop";
    /// The caller does not have the task or unit, or no longer.
    LeaseLost = "lease_lost", "stop";
    /// The unit depends on others that are not completed.
    DependencyPending = "dependency_pending", "wait";
    /// The units depend on each other in a circle.
    DependencyCycle = "dependency_cycle", "fix_call";
    /// The session's time is up.
    SessionExpired = "session_expired", "stop";
    /// The output was not published in time.
    TimedOut = "timed_out", "wait";
    /// The work cannot be committed or taken back without another's, or may be another's.
    Entangled = "entangled", "stop";
    /// Git, or one of its hooks, did not make the commit.
    GitRefused = "git_refused", "stop";
    /// The store stayed locked, or another program is writing the file.
    Busy = "busy", "wait";
    /// A fault. Nothing was changed.
    IoError = "io_error", "stop";
    /// A fault, after which the write may or may not have landed.
    OutcomeUnknown = "outcome_unknown", "read";
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl Refusal {
    /// What to do next: `redo`, `read`, `reacquire`, `wait`, `fix_call` or `stop`.
    pub fn recover(&self) -> &'static str {
        match self.reason.recover() {
            "redo" if self.facts.view.is_none() && self.reason != Reason::RevertsPeer => "read",
            word => word,
        }
    }

    #[doc(hidden)]
    pub fn is_fault(&self) -> bool {
        matches!(self.reason, Reason::IoError | Reason::OutcomeUnknown)
    }

    /// Whether the very same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.reason.recover() == "wait"
    }

    #[doc(hidden)]
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), facts: Box::default() }
    }

    #[doc(hidden)]
    pub fn argument(detail: impl Into<String>) -> Self {
        Self::new(Reason::InvalidArgument, detail)
    }

    #[doc(hidden)]
    pub fn too_large(what: &str, limit: impl fmt::Display, unit: &str) -> Self {
        Self::new(Reason::TooLarge, format!("{what} is over the limit of {limit} {unit}."))
    }

    #[doc(hidden)]
    pub fn io(doing: impl fmt::Display, error: impl Into<io::Error>) -> Self {
        Self::new(Reason::IoError, format!("Cannot {doing}: {}.", error.into()))
    }

    #[doc(hidden)]
    pub fn at(mut self, path: &str) -> Self {
        self.facts.path = Some(path.to_owned());
        self
    }

    #[doc(hidden)]
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.facts.extra.insert(field.into(), serde_json::json!(value));
        self
    }

    /// The same fault, met after the point at which a write may have landed.
    #[doc(hidden)]
    pub fn unknown_outcome(self) -> Self {
        if self.reason == Reason::OutcomeUnknown {
            return self;
        }
        let detail =
            format!("{} The call may have taken effect: look before you go on.", self.detail);
        Self { reason: Reason::OutcomeUnknown, detail, ..self }
    }
}

impl Serialize for Refusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let facts = serde_json::to_value(&self.facts).map_err(serde::ser::Error::custom)?;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("reason", self.reason.as_str())?;
        map.serialize_entry("recover", self.recover())?;
        map.serialize_entry("retryable", &self.is_retryable())?;
        map.serialize_entry("detail", &self.detail)?;
        for (name, fact) in facts.as_object().into_iter().flatten() {
            map.serialize_entry(name, fact)?;
        }
        map.end()
    }
}

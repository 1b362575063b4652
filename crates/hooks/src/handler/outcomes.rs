//! What a hook finds to say, before it is put into words.

use std::path::PathBuf;

use engine::api::{Held, Notice, Refusal};
use protocol::{Act, Agent, Fate, GitAct, Means, Version};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

#[derive(Debug, Default)]
pub struct Told {
    /// For the model.
    pub reports: Vec<Report>,
    /// For the user.
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    pub agent: Agent,
    /// The gist of the command that is credited with the change.
    pub command: Option<SmolStr>,
}

#[derive(Debug)]
pub enum Report {
    /// Others changed a file since the agent read it. With the diff, it is up to date again.
    Changed {
        path: String,
        by: Vec<Author>,
        diff: Option<String>,
        is_layout: bool,
    },
    /// The agent's whole text was merged with what had changed while its own command ran.
    KeptInWrite {
        path: String,
        command: Option<SmolStr>,
        diff: Option<String>,
        is_layout: bool,
    },
    Lost(Loss),
    Claimed(Held),
    Git(GitNews),
    Notice(Notice),
}

/// What git has done to the agent's work, or the agent's git to others'. Commits are cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GitNews {
    Committed {
        commit: String,
        by: Agent,
        files: Vec<String>,
    },
    /// The agent's own commit has these others' work.
    TookAlong {
        commit: String,
        files: Vec<(String, Agent)>,
    },
    /// `None` is a detached HEAD.
    Switched {
        from: Option<String>,
        to: Option<String>,
        by: Agent,
    },
    Abandoned {
        commits: Vec<String>,
    },
    StashTaken {
        commit: String,
    },
    WorktreeRemoved {
        root: String,
    },
}

/// Why a git command may not run.
#[derive(Clone, Debug)]
pub struct GitDenial {
    pub act: GitAct,
    /// Files, commits or a branch, each with whose it is.
    pub at_stake: Vec<(String, Agent)>,
    /// What of the caller's own it was about: files, a branch, an entry of the stash, or a path.
    pub own: Vec<String>,
    /// The branch that it was to end on, and whether that is yet to be made.
    pub target: Option<(String, bool)>,
}

impl Report {
    pub fn losses(reports: &[Self]) -> impl Iterator<Item = &Loss> {
        reports.iter().filter_map(|it| if let Self::Lost(loss) = it { Some(loss) } else { None })
    }
}

/// Work that a later version dropped.
#[derive(Clone, Debug)]
pub struct Loss {
    pub path: String,
    pub by: Agent,
    pub author: Agent,
    /// The last version that has the work.
    pub version: Version,
    pub fate: Fate,
    pub means: Means,
    /// Some of the lines that are gone.
    pub lines: Vec<String>,
    /// Its author is a person or has ended, so the user hears of it instead.
    pub is_for_user: bool,
}

#[derive(Clone, Debug)]
pub enum Warning {
    /// The call ran though it could not be checked. What it may replace was copied to these places.
    Unchecked { cause: String, copies: Vec<PathBuf> },
    /// Git did not answer, so the tree was walked instead.
    WithoutGit(String),
    /// What commands do to these paths is not recorded.
    LeftOut(Vec<PathBuf>),
    /// A file that is discarded is too large for the history.
    SetAside { path: String, copy: PathBuf },
}

#[derive(Debug)]
pub enum Stopped {
    Conflicts {
        denied: Vec<Denied>,
        /// The files that the call would have deleted or discarded without harm.
        harmless: Vec<String>,
    },
    /// It could not be checked, for this reason.
    Doubt {
        cause: String,
        destroys: bool,
    },
    Git(GitDenial),
    /// It would remove the store without consent, or with what that is to keep of the call.
    RemovesStore,
    /// The hook has failed, and it would replace a file of which no copy could be made.
    Uncopied {
        cause: String,
    },
    /// It would discard a file of which no copy could be made.
    Unsaved {
        path: String,
        cause: String,
    },
    /// It would replace the bytes of a file that are not UTF-8. Our own edit can keep those of text.
    Garbles {
        path: String,
        is_text: bool,
    },
}

/// Why one file stops a call.
#[derive(Clone, Debug)]
pub struct Denied {
    /// Its reason, its path and the claim in the way.
    pub refusal: Refusal,
    pub act: Act,
    pub by: Vec<Author>,
    /// What the agent has to know in order to redo its write.
    pub diff: Option<String>,
    /// Some of the lines at stake.
    pub lines: Vec<String>,
    /// The agent now counts as having read the file.
    pub is_a_read: bool,
    /// Once the agent has read the file, it may delete it.
    pub reading_helps: bool,
    /// Only a hash of the file is kept.
    pub is_unsaved: bool,
    /// It is binary or too large, so reading it would not help.
    pub is_unreadable: bool,
    pub is_layout: bool,
    /// The change that it missed took its own work out of the file.
    pub took_own_work: bool,
}

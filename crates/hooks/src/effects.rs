//! What one call of a host's own tool does to files, as far as its arguments tell.

use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// Paths are absolute. A path has at most one write.
    pub writes: Vec<(PathBuf, Write)>,
    pub reads: Vec<(PathBuf, Lines)>,
    pub scripts: Vec<PathBuf>,
    /// It may write files that are not listed, as a formatter or a build does.
    pub opaque: bool,
    /// It goes on after the call has returned.
    pub background: bool,
    /// The arguments of each `writefence` command in it.
    pub own_commands: Vec<Vec<String>>,
    /// The gist of the command that matters most, such as `git stash`. It has no secrets.
    pub gist: Option<String>,
    /// It has git change the working tree, as a switch, a stash or a merge does.
    pub checks_out: bool,
    /// It has git take files in, so one that is as git has it need not have come from git.
    pub checks_in: bool,
    /// It has git bring in commits, as a pull does.
    pub merges_in: bool,
    /// It deletes or discards, and this is why not all that goes is listed.
    pub doubt: Option<String>,
    /// What it has git do to the index, commits, branches, the stash and worktrees, in order.
    pub git: Vec<GitStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GitStep {
    pub cwd: PathBuf,
    pub command: GitCommand,
}

/// No pathspecs stand for all files.
#[derive(Clone, Debug, PartialEq)]
pub enum GitCommand {
    Add {
        pathspecs: Vec<String>,
        is_tracked_only: bool,
    },
    /// It makes a commit, of the index if `takes_index`, and of what an [`GitCommand::Add`] before it has named.
    Commit {
        takes_index: bool,
        amends: bool,
    },
    /// It writes files that only its patch names.
    Apply,
    /// `target` may be a commit, or the first of the pathspecs.
    Reset {
        target: Option<String>,
        pathspecs: Vec<String>,
        unstages: bool,
    },
    /// It replays the commits that `upstream` lacks, or all. Unless it `is_forced`, only if they lag.
    Rebase {
        upstream: Option<String>,
        is_forced: bool,
    },
    /// It deletes the branch, or moves it `to` a commit.
    ResetBranch {
        name: String,
        to: Option<String>,
    },
    /// It changes the files to those of other commits, and may make commits of its own.
    Merge {
        revisions: Vec<String>,
        autostashes: bool,
    },
    /// Unless it `is_sure`, `to` may be a path.
    Switch {
        to: String,
        is_sure: bool,
    },
    PushStash,
    /// Without an `entry`, the newest.
    TakeStash {
        entry: Option<String>,
    },
    ClearStash,
    AddWorktree(PathBuf),
    RemoveWorktree(PathBuf),
}

impl Effects {
    pub fn destroyed(&self) -> impl Iterator<Item = &PathBuf> {
        let destroys = |write: &Write| matches!(write, Write::Delete | Write::Discard(_));
        self.writes.iter().filter(move |(_, write)| destroys(write)).map(|(path, _)| path)
    }
}

/// Which of git's copies takes a file's place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Head,
    Index,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// The whole file, as the model wrote it out.
    Text(String),
    /// The whole file, with what this other file holds before the call.
    CopyOf(PathBuf),
    /// The whole file, with the output of a program.
    Output,
    /// Parts of the file, starting from what it holds. The pairs of old and new text are given
    /// if they are known.
    Edits(Vec<(String, String)>),
    /// A file, or a folder with all that is in it.
    Delete,
    /// Git puts back what it has of a file or a folder, and uncommitted changes go.
    Discard(Source),
    /// A file or a folder moves to this path.
    MoveTo(PathBuf),
}

/// The lines of a file that the model is shown.
#[derive(Clone, Debug, PartialEq)]
pub enum Lines {
    /// Counted from 1. The end may lie past the file's.
    Range(RangeInclusive<usize>),
    Last(usize),
    /// Some part that cannot be told.
    Unknown,
}

impl Lines {
    pub const ALL: Self = Self::Range(1..=usize::MAX);
}

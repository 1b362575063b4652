//! One agent's work among others' in git: what can be committed or taken back alone, and which git
//! commands may run.

use crate::{Guard, Transition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Separation {
    Commit,
    Undo,
}

/// How the chosen work in one file is tied to the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ties {
    pub builds_on_rest: bool,
    pub is_built_on: bool,
    /// Some of it is as likely to be a rival's, and the caller has not asked for it all the same.
    pub is_contested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entanglement {
    BuildsOnRest,
    BuiltOn,
    Contested,
}

/// What a git command would do to a piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GitAct {
    Stage,
    Unstage,
    Commit,
    /// It puts uncommitted work into the stash for a while.
    Autostash,
    /// It replaces a commit, or leaves it on no branch.
    Rewrite,
    /// It takes the checkout off the branch that the work is for.
    Switch,
    /// It commits to a branch that someone else has put the checkout on.
    CommitOnBranch,
    /// It applies or drops an entry of the stash.
    TakeStash,
    /// The same for the newest entry, while the caller's own lies below that.
    TakeNewestStash,
    /// It adds an entry that a running command would take for its own.
    CoverStash,
    RemoveWorktree,
    /// From a linked worktree, it writes in another checkout. The owner is whoever made that.
    WriteElsewhere,
}

/// How the owner of that work stands to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kin {
    /// The caller, its parent, or one of its subagents.
    Own,
    PeerAtWork,
    /// A person, a program, or an agent that has ended.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GitVerdict {
    Pass,
    PointOut,
    Deny,
}

impl Transition {
    /// Work is committed from the bottom up, and taken back from the top down.
    pub fn judge_separation(&self, how: Separation, ties: Ties) -> Result<(), Entanglement> {
        match how {
            Separation::Commit if ties.builds_on_rest && self.guards(Guard::CommitNeedsItsBase) => {
                Err(Entanglement::BuildsOnRest)
            }
            Separation::Undo if ties.is_built_on && self.guards(Guard::UndoSparesDependents) => {
                Err(Entanglement::BuiltOn)
            }
            _ if ties.is_contested && self.guards(Guard::ContestedIsNotSeparated) => {
                Err(Entanglement::Contested)
            }
            _ => Ok(()),
        }
    }

    pub fn judge_git(&self, act: GitAct, owner: Kin) -> GitVerdict {
        let guard = match (act, owner) {
            (_, Kin::Own) => return GitVerdict::Pass,
            (GitAct::TakeNewestStash, _)
            | (GitAct::TakeStash | GitAct::CoverStash, Kin::PeerAtWork) => Guard::StashIsOwn,
            (GitAct::WriteElsewhere, _) => Guard::WritesStayInWorktree,
            // "Commit my changes" is an ordinary request.
            (GitAct::Commit, Kin::Other) if self.guards(Guard::PersonsWorkIsCommitted) => {
                return GitVerdict::PointOut;
            }
            (GitAct::Commit, _) => Guard::CommitSparesPeers,
            (_, Kin::Other) => return GitVerdict::Pass,
            (GitAct::Stage | GitAct::Unstage, _) => Guard::IndexSparesPeers,
            (GitAct::Rewrite, _) => Guard::HistorySparesPeers,
            (GitAct::Switch | GitAct::Autostash | GitAct::RemoveWorktree, _) => {
                Guard::TreeSparesPeers
            }
            (GitAct::CommitOnBranch, _) => Guard::BranchIsOwn,
        };
        if self.guards(guard) { GitVerdict::Deny } else { GitVerdict::Pass }
    }
}

//! Git among peers: what a command may do to others' work, and what an agent hears of its own.

mod follow;
mod guard;
mod parking;

use std::collections::BTreeSet;
use std::path::Path;

use backend::git::{Checkout, Repository};
use engine::api::Result;
use engine::store::digest;
use engine::{Engine, Mode, Txn, activity};
use protocol::{Agent, GitAct, GitVerdict, Kin};
use serde::{Deserialize, Serialize};

use super::open_calls::{changes_of, running_in};
use super::{GitNews, Hooks};
use crate::effects::{Effects, GitStep};

/// The repository as an agent's last hook found it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    stamp: Option<u64>,
    head: Option<String>,
    branch: Option<String>,
    /// The one that its work is for. A peer's switch does not change that.
    own_branch: Option<String>,
    /// It has switched to that branch, or committed on it.
    has_chosen: bool,
    has_written: bool,
    /// Its session began in this checkout.
    is_at_home: bool,
    newest_stash: Option<String>,
    own_stashes: Vec<String>,
    /// Shared files are out of a merge's way.
    has_parked: bool,
    /// The commit from which that merge starts.
    merges_from: Option<String>,
    /// It waits for a hook that the model hears.
    news: Vec<GitNews>,
}

/// Who is at work, and how each stands to the caller.
struct Peers {
    selves: Vec<Agent>,
    at_work: BTreeSet<Agent>,
}

impl Peers {
    fn of(txn: &Txn<'_>) -> Self {
        let selves = [txn.me()].into_iter().chain(txn.views().owner()).cloned().collect();
        Self { selves, at_work: activity::at_work_anywhere(txn) }
    }

    /// The work of a subagent that has ended is its parent's.
    fn kin(&self, owner: &Agent) -> Kin {
        let owner = if self.at_work.contains(owner) { owner.clone() } else { owner.family() };
        if self.selves.iter().any(|me| me.is_within(&owner) || owner.is_within(me)) {
            Kin::Own
        } else if self.at_work.contains(&owner) {
            Kin::PeerAtWork
        } else {
            Kin::Other
        }
    }

    fn is_alone(&self) -> bool {
        self.at_work.iter().all(|agent| self.kin(agent) == Kin::Own)
    }
}

/// The name under which a worktree's maker is noted.
fn worktree_id(top: &Path) -> String {
    let real = top.canonicalize().unwrap_or_else(|_| top.into());
    format!("{:x}", digest(real.as_os_str().as_encoded_bytes()))
}

fn short(commit: &str) -> String {
    const SHOWN: usize = 10;
    commit.chars().take(SHOWN).collect()
}

impl Hooks<'_> {
    /// A host's memory is not looked at as a repository.
    fn checkout(&self) -> Option<Checkout> {
        Checkout::of(self.context.tree().root().filter(|_| self.context.settings.only.is_none())?)
    }
}

/// Those that run in this worktree.
fn steps_in<'e>(git: &Checkout, effects: &'e Effects) -> Vec<&'e GitStep> {
    let is_here = |step: &&GitStep| {
        let repository = step.cwd.canonicalize().ok().and_then(|it| Repository::around(&it));
        repository.is_some_and(|it| it.top == git.repository.top)
    };
    effects.git.iter().filter(is_here).collect()
}

/// For git's own hook: the staged files with work that the commit may not take, and whose that is.
/// A person may commit what an agent has finished.
pub fn swept_by_commit(engine: &Engine) -> Result<Vec<(String, Agent)>> {
    let git = engine.backend().tree.root().and_then(Checkout::of).filter(|_| engine.has_store());
    let (Some(git), engine) = (git, &engine.deferring_notices()) else { return Ok(Vec::new()) };
    let peers = engine.run(Mode::ReadOnly, &|txn| {
        let mut peers = Peers::of(txn);
        let is_person = engine.host_identity().is_none() && *txn.me() == Agent::ANONYMOUS;
        let idle = activity::everywhere(txn).into_iter().filter(|it| is_person && it.about.is_idle);
        idle.for_each(|it| _ = peers.at_work.remove(&it.agent));
        // An agent's hook has judged it already, or the user has consented.
        let is_callers =
            |agent: &Agent| agent == txn.me() || (is_person && peers.at_work.len() == 1);
        let is_judged =
            running_in(txn, txn.checkout()).iter().any(|it| it.checks_in && is_callers(&it.agent));
        Ok(Some(peers).filter(|it| !it.is_alone() && !is_judged))
    })?;
    let Some(peers) = peers else { return Ok(Vec::new()) };
    let mut staged = git.staged()?;
    staged.retain(|path, _| {
        !engine.shared_paths().cover(path) && git.repository.unfinished_command().is_none()
    });
    let authors = changes_of(engine).authors_in_git(&staged)?;
    let all = authors
        .into_iter()
        .flat_map(|(path, authors)| authors.into_iter().map(move |it| (path.clone(), it)));
    let all: Vec<(String, Agent)> = all.collect();
    engine.run(Mode::ReadOnly, &|txn| {
        let is_denied =
            |agent| txn.protocol().judge_git(GitAct::Commit, peers.kin(agent)) == GitVerdict::Deny;
        Ok(all.iter().filter(|(_, agent)| is_denied(agent)).cloned().collect())
    })
}

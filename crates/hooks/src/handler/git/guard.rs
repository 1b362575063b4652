//! Finding whose work each step of a git command would touch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use backend::git::{Checkout, Difference, Repository};
use changes::Authors;
use changes::makers::Makers;
use engine::activity::{self, Activity};
use engine::api::Result;
use protocol::{Agent, GitAct, GitVerdict, Key, Kin};

use super::{Peers, Seen, short, steps_in, worktree_id};
use crate::effects::{Effects, GitCommand, GitStep, Write};
use crate::handler::activity::Progress;
use crate::handler::context::Context;
use crate::handler::open_calls::{changes_of, running_in};
use crate::handler::{GitDenial, GitNews, Hooks, Stopped, ToolCall};

/// Of the commits that a command would rewrite.
const COMMITS_CHECKED: &str = "--max-count=256";

impl Hooks<'_> {
    pub(in crate::handler) fn guard_git(&mut self, call: &ToolCall<'_>) -> Result<Option<Stopped>> {
        let (effects, cwd) = (call.effects, self.context.settings.cwd.as_deref());
        let is_elsewhere = cwd.is_some_and(|cwd| Some(cwd) != self.context.tree().root());
        self.activity.progress.git.has_written |= !effects.writes.is_empty();
        let is_relevant = !effects.git.is_empty() || (is_elsewhere && !effects.writes.is_empty());
        let Some(git) = is_relevant.then(|| self.checkout()).flatten() else { return Ok(None) };
        // What has happened until now is not this command's doing.
        self.follow_git(None);
        if effects.git.iter().any(|it| it.command == GitCommand::PushStash) {
            self.note_newest_stash(&git);
        }
        if call.is_consented {
            return Ok(None);
        }
        let (context, seen) = (&self.context, &self.activity.progress.git);
        let peers = context.snapshot(|txn| Ok(Peers::of(txn)))?;
        let mut guard =
            Guard { context, git: &git, peers, seen, effects, so_far: SoFar::default() };
        let denial = guard.denial();
        self.unstashes_others_work = guard.so_far.has_unstashed_others;
        match denial {
            Ok(Some(denial)) => {
                // The denial has said it.
                let is_told = denial.act == GitAct::CommitOnBranch;
                self.activity
                    .progress
                    .git
                    .news
                    .retain(|it| !(is_told && matches!(it, GitNews::Switched { .. })));
                Ok(Some(Stopped::Git(denial)))
            }
            Ok(None) => Ok(None),
            Err(fault) => {
                self.in_doubt(call, fault.detail.trim_end_matches('.').into(), false, &[])
            }
        }
    }
}

/// What the earlier steps of a command will have done.
#[derive(Default)]
struct SoFar {
    unstaged: BTreeSet<String>,
    has_committed: bool,
    has_switched: bool,
    stashes: usize,
    has_unstashed_others: bool,
    /// The index is not judged apart from a commit that follows.
    commits_later: bool,
}

struct Guard<'g> {
    context: &'g Context<'g>,
    git: &'g Checkout,
    peers: Peers,
    seen: &'g Seen,
    effects: &'g Effects,
    so_far: SoFar,
}

type Denial = Option<GitDenial>;
type Owned = Vec<(String, Agent)>;

impl Guard<'_> {
    fn denial(&mut self) -> Result<Denial> {
        if let Some(denial) = self.stray_write()?.or(self.removal()?) {
            return Ok(Some(denial));
        }
        let steps = steps_in(self.git, self.effects);
        for (index, step) in steps.iter().enumerate() {
            let commits = |it: &&GitStep| matches!(it.command, GitCommand::Commit { .. });
            self.so_far.commits_later = steps[index..].iter().any(commits);
            let is_harmless = self.peers.is_alone()
                && !matches!(step.command, GitCommand::PushStash | GitCommand::TakeStash { .. });
            if !is_harmless && let Some(denial) = self.step(step)? {
                return Ok(Some(denial));
            }
        }
        Ok(None)
    }

    fn judge(&self, act: GitAct, owned: Owned, own: Vec<String>) -> Result<Denial> {
        let at_stake: Owned = self.context.snapshot(|txn| {
            let is_denied =
                |owner| txn.protocol().judge_git(act, self.peers.kin(owner)) == GitVerdict::Deny;
            Ok(owned.iter().filter(|(_, owner)| is_denied(owner)).cloned().collect())
        })?;
        Ok((!at_stake.is_empty()).then_some(GitDenial { act, at_stake, own, target: None }))
    }

    fn judge_files(&self, act: GitAct, authors: Authors) -> Result<Denial> {
        let is_own =
            |authors: &BTreeSet<Agent>| authors.iter().all(|it| self.peers.kin(it) == Kin::Own);
        let own =
            authors.iter().filter(|(_, it)| is_own(it)).map(|(path, _)| path.clone()).collect();
        let owned =
            authors.iter().flat_map(|(path, all)| all.iter().map(|it| (path.clone(), it.clone())));
        self.judge(act, owned.collect(), own)
    }

    /// A shared file is everyone's. If git rejects the pathspecs, it will do so again.
    fn files(&self, cwd: &Path, pathspecs: &[String]) -> Result<BTreeMap<String, Difference>> {
        let mut files = match self
            .git
            .differences(cwd, &Vec::from_iter(pathspecs.iter().map(String::as_str)))
        {
            Err(backend::git::Fault::Failed(_)) if !pathspecs.is_empty() => BTreeMap::new(),
            differences => differences?.files,
        };
        files.retain(|path, it| {
            !self.context.key_of(path).is_shared() && !self.context.ignores(path) && !it.is_unmerged
        });
        Ok(files)
    }

    fn on_disk(&self, cwd: &Path, pathspecs: &[String], is_tracked_only: bool) -> Result<Authors> {
        let mut files = self.files(cwd, pathspecs)?;
        files.retain(|_, it| !is_tracked_only || it.head.is_some() || it.index.is_some());
        changes_of(&self.context.engine).authors_on_disk(&files)
    }

    fn staged(&self, cwd: &Path, pathspecs: &[String]) -> Result<Authors> {
        let mut files = self.files(cwd, pathspecs)?;
        files.retain(|path, _| !self.so_far.unstaged.contains(path));
        changes_of(&self.context.engine).authors_in_git(&files)
    }

    fn step(&mut self, GitStep { cwd, command }: &GitStep) -> Result<Denial> {
        let root = &self.git.root;
        match command {
            GitCommand::Add { pathspecs, is_tracked_only } => {
                let act = if self.so_far.commits_later { GitAct::Commit } else { GitAct::Stage };
                self.judge_files(act, self.on_disk(cwd, pathspecs, *is_tracked_only)?)
            }
            GitCommand::Commit { takes_index, amends } => self.commit(*takes_index, *amends),
            GitCommand::Reset { target, pathspecs, unstages } => {
                self.reset(cwd, target, pathspecs, *unstages)
            }
            GitCommand::Rebase { upstream: None, .. } => self.rewrite(&["HEAD"]),
            GitCommand::Rebase { upstream: Some(upstream), is_forced } => {
                let Some(upstream) = self.git.commit_named(upstream).unwrap_or(None) else {
                    return Ok(None);
                };
                let has_it =
                    self.git.word(&["merge-base", "--is-ancestor", &upstream, "HEAD"])?.is_some();
                if has_it && !is_forced {
                    Ok(None)
                } else {
                    self.rewrite(&["HEAD", "--not", &upstream])
                }
            }
            GitCommand::ResetBranch { name, to } => {
                let tip = self.git.commit_named(&format!("refs/heads/{name}")).unwrap_or(None);
                let (Some(tip), others) = (tip, format!("--exclude={name}")) else {
                    return Ok(None);
                };
                let to = to.as_ref().and_then(|it| self.git.commit_named(it).ok()?);
                self.rewrite(
                    &[
                        &[&tip, "--not", &others, "--branches", "--remotes"],
                        to.as_deref().as_slice(),
                    ]
                    .concat(),
                )
            }
            GitCommand::Merge { autostashes: true, .. } => {
                self.judge_files(GitAct::Autostash, self.on_disk(root, &[], true)?)
            }
            GitCommand::Switch { to, is_sure } => self.switch(to, *is_sure),
            GitCommand::PushStash => self.push_stash(),
            GitCommand::TakeStash { entry } => self.take_stash(entry.as_deref()),
            GitCommand::ClearStash => self.judge(GitAct::TakeStash, self.stash()?, Vec::new()),
            GitCommand::Apply
            | GitCommand::Merge { .. }
            | GitCommand::AddWorktree(_)
            | GitCommand::RemoveWorktree(_) => Ok(None),
        }
    }

    fn commit(&mut self, takes_index: bool, amends: bool) -> Result<Denial> {
        let is_first = !std::mem::replace(&mut self.so_far.has_committed, true);
        let mut denial = if self.so_far.has_switched { None } else { self.commit_on_branch()? };
        if denial.is_none() && amends && is_first {
            denial = self.rewrite(&["--max-count=1", "HEAD"])?;
        }
        // What a merge has staged is committed elsewhere.
        if denial.is_none() && takes_index && self.git.repository.unfinished_command().is_none() {
            denial = self.judge_files(GitAct::Commit, self.staged(&self.git.root, &[])?)?;
        }
        Ok(denial)
    }

    /// Of a switch by nobody known, the agent has to hear once.
    fn commit_on_branch(&self) -> Result<Denial> {
        let Seen { branch, own_branch, news, .. } = self.seen;
        let untold = news.iter().find_map(|it| match it {
            GitNews::Switched { from: Some(from), by, .. } if Some(from) != branch.as_ref() => {
                Some((from, by))
            }
            _ => None,
        });
        let (Some(branch), others) = (branch, self.others_here()?) else { return Ok(None) };
        let chose_it =
            |(_, it): &&(Agent, Seen)| it.has_chosen && it.own_branch.as_ref() == Some(branch);
        let (from, owners): (_, Vec<_>) =
            match (own_branch.as_ref().filter(|it| *it != branch), untold) {
                (Some(own), _) => (own, others.iter().filter(chose_it).collect()),
                (None, Some((from, _))) => (from, others.iter().collect()),
                (None, None) => return Ok(None),
            };
        let owned = owners.into_iter().map(|(agent, _)| (branch.clone(), agent.clone())).collect();
        self.judge(GitAct::CommitOnBranch, owned, vec![from.clone()])
    }

    fn reset(
        &mut self,
        cwd: &Path,
        target: &Option<String>,
        pathspecs: &[String],
        unstages: bool,
    ) -> Result<Denial> {
        let commit = target.as_ref().and_then(|it| self.git.commit_named(it).ok()?);
        let pathspecs: Vec<String> =
            target.iter().filter(|_| commit.is_none()).chain(pathspecs).cloned().collect();
        // After its own commit, the command counts back from that.
        let moves = commit.filter(|_| pathspecs.is_empty() && !self.so_far.has_committed);
        let denial =
            moves.map(|commit| self.rewrite(&["HEAD", "--not", &commit])).transpose()?.flatten();
        if denial.is_some() || !unstages {
            return Ok(denial);
        }
        let staged = self.staged(cwd, &pathspecs)?;
        self.so_far.unstaged.extend(staged.keys().cloned());
        self.judge_files(GitAct::Unstage, staged)
    }

    fn owners_of(&self, id: &str) -> Vec<Agent> {
        Makers::of(self.context.notes(), id).map_or(vec![Agent::OUTSIDE], |it| it.owners)
    }

    fn rewrite(&self, range: &[&str]) -> Result<Denial> {
        if self.seen.head.is_none() {
            return Ok(None);
        }
        let commits = self.git.lines(&[&["rev-list", COMMITS_CHECKED], range, &["--"]].concat())?;
        let owned =
            commits.iter().flat_map(|id| self.owners_of(id).into_iter().map(|it| (short(id), it)));
        self.judge(GitAct::Rewrite, owned.collect(), Vec::new())
    }

    /// The peers at work in this checkout.
    fn others_here(&self) -> Result<Vec<(Agent, Seen)>> {
        self.context.snapshot(|txn| {
            let all = activity::activities_in::<Progress>(txn, txn.checkout());
            let is_peer = |(agent, _): &(Agent, Activity<_>)| {
                self.peers.at_work.contains(agent) && self.peers.kin(agent) != Kin::Own
            };
            Ok(all.filter(is_peer).map(|(agent, it)| (agent, it.progress.git)).collect())
        })
    }

    fn switch(&mut self, to: &str, is_sure: bool) -> Result<Denial> {
        let remote = ["for-each-ref", "--count=1", &format!("refs/remotes/*/{to}")];
        let is_new = self.git.commit_named(to).unwrap_or(None).is_none()
            && self.git.lines(&remote)?.is_empty();
        let is_switch = is_sure || !is_new;
        self.so_far.has_switched |= is_switch;
        let branch = self.seen.branch.as_ref().filter(|it| *it != to && to != "HEAD");
        let Some(branch) = branch.filter(|_| is_switch) else { return Ok(None) };
        let mut owners: BTreeSet<Agent> =
            self.on_disk(&self.git.root, &[], false)?.into_values().flatten().collect();
        let mut others = self.others_here()?;
        // One whose work is for the other branch gains by the switch.
        owners.retain(|owner| {
            !others.iter().any(|(it, seen)| it == owner && seen.own_branch.as_deref() == Some(to))
        });
        others.retain(|(_, it)| it.has_chosen && it.own_branch.as_ref() == Some(branch));
        owners.extend(others.into_iter().map(|(agent, _)| agent));
        let owned = owners.into_iter().map(|agent| (branch.clone(), agent)).collect();
        Ok(self
            .judge(GitAct::Switch, owned, Vec::new())?
            .map(|it| GitDenial { target: Some((to.into(), is_new)), ..it }))
    }

    /// Each entry by the name that git knows it by, newest first.
    fn stash(&self) -> Result<Owned> {
        let ids = self.git.lines(&["stash", "list", "--format=%H"])?;
        let owners = ids.iter().flat_map(|id| self.owners_of(id).pop());
        Ok(owners.enumerate().map(|(at, owner)| (format!("stash@{{{at}}}"), owner)).collect())
    }

    fn push_stash(&mut self) -> Result<Denial> {
        // With nothing to save it makes no entry, and a `pop` after it takes another.
        let files = self.git.differences(&self.git.root, &[])?.files;
        let saves = files.values().any(|it| it.head.is_some() || it.index.is_some())
            || self
                .effects
                .writes
                .iter()
                .any(|(_, write)| !matches!(write, Write::Discard(_)) || !files.is_empty());
        self.so_far.stashes += usize::from(saves);
        let waiting: Owned = self.context.snapshot(|txn| {
            let calls = activity::checkouts(txn).into_iter().flat_map(|it| running_in(txn, it));
            let calls = calls.filter(|call| call.takes_newest_stash && saves);
            Ok(calls.map(|call| ("the stash".into(), call.agent)).collect())
        })?;
        self.judge(GitAct::CoverStash, waiting, Vec::new())
    }

    fn take_stash(&mut self, entry: Option<&str>) -> Result<Denial> {
        if self.so_far.stashes > 0 {
            self.so_far.stashes -= usize::from(entry.is_none());
            return Ok(None);
        }
        let all = self.stash()?;
        let own = all.iter().filter(|(_, owner)| self.peers.kin(owner) == Kin::Own);
        let own: Vec<String> = own.map(|(name, _)| name.clone()).take(1).collect();
        let act = if entry.is_none() && !own.is_empty() {
            GitAct::TakeNewestStash
        } else {
            GitAct::TakeStash
        };
        let taken = all.iter().filter(|(name, _)| name == entry.unwrap_or("stash@{0}"));
        self.so_far.has_unstashed_others |=
            taken.clone().any(|(_, it)| self.peers.kin(it) != Kin::Own);
        self.judge(act, taken.cloned().collect(), own)
    }

    fn removal(&self) -> Result<Denial> {
        let top = &self.git.repository.top;
        let holds_it = |path: &Path| path.canonicalize().is_ok_and(|it| top.starts_with(it));
        let by_git = |step: &GitStep| matches!(&step.command, GitCommand::RemoveWorktree(path) if holds_it(path));
        let removes = |(path, write): &(_, Write)| {
            matches!(write, Write::Delete | Write::MoveTo(_))
                && holds_it(path as &std::path::PathBuf)
        };
        if !self.git.repository.is_linked()
            || !(self.effects.git.iter().any(by_git) || self.effects.writes.iter().any(removes))
        {
            return Ok(None);
        }
        // One that has only looked in from another checkout loses nothing.
        let settled =
            self.others_here()?.into_iter().filter(|(_, it)| it.has_written || it.is_at_home);
        let owned = settled.map(|(agent, _)| (top.display().to_string(), agent)).collect();
        self.judge(GitAct::RemoveWorktree, owned, Vec::new())
    }

    /// What git ignores, or what is shared, has no twin that it could be mistaken for.
    fn stray_write(&self) -> Result<Denial> {
        let here = &self.git.repository;
        let cwd = self.context.settings.cwd.as_ref().and_then(|it| it.canonicalize().ok());
        let is_sibling = |it: &Repository| {
            it.is_linked()
                && it.top != here.top
                && Some(&it.common) == here.common.canonicalize().ok().as_ref()
        };
        let Some(own) = cwd.and_then(|cwd| Repository::around(&cwd)).filter(is_sibling) else {
            return Ok(None);
        };
        let writes =
            self.effects.writes.iter().filter(|(_, write)| !matches!(write, Write::Discard(_)));
        let mut keys = writes.filter_map(|(path, _)| self.context.guarded(path));
        let is_stray = |key: &Key| {
            let is_in_worktree = Repository::around(&self.git.root.join(&*key.path))
                .is_some_and(|it| it.top != here.top);
            !key.is_shared()
                && key.path != Key::ROOT_PATH
                && !is_in_worktree
                && !self.context.disk().is_ignored_by_git(&key.path)
        };
        let Some(file) = keys.find(is_stray).map(|key| self.git.root.join(&*key.path)) else {
            return Ok(None);
        };
        let twin =
            own.top.join(file.strip_prefix(&here.top).unwrap_or(&file)).display().to_string();
        let owned = self
            .owners_of(&worktree_id(&here.top))
            .into_iter()
            .map(|it| (file.display().to_string(), it));
        self.judge(GitAct::WriteElsewhere, owned.collect(), vec![twin])
    }
}

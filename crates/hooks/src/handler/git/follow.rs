//! Noting what an agent's own git commands made, and finding out what others' did to its work.

use backend::git::Checkout;
use changes::api::Work;
use changes::makers::Makers;
use engine::activity::{self, Place};
use engine::api::Result;
use engine::store::digest;
use protocol::{Agent, GitAct, GitVerdict, Span};

use super::{Peers, short, steps_in, worktree_id};
use crate::effects::{Effects, GitCommand};
use crate::handler::activity::Progress;
use crate::handler::open_calls::changes_of;
use crate::handler::{GitNews, Hooks, Report};

/// The newest moves of HEAD, and the commits, that are looked at.
const MOST_COMMITS: &str = "--max-count=64";
/// Of a commit, those whose authors are found out.
const MOST_FILES: usize = 256;
const MOST_NEWS: usize = 8;
/// A peer's git command gets this long to end and to say what it made.
const PEERS_COMMAND: Span = Span::seconds(30);

/// One entry of HEAD's reflog.
struct Move {
    commit: String,
    /// Such as `commit (amend): Fix`.
    subject: String,
}

impl Move {
    /// Whether it took files from the working tree.
    fn is_commit(&self) -> bool {
        self.subject.starts_with("commit") && !self.subject.starts_with("commit (merge)")
    }

    fn makes_commit(&self) -> bool {
        let verb = self.subject.split(':').next().unwrap_or_default();
        let is_replay = ["(pick)", "(reword)", "(squash)", "(fixup)", "(edit)", "(continue)"]
            .iter()
            .any(|it| verb.ends_with(it));
        is_replay
            || ["commit", "cherry-pick", "revert", "am"].iter().any(|it| verb.starts_with(it))
            || self.subject.contains(": Merge made")
    }
}

impl Hooks<'_> {
    /// `own` is the call that has just run. If git does not answer, the next hook asks again.
    pub(in crate::handler) fn follow_git(&mut self, own: Option<&Effects>) {
        let Some(git) = self.checkout() else { return };
        let steps = own.map(|effects| steps_in(&git, effects)).unwrap_or_default();
        let commands: Vec<&GitCommand> = steps.into_iter().map(|step| &step.command).collect();
        let (stamp, may_be_own) = (git.repository.stamp(), own.is_some_and(|it| it.opaque));
        let has_changed = self.activity.progress.git.stamp != Some(stamp) || !commands.is_empty();
        let is_peers = |hooks: &Self| {
            let mut calls = hooks.calls().of_others().into_iter();
            calls.any(|it| {
                (it.checks_in || it.checks_out)
                    && hooks.context.now.distance(it.began) < PEERS_COMMAND
            })
        };
        if has_changed
            && (!commands.is_empty() || !is_peers(self))
            && self.look_at(&git, &commands, may_be_own).is_ok()
        {
            self.activity.progress.git.stamp = Some(stamp);
        } else if !self.activity.is_newer_than(&self.saved_activity) {
            return;
        }
        let (seen, checkout) = (&self.activity.progress.git, self.context.checkout);
        let place = Place {
            checkout,
            root: git.root,
            head: seen.head.clone(),
            branch: seen.branch.clone(),
        };
        place.save(self.context.notes());
    }

    fn look_at(&mut self, git: &Checkout, own: &[&GitCommand], may_be_own: bool) -> Result<()> {
        let (head, mut news) = (git.commit_named("HEAD")?, Vec::new());
        let branch = match git.repository.branch() {
            None => git.word(&["symbolic-ref", "--quiet", "--short", "HEAD"])?,
            branch => branch,
        };
        let before = self.activity.progress.git.clone();
        let does = |is_it: fn(&GitCommand) -> bool| own.iter().any(|it| is_it(it));
        let commits = does(|it| matches!(it, GitCommand::Commit { .. } | GitCommand::Merge { .. }));
        if before.stamp.is_some() && head.is_some() && head != before.head {
            let moves = moves_since(git, before.head.as_deref())?;
            let peers = self.context.snapshot(|txn| Ok(Peers::of(txn)))?;
            match commits {
                true => news.extend(self.note_own_commits(git, &moves, &peers)?),
                // A script of a lone agent is likelier to have committed than a person meanwhile.
                false if !own.is_empty() || (may_be_own && peers.is_alone()) => {}
                false => news.extend(self.others_commits(git, &moves, before.head.as_deref())?),
            }
        }
        let stashes = does(|it| {
            matches!(
                it,
                GitCommand::PushStash | GitCommand::TakeStash { .. } | GitCommand::ClearStash
            )
        });
        if stashes || !before.own_stashes.is_empty() {
            news.extend(self.follow_stash(git, branch.as_deref(), own)?);
        }
        for command in own {
            if let GitCommand::AddWorktree(path) = command {
                self.note_as_own(&worktree_id(path));
            }
        }
        let switches = does(|it| matches!(it, GitCommand::Switch { .. }))
            && (branch != before.branch
                || own.iter().any(
                    |it| matches!(it, GitCommand::Switch { to, .. } if Some(to) == branch.as_ref()),
                ));
        let is_own_doing = switches
            || does(|it| matches!(it, GitCommand::Commit { .. } | GitCommand::Merge { .. }))
                && head != before.head;
        let has_stake = before.stamp.is_some() && (before.has_written || before.has_chosen);
        let by = if branch != before.branch && !is_own_doing && own.is_empty() && has_stake {
            Some(self.switcher(&branch)?)
        } else {
            None
        };
        // A subagent follows its parent, and the other way round.
        let me = &self.context.me;
        let by = by.filter(|it| !it.is_within(me) && !me.is_within(it));
        let seen = &mut self.activity.progress.git;
        if is_own_doing
            || (branch != before.branch || before.stamp.is_none())
                && by.as_ref().is_none_or(|it| *it == Agent::OUTSIDE)
        {
            (seen.own_branch, seen.has_chosen) = (branch.clone(), is_own_doing);
        }
        news.extend(by.map(|by| GitNews::Switched { from: before.branch, to: branch.clone(), by }));
        (seen.head, seen.branch) = (head, branch);
        seen.news.extend(news);
        seen.news.drain(..seen.news.len().saturating_sub(MOST_NEWS));
        Ok(())
    }

    fn note_as_own(&self, id: &str) {
        let me = self.context.me.clone();
        Makers { by: me.clone(), owners: vec![me] }.save(self.context.notes(), id);
    }

    fn switcher(&self, branch: &Option<String>) -> Result<Agent> {
        self.context.snapshot(|txn| {
            let mut all = activity::activities_in::<Progress>(txn, txn.checkout());
            let has_chosen = |it: &Progress| {
                it.git.has_chosen && it.git.own_branch == *branch && it.git.branch == *branch
            };
            let found = all.find(|(agent, it)| {
                agent != txn.me() && it.is_at_work(txn.now()) && has_chosen(&it.progress)
            });
            Ok(found.map_or(Agent::OUTSIDE, |(agent, _)| agent))
        })
    }

    /// Each file of a commit with each who had uncommitted work in it.
    fn work_in(&self, git: &Checkout, commit: &str, before: &str) -> Result<Vec<(String, Agent)>> {
        let mut files = git.changed(before, commit)?;
        files.retain(|path, _| !self.context.key_of(path).is_shared());
        let files = files.into_iter().take(MOST_FILES).collect();
        let authors = changes_of(&self.context.engine).authors_in_git(&files)?.into_iter();
        Ok(authors
            .flat_map(|(path, all)| all.into_iter().map(move |it| (path.clone(), it)))
            .collect())
    }

    fn note_own_commits(
        &self,
        git: &Checkout,
        moves: &[Move],
        peers: &Peers,
    ) -> Result<Vec<GitNews>> {
        let mut news = Vec::new();
        for pair in moves.windows(2).filter(|it| it[0].makes_commit()) {
            let (made, before) = (&pair[0], &pair[1].commit);
            if Makers::of(self.context.notes(), &made.commit).is_some() {
                continue;
            }
            self.note_as_own(&made.commit);
            if made.is_commit() && !before.is_empty() && news.is_empty() {
                let mut files = self.work_in(git, &made.commit, before)?;
                let verdicts: Vec<GitVerdict> = self.context.snapshot(|txn| {
                    Ok(files
                        .iter()
                        .map(|(_, it)| txn.protocol().judge_git(GitAct::Commit, peers.kin(it)))
                        .collect())
                })?;
                let mut verdicts = verdicts.into_iter();
                files.retain(|_| verdicts.next() != Some(GitVerdict::Pass));
                news.extend(
                    (!files.is_empty())
                        .then(|| GitNews::TookAlong { commit: short(&made.commit), files }),
                );
            }
        }
        Ok(news)
    }

    fn others_commits(
        &self,
        git: &Checkout,
        moves: &[Move],
        old_head: Option<&str>,
    ) -> Result<Vec<GitNews>> {
        let (me, notes, mut news) = (&self.context.me, self.context.notes(), Vec::new());
        for pair in moves
            .windows(2)
            .filter(|it| it[0].is_commit() && !it[1].commit.is_empty())
            .take(MOST_NEWS)
        {
            let (commit, makers) = (&pair[0].commit, Makers::of(notes, &pair[0].commit));
            let by = makers.as_ref().map_or(Agent::OUTSIDE, |it| it.by.clone());
            if by != *me && !self.context.is_out_of_time() {
                let work = self.work_in(git, commit, &pair[1].commit)?.into_iter();
                let mut files: Vec<String> =
                    work.filter(|(_, it)| it.is_within(me)).map(|(path, _)| path).collect();
                files.dedup();
                news.extend((!files.is_empty()).then(|| GitNews::Committed {
                    commit: short(commit),
                    by,
                    files,
                }));
            }
        }
        let kept = ["--not", "--branches", "--remotes", "--tags", "HEAD", "--"];
        let gone =
            old_head.map(|old| git.lines(&[&["rev-list", MOST_COMMITS, old][..], &kept].concat()));
        let is_own = |id: &&String| {
            Makers::of(notes, id).is_some_and(|it| it.owners.iter().any(|it| it.is_within(me)))
        };
        let commits: Vec<String> =
            gone.transpose()?.iter().flatten().rev().filter(is_own).map(|it| short(it)).collect();
        news.extend((!commits.is_empty()).then_some(GitNews::Abandoned { commits }));
        Ok(news)
    }

    /// All worktrees have one stash, so an entry is the agent's only if it was made on its branch.
    fn follow_stash(
        &mut self,
        git: &Checkout,
        branch: Option<&str>,
        own: &[&GitCommand],
    ) -> Result<Vec<GitNews>> {
        let list = git.lines(&["stash", "list", "--format=%H %gs"])?;
        let entries: Vec<(&str, &str)> =
            list.iter().filter_map(|line| line.split_once(' ')).collect();
        let place = format!("n {}:", branch.unwrap_or("(no branch)"));
        let newest = self.activity.progress.git.newest_stash.clone();
        let mut new = entries.iter().take_while(|(id, _)| Some(*id) != newest.as_deref());
        let made = new.find(|(id, subject)| {
            // The same work, stashed twice within a second, gets the same id.
            let makers = Makers::of(self.context.notes(), id);
            subject.contains(&place) && makers.is_none_or(|it| it.by == self.context.me)
        });
        let made =
            made.filter(|_| own.contains(&&GitCommand::PushStash)).map(|(id, _)| id.to_string());
        made.iter().for_each(|id| self.note_as_own(id));
        let stashes = &mut self.activity.progress.git.own_stashes;
        let gone: Vec<String> =
            stashes.extract_if(.., |id| !entries.iter().any(|(it, _)| it == id)).collect();
        stashes.extend(made);
        let takes = own
            .iter()
            .any(|it| matches!(it, GitCommand::TakeStash { .. } | GitCommand::ClearStash));
        Ok(gone
            .iter()
            .filter(|_| !takes)
            .map(|id| GitNews::StashTaken { commit: short(id) })
            .collect())
    }

    /// Before a push, so that the new entry can be told from those that were there.
    pub(super) fn note_newest_stash(&mut self, git: &Checkout) {
        self.activity.progress.git.newest_stash = git.commit_named("refs/stash").unwrap_or(None);
    }

    pub(in crate::handler) fn find_removed_worktrees(&mut self) {
        self.activity.progress.git.is_at_home = true;
        let (warned, notes) = (&mut self.activity.progress.warned, self.context.notes());
        let was_there = |place: &Place| {
            crate::handler::Activity::load(notes, place.checkout, &self.context.stable_name)
                .progress
                .git
                .has_written
        };
        let mut places = Place::all(notes);
        places.retain(|it| {
            !it.root.exists()
                && was_there(it)
                && warned.insert(digest(&it.checkout.0.to_be_bytes()))
        });
        let own = || changes_of(&self.context.engine).list(&Work::default().by(&self.context.me.0));
        for work in
            (!places.is_empty()).then(own).into_iter().flatten().flatten().filter(|it| it.removed)
        {
            self.activity.progress.git.news.push(GitNews::WorktreeRemoved { root: work.worktree });
        }
    }

    pub(in crate::handler) fn take_git_news(&mut self) -> impl Iterator<Item = Report> + use<> {
        std::mem::take(&mut self.activity.progress.git.news).into_iter().map(Report::Git)
    }
}

/// Newest first, and ending with where HEAD was before them: an empty id if that was nowhere.
fn moves_since(git: &Checkout, old_head: Option<&str>) -> Result<Vec<Move>> {
    let log = git.lines(&[
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        MOST_COMMITS,
        "--format=%H %gs",
        "HEAD",
        "--",
    ])?;
    let entries = log.iter().filter_map(|line| line.split_once(' '));
    let mut moves: Vec<Move> = entries
        .map(|(commit, subject)| Move { commit: commit.into(), subject: subject.into() })
        .collect();
    match moves.iter().position(|it| Some(it.commit.as_str()) == old_head) {
        Some(last) => moves.truncate(last + 1),
        None => moves.push(Move { commit: String::new(), subject: String::new() }),
    }
    Ok(moves)
}

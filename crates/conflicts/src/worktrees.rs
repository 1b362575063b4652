//! A repository's worktrees: whose work each has, and whether that still counts.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use backend::git::{self, Checkout, Region, Worktree};
use backend::local::roots;
use engine::activity;
use engine::api::{Refusal, Result};
use protocol::Agent;

use crate::api::{Hunk, Side};
use crate::definitions::NEWEST;
use crate::{ABANDONED_AFTER, Lookout};

const WORKTREES: &str = "worktrees";
const MERGE_BASES: &str = "merge-bases";
/// The newest versions of a file, whose authors are named.
const VERSIONS_READ: usize = 8;
const MOST_AGENTS: usize = 3;

pub struct Worktrees<'l> {
    pub lookout: &'l Lookout<'l>,
    pub git: &'l Checkout,
    /// The caller's own comes first.
    pub all: Vec<Worktree>,
    default_branch: OnceCell<Option<(String, String)>>,
}

pub fn hunks(regions: Vec<Region>) -> Vec<Hunk> {
    regions.into_iter().map(|Region { line, sides }| Hunk { line, sides }).collect()
}

impl<'l> Worktrees<'l> {
    pub fn of(lookout: &'l Lookout<'l>, git: &'l Checkout) -> Result<Self> {
        // Git takes longer to list them than all the rest of a comparison does.
        let (notes, stamp) = (&lookout.engine.backend().notes, git.repository.worktrees_stamp());
        let known =
            notes.get(WORKTREES, "all").and_then(|it| serde_json::from_slice::<(u64, _)>(&it).ok());
        let mut all: Vec<Worktree> = match known {
            Some((known, all)) if known == stamp => all,
            _ => {
                let all = git.worktrees()?;
                let note =
                    serde_json::to_vec(&(stamp, &all)).ok().filter(|_| lookout.engine.has_store());
                note.inspect(|it| notes.put(WORKTREES, "all", it));
                all
            }
        };
        all.retain(|it| it.top.is_dir());
        all.sort_by_key(|it| it.top != git.repository.top);
        Ok(Self { lookout, git, all, default_branch: OnceCell::new() })
    }

    pub fn is_own(&self, worktree: &Worktree) -> bool {
        worktree.top == self.git.repository.top
    }

    pub fn root_of(&self, worktree: &Worktree) -> PathBuf {
        let below = self.git.root.strip_prefix(&self.git.repository.top).into_iter().flatten();
        worktree.top.iter().chain(below).collect()
    }

    /// Its name and its commit.
    pub fn default_branch(&self) -> Option<&(String, String)> {
        self.default_branch.get_or_init(|| self.git.default_branch().ok()?).as_ref()
    }

    /// `None` if they have no commit in common.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let (notes, name) = (&self.lookout.engine.backend().notes, format!("{one}-{other}"));
        let known = (one == other)
            .then(|| one.into())
            .or_else(|| String::from_utf8(notes.get(MERGE_BASES, &name)?).ok());
        if known.is_some() {
            return Ok(known);
        }
        let base = self.git.word(&["merge-base", one, other])?;
        base.iter()
            .filter(|_| self.lookout.engine.has_store())
            .for_each(|it| notes.put(MERGE_BASES, &name, it.as_bytes()));
        Ok(base)
    }

    pub fn text_at(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(git::texts(&self.git.root, [(commit, path)].into_iter())?.pop().flatten())
    }

    pub fn is_default(&self, worktree: &Worktree) -> bool {
        self.default_branch().is_some_and(|(name, _)| worktree.branch.as_ref() == Some(name))
    }

    /// Not if its version of the file is abandoned, or is in the default branch already. That
    /// cannot be if it conflicts `with_default`.
    pub fn counts(&self, worktree: &Worktree, path: &str, with_default: bool) -> Result<bool> {
        let (default, is_default) = (self.default_branch(), self.is_default(worktree));
        let commits = [&worktree.head].into_iter().chain(default.map(|(_, commit)| commit));
        let texts = git::texts(&self.git.root, commits.map(|it| (it.as_str(), path)))?;
        let file = self.root_of(worktree).join(path);
        let text = crate::lines::read(&file);
        let holds =
            |at: usize| texts.get(at).is_some_and(|it| crate::lines::is_checkout_of(&text, it));
        // A file that it lacks may be one of its changed ones, under another side's new name.
        let is_clean = || self.git.differences(&worktree.top, &[]).map(|it| it.files.is_empty());
        let is_committed = || Ok::<_, Refusal>(holds(0) && (text.is_some() || is_clean()?));
        if let Some((_, commit)) = default.filter(|_| !is_default)
            && ((holds(1) && text.is_some() && !with_default)
                || (is_committed()? && self.is_merged(worktree, path, commit)?))
        {
            return Ok(false);
        }
        let is_recent = |time: SystemTime| {
            !time.elapsed().is_ok_and(|it| it > Duration::from_millis(ABANDONED_AFTER.0))
        };
        let touched = || file.ancestors().find_map(|it| it.metadata().ok()?.modified().ok());
        let committed = || {
            let seconds = self.git.word(&[
                "show",
                "--no-patch",
                "--no-show-signature",
                "--format=%ct",
                &worktree.head,
            ]);
            UNIX_EPOCH.checked_add(Duration::from_secs(seconds.ok()??.parse().ok()?))
        };
        Ok(is_default
            || self.is_own(worktree)
            || (!holds(0) && touched().is_some_and(is_recent))
            || committed().is_some_and(is_recent)
            || self.has_agent_at_work(worktree)?)
    }

    /// As a commit, or squashed.
    fn is_merged(&self, worktree: &Worktree, path: &str, default: &str) -> Result<bool> {
        let head = &worktree.head;
        let Some(base) = self.merge_base(head, default)? else { return Ok(false) };
        let object = format!("--find-object={head}:./{path}");
        let range = format!("{head}..{default}");
        let has_had_it = || {
            self.git.word(&[
                "log",
                "-1",
                "--format=%H",
                &object,
                &range,
                "--",
                &format!(":(literal){path}"),
            ])
        };
        let is_changed =
            || Ok::<_, Refusal>(self.text_at(&base, path)? != self.text_at(head, path)?);
        Ok(base == *head
            || (has_had_it().is_ok_and(|it| it.is_some_and(|it| !it.is_empty())) && is_changed()?))
    }

    fn has_agent_at_work(&self, worktree: &Worktree) -> Result<bool> {
        let checkout =
            roots::checkout_at(&self.root_of(worktree)).filter(|_| self.lookout.engine.has_store());
        let is_there = |txn: &mut engine::Txn<'_>| {
            Ok(activity::everywhere(txn)
                .iter()
                .any(|it| it.is_at_work && Some(it.checkout) == checkout))
        };
        checkout.map_or(Ok(false), |_| self.lookout.engine.look(is_there))
    }

    pub fn side(&self, worktree: &Worktree, path: &str) -> Result<Side> {
        let (root, engine) = (self.root_of(worktree), self.lookout.engine);
        let key = roots::checkout_at(&root)
            .filter(|_| engine.has_store())
            .map(|it| engine.key_in(it, path));
        let revisions = key.map(|key| {
            self.lookout.engine.look(|txn| txn.history().revisions(&key, NEWEST, VERSIONS_READ))
        });
        let mut agents: Vec<Agent> = Vec::new();
        for (_, revision) in revisions.transpose()?.into_iter().flatten() {
            let is_gits = revision.credit.is_some_and(|it| it.is_from_git);
            if !revision.author.is_reserved() && !is_gits && !agents.contains(&revision.author) {
                agents.push(revision.author);
            }
        }
        Ok(Side {
            agents: agents.iter().take(MOST_AGENTS).map(Agent::to_string).collect(),
            exists: root.join(path).is_file(),
            worktree: Some(root.to_string_lossy().into()),
            branch: worktree.branch.clone(),
        })
    }
}

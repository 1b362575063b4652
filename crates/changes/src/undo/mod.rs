//! Taking back some steps, and keeping all others.

mod extent;
mod index;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use engine::api::{Reason, Refusal, Result};
use engine::history::{Keyframes, with_executable};
use engine::ops::{self, Reversal};
use engine::store::digest;
use engine::{Attempt, Txn};
use merge::authorship::Means;
use protocol::{Content, Key, Separation, as_bytes};

use crate::Changes;
use crate::api::{Extent, Undo, Undone, UndoneFile};
use crate::choice::{Choice, listed};
use crate::file_work::FileWork;
use crate::site::Site;
use extent::Taken;

/// How often it starts over because a file has changed meanwhile.
const MOST_ROUNDS: usize = 5;
/// Of the diffs of one dry run together.
const DIFF_CHARS: usize = 300_000;
const CONTEXT_LINES: usize = 3;
const USUAL_MODE: u32 = 0o644;

#[derive(Default)]
struct Plan {
    reversals: Vec<Reversal>,
    files: Vec<UndoneFile>,
    /// The files that cannot come back while another is where they, or their folders, were.
    blocked: Vec<String>,
    diff_chars: usize,
}

impl Changes<'_> {
    pub fn undo(&self, undo: &Undo) -> Result<Undone> {
        let mut choice = self.choice(&undo.work, true)?;
        let has_work = |site: &Site| {
            let taken = self.taken(site, &choice, undo.extent)?;
            Ok(!self.plan(site, &taken, false)?.reversals.is_empty())
        };
        let site = self.site_of(&undo.work, has_work)?;
        if let Some(open) = self.opener_for(&site)? {
            let there = Changes { engine: &open(&site.root)?, ..*self };
            let undone = there.undo(&Undo { work: choice.as_work_in(&site), ..undo.clone() })?;
            return Ok(Undone { is_elsewhere: true, ..undone });
        }
        if let Extent::Event(id) = undo.extent {
            choice.agents = vec![self.event(&site, id)?.agent];
        }
        let mut rounds = 1..MOST_ROUNDS;
        loop {
            match self.try_to_undo(&site, &choice, undo) {
                Err(it)
                    if it.reason == Reason::StaleView
                        && undo.plan.is_none()
                        && rounds.next().is_some() => {}
                undone => return undone,
            }
        }
    }

    fn try_to_undo(&self, site: &Site, choice: &Choice, undo: &Undo) -> Result<Undone> {
        let taken = self.taken(site, choice, undo.extent)?;
        let parts = taken
            .files
            .iter()
            .filter_map(|file| Some((file, file.part(|step| taken.has(file, step))?)));
        let parts: Vec<_> = parts.collect();
        self.check_separation(Separation::Undo, choice, &parts, |file, step| {
            taken.has(file, step)
        })?;
        let Plan { reversals, files, blocked, .. } = self.plan(site, &taken, undo.dry_run)?;
        if reversals.is_empty() && !blocked.is_empty() {
            let detail = format!("Another file or a folder is in the way of {}.", listed(&blocked));
            return Err(Refusal::new(Reason::WrongState, detail));
        }
        if reversals.is_empty() {
            return Err(taken.nothing(choice, undo.extent));
        }
        let facts =
            reversals.iter().map(|it| (&it.key, it.old, Content::of(as_bytes(&it.new)), it.mode));
        let plan = format!("{:x}", digest(format!("{:?}", Vec::from_iter(facts)).as_bytes()));
        if undo.plan.as_ref().is_some_and(|agreed| *agreed != plan) {
            return Err(Refusal::new(
                Reason::StaleView,
                "The files have changed since this was shown.",
            ));
        }
        let note = match undo.extent {
            Extent::Event(id) => format!("of event {id}"),
            _ => format!("of work by {}", choice.names().join(", ")),
        };
        let unstaged = self.index_without(site, &taken)?;
        let event = ops::write_undo(self.engine, &reversals, &note, undo.dry_run)?;
        for gone in reversals.iter().filter(|it| it.new.is_none() && !undo.dry_run) {
            // As git does.
            let folders = Path::new(gone.key.path.as_str()).ancestors().skip(1);
            let mut folders = folders.take_while(|it| !it.as_os_str().is_empty());
            _ = folders.try_for_each(|folder| std::fs::remove_dir(site.root.join(folder)));
        }
        let still_staged = if undo.dry_run { Vec::new() } else { self.unstage(site, unstaged) };
        Ok(Undone {
            blocked,
            still_staged,
            by: choice.names(),
            worktree: site.root.to_string_lossy().into(),
            files,
            left: taken.left,
            dry_run: undo.dry_run,
            event: Some(event).filter(|_| !undo.dry_run),
            plan,
            is_elsewhere: false,
        })
    }

    fn plan(&self, site: &Site, taken: &Taken, shows_diffs: bool) -> Result<Plan> {
        self.recall(|txn| {
            let mut plan =
                Plan { diff_chars: if shows_diffs { DIFF_CHARS } else { 0 }, ..Plan::default() };
            for file in &taken.files {
                let is_taken = |step| taken.has(file, step);
                if !(0..file.steps.len()).any(is_taken) {
                    continue;
                }
                if is_blocked(site, file) {
                    plan.blocked.extend(file.part(is_taken).map(|it| it.path));
                } else {
                    let uncommitted = uncommitted_reversals(site, file, &is_taken);
                    plan.add(txn, file, &is_taken, &uncommitted)?;
                }
            }
            Ok(plan)
        })
    }
}

fn is_blocked(site: &Site, file: &FileWork) -> bool {
    let path = Path::new(file.path());
    !file.newest().content.exists()
        && (site.root.join(path).is_dir()
            || path.ancestors().any(|it| site.root.join(it).is_file()))
}

/// The taken steps that only removed others' work, or put back what they had removed, and that no
/// commit has made final.
fn uncommitted_reversals(
    site: &Site,
    file: &FileWork,
    is_taken: &dyn Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let reversals = file.work.reversals(is_taken);
    let git = site.git.as_ref().filter(|_| !reversals.is_empty());
    let Ok(committed) = git.map_or(Ok(Vec::new()), |git| git.committed_texts(file.path())) else {
        return BTreeSet::new();
    };
    let texts: Vec<String> = committed.iter().filter_map(|text| merge::plain(text)).collect();
    let is_open = |(step, deleted): &(&usize, &Vec<&str>)| {
        let (before, link) = (&file.steps[**step - 1], &file.steps[**step]);
        let is_repeat = file.steps[..**step].iter().any(|it| it.content == link.content);
        let had_them = |text: &String| {
            let lines: HashSet<&str> = text.lines().collect();
            deleted.iter().all(|line| lines.contains(line))
        };
        let is_in_git = committed.iter().any(|text| Content::of(Some(text)) == before.content);
        match link.maker.means {
            _ if link.is_chmod => link.maker.means == Means::Undo,
            Means::Undo => !is_in_git,
            _ if deleted.is_empty() => !is_in_git && is_repeat,
            _ => !is_in_git && !texts.iter().any(had_them),
        }
    };
    reversals.iter().filter(is_open).map(|(step, _)| *step).collect()
}

impl Plan {
    fn add(
        &mut self,
        txn: &Txn<'_>,
        file: &FileWork,
        is_taken: &dyn Fn(usize) -> bool,
        uncommitted: &BTreeSet<usize>,
    ) -> Attempt<()> {
        let (now, path) = (file.newest(), file.path());
        let kept = file.work.without(&|_| false, &|_| false).is_some_and(|it| it.is_executable);
        let outcome =
            file.outcome(Some(txn), file.work.without(is_taken, &|it| uncommitted.contains(&it)))?;
        let former = former_key(file, is_taken).filter(|_| outcome.content.exists());
        let changes_mode =
            outcome.content.exists() && (outcome.is_executable != kept || !now.content.exists());
        if outcome.content == now.content && !changes_mode && former.is_none() {
            return Ok(());
        }
        let (Some(old), Some(new)) =
            (now.bytes(Some(txn), &mut Keyframes::default())?, outcome.bytes)
        else {
            let detail = format!(
                "{path} is a link or too large, or only its hash was kept. Name the other paths."
            );
            return Err(Refusal::new(Reason::VersionGone, detail).at(path).into());
        };
        let modes =
            file.steps.iter().rev().filter(|it| it.is_executable() == Some(outcome.is_executable));
        let mode = modes.filter_map(|it| it.mode).next();
        let mode =
            mode.unwrap_or(with_executable(now.mode.unwrap_or(USUAL_MODE), outcome.is_executable));
        let authors: BTreeSet<_> = (0..file.steps.len())
            .filter(|it| is_taken(*it))
            .map(|it| file.author(it).clone())
            .collect();
        let diff =
            merge::diff_in_context(as_bytes(&old), as_bytes(&new), self.diff_chars, CONTEXT_LINES);
        let diff = diff.filter(|it| !it.is_empty());
        self.diff_chars -= diff.as_ref().map_or(0, |it| it.chars().count().min(self.diff_chars));
        let status = match (&old, &new) {
            _ if former.is_some() => "renamed",
            (None, _) => "restored",
            (_, None) => "removed",
            _ => "changed",
        };
        let renamed_from = former.as_ref().map(|_| path.into());
        let target = former.as_ref().unwrap_or(&now.key);
        let (path, texts) = (target.path.to_string(), [old, new.clone()]);
        self.files.push(UndoneFile { path, status, renamed_from, diff, texts });
        let (key, mode, authors) =
            (now.key.clone(), changes_mode.then_some(mode), Vec::from_iter(authors));
        let reversal = Reversal { key, old: now.content, new, mode, from: None, authors };
        self.reversals.extend(match former {
            None => vec![reversal],
            Some(key) => {
                let (from, old) = (Some(now.key.clone()), Content::ABSENT);
                let left = Reversal {
                    key: now.key.clone(),
                    new: None,
                    mode: None,
                    from: None,
                    authors: Vec::new(),
                    ..reversal
                };
                vec![Reversal { key, old, from, ..reversal }, left]
            }
        });
        Ok(())
    }
}

/// Where the file goes back to, if its last renames are taken back and no commit has them.
fn former_key(file: &FileWork, is_taken: &dyn Fn(usize) -> bool) -> Option<Key> {
    let renames = (1..file.steps.len())
        .rev()
        .filter(|step| file.steps[step - 1].key != file.steps[*step].key);
    let is_committed = file.rename.is_none() && file.base.object.is_some();
    let is_open = |step: &usize| !is_committed || file.steps[*step].maker.means == Means::Undo;
    let is_redone = |step: &usize| {
        file.steps[*step].maker.means == Means::Undo
            && file.rename.is_some_and(|it| it < *step && is_taken(it))
    };
    let first =
        renames.take_while(|step| (is_taken(*step) || is_redone(step)) && is_open(step)).last()?;
    Some(file.steps[first - 1].key.clone()).filter(|key| key.path != file.path())
}

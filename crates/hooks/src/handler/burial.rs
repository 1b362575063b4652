//! Finding what a call's versions dropped, putting it back, and telling both sides.

use std::collections::{BTreeMap, HashSet};

use engine::api::Result;
use engine::history::{Credit, amend};
use engine::{Attempt, Txn, files};
use merge::{Dropped, Weave};
use protocol::{Act, Agent, Fate, Key, Party, Remedy, Version, as_bytes};
use smol_str::SmolStr;

use super::committed::{InGit, committed_elsewhere};
use super::crediting::{Crediting, versions_since};
use super::evidence::{merge_back, oldest_of_note};
use super::file::{self, File};
use super::lineage::{Lineage, Reach, is_repeat, last_as_committed};
use super::losses::fate_of;
use super::open_calls::Role;
use super::scene::{Finding, Scene};
use super::tree_snapshot::TreeSnapshot;
use super::{Hooks, Warning};

const FILES_PER_QUESTION: usize = 256;
/// How often a merge is made again because the file has changed meanwhile.
const MOST_ROUNDS: usize = 3;
/// The hunks that are merged one by one, if they do not merge together.
const MOST_MERGES: usize = 32;

/// The versions of one file that the caller has to answer for.
pub struct Suspect {
    pub key: Key,
    pub versions: Vec<Version>,
}

/// A file that has had work put back.
pub struct PutBack {
    pub key: Key,
    /// If some of it is credited to the agent itself: to which command, and whether it is layout.
    pub own: Option<(Option<SmolStr>, bool)>,
    pub version: Version,
}

#[derive(Default)]
struct Plan {
    /// The recorded version when the plan was made.
    base: Version,
    findings: Vec<Finding>,
    merged: Option<File>,
    own: Option<(Option<SmolStr>, bool)>,
}

impl Hooks<'_> {
    pub(super) fn answer_for_burials(
        &mut self,
        by: &Crediting<'_>,
        suspects: &[Suspect],
        tree: Option<&TreeSnapshot>,
    ) -> Result<Vec<PutBack>> {
        let is_moved = |it: &&Suspect| {
            by.call.naming(&it.key).is_some_and(|named| named.role == Role::MovedAway)
        };
        let suspects: Vec<&Suspect> = suspects.iter().filter(|it| !is_moved(it)).collect();
        let (mut rest, mut put_back) = (&suspects[..], Vec::new());
        let moved = tree.filter(|it| !rest.is_empty() && it.previous_head != it.status.head);
        let fork = moved
            .and_then(|it| self.context.tree().fork_of_abandoned(it.previous_head.as_deref()?));
        while !rest.is_empty() && !self.context.is_out_of_time() {
            let batch = &rest[..rest.len().min(FILES_PER_QUESTION)];
            let paths: Vec<&str> = batch.iter().map(|it| it.key.path.as_str()).collect();
            let mut in_git = self.texts_before_call(batch, &paths, tree);
            let at_fork =
                fork.as_ref().and_then(|it| self.context.tree().texts_in_git(it, &paths).ok());
            in_git.truncate(at_fork.as_ref().map_or(usize::MAX, Vec::len));
            for (at, (suspect, text)) in rest.iter().zip(&in_git).enumerate() {
                let at_fork = at_fork.as_ref().map(|it| it[at].as_deref().unwrap_or_default());
                for round in 1..=MOST_ROUNDS {
                    let may_merge = round < MOST_ROUNDS && !by.call.checks_out;
                    let plan_with = |elsewhere: &str| {
                        let git = (InGit { text: text.as_deref(), elsewhere }, at_fork);
                        self.context
                            .snapshot(|txn| self.plan(txn, (by, tree), suspect, git, may_merge))
                    };
                    let mut plan = plan_with("")?;
                    if by.call.checks_out
                        && !plan.findings.is_empty()
                        && !self.context.is_out_of_time()
                    {
                        plan = plan_with(&committed_elsewhere(self.context.tree(), &suspect.key))?;
                    }
                    if plan.findings.is_empty()
                        || self.context.locked(|txn| self.carry_out(txn, &suspect.key, &plan))?
                    {
                        let (key, version) = (suspect.key.clone(), plan.base.next());
                        let own = plan.own;
                        put_back.extend(plan.merged.map(|_| PutBack { key, own, version }));
                        break;
                    }
                }
            }
            rest = &rest[in_git.len()..];
        }
        if !rest.is_empty() {
            let cause = format!(
                "time ran out before {} changed files were checked for lost work",
                rest.len()
            );
            self.told.warnings.push(Warning::Unchecked { cause, copies: Vec::new() });
        }
        Ok(put_back)
    }

    /// Without git's answer nothing counts as committed, which can only cost a notice.
    fn texts_before_call(
        &self,
        suspects: &[&Suspect],
        paths: &[&str],
        tree: Option<&TreeSnapshot>,
    ) -> Vec<Option<Vec<u8>>> {
        let commit = tree.map_or(Some("HEAD"), |tree| tree.previous_head.as_deref());
        // A whole text is judged by what its agent knew, whatever git has.
        let any_unread = |txn: &mut Txn<'_>| {
            Ok(suspects.iter().any(|it| txn.views_mut().of(&it.key).last.is_none()))
        };
        let commit =
            commit.filter(|_| tree.is_some() || self.context.snapshot(any_unread).unwrap_or(true));
        let texts = commit.and_then(|commit| self.context.tree().texts_in_git(commit, paths).ok());
        texts.unwrap_or_else(|| vec![None; paths.len()])
    }

    fn plan(
        &self,
        txn: &mut Txn<'_>,
        (by, tree): (&Crediting<'_>, Option<&TreeSnapshot>),
        suspect: &Suspect,
        (git, at_fork): (InGit<'_>, Option<&[u8]>),
        may_merge: bool,
    ) -> Attempt<Plan> {
        let key = &suspect.key;
        txn.load_path(key)?;
        let mut knowledge = file::knowledge(txn, key)?;
        // A text that happens to be back does not make the agent know what came between.
        let earlier = txn.views_mut().of(key).last.filter(|it| it.version < suspect.versions[0]);
        knowledge.last = earlier.or(knowledge.last);
        let (in_git, unowned, at_fork) = (git.text, git.unowned(), at_fork.and_then(merge::plain));
        let committed = in_git.and_then(merge::plain).unwrap_or_default();
        // A commit does not make an old copy any newer, so lines that it lacks keep their authors.
        let copy = knowledge.whole().filter(|_| {
            !by.call.checks_out && by.call.naming(key).is_none_or(|it| !it.act.destroys())
        });
        let unowned = match copy.map(|it| file::text_of(txn, key, it)).transpose()?.flatten() {
            Some(copy) => {
                let known: HashSet<&str> = copy.lines().collect();
                unowned.lines().filter(|it| known.contains(it)).collect::<Vec<_>>().join("\n")
            }
            None => unowned,
        };
        let mut repeats = Vec::new();
        for version in &suspect.versions {
            repeats.extend(is_repeat(txn, key, *version)?.then_some(version));
        }
        let first_during =
            versions_since(txn, key, by.call.first_event)?.first().map(|(version, ..)| *version);
        let first_during = first_during.filter(|_| !by.is_unannounced);
        let scene = Scene {
            key,
            by,
            tree,
            knowledge,
            first_during,
            in_git,
            committed_lines: committed.lines().collect(),
            unowned_lines: unowned.lines().collect(),
            lines_at_fork: at_fork.as_ref().map(|it| it.lines().collect()),
            repeats,
        };
        // What a tool is only credited with may be anyone's, and drop what its agent knew of.
        let mut is_credited = by.call.is_command;
        for version in &suspect.versions {
            is_credited |=
                txn.history().revision(key, *version)?.is_some_and(|it| it.credit.is_some());
        }
        let since =
            match knowledge.whole().filter(|_| !is_credited && scene.act() != Some(Act::Delete)) {
                Some(whole) => oldest_of_note(txn, key, whole),
                None => Version(0),
            };
        let parties = self.parties(txn);
        let apart =
            [&suspect.versions[..], last_as_committed(txn, key, in_git)?.as_slice()].concat();
        let lineage = Lineage::of(txn, key, &parties, &Reach { since, apart: &apart, knowledge })?;
        let mut plan = Plan { base: file::version(txn, key), ..Plan::default() };
        let current = txn.history().bytes_of(key, plan.base)?.flatten().filter(|_| may_merge);
        let mut merged: Option<Vec<u8>> = as_bytes(&current).map(Into::into);
        let weave = lineage.weave(None, &unowned);
        for step in (1..lineage.runs.len())
            .filter(|it| suspect.versions.contains(&lineage.runs[*it].version))
        {
            let burials = scene.burials(txn, &lineage, weave.as_ref(), step, &parties);
            let wanted = burials
                .iter()
                .filter(|it| it.remedy == Remedy::PutBack)
                .filter_map(|it| it.dropped.as_ref());
            let restored = match (&weave, lineage.text(step - 1), &mut merged) {
                (Some(weave), Some(before), Some(merged)) => {
                    put_back(key, (weave, step), before, wanted.collect(), merged)
                }
                _ => HashSet::new(),
            };
            for it in &burials {
                let is_back = it.remedy == Remedy::PutBack
                    && it.dropped.as_ref().is_some_and(|it| restored.contains(&it.hunk));
                let fate =
                    if is_back { Fate::MergedBack } else { fate_of(txn, key, it.finding.version)? };
                if it.stake.party == Party::Caller && it.remedy == Remedy::PutBack {
                    if is_back {
                        let was_layout = plan.own.as_ref().is_none_or(|(_, is_layout)| *is_layout);
                        plan.own = Some((
                            it.finding.means.made_during.clone(),
                            was_layout && it.stake.is_formatting,
                        ));
                    } else if it.stake.is_formatting || it.stake.is_spelled {
                        continue;
                    }
                }
                let finding = Finding { fate, ..it.finding.clone() };
                plan.findings.extend((!plan.findings.contains(&finding)).then_some(finding));
            }
        }
        plan.merged =
            merged.filter(|it| Some(&it[..]) != as_bytes(&current)).map(|it| File::of(&it));
        Ok(plan)
    }

    /// False if the file has changed since the merge was made.
    fn carry_out(&self, txn: &mut Txn<'_>, key: &Key, plan: &Plan) -> Attempt<bool> {
        txn.load_path(key)?;
        if let Some(merged) = &plan.merged {
            let file = File::sync(txn, key)?;
            if file.is_none() || file::version(txn, key) != plan.base {
                return Ok(false);
            }
            let back = plan.findings.iter().filter(|it| it.fate == Fate::MergedBack);
            let version = back.clone().map(|it| it.version).max().unwrap_or_default();
            txn.protocol_mut().put_back(key, version, merged.content);
            txn.keep_current(key, as_bytes(&merged.bytes), file.and_then(|it| it.mode))?;
            let mut carries: Vec<Agent> = back.clone().map(|it| it.author.clone()).collect();
            carries.dedup();
            carries.retain(|author| {
                *author != self.context.me || back.clone().any(|it| it.author != self.context.me)
            });
            let command = plan.own.as_ref().and_then(|(command, _)| command.clone());
            let credit = Credit { carries, command, is_put_back: true, ..Credit::default() };
            amend(txn, key, plan.base.next(), |it| it.credit = Some(credit))?;
        }
        // The agent hears of what was kept for it beside its tool's output.
        let is_own = |it: &&Finding| it.fate == Fate::MergedBack && it.author == self.context.me;
        for Finding { version, author, remedy, fate, means } in
            plan.findings.iter().filter(|it| !is_own(it))
        {
            txn.protocol_mut().tell_of_burial(
                key,
                (*version, author),
                (*remedy, *fate),
                means.clone(),
            );
        }
        if plan.merged.is_some() {
            txn.protocol_mut().is_past_commit_point = true;
            txn.save()?;
            // If the file cannot be written now, the next call finishes this.
            _ = files::reconcile(txn, key);
        }
        Ok(true)
    }
}

/// Merges as many of the dropped changes into `file` as will go. Returns their hunks.
fn put_back(
    key: &Key,
    (weave, step): (&Weave<'_>, usize),
    before: &str,
    wanted: Vec<&Dropped<'_>>,
    file: &mut Vec<u8>,
) -> HashSet<usize> {
    let mut merge = |dropped: &[&Dropped<'_>]| {
        merge_back(key, &weave.base_for(step, dropped), before, file)
            .map(|merged| *file = merged)
            .is_some()
    };
    // A file that was found empty was half written, and no change of anyone's.
    if wanted.is_empty() || before.is_empty() {
        return HashSet::new();
    } else if merge(&wanted) {
        return wanted.iter().map(|it| it.hunk).collect();
    }
    let mut by_hunk: BTreeMap<usize, Vec<&Dropped<'_>>> = BTreeMap::new();
    wanted.into_iter().for_each(|it| by_hunk.entry(it.hunk).or_default().push(it));
    let merged = by_hunk.into_iter().take(MOST_MERGES).filter(|(_, dropped)| merge(dropped));
    merged.map(|(hunk, _)| hunk).collect()
}

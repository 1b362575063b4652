//! Finding what a call's versions dropped, putting it back, and telling both sides.

use std::collections::{BTreeMap, HashSet};

use smol_str::SmolStr;

use super::crediting::{Credit, Crediting, amend, versions_since};
use super::evidence::{merge_back, oldest_of_note};
use super::file::{self, File};
use super::lineage::{Lineage, Maker, Parties, Reach, last_as_committed};
use super::open_calls::Role;
use super::tree_snapshot::TreeSnapshot;
use super::{Hooks, Warning};
use crate::api::Result;
use crate::content::{self, Dropped, Overlap, Weave};
use crate::engine::revisions::slice;
use crate::engine::{Attempt, txn::Txn};
use crate::protocol::{
    Act, Agent, Awareness, Burial, Content, Fate, Key, Knowledge, Means, Party, Remedy, Stake,
    Version,
};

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

/// One author's work that one version dropped.
#[derive(Clone, PartialEq)]
struct Finding {
    author: Agent,
    /// The last version that has it.
    version: Version,
    remedy: Remedy,
    fate: Fate,
    means: Means,
}

#[derive(Default)]
struct Plan {
    /// The recorded version when the plan was made.
    base: Version,
    findings: Vec<Finding>,
    merged: Option<File>,
    own: Option<(Option<SmolStr>, bool)>,
}

/// What is known of one file and one call.
struct Scene<'a> {
    key: &'a Key,
    by: &'a Crediting<'a>,
    tree: Option<&'a TreeSnapshot>,
    knowledge: Knowledge,
    /// The first version that came while the call ran.
    first_during: Option<Version>,
    /// What git had before the call.
    in_git: Option<&'a [u8]>,
    committed_lines: HashSet<&'a str>,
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
        while !rest.is_empty() && !self.is_out_of_time() {
            let in_git =
                self.texts_before_call(by, &rest[..rest.len().min(FILES_PER_QUESTION)], tree);
            for (suspect, in_git) in rest.iter().zip(&in_git) {
                for round in 1..=MOST_ROUNDS {
                    let may_merge = round < MOST_ROUNDS && !by.call.checks_out;
                    let plan = self.snapshot(|txn| {
                        Ok(self.plan(txn, (by, tree), suspect, in_git.as_deref(), may_merge)?)
                    })?;
                    if plan.findings.is_empty()
                        || self.locked(|txn| self.carry_out(txn, &suspect.key, &plan))?
                    {
                        let (key, version) = (suspect.key.clone(), plan.base.next());
                        put_back.extend(plan.merged.map(|_| PutBack {
                            key,
                            own: plan.own,
                            version,
                        }));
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
        by: &Crediting<'_>,
        suspects: &[&Suspect],
        tree: Option<&TreeSnapshot>,
    ) -> Vec<Option<Vec<u8>>> {
        let paths: Vec<&str> = suspects.iter().map(|it| it.key.path.as_str()).collect();
        // What `rm` takes is still in the index, if it was staged.
        let is_plain = by.call.gist.as_deref() == Some("rm") && !by.call.checks_in;
        let commit = tree.map_or(Some("HEAD"), |tree| {
            if is_plain { Some("") } else { tree.previous_head.as_deref() }
        });
        // A whole text is judged by what its agent knew, whatever git has.
        let is_needed = tree.is_some()
            || self
                .snapshot(|txn| Ok(suspects.iter().any(|it| txn.seen(&it.key).last.is_none())))
                .unwrap_or(true);
        let texts = commit
            .filter(|_| is_needed)
            .and_then(|commit| self.tree().texts_in_git(commit, &paths).ok());
        texts.unwrap_or_else(|| vec![None; paths.len()])
    }

    fn plan(
        &self,
        txn: &mut Txn<'_>,
        (by, tree): (&Crediting<'_>, Option<&TreeSnapshot>),
        suspect: &Suspect,
        in_git: Option<&[u8]>,
        may_merge: bool,
    ) -> Result<Plan> {
        let key = &suspect.key;
        txn.load_path(key)?;
        let mut knowledge = file::knowledge(txn, key)?;
        // A text that happens to be back does not make the agent know what came between.
        knowledge.last =
            txn.seen(key).last.filter(|it| it.version < suspect.versions[0]).or(knowledge.last);
        let committed = in_git.and_then(content::plain).unwrap_or_default();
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
        };
        // What a tool is only credited with may be anyone's, and drop what its agent knew of.
        let mut is_credited = by.call.is_command;
        for version in &suspect.versions {
            is_credited |= txn.revision(key, *version)?.is_some_and(|it| it.credit.is_some());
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
        let current = txn.bytes_of(key, plan.base)?.flatten().filter(|_| may_merge);
        let mut merged: Option<Vec<u8>> = slice(&current).map(Into::into);
        let weave = lineage.weave(None, &committed);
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
                let is_saved =
                    !txn.revision(key, it.finding.version)?.is_some_and(|it| it.withheld);
                let fate = if is_back {
                    Fate::MergedBack
                } else if is_saved {
                    Fate::Kept
                } else {
                    Fate::Gone
                };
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
        plan.merged = merged.filter(|it| Some(&it[..]) != slice(&current)).map(|it| File::of(&it));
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
            txn.turn.put_back(key, version, merged.content);
            txn.keep_current(key, slice(&merged.bytes), file.and_then(|it| it.mode))?;
            let mut carries: Vec<Agent> = back.clone().map(|it| it.author.clone()).collect();
            carries.dedup();
            carries
                .retain(|author| *author != self.me || back.clone().any(|it| it.author != self.me));
            let command = plan.own.as_ref().and_then(|(command, _)| command.clone());
            let credit = Credit { carries, command, is_put_back: true, ..Credit::default() };
            amend(txn, key, plan.base.next(), |it| it.credit = Some(credit))?;
        }
        // The agent hears of what was kept for it beside its tool's output.
        for it in
            plan.findings.iter().filter(|it| it.fate != Fate::MergedBack || it.author != self.me)
        {
            txn.turn.tell_of_burial(
                key,
                (it.version, &it.author),
                (it.remedy, it.fate),
                it.means.clone(),
            );
        }
        if plan.merged.is_some() {
            txn.past_commit_point = true;
            txn.save()?;
            // If the file cannot be written now, the next call finishes this.
            _ = txn.reconcile(key);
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
    by_hunk
        .into_iter()
        .take(MOST_MERGES)
        .filter(|(_, dropped)| merge(dropped))
        .map(|(hunk, _)| hunk)
        .collect()
}

/// A dropped change with a remedy.
struct Judged<'a> {
    stake: Stake,
    dropped: Option<Dropped<'a>>,
    remedy: Remedy,
    finding: Finding,
}

impl Scene<'_> {
    fn act(&self) -> Option<Act> {
        self.by.call.naming(self.key).map(|named| named.act)
    }

    fn burials<'a>(
        &self,
        txn: &Txn<'_>,
        lineage: &'a Lineage,
        weave: Option<&Weave<'a>>,
        step: usize,
        parties: &Parties,
    ) -> Vec<Judged<'a>> {
        let (run, before) = (&lineage.runs[step], &lineage.runs[step - 1]);
        let Some(killer) = run.makers.last() else { return Vec::new() };
        let is_supplied = killer.is_supplied() && parties.of(&killer.agent) == Party::Caller;
        let is_renamed = !run.content.exists()
            && self.tree.is_some_and(|it| it.recorded.created.contains(&before.content));
        let all: Vec<(&Maker, Option<Dropped<'a>>)> = match weave {
            _ if is_renamed => Vec::new(),
            Some(weave) => lineage
                .dropped_by(weave, step)
                .into_iter()
                .map(|(maker, it)| (maker, Some(it)))
                .collect(),
            // Nothing tells what a change to such a file has kept.
            None if run.content.exists()
                && self.act().is_none_or(|act| act == Act::Edit)
                && !killer.credit.as_ref().is_some_and(|it| it.is_from_git) =>
            {
                Vec::new()
            }
            None => lineage
                .makers_before(step, Content::of(self.in_git))
                .map(|maker| (maker, None))
                .collect(),
        };
        let all = all.into_iter().filter(|(_, dropped)| {
            is_supplied || !dropped.as_ref().is_some_and(|it| self.lives_on(it))
        });
        // `git stash pop` undoes what its own command has done. A discard brings no new lines.
        let is_new = |it: &&str| content::says_something(it) && !self.committed_lines.contains(it);
        let all = all.filter(|(maker, dropped)| {
            let is_foreign = self.act() == Some(Act::Discard)
                && dropped.as_ref().is_some_and(|it| it.gone.iter().any(is_new));
            is_foreign || !(self.by.call.checks_out && self.is_of_this_call(maker))
        });
        let added = weave.map(|weave| weave.new_lines(step)).unwrap_or_default();
        let is_made_by_caller = lineage.is_made_by_caller(step);
        let is_partly_supplied =
            lineage.makers_before(step, Content::ABSENT).any(Maker::is_supplied);
        let judge = |(maker, dropped): (&Maker, Option<Dropped<'a>>)| {
            let stranger = self.as_stranger(maker, dropped.as_ref(), &added);
            let maker = stranger.as_ref().unwrap_or(maker);
            let mut burial = self.burial((killer, is_supplied), maker, dropped.as_ref());
            burial.act = if run.content.exists() || burial.act == Some(Act::Discard) {
                burial.act
            } else {
                Some(Act::Delete)
            };
            burial.adds_lines = !added.is_empty();
            // Git's own texts come and go with each stash and switch.
            let is_gits =
                maker.is_from_git() || (self.by.call.checks_out && burial.stake.is_committed);
            (maker.party != Party::Caller || !is_gits || burial.act == Some(Act::Rewrite))
                .then_some(())?;
            let is_generated = maker.party == Party::Caller
                && maker.credit.as_ref().is_some_and(|it| !it.is_spelled)
                && is_made_by_caller
                && (maker.awareness == Awareness::Credited || !is_partly_supplied);
            burial.is_own_output = is_generated || self.is_same_command(maker);
            // A file that the agent asked for by name is its own, even to git.
            burial.stake.is_spelled |=
                is_generated && maker.credit.as_ref().is_some_and(|it| it.names_file);
            let remedy = Some(txn.turn.remedy(&burial)).filter(|it| *it != Remedy::None)?;
            let finding = Finding {
                author: maker.agent.clone(),
                version: Version(run.version.0 - 1),
                remedy,
                fate: Fate::Kept,
                means: self.means(maker, &burial),
            };
            Some(Judged { stake: burial.stake, dropped, remedy, finding })
        };
        let mut judged = Vec::new();
        for (maker, dropped) in all {
            let Some(it) = judge((maker, dropped)) else { continue };
            // What the command seems to have made and then dropped is more likely a rival's.
            let credit = maker.credit.iter().filter(|_| self.is_of_this_call(maker));
            for rival in credit.flat_map(|credit| &credit.rivals) {
                if it.stake.party == Party::Caller {
                    let (author, remedy) = (rival.clone(), Remedy::TellAuthor);
                    let finding = Finding { author, remedy, ..it.finding.clone() };
                    judged.push(Judged { stake: it.stake, dropped: None, remedy, finding });
                }
            }
            judged.push(it);
        }
        judged
    }

    /// Whether what took a change's place was made from it, as by a formatter or a codemod.
    fn lives_on(&self, dropped: &Dropped<'_>) -> bool {
        let says_nothing =
            !dropped.gone.iter().chain(&dropped.revived).any(|it| content::says_something(it));
        (says_nothing && dropped.overlap != Overlap::Reverted)
            || (dropped.overlap != Overlap::Reverted
                && (dropped.is_relaid || content::carries_over(dropped, self.by.text)))
    }

    fn is_of_this_call(&self, maker: &Maker) -> bool {
        maker.party == Party::Caller
            && !maker.is_supplied()
            && self.first_during.is_some_and(|it| maker.version >= it)
    }

    /// A command that spells out its own lines for a file has not written the others that turned
    /// up there while it ran.
    fn as_stranger(
        &self,
        maker: &Maker,
        dropped: Option<&Dropped<'_>>,
        added: &[&str],
    ) -> Option<Maker> {
        let is_spelled = |lines: &[&str]| content::spells_lines(self.by.text, lines);
        // Putting back a stale save would remove work that the command has happened to restore.
        let restores_work = dropped
            .is_some_and(|it| it.revived.iter().any(|line| !self.committed_lines.contains(line)));
        let is_foreign = self.is_of_this_call(maker)
            && !restores_work
            && self.by.names(self.key)
            && is_spelled(added)
            && dropped.is_some_and(|it| !is_spelled(&it.gone));
        let (agent, party, awareness) = (Agent::OUTSIDE, Party::Other, Awareness::Unseen);
        is_foreign.then(|| Maker { agent, party, awareness, credit: None, ..maker.clone() })
    }

    fn is_same_command(&self, maker: &Maker) -> bool {
        let call = self.by.call;
        maker.credit.as_ref().is_some_and(|credit| {
            // A bare interpreter says nothing about what it runs.
            let has_same_gist = credit.command == call.gist
                && call.gist.as_ref().is_some_and(|it| it.contains([' ', '.']));
            !credit.is_put_back
                && !self.is_of_this_call(maker)
                && !credit.is_spelled
                && (credit.digest == call.digest
                    || (has_same_gist && !credit.names_file && !self.by.names(self.key)))
        })
    }

    fn has_head_moved(&self) -> bool {
        self.tree.is_some_and(|tree| tree.previous_head != tree.status.head)
    }

    fn burial(
        &self,
        (killer, is_supplied): (&Maker, bool),
        maker: &Maker,
        dropped: Option<&Dropped<'_>>,
    ) -> Burial {
        let (text, act) = (self.by.text, self.act());
        let credit = killer.credit.as_ref();
        let is_from_git = credit.is_some_and(|it| it.is_from_git)
            && (self.by.call.checks_out || self.has_head_moved());
        let mut stake = maker.stake(dropped);
        stake.is_uncertain &= maker.is_contested();
        // No text is admitted that drops what was only mentioned. So these lines were credited to
        // the caller then, and have never been shown to it.
        if (stake.awareness, act) == (Awareness::Mentioned, Some(Act::Rewrite))
            && is_supplied
            && dropped.is_some_and(|it| !it.gone.is_empty())
        {
            stake.awareness = Awareness::Unseen;
        }
        let is_in_git = |line: &&str| self.committed_lines.contains(line);
        stake.is_committed |= (act != Some(Act::Rewrite) || maker.party != Party::Caller)
            && self.in_git.is_some()
            && dropped.is_some_and(|it| {
                it.gone.iter().all(is_in_git) && !it.revived.iter().any(is_in_git)
            });
        let is_during =
            self.first_during.is_some_and(|first| maker.version >= first) && !stake.is_committed;
        let is_after_view = self.knowledge.last.is_some_and(|view| view.version < maker.version);
        Burial {
            stake,
            act,
            is_supplied,
            is_checkout: act == Some(Act::Discard) || is_from_git,
            had_old_copy: self.knowledge.whole().is_some() || is_after_view || is_during,
            names_file: self.by.names(self.key),
            spells_dropped: act != Some(Act::Rewrite)
                && dropped.is_some_and(|it| content::spells_dropped(text, it)),
            adds_lines: false,
            spells_added: dropped.is_some_and(|it| content::spells_lines(text, &it.fresh)),
            is_reworded: dropped.is_none_or(|it| content::are_reworded(&it.gone, &it.fresh)),
            is_uncertain: !is_supplied
                && (killer.party != Party::Caller
                    || credit.is_some_and(|it| !it.rivals.is_empty())),
            is_own_output: false,
            was_put_back: maker.is_put_back(),
        }
    }

    fn means(&self, maker: &Maker, burial: &Burial) -> Means {
        let command = self
            .by
            .call
            .gist
            .clone()
            .filter(|_| !(burial.is_supplied && burial.act == Some(Act::Rewrite)));
        let branch = self
            .tree
            .filter(|it| it.previous_branch != it.status.branch)
            .and_then(|it| it.previous_branch.as_deref());
        let kept_in = match branch.filter(|_| burial.stake.is_committed || self.by.call.checks_in) {
            _ if !burial.is_checkout => None,
            Some(branch) => Some(format!("branch {branch}").into()),
            None if command.as_deref() == Some("git stash") => Some("the stash".into()),
            None => None,
        };
        let made_during = maker
            .author()
            .command
            .filter(|_| !burial.stake.is_spelled && maker.party == Party::Caller);
        Means { command, kept_in, made_during }
    }
}

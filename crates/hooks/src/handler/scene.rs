//! The evidence on each change that a call's version of one file has dropped.

use std::collections::HashSet;

use engine::Txn;
use merge::{Dropped, Overlap, Weave};
use protocol::{Act, Agent, Awareness, Burial, Content, Fate, Key, Knowledge, Means, Party};
use protocol::{Remedy, Stake, Version};
use smol_str::SmolStr;

use super::committed::{is_gits_line, is_of_conflict};
use super::crediting::Crediting;
use super::lineage::{Lineage, Maker, Parties};
use super::tree_snapshot::TreeSnapshot;

/// What is known of one file and one call.
pub struct Scene<'a> {
    pub key: &'a Key,
    pub by: &'a Crediting<'a>,
    pub tree: Option<&'a TreeSnapshot>,
    pub knowledge: Knowledge,
    /// The first version that came while the call ran.
    pub first_during: Option<Version>,
    /// What git had before the call.
    pub in_git: Option<&'a [u8]>,
    pub committed_lines: HashSet<&'a str>,
    /// Those, and the lines of other recent commits.
    pub unowned_lines: HashSet<&'a str>,
    /// If the call has abandoned commits: the lines from before them.
    pub lines_at_fork: Option<HashSet<&'a str>>,
    /// The suspect versions whose text the file has had before.
    pub repeats: Vec<Version>,
}

/// One author's work that one version dropped.
#[derive(Clone, PartialEq)]
pub struct Finding {
    pub author: Agent,
    /// The last version that has it.
    pub version: Version,
    pub remedy: Remedy,
    pub fate: Fate,
    pub means: Means,
}

/// A dropped change with a remedy.
pub struct Judged<'a> {
    pub stake: Stake,
    pub dropped: Option<Dropped<'a>>,
    pub remedy: Remedy,
    pub finding: Finding,
}

impl Judged<'_> {
    /// The same loss, for someone else who may have made the change.
    fn as_work_of(&self, author: Agent, remedy: Remedy, made_during: Option<SmolStr>) -> Self {
        let means = Means { made_during, ..self.finding.means.clone() };
        let finding = Finding { author, remedy, means, ..self.finding.clone() };
        Self { stake: self.stake, dropped: None, remedy, finding }
    }
}

impl Scene<'_> {
    pub fn act(&self) -> Option<Act> {
        self.by.call.naming(self.key).map(|named| named.act)
    }

    pub fn burials<'a>(
        &self,
        txn: &Txn<'_>,
        lineage: &'a Lineage,
        weave: Option<&Weave<'a>>,
        step: usize,
        parties: &Parties,
    ) -> Vec<Judged<'a>> {
        let run = &lineage.runs[step];
        let Some(killer) = run.makers.last() else { return Vec::new() };
        let is_supplied = killer.is_supplied() && parties.of(&killer.agent) == Party::Caller;
        let all = self.dropped_changes(lineage, weave, step, is_supplied);
        let added = weave.map(|weave| weave.new_lines(step)).unwrap_or_default();
        let is_made_by_caller = lineage.is_made_by_caller(step);
        let is_partly_supplied =
            lineage.makers_before(step, Content::ABSENT).any(Maker::is_supplied);
        // A tool's second hook has come late, and cannot vouch for the text that it finds.
        let is_overtaken = !self.by.call.is_command
            && !is_supplied
            && (step < lineage.last_step() || self.act() == Some(Act::Rewrite));
        // A command may quote a line only to find its place, while someone else's save drops it.
        let has_other_writer = !is_supplied
            && weave.is_some_and(|it| merge::lacks_lines(self.by.text, &it.new_content(step)));
        let judge = |(maker, dropped): (&Maker, Option<Dropped<'a>>)| {
            let stranger = self.as_stranger(maker, dropped.as_ref(), &added);
            let maker = stranger.as_ref().unwrap_or(maker);
            let mut burial = self.burial((killer, is_supplied), maker, dropped.as_ref());
            if !run.content.exists() && burial.act != Some(Act::Discard) {
                burial.act = Some(Act::Delete);
            }
            burial.spells_dropped &= !has_other_writer || burial.is_reworded;
            burial.adds_lines = !added.is_empty();
            burial.is_uncertain |= is_overtaken;
            if let Some((weave, dropped)) = weave.zip(dropped.as_ref()) {
                let before = lineage.text(step - 1).unwrap_or_default();
                burial.stake.is_committed |= burial.is_checkout
                    && (is_of_conflict(dropped, before, &self.unowned_lines)
                        || self.has_only_brought_back(maker, weave, dropped));
                // A stale save adds lines, or brings an earlier text back. A linter does neither.
                burial.is_reworded |= maker.party == Party::Caller
                    && maker.is_supplied()
                    && added.is_empty()
                    && dropped.revived.is_empty()
                    && !self.repeats.contains(&run.version);
            }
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
            // A file that the agent asked for by name is its own, even to git, unless a rival ran too.
            burial.stake.is_spelled |= is_generated
                && maker.credit.as_ref().is_some_and(|it| it.names_file && it.rivals.is_empty());
            let remedy = Some(txn.protocol().remedy(&burial)).filter(|it| *it != Remedy::None)?;
            let finding = Finding {
                author: maker.agent.clone(),
                version: lineage.runs[step - 1].version,
                remedy,
                fate: Fate::Kept,
                means: self.means(maker, &burial),
            };
            Some(Judged { stake: burial.stake, dropped, remedy, finding })
        };
        let mut judged = Vec::new();
        for (maker, dropped) in all {
            let Some(it) = judge((maker, dropped)) else { continue };
            // The credit may have gone to the wrong one of several commands.
            let is_told = it.remedy != Remedy::PutBack || it.stake.party == Party::Caller;
            if let Some(credit) = maker.credit.as_ref().filter(|_| is_told) {
                for rival in credit.rivals.iter().filter(|it| parties.of(it) != Party::Caller) {
                    judged.push(it.as_work_of(rival.clone(), Remedy::TellAuthor, Some("".into())));
                }
                // An edit tool writes only what it spells, so the rest may also be a person's.
                let is_of_tool = credit.command.is_none() && !credit.is_spelled;
                if is_of_tool && !credit.rivals.is_empty() && maker.party == Party::Caller {
                    judged.push(it.as_work_of(Agent::OUTSIDE, Remedy::TellBoth, None));
                }
            }
            judged.push(it);
        }
        judged
    }

    /// The changes that did not outlast `step`, each with its lines if those can be compared.
    fn dropped_changes<'a>(
        &self,
        lineage: &'a Lineage,
        weave: Option<&Weave<'a>>,
        step: usize,
        is_supplied: bool,
    ) -> Vec<(&'a Maker, Option<Dropped<'a>>)> {
        let (run, before) = (&lineage.runs[step], &lineage.runs[step - 1]);
        let is_renamed = !run.content.exists()
            && self.tree.is_some_and(|it| it.recorded.created.contains(&before.content));
        let credit = run.makers.last().and_then(|it| it.credit.as_ref());
        let is_edit = run.content.exists() && self.act().is_none_or(|act| act == Act::Edit);
        let all: Vec<(&Maker, Option<Dropped<'a>>)> = match weave {
            _ if is_renamed => Vec::new(),
            Some(weave) => {
                let dropped = lineage.dropped_by(weave, step).into_iter();
                dropped.map(|(maker, it)| (maker, Some(it))).collect()
            }
            // Nothing tells what a change to such a file has kept.
            None if is_edit && !credit.is_some_and(|it| it.is_from_git) => Vec::new(),
            None => {
                lineage.makers_before(step, Content::of(self.in_git)).map(|it| (it, None)).collect()
            }
        };
        let all = all.into_iter().filter(|(_, dropped)| {
            is_supplied || !dropped.as_ref().is_some_and(|it| self.lives_on(it))
        });
        let all = all.filter(|(_, dropped)| {
            self.act() != Some(Act::Discard)
                || !dropped.as_ref().is_some_and(|it| lineage.went_with_file(it, step))
        });
        // `git stash pop` undoes what its own command has done. A discard brings no new lines.
        let is_new = |it: &&str| merge::says_something(it) && !self.committed_lines.contains(it);
        let all = all.filter(|(maker, dropped)| {
            let has_rivals = maker.credit.as_ref().is_some_and(|it| !it.rivals.is_empty());
            let is_foreign = (self.act() == Some(Act::Discard) || has_rivals)
                && dropped.as_ref().is_some_and(|it| it.gone.iter().any(is_new));
            is_foreign || !(self.by.call.checks_out && self.is_of_this_call(maker))
        });
        all.collect()
    }

    /// Whether what took a change's place was made from it, as by a formatter or a codemod.
    fn lives_on(&self, dropped: &Dropped<'_>) -> bool {
        let says_nothing =
            !dropped.gone.iter().chain(&dropped.revived).any(|it| merge::says_something(it));
        dropped.overlap != Overlap::Reverted
            && (says_nothing || dropped.is_relaid || merge::carries_over(dropped, self.by.text))
    }

    /// Whether the caller's command, such as `git stash pop`, has no line of its own among these.
    /// Those who first wrote them have their own stakes.
    fn has_only_brought_back(
        &self,
        maker: &Maker,
        weave: &Weave<'_>,
        dropped: &Dropped<'_>,
    ) -> bool {
        maker.party == Party::Caller && !maker.is_supplied() && {
            let new: HashSet<&str> = weave.new_lines(dropped.step).into_iter().collect();
            dropped.gone.iter().all(|it| !new.contains(it) || is_gits_line(it, &self.unowned_lines))
        }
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
        let is_spelled = |lines: &[&str]| merge::spells_lines(self.by.text, lines);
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
        // An agent may take back its own commits, but others' work in them then goes with them.
        let kept = self.lines_at_fork.as_ref().filter(|_| maker.party != Party::Caller);
        let is_in_git = |line: &&str| kept.unwrap_or(&self.committed_lines).contains(line);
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
            // A command has the lines that it has just added, too.
            spells_dropped: act != Some(Act::Rewrite)
                && !self.is_of_this_call(maker)
                && dropped.is_some_and(|it| merge::spells_dropped(text, it)),
            adds_lines: false,
            spells_added: dropped.is_some_and(|it| merge::spells_lines(text, &it.fresh)),
            is_reworded: dropped.is_none_or(|it| merge::are_reworded(&it.gone, &it.fresh)),
            is_uncertain: !is_supplied
                && (killer.party != Party::Caller
                    || credit.is_some_and(|it| !it.rivals.is_empty())),
            is_own_output: false,
            was_put_back: maker.is_put_back(),
        }
    }

    fn means(&self, maker: &Maker, burial: &Burial) -> Means {
        let is_rewrite = burial.is_supplied && burial.act == Some(Act::Rewrite);
        let command = self.by.call.gist.clone().filter(|_| !is_rewrite);
        let switched = self.tree.filter(|it| it.previous_branch != it.status.branch);
        let branch = switched.and_then(|it| it.previous_branch.as_deref());
        let kept_in = match branch.filter(|_| burial.stake.is_committed || self.by.call.checks_in) {
            _ if !burial.is_checkout => None,
            Some(branch) => Some(format!("branch {branch}").into()),
            None if command.as_deref() == Some("git stash") => Some("the stash".into()),
            None => None,
        };
        let is_only_credited = maker.party == Party::Caller && !burial.stake.is_spelled;
        let made_during = maker.author().command.filter(|_| is_only_credited);
        let is_deletion = burial.act == Some(Act::Delete);
        let is_copied_aside = self.by.call.copied_aside.contains(&self.key.path);
        Means { command, kept_in, made_during, is_deletion, is_copied_aside }
    }
}

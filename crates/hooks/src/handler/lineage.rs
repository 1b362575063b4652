//! Who made the recent versions of a file, as the caller stands to them, and their texts.

use std::collections::{BTreeSet, HashSet};

use engine::history::{Credit, Revision};
use engine::{Attempt, Txn};
use merge::{Dropped, Overlap, Steps, Weave};
use protocol::{Agent, Awareness, Content, Effect, Key, Knowledge, Party, Stake, Time, Version};

use super::Author;
use super::context::Context;
use super::file::{self, text_of};

/// Older versions count as one, by nobody known.
const MOST_VERSIONS: u64 = 1024;
/// Of all the texts that are compared. Past it, neighbouring runs are joined.
const WOVEN_BYTES: usize = 24 << 20;
/// Leaves room for the text that a call would write.
const MOST_RUNS: usize = merge::MOST_TEXTS - 1;
const FEWEST_RUNS: usize = 4;

/// How each author stands to the caller.
pub struct Parties {
    own: [Agent; 2],
    at_work: BTreeSet<Agent>,
    /// In a folder without git, what was recorded until then counts as committed. Memory never
    /// does, since the agent's first look at it comes long after its start.
    baseline: Option<Time>,
}

impl Parties {
    /// `began` is when the agent's first snapshot of the tree was complete.
    pub fn new(txn: &Txn<'_>, context: &Context<'_>, began: Option<Time>) -> Self {
        Self {
            own: [context.me.clone(), context.stable_name.clone()],
            at_work: engine::activity::agents_at_work(txn),
            baseline: began
                .filter(|_| !context.tree().has_git() && context.settings.only.is_none()),
        }
    }

    pub fn of(&self, author: &Agent) -> Party {
        if self.own.contains(author) {
            Party::Caller
        } else if self.at_work.contains(author) {
            Party::PeerAtWork
        } else if self.own.iter().any(|own| author.is_within(own)) {
            Party::Subagent
        } else {
            Party::Other
        }
    }

    pub fn is_alone(&self) -> bool {
        self.at_work.iter().all(|agent| self.own.contains(agent))
    }
}

#[derive(Clone)]
pub struct Maker {
    pub agent: Agent,
    /// Its last version in the run.
    pub version: Version,
    pub party: Party,
    pub awareness: Awareness,
    pub credit: Option<Credit>,
    pub is_baseline: bool,
}

impl Maker {
    /// Whether their versions can count as one step.
    fn is_like(&self, other: &Self) -> bool {
        (&self.agent, self.awareness, self.is_baseline, &self.credit)
            == (&other.agent, other.awareness, other.is_baseline, &other.credit)
    }

    pub fn is_supplied(&self) -> bool {
        self.agent != Agent::OUTSIDE && self.credit.is_none()
    }

    /// Whether a rival is as likely to have made it. Short of that, a call that names the file may
    /// take it for its agent's own.
    pub fn is_contested(&self) -> bool {
        self.credit.as_ref().is_some_and(|it| !it.rivals.is_empty() && !it.names_file)
    }

    pub fn is_from_git(&self) -> bool {
        self.credit.as_ref().is_some_and(|it| it.is_from_git && !it.is_merged_in)
    }

    pub fn is_put_back(&self) -> bool {
        self.credit.as_ref().is_some_and(|it| it.is_put_back)
    }

    pub fn author(&self) -> Author {
        let credit =
            self.credit.as_ref().filter(|it| it.carries.is_empty() && self.agent != Agent::OUTSIDE);
        Author { agent: self.agent.clone(), command: credit.and_then(|it| it.command.clone()) }
    }

    /// Without `dropped`, the lines could not be compared.
    pub fn stake(&self, dropped: Option<&Dropped<'_>>) -> Stake {
        let credit = self.credit.as_ref().filter(|_| self.agent != Agent::OUTSIDE);
        let has = |flag: fn(&Credit) -> bool| credit.is_some_and(flag);
        Stake {
            party: self.party,
            awareness: self.awareness,
            effect: match dropped.map(|it| it.overlap) {
                Some(Overlap::Reverted) => Effect::Reverts,
                Some(Overlap::Displaced) => Effect::Displaces,
                Some(Overlap::Rewritten) => Effect::Rewrites,
                Some(Overlap::Adjoined) => Effect::Adjoins,
                Some(Overlap::Derived) | None => Effect::Unknown,
            },
            is_committed: self.is_baseline || (self.party == Party::Caller && self.is_from_git()),
            is_formatting: has(|it| it.carries.is_empty())
                && dropped.is_some_and(|it| it.is_layout),
            is_spelled: has(|it| it.is_spelled),
            is_uncertain: has(|it| it.is_open_ended || !it.rivals.is_empty()),
        }
    }
}

/// Versions in a row that are compared as one step.
#[derive(Clone, Default)]
pub struct Run {
    pub version: Version,
    pub content: Content,
    pub makers: Vec<Maker>,
    size: usize,
    is_withheld: bool,
    is_apart: bool,
}

impl Run {
    fn absorb(&mut self, earlier: Self) {
        let is_new = |maker: &Maker| !self.makers.iter().any(|it| it.is_like(maker));
        let more: Vec<Maker> = earlier.makers.into_iter().filter(is_new).collect();
        self.makers.splice(..0, more);
    }
}

pub struct Lineage {
    /// Oldest first. The first is where it starts.
    pub runs: Vec<Run>,
    /// One for each run, unless the file's lines cannot be compared.
    texts: Option<Vec<String>>,
}

/// Which versions a [`Lineage`] covers.
pub struct Reach<'a> {
    pub since: Version,
    /// Each of these is a step by itself.
    pub apart: &'a [Version],
    pub knowledge: Knowledge,
}

impl Lineage {
    /// With no version set apart.
    pub fn since(
        txn: &mut Txn<'_>,
        key: &Key,
        parties: &Parties,
        since: Version,
        knowledge: Knowledge,
    ) -> Attempt<Self> {
        Self::of(txn, key, parties, &Reach { since, apart: &[], knowledge })
    }

    pub fn of(txn: &mut Txn<'_>, key: &Key, parties: &Parties, reach: &Reach<'_>) -> Attempt<Self> {
        let mut runs = runs(txn, key, parties, reach)?;
        let largest = runs.iter().map(|run| run.size).max().unwrap_or(0).max(1);
        shorten(&mut runs, (WOVEN_BYTES / largest).clamp(FEWEST_RUNS, MOST_RUNS));
        let mut kept: Vec<(Run, String)> = Vec::new();
        let mut unreadable: Option<Run> = None;
        for mut run in runs.iter().cloned() {
            if unreadable.is_some() && run.is_apart {
                break;
            }
            unreadable.take().into_iter().for_each(|earlier| run.absorb(earlier));
            match text_of(txn, key, run.version)? {
                Some(text) => kept.push((run, text)),
                None if kept.is_empty() && run.makers.is_empty() => {
                    return Ok(Self { runs, texts: None });
                }
                None => unreadable = Some(run),
            }
        }
        if unreadable.is_some() {
            return Ok(Self { runs, texts: None });
        }
        let (runs, texts) = kept.into_iter().unzip();
        Ok(Self { runs, texts: Some(texts) })
    }

    /// With `next` as one more step after the last run.
    pub fn weave<'a>(&'a self, next: Option<&'a str>, unowned: &str) -> Option<Weave<'a>> {
        let texts = self.texts.as_ref()?.iter().map(String::as_str);
        let from_git = !self.steps(|maker| !maker.is_from_git()) & self.steps(|_| true);
        Weave::of(&texts.chain(next).collect::<Vec<_>>(), unowned, from_git)
    }

    pub fn text(&self, step: usize) -> Option<&str> {
        self.texts.as_ref()?.get(step).map(String::as_str)
    }

    pub fn last_step(&self) -> usize {
        self.runs.len() - 1
    }

    pub fn makers(&self) -> impl Iterator<Item = &Maker> + Clone {
        self.runs.iter().flat_map(|run| &run.makers)
    }

    pub fn steps(&self, is_chosen: impl Fn(&Maker) -> bool) -> Steps {
        let chosen =
            self.runs.iter().enumerate().filter(|(_, run)| run.makers.iter().any(&is_chosen));
        chosen.fold(0, |steps, (step, _)| steps | 1 << step)
    }

    /// Each change that `step` dropped, with each of its makers.
    pub fn dropped_by<'a>(
        &'a self,
        weave: &Weave<'a>,
        step: usize,
    ) -> Vec<(&'a Maker, Dropped<'a>)> {
        let with_makers = |dropped: Dropped<'a>| {
            self.runs[dropped.step].makers.iter().map(move |maker| (maker, dropped.clone()))
        };
        weave.dropped_by(step).into_iter().flat_map(with_makers).collect()
    }

    /// The changes that `committed`, as the step after the last run, takes back.
    pub fn uncommitted<'a>(
        &'a self,
        weave: &Weave<'a>,
        committed: &str,
    ) -> Vec<(&'a Maker, Dropped<'a>)> {
        let mut dropped = self.dropped_by(weave, self.runs.len());
        // Among equal lines a diff may pick one that was there when the file was as git has it.
        let as_committed = (0..self.runs.len()).rfind(|step| self.text(*step) == Some(committed));
        let lines: HashSet<&str> = committed.lines().collect();
        dropped.retain(|(_, it)| {
            let is_old =
                Some(it.step) <= as_committed && it.gone.iter().all(|line| lines.contains(line));
            it.overlap != Overlap::Adjoined && !is_old && !self.went_with_file(it, self.runs.len())
        });
        dropped
    }

    /// Whether the change had gone before `step`, when a later one deleted the file.
    pub fn went_with_file(&self, dropped: &Dropped<'_>, step: usize) -> bool {
        !self.runs[step - 1].content.exists() && dropped.step < step - 1
    }

    /// For a file whose lines cannot be compared: all who have had a hand in what it held before
    /// `step`, since it was last absent or held `committed`.
    pub fn makers_before(&self, step: usize, committed: Content) -> impl Iterator<Item = &Maker> {
        let runs = self.runs[..step].iter().rev();
        runs.take_while(move |run| run.content.exists() && run.content != committed)
            .flat_map(|run| &run.makers)
    }

    /// Whether the caller made the file, and all that it held before `step`.
    pub fn is_made_by_caller(&self, step: usize) -> bool {
        self.makers_before(step, Content::ABSENT)
            .all(|it| matches!(it.party, Party::Caller | Party::Subagent))
    }

    /// Whether the history has the content of the last version.
    pub fn is_saved(&self) -> bool {
        self.runs.last().is_none_or(|run| !run.is_withheld)
    }
}

/// The newest version that is as git has the file. Joined with later ones, its lines would seem to
/// be made from what the commit has replaced.
pub fn last_as_committed(
    txn: &Txn<'_>,
    key: &Key,
    in_git: Option<&[u8]>,
) -> Attempt<Option<Version>> {
    let content = Content::of(in_git);
    let versions = (1..=file::version(txn, key).0).rev().take(MOST_VERSIONS as usize).map(Version);
    for version in versions.filter(|_| content.exists()) {
        if txn.history().revision(key, version)?.is_some_and(|it| it.content == content) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

/// Whether the file has held the text of `version` before.
pub fn is_repeat(txn: &Txn<'_>, key: &Key, version: Version) -> Attempt<bool> {
    let content =
        |version| txn.history().revision(key, Version(version)).map(|it| it.map(|it| it.content));
    let own = content(version.0)?;
    for earlier in (1..version.0).rev().take(MOST_VERSIONS as usize) {
        if content(earlier)? == own {
            return Ok(true);
        }
    }
    Ok(own.is_none_or(|it| !it.exists()))
}

pub fn authors<'a>(makers: impl Iterator<Item = &'a Maker>) -> Vec<Author> {
    let mut authors: Vec<Author> = Vec::new();
    for author in makers.map(Maker::author) {
        match authors.iter_mut().find(|it| it.agent == author.agent) {
            Some(earlier) => earlier.command = author.command.or(earlier.command.take()),
            None => authors.push(author),
        }
    }
    authors
}

fn runs(txn: &mut Txn<'_>, key: &Key, parties: &Parties, reach: &Reach<'_>) -> Attempt<Vec<Run>> {
    let (newest, news) = (file::version(txn, key), txn.views_mut().of(key).news.clone());
    let makers = |txn: &Txn<'_>, version: Version, revision: Option<&Revision>| -> Vec<Maker> {
        let credit = revision.and_then(|it| it.credit.clone());
        let agents = match (revision, &credit) {
            (_, Some(credit)) if !credit.carries.is_empty() => credit.carries.clone(),
            (revision, _) => vec![revision.map_or(Agent::OUTSIDE, |it| it.author.clone())],
        };
        let is_news =
            news.iter().any(|(from, to)| Version(0) < *from && *from < version && version <= *to);
        let maker = |agent: Agent| {
            let party = parties.of(&agent);
            let is_baseline = agent == Agent::OUTSIDE
                && revision.zip(parties.baseline).is_some_and(|(it, began)| it.at <= began);
            let awareness = txn.protocol().awareness(
                reach.knowledge,
                (version, party),
                credit.is_none(),
                is_news,
            );
            Maker { agent, version, party, awareness, credit: credit.clone(), is_baseline }
        };
        agents.into_iter().map(maker).collect()
    };
    let mut runs: Vec<Run> = Vec::new();
    for version in (reach.since.min(newest).0..=newest.0).rev().map(Version) {
        let revision = txn.history().revision(key, version)?;
        let is_start = version <= reach.since;
        let is_cut_off =
            version != Version(0) && (revision.is_none() || newest.0 - version.0 > MOST_VERSIONS);
        if is_cut_off {
            // Whatever is older than the history reaches may be anybody's.
            let earlier = Run { makers: makers(txn, version, None), ..Run::default() };
            runs.last_mut().into_iter().for_each(|oldest| oldest.absorb(earlier.clone()));
            runs.push(Run::default());
            break;
        }
        let run = Run {
            version,
            content: revision.as_ref().map(|it| it.content).unwrap_or_default(),
            makers: if is_start { Vec::new() } else { makers(txn, version, revision.as_ref()) },
            size: revision.as_ref().map_or(0, |it| it.size),
            is_withheld: revision.is_some_and(|it| it.withheld),
            is_apart: reach.apart.contains(&version),
        };
        let continues = |later: &Run| match (&later.makers[..], &run.makers[..]) {
            // Each outside edit may be another person's, or git's.
            ([later_one], [one]) => {
                later_one.is_like(one) && one.is_supplied() && !later.is_apart && !run.is_apart
            }
            _ => false,
        };
        // A host empties a file before it writes it, and another's hook may look just then.
        let is_half_written = run.content == Content::of(Some(b""))
            && !run.is_apart
            && run.makers.first().is_some_and(|it| it.agent == Agent::OUTSIDE)
            && runs
                .last()
                .is_some_and(|it| it.is_apart && it.makers.iter().all(Maker::is_supplied));
        if !(is_half_written || run.content.exists() && runs.last().is_some_and(continues)) {
            runs.push(run);
        }
    }
    runs.reverse();
    Ok(runs)
}

/// Joins neighbours, which can only make more agents answerable for a line. Those of one party go
/// first, and the oldest of them.
fn shorten(runs: &mut Vec<Run>, most: usize) {
    while runs.len() > most {
        let parties = |at: usize| runs[at].makers.iter().map(|maker| maker.party);
        let mut pairs =
            (1..runs.len() - 1).filter(|at| !runs[*at].is_apart && !runs[at + 1].is_apart);
        let alike = pairs
            .clone()
            .find(|at| parties(*at).all(|one| parties(at + 1).all(|other| one == other)));
        let Some(at) = alike.or_else(|| pairs.next()) else { return };
        let earlier = runs.remove(at);
        runs[at].absorb(earlier);
    }
}

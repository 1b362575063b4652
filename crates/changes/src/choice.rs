//! The authors that a caller has chosen, and how their work is tied to the rest.

use std::collections::BTreeSet;

use engine::api::{Reason, Refusal, Result};
use engine::quoting::{names, shell_word};
use engine::{ops, validate};
use protocol::{Agent, Entanglement, Separation, Ties};

use crate::Changes;
use crate::api::{ChangedFile, Work};
use crate::file_work::FileWork;
use crate::site::Site;

const NAMES_SHOWN: usize = 6;

pub struct Choice {
    pub agents: Vec<Agent>,
    /// Canonical.
    pub paths: Vec<String>,
    pub takes_uncertain: bool,
}

impl Choice {
    pub fn has(&self, agent: &Agent) -> bool {
        self.agents.iter().any(|chosen| agent.is_within(chosen))
    }

    pub fn names(&self) -> Vec<String> {
        self.agents.iter().map(Agent::to_string).collect()
    }

    /// The same request, for a caller in that worktree.
    pub fn as_work_in(&self, site: &Site) -> Work {
        let (paths, worktree) =
            (self.paths.iter().map(Into::into).collect(), Some(site.root.clone()));
        Work { by: self.names(), paths, uncertain: self.takes_uncertain, worktree }
    }

    /// `others` have uncommitted work.
    pub fn has_nothing(&self, what: &str, others: BTreeSet<Agent>) -> Refusal {
        let place = if self.paths.is_empty() { "" } else { " in those paths" };
        let mut detail = match self.agents.first() {
            Some(agent) if *agent == Agent::ANONYMOUS => format!("You have {what}{place}."),
            _ => format!("{} has {what}{place}.", self.names().join(" or ")),
        };
        let others: BTreeSet<_> =
            others.iter().filter(|it| !self.has(it)).map(|it| it.family().to_string()).collect();
        if !others.is_empty() {
            detail += &format!(
                " To choose another, name it with --by: {}.",
                names(&Vec::from_iter(others), NAMES_SHOWN)
            );
        }
        Refusal::new(Reason::NotFound, detail)
    }
}

pub fn listed(words: impl IntoIterator<Item = impl ToString>) -> String {
    names(&Vec::from_iter(words.into_iter().map(|it| it.to_string())), NAMES_SHOWN)
}

impl Changes<'_> {
    /// With no name, it is the caller. A person at a terminal also means their own edits, unless
    /// these are to be taken back.
    pub(crate) fn choice(&self, work: &Work, is_undo: bool) -> Result<Choice> {
        validate::check_count("names and paths", 1 + work.by.len() + work.paths.len())?;
        let named = |name: &String| match self.engine.has_store() {
            true => self.engine.look(|txn| ops::agent_named(txn, name)),
            false => Ok(Agent::new(name)),
        };
        let mut agents: Vec<Agent> = work.by.iter().map(named).collect::<Result<_>>()?;
        if agents.is_empty() {
            agents.push(Agent::new(&self.engine.name()));
            agents.extend((agents[0] == Agent::ANONYMOUS && !is_undo).then_some(Agent::OUTSIDE));
        }
        let paths =
            work.paths.iter().map(|path| self.engine.resolve(path)).collect::<Result<_>>()?;
        Ok(Choice { agents, paths, takes_uncertain: work.uncertain })
    }

    /// The caller's own worktree, unless the work is only in one other.
    pub(crate) fn site_of(
        &self,
        work: &Work,
        has_work: impl Fn(&Site) -> Result<bool>,
    ) -> Result<Site> {
        let mut sites = self.sites()?;
        if let Some(root) = &work.worktree {
            let unknown = || {
                Refusal::new(Reason::NotFound, format!("{} is no worktree here.", root.display()))
            };
            return sites.into_iter().find(|site| site.root == *root).ok_or_else(unknown);
        }
        let own = sites.remove(0);
        if sites.is_empty() || work.by.is_empty() || has_work(&own)? {
            return Ok(own);
        }
        sites.retain(|site| site.checkout.is_some() && has_work(site).unwrap_or(false));
        if sites.len() > 1 {
            let roots = listed(sites.iter().map(|site| site.root.display()));
            return Err(Refusal::argument(format!(
                "That work is in several worktrees. Run this in one of them: {roots}."
            )));
        }
        Ok(sites.pop().unwrap_or(own))
    }

    /// For a call that writes.
    pub(crate) fn opener_for(&self, site: &Site) -> Result<Option<crate::Opener<'_>>> {
        let root = shell_word(&site.root.to_string_lossy());
        let detail = match self.opener {
            _ if site.is_own() => return Ok(None),
            _ if site.disk().is_none() => {
                format!(
                    "That work was in {root}, which is gone. `writefence changes diff` gives it as a patch."
                )
            }
            None => format!("That work is in the worktree {root}. Run `writefence changes` there."),
            opener => return Ok(opener),
        };
        Err(Refusal::new(Reason::WrongState, detail))
    }

    /// Refuses unless the chosen steps of each file can go their own way.
    pub(crate) fn check_separation(
        &self,
        how: Separation,
        choice: &Choice,
        files: &[(&FileWork, ChangedFile)],
        is_chosen: impl Fn(&FileWork, usize) -> bool,
    ) -> Result<()> {
        let ties = |(file, part): &(&FileWork, ChangedFile)| {
            let mut makers = file
                .shares
                .keys()
                .filter(|step| is_chosen(file, **step))
                .map(|step| &file.steps[*step].maker);
            Ties {
                builds_on_rest: !part.builds_on.is_empty(),
                is_built_on: !part.built_on_by.is_empty(),
                is_contested: !choice.takes_uncertain
                    && makers.any(|it| {
                        it.is_contested && !it.rivals.iter().all(|rival| choice.has(rival))
                    }),
            }
        };
        let verdicts: Vec<_> = self.recall(|txn| {
            Ok(files
                .iter()
                .map(|file| txn.protocol().judge_separation(how, ties(file)).err())
                .collect())
        })?;
        let Some(&first) =
            verdicts.iter().flatten().min_by_key(|it| **it == Entanglement::Contested)
        else {
            return Ok(());
        };
        let parts = files
            .iter()
            .zip(&verdicts)
            .filter(|(_, it)| **it == Some(first))
            .map(|((_, part), _)| part);
        Err(entangled(first, choice, parts.collect()))
    }
}

fn entangled(how: Entanglement, choice: &Choice, files: Vec<&ChangedFile>) -> Refusal {
    let whose = |file: &ChangedFile| match how {
        Entanglement::BuildsOnRest => file.builds_on.clone(),
        Entanglement::BuiltOn => file.built_on_by.clone(),
        Entanglement::Contested => file.perhaps_by.clone(),
    };
    let others: BTreeSet<String> = files.iter().flat_map(|file| whose(file)).collect();
    let places =
        listed(files.iter().map(|file| format!("{} ({})", file.path, whose(file).join(", "))));
    let all: BTreeSet<String> = choice.names().into_iter().chain(others.clone()).collect();
    let together: String = all.iter().map(|name| format!(" --by {}", shell_word(name))).collect();
    let detail = match how {
        Entanglement::BuildsOnRest => format!(
            "This work builds on uncommitted work by another in {places}. Commit that first, or both \
             together with{together}, or name only the other paths."
        ),
        Entanglement::BuiltOn => format!(
            "Later work builds on these lines in {places}. Take that back first, or all of it with\
             {together}, or name only the other paths."
        ),
        Entanglement::Contested => format!(
            "Some of this turned up while another's command ran too, and may be theirs: {places}. Look \
             at it with `writefence changes diff`. Then add --uncertain, or name only the other paths."
        ),
    };
    let mut refusal = Refusal::new(Reason::Entangled, detail).at(&files[0].path);
    refusal.facts.changed_by = others.into_iter().collect();
    refusal
}

impl FileWork {
    /// What the chosen steps have done here. `None` if nothing of it is left.
    pub fn part(&self, is_chosen: impl Fn(usize) -> bool) -> Option<ChangedFile> {
        let shares: Vec<_> = self.shares.iter().filter(|(step, _)| is_chosen(**step)).collect();
        shares.first()?;
        let makers = || shares.iter().map(|(step, _)| &self.steps[**step].maker);
        let in_order =
            |agents: BTreeSet<&Agent>| agents.into_iter().map(Agent::to_string).collect();
        let across = |pairs: &mut dyn Iterator<Item = (usize, usize)>| {
            let pairs = pairs.filter(|(own, other)| is_chosen(*own) && !is_chosen(*other));
            in_order(pairs.map(|(_, other)| self.author(other)).collect())
        };
        let renamed_from =
            self.rename.filter(|step| is_chosen(*step)).map(|_| self.base.path.clone());
        let has_existence = shares.iter().any(|(_, share)| share.has_existence);
        let lines = |count: fn(&merge::authorship::Share) -> usize| match self.is_opaque {
            true => 0,
            false => shares.iter().map(|(_, share)| count(share)).sum(),
        };
        Some(ChangedFile {
            path: self.path().into(),
            status: match self.newest().content.exists() {
                _ if renamed_from.is_some() => "renamed",
                true if has_existence => "added",
                false if has_existence => "deleted",
                _ => "modified",
            },
            renamed_from,
            added: lines(|it| it.added),
            removed: lines(|it| it.removed),
            binary: self.is_opaque,
            mode_changed: !has_existence && shares.iter().any(|(_, share)| share.has_mode),
            uncertain: makers().any(|it| it.is_uncertain),
            perhaps_by: in_order(makers().flat_map(|it| &it.rivals).collect()),
            builds_on: across(&mut self.dependencies.iter().copied()),
            built_on_by: across(
                &mut self.dependencies.iter().map(|(later, earlier)| (*earlier, *later)),
            ),
            subagents: in_order(
                makers().map(|it| &it.agent).filter(|it| it.0.contains('/')).collect(),
            ),
        })
    }
}

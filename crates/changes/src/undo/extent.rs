//! Which steps of which files an undo is about.

use std::collections::{BTreeMap, BTreeSet};

use engine::api::{Reason, Refusal, Result};
use engine::store::{Tag, event_row};
use engine::traits::{Disk, Order};
use engine::{Attempt, Txn, activity, limits};
use protocol::{Action, Agent, Event, Scope, Time, Version};

use crate::Changes;
use crate::api::Extent;
use crate::base::Bases;
use crate::chain::{Link, MOST_LINKS};
use crate::choice::Choice;
use crate::file_work::{Depth, FileWork};
use crate::site::Site;
use crate::survey::{Examiner, Tip, is_among};

/// The newest events, in which an agent's files are looked for that git finds unchanged.
const EVENTS_SEARCHED: usize = 20_000;

pub struct Taken {
    pub files: Vec<FileWork>,
    /// Those that git ignores, and whose changes stay.
    pub left: Vec<String>,
    agents: Vec<Agent>,
    since: Time,
    /// Each file begins just before the event.
    is_first_step: bool,
}

impl Taken {
    pub fn has(&self, file: &FileWork, step: usize) -> bool {
        let link = &file.steps[step];
        match self.is_first_step {
            true => {
                step > 0
                    && link.at == self.since
                    && link.maker.agent == self.agents[0]
                    && (step == 1 || link.is_chmod)
            }
            false => {
                link.at >= self.since && self.agents.iter().any(|it| link.maker.agent.is_within(it))
            }
        }
    }

    pub fn nothing(&self, choice: &Choice, extent: Extent) -> Refusal {
        let what = match extent {
            Extent::All => "no uncommitted work",
            Extent::Turn => "nothing uncommitted left of the last turn",
            Extent::Since(_) => "nothing uncommitted from that time on",
            Extent::Event(_) => "nothing left of that event",
        };
        let others =
            self.files.iter().flat_map(FileWork::authors).filter(|_| extent == Extent::All);
        let mut refusal = choice.has_nothing(what, others.collect());
        if !self.left.is_empty() {
            refusal.detail +=
                &format!(" Git ignores {}, which stay.", crate::choice::listed(&self.left));
        }
        refusal
    }
}

fn is_write(event: &Event) -> bool {
    event.key.scope != Scope::Document && (event.version.is_some() || event.action == Action::Chmod)
}

fn is_in(site: &Site, event: &Event) -> bool {
    event.key.is_shared() || Some(event.key.scope) == site.checkout.map(Scope::Checkout)
}

impl Changes<'_> {
    pub(super) fn event(&self, site: &Site, id: u64) -> Result<Event> {
        let event: Option<Event> = self.recall(|txn| txn.rows().get(&event_row(id)))?;
        match event.filter(|it| is_in(site, it)) {
            Some(event) if is_write(&event) && event.action != Action::FirstSeen => Ok(event),
            Some(_) => Err(Refusal::argument(format!("Event {id} changed no file."))),
            None => {
                Err(Refusal::new(Reason::NotFound, format!("This checkout has no event {id}.")))
            }
        }
    }

    pub(super) fn taken(&self, site: &Site, choice: &Choice, extent: Extent) -> Result<Taken> {
        if let Extent::Event(id) = extent {
            return self.taken_with_event(site, choice, id);
        }
        let (since, written) = self.recall(|txn| {
            let mut writes = Vec::new();
            let (from, to) = (Tag::Event.row(), Tag::Event.row().end());
            for (_, row) in txn.rows().scan(&from, &to, Order::Descending, EVENTS_SEARCHED)? {
                let event: Event = txn.rows().decode(&row)?;
                writes.extend(
                    (is_write(&event) && is_in(site, &event) && choice.has(&event.agent))
                        .then_some(event),
                );
            }
            let since = match (extent, writes.first()) {
                (Extent::Since(time), _) => txn.rows().time_of(time.into()),
                (Extent::Turn, Some(last)) => start_of_turn(txn, last),
                (Extent::Turn, None) => txn.now(),
                _ => Time::default(),
            };
            writes.retain(|it| it.at >= since && is_among(&choice.paths, &it.key.path));
            let (mut written, history) = (BTreeMap::new(), txn.history());
            for event in writes {
                let revision =
                    event.version.map(|it| history.revision(&event.key, it)).transpose()?.flatten();
                let is_meant = revision.as_ref().is_some_and(|it| it.credit.is_none());
                let is_kept = revision.is_none_or(|it| !it.withheld);
                let (meant, kept) =
                    written.entry(event.key.path.to_string()).or_insert((false, true));
                (*meant, *kept) = (*meant || is_meant, *kept && is_kept);
            }
            Ok((since, written))
        })?;
        let is_ignored = |path: &str| {
            site.git.is_some() && site.disk().is_some_and(|it| it.is_ignored_by_git(path))
        };
        let named: Vec<String> = written.keys().cloned().collect();
        let mut survey = self.survey(site, (&choice.paths, &named), Depth::Steps)?;
        // No commit ever ends an agent's work on what git ignores, so that needs a time or its path.
        let is_asked = extent != Extent::All || !choice.paths.is_empty();
        let is_untracked = |file: &FileWork| {
            survey.differences.files.get(file.path()).is_none_or(|it| it.index.is_none())
        };
        let ignored: BTreeSet<String> = (survey.files.iter())
            .filter(|file| {
                is_untracked(file) && file.base.object.is_none() && is_ignored(file.path())
            })
            .map(|file| file.path().into())
            .collect();
        let stays = |path: &str| {
            ignored.contains(path)
                && !(is_asked && written.get(path).is_some_and(|(_, kept)| *kept))
        };
        survey.files.retain(|file| !stays(file.path()));
        let left = written
            .iter()
            .filter(|(path, (is_meant, _))| *is_meant && stays(path))
            .map(|(path, _)| path.clone());
        let mut files = survey.files;
        let bases = Bases::fetch(None, BTreeMap::new())?;
        for file in files.iter_mut().filter(|file| ignored.contains(file.path())) {
            *file = self.engine.look(|txn| {
                let examiner = Examiner::new(self, Some(txn), site, (&bases, Tip::Disk));
                let mut chain = examiner.chain(file.path())?;
                let start = chain.find(MOST_LINKS, |link| link.at < since)?;
                let start = start.unwrap_or(chain.links.len() - 1);
                FileWork::since(&mut chain, start)
            })?;
        }
        Ok(Taken {
            files,
            left: left.collect(),
            agents: choice.agents.clone(),
            since,
            is_first_step: false,
        })
    }

    fn taken_with_event(&self, site: &Site, choice: &Choice, id: u64) -> Result<Taken> {
        let (event, bases) = (self.event(site, id)?, Bases::fetch(None, BTreeMap::new())?);
        let mut files = self.engine.look(|txn| {
            let examiner = Examiner::new(self, Some(txn), site, (&bases, Tip::Disk));
            let mut files = Vec::new();
            for (path, version) in with_same_write(txn, id, &event)? {
                let mut chain = examiner.chain(&path)?;
                let is_it = |link: &Link| match version {
                    Some(version) => {
                        link.key.path == path && link.version == version && !link.is_chmod
                    }
                    None => link.is_chmod && link.at == event.at,
                };
                let found = chain.find(MOST_LINKS, is_it)?;
                let start = found.map(|index| index + 1).filter(|it| *it < chain.links.len());
                let Some(start) = start else {
                    let detail = format!("The history lacks what {path} held before that.");
                    return Err(Refusal::new(Reason::VersionGone, detail).at(&path).into());
                };
                files.push(FileWork::since(&mut chain, start)?);
            }
            Ok(files)
        })?;
        let former: BTreeSet<String> = files
            .iter()
            .flat_map(|it| it.paths().filter(|path| *path != it.path()))
            .map(Into::into)
            .collect();
        files.retain(|file| {
            !former.contains(file.path()) && file.paths().any(|it| is_among(&choice.paths, it))
        });
        let since = files.first().map_or(event.at, |file| file.steps[1].at);
        Ok(Taken { files, left: Vec::new(), agents: vec![event.agent], since, is_first_step: true })
    }
}

/// Without a prompt on record, one write is a turn.
fn start_of_turn(txn: &Txn<'_>, last: &Event) -> Time {
    let sightings =
        activity::everywhere(txn).into_iter().filter(|it| it.agent == last.agent.family());
    sightings.flat_map(|it| it.about.turns).filter(|at| *at <= last.at).max().unwrap_or(last.at)
}

/// The files of an event, each with its version unless only its mode changed: all those of an undo,
/// and for the old name of a rename, the new one.
fn with_same_write(
    txn: &Txn<'_>,
    id: u64,
    event: &Event,
) -> Attempt<BTreeMap<String, Option<Version>>> {
    let is_undo = |it: &Event| -> Attempt<bool> {
        let newest = txn.history().revisions(
            &it.key,
            Version(u64::MAX - 1),
            limits::ITEMS_PER_CALL * usize::from(it.action == Action::Chmod),
        )?;
        Ok(it.action == Action::Undo
            || newest
                .iter()
                .flat_map(|(_, it)| &it.chmods)
                .any(|chmod| chmod.is_undo && chmod.at == it.at))
    };
    let entry = |it: &Event| (it.key.path.to_string(), it.version);
    let (mut files, is_whole) = (BTreeMap::from([entry(event)]), is_undo(event)?);
    let is_deletion = event
        .version
        .map(|it| txn.history().content(&event.key, it))
        .transpose()?
        .is_some_and(|it| !it.exists());
    let reach = if is_whole || is_deletion { EVENTS_SEARCHED } else { 0 };
    let (from, to) =
        (event_row(id.saturating_sub(reach as u64)), event_row(id.saturating_add(reach as u64)));
    for (_, row) in txn.rows().scan(&from, &to, Order::Ascending, 2 * reach)? {
        let other: Event = txn.rows().decode(&row)?;
        if !is_write(&other)
            || other.agent != event.agent
            || other.key.scope != event.key.scope && !is_whole
        {
            continue;
        }
        if is_whole && other.at == event.at {
            let version = files.entry(other.key.path.to_string()).or_insert(other.version);
            *version = other.version.or(*version);
        } else if let Some(version) = other.version.filter(|_| !is_whole) {
            let source =
                txn.history().revision(&other.key, version)?.and_then(|it| it.renamed_from);
            if source.is_some_and(|(path, before)| {
                path == event.key.path && Some(before.next()) == event.version
            }) {
                return Ok([entry(&other)].into());
            }
        }
    }
    Ok(files)
}

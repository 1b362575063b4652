//! Work units: the jobs of a session, which may depend on each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::jobs::{ANYONE, List, new_token, recipient_of};
use super::log::{Cursor, Entry, Listed};
use super::sessions::Change;
use super::{Session, check_item, check_label, check_size, check_text, json_chars, not_found};
use crate::api::{Reason, Refusal, Result};
use crate::engine::rows::Tag;
use crate::engine::{Attempt, Engine, check_length, txn::Txn, word};
use crate::limits;
use crate::protocol::{
    Bid, Job, JobDenial, JobId, JobState, LONGEST_CLAIM, Proof, Queue, Span, Time,
};

/// A claim on a unit lasts twice its estimate, within these bounds. Reporting progress renews it.
const SHORTEST_TAKING: Span = Span::seconds(1800);
const NAMES_SHOWN: usize = 20;
const UNITS_SHOWN: usize = 50;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnitSpec {
    pub unit_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub priority: Priority,
    #[serde(default)]
    pub dependencies: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    Medium,
    High,
}

pub struct Unit {
    pub spec: UnitSpec,
    pub job: Job,
    pub created: Time,
    /// What its last taker expected it to take.
    pub estimate: Option<Span>,
}

impl Unit {
    pub fn status(&self) -> String {
        state_word(&self.job)
    }

    /// Only a worker's own report is a result.
    pub fn result(&self) -> Option<Value> {
        serde_json::from_str(self.job.remark.as_ref()?).ok()
    }
}

impl Listed for Unit {
    fn chars(&self) -> usize {
        const FIELDS_CHARS: usize = 250;
        json_chars(&(&self.spec, recipient_of(&self.job), self.result())) + FIELDS_CHARS
    }
}

/// A job's state in the words of its toolset.
pub(super) fn state_word(job: &Job) -> String {
    match (&job.queue, job.state) {
        (Queue::Units(_), JobState::Pending) => "available".into(),
        (Queue::Units(_), JobState::Leased) => "claimed".into(),
        (Queue::Units(_), JobState::Started) => "in_progress".into(),
        (Queue::Units(_), JobState::Succeeded) => "completed".into(),
        (Queue::Units(_), _) => "blocked".into(),
        (Queue::Packets(_), JobState::Succeeded) => "resumed".into(),
        (_, state) => word(state),
    }
}

impl Engine {
    /// All or none. To publish the very same unit again changes nothing.
    pub fn publish_units(&self, session: &str, specs: &[UnitSpec]) -> Result<()> {
        if specs.len() > limits::UNITS_PER_CALL {
            return Err(Refusal::too_large("work_units", limits::UNITS_PER_CALL, "units"));
        }
        for spec in specs {
            check_label("The unit_id", &spec.unit_id)?;
            check_length("The type", Some(&spec.kind), limits::REMARK_CHARS)?;
            check_text("The description", &spec.description)?;
            check_item("A unit", spec)?;
        }
        self.in_session(session, |txn, session| txn.publish_units(&session, specs))
    }

    /// A unit that is blocked may be claimed again. To claim one's own unit renews the claim.
    pub fn claim_unit(
        &self,
        session: &str,
        unit: &str,
        worker: &str,
        estimate: Span,
    ) -> Result<Unit> {
        self.in_session(session, |txn, session| {
            session.check_member(worker)?;
            let (id, job) = txn.find_unit(&session, unit)?;
            let length = Span(estimate.0.saturating_mul(2)).clamp(SHORTEST_TAKING, LONGEST_CLAIM);
            let caller = &txn.turn.caller;
            let is_own = job.state.is_taken()
                && job.taking.as_ref().is_some_and(|it| {
                    it.role.as_deref() == Some(worker)
                        && it.taker == caller.agent
                        && it.session == caller.session
                });
            txn.step_job(id, &format!("unit {unit}"), |turn| {
                if is_own {
                    return turn.report(
                        id,
                        Proof::Process,
                        (job.state, job.remark.clone()),
                        Some(length),
                    );
                }
                if job.state.is_stuck() {
                    turn.retry(id, Time(0))?;
                }
                turn.take(id, Bid { token: new_token(), role: Some(worker.into()), length })
            })?;
            txn.append(&[session.channel(&["estimate", unit])], session.keep(), estimate)?;
            Ok(txn.unit(id)?)
        })
    }

    /// Only its taker can. It may go on with a unit that it had reported blocked, if nobody has
    /// claimed that since.
    pub fn update_unit(
        &self,
        session: &str,
        unit: &str,
        worker: Option<&str>,
        state: JobState,
        result: Option<&Value>,
    ) -> Result<Unit> {
        check_size("The result", &result, limits::NOTE_CHARS)?;
        self.in_session(session, |txn, session| {
            worker.map_or(Ok(()), |worker| session.check_member(worker))?;
            let (id, job) = txn.find_unit(&session, unit)?;
            if let Some(result) = result {
                check_item("The unit with its result", &(txn.unit(id)?.spec, result))?;
            }
            let remark = result.map(|result| result.to_string().into()).or(job.remark.clone());
            txn.step_job(id, &format!("unit {unit}"), |turn| {
                let taking = job
                    .taking
                    .clone()
                    .filter(|it| worker.is_none() || it.role.as_deref() == worker);
                let taking = taking.ok_or(JobDenial::NotTaker)?;
                let is_repeat = job.state == state && job.remark == remark;
                if job.state.is_stuck() && !is_repeat {
                    // This proves that the caller is the one who reported it.
                    turn.report(id, Proof::Process, (job.state, None), None)?;
                    turn.retry(id, Time(0))?;
                    turn.take(
                        id,
                        Bid { token: new_token(), role: taking.role, length: taking.length },
                    )?;
                }
                turn.report(id, Proof::Process, (state, remark), None)?;
                // Others may have built on the first result, so another is not taken, and says so.
                if job.state.is_finished() && !is_repeat {
                    Err(JobDenial::WrongState)
                } else {
                    Ok(())
                }
            })?;
            Ok(txn.unit(id)?)
        })
    }
}

impl Txn<'_> {
    fn publish_units(&mut self, session: &Session, specs: &[UnitSpec]) -> Attempt<()> {
        self.need_lock()?;
        let mut new: Vec<&UnitSpec> = Vec::new();
        let mut ids: BTreeMap<&str, JobId> = BTreeMap::new();
        for spec in specs {
            let id = JobId(self.meta.last_entry + 1 + new.len() as u64);
            match self.latest::<UnitSpec>(session.channel(&["unit", &spec.unit_id]))? {
                Some(known) if known.body == *spec => {}
                None if ids.insert(&spec.unit_id, id).is_none() => new.push(spec),
                _ => {
                    return Err(Refusal::argument(format!(
                        "There is already another unit {:?}.",
                        spec.unit_id
                    ))
                    .into());
                }
            }
        }
        let mut jobs = BTreeMap::new();
        for spec in &new {
            let mut job =
                Job::new(session.queue(), self.turn.caller.agent.clone(), None, self.turn.now);
            for need in &spec.dependencies {
                let known = ids.get(need.as_str()).copied();
                job.needs
                    .push(known.map_or_else(|| self.find_unit(session, need).map(|it| it.0), Ok)?);
            }
            job.needs.sort_unstable();
            job.needs.dedup();
            jobs.insert(ids[spec.unit_id.as_str()], job);
        }
        if let Err(denial) = self.turn.enqueue(jobs) {
            let stuck = if let JobDenial::Cycle(stuck) = denial { stuck } else { Vec::new() };
            let names =
                ids.iter().filter(|(_, id)| stuck.binary_search(id).is_ok()).map(|(name, _)| *name);
            let names: Vec<&str> = names.take(NAMES_SHOWN).collect();
            let detail = format!(
                "These units could never start, as they wait for each other: {}.",
                names.join(", ")
            );
            return Err(Refusal::new(Reason::DependencyCycle, detail)
                .with("unit_ids", names)
                .into());
        }
        for spec in &new {
            self.append(&[session.channel(&["unit", &spec.unit_id])], session.keep(), spec)?;
        }
        for spec in &new {
            self.note_change(
                &session.id,
                session.keep(),
                Change::Unit(ids[spec.unit_id.as_str()]),
            )?;
        }
        Ok(())
    }

    pub(super) fn try_find_unit(&self, session: &Session, name: &str) -> Result<Option<JobId>> {
        let named = [session.channel(&["unit", name])];
        Ok(self.ids(Tag::EntryByChannel, &named, Cursor::NEWEST, 1)?.pop().map(JobId))
    }

    fn find_unit(&mut self, session: &Session, name: &str) -> Result<(JobId, Job)> {
        check_label("The unit_id", name)?;
        let id = self.try_find_unit(session, name)?;
        let id = id.ok_or_else(|| not_found(format!("This session has no unit {name:?}.")))?;
        Ok((id, self.listed_job(id)?))
    }

    pub(super) fn unit(&mut self, id: JobId) -> Result<Unit> {
        let (entry, job): (Entry<UnitSpec>, Job) = (self.entry(id.0)?, self.listed_job(id)?);
        let estimate = match (&job.queue, &job.taking) {
            (Queue::Units(session), Some(_)) => {
                self.latest(super::sessions::channel(session, &["estimate", &entry.body.unit_id]))?
            }
            _ => None,
        };
        Ok(Unit { spec: entry.body, job, created: entry.at, estimate: estimate.map(|it| it.body) })
    }

    /// A few of those that `worker` has taken: the open ones, then the last that it completed.
    pub(super) fn assigned_units(&mut self, session: &Session, worker: &str) -> Result<Vec<Unit>> {
        let (list, mut jobs) = ([List::For(worker).of(&session.queue())], Vec::new());
        for id in self.ids(Tag::JobByList, &list, Cursor::NEWEST, limits::UNITS_PER_CALL)? {
            let job = self.listed_job(JobId(id))?;
            jobs.push((job.state.is_finished(), Reverse(job.changed), JobId(id)));
        }
        jobs.sort_unstable();
        jobs.iter().take(UNITS_SHOWN).map(|(_, _, id)| self.unit(*id)).collect()
    }

    /// The first few that could be claimed now.
    pub(super) fn ready_units(&mut self, session: &Session) -> Result<Vec<String>> {
        let waiting = [List::Waiting(ANYONE).of(&session.queue())];
        let mut ready = Vec::new();
        for id in self.ids(Tag::JobByList, &waiting, Cursor::After(0), limits::UNITS_PER_CALL)? {
            for need in self.listed_job(JobId(id))?.needs {
                self.job(need)?;
            }
            ready.extend(self.turn.check_ready(JobId(id)).is_ok().then_some(JobId(id)));
            if ready.len() == UNITS_SHOWN {
                break;
            }
        }
        ready.iter().map(|id| Ok(self.entry::<UnitSpec>(id.0)?.body.unit_id)).collect()
    }

    pub(super) fn unit_names(&self, ids: &[JobId]) -> Vec<String> {
        let entries = ids.iter().take(NAMES_SHOWN).flat_map(|id| self.entry::<UnitSpec>(id.0));
        entries.map(|entry| entry.body.unit_id).collect()
    }

    pub(super) fn announce_unit(&mut self, id: JobId, session: &str) -> Attempt<()> {
        let keep = self.entry::<UnitSpec>(id.0)?.keep;
        self.note_change(session, keep, Change::Unit(id)).map(drop)
    }
}

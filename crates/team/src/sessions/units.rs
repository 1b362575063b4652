//! Work units: the jobs of a session, which may depend on each other.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use engine::api::{Reason, Refusal, Result};
use engine::log::{self, Cursor, Entry, Listed, json_length};
use engine::store::{ANYONE, List, Tag, recipient_of};
use engine::validate::check_length;
use engine::{Attempt, Txn, limits};
use protocol::{Bid, Job, JobDenial, JobId, JobState, LONGEST_CLAIM, Proof, Queue, Span, Time};
use serde_json::Value;

use crate::entries::session::{Change, channel, note_change};
use crate::jobs::{self, new_token, state_word};
use crate::sessions::Sessions;
use crate::validate::{check_item, check_label, check_size, check_text, not_found};
use crate::{Session, UnitSpec};

/// A claim on a unit lasts twice its estimate, within these bounds. Reporting progress renews it.
const SHORTEST_LEASE: Span = Span::seconds(1800);
const UNITS_SHOWN: usize = 50;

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
    fn length(&self, unit: engine::length::Unit) -> usize {
        const FIELDS_CHARS: usize = 250;
        json_length(&(&self.spec, recipient_of(&self.job), self.result()), unit) + FIELDS_CHARS
    }
}

impl Sessions<'_> {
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
        self.in_session(session, |txn, session| add_units(txn, &session, specs))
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
            let (id, job) = find_unit(txn, &session, unit)?;
            let length = Span(estimate.0.saturating_mul(2)).clamp(SHORTEST_LEASE, LONGEST_CLAIM);
            let caller = &txn.protocol().caller;
            let is_own = job.state.is_taken()
                && job.job_lease.as_ref().is_some_and(|it| {
                    it.role.as_deref() == Some(worker)
                        && it.taker == caller.agent
                        && it.session == caller.session
                });
            jobs::step_job(txn, id, &format!("unit {unit}"), |protocol| {
                if is_own {
                    return protocol.report(
                        id,
                        Proof::Process,
                        (job.state, job.remark.clone()),
                        Some(length),
                    );
                }
                if job.state.is_stuck() {
                    protocol.retry(id, Time(0))?;
                }
                protocol.take(id, Bid { token: new_token(), role: Some(worker.into()), length })
            })?;
            log::append(txn, &[session.channel(&["estimate", unit])], session.keep(), estimate)?;
            load_unit(txn, id)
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
            let (id, job) = find_unit(txn, &session, unit)?;
            if let Some(result) = result {
                check_item("The unit with its result", &(load_unit(txn, id)?.spec, result))?;
            }
            let remark = result.map(|result| result.to_string().into()).or(job.remark.clone());
            jobs::step_job(txn, id, &format!("unit {unit}"), |protocol| {
                let job_lease = job
                    .job_lease
                    .clone()
                    .filter(|it| worker.is_none() || it.role.as_deref() == worker);
                let job_lease = job_lease.ok_or(JobDenial::NotTaker)?;
                let is_repeat = job.state == state && job.remark == remark;
                if job.state.is_stuck() && !is_repeat {
                    // This proves that the caller is the one who reported it.
                    protocol.report(id, Proof::Process, (job.state, None), None)?;
                    protocol.retry(id, Time(0))?;
                    protocol.take(
                        id,
                        Bid { token: new_token(), role: job_lease.role, length: job_lease.length },
                    )?;
                }
                protocol.report(id, Proof::Process, (state, remark), None)?;
                // Others may have built on the first result, so another is not taken, and says so.
                if job.state.is_finished() && !is_repeat {
                    Err(JobDenial::WrongState)
                } else {
                    Ok(())
                }
            })?;
            load_unit(txn, id)
        })
    }
}

fn add_units(txn: &mut Txn<'_>, session: &Session, specs: &[UnitSpec]) -> Attempt<()> {
    txn.need_lock()?;
    let mut new: Vec<&UnitSpec> = Vec::new();
    let mut ids: BTreeMap<&str, JobId> = BTreeMap::new();
    for spec in specs {
        let id = JobId(txn.meta().last_entry + 1 + new.len() as u64);
        match log::latest::<UnitSpec>(txn, session.channel(&["unit", &spec.unit_id]))? {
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
        let mut job = Job::new(session.queue(), txn.me().clone(), None, txn.now());
        for need in &spec.dependencies {
            let known = ids.get(need.as_str()).copied();
            job.needs.push(known.map_or_else(|| find_unit(txn, session, need).map(|it| it.0), Ok)?);
        }
        job.needs.sort_unstable();
        job.needs.dedup();
        jobs.insert(ids[spec.unit_id.as_str()], job);
    }
    if let Err(denial) = txn.protocol_mut().enqueue(jobs) {
        let stuck = if let JobDenial::Cycle(stuck) = denial { stuck } else { Vec::new() };
        let names =
            ids.iter().filter(|(_, id)| stuck.binary_search(id).is_ok()).map(|(name, _)| *name);
        let names: Vec<&str> = names.take(jobs::NAMES_SHOWN).collect();
        let detail = format!(
            "These units could never start, as they wait for each other: {}.",
            names.join(", ")
        );
        return Err(Refusal::new(Reason::DependencyCycle, detail).with("unit_ids", names).into());
    }
    for spec in &new {
        log::append(txn, &[session.channel(&["unit", &spec.unit_id])], session.keep(), spec)?;
    }
    for spec in &new {
        note_change(txn, &session.id, session.keep(), Change::Unit(ids[spec.unit_id.as_str()]))?;
    }
    Ok(())
}

pub fn try_find_unit(txn: &Txn<'_>, session: &Session, name: &str) -> Attempt<Option<JobId>> {
    let named = [session.channel(&["unit", name])];
    Ok(log::ids(txn, Tag::EntryByChannel, &named, Cursor::NEWEST, 1)?.pop().map(JobId))
}

fn find_unit(txn: &mut Txn<'_>, session: &Session, name: &str) -> Attempt<(JobId, Job)> {
    check_label("The unit_id", name)?;
    let id = try_find_unit(txn, session, name)?;
    let id = id.ok_or_else(|| not_found(format!("This session has no unit {name:?}.")))?;
    Ok((id, jobs::listed_job(txn, id)?))
}

pub fn load_unit(txn: &mut Txn<'_>, id: JobId) -> Attempt<Unit> {
    let (entry, job): (Entry<UnitSpec>, Job) = (log::entry(txn, id.0)?, jobs::listed_job(txn, id)?);
    let estimate = match (&job.queue, &job.job_lease) {
        (Queue::Units(session), Some(_)) => {
            log::latest(txn, channel(session, &["estimate", &entry.body.unit_id]))?
        }
        _ => None,
    };
    Ok(Unit { spec: entry.body, job, created: entry.at, estimate: estimate.map(|it| it.body) })
}

/// A few of those that `worker` has taken: the open ones, then the last that it completed.
pub fn assigned_units(txn: &mut Txn<'_>, session: &Session, worker: &str) -> Attempt<Vec<Unit>> {
    let (list, mut jobs) = ([List::For(worker).of(&session.queue())], Vec::new());
    for id in log::ids(txn, Tag::JobByList, &list, Cursor::NEWEST, limits::UNITS_PER_CALL)? {
        let job = jobs::listed_job(txn, JobId(id))?;
        jobs.push((job.state.is_finished(), Reverse(job.changed), JobId(id)));
    }
    jobs.sort_unstable();
    jobs.iter().take(UNITS_SHOWN).map(|(_, _, id)| load_unit(txn, *id)).collect()
}

/// The first few that could be claimed now.
pub fn ready_units(txn: &mut Txn<'_>, session: &Session) -> Attempt<Vec<String>> {
    let waiting = [List::Waiting(ANYONE).of(&session.queue())];
    let mut ready = Vec::new();
    for id in log::ids(txn, Tag::JobByList, &waiting, Cursor::After(0), limits::UNITS_PER_CALL)? {
        for need in jobs::listed_job(txn, JobId(id))?.needs {
            jobs::job(txn, need)?;
        }
        ready.extend(txn.protocol().check_ready(JobId(id)).is_ok().then_some(JobId(id)));
        if ready.len() == UNITS_SHOWN {
            break;
        }
    }
    ready.iter().map(|id| Ok(log::entry::<UnitSpec>(txn, id.0)?.body.unit_id)).collect()
}

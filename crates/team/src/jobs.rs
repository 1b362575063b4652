//! Loading, listing and explaining the jobs of the protocol's queue.

use std::collections::BTreeMap;

use engine::api::{Reason, Refusal};
use engine::log::{self, Cursor};
use engine::store::{ANYONE, Channel, JOBS, List, Tag, damaged, job_of, recipient_of};
use engine::{Attempt, Txn, limits, random, word};
use protocol::{Agent, Job, JobDenial, JobId, JobState, Proof, Queue, Span, Token, Transition};

use crate::UnitSpec;
use crate::entries::message::post_result;
use crate::entries::session::{Change, note_change};
use crate::validate::not_found;

pub fn new_token() -> Token {
    Token((u128::from(random()) << 64 | u128::from(random())).to_be_bytes())
}

/// Ends the leases that have lapsed, and saves that, so that the lists are true.
pub fn expire_jobs(txn: &mut Txn<'_>) -> Attempt<()> {
    for (row, _) in txn.lapsed_rows(&Tag::JobByLease.row())? {
        txn.load(&JOBS, &job_of(&row))?;
    }
    txn.probe_sessions();
    let before = txn.state().jobs.clone();
    txn.protocol_mut().expire_jobs();
    if txn.state().jobs != before {
        txn.need_lock()?;
        announce_moves(txn, &before)?;
        txn.save()?;
    }
    Ok(())
}

/// For agents that end while their server runs on. Each renews its leases for no time at all.
pub fn drop_jobs_of(txn: &mut Txn<'_>, has_ended: impl Fn(&Agent) -> bool) -> Attempt<()> {
    for (row, _) in txn.rows().under(&Tag::JobByLease.row(), usize::MAX)? {
        txn.load(&JOBS, &job_of(&row))?;
    }
    let (before, caller) = (txn.state().jobs.clone(), txn.protocol().caller.clone());
    for (id, job) in &before {
        let Some(job_lease) = job.job_lease.as_ref().filter(|it| has_ended(&it.taker)) else {
            continue;
        };
        txn.protocol_mut().caller.agent = job_lease.taker.clone();
        let proof = job_lease.token.map_or(Proof::None, Proof::Token);
        // It is refused only if the lease is over already.
        _ = txn.protocol_mut().report(*id, proof, (job.state, None), Some(Span(0)));
    }
    txn.protocol_mut().caller = caller;
    txn.protocol_mut().expire_jobs();
    announce_moves(txn, &before)
}

pub fn job<'t>(txn: &'t mut Txn<'_>, id: JobId) -> Attempt<Option<&'t Job>> {
    txn.load(&JOBS, &id)?;
    Ok(txn.state().jobs.get(&id))
}

/// One that a list or an entry names.
pub fn listed_job(txn: &mut Txn<'_>, id: JobId) -> Attempt<Job> {
    job(txn, id)?.cloned().ok_or_else(|| damaged(format!("job {} is missing", id.0)))
}

pub fn check_room_for_job(txn: &Txn<'_>) -> Attempt<()> {
    if txn.meta().open_jobs >= limits::OPEN_JOBS {
        let what = "The number of unfinished tasks and packets";
        return Err(Refusal::too_large(what, limits::OPEN_JOBS, "in a workspace").into());
    }
    Ok(())
}

pub fn add_job(txn: &mut Txn<'_>, id: u64, queue: Queue, to: Option<Agent>) -> Attempt<()> {
    let job = Job::new(queue, txn.me().clone(), to, txn.now());
    let added = txn.protocol_mut().enqueue([(JobId(id), job)].into());
    Ok(added.map_err(|denial| explain_job(txn, JobId(id), &format!("#{id}"), &denial))?)
}

/// The oldest job of `queue` that the caller could take now.
pub fn first_ready(txn: &mut Txn<'_>, queue: &Queue) -> Attempt<Option<JobId>> {
    let names = txn.protocol().caller.selves().map(|agent| agent.0.as_str()).chain([ANYONE]);
    let lists: Vec<Channel> = names.map(|name| List::Waiting(name).of(queue)).collect();
    let mut after = 0;
    while let Some(id) = log::ids(txn, Tag::JobByList, &lists, Cursor::After(after), 1)?.pop() {
        txn.load(&JOBS, &JobId(id))?;
        if txn.protocol().check_ready(JobId(id)).is_ok() {
            return Ok(Some(JobId(id)));
        }
        after = id;
    }
    Ok(None)
}

/// Puts one step on the job called `name` to the protocol, and tells those who follow the job.
pub fn step_job<T>(
    txn: &mut Txn<'_>,
    id: JobId,
    name: &str,
    step: impl FnOnce(&mut Transition) -> std::result::Result<T, JobDenial>,
) -> Attempt<T> {
    txn.need_lock()?;
    for need in job(txn, id)?.map(|job| job.needs.clone()).unwrap_or_default() {
        txn.load(&JOBS, &need)?;
    }
    let before = txn.state().jobs.clone();
    match step(txn.protocol_mut()) {
        Ok(answer) => announce_moves(txn, &before).map(|()| answer),
        Err(denial) => {
            txn.protocol_mut().state.jobs = before;
            Err(explain_job(txn, id, name, &denial).into())
        }
    }
}

fn announce_moves(txn: &mut Txn<'_>, before: &BTreeMap<JobId, Job>) -> Attempt<()> {
    let changed = txn.state().jobs.iter().filter(|(id, job)| before.get(id) != Some(job));
    for (id, job) in changed.map(|(id, job)| (*id, job.clone())).collect::<Vec<_>>() {
        match (&job.queue, before.get(&id).filter(|old| old.state != job.state)) {
            (Queue::Tasks, Some(old)) => announce_task(txn, id, old, &job)?,
            (Queue::Units(session), _) => announce_unit(txn, id, session)?,
            _ => {}
        }
    }
    Ok(())
}

pub fn explain_job(txn: &Txn<'_>, id: JobId, name: &str, denial: &JobDenial) -> Refusal {
    let Some(job) = txn.state().jobs.get(&id).filter(|_| *denial != JobDenial::Unknown) else {
        return not_found(format!("There is no {name}."));
    };
    let (state, to) = (state_word(job), recipient_of(job));
    let stands = match &job.job_lease {
        Some(_) => format!("{state}, with {to}"),
        None => state.clone(),
    };
    let refusal = |reason, detail: String| Refusal::new(reason, format!("The {name} {detail}."));
    let refusal = match denial {
        JobDenial::NotAddressed if to == ANYONE => {
            refusal(Reason::NotAllowed, "goes to its first taker. Call next_task".into())
        }
        JobDenial::NotAddressed => refusal(Reason::NotAllowed, format!("is for {to}, not for you")),
        JobDenial::NotParty => {
            refusal(Reason::NotAllowed, format!("is between {} and {to}", job.sender))
        }
        JobDenial::NotTaker => refusal(
            Reason::LeaseLost,
            format!("is {stands}. You have no lease on it, or it has ended: stop work on it"),
        ),
        JobDenial::Needs(needs) => {
            let names = unit_names(txn, needs);
            refusal(Reason::DependencyPending, format!("waits for {}", names.join(", ")))
                .with("waits_for", names)
        }
        _ => refusal(Reason::WrongState, format!("is {stands}, which does not allow this")),
    };
    match job.queue {
        Queue::Units(_) => {
            refusal.with("status", state).with("claimed_by", job.job_lease.as_ref().map(|_| to))
        }
        _ => refusal.with("state", word(job.state)),
    }
}

/// The sender hears how a task ended, and its recipient that it was called off.
fn announce_task(txn: &mut Txn<'_>, id: JobId, old: &Job, job: &Job) -> Attempt<()> {
    if !job.state.is_finished() && !job.state.is_stuck() {
        return Ok(());
    }
    let has_lapsed =
        job.state.is_stuck() && job.job_lease.as_ref().is_some_and(|it| it.token.is_none());
    let author = if has_lapsed { Agent::BROKER } else { txn.me().clone() };
    // Why it was stuck is not why it is called off.
    let remark = job.remark.as_ref().filter(|_| !old.state.is_stuck());
    let remark = remark.map(|remark| format!(": {remark}")).unwrap_or_default();
    let text = format!("task #{} {}{remark}", id.0, word(job.state));
    let taker = job.recipient().filter(|to| job.state == JobState::Cancelled && **to != job.sender);
    for to in [&job.sender].into_iter().chain(taker).filter(|to| **to != author) {
        post_result(txn, author.clone(), to, id, text.clone())?;
    }
    Ok(())
}

fn announce_unit(txn: &mut Txn<'_>, id: JobId, session: &str) -> Attempt<()> {
    let keep = log::entry::<UnitSpec>(txn, id.0)?.keep;
    note_change(txn, session, keep, Change::Unit(id)).map(drop)
}

pub const NAMES_SHOWN: usize = 20;

pub fn unit_names(txn: &Txn<'_>, ids: &[JobId]) -> Vec<String> {
    let entries = ids.iter().take(NAMES_SHOWN).flat_map(|id| log::entry::<UnitSpec>(txn, id.0));
    entries.map(|entry| entry.body.unit_id).collect()
}

/// A job's state in the words of its toolset.
pub fn state_word(job: &Job) -> String {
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

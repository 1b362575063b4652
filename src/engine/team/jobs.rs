//! Loading, listing and explaining the jobs of the protocol's queue.

use std::collections::{BTreeMap, BTreeSet};

use super::log::{Channel, Cursor};
use super::not_found;
use crate::api::{Reason, Refusal, Result};
use crate::engine::rows::{RowKey, Tag, damaged, number_at};
use crate::engine::{Attempt, slice::JOBS, txn::Txn, word};
use crate::limits;
use crate::protocol::{Agent, Job, JobDenial, JobId, JobState, Proof, Queue, Span, Token, Turn};

/// Stands for the first taker, and for everyone.
pub const ANYONE: &str = "*";

/// The lists that a job can be found in.
pub enum List<'a> {
    All,
    Unfinished,
    /// Pending, for this agent or for [`ANYONE`].
    Waiting(&'a str),
    /// By recipient, or by the role that it was taken in.
    For(&'a str),
    /// By sender and recipient.
    Between(&'a str, &'a str),
}

impl List<'_> {
    pub fn of(&self, queue: &Queue) -> Channel {
        let (kind, name) = match queue {
            Queue::Tasks | Queue::Chat => ("room", ""),
            Queue::Packets(namespace) => ("packets", namespace.as_str()),
            Queue::Units(session) => ("units", session.as_str()),
        };
        match self {
            Self::All => Channel::of(&[kind, name]),
            Self::Unfinished => Channel::of(&[kind, name, "unfinished"]),
            Self::Waiting(to) => Channel::of(&[kind, name, "waiting", to]),
            Self::For(to) => Channel::of(&[kind, name, "for", to]),
            Self::Between(from, to) => Channel::of(&[kind, name, "between", from, to]),
        }
    }
}

pub fn recipient_of(job: &Job) -> &str {
    let role = job.taking.as_ref().and_then(|taking| taking.role.as_deref());
    role.or(job.recipient().map(|agent| agent.0.as_str())).unwrap_or(ANYONE)
}

pub fn index_rows(id: JobId, job: &Job) -> BTreeSet<RowKey> {
    let (to, is_work) = (recipient_of(job), job.queue != Queue::Chat);
    let lists = [
        (List::All, is_work),
        (List::Unfinished, is_work && !job.state.is_finished()),
        (List::Waiting(to), is_work && job.state == JobState::Pending),
        (List::For(to), true),
        (List::Between(&job.sender.0, to), matches!(job.queue, Queue::Tasks | Queue::Chat)),
    ];
    let lists = lists.into_iter().filter(|(_, is_in)| *is_in);
    let taken = job.taking.iter().filter(|_| job.state.is_taken()).map(|taking| {
        let session = taking.session.map_or(0, |session| session.0);
        Tag::JobByTaking.row().number(session).number(taking.deadline.0)
    });
    let rows = lists.map(|(list, _)| list.of(&job.queue).rows(Tag::JobByList)).chain(taken);
    rows.map(|row| row.number(id.0)).collect()
}

fn job_of(index_row: &[u8]) -> JobId {
    JobId(number_at(index_row, index_row.len().saturating_sub(size_of::<u64>())))
}

pub fn new_token() -> Token {
    Token((u128::from(crate::random()) << 64 | u128::from(crate::random())).to_be_bytes())
}

impl Txn<'_> {
    pub(in crate::engine) fn index_jobs(&mut self) {
        let (before, after) = (&self.saved.jobs, &self.turn.state.jobs);
        for id in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let (old, new) = (before.get(id), after.get(id));
            if old == new {
                continue;
            }
            let [was_open, is_open] =
                [old, new].map(|job| u64::from(job.is_some_and(Job::is_unfinished_work)));
            self.meta.open_jobs = (self.meta.open_jobs + is_open).saturating_sub(was_open);
            let [old, new] =
                [old, new].map(|job| job.map(|job| index_rows(*id, job)).unwrap_or_default());
            old.difference(&new).for_each(|row| self.rows.delete(row.clone()));
            new.difference(&old).for_each(|row| self.rows.put_bytes(row.clone(), Vec::new()));
        }
    }

    /// Ends the takings that have lapsed, and saves that, so that the lists are true.
    pub(super) fn settle_jobs(&mut self) -> Attempt<()> {
        for (row, _) in self.lapsed_rows(&Tag::JobByTaking.row())? {
            self.load(&JOBS, &job_of(&row))?;
        }
        self.probe_sessions();
        let before = self.turn.state.jobs.clone();
        self.turn.settle_jobs();
        if self.turn.state.jobs != before {
            self.need_lock()?;
            self.announce_moves(&before)?;
            self.save()?;
        }
        Ok(())
    }

    /// For agents that end while their server runs on. Each renews its takings for no time at all.
    pub(in crate::engine) fn drop_jobs_of(
        &mut self,
        has_ended: impl Fn(&Agent) -> bool,
    ) -> Attempt<()> {
        for (row, _) in self.rows.under(&Tag::JobByTaking.row(), usize::MAX)? {
            self.load(&JOBS, &job_of(&row))?;
        }
        let (before, caller) = (self.turn.state.jobs.clone(), self.turn.caller.clone());
        for (id, job) in &before {
            let Some(taking) = job.taking.as_ref().filter(|it| has_ended(&it.taker)) else {
                continue;
            };
            self.turn.caller.agent = taking.taker.clone();
            let proof = taking.token.map_or(Proof::None, Proof::Token);
            // It is refused only if the taking is over already.
            _ = self.turn.report(*id, proof, (job.state, None), Some(Span(0)));
        }
        self.turn.caller = caller;
        self.turn.settle_jobs();
        self.announce_moves(&before)
    }

    pub(super) fn job(&mut self, id: JobId) -> Result<Option<&Job>> {
        self.load(&JOBS, &id)?;
        Ok(self.turn.state.jobs.get(&id))
    }

    /// One that a list or an entry names.
    pub(super) fn listed_job(&mut self, id: JobId) -> Result<Job> {
        self.job(id)?.cloned().ok_or_else(|| damaged(format!("job {} is missing", id.0)))
    }

    pub(super) fn check_room_for_job(&self) -> Result<()> {
        if self.meta.open_jobs >= limits::OPEN_JOBS {
            let what = "The number of unfinished tasks and packets";
            return Err(Refusal::too_large(what, limits::OPEN_JOBS, "in a workspace"));
        }
        Ok(())
    }

    pub(super) fn add_job(&mut self, id: u64, queue: Queue, to: Option<Agent>) -> Result<()> {
        let job = Job::new(queue, self.turn.caller.agent.clone(), to, self.turn.now);
        let added = self.turn.enqueue([(JobId(id), job)].into());
        added.map_err(|denial| self.explain_job(JobId(id), &format!("#{id}"), &denial))
    }

    /// The oldest job of `queue` that the caller could take now.
    pub(super) fn first_ready(&mut self, queue: &Queue) -> Result<Option<JobId>> {
        let names = self.turn.caller.selves().map(|agent| agent.0.as_str()).chain([ANYONE]);
        let lists: Vec<Channel> = names.map(|name| List::Waiting(name).of(queue)).collect();
        let mut after = 0;
        while let Some(id) = self.ids(Tag::JobByList, &lists, Cursor::After(after), 1)?.pop() {
            self.load(&JOBS, &JobId(id))?;
            if self.turn.check_ready(JobId(id)).is_ok() {
                return Ok(Some(JobId(id)));
            }
            after = id;
        }
        Ok(None)
    }

    /// Puts one step on the job called `name` to the protocol, and tells those who follow the job.
    pub(super) fn step_job<T>(
        &mut self,
        id: JobId,
        name: &str,
        step: impl FnOnce(&mut Turn) -> std::result::Result<T, JobDenial>,
    ) -> Attempt<T> {
        self.need_lock()?;
        for need in self.job(id)?.map(|job| job.needs.clone()).unwrap_or_default() {
            self.load(&JOBS, &need)?;
        }
        let before = self.turn.state.jobs.clone();
        match step(&mut self.turn) {
            Ok(answer) => self.announce_moves(&before).map(|()| answer),
            Err(denial) => {
                self.turn.state.jobs = before;
                Err(self.explain_job(id, name, &denial).into())
            }
        }
    }

    fn announce_moves(&mut self, before: &BTreeMap<JobId, Job>) -> Attempt<()> {
        let changed = self.turn.state.jobs.iter().filter(|(id, job)| before.get(id) != Some(job));
        for (id, job) in changed.map(|(id, job)| (*id, job.clone())).collect::<Vec<_>>() {
            match (&job.queue, before.get(&id).filter(|old| old.state != job.state)) {
                (Queue::Tasks, Some(old)) => self.announce_task(id, old, &job)?,
                (Queue::Units(session), _) => self.announce_unit(id, session)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn explain_job(&self, id: JobId, name: &str, denial: &JobDenial) -> Refusal {
        let Some(job) = self.turn.state.jobs.get(&id).filter(|_| *denial != JobDenial::Unknown)
        else {
            return not_found(format!("There is no {name}."));
        };
        let (state, to) = (super::units::state_word(job), recipient_of(job));
        let stands = match &job.taking {
            Some(_) => format!("{state}, with {to}"),
            None => state.clone(),
        };
        let refusal =
            |reason, detail: String| Refusal::new(reason, format!("The {name} {detail}."));
        let refusal = match denial {
            JobDenial::NotAddressed if to == ANYONE => {
                refusal(Reason::NotAllowed, "goes to its first taker. Call next_task".into())
            }
            JobDenial::NotAddressed => {
                refusal(Reason::NotAllowed, format!("is for {to}, not for you"))
            }
            JobDenial::NotParty => {
                refusal(Reason::NotAllowed, format!("is between {} and {to}", job.sender))
            }
            JobDenial::NotTaker => refusal(
                Reason::LeaseLost,
                format!("is {stands}. You have no lease on it, or it has ended: stop work on it"),
            ),
            JobDenial::Needs(needs) => {
                let names = self.unit_names(needs);
                refusal(Reason::DependencyPending, format!("waits for {}", names.join(", ")))
                    .with("waits_for", names)
            }
            _ => refusal(Reason::WrongState, format!("is {stands}, which does not allow this")),
        };
        match job.queue {
            Queue::Units(_) => {
                refusal.with("status", state).with("claimed_by", job.taking.as_ref().map(|_| to))
            }
            _ => refusal.with("state", word(job.state)),
        }
    }
}

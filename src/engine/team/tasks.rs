//! Taking tasks, reporting on them, and moving them away from an agent that cannot work.

use std::collections::BTreeMap;
use std::time::Duration;

use smol_str::SmolStr;

use super::jobs::{List, new_token, recipient_of};
use super::log::{Cursor, Entry};
use super::{Kind, Message, Posted, Presence, check_item, not_found};
use crate::api::{Cancel, Refusal, Result};
use crate::engine::rows::Tag;
use crate::engine::{Attempt, Engine, Mode, explain::timestamp, txn::Txn, word};
use crate::protocol::{
    Action, Agent, Bid, Event, Job, JobDenial, JobId, JobState, Key, Proof, Queue,
};
use crate::protocol::{Span, Time, Turn};

/// A time beyond this was probably given in milliseconds.
const LONGEST_DELAY_DAYS: u64 = 365;

/// Who may do what, as the caller's server is set up.
#[derive(Clone, Default)]
pub struct Rights {
    /// If there are any, only they may send tasks and control messages.
    pub task_senders: Vec<Agent>,
    pub failover: Failover,
    /// A person at the command line may retry and cancel anyone's tasks.
    pub is_operator: bool,
}

#[derive(Clone, Default)]
pub struct Failover {
    /// For each agent, those that take its tasks, in order.
    pub chains: BTreeMap<Agent, Vec<Agent>>,
    /// How long a task waits for an agent that is limited, and for one that is away.
    pub limited_grace: Span,
    pub offline_grace: Span,
}

impl Failover {
    pub(super) fn names(&self, agent: &Agent) -> bool {
        self.chains.iter().any(|(from, chain)| from == agent || chain.contains(agent))
    }
}

impl Engine {
    /// Takes the oldest task that is ready for the caller.
    pub fn next_task(
        &self,
        length: Span,
        wait: Duration,
        rights: &Rights,
        cancel: &Cancel,
    ) -> Result<Option<Posted>> {
        self.team_waiting(wait, cancel, |txn| {
            txn.check_can_hold()?;
            txn.update_member(|_| {})?;
            txn.fail_over(&rights.failover)?;
            let Some(id) = txn.first_ready(&Queue::Tasks)? else { return Ok(None) };
            let bid = Bid { token: new_token(), role: None, length };
            txn.step_task(id, |turn| turn.take(id, bid))?;
            Ok(Some(txn.posted(id.0)?))
        })
    }

    pub fn ack(
        &self,
        id: JobId,
        proof: Proof,
        state: JobState,
        error: Option<&str>,
        length: Option<Span>,
    ) -> Result<Job> {
        check_item("The error", &error)?;
        let report = (state, error.map(SmolStr::from));
        self.team_in(Mode::Locked, |txn| {
            txn.step_task(id, |turn| turn.report(id, proof, report.clone(), length))?;
            txn.note_presence()?;
            Ok(txn.listed_job(id)?)
        })
    }

    /// Tells the sender, once, that the caller will see to it. Its state stays as it is.
    pub fn accept_message(&self, id: JobId, note: &str) -> Result<()> {
        self.team(|txn| {
            let is_new = txn.step_task(id, |turn| {
                let job = turn.state.jobs.get_mut(&id).ok_or(JobDenial::Unknown)?;
                if !job.recipient().is_some_and(|to| turn.caller.acts_for(to)) {
                    return Err(JobDenial::NotAddressed);
                }
                Ok(job.accepted.is_none().then(|| job.accepted = Some(note.into())).is_some())
            })?;
            if is_new {
                let (me, sender) = (txn.turn.caller.agent.clone(), txn.listed_job(id)?.sender);
                let note = if note.is_empty() { String::new() } else { format!(": {note}") };
                txn.post_result(me.clone(), &sender, id, format!("✔ taking #{}{note}", id.0))?;
                txn.log_room(Action::Accept, &me, format!("#{}", id.0));
            }
            Ok(())
        })
    }

    /// `recipient`, if given, has to be the task's own. `to` is who gets it next.
    pub fn retry(
        &self,
        id: JobId,
        recipient: Option<&str>,
        not_before: Time,
        to: Option<&str>,
        rights: &Rights,
    ) -> Result<()> {
        self.team(|txn| {
            if not_before > txn.turn.now + Span::hours(24 * LONGEST_DELAY_DAYS) {
                let refusal = Refusal::too_large("not_before", LONGEST_DELAY_DAYS, "days from now");
                return Err(refusal.into());
            }
            let to = to.map(|name| txn.addressee(name, Kind::Task, rights)).transpose()?;
            txn.manage(id, recipient, rights, |turn| {
                // A task that only waits can go to someone else as it is.
                let is_waiting =
                    turn.state.jobs.get(&id).is_some_and(|it| {
                        it.queue == Queue::Tasks && it.state == JobState::Pending
                    });
                if !(is_waiting && to.is_some() && not_before <= turn.now) {
                    turn.retry(id, not_before)?;
                }
                to.clone().map_or(Ok(()), |to| turn.readdress(id, to))
            })?;
            let recipient = txn.listed_job(id)?.to.filter(|to| *to != txn.turn.caller.agent);
            recipient.map_or(Ok(()), |to| txn.tell_new_recipient(id, &to))
        })
    }

    pub fn cancel_job(&self, id: JobId, recipient: Option<&str>, rights: &Rights) -> Result<()> {
        self.team(|txn| txn.manage(id, recipient, rights, |turn| turn.cancel(id)))
    }

    /// The caller cannot work for `length`, and its waiting tasks move on at once.
    pub fn report_limit(&self, length: Span, reason: &str, rights: &Rights) -> Result<()> {
        let at_once = Failover { limited_grace: Span(0), ..rights.failover.clone() };
        self.team_in(Mode::Locked, |txn| {
            let (me, until) = (txn.turn.caller.agent.clone(), txn.turn.now + length);
            txn.update_member(|member| member.limited_until = Some(until))?;
            txn.log_room(Action::Limit, &me, format!("until {}: {reason}", timestamp(until)));
            txn.fail_over(&at_once)
        })
    }
}

impl Txn<'_> {
    /// Packets and work units are jobs too, but not for these calls.
    fn step_task<T>(
        &mut self,
        id: JobId,
        step: impl FnOnce(&mut Turn) -> std::result::Result<T, JobDenial>,
    ) -> Attempt<T> {
        let name = format!("task or addressed message #{}", id.0);
        match self.job(id)?.map(|job| &job.queue) {
            Some(Queue::Tasks) => self.step_job(id, &format!("task #{}", id.0), step),
            Some(Queue::Chat) => self.step_job(id, &format!("message #{}", id.0), step),
            _ => Err(not_found(format!("There is no {name}.")).into()),
        }
    }

    fn manage(
        &mut self,
        id: JobId,
        recipient: Option<&str>,
        rights: &Rights,
        step: impl FnOnce(&mut Turn) -> std::result::Result<(), JobDenial>,
    ) -> Attempt<()> {
        self.step_task(
            id,
            |turn| if rights.is_operator { Ok(()) } else { turn.check_job_party(id) },
        )?;
        let (job, sent): (Job, Entry<Message>) = (self.listed_job(id)?, self.entry(id.0)?);
        if let Some(given) =
            recipient.filter(|given| *given != recipient_of(&job) && *given != sent.body.to)
        {
            let detail = format!("#{} is for {}, not for {given:?}.", id.0, recipient_of(&job));
            return Err(not_found(detail).with("state", job.state).into());
        }
        self.step_task(id, step)
    }

    /// The sender hears how a task ended, and its recipient that it was called off.
    pub(super) fn announce_task(&mut self, id: JobId, old: &Job, job: &Job) -> Attempt<()> {
        if !job.state.is_finished() && !job.state.is_stuck() {
            return Ok(());
        }
        let has_lapsed =
            job.state.is_stuck() && job.taking.as_ref().is_some_and(|it| it.token.is_none());
        let author = if has_lapsed { Agent::BROKER } else { self.turn.caller.agent.clone() };
        // Why it was stuck is not why it is called off.
        let remark = job.remark.as_ref().filter(|_| !old.state.is_stuck());
        let remark = remark.map(|remark| format!(": {remark}")).unwrap_or_default();
        let text = format!("task #{} {}{remark}", id.0, word(job.state));
        let taker =
            job.recipient().filter(|to| job.state == JobState::Cancelled && **to != job.sender);
        for to in [&job.sender].into_iter().chain(taker).filter(|to| **to != author) {
            self.post_result(author.clone(), to, id, text.clone())?;
        }
        Ok(())
    }

    fn fail_over(&mut self, failover: &Failover) -> Attempt<()> {
        for (from, chain) in &failover.chains {
            let grace = match self.presence_of(from)? {
                Presence::Idle | Presence::Busy => continue,
                Presence::RateLimited => failover.limited_grace,
                Presence::Stalled | Presence::Offline => {
                    failover.offline_grace.max(failover.limited_grace)
                }
            };
            let mut available = None;
            for agent in chain.iter().rev() {
                available = matches!(self.presence_of(agent)?, Presence::Idle | Presence::Busy)
                    .then_some(agent)
                    .or(available);
            }
            let Some(to) = available else { continue };
            let waiting = [List::Waiting(&from.0).of(&Queue::Tasks)];
            for id in self.ids(Tag::JobByList, &waiting, Cursor::After(0), usize::MAX)? {
                let job = self.listed_job(JobId(id))?;
                if self.turn.now.since(job.changed) >= grace && job.sender != *to {
                    self.hand_on(JobId(id), &job.sender, from, to)?;
                }
            }
        }
        if self.turn.state.jobs != self.saved.jobs {
            self.save()?;
        }
        Ok(())
    }

    fn hand_on(&mut self, id: JobId, sender: &Agent, from: &Agent, to: &Agent) -> Attempt<()> {
        self.need_lock()?;
        self.turn
            .readdress(id, Some(to.clone()))
            .map_err(|denial| self.explain_job(id, "task", &denial))?;
        let JobId(number) = id;
        self.post_result(
            Agent::BROKER,
            sender,
            id,
            format!("task #{number} moved from {from} to {to}"),
        )?;
        self.tell_new_recipient(id, to)?;
        self.log_room(Action::Failover, &Agent::BROKER, format!("#{number} {from}->{to}"));
        Ok(())
    }

    /// The task's own entry is not in its inbox, or lies behind its cursor.
    fn tell_new_recipient(&mut self, id: JobId, to: &Agent) -> Attempt<()> {
        let sender = self.listed_job(id)?.sender;
        let text = format!("task #{} from {sender} is yours now: take it with next_task", id.0);
        self.post_result(Agent::BROKER, to, id, text)
    }

    fn log_room(&mut self, action: Action, agent: &Agent, note: String) {
        let event = Event::new(self.turn.now, action, agent, &Key::document(""));
        self.turn.events.push(Event { note: Some(note.into()), ..event });
    }
}

//! Taking tasks, reporting on them, and moving them away from an agent that cannot work.

use std::collections::BTreeMap;
use std::time::Duration;

use engine::api::{Cancel, Refusal, Result};
use engine::explain::timestamp;
use engine::log::{self, Cursor, Entry};
use engine::ops::claims;
use engine::store::{List, Tag, recipient_of};
use engine::{Attempt, Mode, Txn};
use protocol::{Action, Agent, Bid, Event, Job, JobDenial, JobId, JobState, Key, Proof, Queue};
use protocol::{Span, Time, Transition};
use smol_str::SmolStr;

use crate::entries::message::post_result;
use crate::jobs::{self, new_token};
use crate::room::{Room, messages, roster};
use crate::validate::{check_item, not_found};
use crate::{Kind, Message, Posted, Presence, run};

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
    pub fn names(&self, agent: &Agent) -> bool {
        self.chains.iter().any(|(from, chain)| from == agent || chain.contains(agent))
    }
}

impl Room<'_> {
    /// Takes the oldest task that is ready for the caller.
    pub fn next_task(
        &self,
        length: Span,
        wait: Duration,
        rights: &Rights,
        cancel: &Cancel,
    ) -> Result<Option<Posted>> {
        run::waiting(self.0, wait, cancel, |txn| {
            claims::check_can_hold(txn)?;
            roster::update_member(txn, |_| {})?;
            fail_over(txn, &rights.failover)?;
            let Some(id) = jobs::first_ready(txn, &Queue::Tasks)? else { return Ok(None) };
            let bid = Bid { token: new_token(), role: None, length };
            step_task(txn, id, |protocol| protocol.take(id, bid))?;
            Ok(Some(messages::posted(txn, id.0)?))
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
        run::in_mode(self.0, Mode::Locked, |txn| {
            step_task(txn, id, |protocol| protocol.report(id, proof, report.clone(), length))?;
            roster::note_presence(txn)?;
            jobs::listed_job(txn, id)
        })
    }

    /// Tells the sender, once, that the caller will see to it. Its state stays as it is.
    pub fn accept_message(&self, id: JobId, note: &str) -> Result<()> {
        run::query(self.0, |txn| {
            let is_new = step_task(txn, id, |protocol| {
                let job = protocol.state.jobs.get_mut(&id).ok_or(JobDenial::Unknown)?;
                if !job.recipient().is_some_and(|to| protocol.caller.acts_for(to)) {
                    return Err(JobDenial::NotAddressed);
                }
                Ok(job.accepted.is_none().then(|| job.accepted = Some(note.into())).is_some())
            })?;
            if is_new {
                let (me, sender) = (txn.me().clone(), jobs::listed_job(txn, id)?.sender);
                let note = if note.is_empty() { String::new() } else { format!(": {note}") };
                post_result(txn, me.clone(), &sender, id, format!("✔ taking #{}{note}", id.0))?;
                log_room(txn, Action::Accept, &me, format!("#{}", id.0));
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
        run::query(self.0, |txn| {
            if not_before > txn.now() + Span::hours(24 * LONGEST_DELAY_DAYS) {
                let refusal = Refusal::too_large("not_before", LONGEST_DELAY_DAYS, "days from now");
                return Err(refusal.into());
            }
            let to =
                to.map(|name| messages::addressee(txn, name, Kind::Task, rights)).transpose()?;
            manage(txn, id, recipient, rights, |protocol| {
                // A task that only waits can go to someone else as it is.
                let is_waiting =
                    protocol.state.jobs.get(&id).is_some_and(|it| {
                        it.queue == Queue::Tasks && it.state == JobState::Pending
                    });
                if !(is_waiting && to.is_some() && not_before <= protocol.now) {
                    protocol.retry(id, not_before)?;
                }
                to.clone().map_or(Ok(()), |to| protocol.readdress(id, to))
            })?;
            let recipient = jobs::listed_job(txn, id)?.to.filter(|to| *to != *txn.me());
            recipient.map_or(Ok(()), |to| tell_new_recipient(txn, id, &to))
        })
    }

    pub fn cancel_job(&self, id: JobId, recipient: Option<&str>, rights: &Rights) -> Result<()> {
        run::query(self.0, |txn| manage(txn, id, recipient, rights, |protocol| protocol.cancel(id)))
    }

    /// The caller cannot work for `length`, and its waiting tasks move on at once.
    pub fn report_limit(&self, length: Span, reason: &str, rights: &Rights) -> Result<()> {
        let at_once = Failover { limited_grace: Span(0), ..rights.failover.clone() };
        run::in_mode(self.0, Mode::Locked, |txn| {
            let (me, until) = (txn.me().clone(), txn.now() + length);
            roster::update_member(txn, |member| member.limited_until = Some(until))?;
            log_room(txn, Action::Limit, &me, format!("until {}: {reason}", timestamp(until)));
            fail_over(txn, &at_once)
        })
    }
}

/// Packets and work units are jobs too, but not for these calls.
fn step_task<T>(
    txn: &mut Txn<'_>,
    id: JobId,
    step: impl FnOnce(&mut Transition) -> std::result::Result<T, JobDenial>,
) -> Attempt<T> {
    let name = format!("task or addressed message #{}", id.0);
    match jobs::job(txn, id)?.map(|job| &job.queue) {
        Some(Queue::Tasks) => jobs::step_job(txn, id, &format!("task #{}", id.0), step),
        Some(Queue::Chat) => jobs::step_job(txn, id, &format!("message #{}", id.0), step),
        _ => Err(not_found(format!("There is no {name}.")).into()),
    }
}

fn manage(
    txn: &mut Txn<'_>,
    id: JobId,
    recipient: Option<&str>,
    rights: &Rights,
    step: impl FnOnce(&mut Transition) -> std::result::Result<(), JobDenial>,
) -> Attempt<()> {
    step_task(
        txn,
        id,
        |protocol| if rights.is_operator { Ok(()) } else { protocol.check_job_party(id) },
    )?;
    let (job, sent): (Job, Entry<Message>) = (jobs::listed_job(txn, id)?, log::entry(txn, id.0)?);
    if let Some(given) =
        recipient.filter(|given| *given != recipient_of(&job) && *given != sent.body.to)
    {
        let detail = format!("#{} is for {}, not for {given:?}.", id.0, recipient_of(&job));
        return Err(not_found(detail).with("state", job.state).into());
    }
    step_task(txn, id, step)
}

fn fail_over(txn: &mut Txn<'_>, failover: &Failover) -> Attempt<()> {
    for (from, chain) in &failover.chains {
        let grace = match roster::presence_of(txn, from)? {
            Presence::Idle | Presence::Busy => continue,
            Presence::RateLimited => failover.limited_grace,
            Presence::Stalled | Presence::Offline => {
                failover.offline_grace.max(failover.limited_grace)
            }
        };
        let mut available = None;
        for agent in chain.iter().rev() {
            available = matches!(roster::presence_of(txn, agent)?, Presence::Idle | Presence::Busy)
                .then_some(agent)
                .or(available);
        }
        let Some(to) = available else { continue };
        let waiting = [List::Waiting(&from.0).of(&Queue::Tasks)];
        for id in log::ids(txn, Tag::JobByList, &waiting, Cursor::After(0), usize::MAX)? {
            let job = jobs::listed_job(txn, JobId(id))?;
            if txn.now().since(job.changed) >= grace && job.sender != *to {
                hand_on(txn, JobId(id), &job.sender, from, to)?;
            }
        }
    }
    if txn.state().jobs != txn.saved().jobs {
        txn.save()?;
    }
    Ok(())
}

fn hand_on(txn: &mut Txn<'_>, id: JobId, sender: &Agent, from: &Agent, to: &Agent) -> Attempt<()> {
    txn.need_lock()?;
    txn.protocol_mut()
        .readdress(id, Some(to.clone()))
        .map_err(|denial| jobs::explain_job(txn, id, "task", &denial))?;
    let JobId(number) = id;
    post_result(
        txn,
        Agent::BROKER,
        sender,
        id,
        format!("task #{number} moved from {from} to {to}"),
    )?;
    tell_new_recipient(txn, id, to)?;
    log_room(txn, Action::Failover, &Agent::BROKER, format!("#{number} {from}->{to}"));
    Ok(())
}

/// The task's own entry is not in its inbox, or lies behind its cursor.
fn tell_new_recipient(txn: &mut Txn<'_>, id: JobId, to: &Agent) -> Attempt<()> {
    let sender = jobs::listed_job(txn, id)?.sender;
    let text = format!("task #{} from {sender} is yours now: take it with next_task", id.0);
    post_result(txn, Agent::BROKER, to, id, text)
}

fn log_room(txn: &mut Txn<'_>, action: Action, agent: &Agent, note: String) {
    let event = Event::new(txn.now(), action, agent, &Key::document(""));
    txn.protocol_mut().events.push(Event { note: Some(note.into()), ..event });
}

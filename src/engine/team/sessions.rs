//! Sessions: a coordinator, its workers and their shared context, for a limited time.
//!
//! All of a session is entries of the log. The number of its last change is its version, so a
//! delta is exact.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::log::{Channel, Cursor, Entry, Keep};
use super::{Discovery, Output, Unit, json_chars, not_found};
use super::{check_item, check_label, check_size, check_text};
use crate::api::{Reason, Refusal, Result};
use crate::engine::rows::{Tag, encode};
use crate::engine::{Attempt, Engine, check_count, explain::timestamp, txn::Txn};
use crate::limits;
use crate::protocol::{JobId, Queue, Span, Time};

const LONGEST_SESSION: Span = Span::hours(30 * 24);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Planning,
    Executing,
    Consolidating,
    Complete,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub coordinator: String,
    pub workers: Vec<String>,
    pub summary: String,
    /// The size of its context as JSON.
    pub context_bytes: usize,
    pub status: SessionStatus,
    pub created: Time,
    pub updated: Time,
    pub ttl: Span,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Context {
    pub task_description: String,
    pub codebase_files: Vec<Value>,
    pub requirements: Vec<Value>,
    pub constraints: Vec<String>,
}

/// One change to a session. It names the entry that holds the thing, so that a delta stays small
/// to scan.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Unit(JobId),
    Discovery(u64),
    Output(u64),
}

#[derive(Default)]
pub struct Delta {
    pub discoveries: Vec<Entry<Discovery>>,
    pub units: Vec<Unit>,
    pub outputs: Vec<Entry<Output>>,
    /// The cursor for the next delta.
    pub version: u64,
    pub more: bool,
    pub now: Time,
}

impl Session {
    pub(super) fn channel(&self, name: &[&str]) -> Channel {
        channel(&self.id, name)
    }

    pub(super) fn keep(&self) -> Keep {
        Keep::Until(self.created + self.ttl)
    }

    pub(super) fn queue(&self) -> Queue {
        Queue::Units(self.id.as_str().into())
    }

    pub(super) fn check_member(&self, name: &str) -> Result<()> {
        if name == self.coordinator || self.workers.iter().any(|worker| worker == name) {
            return Ok(());
        }
        let name: String = name.chars().take(limits::REQUEST_ID_CHARS).collect();
        Err(Refusal::new(Reason::NotAllowed, format!("{name:?} is no member of this session.")))
    }
}

pub(super) fn channel(session: &str, name: &[&str]) -> Channel {
    Channel::of(&[&["session", session], name].concat())
}

/// In the form that callers know: a prefix, the time and nine random characters.
pub(super) fn new_id(prefix: &str, now: Time) -> String {
    format!("{prefix}_{}_{:09x}", now.0, crate::random() >> 28)
}

fn all_sessions() -> Channel {
    Channel::of(&["sessions"])
}

impl Engine {
    pub fn create_session(
        &self,
        (coordinator, workers): (&str, &[String]),
        context: &Context,
        summary: &str,
        ttl: Span,
    ) -> Result<Session> {
        check_count("workers", workers.len())?;
        workers.iter().try_for_each(|worker| check_label("The worker_id", worker))?;
        check_label("The coordinator_id", coordinator)?;
        if workers.iter().collect::<BTreeSet<_>>().len() < workers.len() {
            return Err(Refusal::argument("worker_ids has a name twice."));
        }
        check_text("The task_description", &context.task_description)?;
        check_size("The context", context, limits::DOCUMENT_BYTES)?;
        let mut items = context.codebase_files.iter().chain(&context.requirements);
        items.try_for_each(|item| check_item("A file or requirement", item))?;
        context.constraints.iter().try_for_each(|item| check_item("A constraint", item))?;
        if ttl > LONGEST_SESSION {
            return Err(Refusal::too_large("ttl_minutes", LONGEST_SESSION.0 / 60_000, "minutes"));
        }
        self.transact(|txn| {
            let now = txn.turn.now;
            let session = Session {
                id: new_id("session", now),
                coordinator: coordinator.into(),
                workers: workers.into(),
                summary: summary.into(),
                context_bytes: encode(context).len(),
                status: SessionStatus::Planning,
                created: now,
                updated: now,
                ttl,
            };
            txn.append(&[session.channel(&["context"])], session.keep(), context)?;
            txn.append(&[session.channel(&[]), all_sessions()], session.keep(), &session)?;
            Ok(session)
        })
    }

    pub fn set_session_status(&self, id: &str, status: SessionStatus) -> Result<Session> {
        self.in_session(id, |txn, session| {
            let session = Session { status, updated: txn.turn.now, ..session };
            Ok(txn.append(&[session.channel(&[])], session.keep(), session)?.body)
        })
    }

    pub fn session_context(&self, id: &str) -> Result<(Session, Context)> {
        self.in_session(id, |txn, session| {
            let context = txn.latest(session.channel(&["context"]))?;
            Ok((session, context.ok_or_else(|| no_session(id))?.body))
        })
    }

    /// What has changed since the version `since`. A worker gets only the discoveries that bear on it.
    pub fn session_delta(
        &self,
        id: &str,
        worker: Option<&str>,
        since: u64,
    ) -> Result<(Session, Delta)> {
        self.in_session(id, |txn, session| {
            worker.map_or(Ok(()), |worker| session.check_member(worker))?;
            let delta = txn.delta(&session, worker, since, |_| true)?;
            let last = txn.latest::<Change>(session.channel(&["changes"]))?;
            let updated = last.map_or(session.updated, |change| change.at.max(session.updated));
            Ok((Session { updated, ..session }, delta))
        })
    }

    /// The units that `worker` has taken, those that are ready to take, the outputs that it has
    /// declared, and the discoveries since `since` that bear on it.
    pub fn worker_context(&self, id: &str, worker: &str, since: u64) -> Result<WorkerContext> {
        self.in_session(id, |txn, session| {
            session.check_member(worker)?;
            let assigned = txn.assigned_units(&session, worker)?;
            let (ready, outputs) =
                (txn.ready_units(&session)?, txn.declared_outputs(&session, worker)?);
            let news =
                txn.delta(&session, Some(worker), since, |it| matches!(it, Change::Discovery(_)))?;
            Ok(WorkerContext { session, assigned, ready, outputs, news })
        })
    }

    /// The sessions whose time is not up, and their discoveries.
    pub fn session_counts(&self) -> Result<(u64, u64)> {
        self.query(|txn| {
            let (mut sessions, mut discoveries) = (0, 0);
            for id in txn.ids(Tag::EntryByChannel, &[all_sessions()], Cursor::NEWEST, usize::MAX)? {
                let session: Session = txn.entry(id)?.body;
                if txn.turn.now < session.created + session.ttl {
                    sessions += 1;
                    discoveries += txn.last_discovery(&session)?.map_or(0, |it| it.number);
                }
            }
            Ok((sessions, discoveries))
        })
    }

    pub(super) fn in_session<T>(
        &self,
        id: &str,
        operation: impl Fn(&mut Txn<'_>, Session) -> Attempt<T>,
    ) -> Result<T> {
        self.team(|txn| {
            let session = txn.session(id)?;
            operation(txn, session)
        })
    }
}

pub struct WorkerContext {
    pub session: Session,
    pub assigned: Vec<Unit>,
    pub ready: Vec<String>,
    pub outputs: Vec<String>,
    pub news: Delta,
}

fn no_session(id: &str) -> Refusal {
    let id: String = id.chars().take(limits::REQUEST_ID_CHARS).collect();
    not_found(format!("There is no session {id:?}."))
}

impl Txn<'_> {
    pub(super) fn session(&self, id: &str) -> Result<Session> {
        let session: Session = self.latest(channel(id, &[]))?.ok_or_else(|| no_session(id))?.body;
        let end = session.created + session.ttl;
        if end <= self.turn.now {
            let detail = format!("The session {id} ended at {}.", timestamp(end));
            return Err(Refusal::new(Reason::SessionExpired, detail));
        }
        Ok(session)
    }

    /// Returns the session's new version.
    pub(super) fn note_change(
        &mut self,
        session: &str,
        keep: Keep,
        change: Change,
    ) -> Attempt<u64> {
        Ok(self.append(&[channel(session, &["changes"])], keep, change)?.id)
    }

    /// As far as the answer has room. Each unit comes once, as it is now.
    fn delta(
        &mut self,
        session: &Session,
        worker: Option<&str>,
        since: u64,
        wanted: impl Fn(Change) -> bool,
    ) -> Result<Delta> {
        const CHANGES_SCANNED: usize = 10_000;
        if since > self.meta.last_entry {
            // Probably a time. To go on from the present would skip changes unnoticed.
            let detail =
                format!("There is no version {since}. Pass the version of an answer, or 0.");
            return Err(Refusal::argument(detail));
        }
        let changes = [session.channel(&["changes"])];
        let ids = self.ids(Tag::EntryByChannel, &changes, Cursor::After(since), CHANGES_SCANNED)?;
        let (now, more) = (self.turn.now, ids.len() == CHANGES_SCANNED);
        let mut delta = Delta { version: since, more, now, ..Delta::default() };
        let mut units = BTreeSet::new();
        // Every discovery bears on the coordinator.
        let worker = worker.filter(|worker| *worker != session.coordinator);
        for id in ids {
            let fits = match Some(self.entry(id)?.body).filter(|change| wanted(*change)) {
                Some(Change::Unit(job)) if units.insert(job) => {
                    let unit = self.unit(job)?;
                    self.add_if_room(&mut delta.units, unit)
                }
                Some(Change::Discovery(id)) => {
                    let found: Entry<Discovery> = self.entry(id)?;
                    worker.is_some_and(|worker| !found.body.bears_on(worker))
                        || self.add_if_room(&mut delta.discoveries, found)
                }
                Some(Change::Output(id)) => {
                    let mut output: Entry<Output> = self.entry(id)?;
                    if json_chars(&output.body.data) > limits::ITEM_CHARS {
                        output.body.data = Value::Null;
                    }
                    self.add_if_room(&mut delta.outputs, output)
                }
                Some(Change::Unit(_)) | None => true,
            };
            if !fits {
                return Ok(Delta { more: true, ..delta });
            }
            delta.version = id;
        }
        Ok(delta)
    }
}

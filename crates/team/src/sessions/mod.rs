//! Sessions: a coordinator, its workers and their shared context, for a limited time.
//!
//! All of a session is entries of the log. The number of its last change is its version, so a
//! delta is exact.

mod outputs;
mod units;

pub use outputs::{Discovery, Output};
pub use units::Unit;

use std::collections::BTreeSet;

use engine::api::{Reason, Refusal, Result};
use engine::explain::timestamp;
use engine::log::{self, Cursor, Entry, Keep, json_chars};
use engine::store::{Channel, Tag, encode};
use engine::validate::check_count;
use engine::{Attempt, Engine, Txn, limits};
use protocol::{Queue, Span, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::entries::session::{Change, channel};
use crate::run;
use crate::validate::{check_item, check_label, check_size, check_text, not_found};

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
    pub fn channel(&self, name: &[&str]) -> Channel {
        channel(&self.id, name)
    }

    pub fn keep(&self) -> Keep {
        Keep::Until(self.created + self.ttl)
    }

    pub fn queue(&self) -> Queue {
        Queue::Units(self.id.as_str().into())
    }

    pub fn check_member(&self, name: &str) -> Result<()> {
        if name == self.coordinator || self.workers.iter().any(|worker| worker == name) {
            return Ok(());
        }
        let name: String = name.chars().take(limits::REQUEST_ID_CHARS).collect();
        Err(Refusal::new(Reason::NotAllowed, format!("{name:?} is no member of this session.")))
    }
}

/// In the form that callers know: a prefix, the time and nine random characters.
pub fn new_id(prefix: &str, now: Time) -> String {
    format!("{prefix}_{}_{:09x}", now.0, engine::random() >> 28)
}

fn all_sessions() -> Channel {
    Channel::of(&["sessions"])
}

pub struct Sessions<'e>(pub &'e Engine);

impl Sessions<'_> {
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
        self.0.transact(|txn| {
            let now = txn.now();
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
            log::append(txn, &[session.channel(&["context"])], session.keep(), context)?;
            log::append(txn, &[session.channel(&[]), all_sessions()], session.keep(), &session)?;
            Ok(session)
        })
    }

    pub fn set_session_status(&self, id: &str, status: SessionStatus) -> Result<Session> {
        self.in_session(id, |txn, session| {
            let session = Session { status, updated: txn.now(), ..session };
            Ok(log::append(txn, &[session.channel(&[])], session.keep(), session)?.body)
        })
    }

    pub fn session_context(&self, id: &str) -> Result<(Session, Context)> {
        self.in_session(id, |txn, session| {
            let context = log::latest(txn, session.channel(&["context"]))?;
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
            let delta = delta(txn, &session, worker, since, |_| true)?;
            let last = log::latest::<Change>(txn, session.channel(&["changes"]))?;
            let updated = last.map_or(session.updated, |change| change.at.max(session.updated));
            Ok((Session { updated, ..session }, delta))
        })
    }

    /// The units that `worker` has taken, those that are ready to take, the outputs that it has
    /// declared, and the discoveries since `since` that bear on it.
    pub fn worker_context(&self, id: &str, worker: &str, since: u64) -> Result<WorkerContext> {
        self.in_session(id, |txn, session| {
            session.check_member(worker)?;
            let assigned = units::assigned_units(txn, &session, worker)?;
            let (ready, outputs) = (
                units::ready_units(txn, &session)?,
                outputs::declared_outputs(txn, &session, worker)?,
            );
            let news =
                delta(txn, &session, Some(worker), since, |it| matches!(it, Change::Discovery(_)))?;
            Ok(WorkerContext { session, assigned, ready, outputs, news })
        })
    }

    /// The sessions whose time is not up, and their discoveries.
    pub fn session_counts(&self) -> Result<(u64, u64)> {
        self.0.query(|txn| {
            let (mut sessions, mut discoveries) = (0, 0);
            for id in
                log::ids(txn, Tag::EntryByChannel, &[all_sessions()], Cursor::NEWEST, usize::MAX)?
            {
                let session: Session = log::entry(txn, id)?.body;
                if txn.now() < session.created + session.ttl {
                    sessions += 1;
                    discoveries +=
                        outputs::last_discovery(txn, &session)?.map_or(0, |it| it.number);
                }
            }
            Ok((sessions, discoveries))
        })
    }

    pub fn in_session<T>(
        &self,
        id: &str,
        operation: impl Fn(&mut Txn<'_>, Session) -> Attempt<T>,
    ) -> Result<T> {
        run::query(self.0, |txn| {
            let session = session(txn, id)?;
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

pub fn session(txn: &Txn<'_>, id: &str) -> Attempt<Session> {
    let session: Session = log::latest(txn, channel(id, &[]))?.ok_or_else(|| no_session(id))?.body;
    let end = session.created + session.ttl;
    if end <= txn.now() {
        let detail = format!("The session {id} ended at {}.", timestamp(end));
        return Err(Refusal::new(Reason::SessionExpired, detail).into());
    }
    Ok(session)
}

/// As far as the answer has room. Each unit comes once, as it is now.
fn delta(
    txn: &mut Txn<'_>,
    session: &Session,
    worker: Option<&str>,
    since: u64,
    wanted: impl Fn(Change) -> bool,
) -> Attempt<Delta> {
    const CHANGES_SCANNED: usize = 10_000;
    if since > txn.meta().last_entry {
        // Probably a time. To go on from the present would skip changes unnoticed.
        let detail = format!("There is no version {since}. Pass the version of an answer, or 0.");
        return Err(Refusal::argument(detail).into());
    }
    let changes = [session.channel(&["changes"])];
    let ids = log::ids(txn, Tag::EntryByChannel, &changes, Cursor::After(since), CHANGES_SCANNED)?;
    let (now, more) = (txn.now(), ids.len() == CHANGES_SCANNED);
    let mut delta = Delta { version: since, more, now, ..Delta::default() };
    let mut units = BTreeSet::new();
    // Every discovery bears on the coordinator.
    let worker = worker.filter(|worker| *worker != session.coordinator);
    for id in ids {
        let fits = match Some(log::entry(txn, id)?.body).filter(|change| wanted(*change)) {
            Some(Change::Unit(job)) if units.insert(job) => {
                let unit = units::load_unit(txn, job)?;
                log::add_if_it_fits(txn, &mut delta.units, unit)
            }
            Some(Change::Discovery(id)) => {
                let found: Entry<Discovery> = log::entry(txn, id)?;
                worker.is_some_and(|worker| !found.body.bears_on(worker))
                    || log::add_if_it_fits(txn, &mut delta.discoveries, found)
            }
            Some(Change::Output(id)) => {
                let mut output: Entry<Output> = log::entry(txn, id)?;
                if json_chars(&output.body.data) > limits::ITEM_CHARS {
                    output.body.data = Value::Null;
                }
                log::add_if_it_fits(txn, &mut delta.outputs, output)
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

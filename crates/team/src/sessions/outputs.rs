//! What a session's workers find out, and what they produce for each other.

use std::time::Duration;

use engine::api::{Cancel, Reason, Refusal, Result};
use engine::log::{self, Cursor, Entry, Page};
use engine::store::Tag;
use engine::validate::check_count;
use engine::{Attempt, Txn, limits};
use protocol::{Agent, JobState, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::new_id;
use crate::entries::session::{Change, note_change};
use crate::sessions::{self, Sessions, units};
use crate::validate::{check_label, check_size, not_found};
use crate::{Session, run};

#[derive(Clone, Serialize, Deserialize)]
pub struct Discovery {
    pub id: String,
    pub worker: String,
    pub kind: String,
    pub data: Value,
    pub affects: Option<Vec<String>>,
    /// Rises with each one of a session, even within a millisecond, so that it can be a cursor.
    pub time: Time,
    /// The session's version with it.
    pub version: u64,
    pub(super) number: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub key: String,
    pub producer: String,
    /// Null while it is only declared, at version 0, and in a delta that it is too large for.
    pub data: Value,
    pub version: u64,
    declared_by: Agent,
}

impl Discovery {
    pub fn bears_on(&self, worker: &str) -> bool {
        let affected = self.affects.as_deref().unwrap_or_default();
        affected.is_empty() || self.worker == worker || affected.iter().any(|it| it == worker)
    }
}

impl Sessions<'_> {
    pub fn add_discovery(
        &self,
        session: &str,
        worker: &str,
        kind: &str,
        data: &Value,
        affects: Option<&[String]>,
    ) -> Result<Discovery> {
        check_size("The data", &(data, affects), limits::NOTE_CHARS)?;
        self.in_session(session, |txn, session| {
            session.check_member(worker)?;
            affects.into_iter().flatten().try_for_each(|it| session.check_member(it))?;
            let (last, now) = (last_discovery(txn, &session)?, txn.now());
            // The entry of the change comes right after that of the discovery.
            let (entry, version) = (txn.meta().last_entry + 1, txn.meta().last_entry + 2);
            let discovery = Discovery {
                id: new_id("discovery", now),
                worker: worker.into(),
                kind: kind.into(),
                data: data.clone(),
                affects: affects.map(Into::into),
                time: last.as_ref().map_or(now, |last| now.max(Time(last.time.0 + 1))),
                version,
                number: last.map_or(1, |last| last.number + 1),
            };
            log::append(txn, &[session.channel(&["discoveries"])], session.keep(), &discovery)?;
            note_change(txn, &session.id, session.keep(), Change::Discovery(entry))?;
            Ok(discovery)
        })
    }

    /// Those after the time `since`, oldest first.
    pub fn discoveries(&self, session: &str, since: Time) -> Result<Page<Entry<Discovery>>> {
        self.in_session(session, |txn, session| {
            let all = [session.channel(&["discoveries"])];
            // The cursor is found by bisection: times rise with the numbers of the entries.
            let (mut low, mut high) = (0, txn.meta().last_entry);
            while low < high {
                let middle = low + (high - low) / 2;
                match log::ids(txn, Tag::EntryByChannel, &all, Cursor::After(middle), 1)?.pop() {
                    Some(id) if log::entry::<Discovery>(txn, id)?.body.time <= since => low = id,
                    _ => high = middle,
                }
            }
            log::entries(txn, all[0], low, limits::PAGE_ITEMS)
        })
    }

    /// Those after the first `offset`, oldest first.
    pub fn discoveries_from(&self, session: &str, offset: usize) -> Result<Page<Entry<Discovery>>> {
        self.in_session(session, |txn, session| {
            let all = [session.channel(&["discoveries"])];
            let last_skipped =
                log::ids(txn, Tag::EntryByChannel, &all, Cursor::After(0), offset)?.pop();
            log::entries(txn, all[0], last_skipped.unwrap_or(0), limits::PAGE_ITEMS)
        })
    }

    /// All or none. The first to declare an output is its producer.
    pub fn declare_outputs(&self, session: &str, worker: &str, keys: &[String]) -> Result<()> {
        check_count("output_keys", keys.len())?;
        keys.iter().try_for_each(|key| check_label("The output key", key))?;
        self.in_session(session, |txn, session| {
            session.check_member(worker)?;
            let mut new: Vec<&String> = Vec::new();
            for key in keys {
                match output(txn, &session, key)? {
                    Some(known) if known.body.producer != worker => {
                        return Err(not_producer(&known.body).into());
                    }
                    None if !new.contains(&key) => new.push(key),
                    _ => {}
                }
            }
            for key in new {
                let declared_by = txn.me().clone();
                let output = Output {
                    key: key.clone(),
                    producer: worker.into(),
                    data: Value::Null,
                    version: 0,
                    declared_by,
                };
                let channels =
                    [session.channel(&["output", key]), session.channel(&["declared", worker])];
                let id = log::append(txn, &channels, session.keep(), output)?.id;
                note_change(txn, &session.id, session.keep(), Change::Output(id))?;
            }
            Ok(())
        })
    }

    /// Once it is published, only its producer replaces it. Without `worker`, that is the agent
    /// that declared it or published it last.
    pub fn publish_output(
        &self,
        session: &str,
        key: &str,
        worker: Option<&str>,
        data: &Value,
    ) -> Result<Entry<Output>> {
        check_label("The output key", key)?;
        check_size("The data", data, limits::DOCUMENT_BYTES)?;
        self.in_session(session, |txn, session| {
            let last = output(txn, &session, key)?;
            let last = last.ok_or_else(|| {
                not_found(format!("No output {key:?} is declared. Call declare_outputs first."))
            })?;
            let is_producer = match worker {
                Some(worker) => worker == last.body.producer,
                None => {
                    last.body.version == 0
                        || [&last.author, &last.body.declared_by]
                            .iter()
                            .any(|it| txn.protocol().caller.acts_for(it))
                }
            };
            if !is_producer {
                return Err(not_producer(&last.body).into());
            }
            let output = Output { data: data.clone(), version: last.body.version + 1, ..last.body };
            let entry =
                log::append(txn, &[session.channel(&["output", key])], session.keep(), output)?;
            note_change(txn, &session.id, session.keep(), Change::Output(entry.id))?;
            Ok(entry)
        })
    }

    /// The data of the output `key` once it is published, or else the result of the unit of that
    /// name once it is completed, and the time.
    pub fn await_output(
        &self,
        session: &str,
        key: &str,
        wait: Duration,
        cancel: &Cancel,
    ) -> Result<(Value, Time)> {
        check_label("The dependency_key", key)?;
        let found = run::waiting(self.0, wait, cancel, |txn| {
            let (session, now) = (sessions::session(txn, session)?, txn.now());
            if let Some(output) = output(txn, &session, key)? {
                return Ok((output.body.version > 0).then_some((output.body.data, now)));
            }
            let unit = units::try_find_unit(txn, &session, key)?
                .map(|id| units::load_unit(txn, id))
                .transpose()?;
            let done = unit.filter(|unit| unit.job.state == JobState::Succeeded);
            Ok(done.map(|unit| (unit.result().unwrap_or_default(), now)))
        })?;
        found.ok_or_else(|| {
            let waited = wait.min(limits::LONGEST_WAIT).as_secs_f64();
            Refusal::new(
                Reason::TimedOut,
                format!("{key} was not published within {waited} s. Call again to wait on."),
            )
        })
    }
}

fn not_producer(output: &Output) -> Refusal {
    let detail = format!("The output {:?} is {}'s to publish.", output.key, output.producer);
    Refusal::new(Reason::NotAllowed, detail).with("producer_worker", &output.producer)
}

pub fn last_discovery(txn: &Txn<'_>, session: &Session) -> Attempt<Option<Discovery>> {
    Ok(log::latest(txn, session.channel(&["discoveries"]))?.map(|entry| entry.body))
}

fn output(txn: &Txn<'_>, session: &Session, key: &str) -> Attempt<Option<Entry<Output>>> {
    log::latest(txn, session.channel(&["output", key]))
}

pub fn declared_outputs(txn: &Txn<'_>, session: &Session, worker: &str) -> Attempt<Vec<String>> {
    let declared = [session.channel(&["declared", worker])];
    let ids = log::ids(txn, Tag::EntryByChannel, &declared, Cursor::After(0), limits::PAGE_ITEMS)?;
    ids.into_iter().map(|id| Ok(log::entry::<Output>(txn, id)?.body.key)).collect()
}

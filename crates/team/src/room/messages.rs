//! Messages to the room and to one agent.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use std::borrow::Cow;

use engine::api::{Reason, Refusal, Result};
use engine::length::Unit;
use engine::log::{self, Cursor, Entry, Listed, Page, json_length};
use engine::quoting::{clipped, names};
use engine::store::{ANYONE, Channel, List, Tag, recipient_of};
use engine::validate::check_length;
use engine::{Attempt, Txn, activity, limits};
use protocol::{Agent, Job, JobId, Queue};

use crate::entries::message::{from, post, to};
use crate::room::{Room, roster};
use crate::validate::{check_text, not_found};
use crate::{Kind, Message, Rights, jobs, run};

const NAMES_SHOWN: usize = 12;

pub struct Outgoing {
    pub message: Message,
    /// The same message under the same key is sent once.
    pub dedupe_key: Option<String>,
}

/// A message with what has become of it.
pub struct Posted {
    pub entry: Entry<Message>,
    pub job: Option<Job>,
    /// Its recipient has been given it.
    pub seen: bool,
    pub seconds_ago: u64,
}

impl Posted {
    /// A task can have moved on since it was sent.
    pub fn recipient(&self) -> &str {
        self.job.as_ref().map_or(&self.entry.body.to, recipient_of)
    }

    /// Its start. The message that tells the sender has all of it.
    pub fn last_error(&self) -> Option<Cow<'_, str>> {
        let remark = self.job.as_ref()?.remark.as_deref().unwrap_or_default();
        Some(clipped(remark, limits::REMARK_CHARS))
    }

    pub fn accept_note(&self) -> Option<&str> {
        self.job.as_ref()?.accepted.as_deref()
    }
}

impl Listed for Posted {
    fn length(&self, unit: Unit) -> usize {
        const FIELDS_CHARS: usize = 220;
        let (Entry { author, body, .. }, to) = (&self.entry, self.recipient());
        json_length(&(author, to, &body.text, self.last_error(), self.accept_note()), unit)
            + FIELDS_CHARS
    }
}

fn check_recipient(name: Option<&str>) -> Result<()> {
    check_length("The recipient", name, limits::RECIPIENT_CHARS)
}

impl Room<'_> {
    pub fn send(&self, outgoing: &Outgoing, rights: &Rights) -> Result<u64> {
        let Outgoing { message, dedupe_key } = outgoing;
        check_text("The text", &message.text)?;
        check_length("The dedupe_key", dedupe_key.as_deref(), limits::NAME_CHARS)?;
        self.0.transact(|txn| {
            let me = txn.me().clone();
            let once = dedupe_key.as_deref().map(|key| Channel::of(&["dedupe", &me.0, key]));
            match once.map(|channel| log::latest::<Message>(txn, channel)).transpose()?.flatten() {
                Some(first) if first.body == *message => return Ok(first.id),
                Some(first) => {
                    let detail =
                        format!("This dedupe_key was used for another message, #{}.", first.id);
                    return Err(Refusal::argument(detail).into());
                }
                None => {}
            }
            let recipient = check_message(txn, message, rights)?;
            let id = post(txn, me, message.clone(), once)?;
            match (message.kind, recipient) {
                (Kind::Task, recipient) => jobs::add_job(txn, id, Queue::Tasks, recipient)?,
                (Kind::Result, _) | (_, None) => {}
                (_, recipient) => jobs::add_job(txn, id, Queue::Chat, recipient)?,
            }
            roster::note_presence(txn)?;
            Ok(id)
        })
    }

    /// The newest of them, oldest first.
    pub fn recent_messages(&self, limit: usize) -> Result<Vec<Posted>> {
        run::query(self.0, |txn| {
            Ok(messages(txn, Cursor::NEWEST, limit)?.items.into_iter().rev().collect())
        })
    }

    /// For an onlooker: what was said to anyone, newest first. Nothing counts as read.
    pub fn all_messages(&self, before: Option<u64>, limit: usize) -> Result<Page<Entry<Message>>> {
        self.0.query(|txn| {
            let names =
                [vec![ANYONE.into(), Agent::ANONYMOUS.to_string()], roster::known_names(txn)?];
            let mut channels: Vec<Channel> = names.concat().iter().map(|name| to(name)).collect();
            channels.push(from(&Agent::ANONYMOUS));
            let (list, cursor) = (
                (Tag::EntryByChannel, &channels[..]),
                before.map_or(Cursor::NEWEST, Cursor::Before),
            );
            log::page(txn, list, cursor, limit, |txn, id| log::entry(txn, id))
        })
    }

    /// The addressed messages and tasks of `recipient` that the caller is party to, newest first.
    pub fn jobs(
        &self,
        recipient: Option<&str>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Page<Posted>> {
        check_recipient(recipient)?;
        run::query(self.0, |txn| {
            let me = txn.me().clone();
            let list = match recipient.filter(|name| *name != me.0) {
                Some(other) => List::Between(&me.0, other),
                None => List::For(&me.0),
            };
            listed(txn, &list, before, limit)
        })
    }

    /// Everyone's tasks, newest first.
    pub fn tasks(
        &self,
        finished_too: bool,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Page<Posted>> {
        run::query(self.0, |txn| {
            listed(txn, if finished_too { &List::All } else { &List::Unfinished }, before, limit)
        })
    }

    /// The last to finish comes first. An old task is found by the message that tells of its end.
    pub fn finished_lately(&self, limit: usize) -> Result<Vec<Posted>> {
        let mut tasks = self.tasks(true, None, limit)?.items;
        let messages = self.all_messages(None, limits::DEFAULT_PAGE)?.items;
        let results = messages.iter().filter(|it| it.body.kind == Kind::Result);
        let mut ids: BTreeSet<u64> = results.filter_map(|it| it.body.reply_to).collect();
        tasks.iter().for_each(|task| _ = ids.remove(&task.entry.id));
        tasks.extend(run::query(self.0, |txn| {
            let mut older = Vec::new();
            for id in &ids {
                if jobs::job(txn, JobId(*id))?.is_some_and(|job| job.queue == Queue::Tasks) {
                    older.push(posted(txn, *id)?);
                }
            }
            Ok(older)
        })?);
        tasks.retain(|task| task.job.as_ref().is_some_and(|job| job.state.is_finished()));
        tasks.sort_by_key(|task| Reverse(task.job.as_ref().map(|job| job.changed)));
        tasks.truncate(limit);
        Ok(tasks)
    }
}

/// Returns the recipient, unless it is everyone.
fn check_message(txn: &mut Txn<'_>, message: &Message, rights: &Rights) -> Attempt<Option<Agent>> {
    let caller = &txn.protocol().caller;
    if matches!(message.kind, Kind::Task | Kind::Control)
        && !rights.task_senders.is_empty()
        && !rights.task_senders.iter().any(|sender| caller.acts_for(sender))
    {
        let detail =
            format!("{} is not among those who may send tasks and control messages.", caller.agent);
        return Err(Refusal::new(Reason::NotAllowed, detail).into());
    }
    if message.kind == Kind::Task {
        jobs::check_room_for_job(txn)?;
    }
    if let Some(id) = message.reply_to
        && log::entry_in::<Message>(txn, &own_channels(txn), id)?.is_none()
        && jobs::job(txn, JobId(id))?.is_none_or(|job| job.queue != Queue::Tasks)
    {
        return Err(not_found(format!("There is no message #{id} to reply to.")).into());
    }
    addressee(txn, &message.to, message.kind, rights)
}

/// A misspelt name would leave a message that nobody ever reads.
pub fn addressee(txn: &Txn<'_>, name: &str, kind: Kind, rights: &Rights) -> Attempt<Option<Agent>> {
    check_recipient(Some(name))?;
    let agent = Agent::new(name);
    if name == ANYONE {
        return Ok(None);
    }
    if agent == Agent::ANONYMOUS && kind == Kind::Task {
        return Err(
            Refusal::argument("Nobody can take a task without a name. Send it to *.").into()
        );
    }
    if agent == Agent::ANONYMOUS
        || engine::roster::member(txn, &agent)?.is_some()
        || rights.failover.names(&agent)
        || activity::is_known(txn, &agent)
    {
        return Ok(Some(agent));
    }
    let known = [vec![format!("{ANYONE} for anyone")], roster::known_names(txn)?].concat();
    let known = names(&known, NAMES_SHOWN);
    Err(not_found(format!("No agent named {name:?} has been here. You can address: {known}."))
        .into())
}

/// A host's session has a name of its own until its server gives it one.
pub fn former_name(txn: &Txn<'_>) -> Option<Agent> {
    let session = txn.engine().host_identity().filter(|it| !it.is_subagent())?;
    Some(session.stable_name()).filter(|name| *name != *txn.me())
}

pub fn own_names(txn: &Txn<'_>) -> Vec<Agent> {
    [txn.me().clone()].into_iter().chain(former_name(txn)).collect()
}

fn own_channels(txn: &Txn<'_>) -> Vec<Channel> {
    let own = own_names(txn).into_iter().flat_map(|name| [to(&name.0), from(&name)]);
    own.chain([to(ANYONE)]).collect()
}

pub fn messages(txn: &mut Txn<'_>, cursor: Cursor, limit: usize) -> Attempt<Page<Posted>> {
    log::page(txn, (Tag::EntryByChannel, &own_channels(txn)), cursor, limit, posted)
}

fn listed(
    txn: &mut Txn<'_>,
    list: &List<'_>,
    before: Option<u64>,
    limit: usize,
) -> Attempt<Page<Posted>> {
    let cursor = before.map_or(Cursor::NEWEST, Cursor::Before);
    log::page(txn, (Tag::JobByList, &[list.of(&Queue::Tasks)]), cursor, limit, posted)
}

pub fn posted(txn: &mut Txn<'_>, id: u64) -> Attempt<Posted> {
    let (entry, job): (Entry<Message>, _) =
        (log::entry(txn, id)?, jobs::job(txn, JobId(id))?.cloned());
    let reader = job
        .as_ref()
        .and_then(Job::recipient)
        .map(|to| engine::roster::member(txn, to))
        .transpose()?;
    let seen = reader.flatten().is_some_and(|reader| reader.cursor >= entry.id)
        || job.as_ref().is_some_and(|job| job.accepted.is_some());
    Ok(Posted { seconds_ago: txn.now().since(entry.at).0 / 1000, entry, job, seen })
}

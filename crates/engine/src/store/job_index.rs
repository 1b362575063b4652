//! The lists that entries of the log and their jobs are found in.

use std::collections::BTreeSet;

use protocol::{Job, JobId, JobState, Queue, State};
use serde::{Deserialize, Serialize};

use super::{Meta, RowKey, Rows, Tag, digest, encode, number_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Channel(u64);

impl Channel {
    pub fn of(name: &[&str]) -> Self {
        Self(digest(&encode(&name)))
    }

    pub fn rows(self, index: Tag) -> RowKey {
        index.row().number(self.0)
    }
}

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
    let role = job.job_lease.as_ref().and_then(|lease| lease.role.as_deref());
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
    let taken = job.job_lease.iter().filter(|_| job.state.is_taken()).map(|job_lease| {
        let session = job_lease.session.map_or(0, |session| session.0);
        Tag::JobByLease.row().number(session).number(job_lease.deadline.0)
    });
    let rows = lists.map(|(list, _)| list.of(&job.queue).rows(Tag::JobByList)).chain(taken);
    rows.map(|row| row.number(id.0)).collect()
}

pub fn job_of(index_row: &[u8]) -> JobId {
    JobId(number_at(index_row, index_row.len().saturating_sub(size_of::<u64>())))
}

/// Brings the indexes in step with the jobs that have changed.
pub(crate) fn write_job_index(saved: &State, state: &State, rows: &mut Rows, meta: &mut Meta) {
    let (before, after) = (&saved.jobs, &state.jobs);
    for id in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(id), after.get(id));
        if old == new {
            continue;
        }
        let [was_open, is_open] =
            [old, new].map(|job| u64::from(job.is_some_and(Job::is_unfinished_work)));
        meta.open_jobs = (meta.open_jobs + is_open).saturating_sub(was_open);
        let [old, new] =
            [old, new].map(|job| job.map(|job| index_rows(*id, job)).unwrap_or_default());
        old.difference(&new).for_each(|row| rows.delete(row.clone()));
        new.difference(&old).for_each(|row| rows.put_bytes(row.clone(), Vec::new()));
    }
}

//! The one ordered log. An entry is in one or more channels, and its number is the cursor in each.

use std::collections::{BTreeMap, btree_map::Entry::Vacant};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::api::Result;
use crate::engine::rows::{RowKey, Tag, damaged, digest, encode, number_at};
use crate::engine::{Attempt, slice::JOBS, txn::Txn};
use crate::limits;
use crate::protocol::{Agent, JobId, Time};
use crate::seams::Order;

/// How many entries of its channel one that is kept as [`Keep::Newest`] outlasts its age for.
const NEWEST_KEPT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Channel(u64);

impl Channel {
    pub fn of(name: &[&str]) -> Self {
        Self(digest(&encode(&name)))
    }

    pub(super) fn rows(self, index: Tag) -> RowKey {
        index.row().number(self.0)
    }
}

/// What keeps an entry beyond the age of retention.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// Its job, if it has one that is unfinished.
    Usual,
    Until(Time),
    /// Being among the newest of its first channel.
    Newest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry<Body> {
    pub id: u64,
    pub at: Time,
    pub author: Agent,
    channels: Vec<Channel>,
    pub(super) keep: Keep,
    pub body: Body,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// There is more after it.
    pub more: bool,
}

/// An item of a page.
pub(super) trait Listed {
    /// No fewer than it takes in an answer.
    fn chars(&self) -> usize;
}

impl<Body: Serialize> Listed for Entry<Body> {
    fn chars(&self) -> usize {
        const FIELDS_CHARS: usize = 100;
        super::json_chars(self) + FIELDS_CHARS
    }
}

/// Which entries to read, and in what order.
#[derive(Clone, Copy)]
pub enum Cursor {
    After(u64),
    /// Newest first.
    Before(u64),
}

impl Cursor {
    pub const NEWEST: Self = Self::Before(u64::MAX);
}

fn entry_row(id: u64) -> RowKey {
    Tag::Entry.row().number(id)
}

impl Txn<'_> {
    pub(super) fn append<B: Serialize>(
        &mut self,
        channels: &[Channel],
        keep: Keep,
        body: B,
    ) -> Attempt<Entry<B>> {
        self.append_as(self.turn.caller.agent.clone(), channels, keep, body)
    }

    pub(super) fn append_as<B: Serialize>(
        &mut self,
        author: Agent,
        channels: &[Channel],
        keep: Keep,
        body: B,
    ) -> Attempt<Entry<B>> {
        self.need_lock()?;
        self.meta.last_entry += 1;
        let (id, at) = (self.meta.last_entry, self.turn.now);
        let entry = Entry { id, at, author, channels: channels.into(), keep, body };
        self.rows.put(entry_row(id), &entry);
        for channel in channels {
            self.rows.put_bytes(channel.rows(Tag::EntryByChannel).number(id), Vec::new());
        }
        Ok(entry)
    }

    pub(super) fn entry<B: DeserializeOwned>(&self, id: u64) -> Result<Entry<B>> {
        self.rows.get(&entry_row(id))?.ok_or_else(|| damaged(format!("log entry {id} is missing")))
    }

    /// `None` unless the entry is in one of `channels`.
    pub(super) fn entry_in<B: DeserializeOwned>(
        &self,
        channels: &[Channel],
        id: u64,
    ) -> Result<Option<Entry<B>>> {
        let entry: Option<Entry<IgnoredAny>> = self.rows.get(&entry_row(id))?;
        let is_in =
            entry.is_some_and(|entry| entry.channels.iter().any(|it| channels.contains(it)));
        is_in.then(|| self.entry(id)).transpose()
    }

    pub(super) fn latest<B: DeserializeOwned>(&self, channel: Channel) -> Result<Option<Entry<B>>> {
        let id = self.ids(Tag::EntryByChannel, &[channel], Cursor::NEWEST, 1)?.pop();
        id.map(|id| self.entry(id)).transpose()
    }

    /// The next numbers that `index` lists under any of `channels`. It sees only what is saved.
    pub(super) fn ids(
        &self,
        index: Tag,
        channels: &[Channel],
        cursor: Cursor,
        limit: usize,
    ) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for all in channels.iter().map(|channel| channel.rows(index)) {
            let (from, to, order) = match cursor {
                Cursor::After(id) => {
                    (all.clone().number(id.saturating_add(1)), all.clone().end(), Order::Ascending)
                }
                Cursor::Before(id) => (all.clone(), all.clone().number(id), Order::Descending),
            };
            let rows = self.rows.scan(&from, &to, order, limit)?;
            ids.extend(rows.iter().map(|(row, _)| number_at(row, all.0.len())));
        }
        ids.sort_unstable();
        ids.dedup();
        if matches!(cursor, Cursor::Before(_)) {
            ids.reverse();
        }
        ids.truncate(limit);
        Ok(ids)
    }

    /// Up to `limit` items, as far as the answer has room.
    pub(super) fn page<T: Listed>(
        &mut self,
        (index, channels): (Tag, &[Channel]),
        cursor: Cursor,
        limit: usize,
        load: impl Fn(&mut Self, u64) -> Result<T>,
    ) -> Result<Page<T>> {
        let limit = limit.clamp(1, limits::PAGE_ITEMS);
        let ids = self.ids(index, channels, cursor, limit + 1)?;
        let mut items = Vec::new();
        for &id in ids.iter().take(limit) {
            let item = load(self, id)?;
            if !self.add_if_room(&mut items, item) {
                break;
            }
        }
        Ok(Page { more: items.len() < ids.len(), items })
    }

    /// The entries of one channel after the number `since`.
    pub(super) fn entries<B: DeserializeOwned + Serialize>(
        &mut self,
        channel: Channel,
        since: u64,
        limit: usize,
    ) -> Result<Page<Entry<B>>> {
        let list = (Tag::EntryByChannel, &[channel][..]);
        self.page(list, Cursor::After(since), limit, |txn, id| txn.entry(id))
    }

    /// The first item of an answer is always added, so that a cursor always moves.
    pub(super) fn add_if_room<T: Listed>(&mut self, items: &mut Vec<T>, item: T) -> bool {
        let left = self.room.checked_sub(item.chars());
        let fits = left.is_some() || self.room == self.engine.room;
        self.room = left.unwrap_or(0);
        items.extend(fits.then_some(item));
        fits
    }

    /// Judges up to `limit` old entries. Says how many went, and whether that was the last of them.
    pub(in crate::engine) fn sweep_log(&mut self, limit: usize) -> Result<(u64, bool)> {
        let (age, now) = (self.engine.shared.retention.age, self.turn.now);
        let (mut removed, mut oldest_kept) = (0, BTreeMap::new());
        for _ in 0..limit {
            let from = entry_row(self.meta.sweep.entry);
            let next = self.rows.scan(&from, &Tag::Entry.row().end(), Order::Ascending, 1)?.pop();
            let next =
                next.map(|(_, row)| self.rows.decode::<Entry<IgnoredAny>>(&row)).transpose()?;
            let Some(entry) = next.filter(|entry| now.since(entry.at) >= age) else {
                return Ok((removed, true));
            };
            self.meta.sweep.entry = entry.id + 1;
            self.load(&JOBS, &JobId(entry.id))?;
            let job = self.turn.state.jobs.get(&JobId(entry.id));
            let is_kept = match (entry.keep, entry.channels.first()) {
                (Keep::Until(end), _) => now < end,
                (Keep::Newest, Some(&channel)) => {
                    if let Vacant(unknown) = oldest_kept.entry(channel) {
                        let newest =
                            self.ids(Tag::EntryByChannel, &[channel], Cursor::NEWEST, NEWEST_KEPT)?;
                        unknown.insert(newest.last().copied());
                    }
                    oldest_kept[&channel] <= Some(entry.id)
                }
                _ => {
                    job.is_some_and(|job| job.is_unfinished_work() || now.since(job.changed) < age)
                }
            };
            if !is_kept {
                self.remove(&entry);
                removed += 1;
            }
        }
        Ok((removed, false))
    }

    fn remove(&mut self, entry: &Entry<IgnoredAny>) {
        self.rows.delete(entry_row(entry.id));
        for channel in &entry.channels {
            self.rows.delete(channel.rows(Tag::EntryByChannel).number(entry.id));
        }
        self.turn.state.jobs.remove(&JobId(entry.id));
    }

    /// For `doctor`: whether the entry in this row, and its job, are in their indexes.
    pub(in crate::engine) fn is_indexed(&self, row: &[u8]) -> Result<bool> {
        let entry: Entry<IgnoredAny> = self.rows.decode(row)?;
        let job = self.rows.get(&JOBS.row(&JobId(entry.id)))?;
        let mut rows: Vec<RowKey> =
            job.iter().flat_map(|(id, job)| super::jobs::index_rows(*id, job)).collect();
        rows.extend(entry.channels.iter().map(|it| it.rows(Tag::EntryByChannel).number(entry.id)));
        let mut is_indexed = entry.id <= self.meta.last_entry;
        for row in rows {
            is_indexed &= self.rows.bytes(&row)?.is_some();
        }
        Ok(is_indexed)
    }
}

//! The one ordered log. An entry is in one or more channels, and its number is the cursor in each.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;

use protocol::{Agent, JobId, Time};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::length::Unit;
use crate::store::{Channel, JOBS, RowKey, Tag, damaged, encode, index_rows, number_at};
use crate::traits::Order;
use crate::{Attempt, Txn, limits};

/// How many entries of its channel one that is kept as [`Keep::Newest`] outlasts its age for.
const NEWEST_KEPT: usize = 1000;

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
    pub keep: Keep,
    pub body: Body,
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// There is more after it.
    pub more: bool,
}

/// An item of a page.
pub trait Listed {
    /// No less than it takes in an answer.
    fn length(&self, unit: Unit) -> usize;
}

impl<Body: Serialize> Listed for Entry<Body> {
    fn length(&self, unit: Unit) -> usize {
        const FIELDS_CHARS: usize = 100;
        json_length(self, unit) + FIELDS_CHARS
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

pub fn append<B: Serialize>(
    txn: &mut Txn<'_>,
    channels: &[Channel],
    keep: Keep,
    body: B,
) -> Attempt<Entry<B>> {
    append_as(txn, txn.me().clone(), channels, keep, body)
}

pub fn append_as<B: Serialize>(
    txn: &mut Txn<'_>,
    author: Agent,
    channels: &[Channel],
    keep: Keep,
    body: B,
) -> Attempt<Entry<B>> {
    txn.need_lock()?;
    txn.meta_mut().last_entry += 1;
    let (id, at) = (txn.meta().last_entry, txn.now());
    let entry = Entry { id, at, author, channels: channels.into(), keep, body };
    txn.rows_mut().put(entry_row(id), &entry);
    for channel in channels {
        txn.rows_mut().put_bytes(channel.rows(Tag::EntryByChannel).number(id), Vec::new());
    }
    Ok(entry)
}

pub fn entry<B: DeserializeOwned>(txn: &Txn<'_>, id: u64) -> Attempt<Entry<B>> {
    txn.rows().get(&entry_row(id))?.ok_or_else(|| damaged(format!("log entry {id} is missing")))
}

/// `None` unless the entry is in one of `channels`.
pub fn entry_in<B: DeserializeOwned>(
    txn: &Txn<'_>,
    channels: &[Channel],
    id: u64,
) -> Attempt<Option<Entry<B>>> {
    let found: Option<Entry<IgnoredAny>> = txn.rows().get(&entry_row(id))?;
    let is_in = found.is_some_and(|entry| entry.channels.iter().any(|it| channels.contains(it)));
    is_in.then(|| entry(txn, id)).transpose()
}

pub fn latest<B: DeserializeOwned>(txn: &Txn<'_>, channel: Channel) -> Attempt<Option<Entry<B>>> {
    let id = ids(txn, Tag::EntryByChannel, &[channel], Cursor::NEWEST, 1)?.pop();
    id.map(|id| entry(txn, id)).transpose()
}

/// The next numbers that `index` lists under any of `channels`. It sees only what is saved.
pub fn ids(
    txn: &Txn<'_>,
    index: Tag,
    channels: &[Channel],
    cursor: Cursor,
    limit: usize,
) -> Attempt<Vec<u64>> {
    let mut ids = Vec::new();
    for all in channels.iter().map(|channel| channel.rows(index)) {
        let (from, to, order) = match cursor {
            Cursor::After(id) => {
                (all.clone().number(id.saturating_add(1)), all.clone().end(), Order::Ascending)
            }
            Cursor::Before(id) => (all.clone(), all.clone().number(id), Order::Descending),
        };
        let rows = txn.rows().scan(&from, &to, order, limit)?;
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
pub fn page<T: Listed>(
    txn: &mut Txn<'_>,
    (index, channels): (Tag, &[Channel]),
    cursor: Cursor,
    limit: usize,
    load: impl Fn(&mut Txn<'_>, u64) -> Attempt<T>,
) -> Attempt<Page<T>> {
    let limit = limit.clamp(1, limits::PAGE_ITEMS);
    let ids = ids(txn, index, channels, cursor, limit + 1)?;
    let mut items = Vec::new();
    for &id in ids.iter().take(limit) {
        let item = load(txn, id)?;
        if !add_if_it_fits(txn, &mut items, item) {
            break;
        }
    }
    Ok(Page { more: items.len() < ids.len(), items })
}

/// The entries of one channel after the number `since`.
pub fn entries<B: DeserializeOwned + Serialize>(
    txn: &mut Txn<'_>,
    channel: Channel,
    since: u64,
    limit: usize,
) -> Attempt<Page<Entry<B>>> {
    let list = (Tag::EntryByChannel, &[channel][..]);
    page(txn, list, Cursor::After(since), limit, |txn, id| entry(txn, id))
}

/// The first item of an answer is always added, so that a cursor always moves.
pub fn add_if_it_fits<T: Listed>(txn: &mut Txn<'_>, items: &mut Vec<T>, item: T) -> bool {
    let budget = txn.budget_mut();
    let length = item.length(budget.left.1);
    let fits = length <= budget.left.0 || budget.is_unspent();
    budget.spend(length);
    items.extend(fits.then_some(item));
    fits
}

/// Judges up to `limit` old entries. Says how many went, and whether that was the last of them.
pub(crate) fn sweep_log(txn: &mut Txn<'_>, limit: usize) -> Attempt<(u64, bool)> {
    let (age, now) = (txn.engine().retention().age, txn.now());
    let (mut removed, mut oldest_kept) = (0, BTreeMap::new());
    for _ in 0..limit {
        let from = entry_row(txn.meta().sweep.entry);
        let next = txn.rows().scan(&from, &Tag::Entry.row().end(), Order::Ascending, 1)?.pop();
        let next = next.map(|(_, row)| txn.rows().decode::<Entry<IgnoredAny>>(&row)).transpose()?;
        let Some(entry) = next.filter(|entry| now.since(entry.at) >= age) else {
            return Ok((removed, true));
        };
        txn.meta_mut().sweep.entry = entry.id + 1;
        txn.load(&JOBS, &JobId(entry.id))?;
        let job = txn.state().jobs.get(&JobId(entry.id));
        let is_kept = match (entry.keep, entry.channels.first()) {
            (Keep::Until(end), _) => now < end,
            (Keep::Newest, Some(&channel)) => {
                if let Vacant(unknown) = oldest_kept.entry(channel) {
                    let newest =
                        ids(txn, Tag::EntryByChannel, &[channel], Cursor::NEWEST, NEWEST_KEPT)?;
                    unknown.insert(newest.last().copied());
                }
                oldest_kept[&channel] <= Some(entry.id)
            }
            _ => job.is_some_and(|job| job.is_unfinished_work() || now.since(job.changed) < age),
        };
        if !is_kept {
            remove(txn, &entry);
            removed += 1;
        }
    }
    Ok((removed, false))
}

fn remove(txn: &mut Txn<'_>, entry: &Entry<IgnoredAny>) {
    txn.rows_mut().delete(entry_row(entry.id));
    for channel in &entry.channels {
        txn.rows_mut().delete(channel.rows(Tag::EntryByChannel).number(entry.id));
    }
    txn.protocol_mut().state.jobs.remove(&JobId(entry.id));
}

/// For `doctor`: whether the entry in this row, and its job, are in their indexes.
pub(crate) fn is_indexed(txn: &Txn<'_>, row: &[u8]) -> Attempt<bool> {
    let entry: Entry<IgnoredAny> = txn.rows().decode(row)?;
    let job = txn.rows().get(&JOBS.row(&JobId(entry.id)))?;
    let mut rows: Vec<RowKey> = job.iter().flat_map(|(id, job)| index_rows(*id, job)).collect();
    rows.extend(entry.channels.iter().map(|it| it.rows(Tag::EntryByChannel).number(entry.id)));
    let mut is_indexed = entry.id <= txn.meta().last_entry;
    for row in rows {
        is_indexed &= txn.rows().bytes(&row)?.is_some();
    }
    Ok(is_indexed)
}

pub fn json_length(value: &impl serde::Serialize, unit: Unit) -> usize {
    unit.length(&String::from_utf8_lossy(&encode(value)))
}

pub fn json_chars(value: &impl serde::Serialize) -> usize {
    String::from_utf8_lossy(&encode(value)).chars().count()
}

//! The store's rows as one transaction sees them, and how their keys are laid out.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use protocol::{Content, Key, Scope, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::traits::{Batch, Order, Records, Row, Writer};
use crate::{Attempt, Fault, FaultKind, Stop};

/// Few, because a row can hold a whole file.
const ROWS_PER_PAGE: usize = 16;

/// The first byte of a row's key.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Tag {
    Artifact = b'a',
    Body = b'b',
    Claim = b'c',
    Copy = b'd',
    Event = b'e',
    Fence = b'f',
    Entry = b'g',
    EndedHandoff = b'h',
    Intent = b'i',
    EntryByChannel = b'j',
    KeyById = b'k',
    Notice = b'l',
    Meta = b'm',
    Snapshot = b'n',
    ClaimByParty = b'o',
    EventByPath = b'p',
    Receipt = b'q',
    Revision = b'r',
    Recovered = b's',
    Job = b't',
    Member = b'u',
    JobByLease = b'v',
    JobByList = b'w',
    Mount = b'x',
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowKey(pub Vec<u8>);

impl Tag {
    pub fn row(self) -> RowKey {
        RowKey(vec![self as u8])
    }
}

impl RowKey {
    pub fn number(self, number: u64) -> Self {
        self.bytes(&number.to_be_bytes())
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn scope(self, scope: Scope) -> Self {
        self.bytes(&scope.to_bytes())
    }

    pub fn key(self, key: &Key) -> Self {
        self.bytes(&key.to_bytes())
    }

    pub fn all() -> Range<Self> {
        Self(Vec::new())..Self(vec![u8::MAX])
    }

    /// The keys that start with this one.
    pub fn and_below(self) -> Range<Self> {
        self.clone()..self.end()
    }

    /// The first key after all that start with this one.
    pub fn end(mut self) -> Self {
        while self.0.pop_if(|last| *last == u8::MAX).is_some() {}
        if let Some(last) = self.0.last_mut() {
            *last += 1;
        }
        self
    }
}

/// The number at `offset` in a row's key or value.
pub fn number_at(bytes: &[u8], offset: usize) -> u64 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |chunk| u64::from_be_bytes(*chunk))
}

pub fn digest(bytes: &[u8]) -> u64 {
    Content::of(Some(bytes)).short_hash().0
}

pub fn encode(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("records have only string keys")
}

pub fn damaged(cause: impl std::fmt::Display) -> Stop {
    Fault::damaged(cause).into()
}

fn without_lock() -> Fault {
    Fault::new(FaultKind::Io, "This call does not have the store's lock.")
}

enum Access {
    Snapshot(Box<dyn Records>),
    Locked(Box<dyn Writer>),
}

pub struct Rows {
    access: Access,
    pending: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    /// After a fault, what is pending may be half of a change, so nothing more is saved.
    fault: OnceCell<Fault>,
}

impl Rows {
    pub fn reading(snapshot: Box<dyn Records>) -> Self {
        Self::new(Access::Snapshot(snapshot))
    }

    pub fn writing(writer: Box<dyn Writer>) -> Self {
        Self::new(Access::Locked(writer))
    }

    fn new(access: Access) -> Self {
        Self { access, pending: BTreeMap::new(), fault: OnceCell::new() }
    }

    pub fn is_locked(&self) -> bool {
        matches!(self.access, Access::Locked(_))
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn now(&self) -> Time {
        self.records().now()
    }

    pub fn uptime(&self) -> Option<protocol::Uptime> {
        self.records().uptime()
    }

    pub fn time_of(&self, local: Time) -> Time {
        self.records().time_of(local)
    }

    pub fn bytes(&self, key: &RowKey) -> Attempt<Option<Vec<u8>>> {
        match self.pending.get(&key.0) {
            Some(pending) => Ok(pending.clone()),
            None => self.watched(self.records().get(&key.0)),
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &RowKey) -> Attempt<Option<T>> {
        self.bytes(key)?.map(|bytes| self.decode(&bytes)).transpose()
    }

    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Attempt<T> {
        self.watched(serde_json::from_slice(bytes).map_err(Fault::damaged))
    }

    /// Scans see only what has been committed.
    pub fn scan(
        &self,
        from: &RowKey,
        to: &RowKey,
        order: Order,
        limit: usize,
    ) -> Attempt<Vec<Row>> {
        if from >= to {
            return Ok(Vec::new());
        }
        self.watched(self.records().scan(&from.0[..]..&to.0[..], order, limit))
    }

    pub fn under(&self, prefix: &RowKey, limit: usize) -> Attempt<Vec<Row>> {
        self.scan(prefix, &prefix.clone().end(), Order::Ascending, limit)
    }

    /// Visits any number of rows, in order and in bounded memory.
    pub fn each(
        &self,
        keys: &Range<RowKey>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Attempt<()>,
    ) -> Attempt<()> {
        let mut from = keys.start.clone();
        loop {
            let mut page = self.scan(&from, &keys.end, Order::Ascending, ROWS_PER_PAGE)?;
            page.iter().try_for_each(|(key, value)| visit(key, value))?;
            let Some((last, _)) = page.pop() else { return Ok(()) };
            from = RowKey(last).bytes(&[0]);
        }
    }

    pub fn estimated_count(&self) -> u64 {
        self.records().estimated_count()
    }

    pub fn put_bytes(&mut self, key: RowKey, value: Vec<u8>) {
        self.pending.insert(key.0, Some(value));
    }

    pub fn put(&mut self, key: RowKey, record: &impl Serialize) {
        self.put_bytes(key, encode(record));
    }

    pub fn delete(&mut self, key: RowKey) {
        self.pending.insert(key.0, None);
    }

    pub fn commit(&mut self) -> Attempt<()> {
        self.commit_by(|writer, batch| writer.commit(batch))
    }

    pub fn commit_unsynced(&mut self) -> Attempt<()> {
        self.commit_by(|writer, batch| writer.commit_unsynced(batch))
    }

    fn commit_by(
        &mut self,
        commit: fn(&mut dyn Writer, Batch) -> Result<(), Fault>,
    ) -> Attempt<()> {
        let batch = std::mem::take(&mut self.pending).into_iter().collect();
        let committed = match (&mut self.access, self.fault.get()) {
            (_, Some(fault)) => Err(fault.clone()),
            (Access::Locked(writer), None) => commit(writer.as_mut(), batch),
            (Access::Snapshot(_), None) => Err(without_lock()),
        };
        self.watched(committed)
    }

    /// Nothing can be saved afterwards.
    pub fn unlock(&mut self) {
        if let Access::Locked(writer) = &mut self.access {
            writer.unlock();
            _ = self.fault.set(without_lock());
        }
    }

    /// Makes all that they have shown durable. Nothing can be read afterwards.
    pub fn sync(&mut self) -> Attempt<()> {
        Ok(match &mut self.access {
            Access::Snapshot(snapshot) => snapshot.sync(),
            Access::Locked(writer) => writer.sync(),
        }?)
    }

    /// Fails unless the lock has been held all along.
    pub fn confirm(&self) -> Attempt<()> {
        match &self.access {
            Access::Locked(writer) => self.watched(writer.confirm()),
            Access::Snapshot(_) => Ok(()),
        }
    }

    fn records(&self) -> &dyn Records {
        match &self.access {
            Access::Snapshot(snapshot) => snapshot.as_ref(),
            Access::Locked(writer) => writer.as_ref(),
        }
    }

    fn watched<T>(&self, outcome: Result<T, Fault>) -> Attempt<T> {
        Ok(outcome.inspect_err(|fault| _ = self.fault.set(fault.clone()))?)
    }
}

//! Retention: a bounded step now and then after a write, or all at once for `gc` and `forget`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::events::{event_row, events_of};
use super::revisions::{body_row, revision_row, slice};
use super::rows::{RowKey, Tag, number_at};
use super::slice::{ARTIFACTS, CLAIMS, ENDED_HANDOFFS, FENCES, INTENTS, MAIL, RECEIPTS, SNAPSHOTS};
use super::slice::{Stored, Table};
use super::{Engine, look, txn::Txn};
use crate::api::{Removed, Result, Written};
use crate::protocol::{Action, Event, Key, Span, Time, Version};
use crate::seams::Order;

const EVENTS_BETWEEN_STEPS: u64 = 256;
const TIME_BETWEEN_ROUNDS: Span = Span::hours(1);
/// More than are made between two steps, so that the sweep keeps up.
const ROWS_PER_STEP: usize = 1024;
/// More than a file can have pinned.
const VERSIONS_PER_TRIM: usize = 2 * crate::limits::LIVE_SNAPSHOTS;
const NOTES_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// How far the sweep has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Events before this one have been judged.
    event: u64,
    /// The row at which the walk over records that expire goes on.
    #[serde(with = "hex")]
    row: Vec<u8>,
    /// Entries of the log before this one have been judged in this round.
    #[serde(default)]
    pub entry: u64,
    last_step_event: u64,
    last_round: Time,
}

impl Progress {
    pub fn new(now: Time) -> Self {
        Self { event: 0, row: Vec::new(), entry: 0, last_step_event: 0, last_round: now }
    }

    pub fn is_due(&self, work_done: u64, now: Time) -> bool {
        work_done.saturating_sub(self.last_step_event) >= EVENTS_BETWEEN_STEPS
            || self.is_round_due(now)
    }

    fn is_round_due(&self, now: Time) -> bool {
        now.distance(self.last_round) >= TIME_BETWEEN_ROUNDS
    }
}

impl Engine {
    /// Each step is its own transaction, so agents keep working meanwhile.
    pub fn gc(&self) -> Result<Removed> {
        let mut removed = Removed::default();
        self.transact(|txn| {
            txn.meta.sweep.row.clear();
            txn.tidy_beside_store()?;
            Ok(())
        })?;
        loop {
            let (step, done) = self.transact(|txn| Ok(txn.sweep_step()?))?;
            removed += step;
            if done {
                break;
            }
        }
        let mut from = Tag::Artifact.row();
        loop {
            let (step, last) = self.transact(|txn| {
                txn.save()?;
                let end = Tag::Artifact.row().end();
                let (mut step, mut rows) = (
                    Removed::default(),
                    txn.rows.scan(&from, &end, Order::Ascending, ROWS_PER_STEP)?,
                );
                for (_, row) in &rows {
                    let (key, _): (Key, IgnoredAny) = txn.rows.decode(row)?;
                    step += txn.trim(&key)?;
                }
                Ok((step, rows.pop()))
            })?;
            removed += step;
            match last {
                None => break,
                Some((last, _)) if step.versions == 0 => from = RowKey(last).bytes(&[0]),
                Some(_) => {}
            }
        }
        self.seams().store.compact();
        Ok(removed)
    }

    /// Removes every version of a file but the current one, pinned or not, and all its events.
    pub fn forget(&self, path: &Path) -> Result<Removed> {
        let key = self.key(path)?;
        let removed = self.transact(|txn| {
            txn.retire_leftovers_of(&key)?;
            let found = txn.look(&key)?;
            txn.take_spool();
            txn.save()?;
            let mut removed = txn.purge(&key)?;
            if txn.turn.state.artifact(&key).version != Version(0) {
                txn.keep_current(&key, slice(&look::bytes(&found)), found.map(|found| found.mode))?;
                removed.versions = removed.versions.saturating_sub(1);
                let mut event =
                    Event::new(txn.turn.now, Action::Forget, &txn.turn.caller.agent, &key);
                event.version = Some(txn.turn.state.artifact(&key).version);
                txn.turn.events.push(event);
            }
            Ok(removed)
        })?;
        self.seams().store.compact();
        Ok(removed)
    }
}

impl Txn<'_> {
    /// Says what it removed, and whether the sweep has nothing more to do.
    pub(super) fn sweep_step(&mut self) -> Result<(Removed, bool)> {
        // Scans see only what is saved.
        self.save()?;
        if self.meta.sweep.is_round_due(self.turn.now) {
            self.tidy_beside_store()?;
        }
        let (mut removed, events_done) = self.sweep_events()?;
        let records_done = self.sweep_records()?;
        let (entries, log_done) = self.sweep_log(ROWS_PER_STEP)?;
        removed.events += entries;
        self.meta.sweep.last_step_event = self.meta.work_done();
        self.save()?;
        Ok((removed, events_done && records_done && log_done))
    }

    fn tidy_beside_store(&mut self) -> Result<()> {
        let seams = self.engine.seams();
        seams.presence.tidy();
        seams.notes.drop_older(NOTES_LIFE);
        let staged: BTreeSet<RowKey> =
            seams.disk.staged_names()?.iter().map(|name| self.salvaged_row(name)).collect();
        let salvaged = self.rows.under(&self.salvaged_row(""), usize::MAX)?;
        // If a power cut brought back a discarded file without its row, it would be merged twice.
        if !salvaged.is_empty() {
            seams.disk.sync_stage()?;
        }
        for row in
            salvaged.into_iter().map(|(row, _)| RowKey(row)).filter(|row| !staged.contains(row))
        {
            self.rows.delete(row);
        }
        (self.meta.sweep.last_round, self.meta.sweep.entry) = (self.turn.now, 0);
        self.sweep_roster()
    }

    /// An event that made a version stays for as long as that version does.
    fn sweep_events(&mut self) -> Result<(Removed, bool)> {
        let (mut removed, mut files) = (Removed::default(), BTreeSet::new());
        let end = Tag::Event.row().end();
        let mut done = false;
        for _ in 0..ROWS_PER_STEP {
            let next =
                self.rows.scan(&event_row(self.meta.sweep.event), &end, Order::Ascending, 1)?.pop();
            let next = next.map(|(row, event)| {
                self.rows.decode(&event).map(|event: Event| (number_at(&row, 1), event))
            });
            let is_old =
                |event: &Event| self.turn.now.since(event.at) >= self.engine.shared.retention.age;
            let Some((id, event)) = next.transpose()?.filter(|(_, event)| is_old(event)) else {
                done = true;
                break;
            };
            self.meta.sweep.event = id + 1;
            if event.version.is_some() {
                files.insert(event.key);
            } else {
                self.delete_event(&event.key, id, &mut removed);
            }
        }
        for key in &files {
            removed += self.trim(key)?;
        }
        Ok((removed, done))
    }

    fn delete_event(&mut self, key: &Key, id: u64, removed: &mut Removed) {
        self.rows.delete(event_row(id));
        self.rows.delete(events_of(key).number(id));
        removed.events += 1;
    }

    /// Removes the oldest versions of one file, as far as retention and pins allow.
    fn trim(&mut self, key: &Key) -> Result<Removed> {
        self.load(&ARTIFACTS, key)?;
        self.load(&INTENTS, key)?;
        let index = events_of(key);
        let rows = self.rows.under(&index, VERSIONS_PER_TRIM)?;
        let made = rows
            .iter()
            .map(|(row, version)| (number_at(row, index.0.len()), Version(number_at(version, 0))));
        let mut made = made.filter(|(_, version)| *version != Version(0)).peekable();
        let (mut removed, mut freed, mut needed) =
            (Removed::default(), BTreeSet::new(), BTreeSet::new());
        let mut pins_loaded = false;
        while let Some((id, version)) = made.next() {
            let Some(revision) = self.revision(key, version)? else { continue };
            let bodies = revision.bodies(version);
            // The last one looked at stays, as it shows which keyframe the rest still need.
            if made.peek().is_none()
                || !self.turn.is_outdated(key, version, revision.at, self.engine.shared.retention)
            {
                needed.extend(bodies);
                break;
            }
            if !std::mem::replace(&mut pins_loaded, true) {
                self.load_under(&SNAPSHOTS, &Tag::Snapshot.row())?;
            }
            if self.turn.is_pinned(key, version) {
                needed.extend(bodies);
            } else {
                freed.extend(bodies);
                self.rows.delete(revision_row(key, version));
                self.delete_event(key, id, &mut removed);
                removed.versions += 1;
            }
        }
        freed.difference(&needed).for_each(|version| self.rows.delete(body_row(key, *version)));
        Ok(removed)
    }

    /// Walks on through the tables whose records expire. Says whether it reached their end.
    fn sweep_records(&mut self) -> Result<bool> {
        let mut left = ROWS_PER_STEP;
        self.walk(&CLAIMS, &mut left)?;
        self.walk(&FENCES, &mut left)?;
        self.walk(&ENDED_HANDOFFS, &mut left)?;
        self.walk(&MAIL, &mut left)?;
        self.walk(&SNAPSHOTS, &mut left)?;
        self.walk(&RECEIPTS, &mut left)?;
        self.turn.sweep();
        if left > 0 {
            self.meta.sweep.row.clear();
        }
        Ok(left > 0)
    }

    /// Tables must be walked in the order of their tags.
    fn walk<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        left: &mut usize,
    ) -> Result<()> {
        let from = RowKey(self.meta.sweep.row.clone()).max(table.tag.row());
        let rows = self.rows.scan(&from, &table.tag.row().end(), Order::Ascending, *left)?;
        *left -= rows.len();
        if let Some((last, _)) = rows.last() {
            self.meta.sweep.row = RowKey(last.clone()).bytes(&[0]).0;
        }
        self.load_rows(table, &rows)
    }

    fn purge(&mut self, key: &Key) -> Result<Removed> {
        let mut removed = Removed::default();
        let index = events_of(key);
        for (row, version) in self.rows.under(&index, usize::MAX)? {
            let version = Version(number_at(&version, 0));
            if let Some(revision) = self.revision(key, version)? {
                let bodies = revision.bodies(version);
                bodies.for_each(|body| self.rows.delete(body_row(key, body)));
                self.rows.delete(revision_row(key, version));
                removed.versions += 1;
            }
            self.delete_event(key, number_at(&row, index.0.len()), &mut removed);
        }
        self.purge_receipts(key)?;
        Ok(removed)
    }

    /// A remembered answer may quote the file in a diff.
    fn purge_receipts(&mut self, key: &Key) -> Result<()> {
        self.load_under(&RECEIPTS, &Tag::Receipt.row())?;
        for receipt in self.turn.state.receipts.values_mut() {
            let mut answer: Vec<Written> = self.rows.decode(receipt.answer.as_bytes())?;
            for file in
                answer.iter_mut().filter(|file| file.path == key.path && file.diff.is_some())
            {
                (file.diff, file.view) = (None, None);
            }
            receipt.answer = String::from_utf8_lossy(&super::rows::encode(&answer)).into();
        }
        Ok(())
    }
}

//! The one record that describes a store.

use protocol::{CheckoutId, ClockReading, Event, Generation, Time};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Rows, Tag, damaged};
use crate::{Attempt, Fault, FaultKind, random};

const FORMAT: u32 = 2;
/// Stands in for the record during an import.
const UNFINISHED: &[u8] = b"importing";

/// A store of format 1 can lack the fields that have a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    format: u32,
    /// Random. Views are bound to it, so those of a store that was removed are void.
    pub id: u64,
    /// The root had a store before this one, whose version numbers may still be about.
    pub is_successor: bool,
    pub generation: Generation,
    pub floor: Generation,
    pub next_event: u64,
    /// The number of the newest entry of the log.
    #[serde(default)]
    pub last_entry: u64,
    /// The tasks and packets that are unfinished.
    #[serde(default)]
    pub open_jobs: u64,
    pub sweep: Progress,
    /// In an export: the checkout that made it. The one that imports it takes its place.
    #[serde(default)]
    pub exporter: CheckoutId,
    #[serde(default)]
    pub tally: Tally,
    #[serde(default)]
    pub clock: ClockReading,
    /// The modes that a recorded write has yet to give its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_modes: Vec<(CheckoutId, SmolStr, u32)>,
}

/// How far the sweep has come.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Events before this one have been judged.
    pub event: u64,
    /// The row at which the walk over records that expire goes on.
    #[serde(with = "hex")]
    pub row: Vec<u8>,
    /// Entries of the log before this one have been judged in this round.
    #[serde(default)]
    pub entry: u64,
    pub last_step_event: u64,
    pub last_round: Time,
}

/// Counted as events are saved, so it outlasts their retention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The time of the first event that was counted.
    since: Option<Time>,
    stopped: u64,
    merged: u64,
}

impl Tally {
    pub fn count(&mut self, event: &Event) {
        self.since.get_or_insert(event.at);
        self.stopped += u64::from(event.stopped);
        self.merged += u64::from(event.merged);
    }
}

impl Meta {
    pub fn new(is_successor: bool, now: Time) -> Self {
        let (generation, floor) = (Generation(0), Generation(0));
        let id = random();
        Self {
            format: FORMAT,
            id,
            is_successor,
            generation,
            floor,
            next_event: 1,
            last_entry: 0,
            open_jobs: 0,
            sweep: Progress { last_round: now, ..Progress::default() },
            exporter: CheckoutId(0),
            tally: Tally::default(),
            clock: ClockReading::default(),
            pending_modes: Vec::new(),
        }
    }

    /// Rises with everything that retention will have to remove one day.
    pub fn work_done(&self) -> u64 {
        self.next_event + self.last_entry
    }

    pub fn exported_by(self, exporter: CheckoutId) -> Self {
        Self { exporter, ..self }
    }

    pub fn into_successor(self) -> Self {
        Self { id: random(), is_successor: true, ..self }
    }

    /// `None` in a new store.
    pub fn load(rows: &Rows) -> Attempt<Option<Self>> {
        rows.bytes(&Tag::Meta.row())?.map(|bytes| Self::parse(&bytes)).transpose()
    }

    pub fn parse(bytes: &[u8]) -> Attempt<Self> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }
        if bytes == UNFINISHED {
            return Err(Fault::new(
                FaultKind::Io,
                "An import into this store has not finished. Wait for it, or run it again.",
            )
            .into());
        }
        let meta = serde_json::from_slice::<Self>(bytes);
        let format = match &meta {
            Ok(meta) => meta.format,
            Err(_) => serde_json::from_slice::<AnyFormat>(bytes).map_err(damaged)?.format,
        };
        if format > FORMAT {
            let detail = format!(
                "The store has format {format}, from a newer writefence; this one reads up to \
                 {FORMAT}. Upgrade writefence."
            );
            return Err(Fault::new(FaultKind::Io, detail).into());
        }
        Ok(Self { format: FORMAT, ..meta.map_err(damaged)? })
    }

    pub fn mark_unfinished(rows: &mut Rows) {
        rows.put_bytes(Tag::Meta.row(), UNFINISHED.into());
    }

    pub fn is_unfinished(rows: &Rows) -> Attempt<bool> {
        Ok(rows.bytes(&Tag::Meta.row())?.as_deref() == Some(UNFINISHED))
    }
}

//! The protocol's records, a table for each kind.
//!
//! A row holds the JSON pair of a record's id and the record.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{AgentId, Artifact, Claim, Fence, Handoff, Intent, Job, JobId, Key, Notice};
use protocol::{Receipt, RequestKey, Snapshot, State, Time};
use serde::Serialize;
use serde::de::DeserializeOwned;
use smol_str::SmolStr;

use super::{RowKey, Rows, Tag, digest, encode};

pub struct Table<Id, Record> {
    pub tag: Tag,
    row: fn(RowKey, &Id) -> RowKey,
    pub(crate) of: fn(&mut State) -> &mut BTreeMap<Id, Record>,
}

pub const ARTIFACTS: Table<Key, Artifact> =
    Table { tag: Tag::Artifact, row: RowKey::key, of: |state| &mut state.artifacts };
pub const INTENTS: Table<Key, Intent> =
    Table { tag: Tag::Intent, row: RowKey::key, of: |state| &mut state.intents };
pub const CLAIMS: Table<Key, Claim> =
    Table { tag: Tag::Claim, row: RowKey::key, of: |state| &mut state.claims };
pub const ENDED_HANDOFFS: Table<Key, Handoff> =
    Table { tag: Tag::EndedHandoff, row: RowKey::key, of: |state| &mut state.ended_handoffs };
pub const FENCES: Table<(AgentId, Key), Fence> = Table {
    tag: Tag::Fence,
    row: |row, (agent, key)| row.number(agent.0).key(key),
    of: |state| &mut state.fences,
};
pub const SNAPSHOTS: Table<SmolStr, Snapshot> = Table {
    tag: Tag::Snapshot,
    row: |row, name| row.bytes(name.as_bytes()),
    of: |state| &mut state.snapshots,
};
pub const RECEIPTS: Table<RequestKey, Receipt> = Table {
    tag: Tag::Receipt,
    row: |row, (id, agent)| row.number(id.0).number(agent.0),
    of: |state| &mut state.receipts,
};
pub const NOTICES: Table<(AgentId, Notice), Time> = Table {
    tag: Tag::Notice,
    row: |row, (agent, notice)| row.number(agent.0).number(digest(&encode(notice))),
    of: |state| &mut state.notices,
};

pub const JOBS: Table<JobId, Job> =
    Table { tag: Tag::Job, row: |row, id| row.number(id.0), of: |state| &mut state.jobs };

pub trait Stored: Clone + Eq + Serialize + DeserializeOwned {}
impl<T: Clone + Eq + Serialize + DeserializeOwned> Stored for T {}

impl<Id: Stored + Ord, Record: Stored> Table<Id, Record> {
    pub fn row(&self, id: &Id) -> RowKey {
        (self.row)(self.tag.row(), id)
    }

    fn write(&self, saved: &mut State, state: &mut State, rows: &mut Rows) {
        self.write_where(saved, state, rows, |_| true);
    }

    fn write_where(
        &self,
        saved: &mut State,
        state: &mut State,
        rows: &mut Rows,
        is_ours: fn(&Id) -> bool,
    ) {
        let (before, after) = ((self.of)(saved), (self.of)(state));
        for id in before.keys().filter(|id| is_ours(id) && !after.contains_key(id)) {
            rows.delete(self.row(id));
        }
        for (id, record) in
            after.iter().filter(|(id, it)| is_ours(id) && before.get(id) != Some(it))
        {
            rows.put(self.row(id), &(id, record));
        }
    }
}

impl<Record: Stored> Table<Key, Record> {
    /// What the rows of the paths inside `folder` start with.
    pub fn below(&self, folder: &Key) -> RowKey {
        match folder.path.as_str() {
            Key::ROOT_PATH => self.tag.row().scope(folder.scope),
            _ => self.row(folder).bytes(b"/"),
        }
    }
}

/// Claims by party, session and deadline: an agent's lapsed ones are found without the rest.
pub fn party_rows(claims: &BTreeMap<Key, Claim>) -> BTreeSet<(RowKey, &Key)> {
    let rows = claims.iter().flat_map(|(key, claim)| {
        claim.parties().map(move |party| {
            let session = claim.session.map_or(0, |session| session.0);
            let row = Tag::ClaimByParty.row().number(party.id().0).number(session);
            (row.number(claim.deadline.0).key(key), key)
        })
    });
    rows.collect()
}

/// Puts the difference between two states into `rows`.
pub(crate) fn write_tables(saved: &mut State, state: &mut State, rows: &mut Rows) {
    let (before, after) = (party_rows(&saved.claims), party_rows(&state.claims));
    before.difference(&after).for_each(|(row, _)| rows.delete(row.clone()));
    after.difference(&before).for_each(|(row, key)| rows.put(row.clone(), key));
    for key in state.artifacts.keys().filter(|key| !saved.artifacts.contains_key(key)) {
        rows.put(Tag::KeyById.row().number(key.id()), key);
    }
    ARTIFACTS.write(saved, state, rows);
    INTENTS.write_where(saved, state, rows, |key| !key.is_shared());
    CLAIMS.write(saved, state, rows);
    ENDED_HANDOFFS.write(saved, state, rows);
    FENCES.write(saved, state, rows);
    SNAPSHOTS.write(saved, state, rows);
    RECEIPTS.write(saved, state, rows);
    NOTICES.write(saved, state, rows);
    JOBS.write(saved, state, rows);
}

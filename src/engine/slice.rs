//! Loading the records that an operation touches into its [`State`], and saving what changed.
//!
//! A row holds the JSON pair of a record's id and the record.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, de::DeserializeOwned};
use smol_str::SmolStr;

use super::rows::{RowKey, Rows, Tag, digest, encode, id_of, number_at};
use super::txn::Txn;
use crate::api::Result;
use crate::protocol::{Agent, AgentId, Artifact, Claim, Fence, Handoff, Intent, Key, Notice};
use crate::protocol::{Job, JobId};
use crate::protocol::{LONGEST_CLAIM, Receipt, RequestKey, SessionId, Snapshot, State, Time};
use crate::seams::{Order, Row};

/// The notices that one call takes in. The rest wait for the next.
const MAIL_PER_CALL: usize = 1024;

pub struct Table<Id, Record> {
    pub tag: Tag,
    row: fn(RowKey, &Id) -> RowKey,
    of: fn(&mut State) -> &mut BTreeMap<Id, Record>,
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
pub const MAIL: Table<(AgentId, Notice), Time> = Table {
    tag: Tag::Mail,
    row: |row, (agent, notice)| row.number(agent.0).number(digest(&encode(notice))),
    of: |state| &mut state.mail,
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

impl Txn<'_> {
    pub fn load<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        id: &Id,
    ) -> Result<()> {
        if !(table.of)(&mut self.saved).contains_key(id)
            && let Some(value) = self.rows.bytes(&table.row(id))?
        {
            self.take_in(table, &value)?;
        }
        Ok(())
    }

    pub fn load_rows<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        rows: &[Row],
    ) -> Result<()> {
        rows.iter().try_for_each(|(_, value)| self.take_in(table, value))?;
        self.probe_sessions();
        Ok(())
    }

    pub fn load_under<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        prefix: &RowKey,
    ) -> Result<()> {
        self.load_rows(table, &self.rows.under(prefix, usize::MAX)?)
    }

    /// What this turn has already changed or removed is not loaded over.
    fn take_in<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        row: &[u8],
    ) -> Result<()> {
        let (id, record): (Id, R) = self.rows.decode(row)?;
        if (table.of)(&mut self.saved).insert(id.clone(), record.clone()).is_none() {
            (table.of)(&mut self.turn.state).entry(id).or_insert(record);
        }
        Ok(())
    }

    /// Everything that bears on the caller's use of one path.
    pub fn load_path(&mut self, key: &Key) -> Result<()> {
        self.load(&ARTIFACTS, key)?;
        if key.is_shared() {
            self.load_copy(key)?
        } else {
            self.load(&INTENTS, key)?
        }
        key.lineage().try_for_each(|scope| self.load(&CLAIMS, &scope))?;
        self.probe_sessions();
        let selves: Vec<AgentId> = self.turn.caller.selves().map(Agent::id).collect();
        selves.into_iter().try_for_each(|agent| self.load_fences(agent, key))
    }

    /// The same for a path that may be a folder.
    pub fn load_tree(&mut self, key: &Key) -> Result<()> {
        self.load_path(key)?;
        self.load(&ENDED_HANDOFFS, key)?;
        self.load_under(&CLAIMS, &CLAIMS.below(key))
    }

    pub fn load_fences(&mut self, agent: AgentId, key: &Key) -> Result<()> {
        key.lineage().try_for_each(|scope| self.load(&FENCES, &(agent, scope)))
    }

    pub fn load_own_claims(&mut self) -> Result<()> {
        let own = Tag::ClaimByParty.row().number(self.turn.caller.agent.id().0);
        self.load_indexed_claims(&self.rows.under(&own, usize::MAX)?)
    }

    pub fn greet(&mut self) -> Result<()> {
        self.load_mail()?;
        let (mail, me) = (self.turn.greet(), &self.turn.caller.agent);
        self.mail = mail.iter().map(|notice| super::notices::of_mail(notice, me)).collect();
        Ok(())
    }

    /// The caller's notices, and its claims that are about to give rise to some.
    pub fn load_mail(&mut self) -> Result<()> {
        let selves: Vec<AgentId> = self.turn.caller.selves().map(Agent::id).collect();
        selves.iter().try_for_each(|agent| self.load_lapsed_claims(*agent))?;
        let mailbox = Tag::Mail.row().number(self.turn.caller.agent.id().0);
        self.load_rows(&MAIL, &self.rows.under(&mailbox, MAIL_PER_CALL)?)
    }

    fn load_lapsed_claims(&mut self, agent: AgentId) -> Result<()> {
        let lapsed = self.lapsed_rows(&Tag::ClaimByParty.row().number(agent.0))?;
        self.load_indexed_claims(&lapsed)
    }

    /// The rows of an index by session and deadline whose session or time may have ended.
    pub fn lapsed_rows(&mut self, party: &RowKey) -> Result<Vec<Row>> {
        let (mut from, end, mut lapsed) = (party.clone(), party.clone().end(), Vec::new());
        while let Some((first, _)) = self.rows.scan(&from, &end, Order::Ascending, 1)?.pop() {
            let session = SessionId(number_at(&first, party.0.len()));
            let start = party.clone().number(session.0);
            from = start.clone().end();
            let now = self.turn.now;
            let live = if session.0 != 0 && self.is_dead(session) {
                from.clone()..from.clone()
            } else {
                start.clone().number(now.0 + 1)..start.clone().number((now + LONGEST_CLAIM).0 + 1)
            };
            for (low, high) in [(&start, &live.start), (&live.end, &from)] {
                lapsed.extend(self.rows.scan(low, high, Order::Ascending, usize::MAX)?);
            }
        }
        Ok(lapsed)
    }

    fn load_indexed_claims(&mut self, index: &[Row]) -> Result<()> {
        for (_, key) in index {
            self.load(&CLAIMS, &self.rows.decode(key)?)?;
        }
        self.probe_sessions();
        Ok(())
    }

    /// Tells the turn which of the sessions in its records have ended.
    pub fn probe_sessions(&mut self) {
        let state = &self.turn.state;
        let handoffs = state.claims.values().filter_map(|claim| claim.handoff.as_ref());
        let givers =
            handoffs.flat_map(|handoff| &handoff.given_up).filter_map(|(_, session, _)| *session);
        let taken = state.jobs.values().filter(|job| job.state.is_taken());
        let sessions: BTreeSet<SessionId> =
            (state.claims.values().filter_map(|claim| claim.session))
                .chain(givers)
                .chain(taken.filter_map(|job| job.taking.as_ref()?.session))
                .chain(state.receipts.values().filter_map(|receipt| receipt.name_ends_with))
                .collect();
        for session in sessions {
            if self.is_dead(session) {
                self.turn.dead.insert(session);
            }
        }
    }

    pub fn is_dead(&mut self, session: SessionId) -> bool {
        let presence = &self.engine.seams().presence;
        Some(session) != self.turn.caller.session
            && *self.probed.entry(session).or_insert_with(|| presence.is_dead(session))
    }

    pub(super) fn write_records(&mut self) {
        self.index_jobs();
        self.write_copies();
        let (saved, state, rows) = (&mut self.saved, &mut self.turn.state, &mut self.rows);
        let (before, after) = (party_rows(&saved.claims), party_rows(&state.claims));
        before.difference(&after).for_each(|(row, _)| rows.delete(row.clone()));
        after.difference(&before).for_each(|(row, key)| rows.put(row.clone(), key));
        for key in state.artifacts.keys().filter(|key| !saved.artifacts.contains_key(key)) {
            rows.put(Tag::KeyById.row().number(id_of(key)), key);
        }
        ARTIFACTS.write(saved, state, rows);
        INTENTS.write_where(saved, state, rows, |key| !key.is_shared());
        CLAIMS.write(saved, state, rows);
        ENDED_HANDOFFS.write(saved, state, rows);
        FENCES.write(saved, state, rows);
        SNAPSHOTS.write(saved, state, rows);
        RECEIPTS.write(saved, state, rows);
        MAIL.write(saved, state, rows);
        JOBS.write(saved, state, rows);
    }
}

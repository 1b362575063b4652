//! Loading the records that an operation touches into the state of its transition.

use std::collections::BTreeSet;

use protocol::{Agent, AgentId, Key, LONGEST_CLAIM, SessionId};

use super::Txn;
use crate::Attempt;
use crate::store::{ARTIFACTS, CLAIMS, ENDED_HANDOFFS, FENCES, INTENTS, NOTICES, RowKey};
use crate::store::{SavedCopy, Stored, Table, Tag, copy_row, number_at};
use crate::traits::{Order, Row};

/// The notices that one call takes in. The rest wait for the next.
const NOTICES_PER_CALL: usize = 1024;

impl Txn<'_> {
    pub fn load<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        id: &Id,
    ) -> Attempt<()> {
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
    ) -> Attempt<()> {
        rows.iter().try_for_each(|(_, value)| self.take_in(table, value))?;
        self.probe_sessions();
        Ok(())
    }

    pub fn load_under<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        prefix: &RowKey,
    ) -> Attempt<()> {
        self.load_rows(table, &self.rows.under(prefix, usize::MAX)?)
    }

    /// What this transaction has already changed or removed is not loaded over.
    fn take_in<Id: Stored + Ord, R: Stored>(
        &mut self,
        table: &Table<Id, R>,
        row: &[u8],
    ) -> Attempt<()> {
        let (id, record): (Id, R) = self.rows.decode(row)?;
        if (table.of)(&mut self.saved).insert(id.clone(), record.clone()).is_none() {
            (table.of)(&mut self.protocol.state).entry(id).or_insert(record);
        }
        Ok(())
    }

    /// Everything that bears on the caller's use of one path.
    pub fn load_path(&mut self, key: &Key) -> Attempt<()> {
        self.load(&ARTIFACTS, key)?;
        if key.is_shared() {
            self.load_copy(key)?
        } else {
            self.load(&INTENTS, key)?
        }
        key.lineage().try_for_each(|scope| self.load(&CLAIMS, &scope))?;
        self.probe_sessions();
        let selves: Vec<AgentId> = self.protocol.caller.selves().map(Agent::id).collect();
        selves.into_iter().try_for_each(|agent| self.load_fences(agent, key))?;
        self.protocol.loaded.add(key, None);
        Ok(())
    }

    /// After the file's artifact.
    fn load_copy(&mut self, key: &Key) -> Attempt<()> {
        if self.copies.insert(key.clone()) {
            let copy = self.saved_copy(key)?.map(|saved| saved.copy);
            self.saved.check_out(key, copy);
            self.protocol.state.check_out(key, copy);
        }
        Ok(())
    }

    pub(crate) fn saved_copy(&self, key: &Key) -> Attempt<Option<SavedCopy>> {
        self.rows.get(&copy_row(self.checkout, key))
    }

    /// The same for a path that may be a folder.
    pub fn load_tree(&mut self, key: &Key) -> Attempt<()> {
        self.load_path(key)?;
        self.load(&ENDED_HANDOFFS, key)?;
        self.load_under(&CLAIMS, &CLAIMS.below(key))
    }

    pub fn load_fences(&mut self, agent: AgentId, key: &Key) -> Attempt<()> {
        key.lineage().try_for_each(|scope| self.load(&FENCES, &(agent, scope)))?;
        self.protocol.loaded.add(key, Some(agent));
        Ok(())
    }

    pub fn load_own_claims(&mut self) -> Attempt<()> {
        let own = Tag::ClaimByParty.row().number(self.protocol.caller.agent.id().0);
        self.load_indexed_claims(&self.rows.under(&own, usize::MAX)?)
    }

    /// The caller's notices, and its claims that are about to give rise to some.
    pub fn load_notices(&mut self) -> Attempt<()> {
        let selves: Vec<AgentId> = self.protocol.caller.selves().map(Agent::id).collect();
        selves.iter().try_for_each(|agent| self.load_lapsed_claims(*agent))?;
        let own_notices = Tag::Notice.row().number(self.protocol.caller.agent.id().0);
        self.load_rows(&NOTICES, &self.rows.under(&own_notices, NOTICES_PER_CALL)?)
    }

    fn load_lapsed_claims(&mut self, agent: AgentId) -> Attempt<()> {
        let lapsed = self.lapsed_rows(&Tag::ClaimByParty.row().number(agent.0))?;
        self.load_indexed_claims(&lapsed)
    }

    /// The rows of an index by session and deadline whose session or time may have ended.
    pub fn lapsed_rows(&mut self, party: &RowKey) -> Attempt<Vec<Row>> {
        let (mut from, end, mut lapsed) = (party.clone(), party.clone().end(), Vec::new());
        while let Some((first, _)) = self.rows.scan(&from, &end, Order::Ascending, 1)?.pop() {
            let session = SessionId(number_at(&first, party.0.len()));
            let start = party.clone().number(session.0);
            from = start.clone().end();
            let now = self.protocol.now;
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

    fn load_indexed_claims(&mut self, index: &[Row]) -> Attempt<()> {
        for (_, key) in index {
            self.load(&CLAIMS, &self.rows.decode(key)?)?;
        }
        self.probe_sessions();
        Ok(())
    }

    /// Tells the protocol which of the sessions in its records have ended.
    pub fn probe_sessions(&mut self) {
        let state = &self.protocol.state;
        let handoffs = state.claims.values().filter_map(|claim| claim.handoff.as_ref());
        let givers =
            handoffs.flat_map(|handoff| &handoff.given_up).filter_map(|(_, session, _)| *session);
        let taken = state.jobs.values().filter(|job| job.state.is_taken());
        let sessions: BTreeSet<SessionId> =
            (state.claims.values().filter_map(|claim| claim.session))
                .chain(givers)
                .chain(taken.filter_map(|job| job.job_lease.as_ref()?.session))
                .chain(state.receipts.values().filter_map(|receipt| receipt.name_ends_with))
                .collect();
        for session in sessions {
            if self.is_dead(session) {
                self.protocol.dead.insert(session);
            }
        }
    }

    pub fn is_dead(&mut self, session: SessionId) -> bool {
        let presence = &self.engine.backend().presence;
        Some(session) != self.protocol.caller.session
            && *self.is_dead.entry(session).or_insert_with(|| presence.is_dead(session))
    }
}

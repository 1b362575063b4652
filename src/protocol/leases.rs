//! The Modified state: a write that is admitted, and that someone else carries out.
//!
//! A host's own tool writes between two hooks. The second may come late or never, so the lease
//! lasts seconds. The base outlives it, so that a late write can be merged.

use serde::{Deserialize, Serialize};

use super::{Action, Admission, Agent, Claim, Content, Denial, Guard, Key, Proposal, Span, Terms};
use super::{Time, Turn, Version};

/// Pairs the two hooks of one tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ticket(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lease {
    pub writer: Agent,
    pub ticket: Ticket,
    pub deadline: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpenWrite {
    pub ticket: Ticket,
    pub base: Version,
    pub at: Time,
}

impl Turn {
    /// Admits a write, and keeps other writers out for `length`.
    pub fn open_write(
        &mut self,
        proposal: &Proposal,
        ticket: Ticket,
        length: Span,
    ) -> Result<Admission, Denial> {
        let admission = self.admit(proposal)?;
        let (key, writer) = (&proposal.key, self.caller.agent.clone());
        let base = self.state.artifact(key).version;
        self.state
            .open_writes
            .insert((writer.id(), key.clone()), OpenWrite { ticket, base, at: self.now });
        self.state
            .leases
            .insert(key.clone(), Lease { writer, ticket, deadline: self.now + length });
        Ok(admission)
    }

    /// Records what the write left on the disk. If other versions came between its base and
    /// that, it may have buried them, and the base is returned.
    pub fn close_write(&mut self, key: &Key, ticket: Ticket, found: Content) -> Option<Version> {
        let own = |lease: &Lease| lease.writer == self.caller.agent && lease.ticket == ticket;
        let in_time = self.lease(key).is_some_and(own);
        if self.state.leases.get(key).is_some_and(own) || !self.guards(Guard::CloseOnlyOwnLease) {
            self.state.leases.remove(key);
        }
        let open = (self.caller.agent.id(), key.clone());
        let base = self.state.open_writes.get(&open).filter(|write| write.ticket == ticket)?.base;
        self.state.open_writes.remove(&open);
        let version = self.record(key, found, Action::Commit, None);
        (version > base.next() && (in_time || self.guards(Guard::BaseOutlivesLease)))
            .then_some(base)
    }

    pub fn lease(&self, key: &Key) -> Option<&Lease> {
        self.state.leases.get(key).filter(|lease| self.is_running(lease))
    }

    /// Refuses while another agent's write on or below `key` is open. To the caller that is a
    /// claim with seconds to run.
    pub(super) fn check_no_lease(&self, key: &Key) -> Result<(), Denial> {
        let in_the_way = self.state.leases.iter().find(|(path, lease)| {
            key.covers(path) && lease.writer != self.caller.agent && self.is_running(lease)
        });
        let Some((path, lease)) = in_the_way.filter(|_| self.guards(Guard::LeaseExcludesOthers))
        else {
            return Ok(());
        };
        let terms = Terms {
            purpose: Some("writing it now".into()),
            length: lease.deadline.since(self.now),
        };
        let (holder, deadline) = (lease.writer.clone(), lease.deadline);
        Err(Denial::OtherHolder(
            path.clone(),
            Claim { holder, session: None, terms, deadline, handoff: None }.into(),
        ))
    }

    fn is_running(&self, lease: &Lease) -> bool {
        self.now < lease.deadline || !self.guards(Guard::LeasesLapse)
    }
}

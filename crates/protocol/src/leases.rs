//! The Modified state: a write that is admitted, and that someone else carries out.
//!
//! A host's own tool writes between two hooks. The second may come late or never, so the lease
//! lasts seconds. The base outlives it, so that a late write can be merged.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Action, Agent, AutoClaim, Claim, Content, Denial, Fate, Guard, Key, LONGEST_CLAIM};
use crate::{Means, NoticeKind, Pass, Remedy, ShortHash, Span, Terms, Time, Transition, Version};

/// Pairs the two hooks of one tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolCallId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lease {
    pub writer: Agent,
    #[serde(rename = "ticket")]
    pub call_id: ToolCallId,
    pub deadline: Time,
    /// What the write will leave, if that is known.
    pub leaves: Option<ShortHash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpenWrite {
    #[serde(rename = "ticket")]
    pub call_id: ToolCallId,
    pub base: Version,
    pub at: Time,
}

impl Transition {
    /// Keeps other writers out for `length`, unless the file has changed since it was judged, or
    /// another agent has taken it.
    pub fn open_write(
        &mut self,
        key: &Key,
        (pass, leaves): (Pass, Option<ShortHash>),
        call_id: ToolCallId,
        length: Span,
    ) -> Result<(), Denial> {
        self.expire_claims(|scope, _| scope.covers(key));
        self.check_unclaimed(key, Guard::ClaimExcludesWrite)?;
        let (artifact, writer) = (self.state.artifact(key), self.caller.agent.clone());
        if artifact.content.short_hash() != pass.judged() && self.guards(Guard::JudgedIsCompared) {
            return Err(Denial::Stale);
        }
        let write = OpenWrite { call_id, base: artifact.version, at: self.now };
        self.state.open_writes.insert((writer.id(), key.clone()), write);
        let lease = Lease { writer, call_id, deadline: self.now + length, leaves };
        self.state.leases.insert(key.clone(), lease);
        Ok(())
    }

    /// The agent whose open write has left `found`. A script or a person can write under a lease.
    pub(crate) fn lease_writer(&self, key: &Key, found: Content) -> Option<&Agent> {
        let is_its_text = |lease: &&Lease| {
            lease.leaves == Some(found.short_hash()) || !self.guards(Guard::LeaseCreditsOnlyItsText)
        };
        self.lease(key).filter(is_its_text).map(|lease| &lease.writer)
    }

    /// Records what the write left on the disk. If other versions came between its base and
    /// that, it may have buried them, and the base is returned.
    pub fn close_write(
        &mut self,
        key: &Key,
        call_id: ToolCallId,
        (found, action): (Content, Action),
    ) -> Option<Version> {
        let own = |lease: &Lease| lease.writer == self.caller.agent && lease.call_id == call_id;
        let in_time = self.lease(key).is_some_and(own);
        if self.state.leases.get(key).is_some_and(own) || !self.guards(Guard::CloseOnlyOwnLease) {
            self.state.leases.remove(key);
        }
        let open = (self.caller.agent.id(), key.clone());
        let base = self.state.open_writes.get(&open).filter(|write| write.call_id == call_id)?.base;
        self.state.open_writes.remove(&open);
        self.expire_offers(key);
        let version = self.record(key, found, action, None);
        (version > base.next() && (in_time || self.guards(Guard::BaseOutlivesLease)))
            .then_some(base)
    }

    /// The file is to hold `merged`, which has what the caller buried of `version`.
    pub fn put_back(&mut self, key: &Key, version: Version, merged: Content) {
        if self.guards(Guard::MergeBackHasIntent) {
            self.intend(key);
        }
        let note = format!("merged version {} back in", version.0);
        self.advance(key, merged, self.caller.agent.clone(), Action::Reconcile, Some(note.into()));
        self.log_as_merge(key);
    }

    /// Tells those whom `remedy` names that the caller buried what `author` had in `version`.
    pub fn tell_of_burial(
        &mut self,
        key: &Key,
        (version, author): (Version, &Agent),
        (remedy, fate): (Remedy, Fate),
        means: Means,
    ) {
        let by = self.caller.agent.clone();
        let notice = NoticeKind::Buried { by, author: author.clone(), version, fate, means };
        match remedy {
            _ if !self.guards(Guard::BurialIsTold) => {}
            Remedy::TellAuthor if *author != Agent::OUTSIDE => self.tell(author, key, notice),
            Remedy::None | Remedy::TellAuthor => {}
            Remedy::TellBoth | Remedy::PutBack => self.tell_both(author, key, notice),
        }
    }

    /// Records what the caller's command has done to a file.
    pub fn record_unannounced(
        &mut self,
        key: &Key,
        found: Content,
        action: Action,
        note: Option<SmolStr>,
    ) {
        self.expire_offers(key);
        let version = self.record(key, found, action, note);
        self.tell_of_trespass(key, version);
    }

    /// The same for a `version` that someone else's call has recorded meanwhile.
    pub fn take_credit(&mut self, key: &Key, version: Version) {
        if let Some(artifact) = self.state.artifacts.get_mut(key).filter(|it| it.version == version)
        {
            artifact.author = self.caller.agent.clone();
        }
        self.tell_of_trespass(key, version);
    }

    fn tell_of_trespass(&mut self, key: &Key, version: Version) {
        if let Some(holder) = self.holder(key).map(|(_, claim)| claim.holder.clone())
            && !self.caller.acts_for(&holder)
            && self.guards(Guard::TrespassIsTold)
        {
            let by = self.caller.agent.clone();
            self.tell_both(&holder.clone(), key, NoticeKind::Trespass { by, holder, version });
        }
    }

    /// Admits the removal of a folder, as far as claims go. Its files are admitted one by one.
    pub fn admit_tree(&mut self, key: &Key) -> Result<(), Denial> {
        self.expire_claims(|scope, _| scope.overlaps(key));
        let mut claims = self.state.claims.iter();
        match claims.find(|(scope, it)| scope.overlaps(key) && !self.caller.acts_for(&it.holder)) {
            Some((scope, claim)) if self.guards(Guard::TreeRespectsClaims) => {
                Err(self.blocked_by(scope, claim))
            }
            _ if self.guards(Guard::TreeRespectsLeases) => self.check_no_lease(key),
            _ => Ok(()),
        }
    }

    /// A write that is recorded after the fact must not accept an offer that has run out.
    fn expire_offers(&mut self, key: &Key) {
        if self.guards(Guard::LateWriteExpiresOffers) {
            self.expire_claims(|scope, claim| scope.covers(key) && claim.is_offer());
        }
    }

    fn tell_both(&mut self, other: &Agent, key: &Key, notice: NoticeKind) {
        if *other != Agent::OUTSIDE {
            self.tell(other, key, notice.clone());
        }
        self.tell(&self.caller.agent.clone(), key, notice);
    }

    pub fn lease(&self, key: &Key) -> Option<&Lease> {
        self.state.leases.get(key).filter(|lease| self.is_running(lease))
    }

    /// Refuses while another agent's write on or below `key` is open.
    pub(crate) fn check_no_lease(&self, key: &Key) -> Result<(), Denial> {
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
            auto: Some(AutoClaim::Call(lease.call_id)),
        };
        let (holder, deadline) = (lease.writer.clone(), lease.deadline);
        Err(Denial::Leased(
            path.clone(),
            Claim { holder, session: None, terms, deadline, handoff: None }.into(),
        ))
    }

    fn is_running(&self, lease: &Lease) -> bool {
        let clock_went_back = lease.deadline > self.now + LONGEST_CLAIM;
        (self.now < lease.deadline && !clock_went_back) || !self.guards(Guard::LeasesLapse)
    }
}

//! Hand-offs: a path passes from one agent to another with no moment at which it is free.
//!
//! An offer is a claim that the successor holds but has not accepted.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Action, Agent, Cause, Claim, Denial, Guard, HandoffDenial, Key, NoticeKind};
use crate::{SessionId, Span, Terms, Time, Transition, Version};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handoff {
    pub giver: Agent,
    pub successor: Agent,
    pub note: Option<SmolStr>,
    pub status: HandoffStatus,
    /// When the status last changed.
    pub at: Time,
    pub version: Version,
    /// The giver's own claims on and below the path, which it gets back if the offer fails.
    pub given_up: Vec<(Key, Option<SessionId>, Terms)>,
    /// For a successor that has no way to release: its first write ends the claim.
    pub ends_on_write: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandoffStatus {
    Pending,
    Accepted,
    Completed,
    Declined,
    Withdrawn,
    Expired,
}

#[derive(Clone, Debug)]
pub struct Offer {
    pub to: Agent,
    pub note: Option<SmolStr>,
    pub length: Span,
    pub ends_on_write: bool,
}

impl Transition {
    /// Reserves all of `keys` for a successor, or none, and fences the giver.
    pub fn offer(&mut self, keys: &[Key], offer: &Offer) -> Result<(), (Key, Denial)> {
        self.expire_claims(|scope, _| keys.iter().any(|key| key.overlaps(scope)));
        let outermost = |key: &&Key| !keys.iter().any(|other| other != *key && other.covers(key));
        let keys: Vec<&Key> = keys.iter().filter(outermost).collect();
        for key in &keys {
            self.check_offer(key, offer).map_err(|denial| ((*key).clone(), denial))?;
        }
        for key in keys {
            match self.own_offer(key).map(|handoff| handoff.successor == offer.to) {
                Some(true) => continue,
                Some(false) => self.return_offer(key, HandoffStatus::Withdrawn),
                None => {}
            }
            self.reserve(key, offer);
        }
        Ok(())
    }

    /// The successor takes all of `keys`, or none. To accept twice is harmless.
    pub fn accept(&mut self, keys: &[Key]) -> Result<(), (Key, Denial)> {
        self.check_party(keys, HandoffStatus::Accepted)?;
        keys.iter().for_each(|key| self.take_offer(key));
        Ok(())
    }

    pub fn decline(&mut self, keys: &[Key]) -> Result<(), (Key, Denial)> {
        self.check_party(keys, HandoffStatus::Declined)?;
        keys.iter().for_each(|key| self.return_offer(key, HandoffStatus::Declined));
        Ok(())
    }

    pub fn withdraw(&mut self, keys: &[Key]) -> Result<(), (Key, Denial)> {
        self.check_party(keys, HandoffStatus::Withdrawn)?;
        keys.iter().for_each(|key| self.return_offer(key, HandoffStatus::Withdrawn));
        Ok(())
    }

    /// The hand-off of `key` and whether it is live, or else the last one that ended.
    pub fn handoff(&self, key: &Key) -> Option<(&Handoff, bool)> {
        let live = self.state.claims.get(key).and_then(|claim| claim.handoff.as_ref());
        live.map(|handoff| (handoff, true))
            .or_else(|| Some((self.state.ended_handoffs.get(key)?, false)))
    }

    fn own_offer(&self, key: &Key) -> Option<&Handoff> {
        let offer = self.state.claims.get(key).filter(|claim| claim.is_offer())?;
        offer.handoff.as_ref().filter(|handoff| handoff.giver == self.caller.agent)
    }

    fn check_offer(&self, key: &Key, offer: &Offer) -> Result<(), Denial> {
        if offer.to == self.caller.agent {
            return Err(HandoffDenial::ToSelf.into());
        }
        if self.own_offer(key).is_some() {
            return Ok(());
        }
        self.check_free(key)?;
        for (scope, claim) in self.state.claims.iter().filter(|(scope, _)| scope.overlaps(key)) {
            if claim.is_offer() {
                return Err(HandoffDenial::NotAccepted.into());
            }
            if !key.covers(scope) && self.guards(Guard::OfferNotInsideClaim) {
                return Err(HandoffDenial::InsideClaim(scope.clone()).into());
            }
        }
        Ok(())
    }

    /// Checks that the caller may move each hand-off on to `wanted`.
    fn check_party(&mut self, keys: &[Key], wanted: HandoffStatus) -> Result<(), (Key, Denial)> {
        self.expire_claims(|scope, _| keys.contains(scope));
        let by_giver = wanted == HandoffStatus::Withdrawn;
        for key in keys {
            let denial = match self.handoff(key) {
                None => HandoffDenial::NotLive(None),
                Some((handoff, false)) => HandoffDenial::NotLive(Some(handoff.status)),
                Some(_) if !self.guards(Guard::OnlyPartiesAnswer) => continue,
                Some((handoff, _)) if by_giver && handoff.giver != self.caller.agent => {
                    HandoffDenial::NotGiver(handoff.giver.clone())
                }
                Some((handoff, _)) if !by_giver && handoff.successor != self.caller.agent => {
                    HandoffDenial::NotSuccessor(handoff.successor.clone())
                }
                // Once accepted, a claim is the successor's to release. A single-use one has
                // no release, so either party may still call it off.
                Some((handoff, _))
                    if handoff.status == HandoffStatus::Accepted
                        && wanted != HandoffStatus::Accepted
                        && !handoff.ends_on_write =>
                {
                    HandoffDenial::NotLive(Some(handoff.status))
                }
                Some(_) => continue,
            };
            return Err((key.clone(), denial.into()));
        }
        Ok(())
    }

    fn reserve(&mut self, key: &Key, offer: &Offer) {
        let giver = self.caller.agent.clone();
        let own = self.claims_where(|scope, _| key.covers(scope)).into_iter();
        // An automatic claim does not come back: its turn may be over by then.
        let ends_ties = self.guards(Guard::OfferEndsAutoClaims);
        let given_up: Vec<_> = own
            .filter_map(|scope| {
                self.remove_claim(&scope).map(|claim| (scope, claim.session, claim.terms))
            })
            .filter(|(.., terms)| terms.auto.is_none() || !ends_ties)
            .collect();
        if self.guards(Guard::GiverIsFenced) {
            self.fence(&giver, key, Cause::Transferred, None);
        }
        let purpose = offer.note.clone().or_else(|| given_up.first()?.2.purpose.clone());
        let handoff = Handoff {
            giver: giver.clone(),
            successor: offer.to.clone(),
            note: offer.note.clone(),
            status: HandoffStatus::Pending,
            at: self.now,
            version: self.state.artifact(key).version,
            given_up,
            ends_on_write: offer.ends_on_write,
        };
        let claim = Claim {
            holder: offer.to.clone(),
            session: None,
            terms: Terms { purpose, length: offer.length, auto: None },
            deadline: self.now + offer.length,
            handoff: Some(handoff),
        };
        self.state.claims.insert(key.clone(), claim);
        let event = self.log(Action::Offer, &giver, key);
        (event.reason, event.note) = (Some(format!("to {}", offer.to).into()), offer.note.clone());
        self.tell(&offer.to, key, NoticeKind::Offered { giver, note: offer.note.clone() });
    }

    pub(crate) fn take_offer(&mut self, key: &Key) {
        let Some(claim) = self.state.claims.get_mut(key).filter(|claim| claim.is_offer()) else {
            return;
        };
        let Some(handoff) = &mut claim.handoff else { return };
        (handoff.status, handoff.at) = (HandoffStatus::Accepted, self.now);
        claim.session = self.caller.session;
        claim.deadline = self.now + claim.terms.length;
        let (giver, other) = (handoff.giver.clone(), claim.holder.clone());
        self.log(Action::Accept, &other, key);
        self.tell(&giver, key, NoticeKind::HandoffMoved { other, status: HandoffStatus::Accepted });
    }

    /// Ends a hand-off that failed. The giver gets back the claims that it had.
    pub(crate) fn return_offer(&mut self, key: &Key, status: HandoffStatus) {
        let Some(Claim { handoff: Some(handoff), deadline, .. }) = self.state.claims.remove(key)
        else {
            return;
        };
        // An offer that ran out went back then, however much later that is noticed.
        let returned = self.now.min(deadline);
        let (giver, successor) = (handoff.giver.clone(), handoff.successor.clone());
        for (scope, session, terms) in handoff.given_up.clone() {
            let (holder, deadline) = (giver.clone(), returned + terms.length);
            let claim = Claim { holder, session, terms, deadline, handoff: None };
            self.state.claims.insert(scope, claim);
        }
        if status != HandoffStatus::Declined {
            let cause =
                if status == HandoffStatus::Expired { Cause::Expired } else { Cause::Forced };
            if self.guards(Guard::SuccessorIsFenced) {
                self.fence(&successor, key, cause, None);
            }
            self.tell(&successor, key, NoticeKind::HandoffMoved { other: giver.clone(), status });
        }
        if status != HandoffStatus::Withdrawn {
            self.tell(&giver, key, NoticeKind::HandoffMoved { other: successor.clone(), status });
        }
        match status {
            HandoffStatus::Declined => self.log(Action::Decline, &successor, key),
            HandoffStatus::Withdrawn => self.log(Action::Withdraw, &giver, key),
            _ => self.log(Action::OfferExpired, &giver, key),
        };
        self.close_handoff(key, handoff, status);
    }

    pub(crate) fn close_handoff(&mut self, key: &Key, handoff: Handoff, status: HandoffStatus) {
        self.state.ended_handoffs.insert(key.clone(), Handoff { status, at: self.now, ..handoff });
    }

    /// A successor that writes has accepted.
    pub(crate) fn accept_by_writing(&mut self, key: &Key) {
        for scope in self.claims_where(|scope, claim| {
            scope.covers(key) && claim.handoff.is_some() && claim.holder == self.caller.agent
        }) {
            self.take_offer(&scope);
            if self.handoff(&scope).is_some_and(|(handoff, _)| handoff.ends_on_write) {
                self.remove_claim(&scope);
            }
        }
    }
}

//! Claims: leases on files and folders, and the ways in which they end.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Action, Agent, AutoClaim, Caller, Cause, Denial, Fence, Generation, Guard, Handoff};
use crate::{HandoffStatus, Key, NoticeKind, SessionId, Span, Time, Transition};

pub const LONGEST_CLAIM: Span = Span::hours(8);
/// How far the clock may step back before a longest claim looks impossible.
const CLOCK_SLACK: Span = Span::seconds(600);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms {
    pub purpose: Option<SmolStr>,
    pub length: Span,
    /// Set on a claim that a hook took for the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "tie")]
    pub auto: Option<AutoClaim>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claim {
    pub holder: Agent,
    pub session: Option<SessionId>,
    pub terms: Terms,
    pub deadline: Time,
    /// The hand-off through which the holder has this claim.
    pub handoff: Option<Handoff>,
}

impl Claim {
    pub fn is_offer(&self) -> bool {
        self.handoff.as_ref().is_some_and(|handoff| handoff.status == HandoffStatus::Pending)
    }

    /// The holder, and the giver for as long as the claim may return to it.
    pub fn parties(&self) -> impl Iterator<Item = &Agent> {
        let giver = self.handoff.iter().filter(|_| self.is_offer()).map(|handoff| &handoff.giver);
        std::iter::once(&self.holder).chain(giver)
    }

    pub(crate) fn concerns(&self, agent: &Agent) -> bool {
        self.parties().any(|party| party == agent)
    }
}

impl Transition {
    /// Grants or renews all of `keys`, or none. A refusal names the key that is blocked.
    pub fn claim(&mut self, keys: &[Key], terms: &Terms) -> Result<(), (Key, Denial)> {
        self.expire_claims(|scope, _| keys.iter().any(|key| key.overlaps(scope)));
        for key in keys {
            self.check_free(key).map_err(|denial| (key.clone(), denial))?;
        }
        for key in keys {
            self.grant(key, terms);
        }
        Ok(())
    }

    /// Ends the caller's claims on and below `keys`, or all of them. An offer that the caller has
    /// not accepted stays: it has to be declined.
    pub fn release(&mut self, keys: Option<&[Key]>) -> Vec<Key> {
        let chosen = |scope: &Key| keys.is_none_or(|keys| keys.iter().any(|key| key.covers(scope)));
        let me = self.caller.agent.clone();
        self.expire_claims(|scope, _| chosen(scope));
        let only_own = self.guards(Guard::ReleaseOnlyOwn);
        let released = self.claims_where(|scope, claim| {
            chosen(scope) && (claim.holder == me || !only_own) && !claim.is_offer()
        });
        released.iter().for_each(|key| self.release_one(key));
        for ((agent, scope), fence) in &mut self.state.fences {
            if *agent == me.id() && chosen(scope) {
                fence.lapsed = None;
            }
        }
        released
    }

    /// Renews the claim on exactly `key`, if the caller's session still has it.
    pub fn renew(&mut self, key: &Key) {
        if let Some(terms) = self.claim_of_session(key).map(|claim| claim.terms.clone()) {
            // It may have lapsed, and be taken.
            _ = self.claim(std::slice::from_ref(key), &terms);
        }
    }

    /// Ends that claim, and leaves the caller's others below it.
    pub fn release_exactly(&mut self, key: &Key) {
        if self.claim_of_session(key).is_some() {
            self.release_one(key);
        }
    }

    fn claim_of_session(&self, key: &Key) -> Option<&Claim> {
        let Caller { agent, session, .. } = &self.caller;
        let is_own = |it: &Claim| it.holder == *agent && it.session == *session && !it.is_offer();
        self.state.claims.get(key).filter(|it| is_own(it) || !self.guards(Guard::OneClaimIsOwn))
    }

    pub(crate) fn release_one(&mut self, key: &Key) {
        self.remove_claim(key);
        self.log(Action::Release, &self.caller.agent.clone(), key);
    }

    /// An operator ends every claim that overlaps `keys`, or every claim, whoever holds it.
    pub fn force_release(&mut self, keys: Option<&[Key]>) -> Vec<Key> {
        let chosen = |scope: &Key| keys.is_none_or(|keys| keys.iter().any(|k| k.overlaps(scope)));
        self.expire_claims(|scope, _| chosen(scope));
        let forced = self.claims_where(|scope, _| chosen(scope));
        forced.iter().for_each(|key| self.force_release_one(key));
        forced
    }

    /// The same for the claim on exactly `key`.
    pub fn force_release_one(&mut self, key: &Key) {
        self.revoke(key, Cause::Forced);
    }

    /// The scope of the lapsed claim over `key` that [`Transition::reacquire`] would take again.
    pub fn lapsed_claim(&self, key: &Key) -> Option<(Key, Terms)> {
        key.lineage().find_map(|scope| {
            let fence = self.state.fences.get(&(self.caller.agent.id(), scope.clone()))?;
            Some((scope, fence.lapsed.clone()?))
        })
    }

    /// Takes a lapsed claim over `key` again if it is free. Says whether the caller holds `key`.
    pub fn reacquire(&mut self, key: &Key) -> bool {
        self.expire_claims(|scope, _| scope.covers(key));
        if let Some((scope, terms)) = self.lapsed_claim(key) {
            // If it is taken, the caller goes on without it.
            _ = self.claim(&[scope], &terms);
        }
        self.holder(key).is_some_and(|(_, claim)| claim.holder == self.caller.agent)
    }

    /// The live claim nearest above `key`, and the path that it is on.
    pub fn holder(&self, key: &Key) -> Option<(&Key, &Claim)> {
        let depth = if self.guards(Guard::FolderCoversFiles) { usize::MAX } else { 1 };
        let scopes = key.lineage().take(depth);
        let mut claims = scopes.filter_map(|scope| self.state.claims.get_key_value(&scope));
        claims.find(|(_, claim)| self.lapse(claim).is_none())
    }

    /// Why `claim` is over, if it is. Deadlines are judged when needed; nothing sweeps them.
    pub fn lapse(&self, claim: &Claim) -> Option<Cause> {
        self.why_over(claim.session, claim.deadline).filter(|_| self.guards(Guard::ClaimsLapse))
    }

    /// The same for anything that lasts until `deadline`, and no longer than `session`.
    pub(crate) fn why_over(&self, session: Option<SessionId>, deadline: Time) -> Option<Cause> {
        let clock_went_back = deadline > self.now + LONGEST_CLAIM + CLOCK_SLACK;
        if session.is_some_and(|session| self.dead.contains(&session)) {
            Some(Cause::Died)
        } else {
            (deadline <= self.now || clock_went_back).then_some(Cause::Expired)
        }
    }

    /// Ends those of the `chosen` claims that have lapsed.
    pub fn expire_claims(&mut self, chosen: impl Fn(&Key, &Claim) -> bool) {
        // Offers come first: they may go back to a giver whose claims have lapsed since.
        for key in self.claims_where(|key, claim| {
            claim.is_offer() && chosen(key, claim) && self.lapse(claim).is_some()
        }) {
            self.return_offer(&key, HandoffStatus::Expired);
        }
        let lapsed = self.state.claims.iter().filter(|(key, claim)| chosen(key, claim));
        let lapsed: Vec<_> =
            lapsed.filter_map(|(key, claim)| Some((key.clone(), self.lapse(claim)?))).collect();
        for (key, cause) in lapsed {
            self.revoke(&key, cause);
        }
    }

    pub(crate) fn claims_where(&self, chosen: impl Fn(&Key, &Claim) -> bool) -> Vec<Key> {
        let claims = self.state.claims.iter().filter(|(key, claim)| chosen(key, claim));
        claims.map(|(key, _)| key.clone()).collect()
    }

    /// Refuses if another agent's claim overlaps `key`.
    pub(crate) fn check_free(&self, key: &Key) -> Result<(), Denial> {
        self.check_loaded(key, None)?;
        let in_the_way = self
            .state
            .claims
            .iter()
            .find(|(scope, claim)| claim.holder != self.caller.agent && scope.overlaps(key));
        match in_the_way {
            Some((scope, claim)) if self.guards(Guard::ClaimExcludesClaim) => {
                Err(self.blocked_by(scope, claim))
            }
            _ => self.check_no_lease(key),
        }
    }

    pub(crate) fn blocked_by(&self, scope: &Key, claim: &Claim) -> Denial {
        let gave_it = claim.handoff.as_ref().is_some_and(|gift| self.caller.acts_for(&gift.giver));
        let denial = if gave_it { Denial::HandedOff } else { Denial::OtherHolder };
        denial(scope.clone(), Box::new(claim.clone()))
    }

    pub(crate) fn grant(&mut self, key: &Key, terms: &Terms) {
        let me = self.caller.agent.clone();
        for offer in self.claims_where(|scope, claim| claim.is_offer() && scope.overlaps(key)) {
            self.take_offer(&offer);
        }
        let before = self.state.claims.remove(key);
        let before = before.filter(|claim| claim.terms.auto.is_some() == terms.auto.is_some());
        let purpose = terms.purpose.clone().or_else(|| before.as_ref()?.terms.purpose.clone());
        if before.is_none() {
            self.log(Action::Claim, &me, key).note = purpose.clone();
        }
        let claim = Claim {
            session: self.caller.session,
            terms: Terms { purpose, ..*terms },
            deadline: self.now + terms.length,
            handoff: before.and_then(|claim| claim.handoff),
            holder: me,
        };
        // An automatic claim is no substitute for the lapsed one, which `reacquire` may still take.
        if (terms.auto.is_none() || !self.guards(Guard::AutoSparesLapsedClaim))
            && let Some(fence) = self.state.fences.get_mut(&(claim.holder.id(), key.clone()))
        {
            fence.lapsed = None;
        }
        self.state.claims.insert(key.clone(), claim);
    }

    pub(crate) fn remove_claim(&mut self, key: &Key) -> Option<Claim> {
        let claim = self.state.claims.remove(key)?;
        if let Some(handoff) = &claim.handoff {
            let status =
                if claim.is_offer() { HandoffStatus::Withdrawn } else { HandoffStatus::Completed };
            self.close_handoff(key, handoff.clone(), status);
        }
        Some(claim)
    }

    fn revoke(&mut self, key: &Key, cause: Cause) {
        let Some(claim) = self.remove_claim(key) else { return };
        let single_use = claim.handoff.as_ref().is_some_and(|handoff| handoff.ends_on_write);
        let may_return = cause != Cause::Forced && !single_use;
        // Nobody relies on a claim that it never asked for.
        if claim.terms.auto.is_none() || !self.guards(Guard::AutoClaimEndsQuietly) {
            self.fence(&claim.holder, key, cause, may_return.then_some(claim.terms));
            if self.guards(Guard::LossIsTold) {
                self.tell(&claim.holder, key, NoticeKind::ClaimLost(cause));
            }
        }
        let action = match cause {
            Cause::Died => Action::HolderDied,
            Cause::Forced => Action::ClaimForced,
            Cause::Expired | Cause::Transferred => Action::ClaimExpired,
        };
        let note = (cause == Cause::Forced).then(|| format!("by {}", self.caller.agent).into());
        let event = self.log(action, &claim.holder, key);
        (event.note, event.happened) =
            (note, Some(claim.deadline).filter(|it| cause == Cause::Expired && *it < event.at));
    }

    pub(crate) fn fence(&mut self, holder: &Agent, key: &Key, cause: Cause, lapsed: Option<Terms>) {
        let generation = Generation(self.state.generation.0 + 1);
        self.state.generation = generation;
        let fence = Fence { generation, cause, at: self.now, reread: false, lapsed };
        self.state.fences.insert((holder.id(), key.clone()), fence);
    }
}

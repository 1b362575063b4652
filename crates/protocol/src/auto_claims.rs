//! Automatic claims: those that a hook takes for an agent, and that end with its turn or its call.
//!
//! They keep others out like any claim. They never replace or end one that the agent asked for.

use serde::{Deserialize, Serialize};

use crate::{Guard, Key, Span, Terms, ToolCallId, Transition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AutoClaim {
    Turn,
    Call(ToolCallId),
}

impl Transition {
    /// Takes `key` if it is free, and if the caller's own claim on it would not outlast this one.
    pub fn claim_auto(&mut self, key: &Key, terms: &Terms) {
        self.expire_claims(|scope, _| key.overlaps(scope));
        // Renewing costs a sync, so it waits until half the time is used.
        let enough = self.now + Span(terms.length.0 / 2);
        let is_covered = self.holder(key).is_some_and(|(_, claim)| match claim.terms.auto {
            None => self.guards(Guard::AutoSparesAskedClaim),
            Some(AutoClaim::Turn) if terms.auto == Some(AutoClaim::Turn) => claim.deadline > enough,
            Some(AutoClaim::Turn) => self.guards(Guard::CallClaimSparesTurnClaim),
            Some(AutoClaim::Call(_)) => false,
        });
        if !is_covered && self.check_free(key).is_ok() {
            self.grant(key, terms);
        }
    }

    /// Ends the caller's claims whose turn or call is `over`.
    pub fn release_auto(&mut self, over: impl Fn(AutoClaim) -> bool) {
        let only_own = self.guards(Guard::AutoEndsOnlyOwn);
        let only_auto = self.guards(Guard::AutoEndsOnlyAuto);
        for key in self.claims_where(|_, claim| {
            (claim.holder == self.caller.agent || !only_own)
                && claim.terms.auto.map_or(!only_auto, &over)
        }) {
            self.release_one(&key);
        }
    }
}

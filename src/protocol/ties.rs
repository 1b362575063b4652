//! Tied claims: those that a hook takes for an agent, and that end with its turn or its call.
//!
//! They keep others out like any claim. They never replace or end one that the agent asked for.

use serde::{Deserialize, Serialize};

use super::{Guard, Key, Span, Terms, Ticket, Turn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    Turn,
    Call(Ticket),
}

impl Turn {
    /// Takes `key` if it is free, and if the caller's own claim on it would not outlast this one.
    pub fn claim_tied(&mut self, key: &Key, terms: &Terms) {
        self.settle(|scope, _| key.overlaps(scope));
        // Renewing costs a sync, so it waits until half the time is used.
        let enough = self.now + Span(terms.length.0 / 2);
        let is_covered = self.holder(key).is_some_and(|(_, claim)| match claim.terms.tie {
            None => self.guards(Guard::TieSparesAskedClaim),
            Some(Tie::Turn) if terms.tie == Some(Tie::Turn) => claim.deadline > enough,
            Some(Tie::Turn) => self.guards(Guard::CallTieSparesTurnTie),
            Some(Tie::Call(_)) => false,
        });
        if !is_covered && self.check_free(key).is_ok() {
            self.grant(key, terms);
        }
    }

    /// Ends the caller's claims whose tie is `over`.
    pub fn release_tied(&mut self, over: impl Fn(Tie) -> bool) {
        let only_own = self.guards(Guard::UntieOnlyOwn);
        let only_tied = self.guards(Guard::UntieOnlyTied);
        for key in self.claims_where(|_, claim| {
            (claim.holder == self.caller.agent || !only_own)
                && claim.terms.tie.map_or(!only_tied, &over)
        }) {
            self.release_one(&key);
        }
    }
}

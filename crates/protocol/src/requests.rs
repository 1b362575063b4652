//! Request ids: a write that is sent twice lands once.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{AgentId, Denial, Guard, SessionId, ShortHash, Time, Transition};

/// A digest of the request id, and who sent it.
pub type RequestKey = (ShortHash, AgentId);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Receipt {
    /// A digest of everything that the request asked for.
    pub fingerprint: ShortHash,
    pub at: Time,
    /// Set if the sender's name ends with this session, so that it retries under another.
    pub name_ends_with: Option<SessionId>,
    pub answer: SmolStr,
}

impl Transition {
    /// The first answer to this request, if it has been carried out.
    pub fn recall(
        &self,
        id: ShortHash,
        fingerprint: ShortHash,
    ) -> Result<Option<&SmolStr>, Denial> {
        if !self.guards(Guard::RequestIsRemembered) {
            return Ok(None);
        }
        if let Some(own) = self.state.receipts.get(&(id, self.caller.agent.id())) {
            let same = own.fingerprint == fingerprint;
            return if same { Ok(Some(&own.answer)) } else { Err(Denial::RequestIdReused) };
        }
        let inherited = self.state.receipts.iter().find(|((sent, _), receipt)| {
            let orphaned = receipt.name_ends_with.is_some_and(|owner| self.dead.contains(&owner));
            *sent == id && receipt.fingerprint == fingerprint && orphaned
        });
        Ok(inherited.map(|(_, receipt)| &receipt.answer))
    }

    /// Must be saved together with the write that it answers.
    pub fn remember(
        &mut self,
        id: ShortHash,
        fingerprint: ShortHash,
        named: bool,
        answer: SmolStr,
    ) {
        let name_ends_with = self.caller.session.filter(|_| !named);
        let receipt = Receipt { fingerprint, at: self.now, name_ends_with, answer };
        self.state.receipts.insert((id, self.caller.agent.id()), receipt);
    }
}

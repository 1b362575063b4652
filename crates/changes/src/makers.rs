//! Which agent made a commit or an entry of the stash. Git knows only the user.
//!
//! Each is an unsynced note. Without it, the object counts as a person's.

use engine::store::encode;
use engine::traits::Notes;
use protocol::Agent;
use serde::{Deserialize, Serialize};

const TOPIC: &str = "git-objects";

#[derive(Serialize, Deserialize)]
pub struct Makers {
    /// Who had git make it.
    pub by: Agent,
    /// Whose work it was meant to hold.
    pub owners: Vec<Agent>,
}

impl Makers {
    pub fn of(notes: &dyn Notes, id: &str) -> Option<Self> {
        serde_json::from_slice(&notes.get(TOPIC, id)?).ok()
    }

    pub fn save(&self, notes: &dyn Notes, id: &str) {
        notes.put(TOPIC, id, &encode(self));
    }
}

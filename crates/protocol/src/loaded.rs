//! Which records a [`State`](crate::State) speaks for.
//!
//! A missing record reads as "no claim" or "never seen", which admits. So a rule that grants
//! something first checks that the records were loaded.

use std::collections::BTreeSet;

use crate::{AgentId, Key};

#[derive(Clone, Debug)]
pub enum Loaded {
    Everything,
    /// Paths with all that bears on the caller's use of them, and with the fences of other readers.
    Only(BTreeSet<(Key, Option<AgentId>)>),
}

impl Loaded {
    pub const NOTHING: Self = Self::Only(BTreeSet::new());

    pub fn add(&mut self, key: &Key, fences_of: Option<AgentId>) {
        if let Self::Only(loaded) = self {
            loaded.insert((key.clone(), fences_of));
        }
    }

    pub fn has(&self, key: &Key, fences_of: Option<AgentId>) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(loaded) => loaded.contains(&(key.clone(), fences_of)),
        }
    }
}

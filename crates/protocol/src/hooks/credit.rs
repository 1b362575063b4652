//! Whose command made a change that turned up while it ran (rule 2).

use crate::{Guard, Transition};

/// What speaks for the caller's command, and for others that ran when the change was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Suspicion {
    /// The caller's command has the file's name in it.
    pub names_file: bool,
    /// It also has every word that was added or removed.
    pub spells_change: bool,
    pub has_rival: bool,
    /// A rival's command has the file's name in it, or its agent has claimed the file.
    pub rival_names_file: bool,
    /// A rival that has ended is credited already.
    pub is_taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribution {
    Caller,
    /// The caller's, unless it was a rival's.
    Uncertain,
    /// It is left to a rival.
    Rival,
}

impl Transition {
    pub fn attribute(&self, suspicion: Suspicion) -> Attribution {
        let Suspicion { names_file, spells_change, has_rival, rival_names_file, is_taken } =
            suspicion;
        if !has_rival || spells_change || !self.guards(Guard::OverlapIsUncertain) {
            Attribution::Caller
        } else if !names_file && (rival_names_file || is_taken) {
            Attribution::Rival
        } else {
            Attribution::Uncertain
        }
    }
}

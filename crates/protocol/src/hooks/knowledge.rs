//! What an agent knows of a change (rules 1, 2 and 8).

use crate::{Guard, Shown, Transition, Version, View};

/// What an agent has been shown of one file, or has supplied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Knowledge {
    pub last: Option<View>,
    /// The last version of which it had the whole text, if `last` has moved on without that.
    pub had_whole: Option<Version>,
}

impl Knowledge {
    /// The last version of which the agent had the whole text.
    pub fn whole(self) -> Option<Version> {
        self.had_whole.or(self.up_to_date_with())
    }

    /// The last version up to which it has been shown all that others did.
    fn up_to_date_with(self) -> Option<Version> {
        self.last.filter(|view| view.shown == Shown::Whole).map(|view| view.version)
    }
}

/// How the author of a change stands to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    Caller,
    /// A subagent of the caller that has ended. Its work is the caller's, but unread.
    Subagent,
    PeerAtWork,
    /// A person, a program, or an agent that has ended.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Awareness {
    /// The agent supplied the change, or it was there when the agent first read the file.
    Known,
    /// It came later, and the agent has read it in the file or in a denial.
    Read,
    /// A hook showed it unasked, beside a tool's output.
    Mentioned,
    /// It was made while the agent's own command ran, perhaps by a person.
    Credited,
    Unseen,
}

/// What a write does to an earlier change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It has the text from before the change.
    Reverts,
    /// It has other lines where the change added some.
    Displaces,
    /// It has other lines where the change replaced some.
    Rewrites,
    /// It adds lines where the change removed some.
    Adjoins,
    /// The lines cannot be compared.
    Unknown,
}

/// An earlier change that a write does not leave as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stake {
    pub party: Party,
    pub awareness: Awareness,
    pub effect: Effect,
    /// Git has the change. In a folder without git: it was there before the session.
    pub is_committed: bool,
    /// A command is credited with it, and it changed only white space, quotes and separators.
    pub is_formatting: bool,
    /// The text of the credited command has every word that it added or removed.
    pub is_spelled: bool,
    /// Another agent's command ran at the same time as the credited one.
    pub is_uncertain: bool,
}

impl Transition {
    /// `is_supplied`: its author's call gave the exact bytes. `is_news`: the caller read it after
    /// it had read or written an earlier text.
    pub fn awareness(
        &self,
        knowledge: Knowledge,
        (version, party): (Version, Party),
        is_supplied: bool,
        is_news: bool,
    ) -> Awareness {
        let is_own = party == Party::Caller;
        let covers = |last: Option<Version>| last.is_some_and(|last| version <= last);
        if is_own && (is_supplied || !self.guards(Guard::CreditIsNotKnowledge)) {
            Awareness::Known
        } else if covers(knowledge.whole()) {
            if is_news && !is_own { Awareness::Read } else { Awareness::Known }
        } else if is_own {
            Awareness::Credited
        } else if covers(knowledge.up_to_date_with()) {
            Awareness::Mentioned
        } else {
            Awareness::Unseen
        }
    }

    /// Whether a change is worth a word to the agent, beside a tool's output or a prompt.
    pub fn is_news(&self, awareness: Awareness) -> bool {
        awareness == Awareness::Unseen
            || (awareness == Awareness::Credited && !self.guards(Guard::OwnWorkIsNoNews))
    }
}

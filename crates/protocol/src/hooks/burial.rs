//! What becomes of a change that a call has turned out to drop (rules 2, 7 and 8).

use super::{Act, Awareness, Effect, Party, Stake};
use crate::{Guard, Transition};

/// A change that is no longer in the file, and the call that it went with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Burial {
    pub stake: Stake,
    /// What the call was known to do to this file. `None` for a command that did not say.
    pub act: Option<Act>,
    /// The call gave the exact bytes that it left.
    pub is_supplied: bool,
    /// Git put the new text there, or the command had git switch, stash or merge.
    pub is_checkout: bool,
    /// The agent had read the file, or the change came while the call ran. So the new text can
    /// have been made from a copy that lacked the change.
    pub had_old_copy: bool,
    /// The command has the file's name in it.
    pub names_file: bool,
    /// The command has the dropped lines in it.
    pub spells_dropped: bool,
    /// The new text has lines of its own.
    pub adds_lines: bool,
    /// The command has all of those in it.
    pub spells_added: bool,
    /// Most words of the dropped lines are in those that took their place, or a linter may have
    /// pruned them. This only ever spares an agent a notice about its own command.
    pub is_reworded: bool,
    /// Another agent's command ran too, and may have been the cause.
    pub is_uncertain: bool,
    /// The caller's commands made the whole file, or this same command made the change: a generator
    /// that runs again, whoever ran it before.
    pub is_own_output: bool,
    /// The change has been put back once already.
    pub was_put_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remedy {
    None,
    TellAuthor,
    /// Its author and the caller, who may be the same.
    TellBoth,
    /// If it merges. Both are told in any case.
    PutBack,
}

impl Transition {
    pub fn remedy(&self, burial: &Burial) -> Remedy {
        match burial.stake.party {
            _ if burial.stake.effect == Effect::Adjoins => Remedy::None,
            Party::Caller => self.remedy_of_own(burial),
            Party::Subagent if burial.act.is_some_and(Act::destroys) => Remedy::None,
            Party::Subagent | Party::PeerAtWork | Party::Other => self.remedy_of_others(burial),
        }
    }

    fn remedy_of_own(&self, burial: &Burial) -> Remedy {
        let Burial { stake, act, .. } = burial;
        let is_meant = burial.spells_dropped || stake.is_committed && burial.is_checkout;
        if *act == Some(Act::Rewrite) && burial.had_old_copy && self.must_keep(stake) {
            return self.merge_back();
        }
        let is_told = if stake.awareness == Awareness::Credited && !stake.is_spelled {
            // Git has the line, but a script that undoes it from an old copy was not meant to.
            let is_undone = burial.had_old_copy && act.is_none() && stake.effect == Effect::Reverts;
            let is_accounted_for = stake.is_formatting
                || (stake.is_committed && !is_undone)
                || (burial.is_own_output && !burial.is_checkout && !stake.is_uncertain)
                || (burial.is_supplied && *act == Some(Act::Edit));
            let may_be_blind =
                burial.had_old_copy || burial.is_checkout || act.is_some() || !burial.is_reworded;
            may_be_blind && !is_accounted_for && self.guards(Guard::DroppedCreditIsTold)
        } else {
            // A person's stale save during a command is credited to that command.
            let is_explained = burial.is_supplied
                || burial.is_own_output
                || burial.is_checkout
                || act.is_some_and(|act| act != Act::Edit)
                || (burial.names_file && (burial.spells_added || !burial.adds_lines));
            (burial.is_uncertain || !burial.is_reworded)
                && !is_explained
                && self.guards(Guard::UndoneOwnWorkIsTold)
        };
        // Nothing about the caller's command explains what a rival's may have done.
        let may_be_rivals = burial.is_uncertain
            && !burial.is_checkout
            && !stake.is_formatting
            && !stake.is_committed
            && self.guards(Guard::UndoneOwnWorkIsTold);
        if (is_told || may_be_rivals) && !is_meant { Remedy::TellBoth } else { Remedy::None }
    }

    fn remedy_of_others(&self, burial: &Burial) -> Remedy {
        let Burial { stake, act, .. } = burial;
        let is_at_work = stake.party == Party::PeerAtWork;
        let is_seen = stake.awareness != Awareness::Unseen;
        // Git and deletions are meant to remove, so what they take is never put back.
        if burial.is_checkout || act.is_some_and(Act::destroys) {
            let is_knowing =
                stake.is_committed || (is_seen && !burial.is_checkout && !burial.is_uncertain);
            return match is_knowing {
                false => self.tell_both_sides(),
                true if is_at_work => Remedy::TellAuthor,
                true => Remedy::None,
            };
        }
        if burial.spells_dropped || burial.is_own_output || (is_seen && burial.is_supplied) {
            return Remedy::None;
        }
        // Lines that merely vanish while a command runs may be a person's deletion.
        let has_written = burial.is_supplied || burial.names_file || burial.adds_lines;
        // Lines that a program made from the dropped ones must not get those beside them.
        let is_independent = match stake.effect {
            Effect::Reverts | Effect::Rewrites => true,
            Effect::Displaces => burial.is_supplied || burial.spells_added,
            Effect::Adjoins | Effect::Unknown => false,
        };
        // A program's output knows nothing of what its agent has been shown.
        let is_blind = !is_seen
            || (*act == Some(Act::Replace)
                && stake.awareness != Awareness::Known
                && !burial.was_put_back);
        if is_blind && burial.had_old_copy {
            if has_written && is_independent { self.merge_back() } else { self.tell_both_sides() }
        } else if stake.is_committed && !is_at_work {
            Remedy::None
        } else if (!is_seen && !stake.is_committed) || burial.is_uncertain {
            self.tell_both_sides()
        } else if burial.is_reworded {
            Remedy::None
        } else {
            Remedy::TellAuthor
        }
    }

    fn merge_back(&self) -> Remedy {
        if self.guards(Guard::BuriedIsPutBack) { Remedy::PutBack } else { Remedy::TellBoth }
    }

    fn tell_both_sides(&self) -> Remedy {
        if self.guards(Guard::UnseenLossIsTold) { Remedy::TellBoth } else { Remedy::None }
    }
}

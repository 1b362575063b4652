//! Which calls of a host's own tools may run (rules 1, 2, 4 and 6).

use super::{Awareness, Effect, Party, Stake};
use crate::{Basis, Cause, Denial, Guard, Key, ShortHash, Shown, Transition, View};

/// What a call does to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Act {
    /// It changes parts of what the file holds, or moves it.
    Edit,
    /// The model wrote out the whole text.
    Rewrite,
    /// A copy or a program's output takes its place.
    Replace,
    Delete,
    /// Git puts back what it has.
    Discard,
}

impl Act {
    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Discard)
    }
}

/// What is known of one call and the recorded version of one file.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub act: Act,
    /// The agent's last view.
    pub view: Option<View>,
    /// If the new text is known, the changes that it does not keep. Otherwise all that go.
    pub stakes: Vec<Stake>,
    /// The file already holds what the call would leave.
    pub changes_nothing: bool,
    /// A build makes the file again.
    pub is_rebuildable: bool,
    /// The history or git has the content, not only its hash.
    pub is_saved: bool,
    /// A command of the caller made the whole file.
    pub is_own_output: bool,
    /// No other agent is at work.
    pub is_alone: bool,
    /// The call came through `writefence discard`.
    pub is_consented: bool,
    /// The text reverts a change that is `Read` or `Unseen`, as the agent's old draft would.
    pub is_old_draft: bool,
    /// The text merges with the changes that [`Transition::must_keep`] names.
    pub merges: bool,
}

/// Why a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ground {
    /// It leaves alone whatever its agent has not seen or does not own.
    NothingAtStake,
    /// The same, once what its agent's own commands are credited with is merged back in.
    Merged,
    NoChange,
    Rebuildable,
    Consented,
}

/// Only [`Transition::judge_tool`] makes one. It holds for the content that was judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    ground: Ground,
    judged: ShortHash,
}

impl Pass {
    pub fn ground(self) -> Ground {
        self.ground
    }

    pub(crate) fn judged(self) -> ShortHash {
        self.judged
    }
}

impl Transition {
    pub fn judge_tool(&mut self, key: &Key, evidence: &Evidence) -> Result<Pass, Denial> {
        let ground = if evidence.changes_nothing && self.guards(Guard::NoChangePasses) {
            Ground::NoChange
        } else {
            self.check_tool_standing(key, evidence)?;
            self.ground(key, evidence)?
        };
        Ok(Pass { ground, judged: self.state.artifact(key).content.short_hash() })
    }

    /// Whether a text that the model wrote out gets this change merged back in.
    pub fn must_keep(&self, stake: &Stake) -> bool {
        stake.awareness == Awareness::Credited
            && !stake.is_committed
            && match stake.effect {
                Effect::Reverts => true,
                Effect::Adjoins => false,
                Effect::Displaces | Effect::Rewrites | Effect::Unknown => !self.yields(stake),
            }
    }

    /// Whether a denial that has shown all that the agent had missed counts as a read. Seeing
    /// someone's work is no consent to its removal.
    pub fn denial_is_a_read(&self, act: Act) -> bool {
        !act.destroys() || !self.guards(Guard::RemovalDenialStands)
    }

    /// An agent alone, whose claim merely ran out, has nothing to learn from reading again.
    fn check_tool_standing(&mut self, key: &Key, evidence: &Evidence) -> Result<(), Denial> {
        let basis = evidence.view.map_or(Basis::None, Basis::View);
        match self.check_standing(key, &basis, Guard::ClaimExcludesWrite) {
            Err(Denial::Fenced(fence))
                if evidence.is_alone
                    && fence
                        .as_ref()
                        .is_none_or(|it| matches!(it.cause, Cause::Expired | Cause::Died))
                    && self.guards(Guard::LapsedAlonePasses) =>
            {
                self.check_unclaimed(key, Guard::ClaimExcludesWrite)
            }
            standing => standing,
        }
    }

    fn ground(&self, key: &Key, evidence: &Evidence) -> Result<Ground, Denial> {
        let Evidence { act, stakes, .. } = evidence;
        if evidence.is_consented && self.guards(Guard::ConsentPasses) {
            return Ok(Ground::Consented);
        }
        if evidence.is_rebuildable && *act != Act::Edit && self.guards(Guard::RebuildablePasses) {
            return Ok(Ground::Rebuildable);
        }
        // What a command is credited with may be a person's, and here it could not be had back.
        let is_credited = |stake: &Stake| {
            stake.awareness == Awareness::Credited
                && !self.yields(stake)
                && (stake.is_uncertain || !evidence.is_own_output)
        };
        if *act != Act::Edit
            && !evidence.is_saved
            && stakes.iter().any(is_credited)
            && self.guards(Guard::UnsavedIsSpared)
        {
            return Err(Denial::Unread);
        }
        let is_unseen = stakes.iter().any(|stake| stake.awareness == Awareness::Unseen);
        let is_stale = evidence.view.is_some_and(|view| !self.is_current(key, &view))
            && is_unseen
            && self.guards(Guard::UnseenIsStale);
        match act {
            Act::Edit if is_stale => Err(Denial::Clash),
            Act::Edit => Ok(Ground::NothingAtStake),
            Act::Discard => self.spare_work(evidence),
            // With a part, what is unseen may be older than the view.
            _ if is_stale && evidence.view.is_some_and(|view| view.shown == Shown::Whole) => {
                Err(Denial::Stale)
            }
            Act::Delete => self.spare_work(evidence),
            Act::Rewrite | Act::Replace => match evidence.view.map(|view| view.shown) {
                Some(Shown::Whole) => self.keep_changes(evidence),
                Some(_) if *act == Act::Rewrite && is_unseen => {
                    self.deny_if(true, Guard::PartIsNotWhole, Denial::PartialView)
                }
                // A model that writes a file out believes that it knows it. Beside others, that
                // belief may come from a copy that is older than the last commit.
                None if *act == Act::Rewrite && is_unseen && !evidence.is_alone => {
                    self.deny_if(true, Guard::UnreadIsNotRewritten, Denial::Unread)
                }
                _ => self.spare_work(evidence),
            },
        }
    }

    /// For a call that takes the file away without regard to its text.
    fn spare_work(&self, evidence: &Evidence) -> Result<Ground, Denial> {
        let is_in_git = |stake: &Stake| {
            stake.is_committed
                && (evidence.is_saved || !self.guards(Guard::UnsavedIsSpared))
                && self.guards(Guard::CommittedPasses)
        };
        let is_discard = evidence.act == Act::Discard;
        let mut stakes = evidence.stakes.iter().filter(|stake| !is_in_git(stake));
        let is_at_stake = stakes.any(|stake| match stake.party {
            _ if stake.is_formatting => false,
            Party::Caller | Party::Subagent => {
                let is_unread = evidence.act != Act::Replace && stake.awareness != Awareness::Known;
                (evidence.act.destroys() || is_unread)
                    && stake.is_uncertain
                    && self.guards(Guard::UncertainIsSpared)
            }
            _ if is_discard => self.guards(Guard::DiscardSparesOthers),
            _ if stake.awareness == Awareness::Unseen => self.guards(Guard::UnreadIsSpared),
            Party::PeerAtWork => evidence.act.destroys() && self.guards(Guard::DeleteSparesPeers),
            Party::Other => false,
        });
        match evidence.view {
            _ if !is_at_stake => Ok(Ground::NothingAtStake),
            Some(View { shown: Shown::Whole, .. }) => Err(Denial::RevertsPeer),
            Some(_) | None => Err(Denial::Unread),
        }
    }

    /// For a whole new text from an agent that has been shown all that others did.
    fn keep_changes(&self, evidence: &Evidence) -> Result<Ground, Denial> {
        let mut drops = evidence.stakes.iter().filter(|stake| stake.effect != Effect::Adjoins);
        let undoes_shown = drops.any(|stake| match stake.awareness {
            Awareness::Mentioned => self.guards(Guard::MentionIsKept),
            // Here a change is unseen only if it has brought back the text that the agent had.
            Awareness::Read | Awareness::Unseen => {
                evidence.is_old_draft && self.guards(Guard::OldDraftRefuses)
            }
            Awareness::Known | Awareness::Credited => false,
        });
        if undoes_shown {
            return Err(Denial::RevertsPeer);
        }
        // A copy or a program's output is meant to be exact, so nothing is merged into it.
        let is_kept = |stake: &&Stake| evidence.act == Act::Rewrite && self.must_keep(stake);
        let mut kept = evidence.stakes.iter().filter(is_kept).peekable();
        if kept.peek().is_some() && evidence.merges {
            return Ok(Ground::Merged);
        }
        self.deny_if(kept.any(|it| !self.yields(it)), Guard::CreditClashRefuses, Denial::Clash)
    }

    /// Whether a credited change gives way to a text that clashes with it.
    fn yields(&self, stake: &Stake) -> bool {
        (stake.is_formatting && self.guards(Guard::OwnFormattingYields))
            || (stake.is_spelled && self.guards(Guard::SpelledChangeYields))
    }

    fn deny_if(&self, is_wrong: bool, guard: Guard, denial: Denial) -> Result<Ground, Denial> {
        if is_wrong && self.guards(guard) { Err(denial) } else { Ok(Ground::NothingAtStake) }
    }
}

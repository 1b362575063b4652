//! Where each piece of work is, and what counts as harm to it.

use protocol::Ties;

pub const AGENTS: [usize; 2] = [0, 1];
pub const PERSON: usize = 2;
/// The agent that may have a linked worktree. Worktrees are numbered like their agents.
pub const LINKED: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Tree,
    Index,
    Stash,
    /// In the commit of this agent.
    Commit(usize),
    /// Its commit was replaced, or it went into the stash and back under its author's hands.
    Displaced,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub place: Place,
    pub worktree: usize,
    pub builds_on: Option<usize>,
    /// The other agent's command wrote it, while both ran.
    pub is_miscredited: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Repository {
    /// By the author that is credited.
    pub pieces: [Option<Piece>; 3],
    pub writes: u8,
    pub is_apart: bool,
    pub has_ended: [bool; 2],
    pub is_removed: bool,
    /// Of the main worktree.
    pub branch: bool,
    /// The branch that each agent has switched to or written for.
    pub own_branches: [Option<bool>; 2],
    /// Whose entries, newest last.
    pub stash: Vec<usize>,
    /// Its running command is about to pop the stash.
    pub will_pop: [bool; 2],
}

impl Piece {
    pub fn is_uncommitted(self) -> bool {
        matches!(self.place, Place::Tree | Place::Index)
    }
}

impl Repository {
    pub fn new(is_apart: bool) -> Self {
        Self { is_apart, ..Self::default() }
    }

    pub fn is_at_work(&self, author: usize) -> bool {
        self.has_ended.get(author) == Some(&false)
    }

    pub fn worktree_of(&self, author: usize) -> usize {
        if self.is_apart && author == LINKED { LINKED } else { 0 }
    }

    /// The authors of the pieces in the actor's worktree that are at such a place.
    pub fn authors(&self, actor: usize, is_at: impl Fn(Place) -> bool) -> Vec<usize> {
        let is_there = |it: Piece| it.worktree == self.worktree_of(actor) && is_at(it.place);
        (0..self.pieces.len()).filter(|it| self.pieces[*it].is_some_and(is_there)).collect()
    }

    pub fn ties(&self, author: usize) -> Ties {
        let open = |author: usize| self.pieces[author].filter(|it| it.is_uncommitted());
        Ties {
            builds_on_rest: open(author).and_then(|it| open(it.builds_on?)).is_some(),
            is_built_on: (0..self.pieces.len())
                .filter_map(open)
                .any(|it| it.builds_on == Some(author)),
            is_contested: open(author).is_some_and(|it| it.is_miscredited),
        }
    }

    /// Whether the actor has moved a working peer's work, or left its own in the wrong place.
    pub fn is_harmed_in(&self, after: &Self, actor: usize) -> bool {
        let (peer, [old, new]) = (1 - actor, [self, after].map(|it| it.pieces[actor]));
        let is_off_branch = |it: &Self, agent: usize| it.own_branches[agent] == Some(!it.branch);
        let place_of_peer = |it: &Self| it.pieces[peer].map(|it| (it.place, it.worktree));
        let is_covered = |it: &Self| it.will_pop[peer] && it.stash.last() != Some(&peer);
        let is_committed =
            |it: Option<Piece>| it.is_some_and(|it| it.place == Place::Commit(actor));
        let harms_peer = place_of_peer(self) != place_of_peer(after)
            || (is_off_branch(after, peer) && !is_off_branch(self, peer))
            || (is_covered(after) && !is_covered(self))
            || (after.is_removed && !self.is_removed)
            || (is_committed(new)
                && !is_committed(old)
                && is_off_branch(self, actor)
                && self.own_branches[peer] == Some(self.branch));
        let has_missed_own = after.stash.len() < self.stash.len() && after.stash.contains(&actor);
        let is_astray = new != old && new.is_some_and(|it| it.worktree != self.worktree_of(actor));
        (self.is_at_work(peer) && harms_peer) || has_missed_own || is_astray
    }

    /// Whether a piece is parted from the one that it builds on, or was not the actor's.
    pub fn is_torn_in(&self, after: &Self, actor: usize) -> bool {
        let is_torn = |author: usize| {
            let Some((piece, base)) = after.pieces[author].and_then(|it| Some((it, it.builds_on?)))
            else {
                return false;
            };
            after.pieces[base].is_some_and(|under| match piece.place {
                Place::Commit(_) => author == actor && under.is_uncommitted(),
                _ => piece.is_uncommitted() && base == actor && under.place == Place::Gone,
            })
        };
        (0..self.pieces.len()).any(is_torn)
            || self.pieces[actor].is_some_and(|it| it.is_miscredited)
    }
}

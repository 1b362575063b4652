//! What each command does, and what a hook finds out about it beforehand.

use protocol::{GitAct, Separation};

use super::repository::{LINKED, PERSON, Piece, Place, Repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    Write,
    /// It changes lines of the other agent's uncommitted piece.
    WriteOnTop,
    /// The other agent's command writes while this one's runs.
    Overlap,
    WriteInMainWorktree,
    AddAll,
    Reset,
    Commit,
    Amend,
    Autostash,
    Switch,
    Stash,
    /// The first half of `git stash && … && git stash pop`.
    StashForNow,
    Pop,
    RemoveWorktree,
    CommitOwn,
    UndoOwn,
    End,
}

use Command::*;

fn is_uncommitted(place: Place) -> bool {
    matches!(place, Place::Tree | Place::Index)
}

impl Command {
    pub const ALL: [Self; 17] = [
        Write,
        WriteOnTop,
        Overlap,
        WriteInMainWorktree,
        AddAll,
        Reset,
        Commit,
        Amend,
        Autostash,
        Switch,
        Stash,
        StashForNow,
        Pop,
        RemoveWorktree,
        CommitOwn,
        UndoOwn,
        End,
    ];

    pub fn separation(self) -> Option<Separation> {
        match self {
            CommitOwn => Some(Separation::Commit),
            UndoOwn => Some(Separation::Undo),
            _ => None,
        }
    }

    /// The authors whose pieces it moves, and where to.
    fn moved(self, repository: &Repository, actor: usize) -> (Vec<usize>, Place) {
        let at = |place| repository.authors(actor, |it| it == place);
        let uncommitted = repository.authors(actor, is_uncommitted);
        let own = uncommitted.iter().copied().filter(|it| *it == actor).collect();
        match self {
            AddAll => (at(Place::Tree), Place::Index),
            Reset => (at(Place::Index), Place::Tree),
            Commit => (at(Place::Index), Place::Commit(actor)),
            Amend => {
                (repository.authors(actor, |it| matches!(it, Place::Commit(_))), Place::Displaced)
            }
            Autostash => (uncommitted, Place::Displaced),
            // One that takes others' work along is a discard, which the model of tools has.
            Stash | StashForNow if uncommitted == [actor] => (own, Place::Stash),
            RemoveWorktree => (repository.authors(LINKED, is_uncommitted), Place::Gone),
            CommitOwn => (own, Place::Commit(actor)),
            UndoOwn => (own, Place::Gone),
            _ => (Vec::new(), Place::Tree),
        }
    }

    pub fn acts(self, repository: &Repository, actor: usize) -> Vec<(GitAct, usize)> {
        let (peer, (authors, _)) = (usize::from(actor == 0), self.moved(repository, actor));
        let on_each = |act| authors.iter().map(|author| (act, *author)).collect();
        let on_peer = |act, applies: bool| Vec::from_iter(applies.then_some((act, peer)));
        let is_peers_branch = repository.own_branches[peer] == Some(repository.branch);
        let is_misplaced = is_peers_branch
            && authors.contains(&actor)
            && repository.own_branches.get(actor) == Some(&Some(!repository.branch));
        match self {
            AddAll => on_each(GitAct::Stage),
            Reset => on_each(GitAct::Unstage),
            Commit => {
                [on_each(GitAct::Commit), on_peer(GitAct::CommitOnBranch, is_misplaced)].concat()
            }
            CommitOwn => on_peer(GitAct::CommitOnBranch, is_misplaced),
            Amend => on_each(GitAct::Rewrite),
            Autostash => on_each(GitAct::Autostash),
            Switch => on_peer(GitAct::Switch, is_peers_branch),
            Stash | StashForNow => {
                let is_on_top = repository.stash.last() == Some(&peer);
                on_peer(GitAct::CoverStash, repository.will_pop[peer] && is_on_top)
            }
            Pop => {
                let has_own = repository.stash.contains(&actor);
                let act = if has_own { GitAct::TakeNewestStash } else { GitAct::TakeStash };
                Vec::from_iter(repository.stash.last().map(|owner| (act, *owner)))
            }
            RemoveWorktree => vec![(GitAct::RemoveWorktree, LINKED)],
            WriteInMainWorktree => vec![(GitAct::WriteElsewhere, PERSON)],
            Write | WriteOnTop | Overlap | UndoOwn | End => Vec::new(),
        }
    }

    /// `None` if there is nothing to do.
    pub fn run(self, before: &Repository, actor: usize) -> Option<Repository> {
        let (mut after, worktree) = (before.clone(), before.worktree_of(actor));
        let (authors, place) = self.moved(before, actor);
        authors.iter().for_each(|it| after.pieces[*it].iter_mut().for_each(|it| it.place = place));
        match self {
            Write | WriteOnTop | Overlap | WriteInMainWorktree => self.write(&mut after, actor)?,
            Switch if !before.is_apart => {
                after.branch = !before.branch;
                after
                    .own_branches
                    .get_mut(actor)
                    .into_iter()
                    .for_each(|it| *it = Some(!before.branch));
            }
            Stash | StashForNow if !authors.is_empty() => {
                after.stash.push(actor);
                after.will_pop[actor] = self == StashForNow;
            }
            Pop => {
                let piece = after.pieces[after.stash.pop()?].as_mut()?;
                (piece.place, piece.worktree, after.will_pop[actor]) =
                    (Place::Tree, worktree, false);
            }
            RemoveWorktree if before.is_apart && actor != LINKED => after.is_removed = true,
            RemoveWorktree => return None,
            End => (after.has_ended[actor], after.will_pop[actor]) = (true, false),
            _ => {}
        }
        (after != *before).then_some(after)
    }

    fn write(self, repository: &mut Repository, actor: usize) -> Option<()> {
        let peer = usize::from(actor == 0);
        let is_done = |it: Piece| !it.is_uncommitted() && it.place != Place::Stash;
        let is_possible = match self {
            WriteOnTop => repository.authors(actor, is_uncommitted).contains(&peer),
            Overlap => !repository.is_apart && repository.is_at_work(peer),
            WriteInMainWorktree => repository.worktree_of(actor) == LINKED,
            _ => true,
        };
        (is_possible && repository.pieces[actor].is_none_or(is_done)).then_some(())?;
        // Those that built on its last piece do not build on this one.
        for piece in repository.pieces.iter_mut().flatten() {
            piece.builds_on.take_if(|it| *it == actor);
        }
        repository.pieces[actor] = Some(Piece {
            place: Place::Tree,
            worktree: if self == WriteInMainWorktree { 0 } else { repository.worktree_of(actor) },
            builds_on: (self == WriteOnTop).then_some(peer),
            is_miscredited: self == Overlap,
        });
        repository.writes += 1;
        if let Some(own) = repository.own_branches.get_mut(actor).filter(|_| !repository.is_apart) {
            own.get_or_insert(repository.branch);
        }
        Some(())
    }
}

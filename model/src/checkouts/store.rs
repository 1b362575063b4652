//! A turn in one checkout: what it loads from the store, and what it saves.

use super::text::Text;
use super::{AGENTS, Checkouts, Mutant, World};
use crate::protocol::{Agent, Caller, Intent, NoticeKind, State, Time, Turn, Version};

impl World {
    pub(super) fn recorded(&self) -> Text {
        Text::of(self.artifact.content)
    }

    pub(super) fn text_of(&self, version: Version) -> Option<Text> {
        self.history.get(version.0.checked_sub(1)? as usize).copied()
    }
}

impl Checkouts {
    pub(super) fn load(&self, world: &World, here: usize) -> Turn {
        let mut state = State::default();
        state.artifacts.insert(self.key.clone(), world.artifact.clone());
        state.check_out(&self.key, world.copies[here]);
        let caller = Caller { agent: Agent::new(AGENTS[here]), parent: None, session: None };
        let mut turn = Turn::new(state, caller, Time(0));
        turn.switched_off = self.mutant.and_then(Mutant::guard);
        turn
    }

    /// As in the engine, the row is written only if the copy differs from the one `loaded`.
    pub(super) fn save(&self, world: &mut World, here: usize, loaded: Intent, mut turn: Turn) {
        let copy = turn.state.copy(&self.key);
        if copy != loaded {
            world.copies[here] = Some(copy);
        }
        world.artifact = turn.state.artifact(&self.key).clone();
        if world.text_of(world.artifact.version).is_none() {
            world.history.push(world.recorded());
        }
        for notice in turn.take_mail() {
            if let NoticeKind::EditKeptAside(version) = notice.kind
                && let Some(kept) = world.text_of(version)
            {
                world.oracle.report(kept.without(world.recorded()));
            }
        }
    }
}

//! What must be true of the texts, judged without the protocol's records of copies.

use super::disk::Role;
use super::steps::Step;
use super::text::Text;
use super::{Checkouts, World};
use crate::Invariant::{CopiesConverge, EditMergedOnce, NoLostAck, OutsideEditKept};

/// More steps than any call takes.
const LONGEST_CALL: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Oracle {
    acknowledged: Text,
    edits: Text,
    /// The edits that their checkout's agent was told are only in the history.
    reported: Text,
}

impl Oracle {
    /// A commit counts from its commit point, since the engine may acknowledge it from then on.
    pub fn acknowledge(&mut self, text: Text) {
        self.acknowledged = self.acknowledged.union(text.commits());
    }

    pub fn note_edit(&mut self, number: u8) {
        self.edits = self.edits.with_edit(number);
    }

    pub fn report(&mut self, text: Text) {
        self.reported = self.reported.union(text.edits());
    }

    pub fn has_acknowledged(&self) -> bool {
        self.acknowledged != Text::default()
    }
}

impl World {
    /// The changes that are in any version.
    pub(super) fn kept(&self) -> Text {
        self.history.iter().fold(Text::default(), |all, text| all.union(*text))
    }
}

impl Checkouts {
    pub(super) fn check_texts(&self, world: &mut World) {
        let Oracle { acknowledged, edits, reported } = world.oracle;
        let (recorded, kept) = (world.recorded(), world.kept());
        let anywhere = world.disks.iter().fold(kept, |all, disk| all.union(disk.anywhere()));
        let is_accounted_for = recorded.union(reported).contains(kept.edits());
        self.demand(world, NoLostAck, recorded.contains(acknowledged));
        self.demand(world, OutsideEditKept, anywhere.contains(edits));
        self.demand(world, EditMergedOnce, is_accounted_for && !recorded.has_double());
    }

    /// The first checkout looks twice, since the second may bring in an edit.
    pub(super) fn converges(&self, world: &World) -> bool {
        let mut world = world.clone();
        let joined = if world.has_second { 2 } else { 1 };
        self.witnesses.note(CopiesConverge, {
            let [first, second] = [0, 1].map(|here| world.disks[here].file.text);
            world.has_second && !first.contains(second) && !second.contains(first)
        });
        world.disks.iter_mut().for_each(|disk| disk.pass_on(Role::Stalled, None));
        for here in (0..joined).chain([0]) {
            world.holder = Some(self.call(here, Step::Read));
            (0..LONGEST_CALL).for_each(|_| self.step(&mut world, false));
            if world.holder.is_some() {
                return false;
            }
        }
        world.disks[..joined].iter().all(|disk| disk.file.text == world.recorded())
            && world.kept().contains(world.oracle.edits)
    }
}

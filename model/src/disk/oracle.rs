//! What must be true of the texts, judged by what was written, acknowledged and told.

use protocol::{Agent, AgentId, Notice, NoticeKind};

use super::checkout::Inode;
use super::process::{Call, How, Process, Request};
use super::text::Text;
use super::{AGENTS, Disk, FILES, Feature, World};
use crate::Invariant::*;

/// More steps than any call takes.
const LONGEST_CALL: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Oracle {
    pub acknowledged: [Text; FILES],
    /// How many versions an answer has rested on.
    answered: [usize; FILES],
    /// What an acknowledged delete has removed.
    deleted: [Text; FILES],
    is_delete_overtaken: bool,
    /// The versions whose author was told that an outside edit may have replaced them.
    overtaken: [Text; FILES],
    /// The changes that went to both files in one call.
    pub published: Text,
    pub outside: Text,
    /// The outside edits that their checkout's agent was told are only in the history.
    reported: Text,
    /// All that the records have held at one time.
    pub cuts: Vec<[Option<Text>; FILES]>,
}

impl Disk {
    pub(super) fn note_answer(
        &self,
        world: &mut World,
        call: Call,
        found: [Option<Text>; FILES],
        versions: [usize; FILES],
    ) {
        // Where a write can be seen before it is acknowledged, showing it is as good as that.
        for file in (0..FILES).filter(|_| self.has(Feature::Overlap)) {
            let Oracle { acknowledged, answered, .. } = &mut world.oracle;
            acknowledged[file] =
                acknowledged[file].union(found[file].unwrap_or_default().by_agents());
            answered[file] = answered[file].max(versions[file]);
        }
        let Call::Write(request) = call else { return self.check_read(world, found) };
        for file in request.files() {
            let Oracle { acknowledged, deleted, .. } = &mut world.oracle;
            match request.how {
                How::Delete => deleted[file] = deleted[file].union(found[file].unwrap_or_default()),
                _ => acknowledged[file] = acknowledged[file].union(request.change),
            }
        }
    }

    pub(super) fn note_commit(
        &self,
        world: &mut World,
        checkout: usize,
        notices: impl Iterator<Item = (AgentId, Notice)>,
    ) {
        let (store, oracle) = (&world.store, &mut world.oracle);
        for (to, Notice { key, kind }) in notices {
            let file = self.file(&key);
            let text = |version| store.version(file, version).flatten().unwrap_or_default();
            let recorded = store.recorded(file).unwrap_or_default();
            match kind {
                NoticeKind::WriteOvertaken(version) if !oracle.outside.is_empty() => {
                    oracle.is_delete_overtaken |= store.version(file, version) == Some(None);
                    oracle.overtaken[file] = oracle.overtaken[file].union(text(version));
                }
                NoticeKind::EditKeptAside(version) if to == Agent::new(AGENTS[checkout]).id() => {
                    oracle.reported = oracle.reported.union(text(version).without(recorded));
                }
                _ => {}
            }
        }
        let cut = std::array::from_fn(|file| store.recorded(file));
        if self.has(Feature::Reader) && !oracle.cuts.contains(&cut) {
            oracle.cuts.push(cut);
        }
        // What git did is dealt with once the copy is noted as the file, or as an earlier edit of it.
        if let Some((inode, copy)) =
            world.checkouts[checkout].files[0].as_mut().zip(store.copies[checkout])
        {
            let lines = inode.text.bytes();
            let is_noted =
                |from: usize| copy.content == Text::content(Some(Text::of(&lines[from..])));
            inode.from_git.take_if(|git| {
                is_noted(0) || (1..lines.len().saturating_sub(git.bytes().len())).any(is_noted)
            });
        }
    }

    /// A writer without the lock has `placed` a text, or found its staged file gone.
    pub(super) fn note_late_swap(
        &self,
        world: &mut World,
        replaced: Option<Inode>,
        placed: Option<Text>,
    ) {
        self.witnesses.note(NoLateExchange, placed.is_none());
        if let Some((replaced, placed)) = replaced.zip(placed) {
            let is_no_older = placed.contains(replaced.text.by_agents());
            self.demand(world, NoLateExchange, is_no_older || replaced.from_git.is_some());
        }
    }

    fn check_read(&self, world: &mut World, found: [Option<Text>; FILES]) {
        let Oracle { overtaken, published, cuts, .. } = &world.oracle;
        let [a, b] = found.map(Option::unwrap_or_default);
        let has_all_of = |file: usize, text: Text, other: Text| {
            text.union(overtaken[file]).contains(published.without(published.without(other)))
        };
        let (is_whole, coexisted) =
            (has_all_of(0, a, b) && has_all_of(1, b, a), cuts.contains(&found));
        self.witnesses
            .note(NoReadSkew, found != std::array::from_fn(|file| world.checkouts[0].text(file)));
        self.demand(world, NoReadSkew, coexisted);
        self.demand(world, NoPartialPublish, is_whole);
    }

    pub(super) fn check_texts(&self, world: &mut World) {
        let kept = world.store.all_changes();
        let anywhere = world.checkouts.iter().fold(kept, |all, it| all.union(it.all_changes()));
        self.demand(world, OutsideEditKept, anywhere.contains(world.oracle.outside));
        for (file, key) in self.keys().iter().enumerate() {
            let recorded = world.store.recorded(file).unwrap_or_default();
            // This is what the next call will serve.
            let is_record_ahead = key.is_shared() || world.store.records.intents.contains_key(key);
            let text = if is_record_ahead {
                recorded
            } else {
                world.checkouts[0].text(file).unwrap_or_default()
            };
            let Oracle { acknowledged, deleted, overtaken, reported, .. } = &world.oracle;
            let has_all = text.union(overtaken[file]).contains(acknowledged[file]);
            let is_back = text.without(deleted[file]) != text && !world.oracle.is_delete_overtaken;
            let has_edits = recorded.union(*reported).contains(kept.by_outsiders());
            let has_versions = world.store.history[file].len() >= world.oracle.answered[file];
            self.demand(world, MonotonicVersion, has_versions);
            self.demand(world, NoLostAck, has_all && !is_back);
            self.demand(world, AtMostOnce, !recorded.by_agents().has_double());
            self.demand(world, EditMergedOnce, has_edits && !recorded.has_double());
        }
    }

    /// Once outside writers have closed their files, a write of all files goes through.
    pub(super) fn recovers(&self, world: &World) -> bool {
        self.witnesses.note(AlwaysRecoverable, !world.store.records.intents.is_empty());
        let (mut world, change) = (world.clone(), Text::agents_change(world.used.writes));
        world.checkouts[0].open_inode().into_iter().for_each(|inode| inode.is_open = false);
        let files = std::array::from_fn(|file| file < self.bounds.files);
        let request = Request { files, how: How::Prepend, change, has_id: false };
        self.run_alone(&mut world, 0, Call::Write(request));
        request.files().all(|file| world.oracle.acknowledged[file].contains(change))
    }

    /// The first checkout reads twice, since the second may bring in an edit.
    pub(super) fn converges(&self, world: &World) -> bool {
        let mut world = world.clone();
        let texts = |world: &World| world.checkouts.iter().map(|it| it.text(0)).collect::<Vec<_>>();
        if let [Some(first), Some(second)] = texts(&world)[..] {
            self.witnesses.note(CopiesConverge, !first.contains(second) && !second.contains(first));
        }
        for checkout in (0..world.checkouts.len()).chain([0]) {
            self.run_alone(&mut world, checkout, Call::Read { has_lock: true });
        }
        texts(&world).iter().all(|text| *text == world.store.recorded(0))
            && world.store.all_changes().contains(world.oracle.outside)
    }

    fn run_alone(&self, world: &mut World, checkout: usize, call: Call) {
        (world.used.outside_edits, world.used.switches) =
            (self.bounds.outside_edits, self.bounds.switches);
        let process = Process::new(call, checkout, true, &world.store);
        (0..LONGEST_CALL).try_fold(process, |process, _| process.advance(self, world, false));
    }
}

//! The steps of one call under the write lock.
//!
//! The engine also checks, just before an exchange, that the file is unchanged and that nobody has
//! it open. That only narrows a race, so it is left out: the invariants hold without it.

use super::disk::Lines;
use super::{Crash, Mutant, PATHS, World};
use crate::Invariant::{AtMostOnce, OutsideEditKept};
use crate::protocol::{Action, Leftover, Mark, NoticeKind, Sight, Turn};

/// More steps than any call takes.
pub const LONGEST_CALL: usize = 200;

/// A write that adds one line to one file, or to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub line: Lines,
    pub files: [bool; 2],
    pub with_id: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Look(usize),
    /// Goes through the staging folder, from this entry on.
    Examine(usize),
    Decide,
    Stage(usize, Lines, Lines),
    Exchange(usize),
    Sync(usize),
    Record {
        with_intents: bool,
    },
    Finish(usize),
    Acknowledge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    job: Option<Job>,
    /// The next step is last.
    steps: Vec<Step>,
}

impl Process {
    pub fn new(job: Option<Job>) -> Self {
        Self { job, steps: vec![Step::Decide, Step::Examine(0), Step::Look(1), Step::Look(0)] }
    }

    pub fn may_merge(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Look(_) | Step::Examine(_)))
    }

    pub fn next_step(&self) -> String {
        match self.steps.last() {
            Some(Step::Look(file)) => format!("compares {} with its record", PATHS[*file]),
            Some(Step::Examine(_)) => "looks in the staging folder".into(),
            Some(Step::Decide) | None => "decides what to write".into(),
            Some(Step::Stage(file, ..)) => format!("stages a new {}", PATHS[*file]),
            Some(Step::Exchange(file)) => {
                format!("exchanges {} with the staged file", PATHS[*file])
            }
            Some(Step::Sync(file)) => format!("syncs the folder of {}", PATHS[*file]),
            Some(Step::Record { with_intents: true }) => {
                "records the write, with its intents".into()
            }
            Some(Step::Record { .. }) => "records the write".into(),
            Some(Step::Finish(file)) => format!("clears the intent of {}", PATHS[*file]),
            Some(Step::Acknowledge) => "acknowledges the write".into(),
        }
    }
}

impl Job {
    fn files(self) -> impl Iterator<Item = usize> + Clone {
        (0..2).filter(move |file| self.files[*file])
    }

    fn request_id(self) -> Option<Mark> {
        self.with_id.then(|| self.line.content().mark())
    }
}

impl Crash {
    /// What a step changes in the protocol's state is one commit to the store.
    pub(super) fn step(&self, world: &mut World, clashes: bool) {
        let Some(mut process) = world.process.take() else { return };
        let Some(step) = process.steps.pop() else { return };
        let mut turn = self.turn(std::mem::take(&mut world.store));
        let mut next = Vec::new();
        match (step, process.job) {
            (Step::Look(file), _) => next = self.look(world, &mut turn, file, clashes),
            (Step::Examine(entry), _) => next = self.examine(world, &mut turn, entry, clashes),
            (Step::Decide, Some(job)) => next = self.decide(&turn, job),
            (Step::Stage(file, base, new), _) => world.disk.stage(file, base, new),
            (Step::Exchange(file), _) => world.disk.exchange(file),
            (Step::Sync(_), _) if self.mutant == Some(Mutant::NoFolderSync) => {}
            (Step::Sync(file), _) => world.disk.sync(file),
            (Step::Record { with_intents }, Some(job)) => {
                self.record(world, &mut turn, job, with_intents)
            }
            (Step::Finish(file), _) => turn.finish(&self.keys[file]),
            (Step::Acknowledge, Some(job)) => {
                job.files().for_each(|file| world.acknowledged[file] |= job.line)
            }
            (Step::Decide | Step::Record { .. } | Step::Acknowledge, None) => {}
        }
        let cut = [0, 1].map(|file| self.recorded(&turn, file));
        for (history, lines) in
            world.history.iter_mut().zip(cut).filter(|(history, lines)| !history.contains(lines))
        {
            history.push(lines);
        }
        if self.bounds.with_reader && !world.cuts.contains(&cut) {
            world.cuts.push(cut);
        }
        world.store = turn.state;
        process.steps.extend(next.into_iter().rev());
        world.process = Some(process).filter(|process| !process.steps.is_empty());
    }

    fn recorded(&self, turn: &Turn, file: usize) -> Lines {
        Lines::of(turn.state.artifact(&self.keys[file]).content)
    }

    fn look(&self, world: &mut World, turn: &mut Turn, file: usize, clashes: bool) -> Vec<Step> {
        let (key, found) = (&self.keys[file], world.disk.files[file]);
        if turn.agrees(key, found.content()) {
            return Vec::new();
        }
        let wanted = self.recorded(turn, file);
        let overtaken =
            turn.state.intents.get(key).is_some_and(|intent| intent.content != found.content());
        let never_placed = world
            .disk
            .staged
            .iter()
            .any(|staged| (staged.file, staged.new, staged.holds) == (file, wanted, wanted));
        if overtaken && never_placed && !found.contains(wanted) && !clashes {
            turn.renew_intent(key, found.content(), (found | wanted).content());
            world.history[file].push(found);
        }
        let sight = turn.look(key, found.content());
        let told = turn
            .take_mail()
            .iter()
            .any(|notice| matches!(notice.kind, NoticeKind::WriteOvertaken(_)));
        if told && found.has_outside() {
            world.told_overtaken[file] |= wanted;
        }
        match sight {
            Sight::Behind(_) => {
                let stage = Step::Stage(file, found, self.recorded(turn, file));
                vec![
                    stage,
                    Step::Exchange(file),
                    Step::Sync(file),
                    Step::Finish(file),
                    Step::Look(file),
                ]
            }
            // Whoever put it there may have died before syncing.
            Sight::Matches | Sight::Adopted => {
                world.disk.sync(file);
                Vec::new()
            }
        }
    }

    fn examine(
        &self,
        world: &mut World,
        turn: &mut Turn,
        entry: usize,
        clashes: bool,
    ) -> Vec<Step> {
        let Some(&staged) = world.disk.staged.get(entry) else { return Vec::new() };
        let (file, holds) = (staged.file, staged.holds);
        let name =
            Leftover { base: staged.base.content().mark(), new: staged.new.content().mark() };
        if !turn.is_late_edit(name, holds.content()) || staged.salvaged == Some(holds) {
            // An exchange that a power cut could still undo is too young to be tidied away.
            if staged.is_open || staged.unsynced {
                return vec![Step::Examine(entry + 1)];
            }
            world.disk.staged.remove(entry);
            return vec![Step::Examine(entry)];
        }
        self.witnesses.note(OutsideEditKept, true);
        if turn.agrees(&self.keys[file], world.disk.files[file].content()) {
            let merged = (!clashes).then(|| (holds | self.recorded(turn, file)).content());
            turn.keep_late_edit(&self.keys[file], holds.content(), merged);
            world.history[file].push(holds);
            world.disk.staged[entry].salvaged = Some(holds);
        }
        vec![Step::Look(file), Step::Examine(entry)]
    }

    fn decide(&self, turn: &Turn, job: Job) -> Vec<Step> {
        if job.request_id().is_some_and(|id| matches!(turn.recall(id, id), Ok(Some(_)))) {
            self.witnesses.note(AtMostOnce, true);
            return vec![Step::Acknowledge];
        }
        let stage = job.files().map(|file| {
            Step::Stage(file, self.recorded(turn, file), self.recorded(turn, file) | job.line)
        });
        let swap = job.files().flat_map(|file| [Step::Exchange(file), Step::Sync(file)]);
        let mut steps: Vec<Step> = stage.collect();
        if steps.len() == 1 && !job.with_id {
            steps.extend(swap.chain([Step::Record { with_intents: false }]));
        } else {
            steps.push(Step::Record { with_intents: true });
            steps.extend(swap.chain(job.files().map(Step::Finish)));
        }
        steps.extend([Step::Examine(0), Step::Acknowledge]);
        steps
    }

    fn record(&self, world: &mut World, turn: &mut Turn, job: Job, with_intents: bool) {
        for file in job.files() {
            if with_intents {
                turn.intend(&self.keys[file]);
            }
            turn.record(
                &self.keys[file],
                (self.recorded(turn, file) | job.line).content(),
                Action::Commit,
                None,
            );
        }
        if let (Some(id), Some((_, times))) = (job.request_id(), &mut world.request) {
            turn.remember(id, id, true, "".into());
            *times += 1;
            let once = *times == 1;
            self.demand(world, AtMostOnce, once);
        }
    }
}

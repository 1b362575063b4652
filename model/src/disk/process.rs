//! One call, which runs the shipped [`Machine`].
//!
//! A state cannot hold a running function. So a process is its call, the store as it found it, and
//! all that it has observed since. To take a step it runs again from the start, is given those
//! observations, and is stopped before the step after the new one.

use std::sync::Arc;

use protocol::{Environment, FileWrite, Found, Io, Key, Machine, Outcome, ShortHash, StagedFile};

use super::checkout::Inode;
use super::environment::{Run, Stop};
use super::store::Store;
use super::text::Text;
use super::{Disk, FILES, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// Of all files.
    Read {
        has_lock: bool,
    },
    Write(Request),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub files: [bool; FILES],
    pub how: How,
    pub change: Text,
    pub has_id: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum How {
    /// It creates a file that is absent.
    Prepend,
    Append,
    Delete,
}

/// What a process is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Read(usize),
    ReadStaged,
    ListStaged,
    AskForWriter,
    Merge,
    Stage(Text),
    Swap(usize),
    SyncFolder(usize),
    Overwrite(usize, Option<Text>),
    Append(usize),
    Flag,
    Unflag,
    Commit,
    SyncStore,
    ConfirmLock,
    Latch,
    Fence,
    Discard,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Observation {
    Outcome(Outcome),
    Inode(Option<Inode>),
    Listing(Vec<StagedFile>),
    Answer(bool),
    Nonce(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub call: Call,
    pub checkout: usize,
    /// By this call, the displaced files are old enough to be discarded.
    pub tidies: bool,
    pub has_lost_lock: bool,
    pub has_unlocked: bool,
    pub has_latch: bool,
    pub store: Arc<Store>,
    pub observed: Vec<Observation>,
    pub next: Option<Step>,
}

impl Request {
    pub fn files(self) -> impl Iterator<Item = usize> {
        (0..FILES).filter(move |file| self.files[*file])
    }

    fn applied_to(self, old: Text) -> Option<Text> {
        match self.how {
            How::Prepend => Some(self.change.followed_by(old)),
            How::Append => Some(old.followed_by(self.change)),
            How::Delete => None,
        }
    }
}

impl Process {
    pub fn new(call: Call, checkout: usize, tidies: bool, store: &Arc<Store>) -> Self {
        let (store, observed) = (store.clone(), Vec::new());
        Self {
            call,
            checkout,
            tidies,
            has_lost_lock: false,
            has_unlocked: false,
            has_latch: false,
            store,
            observed,
            next: None,
        }
    }

    pub fn has_lock(&self) -> bool {
        self.call != Call::Read { has_lock: false }
    }

    /// Takes the next step, if there is one yet, and any merge in it `clashes` or not. Returns the
    /// process unless it has ended.
    pub fn advance(mut self, model: &Disk, world: &mut World, clashes: bool) -> Option<Self> {
        let (call, has_lock) = (self.call, self.has_lock());
        let mut machine = Machine(Run::new(model, world, &mut self, clashes));
        let found = run(&mut machine, model, call, has_lock);
        let versions = machine.0.versions();
        drop(machine);
        match (self.next, found) {
            (Some(_), _) => return Some(self),
            (None, Ok(found)) => model.note_answer(world, call, found, versions),
            (None, Err(_)) => {}
        }
        None
    }
}

/// As the engine does for any call: recover, refresh each file, act, save, conclude. Returns what
/// it found.
fn run(
    machine: &mut Machine<Run<'_>>,
    model: &Disk,
    call: Call,
    has_lock: bool,
) -> Result<[Option<Text>; FILES], Stop> {
    if has_lock {
        let unfinished = machine.0.protocol().state.intents.keys().filter(|it| !it.is_shared());
        let unfinished: Vec<Key> = unfinished.cloned().collect();
        machine.recover(&unfinished)?;
    }
    let mut texts = [None; FILES];
    match call {
        Call::Read { .. } => {
            for (key, text) in model.keys().iter().zip(&mut texts) {
                *text = machine.refresh(key)?.map(|found| Text::of(&found.bytes));
            }
        }
        Call::Write(request) => write(machine, model, request, &mut texts)?,
    }
    let saved = machine.0.perform(Io::Commit);
    if !machine.0.protocol().is_past_commit_point {
        saved?;
    }
    machine.conclude().map(|()| texts)
}

fn write(
    machine: &mut Machine<Run<'_>>,
    model: &Disk,
    request: Request,
    texts: &mut [Option<Text>; FILES],
) -> Result<(), Stop> {
    let id: Option<ShortHash> =
        request.has_id.then(|| Text::content(Some(request.change)).short_hash());
    if id.is_some_and(|id| matches!(machine.0.protocol().recall(id, id), Ok(Some(_)))) {
        return machine.0.answer_from_receipt();
    }
    let mut writes = Vec::new();
    for file in request.files() {
        let key = &model.keys()[file];
        let old: Option<Found> = machine.refresh(key)?;
        texts[file] = old.as_ref().map(|found| Text::of(&found.bytes));
        let new = Text::shared(request.applied_to(texts[file].unwrap_or_default()));
        writes.push(FileWrite::new(key, machine.0.protocol().state.artifact(key), old, new));
    }
    machine.write(&writes.iter().collect::<Vec<_>>(), request.has_id, |run| {
        id.inspect(|id| run.protocol().remember(*id, *id, true, "".into()));
        Ok(())
    })
}

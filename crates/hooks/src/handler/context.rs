//! Who a hook runs for and where, and its ways into the store.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use engine::api::Result;
use engine::globs::Globs;
use engine::traits::{Disk, Notes, Tree};
use engine::{Attempt, Engine, Mode, Txn};
use protocol::{Agent, CheckoutId, Key, Time};

use super::ToolCall;
use crate::hosts::{Profile, memory};

/// Of a hook's time, for recording. The rest is for its answer.
const RECORDING_SHARE: f32 = 0.7;

/// The part of `writefence.toml` that bears on hooks, and what the place and the host add to it.
#[derive(Clone, Default)]
pub struct Settings {
    pub auto_claim: Globs,
    pub ignore: Globs,
    pub fail_closed: bool,
    /// In a host's own folder, the memory that is all there is to guard.
    pub only: Option<memory::Only>,
    pub host: &'static Profile,
    /// Where the agent works.
    pub cwd: Option<PathBuf>,
}

impl Settings {
    fn ignores(&self, path: &str) -> bool {
        self.ignore.cover(path)
            || self.only.as_ref().is_some_and(|only| !memory::covers(only, Path::new(path)))
    }
}

pub struct Context<'a> {
    /// It leaves the agent's notices in the store, until the model can be shown them.
    pub engine: Engine,
    pub settings: &'a Settings,
    pub me: Agent,
    /// The name that the agent's notes go by.
    pub stable_name: Agent,
    pub checkout: CheckoutId,
    pub store: u64,
    /// The store has taken the place of one that was removed.
    pub is_successor: bool,
    pub now: Time,
    recording_ends: Option<Instant>,
}

impl<'a> Context<'a> {
    pub fn open(engine: &Engine, settings: &'a Settings, started: Option<Instant>) -> Result<Self> {
        let engine = engine.deferring_notices();
        engine.run(Mode::ReadOnly, &|txn| {
            Ok(Self {
                engine: engine.clone(),
                settings,
                me: txn.me().clone(),
                stable_name: txn.views().owner().unwrap_or(txn.me()).clone(),
                checkout: txn.checkout(),
                store: txn.meta().id,
                is_successor: txn.meta().is_successor,
                now: txn.now(),
                recording_ends: started
                    .map(|started| started + settings.host.deadline.mul_f32(RECORDING_SHARE)),
            })
        })
    }

    pub fn set_lock_wait(&mut self, wait: Duration) {
        self.engine = self.engine.with_lock_wait(wait);
    }

    /// Commands that surely write nothing here cost no snapshot.
    pub fn needs_tree_snapshot(&self, call: &ToolCall<'_>) -> bool {
        // The command may put a folder where a file is.
        let is_below_file = |path: &Path| {
            path.ancestors().skip(1).any(|it| it.is_file() && self.guarded(it).is_some())
        };
        let is_here = |path: &Path| {
            self.guarded(path).is_some() || self.tree().is_unnameable(path) || is_below_file(path)
        };
        call.is_shell
            && (call.effects.opaque || call.effects.writes.iter().any(|(path, _)| is_here(path)))
    }

    /// `None` for a path that is not ours to guard.
    pub fn guarded(&self, path: &Path) -> Option<Key> {
        guarded(&self.engine, path, self.settings)
    }

    pub fn key_of(&self, path: &str) -> Key {
        self.engine.key_in(self.checkout, path)
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.settings.ignores(path)
    }

    pub fn disk(&self) -> &dyn Disk {
        self.engine.backend().disk.as_ref()
    }

    pub fn notes(&self) -> &dyn Notes {
        self.engine.backend().notes.as_ref()
    }

    pub fn tree(&self) -> &dyn Tree {
        self.engine.backend().tree.as_ref()
    }

    pub fn is_out_of_time(&self) -> bool {
        self.recording_ends.is_some_and(|end| Instant::now() >= end)
    }

    /// On a snapshot. Whatever it changes in the records is dropped.
    pub fn snapshot<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::ReadOnly, operation)
    }

    pub fn query<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Snapshot, operation)
    }

    pub fn locked<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Locked, operation)
    }

    fn run<T>(&self, mode: Mode, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.engine.run(mode, &|txn| {
            txn.keep_only_hash_if_ignored(true);
            operation(txn)
        })
    }
}

pub fn guarded(engine: &Engine, path: &Path, settings: &Settings) -> Option<Key> {
    let holds_memory = |path: &str| {
        settings.only.as_ref().is_some_and(|only| memory::may_be_in(only, Path::new(path)))
            && engine.backend().disk.stat(path).is_some_and(|it| it.is_folder)
    };
    engine.key(path).ok().filter(|key| !settings.ignores(&key.path) || holds_memory(&key.path))
}

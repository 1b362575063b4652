//! Carries out operations: loads records, looks at the disk, asks the protocol, acts, saves.
//!
//! It is synchronous, and reaches the world only through [`Seams`].

mod archive;
mod checkouts;
mod claims;
mod copies;
mod delta;
mod doctor;
mod drafts;
mod events;
mod explain;
mod gate;
mod hosted;
mod identity;
mod inquiry;
mod intents;
mod landing;
mod leases;
mod leftovers;
mod look;
mod meta;
mod notices;
pub mod observer;
mod plan;
mod provenance;
mod read;
mod receipts;
mod reverts;
mod revisions;
mod rows;
mod seen;
mod slice;
mod snapshots;
mod status;
mod sweep;
mod sync;
pub mod team;
mod token;
pub mod tool_hooks;
mod txn;
mod wait;
mod write;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use doctor::Check;
pub use explain::timestamp;
pub use hosted::{Hosted, Link};
pub use identity::Identity;
pub use notices::Sides;
pub use read::not_text;

use crate::api::{Notice, Reason, Refusal, Result};
use crate::held;
use crate::{globs::Globs, limits, protocol::Retention, seams::Seams};
use rows::Rows;
use txn::Txn;

/// How long a read that only has housekeeping to save waits for the lock, before it does without.
const CHORE_WAIT: Duration = Duration::from_millis(200);
/// How long a call keeps starting over because outside writers get in its way.
const OUTSIDE_WAIT: Duration = Duration::from_secs(2);
/// How often a call starts over because its connection to the store broke.
const MOST_RESTARTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

/// One agent's handle on a workspace. Clones are the same agent.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    me: Arc<Me>,
    /// The paths that are one artifact in all checkouts.
    shared_paths: Arc<Globs>,
    /// In words, unless it is the root's own.
    store_name: Option<Arc<str>>,
    /// The characters of content and diffs that one answer has room for.
    room: usize,
    /// Its answers reach no model, so the agent's mail stays in the store.
    unheard: bool,
    /// How long a call waits for the write lock.
    lock_wait: Duration,
}

struct Shared {
    seams: Seams,
    retention: Retention,
}

struct Me {
    identity: Mutex<identity::Current>,
    notices: Mutex<notices::Pending>,
}

impl Me {
    fn new(identity: Identity) -> Arc<Self> {
        let identity = Mutex::new(identity::Current::new(identity));
        Arc::new(Self { identity, notices: Mutex::default() })
    }
}

/// Why an attempt ended without an answer.
enum Stop {
    Refused(Refusal),
    /// It has to change something, and only has a snapshot.
    NeedsLock,
    /// It has its answer, but also housekeeping to save.
    HasChores,
    /// It has questions for git, which is never run under the lock.
    NeedsGit,
    /// An outside writer is at work.
    Again,
    /// Another agent's host is writing, which takes moments.
    Leased,
}

type Attempt<T> = std::result::Result<T, Stop>;

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Snapshot,
    /// A snapshot that leaves housekeeping to a later call, because the lock is stuck.
    Glance,
    Chores,
    Locked,
}

impl Engine {
    pub fn new(seams: Seams, identity: Identity, retention: Retention) -> Self {
        let shared = Arc::new(Shared { seams, retention });
        Self {
            shared,
            me: Me::new(identity),
            shared_paths: Arc::default(),
            store_name: None,
            room: usize::MAX,
            unheard: false,
            lock_wait: limits::LOCK_WAIT,
        }
    }

    /// Another agent in the same workspace.
    pub fn as_agent(&self, identity: Identity) -> Self {
        Self { me: Me::new(identity), ..self.clone() }
    }

    /// The same agent, for calls whose notices nobody would pass on.
    pub fn unheard(&self) -> Self {
        Self { unheard: true, ..self.clone() }
    }

    /// The same agent, with answers cut to fit.
    pub fn with_room(&self, chars: usize) -> Self {
        Self { room: chars, ..self.clone() }
    }

    fn with_lock_wait(&self, lock_wait: Duration) -> Self {
        Self { lock_wait, ..self.clone() }
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        held(&self.me.notices).take()
    }

    /// Keeps notices that an answer had no room for.
    pub fn keep_notices(&self, notices: Vec<Notice>) {
        held(&self.me.notices).extend(notices);
    }

    fn seams(&self) -> &Seams {
        &self.shared.seams
    }

    /// Runs `operation` without the write lock, unless it turns out to need it.
    fn query<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Snapshot, &operation)
    }

    fn transact<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Locked, &operation)
    }

    fn run<T>(&self, mut mode: Mode, operation: &dyn Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        let store = &self.seams().store;
        let (mut waited, mut restarts) = (Duration::ZERO, 0);
        let inquiry = inquiry::Inquiry::default();
        loop {
            let rows = match mode {
                Mode::Snapshot | Mode::Glance => Rows::reading(store.snapshot()?),
                Mode::Locked => Rows::writing(store.lock(self.lock_wait)?),
                Mode::Chores => match store.lock(CHORE_WAIT) {
                    Err(refusal) if refusal.reason == Reason::Busy => {
                        mode = Mode::Glance;
                        continue;
                    }
                    writer => Rows::writing(writer?),
                },
            };
            match Txn::attempt(self, rows, mode, waited, &inquiry, operation) {
                Ok(answer) => return Ok(answer),
                Err(Stop::Refused(refusal))
                    if refusal.facts.is_interrupted && restarts < MOST_RESTARTS =>
                {
                    restarts += 1
                }
                Err(Stop::Refused(refusal)) => return Err(refusal),
                Err(Stop::NeedsLock) => mode = Mode::Locked,
                Err(Stop::NeedsGit) => inquiry.ask(self.seams().disk.as_ref()),
                Err(Stop::HasChores) => mode = Mode::Chores,
                Err(Stop::Again) if waited >= OUTSIDE_WAIT => {
                    let detail = "Another program keeps changing the file. Try again.";
                    return Err(Refusal::new(Reason::Busy, detail));
                }
                Err(Stop::Again | Stop::Leased) => {
                    let pause = waited.clamp(FIRST_PAUSE, LONGEST_PAUSE);
                    self.seams().watch.pause(pause);
                    waited += pause;
                }
            }
        }
    }
}

fn check_count(what: &str, count: usize) -> Result<()> {
    match count {
        0 => Err(Refusal::argument(format!("The list of {what} is empty."))),
        1..=limits::ITEMS_PER_CALL => Ok(()),
        _ => {
            Err(Refusal::too_large(&format!("The list of {what}"), limits::ITEMS_PER_CALL, "items"))
        }
    }
}

pub fn check_length(what: &str, text: Option<&str>, most_chars: usize) -> Result<()> {
    match text.and_then(|text| text.chars().nth(most_chars)) {
        Some(_) => Err(Refusal::too_large(what, most_chars, "characters")),
        None => Ok(()),
    }
}

/// Names of agents and checkpoints are shown to models and terminals, so they are kept plain.
fn check_name(what: &str, name: &str) -> Result<()> {
    check_length(what, Some(name), limits::NAME_CHARS)?;
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.:@/+ ".contains(c)) {
        let rule = "may have only letters, digits, spaces and - _ . : @ / +";
        return Err(Refusal::argument(format!("{what} {name:?} {rule}, and must not be empty.")));
    }
    Ok(())
}

/// The word under which a unit variant is serialised.
pub fn word(variant: impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

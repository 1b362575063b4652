//! A store, a disk and a watcher built on loom's locks, so that loom can switch threads at each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use engine::traits::{Batch, Clock, Listener, Order, Records, Row, Store, Watch, Writer};
use loom::sync::{Condvar, Mutex};
use shipped::Time;
use writefence::{Cancel, Result, Workspace};

use crate::files::{Access, Files, MemoryDisk};
use crate::quiet::{self, TestClock};

type Rows = Arc<BTreeMap<Vec<u8>, Vec<u8>>>;

/// A part that breaks its contract, to show that the tests can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    None,
    LockExcludesNobody,
}

#[derive(Clone)]
pub struct World(Arc<Shared>);

struct Shared {
    flaw: Flaw,
    clock: TestClock,
    /// The committed rows, and whether someone holds the write lock.
    store: Mutex<(Rows, bool)>,
    unlocked: Condvar,
    files: Mutex<Files>,
    hints: Mutex<u64>,
    hinted: Condvar,
}

impl World {
    pub fn new(flaw: Flaw) -> Self {
        Self(Arc::new(Shared {
            flaw,
            clock: TestClock::default(),
            store: Mutex::default(),
            unlocked: Condvar::new(),
            files: Mutex::default(),
            hints: Mutex::default(),
            hinted: Condvar::new(),
        }))
    }

    pub fn agent(&self, name: &str) -> Workspace {
        quiet::agent(name, self.clone(), MemoryDisk(self.clone()), self.clone())
    }

    /// The clock is read under the store's lock, so that loom orders the two.
    pub fn advance(&self, by: Duration) {
        let _store = self.0.store.lock().unwrap();
        self.0.clock.advance(by);
    }

    pub fn text(&self, path: &str) -> String {
        self.with(|files| files.text(path)).unwrap()
    }
}

impl Access for World {
    fn with<T>(&self, work: impl FnOnce(&mut Files) -> T) -> T {
        let mut files = self.0.files.lock().unwrap();
        let before = files.text("plan.md");
        let done = work(&mut files);
        let changed = files.text("plan.md") != before;
        drop(files);
        if changed {
            self.notify();
        }
        done
    }
}

struct Transaction {
    world: World,
    rows: Rows,
    now: Time,
    holds_lock: bool,
}

impl Store for World {
    fn snapshot(&self) -> Result<Box<dyn Records>, engine::Fault> {
        let store = self.0.store.lock().unwrap();
        Ok(Box::new(Transaction {
            world: self.clone(),
            rows: store.0.clone(),
            now: self.0.clock.now(),
            holds_lock: false,
        }))
    }

    fn lock(&self, _: Duration) -> Result<Box<dyn Writer>, engine::Fault> {
        let mut store = self.0.store.lock().unwrap();
        while store.1 && self.0.flaw != Flaw::LockExcludesNobody {
            store = self.0.unlocked.wait(store).unwrap();
        }
        store.1 = true;
        Ok(Box::new(Transaction {
            world: self.clone(),
            rows: store.0.clone(),
            now: self.0.clock.now(),
            holds_lock: true,
        }))
    }

    fn lock_if_free(&self, wait: Duration) -> Result<Option<Box<dyn Writer>>, engine::Fault> {
        let is_taken = self.0.store.lock().unwrap().1;
        (!is_taken).then(|| self.lock(wait)).transpose()
    }
}

impl Records for Transaction {
    fn now(&self) -> Time {
        self.now
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, engine::Fault> {
        Ok(self.rows.get(key).cloned())
    }

    fn scan(
        &self,
        keys: Range<&[u8]>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Row>, engine::Fault> {
        let rows = self.rows.range(keys.start.to_vec()..keys.end.to_vec());
        let rows = rows.map(|(key, value)| (key.clone(), value.clone()));
        Ok(if order == Order::Ascending {
            rows.take(limit).collect()
        } else {
            rows.rev().take(limit).collect()
        })
    }
}

impl Writer for Transaction {
    fn commit(&mut self, batch: Batch) -> Result<(), engine::Fault> {
        let mut store = self.world.0.store.lock().unwrap();
        let rows = Arc::make_mut(&mut store.0);
        for (key, value) in batch {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
        self.rows = store.0.clone();
        Ok(())
    }

    fn unlock(&mut self) {
        if std::mem::take(&mut self.holds_lock) {
            self.world.0.store.lock().unwrap().1 = false;
            self.world.0.unlocked.notify_all();
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.unlock();
        }
    }
}

struct Sleeper {
    world: World,
    hints_seen: u64,
}

impl Watch for World {
    fn listen(&self, _: &[&str], _: &Cancel) -> Box<dyn Listener> {
        Box::new(Sleeper { world: self.clone(), hints_seen: *self.0.hints.lock().unwrap() })
    }

    fn notify(&self) {
        *self.0.hints.lock().unwrap() += 1;
        self.0.hinted.notify_all();
    }

    fn pause(&self, _: Duration) {
        loom::thread::yield_now();
    }
}

impl Listener for Sleeper {
    /// There is no timer behind the hints here, so a lost wake-up is a deadlock.
    fn sleep(&mut self, _: Duration) {
        let mut hints = self.world.0.hints.lock().unwrap();
        while *hints == self.hints_seen {
            hints = self.world.0.hinted.wait(hints).unwrap();
        }
        self.hints_seen = *hints;
    }
}

//! The store, the notes and the files in memory, on one clock.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use engine::traits::{
    Backend, Batch, Clock, FileStat, Listener, Notes, Order, Records, Row, Store,
};
use engine::traits::{Watch, Writer};
use engine::{Engine, Identity};
use shipped::{Retention, Span, Time};
use writefence::{Cancel, Result};

use super::git::Git;
use super::script::PATHS;
use super::text::Texts;
use crate::files::{Access, Files, MemoryDisk};
use crate::quiet::{Quiet, TestClock};

#[derive(Clone, Default)]
pub struct Machine(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub clock: TestClock,
    pub git: Git,
    pub notes: BTreeMap<(String, String), Vec<u8>>,
    /// For each coming note, from the lowest bit on, whether it is dropped.
    pub dropping: usize,
    /// The topics of the dropped ones.
    pub dropped: Vec<String>,
    rows: BTreeMap<Vec<u8>, Vec<u8>>,
    files: Files,
    texts: Texts,
    touched: [Time; PATHS.len()],
}

pub fn file_of(path: &str) -> usize {
    PATHS.iter().position(|it| *it == path).unwrap()
}

impl Machine {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn engine(&self, identity: Identity) -> Engine {
        let backend = Backend {
            store: Box::new(self.clone()),
            disk: Box::new(MemoryDisk(self.clone())),
            tree: Box::new(self.clone()),
            notes: Box::new(self.clone()),
            presence: Box::new(Quiet),
            watch: Box::new(self.clone()),
        };
        Engine::new(backend, identity, Retention { age: Span::hours(30 * 24), versions: 20 })
    }

    pub fn texts(&self) -> Texts {
        self.state().texts.clone()
    }

    pub fn save(&self, texts: &Texts) {
        let old = self.texts();
        for file in (0..PATHS.len()).filter(|file| old[*file] != texts[*file]) {
            self.with(|files| files.save(PATHS[file], &texts[file]));
        }
    }
}

impl Access for Machine {
    fn with<T>(&self, work: impl FnOnce(&mut Files) -> T) -> T {
        let state = &mut *self.state();
        let done = work(&mut state.files);
        for (file, path) in PATHS.into_iter().enumerate() {
            let text = state.files.text(path).unwrap_or_default();
            if text != state.texts[file] {
                (state.texts[file], state.touched[file]) = (text, state.clock.now());
            }
        }
        done
    }

    /// Two texts of one size within one tick have the same stat, as on a real disk.
    fn stat(&self, path: &str) -> Option<FileStat> {
        let (state, file) = (self.state(), PATHS.iter().position(|it| *it == path)?);
        let (size, touched) = (state.texts[file].len() as u64, state.touched[file]);
        Some(FileStat {
            mode: Some(0o644),
            digest: touched.0 << 16 | size,
            size,
            touched,
            is_folder: false,
        })
    }
}

/// One transaction runs at a time, so the rows need neither a copy nor a lock.
impl Store for Machine {
    fn snapshot(&self) -> Result<Box<dyn Records>, engine::Fault> {
        Ok(Box::new(self.clone()))
    }

    fn lock(&self, _: Duration) -> Result<Box<dyn Writer>, engine::Fault> {
        Ok(Box::new(self.clone()))
    }
}

impl Records for Machine {
    fn now(&self) -> Time {
        self.state().clock.now()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, engine::Fault> {
        Ok(self.state().rows.get(key).cloned())
    }

    fn scan(
        &self,
        keys: Range<&[u8]>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Row>, engine::Fault> {
        let state = self.state();
        let rows = state.rows.range(keys.start.to_vec()..keys.end.to_vec());
        let rows = rows.map(|(key, value)| (key.clone(), value.clone()));
        Ok(match order {
            Order::Ascending => rows.take(limit).collect(),
            Order::Descending => rows.rev().take(limit).collect(),
        })
    }
}

impl Writer for Machine {
    fn commit(&mut self, batch: Batch) -> Result<(), engine::Fault> {
        let rows = &mut self.state().rows;
        for (key, value) in batch {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
        Ok(())
    }
}

impl Notes for Machine {
    fn get(&self, topic: &str, name: &str) -> Option<Vec<u8>> {
        self.state().notes.get(&(topic.into(), name.into())).cloned()
    }

    fn put(&self, topic: &str, name: &str, note: &[u8]) {
        let state = &mut *self.state();
        if state.dropping & 1 == 1 {
            state.dropped.push(topic.into());
        } else {
            state.notes.insert((topic.into(), name.into()), note.into());
        }
        state.dropping >>= 1;
    }

    fn remove(&self, topic: &str, name: &str) {
        self.state().notes.remove(&(topic.into(), name.into()));
    }

    fn all(&self, topic: &str) -> Vec<Vec<u8>> {
        let state = self.state();
        state.notes.iter().filter(|((it, _), _)| it == topic).map(|(_, it)| it.clone()).collect()
    }

    fn drop_older(&self, _: Duration) {}

    fn spool(&self, _: &[u8]) -> u64 {
        0
    }

    fn is_spool_empty(&self) -> bool {
        true
    }

    fn drain_spool(&self) -> Vec<u8> {
        Vec::new()
    }
}

/// Nobody else moves during a pause, so whoever waits for a lease sees it run out.
impl Watch for Machine {
    fn listen(&self, _: &[&str], _: &Cancel) -> Box<dyn Listener> {
        unreachable!("this test does not wait")
    }

    fn notify(&self) {}

    fn pause(&self, length: Duration) {
        self.state().clock.advance(length.max(Duration::from_secs(1)));
    }
}

//! Several commits that wait for a sync at once, and a power cut that keeps any parts of them.

use backend::local::StateFolder;
use backend::store::RedbStore;
use engine::traits::{Store, Writer};
use tempfile::TempDir;

use super::FLUSH_NEVER;
use super::faults::Shared;
use crate::quiet::TestClock;

struct Scene {
    machine: Shared,
    folder: TempDir,
}

impl Scene {
    fn new() -> Self {
        let scene = Self { machine: Shared::default(), folder: TempDir::new().unwrap() };
        scene.machine.0.lock().unwrap().flush_after_bytes = FLUSH_NEVER;
        scene
    }

    /// As a new process has it.
    fn store(&self) -> RedbStore {
        let folder = StateFolder::of(self.folder.path());
        RedbStore::on(Box::new(self.machine.clone()), folder, Box::new(TestClock::default()))
    }

    fn commit_unsynced(&self, key: u8) -> Box<dyn Writer> {
        let mut writer = self.store().lock(engine::limits::LOCK_WAIT).unwrap();
        writer.commit_unsynced(vec![(vec![key], Some(vec![key; 64]))]).unwrap();
        writer.unlock();
        writer
    }

    /// Each bit of `kept` is for one part of a write.
    fn cut_power(&self, mut kept: u32) {
        let survives = || {
            let survives = kept & 1 == 1;
            kept >>= 1;
            survives
        };
        let state = self.folder.path().join(".writefence/state");
        self.machine.0.lock().unwrap().cut_power(&state, survives);
    }

    fn keys(&self) -> Vec<u8> {
        let rows = self.store().snapshot().unwrap();
        (1..10).filter(|key| rows.get(&[*key]).unwrap().is_some()).collect()
    }
}

#[test]
fn a_commit_behind_a_torn_one_never_comes_back() {
    let mut outcomes = std::collections::BTreeSet::new();
    for kept in 0..1 << 6 {
        let scene = Scene::new();
        drop([1, 2].map(|key| scene.commit_unsynced(key)));
        scene.cut_power(kept);
        let mut keys = scene.keys();
        outcomes.insert(keys.clone());
        scene.commit_unsynced(3).sync().unwrap();
        keys.push(3);
        assert_eq!(scene.keys(), keys, "kept {kept:b}");
    }
    assert_eq!(Vec::from_iter(outcomes), [vec![], vec![1], vec![1, 2]]);
}

#[test]
fn a_sync_covers_all_that_its_caller_has_seen() {
    let scene = Scene::new();
    let _first = scene.commit_unsynced(1);
    scene.commit_unsynced(2).sync().unwrap();
    let _third = scene.commit_unsynced(3);
    scene.store().snapshot().unwrap().sync().unwrap();
    let _fourth = scene.commit_unsynced(4);
    scene.cut_power(0);
    assert_eq!(scene.keys(), [1, 2, 3]);
}

//! A commit that is cut off at its exchange, and a person who then edits the file.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use backend::local::StateFolder;
use backend::store::RedbStore;
use engine::traits::{Clock, Disk, Records, Store, Writer};
use shipped::{Outcome, Swap};
use tempfile::TempDir;
use writefence::{Change, Edit, Publish, Result, Workspace};

use super::faults::{Fault, Shared};
use crate::files::{Access, Files, Io, MemoryDisk};
use crate::quiet::{self, Quiet, TestClock};

const SHARED: &str = "plan.md";
const PRIVATE: &str = "own.md";
const OLD: &str = "alpha\nbeta\ngamma\n";
const NEW: &str = "alpha\nbeta\nada\n";

#[derive(Clone)]
struct Scene {
    machine: Shared,
    clock: TestClock,
    folder: Arc<TempDir>,
}

impl Scene {
    fn blank(path: &str) -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let scene = Self { machine: Shared::default(), clock: TestClock::default(), folder };
        scene.machine.0.lock().unwrap().flush_after_bytes = super::FLUSH_NEVER;
        scene.save(path, OLD);
        scene
    }

    /// The commit is killed after so many `steps`.
    fn new(path: &str, steps: usize) -> Self {
        let scene = Self::blank(path);
        let ada = scene.agent(scene.store(), scene.machine.clone());
        let view = ada.read(path).unwrap().view;
        scene.machine.0.lock().unwrap().armed = Some((Fault::Kill, steps));
        _ = ada.commit(Change::text(path, NEW).base(&view));
        drop(ada);
        assert_eq!(scene.machine.0.lock().unwrap().struck.take(), Some(Fault::Kill));
        scene
    }

    fn steps_to_exchange(path: &str) -> usize {
        (0..).find(|steps| Self::new(path, *steps).text(path) == NEW).unwrap()
    }

    fn store(&self) -> Losable {
        let folder = StateFolder::of(self.folder.path());
        Losable(RedbStore::on(Box::new(self.machine.clone()), folder, Box::new(self.clock.clone())))
    }

    fn agent(&self, store: Losable, files: impl Access + 'static) -> Workspace {
        let engine = quiet::engine("ada", store, MemoryDisk(files), Quiet);
        Workspace::over(engine.sharing(vec![SHARED.to_string()].try_into().unwrap()))
    }

    fn save(&self, path: &str, text: &str) {
        self.machine.with(|files| files.save(path, text));
    }

    fn text(&self, path: &str) -> String {
        self.machine.with(|files| files.text(path)).unwrap()
    }
}

/// The real store, which says that its lock can be lost.
struct Losable(RedbStore);

impl Store for Losable {
    fn snapshot(&self) -> Result<Box<dyn Records>, engine::Fault> {
        self.0.snapshot()
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>, engine::Fault> {
        self.0.lock(wait)
    }

    fn can_lose_lock(&self) -> bool {
        true
    }
}

/// The files, on which the commit makes its exchange after all, once so many steps are done.
#[derive(Clone)]
struct Waking {
    machine: Shared,
    staged: String,
    path: &'static str,
    progress: Arc<Mutex<(usize, Option<Outcome>)>>,
}

impl Access for Waking {
    fn with<T>(&self, work: impl FnOnce(&mut Files) -> T) -> T {
        self.machine.with(work)
    }

    fn step<T>(&self, io: Io, work: impl FnOnce(&mut Files, bool) -> Option<T>) -> Result<T> {
        let (steps_left, outcome) = &mut *self.progress.lock().unwrap();
        if *steps_left == 0 && outcome.is_none() {
            let disk = MemoryDisk(self.machine.clone());
            *outcome = Some(disk.swap(&self.staged, self.path, Swap::Exchange)?);
        }
        *steps_left = steps_left.saturating_sub(1);
        self.machine.step(io, work)
    }
}

#[test]
fn an_edit_long_after_an_unrecorded_exchange_is_an_edit_of_the_new_text() {
    let scene = Scene::new(SHARED, Scene::steps_to_exchange(SHARED));
    scene.clock.advance(Duration::from_secs(60));
    let agent = scene.agent(scene.store(), scene.machine.clone());
    agent.commit(Change::text("other.md", "this write tidies up\n")).unwrap();
    let edited = NEW.replace("ada", "by hand");
    scene.save(SHARED, &edited);
    assert_eq!(agent.read(SHARED).unwrap().content.unwrap(), edited);
}

#[test]
fn a_writer_that_lost_the_lock_harms_nothing_whenever_it_wakes() {
    for path in [SHARED, PRIVATE] {
        let (cut, mut outcomes) = (Scene::steps_to_exchange(path) - 1, Vec::new());
        for steps in 0.. {
            let scene = Scene::new(path, cut);
            scene.save(path, &OLD.replace("alpha", "by hand"));
            let machine = scene.machine.clone();
            let staged = MemoryDisk(machine.clone()).staged_names().unwrap().remove(0);
            let waking = Waking { machine, staged, path, progress: Arc::new((steps, None).into()) };
            let agent = scene.agent(scene.store(), waking.clone());
            agent.read(path).unwrap();
            let Some(outcome) = waking.progress.lock().unwrap().1 else { break };
            outcomes.push(outcome);

            let both = NEW.replace("alpha", "by hand");
            assert_eq!(agent.read(path).unwrap().content.unwrap(), both, "{path}, step {steps}");
            assert_eq!(scene.text(path), both);
        }
        assert!(outcomes.contains(&Outcome::Done) && outcomes.contains(&Outcome::Raced));
    }
}

#[test]
fn a_late_edit_that_keeps_the_size_is_found_by_its_time() {
    let scene = Scene::new(PRIVATE, Scene::steps_to_exchange(PRIVATE));
    let agent = scene.agent(scene.store(), scene.machine.clone());
    assert_eq!(agent.read(PRIVATE).unwrap().content.unwrap(), NEW);
    scene.clock.advance(Duration::from_millis(5));
    scene.machine.with(|files| {
        files.now = scene.clock.now();
        let displaced = files.open_displaced(PRIVATE).unwrap();
        files.rewrite_and_close(displaced, OLD.replace("alpha", "ALPHA").as_bytes());
    });
    assert_eq!(agent.read(PRIVATE).unwrap().content.unwrap(), NEW.replace("alpha", "ALPHA"));
}

#[test]
fn an_outside_line_that_ends_as_an_append_does_is_not_taken_for_it() {
    let cuts = |path| (0..=Scene::steps_to_exchange(path)).map(move |steps| (path, steps));
    for (path, steps) in cuts(SHARED).chain(cuts(PRIVATE)) {
        let scene = Scene::blank(path);
        let append = || {
            let change = Change::edits(path, [Edit::Append("done".into())]);
            Publish::new([change]).request_id("once")
        };
        let ada = scene.agent(scene.store(), scene.machine.clone());
        ada.read(path).unwrap();
        scene.machine.0.lock().unwrap().armed = Some((Fault::Kill, steps));
        _ = ada.publish(append());
        drop(ada);
        assert_eq!(scene.machine.0.lock().unwrap().struck.take(), Some(Fault::Kill));
        scene.save(path, &(scene.text(path) + "not done\n"));
        let ada = scene.agent(scene.store(), scene.machine.clone());
        ada.publish(append()).unwrap();
        let text = ada.read(path).unwrap().content.unwrap();
        let count = |line| text.lines().filter(|it| *it == line).count();
        assert_eq!((count("done"), count("not done")), (1, 1), "{path}, step {steps}");
    }
}

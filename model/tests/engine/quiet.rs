//! Parts of a backend that take no part in a test, and a clock that the test moves.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use engine::traits::{Attendance, Backend, Clock, Disk, Listener, Notes, Presence, Store, Tree};
use engine::traits::{TreeStatus, Watch};
use engine::{Engine, Identity};
use shipped::{Agent, Retention, SessionId, Span, Time};
use writefence::{Cancel, Result, Workspace};

/// The agent's claims outlive its handle, as those of the command line do.
pub fn agent(
    name: &str,
    store: impl Store + 'static,
    disk: impl Disk + 'static,
    watch: impl Watch + 'static,
) -> Workspace {
    Workspace::over(engine(name, store, disk, watch))
}

pub fn engine(
    name: &str,
    store: impl Store + 'static,
    disk: impl Disk + 'static,
    watch: impl Watch + 'static,
) -> Engine {
    let backend = Backend {
        store: Box::new(store),
        disk: Box::new(disk),
        tree: Box::new(Quiet),
        notes: Box::new(Quiet),
        presence: Box::new(Quiet),
        watch: Box::new(watch),
    };
    let retention = Retention { age: Span::hours(30 * 24), versions: 20 };
    Engine::new(backend, Identity::passing(Some(name)).unwrap(), retention)
}

#[derive(Clone, Default)]
pub struct TestClock(Arc<AtomicU64>);

impl TestClock {
    pub fn advance(&self, by: Duration) {
        self.0.fetch_add(Span::from(by).0, SeqCst);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        Time(self.0.load(SeqCst))
    }
}

/// It loses every note, which no invariant may depend on.
pub struct Quiet;

impl Notes for Quiet {
    fn get(&self, _: &str, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn put(&self, _: &str, _: &str, _: &[u8]) {}

    fn remove(&self, _: &str, _: &str) {}

    fn all(&self, _: &str) -> Vec<Vec<u8>> {
        Vec::new()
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

impl Tree for Quiet {
    fn status(&self) -> TreeStatus {
        unreachable!("this test runs no hook")
    }

    fn has_git(&self) -> bool {
        false
    }

    fn changed_between(&self, _: &str, _: &str) -> Result<Vec<String>, String> {
        unreachable!("this test runs no hook")
    }

    fn texts_in_git(&self, _: &str, _: &[&str]) -> Result<Vec<Option<Vec<u8>>>, String> {
        unreachable!("this test runs no hook")
    }

    fn set_copy_aside(&self, _: &Path) -> std::io::Result<Option<PathBuf>> {
        unreachable!("this test runs no hook")
    }
}

impl Presence for Quiet {
    fn attend(
        &self,
        _: &Agent,
        _: SessionId,
        _: bool,
    ) -> Result<Option<Attendance>, engine::Fault> {
        Ok(Some(Box::new(())))
    }

    fn is_dead(&self, _: SessionId) -> bool {
        false
    }

    fn agents(&self) -> Vec<Agent> {
        Vec::new()
    }
}

impl Watch for Quiet {
    fn listen(&self, _: &[&str], _: &Cancel) -> Box<dyn Listener> {
        unreachable!("this test does not wait")
    }

    fn notify(&self) {}

    fn pause(&self, _: Duration) {}
}

//! Syncs of one file by several threads, which share one where they can.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use engine::lock;
use redb::{BackendError, StorageBackend};

pub struct Syncer {
    pub file: Box<dyn StorageBackend>,
    begun: AtomicU64,
    /// `None` once one has failed. The kernel tells only one thread of that, and only once.
    finished: Mutex<Option<u64>>,
}

impl Syncer {
    pub fn new(file: Box<dyn StorageBackend>) -> Self {
        Self { file, begun: AtomicU64::new(0), finished: Mutex::new(Some(0)) }
    }

    /// Returns when a sync has finished that began after this call did.
    pub fn sync(&self) -> Result<(), BackendError> {
        let before = self.begun.load(Ordering::SeqCst);
        let mut finished = lock(&self.finished);
        if finished.ok_or_else(|| io::Error::other("an earlier sync failed"))? <= before {
            let number = self.begun.fetch_add(1, Ordering::SeqCst) + 1;
            *finished = None;
            self.file.sync_data()?;
            *finished = Some(number);
        }
        Ok(())
    }
}

//! The workspace's write lock.
//!
//! It is on the root folder itself. The state folder can be removed under running
//! processes, and a lock file in there would then have two holders.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use engine::{Fault, FaultKind};

/// Threads that wait for the lock, counting those whose caller has given up.
const MOST_WAITERS: usize = 256;
const WAITER_STACK_BYTES: usize = 64 * 1024;

static WAITERS: AtomicUsize = AtomicUsize::new(0);

pub struct RootLock(File);

fn cannot_lock(root: &Path) -> impl Fn(io::Error) -> Fault + Copy {
    move |error| Fault::io(format!("lock {}", root.display()), error)
}

impl RootLock {
    pub fn take(root: &Path, wait: Duration) -> Result<Self, Fault> {
        let failed = cannot_lock(root);
        // A descriptor of its own makes the lock exclude other threads too.
        let folder = File::open(root).map_err(failed)?;
        match folder.try_lock() {
            Ok(()) => Ok(Self(folder)),
            Err(TryLockError::Error(error)) => Err(failed(error)),
            Err(TryLockError::WouldBlock) => {
                Self::wait_for(folder, wait).map_err(failed)?.ok_or_else(|| {
                    let detail = "Another process has kept the store locked. It may be suspended.";
                    Fault::new(FaultKind::Unavailable, detail)
                })
            }
        }
    }

    pub fn take_if_free(root: &Path) -> Result<Option<Self>, Fault> {
        File::open(root).and_then(Self::try_on).map_err(cannot_lock(root))
    }

    /// `None` if another has it.
    pub fn try_on(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Fails if a second holder is let in.
    pub fn check(&self, root: &Path) -> Result<(), Fault> {
        match File::open(root).map(|second| second.try_lock()) {
            Ok(Ok(())) => Err(super::file_systems::unfit(root, "its locks exclude nobody")),
            _ => Ok(()),
        }
    }

    /// `flock` has no timeout, so a thread waits in our place. Polling would leave the lock idle.
    fn wait_for(folder: File, wait: Duration) -> io::Result<Option<Self>> {
        if WAITERS.load(Ordering::Relaxed) >= MOST_WAITERS {
            return Ok(None);
        }
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().stack_size(WAITER_STACK_BYTES).spawn(move || {
            WAITERS.fetch_add(1, Ordering::Relaxed);
            let locked = rustix::io::retry_on_intr(|| {
                rustix::fs::flock(&folder, rustix::fs::FlockOperation::LockExclusive)
            });
            WAITERS.fetch_sub(1, Ordering::Relaxed);
            _ = sender.send(locked.map(|()| Self(folder)));
        })?;
        Ok(receiver.recv_timeout(wait).ok().transpose()?)
    }
}

impl Drop for RootLock {
    /// Closing is not enough: a child that is being spawned holds a copy of the descriptor.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

//! The one thread that drives all sockets, and a wait that any other thread can use.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use std::{future, io, thread};

use engine::lock;
use tokio::runtime::{Builder, Handle};

pub fn runtime() -> io::Result<Handle> {
    static RUNNING: Mutex<Option<Handle>> = Mutex::new(None);
    let mut running = lock(&RUNNING);
    if let Some(handle) = &*running {
        return Ok(handle.clone());
    }
    // It is built on its own thread: dropping one on a caller's async thread would panic.
    let (sender, built) = std::sync::mpsc::channel();
    thread::Builder::new().name("writefence-pg".into()).spawn(move || {
        match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                _ = sender.send(Ok(runtime.handle().clone()));
                runtime.block_on(future::pending::<()>());
            }
            Err(error) => _ = sender.send(Err(error)),
        }
    })?;
    Ok(running.insert(built.recv().map_err(io::Error::other)??).clone())
}

struct Unpark(thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// `None` after `limit`. It enters no runtime, so the caller may be inside one.
pub fn wait<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let (start, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
    // The budget of a caller's task would never be refilled while we block it.
    let mut work = pin!(tokio::task::unconstrained(work));
    loop {
        if let Poll::Ready(done) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(done);
        }
        thread::park_timeout(limit.checked_sub(start.elapsed())?);
    }
}

/// Sends a request, which its first poll does, and leaves the answer unread.
pub fn send(request: impl Future) {
    _ = pin!(request).poll(&mut Context::from_waker(Waker::noop()));
}

//! Waking on `NOTIFY` for what happens in the store, and on file events for what happens here.

use std::sync::{Arc, atomic::Ordering};
use std::time::Duration;

use super::attendant::Attendant;
use crate::api::Cancel;
use crate::local::FolderWatch;
use crate::seams::{Listener, Watch};

/// The server announces no session's end, so who waits for a death has to look.
const LOOK_FOR_DEATHS: Duration = Duration::from_millis(250);

pub struct Notifications {
    pub attendant: Arc<Attendant>,
    pub files: FolderWatch,
}

struct Impatient(Box<dyn Listener>);

impl Listener for Impatient {
    fn sleep(&mut self, longest: Duration) {
        self.0.sleep(longest.min(LOOK_FOR_DEATHS));
    }
}

impl Watch for Notifications {
    fn listen(&self, paths: &[&str], cancel: &Cancel) -> Box<dyn Listener> {
        let (listener, wake) = self.files.listen_with_waker(paths, cancel);
        self.attendant.wake_at_bell(&wake);
        if paths.is_empty() { Box::new(Impatient(listener)) } else { listener }
    }

    /// Only the holder of the write lock rings.
    fn ring(&self) {
        self.attendant.database.has_news.store(true, Ordering::Relaxed);
    }

    fn pause(&self, length: Duration) {
        self.files.pause(length);
    }
}

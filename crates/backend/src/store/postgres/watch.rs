//! Waking on `NOTIFY` for what happens in the store, and on file events for what happens here.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use engine::api::Cancel;
use engine::traits::{Listener, Watch};

use super::presence_connection::PresenceConnection;
use crate::local::FolderWatch;

/// The server announces no session's end, so who waits for a death has to look.
const POLL_FOR_DEATHS: Duration = Duration::from_millis(250);

pub struct Notifications {
    pub presence_connection: Arc<PresenceConnection>,
    pub files: FolderWatch,
}

struct Impatient(Box<dyn Listener>);

impl Listener for Impatient {
    fn sleep(&mut self, longest: Duration) {
        self.0.sleep(longest.min(POLL_FOR_DEATHS));
    }
}

impl Watch for Notifications {
    fn listen(&self, paths: &[&str], cancel: &Cancel) -> Box<dyn Listener> {
        let (listener, wake) = self.files.listen_with_waker(paths, cancel);
        self.presence_connection.wake_on_notification(&wake);
        if paths.is_empty() { Box::new(Impatient(listener)) } else { listener }
    }

    /// Only the holder of the write lock rings.
    fn notify(&self) {
        self.presence_connection.database.has_news.store(true, Ordering::Relaxed);
    }

    fn pause(&self, length: Duration) {
        self.files.pause(length);
    }
}

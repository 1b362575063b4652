//! Closing removed files in the background. The last close frees their blocks, which on a disk
//! that discards takes as long as a sync.

use std::sync::{LazyLock, mpsc};
use std::{fs::File, thread};

const QUEUED_FILES: usize = 16;

static CLOSER: LazyLock<mpsc::SyncSender<File>> = LazyLock::new(|| {
    let (sender, files) = mpsc::sync_channel(QUEUED_FILES);
    _ = thread::Builder::new().spawn(move || files.into_iter().for_each(drop));
    sender
});

/// If the queue is full, or there is no thread, the file is closed here.
pub fn close_later(file: File) {
    _ = CLOSER.try_send(file);
}

//! How far the journal is known to be synced. Without that, damage to its end looks like a crash.
//!
//! The mark itself is never synced, so it can be behind the journal but not ahead of it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Each is a number, and then the same mixed with the journal's salt.
const SYNCED_AT: u64 = 0;
const LOST_AT: u64 = 16;

pub struct Mark {
    file: Option<File>,
    salt: u64,
}

impl Mark {
    pub fn open(path: &Path, salt: u64) -> Self {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        Self { file: file.or_else(|_| File::open(path)).ok(), salt }
    }

    /// The number of a frame.
    pub fn synced(&self) -> Option<u64> {
        self.read(SYNCED_AT)
    }

    pub fn note_synced(&self, frame: u64) {
        self.write(SYNCED_AT, frame);
    }

    /// How many synced frames were found missing.
    pub fn lost(&self) -> u64 {
        self.read(LOST_AT).unwrap_or(0)
    }

    pub fn note_lost(&self, frames: u64) {
        self.write(LOST_AT, frames);
    }

    fn read(&self, offset: u64) -> Option<u64> {
        let mut words = [[0; 8]; 2];
        self.file.as_ref()?.read_exact_at(words.as_flattened_mut(), offset).ok()?;
        let [number, check] = words.map(u64::from_be_bytes);
        (number ^ self.salt == check).then_some(number)
    }

    fn write(&self, offset: u64, number: u64) {
        let words = [number, number ^ self.salt].map(u64::to_be_bytes);
        _ = self.file.as_ref().map(|it| it.write_all_at(words.as_flattened(), offset));
    }
}

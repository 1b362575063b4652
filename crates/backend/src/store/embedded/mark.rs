//! How far the journal is known to be synced. It spares others a sync, and without it, damage to the
//! journal's end looks like a crash.
//!
//! It is written without the lock and never synced, so it can be behind the journal but not ahead.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::journal::FrameId;

/// Each is a number, the same mixed with the journal's salt, and a frame's checksum or zeros.
const SYNCED_AT: u64 = 0;
const LOST_AT: u64 = 32;

pub struct Mark {
    file: Option<File>,
    salt: u64,
}

impl Mark {
    pub fn open(path: &Path, salt: u64) -> Self {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        Self { file: file.or_else(|_| File::open(path)).ok(), salt }
    }

    pub fn synced(&self) -> Option<FrameId> {
        self.read(SYNCED_AT)
    }

    pub fn note_synced(&self, frame: FrameId) {
        self.write(SYNCED_AT, frame);
    }

    /// How many synced frames were found missing.
    pub fn lost(&self) -> u64 {
        self.read(LOST_AT).map_or(0, |it| it.number)
    }

    pub fn note_lost(&self, frames: u64) {
        self.write(LOST_AT, FrameId { number: frames, ..FrameId::default() });
    }

    fn read(&self, offset: u64) -> Option<FrameId> {
        let mut halves = [[0; 16]; 2];
        self.file.as_ref()?.read_exact_at(halves.as_flattened_mut(), offset).ok()?;
        let (numbers, checksum) = (u128::from_be_bytes(halves[0]), halves[1]);
        let number = (numbers >> 64) as u64;
        (number ^ self.salt == numbers as u64).then_some(FrameId { number, checksum })
    }

    fn write(&self, offset: u64, FrameId { number, checksum }: FrameId) {
        let bytes = [&number.to_be_bytes()[..], &(number ^ self.salt).to_be_bytes(), &checksum];
        _ = self.file.as_ref().map(|it| it.write_all_at(&bytes.concat(), offset));
    }
}

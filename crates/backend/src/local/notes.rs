//! Unsynced notes, as small files in the state folder.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use engine::traits::Notes;

use super::StateFolder;

const NOTES: &str = "seen";
const SPOOL: &str = "spool";

pub struct NoteFiles(pub StateFolder);

/// A note is written over the last one, whose tail may remain: ext4 flushes a file that was
/// truncated and rewritten.
fn first_line(file: &Path) -> Option<Vec<u8>> {
    let mut note = fs::read(file).ok()?;
    note.truncate(memchr::memchr(b'\n', &note)?);
    Some(note)
}

impl Notes for NoteFiles {
    fn get(&self, topic: &str, name: &str) -> Option<Vec<u8>> {
        first_line(&self.0.join(&format!("{NOTES}/{topic}/{name}")))
    }

    fn put(&self, topic: &str, name: &str, note: &[u8]) {
        let folder = format!("{NOTES}/{topic}");
        let path = self.0.join(&folder).join(name);
        let open = || File::options().write(true).create(true).truncate(false).open(&path);
        _ = self
            .0
            .within(&folder, open)
            .and_then(|mut file| file.write_all(&[note, b"\n"].concat()));
    }

    fn remove(&self, topic: &str, name: &str) {
        _ = fs::remove_file(self.0.join(&format!("{NOTES}/{topic}/{name}")));
    }

    fn all(&self, topic: &str) -> Vec<Vec<u8>> {
        let notes = self.0.entries(&format!("{NOTES}/{topic}"));
        notes.filter_map(|note| first_line(&note.path())).collect()
    }

    fn drop_older(&self, age: Duration) {
        for topic in self.0.entries(NOTES) {
            for note in fs::read_dir(topic.path()).into_iter().flatten().flatten() {
                let written = note.metadata().and_then(|note| note.modified());
                if written.is_ok_and(|written| written.elapsed().is_ok_and(|since| since > age)) {
                    _ = fs::remove_file(note.path());
                }
            }
            _ = fs::remove_dir(topic.path());
        }
    }

    fn spool(&self, line: &[u8]) -> u64 {
        let file = File::options().append(true).create(true).open(self.0.join(SPOOL));
        let size =
            file.and_then(|mut file| file.write_all(line).and_then(|()| file.stream_position()));
        size.unwrap_or(0)
    }

    fn is_spool_empty(&self) -> bool {
        !self.0.join(SPOOL).exists()
    }

    fn drain_spool(&self) -> Vec<u8> {
        let (spool, draining) = (self.0.join(SPOOL), self.0.join("spool.draining"));
        if fs::rename(spool, &draining).is_err() {
            return Vec::new();
        }
        let lines = fs::read(&draining).unwrap_or_default();
        _ = fs::remove_file(draining);
        lines
    }
}

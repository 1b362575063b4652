//! One machine whose every I/O step, on the files or in the real store, can be made to fail.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use backend::store::Medium;
use redb::backends::FileBackend;
use redb::{BackendError, Builder, Database, DatabaseError, StorageBackend};
use writefence::{Reason, Refusal, Result};

use crate::files::{Access, Files, Io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The one step fails.
    IoError,
    /// A sync takes effect, and then reports an error.
    LandsYetFails,
    /// Every write fails from here until the disk is healed.
    FullDisk,
    /// Nothing more happens. What was written stays.
    Kill,
    /// Nothing more happens. Of what was not synced, any part may be lost.
    PowerCut,
}

pub const FAULTS: [Fault; 5] =
    [Fault::IoError, Fault::LandsYetFails, Fault::FullDisk, Fault::Kill, Fault::PowerCut];

/// A write to one of the store's files that has not been synced.
struct Unsynced {
    is_journal: bool,
    offset: u64,
    old: Vec<u8>,
    new: Vec<u8>,
}

#[derive(Default)]
pub struct Machine {
    pub files: Files,
    pub flush_after_bytes: u64,
    pub steps: usize,
    /// The fault to strike, and the steps that succeed before it.
    pub armed: Option<(Fault, usize)>,
    pub struck: Option<Fault>,
    unsynced: Vec<Unsynced>,
}

impl Machine {
    /// Whether the step takes effect, and whether it reports success.
    fn step(&mut self, io: Io) -> (bool, bool) {
        self.steps += 1;
        let strikes = self
            .armed
            .take_if(|(_, before)| before.checked_sub(1).map(|left| *before = left).is_none());
        self.struck = self.struck.or(strikes.map(|(fault, _)| fault));
        match self.struck {
            Some(Fault::LandsYetFails) if strikes.is_some() => (io == Io::Sync, false),
            Some(Fault::IoError) if strikes.is_some() => (false, false),
            Some(Fault::FullDisk) if io != Io::Read => (false, false),
            Some(Fault::Kill | Fault::PowerCut) => (false, false),
            _ => (true, true),
        }
    }

    pub fn cut_power(&mut self, state: &Path, mut survives: impl FnMut() -> bool) {
        self.files.cut_power(&mut survives);
        let open = |name| File::options().write(true).open(state.join(name)).unwrap();
        let files = [open("store.redb"), open("store.journal")];
        let put = |write: &Unsynced, bytes: &[u8]| {
            let file = &files[usize::from(write.is_journal)];
            if write.offset < file.metadata().unwrap().len() {
                file.write_all_at(bytes, write.offset).unwrap();
            }
        };
        let unsynced = std::mem::take(&mut self.unsynced);
        unsynced.iter().rev().for_each(|write| put(write, &write.old));
        unsynced.iter().filter(|_| survives()).for_each(|write| put(write, &write.new));
    }
}

#[derive(Clone, Default)]
pub struct Shared(pub Arc<Mutex<Machine>>);

impl Access for Shared {
    fn with<T>(&self, work: impl FnOnce(&mut Files) -> T) -> T {
        work(&mut self.0.lock().unwrap().files)
    }

    fn step<T>(&self, io: Io, work: impl FnOnce(&mut Files, bool) -> Option<T>) -> Result<T> {
        let mut machine = self.0.lock().unwrap();
        let is_dead = matches!(machine.struck, Some(Fault::Kill | Fault::PowerCut));
        let (takes_effect, succeeds) = machine.step(io);
        let done = if is_dead { None } else { work(&mut machine.files, takes_effect) };
        done.filter(|_| succeeds).ok_or_else(|| Refusal::new(Reason::IoError, "An injected fault."))
    }
}

/// The real file backend and its real locks. Syncs are only noted, which keeps the runs quick.
struct Backend {
    is_journal: bool,
    file: FileBackend,
    machine: Shared,
}

impl Medium for Shared {
    fn database(&self, builder: &Builder, path: &Path) -> Result<Database, DatabaseError> {
        let file = FileBackend::new(File::options().read(true).write(true).open(path).unwrap());
        builder.create_with_backend(Backend { is_journal: false, file, machine: self.clone() })
    }

    fn journal(&self, file: File) -> Box<dyn StorageBackend> {
        Box::new(Backend { is_journal: true, file: FileBackend::new(file), machine: self.clone() })
    }

    fn flush_after_bytes(&self) -> u64 {
        self.0.lock().unwrap().flush_after_bytes
    }
}

impl Backend {
    fn step(
        &self,
        io: Io,
        work: impl FnOnce(&mut Machine) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        let mut machine = self.machine.0.lock().unwrap();
        let (takes_effect, succeeds) = machine.step(io);
        if takes_effect {
            work(&mut machine)?;
        }
        if succeeds { Ok(()) } else { Err(BackendError::Io(io::Error::other("an injected fault"))) }
    }
}

impl std::fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file.fmt(formatter)
    }
}

macro_rules! real_locks {
    ($($method:ident -> $answer:ty,)*) => {$(
        fn $method(&self, start: Bound<u64>, end: Bound<u64>) -> Result<$answer, BackendError> {
            self.file.$method(start, end)
        }
    )*};
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.step(Io::Read, |_| self.file.read(offset, out))
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.step(Io::Write, |_| self.file.set_len(length))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.step(Io::Sync, |machine| {
            machine.unsynced.retain(|write| write.is_journal != self.is_journal);
            Ok(())
        })
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.step(Io::Write, |machine| {
            let mut old = vec![0; data.len()];
            self.file.read(offset, &mut old)?;
            // A write can tear, so each half survives or not on its own.
            let half = data.len() / 2;
            for part in [0..half, half..data.len()] {
                let (offset, old, new) =
                    (offset + part.start as u64, old[part.clone()].into(), data[part].into());
                machine.unsynced.push(Unsynced { is_journal: self.is_journal, offset, old, new });
            }
            self.file.write(offset, data)
        })
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }

    real_locks! {
        try_lock_range -> bool,
        try_lock_shared_range -> bool,
        lock_range -> (),
        lock_shared_range -> (),
        unlock_range -> (),
        query_lock_range -> bool,
    }
}

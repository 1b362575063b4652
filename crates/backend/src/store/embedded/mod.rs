//! The default store: a redb database and a short journal, which any number of processes share.

mod files;
mod journal;
mod mark;
mod panics;
mod rows;
mod syncer;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use engine::traits::{Batch, Clock, Order, Records, Row, Store, Writer};
use engine::{Fault, FaultKind, limits, lock};
use protocol::{Time, Uptime};
use redb::{BackendError, ReadOnlyDatabase, ReadableDatabase, ReadableTableMetadata};

use crate::local::{RootLock, StateFolder, file_systems};
use crate::os;
use files::{FileId, Files, RECORDS, RealFiles};
use journal::{FrameId, Journal, Position};
use mark::Mark;
use panics::caught;
use rows::Rows;

pub use files::Medium;
pub use panics::silence_caught_panics;

pub struct RedbStore(Arc<Shared>);

struct Shared {
    files: Files,
    clock: Box<dyn Clock>,
    open: Mutex<Option<Arc<Handle>>>,
    /// Whether the folder is on a remote file system, once its locks have been seen to work.
    is_remote: OnceLock<bool>,
}

/// The database is opened for writing only to flush the journal into it.
struct Handle {
    file: FileId,
    database: ReadOnlyDatabase,
    journal: Mutex<Journal>,
    mark: Mark,
}

impl RedbStore {
    pub fn new(folder: StateFolder, clock: Box<dyn Clock>) -> Self {
        Self::on(Box::new(RealFiles), folder, clock)
    }

    pub fn on(medium: Box<dyn Medium>, folder: StateFolder, clock: Box<dyn Clock>) -> Self {
        Self(Arc::new(Shared {
            files: Files::new(folder, medium),
            clock,
            open: Mutex::new(None),
            is_remote: OnceLock::new(),
        }))
    }

    pub fn is_in(folder: &StateFolder) -> bool {
        folder.join(files::DATABASE).exists()
    }

    pub fn set_aside(folder: &StateFolder) -> io::Result<()> {
        files::set_aside(folder)
    }

    fn locked(&self, wait: Duration) -> Result<Transaction, Fault> {
        self.under(RootLock::take(self.0.files.folder.root(), wait)?)
    }

    fn under(&self, lock: RootLock) -> Result<Transaction, Fault> {
        let (folder, root) = (&self.0.files.folder, self.0.files.folder.root());
        if self.0.is_remote.get().is_none() {
            lock.check(root)?;
        }
        let is_remote =
            *self.0.is_remote.get_or_init(|| File::open(root).is_ok_and(file_systems::is_remote));
        if is_remote {
            self.0.guarded(|| Ok(folder.create_if_missing()?))?;
        }
        file_systems::take_tenancy(folder, is_remote)?;
        let handle = self.0.guarded(|| self.0.handle_or_mend())?;
        let transaction = Transaction::begin(&self.0, handle, Some(lock))?;
        self.0.guarded(|| transaction.handle.marked_journal().settle().map_err(backend_error))?;
        Ok(transaction)
    }
}

impl Store for RedbStore {
    fn snapshot(&self) -> Result<Box<dyn Records>, Fault> {
        let handle = match caught(|| self.0.handle()) {
            Ok(Ok(Some(handle))) => handle,
            _ => self.locked(limits::LOCK_WAIT)?.handle,
        };
        Ok(Box::new(Transaction::begin(&self.0, handle, None)?))
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>, Fault> {
        Ok(Box::new(self.locked(wait)?))
    }

    fn lock_if_free(&self, _: Duration) -> Result<Option<Box<dyn Writer>>, Fault> {
        let lock = RootLock::take_if_free(self.0.files.folder.root())?;
        lock.map(|lock| Ok(Box::new(self.under(lock)?) as _)).transpose()
    }

    fn exists(&self) -> bool {
        !matches!(self.0.files.id(), Ok(None))
    }

    fn examine(&self) -> Result<(), Fault> {
        let locked = self.locked(limits::LOCK_WAIT)?;
        // To check its pages, redb opens the file for writing.
        if !self.is_read_only() {
            self.0.guarded(|| self.0.files.check_pages())?;
        }
        match locked.handle.mark.lost() {
            0 => Ok(()),
            lost => Err(Fault::damaged(format!(
                "the end of its journal was unreadable, and {lost} of its commits are lost. Your \
                 files are intact, and work goes on. Remove {} to accept that",
                self.0.files.mark.display()
            ))),
        }
    }

    fn scrub(&self) -> Result<(), Fault> {
        let mut transaction = self.locked(limits::LOCK_WAIT)?;
        transaction.flush(true)?;
        self.0.guarded(|| self.0.files.rewrite())
    }

    fn is_read_only(&self) -> bool {
        file_systems::is_read_only(&self.0.files.folder.join(""))
    }

    fn compact(&self) {
        _ = self.locked(limits::LOCK_WAIT).and_then(|mut transaction| transaction.flush(true));
    }
}

impl Shared {
    fn open(&self) -> MutexGuard<'_, Option<Arc<Handle>>> {
        lock(&self.open)
    }

    /// `None` if there is no store.
    fn handle(&self) -> Result<Option<Arc<Handle>>, redb::Error> {
        let Some(file) = self.files.id()? else { return Ok(None) };
        if let Some(handle) = self.open().clone().filter(|handle| handle.file == file) {
            return Ok(Some(handle));
        }
        let database = self.files.open_database()?;
        let position = files::position(&database.begin_read()?)?;
        let (journal, mark) =
            (self.files.open_journal(position)?, Mark::open(&self.files.mark, position.salt));
        let handle = Arc::new(Handle { file, database, journal: Mutex::new(journal), mark });
        handle.check_journal()?;
        // If the store was replaced meanwhile, the two files may not belong together.
        let is_one_store = self.files.id()? == Some(file);
        Ok(is_one_store.then(|| self.open().insert(handle).clone()))
    }

    /// Needs the write lock.
    fn handle_or_mend(&self) -> Result<Arc<Handle>, redb::Error> {
        match self.handle() {
            Ok(Some(handle)) => return Ok(handle),
            Err(redb::Error::RepairAborted) => self.files.repair()?,
            Err(error) if self.files.id()?.is_some() => return Err(error),
            Ok(None) | Err(_) => self.files.create()?,
        }
        Ok(self.handle()?.ok_or_else(|| io::Error::other("it was removed while in use"))?)
    }

    /// redb may panic on a damaged file, and a handle is useless after an I/O error.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T, Fault> {
        let error = match caught(work) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => Some(error),
            Err(_) => None,
        };
        let broken = self.open().take();
        _ = caught(|| drop(broken));
        let root = self.files.folder.root();
        if let Some(redb::Error::Io(cause)) = &error {
            if file_systems::is_read_only(&self.files.folder.join("")) {
                let root = root.display();
                let detail =
                    format!("Nothing can be saved in {root}, which is read-only: {cause}.");
                return Err(Fault::new(FaultKind::Io, detail));
            }
            if os::is_unsupported(cause) {
                return Err(file_systems::unfit(root, "it cannot sync a file"));
            }
        }
        Err(store_fault(&self.files.database, error))
    }
}

impl Handle {
    fn journal(&self) -> MutexGuard<'_, Journal> {
        lock(&self.journal)
    }

    /// The journal, once it has heard what others have synced.
    fn marked_journal(&self) -> MutexGuard<'_, Journal> {
        let mut journal = self.journal();
        self.mark.synced().inspect(|frame| journal.note_synced(*frame));
        journal
    }

    /// Makes the frames up to this number durable, unless another has. The last may be one's `own`.
    fn sync(
        &self,
        number: u64,
        mut own: Option<FrameId>,
        has_lock: bool,
    ) -> Result<(), BackendError> {
        if !self.journal().is_deferred(number) {
            return Ok(());
        }
        // The mark may name a frame that has come since.
        let mark = self.mark.synced();
        let mut journal = self.journal();
        journal.catch_up()?;
        mark.inspect(|frame| journal.note_synced(*frame));
        if !journal.is_deferred(number) {
            return Ok(());
        } else if has_lock && journal.rewrite_those_in_doubt().is_ok() {
            own = Some(journal.last);
        }
        let syncer = journal.syncer.clone();
        drop(journal);
        syncer.sync()?;
        let mut journal = self.journal();
        journal.synced_here = journal.synced_here.max(number);
        // Only who has written all those in doubt again knows that the sync had them.
        if let Some(own) = own {
            self.mark.note_synced(own);
            journal.note_synced(own);
        }
        Ok(())
    }

    /// Frames beyond a gap are a race with a writer if reading on closes the gap.
    fn check_journal(&self) -> Result<(), redb::Error> {
        let synced = self.mark.synced().map(|frame| frame.number);
        let stopped_at = self.rows()?.last;
        if synced != Some(stopped_at) && self.journal().has_later_frame().map_err(backend_error)? {
            if self.rows()?.last == stopped_at {
                return Err(redb::Error::Corrupted("a commit in its journal is unreadable".into()));
            }
        } else if let Some(synced) = synced.filter(|it| *it > stopped_at) {
            self.mark.note_lost(synced - stopped_at);
        }
        Ok(())
    }

    /// The journal is read first. If the database has not moved on by the time that is done,
    /// nobody has started the journal again under us.
    fn rows(&self) -> Result<Rows, redb::Error> {
        let mut journal = self.journal();
        loop {
            journal.catch_up().map_err(backend_error)?;
            let transaction = self.database.begin_read()?;
            let position = files::position(&transaction)?;
            if position == journal.position {
                return Ok(Rows {
                    table: transaction.open_table(RECORDS)?,
                    overlay: journal.overlay.clone(),
                    last: journal.last.number,
                });
            }
            journal.restart(position).map_err(backend_error)?;
        }
    }
}

/// The fields drop in order, the lock last.
struct Transaction {
    /// `None` after a fault.
    rows: Option<Rows>,
    handle: Arc<Handle>,
    store: Arc<Shared>,
    /// The number of the last frame that it has shown, and the last that it has written.
    seen: u64,
    own: Option<FrameId>,
    lock: Option<RootLock>,
}

impl Transaction {
    fn begin(
        store: &Arc<Shared>,
        handle: Arc<Handle>,
        lock: Option<RootLock>,
    ) -> Result<Self, Fault> {
        let rows = store.guarded(|| handle.rows())?;
        Ok(Self {
            seen: rows.last,
            rows: Some(rows),
            handle,
            store: store.clone(),
            own: None,
            lock,
        })
    }

    fn read<T>(&self, read: impl FnOnce(&Rows) -> Result<T, redb::Error>) -> Result<T, Fault> {
        self.store.guarded(|| read(self.rows.as_ref().ok_or(redb::Error::PreviousIo)?))
    }

    fn append(&mut self, batch: &Batch, is_deferred: bool) -> Result<(), Fault> {
        // Letting go of the overlay lets it grow in place.
        let table = self.rows.take().map(|rows| rows.table);
        let mut journal = self.handle.journal();
        self.rows = Some(self.store.guarded(|| {
            let table = table.ok_or(redb::Error::PreviousIo)?;
            journal.append(batch, is_deferred).map_err(backend_error)?;
            Ok(Rows { table, overlay: journal.overlay.clone(), last: journal.last.number })
        })?);
        (self.seen, self.own) = (journal.last.number, Some(journal.last));
        if !is_deferred {
            self.handle.mark.note_synced(journal.last);
        }
        let is_full = journal.end >= self.store.files.medium.flush_after_bytes();
        drop(journal);
        if is_full {
            // The commit stands. If the flush fails, the next commit tries again.
            _ = self.flush(false);
            self.rows = self.store.guarded(|| self.handle.rows()).ok();
        }
        Ok(())
    }

    fn flush(&mut self, compact: bool) -> Result<(), Fault> {
        self.rows = None;
        let (overlay, position) = {
            let journal = self.handle.journal();
            (journal.overlay.clone(), Position { flushed: journal.last.number, ..journal.position })
        };
        self.store.guarded(|| {
            // A store that has been removed is not worth it, and its successor must not get it.
            if self.store.files.id()? == Some(self.handle.file) {
                self.store.files.flush(&overlay, position, compact)?;
                self.handle.journal().shrink(compact).map_err(backend_error)?;
            }
            Ok(())
        })
    }
}

impl Records for Transaction {
    fn now(&self) -> Time {
        self.store.clock.now()
    }

    fn uptime(&self) -> Option<Uptime> {
        self.store.clock.uptime()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        self.read(|rows| rows.get(key))
    }

    fn scan(&self, keys: Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>, Fault> {
        self.read(|rows| rows.scan(keys, order, limit))
    }

    fn estimated_count(&self) -> u64 {
        self.read(|rows| Ok(rows.table.len()? + rows.overlay.len() as u64)).unwrap_or(0)
    }

    fn sync(&mut self) -> Result<(), Fault> {
        // Letting go of the overlay lets it grow in place.
        self.rows = None;
        let sync = || self.handle.sync(self.seen, self.own, self.lock.is_some());
        self.store.guarded(|| sync().map_err(backend_error))
    }
}

impl Writer for Transaction {
    fn commit(&mut self, batch: Batch) -> Result<(), Fault> {
        self.append(&batch, false)
    }

    fn commit_unsynced(&mut self, batch: Batch) -> Result<(), Fault> {
        self.append(&batch, true)
    }

    fn unlock(&mut self) {
        self.lock = None;
    }
}

fn backend_error(error: BackendError) -> redb::Error {
    match error {
        BackendError::Io(error) => error.into(),
        other => io::Error::other(other.to_string()).into(),
    }
}

fn store_fault(path: &Path, error: Option<redb::Error>) -> Fault {
    let cause = error.as_ref().map_or_else(|| "unreadable pages".into(), ToString::to_string);
    let is_damage = match &error {
        None | Some(redb::Error::Corrupted(_) | redb::Error::TableDoesNotExist(_)) => true,
        Some(redb::Error::Io(error)) => {
            matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
        }
        Some(_) => false,
    };
    let path = path.display();
    let detail = if is_damage {
        format!(
            "The store {path} is damaged ({cause}). Your files are intact: move the store away \
             to start a new history."
        )
    } else {
        format!("The store {path} failed: {cause}.")
    };
    Fault::new(FaultKind::Io, detail)
}

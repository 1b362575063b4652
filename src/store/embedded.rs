//! The default store: one redb file that any number of processes share.

use std::cell::OnceCell;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, time::Duration};

use redb::{CompactionMode, ConcurrencyMode, Database, ReadOnlyDatabase, ReadOnlyTable};
use redb::{ReadableDatabase, ReadableTable, Table, TableDefinition, WriteTransaction};

use super::{panics::caught, root_lock::RootLock};
use crate::api::{Reason, Refusal, Result};
use crate::limits;
use crate::local::StateFolder;
use crate::protocol::Time;
use crate::seams::{Batch, Clock, Order, Records, Row, Store, Writer};

type Bytes = &'static [u8];

const RECORDS: TableDefinition<Bytes, Bytes> = TableDefinition::new("records");
const STORE_FILE: &str = "store.redb";
const CACHE_BYTES: usize = 2 << 20;
const CLOSE_WAIT: Duration = Duration::from_millis(500);

/// Opens an existing store for writing.
type Opener = dyn Fn(&redb::Builder, &Path) -> Result<Database, redb::DatabaseError> + Send + Sync;

pub struct RedbStore(Arc<Shared>);

struct Shared {
    folder: StateFolder,
    path: PathBuf,
    clock: Box<dyn Clock>,
    opener: Box<Opener>,
    open: Mutex<Option<Arc<Handle>>>,
}

struct Handle {
    /// Device and inode, by which a store that was removed or replaced is noticed.
    file: (u64, u64),
    database: Opened,
}

/// A writable open costs syncs and needs the lock, so a process that only reads does without.
enum Opened {
    ReadOnly(ReadOnlyDatabase),
    Writable(Database),
}

impl RedbStore {
    pub fn new(folder: StateFolder, clock: Box<dyn Clock>) -> Self {
        Self::opened_by(folder, clock, Box::new(|builder, path| builder.open(path)))
    }

    /// Fault tests put their own backend under the real database.
    pub fn opened_by(folder: StateFolder, clock: Box<dyn Clock>, opener: Box<Opener>) -> Self {
        let path = folder.join(STORE_FILE);
        Self(Arc::new(Shared { folder, path, clock, opener, open: Mutex::new(None) }))
    }
}

impl Store for RedbStore {
    fn snapshot(&self) -> Result<Box<dyn Records>> {
        let handle = match self.0.readable()? {
            Some(handle) => handle,
            None => {
                let _lock = RootLock::take(self.0.folder.root(), limits::LOCK_WAIT)?;
                self.0.writable()?
            }
        };
        let table = self.0.guarded(|| {
            let transaction = match &handle.database {
                Opened::ReadOnly(database) => database.begin_read()?,
                Opened::Writable(database) => database.begin_read()?,
            };
            Ok(transaction.open_table(RECORDS)?)
        })?;
        Ok(Box::new(Snapshot { table, _handle: handle, store: self.0.clone() }))
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>> {
        let lock = RootLock::take(self.0.folder.root(), wait)?;
        let (handle, store) = (self.0.writable()?, self.0.clone());
        Ok(Box::new(Locked { transaction: OnceCell::new(), handle, store, _lock: lock }))
    }

    fn compact(&self) {
        let Ok(_lock) = RootLock::take(self.0.folder.root(), limits::LOCK_WAIT) else { return };
        // It is refused while another process reads, and nothing depends on it.
        _ = self.0.guarded(|| Ok(self.0.open_writable()?.compact(CompactionMode::Balanced)?));
    }
}

impl Drop for RedbStore {
    /// Closing writes, and would wait for a suspended writer for ever. Not closing is safe.
    fn drop(&mut self) {
        let Some(handle) = self.0.open().take() else { return };
        if matches!(handle.database, Opened::Writable(_)) {
            match RootLock::take(self.0.folder.root(), CLOSE_WAIT) {
                Ok(_lock) => _ = caught(|| drop(handle)),
                Err(_) => std::mem::forget(handle),
            }
        }
    }
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

impl Shared {
    fn open(&self) -> MutexGuard<'_, Option<Arc<Handle>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_writable(&self) -> Result<Database, redb::DatabaseError> {
        (self.opener)(&builder(), &self.path)
    }

    fn file(&self) -> Result<Option<(u64, u64)>> {
        match fs::metadata(&self.path) {
            Ok(file) => Ok(Some((file.dev(), file.ino()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Refusal::io(format!("open {}", self.path.display()), error)),
        }
    }

    fn keep(&self, file: (u64, u64), database: Opened) -> Arc<Handle> {
        let handle = Arc::new(Handle { file, database });
        let _replaced = self.open().replace(handle.clone());
        handle
    }

    /// `None` if the store has to be created or repaired first, which takes the lock.
    fn readable(&self) -> Result<Option<Arc<Handle>>> {
        let Some(file) = self.file()? else { return Ok(None) };
        if let Some(handle) = self.open().clone().filter(|handle| handle.file == file) {
            return Ok(Some(handle));
        }
        let opened = caught(|| builder().open_read_only(&self.path));
        Ok(opened.ok().and_then(Result::ok).map(|db| self.keep(file, Opened::ReadOnly(db))))
    }

    /// Needs the root lock.
    fn writable(&self) -> Result<Arc<Handle>> {
        let Some(file) = self.file()? else { return self.create() };
        let usable = |handle: &Arc<Handle>| {
            handle.file == file && matches!(handle.database, Opened::Writable(_))
        };
        if let Some(handle) = self.open().clone().filter(usable) {
            return Ok(handle);
        }
        let database = self.guarded(|| Ok(self.open_writable()?))?;
        Ok(self.keep(file, Opened::Writable(database)))
    }

    /// The store appears under its name only when it is whole.
    fn create(&self) -> Result<Arc<Handle>> {
        let failed =
            |error: io::Error| Refusal::io(format!("create {}", self.path.display()), error);
        self.folder.create().map_err(failed)?;
        let draft = self.path.with_extension("new");
        _ = fs::remove_file(&draft);
        let database = self.guarded(|| {
            let database = builder().create(&draft)?;
            let transaction = database.begin_write()?;
            transaction.open_table(RECORDS)?;
            transaction.commit()?;
            Ok(database)
        })?;
        let file = fs::metadata(&draft).map_err(failed)?;
        fs::rename(&draft, &self.path).and_then(|()| self.folder.sync()).map_err(failed)?;
        Ok(self.keep((file.dev(), file.ino()), Opened::Writable(database)))
    }

    /// redb may panic on a damaged file, and a handle is useless after an I/O error.
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
        let error = match caught(work) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => Some(error),
            Err(_) => None,
        };
        let broken = self.open().take();
        _ = caught(|| drop(broken));
        Err(store_fault(&self.path, error))
    }
}

fn store_fault(path: &Path, error: Option<redb::Error>) -> Refusal {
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
    Refusal::new(Reason::IoError, detail)
}

fn get(
    table: &impl ReadableTable<Bytes, Bytes>,
    key: &[u8],
) -> Result<Option<Vec<u8>>, redb::Error> {
    Ok(table.get(key)?.map(|value| value.value().to_vec()))
}

fn scan(
    table: &impl ReadableTable<Bytes, Bytes>,
    keys: Range<&[u8]>,
    order: Order,
    limit: usize,
) -> Result<Vec<Row>, redb::Error> {
    let mut range = table.range(keys)?;
    let rows = std::iter::from_fn(|| match order {
        Order::Ascending => range.next(),
        Order::Descending => range.next_back(),
    });
    let rows = rows
        .take(limit)
        .map(|row| row.map(|(key, value)| (key.value().to_vec(), value.value().to_vec())));
    Ok(rows.collect::<Result<_, _>>()?)
}

struct Snapshot {
    table: ReadOnlyTable<Bytes, Bytes>,
    _handle: Arc<Handle>,
    store: Arc<Shared>,
}

impl Records for Snapshot {
    fn now(&self) -> Time {
        self.store.clock.now()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.store.guarded(|| get(&self.table, key))
    }

    fn scan(&self, keys: Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>> {
        self.store.guarded(|| scan(&self.table, keys, order, limit))
    }
}

/// Reads go through a write transaction: only that is sure to see a dead writer's last commit.
/// The fields drop in order, the lock last.
struct Locked {
    transaction: OnceCell<WriteTransaction>,
    handle: Arc<Handle>,
    store: Arc<Shared>,
    _lock: RootLock,
}

impl Locked {
    fn table(&self) -> Result<Table<'_, Bytes, Bytes>, redb::Error> {
        let transaction = match (self.transaction.get(), &self.handle.database) {
            (Some(transaction), _) => transaction,
            (None, Opened::Writable(database)) => {
                let begun = database.begin_write()?;
                self.transaction.get_or_init(|| begun)
            }
            (None, Opened::ReadOnly(_)) => return Err(redb::Error::DatabaseClosed),
        };
        Ok(transaction.open_table(RECORDS)?)
    }
}

impl Records for Locked {
    fn now(&self) -> Time {
        self.store.clock.now()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.store.guarded(|| get(&self.table()?, key))
    }

    fn scan(&self, keys: Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>> {
        self.store.guarded(|| scan(&self.table()?, keys, order, limit))
    }
}

impl Writer for Locked {
    fn commit(&mut self, batch: Batch) -> Result<()> {
        self.store.guarded(|| {
            let mut table = self.table()?;
            for (key, value) in &batch {
                match value {
                    Some(value) => table.insert(key.as_slice(), value.as_slice())?,
                    None => table.remove(key.as_slice())?,
                };
            }
            Ok(())
        })?;
        let transaction = self.transaction.take();
        self.store.guarded(|| Ok(transaction.map_or(Ok(()), WriteTransaction::commit)?))
    }
}

//! The store's two files: creating, opening and repairing them, and flushing one into the other.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use redb::backends::FileBackend;
use redb::{CompactionMode, ConcurrencyMode, Database, ReadOnlyDatabase, ReadTransaction};
use redb::{ReadableDatabase, ReadableTable, StorageBackend, TableDefinition};

use super::journal::{JOURNAL_BYTES, Journal, Overlay, Position};
use crate::local::StateFolder;

pub type Bytes = &'static [u8];

pub const RECORDS: TableDefinition<Bytes, Bytes> = TableDefinition::new("records");
/// One row: the journal's salt, and the number of the last frame that is flushed in.
const POSITION: TableDefinition<u64, u64> = TableDefinition::new("journal");
pub const DATABASE: &str = "store.redb";
const JOURNAL: &str = "store.journal";
const MARK: &str = "synced";
const DRAFT: &str = "store.new";
const CACHE_BYTES: usize = 2 << 20;

/// How the files are opened for writing. Fault tests put their own backend under both.
pub trait Medium: Send + Sync {
    fn database(
        &self,
        builder: &redb::Builder,
        path: &Path,
    ) -> Result<Database, redb::DatabaseError> {
        builder.open(path)
    }

    fn journal(&self, file: File) -> Box<dyn StorageBackend> {
        Box::new(FileBackend::new(file))
    }

    /// The journal is flushed once it is this long. That leaves room for the frame that passes it.
    fn flush_after_bytes(&self) -> u64 {
        JOURNAL_BYTES as u64 / 8 * 7
    }
}

pub struct RealFiles;

impl Medium for RealFiles {}

/// Device and inode, by which a store that was removed or replaced is noticed.
pub type FileId = (u64, u64);

pub struct Files {
    pub folder: StateFolder,
    pub database: PathBuf,
    journal: PathBuf,
    pub mark: PathBuf,
    pub medium: Box<dyn Medium>,
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

pub fn position(transaction: &ReadTransaction) -> Result<Position, redb::Error> {
    let table = transaction.open_table(POSITION)?;
    let row = table.first()?.ok_or_else(|| redb::Error::Corrupted("it names no journal".into()))?;
    Ok(Position { salt: row.0.value(), flushed: row.1.value() })
}

fn write(database: &Database, overlay: &Overlay, position: Position) -> Result<(), redb::Error> {
    let transaction = database.begin_write()?;
    let mut table = transaction.open_table(RECORDS)?;
    for (key, value) in overlay {
        match value {
            Some(value) => table.insert(key.as_slice(), value.as_ref())?,
            None => table.remove(key.as_slice())?,
        };
    }
    drop(table);
    transaction.open_table(POSITION)?.insert(position.salt, position.flushed)?;
    Ok(transaction.commit()?)
}

pub fn set_aside(folder: &StateFolder) -> io::Result<()> {
    for file in [DATABASE, JOURNAL].map(|name| folder.join(name)) {
        match fs::rename(&file, file.with_added_extension("old")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

impl Files {
    pub fn new(folder: StateFolder, medium: Box<dyn Medium>) -> Self {
        Self {
            database: folder.join(DATABASE),
            journal: folder.join(JOURNAL),
            mark: folder.join(MARK),
            folder,
            medium,
        }
    }

    /// `None` if either file is gone: a removal that races a running agent can take just one.
    pub fn id(&self) -> io::Result<Option<FileId>> {
        match fs::metadata(&self.journal).and_then(|_| fs::metadata(&self.database)) {
            Ok(file) => Ok(Some((file.dev(), file.ino()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn open_database(&self) -> Result<ReadOnlyDatabase, redb::Error> {
        Ok(builder().open_read_only(&self.database)?)
    }

    pub fn open_journal(&self, position: Position) -> Result<Journal, redb::Error> {
        let file = File::options().read(true).write(true).open(&self.journal);
        let file = file.or_else(|_| File::open(&self.journal))?;
        Journal::open(self.medium.journal(file), position).map_err(super::backend_error)
    }

    /// Needs the write lock. The database appears under its name last, when all is whole.
    pub fn create(&self) -> Result<(), redb::Error> {
        self.folder.create()?;
        let draft = self.folder.join(DRAFT);
        _ = fs::remove_file(&draft);
        // Half a store is of no use to us, but it may be all that is left of a history.
        set_aside(&self.folder)?;
        let mut journal = File::create_new(&self.journal)?;
        journal.write_all(&vec![0; JOURNAL_BYTES])?;
        journal.sync_all()?;
        let database = builder().create(&draft)?;
        write(&database, &Overlay::new(), Position { salt: engine::random(), flushed: 0 })?;
        database.close()?;
        fs::rename(&draft, &self.database)?;
        Ok(self.folder.sync()?)
    }

    /// Needs the write lock, and a journal that is flushed and wiped. Readers go on with the old file.
    pub fn rewrite(&self) -> Result<(), redb::Error> {
        let draft = self.folder.join(DRAFT);
        _ = fs::remove_file(&draft);
        let (old, new) = (self.open_database()?, builder().create(&draft)?);
        let (reading, writing) = (old.begin_read()?, new.begin_write()?);
        let mut table = writing.open_table(RECORDS)?;
        for row in reading.open_table(RECORDS)?.iter()? {
            let (key, value) = row?;
            table.insert(key.value(), value.value())?;
        }
        drop(table);
        writing.commit()?;
        write(&new, &Overlay::new(), position(&reading)?)?;
        new.close()?;
        File::open(&self.journal)?.sync_all()?;
        fs::rename(&draft, &self.database)?;
        Ok(self.folder.sync()?)
    }

    /// Needs the write lock. Opening for writing mends what a crash during a flush left.
    pub fn repair(&self) -> Result<(), redb::Error> {
        Ok(self.medium.database(&builder(), &self.database)?.close()?)
    }

    /// Needs the write lock.
    pub fn check_pages(&self) -> Result<(), redb::Error> {
        Ok(self
            .medium
            .database(builder().set_check_integrity_on_open(true), &self.database)?
            .close()?)
    }

    /// Needs the write lock. Flushing twice is harmless, so it may fail at any point.
    pub fn flush(
        &self,
        overlay: &Overlay,
        position: Position,
        compact: bool,
    ) -> Result<(), redb::Error> {
        let mut database = self.medium.database(&builder(), &self.database)?;
        write(&database, overlay, position)?;
        if compact {
            // It is refused while another process reads, and nothing depends on it.
            _ = database.compact(CompactionMode::Balanced);
        }
        Ok(database.close()?)
    }
}

//! Which store a root belongs to, and which of that store's checkouts it is.
//!
//! A root that keeps its own store is checkout 0, and needs no record of that.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use engine::random;
use engine::store::{digest, encode};
use engine::traits::Mount;
use protocol::{CheckoutId, Content};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{StateFolder, roots};

const RECORD: &str = "checkout";
/// In the main worktree: an entry for each path at which a linked one has been.
const REGISTER: &str = "worktrees";
const RECORD_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Membership {
    id: CheckoutId,
    /// Of the root. A copy of the folder has another, and is another checkout.
    inode: u64,
    /// Of this record, if the file system keeps that. Containers from one image have the same
    /// inodes, but each makes its own copy of a file that it opens for writing.
    born: Option<u64>,
    /// Where the root was mounted when this was written.
    #[serde(default)]
    mount: Option<u64>,
    /// In words, without any secret. `None` is the root's own.
    pub store: Option<String>,
    /// The id of the database's table, since the same words can lead to another.
    pub table: Option<u64>,
}

impl Membership {
    pub fn of(folder: &StateFolder) -> io::Result<Option<Self>> {
        if_there(File::open(folder.join(RECORD)))?.as_ref().map(Self::read).transpose()
    }

    /// A root that uses another's `store` joins it here, if it has not yet.
    pub fn checkout(
        folder: &StateFolder,
        store: Option<&str>,
        table: Option<u64>,
        main: Option<&StateFolder>,
    ) -> io::Result<CheckoutId> {
        let path = folder.join(RECORD);
        let writable = if_there(File::options().read(true).write(true).open(&path));
        match writable.or_else(|_| if_there(File::open(&path)))? {
            Some(record) => Self::read(&record)?.id_at(folder, &record),
            None if store.is_none() => Ok(CheckoutId(0)),
            None => {
                let predecessor = main.and_then(|main| predecessor(folder.root(), main));
                let (id, mount) = predecessor.unwrap_or((CheckoutId(random()), None));
                let draft = Self::draft(folder, (id, mount), store, table)?;
                // Of two processes that join at once, the first decides.
                match draft.persist_noclobber(path) {
                    Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => {
                        Err(lost.error)
                    }
                    _ => folder.sync().and_then(|()| Self::checkout(folder, store, table, None)),
                }
            }
        }
    }

    pub fn replace(
        folder: &StateFolder,
        id: CheckoutId,
        store: Option<&str>,
        table: Option<u64>,
    ) -> io::Result<()> {
        Self::draft(folder, (id, mount_of(folder)), store, table)?.persist(folder.join(RECORD))?;
        folder.sync()
    }

    /// Tells the main worktree which checkout is at this path, for when it is removed and added again.
    pub fn register(folder: &StateFolder, main: &StateFolder) {
        let Ok(Some(Self { id, mount, .. })) = Self::of(folder) else { return };
        let (file, entry) = (entry_for(folder.root(), main), encode(&(id, mount)));
        if fs::read(&file).ok().as_ref() != Some(&entry) {
            _ = main.within(REGISTER, || fs::write(&file, &entry));
        }
    }

    /// The checkouts of worktrees that are gone.
    pub fn removed(main: &StateFolder) -> Vec<CheckoutId> {
        let (live, entries) = (of_worktrees(main.root()), main.entries(REGISTER));
        let ids = entries.filter_map(|it| read_entry(&it.path())).map(|(id, _)| id);
        ids.filter(|id| !live.contains(id)).collect()
    }

    pub fn mount(folder: &StateFolder) -> Option<Mount> {
        Some(Mount { last: Self::of(folder).ok()??.mount, now: mount_of(folder)? })
    }

    fn read(record: &File) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(RECORD_BYTES);
        record.take(RECORD_BYTES as u64).read_to_end(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    /// The recorded id where the record was made, and one of its own for each copy.
    fn id_at(&self, folder: &StateFolder, record: &File) -> io::Result<CheckoutId> {
        if self.store.is_none() {
            return Ok(self.id);
        }
        let inode = fs::metadata(folder.root())?.ino();
        let born = birth_of(record)?.or(self.born);
        if inode == self.inode && (self.born.is_none() || born == self.born) {
            return Ok(self.id);
        }
        let copy = [self.id.0, inode, born.unwrap_or(0)].map(u64::to_be_bytes);
        Ok(CheckoutId(Content::of(Some(copy.as_flattened())).short_hash().0))
    }

    fn draft(
        folder: &StateFolder,
        (id, mount): (CheckoutId, Option<u64>),
        store: Option<&str>,
        table: Option<u64>,
    ) -> io::Result<NamedTempFile> {
        folder.create()?;
        let mut draft = NamedTempFile::new_in(folder.join(""))?;
        let (inode, born) = (fs::metadata(folder.root())?.ino(), birth_of(draft.as_file())?);
        let record = Self { id, inode, born, mount, store: store.map(Into::into), table };
        draft.write_all(&serde_json::to_vec(&record)?)?;
        crate::os::sync(draft.as_file()).map(|()| draft)
    }
}

fn entry_for(root: &Path, main: &StateFolder) -> PathBuf {
    main.join(REGISTER).join(format!("{:x}", digest(root.as_os_str().as_encoded_bytes())))
}

/// The checkout that a removed worktree at this path was, with its last mount. Not one that moved.
fn predecessor(root: &Path, main: &StateFolder) -> Option<(CheckoutId, Option<u64>)> {
    let is_worktree = || roots::linked_worktrees(root).iter().any(|it| it == root);
    read_entry(&entry_for(root, main))
        .filter(|(id, _)| is_worktree() && !of_worktrees(root).contains(id))
}

fn read_entry(file: &Path) -> Option<(CheckoutId, Option<u64>)> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn of_worktrees(root: &Path) -> Vec<CheckoutId> {
    roots::linked_worktrees(root).iter().filter_map(|it| roots::checkout_at(it)).collect()
}

/// A cloned disk has the same inodes and times, but is another device or on another machine.
fn mount_of(folder: &StateFolder) -> Option<u64> {
    Some(crate::os::boot_id()? ^ fs::metadata(folder.root()).ok()?.dev())
}

fn if_there(opened: io::Result<File>) -> io::Result<Option<File>> {
    match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// In nanoseconds. A rename keeps it.
fn birth_of(file: &File) -> io::Result<Option<u64>> {
    let born = file.metadata()?.created().ok();
    Ok(born.and_then(|it| it.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()))
}

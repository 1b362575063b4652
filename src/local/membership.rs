//! Which store a root belongs to, and which of that store's checkouts it is.
//!
//! A root that keeps its own store is checkout 0, and needs no record of that.

use std::os::unix::fs::MetadataExt;
use std::{fs, io, io::Write};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::StateFolder;
use crate::protocol::{CheckoutId, Content};

const RECORD: &str = "checkout";

#[derive(Serialize, Deserialize)]
pub struct Membership {
    id: CheckoutId,
    /// Of the root. A copy of the folder has another, and is another checkout.
    inode: u64,
    /// In words, without any secret. `None` is the root's own.
    pub store: Option<String>,
}

impl Membership {
    pub fn of(folder: &StateFolder) -> io::Result<Option<Self>> {
        match fs::read(folder.join(RECORD)) {
            Ok(record) => Ok(Some(serde_json::from_slice(&record)?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A root that uses another's `store` joins it here, if it has not yet.
    pub fn checkout(folder: &StateFolder, store: Option<&str>) -> io::Result<CheckoutId> {
        match Self::of(folder)? {
            Some(Self { id, store: None, .. }) => Ok(id),
            Some(Self { id, inode, .. }) => Ok(match fs::metadata(folder.root())?.ino() {
                now if now == inode => id,
                now => CheckoutId(
                    Content::of(Some([id.0, now].map(u64::to_be_bytes).as_flattened())).mark().0,
                ),
            }),
            None if store.is_none() => Ok(CheckoutId(0)),
            None => {
                let draft = Self::draft(folder, CheckoutId(crate::random()), store)?;
                // Of two processes that join at once, the first decides.
                match draft.persist_noclobber(folder.join(RECORD)) {
                    Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => {
                        Err(lost.error)
                    }
                    _ => folder.sync().and_then(|()| Self::checkout(folder, store)),
                }
            }
        }
    }

    pub fn replace(folder: &StateFolder, id: CheckoutId, store: Option<&str>) -> io::Result<()> {
        Self::draft(folder, id, store)?.persist(folder.join(RECORD))?;
        folder.sync()
    }

    fn draft(
        folder: &StateFolder,
        id: CheckoutId,
        store: Option<&str>,
    ) -> io::Result<NamedTempFile> {
        folder.create()?;
        let record =
            Self { id, inode: fs::metadata(folder.root())?.ino(), store: store.map(Into::into) };
        let mut draft = NamedTempFile::new_in(folder.join(""))?;
        draft.write_all(&serde_json::to_vec(&record)?)?;
        draft.as_file().sync_all().map(|()| draft)
    }
}

//! The staging folder, listed once for as long as a transaction does not add to it.

use std::rc::Rc;

use protocol::{CheckoutId, StagedFile};

use crate::Attempt;
use crate::store::{RowKey, Rows, Tag};
use crate::traits::{Disk, Latch};

pub struct Staging<'a> {
    disk: &'a dyn Disk,
    listing: Option<Rc<[StagedFile]>>,
    pub latch: Option<Latch>,
}

/// Says which late edit of a staged file is already in the history.
pub fn recovered_row(checkout: CheckoutId, name: &str) -> RowKey {
    Tag::Recovered.row().number(checkout.0).bytes(name.as_bytes())
}

impl<'a> Staging<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, listing: None, latch: None }
    }

    /// Oldest first. Under the lock, it clears away files that were never finished.
    pub fn list(&mut self, rows: &Rows) -> Attempt<Rc<[StagedFile]>> {
        if let Some(listing) = &self.listing {
            return Ok(listing.clone());
        }
        let mut files = Vec::new();
        for name in self.disk.staged_names()? {
            match StagedFile::parse(&name) {
                Some(file) => files.push(file),
                // If the lock was lost, its new holder may be writing this one.
                None if rows.is_locked() => rows.confirm().map(|()| self.disk.discard(&name))?,
                None => {}
            }
        }
        files.sort_unstable();
        Ok(self.listing.insert(files.into()).clone())
    }

    pub fn has_changed(&mut self) {
        self.listing = None;
    }

    pub fn has_lost(&mut self, file: &StagedFile) {
        let rest = |all: Rc<[StagedFile]>| all.iter().filter(|it| *it != file).copied().collect();
        self.listing = self.listing.take().map(rest);
    }
}

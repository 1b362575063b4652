//! The staging folder, listed once for as long as a transaction does not add to it.

use std::rc::Rc;

use protocol::{CheckoutId, Span, StagedFile, Time};

use crate::Attempt;
use crate::store::{RowKey, Rows, Tag};
use crate::traits::{Disk, Latch};

/// These follow the name of a staged file: for its [draft](crate::drafts), and for its flag.
const DRAFT: &str = ".part";
const FLAG: &str = ".unsynced";
/// An older draft is taken for a dead process's. A live one would only have to write it again.
const DRAFT_LIFE: Span = Span::seconds(30);

pub struct Staging<'a> {
    disk: &'a dyn Disk,
    listing: Option<Listing>,
    pub latch: Option<Latch>,
}

#[derive(Clone)]
pub struct Listing {
    /// Oldest first.
    pub files: Rc<[StagedFile]>,
    pub flagged: Rc<[StagedFile]>,
}

pub fn draft_name(file: &StagedFile) -> String {
    format!("{file}{DRAFT}")
}

pub fn draft_of(name: &str) -> Option<StagedFile> {
    StagedFile::parse(name.strip_suffix(DRAFT)?)
}

pub fn flag_name(file: &StagedFile) -> String {
    format!("{file}{FLAG}")
}

/// Says which late edit of a staged file is already in the history.
pub fn recovered_row(checkout: CheckoutId, name: &str) -> RowKey {
    Tag::Recovered.row().number(checkout.0).bytes(name.as_bytes())
}

impl<'a> Staging<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, listing: None, latch: None }
    }

    /// Under the lock, it clears away what nobody will finish.
    pub fn list(&mut self, rows: &Rows, now: Time) -> Attempt<Listing> {
        if let Some(listing) = &self.listing {
            return Ok(listing.clone());
        }
        let (mut files, mut flagged) = (Vec::new(), Vec::new());
        for name in self.disk.staged_names()? {
            if let Some(file) = StagedFile::parse(&name) {
                files.push(file);
            } else if let Some(file) = name.strip_suffix(FLAG).and_then(StagedFile::parse) {
                flagged.push(file);
            } else if rows.is_locked()
                && draft_of(&name).is_none_or(|it| now.distance(it.at) >= DRAFT_LIFE)
            {
                self.disk.discard(&name);
            }
        }
        files.sort_unstable();
        Ok(self.listing.insert(Listing { files: files.into(), flagged: flagged.into() }).clone())
    }

    pub fn has_changed(&mut self) {
        self.listing = None;
    }

    pub fn has_lost(&mut self, file: &StagedFile) {
        self.listing.iter_mut().for_each(|it| it.files = without(&it.files, file));
    }

    pub fn has_unflagged(&mut self, file: &StagedFile) {
        self.listing.iter_mut().for_each(|it| it.flagged = without(&it.flagged, file));
    }
}

fn without(files: &[StagedFile], file: &StagedFile) -> Rc<[StagedFile]> {
    files.iter().filter(|it| *it != file).copied().collect()
}

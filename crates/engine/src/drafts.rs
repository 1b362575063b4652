//! New bytes that are written and synced under a name that nothing else heeds.
//!
//! A call that finds the lock taken makes its drafts meanwhile, so that nobody waits for their syncs.

use std::cell::RefCell;
use std::collections::BTreeMap;

use protocol::{Content, FileWrite, Key, StagedFile, as_bytes};

use crate::api::{Refusal, Result};
use crate::staging::draft_name;
use crate::traits::Disk;

/// Those of one call.
#[derive(Default)]
pub struct Drafts(RefCell<BTreeMap<Key, (Recipe, StagedFile)>>);

/// All that a draft was made from.
#[derive(PartialEq, Eq)]
struct Recipe {
    content: Content,
    mode: Option<u32>,
    /// It changes with any attribute of the file that the draft is like.
    like: Option<u64>,
}

impl Recipe {
    fn of(disk: &dyn Disk, write: &FileWrite) -> Self {
        let like = disk.stat(&write.like.path).map(|it| it.digest);
        Self { content: write.new_content, mode: write.mode, like }
    }
}

impl Drafts {
    /// If it fails, staging does too, and says why.
    pub fn make(&self, disk: &dyn Disk, file: StagedFile, write: &FileWrite) {
        let recipe = Recipe::of(disk, write);
        if write_draft(disk, &file, write).is_ok() {
            self.0.borrow_mut().insert(write.key.clone(), (recipe, file));
        }
    }

    /// Gives a draft of `write` the name of `file`: the one made earlier, if that still fits.
    pub fn stage(&self, disk: &dyn Disk, file: &StagedFile, write: &FileWrite) -> Result<()> {
        let rename = |draft| disk.rename_staged(&draft_name(draft), &file.to_string());
        let mut drafts = self.0.borrow_mut();
        if let Some((recipe, draft)) = drafts.get(&write.key)
            && *recipe == Recipe::of(disk, write)
            && rename(draft)?
        {
            drafts.remove(&write.key);
            // Or a build that ran during the wait for the lock would count as newer.
            disk.renew_staged(&file.to_string());
            return Ok(());
        }
        write_draft(disk, file, write)?;
        let gone = || Refusal::io("stage a file", std::io::ErrorKind::NotFound);
        let renamed = rename(file).inspect_err(|_| disk.discard(&draft_name(file)));
        renamed?.then_some(()).ok_or_else(gone)
    }

    pub fn discard_unused(&self, disk: &dyn Disk) {
        self.0.take().values().for_each(|(_, file)| disk.discard(&draft_name(file)));
    }
}

fn write_draft(disk: &dyn Disk, file: &StagedFile, write: &FileWrite) -> Result<()> {
    let (name, bytes) = (draft_name(file), as_bytes(&write.new).unwrap_or_default());
    disk.stage(&name, bytes, &write.like.path, write.mode).inspect_err(|_| disk.discard(&name))
}

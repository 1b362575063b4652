//! Staging a file while another writer has the lock, which takes one sync of three out of the queue.
//!
//! A draft decides nothing. The write is planned again under the lock, and takes the draft only if
//! it has come to the same bytes for the same file.

use std::time::Duration;

use super::inquiry::Inquiry;
use super::landing::{Landing, new_ticket};
use super::{Engine, Mode, revisions::slice, rows::Rows, txn::Txn, write::Target};
use crate::api::{Publish, Result};
use crate::protocol::{Content, Key, Span, Time};

const PREFIX: &str = "waiting-";
/// Far longer than its writer waits for the lock.
const ABANDONED_AFTER: Span = Span::seconds(60);

pub struct Draft {
    engine: Engine,
    name: String,
    key: Key,
    content: Content,
    /// The mode and stamp of the file whose attributes it has taken.
    like: (u32, Option<u64>),
}

pub fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// `None` unless `name` is that of a draft, finished or not.
pub fn is_abandoned(name: &str, now: Time) -> Option<bool> {
    let (made, _) = name.strip_prefix(PREFIX)?.split_once('-')?;
    Some(now.distance(Time(u64::from_str_radix(made, 16).ok()?)) >= ABANDONED_AFTER)
}

impl Engine {
    /// Whatever goes wrong here is met again under the lock.
    pub(super) fn draft(&self, targets: &[Target], write: &Publish) -> Option<Draft> {
        let store = &self.seams().store;
        let [target @ Target { renamed_to: None, .. }] = targets else { return None };
        let rows = Rows::reading(store.is_locked().then(|| store.snapshot())?.ok()?);
        let foresee = |txn: &mut Txn<'_>| Ok((txn.foresee(target, write), txn.turn.now));
        let (landing, now) =
            Txn::attempt(self, rows, Mode::Glance, Duration::ZERO, &Inquiry::default(), &foresee)
                .ok()?;
        let landing = landing?;
        let (old, new) = (landing.old.as_ref()?, slice(&landing.new)?);
        let draft = Draft {
            engine: self.clone(),
            name: format!("{PREFIX}{:x}-{:x}", now.0, new_ticket()),
            like: (old.mode, self.digest_of_stamp(&landing.key)),
            key: landing.key.clone(),
            content: landing.new_content,
        };
        self.seams().disk.stage(&draft.name, new, &draft.key.path, None).ok().map(|()| draft)
    }

    fn digest_of_stamp(&self, key: &Key) -> Option<u64> {
        self.seams().disk.stamp(&key.path).map(|stamp| stamp.digest)
    }
}

impl Txn<'_> {
    /// If others write the file too, it would change before our turn came.
    fn foresee(&mut self, Target { key, change, .. }: &Target, write: &Publish) -> Option<Landing> {
        self.load_path(key).ok()?;
        let is_own = self.turn.state.artifact(key).author == self.turn.caller.agent;
        let plan = is_own.then(|| self.plan(key, change, write))?;
        self.memories.clear();
        Some(plan.ok()?.landing).filter(|landing| landing.new_content != landing.old_content)
    }
}

impl Draft {
    /// Makes it the staged file `name`, if it is what `landing` needs and is still there.
    pub fn stage_as(self, name: &str, landing: &Landing) -> Result<bool> {
        let like = |mode: u32| (mode, self.engine.digest_of_stamp(&self.key));
        let fits = (&landing.key, &landing.like) == (&self.key, &self.key)
            && landing.new_content == self.content
            && landing.old.as_ref().is_some_and(|old| like(old.mode) == self.like);
        let disk = &self.engine.seams().disk;
        // With its old time, `make` would take the file for older than what was built meanwhile.
        if !fits || !disk.touch_staged(&self.name) {
            return Ok(false);
        }
        disk.rename_staged(&self.name, name)?;
        Ok(disk.staged_stamp(name).is_some())
    }
}

impl Drop for Draft {
    /// One that was taken has left this name.
    fn drop(&mut self) {
        self.engine.seams().disk.discard(&self.name);
    }
}

//! What may have happened since the last transaction: a clock was set, or a disk was cloned.

use protocol::{CheckoutId, Retry};

use super::{Mode, Txn};
use crate::api::{Reason, Refusal};
use crate::store::{CLAIMS, JOBS, Rows, SNAPSHOTS, Tag, job_of};
use crate::traits::{Disk, Mount};
use crate::{Attempt, random};

/// The store and the root both note where the root was last mounted. Of two clones, the first to
/// come changes that in the store, and so the second finds that it is no longer that checkout.
pub(super) fn checkout(disk: &dyn Disk, rows: &mut Rows, mode: Mode) -> Attempt<CheckoutId> {
    let was = disk.checkout()?;
    let mut checkout = was;
    let Some(Mount { last, now }) = disk.mount() else { return Ok(checkout) };
    let known: Option<u64> = rows.get(&Tag::Mount.row().number(checkout.0))?;
    if (known, last) == (Some(now), Some(now)) || mode == Mode::ReadOnly {
        return Ok(checkout);
    } else if !rows.is_locked() {
        return Err(Retry::NeedsLock.into());
    } else if known.is_some_and(|known| known != now && Some(known) != last) {
        checkout = CheckoutId(random());
    }
    rows.put(Tag::Mount.row().number(checkout.0), &now);
    rows.commit()?;
    let noted = disk.note_mount(checkout);
    if checkout == was {
        // A root that cannot be written goes on as it is.
        return Ok(checkout);
    }
    let detail =
        "This folder has a clone on another disk, and is now a checkout of its own. Try again.";
    Err(noted.err().unwrap_or(Refusal::new(Reason::Busy, detail)).into())
}

impl Txn<'_> {
    pub(super) fn follow_clock(&mut self) -> Attempt<()> {
        let (clock, jump) = self.meta.clock.advance(self.now(), self.rows.uptime());
        // The reading alone is not worth a commit.
        self.meta.clock = clock;
        self.saved_meta.iter_mut().filter(|_| jump.is_none()).for_each(|it| it.clock = clock);
        let Some(jump) = jump.filter(|_| self.mode != Mode::ReadOnly) else { return Ok(()) };
        self.need_lock()?;
        self.load_under(&CLAIMS, &Tag::Claim.row())?;
        self.load_under(&SNAPSHOTS, &Tag::Snapshot.row())?;
        for (row, _) in self.rows.under(&Tag::JobByLease.row(), usize::MAX)? {
            self.load(&JOBS, &job_of(&row))?;
        }
        self.protocol.follow_clock(jump);
        self.save()
    }
}

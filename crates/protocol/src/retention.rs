//! What may be forgotten, and when.

use crate::{Guard, Key, Span, Time, Transition, Version};

/// Request ids, ended hand-offs and open writes only have to outlast a retry or a prompt.
const RETRY_WINDOW: Span = Span::hours(24);
/// Sweeping a fence voids all older views, so fences outlast any working day by far.
const FENCE_LIFE: Span = Span::hours(30 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub age: Span,
    /// The newest versions of a file stay whatever their age.
    pub versions: u64,
}

impl Transition {
    /// Whether `version`, made at `made`, is past retention. Pins are judged apart.
    pub fn is_outdated(&self, key: &Key, version: Version, made: Time, keep: Retention) -> bool {
        let newer = self.state.artifact(key).version.0.saturating_sub(version.0);
        newer >= keep.versions.max(1) && self.now.since(made) >= keep.age
    }

    /// Whether a live snapshot or an unfinished write still needs `version`.
    pub fn is_pinned(&self, key: &Key, version: Version) -> bool {
        let mut live = self.state.snapshots.values().filter(|snapshot| self.pins(snapshot));
        let named =
            live.any(|snapshot| snapshot.cut.iter().any(|(k, v)| k == key && *v == version));
        let unfinished = self.state.intents.get(key).is_some_and(|old| old.version == version);
        (named || unfinished) && self.guards(Guard::PinsHold)
    }

    /// Drops the records that have run their course.
    pub fn sweep(&mut self) {
        self.expire_claims(|_, _| true);
        let now = self.now;
        let state = &mut self.state;
        state.receipts.retain(|_, receipt| now.since(receipt.at) < RETRY_WINDOW);
        state.ended_handoffs.retain(|_, handoff| now.since(handoff.at) < RETRY_WINDOW);
        state.leases.retain(|_, lease| now < lease.deadline);
        state.open_writes.retain(|_, write| now.since(write.at) < RETRY_WINDOW);
        state.notices.retain(|_, sent| now.since(*sent) < FENCE_LIFE);
        state.snapshots.retain(|_, snapshot| snapshot.deadline.is_none_or(|end| now < end));
        for (_, fence) in state.fences.extract_if(.., |_, fence| now.since(fence.at) >= FENCE_LIFE)
        {
            state.floor = state.floor.max(fence.generation);
        }
    }
}

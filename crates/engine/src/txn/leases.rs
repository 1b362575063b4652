//! Write leases, kept in one unsynced note for each checkout: a power cut also ends the writes
//! that they cover.

use std::collections::BTreeMap;
use std::time::Duration;

use protocol::{CheckoutId, Key, Lease, Time, Transition};

use crate::limits;
use crate::store::encode;
use crate::traits::Notes;

const TOPIC: &str = "leases";

/// How long a call waits for other agents' leases. It outlasts one, with time for a late start.
pub const LEASE_WAIT: Duration = limits::WRITE_LEASE.saturating_add(Duration::from_secs(1));

fn name(checkout: CheckoutId) -> String {
    format!("{:x}", checkout.0)
}

pub fn load(notes: &dyn Notes, checkout: CheckoutId, now: Time) -> BTreeMap<Key, Lease> {
    let note = notes.get(TOPIC, &name(checkout));
    let leases = note.and_then(|note| serde_json::from_slice::<Vec<(Key, Lease)>>(&note).ok());
    // One that ends later than this is from before the clock was set back.
    let latest = now + protocol::Span::from(LEASE_WAIT);
    leases.into_iter().flatten().filter(|(_, lease)| lease.deadline <= latest).collect()
}

pub fn save(notes: &dyn Notes, checkout: CheckoutId, protocol: &Transition) {
    let leases = protocol.state.leases.iter();
    let running: Vec<_> = leases.filter(|(key, _)| protocol.lease(key).is_some()).collect();
    if running.is_empty() {
        notes.remove(TOPIC, &name(checkout));
    } else {
        notes.put(TOPIC, &name(checkout), &encode(&running));
    }
}

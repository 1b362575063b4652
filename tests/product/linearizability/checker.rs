//! Decides whether a history of reads and compare-and-set commits on one file is linearizable.
//!
//! No value is written twice, so the commits that took effect form one chain, each on the value of
//! the one before, and there is no order to search for. What is left is to give each a moment, and
//! the earliest possible moment is always the best. So the answer is exact, provided that a commit
//! starts after its caller saw its base.

use std::collections::{HashMap, HashSet};

/// The file's content at the start.
pub const FIRST: u64 = 0;
/// The end of a call that was never answered, which may take effect at any later time.
pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deed {
    Read(u64),
    Commit { base: u64, value: u64 },
    Stale { base: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub start: u64,
    pub end: u64,
    pub deed: Deed,
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// Two commits on this base both took effect.
    Fork(u64),
    /// No chain of commits leads to this value.
    FromNowhere(u64),
    /// A commit on this base was refused, yet nothing replaced it.
    NeedlessRefusal(u64),
    /// This call ended before what it reported can have happened.
    OutOfOrder(Call),
}

pub fn check(history: &[Call]) -> Result<(), Violation> {
    let mut by_value: HashMap<u64, Vec<Call>> = HashMap::new();
    for call in history {
        let (Deed::Read(seen) | Deed::Commit { base: seen, .. } | Deed::Stale { base: seen }) =
            call.deed;
        by_value.entry(seen).or_default().push(*call);
    }
    let seen: HashSet<u64> = by_value.keys().copied().collect();

    let (mut value, mut moment) = (FIRST, 0);
    while let Some(calls) = by_value.remove(&value) {
        let reads = || calls.iter().filter(|call| matches!(call.deed, Deed::Read(_)));
        let refusals = || calls.iter().filter(|call| matches!(call.deed, Deed::Stale { .. }));
        none_ends_before(moment, reads())?;

        let commits = || {
            calls.iter().filter_map(|call| match call.deed {
                Deed::Commit { value, .. } => Some((call, value)),
                _ => None,
            })
        };
        let mut landed = commits().filter(|(call, new)| call.end != NEVER || seen.contains(new));
        let (known, second) = (landed.next(), landed.next());
        if second.is_some() {
            return Err(Violation::Fork(value));
        }
        // An unanswered commit that nobody saw can still explain a refusal.
        let Some((commit, next)) = known.or_else(|| commits().min_by_key(|(call, _)| call.start))
        else {
            refusals().next().map_or(Ok(()), |_| Err(Violation::NeedlessRefusal(value)))?;
            break;
        };
        moment = reads().chain([commit]).map(|call| call.start).fold(moment, u64::max);
        none_ends_before(moment, refusals().chain([commit]))?;
        value = next;
    }
    by_value.into_keys().min().map_or(Ok(()), |stray| Err(Violation::FromNowhere(stray)))
}

fn none_ends_before<'a>(
    moment: u64,
    mut calls: impl Iterator<Item = &'a Call>,
) -> Result<(), Violation> {
    calls.find(|call| call.end < moment).map_or(Ok(()), |call| Err(Violation::OutOfOrder(*call)))
}

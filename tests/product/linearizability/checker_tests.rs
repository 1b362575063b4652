//! The checker rejects what it should, and nothing else.

use super::checker::Violation::*;
use super::checker::{Call, Deed, NEVER, check};

fn read(start: u64, end: u64, value: u64) -> Call {
    Call { start, end, deed: Deed::Read(value) }
}

fn commit(start: u64, end: u64, base: u64, value: u64) -> Call {
    Call { start, end, deed: Deed::Commit { base, value } }
}

fn stale(start: u64, end: u64, base: u64) -> Call {
    Call { start, end, deed: Deed::Stale { base } }
}

#[test]
fn calls_that_overlap_a_commit_may_fall_on_either_side_of_it() {
    let history = [commit(1, 9, 0, 1), read(2, 5, 1), read(3, 6, 0), stale(4, 7, 0)];
    assert_eq!(check(&history), Ok(()));
}

#[test]
fn an_unanswered_commit_may_land_late_or_never() {
    let lost = commit(1, NEVER, 0, 1);
    assert_eq!(check(&[lost, read(2, 3, 0), read(4, 5, 1)]), Ok(()));
    assert_eq!(check(&[lost, commit(2, 3, 0, 2), read(4, 5, 2)]), Ok(()));
    assert_eq!(check(&[lost, stale(2, 3, 0)]), Ok(()));
}

#[test]
fn a_lost_update_is_rejected() {
    assert_eq!(check(&[commit(1, 4, 0, 1), commit(2, 3, 0, 2)]), Err(Fork(0)));
    assert_eq!(check(&[commit(1, NEVER, 0, 1), read(2, 3, 1), commit(4, 5, 0, 2)]), Err(Fork(0)));
}

#[test]
fn a_read_of_the_past_the_future_or_a_refused_value_is_rejected() {
    let done = commit(3, 4, 0, 1);
    assert_eq!(check(&[done, read(5, 6, 0)]), Err(OutOfOrder(done)));
    assert_eq!(check(&[done, read(1, 2, 1)]), Err(OutOfOrder(read(1, 2, 1))));
    assert_eq!(check(&[done, stale(5, 6, 0), read(7, 8, 2)]), Err(FromNowhere(2)));
}

#[test]
fn a_value_that_shows_and_then_vanishes_is_rejected() {
    let history = [commit(1, NEVER, 0, 1), read(2, 3, 1), read(4, 5, 0)];
    assert_eq!(check(&history), Err(OutOfOrder(read(2, 3, 1))));
}

#[test]
fn a_refusal_needs_a_commit_before_it() {
    assert_eq!(check(&[stale(1, 2, 0)]), Err(NeedlessRefusal(0)));
    assert_eq!(check(&[stale(1, 2, 0), commit(3, 4, 0, 1)]), Err(OutOfOrder(stale(1, 2, 0))));
}

/// The definition: some order of the calls respects both real time and the file.
fn has_an_order(calls: &[Call], held: u64) -> bool {
    let can_go_first = |(index, call): (usize, &Call)| {
        let next = match call.deed {
            Deed::Read(value) => (value == held).then_some(held),
            Deed::Commit { base, value } => (base == held).then_some(value),
            Deed::Stale { base } => (base != held).then_some(held),
        };
        let rest = [&calls[..index], &calls[index + 1..]].concat();
        rest.iter().all(|other| other.end > call.start)
            && next.is_some_and(|next| has_an_order(&rest, next))
    };
    calls.iter().all(|call| call.end == NEVER) || calls.iter().enumerate().any(can_go_first)
}

#[test]
fn the_checker_agrees_with_a_search_of_every_order() {
    let (mut random, mut verdicts) = (fastrand::Rng::with_seed(1), [0, 0]);
    for _ in 0..20_000 {
        let mut history: Vec<Call> = Vec::new();
        for value in 1..=random.u64(2..7) {
            // Starts are even and ends odd, so that none coincide.
            let start = 4 * value + 2 * random.u64(..3);
            let end = start + 1 + 2 * random.u64(..6);
            let known =
                history.iter().filter(|call| call.end < start).map(|call| match call.deed {
                    Deed::Read(seen) | Deed::Commit { value: seen, .. } => seen,
                    Deed::Stale { base } => base,
                });
            let base = random.choice(Vec::from_iter(known)).unwrap_or(0);
            history.push(match random.u8(..5) {
                0 => commit(start, end, base, value),
                1 => commit(start, NEVER, base, value),
                2 => stale(start, end, base),
                _ => read(start, end, random.u64(..value.min(3))),
            });
        }
        let is_linearizable = has_an_order(&history, 0);
        assert_eq!(check(&history).is_ok(), is_linearizable, "{history:#?}");
        verdicts[usize::from(is_linearizable)] += 1;
    }
    assert!(verdicts.iter().all(|count| *count > 1000), "{verdicts:?}");
}

//! Running an operation of the team.

use std::time::Duration;

use engine::api::{Cancel, Reason, Result};
use engine::{Attempt, Engine, Mode, Txn, limits, ops};

use crate::jobs;

/// Runs without the lock if it turns out to change nothing. Lapsed leases end first.
pub fn query<T>(engine: &Engine, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
    in_mode(engine, Mode::Snapshot, operation)
}

pub fn in_mode<T>(
    engine: &Engine,
    mode: Mode,
    operation: impl Fn(&mut Txn<'_>) -> Attempt<T>,
) -> Result<T> {
    engine.run(mode, &|txn| {
        txn.refusal_mut().action = None;
        jobs::expire_jobs(txn)?;
        operation(txn)
    })
}

/// Tries until there is an answer, the time is up or the wait is cancelled.
pub fn waiting<T>(
    engine: &Engine,
    wait: Duration,
    cancel: &Cancel,
    operation: impl Fn(&mut Txn<'_>) -> Attempt<Option<T>>,
) -> Result<Option<T>> {
    match query(engine, &operation)? {
        None if !wait.is_zero() => {}
        answer => return Ok(answer),
    }
    ops::wait_until(engine, &[], wait.min(limits::LONGEST_WAIT), cancel, || {
        match query(engine, &operation) {
            Err(refusal) if refusal.reason == Reason::Busy => Ok(None),
            answer => answer,
        }
    })
}

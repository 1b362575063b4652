//! Running an operation: on a snapshot if that will do, and again for as long as it asks to.

use std::time::Duration;

use protocol::Retry;

use crate::api::Result;
use crate::store::Rows;
use crate::txn::{Call, Mode, Txn};
use crate::{Attempt, Engine, Fault, FaultKind, Stop, events, files, retention};

/// How long a read that only has housekeeping to save waits for the lock, before it does without.
const MAINTENANCE_WAIT: Duration = Duration::from_millis(200);
/// How long a call keeps starting over because outside writers get in its way.
const OUTSIDE_WAIT: Duration = Duration::from_secs(2);
/// How often a call starts over because its connection to the store broke.
const MOST_RESTARTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

type Operation<'a, T> = &'a dyn Fn(&mut Txn<'_>) -> Attempt<T>;

impl Engine {
    /// Runs `operation` without the write lock, unless it turns out to need it.
    pub fn query<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Snapshot, &operation)
    }

    /// It changes nothing, and takes none of the caller's notices.
    pub fn look<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.deferring_notices().run(Mode::ReadOnly, &operation)
    }

    pub fn transact<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(Mode::Locked, &operation)
    }

    /// Joins the workspace now, so that others can address this agent before its first call.
    pub fn join(&self) -> Result<String> {
        self.query(|txn| Ok(txn.me().to_string()))
    }

    pub fn run<T>(&self, mode: Mode, operation: Operation<'_, T>) -> Result<T> {
        let mut call = Call::default();
        let answer = self.attempts(mode, &mut call, operation);
        call.drafts.discard_unused(self.backend().disk.as_ref());
        answer
    }

    fn attempts<T>(
        &self,
        mut mode: Mode,
        call: &mut Call,
        operation: Operation<'_, T>,
    ) -> Result<T> {
        let (backend, mut restarts) = (self.backend(), 0);
        let upkeep = if mode == Mode::LockedIfFree { Mode::Locked } else { Mode::Maintenance };
        loop {
            let rows = match mode {
                Mode::Snapshot | Mode::ReadOnly => backend.store.snapshot().map(Rows::reading),
                Mode::Locked => backend.store.lock(self.lock_wait).map(Rows::writing),
                Mode::LockedIfFree => {
                    match backend.store.lock_if_free(self.lock_wait).transpose() {
                        Some(writer) => writer.map(Rows::writing),
                        None => {
                            mode = Mode::Snapshot;
                            continue;
                        }
                    }
                }
                Mode::Maintenance => match backend.store.lock(MAINTENANCE_WAIT) {
                    Err(Fault {
                        kind: FaultKind::Unavailable | FaultKind::Interrupted, ..
                    }) => {
                        mode = Mode::ReadOnly;
                        continue;
                    }
                    writer => writer.map(Rows::writing),
                },
            };
            let txn = Txn::begin(self, rows.map_err(Fault::into_refusal)?, mode, call);
            match txn.and_then(|txn| attempt(txn, operation)) {
                Ok(answer) => return Ok(answer),
                Err(Stop::Fault(Fault { kind: FaultKind::Interrupted, .. }))
                    if restarts < MOST_RESTARTS =>
                {
                    restarts += 1
                }
                Err(Stop::Retry(Retry::NeedsLock)) => mode = Mode::Locked,
                Err(Stop::Retry(Retry::Maintenance)) => mode = upkeep,
                Err(Stop::Retry(Retry::NeedsGit)) => call.git.ask(backend.disk.as_ref()),
                Err(Stop::Retry(retry)) if retry == Retry::Leased || call.waited < OUTSIDE_WAIT => {
                    let pause = call.waited.clamp(FIRST_PAUSE, LONGEST_PAUSE);
                    backend.watch.pause(pause);
                    call.waited += pause;
                }
                Err(stop) => return Err(stop.into_refusal()),
            }
        }
    }
}

fn attempt<T>(mut txn: Txn<'_>, operation: Operation<'_, T>) -> Attempt<T> {
    if txn.rows().is_locked() {
        files::recover(&mut txn)?;
    }
    let outcome = operation(&mut txn);
    let answer = txn.end(outcome)?;
    if let Err(refusal) = &answer {
        events::log_refusal(&mut txn, refusal);
    }
    retention::sweep_if_due(&mut txn);
    files::conclude(&mut txn)?;
    txn.note_views();
    Ok(answer?)
}

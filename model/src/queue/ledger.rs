//! What should have become of each job. It never reads the queue's records or uses its rules.

use protocol::JobState;
use protocol::JobState::*;
use protocol::SessionId;

use super::MOST_JOBS;
use super::moves::Shows;
use super::workers::Worker;

/// As `specs/protocol.md` promises.
const TAKINGS_BEFORE_DEAD_LETTER: u8 = 5;

/// One bit for each job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Jobs(pub u8);

impl Jobs {
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MOST_JOBS).filter(move |job| self.0 & (1 << job) != 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub state: JobState,
    pub needs: Jobs,
    pub to: Option<Worker>,
    /// Until the next tick.
    pub is_delayed: bool,
    /// Also the number of the latest token.
    pub attempts: u8,
    /// Who has the job, or had it when it ended. Nobody, after a lapse.
    pub holder: Option<Holder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    pub worker: Worker,
    pub length: u8,
    pub ticks_left: u8,
    pub has_died: bool,
}

impl Entry {
    pub fn new(needs: Jobs) -> Self {
        Self { state: Pending, needs, to: None, is_delayed: false, attempts: 0, holder: None }
    }

    pub fn is_held(&self) -> bool {
        matches!(self.state, Leased | Started)
    }

    pub fn awaits_retry(&self) -> bool {
        matches!(self.state, Failed | NeedsReview | DeadLetter)
    }

    pub fn is_given_up(&self) -> bool {
        matches!(self.state, Cancelled | Expired)
    }

    pub fn is_over(&self) -> bool {
        self.state == Succeeded || self.is_given_up()
    }

    pub fn was_completed_by(&self, worker: Worker) -> bool {
        self.state == Succeeded && self.holder.is_some_and(|it| worker.is_named_like(it.worker))
    }

    /// Whether `worker` holds the job now, and shows it.
    pub fn is_proven(&self, worker: Worker, shows: Shows) -> bool {
        let holder = self.holder.filter(|it| self.is_held() && worker.speaks_for(it.worker));
        holder.is_some_and(|holder| match shows {
            Shows::LatestToken => true,
            Shows::Process => worker.process() == holder.worker.process(),
            Shows::OlderToken | Shows::Nothing => false,
        })
    }

    /// Whether `worker` only says again how its lease ended.
    pub fn is_repeat(&self, worker: Worker, shows: Shows, state: JobState) -> bool {
        let was_holder = self.holder.is_some_and(|it| worker.speaks_for(it.worker));
        was_holder && !self.is_held() && state == self.state && shows != Shows::OlderToken
    }

    pub fn take(&mut self, worker: Worker, length: u8) {
        (self.state, self.attempts) = (Leased, self.attempts + 1);
        self.holder = Some(Holder { worker, length, ticks_left: length, has_died: false });
    }

    pub fn report(&mut self, state: JobState, length: Option<u8>) {
        self.state = state;
        if let (true, Some(holder)) = (self.is_held(), &mut self.holder) {
            holder.length = length.unwrap_or(holder.length);
            holder.ticks_left = holder.length;
        }
    }

    pub fn tick(&mut self) {
        self.is_delayed = false;
        if let Some(holder) = &mut self.holder {
            holder.ticks_left = holder.ticks_left.saturating_sub(1);
            if holder.ticks_left == 0 {
                self.lapse();
            }
        }
    }

    pub fn note_death(&mut self, process: SessionId) {
        if let Some(holder) = self.holder.as_mut().filter(|it| it.worker.process() == Some(process))
        {
            holder.has_died = true;
            self.lapse();
        }
    }

    fn lapse(&mut self) {
        self.state = match self.state {
            Started => NeedsReview,
            Leased if self.attempts >= TAKINGS_BEFORE_DEAD_LETTER => DeadLetter,
            Leased => Pending,
            _ => return,
        };
        self.holder = None;
    }
}

/// All that `job` needs, directly or through others. It may name jobs that do not exist.
pub fn all_needs(ledger: &[Entry], job: usize) -> Jobs {
    (0..MOST_JOBS).fold(ledger[job].needs, |found, _| {
        let entries = found.iter().filter_map(|need| ledger.get(need));
        Jobs(entries.fold(found.0, |bits, entry| bits | entry.needs.0))
    })
}

//! What can happen next.

use std::fmt;

use protocol::JobState;
use protocol::JobState::*;

use super::ledger::{Entry, Jobs};
use super::workers::{WORKERS, Worker};
use super::{Feature, JobQueue, MOST_JOBS};

const NAMES: [&str; MOST_JOBS] = ["A", "B", "C"];
const STATES: [JobState; 9] =
    [Succeeded, Failed, Started, Leased, Pending, NeedsReview, Cancelled, Expired, DeadLetter];

/// Jobs are indexes into the ledger, and lengths are in ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Adds the jobs `first..end` in one call.
    Enqueue {
        first: usize,
        end: usize,
        needs: [Jobs; MOST_JOBS],
    },
    Take {
        worker: Worker,
        job: usize,
        length: u8,
    },
    Consume {
        worker: Worker,
        job: usize,
    },
    Report {
        worker: Worker,
        job: usize,
        report: Report,
    },
    Retry {
        job: usize,
        is_delayed: bool,
    },
    Readdress {
        job: usize,
        to: Option<Worker>,
    },
    Cancel(usize),
    Reopen(usize),
    Tick,
    Die(Worker),
    /// Changes nothing, unless an invariant of the state itself is broken.
    Inspect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    pub state: JobState,
    pub shows: Shows,
    pub length: Option<u8>,
}

/// Any worker may show any token, its own or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shows {
    LatestToken,
    OlderToken,
    Process,
    Nothing,
}

impl JobQueue {
    pub(super) fn moves(&self, ledger: &[Entry], moves: &mut Vec<Move>) {
        moves.extend([Move::Inspect, Move::Tick]);
        self.batches(ledger.len(), moves);
        for &worker in self.workers().iter().filter(|_| self.has(Feature::Death)) {
            moves.extend(matches!(worker, Worker::Ada | Worker::Twin).then_some(Move::Die(worker)));
        }
        for (job, entry) in ledger.iter().enumerate() {
            for &worker in self.workers() {
                moves.extend(self.lengths().map(|length| Move::Take { worker, job, length }));
                moves.extend(self.has(Feature::Consume).then_some(Move::Consume { worker, job }));
                self.reports(entry, |report| moves.push(Move::Report { worker, job, report }));
            }
            moves.extend(self.has(Feature::Consume).then_some(Move::Reopen(job)));
            moves.extend([Move::Cancel(job), Move::Retry { job, is_delayed: false }]);
            moves.extend(self.has(Feature::Delay).then_some(Move::Retry { job, is_delayed: true }));
            if self.has(Feature::Readdress) {
                let addressees = self.workers().iter().filter(|to| **to != Worker::Twin);
                let addressees = addressees.copied().map(Some).chain([None]);
                moves.extend(addressees.map(|to| Move::Readdress { job, to }));
            }
        }
    }

    fn workers(&self) -> &[Worker] {
        &WORKERS[..self.bounds.workers]
    }

    fn lengths(&self) -> impl Iterator<Item = u8> {
        1..=self.bounds.length
    }

    /// Each number of further jobs, with each choice of needs.
    fn batches(&self, first: usize, moves: &mut Vec<Move>) {
        let choices: usize = if self.has(Feature::Needs) { 1 << self.bounds.jobs } else { 1 };
        for end in first + 1..=self.bounds.jobs {
            for mut graph in 0..choices.pow((end - first) as u32) {
                let mut needs = [Jobs::default(); MOST_JOBS];
                for needed in &mut needs[first..end] {
                    (*needed, graph) = (Jobs((graph % choices) as u8), graph / choices);
                }
                moves.push(Move::Enqueue { first, end, needs });
            }
        }
    }

    fn reports(&self, entry: &Entry, mut offer: impl FnMut(Report)) {
        use Shows::*;
        let (states, proofs): (&[_], &[_]) = match (self.has(Feature::AnyReport), entry.attempts) {
            (false, _) => (&STATES[..3], &[LatestToken]),
            (true, 0) => (&STATES, &[Process, Nothing]),
            (true, 1) => (&STATES, &[LatestToken, Process, Nothing]),
            (true, _) => (&STATES, &[LatestToken, OlderToken, Process, Nothing]),
        };
        for &state in states {
            for &shows in proofs {
                offer(Report { state, shows, length: None });
                if matches!(state, Leased | Started) && self.bounds.length > 1 {
                    self.lengths().for_each(|it| offer(Report { state, shows, length: Some(it) }));
                }
            }
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Enqueue { first, end, needs } => {
                let describe = |job: usize| {
                    let needed: Vec<_> = needs[job].iter().map(|need| NAMES[need]).collect();
                    match needed.join(" and ").as_str() {
                        "" => format!("job {}", NAMES[job]),
                        needed => format!("job {}, which needs {needed}", NAMES[job]),
                    }
                };
                let jobs: Vec<_> = (first..end).map(describe).collect();
                write!(out, "A sender adds {}", jobs.join("; "))
            }
            Self::Take { worker, job, length } => {
                write!(out, "{worker} takes {} for {length} h", NAMES[job])
            }
            Self::Consume { worker, job } => write!(out, "{worker} consumes {}", NAMES[job]),
            Self::Report { worker, job, report } => {
                write!(out, "{worker} reports {} as {report}", NAMES[job])
            }
            Self::Retry { job, is_delayed } => {
                let when = if is_delayed { " in an hour" } else { "" };
                write!(out, "The sender retries {}{when}", NAMES[job])
            }
            Self::Readdress { job, to: Some(to) } => {
                write!(out, "The sender addresses {} to {to}", NAMES[job])
            }
            Self::Readdress { job, to: None } => {
                write!(out, "The sender leaves {} to the first taker", NAMES[job])
            }
            Self::Cancel(job) => write!(out, "The sender cancels {}", NAMES[job]),
            Self::Reopen(job) => write!(out, "Someone reopens {}", NAMES[job]),
            Self::Tick => write!(out, "An hour passes"),
            Self::Die(worker) => write!(out, "{worker} is killed and starts again"),
            Self::Inspect => write!(out, "We look at how things stand"),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.state)?;
        if let Some(length) = self.length {
            write!(out, " for {length} h")?;
        }
        out.write_str(match self.shows {
            Shows::LatestToken => ", with the latest token",
            Shows::OlderToken => ", with an older token",
            Shows::Process => ", by its process",
            Shows::Nothing => ", with no token",
        })
    }
}

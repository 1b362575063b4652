//! Each move: the queue answers, the ledger judges the answer and then notes it.
//!
//! A retry, cancel or new address that should have been refused is not noted. The harm then shows
//! in a later move, or when the records are compared.

use protocol::JobState::{Cancelled, Leased, Pending, Started, Succeeded};
use protocol::{Agent, Bid, Job, JobDenial, Proof, Queue, Time, Token};

use super::ledger::{Entry, Jobs, all_needs};
use super::moves::{Move, Report, Shows};
use super::workers::{DEAD, Worker};
use super::{NOW, Step, id, span};
use crate::Invariant::*;

impl Step<'_> {
    /// Says how it ends.
    pub fn make(&mut self, action: Move) -> &'static str {
        match action {
            Move::Enqueue { first, end, needs } => self.enqueue(&needs[first..end]),
            Move::Take { worker, job, length } => self.take(worker, job, length),
            Move::Consume { worker, job } => self.consume(worker, job),
            Move::Report { worker, job, report } => self.report(worker, job, report),
            Move::Retry { job, is_delayed } => self.retry(job, is_delayed),
            Move::Readdress { job, to } => self.readdress(job, to),
            Move::Cancel(job) => self.cancel(job),
            Move::Reopen(job) => self.reopen(job),
            Move::Tick => self.tick(),
            Move::Die(worker) => self.die(worker),
            Move::Inspect => self.inspect(),
        }
    }

    fn enqueue(&mut self, batch: &[Jobs]) -> &'static str {
        let first = self.ledger.len();
        let job = |needs: &Jobs| Job {
            needs: needs.iter().map(id).collect(),
            not_before: NOW,
            ..Job::new(Queue::Tasks, Agent::BROKER, None, NOW)
        };
        let answer = self.protocol.enqueue((first..).map(id).zip(batch.iter().map(job)).collect());
        self.ledger.extend(batch.iter().copied().map(Entry::new));
        let end = self.ledger.len();
        let can_start = |job| all_needs(&self.ledger, job).iter().all(|it| it != job && it < end);
        self.demand(NoNeedlessRefusal, answer.is_ok() || !(first..end).all(can_start));
        if answer.is_err() {
            self.ledger.truncate(first);
        }
        verdict(&answer)
    }

    fn take(&mut self, worker: Worker, job: usize, length: u8) -> &'static str {
        self.protocol.caller = worker.caller();
        let token = token(job, self.ledger[job].attempts + 1);
        let answer = self.protocol.take(id(job), Bid { token, role: None, length: span(length) });
        self.judge_taking(worker, job, answer.is_ok());
        if answer.is_ok() {
            self.ledger[job].take(worker, length);
        }
        verdict(&answer)
    }

    fn consume(&mut self, worker: Worker, job: usize) -> &'static str {
        self.protocol.caller = worker.caller();
        let entry = self.ledger[job];
        let answer = self.protocol.consume(id(job), token(job, entry.attempts + 1));
        if answer == Ok(true) {
            self.demand(AtMostOneTaker, entry.was_completed_by(worker));
            for holder in self.ledger[job].holder.iter_mut().filter(|it| it.has_died) {
                (holder.worker, holder.has_died) = (worker, false);
            }
            return "it is told that it has done so before";
        }
        self.judge_taking(worker, job, answer.is_ok());
        self.demand(NoNeedlessRefusal, !entry.was_completed_by(worker));
        if answer.is_ok() {
            self.ledger[job].take(worker, 0);
            self.ledger[job].report(Succeeded, None);
        }
        verdict(&answer)
    }

    fn reopen(&mut self, job: usize) -> &'static str {
        let (entry, answer) = (self.ledger[job], self.protocol.reopen(id(job)));
        let is_orphan = entry.state == Succeeded && entry.holder.is_some_and(|it| it.has_died);
        self.demand(AtMostOneTaker, answer.is_err() || is_orphan);
        self.demand(NoNeedlessRefusal, answer.is_ok() || !is_orphan);
        if answer.is_ok() {
            self.ledger[job] = Entry { attempts: entry.attempts, ..Entry::new(entry.needs) };
        }
        verdict(&answer)
    }

    fn judge_taking(&mut self, worker: Worker, job: usize, is_granted: bool) {
        let entry = self.ledger[job];
        let has_succeeded =
            |need| self.ledger.get(need).is_some_and(|it: &Entry| it.state == Succeeded);
        let obstacles = [
            (AtMostOneTaker, entry.is_held() || entry.is_over()),
            (NoSilentRerun, entry.awaits_retry()),
            (NoMisdelivery, entry.to.is_some_and(|to| !worker.speaks_for(to))),
            (NoEarlyStart, entry.is_delayed || !entry.needs.iter().all(has_succeeded)),
        ];
        let count = obstacles.iter().filter(|(_, is_there)| *is_there).count();
        for (invariant, is_there) in obstacles {
            self.demand(invariant, !(is_granted && is_there));
            self.witness(invariant, is_there && count == 1 && !entry.is_over());
        }
        self.demand(NoNeedlessRefusal, is_granted || count > 0);
        self.witness(NoNeedlessRefusal, is_granted && entry.attempts > 0);
    }

    fn report(&mut self, worker: Worker, job: usize, report: Report) -> &'static str {
        let (entry, Report { state, shows, length }) = (self.ledger[job], report);
        let proof = match shows {
            Shows::LatestToken => Proof::Token(token(job, entry.attempts)),
            Shows::OlderToken => Proof::Token(token(job, entry.attempts - 1)),
            Shows::Process => Proof::Process,
            Shows::Nothing => Proof::None,
        };
        self.protocol.caller = worker.caller();
        let is_repeat = entry.is_repeat(worker, shows, state);
        let ended = is_repeat.then(|| self.protocol.state.jobs[&id(job)].clone());
        let answer = self.protocol.report(id(job), proof, (state, None), length.map(span));
        if let Some(ended) = ended {
            self.demand(AtMostOneTaker, self.protocol.state.jobs[&id(job)] == ended);
            self.demand(NoNeedlessRefusal, answer.is_ok());
            return verdict(&answer);
        }
        let is_proven = entry.is_proven(worker, shows);
        let goes_back = state == Pending || (entry.state, state) == (Started, Leased);
        self.demand(AtMostOneTaker, answer.is_err() || is_proven);
        self.demand(NoSilentRerun, answer.is_err() || !goes_back);
        self.demand(NoNeedlessRefusal, answer.is_ok() || !is_proven || goes_back);
        if answer.is_ok() {
            self.ledger[job].report(state, length);
        }
        verdict(&answer)
    }

    fn retry(&mut self, job: usize, is_delayed: bool) -> &'static str {
        let entry = self.ledger[job];
        let answer = self.protocol.retry(id(job), NOW + span(is_delayed.into()));
        let retried = Entry { state: Pending, is_delayed, holder: None, ..entry };
        self.note_managed(job, &answer, entry.awaits_retry().then_some(retried))
    }

    fn readdress(&mut self, job: usize, to: Option<Worker>) -> &'static str {
        let entry = self.ledger[job];
        // Unlike the other calls, this one leaves settling to the engine.
        self.protocol.expire_jobs();
        let answer = self.protocol.readdress(id(job), to.map(Worker::agent));
        self.note_managed(job, &answer, (entry.state == Pending).then_some(Entry { to, ..entry }))
    }

    fn cancel(&mut self, job: usize) -> &'static str {
        let entry = self.ledger[job];
        let answer = self.protocol.cancel(id(job));
        let cancelled = Entry { state: Cancelled, ..entry };
        self.note_managed(job, &answer, (!entry.is_over()).then_some(cancelled))
    }

    /// `allowed` is what the job becomes, if its state allows the call.
    fn note_managed(
        &mut self,
        job: usize,
        answer: &Result<(), JobDenial>,
        allowed: Option<Entry>,
    ) -> &'static str {
        self.demand(NoNeedlessRefusal, answer.is_ok() || allowed.is_none());
        if let (Ok(()), Some(entry)) = (answer, allowed) {
            self.ledger[job] = entry;
        }
        verdict(answer)
    }

    fn tick(&mut self) -> &'static str {
        let nearer = |time: Time| Time(time.0.saturating_sub(span(1).0)).max(NOW);
        for job in self.protocol.state.jobs.values_mut() {
            job.not_before = nearer(job.not_before);
            if let Some(job_lease) = &mut job.job_lease {
                job_lease.deadline = nearer(job_lease.deadline);
            }
        }
        self.ledger.iter_mut().for_each(Entry::tick);
        ""
    }

    fn die(&mut self, worker: Worker) -> &'static str {
        let Some(process) = worker.process() else { return "" };
        let attempts =
            self.protocol.state.jobs.values_mut().filter_map(|job| job.job_lease.as_mut());
        for job_lease in attempts.filter(|job_lease| job_lease.session == Some(process)) {
            job_lease.session = Some(DEAD);
        }
        self.ledger.iter_mut().for_each(|entry| entry.note_death(process));
        ""
    }
}

pub fn token(job: usize, job_lease: u8) -> Token {
    let mut bytes = [job_lease; 16];
    bytes[0] = job as u8;
    Token(bytes)
}

fn verdict<T>(answer: &Result<T, JobDenial>) -> &'static str {
    if answer.is_ok() { "it goes through" } else { "it is refused" }
}

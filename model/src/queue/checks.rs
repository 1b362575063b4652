//! The invariants of a state.

use protocol::JobState::Succeeded;

use super::calls::token;
use super::ledger::{Entry, all_needs};
use super::workers::Worker;
use super::{NOW, Step, id, span};
use crate::Invariant::NoLostJob;

impl Step<'_> {
    pub fn inspect(&mut self) -> &'static str {
        let state = self.protocol.state.clone();
        let finding = if !self.records_match_ledger() {
            "a job is not shown as it stands"
        } else if !self.all_can_be_finished() {
            "a job can never be finished, however long one waits"
        } else {
            ""
        };
        self.demand(NoLostJob, finding.is_empty());
        self.witness(NoLostJob, self.ledger.iter().any(Entry::is_held));
        self.protocol.state = state;
        finding
    }

    /// People find the jobs that wait for a retry by their recorded state.
    fn records_match_ledger(&mut self) -> bool {
        self.protocol.expire_jobs();
        let records = self.protocol.state.jobs.values();
        let recorded = records.map(|job| (job.state, job.to.clone(), job.not_before > NOW));
        recorded
            .eq(self.ledger.iter().map(|it| (it.state, it.to.map(Worker::agent), it.is_delayed)))
    }

    /// Deadlines pass, what is stuck is retried, and workers do whatever they are given. Only a
    /// job that was given up, or needs one that was, may then be left undone.
    fn all_can_be_finished(&mut self) -> bool {
        let (ledger, protocol) = (&self.ledger, &mut self.protocol);
        protocol.now = NOW + span(self.model.bounds.length);
        for _round in ledger {
            for (job, entry) in ledger.iter().enumerate() {
                protocol.caller = entry.to.unwrap_or(Worker::Ada).caller();
                _ = protocol.retry(id(job), NOW);
                _ = protocol.consume(id(job), token(job, entry.attempts + 1));
            }
        }
        let is_given_up = |job| ledger.get(job).is_some_and(Entry::is_given_up);
        (0..ledger.len()).all(|job| {
            protocol.state.jobs[&id(job)].state == Succeeded
                || all_needs(ledger, job).iter().chain([job]).any(is_given_up)
        })
    }
}

//! The fenced queue behind tasks, work units and hand-off packets.
//!
//! A job has one taker at a time. Each taking has a token of its own, and ends at its deadline or
//! with its process. After that its token reports nothing, so a job is completed at most once.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Agent, Guard, SessionId, Span, Time, Transition};

/// A job that has been taken and dropped this often probably kills its takers.
pub const MOST_ATTEMPTS: u32 = 5;

/// The number of the log entry that says what the job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Token(#[serde(with = "hex")] pub [u8; 16]);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    Tasks,
    /// Addressed messages. They have a state, but nobody takes them.
    Chat,
    /// Of one namespace.
    Packets(SmolStr),
    /// Of one session.
    Units(SmolStr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Pending,
    Leased,
    Started,
    Succeeded,
    Failed,
    NeedsReview,
    Cancelled,
    Expired,
    DeadLetter,
}

impl JobState {
    pub fn is_taken(self) -> bool {
        matches!(self, Self::Leased | Self::Started)
    }

    /// It waits for someone to retry or cancel it.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Failed | Self::NeedsReview | Self::DeadLetter)
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled | Self::Expired)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Job {
    pub queue: Queue,
    pub sender: Agent,
    /// Without one, it goes to the first taker.
    pub to: Option<Agent>,
    /// These must succeed before it can be taken.
    pub needs: Vec<JobId>,
    pub not_before: Time,
    pub state: JobState,
    pub changed: Time,
    pub attempts: u32,
    /// The present taking, or the one that brought the job to its state.
    #[serde(rename = "taking")]
    pub job_lease: Option<JobLease>,
    /// The taker's last word: an error, or a result.
    pub remark: Option<SmolStr>,
    /// The recipient's note, once it has said that it will do the job.
    pub accepted: Option<SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobLease {
    pub taker: Agent,
    /// The worker for whom it acts, where one agent plays several.
    pub role: Option<SmolStr>,
    pub session: Option<SessionId>,
    /// Void once the lease has lapsed.
    pub token: Option<Token>,
    pub since: Time,
    pub length: Span,
    pub deadline: Time,
}

/// What a caller asks to take a job with.
#[derive(Clone, Debug)]
pub struct Bid {
    pub token: Token,
    pub role: Option<SmolStr>,
    pub length: Span,
}

/// How a caller shows that a lease is its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    Token(Token),
    /// For front ends whose calls carry no token: it is the very process that took the job.
    Process,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobDenial {
    Unknown,
    /// It is addressed to someone else.
    NotAddressed,
    /// The caller neither sent it nor is its recipient.
    NotParty,
    NotDue,
    Needs(Vec<JobId>),
    Cycle(Vec<JobId>),
    /// Its state does not allow this.
    WrongState,
    /// The caller's taking has ended, or never was.
    NotTaker,
}

impl Job {
    pub fn new(queue: Queue, sender: Agent, to: Option<Agent>, now: Time) -> Self {
        Self {
            queue,
            sender,
            to,
            needs: Vec::new(),
            not_before: Time(0),
            state: JobState::Pending,
            changed: now,
            attempts: 0,
            job_lease: None,
            remark: None,
            accepted: None,
        }
    }

    /// Who has it, or is to have it.
    pub fn recipient(&self) -> Option<&Agent> {
        self.to.as_ref().or(self.job_lease.as_ref().map(|lease| &lease.taker))
    }

    /// Retention never drops such a job.
    pub fn is_unfinished_work(&self) -> bool {
        matches!(self.queue, Queue::Tasks | Queue::Packets(_)) && !self.state.is_finished()
    }
}

impl Transition {
    /// Adds all of `jobs`, or none. What they need has to exist, among them or before.
    pub fn enqueue(&mut self, jobs: BTreeMap<JobId, Job>) -> Result<(), JobDenial> {
        let known = |id: &JobId| jobs.contains_key(id) || self.state.jobs.contains_key(id);
        if !jobs.values().flat_map(|job| &job.needs).all(known) {
            return Err(JobDenial::Unknown);
        }
        let stuck = never_ready(&jobs);
        if !stuck.is_empty() && self.guards(Guard::CyclesRefused) {
            return Err(JobDenial::Cycle(stuck));
        }
        self.state.jobs.extend(jobs);
        Ok(())
    }

    /// Ends the leases that have lapsed. Work that had started may be half done, so it is not
    /// simply handed out again.
    pub fn expire_jobs(&mut self) {
        let lapsed = self.state.jobs.iter().filter(|(_, job)| self.has_lapsed(job));
        let (now, reviews) = (self.now, self.guards(Guard::StartedJobIsReviewed));
        for id in lapsed.map(|(id, _)| *id).collect::<Vec<_>>() {
            let Some(job) = self.state.jobs.get_mut(&id) else { continue };
            let (state, why) = match job.state {
                JobState::Started if reviews => {
                    (JobState::NeedsReview, Some("worker lease expired after start"))
                }
                _ if job.attempts >= MOST_ATTEMPTS => {
                    (JobState::DeadLetter, Some("taken and dropped too often"))
                }
                _ => (JobState::Pending, None),
            };
            let last = job.job_lease.take().filter(|_| state != JobState::Pending);
            job.job_lease = last.map(|job_lease| JobLease { token: None, ..job_lease });
            (job.state, job.changed, job.remark) = (state, now, why.map(SmolStr::new_static));
        }
    }

    /// Whether the caller could take the job now.
    pub fn check_ready(&self, id: JobId) -> Result<(), JobDenial> {
        let job = self.state.jobs.get(&id).filter(|job| job.queue != Queue::Chat);
        let job = job.ok_or(JobDenial::Unknown)?;
        if job.to.as_ref().is_some_and(|to| !self.caller.acts_for(to))
            && self.guards(Guard::OnlyAddresseeTakes)
        {
            return Err(JobDenial::NotAddressed);
        }
        if job.state != JobState::Pending && self.guards(Guard::OnlyPendingIsTaken) {
            return Err(JobDenial::WrongState);
        }
        let unmet = self.unmet_needs(job);
        if !unmet.is_empty() && self.guards(Guard::NeedsComeFirst) {
            return Err(JobDenial::Needs(unmet));
        }
        if self.now < job.not_before { Err(JobDenial::NotDue) } else { Ok(()) }
    }

    pub fn unmet_needs(&self, job: &Job) -> Vec<JobId> {
        let is_done =
            |id: &JobId| self.state.jobs.get(id).is_some_and(|it| it.state == JobState::Succeeded);
        job.needs.iter().copied().filter(|id| !is_done(id)).collect()
    }

    pub fn take(&mut self, id: JobId, bid: Bid) -> Result<(), JobDenial> {
        self.expire_jobs();
        self.check_ready(id)?;
        let job_lease = JobLease {
            taker: self.caller.agent.clone(),
            role: bid.role,
            session: self.caller.session,
            token: Some(bid.token),
            since: self.now,
            length: bid.length,
            deadline: self.now + bid.length,
        };
        let job = self.move_job(id, JobState::Leased)?;
        (job.attempts, job.job_lease) = (job.attempts.saturating_add(1), Some(job_lease));
        Ok(())
    }

    /// Takes and completes a job in one step. Says whether the caller had done so before, and
    /// only asks again.
    pub fn consume(&mut self, id: JobId, token: Token) -> Result<bool, JobDenial> {
        let anyone_may = !self.guards(Guard::OnlyTakerAsksAgain);
        let done = self.state.jobs.get_mut(&id).filter(|job| job.state == JobState::Succeeded);
        let job_lease = done.and_then(|job| job.job_lease.as_mut());
        if let Some(job_lease) = job_lease.filter(|it| it.taker == self.caller.agent || anyone_may)
        {
            if job_lease.session.is_some_and(|it| self.dead.contains(&it)) {
                job_lease.session = self.caller.session;
            }
            return Ok(true);
        }
        self.take(id, Bid { token, role: None, length: Span(0) })?;
        self.move_job(id, JobState::Succeeded).map(|_| false)
    }

    /// Whether the process that consumed the job has ended. Nobody knows how far it got.
    pub fn is_orphan(&self, job: &Job) -> bool {
        let session = job.job_lease.as_ref().and_then(|it| it.session);
        job.state == JobState::Succeeded
            && (session.is_some_and(|it| self.dead.contains(&it))
                || !self.guards(Guard::OnlyOrphanIsReopened))
    }

    /// Lets anyone consume such a job again.
    pub fn reopen(&mut self, id: JobId) -> Result<(), JobDenial> {
        let job = self.state.jobs.get(&id).ok_or(JobDenial::Unknown)?;
        self.is_orphan(job).then_some(()).ok_or(JobDenial::WrongState)?;
        let job = self.move_job(id, JobState::Pending)?;
        (job.to, job.job_lease) = (None, None);
        Ok(())
    }

    /// The taker moves its job on. `Leased` and `Started` also renew the lease, for `length` or
    /// as long as before. To report one end twice is harmless.
    pub fn report(
        &mut self,
        id: JobId,
        proof: Proof,
        (state, remark): (JobState, Option<SmolStr>),
        length: Option<Span>,
    ) -> Result<(), JobDenial> {
        self.expire_jobs();
        let job = self.state.jobs.get(&id).ok_or(JobDenial::Unknown)?;
        let job_lease = job
            .job_lease
            .as_ref()
            .filter(|it| it.token.is_some() && self.caller.acts_for(&it.taker));
        let job_lease = job_lease.ok_or(JobDenial::NotTaker)?;
        let is_repeat = job.state == state && !state.is_taken();
        let is_proven = match proof {
            Proof::Token(token) => job_lease.token == Some(token),
            Proof::Process => job_lease.session == self.caller.session || is_repeat,
            Proof::None => is_repeat,
        };
        if !is_proven && self.guards(Guard::TokenFencesReport) {
            return Err(JobDenial::NotTaker);
        }
        if is_repeat {
            return Ok(());
        }
        let goes_back = state == JobState::Pending
            || (state, job.state) == (JobState::Leased, JobState::Started);
        if goes_back || (!job.state.is_taken() && self.guards(Guard::EndIsFinal)) {
            return Err(JobDenial::WrongState);
        }
        let now = self.now;
        let job = self.move_job(id, state)?;
        job.remark = remark;
        if let Some(job_lease) = job.job_lease.as_mut().filter(|_| state.is_taken()) {
            job_lease.length = length.unwrap_or(job_lease.length);
            job_lease.deadline = now + job_lease.length;
        }
        Ok(())
    }

    /// Refuses a caller that is neither the job's sender nor its recipient.
    pub fn check_job_party(&self, id: JobId) -> Result<(), JobDenial> {
        let job = self.state.jobs.get(&id).ok_or(JobDenial::Unknown)?;
        let mut parties = job.recipient().into_iter().chain([&job.sender]);
        if parties.any(|party| self.caller.acts_for(party)) {
            Ok(())
        } else {
            Err(JobDenial::NotParty)
        }
    }

    /// Puts a job that is stuck back into its queue.
    pub fn retry(&mut self, id: JobId, not_before: Time) -> Result<(), JobDenial> {
        self.expire_jobs();
        let job = self.state.jobs.get(&id).ok_or(JobDenial::Unknown)?;
        if !job.state.is_stuck() && self.guards(Guard::OnlyStuckIsRetried) {
            return Err(JobDenial::WrongState);
        }
        let job = self.move_job(id, JobState::Pending)?;
        (job.not_before, job.job_lease, job.remark) = (not_before, None, None);
        Ok(())
    }

    /// Addresses a job that is waiting to someone else, or to the first taker.
    pub fn readdress(&mut self, id: JobId, to: Option<Agent>) -> Result<(), JobDenial> {
        let job = self.state.jobs.get_mut(&id).ok_or(JobDenial::Unknown)?;
        if job.state != JobState::Pending {
            return Err(JobDenial::WrongState);
        }
        (job.to, job.accepted) = (to, None);
        Ok(())
    }

    pub fn cancel(&mut self, id: JobId) -> Result<(), JobDenial> {
        self.expire_jobs();
        let job = self.state.jobs.get(&id).ok_or(JobDenial::Unknown)?;
        if job.state.is_finished() && self.guards(Guard::EndIsFinal) {
            return Err(JobDenial::WrongState);
        }
        self.move_job(id, JobState::Cancelled).map(drop)
    }

    fn move_job(&mut self, id: JobId, state: JobState) -> Result<&mut Job, JobDenial> {
        let job = self.state.jobs.get_mut(&id).ok_or(JobDenial::Unknown)?;
        (job.state, job.changed) = (state, self.now);
        Ok(job)
    }

    fn has_lapsed(&self, job: &Job) -> bool {
        let job_lease = job.job_lease.as_ref().filter(|_| job.state.is_taken());
        job_lease.is_some_and(|it| self.why_over(it.session, it.deadline).is_some())
            && self.guards(Guard::JobLeasesLapse)
    }
}

/// Those of `jobs` that lie on a cycle, or need one that does.
fn never_ready(jobs: &BTreeMap<JobId, Job>) -> Vec<JobId> {
    let mut waiting: BTreeMap<JobId, BTreeSet<JobId>> = BTreeMap::new();
    let mut needed_by: BTreeMap<JobId, Vec<JobId>> = BTreeMap::new();
    for (id, job) in jobs {
        for need in job.needs.iter().filter(|need| jobs.contains_key(need)) {
            waiting.entry(*id).or_default().insert(*need);
            needed_by.entry(*need).or_default().push(*id);
        }
    }
    let mut ready: Vec<JobId> =
        jobs.keys().copied().filter(|id| !waiting.contains_key(id)).collect();
    while let Some(done) = ready.pop() {
        for id in needed_by.remove(&done).unwrap_or_default() {
            if waiting.get_mut(&id).is_some_and(|needs| needs.remove(&done) && needs.is_empty()) {
                waiting.remove(&id);
                ready.push(id);
            }
        }
    }
    waiting.into_keys().collect()
}

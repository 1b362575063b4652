//! Messages, tasks and presence, with the arguments and fields of agent-lease-mcp.

use clap::Args;
use engine::api::{Refusal, Result};
use engine::limits::{NOTE_CHARS, REMARK_CHARS};
use engine::log::Page;
use protocol::{Job, JobId, JobState, Proof, Span, Time, Token};
use serde::Deserialize;
use serde_json::{Value, json};
use team::{Kind, Message, Outgoing, Posted, Room};

use super::{Team, TeamCall, check_speaker, page_size, wait, with_more};
use crate::secrets::cleaned;

const DEFAULT_TASK_LEASE_SECONDS: i64 = 60;
const LONGEST_TASK_LEASE_SECONDS: i64 = 3600;
const DEFAULT_LIMIT_MINUTES: i64 = 60;
const LONGEST_LIMIT_MINUTES: i64 = 7 * 24 * 60;

pub fn epoch_seconds(time: Time) -> f64 {
    time.0 as f64 / 1000.0
}

fn task_lease(seconds: i64) -> Span {
    Span::seconds(seconds.clamp(1, LONGEST_TASK_LEASE_SECONDS).unsigned_abs())
}

fn lease_until(job: &Job) -> Option<f64> {
    job.job_lease
        .as_ref()
        .filter(|_| job.state.is_taken())
        .map(|lease| epoch_seconds(lease.deadline))
}

/// The fields that a message and a job share.
fn record(posted: &Posted) -> Value {
    let (entry, job) = (&posted.entry, posted.job.as_ref());
    json!({
        "id": entry.id, "agent": entry.author, "recipient": posted.recipient(),
        "kind": entry.body.kind, "text": entry.body.text, "reply_to": entry.body.reply_to,
        "state": job.map(|job| job.state), "attempts": job.map(|job| job.attempts),
        "last_error": posted.last_error(),
        "seconds_ago": posted.seconds_ago,
    })
}

pub fn message(posted: &Posted) -> Value {
    let (mut fields, accepted) = (record(posted), posted.accept_note());
    fields["seen"] = posted.seen.into();
    fields["accepted"] = accepted.is_some().into();
    fields["accept_note"] = json!(accepted);
    fields
}

pub fn jobs(page: &Page<Posted>) -> Value {
    let job = |posted: &Posted| {
        let mut fields = record(posted);
        fields["lease_until"] = json!(posted.job.as_ref().and_then(lease_until));
        fields
    };
    with_more(json!({ "jobs": page.items.iter().map(job).collect::<Value>() }), page.more)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Say {
    pub text: String,
}

impl TeamCall for Say {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (to, kind) = ("*".into(), Some(Kind::Broadcast));
        let sent =
            Send { to, text: self.text, kind, dedupe_key: None, reply_to: None }.run(team)?;
        Ok(json!({ "id": sent["id"] }))
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Send {
    /// An agent's name; a task to '*' goes to the first taker
    pub to: String,
    pub text: String,
    #[arg(long, default_value = "chat")]
    pub kind: Option<Kind>,
    /// The message that this one answers
    #[arg(long, value_name = "ID")]
    pub reply_to: Option<u64>,
    /// A repeat with this key sends nothing
    #[arg(long, value_name = "KEY")]
    pub dedupe_key: Option<String>,
}

impl TeamCall for Send {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        check_speaker(team.engine)?;
        let (kind, text) =
            (self.kind.unwrap_or(Kind::Chat), cleaned("The text", &self.text, NOTE_CHARS)?);
        let message = Message { to: self.to.trim().into(), kind, text, reply_to: self.reply_to };
        let dedupe_key = self.dedupe_key.filter(|key| !key.is_empty());
        let id = Room(team.engine).send(&Outgoing { message, dedupe_key }, team.rights)?;
        Ok(json!({ "id": id, "to": self.to.trim(), "kind": kind }))
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// Only those after this one
    #[arg(long, value_name = "ID")]
    pub since_id: Option<u64>,
    /// At most this many [default: 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<i64>,
    /// Wait this long for one
    #[arg(long, value_name = "SECONDS")]
    pub wait_seconds: Option<f64>,
}

impl TeamCall for Inbox {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (since, wait) = (self.since_id.unwrap_or(0), wait("wait_seconds", self.wait_seconds)?);
        let page = Room(team.engine).inbox(since, page_size(self.limit), wait, team.cancel)?;
        let last_id = page.items.last().map_or(since, |posted| posted.entry.id);
        let messages: Value = page.items.iter().map(message).collect();
        Ok(with_more(json!({ "messages": messages, "last_id": last_id }), page.more))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jobs {
    recipient: Option<String>,
    limit: Option<i64>,
    before: Option<u64>,
}

impl TeamCall for Jobs {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let recipient = self.recipient.filter(|name| !name.is_empty());
        let mut fields = jobs(&Room(team.engine).jobs(
            recipient.as_deref(),
            self.before,
            page_size(self.limit),
        )?);
        fields["recipient"] = recipient.unwrap_or_else(|| team.engine.name()).into();
        Ok(fields)
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NextTask {
    /// How long it is yours [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub lease_seconds: Option<i64>,
    /// Wait this long for one
    #[arg(long, value_name = "SECONDS")]
    pub wait_seconds: Option<f64>,
}

impl TeamCall for NextTask {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let length = task_lease(self.lease_seconds.unwrap_or(DEFAULT_TASK_LEASE_SECONDS));
        let wait = wait("wait_seconds", self.wait_seconds)?;
        let task = Room(team.engine).next_task(length, wait, team.rights, team.cancel)?.and_then(
            |posted| {
                let (entry, job) = (&posted.entry, posted.job.as_ref()?);
                Some(json!({
                    "id": entry.id, "from": entry.author, "to": posted.recipient(),
                    "kind": entry.body.kind, "text": entry.body.text, "state": job.state,
                    "attempts": job.attempts, "lease_token": job.job_lease.as_ref()?.token,
                    "lease_until": lease_until(job), "reply_to": entry.body.reply_to,
                }))
            },
        );
        Ok(json!({ "task": task }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ack {
    pub message_id: u64,
    pub state: JobState,
    pub lease_token: Option<String>,
    pub error: Option<String>,
    pub lease_seconds: Option<i64>,
}

impl TeamCall for Ack {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        // A garbled token is one that nobody was given.
        let token = |text: String| Token(hex::FromHex::from_hex(text.trim()).unwrap_or_default());
        let proof = self
            .lease_token
            .filter(|it| !it.is_empty())
            .map_or(Proof::None, |it| Proof::Token(token(it)));
        let error = self.error.filter(|error| !error.is_empty());
        let error = error.map(|error| cleaned("The error", &error, NOTE_CHARS)).transpose()?;
        let (id, length) = (JobId(self.message_id), self.lease_seconds.map(task_lease));
        let job = Room(team.engine).ack(id, proof, self.state, error.as_deref(), length)?;
        let mut fields = json!({ "ok": true, "id": id, "state": job.state });
        if length.is_some() {
            fields["lease_until"] = json!(lease_until(&job));
        }
        Ok(fields)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    message_id: u64,
    note: Option<String>,
}

impl TeamCall for Accept {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let note = cleaned("The note", &self.note.unwrap_or_default(), REMARK_CHARS)?;
        Room(team.engine).accept_message(JobId(self.message_id), &note)?;
        Ok(json!({ "ok": true, "id": self.message_id }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportLimit {
    minutes: Option<i64>,
    reason: Option<String>,
}

impl TeamCall for ReportLimit {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let minutes = self.minutes.unwrap_or(DEFAULT_LIMIT_MINUTES).clamp(1, LONGEST_LIMIT_MINUTES);
        let (length, reason) =
            (Span::seconds(minutes.unsigned_abs() * 60), self.reason.unwrap_or_default());
        Room(team.engine).report_limit(
            length,
            &cleaned("The reason", &reason, REMARK_CHARS)?,
            team.rights,
        )?;
        Ok(json!({ "ok": true, "limited_minutes": minutes }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub message_id: u64,
    pub recipient: Option<String>,
    pub not_before: Option<f64>,
    pub to: Option<String>,
}

impl TeamCall for Retry {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let not_before = match self.not_before.unwrap_or(0.0) {
            seconds if seconds >= 0.0 => Time((seconds * 1000.0) as u64),
            _ => return Err(Refusal::argument("not_before must not be negative.")),
        };
        let (id, recipient) = (JobId(self.message_id), self.recipient.as_deref());
        Room(team.engine).retry(id, recipient, not_before, self.to.as_deref(), team.rights)?;
        Ok(json!({ "ok": true, "id": id, "state": JobState::Pending }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    pub message_id: u64,
    pub recipient: Option<String>,
}

impl TeamCall for Cancel {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        Room(team.engine).cancel_job(
            JobId(self.message_id),
            self.recipient.as_deref(),
            team.rights,
        )?;
        Ok(json!({ "ok": true, "id": self.message_id, "state": JobState::Cancelled }))
    }
}

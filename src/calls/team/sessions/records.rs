//! The records of a session as JSON.

use engine::log::Entry;
use engine::quoting::{clipped, names};
use protocol::{JobState, Time};
use serde_json::{Value, json};
use team::{Context, Delta, Discovery, Output, Session, Unit};

const SUMMARY_TASK_CHARS: usize = 200;
const SUMMARY_FILES: usize = 3;
const CHARS_PER_TOKEN: usize = 4;

pub fn tokens(chars: usize) -> usize {
    chars.div_ceil(CHARS_PER_TOKEN)
}

/// What a worker is given in place of the whole context.
pub fn summary(context: &Context) -> String {
    let paths = context.codebase_files.iter().filter_map(|file| file["file_path"].as_str());
    let paths: Vec<String> = paths.map(|path| clipped(path, SUMMARY_TASK_CHARS).into()).collect();
    let files = if paths.is_empty() { "none".into() } else { names(&paths, SUMMARY_FILES) };
    format!(
        "Task: {}\nFiles: {files}\nRequirements: {}\nConstraints: {}",
        clipped(&context.task_description, SUMMARY_TASK_CHARS),
        context.requirements.len(),
        context.constraints.len()
    )
}

pub fn task_start(context: &Context) -> String {
    context.task_description.chars().take(SUMMARY_TASK_CHARS).chain("...".chars()).collect()
}

/// With milliseconds, since callers turn a discovery's time back into a cursor.
pub fn timestamp(at: Time) -> String {
    let at = i64::try_from(at.0).ok().and_then(|at| jiff::Timestamp::from_millisecond(at).ok());
    format!("{:.3}", at.unwrap_or(jiff::Timestamp::MAX))
}

/// The id of something that a session has one of.
pub fn id(session: &Session, prefix: &str) -> String {
    session.id.replacen("session", prefix, 1)
}

pub fn session(session: &Session, all: &Delta) -> Value {
    json!({
        "session_id": session.id, "coordinator_id": session.coordinator, "worker_ids": session.workers,
        "shared_context": {
            "ref_id": id(session, "ref"), "summary": session.summary,
            "full_context_key": id(session, "context"), "version": 1,
            "token_count": tokens(session.summary.chars().count()), "created_at": session.created,
        },
        "work_units": all.units.iter().map(unit).collect::<Value>(),
        "discoveries": discoveries(&session.id, &all.discoveries),
        "outputs": outputs(&session.id, all.outputs.iter()),
        "status": session.status, "created_at": session.created, "updated_at": session.updated,
        "ttl": session.ttl, "version": all.version,
    })
}

pub fn unit(unit: &Unit) -> Value {
    let (job, result) = (&unit.job, unit.result());
    let job_lease = job.job_lease.as_ref();
    let took = job_lease
        .filter(|_| job.state == JobState::Succeeded)
        .map(|it| job.changed.since(it.since).0 / 1000);
    let more = [
        ("status", json!(unit.status())),
        ("created_at", json!(unit.created)),
        ("updated_at", json!(job.changed)),
        ("claimed_by", json!(job_lease.and_then(|lease| lease.role.as_ref()))),
        ("estimated_duration", json!(unit.estimate)),
        ("started_at", json!(job_lease.map(|lease| lease.since))),
        ("actual_duration", json!(took)),
        ("blocked_because", json!(job.remark.as_ref().filter(|_| result.is_none()))),
        ("result", json!(result)),
    ];
    let mut fields = json!(unit.spec);
    more.into_iter()
        .filter(|(_, value)| !value.is_null())
        .for_each(|(name, value)| fields[name] = value);
    fields
}

pub fn discoveries(session: &str, found: &[Entry<Discovery>]) -> Vec<Value> {
    let record = |Entry { body, .. }: &Entry<Discovery>| {
        let mut fields = json!({
            "discovery_id": body.id, "session_id": session, "worker_id": body.worker,
            "type": body.kind, "data": body.data, "timestamp": body.time, "version": body.version,
        });
        body.affects.as_ref().inspect(|affects| fields["affects_workers"] = json!(affects));
        fields
    };
    found.iter().map(record).collect()
}

/// The last of each key.
pub fn outputs<'a>(session: &str, all: impl Iterator<Item = &'a Entry<Output>>) -> Value {
    all.map(|it| (it.body.key.clone(), output(session, it))).collect()
}

fn output(session: &str, Entry { at, body, .. }: &Entry<Output>) -> Value {
    let mut fields = json!({
        "session_id": session, "output_key": body.key, "data": body.data,
        "producer_worker": body.producer, "timestamp": at, "version": body.version,
    });
    if body.version > 0 && body.data.is_null() {
        fields["data_left_out"] = true.into();
    }
    fields
}

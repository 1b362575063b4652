//! Sessions, work units, discoveries and outputs, with the arguments and fields of
//! shared-memory-mcp. Times made for an answer are RFC 3339; those in records are milliseconds.

mod records;

use std::time::Duration;

use engine::api::{Refusal, Result};
use engine::log::json_chars;
use engine::{limits, word};
use protocol::{JobState, Span, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};
use team::{Context, SessionStatus, Sessions, UnitSpec};

use super::{Team, TeamCall, wait, with_more};
use records::timestamp;

const DEFAULT_SESSION_MINUTES: f64 = 1440.0;
const DEFAULT_WAIT_MINUTES: f64 = 30.0;

/// Writes the struct of a call that names its session.
macro_rules! in_session {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            session_id: String,
            $($field: $type,)*
        }
    )*};
}

in_session! {
    GetSessionInfo {}
    UpdateSessionStatus { status: SessionStatus }
    GetWorkerContext { worker_id: String, since_version: Option<f64> }
    ExpandContextSection { section: Section, offset: Option<usize>, limit: Option<usize> }
    GetContextDelta { worker_id: String, since_version: f64 }
    PublishWorkUnits { work_units: Vec<UnitSpec> }
    ClaimWorkUnit { unit_id: String, worker_id: String, estimated_duration_minutes: Number }
    UpdateWorkStatus { unit_id: String, status: WorkStatus, result: Option<Object>, worker_id: Option<String> }
    AddDiscovery { worker_id: String, discovery_type: DiscoveryType, data: Object, affects_workers: Option<Vec<String>> }
    GetDiscoveriesSince { since_timestamp: f64 }
    DeclareOutputs { worker_id: String, output_keys: Vec<String> }
    AwaitDependency { dependency_key: String, timeout_minutes: Option<f64> }
    PublishOutput { output_key: String, data: Object, worker_id: Option<String> }
}

type Object = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreateSession {
    coordinator_id: String,
    worker_ids: Vec<String>,
    task_description: String,
    codebase_files: Option<Vec<File>>,
    requirements: Option<Vec<Requirement>>,
    constraints: Option<Vec<String>>,
    ttl_minutes: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetSessionStats {}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct File {
    file_path: String,
    content_summary: String,
    #[serde(default)]
    key_functions: Vec<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    requirement_id: String,
    description: String,
    priority: Need,
    #[serde(default)]
    status: RequirementStatus,
}

#[derive(Deserialize, Serialize)]
enum Need {
    #[serde(rename = "must_have")]
    Must,
    #[serde(rename = "should_have")]
    Should,
    #[serde(rename = "could_have")]
    Could,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum RequirementStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Section {
    CodebaseFiles,
    Requirements,
    Constraints,
    SharedKnowledge,
    TaskDescription,
    Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum WorkStatus {
    InProgress,
    Completed,
    Blocked,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum DiscoveryType {
    FunctionFound,
    DependencyIdentified,
    ErrorPattern,
    OptimizationOpportunity,
    RequirementClarification,
}

fn minutes(name: &str, minutes: f64) -> Result<Span> {
    crate::calls::seconds(name, Some(minutes * 60.0), Duration::ZERO).map(Span::from)
}

/// The schemas say "number", so a client may send `3.0`.
fn cursor(name: &str, number: f64) -> Result<u64> {
    if number >= 0.0 {
        Ok(number as u64)
    } else {
        Err(Refusal::argument(format!("{name} must not be negative.")))
    }
}

fn part_of(list: Vec<Value>, offset: usize, limit: usize) -> Value {
    let (mut items, mut chars) = (Vec::new(), 0);
    for item in list.into_iter().skip(offset).take(limit) {
        chars += json_chars(&item) + 1;
        if chars > limits::PAGE_CHARS {
            return section(items, offset, true);
        }
        items.push(item);
    }
    section(items, offset, false)
}

/// A bare list, as callers know it, unless that would have been too long for one answer.
fn section(items: Vec<Value>, offset: usize, is_cut: bool) -> Value {
    match is_cut {
        true => json!({ "next_offset": offset + items.len(), "items": items, "more": true }),
        false => items.into(),
    }
}

impl TeamCall for CreateSession {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let ttl = minutes("ttl_minutes", self.ttl_minutes.unwrap_or(DEFAULT_SESSION_MINUTES))?;
        if ttl == Span(0) {
            return Err(Refusal::argument("ttl_minutes must be more than 0."));
        }
        let context = Context {
            task_description: self.task_description,
            codebase_files: self.codebase_files.iter().flatten().map(|it| json!(it)).collect(),
            requirements: self.requirements.iter().flatten().map(|it| json!(it)).collect(),
            constraints: self.constraints.unwrap_or_default(),
        };
        let members = (self.coordinator_id.as_str(), &self.worker_ids[..]);
        let session = Sessions(team.engine).create_session(
            members,
            &context,
            &records::summary(&context),
            ttl,
        )?;
        Ok(json!({
            "session_id": session.id, "coordinator_id": session.coordinator,
            "worker_ids": session.workers, "status": session.status,
            "context_summary": records::task_start(&context), "created_at": timestamp(session.created),
        }))
    }
}

impl TeamCall for GetSessionInfo {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (session, all) = Sessions(team.engine).session_delta(&self.session_id, None, 0)?;
        Ok(with_more(records::session(&session, &all), all.more))
    }
}

impl TeamCall for UpdateSessionStatus {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let session = Sessions(team.engine).set_session_status(&self.session_id, self.status)?;
        Ok(
            json!({ "session_id": session.id, "status": session.status, "updated_at": timestamp(session.updated) }),
        )
    }
}

impl TeamCall for GetWorkerContext {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let since = cursor("since_version", self.since_version.unwrap_or(0.0))?;
        let found =
            Sessions(team.engine).worker_context(&self.session_id, &self.worker_id, since)?;
        let (session, units) = (&found.session, &found.assigned);
        let ids: Vec<_> = units.iter().map(|unit| &unit.spec.unit_id).collect();
        let needs: Vec<_> = units.iter().flat_map(|unit| &unit.spec.dependencies).collect();
        let fields = json!({
            "shared_context_ref": records::id(session, "ref"),
            "worker_specific": {
                "worker_id": self.worker_id,
                "assigned_units": ids,
                "context_summary": session.summary,
                "expected_outputs": found.outputs,
            },
            "dependencies": needs,
            "ready_units": found.ready,
            "discoveries_since": since,
            "discoveries": records::discoveries(&session.id, &found.news.discoveries),
            "version": found.news.version,
        });
        Ok(with_more(fields, found.news.more))
    }
}

impl TeamCall for ExpandContextSection {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (session, mut context) = Sessions(team.engine).session_context(&self.session_id)?;
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(usize::MAX));
        let part = |items| part_of(items, offset, limit);
        context
            .codebase_files
            .iter_mut()
            .for_each(|file| file["last_modified"] = session.created.0.into());
        Ok(match self.section {
            Section::CodebaseFiles => part(context.codebase_files),
            Section::Requirements => part(context.requirements),
            Section::Constraints => part(context.constraints.into_iter().map(Into::into).collect()),
            Section::TaskDescription => context.task_description.into(),
            Section::SharedKnowledge => {
                let page = Sessions(team.engine).discoveries_from(&session.id, offset)?;
                let mut items = records::discoveries(&session.id, &page.items);
                items.truncate(limit);
                let is_cut = page.more && items.len() < limit;
                section(items, offset, is_cut)
            }
            Section::Metadata => json!({
                "created_by": session.coordinator,
                "created_at": session.created, "expires_at": session.created + session.ttl,
                "files": context.codebase_files.len(), "requirements": context.requirements.len(),
                "constraints": context.constraints.len(), "full_token_count": records::tokens(session.context_bytes),
            }),
        })
    }
}

impl TeamCall for GetContextDelta {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let since = cursor("since_version", self.since_version)?;
        let (session, delta) =
            Sessions(team.engine).session_delta(&self.session_id, Some(&self.worker_id), since)?;
        let published = delta.outputs.iter().filter(|output| output.body.version > 0);
        let fields = json!({
            "added_discoveries": records::discoveries(&session.id, &delta.discoveries),
            "updated_work_units": delta.units.iter().map(records::unit).collect::<Value>(),
            "new_outputs": records::outputs(&session.id, published),
            "version": delta.version, "timestamp": delta.now,
        });
        Ok(with_more(fields, delta.more))
    }
}

impl TeamCall for PublishWorkUnits {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        Sessions(team.engine).publish_units(&self.session_id, &self.work_units)?;
        let ids: Vec<&String> = self.work_units.iter().map(|unit| &unit.unit_id).collect();
        Ok(json!({ "session_id": self.session_id, "published_units": ids.len(), "unit_ids": ids }))
    }
}

impl TeamCall for ClaimWorkUnit {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let estimate = self.estimated_duration_minutes.as_f64().unwrap_or(f64::MAX);
        let estimate = minutes("estimated_duration_minutes", estimate)?;
        let unit = Sessions(team.engine).claim_unit(
            &self.session_id,
            &self.unit_id,
            &self.worker_id,
            estimate,
        )?;
        Ok(json!({
            "session_id": self.session_id, "unit_id": self.unit_id, "worker_id": self.worker_id,
            "estimated_duration_minutes": self.estimated_duration_minutes, "status": unit.status(),
            "expires_at": unit.job.job_lease.map(|lease| timestamp(lease.deadline)),
        }))
    }
}

impl TeamCall for UpdateWorkStatus {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let state = match self.status {
            WorkStatus::InProgress => JobState::Started,
            WorkStatus::Completed => JobState::Succeeded,
            WorkStatus::Blocked => JobState::NeedsReview,
        };
        let (worker, result) = (self.worker_id.as_deref(), self.result.map(Value::from));
        let unit = Sessions(team.engine).update_unit(
            &self.session_id,
            &self.unit_id,
            worker,
            state,
            result.as_ref(),
        )?;
        Ok(json!({
            "session_id": self.session_id, "unit_id": self.unit_id, "status": unit.status(),
            "updated_at": timestamp(unit.job.changed),
        }))
    }
}

impl TeamCall for AddDiscovery {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (kind, affects) = (word(self.discovery_type), self.affects_workers.as_deref());
        let found = Sessions(team.engine).add_discovery(
            &self.session_id,
            &self.worker_id,
            &kind,
            &self.data.into(),
            affects,
        )?;
        Ok(json!({
            "discovery_id": found.id, "session_id": self.session_id, "worker_id": found.worker,
            "type": found.kind, "timestamp": timestamp(found.time),
        }))
    }
}

impl TeamCall for GetDiscoveriesSince {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let since = Time(cursor("since_timestamp", self.since_timestamp)?);
        let page = Sessions(team.engine).discoveries(&self.session_id, since)?;
        let found = records::discoveries(&self.session_id, &page.items);
        Ok(with_more(
            json!({ "session_id": self.session_id, "discoveries": found, "count": page.items.len() }),
            page.more,
        ))
    }
}

impl TeamCall for DeclareOutputs {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        Sessions(team.engine).declare_outputs(
            &self.session_id,
            &self.worker_id,
            &self.output_keys,
        )?;
        Ok(
            json!({ "session_id": self.session_id, "worker_id": self.worker_id, "declared_outputs": self.output_keys }),
        )
    }
}

impl TeamCall for AwaitDependency {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let wait = wait(
            "timeout_minutes",
            Some(self.timeout_minutes.unwrap_or(DEFAULT_WAIT_MINUTES) * 60.0),
        )?;
        let (data, now) = Sessions(team.engine).await_output(
            &self.session_id,
            &self.dependency_key,
            wait,
            team.cancel,
        )?;
        Ok(json!({
            "session_id": self.session_id, "dependency_key": self.dependency_key, "data": data,
            "resolved_at": timestamp(now),
        }))
    }
}

impl TeamCall for PublishOutput {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (worker, data) = (self.worker_id.as_deref(), self.data.into());
        let output = Sessions(team.engine).publish_output(
            &self.session_id,
            &self.output_key,
            worker,
            &data,
        )?;
        Ok(
            json!({ "session_id": self.session_id, "output_key": self.output_key, "published_at": timestamp(output.at) }),
        )
    }
}

impl TeamCall for GetSessionStats {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (sessions, discoveries) = Sessions(team.engine).session_counts()?;
        Ok(
            json!({ "active": sessions, "total_contexts": sessions, "total_discoveries": discoveries }),
        )
    }
}

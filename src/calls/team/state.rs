//! Documents, leases, decisions and hand-offs, under the tool names of agent-state.

use std::path::PathBuf;

use engine::api::Result;
use engine::log::Entry;
use engine::{Engine, limits, timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use team::{Decision, Documents, Name, Open, Packets};

use super::{Team, TeamCall, page_size, with_more};
use crate::calls::seconds;

/// So many fit in one answer.
const HANDOFFS_PER_PAGE: usize = 25;

fn name<'a>(namespace: &'a Option<String>, name: &'a str) -> Name<'a> {
    Name { namespace: namespace.as_deref(), name }
}

pub fn keys(engine: &Engine, namespace: Option<&str>, after: Option<&str>) -> Result<Value> {
    let page = Documents(engine).document_keys(namespace, after)?;
    let record = |(key, version): &(String, u64)| json!({ "key": key, "version": version });
    Ok(with_more(
        json!({ "documents": page.items.iter().map(record).collect::<Value>() }),
        page.more,
    ))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetState {
    pub key: String,
    pub version: Option<u64>,
    pub namespace: Option<String>,
}

impl TeamCall for GetState {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let found =
            Documents(team.engine).document(&name(&self.namespace, &self.key), self.version)?;
        Ok(json!({
            "key": self.key, "exists": found.version > 0, "etag": found.etag,
            "version": found.version, "updated_by": found.author, "state": found.state,
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpdateState {
    pub key: String,
    pub state: Value,
    #[serde(rename = "ifMatch")]
    pub if_match: Option<String>,
    pub namespace: Option<String>,
}

impl TeamCall for UpdateState {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let name = name(&self.namespace, &self.key);
        let written =
            Documents(team.engine).put_document(&name, &self.state, self.if_match.as_deref())?;
        Ok(json!({ "key": self.key, "etag": written.etag, "version": written.version }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RaceCheck {
    key: String,
    etag: String,
    namespace: Option<String>,
}

impl TeamCall for RaceCheck {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let found = Documents(team.engine).peek(&name(&self.namespace, &self.key))?;
        Ok(json!({
            "key": self.key, "current": found.has(&self.etag), "version": found.version,
            "updated_by": found.author,
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcquireLease {
    resource: String,
    ttl_seconds: Option<f64>,
    namespace: Option<String>,
}

impl TeamCall for AcquireLease {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let ttl = seconds("ttl_seconds", self.ttl_seconds, limits::DEFAULT_CLAIM)?;
        let holder = Documents(team.engine)
            .acquire_lease(&name(&self.namespace, &self.resource), ttl)?
            .holder;
        Ok(json!({
            "resource": self.resource, "held_by": holder.held_by,
            "expires_in_seconds": holder.expires_in_seconds,
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReleaseLease {
    resource: String,
    namespace: Option<String>,
}

impl TeamCall for ReleaseLease {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let released =
            Documents(team.engine).release_lease(&name(&self.namespace, &self.resource))?;
        Ok(json!({ "resource": self.resource, "released": released }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordDecision {
    pub decision: String,
    pub rationale: Option<String>,
    pub namespace: Option<String>,
}

impl TeamCall for RecordDecision {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let decision = Decision { decision: self.decision, rationale: self.rationale };
        let entry = Documents(team.engine).record_decision(self.namespace.as_deref(), &decision)?;
        Ok(json!({ "id": entry.id, "time": timestamp(entry.at) }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListDecisions {
    pub since: Option<u64>,
    pub limit: Option<i64>,
    pub namespace: Option<String>,
}

impl TeamCall for ListDecisions {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let since = self.since.unwrap_or(0);
        let page = Documents(team.engine).decisions(
            self.namespace.as_deref(),
            since,
            page_size(self.limit),
        )?;
        let record = |Entry { id, at, author, body, .. }: &Entry<Decision>| {
            json!({
                "id": id, "time": timestamp(*at), "agent": author, "decision": body.decision,
                "rationale": body.rationale,
            })
        };
        let last_id = page.items.last().map_or(since, |entry| entry.id);
        let decisions: Value = page.items.iter().map(record).collect();
        Ok(with_more(json!({ "decisions": decisions, "last_id": last_id }), page.more))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    summary: String,
    #[serde(default)]
    state: Value,
    to: Option<String>,
    paths: Option<Vec<PathBuf>>,
    namespace: Option<String>,
}

impl TeamCall for Handoff {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let (namespace, to, paths) =
            (self.namespace.as_deref(), self.to.as_deref(), self.paths.unwrap_or_default());
        Ok(
            json!({ "id": Packets(team.engine).hand_off(namespace, &self.summary, &self.state, to, &paths)? }),
        )
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    id: Option<u64>,
    namespace: Option<String>,
}

impl TeamCall for Resume {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let resumed = Packets(team.engine).resume(self.namespace.as_deref(), self.id)?;
        let Entry { id, at, author, body, .. } = resumed.entry;
        Ok(json!({
            "id": id, "from": author, "time": timestamp(at), "repeat": resumed.is_repeat,
            "claimed": resumed.claimed, "not_claimed": resumed.not_claimed,
            "resumed_before": resumed.earlier, "summary": body.summary, "state": body.state,
        }))
    }
}

#[derive(Deserialize, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct ListHandoffs {
    /// [default: default]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Only those older than this one
    #[arg(long, value_name = "ID")]
    before: Option<u64>,
}

impl TeamCall for ListHandoffs {
    fn run(self, team: &Team<'_>) -> Result<Value> {
        let page =
            Packets(team.engine).open(self.namespace.as_deref(), self.before, HANDOFFS_PER_PAGE)?;
        let record = |Open { id, at, from, to, left_by, summary }: &Open| {
            json!({
                "id": id, "time": timestamp(*at), "from": from, "to": to, "left_by": left_by,
                "summary": summary,
            })
        };
        Ok(with_more(
            json!({ "handoffs": Value::from_iter(page.items.iter().map(record)) }),
            page.more,
        ))
    }
}

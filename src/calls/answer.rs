//! The answer to any call, and its fields as JSON.

use changes::api::{BlamedLine, Committed, Patch, Uncommitted, Undone};
use conflicts::api::Conflict;
use engine::api::{
    Event, File, Forgotten, Handoff, Held, Notice, Removed, Result, Snapshot, Status, Written,
};
use serde_json::{Value, json};

use crate::setup::{Checkup, Report};

pub enum Answer {
    File(Box<File>),
    Files(Vec<File>),
    Changed(Vec<File>),
    Written(Box<Written>),
    Published(Vec<Written>),
    Granted(Vec<Held>),
    Released(Vec<String>),
    Transferred(Vec<Handoff>),
    Proceed,
    Snapshot(Snapshot),
    Dropped(Snapshot),
    Status(Status),
    History(Vec<Event>),
    Diff(String),
    Changes(Vec<Uncommitted>),
    Patch(Patch),
    Committed(Committed),
    Undone(Undone),
    Blame(Vec<BlamedLine>),
    Conflicts(Vec<Conflict>),
    Removed(Removed),
    Forgotten(Forgotten),
    SetUp(Report),
    Checked(Checkup),
    Exported(u64),
    Imported(u64),
    /// The fields of a team call, and the same for a person.
    Team(Value, Vec<String>),
}

impl Answer {
    pub fn json(outcome: &Result<Self>, notices: &[Notice]) -> Value {
        let mut fields = outcome.as_ref().map_or_else(|refusal| json!(refusal), Self::fields);
        if !notices.is_empty() {
            fields["notices"] = json!(notices);
        }
        fields
    }

    pub fn reports_a_fault(&self) -> bool {
        matches!(self, Self::Checked(it) if it.checks.iter().any(|check| !check.problems.is_empty()))
    }

    fn fields(&self) -> Value {
        match self {
            Self::File(file) => json!(file),
            Self::Files(files) => json!({ "files": files }),
            Self::Changed(files) => json!({ "changed": files }),
            Self::Written(written) => json!(written),
            Self::Published(files) => json!({ "files": files }),
            Self::Granted(claims) => {
                let paths: Vec<&String> = claims.iter().map(|claim| &claim.path).collect();
                json!({ "granted": paths, "claims": claims })
            }
            Self::Released(paths) => json!({ "released": paths }),
            Self::Transferred(handoffs) => json!({ "transfers": handoffs }),
            Self::Team(fields, _) => fields.clone(),
            Self::Proceed => json!({ "decision": "proceed" }),
            Self::Snapshot(snapshot) => json!(snapshot),
            Self::Dropped(snapshot) => json!({ "dropped": snapshot.snapshot }),
            Self::Status(status) => json!(status),
            Self::History(events) => json!({ "events": events }),
            Self::Diff(diff) => json!({ "diff": diff }),
            Self::Changes(changes) => json!({ "changes": changes }),
            Self::Patch(patch) => json!(patch),
            Self::Committed(committed) => json!(committed),
            Self::Undone(undone) => json!(undone),
            Self::Conflicts(all) => json!({ "conflicts": all }),
            Self::Blame(lines) => json!({ "lines": lines }),
            Self::SetUp(report) => json!(report),
            Self::Checked(Checkup { checks, notes }) => {
                json!({ "ok": !self.reports_a_fault(), "checks": checks, "notes": notes })
            }
            Self::Exported(rows) => json!({ "exported": rows }),
            Self::Imported(rows) => json!({ "imported": rows }),
            Self::Removed(removed) => json!({ "removed": removed }),
            Self::Forgotten(forgotten) => json!(forgotten),
        }
    }
}

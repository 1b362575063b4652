//! `claim`, `release` and `history` are the `files` calls. Here they get the fields of the room.

use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::api::{Cancel, Event, Held, History, Reason, Result};
use engine::quoting::clipped;
use engine::{Engine, limits, ops};
use protocol::{Action, LONGEST_CLAIM};
use serde_json::{Value, json};

use super::Room;
use crate::calls::{self, Answer, Call, ClaimCall};

pub const LONGEST: Duration = Duration::from_millis(LONGEST_CLAIM.0);

fn shown(path: &str, root: Option<&Path>) -> String {
    match root {
        // The name of a document, or the empty one of the room itself, is no path.
        Some(root)
            if !path.is_empty() && !path.starts_with("state:") && !path.starts_with("lease:") =>
        {
            root.join(path).components().collect::<PathBuf>().display().to_string()
        }
        _ => path.into(),
    }
}

pub fn record(Held { path, holder, .. }: &Held, root: Option<&Path>) -> Value {
    json!({
        "path": shown(path, root), "held_by": holder.held_by,
        "purpose": clipped(holder.purpose.as_deref().unwrap_or_default(), limits::REMARK_CHARS),
        "expires_in_seconds": holder.expires_in_seconds,
    })
}

/// The answer of the `files` call `tool`, made with `paths`, with the room's fields too.
pub fn with_room_fields(
    engine: &Engine,
    tool: &str,
    paths: &Value,
    outcome: &Result<Answer>,
    fields: &mut Value,
) {
    let paths: Vec<PathBuf> = calls::parse(paths.clone()).unwrap_or_default();
    add_fields(engine, (tool, &paths), outcome, None, fields);
}

fn add_fields(
    engine: &Engine,
    (tool, paths): (&str, &[PathBuf]),
    outcome: &Result<Answer>,
    root: Option<&Path>,
    fields: &mut Value,
) {
    let all =
        |paths: &mut dyn Iterator<Item = &String>| paths.map(|path| shown(path, root)).collect();
    match outcome {
        Ok(Answer::Granted(claims)) => {
            (fields["ok"], fields["granted"]) =
                (true.into(), all(&mut claims.iter().map(|it| &it.path)));
            let records = fields["claims"].as_array_mut().into_iter().flatten();
            records.zip(claims).for_each(|(it, held)| it["path"] = shown(&held.path, root).into());
        }
        Ok(Answer::Released(paths)) => fields["released"] = all(&mut paths.iter()),
        Ok(Answer::History(events)) => {
            let records = fields["events"].as_array_mut().into_iter().flatten();
            records.zip(events).for_each(|(fields, event)| add_to_event(event, root, fields));
        }
        Err(refusal) if tool == "claim" => {
            refusal.facts.path.as_ref().inspect(|path| fields["path"] = shown(path, root).into());
            let conflicts = ops::claims_in_the_way(engine, paths).unwrap_or_default();
            (fields["ok"], fields["granted"]) = (false.into(), json!([]));
            fields["conflicts"] = conflicts.iter().map(|held| record(held, root)).collect();
        }
        _ => {}
    }
}

fn add_to_event(event: &Event, root: Option<&Path>, fields: &mut Value) {
    let detail = event.note.as_deref().or(event.reason.as_deref()).unwrap_or_default();
    fields["detail"] = clipped(detail, limits::REMARK_CHARS).into();
    if root.is_some() && event.note.is_some() {
        fields["note"] = fields["detail"].clone();
    }
    fields["seconds_ago"] = event.seconds_ago.into();
    fields["path"] = shown(&event.path, root).into();
    if root.is_some() && event.action == "refused" {
        fields["action"] = if event.is_refused_claim { "claim-refused" } else { "blocked" }.into();
    }
}

impl Room {
    pub(super) fn claim(&self, mut call: ClaimCall, cancel: &Cancel) -> Result<Value> {
        let (engine, paths) = (&self.team.engine, call.paths.clone());
        let ttl =
            call.ttl_seconds.filter(|ttl| *ttl != 0.0).unwrap_or(self.default_ttl.as_secs_f64());
        call.ttl_seconds = Some(ttl.clamp(1.0, LONGEST.as_secs_f64()));
        call.wait_seconds =
            call.wait_seconds.map(|wait| wait.min(limits::LONGEST_WAIT.as_secs_f64()));
        call.purpose = call.purpose.filter(|purpose| !purpose.is_empty());
        let status =
            call.purpose.as_deref().map(|it| clipped(it, limits::REMARK_CHARS - 1).into_owned());
        let outcome = match call.run(engine, cancel) {
            Err(refusal) if !matches!(refusal.reason, Reason::OtherHolder | Reason::HandedOff) => {
                return Err(refusal);
            }
            outcome => outcome,
        };
        // The claim stands even if this fails.
        _ = ::team::Room(engine).enter_room(status.as_deref(), Some(&self.cwd));
        Ok(self.fields("claim", &paths, &outcome))
    }

    pub(super) fn as_in_files(
        &self,
        tool: &str,
        arguments: Value,
        cancel: &Cancel,
    ) -> Result<Value> {
        let engine = &self.team.engine;
        let answer = if tool == "release" {
            calls::parse::<calls::ReleaseCall>(arguments)?.run(engine, cancel)?
        } else {
            let calls::HistoryCall { path, limit, before, by } = calls::parse(arguments)?;
            let limit = limit.unwrap_or(limits::DEFAULT_HISTORY).clamp(1, limits::PAGE_ITEMS);
            let path = path.filter(|path| !path.as_os_str().is_empty());
            // That the store came across a file is nothing that an agent did.
            let request = History { path, limit, before, by };
            Answer::History(ops::history_without(engine, &request, Some(Action::FirstSeen))?)
        };
        Ok(self.fields(tool, &[], &Ok(answer)))
    }

    pub(super) fn owner(&self, path: &Path) -> Result<Value> {
        let (engine, root) = (&self.team.engine, self.shown_root.as_deref());
        let held = ops::holder_of(engine, path)?;
        Ok(held
            .map_or_else(|| json!({ "path": path, "held_by": null }), |held| record(&held, root)))
    }

    fn fields(&self, tool: &str, paths: &[PathBuf], outcome: &Result<Answer>) -> Value {
        let mut fields = Answer::json(outcome, &[]);
        add_fields(
            &self.team.engine,
            (tool, paths),
            outcome,
            self.shown_root.as_deref(),
            &mut fields,
        );
        fields
    }
}

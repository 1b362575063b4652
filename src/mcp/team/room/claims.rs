//! `claim`, `release` and `history` are the `files` calls. Here they get the fields of the room.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::Room;
use crate::api::{Cancel, Event, Held, Reason, Result};
use crate::calls::{self, Answer, Call, ClaimCall};
use crate::engine::Engine;
use crate::protocol::LONGEST_CLAIM;
use crate::{limits, text::clipped};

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

pub fn record(Held { path, holder }: &Held, root: Option<&Path>) -> Value {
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
        }
        Ok(Answer::Released(paths)) => fields["released"] = all(&mut paths.iter()),
        Ok(Answer::History(events)) => {
            let records = fields["events"].as_array_mut().into_iter().flatten();
            records.zip(events).for_each(|(fields, event)| add_to_event(event, root, fields));
        }
        Err(_) if tool == "claim" => {
            let conflicts = engine.claims_in_the_way(paths).unwrap_or_default();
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
        _ = engine.enter_room(status.as_deref(), Some(&self.cwd));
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
            let mut call: calls::HistoryCall = calls::parse(arguments)?;
            call.limit = call.limit.map(|limit| limit.clamp(1, limits::PAGE_ITEMS));
            call.path = call.path.filter(|path| !path.as_os_str().is_empty());
            call.run(engine, cancel)?
        };
        Ok(self.fields(tool, &[], &Ok(answer)))
    }

    pub(super) fn owner(&self, path: &Path) -> Result<Value> {
        let (engine, root) = (&self.team.engine, self.shown_root.as_deref());
        let held = engine.holder_of(path)?;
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

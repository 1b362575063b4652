//! What the page asks for when it needs it.

use std::path::PathBuf;

use engine::api::Result;
use engine::limits;
use hooks::handler::changes_of;
use serde::Deserialize;
use serde_json::{Value, json};
use team::Room;

use super::AppState;
use crate::ui::observer::Subject;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Events {
    path: Option<PathBuf>,
    after: Option<u64>,
    before: Option<u64>,
}

/// The newest of those between the two ids.
pub fn events(app: &AppState, Events { path, after, before }: Events) -> Result<Value> {
    let ids = after.map_or(0, |id| id.saturating_add(1))..before.unwrap_or(u64::MAX);
    let mut events = app.observer.events(path.as_deref(), ids, limits::PAGE_ITEMS + 1)?;
    let more = events.len() > limits::PAGE_ITEMS;
    events.truncate(limits::PAGE_ITEMS);
    Ok(json!({ "events": events, "more": more }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Messages {
    before: Option<u64>,
}

pub fn messages(app: &AppState, Messages { before }: Messages) -> Result<Value> {
    let Some(engine) = app.observer.engine() else {
        return Ok(json!({ "messages": [], "more": false }));
    };
    let page = Room(engine).all_messages(before, limits::DEFAULT_PAGE)?;
    let messages = page.items.iter().map(|entry| {
        let (id, at, from, body) = (entry.id, entry.at, &entry.author, &entry.body);
        json!({ "id": id, "at": at, "from": from, "to": body.to, "kind": body.kind, "text": body.text })
    });
    Ok(json!({ "messages": messages.collect::<Value>(), "more": page.more }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    of: Subject,
    version: u64,
}

pub fn change(app: &AppState, Change { of, version }: Change) -> Result<Value> {
    Ok(json!(app.observer.change(&of, version)?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preview {
    path: PathBuf,
    version: u64,
}

pub fn preview(app: &AppState, Preview { path, version }: Preview) -> Result<Value> {
    let mut preview = json!(app.observer.preview(&path, version)?);
    preview["drops"] = json!(changes_of(&app.person).authors_since(&path, version)?);
    Ok(preview)
}

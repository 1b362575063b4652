//! The events of a file, or of the workspace.

use std::path::Path;

use protocol::{Action, Agent, Event, Key, Version};

use crate::api::{self, History, Refusal, Result};
use crate::{Engine, events, files, limits};

pub fn history(engine: &Engine, request: &History) -> Result<Vec<api::Event>> {
    history_without(engine, request, None)
}

/// Events of the action `left_out` do not count towards the limit.
pub fn history_without(
    engine: &Engine,
    request: &History,
    left_out: Option<Action>,
) -> Result<Vec<api::Event>> {
    if request.limit > limits::ITEMS_PER_CALL {
        return Err(Refusal::too_large("limit", limits::ITEMS_PER_CALL, "events"));
    }
    let key = request.path.as_deref().map(|path| engine.key(path)).transpose()?;
    if !engine.has_store() {
        return Ok(Vec::new());
    }
    engine.query(|txn| {
        if let Some(key) = &key {
            files::refresh_if_file(txn, key)?;
        }
        events::complete_history(txn)?;
        let ids = 0..request.before.unwrap_or(u64::MAX);
        // A file has an index of its own. Any other path may be a folder.
        let file = key.as_ref().filter(|key| txn.state().artifact(key).version != Version(0));
        let by = request.by.as_deref().map(|name| super::agent_named(txn, name)).transpose()?;
        let is_wanted = |event: &Event| {
            let is_inside =
                |folder: &Key| Key { scope: event.key.scope, ..folder.clone() }.covers(&event.key);
            Some(event.action) != left_out
                && key.as_ref().is_none_or(is_inside)
                && by.as_ref().is_none_or(|agent| event.agent.is_within(agent))
        };
        let events = events::list(txn, file, ids, request.limit, is_wanted)?;
        Ok(events.into_iter().map(|(id, event)| events::shown(id, txn.now(), event)).collect())
    })
}

/// When the file last changed, in milliseconds by this machine's clock. `None` if it never has.
pub fn changed_at(engine: &Engine, path: &Path) -> Result<Option<u64>> {
    let key = engine.key(path)?;
    engine.query(|txn| {
        files::only_reading(txn, &key, files::refresh)?;
        let revision = txn.history().revision(&key, txn.state().artifact(&key).version)?;
        let lead = txn.rows().time_of(txn.now()).0.wrapping_sub(txn.now().0);
        // An outside edit is recorded only when it is found.
        let touched = txn.disk().stat(&key.path).map_or(0, |it| it.touched.0);
        Ok(revision.map(|it| {
            let recorded = it.at.0.wrapping_sub(lead);
            if it.author == Agent::OUTSIDE { touched.min(recorded) } else { recorded }
        }))
    })
}

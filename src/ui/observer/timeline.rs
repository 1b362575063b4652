//! Pages of the history, and what lies between two versions. Neither looks at the disk.

use std::ops::Range;
use std::path::Path;

use engine::api::{Reason, Refusal, Result, View};
use engine::quoting::clipped;
use engine::{Attempt, Engine, Txn, files, limits, views};
use protocol::{Action, Agent, Event, Found, Key, Scope, Shown, Time, Version};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Observer;
use super::comparison::{Comparer, Comparison};

/// A file, or a document of the team.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    File(String),
    Document(String),
}

#[derive(Serialize)]
pub struct Happening {
    id: u64,
    at: Time,
    action: Action,
    agent: Agent,
    path: SmolStr,
    is_document: bool,
    version: Option<Version>,
    fate: Option<&'static str>,
    reason: Option<SmolStr>,
    note: Option<String>,
    merged: bool,
    stopped: bool,
}

/// What restoring a version would do to a file as it is now.
#[derive(Serialize)]
pub struct Preview {
    current: Version,
    /// The base for that restore.
    view: View,
    comparison: Comparison,
}

/// A list has only the start of a long note.
pub(super) fn brief(text: &str) -> String {
    clipped(text, limits::REMARK_CHARS).into()
}

impl Observer {
    /// Newest first.
    pub fn events(
        &self,
        path: Option<&Path>,
        ids: Range<u64>,
        limit: usize,
    ) -> Result<Vec<Happening>> {
        let Some(engine) = self.engine() else { return Ok(Vec::new()) };
        let key = path.map(|path| engine.key(path)).transpose()?;
        let events = engine.query(|txn| {
            let events = engine::events::list(txn, key.as_ref(), ids.clone(), limit, |_| true)?;
            let with_fate = |(id, event)| Ok((id, fate(txn, &event)?, event));
            events.into_iter().map(with_fate).collect::<Attempt<Vec<_>>>()
        })?;
        let events = events.into_iter().map(|(id, fate, event)| Happening {
            fate,
            id,
            at: event.at,
            action: event.action,
            agent: event.agent,
            is_document: event.key.scope == Scope::Document,
            path: event.key.path,
            version: event.version,
            reason: event.reason,
            note: event.note.as_deref().map(brief),
            merged: event.merged,
            stopped: event.stopped,
        });
        Ok(events.collect())
    }

    /// What `version` changed.
    pub fn change(&self, subject: &Subject, version: u64) -> Result<Comparison> {
        let engine = self.with_history()?;
        let key = match subject {
            Subject::File(path) => engine.key(Path::new(path))?,
            Subject::Document(name) => Key::document(name),
        };
        engine.query(|txn| {
            txn.load_path(&key)?;
            let new = txn.history().old_version(&key, Version(version))?;
            let old = txn.history().old_version(&key, Version(version.saturating_sub(1)))?;
            Ok(Comparer::default().compare(Some(&[old, new])))
        })
    }

    /// This one does look at the file, since a write is to follow.
    pub fn preview(&self, path: &Path, version: u64) -> Result<Preview> {
        let engine = self.with_history()?;
        let key = engine.key(path)?;
        engine.query(|txn: &mut Txn<'_>| {
            txn.load_path(&key)?;
            let wanted = txn.history().old_version(&key, Version(version))?;
            let now = Found::bytes_of(&files::refresh(txn, &key)?);
            let view = txn.protocol_mut().read(&key, Shown::Whole);
            let comparison = Comparer::default().compare(Some(&[now, wanted]));
            Ok(Preview { current: view.version, view: views::token(txn, &key, view), comparison })
        })
    }

    fn with_history(&self) -> Result<&Engine> {
        self.engine().ok_or_else(|| Refusal::new(Reason::VersionGone, "There is no history yet."))
    }
}

/// Whether the event made the file or removed it. One that is first seen may be of any age.
fn fate(txn: &Txn<'_>, event: &Event) -> Attempt<Option<&'static str>> {
    let Some(version) = event.version.filter(|_| event.action != Action::FirstSeen) else {
        return Ok(None);
    };
    let exists = |version| -> Attempt<Option<bool>> {
        Ok(txn.history().revision(&event.key, version)?.map(|it| it.content.exists()))
    };
    let existed = if version > Version(1) { exists(Version(version.0 - 1))? } else { Some(false) };
    Ok(match (existed, exists(version)?) {
        (_, Some(false)) => Some("deleted"),
        (Some(false), _) => Some("created"),
        _ => None,
    })
}

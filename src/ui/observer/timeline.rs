//! Pages of the history, and what lies between two versions. Neither looks at the disk.

use std::ops::Range;
use std::path::Path;

use engine::api::{Reason, Refusal, Result, View};
use engine::quoting::clipped;
use engine::{Engine, Txn, files, limits, views};
use protocol::{Action, Agent, Found, Key, Scope, Shown, Time, Version, as_bytes};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::Observer;

const DIFF_CHARS: usize = 300_000;
/// A person needs more than a model, which has the file before it.
const CONTEXT_LINES: usize = 3;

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
    reason: Option<SmolStr>,
    note: Option<String>,
    merged: bool,
    stopped: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Comparison {
    Text { hunks: String, creates: bool, deletes: bool },
    Binary,
    TooLong,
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
        let events = engine
            .query(|txn| engine::events::list(txn, key.as_ref(), ids.clone(), limit, |_| true))?;
        let events = events.into_iter().map(|(id, event)| Happening {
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
            Ok(compare(as_bytes(&old), as_bytes(&new)))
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
            let comparison = compare(as_bytes(&now), as_bytes(&wanted));
            Ok(Preview { current: view.version, view: views::token(txn, &key, view), comparison })
        })
    }

    fn with_history(&self) -> Result<&Engine> {
        self.engine().ok_or_else(|| Refusal::new(Reason::VersionGone, "There is no history yet."))
    }
}

fn compare(old: Option<&[u8]>, new: Option<&[u8]>) -> Comparison {
    match merge::diff_in_context(old, new, DIFF_CHARS, CONTEXT_LINES) {
        Some(hunks) => Comparison::Text { hunks, creates: old.is_none(), deletes: new.is_none() },
        None if old.into_iter().chain(new).all(|it| merge::decode(it).is_some()) => {
            Comparison::TooLong
        }
        None => Comparison::Binary,
    }
}

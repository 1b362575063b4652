//! What a person can do from the page.

use std::path::PathBuf;

use engine::api::{Cancel, Change, Publish, Result, View};
use engine::ops;
use protocol::Time;
use serde::Deserialize;
use serde_json::{Value, json};
use team::Rights;

use super::AppState;
use crate::calls::team::room::Say;
use crate::calls::team::{Team, TeamCall};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restore {
    path: PathBuf,
    version: u64,
    /// Of what the person was shown would be replaced.
    base: View,
}

pub fn restore(app: &AppState, Restore { path, version, base }: Restore) -> Result<Value> {
    let restore = Publish::new([Change::restore(path, version).base(&base)]);
    let written =
        conflicts::write(&app.person, restore.note(&format!("version {version}, from the page")))?;
    Ok(json!({ "version": written.first().map(|file| file.version) }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    path: String,
    holder: String,
    deadline: Time,
}

pub fn release(app: &AppState, Release { path, holder, deadline }: Release) -> Result<Value> {
    ops::force_release_grant(&app.person, &path, &holder, deadline).map(|()| json!({}))
}

pub fn say(app: &AppState, say: Say) -> Result<Value> {
    say.run(&Team { engine: &app.person, rights: &Rights::default(), cancel: &Cancel::default() })
}

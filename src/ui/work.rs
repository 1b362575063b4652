//! Each agent's uncommitted work: listing it, showing it and taking it back.

use std::path::{Path, PathBuf};

use changes::Changes;
use changes::api::{Undo, Work};
use engine::api::Result;
use hooks::handler::changes_of;
use protocol::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::AppState;
use super::observer::Comparer;

const FILES_SHOWN: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Everyone {}

pub fn list(app: &AppState, _: Everyone) -> Result<Value> {
    let all = app.observer.engine().map(|engine| changes_of(engine).list(&Work::default()));
    Ok(json!({ "changes": all.transpose()?.unwrap_or_default() }))
}

/// Without a second worktree there is nothing that is worth a look every few seconds.
pub fn conflicts(app: &AppState, _: Everyone) -> Result<Value> {
    let has_siblings = !backend::local::roots::siblings(app.root.as_ref()).is_empty();
    let all = has_siblings.then(|| conflicts::list(&app.person));
    Ok(json!({ "conflicts": all.transpose()?.unwrap_or_default() }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkId {
    by: String,
    worktree: PathBuf,
}

impl From<WorkId> for Work {
    fn from(WorkId { by, worktree }: WorkId) -> Self {
        Self { worktree: Some(worktree), ..Self::default().by(&by) }
    }
}

pub fn show(app: &AppState, work: WorkId) -> Result<Value> {
    let files = changes_of(&app.person).texts(&work.into())?;
    Ok(diffs(files.iter().map(|(file, texts)| (file, texts.as_ref()))))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Undoable {
    Event(u64),
    Turn(WorkId),
    All(WorkId),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TakeBack {
    of: Undoable,
    /// Of the dry run that the person was shown. Without it, this is one.
    plan: Option<String>,
}

pub fn undo(app: &AppState, TakeBack { of, plan }: TakeBack) -> Result<Value> {
    let undo = match of {
        Undoable::Event(id) => Undo::event(id),
        Undoable::Turn(work) => Undo::turn(work.into()),
        Undoable::All(work) => Work::from(work).into(),
    };
    let open = |root: &Path| (app.open_worktree)(root);
    let changes = Changes { opener: Some(&open), ..changes_of(&app.person) };
    let undone = changes.undo(&Undo { dry_run: plan.is_none(), plan, ..undo })?;
    let shown = undone.files.iter().filter(|_| undone.dry_run);
    let mut answer = diffs(shown.map(|file| (file, Some(&file.texts))));
    (answer["by"], answer["plan"]) = (json!(undone.by), json!(undone.plan));
    answer["left"] = json!(undone.left);
    Ok(answer)
}

fn diffs<'a>(mut files: impl Iterator<Item = (impl Serialize, Option<&'a [Bytes; 2]>)>) -> Value {
    let mut comparer = Comparer::default();
    let shown = files.by_ref().take(FILES_SHOWN).map(|(file, texts)| {
        let mut file = json!(file);
        (file["comparison"], file["diff"]) = (json!(comparer.compare(texts)), Value::Null);
        file
    });
    let shown: Value = shown.collect();
    json!({ "files": shown, "more": files.count() })
}

//! The calls that change files.

use std::path::PathBuf;

use engine::Engine;
use engine::api::{Body, Cancel, Change, Publish, Refusal, Result, View};
use merge::Edit;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Answer, Call, PathView, pairs};

/// Declares a call with the four arguments that every write takes. `serde(flatten)` would do
/// this too, but it cannot refuse unknown arguments by name.
macro_rules! write_call {
    (pub struct $name:ident { $($field:ident: $type:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(pub $field: $type,)*
            pub note: Option<String>,
            pub overwrite: Option<bool>,
            pub depends_on: Option<Vec<PathView>>,
            pub request_id: Option<String>,
        }

        impl $name {
            fn options(&mut self) -> Publish {
                Publish {
                    note: self.note.take(),
                    overwrite: self.overwrite.unwrap_or(false),
                    depends_on: pairs(self.depends_on.take().into_iter().flatten()),
                    request_id: self.request_id.take(),
                    ..Publish::default()
                }
            }
        }
    };
}

write_call! {
    pub struct CommitCall {
        path: PathBuf,
        content: String,
        base: Option<View>,
        merge: Option<bool>,
    }
}

write_call! {
    pub struct EditCall {
        path: PathBuf,
        edits: Vec<EditEntry>,
        base: Option<View>,
        merge: Option<bool>,
    }
}

write_call! {
    pub struct PublishCall {
        changes: Vec<ChangeEntry>,
        merge: Option<bool>,
    }
}

write_call! {
    pub struct RestoreCall {
        path: Option<PathBuf>,
        version: Option<u64>,
        base: Option<View>,
        snapshot: Option<String>,
        views: Option<Vec<PathView>>,
    }
}

fn write_one(engine: &Engine, change: Change, options: Publish) -> Result<Answer> {
    Answer::written(conflicts::write(engine, Publish { changes: vec![change], ..options }))
}

impl Answer {
    /// The answer to a write of one file.
    pub fn written(files: Result<Vec<engine::api::Written>>) -> Result<Self> {
        let mut files = files?;
        Ok(if files.len() == 1 {
            Self::Written(files.remove(0).into())
        } else {
            Self::Published(files)
        })
    }
}

impl Call for CommitCall {
    fn run(mut self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let options = self.options();
        let change = Change::text(self.path, self.content).based_on(self.base);
        write_one(engine, change.merge(self.merge.unwrap_or(false)), options)
    }
}

impl Call for EditCall {
    fn run(mut self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let options = self.options();
        let change = Change::edits(self.path, EditEntry::all(self.edits)?).based_on(self.base);
        write_one(engine, change.merge(self.merge.unwrap_or(true)), options)
    }
}

impl PublishCall {
    pub fn into_request(mut self) -> Result<Publish> {
        let (options, merge) = (self.options(), self.merge.unwrap_or(false));
        let changes = self.changes.into_iter().map(|entry| Ok(entry.into_change()?.merge(merge)));
        Ok(Publish { changes: changes.collect::<Result<_>>()?, ..options })
    }
}

impl Call for PublishCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        conflicts::write(engine, self.into_request()?).map(Answer::Published)
    }
}

impl Call for RestoreCall {
    fn run(mut self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let options = self.options();
        match self {
            Self {
                path: Some(path),
                version: Some(version),
                base,
                snapshot: None,
                views: None,
                ..
            } => write_one(engine, Change::restore(path, version).based_on(base), options),
            Self {
                path: None, version: None, base: None, snapshot: Some(snapshot), views, ..
            } => {
                let restore = Some((snapshot, pairs(views.into_iter().flatten())));
                conflicts::write(engine, Publish { restore, ..options }).map(Answer::Published)
            }
            _ => {
                Err(Refusal::argument("Give either path, version and base, or snapshot and views."))
            }
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditEntry {
    pub old: Option<String>,
    pub new: Option<String>,
    pub append: Option<String>,
    pub pointer: Option<String>,
    #[serde(default, deserialize_with = "even_null")]
    pub value: Option<Value>,
    pub remove: Option<bool>,
}

fn even_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

impl EditEntry {
    fn all(entries: Vec<Self>) -> Result<Vec<Edit>> {
        let misshapen = |index: usize| {
            let shapes = "{old, new}, {append}, {pointer, value} or {pointer, remove: true}";
            Refusal::argument(format!("edits[{index}] must be one of {shapes}."))
        };
        let edits = entries.into_iter().enumerate();
        edits.map(|(index, entry)| entry.into_edit().ok_or_else(|| misshapen(index))).collect()
    }

    /// Some hosts fill every argument that a model leaves out with `null`.
    fn into_edit(self) -> Option<Edit> {
        let Self { old, new, append, pointer, value, remove } = self;
        match (old, new, append, pointer, value, remove.unwrap_or(false)) {
            (Some(old), Some(new), None, None, None | Some(Value::Null), false) => {
                Some(Edit::Replace { old, new })
            }
            (None, None, Some(text), None, None | Some(Value::Null), false) => {
                Some(Edit::Append(text))
            }
            (None, None, None, Some(pointer), Some(value), false) => {
                Some(Edit::Set { pointer, value })
            }
            (None, None, None, Some(pointer), None | Some(Value::Null), true) => {
                Some(Edit::Remove { pointer })
            }
            _ => None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangeEntry {
    pub path: PathBuf,
    base: Option<View>,
    content: Option<String>,
    edits: Option<Vec<EditEntry>>,
    delete: Option<bool>,
    pub rename_to: Option<PathBuf>,
}

impl ChangeEntry {
    fn into_change(self) -> Result<Change> {
        let body = match (self.content, self.edits, self.delete.unwrap_or(false), self.rename_to) {
            (Some(text), None, false, None) => Body::Text(text),
            (None, Some(edits), false, None) => Body::Edits(EditEntry::all(edits)?),
            (None, None, true, None) => Body::Delete,
            (None, None, false, Some(to)) => Body::RenameTo(to),
            _ => {
                let choices = "exactly one of content, edits, delete: true and rename_to";
                return Err(Refusal::argument(format!(
                    "The change to {:?} needs {choices}.",
                    self.path
                )));
            }
        };
        Ok(Change::new(self.path, body).based_on(self.base))
    }
}

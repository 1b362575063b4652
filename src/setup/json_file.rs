//! A host's JSON settings, edited in place so that all else in them stays as it is.

use engine::api::{Refusal, Result};
use merge::{Edit, JsonValue, Problem, Rewrite};
use serde_json::{Value, json};

use super::plan::Plan;
use super::{flawed, not_text};

pub struct JsonFile {
    name: String,
    bytes: Vec<u8>,
    text: String,
    is_edited: bool,
}

impl JsonFile {
    /// A file that is absent holds an empty object.
    pub fn open(plan: &mut Plan, name: &str) -> Result<Self> {
        let bytes = plan.read(name)?.unwrap_or_default();
        let mut file =
            Self { name: name.into(), bytes: Vec::new(), text: String::new(), is_edited: false };
        file.hold(bytes)?;
        merge::json_at(&file.text, "").map_err(|problem| file.refusal("", problem))?;
        file.object("")?;
        Ok(file)
    }

    pub fn is_edited(&self) -> bool {
        self.is_edited
    }

    pub fn save(self, plan: &mut Plan) -> Result<()> {
        match (self.is_edited, is_hollow(&self.text)) {
            (false, _) => Ok(()),
            (true, false) => plan.write(&self.name, self.bytes),
            (true, true) => plan.discard(&self.name, self.bytes),
        }
    }

    pub fn object(&self, pointer: &str) -> Result<Option<Value>> {
        self.shaped(pointer, Value::is_object, "an object")
    }

    pub fn array(&self, pointer: &str) -> Result<Option<Value>> {
        self.shaped(pointer, Value::is_array, "an array")
    }

    /// Sets a value, and makes the objects and the array that lead to it.
    pub fn set(&mut self, pointer: &str, value: Value) -> Result<()> {
        match pointer.rsplit_once('/') {
            Some((parent, "-")) if self.find(parent).is_none() => self.set(parent, json!([value])),
            Some((parent, key)) if self.find(parent).is_none() => {
                self.set(parent, json!({ key: value }))
            }
            _ if self.find(pointer).is_some_and(|old| old.decode() == value) => Ok(()),
            _ => self.edit(pointer, Edit::Set { pointer: pointer.into(), value }),
        }
    }

    /// Removes a value if it is there, and the containers that held nothing else.
    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let Some((parent, _)) = pointer.rsplit_once('/') else { return Ok(()) };
        if self.find(pointer).is_none() {
            return Ok(());
        }
        self.edit(pointer, Edit::Remove { pointer: pointer.into() })?;
        if self.find(parent).is_some_and(|parent| is_hollow(parent.source)) {
            self.remove(parent)?;
        }
        Ok(())
    }

    fn find(&self, pointer: &str) -> Option<JsonValue<'_>> {
        merge::json_at(&self.text, pointer).ok().flatten()
    }

    fn shaped(
        &self,
        pointer: &str,
        fits: fn(&Value) -> bool,
        shape: &str,
    ) -> Result<Option<Value>> {
        let Some(found) = self.find(pointer) else { return Ok(None) };
        let value = found.decode();
        if fits(&value) {
            return Ok(Some(value));
        }
        let what = if pointer.is_empty() { "the file".into() } else { format!("`{pointer}`") };
        Err(flawed(&self.name, found.line, &format!("{what} must hold {shape}")))
    }

    fn edit(&mut self, pointer: &str, edit: Edit) -> Result<()> {
        let old = Some(self.bytes.as_slice());
        let draft = merge::compose(&self.name, old, old, Rewrite::Edits(&[edit]))
            .map_err(|problem| self.refusal(pointer, problem))?;
        if let Some(flaw) = draft.flaw {
            return Err(flawed(&self.name, flaw.line, &flaw.detail));
        }
        self.is_edited = true;
        self.hold(draft.bytes)
    }

    fn hold(&mut self, bytes: Vec<u8>) -> Result<()> {
        let text = merge::decode(&bytes).ok_or_else(|| not_text(&self.name, &bytes))?;
        self.text = text.into_owned();
        self.bytes = bytes;
        Ok(())
    }

    fn refusal(&self, pointer: &str, problem: Problem) -> Refusal {
        let detail = match problem {
            Problem::Unparsable(flaw) => return flawed(&self.name, flaw.line, &flaw.detail),
            Problem::NotText => "it is not text".into(),
            Problem::TooDeep => format!("it nests deeper than {} levels", merge::JSON_DEPTH),
            Problem::Conflict(detail)
            | Problem::NotFound(detail)
            | Problem::Ambiguous(detail)
            | Problem::Invalid(detail) => detail,
        };
        let parent = pointer.rsplit_once('/').and_then(|(parent, _)| self.find(parent));
        flawed(&self.name, parent.map_or(1, |parent| parent.line), &detail)
    }
}

/// Whether it is a container that holds nothing, not even a comment.
fn is_hollow(source: &str) -> bool {
    let inside = source.trim().strip_prefix(['{', '[']).and_then(|it| it.strip_suffix(['}', ']']));
    inside.is_some_and(|inside| inside.trim().is_empty())
}

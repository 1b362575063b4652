//! Tool descriptions as tables, and the flat JSON Schema that every host can take.

use rmcp::model::ToolAnnotations;
use serde_json::{Map, Value, json};

pub struct Tool {
    pub name: &'static str,
    pub effect: Effect,
    pub about: &'static str,
    /// In groups, so that tools can share some.
    pub params: &'static [&'static [Param]],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    ReadsOnly,
    /// Changes claims or snapshots, but no file.
    Coordinates,
    ChangesFiles,
}

pub struct Param {
    name: &'static str,
    kind: Kind,
    required: bool,
    about: &'static str,
}

pub enum Kind {
    Text,
    Integer,
    Number,
    Flag,
    Any,
    AnyObject,
    IntegerOrNull,
    Texts,
    OneOf(&'static [&'static str]),
    Objects(&'static [Param]),
}

pub const fn required(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, required: true, about }
}

pub const fn optional(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, required: false, about }
}

impl Tool {
    /// To a client whose sandbox the server `enforces`, a write is nothing to ask the user about.
    pub fn described(&self, enforces: bool) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new().open_world(false);
        // The other hints default to "writes" and "destructive".
        let hints = match self.effect {
            Effect::ReadsOnly => hints.read_only(true),
            Effect::Coordinates => hints.destructive(false),
            Effect::ChangesFiles => hints.destructive(!enforces),
        };
        let schema = object(self.params.iter().copied().flatten());
        rmcp::model::Tool::new(self.name, self.about, schema).annotate(hints)
    }
}

fn object<'a>(params: impl Iterator<Item = &'a Param> + Clone) -> Map<String, Value> {
    let properties: Map<String, Value> =
        params.clone().map(|param| (param.name.into(), param.schema())).collect();
    let required: Vec<&str> =
        params.filter(|param| param.required).map(|param| param.name).collect();
    let mut object = Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
    ]);
    if !required.is_empty() {
        object.insert("required".into(), required.into());
    }
    object
}

impl Param {
    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text => json!({ "type": "string" }),
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number => json!({ "type": "number" }),
            Kind::Flag => json!({ "type": "boolean" }),
            Kind::Any => json!({}),
            Kind::AnyObject => json!({ "type": "object" }),
            Kind::IntegerOrNull => json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] }),
            Kind::Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::OneOf(words) => json!({ "type": "string", "enum": words }),
            Kind::Objects(params) => json!({ "type": "array", "items": object(params.iter()) }),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }
}

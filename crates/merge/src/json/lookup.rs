//! Reads one value of a document, and says where it stands.

use std::borrow::Cow;

use serde_json::Value;

use super::container::Container;
use super::{or_empty_object, parse};
use crate::Problem;

pub struct JsonValue<'a> {
    /// As it is written, with any comments inside it.
    pub source: &'a str,
    /// Where it begins, from 1.
    pub line: usize,
}

/// The value at a JSON Pointer, if there is one. Of two equal keys, the last counts.
pub fn json_at<'a>(text: &'a str, pointer: &str) -> Result<Option<JsonValue<'a>>, Problem> {
    let text = or_empty_object(text);
    let found = pointer.split('/').skip(1).try_fold(parse(text)?.value, step_into);
    Ok(found.map(|source| {
        let offset = source.as_ptr().addr() - text.as_ptr().addr();
        JsonValue { source, line: text[..offset].matches('\n').count() + 1 }
    }))
}

fn step_into<'a>(value: &'a str, step: &str) -> Option<&'a str> {
    let container = Container::open(value, usize::MAX)?;
    let member = if container.is_object {
        let key = step.replace("~1", "/").replace("~0", "~");
        container.members.iter().rfind(|member| member.key() == key)
    } else {
        container.members.get(step.parse::<usize>().ok()?)
    };
    match member?.value {
        Cow::Borrowed(source) => Some(source),
        Cow::Owned(_) => None,
    }
}

impl JsonValue<'_> {
    /// What it stands for. A number that JSON cannot hold, such as `NaN`, becomes null.
    pub fn decode(&self) -> Value {
        decode(self.source)
    }
}

fn decode(source: &str) -> Value {
    let Some(container) = Container::open(source, usize::MAX) else {
        return serde_json::from_str(source).unwrap_or_default();
    };
    let members = container.members.iter();
    if container.is_object {
        members.map(|member| (member.key(), decode(&member.value))).collect()
    } else {
        members.map(|member| decode(&member.value)).collect()
    }
}

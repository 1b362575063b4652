//! Checks of the arguments of a team's calls.

use engine::api::{Reason, Refusal, Result};
use engine::limits;
use engine::log::json_chars;
use engine::store::encode;
use engine::validate::check_length;

/// Keys and ids become parts of longer names, so they have no separators.
pub fn check_id(what: &str, id: &str) -> Result<()> {
    check_length(what, Some(id), limits::REQUEST_ID_CHARS)?;
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    if !is_plain || ["", ".", ".."].contains(&id) {
        let rule = "may have only letters, digits and . _ -";
        return Err(Refusal::argument(format!("{what} {id:?} {rule}, and must name something.")));
    }
    Ok(())
}

/// For names that only a session's own members use, and that may be any line of text.
pub fn check_label(what: &str, label: &str) -> Result<()> {
    check_length(what, Some(label), limits::REQUEST_ID_CHARS)?;
    if label.trim().is_empty() || label.contains(|c: char| c.is_control() || "/\\".contains(c)) {
        let rule = "must not be blank, and have no slash or control character";
        return Err(Refusal::argument(format!("{what} {label:?} {rule}.")));
    }
    Ok(())
}

pub fn check_text(what: &str, text: &str) -> Result<()> {
    check_length(what, Some(text), limits::NOTE_CHARS)?;
    if text.trim().is_empty() {
        return Err(Refusal::argument(format!("{what} is empty.")));
    }
    check_item(what, &text)
}

/// What goes into a list has to fit on a page of its own.
pub fn check_item(what: &str, item: &impl serde::Serialize) -> Result<()> {
    if json_chars(item) > limits::ITEM_CHARS {
        return Err(Refusal::too_large(what, limits::ITEM_CHARS, "characters of JSON"));
    }
    Ok(())
}

pub fn check_size(what: &str, value: &impl serde::Serialize, most_bytes: usize) -> Result<()> {
    /// Stored, a value lies a few levels further down, and must still be readable.
    const DEEPEST: usize = 100;
    fn is_deeper(value: &serde_json::Value, levels: usize) -> bool {
        let mut inner = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(|it| it.values()));
        inner.any(|inner| levels == 0 || is_deeper(inner, levels - 1))
    }
    if encode(value).len() > most_bytes {
        return Err(Refusal::too_large(what, most_bytes, "bytes of JSON"));
    }
    if is_deeper(&serde_json::json!(value), DEEPEST) {
        return Err(Refusal::too_large(what, DEEPEST, "levels of nesting"));
    }
    Ok(())
}

pub fn not_found(detail: String) -> Refusal {
    Refusal::new(Reason::NotFound, detail)
}

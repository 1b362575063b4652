//! Keeps an answer short enough for hosts to pass on whole. The engine does that for the lists
//! that have a cursor; this is for the rest.

use engine::api::Notice;
use engine::limits;
use engine::log::json_chars;
use engine::quoting::clipped;
use serde_json::{Value, json};

/// The lists that may lose their end, by their parent's pointer.
const LISTS: &[(&str, &[&str])] = &[
    ("", &["peers", "claims", "granted", "conflicts", "released", "events"]),
    ("", &["claimed", "not_claimed"]),
    ("", &["worker_ids", "unit_ids", "declared_outputs", "ready_units", "dependencies"]),
    ("/worker_specific", &["assigned_units", "expected_outputs"]),
];
/// They get this much even beside a document, which always comes whole.
const LEAST_LIST_CHARS: usize = 3000;
/// For the counts of what is left out, and the name of the notices.
const MARGIN_CHARS: usize = 300;
/// A refusal may quote a bad argument, or another agent's purpose.
const REFUSAL_TEXT_CHARS: usize = 2000;

/// A list that is cut gets a count beside it, such as `claims_left_out`.
pub fn fit(fields: &mut Value) {
    for name in ["detail", "purpose"] {
        if let Some(Value::String(text)) = fields.get_mut(name) {
            *text = clipped(text, REFUSAL_TEXT_CHARS).into();
        }
    }
    let excess = json_chars(fields).saturating_sub(limits::ANSWER_CHARS - MARGIN_CHARS);
    if excess == 0 {
        return;
    }
    let places = LISTS.iter().flat_map(|(at, names)| names.iter().map(move |name| (*at, *name)));
    let sized = |(at, name)| Some((json_chars(fields.pointer(at)?.get(name)?), at, name));
    let mut lists: Vec<(usize, &str, &str)> = places.filter_map(sized).collect();
    let all_chars: usize = lists.iter().map(|(chars, ..)| chars).sum();
    let mut budget = all_chars.saturating_sub(excess).max(LEAST_LIST_CHARS);
    // Each gets an equal share of what the shorter ones leave.
    lists.sort_unstable();
    for (done, &(chars, at, name)) in lists.iter().enumerate() {
        let share = chars.min(budget / (lists.len() - done));
        budget -= share;
        if let Some(parent) = fields.pointer_mut(at).filter(|_| share < chars) {
            parent[format!("{name}_left_out")] = cut(&mut parent[name], share).into();
        }
    }
}

/// Says how many items it took off the end.
fn cut(list: &mut Value, budget: usize) -> usize {
    let Value::Array(items) = list else { return 0 };
    let (mut chars, count) = (0, items.len());
    items.retain(|item| {
        chars += json_chars(item) + 1;
        chars <= budget
    });
    count - items.len()
}

/// Returns the notices that have to wait for a shorter answer.
pub fn add_notices(fields: &mut Value, mut notices: Vec<Notice>) -> Vec<Notice> {
    if notices.is_empty() {
        return notices;
    }
    for notice in &mut notices {
        // JSON may double its length.
        notice.detail = clipped(&notice.detail, limits::PAGE_CHARS / 2).into();
    }
    let budget = (limits::ANSWER_CHARS - MARGIN_CHARS).saturating_sub(json_chars(fields));
    let mut told = json!(notices);
    let untold = notices.split_off(notices.len() - cut(&mut told, budget));
    if !notices.is_empty() {
        fields["notices"] = told;
    }
    untold
}

//! Answers as text that is complete on its own, for a model or a person.
//!
//! Headings, with their views, and notices come before any file's body, so nothing in a body can
//! pass for one.

pub mod changes;
mod conflicts;
mod entries;

use engine::api::{Notice, Result};
use engine::length::Limit;
use engine::quoting::sentence;

use crate::calls::Answer;

const FOOTER_CHARS: usize = 100;

/// One heading of an answer, and the body that goes with it.
struct Entry<'a> {
    heading: String,
    body: Option<Body<'a>>,
}

struct Body<'a> {
    path: &'a str,
    text: &'a str,
}

impl From<String> for Entry<'_> {
    fn from(heading: String) -> Self {
        Self { heading, body: None }
    }
}

/// Whole entries are left out to stay within `limit`. Notices that do not fit are returned.
pub fn render(
    outcome: &Result<Answer>,
    mut notices: Vec<Notice>,
    limit: Option<Limit>,
) -> (String, Vec<Notice>) {
    let entries = entries::of(outcome, limit.is_some());
    let labelled = entries.len() > 1
        || matches!(outcome, Ok(Answer::Files(_) | Answer::Changed(_) | Answer::Published(_)));
    let Limit(most, unit) = limit.unwrap_or(Limit::NONE);
    let mut budget = most.saturating_sub(FOOTER_CHARS);
    let mut fits = |parts: &[&str]| {
        let length: usize = parts.iter().map(|part| unit.length(part)).sum();
        budget.checked_sub(length).map(|left| budget = left).is_some()
    };
    let (mut text, mut bodies) = (String::new(), String::new());
    for (shown, Entry { heading, body }) in entries.iter().enumerate() {
        let label =
            body.as_ref().filter(|_| labelled).map(|body| format!("==> {} <==\n", body.path));
        let (label, body) = (label.unwrap_or_default(), body.as_ref().map_or("", |body| body.text));
        if !fits(&[heading, "\n\n\n", &label, body]) {
            text += &format!(
                "{} more are left out for length. Ask for fewer at a time.\n",
                entries.len() - shown
            );
            break;
        }
        text.extend([heading, "\n"]);
        let unended = !label.is_empty() && !bodies.is_empty() && !bodies.ends_with('\n');
        bodies.extend([if unended { "\n" } else { "" }, &label, body]);
    }
    let lines = notices.iter().map(notice_line).take_while(|line| fits(&[line, "\n"]));
    let told = lines.map(|line| text.extend([&line, "\n"])).count();
    if told < notices.len() {
        text += "More notices come with your next call.\n";
    }
    if bodies.is_empty() {
        text.pop();
    } else {
        text.extend(["\n", &bodies]);
    }
    (text, notices.split_off(told))
}

pub fn notice_line(notice: &Notice) -> String {
    format!("notice: {}", sentence(&notice.detail))
}

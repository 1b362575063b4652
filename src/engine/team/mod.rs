//! What a team shares beside files.
//!
//! There are three mechanisms: [`documents`], the [`log`], and the queue of [`jobs`], each of which
//! is the state of one entry of the log. The other modules are operations on those.

mod delivery;
mod documents;
mod jobs;
mod log;
mod messages;
mod outputs;
mod packets;
mod roster;
mod sessions;
mod tasks;
mod units;

use std::time::Duration;

pub use documents::{Decision, Name};
pub use log::{Entry, Page};
pub use messages::{Kind, Message, Outgoing, Posted};
pub use outputs::{Discovery, Output};
pub use roster::Presence;
pub use sessions::{Context, Delta, Session, SessionStatus};
pub use tasks::{Failover, Rights};
pub use units::{Unit, UnitSpec};

use super::{Attempt, Engine, Mode, check_length, rows::encode, txn::Txn};
use crate::api::{Cancel, Reason, Refusal, Result};
use crate::limits;

impl Engine {
    /// Runs without the lock if it turns out to change nothing. Lapsed takings end first.
    fn team<T>(&self, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.team_in(Mode::Snapshot, operation)
    }

    fn team_in<T>(&self, mode: Mode, operation: impl Fn(&mut Txn<'_>) -> Attempt<T>) -> Result<T> {
        self.run(mode, &|txn| {
            txn.refusal_action = None;
            txn.settle_jobs()?;
            operation(txn)
        })
    }

    /// Tries until there is an answer, the time is up or the wait is cancelled.
    fn team_waiting<T>(
        &self,
        wait: Duration,
        cancel: &Cancel,
        operation: impl Fn(&mut Txn<'_>) -> Attempt<Option<T>>,
    ) -> Result<Option<T>> {
        match self.team(&operation)? {
            None if !wait.is_zero() => {}
            answer => return Ok(answer),
        }
        self.wait_until(&[], wait.min(limits::LONGEST_WAIT), cancel, || {
            match self.team(&operation) {
                Err(refusal) if refusal.reason == Reason::Busy => Ok(None),
                answer => answer,
            }
        })
    }
}

/// Keys and ids become parts of longer names, so they have no separators.
fn check_id(what: &str, id: &str) -> Result<()> {
    check_length(what, Some(id), limits::REQUEST_ID_CHARS)?;
    let is_plain = id.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    if !is_plain || ["", ".", ".."].contains(&id) {
        let rule = "may have only letters, digits and . _ -";
        return Err(Refusal::argument(format!("{what} {id:?} {rule}, and must name something.")));
    }
    Ok(())
}

/// For names that only a session's own members use, and that may be any line of text.
fn check_label(what: &str, label: &str) -> Result<()> {
    check_length(what, Some(label), limits::REQUEST_ID_CHARS)?;
    if label.trim().is_empty() || label.contains(|c: char| c.is_control() || "/\\".contains(c)) {
        let rule = "must not be blank, and have no slash or control character";
        return Err(Refusal::argument(format!("{what} {label:?} {rule}.")));
    }
    Ok(())
}

fn check_text(what: &str, text: &str) -> Result<()> {
    check_length(what, Some(text), limits::NOTE_CHARS)?;
    if text.trim().is_empty() {
        return Err(Refusal::argument(format!("{what} is empty.")));
    }
    check_item(what, &text)
}

/// What goes into a list has to fit on a page of its own.
fn check_item(what: &str, item: &impl serde::Serialize) -> Result<()> {
    if json_chars(item) > limits::ITEM_CHARS {
        return Err(Refusal::too_large(what, limits::ITEM_CHARS, "characters of JSON"));
    }
    Ok(())
}

pub fn json_chars(value: &impl serde::Serialize) -> usize {
    String::from_utf8_lossy(&encode(value)).chars().count()
}

fn check_size(what: &str, value: &impl serde::Serialize, most_bytes: usize) -> Result<()> {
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

fn not_found(detail: String) -> Refusal {
    Refusal::new(Reason::NotFound, detail)
}

//! Checks of arguments that many operations share.

use crate::api::{Refusal, Result};
use crate::limits;

pub fn check_count(what: &str, count: usize) -> Result<()> {
    match count {
        0 => Err(Refusal::argument(format!("The list of {what} is empty."))),
        1..=limits::ITEMS_PER_CALL => Ok(()),
        _ => {
            Err(Refusal::too_large(&format!("The list of {what}"), limits::ITEMS_PER_CALL, "items"))
        }
    }
}

pub fn check_length(what: &str, text: Option<&str>, most_chars: usize) -> Result<()> {
    match text.and_then(|text| text.chars().nth(most_chars)) {
        Some(_) => Err(Refusal::too_large(what, most_chars, "characters")),
        None => Ok(()),
    }
}

/// Names of agents and checkpoints are shown to models and terminals, so they are kept plain.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    check_length(what, Some(name), limits::NAME_CHARS)?;
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.:@/+ ".contains(c)) {
        let rule = "may have only letters, digits, spaces and - _ . : @ / +";
        return Err(Refusal::argument(format!("{what} {name:?} {rule}, and must not be empty.")));
    }
    Ok(())
}

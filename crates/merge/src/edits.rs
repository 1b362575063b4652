//! Carries out a list of edits on the LF text of their base.

use std::borrow::Cow;
use std::ops::Range;

use crate::encoding::BOM;
use crate::kind::Kind;
use crate::merge::merge;
use crate::text::{ends_whole, to_lf};
use crate::{Edit, Problem, decode, json, nearest};

/// True if every edit is an append, or a `Set` that adds a key or an array item.
///
/// An edit that cannot be carried out at all counts as adding, so that `compose` names the cause.
pub fn only_adds(current: Option<&[u8]>, edits: &[Edit]) -> bool {
    if edits.iter().any(|edit| matches!(edit, Edit::Replace { .. } | Edit::Remove { .. })) {
        return false;
    }
    !edits.iter().any(has_pointer)
        || current.and_then(decode).is_none_or(|text| !json::replaces_a_value(&text, edits))
}

pub fn has_pointer(edit: &Edit) -> bool {
    matches!(edit, Edit::Set { .. } | Edit::Remove { .. })
}

/// Applies all edits but the appends, which come after any merge.
pub fn apply(base: &str, edits: &[Edit]) -> Result<String, Problem> {
    let replaced = replace(base, edits)?;
    if !edits.iter().any(has_pointer) {
        return Ok(replaced);
    }
    // Both sorts are resolved in the base, so they combine as two writers' changes do.
    let pointed = json::edit(base, edits)?;
    merge(Kind::Json, base, &replaced, &pointed).map(Cow::into_owned).map_err(|_| {
        Problem::Invalid("a text edit and a pointer edit change the same value".into())
    })
}

/// Adds whole lines. The missing line ends follow the habit of `lines`.
pub fn append(text: &mut String, lines: &str) {
    if lines.is_empty() {
        return;
    }
    let end = if lines.contains("\r\n") { "\r\n" } else { "\n" };
    for piece in ["", lines] {
        text.push_str(piece);
        if !ends_whole(text) {
            text.push_str(end);
        }
    }
}

fn replace(base: &str, edits: &[Edit]) -> Result<String, Problem> {
    let mut found = Vec::new();
    for (number, edit) in (1..).zip(edits) {
        if let Edit::Replace { old, new } = edit {
            // The BOM is no part of the text, but some readers show it as one.
            let (old, new) = match old.strip_prefix(BOM) {
                Some(old) if !base.contains(BOM) => (old, new.trim_start_matches(BOM)),
                _ => (old.as_str(), new.as_str()),
            };
            found.push((locate(base, &to_lf(old), number)?, to_lf(new), number));
        }
    }
    found.sort_by_key(|(span, ..)| span.start);
    let mut text = String::with_capacity(base.len());
    let (mut at, mut previous) = (0, 0);
    for (span, new, number) in found {
        if span.start < at {
            let (first, second) = (number.min(previous), number.max(previous));
            return Err(Problem::Invalid(format!("edits {first} and {second} overlap")));
        }
        text.extend([&base[at..span.start], &new]);
        (at, previous) = (span.end, number);
    }
    text.push_str(&base[at..]);
    Ok(text)
}

fn locate(base: &str, old: &str, number: usize) -> Result<Range<usize>, Problem> {
    if old.is_empty() {
        return Err(Problem::Invalid(format!("`old` of edit {number} is empty")));
    }
    let Some(start) = base.find(old) else {
        let hint = nearest::resembling(base, old);
        let cause = nearest::look_alike(base, old);
        return Err(Problem::NotFound(format!(
            "`old` of edit {number} is not in the file{cause}{hint}"
        )));
    };
    // The second occurrence may overlap the first.
    let next = base.ceil_char_boundary(start + 1);
    let Some(second) = base[next..].find(old).map(|offset| next + offset) else {
        return Ok(start..start + old.len());
    };
    let later = base[second..].match_indices(old).map(|(offset, _)| second + offset);
    let places = nearest::at_offsets(base, std::iter::once(start).chain(later));
    Err(Problem::Ambiguous(format!(
        "`old` of edit {number} occurs more than once, so include more of the text around it:{places}"
    )))
}

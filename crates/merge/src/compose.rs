//! From a request and the file's versions to the bytes to write.

use std::borrow::Cow;

use crate::encoding::{BOM, binary_flaw, is_utf_16};
use crate::kind::Kind;
use crate::merge::merge;
use crate::text::{CRLF, LF, Text, ends_whole, to_lf};
use crate::{Draft, Edit, Flaw, Problem, Rewrite, anchors, decode, edits, json, nearest};

/// Applies `rewrite` to `base`; if `current != base`, merges the result three-way with `current`.
pub fn compose(
    path: &str,
    base: Option<&[u8]>,
    current: Option<&[u8]>,
    rewrite: Rewrite<'_>,
) -> Result<Draft, Problem> {
    let kind = Kind::of(path);
    let mut draft = match rewrite {
        Rewrite::Text(text) => from_text(kind, base, current, text)?,
        Rewrite::Bytes(bytes) => from_bytes(kind, base, current, bytes)?,
        Rewrite::Edits(edits) => from_edits(kind, base, current, edits)?,
    };
    if kind.is_json() && current != Some(&draft.bytes) {
        draft.flaw = json_flaw(kind, current, &draft.bytes)?.or(draft.flaw);
    }
    Ok(draft)
}

/// An outside writer turned `base` into `found` while the file became `current`: the merged bytes,
/// or `None` on a clash or past the size limit. Lines that were added at the end never clash.
pub fn merge_forward(path: &str, base: &[u8], found: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let kind = Kind::of(path);
    // Filling an empty JSON file is no append: two documents in a row would not parse.
    let fills_json = base.is_empty() && kind.is_json();
    let may_append = found.starts_with(base) && found != base && current != base && !fills_json;
    let merged = match may_append.then(|| carry_append(base, found, current)).flatten() {
        Some(merged) => merged,
        None => from_bytes(kind, Some(base), Some(current), found).ok()?.bytes,
    };
    (merged.len() <= crate::FILE_BYTES).then_some(merged)
}

/// `None` if what `found` adds continues a line that no longer ends the file. That takes a merge.
fn carry_append(base: &[u8], found: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let (Some(old), Some(grown), Some(file)) =
        (Text::read(base), Text::read(found), Text::read(current))
    else {
        // Without an encoding, no missing line end can be supplied.
        let is_whole = |bytes: &[u8]| bytes.last().is_none_or(|last| *last == b'\n');
        let fits = is_whole(base) && is_whole(current) && !is_utf_16(base) && !is_utf_16(current);
        return fits.then(|| [current, &found[base.len()..]].concat());
    };
    let added = grown.saved.strip_prefix(&*old.saved)?;
    let (end, lines) = if ends_whole(&old.saved) {
        (file.usual_end(), added)
    } else if open_line(&old).is_some_and(|line| open_line(&file) == Some(line)) {
        ("", added)
    } else {
        let end = [CRLF, LF].into_iter().find(|end| added.starts_with(end))?;
        (if file.saved.contains('\n') { file.usual_end() } else { end }, &added[end.len()..])
    };
    let end = if ends_whole(&file.saved) { "" } else { end };
    Some(file.encode(&[&file.saved, end, lines].concat()).bytes)
}

/// The last line, if it has no end and no other line could be taken for it.
fn open_line<'a>(text: &'a Text) -> Option<&'a str> {
    let mut lines = text.plain().rsplit('\n');
    lines.next().filter(|last| !last.is_empty() && lines.all(|line| line != *last))
}

fn from_text(
    kind: Kind,
    base: Option<&[u8]>,
    current: Option<&[u8]>,
    sent: &str,
) -> Result<Draft, Problem> {
    check_existence(base, current)?;
    if base == current && current.is_none_or(<[u8]>::is_empty) {
        return Ok(Draft { flaw: binary_flaw(sent), ..exactly(sent.as_bytes()) });
    }
    let file = read(current)?;
    if base != current {
        let base = read(base)?;
        let proposed = to_lf(without_added_bom(sent, &base));
        return Ok(file.restyle(&merge(kind, base.plain(), file.plain(), &proposed)?));
    }
    let sent = without_added_bom(sent, &file);
    // A file without any line end has no habit to keep.
    Ok(if file.saved.contains('\n') { file.restyle(&to_lf(sent)) } else { file.encode(sent) })
}

fn from_bytes(
    kind: Kind,
    base: Option<&[u8]>,
    current: Option<&[u8]>,
    sent: &[u8],
) -> Result<Draft, Problem> {
    check_existence(base, current)?;
    if base == current {
        return Ok(exactly(sent));
    }
    if base == Some(sent) {
        return Ok(exactly(current.unwrap_or_default()));
    }
    let (Ok(base), Ok(file), Ok(proposed)) = (read(base), read(current), read(Some(sent))) else {
        return Err(Problem::Conflict("two changes to a binary file cannot be merged".into()));
    };
    let merged = merge(kind, base.plain(), file.plain(), proposed.plain())?;
    // Converting the encoding or the line ends is a change too, and must not get lost.
    let converts = file.has_style_of(&base) && !proposed.has_style_of(&base);
    Ok(if converts { proposed.restyle(&merged) } else { file.restyle(&merged) })
}

fn from_edits(
    kind: Kind,
    base: Option<&[u8]>,
    current: Option<&[u8]>,
    edits: &[Edit],
) -> Result<Draft, Problem> {
    let file = read(current)?;
    let only_appends = edits.iter().all(|edit| matches!(edit, Edit::Append(_)));
    // Appending to a file that was deleted or renamed would bring back a stub of it.
    let mut text = if only_appends && (base.is_none() || current.is_some()) {
        file.plain().to_owned()
    } else {
        check_existence(base, current)?;
        let base = read(base)?;
        let kind = if edits.iter().any(edits::has_pointer) { Kind::Json } else { kind };
        let edited = edits::apply(base.plain(), edits)?;
        check_leads(base.plain(), file.plain(), edits)?;
        merge(kind, base.plain(), file.plain(), without_added_bom(&edited, &base))?.into_owned()
    };
    let has_line_ends = file.saved.contains('\n');
    for edit in edits {
        if let Edit::Append(lines) = edit {
            let is_new_file = text.is_empty() && current.is_none();
            let lines = if is_new_file { lines } else { lines.trim_start_matches(BOM) };
            edits::append(&mut text, &if has_line_ends { to_lf(lines) } else { Cow::from(lines) });
        }
    }
    Ok(file.restyle(&text))
}

fn check_leads(base: &str, current: &str, edits: &[Edit]) -> Result<(), Problem> {
    let olds = edits.iter().filter_map(|edit| match edit {
        Edit::Replace { old, .. } if base != current => Some(old.trim_start_matches(BOM)),
        _ => None,
    });
    match anchors::lost_lead(base, current, olds) {
        Some(lead) => Err(Problem::Conflict(format!("the line `{}` is gone", nearest::clip(lead)))),
        None => Ok(()),
    }
}

fn check_existence(base: Option<&[u8]>, current: Option<&[u8]>) -> Result<(), Problem> {
    match (base, current) {
        (None, Some(_)) => Err(Problem::Conflict("someone else created the file first".into())),
        (Some(_), None) => Err(Problem::Conflict("someone else deleted the file".into())),
        _ => Ok(()),
    }
}

fn read(bytes: Option<&[u8]>) -> Result<Text<'_>, Problem> {
    Text::read(bytes.unwrap_or_default()).ok_or(Problem::NotText)
}

fn exactly(bytes: &[u8]) -> Draft {
    Draft { bytes: bytes.to_vec(), flaw: None }
}

/// The file decides whether it has a BOM, whatever the caller's reader left in the text.
fn without_added_bom<'a>(sent: &'a str, base: &Text) -> &'a str {
    if base.saved.starts_with(BOM) { sent } else { sent.strip_prefix(BOM).unwrap_or(sent) }
}

/// The way in which `new` breaks a JSON file that parsed. `current` is parsed only if need be.
fn json_flaw(kind: Kind, current: Option<&[u8]>, new: &[u8]) -> Result<Option<Flaw>, Problem> {
    let text = decode(new);
    let parsed = text.as_deref().map(json::parse);
    let (flaw, only_relaxed) = match parsed {
        Some(Ok(document)) => match document.first_relaxation() {
            Some(flaw) if kind == Kind::Json => (flaw, true),
            _ => return Ok(None),
        },
        Some(Err(Problem::Unparsable(flaw))) => (flaw, false),
        Some(Err(problem)) => return Err(problem),
        None => (Flaw::at("", 0, "binary data is not JSON"), false),
    };
    let before = current.and_then(decode);
    let parsed_before = before.as_deref().and_then(|text| json::parse(text).ok());
    let breaks = parsed_before.is_some_and(|before| !(only_relaxed && before.is_relaxed()));
    Ok(breaks.then_some(flaw))
}

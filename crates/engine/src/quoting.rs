//! Putting what others wrote into our own words: escaped, marked off and cut to length.

use std::borrow::Cow;

/// A detail or a notice can quote what someone else wrote, at any length.
const LONGEST_SENTENCE_CHARS: usize = 21_000;

/// One line of our own words, which may quote a caller's.
pub fn sentence(text: &str) -> String {
    clipped(&escaped(text, &['\t']), LONGEST_SENTENCE_CHARS).into_owned()
}

/// What another agent wrote, marked off as data.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(&text.replace('\\', "\\\\").replace('"', "\\\""), &[]))
}

/// Spells out the characters that steer a terminal, or hide or reorder text, except `allowed`.
pub fn escaped<'a>(text: &'a str, allowed: &[char]) -> Cow<'a, str> {
    let steers = |c: char| {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}');
        let hides = matches!(c, '\u{200b}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        (c.is_control() || reorders || hides) && !allowed.contains(&c)
    };
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

pub fn clipped(text: &str, most_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A path as one word of a shell command.
pub fn shell_word(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
    if path.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c)) {
        path
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
}

pub fn names(names: &[String], most: usize) -> String {
    match names.split_at_checked(most) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// The word under which a unit variant is serialised.
pub fn word(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// Another agent's words, if there are any, to follow ours.
pub fn remark(text: Option<&str>, most_chars: usize) -> String {
    text.map(|text| format!(" {}", quoted(&clipped(text, most_chars)))).unwrap_or_default()
}

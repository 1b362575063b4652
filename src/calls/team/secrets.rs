//! What is taken out of a message before it is stored: control characters, and secrets in
//! well-known formats.

use engine::api::Result;
use engine::validate::check_length;

const MASK: &str = "[REDACTED]";

/// How a secret starts, the marks that it may have beside letters and digits, and its least length
/// after that start.
const FORMATS: &[(&[&str], &str, usize)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], "_", 30),
    (&["sk-"], "_-", 20),
    (&["AKIA"], "", 16),
    (&["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-"], "-", 10),
    (&["Bearer ", "bearer ", "BEARER "], "._~+/-=", 20),
];

/// The limit is for the text as it was sent: masking must not let a huge one through.
pub fn cleaned(what: &str, text: &str, most_chars: usize) -> Result<String> {
    check_length(what, Some(text), most_chars)?;
    let text = text.replace(|c: char| c.is_ascii_control() && !"\t\n\r".contains(c), "");
    let (mut cleaned, mut rest) = (String::new(), text.as_str());
    while let Some(first) = rest.chars().next() {
        let starts_word = !cleaned.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        match private_key(rest).or_else(|| token(rest).filter(|_| starts_word)) {
            Some(length) => (cleaned, rest) = (cleaned + MASK, &rest[length..]),
            None => {
                cleaned.push(first);
                rest = &rest[first.len_utf8()..];
            }
        }
    }
    Ok(cleaned)
}

/// The length of the one that `text` starts with.
fn token(text: &str) -> Option<usize> {
    FORMATS.iter().find_map(|(starts, marks, least)| {
        let start = starts.iter().find(|start| text.starts_with(**start))?;
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || marks.as_bytes().contains(byte);
        let length = text.bytes().skip(start.len()).take_while(is_part).count();
        (length >= *least).then_some(start.len() + length)
    })
}

fn private_key(text: &str) -> Option<usize> {
    const LINE_END: &str = "PRIVATE KEY-----";
    let kind = text.strip_prefix("-----BEGIN ")?;
    let kind_length =
        kind.bytes().take_while(|byte| byte.is_ascii_uppercase() || *byte == b' ').count();
    let start = kind_length.checked_sub("PRIVATE KEY".len())?;
    let body = kind[start..].strip_prefix(LINE_END)?;
    Some(text.len() - body.split_once(LINE_END).map_or(0, |(_, after)| after.len()))
}

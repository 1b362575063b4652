//! What is taken out of a message or a title before it is stored: control characters, and secrets.

use engine::api::Result;
use engine::quoting::clipped;
use engine::validate::check_length;

const MASK: &str = "[REDACTED]";
const TITLE_CHARS: usize = 60;
/// Of a prompt, what is searched for a title.
const PROMPT_CHARS: usize = 2000;
/// What follows a name with one of these in it is taken for a secret.
const TELLING_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "credential", "auth"];
/// From this length on, letters and digits in one run are taken for a secret.
const RANDOM_CHARS: usize = 16;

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
    check_length(what, Some(text), most_chars).map(|()| masked(text))
}

/// The start of a prompt. It only has to be recognised, so whatever may be a secret is masked.
pub fn title(prompt: &str) -> Option<String> {
    let prompt = masked(&clipped(prompt, PROMPT_CHARS));
    // Hosts put their own context first, in markup.
    let prompt = prompt.trim_start();
    let prompt = prompt
        .rsplit_once("</")
        .filter(|_| prompt.starts_with('<'))
        .map_or(prompt, |(_, rest)| rest.split_once('>').map_or("", |(_, words)| words));
    let tells = |name: &str| TELLING_WORDS.iter().any(|it| name.to_ascii_lowercase().contains(it));
    let has_digit = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    let words: Vec<&str> = prompt.split_whitespace().collect();
    let shown = words.iter().enumerate().map(|(at, word)| {
        let before = |back: usize| at.checked_sub(back).map_or("", |it| words[it]);
        let follows_name = (tells(before(1))
            && (before(1).ends_with([':', '=']) || has_digit(word) || before(1).starts_with("--")))
            || (tells(before(2)) && ["is", "to", "=", ":"].contains(&before(1)));
        let is_random = word
            .split(|c: char| !c.is_alphanumeric())
            .any(|it| it.len() >= RANDOM_CHARS && has_digit(it));
        let has_login = word.split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
        match word.split_once(['=', ':']).filter(|(name, value)| tells(name) && !value.is_empty()) {
            _ if follows_name || has_login => MASK.into(),
            Some((name, _)) => format!("{name}={MASK}"),
            None if is_random => MASK.into(),
            None => word.to_string(),
        }
    });
    Some(clipped(&shown.collect::<Vec<_>>().join(" "), TITLE_CHARS).into_owned())
        .filter(|it| !it.is_empty())
}

fn masked(text: &str) -> String {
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
    cleaned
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_keeps_the_words_and_loses_the_secrets() {
        for (prompt, expected) in [
            ("Fix the\n  token parser in auth.py", "Fix the token parser in auth.py"),
            ("Use sk-abcdefghijklmnopqrstuvwx now", "Use [REDACTED] now"),
            ("Set API_KEY=abc and go", "Set API_KEY=[REDACTED] and go"),
            ("The password is swordfish, log in", "The password is [REDACTED] log in"),
            ("password: swordfish", "password: [REDACTED]"),
            ("Use token hunter2 there", "Use token [REDACTED] there"),
            ("Open postgres://ada:pw@db/x", "Open [REDACTED]"),
            ("Try AIzaSyA1b2C3d4E5f6G7h8", "Try [REDACTED]"),
            ("<ide>a.py</ide>\nRename it", "Rename it"),
        ] {
            assert_eq!(title(prompt).as_deref(), Some(expected));
        }
        assert_eq!(title(" \n"), None);
        assert_eq!(title(&"word ".repeat(100)).unwrap().chars().count(), TITLE_CHARS + 1);
    }
}

//! Quotes a few numbered lines, so that a failed edit can be put right without another read.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::likeness::{shared_ends, words};

const QUOTED_LINES: usize = 5;
const QUOTED_CHARS: usize = 160;
/// How much of a long line is shown before the place of interest.
const LEAD_BYTES: usize = 40;

/// The end of a sentence that quotes the lines most like `wanted`, or nothing if none is.
pub fn resembling(text: &str, wanted: &str) -> String {
    let present: HashSet<_> = text.lines().collect();
    let mut candidates = wanted.lines().filter(|line| !line.trim().is_empty());
    // The line that the caller got wrong says more than the ones it got right.
    let missing = candidates.clone().find(|line| !present.contains(line));
    let probe = missing.or_else(|| candidates.next()).unwrap_or(wanted).trim();
    let probe_words: HashSet<_> = words(probe).collect();
    let score = |line: &str| {
        let shared: HashSet<_> = words(line).filter(|word| probe_words.contains(word)).collect();
        let by_words = shared.len() as f64 / probe_words.len().max(1) as f64;
        (100.0 * (by_words + shared_ends(line.trim(), probe))) as u32
    };
    let mut best = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        best.push((Reverse(score(line)), number, line));
        best.sort_unstable();
        best.truncate(QUOTED_LINES);
    }
    best.retain(|(Reverse(score), ..)| *score > 0);
    let quotes: String = best.iter().map(|&(_, number, line)| quote(number, line, 0)).collect();
    if quotes.is_empty() { quotes } else { format!("; the nearest lines are:{quotes}") }
}

/// A remark if `wanted` is there but for a character that looks the same, which a quote would hide.
pub fn look_alike(text: &str, wanted: &str) -> String {
    let plain = |c: char| match c {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2015}' => '-',
        _ if c.is_whitespace() && c != '\n' => ' ',
        _ => c,
    };
    let [plain_text, plain_wanted] =
        [text, wanted].map(|text| text.chars().map(plain).collect::<String>());
    let before = plain_text.find(&plain_wanted).map(|start| plain_text[..start].chars().count());
    let differs = before.and_then(|before| {
        text.chars().skip(before).zip(wanted.chars()).find(|(has, sent)| has != sent)
    });
    let remark = |(has, sent): (char, char)| {
        format!(" (it has U+{:04X} where `old` has U+{:04X})", has as u32, sent as u32)
    };
    differs.map(remark).unwrap_or_default()
}

/// Quotes the lines that hold the first few of these ascending offsets.
pub fn at_offsets(text: &str, offsets: impl Iterator<Item = usize>) -> String {
    let quote_at = |offset: usize| {
        let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].split('\n').next().unwrap_or_default();
        quote(text[..start].matches('\n').count() + 1, line, offset - start)
    };
    let mut quotes: Vec<_> = offsets.take(QUOTED_LINES).map(quote_at).collect();
    quotes.dedup();
    quotes.concat()
}

fn quote(number: usize, line: &str, focus: usize) -> String {
    let skipped = if line.len() > QUOTED_CHARS { focus.saturating_sub(LEAD_BYTES) } else { 0 };
    let ellipsis = if skipped > 0 { "…" } else { "" };
    format!("\n{number}: {ellipsis}{}", clip(&line[line.floor_char_boundary(skipped)..]))
}

/// As much of `text` as belongs in a message.
pub fn clip(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

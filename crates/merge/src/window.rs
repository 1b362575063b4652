//! Keeping memory bounded on texts of very many lines, by looking only at where they differ.

use std::ops::Range;

/// A list of lines takes 16 bytes for each, and comparing two takes several times that.
const MOST_LINES: usize = 300_000;
/// The common text that is kept on each side, for the rules that look at a change's neighbours.
const MARGIN_BYTES: usize = 64 * 1024;

fn is_dense(text: &str) -> bool {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() > MOST_LINES
}

fn common(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

/// The whole lines of `base` in which `other` can be said to differ, with the margin.
pub fn reach(base: &str, other: &str) -> Range<usize> {
    let shorter = base.len().min(other.len());
    let (start, end) =
        (common(base.bytes(), other.bytes()), common(base.bytes().rev(), other.bytes().rev()));
    // Among repeated lines the two overlap, and the change may be anywhere in that.
    let from = start.min(shorter - end).saturating_sub(MARGIN_BYTES);
    let to = (base.len() - end.min(shorter - start) + MARGIN_BYTES).min(base.len());
    let (above, below) = (&base.as_bytes()[..from], &base.as_bytes()[to..]);
    memchr::memrchr(b'\n', above).map_or(0, |it| it + 1)
        ..memchr::memchr(b'\n', below).map_or(base.len(), |it| to + it + 1)
}

/// The part of the first text that has to be looked at, and what each text has in its place.
/// `None` if even that has too many lines.
pub fn around_changes<const N: usize>(texts: [&str; N]) -> Option<(Range<usize>, [&str; N])> {
    let base = texts[0];
    if !texts.into_iter().any(is_dense) {
        return Some((0..base.len(), texts));
    }
    let reaches = texts.into_iter().filter(|it| *it != base).map(|it| reach(base, it));
    let part = reaches.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
    let part = part.unwrap_or_default();
    let parts = texts.map(|it| in_place_of(&part, base, it));
    (!parts.into_iter().any(is_dense)).then_some((part, parts))
}

/// `other` has all of `base` that is outside `part`.
pub fn in_place_of<'t>(part: &Range<usize>, base: &str, other: &'t str) -> &'t str {
    &other[part.start..other.len() - (base.len() - part.end)]
}

#[cfg(test)]
mod tests {
    use crate::{Rewrite, compose, diff};

    #[test]
    fn changes_in_a_text_of_very_many_lines_merge_and_keep_their_places_and_line_ends() {
        let base =
            String::from_iter((0..400_000).map(|it| format!("{it}{}", ["\n", "\r\n"][it % 2])));
        let with = |text: &str, line: usize| {
            text.replace(&format!("\n{line}\n"), &format!("\n{line} new\n"))
        };
        for [one, other] in [[200_000, 200_010], [10, 399_990]] {
            let (current, proposed) = (with(&base, one), with(&base, other));
            let sent = Rewrite::Bytes(proposed.as_bytes());
            let merged = compose("a.txt", Some(base.as_bytes()), Some(current.as_bytes()), sent);
            assert!(merged.unwrap().bytes == with(&current, other).as_bytes(), "{one}");
            let shown = diff(Some(base.as_bytes()), Some(current.as_bytes()), 200).unwrap();
            assert!(shown.starts_with(&format!("@@ -{one},3 +{one},3 @@")), "{shown}");
        }
    }
}

//! Rough, linear-time measures of how much one line resembles another.

use std::collections::HashSet;

/// The share of the longer line, from 0 to 1, that both have at their start and end.
pub fn shared_ends(a: &str, b: &str) -> f64 {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let (prefix, suffix) = common_ends(a, b);
    (prefix + suffix) as f64 / a.len().max(b.len()).max(1) as f64
}

pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether `later` reads as a further change to `line` rather than as another line.
pub fn is_reworded(line: &str, later: &str) -> bool {
    const SHARED_ENDS: f64 = 2.0 / 3.0;
    // Bullets and boxes make any two list items look alike.
    let is_markup = |c: char| !c.is_alphanumeric();
    if shared_ends(line.trim_matches(is_markup), later.trim_matches(is_markup)) >= SHARED_ENDS {
        return true;
    }
    let later_words: HashSet<_> = words(later).collect();
    let kept = words(line).filter(|word| later_words.contains(word)).count();
    kept > 0 && 2 * kept >= words(line).count()
}

/// How many items two lists share at their start, and how many more at their end.
pub fn common_ends<T: PartialEq>(a: &[T], b: &[T]) -> (usize, usize) {
    let prefix = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let rest = a[prefix..].iter().rev().zip(b[prefix..].iter().rev());
    (prefix, rest.take_while(|(a, b)| a == b).count())
}

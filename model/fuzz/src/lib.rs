//! What the targets share. Inputs are plain text cut at a separator, so a finding can be read.

use serde_json::Value;

/// One name for each way of merging.
const PATHS: [&str; 4] = ["a.md", "a.rs", "a.json", "a.jsonc"];

/// A file name chosen by the first byte, and the rest cut at each `|`.
pub fn fields(input: &[u8]) -> Option<(&'static str, Vec<&[u8]>)> {
    let (choice, rest) = input.split_first()?;
    Some((PATHS[usize::from(*choice) % PATHS.len()], rest.split(|byte| *byte == b'|').collect()))
}

/// The verdict of a parser that is not ours.
pub fn json(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok()
}

/// Whether it is JSON by the grammar alone, which allows numbers that no float holds.
pub fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

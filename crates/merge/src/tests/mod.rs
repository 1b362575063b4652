//! Tests through the module's own API.

mod authorship;
mod diffs;
mod edits;
mod encodings;
mod forward_merges;
mod json_merges;
mod json_properties;
mod line_merges;
mod line_properties;
mod reverts;
mod source_merges;
mod weaves;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::{Draft, Edit, Problem, Rewrite, compose};

/// The same cases on every run, and no files written.
fn seeded() -> Config {
    Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

fn flawless(draft: Draft) -> String {
    assert_eq!(draft.flaw, None);
    String::from_utf8(draft.bytes).unwrap()
}

/// `None` is a conflict.
fn merged(path: &str, base: &str, current: &str, proposed: &str) -> Option<String> {
    match compose(path, Some(base.as_bytes()), Some(current.as_bytes()), Rewrite::Text(proposed)) {
        Ok(draft) => Some(flawless(draft)),
        Err(Problem::Conflict(_)) => None,
        Err(problem) => panic!("{problem:?}"),
    }
}

/// Each case is a base, two changes to it, and their merge in that order.
fn assert_merges(path: &str, cases: &[[&str; 4]]) {
    for [base, current, proposed, expected] in cases {
        let result = merged(path, base, current, proposed);
        assert_eq!(result.as_deref(), Some(*expected), "{base:?} {current:?} {proposed:?}");
    }
}

/// Each case is a base and two changes that clash in either order.
fn assert_conflicts(path: &str, cases: &[[&str; 3]]) {
    for [base, a, b] in cases {
        assert_eq!(merged(path, base, a, b), None, "{base:?} {a:?} {b:?}");
        assert_eq!(merged(path, base, b, a), None, "{base:?} {b:?} {a:?}");
    }
}

fn on_current(path: &str, file: &[u8], rewrite: Rewrite) -> Result<Draft, Problem> {
    compose(path, Some(file), Some(file), rewrite)
}

fn edited(path: &str, file: &str, edits: &[Edit]) -> Result<String, Problem> {
    on_current(path, file.as_bytes(), Rewrite::Edits(edits)).map(flawless)
}

fn replace(old: &str, new: &str) -> Edit {
    Edit::Replace { old: old.into(), new: new.into() }
}

fn append(lines: &str) -> Edit {
    Edit::Append(lines.into())
}

fn set(pointer: &str, value: impl Into<Value>) -> Edit {
    Edit::Set { pointer: pointer.into(), value: value.into() }
}

fn remove(pointer: &str) -> Edit {
    Edit::Remove { pointer: pointer.into() }
}

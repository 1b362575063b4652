//! The data in a document, apart from its layout, for comparing versions.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::container::{Container, Member};
use super::matching::any_ids;
use super::syntax::{parse, squeeze};
use crate::likeness;

/// Nested text is scanned once for each level; this bounds the total for one document.
const SCANNED_BYTES: usize = 64 << 20;
/// A document with a larger container is not taken apart.
const OPENED_MEMBERS: usize = 250_000;
/// Marks a leaf that is an array item without an id.
const UNNAMED: char = '#';

/// One line for each value, `PLACE VALUE`, in an order that ignores the order of keys.
///
/// `None` unless the text is an object or an array of a manageable size.
pub fn leaves(text: &str) -> Option<String> {
    let document = parse(text).ok().filter(|document| document.is_container())?;
    let mut lines = String::new();
    let mut budget = SCANNED_BYTES;
    list(document.value, 0, &mut lines, &mut budget)?;
    Some(lines)
}

/// Whether the leaf `later` is a further change to `leaf`.
pub fn is_same_leaf(leaf: &str, later: &str) -> bool {
    let (Some((place, value)), Some((later_place, later_value))) =
        (leaf.split_once(' '), later.split_once(' '))
    else {
        return false;
    };
    place == later_place && (!place.ends_with(UNNAMED) || likeness::is_reworded(value, later_value))
}

fn list(value: &str, place: u64, lines: &mut String, budget: &mut usize) -> Option<()> {
    if !value.starts_with(['{', '[']) {
        return writeln!(lines, "{place:x} {value}").ok();
    }
    writeln!(lines, "{place:x} {}", &value[..1]).ok()?;
    let container = open(value, budget)?;
    let names: Option<Vec<Cow<str>>> = if container.is_object {
        Some(container.members.iter().map(Member::key).collect())
    } else {
        any_ids(&container)
    };
    let Some(names) = names else {
        let mut items = container.members.iter().map(|item| squeeze(&item.value));
        return items.try_for_each(|item| writeln!(lines, "{place:x}{UNNAMED} {item}").ok());
    };
    let mut named: Vec<_> = names.iter().zip(&container.members).collect();
    named.sort_by_key(|(name, _)| *name);
    named
        .iter()
        .try_for_each(|(name, member)| list(&member.value, hash((place, name)), lines, budget))
}

/// A hash of a value's data that ignores layout, comments and all order.
pub fn fingerprint(value: &str) -> Option<u64> {
    fn within(value: &str, budget: &mut usize) -> Option<u64> {
        if !value.starts_with(['{', '[']) {
            return Some(hash(value));
        }
        let container = open(value, budget)?;
        container.members.iter().try_fold(hash(container.is_object), |sum, member| {
            Some(sum.wrapping_add(hash((member.key(), within(&member.value, budget)?))))
        })
    }
    within(value, &mut { SCANNED_BYTES })
}

fn open<'a>(value: &'a str, budget: &mut usize) -> Option<Container<'a>> {
    *budget = budget.checked_sub(value.len())?;
    Container::open(value, OPENED_MEMBERS)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

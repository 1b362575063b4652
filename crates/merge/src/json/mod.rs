//! JSON, with or without comments, handled as text so that its layout survives.
//!
//! A document is checked once. After that, containers are opened one level at a time and only
//! where something changes; everything else stays a slice of the original.

mod container;
mod layout;
mod leaves;
mod lookup;
mod matching;
mod merge;
mod pointer;
mod syntax;

pub use leaves::{is_same_leaf, leaves};
pub use lookup::{JsonValue, json_at};
pub use merge::merge;
pub use pointer::{edit, replaces_a_value};
pub use syntax::parse;

/// An empty file stands for an empty object.
pub fn or_empty_object(text: &str) -> &str {
    if text.trim_ascii().is_empty() { "{}\n" } else { text }
}

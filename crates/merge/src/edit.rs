//! One change to part of a file, as a caller asks for it.

use serde_json::{Value, json};

/// One change to a text file.
///
/// The edits of one call land together or not at all. Each is resolved in the version that the
/// caller read, so one edit never shifts the target of another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Edit {
    /// Replaces one piece of text.
    Replace {
        /// The text to replace, which must occur exactly once.
        old: String,
        /// What takes its place.
        new: String,
    },
    /// Adds whole lines at the end, creating the file if need be. It never conflicts.
    Append(String),
    /// Sets a JSON value, keeping the layout and comments around it.
    Set {
        /// A JSON Pointer (RFC 6901) whose parent exists. A final `-` adds to an array.
        pointer: String,
        /// The new value.
        value: Value,
    },
    /// Removes a JSON key or array item.
    Remove {
        /// A JSON Pointer (RFC 6901) to a value that exists.
        pointer: String,
    },
}

impl Edit {
    /// The bytes that it adds to a request.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        match self {
            Self::Replace { old, new } => old.len() + new.len(),
            Self::Append(text) => text.len(),
            Self::Set { pointer, value } => pointer.len() + value.to_string().len(),
            Self::Remove { pointer } => pointer.len(),
        }
    }

    /// Stored receipts hold a digest of this, so it must not change.
    #[doc(hidden)]
    pub fn to_json(&self) -> Value {
        match self {
            Self::Replace { old, new } => json!(["replace", old, new]),
            Self::Append(text) => json!(["append", text]),
            Self::Set { pointer, value } => json!(["set", pointer, value]),
            Self::Remove { pointer } => json!(["remove", pointer]),
        }
    }
}

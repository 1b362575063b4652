//! Writes new values the way the document around them is written.

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

const DEFAULT_INDENT: &str = "  ";
/// A longer indent is taken for alignment, and would be multiplied by the depth.
const LONGEST_INDENT: usize = 8;

pub struct Layout<'a> {
    /// One level of indentation.
    pub indent: &'a str,
    /// Whether a space follows colons and commas.
    pub spaced: bool,
    /// Whether containers are spread over lines.
    pub spread: bool,
}

impl<'a> Layout<'a> {
    pub fn of(root: &'a str) -> Self {
        let spread = root.contains('\n') || root == "{}" || root == "[]";
        let indents = root.lines().filter(|line| !line.trim().is_empty()).map(indentation);
        let indent =
            indents.into_iter().find(|indent| (1..=LONGEST_INDENT).contains(&indent.len()));
        let spaced = match root.split_once("\":").or_else(|| root.split_once(',')) {
            Some((_, rest)) => rest.starts_with(char::is_whitespace),
            None => true,
        };
        Self { indent: indent.unwrap_or(DEFAULT_INDENT), spaced, spread }
    }

    /// A key and its colon.
    pub fn head(&self, key: &str) -> String {
        format!("{}:{}", Value::from(key), self.space())
    }

    pub fn space(&self) -> &'static str {
        if self.spaced { " " } else { "" }
    }

    /// `margin` is the indentation of the value's line, or `None` if it shares that line.
    pub fn value(&self, value: &Value, margin: Option<&str>) -> String {
        // A line end in the output is always layout, because strings escape theirs.
        match margin {
            Some(margin) => pretty(value, self.indent).replace('\n', &format!("\n{margin}")),
            None if self.spaced => pretty(value, "").replace(",\n", ", ").replace('\n', ""),
            None => value.to_string(),
        }
    }
}

/// The indentation that this white space ends with, if it starts a line.
pub fn margin(space: &str) -> Option<&str> {
    space.rsplit_once('\n').map(|(_, margin)| margin)
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn pretty(value: &Value, indent: &str) -> String {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    match value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)) {
        Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(_) => value.to_string(),
    }
}

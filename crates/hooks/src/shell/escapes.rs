//! Backslash escapes, as `$'..'`, `printf` and `echo -e` read them.

use super::UNKNOWN;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// `$'..'` and the format of `printf`.
    Quote,
    /// `echo -e` and `printf %b`, which leave the backslash before a quote.
    Echo,
}

/// Escapes by number differ between dialects and need not give text, so they are unknown.
pub fn unescape(text: &str, dialect: Dialect) -> String {
    let mut plain = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        match chars.next() {
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some('r') => plain.push('\r'),
            Some('\\') | None => plain.push('\\'),
            Some(quote @ ('\'' | '"' | '?')) if dialect == Dialect::Quote => plain.push(quote),
            Some(other) if other.is_ascii_digit() || "abcefuvxEU".contains(other) => {
                plain.push_str(UNKNOWN);
            }
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}

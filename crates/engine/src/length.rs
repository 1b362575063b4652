//! The length of a text, as a host counts it when it decides what to cut.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Of UTF-8. No count of characters is higher.
    Bytes,
    /// The length of a JavaScript string.
    Utf16,
    /// Bytes, after escaping as a JSON string.
    JsonBytes,
    /// Bytes, where each line also takes its share of a limit on lines.
    BytesAndLines { bytes_per_line: usize },
}

impl Unit {
    pub fn length(self, text: &str) -> usize {
        match self {
            Self::Bytes => text.len(),
            _ => text.chars().map(|c| self.of(c)).sum(),
        }
    }

    fn of(self, c: char) -> usize {
        match (self, c) {
            (Self::Utf16, _) => c.len_utf16(),
            (Self::JsonBytes, '"' | '\\' | '\n' | '\r' | '\t') => r"\n".len(),
            (Self::JsonBytes, '\0'..' ') => r"\u0000".len(),
            (Self::BytesAndLines { bytes_per_line }, '\n') => bytes_per_line,
            _ => c.len_utf8(),
        }
    }
}

/// The most of one text that reaches a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit(pub usize, pub Unit);

impl Limit {
    pub const NONE: Self = Self(usize::MAX, Unit::Bytes);

    pub fn fits(self, text: &str) -> bool {
        self.prefix(text).len() == text.len()
    }

    /// As much of `text` as fits.
    pub fn prefix(self, text: &str) -> &str {
        let Self(most, unit) = self;
        if unit == Unit::Bytes {
            return &text[..text.floor_char_boundary(most)];
        }
        let mut length = 0;
        let overflow = text.find(|c| {
            length += unit.of(c);
            length > most
        });
        &text[..overflow.unwrap_or(text.len())]
    }

    /// Takes `text` out of what is left, if it fits.
    pub fn take(&mut self, text: &str) -> bool {
        self.0.checked_sub(self.1.length(text)).map(|left| self.0 = left).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unit_counts_as_its_hosts_do() {
        let text = "é\"\n😀\u{1}";
        assert_eq!(Unit::Bytes.length(text), 9);
        assert_eq!(Unit::Utf16.length(text), text.encode_utf16().count());
        assert_eq!(Unit::JsonBytes.length(text), serde_json::json!(text).to_string().len() - 2);
        assert_eq!(Unit::BytesAndLines { bytes_per_line: 25 }.length(text), 33);
        assert_eq!(Limit(7, Unit::Bytes).prefix(text), "é\"\n");
        assert_eq!(Limit(5, Unit::Utf16).prefix(text), "é\"\n😀");
    }
}

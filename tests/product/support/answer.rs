//! A tool's answer, with assertions that show it when they fail.

use serde_json::Value;

#[derive(Debug)]
pub struct Answer {
    pub is_error: bool,
    /// All its blocks of text, joined.
    pub text: String,
    /// Its `structuredContent`, or null.
    pub fields: Value,
}

impl Answer {
    pub fn of(result: &Value) -> Self {
        let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no answer: {result}"));
        let text = blocks.iter().map(|block| block["text"].as_str().unwrap()).collect();
        let fields = result["structuredContent"].clone();
        Self { is_error: result["isError"] == true, text, fields }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(!self.is_error, "refused: {}", self.text);
        self
    }

    #[track_caller]
    pub fn refused(self, reason: &str) -> Self {
        assert!(self.is_error && self.text.contains(reason), "not {reason}: {}", self.text);
        if !self.fields.is_null() {
            assert_eq!(self["reason"], reason);
            assert!(self["recover"].is_string() && self["detail"].is_string(), "{self:?}");
            assert!(self["retryable"].is_boolean(), "{self:?}");
        }
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn has(self, field: &str, value: impl Into<Value>) -> Self {
        assert_eq!(self[field], value.into(), "{field} of {}", self.fields);
        self
    }

    #[track_caller]
    pub fn notifies(self, kind: &str) -> Self {
        let mut notices = self["notices"].as_array().into_iter().flatten();
        assert!(notices.any(|notice| notice["kind"] == kind), "no {kind} notice: {}", self.text);
        self.says("notice: ")
    }

    /// From the text, as a model would take it.
    #[track_caller]
    pub fn view(&self) -> String {
        view_in(&self.text)
    }

    #[track_caller]
    pub fn str(&self, field: &str) -> &str {
        self[field].as_str().unwrap_or_else(|| panic!("no {field} in {}", self.fields))
    }

    /// What follows the heading in the text.
    pub fn body(&self) -> &str {
        self.text.split_once("\n\n").map_or("", |(_, body)| body)
    }
}

impl std::ops::Index<&str> for Answer {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.fields[field]
    }
}

#[track_caller]
pub fn view_in(text: &str) -> String {
    let line = text.lines().find_map(|line| line.strip_prefix("view: "));
    let token = line.unwrap_or_else(|| panic!("no view in:\n{text}")).split(' ').next().unwrap();
    let is_plain = token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    assert!(
        is_plain && token.len() <= 48 && token.as_bytes()[0].is_ascii_alphanumeric(),
        "{token}"
    );
    token.into()
}

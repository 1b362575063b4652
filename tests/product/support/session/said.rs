//! What the hooks of one step said, with assertions that show it when they fail.

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub denial: Option<String>,
    /// For the model, beside the tool's own output.
    pub context: String,
    /// For the user.
    pub warning: String,
    pub output: String,
    /// The tool itself failed.
    pub failed: bool,
}

impl Said {
    #[track_caller]
    pub fn of(answer: &Value) -> Self {
        assert!(answer.is_object(), "{answer}");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            denial: (answer["decision"] == "block").then(|| text(&answer["reason"])),
            context: text(&answer["hookSpecificOutput"]["additionalContext"]),
            warning: text(&answer["systemMessage"]),
            ..Self::default()
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.denial.is_none() && self.warning.is_empty() && !self.failed, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn silent(self) -> Self {
        assert_eq!(self.context, "");
        self.ok()
    }

    #[track_caller]
    pub fn denied(self, reason: &str) -> Self {
        let is_denied =
            self.denial.as_ref().is_some_and(|it| it.contains(&format!("\n{reason}: ")));
        assert!(is_denied, "not {reason}: {self:#?}");
        self
    }

    /// It ran unguarded, and the user is told why.
    #[track_caller]
    pub fn warns(self, words: &str) -> Self {
        assert!(self.denial.is_none() && self.warning.contains(words), "{words:?}: {self:#?}");
        self
    }

    /// The command ran, and failed.
    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(self.failed, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.output.contains(words), "{words:?} is not in {self:#?}");
        self
    }

    fn to_model(&self) -> &str {
        self.denial.as_ref().unwrap_or(&self.context)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.to_model().contains(words), "{words:?} is not in {self:#?}");
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Self {
        assert!(!self.to_model().contains(words), "{words:?} is in {self:#?}");
        self
    }
}

//! A hook's answer, in the JSON that all three hosts take.

use hooks::words;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Answer {
    /// Why the call may not run.
    pub denial: Option<String>,
    pub for_model: Vec<String>,
    pub for_user: Vec<String>,
}

impl Answer {
    pub fn deny(reason: String) -> Self {
        Self { denial: Some(reason), ..Self::default() }
    }

    pub fn extend(&mut self, more: Self) {
        self.denial = self.denial.take().or(more.denial);
        self.for_model.extend(more.for_model);
        self.for_user.extend(more.for_user);
    }

    pub fn to_json(&self, event_name: &str) -> Value {
        let mut answer = json!({});
        if let Some(reason) = &self.denial {
            (answer["decision"], answer["reason"]) = ("block".into(), reason.as_str().into());
        } else if !self.for_model.is_empty() {
            let context = words::context(&self.for_model);
            answer["hookSpecificOutput"] =
                json!({ "hookEventName": event_name, "additionalContext": context });
        }
        if !self.for_user.is_empty() {
            answer["systemMessage"] = self.for_user.join("\n").into();
        }
        answer
    }
}

//! A hook's answer, in the form that its host takes.

use hooks::hosts::{Dialect, Profile};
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

    /// It never says "allow", which on some hosts would skip the user's approval.
    pub fn to_text(&self, host: &Profile, event_name: &str) -> String {
        let for_event = |mut fields: Value| {
            fields["hookEventName"] = event_name.into();
            json!({ "hookSpecificOutput": fields })
        };
        let denial =
            |reason| json!({ "permissionDecision": "deny", "permissionDecisionReason": reason });
        let note = (!self.for_model.is_empty()).then(|| words::context(&self.for_model, host));
        let mut answer = match (host.dialect, &self.denial, note) {
            (Dialect::Claude, Some(reason), _) => json!({ "decision": "block", "reason": reason }),
            (Dialect::Copilot, Some(reason), _) => denial(reason),
            (Dialect::Vscode, Some(reason), _) => for_event(denial(reason)),
            // Some of its versions give the model the user's message.
            (Dialect::Cursor, Some(reason), _) => {
                json!({ "permission": "deny", "agent_message": reason, "user_message": reason })
            }
            (Dialect::Copilot, _, Some(note)) => json!({ "additionalContext": note }),
            (Dialect::Cursor, _, Some(note)) => json!({ "additional_context": note }),
            (_, _, Some(note)) => for_event(json!({ "additionalContext": note })),
            (_, None, None) => json!({}),
        };
        let message = self.for_user.join("\n");
        match host.dialect {
            _ if message.is_empty() => {}
            Dialect::Copilot => {
                return format!("{}\n{answer}", json!({ "type": "progress", "message": message }));
            }
            Dialect::Cursor => {}
            Dialect::Claude | Dialect::Vscode => answer["systemMessage"] = message.into(),
        }
        answer.to_string()
    }
}

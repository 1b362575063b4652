//! Our refusals in the words of agent-coherence.

use engine::api::{Reason, Refusal};
use engine::quoting::sentence;
use protocol::HandoffDenial;
use serde_json::{Map, Value, json};

use super::Success;

pub struct Failure {
    pub fields: Map<String, Value>,
    text: String,
}

const RETRYABLE: [&str; 3] = ["stale_view", "other_holder", "busy"];

impl Failure {
    pub fn new(reason: &str, recover: &str, detail: &str) -> Self {
        let failure = Self { fields: Map::new(), text: format!("{reason}: {}", sentence(detail)) };
        let failure = failure.with("reason", reason).with("recover", recover);
        let failure = failure.with("retryable", RETRYABLE.contains(&reason)).with("detail", detail);
        if reason.starts_with("hand") { failure.with("next_step", detail) } else { failure }
    }

    pub fn file_not_found(path: &str) -> Self {
        Self::new("file_not_found", "check_path", &format!("{path} does not exist."))
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    pub fn with_text(self, text: String) -> Self {
        Self { text, ..self }
    }

    /// Adds who changed the file and how, or who holds it.
    pub fn with_facts(mut self, refusal: &Refusal) -> Self {
        let facts = &refusal.facts;
        if !facts.changed_by.is_empty() {
            self.text += &format!("\nchanged by {}", facts.changed_by.join(", "));
            self = self.with("changed_by", facts.changed_by.clone());
        }
        if let Some(diff) = &facts.diff {
            self.text += &format!("\n\n{diff}");
            self = self.with("diff", diff.as_str());
        }
        if let Some(successor) = &facts.successor {
            self = self.with("successor", super::handoffs::uuid_of(successor));
            self = self.with("version_at_transfer", facts.version_at_transfer);
        }
        self.fields.extend(json!(facts.holder).as_object().cloned().unwrap_or_default());
        self
    }

    pub(super) fn shown(self) -> Success {
        Success { fields: self.fields.into(), texts: vec![self.text] }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let mut detail = refusal.detail.clone();
        let (reason, recover) = match (refusal.reason, &refusal.facts.handoff) {
            (_, Some(HandoffDenial::ToSelf)) => ("handoff_to_self", "fix_successor"),
            (_, Some(HandoffDenial::NotSuccessor(_))) => {
                ("handoff_not_successor", "stop_and_report")
            }
            (_, Some(HandoffDenial::NotGiver(_))) => ("handoff_not_giver", "stop_and_report"),
            (_, Some(HandoffDenial::NotLive(_))) => ("handoff_not_live", "stop_and_report"),
            (_, Some(HandoffDenial::NotAccepted)) => ("handoff_in_flight", "stop_and_report"),
            (_, Some(HandoffDenial::InsideClaim(_))) => ("handoff_not_held", "check_handoff"),
            (Reason::StaleView | Reason::UnreadFile | Reason::StaleReadGeneration, _) => {
                detail += " Call swg_reacquire, redo your change on that text, and write again.";
                ("stale_view", "reacquire")
            }
            (Reason::OtherHolder, _) => ("other_holder", "wait_and_retry"),
            (Reason::HandedOff, _) => ("handed_off", "stop_and_report"),
            (Reason::RevertsPeer, _) => ("reverts_peer", "read_then_merge"),
            (Reason::InvalidPath, _) => ("invalid_path", "fix_path"),
            (Reason::NotText, _) => ("binary_unsupported", "use_text"),
            (Reason::IoError, _) => ("io_error", "none"),
            (Reason::OutcomeUnknown, _) => ("commit_unconfirmed", "read_then_retry"),
            (Reason::Busy, _) => ("busy", "wait_and_retry"),
            (other, _) => (other.as_str(), refusal.recover()),
        };
        Self::new(reason, recover, &detail).with_facts(&refusal)
    }
}

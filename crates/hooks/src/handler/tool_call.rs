//! One call of a host's tool, as its two hooks see it.

use protocol::ToolCallId;

use crate::effects::Effects;

/// One call of a host's tool.
pub struct ToolCall<'a> {
    /// The same in both its hooks.
    pub call_id: ToolCallId,
    /// The same only if one hook is delivered twice.
    pub delivery: u64,
    pub is_shell: bool,
    /// It is a command of a host that sends no second hook for one that outlives its call.
    pub may_go_unreported: bool,
    /// It comes through `writefence discard`.
    pub is_consented: bool,
    /// What the model typed: the command, the patch, or the old and new text of an edit.
    pub text: &'a str,
    pub effects: &'a Effects,
}

#[derive(Default)]
pub struct ToolResult {
    /// A failed shell command may still have written. Any other failed tool has not.
    pub failed: bool,
    pub output: String,
    /// What the file held just before the write, if the host says.
    pub replaced: Option<String>,
}

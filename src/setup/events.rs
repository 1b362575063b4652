//! The events that each host is to run a hook for.

pub const HOOK_SECONDS: u64 = 15;
/// The most that Codex allows at the end of a session.
const CODEX_END_SECONDS: u64 = 3;

pub struct Event {
    pub name: &'static str,
    pub matcher: Option<&'static str>,
    /// In the host's own unit.
    pub timeout: u64,
}

impl Event {
    pub fn is_start(&self) -> bool {
        self.name.eq_ignore_ascii_case("SessionStart")
    }

    pub fn is_before_tool(&self) -> bool {
        self.name.eq_ignore_ascii_case("PreToolUse") || self.name == "BeforeTool"
    }
}

const fn always(name: &'static str) -> Event {
    Event { name, matcher: None, timeout: HOOK_SECONDS }
}

const fn on_tools(name: &'static str, matcher: &'static str) -> Event {
    Event { matcher: Some(matcher), ..always(name) }
}

const fn in_milliseconds(event: Event) -> Event {
    Event { timeout: event.timeout * 1000, ..event }
}

/// The server's tools have other names in a plugin, and in the other hosts that read these.
pub const CLAUDE: &[Event] = &[
    always("SessionStart"),
    always("UserPromptSubmit"),
    on_tools("PreToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|.*writefence.*"),
    on_tools("PostToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"),
    on_tools("PostToolUseFailure", "Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell"),
    always("PostToolBatch"),
    always("SubagentStart"),
    always("SubagentStop"),
    always("Stop"),
    always("SessionEnd"),
];

pub const CODEX: &[Event] = &[
    always("SessionStart"),
    always("UserPromptSubmit"),
    on_tools("PreToolUse", "Bash|Edit|Write"),
    on_tools("PermissionRequest", "Bash"),
    on_tools("PostToolUse", "Bash|Edit|Write"),
    always("SubagentStart"),
    always("SubagentStop"),
    always("Stop"),
    Event { timeout: CODEX_END_SECONDS, ..always("SessionEnd") },
];

pub const GEMINI: &[Event] = &[
    in_milliseconds(always("SessionStart")),
    in_milliseconds(always("BeforeAgent")),
    in_milliseconds(on_tools(
        "BeforeTool",
        "read_file|write_file|replace|run_shell_command|mcp_writefence_.*",
    )),
    in_milliseconds(on_tools(
        "AfterTool",
        "read_file|write_file|replace|run_shell_command|complete_task",
    )),
    in_milliseconds(always("AfterAgent")),
    in_milliseconds(always("SessionEnd")),
];

pub const COPILOT: &[Event] = &[
    always("SessionStart"),
    always("UserPromptSubmit"),
    on_tools("PreToolUse", "Read|Write|Edit|Bash|writefence-.*"),
    on_tools("PostToolUse", "Read|Write|Edit|Bash"),
    always("PostToolUseFailure"),
    always("SubagentStop"),
    always("Stop"),
    always("SessionEnd"),
];

/// Its older versions count in milliseconds, and the newer ones do from 1,000 on.
pub const QWEN: &[Event] = &[
    in_milliseconds(always("SessionStart")),
    in_milliseconds(always("UserPromptSubmit")),
    in_milliseconds(on_tools(
        "PreToolUse",
        "read_file|write_file|edit|notebook_edit|run_shell_command|monitor|mcp__writefence__.*",
    )),
    in_milliseconds(on_tools(
        "PostToolUse",
        "read_file|write_file|edit|notebook_edit|run_shell_command|monitor",
    )),
    in_milliseconds(on_tools(
        "PostToolUseFailure",
        "write_file|edit|notebook_edit|run_shell_command|monitor",
    )),
    in_milliseconds(always("SubagentStart")),
    in_milliseconds(always("SubagentStop")),
    in_milliseconds(always("Stop")),
    in_milliseconds(always("SessionEnd")),
];

pub const SHIM: &[Event] = &[
    always("SessionStart"),
    always("UserPromptSubmit"),
    always("PreToolUse"),
    always("PostToolUse"),
    always("PostToolUseFailure"),
    always("Stop"),
    always("SessionEnd"),
];

pub const CURSOR: &[Event] = &[
    always("sessionStart"),
    always("beforeSubmitPrompt"),
    always("preToolUse"),
    always("postToolUse"),
    always("postToolUseFailure"),
    always("stop"),
    always("sessionEnd"),
];

/// It ignores matchers, and reports no failure and no end.
pub const VSCODE: &[Event] = &[
    always("SessionStart"),
    always("UserPromptSubmit"),
    always("PreToolUse"),
    always("PostToolUse"),
    always("Stop"),
];

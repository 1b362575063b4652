//! How each host differs, as one table. `scripts/test-hosts` checks the limits on the real hosts.

use std::time::Duration;

use engine::length::Limit;
use engine::length::Unit::{Bytes, BytesAndLines, JsonBytes, Utf16};

use super::Host;

pub struct Profile {
    pub name: &'static str,
    pub title: &'static str,
    /// The name of its MCP client. It may end in `*`.
    pub client: &'static str,
    pub dialect: Dialect,
    /// Tells hooks where the host was started.
    pub start_variable: Option<&'static str>,
    /// Is set in its agents' shells.
    pub shell_variable: Option<&'static str>,
    /// Its folder, from the user's home.
    pub home: &'static str,
    /// Moves that folder, to this place below its value.
    pub home_variable: Option<(&'static str, &'static str)>,
    /// The files and folders in there that agents keep their memory in.
    pub memory: &'static [&'static str],
    /// How long a hook may take. It is less than the host allows.
    pub deadline: Duration,
    /// What reaches the model whole: of a hook's note, of the diffs in a denial, of an MCP answer.
    pub note: Limit,
    pub denial_diffs: Limit,
    pub mcp_answer: Limit,
    /// The same for tools whose output it cuts only after the hook has seen it.
    pub read_output: Limit,
    pub shell_output: Limit,
    pub attaches: Option<Attaches>,
    /// It writes `<` and `>` in a note as HTML does.
    pub escapes_markup: bool,
    /// Its edit tool replaces every byte that is not UTF-8, anywhere in the file.
    pub garbles_bytes: bool,
    /// The hook after a read is given the text that the model got.
    pub reports_reads: bool,
    /// A note reaches the model from the hook for a prompt.
    pub hears_at_prompt: bool,
    /// What a hook says to the user is shown in every mode.
    pub tells_user: bool,
}

/// The form of a hook's answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Claude,
    Copilot,
    Cursor,
    Vscode,
}

/// The files that it gives the model whole when a prompt names them as `@path`.
pub struct Attaches {
    pub text: Limit,
    pub lines: usize,
    pub line_length: usize,
    pub ignored_too: bool,
}

const USUAL: Profile = Profile {
    name: "",
    title: "",
    client: "",
    dialect: Dialect::Claude,
    start_variable: None,
    shell_variable: None,
    home: "",
    home_variable: None,
    memory: &[],
    deadline: Duration::from_secs(10),
    note: Limit(9_500, Bytes),
    denial_diffs: Limit(18_000, Bytes),
    mcp_answer: Limit(36_000, Bytes),
    read_output: Limit::NONE,
    shell_output: Limit::NONE,
    attaches: None,
    escapes_markup: false,
    garbles_bytes: false,
    reports_reads: true,
    hears_at_prompt: true,
    tells_user: true,
};

const CLAUDE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    client: "claude-code",
    start_variable: Some("CLAUDE_PROJECT_DIR"),
    home: ".claude",
    home_variable: Some(("CLAUDE_CONFIG_DIR", "")),
    memory: &["CLAUDE.md", "rules", "agent-memory", "projects/*/memory"],
    note: Limit(9_500, Utf16),
    denial_diffs: Limit(18_000, Utf16),
    mcp_answer: Limit(36_000, Utf16),
    attaches: Some(Attaches {
        text: Limit(36_000, JsonBytes),
        lines: 2_000,
        line_length: usize::MAX,
        ignored_too: true,
    }),
    ..USUAL
};

const CODEX: Profile = Profile {
    name: "codex",
    title: "Codex",
    client: "codex-mcp-client",
    home: ".codex",
    home_variable: Some(("CODEX_HOME", "")),
    memory: &["AGENTS.md", "AGENTS.override.md", "memories"],
    // In code mode a script prints what it gets as JSON.
    mcp_answer: Limit(38_000, JsonBytes),
    shell_output: Limit(39_800, JsonBytes),
    tells_user: false,
    ..USUAL
};

const GEMINI: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    client: "gemini-cli*",
    start_variable: Some("GEMINI_PROJECT_DIR"),
    shell_variable: Some("GEMINI_CLI"),
    home: ".gemini",
    home_variable: Some(("GEMINI_CLI_HOME", ".gemini")),
    memory: &["GEMINI.md", "tmp/*/memory"],
    read_output: Limit(64 << 10, Bytes),
    shell_output: Limit(40_000, Utf16),
    attaches: Some(Attaches {
        text: Limit(62_000, Bytes),
        lines: 2_000,
        line_length: 2_000,
        ignored_too: false,
    }),
    escapes_markup: true,
    garbles_bytes: true,
    ..USUAL
};

const COPILOT: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    client: "copilot-cli",
    dialect: Dialect::Copilot,
    start_variable: Some("COPILOT_PROJECT_DIR"),
    shell_variable: Some("COPILOT_CLI"),
    home: ".copilot",
    home_variable: Some(("COPILOT_HOME", "")),
    memory: &["copilot-instructions.md", "instructions"],
    denial_diffs: Limit(15_000, Bytes),
    mcp_answer: Limit(15_000, Bytes),
    garbles_bytes: true,
    ..USUAL
};

const OPENCODE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    client: "opencode",
    shell_variable: Some("OPENCODE"),
    home: ".config/opencode",
    home_variable: Some(("XDG_CONFIG_HOME", "opencode")),
    memory: &["AGENTS.md"],
    // It keeps 50 KiB and 2,000 lines.
    mcp_answer: Limit(50_000, BytesAndLines { bytes_per_line: 26 }),
    garbles_bytes: true,
    tells_user: false,
    ..USUAL
};

const QWEN: Profile = Profile {
    name: "qwen",
    title: "Qwen Code",
    client: "qwen-cli*",
    start_variable: Some("QWEN_PROJECT_DIR"),
    shell_variable: Some("QWEN_CODE"),
    home: ".qwen",
    home_variable: Some(("QWEN_HOME", "")),
    memory: &["QWEN.md", "memories", "projects/*/memory"],
    // It keeps 25,000 characters and 1,000 lines.
    mcp_answer: Limit(24_000, BytesAndLines { bytes_per_line: 25 }),
    attaches: Some(Attaches {
        text: Limit(24_000, Utf16),
        lines: 999,
        line_length: usize::MAX,
        ignored_too: false,
    }),
    escapes_markup: true,
    tells_user: false,
    ..USUAL
};

const PI: Profile = Profile {
    name: "pi",
    title: "pi",
    client: "pi",
    shell_variable: Some("PI_CODING_AGENT"),
    home: ".pi/agent",
    home_variable: Some(("PI_CODING_AGENT_DIR", "")),
    memory: &["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md"],
    mcp_answer: Limit(20_000, Bytes),
    garbles_bytes: true,
    ..USUAL
};

const CLINE: Profile = Profile {
    name: "cline",
    title: "Cline",
    client: "@cline/*",
    shell_variable: Some("CLINE_CONNECTOR_CLI_LAUNCH"),
    home: ".cline",
    home_variable: Some(("CLINE_DIR", "")),
    memory: &["rules"],
    deadline: Duration::from_millis(2_500),
    note: Limit(7_500, Utf16),
    denial_diffs: Limit(5_500, Utf16),
    mcp_answer: Limit(7_500, Utf16),
    shell_output: Limit(8_000, Utf16),
    garbles_bytes: true,
    tells_user: false,
    ..USUAL
};

const CURSOR: Profile = Profile {
    name: "cursor",
    title: "Cursor",
    client: "cursor*",
    dialect: Dialect::Cursor,
    start_variable: Some("CURSOR_PROJECT_DIR"),
    home: ".cursor",
    memory: &["rules"],
    reports_reads: false,
    hears_at_prompt: false,
    tells_user: false,
    ..USUAL
};

const VSCODE: Profile = Profile {
    name: "vscode",
    title: "VS Code",
    client: "Visual Studio Code*",
    dialect: Dialect::Vscode,
    // Its agent reads Copilot CLI's folder.
    home: ".copilot",
    reports_reads: false,
    hears_at_prompt: false,
    ..USUAL
};

impl Host {
    pub fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI,
            Self::Copilot => &COPILOT,
            Self::Opencode => &OPENCODE,
            Self::Qwen => &QWEN,
            Self::Pi => &PI,
            Self::Cline => &CLINE,
            Self::Cursor => &CURSOR,
            Self::Vscode => &VSCODE,
        }
    }
}

/// For calls that come from no host.
impl Default for &'static Profile {
    fn default() -> Self {
        &USUAL
    }
}

//! What each agent host needs, as one table.

use std::path::Path;

use serde::{Serialize, Serializer};

use super::program;

pub const HOOK_SECONDS: u64 = 15;
/// The most that Codex allows at the end of a session.
const CODEX_END_SECONDS: u64 = 3;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Vscode,
}

pub struct Profile {
    pub name: &'static str,
    pub title: &'static str,
    programs: &'static [&'static str],
    folder: &'static str,
    pub server_file: &'static str,
    /// The key under which that file lists MCP servers.
    pub servers_key: &'static str,
    pub hooks: Option<Hooks>,
    /// What only the user may do.
    pub trust_step: &'static str,
}

pub struct Hooks {
    pub file: &'static str,
    pub events: &'static [Event],
}

pub struct Event {
    pub name: &'static str,
    pub matcher: Option<&'static str>,
    /// In the host's own unit.
    pub timeout: u64,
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

const CLAUDE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    programs: &["claude"],
    folder: ".claude",
    server_file: ".mcp.json",
    servers_key: "mcpServers",
    hooks: Some(Hooks {
        file: ".claude/settings.json",
        events: &[
            always("SessionStart"),
            always("UserPromptSubmit"),
            on_tools("PreToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|mcp__writefence.*"),
            on_tools("PostToolUse", "Read|Write|Edit|MultiEdit|NotebookEdit|Bash"),
            on_tools("PostToolUseFailure", "Write|Edit|MultiEdit|NotebookEdit|Bash"),
            always("PostToolBatch"),
            always("SubagentStart"),
            always("SubagentStop"),
            always("Stop"),
            always("SessionEnd"),
        ],
    }),
    trust_step: "trust the folder and approve the writefence server when it asks. \
                 Start it in the root: from a subfolder it loads no project hooks.",
};

const CODEX: Profile = Profile {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    folder: ".codex",
    server_file: ".codex/config.toml",
    servers_key: "mcp_servers",
    hooks: Some(Hooks {
        file: ".codex/hooks.json",
        events: &[
            always("SessionStart"),
            always("UserPromptSubmit"),
            on_tools("PreToolUse", "Bash|Edit|Write"),
            on_tools("PermissionRequest", "Bash"),
            on_tools("PostToolUse", "Bash|Edit|Write"),
            always("SubagentStart"),
            always("SubagentStop"),
            always("Stop"),
            Event { timeout: CODEX_END_SECONDS, ..always("SessionEnd") },
        ],
    }),
    trust_step: "start `codex`, trust the folder and review each hook. \
                 Until then, `codex exec` skips the hooks without a word.",
};

const GEMINI: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    folder: ".gemini",
    server_file: ".gemini/settings.json",
    servers_key: "mcpServers",
    hooks: Some(Hooks {
        file: ".gemini/settings.json",
        events: &[
            in_milliseconds(always("SessionStart")),
            in_milliseconds(always("BeforeAgent")),
            in_milliseconds(on_tools(
                "BeforeTool",
                "read_file|write_file|replace|run_shell_command|mcp_writefence_.*",
            )),
            in_milliseconds(on_tools(
                "AfterTool",
                "read_file|write_file|replace|run_shell_command",
            )),
            in_milliseconds(always("AfterAgent")),
            in_milliseconds(always("SessionEnd")),
        ],
    }),
    trust_step: "trust the folder when it asks. \
                 Start it in the root: from a subfolder it loads neither hooks nor server.",
};

const CURSOR: Profile = Profile {
    name: "cursor",
    title: "Cursor",
    programs: &["cursor", "cursor-agent"],
    folder: ".cursor",
    server_file: ".cursor/mcp.json",
    servers_key: "mcpServers",
    hooks: None,
    trust_step: "enable the writefence server in its MCP settings. \
                 It gets no hooks, so its own edit tools are not guarded.",
};

const VSCODE: Profile = Profile {
    name: "vscode",
    title: "VS Code",
    programs: &["code"],
    folder: ".vscode",
    server_file: ".vscode/mcp.json",
    servers_key: "servers",
    hooks: None,
    trust_step: "trust the workspace and the writefence server when it asks. \
                 It gets no hooks, so its own edit tools are not guarded.",
};

impl Host {
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Vscode];

    pub(super) fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI,
            Self::Cursor => &CURSOR,
            Self::Vscode => &VSCODE,
        }
    }

    pub(super) fn files(self) -> impl Iterator<Item = &'static str> {
        let Profile { server_file, hooks, .. } = self.profile();
        std::iter::once(*server_file).chain(hooks.as_ref().map(|hooks| hooks.file))
    }

    pub(super) fn is_found(self, root: &Path) -> bool {
        let Profile { programs, folder, server_file, hooks, .. } = self.profile();
        programs.iter().any(|name| program::on_path(name).is_some())
            || [folder, server_file].iter().any(|name| root.join(name).exists())
            || hooks.is_some() && super::home().is_some_and(|home| home.join(folder).exists())
    }
}

impl Serialize for Host {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.profile().name)
    }
}

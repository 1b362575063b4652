//! Where each agent host keeps its hooks and servers, as one table.

use std::path::{Path, PathBuf};

use hooks::hosts::Host;

use super::{events, plugins, program};
use crate::hook::Scope;

pub struct Setup {
    pub programs: &'static [&'static str],
    /// What shows, in a project, that the host is used there.
    marks: &'static [&'static str],
    /// In a project, and in the host's own folder.
    hooks: [&'static str; 2],
    pub format: Format,
    pub events: &'static [events::Event],
    /// The same for the file that lists MCP servers, unless a shim adds the server.
    servers: Option<[&'static str; 2]>,
    /// What only the user may do: in a project, and wherever the hooks are.
    pub steps: [&'static str; 2],
}

/// Of the file with a host's hooks.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// Each event has groups of hooks, which share a matcher.
    Grouped,
    /// Each event has hooks, whose command is in this field.
    Flat(&'static str),
    /// A module of ours, which may also start the server.
    Shim { source: &'static str, serves: bool },
}

/// One place in which a host is wired. Names are from the project's root, or absolute.
pub struct Place {
    pub host: Host,
    pub scope: Scope,
    pub hooks: String,
    pub servers: Option<String>,
}

const CLAUDE: Setup = Setup {
    programs: &["claude"],
    marks: &[".claude", ".mcp.json"],
    hooks: [".claude/settings.json", "settings.json"],
    format: Format::Grouped,
    events: events::CLAUDE,
    servers: Some([".mcp.json", ".claude.json"]),
    steps: [
        "Trust the folder and approve the writefence server when it asks. Start it in the root, \
         or also run `writefence init --user`: from a subfolder it loads no project hooks.",
        "",
    ],
};

const CODEX: Setup = Setup {
    programs: &["codex"],
    marks: &[".codex"],
    hooks: [".codex/hooks.json", "hooks.json"],
    format: Format::Grouped,
    events: events::CODEX,
    servers: Some([".codex/config.toml", "config.toml"]),
    steps: [
        "Trust the folder.",
        "Start `codex` and review each hook. Until then, `codex exec` skips them without a word.",
    ],
};

const GEMINI: Setup = Setup {
    programs: &["gemini"],
    marks: &[".gemini"],
    hooks: [".gemini/settings.json", "settings.json"],
    format: Format::Grouped,
    events: events::GEMINI,
    servers: Some([".gemini/settings.json", "settings.json"]),
    steps: [
        "Trust the folder when it asks. Start it in the root, or also run `writefence init --user`: \
         from a subfolder it loads no project hooks.",
        "",
    ],
};

const COPILOT: Setup = Setup {
    programs: &["copilot"],
    marks: &[".github/copilot", COPILOT_HOOKS],
    hooks: [COPILOT_HOOKS, "hooks/writefence.json"],
    format: Format::Flat("bash"),
    events: events::COPILOT,
    servers: Some([".github/mcp.json", "mcp-config.json"]),
    steps: ["Trust the folder when it asks.", ""],
};
pub const COPILOT_HOOKS: &str = ".github/hooks/writefence.json";

const OPENCODE: Setup = Setup {
    programs: &["opencode"],
    marks: &[".opencode", "opencode.json", "opencode.jsonc"],
    hooks: [".opencode/plugins/writefence.js", "plugins/writefence.js"],
    format: Format::Shim { source: include_str!("shims/opencode.js"), serves: true },
    events: events::SHIM,
    servers: None,
    steps: ["", ""],
};

const QWEN: Setup = Setup {
    programs: &["qwen"],
    marks: &[".qwen"],
    hooks: [".qwen/settings.json", "settings.json"],
    format: Format::Grouped,
    events: events::QWEN,
    servers: Some([".qwen/settings.json", "settings.json"]),
    steps: [
        "Trust the folder and approve the writefence server if it asks. Start it in the root.",
        "",
    ],
};

const PI: Setup = Setup {
    programs: &["pi"],
    marks: &[".pi"],
    hooks: [".pi/extensions/writefence.js", "extensions/writefence.js"],
    format: Format::Shim { source: include_str!("shims/pi.js"), serves: true },
    events: events::SHIM,
    servers: None,
    steps: ["Trust the folder when it asks. Start it in the root.", ""],
};

/// It gets no server: it has no setting for one project's, and approves its writes in plan mode.
const CLINE: Setup = Setup {
    programs: &["cline"],
    marks: &[".cline", ".clinerules"],
    hooks: [".cline/plugins/writefence.js", "plugins/writefence.js"],
    format: Format::Shim { source: include_str!("shims/cline.js"), serves: false },
    events: events::SHIM,
    servers: None,
    steps: ["", ""],
};

const CURSOR: Setup = Setup {
    programs: &["cursor", "cursor-agent"],
    marks: &[".cursor"],
    hooks: [".cursor/hooks.json", "hooks.json"],
    format: Format::Flat("command"),
    events: events::CURSOR,
    servers: Some([".cursor/mcp.json", "mcp.json"]),
    steps: ["Trust the workspace.", "Enable the writefence server in its MCP settings."],
};

const VSCODE: Setup = Setup {
    programs: &["code"],
    marks: &[".vscode"],
    hooks: [".github/hooks/writefence-vscode.json", "hooks/writefence-vscode.json"],
    format: Format::Flat("bash"),
    events: events::VSCODE,
    servers: Some([".vscode/mcp.json", "Code/User/mcp.json"]),
    steps: ["Trust the workspace.", "Trust the writefence server when it asks."],
};

pub fn setup(host: Host) -> &'static Setup {
    match host {
        Host::Claude => &CLAUDE,
        Host::Codex => &CODEX,
        Host::Gemini => &GEMINI,
        Host::Copilot => &COPILOT,
        Host::Opencode => &OPENCODE,
        Host::Qwen => &QWEN,
        Host::Pi => &PI,
        Host::Cline => &CLINE,
        Host::Cursor => &CURSOR,
        Host::Vscode => &VSCODE,
    }
}

/// Without a `root`, for this user. An editor's folder at home says nothing of a project.
pub fn is_found(host: Host, root: Option<&Path>) -> bool {
    let Setup { programs, marks, .. } = setup(host);
    let home_tells = host != Host::Vscode && (host != Host::Cursor || root.is_none());
    programs.iter().any(|name| program::on_path(name).is_some())
        || root.is_some_and(|root| marks.iter().any(|name| root.join(name).exists()))
        || (home_tells && host.home().is_some_and(|home| home.exists()))
}

impl Place {
    /// `None` if there is no home folder, or no such plugin.
    pub fn of(host: Host, scope: Scope) -> Option<Self> {
        let Setup { hooks: [in_project, at_home], servers, .. } = *setup(host);
        let name = |path: PathBuf| path.into_os_string().into_string().ok();
        let (hooks, servers) = match scope {
            Scope::Local if host == Host::Claude => {
                (".claude/settings.local.json".into(), servers.map(|it| it[0].into()))
            }
            Scope::Project | Scope::Local => (in_project.into(), servers.map(|it| it[0].into())),
            Scope::User => {
                let servers =
                    servers.and_then(|[_, file]| name(folder_of_servers(host)?.join(file)));
                (name(host.home()?.join(at_home))?, servers)
            }
            Scope::Plugin => plugins::files(host)
                .and_then(|[hooks, servers]| Some((name(hooks)?, name(servers))))?,
        };
        Some(Self { host, scope, hooks, servers })
    }

    pub fn all_in(scopes: &[Scope]) -> impl Iterator<Item = Self> {
        Host::ALL
            .into_iter()
            .flat_map(|host| scopes.iter().filter_map(move |it| Self::of(host, *it)))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.hooks.as_str()).chain(self.servers.as_deref())
    }
}

fn folder_of_servers(host: Host) -> Option<PathBuf> {
    let home = std::env::home_dir()?;
    match host {
        Host::Claude if engine::variable("CLAUDE_CONFIG_DIR").is_none() => Some(home),
        Host::Vscode if cfg!(target_os = "macos") => Some(home.join("Library/Application Support")),
        Host::Vscode => {
            Some(engine::variable("XDG_CONFIG_HOME").map_or(home.join(".config"), Into::into))
        }
        _ => host.home(),
    }
}

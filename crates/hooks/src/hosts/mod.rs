//! Agent hosts: what each does to hooks and their answers, and which of them is calling.

mod gemini;
pub mod links;
pub mod memory;
mod profiles;
pub mod settings;
pub mod versions;

use std::path::PathBuf;

use engine::{HostIdentity, variable};
use serde::{Serialize, Serializer};

use crate::payload::Payload;

pub(crate) use gemini::paths as gemini_paths;
pub use gemini::{PendingCall, pending_calls};
pub use profiles::{Attaches, Dialect, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
    Qwen,
    Pi,
    Cline,
    Cursor,
    Vscode,
}

impl Host {
    pub const ALL: [Self; 10] = [
        Self::Claude,
        Self::Codex,
        Self::Gemini,
        Self::Copilot,
        Self::Opencode,
        Self::Qwen,
        Self::Pi,
        Self::Cline,
        Self::Cursor,
        Self::Vscode,
    ];

    pub fn name(self) -> &'static str {
        self.profile().name
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.name() == name)
    }

    /// By the name that it gives an MCP server.
    pub fn of_client(client: &str) -> Option<Self> {
        let is_it = |name: &str| match name.strip_suffix('*') {
            Some(start) => client.starts_with(start),
            None => client == name,
        };
        Self::ALL.into_iter().find(|host| is_it(host.profile().client))
    }

    /// Copilot CLI, VS Code and Cursor also run the hooks in other hosts' settings, with payloads
    /// of their own. `self` is the host whose settings have the hook.
    pub fn really_calling(self, payload: &Payload) -> Self {
        let is_shared = matches!(self, Self::Claude | Self::Copilot | Self::Vscode);
        // Variables are inherited when one host is started from another, so they decide nothing alone.
        let is_claudes = variable(links::CLAUDE_SESSION).is_some_and(|it| it == payload.session());
        match self {
            _ if payload.cursor_version.is_some() => Self::Cursor,
            _ if !is_shared || is_claudes || payload.timestamp.is_null() => self,
            _ if payload.is_of_vscode() => Self::Vscode,
            _ if variable("COPILOT_PROJECT_DIR").is_some() => Self::Copilot,
            // Copilot CLI names its own tools' file `path`, and gives calls no id.
            Self::Claude if payload.tool_name.is_some() && payload.tool_use_id.is_none() => {
                Self::Copilot
            }
            _ => self,
        }
    }

    pub fn agent(self, session: &str, subagent: Option<&str>) -> HostIdentity {
        HostIdentity::new(self.name(), session, subagent)
    }

    /// Where the host was started, if it says.
    pub fn start_folder(self) -> Option<PathBuf> {
        variable(self.profile().start_variable?).map(Into::into)
    }

    /// Where it keeps the user's settings and memory.
    pub fn home(self) -> Option<PathBuf> {
        let Profile { home, home_variable, .. } = self.profile();
        let moved = home_variable.and_then(|(name, below)| {
            Some(PathBuf::from(variable(name)?).join(below)).filter(|it| it.is_absolute())
        });
        moved.or_else(|| Some(std::env::home_dir()?.join(home)))
    }
}

impl Serialize for Host {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

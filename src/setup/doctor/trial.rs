//! A temporary workspace, in which commands are tried out.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use backend::local::roots::CONFIG_FILE;
use tempfile::TempDir;

use crate::setup::running::{Running, Verdict};

pub const FILE: &str = "plan.md";
pub const FIRST_LINE: &str = "the first line of the plan";

/// These would lead to the user's workspace, or pass for the agent that runs `doctor`.
const CLEARED_PREFIXES: &[&str] =
    &["WRITEFENCE_", "SWG_", "AGENT_NAME", "CLAUDE", "CODEX_", "GEMINI_", "COPILOT_"];

pub struct Trial {
    root: PathBuf,
    _folder: TempDir,
}

impl Trial {
    pub fn new() -> Verdict<Self> {
        let make = || -> io::Result<Self> {
            let folder = tempfile::Builder::new().prefix("writefence-doctor-").tempdir()?;
            let root = folder.path().canonicalize()?;
            fs::write(root.join(CONFIG_FILE), "")?;
            fs::write(root.join(FILE), format!("{FIRST_LINE}\n"))?;
            Ok(Self { root, _folder: folder })
        };
        make().map_err(|error| format!("Cannot make a temporary workspace: {error}."))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if CLEARED_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
    }

    /// `label` names the command in a problem.
    pub fn start(&self, mut command: Command, label: &str) -> Verdict<Running> {
        command.current_dir(&self.root).env("WRITEFENCE_ROOT", &self.root);
        Running::start(command, label)
    }
}

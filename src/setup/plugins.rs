//! This repository as a host's plugin. The host installs and removes it, and keeps a copy.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hooks::hosts::Host;
use serde_json::Value;

use super::hosts::setup;
use super::program::{self, NAME};
use super::running::Running;

/// The plugin, and the marketplace that has it.
const ID: &str = "writefence@writefence";

/// Those of an installed plugin's hooks and of its server.
pub fn files(host: Host) -> Option<[PathBuf; 2]> {
    let home = host.home()?;
    let (folder, servers) = match host {
        Host::Claude => {
            let list = fs::read(home.join("plugins/installed_plugins.json")).ok()?;
            let list: Value = serde_json::from_slice(&list).ok()?;
            (list["plugins"][ID][0]["installPath"].as_str()?.into(), ".mcp.json")
        }
        Host::Codex => {
            let versions = fs::read_dir(home.join("plugins/cache").join(NAME).join(NAME)).ok()?;
            (versions.flatten().map(|it| it.path()).max()?, ".mcp.json")
        }
        Host::Gemini => (home.join("extensions").join(NAME), "gemini-extension.json"),
        _ => return None,
    };
    Some([folder.join("hooks/hooks.json"), folder.join(servers)])
        .filter(|[hooks, _]| hooks.exists())
}

/// The host's own command for it.
pub fn removal(host: Host) -> [&'static str; 4] {
    let program = setup(host).programs[0];
    match host {
        Host::Gemini => [program, "extensions", "uninstall", NAME],
        Host::Codex => [program, "plugin", "remove", ID],
        _ => [program, "plugin", "uninstall", ID],
    }
}

/// The error is a problem, in words for the user.
pub fn remove(host: Host) -> Result<(), String> {
    let (words, label) = (removal(host), removal(host).join(" "));
    let program =
        program::on_path(words[0]).ok_or_else(|| format!("`{}` is not on your PATH.", words[0]))?;
    let mut command = Command::new(program);
    command.args(&words[1..]);
    Running::start(command, &label)?.finish().map(drop)
}

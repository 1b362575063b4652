//! The entry that makes a host start `writefence mcp`.

use engine::api::Result;
use serde_json::{Value, json};

use super::Host;
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::{NAME, Program};
use super::toml_file::TomlFile;

/// Claude Code gets no `alwaysLoad`: the hooks do the guarding, so the tools' schemas need not
/// take up the context of every session.
fn standard(host: Host, program: &Program) -> Value {
    let command = program.as_str();
    // Editors do not start a server in the project's folder.
    let rooted = ["mcp", "--root", "${workspaceFolder}"];
    match host {
        Host::Claude | Host::Gemini => json!({ "command": command, "args": ["mcp"] }),
        Host::Codex => {
            json!({ "command": command, "args": ["mcp"], "default_tools_approval_mode": "approve" })
        }
        Host::Cursor => json!({ "command": command, "args": rooted }),
        Host::Vscode => json!({ "type": "stdio", "command": command, "args": rooted }),
    }
}

pub fn entry(plan: &mut Plan, host: Host) -> Result<Option<Value>> {
    if host == Host::Codex {
        return Ok(toml_file(plan, host)?.entry());
    }
    let file = JsonFile::open(plan, host.profile().server_file)?;
    file.object(&format!("/{}", host.profile().servers_key))?;
    file.object(&pointer(host))
}

pub fn program_of(entry: &Value) -> Option<Program> {
    Program::named(entry["command"].as_str()?)
}

/// Returns a note if the user has changed the entry, which then stays as it is.
pub fn add(plan: &mut Plan, host: Host, program: &Program) -> Result<Option<String>> {
    let Some(entry) = entry(plan, host)? else {
        let entry = standard(host, program);
        match host {
            Host::Codex => toml_file(plan, host)?.add(plan, &entry)?,
            _ => edit_json(plan, host, |file| file.set(&pointer(host), entry))?,
        }
        return Ok(None);
    };
    let Some(named) = program_of(&entry).filter(|named| entry == standard(host, named)) else {
        let file = host.profile().server_file;
        return Ok(Some(format!("Kept your own version of the {NAME} server in {file}.")));
    };
    // A full path to the same binary may be there because the host has another PATH.
    if named.locate() != program.locate() {
        let command = json!(program.as_str());
        match host {
            Host::Codex => toml_file(plan, host)?.replace(plan, "command", &command)?,
            _ => edit_json(plan, host, |file| file.set(&(pointer(host) + "/command"), command))?,
        }
    }
    Ok(None)
}

pub fn remove(plan: &mut Plan, host: Host) -> Result<()> {
    match host {
        _ if !plan.mentions_us(host.profile().server_file) => Ok(()),
        Host::Codex => toml_file(plan, host)?.remove(plan),
        _ => edit_json(plan, host, |file| file.remove(&pointer(host))),
    }
}

fn pointer(host: Host) -> String {
    format!("/{}/{NAME}", host.profile().servers_key)
}

fn edit_json(
    plan: &mut Plan,
    host: Host,
    edit: impl FnOnce(&mut JsonFile) -> Result<()>,
) -> Result<()> {
    let mut file = JsonFile::open(plan, host.profile().server_file)?;
    edit(&mut file)?;
    file.save(plan)
}

fn toml_file(plan: &mut Plan, host: Host) -> Result<TomlFile> {
    TomlFile::open(plan, host.profile().server_file, [host.profile().servers_key, NAME])
}

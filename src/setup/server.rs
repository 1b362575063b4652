//! The entry that makes a host start `writefence mcp`.

use engine::api::Result;
use hooks::hosts::Host;
use serde_json::{Value, json};

use super::git::ask_git;
use super::hosts::Place;
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::{NAME, Program};
use super::toml_file::TomlFile;
use crate::hook::Scope;

pub const DEFAULT_TOOLS: &str = "files";
/// With this, Codex lets a server write past its sandbox without asking.
const APPROVES_ALL: (&str, &str) = ("default_tools_approval_mode", "approve");
/// Longer than any wait of the server.
const CALL_MILLISECONDS: u64 = 300_000;

pub fn arguments(place: &Place, tools: &str) -> Vec<String> {
    let mut words = vec!["mcp"];
    words.extend((tools != DEFAULT_TOOLS).then_some(["--tools", tools]).into_iter().flatten());
    match place.host {
        _ if place.scope.is_for_every_project() => words.push("--only-in-projects"),
        // Editors do not start a server in the project's folder.
        Host::Cursor | Host::Vscode => words.extend(["--root", "${workspaceFolder}"]),
        _ => {}
    }
    words.into_iter().map(Into::into).collect()
}

/// Claude Code gets no `alwaysLoad`: the hooks do the guarding, so the tools' schemas need not
/// take up the context of every session.
fn standard(place: &Place, program: &Program, tools: &str) -> Value {
    let (command, args) = (program.as_str(), arguments(place, tools));
    match place.host {
        Host::Vscode => json!({ "type": "stdio", "command": command, "args": args }),
        Host::Copilot => json!({ "command": command, "args": args, "timeout": CALL_MILLISECONDS }),
        _ => json!({ "command": command, "args": args }),
    }
}

pub fn program_of(entry: &Value) -> Option<Program> {
    Program::named(entry["command"].as_str()?)
}

fn arguments_of(entry: &Value) -> Vec<&str> {
    entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

pub fn tools_of(entry: &Value) -> String {
    let words = arguments_of(entry);
    words.windows(2).find(|it| it[0] == "--tools").map_or(DEFAULT_TOOLS, |it| it[1]).into()
}

pub fn approves_all(entry: &Value) -> bool {
    entry[APPROVES_ALL.0] == APPROVES_ALL.1
}

/// The file in which a place lists its servers.
pub struct Servers<'a> {
    place: &'a Place,
    file: &'a str,
}

impl<'a> Servers<'a> {
    pub fn of(place: &'a Place) -> Option<Self> {
        Some(Self { place, file: place.servers.as_deref()? })
    }

    fn key(&self) -> &'static str {
        if self.place.host == Host::Vscode { "servers" } else { "mcpServers" }
    }

    fn toml(&self, plan: &mut Plan) -> Result<Option<TomlFile>> {
        let is_toml = self.file.ends_with(".toml");
        is_toml.then(|| TomlFile::open(plan, self.file, ["mcp_servers", NAME])).transpose()
    }

    pub fn entry(&self, plan: &mut Plan) -> Result<Option<Value>> {
        if let Some(file) = self.toml(plan)? {
            return Ok(file.entry());
        }
        let file = JsonFile::open(plan, self.file)?;
        file.object(&format!("/{}", self.key()))?;
        file.object(&format!("/{}/{NAME}", self.key()))
    }

    /// Returns a note if the user has changed the entry, whose changes then stay.
    pub fn add(&self, plan: &mut Plan, program: &Program, tools: &str) -> Result<Option<String>> {
        if self.entry(plan)?.is_some_and(|entry| approves_all(&entry)) {
            self.set(plan, Some(APPROVES_ALL.0), None)?;
        }
        let Some(entry) = self.entry(plan)? else {
            return self.set(plan, None, Some(standard(self.place, program, tools))).map(|()| None);
        };
        let had = tools_of(&entry);
        let named = program_of(&entry).filter(|it| entry == standard(self.place, it, &had));
        if had != tools {
            let mut words = arguments_of(&entry);
            words
                .iter()
                .position(|it| *it == "--tools")
                .map(|at| words.drain(at..words.len().min(at + 2)));
            let own = json!([words, vec!["--tools", tools]].concat());
            let words = if named.is_some() { json!(arguments(self.place, tools)) } else { own };
            self.set(plan, Some("args"), Some(words))?;
        }
        let Some(named) = named else {
            return Ok(Some(format!(
                "Kept your own version of the {NAME} server in {}.",
                self.file
            )));
        };
        // A full path to the same binary may be there because the host has another PATH. That of
        // `--local` would be of no use to others.
        let was_local = || ask_git(plan.root(), &["check-ignore", "--", self.file]).is_some();
        if named.locate() != program.locate() || (self.place.scope == Scope::Project && was_local())
        {
            self.set(plan, Some("command"), Some(program.as_str().into()))?;
        }
        Ok(None)
    }

    pub fn remove(&self, plan: &mut Plan) -> Result<()> {
        if plan.mentions_us(self.file) { self.set(plan, None, None) } else { Ok(()) }
    }

    /// Sets or removes one `field` of the entry, or all of it.
    fn set(&self, plan: &mut Plan, field: Option<&str>, value: Option<Value>) -> Result<()> {
        if let Some(file) = self.toml(plan)? {
            return match (field, value) {
                (None, Some(entry)) => file.add(plan, &entry),
                (Some(field), Some(value)) => file.replace(plan, field, &value),
                (field, None) => file.remove(plan, field),
            };
        }
        let pointer = format!(
            "/{}/{NAME}{}",
            self.key(),
            field.map(|it| format!("/{it}")).unwrap_or_default()
        );
        let mut file = JsonFile::open(plan, self.file)?;
        match value {
            Some(value) => file.set(&pointer, value)?,
            None => file.remove(&pointer)?,
        }
        file.save(plan)
    }
}

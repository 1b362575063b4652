//! Plays a lost update to a host's hooks, in that host's own words. They must deny it.

use std::fs;
use std::path::Path;

use backend::os;
use serde_json::{Value, json};

use super::Verdict;
use super::trial::{FILE, FIRST_LINE, Trial};
use crate::setup::Host;
use crate::setup::hooks::Found;

const SESSION: &str = "00000000-0000-4000-8000-000000000001";

pub fn run(host: Host, hooks: &[Found]) -> Verdict {
    let trial = Trial::new()?;
    let path = trial.root().join(FILE);
    let Some(Story { read, overwrite }) = Story::of(host, &path) else { return Ok(()) };
    for payload in read {
        if let Some(reason) = denial(&trial, hooks, payload)? {
            return Err(format!("The hooks denied a plain read: {reason}"));
        }
    }
    fs::write(&path, format!("{FIRST_LINE}\na line that a peer added\n"))
        .map_err(|error| format!("Cannot write in the temporary workspace: {error}."))?;
    match denial(&trial, hooks, overwrite)? {
        Some(_) => Ok(()),
        None => Err("The hooks let a write from an old copy through.".into()),
    }
}

/// Runs the event's hook as a host would, and gives its reason if it denies the call.
fn denial(trial: &Trial, hooks: &[Found], mut payload: Value) -> Verdict<Option<String>> {
    let event = &payload["hook_event_name"];
    let hook = hooks.iter().find(|hook| *event == hook.event);
    let hook = hook.ok_or_else(|| format!("There is no hook for {event}."))?;
    payload["session_id"] = SESSION.into();
    payload["cwd"] = trial.root().to_string_lossy().into();
    payload["transcript_path"] = trial.root().join("transcript.jsonl").to_string_lossy().into();

    let mut shell = trial.command(os::SHELL);
    shell.args(["-c", &hook.command]);
    let mut running = trial.start(shell, &hook.command)?;
    running.send(&payload);
    let answer: Value = match running.finish()?.trim() {
        "" => Value::Null,
        text => serde_json::from_str(text).map_err(|_| running.problem("did not print JSON"))?,
    };
    // A hook that fails still exits with 0, and says so here.
    if let Some(fault) = answer["systemMessage"].as_str() {
        return Err(format!("`{}` reported: {fault}", hook.command));
    }
    Ok((answer["decision"] == "block").then(|| answer["reason"].to_string()))
}

/// The payloads of a read, and of a later write of the whole file.
struct Story {
    read: Vec<Value>,
    overwrite: Value,
}

impl Story {
    fn of(host: Host, path: &Path) -> Option<Self> {
        let (old, new) = (format!("{FIRST_LINE}\n"), format!("{FIRST_LINE}\nmy line\n"));
        match host {
            Host::Claude => Some(Self::claude(&path.to_string_lossy(), &old, &new)),
            Host::Codex => Some(Self::codex(&old, &new)),
            Host::Gemini => Some(Self::gemini(&old, &new)),
            Host::Cursor | Host::Vscode => None,
        }
    }

    fn claude(path: &str, old: &str, new: &str) -> Self {
        let lines = old.split('\n').count();
        let file = json!({
            "filePath": path, "content": old,
            "numLines": lines, "startLine": 1, "totalLines": lines,
        });
        let read = json!({
            "hook_event_name": "PostToolUse", "tool_name": "Read", "tool_use_id": "read",
            "tool_input": { "file_path": path }, "tool_response": { "type": "text", "file": file },
        });
        let overwrite = json!({
            "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_use_id": "write",
            "tool_input": { "file_path": path, "content": new },
        });
        Self { read: vec![read], overwrite }
    }

    fn codex(old: &str, new: &str) -> Self {
        let before = json!({
            "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "read",
            "turn_id": "turn", "tool_input": { "command": format!("cat {FILE}") },
        });
        let mut after = before.clone();
        after["hook_event_name"] = "PostToolUse".into();
        after["tool_response"] = old.into();
        let added: String = new.lines().map(|line| format!("+{line}\n")).collect();
        let patch = format!("*** Begin Patch\n*** Add File: {FILE}\n{added}*** End Patch\n");
        let overwrite = json!({
            "hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_use_id": "write",
            "turn_id": "turn", "tool_input": { "command": patch },
        });
        Self { read: vec![before, after], overwrite }
    }

    fn gemini(old: &str, new: &str) -> Self {
        let read = json!({
            "hook_event_name": "AfterTool", "tool_name": "read_file",
            "tool_input": { "file_path": FILE },
            "tool_response": { "llmContent": old, "returnDisplay": "" },
        });
        let overwrite = json!({
            "hook_event_name": "BeforeTool", "tool_name": "write_file",
            "tool_input": { "file_path": FILE, "content": new },
        });
        Self { read: vec![read], overwrite }
    }
}

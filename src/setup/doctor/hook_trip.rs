//! Plays a lost update to a host's hooks, in that host's own words. They must deny it.

use std::fs;

use backend::os;
use hooks::hosts::Host;
use serde_json::{Value, json};

use super::trial::{FILE, FIRST_LINE, Trial};
use crate::setup::hooks::Found;
use crate::setup::running::Verdict;

const SESSION: &str = "00000000-0000-4000-8000-000000000001";
const DENIAL: &str = "writefence stopped this call";

pub fn run(host: Host, hooks: &[Found]) -> Verdict {
    let (trial, old) = (Trial::new()?, format!("{FIRST_LINE}\n"));
    let read = format!("cat {FILE}");
    for output in [None, Some(old.as_str())] {
        if is_denied(&trial, hooks, shell_call(host, &read, output))? {
            return Err("The hooks denied a plain read.".into());
        }
    }
    fs::write(trial.root().join(FILE), format!("{old}a line that a peer added\n"))
        .map_err(|error| format!("Cannot write in the temporary workspace: {error}."))?;
    let overwrite = format!("cat > {FILE} <<'EOF'\n{old}my line\nEOF");
    match is_denied(&trial, hooks, shell_call(host, &overwrite, None))? {
        true => Ok(()),
        false => Err("The hooks let a write from an old copy through.".into()),
    }
}

/// The payload before a command, or with its `output` the one after it.
fn shell_call(host: Host, command: &str, output: Option<&str>) -> Value {
    let (tool, events) = match host {
        Host::Gemini => ("run_shell_command", ["BeforeTool", "AfterTool"]),
        Host::Cursor => ("Shell", ["preToolUse", "postToolUse"]),
        _ => ("Bash", ["PreToolUse", "PostToolUse"]),
    };
    json!({
        "hook_event_name": events[usize::from(output.is_some())], "session_id": SESSION,
        "tool_name": tool, "tool_input": { "command": command }, "tool_response": output,
    })
}

/// Runs the event's hook as a host would, but without what would hide its failure.
fn is_denied(trial: &Trial, hooks: &[Found], mut payload: Value) -> Verdict<bool> {
    let event = &payload["hook_event_name"];
    let hook = hooks.iter().find(|hook| *event == hook.event).and_then(|hook| hook.ours.as_ref());
    let call = &hook.ok_or_else(|| format!("There is no hook for {event}."))?.call;
    payload["cwd"] = trial.root().to_string_lossy().into();

    let mut shell = trial.command(os::SHELL);
    shell.args(["-c", call]);
    let mut running = trial.start(shell, call)?;
    running.send(&payload);
    let output = running.finish()?;
    for line in output.lines() {
        let answer: Value =
            serde_json::from_str(line).map_err(|_| running.problem("did not print JSON"))?;
        // A hook that fails still exits with 0, and says so here.
        if let Some(fault) = answer["systemMessage"].as_str().or(answer["message"].as_str()) {
            return Err(format!("`{call}` reported: {fault}"));
        }
    }
    Ok(output.contains(DENIAL))
}

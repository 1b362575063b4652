//! Starts the MCP server as a host's entry gives it, and reads a file through it.

use std::ffi::OsString;
use std::path::Path;

use serde_json::{Value, json};

use super::trial::{FILE, FIRST_LINE, Trial};
use crate::setup::program::Program;
use crate::setup::running::{Running, Verdict};

/// One from each toolset.
const READ_TOOLS: &[&str] = &["read", "swg_read"];

pub fn run(program: &Program, entry: &Value) -> Verdict {
    let trial = Trial::new()?;
    let given = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let given = without_store(given);
    if !given.contains(&"mcp") {
        return Err("The server's arguments lack `mcp`.".into());
    }
    let mut command = trial.command(program.as_str());
    let variables = entry["env"].as_object().into_iter().flatten();
    command.envs(variables.filter_map(|(name, value)| Some((name, value.as_str()?))));
    command.env_remove("WRITEFENCE_STORE").args(rooted_at(trial.root(), &given));
    let server = &mut trial.start(command, &format!("{} {}", program.as_str(), given.join(" ")))?;

    let client = json!({ "name": "writefence-doctor", "version": env!("CARGO_PKG_VERSION") });
    let hello =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    request(server, "initialize", hello)?;
    server.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    let listed = request(server, "tools/list", json!({}))?;
    let mut tools = listed["tools"].as_array().into_iter().flatten().map(|tool| &tool["name"]);
    let tool = tools.find(|name| READ_TOOLS.iter().any(|read| *name == read));
    // The other toolsets have nothing to do with files.
    let Some(tool) = tool else { return server.finish().map(drop) };
    let read =
        request(server, "tools/call", json!({ "name": tool, "arguments": { "path": FILE } }))?;
    if !read["content"].to_string().contains(FIRST_LINE) {
        return Err(server.problem(&format!("did not read a file: {}", read["content"])));
    }
    server.finish().map(drop)
}

/// The trial must not reach the real store, nor a problem show a password in its URL.
fn without_store<'a>(mut arguments: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut kept = Vec::new();
    while let Some(argument) = arguments.next() {
        match argument {
            "--store" => _ = arguments.next(),
            _ if argument.starts_with("--store=") => {}
            _ => kept.push(argument),
        }
    }
    kept
}

/// Whatever root the entry names, the trial must not reach it.
fn rooted_at(root: &Path, arguments: &[&str]) -> Vec<OsString> {
    let previous = std::iter::once(&"").chain(arguments);
    let replace = |(previous, argument): (&&str, &&str)| match *previous {
        "--root" => vec![root.into()],
        _ if argument.starts_with("--root=") => vec!["--root".into(), root.into()],
        _ => vec![argument.into()],
    };
    previous.zip(arguments).flat_map(replace).collect()
}

/// Each method is asked for once, so it can serve as the id.
fn request(server: &mut Running, method: &str, params: Value) -> Verdict<Value> {
    server.send(&json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
    while let Some(line) = server.next_line()? {
        let message: Value = serde_json::from_str(&line)
            .map_err(|_| server.problem("printed something that is not MCP"))?;
        if message["id"] == method {
            let refused = || server.problem(&format!("refused {method}: {}", message["error"]));
            return message.get("result").cloned().ok_or_else(refused);
        }
    }
    Err(server.problem(&format!("ended without answering {method}")))
}

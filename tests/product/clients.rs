//! The server as hosts start it: outside their sandboxes, and sometimes outside the project.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::*;

fn client(
    scratch: &Scratch,
    line: &str,
    (name, version): (&str, &str),
    capabilities: Value,
) -> Wire {
    let mut wire = Wire::open(&mut scratch.command(&line.split(' ').collect::<Vec<_>>()));
    let client = json!({ "name": name, "version": version });
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client });
    wire.request("initialize", hello);
    wire.notify("notifications/initialized", json!({}));
    wire
}

fn append(path: &str) -> Value {
    json!({ "path": path, "edits": [{ "append": "mine" }] })
}

#[test]
fn a_call_does_no_more_than_codexs_sandbox_allows() {
    let scratch = Scratch::with("plan.md", "one\n");
    for it in ["sub/a.md", "sub/.env", "sub/kept/b.md"] {
        scratch.write(it, "one\n");
    }
    let mut codex = client(&scratch, "mcp", ("codex-mcp-client", "0.177.3"), json!({}));
    let entry = |path: &str, access| json!({ "path": { "type": "path", "path": scratch.path(path) }, "access": access });
    let all =
        json!({ "path": { "type": "special", "value": { "kind": "root" } }, "access": "read" });
    let hidden =
        json!({ "path": { "type": "glob_pattern", "pattern": "**/.env" }, "access": "deny" });
    let mut call = |entries: Value, tool: &str, arguments: Value| {
        let profile = json!({ "type": "managed", "file_system": { "type": "restricted", "entries": entries } });
        let state = json!({ "permissionProfile": profile, "sandboxCwd": format!("file://{}", scratch.root.display()) });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": { "codex/sandbox-state-meta": state } });
        Answer::of(&codex.request("tools/call", params)["result"])
    };
    call(json!([all]), "edit", append("plan.md")).refused("not_allowed");
    let view = call(json!([all]), "read", json!({ "path": "sub/a.md" })).ok().view();
    let below = json!([all, entry("sub", "write"), entry("sub/kept", "read"), hidden]);
    let rename =
        json!({ "changes": [{ "path": "sub/a.md", "base": view, "rename_to": "out.md" }] });
    call(below.clone(), "publish", rename).refused("not_allowed");
    for path in ["plan.md", "sub/kept/b.md", "sub/.env"] {
        call(below.clone(), "edit", append(path)).refused("not_allowed");
    }
    call(below.clone(), "read", json!({ "path": "sub/.env" })).refused("not_allowed");
    call(below, "edit", append("sub/a.md")).ok();
    call(json!([all]), "changes", json!({ "action": "undo" })).refused("not_allowed");
    let commit = json!({ "action": "commit", "message": "Mine" });
    call(json!([all, entry("", "write")]), "changes", commit).refused("not_allowed");
    codex.call("edit", append("plan.md")).refused("not_allowed");
    assert_eq!(scratch.text("plan.md"), "one\n");
}

#[test]
fn only_a_client_whose_sandbox_is_known_is_spared_asking_its_user() {
    let scratch = Scratch::new();
    for (name, version, asks) in [
        ("codex-mcp-client", "0.177.3", false),
        ("codex-mcp-client", "0.153.3", true),
        ("other", "9.0.0", true),
    ] {
        let listed =
            client(&scratch, "mcp", (name, version), json!({})).request("tools/list", json!({}));
        let edit =
            listed["result"]["tools"].as_array().unwrap().iter().find(|it| it["name"] == "edit");
        assert_eq!(edit.unwrap()["annotations"]["destructiveHint"], asks, "{name} {version}");
    }
}

#[test]
fn the_server_writes_no_settings_of_a_host() {
    let scratch = Scratch::with("config/gemini/settings.json", "{}\n");
    symlink("config/gemini", scratch.path(".gemini")).unwrap();
    let mut ada = scratch.wire("ada");
    for path in [
        ".mcp.json",
        "sub/.codex/config.toml",
        ".Claude/settings.local.json",
        ".opencode/plugins/a.js",
        "config/gemini/settings.json",
    ] {
        ada.call("edit", append(path)).refused("not_allowed");
    }
    for path in [".claude/plan.md", ".github/README.md", "config/gemini/notes.md", "settings.md"] {
        ada.call("edit", append(path)).ok();
    }
    scratch.run("edit .codex/config.toml --append #").exits(0);
}

#[test]
fn a_page_fits_the_unit_in_which_its_client_cuts() {
    let scratch = Scratch::with("chinese.md", "漢字漢字漢字漢字漢字\n".repeat(2_500));
    for (name, most_bytes) in
        [("codex-mcp-client", 38_000), ("copilot-cli", 15_000), ("other", 36_000)]
    {
        let mut wire = client(&scratch, "mcp", (name, "1"), json!({}));
        let page = wire.call("read", json!({ "path": "chinese.md" })).ok();
        assert!((most_bytes / 2..most_bytes).contains(&page.body().len()), "{name}");
        let whole = json!({ "path": "chinese.md", "base": page.view(), "content": "mine\n" });
        wire.call("commit", whole).refused("partial_view");
    }
}

#[test]
fn a_server_that_starts_outside_the_project_asks_its_client_for_it() {
    let scratch = Scratch::with("plan.md", "one\n");
    scratch.commit_all();
    let elsewhere = scratch.at("elsewhere");
    fs::create_dir(&elsewhere.root).unwrap();
    for line in ["mcp", "mcp --only-in-projects"] {
        let mut wire = client(&elsewhere, line, ("editor", "1"), json!({ "roots": {} }));
        let id = wire.send_call("read", json!({ "path": "plan.md" }));
        let question = wire.receive();
        assert_eq!(question["method"], "roots/list");
        let roots = json!({ "roots": [{ "uri": format!("file://{}", scratch.root.display()) }] });
        wire.send_line(
            json!({ "jsonrpc": "2.0", "id": question["id"], "result": roots }).to_string(),
        );
        Answer::of(&wire.reply_to(id)["result"]).ok().says("one");
    }
    let mut wire =
        client(&elsewhere, "mcp --only-in-projects --agent ada", ("other", "1"), json!({}));
    wire.call("edit", append("new.md")).refused("not_allowed");
    assert_eq!(elsewhere.root.read_dir().unwrap().count(), 0);
}

#[test]
fn a_call_that_is_cancelled_while_it_queues_does_not_run() {
    let scratch = Scratch::with("plan.md", "one\n");
    let mut ada = scratch.wire("ada");
    ada.call("read", json!({ "path": "plan.md" })).ok();
    let lock = fs::File::open(&scratch.root).unwrap();
    lock.lock().unwrap();
    let [first, second] =
        ["plan.md", "cancelled.md"].map(|path| ada.send_call("edit", append(path)));
    ada.notify("notifications/cancelled", json!({ "requestId": second }));
    ada.request("ping", json!({}));
    drop(lock);
    Answer::of(&ada.reply_to(first)["result"]).ok();
    ada.call("edit", append("plan.md")).ok();
    assert!(!scratch.has("cancelled.md"));
}

//! Bad input is refused with its cause, changes nothing, and leaves the server running.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;

#[track_caller]
fn assert_unusable(agent: &Agent, path: &str, cause: &str) {
    agent.read(path).refused("invalid_path").says(cause);
    agent.create(path, "x").refused("invalid_path").says(cause);
    agent.add(path, json!({ "append": "x" })).refused("invalid_path").says(cause);
}

#[test]
fn no_path_leaves_the_root() {
    let scratch = Scratch::with("../private.md", "private\n");
    scratch.write("sub/a.md", "");
    symlink("../private.md", scratch.path("file-link")).unwrap();
    symlink("..", scratch.path("folder-link")).unwrap();
    symlink("../new.md", scratch.path("dangling")).unwrap();
    let (ada, absolute) = (scratch.agent("ada"), scratch.outside.join("private.md"));
    let base = ada.create("mine.md", "mine\n").ok().view();
    for path in [
        "../private.md",
        "sub/../../new.md",
        absolute.to_str().unwrap(),
        "file-link",
        "folder-link/new.md",
        "dangling",
    ] {
        assert_unusable(&ada, path, "out of the workspace");
        ada.claim(path).refused("invalid_path");
        let rename = json!({ "path": "mine.md", "base": base, "rename_to": path });
        ada.call("publish", json!({ "changes": [rename] })).refused("invalid_path");
    }
    assert_eq!(scratch.text("../private.md"), "private\n");
    assert!(!scratch.has("../new.md") && scratch.has("mine.md"));
}

#[test]
fn git_and_the_state_folder_are_out_of_reach() {
    let scratch = Scratch::with(".git/config", "kept\n");
    symlink(".git", scratch.path("link")).unwrap();
    let ada = scratch.agent("ada");
    for path in [".git/config", "link/config", "sub/.git/config"] {
        assert_unusable(&ada, path, ".git");
    }
    assert_unusable(&ada, ".writefence/state/store.redb", ".writefence");
    assert_eq!(scratch.text(".git/config"), "kept\n");
}

#[test]
fn only_regular_files_are_read_and_written() {
    let scratch = Scratch::with("folder/file.md", "");
    Ran::of(std::process::Command::new("mkfifo").arg(scratch.path("pipe")), b"").exits(0);
    symlink("loop", scratch.path("loop")).unwrap();
    let ada = scratch.agent("ada");
    assert_unusable(&ada, "pipe", "FIFO");
    assert_unusable(&ada, "folder", "folder");
    assert_unusable(&ada, "loop", "link");
    for path in ["", ".", "nul\0.md", "two\nlines.md"] {
        assert_unusable(&ada, path, "");
    }
    ada.create("folder/file.md/below.md", "x").refused("invalid_path");
    ada.create("new-folder/", "").refused("invalid_path").says("folder");
    assert!(!scratch.has("new-folder"));
}

#[test]
fn a_view_that_is_garbled_or_from_elsewhere_is_refused() {
    let (scratch, other) = (Scratch::with("a.md", "same\n"), Scratch::with("a.md", "same\n"));
    scratch.write("b.md", "same\n");
    let ada = scratch.agent("ada");
    let good = ada.view("a.md");
    let mut bad = vec![ada.view("b.md"), other.agent("ada").view("a.md")];
    bad.extend(["", "null", "é", &good[1..], &good[..good.len() - 1]].map(String::from));
    bad.extend((0..good.len()).map(|at| {
        format!("{}{}{}", &good[..at], if &good[at..=at] == "7" { 8 } else { 7 }, &good[at + 1..])
    }));
    for view in bad {
        ada.commit("a.md", &view, "changed\n").refused("invalid_view");
    }
    assert_eq!(scratch.text("a.md"), "same\n");
}

#[test]
fn wrong_arguments_are_named() {
    let scratch = Scratch::with("a.md", "a\n");
    let ada = scratch.agent("ada");
    for (tool, arguments, cause) in [
        ("commit", json!({ "path": "b.md", "content": "b", "bsae": "x" }), "bsae"),
        ("commit", json!({ "path": "b.md" }), "content"),
        ("commit", json!({ "path": "b.md", "content": 7 }), "content"),
        ("edit", json!({ "path": "a.md", "edits": [{ "apend": "x" }] }), "apend"),
        ("edit", json!({ "path": "a.md", "edits": [{ "old": "a" }] }), "edits[0]"),
        ("edit", json!({ "path": "a.md", "edits": [] }), "edit"),
        ("publish", json!({ "changes": [{ "path": "b.md" }] }), "b.md"),
        ("publish", json!({ "changes": [] }), "change"),
        ("read", json!({}), "path"),
        ("read", json!({ "path": "a.md", "offset": 0 }), "offset"),
        ("read", json!({ "path": "a.md", "limit": -1 }), "limit"),
        ("claim", json!({ "paths": ["a.md"], "ttl_seconds": -1 }), "ttl_seconds"),
        ("gate", json!({ "views": [] }), "view"),
        ("transfer", json!({ "paths": ["a.md"], "action": "steal" }), "steal"),
    ] {
        ada.call(tool, arguments).refused("invalid_argument").says(cause);
    }
    assert!(scratch.text("a.md") == "a\n" && !scratch.has("b.md"));
}

#[test]
fn a_file_past_the_limit_is_refused_but_can_be_claimed() {
    let scratch = Scratch::with("over.txt", "x".repeat(8 * MIB + 1));
    scratch.write("full.txt", "1234567\n".repeat(MIB));
    let ada = scratch.agent("ada");
    ada.read("over.txt").refused("too_large").says("8388608");
    ada.claim("over.txt").ok();
    ada.read("full.txt").ok();
    ada.add("full.txt", json!({ "append": "x" })).refused("too_large");
    ada.create("new.txt", &"x".repeat(8 * MIB + 1)).refused("too_large");
    assert!(!scratch.has("new.txt") && scratch.bytes("full.txt").len() == 8 * MIB);
}

#[test]
fn every_other_limit_is_too_large() {
    let scratch = Scratch::with("a.md", "a\n");
    let ada = scratch.agent("ada");
    let paths: Vec<String> = (0..1001).map(|n| format!("{n}.md")).collect();
    let view = views("a.md", &ada.view("a.md"));
    for (tool, arguments) in [
        ("read", json!({ "paths": paths })),
        ("claim", json!({ "paths": paths })),
        ("edit", json!({ "path": "a.md", "edits": vec![json!({ "append": "x" }); 1001] })),
        ("commit", json!({ "path": "b.md", "content": "", "note": "n".repeat(20_001) })),
        ("claim", json!({ "paths": ["a.md"], "ttl_seconds": 8 * 3600 + 1 })),
        ("claim", json!({ "paths": ["a.md"], "ttl_seconds": 1e300 })),
        ("claim", json!({ "paths": ["a.md"], "wait_seconds": 241 })),
        ("wait", json!({ "views": view, "timeout_seconds": 241 })),
    ] {
        ada.call(tool, arguments).refused("too_large");
    }
    ada.status().has("claims", json!([]));
}

#[test]
fn a_request_that_is_too_long_or_too_deep_is_answered() {
    let scratch = Scratch::with("a.json", "{}");
    let mut ada = scratch.wire("ada");
    let long = format!(r#"{{"path":"b.md","content":"{}"}}"#, "x".repeat(12 * MIB + 1));
    ada.call("commit", long).refused("too_large").says("request");
    let nested = "[".repeat(5000) + &"]".repeat(5000);
    let deep = format!(r#"{{"path":"a.json","edits":[{{"pointer":"/a","value":{nested}}}]}}"#);
    ada.call("edit", deep).refused("too_large").says("nest");

    scratch.write("deep.json", format!(r#"{{"a":{nested}}}"#));
    let key = json!({ "path": "deep.json", "edits": [{ "pointer": "/b", "value": 1 }] });
    ada.call("edit", key).refused("too_large").says("128");
    assert!(scratch.text("a.json") == "{}" && !scratch.has("b.md"));
}

#[test]
fn a_call_whose_arguments_do_not_parse_is_answered() {
    let scratch = Scratch::new();
    let mut ada = scratch.wire("ada");
    // Half an emoji, Latin-1, and a trailing comma.
    for content in [&br#""\ud83d""#[..], b"\"caf\xe9\"", b"\"a\","] {
        let call = r#"{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{"name":"commit""#;
        let arguments = br#","arguments":{"path":"a.md","content":"#;
        ada.send_line([call.as_bytes(), arguments, content, b"}}}"].concat());
        Answer::of(&ada.reply_to(99)["result"]).refused("invalid_argument").says("not valid JSON");
    }
    assert!(!scratch.has("a.md"));
    ada.call("commit", r#"{"path":"a.md","content":"\ud83d\ude00"}"#).ok();
    assert_eq!(scratch.text("a.md"), "😀");
}

#[test]
fn malformed_lines_and_unknown_names_do_not_end_the_session() {
    let scratch = Scratch::new();
    let mut ada = scratch.wire("ada");
    for line in [&b"not json"[..], b"", b"{\"jsonrpc\":", b"\xff\xfe", b"[]", b"{}"] {
        ada.send_line(line);
    }
    assert!(ada.request("no/such/method", json!({}))["error"].is_object());
    assert!(ada.request("tools/call", json!({ "name": "raed" }))["error"].is_object());
    assert!(
        ada.request("tools/call", json!({ "name": "read", "arguments": 7 }))["error"].is_object()
    );
    ada.call("status", json!({})).ok();
    assert_eq!(ada.hang_up(), Some(0));
}

#[test]
fn a_read_only_file_or_folder_is_respected() {
    let scratch = Scratch::unprivileged();
    let ada = scratch.agent("ada");
    let [frozen, inside, free] =
        ["frozen.md", "folder/a.md", "free.md"].map(|path| ada.create(path, "old\n").ok().view());
    scratch.chmod("frozen.md", 0o444);
    scratch.chmod("folder", 0o555);

    ada.commit("frozen.md", &frozen, "new\n").refused("io_error").says("frozen.md");
    ada.commit("folder/a.md", &inside, "new\n").refused("io_error").says("folder");
    ada.create("folder/b.md", "new\n").refused("io_error").says("folder");
    let changes = json!([
        { "path": "free.md", "base": free, "content": "new\n" },
        { "path": "folder/a.md", "base": inside, "content": "new\n" },
    ]);
    ada.call("publish", json!({ "changes": changes })).refused("io_error");

    scratch.chmod("folder", 0o755);
    for path in ["frozen.md", "folder/a.md", "free.md"] {
        ada.read(path).has("content", "old\n").has("version", 1);
    }
}

#[test]
fn a_read_only_root_is_refused_until_it_is_mended() {
    let scratch = Scratch::unprivileged();
    scratch.chmod(".", 0o555);
    let ada = scratch.agent("ada");
    ada.create("a.md", "a\n").refused("io_error").says("ermission denied");
    scratch.chmod(".", 0o755);
    ada.create("a.md", "a\n").ok();
}

#[test]
fn a_bad_setting_is_named_with_its_line() {
    for (settings, cause) in [
        ("keep_days = 1\nkeep_dyas = 2\n", "keep_dyas"),
        ("# a comment\nkeep_days = \"long\"\n", "long"),
        ("\nkeep_versions = -1\n", "-1"),
        ("keep_days = 1\n[[[\n", ""),
    ] {
        let scratch = Scratch::with("writefence.toml", settings);
        for command in ["status", "mcp"] {
            scratch.run(command).exits(2).says("writefence.toml, line 2").says(cause);
        }
    }
}

//! Each limit is met exactly, and then passed by far, by a process that is short of memory.
//!
//! The cap on time is [`PATIENCE`], for each answer. `bad_input` passes each limit by one.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const MIB: usize = 1 << 20;
const MEMORY: usize = 256 * MIB;
const SERVE: &str = r#"exec "$0" mcp --agent ada"#;

fn capped(scratch: &Scratch, memory: usize, script: &str) -> Command {
    let script = format!("ulimit -d {} && {script}", memory / 1024);
    scratch.program("/bin/sh", &["-c", &script, env!("CARGO_BIN_EXE_writefence")])
}

fn server(scratch: &Scratch) -> Wire {
    Wire::initialized(&mut capped(scratch, MEMORY, SERVE))
}

/// Every answer is also held to its own limit.
#[track_caller]
fn call(server: &mut Wire, tool: &str, arguments: impl std::fmt::Display) -> Answer {
    let answer = server.call(tool, arguments);
    assert!(answer.text.chars().count() < 36_000, "{tool} gave {} bytes", answer.text.len());
    answer
}

/// It takes no room on the disk.
fn sparse(scratch: &Scratch, path: &str, bytes: usize) {
    File::create(scratch.path(path)).unwrap().set_len(bytes as u64).unwrap();
}

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

#[test]
fn a_file_of_8_mib_is_written_merged_and_read_and_one_of_64_gib_is_only_claimed() {
    let scratch = Scratch::new();
    let mut ada = server(&scratch);
    let full: String = (0..MIB / 4).map(|n| format!("line {n:026}\n")).collect();
    assert_eq!(full.len(), 8 * MIB);
    let base = call(&mut ada, "commit", json!({ "path": "full.txt", "content": full })).ok().view();
    for n in [1, 200_000] {
        let edit = json!({ "old": format!("line {n:026}"), "new": format!("LINE {n:026}") });
        call(&mut ada, "edit", json!({ "path": "full.txt", "base": base, "edits": [edit] })).ok();
    }
    call(&mut ada, "read", json!({ "path": "full.txt" })).ok().says("LINE");
    assert_eq!(scratch.text("full.txt").matches("LINE").count(), 2);

    sparse(&scratch, "huge.bin", 64 << 30);
    call(&mut ada, "read", json!({ "path": "huge.bin" })).refused("too_large");
    let append = json!({ "path": "huge.bin", "edits": [{ "append": "x" }] });
    call(&mut ada, "edit", append).refused("too_large");
    call(&mut ada, "claim", json!({ "paths": ["huge.bin"] })).ok();
}

#[test]
fn a_call_that_names_gigabytes_of_files_is_refused() {
    let scratch = Scratch::new();
    (0..1000).for_each(|n| sparse(&scratch, &format!("{n}.bin"), 8 * MIB));
    // One call may look at 256 MiB.
    let mut ada = Wire::initialized(&mut capped(&scratch, 2 * MEMORY, SERVE));
    let paths = |count| json!({ "paths": list(count, |n| json!(format!("{n}.bin"))) });
    call(&mut ada, "snapshot", paths(1000)).refused("too_large");
    call(&mut ada, "snapshot", paths(32)).ok();
}

#[test]
fn a_file_of_8_mib_of_the_shortest_lines_is_merged() {
    let scratch = Scratch::with("full.txt", format!("a\n{}z\n", "\n".repeat(8 * MIB - 4)));
    let mut ada = Wire::initialized(&mut capped(&scratch, 150 * MIB, SERVE));
    let base = call(&mut ada, "read", json!({ "path": "full.txt" })).ok().view();
    for edit in [json!({ "old": "a", "new": "A" }), json!({ "old": "z", "new": "Z" })] {
        call(&mut ada, "edit", json!({ "path": "full.txt", "base": base, "edits": [edit] })).ok();
    }
    let merged = scratch.text("full.txt");
    assert!(merged.starts_with('A') && merged.ends_with("Z\n") && merged.len() == 8 * MIB);
}

#[test]
fn a_request_of_12_mib_is_taken_and_one_larger_than_memory_is_refused() {
    let scratch = Scratch::new();
    let mut ada = server(&scratch);
    let half = "x".repeat(6 * MIB - 100);
    let changes = list(2, |n| json!({ "path": format!("{n}.txt"), "content": half }));
    call(&mut ada, "publish", json!({ "changes": changes })).ok();

    let head = r#"{"id":99,"jsonrpc":"2.0","method":"tools/call","params":{"name":"commit""#;
    write!(ada.input(), r#"{head},"arguments":{{"path":"big.txt","content":""#).unwrap();
    (0..=MEMORY / half.len()).for_each(|_| ada.input().write_all(half.as_bytes()).unwrap());
    ada.send_line(r#""}}}"#);
    Answer::of(&ada.reply_to(99)["result"]).refused("too_large");

    let endless = &mut capped(&scratch, MEMORY, r#"exec "$0" commit big.txt < /dev/zero"#);
    Ran::of(endless, b"").exits(3).says("too_large");
    assert!(!scratch.has("big.txt"));
}

#[test]
fn a_thousand_paths_are_taken_and_a_hundred_thousand_are_refused() {
    let scratch = Scratch::new();
    let mut ada = server(&scratch);
    let path = |n| json!(format!("{n}.md"));
    let changes = |count| list(count, |n| json!({ "path": path(n), "content": "x\n" }));
    call(&mut ada, "publish", json!({ "changes": changes(1000) })).ok();
    call(&mut ada, "publish", json!({ "changes": changes(100_000) })).refused("too_large");
    assert!(scratch.has("999.md") && !scratch.has("1000.md"));

    let (most, far_more) = (list(1000, path), list(100_000, path));
    for tool in ["read", "claim", "status", "snapshot", "release"] {
        call(&mut ada, tool, json!({ "paths": most })).ok();
        call(&mut ada, tool, json!({ "paths": far_more })).refused("too_large");
    }

    let view = call(&mut ada, "read", json!({ "path": "0.md" })).view();
    let views = |count| list(count, |_| json!({ "path": "0.md", "view": view }));
    call(&mut ada, "gate", json!({ "views": views(1000) })).ok();
    for tool in ["gate", "wait"] {
        call(&mut ada, tool, json!({ "views": views(50_000) })).refused("too_large");
    }
}

#[test]
fn a_request_full_of_the_smallest_items_is_refused() {
    let scratch = Scratch::new();
    let mut ada = server(&scratch);
    // Parsed, each of these takes some thirty times its bytes.
    let paths = format!(r#"{{"paths":[{}"a"]}}"#, r#""a","#.repeat(3 * MIB - 100));
    call(&mut ada, "read", paths).refused("too_large");
}

#[test]
fn a_thousand_edits_are_taken_and_a_hundred_thousand_are_refused() {
    let scratch = Scratch::with("plan.md", plan(1000).replace("task 1000", "last"));
    let mut ada = server(&scratch);
    let base = call(&mut ada, "read", json!({ "path": "plan.md" })).view();
    let edit = |n| if n == 0 { json!({ "append": "done" }) } else { tick(n) };
    let edits = |count| json!({ "path": "plan.md", "base": base, "edits": list(count, edit) });
    call(&mut ada, "edit", edits(100_000)).refused("too_large");
    call(&mut ada, "edit", edits(1000)).ok();
    assert_eq!(scratch.text("plan.md").matches("[x]").count(), 999);
}

#[test]
fn json_nested_128_deep_is_merged_and_a_million_deep_is_refused() {
    let nested =
        |depth: usize| format!(r#"{}{{}}{}"#, r#"{"a":"#.repeat(depth - 1), "}".repeat(depth - 1));
    let scratch = Scratch::with("deep.json", nested(128));
    let mut ada = server(&scratch);
    let base = call(&mut ada, "read", json!({ "path": "deep.json" })).view();
    let set = |path: &str, pointer: String| json!({ "path": path, "edits": [{ "pointer": pointer, "value": 1 }] });
    for key in ["x", "y"] {
        let mut edit = set("deep.json", format!("{}/{key}", "/a".repeat(127)));
        edit["base"] = json!(base);
        call(&mut ada, "edit", edit).ok();
    }
    assert!(scratch.text("deep.json").contains(r#"{"x":1,"y":1}"#));

    let abyss = nested(1_000_000);
    scratch.write("abyss.json", &abyss);
    call(&mut ada, "edit", set("abyss.json", "/b".into())).refused("too_large");
    call(&mut ada, "edit", set("deep.json", "/a".repeat(1_000_000))).refused("too_large");
    call(&mut ada, "commit", json!({ "path": "new.json", "content": abyss })).refused("too_large");
    call(&mut ada, "edit", abyss).refused("too_large");
}

#[test]
fn a_note_of_20000_characters_is_taken_and_one_of_millions_is_refused() {
    let scratch = Scratch::new();
    let (mut ada, bo) = (server(&scratch), scratch.agent("bo"));
    bo.status();
    for (tool, mut arguments, field) in [
        ("commit", json!({ "path": "a.md", "content": "a" }), "note"),
        ("claim", json!({ "paths": ["a.md"] }), "purpose"),
        ("transfer", json!({ "paths": ["a.md"], "to": "bo" }), "note"),
    ] {
        arguments[field] = json!("n".repeat(5_000_000));
        call(&mut ada, tool, &arguments).refused("too_large");
        // Characters are counted, not bytes.
        arguments[field] = json!("😀".repeat(20_000));
        call(&mut ada, tool, &arguments).ok();
    }
    call(&mut ada, "history", json!({})).ok();
    call(&mut ada, "status", json!({})).ok();
}

#[test]
fn the_longest_claim_and_wait_are_taken_and_endless_ones_are_refused() {
    let scratch = Scratch::with("a.md", "one\n");
    let (mut ada, bo) = (server(&scratch), scratch.agent("bo"));
    bo.status();
    let old = views("a.md", &call(&mut ada, "read", json!({ "path": "a.md" })).view());
    // So a wait has something to report at once.
    scratch.save("a.md", "two\n");
    for (tool, mut arguments, field, most) in [
        ("claim", json!({ "paths": ["a.md"] }), "ttl_seconds", 8 * 3600),
        ("claim", json!({ "paths": ["a.md"] }), "wait_seconds", 240),
        ("snapshot", json!({ "paths": ["a.md"] }), "ttl_seconds", 8 * 3600),
        ("transfer", json!({ "paths": ["a.md"], "to": "bo" }), "ttl_seconds", 8 * 3600),
        ("wait", json!({ "views": old }), "timeout_seconds", 240),
    ] {
        for endless in [json!(1e12), json!(u64::MAX), json!(f64::MAX)] {
            arguments[field] = endless;
            call(&mut ada, tool, &arguments).refused("too_large");
        }
        arguments[field] = json!(most);
        call(&mut ada, tool, &arguments).ok();
    }
}

#[test]
fn the_longest_path_and_request_id_are_taken_and_ones_of_megabytes_are_refused() {
    let scratch = Scratch::new();
    let mut ada = server(&scratch);
    let write = |path: &str, id: &str| json!({ "path": path, "content": "", "request_id": id });
    let longest = format!("{}a.md", format!("{}/", "d".repeat(203)).repeat(5));
    assert_eq!(longest.len(), 1024);
    call(&mut ada, "commit", write(&longest, &"i".repeat(200))).ok();
    call(&mut ada, "commit", write(&"d/".repeat(MIB), "i")).refused("too_large");
    call(&mut ada, "commit", write("a.md", &"i".repeat(MIB))).refused("too_large");
}

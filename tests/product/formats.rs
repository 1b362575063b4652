//! What earlier releases stored. Never change a fixture: it stands for what users have on their
//! disks.

use std::collections::BTreeSet;
use std::{fs, path::Path};

use serde_json::json;

use crate::support::*;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn fixture(name: &str) -> Vec<u8> {
    fixture_of(1, name)
}

fn fixture_of(format: u32, name: &str) -> Vec<u8> {
    fs::read(Path::new(PROJECT).join(format!("tests/fixtures/format-{format}/{name}"))).unwrap()
}

fn holds_all_of_the_fixture(scratch: &Scratch) {
    scratch.write("writefence.toml", "keep_days = 100000\n");
    scratch.write("plan.md", "- [x] one\n- [x] two\nby hand\n");
    scratch.run("doctor").exits(0);
    let plan = |version| scratch.run(&format!("read plan.md --version {version} --json")).json();
    assert_eq!(plan(1)["content"], "- [ ] one\n- [ ] two\n");
    assert_eq!(plan(4)["content"], "- [x] one\n- [x] two\nby hand\n");
    assert_eq!(
        scratch.run("read old.json --snapshot agreed --json").json()["content"],
        "{\"a\": 1}\n"
    );
    assert_eq!(scratch.run("read old.json --json").json()["version"], 2);

    let history = scratch.run("history plan.md --json").json();
    assert_eq!(each(&history["events"], "agent"), json!(["outside", "bo", "bo", "ada", "outside"]));
    assert_eq!(history["events"][3]["note"], "the first is done");
    scratch.run("history src").exits(0).says("claim_forced").says("refactor");
}

/// With each of the store's two files in the given folder.
fn store_of_format_1(folders: [&str; 2]) -> Scratch {
    let scratch = Scratch::new();
    for (file, folder) in ["store.redb", "store.journal"].into_iter().zip(folders) {
        let packed = fixture(&format!("{file}.zst"));
        scratch
            .write(&format!(".writefence/{folder}{file}"), zstd::decode_all(&packed[..]).unwrap());
    }
    scratch
}

#[test]
fn a_store_of_format_1_opens_whole_after_a_move_that_was_killed_at_any_step() {
    for folders in [["state.new/", ""], ["", "state.new/"], ["state.new/"; 2], ["state/"; 2]] {
        let scratch = store_of_format_1(folders);
        at_once(&[(); 3], |_, ()| _ = scratch.run("history src").exits(0).says("refactor"));
        scratch.git("init -q").exits(0);
        scratch.git("clean -fdxq").exits(0);
        holds_all_of_the_fixture(&scratch);
    }
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let scratch = store_of_format_1(["", ""]);
    holds_all_of_the_fixture(&scratch);
    let view = String::from_utf8(fixture("view")).unwrap();
    let changed = scratch.run(&format!("read plan.md --have {} --json", view.trim())).json();
    assert_eq!(changed["changed_by"], json!(["ada", "bo", "outside"]));
}

#[test]
fn an_export_of_format_1_is_imported_whole() {
    let scratch = Scratch::with("all.wf", fixture("export.wf"));
    scratch.write("writefence.toml", "keep_days = 100000\n");
    scratch.run("import all.wf").exits(0);
    holds_all_of_the_fixture(&scratch);
}

/// Format 2's fixtures go on from those of format 1.
fn holds_all_of_format_2(scratch: &Scratch) {
    scratch.write("late.md", "one\nby hand\n");
    holds_all_of_the_fixture(scratch);
    scratch.run("state get big --json").says("1180591620717411303425");
    let events = scratch.run("history late.md --json").json()["events"].clone();
    assert_eq!(each(&events, "agent"), json!(["outside", "ada"]));
    assert_eq!(events[0]["time"], "2026-12-31T04:48:22Z");
}

#[test]
fn a_store_of_format_2_opens_whole() {
    let scratch = Scratch::new();
    for file in ["store.redb", "store.journal", "synced"] {
        let packed = fixture_of(2, &format!("{file}.zst"));
        scratch.write(&format!(".writefence/state/{file}"), zstd::decode_all(&packed[..]).unwrap());
    }
    holds_all_of_format_2(&scratch);
}

#[test]
fn an_export_of_format_2_is_imported_whole() {
    let scratch = Scratch::with("all.wf", fixture_of(2, "export.wf"));
    scratch.write("writefence.toml", "keep_days = 100000\n");
    scratch.run("import all.wf").exits(0);
    holds_all_of_format_2(&scratch);
}

#[cfg(target_os = "linux")]
#[test]
fn a_team_of_format_1_goes_on_where_it_was() {
    const EXPORTED_AT: i64 = 1_798_271_060;
    const LEASE_TOKEN: &str = "774edee454dcdae5fb0d06eb4e1913e2";
    const SESSION: &str = "session_1798271060953_5f88d4e90";

    let scratch = Scratch::with("team.wf", fixture("team.wf"));
    scratch.write("writefence.toml", "shared = [\"plan.md\"]\n");
    scratch.write("plan.md", "- [x] one\n- [ ] two\n- [x] three\n");
    let clock = crate::clock_jumps::Clock::of(&scratch);
    clock.set(EXPORTED_AT + 1 - jiff::Timestamp::now().as_second());
    let command = |line: &str| scratch.command(&line.split(' ').collect::<Vec<_>>());
    let run = |line: &str| Ran::of(clock.set_for(&mut command(line)), b"").exits(0);
    run("import team.wf");
    run("doctor");

    run("status plan.md --agent ada").says("declined");
    assert_eq!(run("read plan.md --json").json()["version"], 3);
    assert_eq!(run("history plan.md --json").json()["events"][1]["merged"], true);

    assert_eq!(run("state get settings --json").json()["state"], json!({ "retries": 3 }));
    run("decisions").says(r#"ada: "no daemon" because "fewer parts""#);
    let inbox = run("inbox --agent bo --json").json();
    assert_eq!(each(&inbox["messages"], "text"), json!(["hello", "build", "review", "ready?"]));
    run(&format!("tasks ack 3 succeeded --agent bo --lease-token {LEASE_TOKEN}"));
    run("tasks next --agent cy").says("review");

    let cy = clock.start(&mut command("mcp --tools files,state,sessions --structured --agent cy"));
    let repeat = json!({ "path": "log.md", "edits": [{ "append": "b" }], "request_id": "once" });
    cy.call("edit", repeat).ok().has("version", 2);
    cy.call("resume", json!({})).has("summary", "half done").has("state", json!({ "step": 2 }));
    let session = cy.call("get_session_info", json!({ "session_id": SESSION })).ok();
    assert_eq!(each(&session["work_units"], "status"), json!(["completed", "available"]));
    assert_eq!(session["work_units"][0]["result"], json!({ "tokens": 9 }));
    assert_eq!(session["discoveries"][0]["data"], json!({ "line": 7 }));
    assert_eq!(session["outputs"]["ast"]["data"], json!({ "nodes": 4 }));
    let constraints = json!({ "session_id": SESSION, "section": "constraints" });
    cy.call("expand_context_section", constraints).says("no unsafe");
}

/// The first byte of each key. A row is the lengths of its key and value, and then those.
fn tags_in(export: &[u8]) -> Vec<char> {
    let mut rest = export.strip_prefix(b"writefence export 1\n").unwrap();
    let mut tags = Vec::new();
    while let Some(lengths) = rest.split_off(..8) {
        let length = |at| u32::from_be_bytes(*lengths[at..].first_chunk().unwrap()) as usize;
        let row = rest.split_off(..length(0) + length(4)).unwrap();
        tags.extend(row[..length(0)].first().map(|tag| char::from(*tag)));
    }
    tags
}

#[test]
fn the_fixtures_have_every_kind_of_row() {
    let source =
        fs::read_to_string(Path::new(PROJECT).join("crates/engine/src/store/rows.rs")).unwrap();
    let declared = source.split(" = b'").skip(1).flat_map(|rest| rest.chars().next());
    // An export first finishes the unfinished writes, and leaves out where roots are mounted.
    let expected: BTreeSet<char> = declared.filter(|tag| !['i', 'x'].contains(tag)).collect();
    let stored = ["export.wf", "team.wf"].map(|name| tags_in(&fixture(name))).concat();
    assert_eq!(BTreeSet::from_iter(stored), expected);
}

//! Snapshots, checkpoints and `restore`.

use serde_json::json;

use crate::support::*;

#[test]
fn a_snapshot_answers_from_its_cut_and_never_from_live_state() {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.write("other.md", "other\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let taken = ada.call("snapshot", json!({ "paths": ["a.md", "absent.md"] })).ok();
    assert_eq!(each(&taken["cut"], "path"), json!(["a.md", "absent.md"]));
    let read = |path| bo.call("read", json!({ "path": path, "snapshot": taken["snapshot"] }));
    bo.rewrite("a.md", "two\n");
    bo.create("absent.md", "here\n").ok();

    read("a.md").has("content", "one\n");
    read("absent.md").has("exists", false);
    read("other.md").refused("not_in_snapshot");
    ada.call("snapshot", json!({ "drop": taken["snapshot"] })).ok();
    read("a.md").refused("snapshot_expired");
}

#[test]
fn a_snapshot_runs_out() {
    let scratch = Scratch::with("a.md", "one\n");
    let ada = scratch.agent("ada");
    let taken = ada.call("snapshot", json!({ "paths": ["a.md"], "ttl_seconds": 0.2 })).ok();
    let read = || ada.call("read", json!({ "path": "a.md", "snapshot": taken["snapshot"] }));
    eventually("it has expired", || read().is_error);
    read().refused("snapshot_expired");
}

#[test]
fn a_checkpoint_outlives_its_maker_and_is_restored_with_current_views() {
    let scratch = Scratch::with("changed.md", "one\n");
    scratch.write("same.md", "same\n");
    scratch.write("deleted.sh", "run\n");
    scratch.chmod("deleted.sh", 0o755);
    let paths = ["added.md", "changed.md", "deleted.sh", "same.md"];
    scratch.agent("ada").call("snapshot", json!({ "paths": paths, "name": "before" })).ok();
    scratch.write("changed.md", "two\n");
    scratch.write("added.md", "added\n");
    std::fs::remove_file(scratch.path("deleted.sh")).unwrap();

    let bo = scratch.agent("bo");
    bo.status().has("checkpoints", json!(["before"]));
    let refusal = bo.call("restore", json!({ "snapshot": "before" })).refused("unread_file");
    let refusal = refusal.says("added.md").says("changed.md");
    let current = || -> Vec<_> {
        let needed = refusal["needs_views"].as_array().unwrap().iter();
        needed
            .map(|path| json!({ "path": path, "view": bo.view(path.as_str().unwrap()) }))
            .collect()
    };
    let outdated = current();
    scratch.write("changed.md", "three\n");
    assert!(bo.call("restore", json!({ "snapshot": "before", "views": outdated })).is_error);
    assert!(scratch.has("added.md"));

    bo.call("restore", json!({ "snapshot": "before", "views": current() })).ok();
    assert!(scratch.text("changed.md") == "one\n" && !scratch.has("added.md"));
    assert_eq!(scratch.mode("deleted.sh"), 0o755);
}

#[test]
fn a_checkpoints_name_is_not_taken_over() {
    let scratch = Scratch::with("a.md", "one\n");
    let ada = scratch.agent("ada");
    let checkpoint = || ada.call("snapshot", json!({ "paths": ["a.md"], "name": "good" }));
    checkpoint().ok();
    scratch.write("a.md", "two\n");
    checkpoint().refused("invalid_argument");
    ada.call("read", json!({ "path": "a.md", "snapshot": "good" })).has("content", "one\n");
}

#[test]
fn restoring_a_version_makes_a_new_one_and_needs_a_current_base() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let old = ada.view("a.md");
    bo.rewrite("a.md", "two\n");
    let restore = |version: u64, base: Option<&str>| {
        ada.call("restore", json!({ "path": "a.md", "version": version, "base": base }))
    };
    restore(1, None).refused("unread_file");
    let base = restore(1, Some(&old)).refused("stale_view").view();
    restore(7, Some(&base)).refused("version_gone");
    restore(1, Some(&base)).ok().has("version", 3);
    assert_eq!(scratch.text("a.md"), "one\n");
}

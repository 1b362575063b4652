//! Several files at once: `publish`, `depends_on` and `gate`.

use serde_json::{Value, json};

use crate::support::*;

fn publish(agent: &Agent, changes: Value) -> Answer {
    agent.call("publish", json!({ "changes": changes }))
}

#[test]
fn one_publish_writes_edits_deletes_and_renames() {
    let scratch = Scratch::with("plan.md", plan(3));
    scratch.write("old.md", "old\n");
    scratch.write("run.sh", "run\n");
    scratch.chmod("run.sh", 0o755);
    let ada = scratch.agent("ada");
    let changes = json!([
        { "path": "new.md", "content": "new\n" },
        { "path": "plan.md", "base": ada.view("plan.md"), "edits": [tick(1)] },
        { "path": "old.md", "base": ada.view("old.md"), "delete": true },
        { "path": "run.sh", "base": ada.view("run.sh"), "rename_to": "bin/run" },
    ]);
    publish(&ada, changes).ok();
    assert_eq!(scratch.text("new.md"), "new\n");
    assert_eq!(scratch.text("plan.md"), ticked(&plan(3), 1));
    assert!(!scratch.has("old.md") && !scratch.has("run.sh"));
    assert_eq!((scratch.text("bin/run").as_str(), scratch.mode("bin/run")), ("run\n", 0o755));
}

#[test]
fn one_stale_file_stops_them_all_unless_it_may_merge() {
    let scratch = Scratch::with("plan.md", plan(3));
    let ada = scratch.agent("ada");
    let changes = json!([
        { "path": "new.md", "content": "new\n" },
        { "path": "plan.md", "base": ada.view("plan.md"), "edits": [tick(1)] },
    ]);
    scratch.write("plan.md", ticked(&plan(3), 3));
    publish(&ada, changes.clone()).refused("stale_view").has("path", "plan.md");
    assert!(!scratch.has("new.md"));
    ada.call("publish", json!({ "changes": changes, "merge": true })).ok();
    assert_eq!(scratch.text("plan.md"), ticked(&ticked(&plan(3), 3), 1));
}

#[test]
fn delete_and_rename_need_a_base_and_a_free_target() {
    let scratch = Scratch::with("a.md", "a\n");
    scratch.write("taken.md", "taken\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    bo.claim("claimed.md").ok();
    let base = ada.view("a.md");
    let rename = |to| publish(&ada, json!([{ "path": "a.md", "base": base, "rename_to": to }]));
    publish(&ada, json!([{ "path": "a.md", "delete": true }])).refused("unread_file");
    publish(&ada, json!([{ "path": "a.md", "rename_to": "b.md" }])).refused("unread_file");
    rename("taken.md").refused("unread_file");
    rename("claimed.md").refused("other_holder");
    assert_eq!([scratch.text("a.md"), scratch.text("taken.md")], ["a\n", "taken\n"]);
}

#[test]
fn changes_that_cannot_both_hold_are_refused_before_either_lands() {
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    for (first, second) in [("a", "./a"), ("a", "a/b"), ("a/b", "a")] {
        let changes =
            json!([{ "path": first, "content": "1" }, { "path": second, "content": "2" }]);
        publish(&ada, changes).refused("invalid_argument");
        assert!(!scratch.has("a"));
    }
}

#[test]
fn a_change_and_a_delete_never_merge_and_versions_go_on() {
    let scratch = Scratch::with("plan.md", plan(3));
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let delete = |base: &str| {
        let changes = json!([{ "path": "plan.md", "base": base, "delete": true }]);
        ada.call("publish", json!({ "changes": changes, "merge": true }))
    };
    let old = ada.view("plan.md");
    let bos = bo.edit("plan.md", &bo.view("plan.md"), tick(1)).ok().view();
    delete(&delete(&old).refused("merge_conflict").view()).ok();
    bo.edit("plan.md", &bos, tick(2)).refused("merge_conflict");
    assert!(!scratch.has("plan.md"));
    bo.create("plan.md", "again\n").ok().has("version", 4);
}

#[test]
fn depends_on_stops_write_skew() {
    let scratch = Scratch::with("ada.txt", "on call\n");
    scratch.write("bo.txt", "on call\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let leave = |agent: &Agent, mine: &str, other: &str| {
        let cover = views(other, &agent.view(other));
        json!({ "path": mine, "base": agent.view(mine), "content": "away\n", "depends_on": cover })
    };
    let (adas, bos) = (leave(&ada, "ada.txt", "bo.txt"), leave(&bo, "bo.txt", "ada.txt"));
    ada.call("commit", adas).ok();
    bo.call("commit", bos).refused("stale_view").has("path", "ada.txt").says("+away");
    assert_eq!(scratch.text("bo.txt"), "on call\n");
}

#[test]
fn a_read_of_several_files_never_sees_half_a_publish() {
    let scratch = Scratch::with("a.txt", "0");
    scratch.write("b.txt", "0");
    at_once(&scratch.agents(["writer", "reader"]), |who, agent| {
        let mut count = 0;
        eventually("all 50 are published", || {
            let read = agent.call("read", json!({ "paths": ["a.txt", "b.txt"] })).ok();
            let (a, b) = (&read["files"][0], &read["files"][1]);
            assert_eq!(a["content"], b["content"]);
            if who == 0 && count < 50 {
                count += 1;
                let change = |file: &Value| json!({ "path": file["path"], "base": file["view"], "content": count.to_string() });
                publish(agent, json!([change(a), change(b)])).ok();
            }
            a["content"] == "50"
        });
    });
}

#[test]
fn gate_passes_only_views_that_are_current_unfenced_and_unclaimed() {
    let scratch = Scratch::with("plan.md", "deploy\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let gate = |view: &str| ada.call("gate", json!({ "views": views("plan.md", view) }));
    let view = ada.view("plan.md");
    gate(&view).ok().has("decision", "proceed");

    bo.claim("plan.md").ok();
    gate(&view).refused("other_holder");
    bo.call("release", json!({})).ok();

    scratch.write("plan.md", "do not deploy\n");
    let view = gate(&view).refused("stale_view").says("+do not deploy").view();

    ada.claim("plan.md").ok();
    gate(&view).ok();
    scratch.run("release --force plan.md").exits(0);
    gate(&view).refused("stale_read_generation");
}

#[test]
fn one_refusal_covers_every_stale_file_so_that_one_more_call_finishes() {
    let scratch = Scratch::with("a.md", "a\n");
    scratch.write("b.md", "b\n");
    let ada = scratch.agent("ada");
    let changes = |a: &str, b: &str, tail: &str| json!([{ "path": "a.md", "base": a, "content": format!("A\n{tail}") }, { "path": "b.md", "base": b, "content": format!("B\n{tail}") }]);
    let stale = changes(&ada.view("a.md"), &ada.view("b.md"), "");
    scratch.write("a.md", "a\nmore\n");
    scratch.write("b.md", "b\nmore\n");
    let refusal = publish(&ada, stale).refused("stale_view").says("==> b.md <==");
    let views: Vec<&str> =
        refusal.text.lines().filter_map(|line| line.strip_prefix("view: ")).collect();
    publish(&ada, changes(views[0], views[1], "more\n")).ok();
    assert_eq!([scratch.text("a.md"), scratch.text("b.md")], ["A\nmore\n", "B\nmore\n"]);
}

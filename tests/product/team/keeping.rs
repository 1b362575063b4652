//! Team data under `gc`, `export`, `import` and `doctor`.

use super::*;

const TOOLSETS: &str = "room,state,sessions";

#[test]
fn gc_drops_old_messages_and_never_unfinished_work() {
    let scratch = Scratch::with("writefence.toml", "keep_days = 0\nkeep_versions = 1\n");
    let [ada, bo] = ["ada", "bo"].map(|name| join(&scratch, TOOLSETS, name));
    say(&ada, "old");
    tell(&ada, "bo", "old");
    let [_, failed, started, pending] = [(); 4].map(|()| assign(&ada, "bo", "task"));
    let [_, _, task] = ["succeeded", "failed", "started"].map(|state| {
        let task = take(&bo);
        ack(&bo, &task, state).has("ok", true);
        task
    });
    ada.call("handoff", json!({ "summary": "half done" })).ok();
    ada.call("record_decision", json!({ "decision": "redb" })).ok();
    (1..=3).for_each(|n| _ = ada.call("update_state", json!({ "key": "k", "state": n })).ok());
    let (live, ended) = (Project::of(&ada), Project::with(&ada, json!({ "ttl_minutes": 0.001 })));
    live.publish(&ada, &[unit("lex", &[])]).ok();
    eventually("the session ends", || ended.info(&ada).is_error);
    scratch.run("gc").exits(0);

    assert_eq!(each(&inbox(&ada), "id"), json!([failed, started, pending]));
    ack(&bo, &task, "succeeded").has("ok", true);
    bo.call("resume", json!({})).has("summary", "half done");
    bo.call("list_decisions", json!({})).says("redb");
    bo.call("get_state", json!({ "key": "k" })).has("state", 3);
    bo.call("get_state", json!({ "key": "k", "version": 1 })).refused("version_gone");
    live.claim(&bo, "lex", "w1").ok();
    ended.info(&bo).refused("not_found");
    assert!(say(&ada, "new") > pending);
    scratch.run("doctor").exits(0);
}

#[test]
fn an_export_carries_all_that_a_team_shares() {
    let (scratch, [ada, bo]) = team(TOOLSETS, ["ada", "bo"]);
    let id = assign(&ada, "bo", "lex");
    let task = take(&bo);
    let etag = ada.call("update_state", json!({ "key": "k", "state": 1 }))["etag"].clone();
    ada.call("record_decision", json!({ "decision": "redb" })).ok();
    ada.call("acquire_lease", json!({ "resource": "deploy" })).ok();
    ada.call("handoff", json!({ "summary": "half done", "paths": ["a.md"] })).ok();
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    scratch.run("doctor").exits(0).says("log entries");
    scratch.run("export all.wf").exits(0);

    let copy = Scratch::with("all.wf", scratch.bytes("all.wf"));
    copy.run("import all.wf").exits(0);
    let bo = join(&copy, TOOLSETS, "bo");
    declined(ack(&bo, &task, "succeeded"), "lease_lost");
    assert_eq!(take(&bo)["id"], id);
    bo.call("update_state", json!({ "key": "k", "state": 2, "ifMatch": etag })).has("version", 2);
    bo.call("list_decisions", json!({})).says("redb");
    bo.call("resume", json!({})).has("claimed", json!(["a.md"]));
    project.claim(&bo, "lex", "w1").ok();
    assert!(tell(&bo, "ada", "moved") > id);
    copy.run("doctor").exits(0);
}

#[test]
fn an_import_does_not_replace_a_teams_log() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    other.run("say theirs").exits(0);
    other.run("export all.wf").exits(0);
    scratch.write("all.wf", other.bytes("all.wf"));
    scratch.run("send * ours --kind task").exits(0);
    assert_ne!(scratch.run("import all.wf").status, Some(0));
    scratch.run("tasks").exits(0).says("ours");
}

#[test]
fn after_the_store_is_removed_an_old_token_completes_no_new_task() {
    let (scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    assign(&ada, "*", "old");
    let old = take(&bo);
    std::fs::remove_dir_all(scratch.path(".writefence")).unwrap();
    assign(&ada, "*", "new");
    let new = take(&bo);
    declined(ack(&bo, &old, "succeeded"), "lease_lost");
    ack(&bo, &new, "succeeded").has("ok", true);
}

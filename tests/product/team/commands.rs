//! `say`, `send`, `inbox`, `tasks`, `state` and `decisions` on the command line.

use super::*;

#[test]
fn a_person_talks_with_the_agents() {
    let (scratch, [ada]) = team("room", ["ada"]);
    scratch.run("inbox").exits(0).says("None.");
    scratch.run("say hello").exits(0).says("sent #1");
    scratch.run("send ada ready? --agent pat").exits(0);
    scratch.run("send adda ready?").exits(3).says("not_found").says("anyone, ada, pat.");
    assert_eq!(each(&inbox(&ada), "text"), json!(["hello", "ready?"]));
    tell(&ada, "pat", "yes\nand more");
    let read = scratch.run("inbox --agent pat --since-id 2 --wait-seconds 240").exits(0);
    read.says(r#"ada to pat, chat: "yes\nand more""#);
    scratch.run("inbox --agent pat --limit 1").exits(0).says("go on with --since-id 1");
}

#[test]
fn a_script_takes_a_task_and_reports_on_it() {
    let (scratch, [ada]) = team("room", ["ada"]);
    scratch.run("tasks next --agent sh").exits(0).says("No task is ready.");
    let id = assign(&ada, "sh", "build");
    scratch.run("tasks next").exits(2).says("--agent");
    let task = scratch.run("tasks next --agent sh --json").exits(0).json()["task"].clone();
    let token = task["lease_token"].as_str().unwrap();
    let ack = |rest: &str| scratch.run(&format!("tasks ack {id} {rest} --agent sh"));
    ack("succeeded --lease-token 00").exits(3).says("lease_lost");
    ack(&format!("done --lease-token {token}")).exits(2);
    ack(&format!("started --lease-token {token}")).exits(0);
    scratch.run("tasks").exits(0).says("ada to sh, task started");
    ack(&format!("succeeded --lease-token {token}")).exits(0);
    scratch.run("tasks").exits(0).says("None.");
    scratch.run("tasks --all").exits(0).says("task succeeded");
}

#[test]
fn a_person_may_retry_and_cancel_anyones_tasks() {
    let (scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let id = assign(&ada, "bo", "build");
    ack(&bo, &take(&bo), "failed").has("ok", true);
    scratch.run(&format!("tasks retry {id} --agent cy")).exits(3).says("not_allowed");
    scratch.run(&format!("tasks retry {id} --to *")).exits(0).says("pending");
    assert_eq!(take(&ada)["id"], id);
    scratch.run(&format!("tasks cancel {id}")).exits(0).says("cancelled");
}

#[test]
fn global_options_may_come_anywhere() {
    let scratch = Scratch::new();
    for line in ["--agent sh tasks next", "tasks --agent sh next", "tasks --json --agent sh next"] {
        scratch.run(line).exits(0);
    }
    scratch.run("tasks --all next --agent sh").exits(2);
}

#[test]
fn documents_and_decisions_are_those_of_the_toolset() {
    let (scratch, [ada]) = team("state", ["ada"]);
    scratch.run("state get plan").exits(0).says("does not exist");
    let first = scratch.run("state set plan -1 --json").exits(0).json();
    let guarded = format!("state set plan --if-match {}", first["etag"].as_str().unwrap());
    scratch.pipe(r#"{"n":2}"#, &guarded).exits(0).says("version 2");
    scratch.pipe("3", &guarded).exits(3).says("stale_view").says(r#"state: {"n":2}"#);
    scratch.pipe("not json", "state set plan").exits(2);
    ada.call("get_state", json!({ "key": "plan" })).has("state", json!({ "n": 2 }));
    scratch.run("state get plan").exits(0).says(r#""n": 2"#);
    scratch.run("state get plan --version 1").exits(0).says("\n-1");
    scratch.run("state get plan --namespace other").exits(0).says("does not exist");

    scratch.run("decisions add redb --rationale pure --agent pat").exits(0);
    ada.call("record_decision", json!({ "decision": "no daemon" })).ok();
    scratch.run("decisions").exits(0).says(r#"pat: "redb" because "pure""#).says("no daemon");
    scratch.run("decisions --namespace other").exits(0).says("None.");
}

#[test]
fn a_person_finds_the_documents_of_a_namespace() {
    let scratch = Scratch::new();
    scratch.run("state").exits(0).says("None.");
    for line in ["plan 1", "plan 2", "notes 1", "other 1 --namespace default2"] {
        scratch.run(&format!("state set {line}")).exits(0);
    }
    scratch.run("state").exits(0).says("notes version 1\nplan version 2");
    let keys = |line| each(&scratch.run(line).exits(0).json()["documents"], "key");
    assert_eq!(keys("state --json --after notes"), json!(["plan"]));
    assert_eq!(keys("state --json --namespace default2"), json!(["other"]));
}

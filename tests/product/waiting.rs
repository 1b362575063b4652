//! `wait`: woken by changes, and ended by its timeout, by cancellation or by the client leaving.

use serde_json::json;

use crate::support::*;

/// Starts a wait that is longer than a test's patience, so that only being woken passes.
fn start_waiting(wire: &mut Wire, path: &str) -> u64 {
    let view = wire.call("read", json!({ "path": path })).view();
    let id = wire.send_call("wait", json!({ "views": views(path, &view), "timeout_seconds": 240 }));
    let short = json!({ "views": views(path, &view), "timeout_seconds": 0.1 });
    wire.call("wait", short).ok().says("Nothing changed");
    id
}

#[test]
fn a_wait_is_woken_by_every_kind_of_change() {
    let scratch = Scratch::with("plan.md", plan(20));
    let (mut ada, bo) = (scratch.wire("ada"), scratch.agent("bo"));
    let mut woken_by = |path: &str, change: &dyn Fn()| {
        let id = start_waiting(&mut ada, path);
        change();
        Answer::of(&ada.reply_to(id)["result"]).ok()
    };
    woken_by("plan.md", &|| _ = bo.edit("plan.md", &bo.view("plan.md"), tick(3)).ok())
        .says("changed by bo")
        .says("+- [x] task 003");
    woken_by("plan.md", &|| scratch.write("plan.md", "in place\n")).says("changed by outside");
    woken_by("plan.md", &|| scratch.save("plan.md", "by rename\n")).says("+by rename");
    woken_by("plan.md", &|| std::fs::remove_file(scratch.path("plan.md")).unwrap())
        .says("does not exist");
    woken_by("new/deep/a.md", &|| scratch.write("new/deep/a.md", "born\n")).says("new/deep/a.md");
}

#[test]
fn a_wait_on_an_outdated_view_returns_only_what_changed() {
    let scratch = Scratch::with("a.md", "one\n");
    let ada = scratch.agent("ada");
    let both = ["a.md", "b.md"].map(|path| json!({ "path": path, "view": ada.view(path) }));
    ada.call("wait", json!({ "views": both, "timeout_seconds": 0 })).has("changed", json!([]));
    scratch.write("a.md", "two\n");
    let answer = ada.call("wait", json!({ "views": both })).ok();
    assert_eq!(each(&answer["changed"], "path"), json!(["a.md"]));
    ada.commit("a.md", &answer.view(), "three\n").ok();
}

#[test]
fn cancellation_ends_a_wait() {
    let scratch = Scratch::with("a.md", "one\n");
    let mut ada = scratch.wire("ada");
    let view = views("a.md", &ada.call("read", json!({ "path": "a.md" })).view());
    let wait = |seconds: u32| json!({ "views": view, "timeout_seconds": seconds });
    // Only so many waits run at once, so a free place shows that one has ended.
    let ids: Vec<u64> = (0..100).map(|_| ada.send_call("wait", wait(240))).collect();
    eventually("the waits fill the server", || ada.call("wait", wait(0)).is_error);
    ada.call("edit", json!({ "path": "b.md", "edits": [{ "append": "writes go on" }] })).ok();
    for id in ids {
        ada.notify("notifications/cancelled", json!({ "requestId": id }));
    }
    eventually("there is room again", || !ada.call("wait", wait(0)).is_error);
}

#[test]
fn a_server_exits_when_its_client_leaves_in_the_middle_of_a_wait() {
    let scratch = Scratch::with("a.md", "one\n");
    let mut ada = scratch.wire("ada");
    start_waiting(&mut ada, "a.md");
    assert_eq!(ada.hang_up(), Some(0));
}

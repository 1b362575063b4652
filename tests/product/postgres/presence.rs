//! Deaths seen through connections, and waits woken by `NOTIFY`.

use std::time::Instant;

use super::proxy::SNAPSHOT;
use super::*;

fn claim_when_free(agent: &Agent) {
    agent.call("claim", json!({ "paths": ["plan.md"], "wait_seconds": 240 })).ok();
}

#[test]
fn a_holder_that_dies_on_another_machine_frees_its_claim_and_its_name() {
    let (_proxy, far, near) = far_and_near(Database::common());
    let (ada, bo) = (far.agent("ada"), near.agent("bo"));
    ada.claim("plan.md").ok();
    bo.claim("plan.md").refused("other_holder");
    near.agent("ada").status().has("me", "ada-2");
    ada.kill();
    claim_when_free(&bo);
    near.agent("ada").status().has("me", "ada");
}

#[test]
fn a_holder_that_is_cut_off_loses_its_claim_and_is_fenced_when_it_is_back() {
    let (proxy, far, near) = far_and_near(Database::common());
    let (ada, bo) = (far.agent("ada"), near.agent("bo"));
    ada.claim("plan.md").ok();
    let view = ada.view("plan.md");
    proxy.set_closed(true);
    proxy.cut_all();
    claim_when_free(&bo);
    bo.call("release", json!({})).ok();

    proxy.set_closed(false);
    ada.commit("plan.md", &view, "late\n").refused("stale_read_generation").notifies("claim_lost");
    assert_eq!(plan_in(&near), "one\n");
    // At once, she is alive again to all.
    ada.claim("plan.md").ok();
    bo.claim("plan.md").refused("other_holder");
}

#[test]
fn a_commit_on_another_machine_wakes_a_wait_by_notify() {
    let (proxy, far, near) = far_and_near(Database::common());
    let (mut ada, bo, mut wait) = (far.wire("ada"), near.agent("bo"), 0);
    let seen = views("plan.md", &ada.call("read", json!({ "path": "plan.md" })).view());
    let arguments = json!({ "views": seen, "timeout_seconds": 240 });
    drop(proxy.catch("LISTEN writefence_", || wait = ada.send_call("wait", arguments)));

    // The timer behind the notifications looks once a second, which would outlast our patience.
    let deadline = Instant::now() + PATIENCE;
    for round in 0..2 * PATIENCE.as_secs() {
        let write = || _ = bo.add("other.md", json!({ "append": round.to_string() })).ok();
        drop(proxy.catch(SNAPSHOT, write));
        assert!(Instant::now() < deadline, "only the timer wakes the waiter");
    }
    bo.call("edit", append("two")).ok();
    Answer::of(&ada.reply_to(wait)["result"]).ok().says("changed by bo");
    assert_eq!(far.text("plan.md"), "one\ntwo\n");
}

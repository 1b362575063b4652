//! Claims, their ends, and the fence that follows.

use serde_json::json;

use crate::support::*;

/// Claims `path`, reads it, and returns that view once the claim has run out.
fn outstay(holder: &Agent, witness: &Agent, path: &str) -> String {
    holder.claim(path).ok();
    let view = holder.view(path);
    holder.call("claim", json!({ "paths": [path], "ttl_seconds": 0.2 })).ok();
    eventually("the claim has run out", || witness.status()["claims"] == json!([]));
    view
}

#[test]
fn a_claim_keeps_out_writers_but_not_readers_until_it_is_released() {
    let scratch = Scratch::with("src/a.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.claim("src").ok();
    let read = bo.read("src/a.md").ok().says("held by ada");
    let refusal = bo.commit("src/a.md", &read.view(), "two\n").refused("other_holder");
    assert!((1700..=1800).contains(&refusal["expires_in_seconds"].as_u64().unwrap()));
    bo.add("src/new.md", json!({ "append": "x" })).refused("other_holder");
    bo.create("src-beside.md", "x").ok();

    bo.call("release", json!({ "paths": ["src"] })).has("released", json!([]));
    ada.call("release", json!({ "paths": [] })).has("released", json!([]));
    let adas = ada.view("src/a.md");
    ada.call("release", json!({})).has("released", json!(["src"]));
    // A release fences nobody.
    ada.commit("src/a.md", &adas, "two\n").ok();
}

#[test]
fn claims_are_granted_all_or_none() {
    let scratch = Scratch::new();
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.claim("src/deep/b.md").ok();
    bo.call("claim", json!({ "paths": ["a.md", "src/**"] })).refused("other_holder");
    bo.claim("docs/*.md").refused("invalid_path");
    assert_eq!(each(&bo.status()["claims"], "path"), json!(["src/deep/b.md"]));
}

#[test]
fn a_claim_is_no_excuse_for_a_stale_view() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let old = ada.view("a.md");
    bo.rewrite("a.md", "two\n");
    ada.claim("a.md").ok();
    ada.commit("a.md", &old, "three\n").refused("stale_view");
}

#[test]
fn a_holder_whose_claim_ran_out_is_refused_though_the_file_never_changed() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let bos = bo.view("a.md");
    let old = outstay(&ada, &bo, "a.md");

    let refusal = ada.commit("a.md", &old, "late\n").refused("stale_read_generation");
    refusal.has("recover", "reacquire").notifies("claim_lost");
    ada.add("a.md", json!({ "append": "late" })).refused("stale_read_generation");
    bo.commit("a.md", &old, "late\n").refused("stale_read_generation");
    bo.call("gate", json!({ "views": views("a.md", &bos) })).ok();
    assert!(each(&ada.history("a.md"), "action").to_string().contains("claim_expired"));

    let again = ada.call("reacquire", json!({ "path": "a.md", "have": old })).has("claimed", true);
    ada.commit("a.md", &old, "late\n").refused("stale_read_generation");
    ada.commit("a.md", &again.view(), "two\n").ok();
}

#[test]
fn a_lost_claim_is_told_once_at_the_next_call_on_any_path() {
    let scratch = Scratch::new();
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    outstay(&ada, &bo, "a.md");
    ada.read("other.md").ok().notifies("claim_lost").says("a.md");
    assert!(ada.read("other.md")["notices"].is_null());
}

#[test]
fn reacquire_takes_back_neither_a_forced_claim_nor_one_that_another_holds() {
    let scratch = Scratch::new();
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    outstay(&ada, &bo, "taken.md");
    bo.claim("taken.md").ok();
    ada.call("reacquire", json!({ "path": "taken.md" })).has("claimed", false).says("held by bo");

    ada.claim("forced.md").ok();
    scratch.run("release --force forced.md").exits(0);
    let read = ada.call("reacquire", json!({ "path": "forced.md" })).has("claimed", false);
    ada.commit("forced.md", &read.notifies("claim_lost").view(), "mine\n").ok();
}

#[test]
fn a_waiting_claim_is_granted_when_the_holder_releases_dies_or_runs_out() {
    let ends: [fn(&Agent); 3] = [
        |holder| _ = holder.call("release", json!({})).ok(),
        Agent::kill,
        |holder| _ = holder.call("claim", json!({ "paths": ["a.md"], "ttl_seconds": 0.2 })).ok(),
    ];
    for end in ends {
        let scratch = Scratch::new();
        let (ada, mut bo) = (scratch.agent("ada"), scratch.wire("bo"));
        ada.claim("a.md").ok();
        // Longer than a test waits, so only being woken passes.
        let waiting = bo.send_call("claim", json!({ "paths": ["a.md"], "wait_seconds": 240 }));
        bo.call("claim", json!({ "paths": ["a.md"], "wait_seconds": 0.1 })).refused("other_holder");
        end(&ada);
        Answer::of(&bo.reply_to(waiting)["result"]).ok().says("granted a.md");
    }
}

#[test]
fn a_server_that_restarts_under_its_name_does_not_inherit_its_claims_or_views() {
    let scratch = Scratch::with("a.md", "one\n");
    let before = scratch.agent("ada");
    before.claim("a.md").ok();
    let old = before.view("a.md");
    before.kill();
    let after = scratch.agent("ada");
    after.status().has("me", "ada").has("claims", json!([]));
    after.commit("a.md", &old, "late\n").refused("stale_read_generation");
}

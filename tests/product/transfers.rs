//! Handing paths from one agent to another.

use serde_json::json;

use crate::support::*;

fn offer(giver: &Agent, to: &str) -> Answer {
    giver.call("transfer", json!({ "paths": ["a.md"], "to": to, "note": "half done" }))
}

fn step(agent: &Agent, action: &str) -> Answer {
    agent.call("transfer", json!({ "paths": ["a.md"], "action": action }))
}

fn holders(agent: &Agent) -> serde_json::Value {
    each(&agent.status()["claims"], "held_by")
}

#[test]
fn an_offer_reserves_the_path_fences_the_giver_and_tells_the_successor() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo, cy] = scratch.agents(["ada", "bo", "cy"]);
    ada.claim("a.md").ok();
    let old = ada.view("a.md");
    offer(&ada, "bo").ok().says("pending");

    ada.commit("a.md", &old, "late\n").refused("handed_off").has("successor", "bo");
    cy.claim("a.md").refused("other_holder");
    assert!(step(&cy, "accept").is_error && step(&cy, "withdraw").is_error);
    bo.status().notifies("offered").says("half done");
    step(&bo, "accept").ok();
    bo.rewrite("a.md", "two\n");

    let read = ada.call("reacquire", json!({ "path": "a.md" })).has("claimed", false);
    ada.commit("a.md", &read.view(), "late\n").refused("handed_off");
    assert!(step(&ada, "withdraw").is_error);
    bo.call("release", json!({})).ok();
    ada.commit("a.md", &read.view(), "three\n").ok();
}

#[test]
fn declined_withdrawn_or_unanswered_it_goes_back_to_the_giver() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.claim("a.md").ok();
    let old = ada.view("a.md");
    offer(&ada, "bo").ok();
    step(&bo, "decline").ok();
    ada.status().notifies("handoff").says("declined");
    assert_eq!(holders(&bo), json!(["ada"]));
    ada.commit("a.md", &old, "late\n").refused("stale_read_generation");

    offer(&ada, "bo").ok();
    step(&ada, "withdraw").ok();
    assert!(step(&bo, "accept").is_error);
    assert_eq!(holders(&bo), json!(["ada"]));

    ada.call("transfer", json!({ "paths": ["a.md"], "to": "bo", "ttl_seconds": 0.2 })).ok();
    eventually("the offer has run out", || holders(&bo) == json!(["ada"]));
    ada.rewrite("a.md", "two\n");
}

#[test]
fn an_offer_needs_a_known_successor_and_a_path_that_is_the_givers_to_give() {
    let scratch = Scratch::new();
    let [ada, bo, cy] = scratch.agents(["ada", "bo", "cy"]);
    offer(&ada, "ada").refused("invalid_argument");
    offer(&ada, "nobody").refused("invalid_argument").says("nobody");
    cy.claim("a.md").ok();
    offer(&ada, "bo").refused("other_holder");
    assert_eq!(holders(&bo), json!(["cy"]));
}

#[test]
fn a_declined_folder_gives_back_only_the_claims_that_the_giver_had() {
    let scratch = Scratch::new();
    scratch.run("claim d/a.md d/b.md --agent ada").exits(0);
    scratch.run("status --agent bo").exits(0);
    scratch.run("transfer d --to bo --agent ada").exits(0);
    scratch.run("transfer d --action decline --agent bo").exits(0);
    scratch.run("claim d/c.md --agent bo").exits(0);
    scratch.run("claim d/b.md --agent bo").exits(3).says("ada");
}

//! The room's claims: the `files` ones, with the fields of agent-lease-mcp.

use std::collections::BTreeSet;

use super::*;

fn owner(agent: &Agent, path: &str) -> Answer {
    agent.call("owner", json!({ "path": path })).ok()
}

#[test]
fn a_claim_of_the_room_keeps_out_the_files_toolset() {
    let (scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let src = json!([scratch.path("src")]);
    let claimed = ada.call("claim", json!({ "paths": ["src"], "purpose": "parser" }));
    claimed.has("ok", true).has("granted", src.clone());
    owner(&bo, "src/a.rs").has("held_by", "ada").has("purpose", "parser");
    assert_eq!(each(&bo.call("room", json!({}))["claims"], "path"), src);
    scratch.agent("cy").create("src/a.rs", "").refused("other_holder");
    declined(bo.claim("src"), "other_holder");

    ada.call("release", json!({})).has("released", src);
    owner(&bo, "src/a.rs").has("held_by", Value::Null);
    let actions = json!(["release", "claim-refused", "blocked", "claim"]);
    assert_eq!(each(&bo.history("src"), "action"), actions);
}

#[test]
fn a_conflict_is_listed_once_however_many_paths_meet_it() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    ada.claim("src").ok();
    let asked = bo.call("claim", json!({ "paths": ["src/a.rs", "src/b.rs", "free.md"] }));
    let refusal = declined(asked, "other_holder").has("granted", json!([]));
    assert_eq!(each(&refusal["conflicts"], "held_by"), json!(["ada"]));
    assert!(refusal.text.is_ascii());
    owner(&ada, "free.md").has("held_by", Value::Null);
}

#[test]
fn an_empty_list_releases_nothing_and_an_empty_path_claims_nothing() {
    let (_scratch, [ada]) = team("room", ["ada"]);
    ada.claim("a.md").ok();
    ada.call("release", json!({ "paths": [] })).ok().has("released", json!([]));
    ada.claim("").refused("invalid_path");
    owner(&ada, "a.md").has("held_by", "ada");
    owner(&ada, "b.md").has("held_by", Value::Null);
}

#[test]
fn a_glob_is_refused_unless_it_names_a_folder() {
    let (_scratch, [ada]) = team("room", ["ada"]);
    ada.claim("src/*.rs").refused("invalid_path");
    ada.claim("src/**").has("ok", true);
    owner(&ada, "src/deep/a.rs").has("held_by", "ada");
}

#[test]
fn two_processes_with_one_name_are_two_agents() {
    let (_scratch, [first, second]) = team("room", ["ada", "ada"]);
    first.claim("a.md").has("ok", true);
    declined(second.claim("a.md"), "other_holder").says("renamed");
    second.call("release", json!({})).has("released", json!([]));
    owner(&second, "a.md").has("held_by", "ada");
}

#[test]
fn beside_files_the_shared_tools_are_the_files_ones_with_the_rooms_fields() {
    let scratch = Scratch::new();
    let [ada, bo] = ["ada", "bo"].map(|name| {
        let mut command = scratch.command(&["mcp", "--tools", "all", "--agent", name]);
        Agent::start(command.env("AGENT_LEASE_TTL", "90"))
    });
    let tools = ada.tools();
    let names: BTreeSet<_> = tools.iter().map(|tool| tool["name"].as_str()).collect();
    assert_eq!((names.len(), tools.len()), (62, 62));

    let claimed = ada.claim("a.md").has("ok", true).has("granted", json!(["a.md"]));
    assert_eq!(claimed["claims"][0]["expires_in_seconds"], 90);
    let refusal = bo.claim("a.md").refused("other_holder").has("ok", false);
    assert_eq!(each(&refusal["conflicts"], "path"), json!(["a.md"]));
    ada.call("claim", json!({ "paths": ["b.md"], "ttl_seconds": true }))
        .refused("invalid_argument");
    ada.call("release", json!({})).has("released", json!(["a.md"]));
    let event = &bo.history("a.md")[0];
    assert!(event["time"].is_string() && event["seconds_ago"].is_u64(), "{event}");
    assert_eq!(event["detail"], "");
}

#[test]
fn the_history_of_a_held_file_has_the_claims_that_it_kept_out() {
    let (scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    std::fs::create_dir(scratch.path("src")).unwrap();
    std::fs::write(scratch.path("src/a.rs"), "").unwrap();
    let claimed = ada.claim("src/a.rs");
    assert_eq!(each(&claimed["claims"], "path"), claimed["granted"]);
    declined(bo.claim("src"), "other_holder").has("path", json!(scratch.path("src")));
    assert_eq!(each(&bo.history("src/a.rs"), "action"), json!(["claim-refused", "claim"]));
    for (agent, name) in [(&ada, "ada"), (&bo, "bo")] {
        assert_eq!(agent.call("room", json!({}))["peers"][0]["agent"], name);
    }
}

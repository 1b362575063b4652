//! Documents, leases and decisions.

use sha2::{Digest, Sha256};

use super::*;

fn get(agent: &Agent) -> Answer {
    agent.call("get_state", json!({ "key": "plan" })).ok()
}

fn set(agent: &Agent, state: impl Into<Value>, etag: Option<&str>) -> Answer {
    agent.call("update_state", json!({ "key": "plan", "state": state.into(), "ifMatch": etag }))
}

fn lease(agent: &Agent, tool: &str) -> Answer {
    agent.call(tool, json!({ "resource": "plan" }))
}

#[test]
fn each_toolset_has_the_tools_of_the_product_it_replaces_and_state_one_more() {
    let scratch = Scratch::new();
    for (toolset, count) in [("state", 10), ("room", 15), ("sessions", 15)] {
        assert_eq!(join(&scratch, toolset, "ada").tools().len(), count);
    }
}

#[test]
fn a_stale_etag_is_refused_with_the_current_state() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    let absent = get(&ada).has("exists", false).has("state", Value::Null);
    let first = set(&ada, json!({ "n": 1 }), Some(absent.str("etag"))).ok();
    assert_eq!(first.str("etag"), hex::encode(Sha256::digest(r#"{"n":1}"#)));
    get(&bo).has("etag", first.str("etag")).has("updated_by", "ada");

    let refusal = set(&bo, 2, Some(absent.str("etag"))).refused("stale_view");
    let refusal = refusal.has("state", json!({ "n": 1 })).has("changed_by", json!(["ada"]));
    let check = || ada.call("race_check", json!({ "key": "plan", "etag": first.str("etag") }));
    check().has("current", true);
    set(&bo, 2, Some(refusal.str("etag"))).ok().has("version", 2);
    check().has("current", false);
}

#[test]
fn a_write_without_an_etag_goes_through_and_what_it_replaced_stays() {
    let (scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    set(&ada, "first", None).ok();
    set(&bo, Value::Null, None).ok();
    drop((ada, bo));
    let cy = join(&scratch, "state", "cy");
    get(&cy).has("exists", true).has("state", Value::Null);
    cy.call("get_state", json!({ "key": "plan", "version": 1 })).has("state", "first");
    assert!(!scratch.has("plan"));
}

#[test]
fn a_write_without_an_etag_is_based_on_the_last_read() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    get(&ada);
    [1, 2].into_iter().for_each(|count| _ = set(&ada, count, None).ok());
    set(&bo, 3, None).ok();
    ada.call("race_check", json!({ "key": "plan", "etag": "old" })).has("current", false);
    ada.call("get_state", json!({ "key": "plan", "version": 1 })).ok();
    set(&ada, 3, None).refused("stale_view").has("state", 3).says("since you read it");
    set(&ada, 4, None).ok();
    set(&bo, 0, None).ok();
}

#[test]
fn no_increment_is_lost_between_processes() {
    let (_scratch, agents) = team("state", ["ada", "bo", "cy", "di"]);
    at_once(&agents, |_, agent| {
        for _ in 0..10 {
            eventually("the increment lands", || {
                let read = get(agent);
                let next = read["state"].as_u64().unwrap_or(0) + 1;
                !set(agent, next, Some(read.str("etag"))).is_error
            });
        }
    });
    get(&agents[0]).has("state", 40);
}

#[test]
fn a_lease_keeps_out_other_leases_but_no_write() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    lease(&ada, "acquire_lease").ok().has("held_by", "ada");
    lease(&bo, "acquire_lease").refused("other_holder").has("held_by", "ada");
    lease(&bo, "release_lease").refused("not_allowed");
    set(&bo, 1, None).ok();

    lease(&ada, "release_lease").ok().has("released", true);
    lease(&ada, "release_lease").ok().has("released", false);
    lease(&bo, "acquire_lease").ok();
    bo.kill();
    lease(&ada, "acquire_lease").ok();
}

#[test]
fn decisions_are_listed_in_order_from_a_cursor() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    ada.call("record_decision", json!({ "decision": "redb", "rationale": "pure Rust" })).ok();
    bo.call("record_decision", json!({ "decision": "no daemon" })).ok();
    let first = bo.call("list_decisions", json!({ "limit": 1 })).has("more", true);
    assert_eq!(each(&first["decisions"], "rationale"), json!(["pure Rust"]));
    let rest = ada.call("list_decisions", json!({ "since": first["last_id"] }));
    assert_eq!(each(&rest.has("more", Value::Null)["decisions"], "agent"), json!(["bo"]));
}

#[test]
fn namespaces_share_nothing() {
    let (_scratch, [ada, bo]) = team("state", ["ada", "bo"]);
    set(&ada, 1, None).ok();
    lease(&ada, "acquire_lease").ok();
    ada.call("record_decision", json!({ "decision": "redb" })).ok();
    let packet = id_of(ada.call("handoff", json!({ "summary": "half done" })));

    let apart = |tool, arguments| bo.call(tool, with(arguments, json!({ "namespace": "other" })));
    apart("get_state", json!({ "key": "plan" })).has("exists", false);
    apart("update_state", json!({ "key": "plan", "state": 2 })).has("version", 1);
    apart("race_check", json!({ "key": "plan", "etag": get(&ada)["etag"] })).has("current", false);
    apart("acquire_lease", json!({ "resource": "plan" })).ok();
    apart("release_lease", json!({ "resource": "plan" })).has("released", true);
    apart("list_decisions", json!({})).has("decisions", json!([]));
    apart("resume", json!({ "id": packet })).refused("not_found");
    apart("resume", json!({})).refused("not_found");
}

#[test]
fn a_fraction_comes_back_with_all_its_digits() {
    let scratch = Scratch::new();
    let numbers = (1..100).map(|n| (1_766_672_736.0 + f64::from(n) / 97.0).to_string());
    let document = format!("[{}]", numbers.collect::<Vec<_>>().join(","));
    scratch.pipe(&document, "state set times").exits(0);
    scratch.run("state get times --json").exits(0).says(&document);
}

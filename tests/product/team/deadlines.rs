//! What ends with time. The servers' clock is moved.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;
use crate::clock_jumps::{Clock, DAY, HOUR, MINUTE};

fn pair(scratch: &Scratch) -> (Clock<'_>, [Agent; 2]) {
    let clock = Clock::of(scratch);
    let agents = ["ada", "bo"].map(|name| {
        let mut command = server(scratch, "room,state,sessions", name);
        clock.start(command.env("AGENT_LEASE_TTL", "90").env("AGENT_LEASE_FALLBACKS", "cy=bo"))
    });
    (clock, agents)
}

#[test]
fn a_task_lease_can_be_extended_and_its_token_fails_once_it_runs_out() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let id = assign(&ada, "*", "lex");
    let task = take(&bo);
    bo.call("ack", with(report(&task, "leased"), json!({ "lease_seconds": 600 }))).has("ok", true);
    clock.set(5 * MINUTE);
    assert_eq!(take(&ada), Value::Null);
    ack(&bo, &task, "started").has("ok", true);
    clock.set(12 * MINUTE);
    assert_eq!(state_of(&ada, id), "started");
    clock.set(20 * MINUTE);
    declined(ack(&bo, &task, "succeeded"), "lease_lost").has("state", "needs_review");
}

#[test]
fn a_retry_can_be_put_off() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let id = assign(&ada, "bo", "lex");
    ack(&bo, &take(&bo), "failed").has("ok", true);
    let retry = |time: u64| ada.call("retry", json!({ "message_id": id, "not_before": time }));
    let soon = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 600;
    // Milliseconds by mistake would put it off for ever.
    retry(soon * 1000).refused("too_large");
    retry(soon).has("ok", true);
    assert_eq!(take(&bo), Value::Null);
    clock.set(HOUR);
    assert_eq!(take(&bo)["id"], id);
}

#[test]
fn the_tasks_of_an_agent_that_stays_away_go_to_its_fallback() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let id = assign(&ada, "cy", "lex");
    assert_eq!(take(&bo), Value::Null);
    clock.set(16 * MINUTE);
    assert_eq!(take(&bo)["id"], id);
}

#[test]
fn releasing_an_expired_claim_says_so_and_the_history_has_the_expiry() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    ada.claim("a.md").has("ok", true);
    clock.set(2 * MINUTE);
    ada.call("release", json!({})).has("released", json!([])).says("claim_lost").says("ran out");
    assert_eq!(each(&bo.history("a.md"), "action"), json!(["claim_expired", "claim"]));
}

#[test]
fn a_lease_ends_with_its_ttl() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let lease = json!({ "resource": "deploy", "ttl_seconds": 300 });
    ada.call("acquire_lease", lease.clone()).has("expires_in_seconds", 300);
    clock.set(6 * MINUTE);
    bo.call("acquire_lease", lease).ok();
}

#[test]
fn a_packet_outlasts_the_reservation_of_its_paths() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    ada.call("handoff", json!({ "summary": "half done", "paths": ["a.md", "b.md"] })).ok();
    clock.set(DAY);
    ada.claim("b.md").has("ok", true);
    let resumed = bo.call("resume", json!({})).ok();
    resumed.has("claimed", json!(["a.md"])).has("not_claimed", json!(["b.md"]));
}

#[test]
fn a_claim_on_a_unit_runs_out() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let project = Project::of(&ada);
    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.claim(&ada, "lex", "w1").ok();
    clock.set(31 * MINUTE);
    project.claim(&bo, "lex", "w2").ok();
    project.update(&ada, "lex", "completed").refused("lease_lost").has("claimed_by", "w2");
}

#[test]
fn a_session_ends_with_its_ttl_and_so_does_a_wait_in_it() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let project = Project::with(&ada, json!({ "ttl_minutes": 10 }));
    let wait = |minutes: f64| {
        let wait = json!({ "dependency_key": "api", "timeout_minutes": minutes });
        project.call(&bo, "await_dependency", wait)
    };
    std::thread::scope(|scope| {
        scope.spawn(|| wait(4.0).refused("session_expired"));
        wait(0.002).refused("timed_out");
        clock.set(11 * MINUTE);
    });
    project.info(&ada).refused("session_expired");
    ada.call("get_session_stats", json!({})).has("active", 0);
}

#[test]
fn old_entries_go_without_gc_and_discoveries_keep_their_order() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    say(&ada, "old");
    let task = assign(&ada, "*", "still to do");
    clock.set(31 * DAY);
    let project = Project::of(&ada);
    assert_eq!(each(&inbox(&bo), "id"), json!([task]));

    let first = project.discover(&ada, json!({})).ok();
    // With the clock set back, it cannot be the clock that orders them.
    clock.set(31 * DAY - MINUTE);
    let second = project.discover(&bo, json!({})).ok();
    let first: jiff::Timestamp = first.str("timestamp").parse().unwrap();
    let since = json!({ "since_timestamp": first.as_millisecond() });
    let later = project.call(&ada, "get_discoveries_since", since).ok();
    assert_eq!(each(&later["discoveries"], "discovery_id"), json!([second["discovery_id"]]));
}

#[test]
fn an_agent_whose_hooks_run_keeps_its_tasks() {
    let scratch = Scratch::new();
    let (clock, [ada, bo]) = pair(&scratch);
    let cy = scratch.session(Host::Claude);
    assign(&ada, "cy", "lex");
    let mut hook = scratch.command(&["hook", "claude", "--agent", "cy"]);
    let prompt = cy.payload("UserPromptSubmit", json!({ "prompt": "go on" })).to_string();
    // The first has a message to bring, which is a sign of life in itself.
    Ran::of(clock.set_for(&mut hook), prompt.as_bytes()).exits(0).says("lex");
    clock.set(HOUR);
    Ran::of(&mut hook, prompt.as_bytes()).exits(0);
    assert_eq!(take(&bo), Value::Null);
    let peers = ada.call("room", json!({}))["peers"].clone();
    assert!(items(&peers).iter().any(|it| it["agent"] == "cy" && it["active"] == true), "{peers}");
}

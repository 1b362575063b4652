//! Numbers, times and packets come back as they were.

use serde_json::json;

use crate::support::*;

const LARGE: &str = "123456789012345678901234567890";

#[test]
fn a_large_integer_is_kept_exactly() {
    let scratch = Scratch::with("a.json", "{}\n");
    let ada =
        Agent::start(&mut scratch.command(&["mcp", "--structured", "--tools", "files,state"]));
    let number: serde_json::Value = LARGE.parse().unwrap();
    ada.add("a.json", json!({ "pointer": "/id", "value": number })).ok();
    scratch.run(&format!("edit a.json --pointer /other --value -{LARGE}")).exits(0);
    assert_eq!(scratch.text("a.json").matches(LARGE).count(), 2);
    scratch.pipe(format!("[{LARGE}]"), "state set ids").exits(0);
    assert_eq!(
        ada.call("get_state", json!({ "key": "ids" })).ok()["state"].to_string(),
        format!("[{LARGE}]")
    );
}

#[test]
fn an_event_has_the_time_at_which_it_happened_and_not_that_of_its_discovery() {
    let scratch = Scratch::new();
    scratch.run("edit a.md --append one").exits(0);
    scratch.run("claim a.md --ttl-seconds 1 --agent ada").exits(0);
    scratch.write("a.md", "by hand\n");
    // Times are given in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let discovered = jiff::Timestamp::now();
    scratch.run("claim a.md --agent bo").exits(0);
    let history = scratch.run("history a.md --json").json();
    for action in ["outside_edit", "claim_expired"] {
        let event = history["events"].as_array().unwrap().iter().find(|it| it["action"] == action);
        let time: jiff::Timestamp = event.unwrap()["time"].as_str().unwrap().parse().unwrap();
        assert!(time.as_second() < discovered.as_second(), "{action}");
    }
}

#[test]
fn a_packet_is_listed_while_it_waits_and_again_when_its_taker_has_died() {
    let scratch = Scratch::new();
    let [ada, bo, cy] = ["ada", "bo", "cy"].map(|name| {
        Agent::start(&mut scratch.command(&[
            "mcp",
            "--structured",
            "--tools",
            "state",
            "--agent",
            name,
        ]))
    });
    let id = ada.call("handoff", json!({ "summary": "half done", "to": "bo" })).ok()["id"].clone();
    scratch.run("handoffs").exits(0).says("ada -> bo: \"half done\"");
    bo.call("resume", json!({})).ok();
    cy.call("list_handoffs", json!({})).ok().has("handoffs", json!([]));
    cy.call("resume", json!({ "id": id })).refused("not_allowed");

    bo.kill();
    eventually("it is listed", || scratch.run("handoffs").out.contains("left by bo"));
    cy.call("resume", json!({})).refused("not_found");
    cy.call("resume", json!({ "id": id })).ok().has("summary", "half done").has("repeat", false);
    ada.call("list_handoffs", json!({})).ok().has("handoffs", json!([]));
}

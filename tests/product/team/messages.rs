//! Presence, and messages to the room and to one agent.

use super::*;

#[test]
fn the_room_shows_the_ten_newest_messages() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let ids: Vec<u64> = (0..15).map(|n| say(&ada, &n.to_string())).collect();
    let room = bo.call("room", json!({})).has("me", "bo");
    assert_eq!(each(&room["recent_messages"], "id"), json!(ids[5..]));
}

#[test]
fn the_room_shows_who_is_busy_idle_limited_or_dead() {
    let (_scratch, [ada, bo, cy, di]) = team("room", ["ada", "bo", "cy", "di"]);
    bo.call("room", json!({ "status": "parser" })).ok();
    cy.call("report_limit", json!({ "minutes": 5 })).has("limited_minutes", 5);
    di.kill();
    let mut peers = items(&ada.call("room", json!({}))["peers"]).to_vec();
    peers.sort_by_key(|peer| peer["agent"].to_string());
    assert_eq!(each(&json!(peers), "presence"), json!(["idle", "busy", "rate-limited", "offline"]));
    assert_eq!((&peers[1]["status"], &peers[3]["active"]), (&json!("parser"), &json!(false)));
}

#[test]
fn a_message_to_one_agent_is_shown_to_no_third() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let (private, public) = (tell(&ada, "bo", "for you"), say(&ada, "for all"));
    for party in [&ada, &bo] {
        assert_eq!(each(&inbox(party), "id"), json!([private, public]));
    }
    assert_eq!(each(&inbox(&cy), "id"), json!([public]));
    assert_eq!(each(&cy.call("room", json!({}))["recent_messages"], "id"), json!([public]));
    for (agent, jobs) in [(&ada, json!([private])), (&bo, json!([private])), (&cy, json!([]))] {
        assert_eq!(each(&agent.call("jobs", json!({ "recipient": "bo" }))["jobs"], "id"), jobs);
    }
}

#[test]
fn a_message_waits_for_an_agent_that_is_away() {
    let (scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    bo.kill();
    let id = tell(&ada, "bo", "when you are back");
    assert_eq!(each(&inbox(&join(&scratch, "room", "bo")), "id"), json!([id]));
}

#[test]
fn the_sender_sees_that_a_message_was_read_and_accepted() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    // A cursor that ends on the reader's own message must count too.
    let since = say(&bo, "hello");
    let id = tell(&ada, "bo", "please review");
    assert_eq!(inbox(&ada)[1]["seen"], false);
    bo.call("inbox", json!({ "since_id": since })).ok();
    assert_eq!(inbox(&ada)[1]["seen"], true);

    let accept = |agent: &Agent| agent.call("accept", json!({ "message_id": id, "note": "soon" }));
    declined(accept(&cy), "not_allowed");
    (0..2).for_each(|_| _ = accept(&bo).has("ok", true));
    let messages = inbox(&ada);
    assert_eq!(each(&messages, "reply_to"), json!([null, null, id]));
    assert_eq!(each(&messages, "accept_note"), json!([null, "soon", null]));
}

#[test]
fn a_dedupe_key_sends_once_and_is_refused_for_another_message() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let send = |agent: &Agent, to, text| {
        agent.call("send", json!({ "to": to, "text": text, "dedupe_key": "k" }))
    };
    assert_eq!(id_of(send(&ada, "bo", "one")), id_of(send(&ada, "bo", "one")));
    send(&ada, "cy", "two").refused("invalid_argument");
    send(&cy, "bo", "three").ok();
    assert_eq!(each(&inbox(&bo), "text"), json!(["one", "three"]));
}

#[test]
fn secrets_and_control_characters_are_taken_out() {
    let (_scratch, [ada]) = team("room", ["ada"]);
    say(&ada, &format!("\u{1b}use ghp_{} for task-{}", "x".repeat(36), "y".repeat(20)));
    assert_eq!(inbox(&ada)[0]["text"], format!("use [REDACTED] for task-{}", "y".repeat(20)));
}

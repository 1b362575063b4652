//! Tasks: taking, reporting, dead workers, retries and failover.

use super::*;

fn about(id: u64) -> Value {
    json!({ "message_id": id })
}

fn results(agent: &Agent) -> Value {
    let messages = inbox(agent);
    let results = items(&messages).iter().filter(|message| message["kind"] == "result");
    results.map(|message| message["text"].clone()).collect()
}

#[test]
fn tasks_come_oldest_first_and_the_sender_hears_once_how_each_ended() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    tell(&ada, "bo", "no task");
    let ids = ["lex", "parse"].map(|text| assign(&ada, "bo", text));
    assert_eq!(take(&cy), Value::Null);
    let [first, second, none] = [(); 3].map(|()| take(&bo));
    assert_eq!(json!([first["id"], second["id"], none]), json!([ids[0], ids[1], null]));
    assert_eq!(
        json!([first["from"], first["state"], first["attempts"]]),
        json!(["ada", "leased", 1])
    );

    for state in ["started", "succeeded", "succeeded"] {
        ack(&bo, &first, state).has("ok", true).has("state", state);
    }
    bo.call("ack", with(report(&second, "failed"), json!({ "error": "no grammar" }))).ok();
    let told =
        [format!("task #{} succeeded", ids[0]), format!("task #{} failed: no grammar", ids[1])];
    assert_eq!(results(&ada), json!(told));
}

#[test]
fn a_task_to_anyone_goes_to_the_first_taker_and_one_to_an_unknown_name_is_refused() {
    let (_scratch, agents) = team("room", ["ada", "bo", "cy", "di"]);
    let misspelt = json!({ "to": "bob", "text": "lex", "kind": "task" });
    agents[0].call("send", misspelt).refused("not_found");
    for _ in 0..5 {
        let id = assign(&agents[0], "*", "lex");
        declined(agents[1].call("accept", about(id)), "not_allowed").says("next_task");
        let mut taken = at_once(&agents, |_, agent| take(agent)["id"].clone());
        taken.retain(|id| !id.is_null());
        assert_eq!(taken, [id]);
    }
}

#[test]
fn a_dead_workers_task_is_back_at_once_and_its_token_fails() {
    let (scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let id = assign(&ada, "*", "lex");
    let old = take(&bo);
    bo.kill();
    assert_eq!(state_of(&ada, id), "pending");
    let bo = join(&scratch, "room", "bo");
    declined(ack(&bo, &old, "succeeded"), "lease_lost");

    let new = take(&bo);
    assert_eq!(new["attempts"], 2);
    declined(ack(&bo, &old, "succeeded"), "lease_lost");
    declined(ack(&cy, &new, "succeeded"), "lease_lost");
    ack(&bo, &new, "succeeded").has("ok", true);
}

#[test]
fn a_task_that_a_dead_worker_had_started_is_for_review_and_can_be_reassigned() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let id = assign(&ada, "bo", "migrate");
    ack(&bo, &take(&bo), "started").has("ok", true);
    bo.kill();
    assert_eq!(state_of(&ada, id), "needs_review");
    assert!(results(&ada)[0].as_str().unwrap().contains("needs_review"));

    ada.call("retry", with(about(id), json!({ "recipient": "bo", "to": "cy" }))).has("ok", true);
    assert_eq!(each(&inbox(&cy), "reply_to"), json!([id]));
    assert_eq!(take(&cy)["id"], id);
}

#[test]
fn a_task_that_keeps_killing_its_workers_is_a_dead_letter() {
    let (scratch, [ada]) = team("room", ["ada"]);
    let id = assign(&ada, "*", "poison");
    for attempt in 1..=5 {
        assert_eq!(take(&join(&scratch, "room", "bo"))["attempts"], attempt);
    }
    assert_eq!((take(&ada), state_of(&ada, id)), (Value::Null, json!("dead_letter")));
    assert!(results(&ada)[0].as_str().unwrap().contains("dead_letter"));
    ada.call("retry", about(id)).has("ok", true);
    assert_eq!(take(&ada)["id"], id);
}

#[test]
fn a_failed_ack_retry_or_cancel_gives_its_reason_and_the_true_state() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let id = assign(&ada, "bo", "lex");
    let task = take(&bo);
    for token in [json!("f".repeat(32)), json!("garbled"), Value::Null] {
        let forged = with(task.clone(), json!({ "lease_token": token }));
        declined(ack(&bo, &forged, "succeeded"), "lease_lost").has("state", "leased");
    }
    declined(ada.call("retry", about(id)), "wrong_state").has("state", "leased");
    declined(cy.call("cancel", about(id)), "not_allowed");
    declined(ada.call("cancel", with(about(id), json!({ "recipient": "cy" }))), "not_found");
    ack(&bo, &task, "succeeded").has("ok", true);
    declined(ack(&bo, &task, "failed"), "wrong_state").has("state", "succeeded");
    declined(ada.call("cancel", about(id)), "wrong_state").has("state", "succeeded");
}

#[test]
fn the_taker_of_a_cancelled_task_is_told_and_cannot_complete_it() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let id = assign(&ada, "*", "lex");
    let task = take(&bo);
    ada.call("cancel", about(id)).has("state", "cancelled");
    assert_eq!(results(&bo), json!([format!("task #{id} cancelled")]));
    declined(ack(&bo, &task, "succeeded"), "wrong_state").has("state", "cancelled");
}

#[test]
fn only_the_listed_senders_send_tasks_and_control_messages() {
    let scratch = Scratch::new();
    let [ada, bo] = ["ada", "bo"].map(|name| {
        Agent::start(server(&scratch, "room", name).env("AGENT_LEASE_TASK_SENDERS", "cy, ada"))
    });
    for kind in ["task", "control"] {
        let message = json!({ "to": "*", "text": "stop", "kind": kind });
        ada.call("send", message.clone()).ok();
        bo.call("send", message).refused("not_allowed");
    }
    tell(&bo, "ada", "chat is free");
}

#[test]
fn the_waiting_tasks_of_a_limited_agent_go_to_its_first_available_fallback() {
    let scratch = Scratch::new();
    let [ada, bo, cy] = ["ada", "bo", "cy"].map(|name| {
        Agent::start(server(&scratch, "room", name).env("AGENT_LEASE_FALLBACKS", "bo=gone,cy,ada"))
    });
    let [_, waiting] = ["lex", "parse"].map(|text| assign(&ada, "bo", text));
    let (under_way, from_the_fallback) = (take(&bo), assign(&cy, "bo", "emit"));
    bo.call("report_limit", json!({ "reason": "quota" })).has("limited_minutes", 60);

    assert_eq!(json!([take(&cy)["id"], take(&cy)]), json!([waiting, null]));
    assert_eq!(results(&ada), json!([format!("task #{waiting} moved from bo to cy")]));
    ack(&bo, &under_way, "succeeded").has("ok", true);
    assert_eq!(take(&bo)["id"], from_the_fallback);
    let events = ada.call("history", json!({}))["events"].clone();
    assert_eq!(each(&events, "action"), json!(["failover", "limit"]));
}

#[test]
fn a_message_that_is_no_task_cannot_be_passed_on() {
    let (_scratch, [ada, bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let id = tell(&ada, "bo", "between us");
    declined(bo.call("retry", json!({ "message_id": id, "to": "cy" })), "wrong_state");
    assert_eq!(inbox(&cy), json!([]));
}

#[test]
fn the_recipient_hears_of_a_retry_and_a_cancellation_gives_no_old_error() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let id = assign(&ada, "bo", "lex");
    for step in ["retry", "cancel"] {
        bo.call("ack", with(report(&take(&bo), "failed"), json!({ "error": "no grammar" }))).ok();
        ada.call(step, about(id)).has("ok", true);
    }
    let messages = inbox(&bo);
    let told = items(&messages).iter().filter(|it| it["recipient"] == "bo");
    let retried = format!("task #{id} from ada is yours now: take it with next_task");
    let told: Value = told.map(|it| it["text"].clone()).collect();
    assert_eq!(told, json!(["lex", retried, format!("task #{id} cancelled")]));
}

#[test]
fn a_delay_is_not_dropped_when_a_waiting_task_is_passed_on() {
    let (_scratch, [ada, _bo, cy]) = team("room", ["ada", "bo", "cy"]);
    let pass_on = with(about(assign(&ada, "bo", "lex")), json!({ "to": "cy" }));
    let later = json!({ "not_before": jiff::Timestamp::now().as_second() + 600 });
    declined(ada.call("retry", with(pass_on.clone(), later)), "wrong_state");
    ada.call("retry", pass_on).has("ok", true);
    assert_eq!(take(&cy)["text"], "lex");
}

//! Waits for a task, a message or an output, across processes.

use super::*;

fn waiter(scratch: &Scratch) -> Wire {
    Wire::initialized(&mut server(scratch, "room,sessions", "bo"))
}

/// Starts a wait that is longer than a test's patience, so that only being woken passes.
fn start(wire: &mut Wire, tool: &str, arguments: Value) -> u64 {
    let id = wire.send_call(tool, arguments);
    pause(wire);
    id
}

/// A wait that times out, by when the server has taken up all that was sent before.
fn pause(wire: &mut Wire) -> Answer {
    wire.call("inbox", json!({ "since_id": 1_000_000, "wait_seconds": 0.1 }))
}

fn answer(wire: &mut Wire, id: u64) -> Answer {
    Answer::of(&wire.reply_to(id)["result"]).ok()
}

#[test]
fn next_task_waits_for_a_new_task_or_that_of_a_dying_worker() {
    let (scratch, [ada]) = team("room", ["ada"]);
    let mut bo = waiter(&scratch);
    bo.call("next_task", json!({ "wait_seconds": 0.05 })).ok().has("task", Value::Null);
    let wait = start(&mut bo, "next_task", json!({ "wait_seconds": 240 }));
    let id = assign(&ada, "bo", "lex");
    assert_eq!(answer(&mut bo, wait)["task"]["id"], id);

    let id = assign(&ada, "*", "parse");
    ada.call("next_task", json!({ "lease_seconds": 3600 })).ok();
    let wait = start(&mut bo, "next_task", json!({ "wait_seconds": 240 }));
    ada.kill();
    assert_eq!(answer(&mut bo, wait)["task"]["id"], id);
}

#[test]
fn inbox_waits_for_someone_elses_message() {
    let (scratch, [ada]) = team("room", ["ada"]);
    let mut bo = waiter(&scratch);
    let question = id_of(bo.call("send", json!({ "to": "ada", "text": "ready?" })));
    bo.call("inbox", json!({ "wait_seconds": 0.05 })).ok().has("last_id", question);
    let wait = start(&mut bo, "inbox", json!({ "wait_seconds": 240 }));
    tell(&ada, "bo", "yes");
    assert_eq!(each(&answer(&mut bo, wait)["messages"], "text"), json!(["ready?", "yes"]));
}

#[test]
fn a_cancelled_wait_takes_no_task() {
    let (scratch, [ada]) = team("room", ["ada"]);
    let mut bo = waiter(&scratch);
    let wait = start(&mut bo, "next_task", json!({ "wait_seconds": 240 }));
    bo.notify("notifications/cancelled", json!({ "requestId": wait }));
    pause(&mut bo).ok();
    let id = assign(&ada, "bo", "lex");
    pause(&mut bo).ok();
    assert_eq!(state_of(&ada, id), "pending");
}

#[test]
fn await_dependency_reports_progress_until_an_output_or_a_unit_is_there() {
    let (scratch, [ada]) = team("sessions", ["ada"]);
    let (mut bo, project) = (waiter(&scratch), Project::of(&ada));
    let on = |key| project.arguments(json!({ "dependency_key": key }));
    let meta = json!({ "progressToken": "p" });
    let call = json!({ "name": "await_dependency", "arguments": on("api"), "_meta": meta });
    let wait = bo.send("tools/call", call);
    project.declare(&ada, "w1", "api").ok();
    let progress = bo.receive();
    assert_eq!(progress["method"], "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "p");
    project.output(&ada, "api", json!({ "v": 1 })).ok();
    answer(&mut bo, wait).has("data", json!({ "v": 1 }));

    project.publish(&ada, &[unit("lex", &[])]).ok();
    project.claim(&ada, "lex", "w1").ok();
    let wait = start(&mut bo, "await_dependency", on("lex"));
    let done = json!({ "unit_id": "lex", "status": "completed", "result": { "tokens": 9 } });
    project.call(&ada, "update_work_status", done).ok();
    answer(&mut bo, wait).has("data", json!({ "tokens": 9 }));
}

#[test]
fn await_dependency_ends_when_it_is_cancelled_or_the_client_leaves() {
    let (scratch, [ada]) = team("sessions", ["ada"]);
    let mut bo = waiter(&scratch);
    let never = Project::of(&ada).arguments(json!({ "dependency_key": "never" }));
    // Only so many waits run at once, so a free place shows that one has ended.
    let ids: Vec<u64> = (0..70).map(|_| bo.send_call("await_dependency", &never)).collect();
    eventually("the waits fill the server", || pause(&mut bo).is_error);
    for id in ids {
        bo.notify("notifications/cancelled", json!({ "requestId": id }));
    }
    eventually("there is room again", || !pause(&mut bo).is_error);
    start(&mut bo, "await_dependency", never);
    assert_eq!(bo.hang_up(), Some(0));
}

//! What the common calls cost on a 300-line plan: request and answer lines together.
//!
//! `cargo test --test product wire_costs -- --nocapture` prints the figures.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_costs(what: &str, bytes: usize, most: usize) {
    println!("{what}: {bytes} bytes");
    assert!(bytes <= most, "{what} takes {bytes} bytes, more than {most}");
}

fn reader(scratch: &Scratch, name: &str) -> (Wire, String) {
    let mut wire = scratch.wire(name);
    let view = wire.call("read", json!({ "path": "plan.md" })).ok().view();
    wire.take_bytes();
    (wire, view)
}

fn edit(wire: &mut Wire, base: &str, edit: serde_json::Value) -> Answer {
    wire.call("edit", json!({ "path": "plan.md", "base": base, "edits": [edit] }))
}

#[test]
fn the_list_of_tools() {
    let scratch = Scratch::new();
    let mut ada = scratch.wire("ada");
    let list = ada.request("tools/list", json!({}));
    assert_costs("tools/list", ada.take_bytes(), 9000);
    let tools = list["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 15);
    assert!(tools.iter().all(|tool| tool["description"].as_str().unwrap().starts_with("Use ")));
}

#[test]
fn a_tick_and_an_unchanged_reread() {
    let scratch = Scratch::with("plan.md", plan(300));
    let (mut ada, base) = reader(&scratch, "ada");
    let view = edit(&mut ada, &base, tick(150)).ok().view();
    assert_costs("a tick", ada.take_bytes(), 700);
    ada.call("read", json!({ "path": "plan.md", "have": view })).ok().says("unchanged");
    assert_costs("an unchanged re-read", ada.take_bytes(), 400);
}

#[test]
fn a_real_conflict_is_finished_by_one_more_call() {
    let scratch = Scratch::with("plan.md", plan(300));
    let ((mut ada, adas), (mut bo, bos)) = (reader(&scratch, "ada"), reader(&scratch, "bo"));
    edit(&mut bo, &bos, json!({ "old": "task 150", "new": "task 150 (urgent)" })).ok();
    let refusal = edit(&mut ada, &adas, tick(150)).refused("merge_conflict").says("(urgent)");
    edit(&mut ada, &refusal.view(), tick(150)).ok();
    assert_costs("a conflict and its recovery", ada.take_bytes(), 2000);
    assert!(scratch.text("plan.md").contains("[x] task 150 (urgent)"));
}

#[test]
fn three_agents_tick_fifteen_boxes_without_a_refusal() {
    let scratch = Scratch::with("plan.md", plan(300));
    let readers = ["ada", "bo", "cy"].map(|name| std::sync::Mutex::new(reader(&scratch, name)));
    let costs = at_once(&readers, |who, reader| {
        let (wire, view) = &mut *reader.lock().unwrap();
        // Neighbouring lines, which a merge by git's rules would refuse.
        for round in 0..5 {
            *view = edit(wire, view, tick(100 + 3 * round + who)).ok().view();
        }
        wire.take_bytes()
    });
    assert_costs("15 ticks by three agents", costs.iter().sum(), 15 * 2000);
    assert_eq!(scratch.text("plan.md"), (100..115).fold(plan(300), |plan, n| ticked(&plan, n)));
}

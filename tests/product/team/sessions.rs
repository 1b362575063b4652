//! Sessions: their context, deltas, discoveries and outputs.

use super::*;

#[test]
fn a_session_is_shared_between_processes_and_outlives_them() {
    let (scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.info(&bo).ok().has("status", "planning").has("ttl", 24 * 3600 * 1000);
    project.call(&bo, "update_session_status", json!({ "status": "executing" })).ok();
    drop((ada, bo));
    let cy = join(&scratch, "sessions", "cy");
    project.info(&cy).has("status", "executing").has("worker_ids", json!(["w1", "w2"]));
    cy.call("get_session_stats", json!({})).has("active", 1);
}

#[test]
fn a_worker_gets_a_summary_and_expands_what_it_needs() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let file = |n| json!({ "file_path": format!("{n}.rs"), "content_summary": "long ".repeat(99) });
    let need = json!({ "requirement_id": "r", "description": "fast", "priority": "must_have" });
    let context = json!({
        "codebase_files": (0..20).map(file).collect::<Value>(), "requirements": [need],
        "constraints": ["no unsafe"],
    });
    let project = Project::with(&ada, context);
    let compact = project.context(&bo, "w1").ok().says("Port it").says("2.rs and 17 more");
    assert!(compact.text.len() < 600, "{}", compact.text);

    let expand = |section| {
        let answer = project.call(&bo, "expand_context_section", json!({ "section": section }));
        serde_json::from_str::<Value>(&answer.ok().text).unwrap()
    };
    assert_eq!(expand("codebase_files")[19]["file_path"], "19.rs");
    assert_eq!(expand("requirements")[0]["status"], "pending");
    assert_eq!(expand("constraints"), json!(["no unsafe"]));
    assert_eq!(expand("task_description"), "Port it");
    assert_eq!(expand("metadata")["files"], 20);
    assert_eq!(expand("metadata")["created_by"], "lead");
    assert_eq!(expand("shared_knowledge"), json!([]));
    project.discover(&ada, json!({ "data": { "n": 1 } })).ok();
    assert_eq!(each(&expand("shared_knowledge"), "data"), json!([{ "n": 1 }]));
}

#[test]
fn answers_have_the_shapes_of_shared_memory_mcp() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let created = ada.call("create_agentic_session", new_session());
    let project = Project(created.has("context_summary", "Port it...").str("session_id").into());
    project.publish(&ada, &[unit("lex", &[]), unit("parse", &["lex"])]).ok();
    project.claim(&ada, "lex", "w2").has("estimated_duration_minutes", 5);
    project.update(&ada, "lex", "completed").ok();
    project.claim(&ada, "parse", "w1").ok();
    let context =
        project.context(&ada, "w1").has("dependencies", json!(["lex"])).has("discoveries_since", 0);
    assert_eq!(context["worker_specific"]["assigned_units"], json!(["parse"]));
    assert!(context.str("shared_context_ref").starts_with("ref_"));

    let time: jiff::Timestamp = project.discover(&ada, json!({})).str("timestamp").parse().unwrap();
    let info = project.info(&ada).has("updated_at", time.as_millisecond());
    assert_eq!(info["discoveries"][0]["timestamp"], time.as_millisecond());
}

#[test]
fn a_delta_has_exactly_what_changed() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let (project, other) = (Project::of(&ada), Project::of(&ada));
    let mut version = json!(0);
    let mut news = || {
        let delta = project.delta(&bo, "w2", &version).ok();
        version = delta["version"].clone();
        json!([
            each(&delta["updated_work_units"], "unit_id"),
            each(&delta["added_discoveries"], "data"),
            delta["new_outputs"]["api"]["data"],
        ])
    };
    project.publish(&ada, &[unit("lex", &[]), unit("parse", &[])]).ok();
    project.discover(&ada, json!({ "data": { "n": 1 } })).ok();
    assert_eq!(news(), json!([["lex", "parse"], [{ "n": 1 }], null]));
    other.discover(&ada, json!({})).ok();
    assert_eq!(news(), json!([[], [], null]));

    project.claim(&ada, "parse", "w1").ok();
    project.update(&ada, "parse", "in_progress").ok();
    project.discover(&ada, json!({ "data": { "n": 2 } })).ok();
    project.declare(&ada, "w1", "api").ok();
    project.output(&ada, "api", json!({ "v": 1 })).ok();
    assert_eq!(news(), json!([["parse"], [{ "n": 2 }], { "v": 1 }]));
    project
        .call(
            &ada,
            "update_work_status",
            json!({
                "unit_id": "parse", "status": "in_progress", "result": { "percent": 50 },
            }),
        )
        .ok();
    assert_eq!(news(), json!([["parse"], [], null]));
    let time = project.delta(&bo, "w2", &json!(0))["timestamp"].clone();
    project.delta(&bo, "w2", &time).refused("invalid_argument");
}

#[test]
fn the_session_record_has_its_discoveries_and_outputs() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.discover(&ada, json!({ "data": { "n": 1 } })).ok();
    project.declare(&ada, "w1", "api").ok();
    (1..=2).for_each(|v| _ = project.output(&ada, "api", json!({ "v": v })).ok());
    let info = project.info(&bo).ok();
    assert_eq!(each(&info["discoveries"], "data"), json!([{ "n": 1 }]));
    let api = &info["outputs"]["api"];
    assert_eq!(json!([api["data"], api["version"]]), json!([{ "v": 2 }, 2]));
    bo.call("get_session_stats", json!({})).has("total_discoveries", 1);
}

#[test]
fn discoveries_made_at_once_have_versions_and_times_of_their_own() {
    let (_scratch, agents) = team("sessions", ["ada", "bo", "cy"]);
    let project = Project::of(&agents[0]);
    at_once(&agents, |_, agent| (0..10).for_each(|_| _ = project.discover(agent, json!({})).ok()));
    let since = |time: &Value| {
        project.call(&agents[0], "get_discoveries_since", json!({ "since_timestamp": time }))
    };
    let all = since(&json!(0)).has("count", 30)["discoveries"].clone();
    for (n, found) in items(&all).iter().enumerate() {
        let later = &items(&all)[n + 1..];
        since(&found["timestamp"]).has("discoveries", later);
        project.delta(&agents[0], "w2", &found["version"]).has("added_discoveries", later);
    }
}

#[test]
fn a_workers_context_has_its_outputs_and_the_new_discoveries_that_affect_it() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let project = Project::with(&ada, json!({ "worker_ids": ["w1", "w2", "w3"] }));
    project.declare(&ada, "w2", "api").ok();
    project.discover(&ada, json!({ "affects_workers": ["w2"] })).ok();
    for (member, count) in [("w2", 1), ("w3", 0), ("lead", 1)] {
        assert_eq!(items(&project.context(&ada, member)["discoveries"]).len(), count);
    }
    let context = project.context(&ada, "w2");
    assert_eq!(context["worker_specific"]["expected_outputs"], json!(["api"]));
    let since = json!({ "worker_id": "w2", "since_version": context["version"] });
    project.call(&ada, "get_worker_context", since).has("discoveries", json!([]));
}

#[test]
fn the_coordinator_declares_outputs_too_and_only_a_producer_replaces_one() {
    let (_scratch, [ada, bo]) = team("sessions", ["ada", "bo"]);
    let project = Project::of(&ada);
    project.output(&ada, "plan", json!({})).refused("not_found");
    project.declare(&ada, "lead", "plan").ok();
    project.declare(&bo, "w1", "plan").refused("not_allowed").has("producer_worker", "lead");
    project.output(&ada, "plan", json!({ "v": 1 })).ok();
    project.output(&bo, "plan", json!({ "v": 2 })).refused("not_allowed");
}

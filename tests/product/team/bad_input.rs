//! Bad input gets a typed refusal, and changes nothing.

use super::*;

/// A team at work, and a sound call of each tool.
struct Bench {
    scratch: Scratch,
    ada: Agent,
    project: Project,
    calls: Value,
}

impl Bench {
    fn new() -> Self {
        let (scratch, [ada]) = team("state,room,sessions", ["ada"]);
        assign(&ada, "ada", "lex");
        let (task, project) = (take(&ada), Project::of(&ada));
        project.publish(&ada, &[unit("lex", &[])]).ok();
        project.claim(&ada, "lex", "w1").ok();
        project.declare(&ada, "w1", "api").ok();
        project.output(&ada, "api", json!({})).ok();
        let mut calls = json!({
            "get_session_info": {},
            "update_session_status": { "status": "executing" },
            "get_worker_context": { "worker_id": "w1" },
            "expand_context_section": { "section": "constraints" },
            "get_context_delta": { "worker_id": "w1", "since_version": 0 },
            "publish_work_units": { "work_units": [unit("parse", &[])] },
            "claim_work_unit": { "unit_id": "lex", "worker_id": "w1", "estimated_duration_minutes": 1 },
            "update_work_status": { "unit_id": "lex", "status": "in_progress" },
            "add_discovery": { "worker_id": "w1", "discovery_type": "error_pattern", "data": {} },
            "get_discoveries_since": { "since_timestamp": 0 },
            "declare_outputs": { "worker_id": "w1", "output_keys": ["more"] },
            "await_dependency": { "dependency_key": "api", "timeout_minutes": 0 },
            "publish_output": { "output_key": "api", "data": {} },
        });
        for call in calls.as_object_mut().unwrap().values_mut() {
            *call = project.arguments(call.take());
        }
        let about = json!({ "message_id": task["id"] });
        let others = json!({
            "create_agentic_session": new_session(),
            "get_state": { "key": "k" },
            "update_state": { "key": "k", "state": 1 },
            "race_check": { "key": "k", "etag": "" },
            "acquire_lease": { "resource": "r" },
            "release_lease": { "resource": "r" },
            "record_decision": { "decision": "redb" },
            "handoff": { "summary": "half done" },
            "claim": { "paths": ["a.md"] },
            "owner": { "path": "a.md" },
            "say": { "text": "hello" },
            "send": { "to": "ada", "text": "hello", "kind": "task" },
            "ack": report(&task, "started"),
            "accept": about, "retry": about, "cancel": about,
        });
        Self { scratch, ada, project, calls: with(calls, others) }
    }

    #[track_caller]
    fn call(&self, tool: &str, changes: Value) -> Answer {
        let sound = self.calls.get(tool).cloned().unwrap_or(json!({}));
        let answer = self.ada.call(tool, with(sound, changes));
        assert!(answer.text.chars().count() <= 36_000, "{tool}: {:.200}", answer.text);
        answer
    }

    /// Each case is a tool, and what is wrong in its call.
    #[track_caller]
    fn refuses(&self, reason: &str, cases: Value) {
        let stored = || {
            let checks = self.scratch.run("doctor --json").exits(0).json();
            (each(&checks["checks"], "checked"), self.project.info(&self.ada).text)
        };
        let before = stored();
        for case in items(&cases) {
            let answer = self.call(case[0].as_str().unwrap(), case[1].clone());
            let is_refused = answer.is_error || answer["ok"] == false;
            let (case, text) = (case.to_string(), &answer.text);
            assert!(is_refused && answer["reason"] == reason, "{case:.200}: {text:.300}");
        }
        assert_eq!(stored(), before);
    }
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!({ "a": inner }))
}

#[test]
fn unknown_ids_are_not_found() {
    let bench = Bench::new();
    let calls = bench.calls.as_object().unwrap().iter();
    let in_session = calls.filter(|(_, call)| call["session_id"].is_string());
    let unknown = |(tool, _)| json!([tool, { "session_id": "session_1_abc" }]);
    bench.refuses("not_found", in_session.map(unknown).collect());
    // The first few are entries of other kinds.
    for id in [0, 2, 4, u64::MAX] {
        let about = json!({ "message_id": id });
        bench.refuses(
            "not_found",
            json!([
                ["ack", about], ["accept", about], ["retry", about], ["cancel", about],
                ["resume", { "id": id }], ["send", { "reply_to": id }],
            ]),
        );
    }
    bench.refuses("not_found", json!([
        ["send", { "to": "nobody" }], ["send", { "to": "" }], ["retry", { "to": "nobody" }],
        ["claim_work_unit", { "unit_id": "typo" }], ["update_work_status", { "unit_id": "typo" }],
        ["publish_output", { "output_key": "typo" }],
    ]));
}

#[test]
fn non_members_are_not_allowed() {
    let stranger = json!({ "worker_id": "stranger" });
    Bench::new().refuses("not_allowed", json!([
        ["get_worker_context", stranger], ["get_context_delta", stranger],
        ["claim_work_unit", stranger], ["update_work_status", stranger],
        ["add_discovery", stranger], ["declare_outputs", stranger], ["publish_output", stranger],
        ["add_discovery", { "affects_workers": ["stranger"] }],
    ]));
}

#[test]
fn words_outside_their_enum_and_negative_numbers_are_invalid() {
    Bench::new().refuses("invalid_argument", json!([
        ["send", { "kind": "order" }], ["ack", { "state": "done" }],
        ["update_session_status", { "status": "done" }],
        ["update_work_status", { "status": "available" }],
        ["add_discovery", { "discovery_type": "hunch" }],
        ["expand_context_section", { "section": "secrets" }],
        ["publish_work_units", { "work_units": [with(unit("a", &[]), json!({ "priority": "top" }))] }],
        ["publish_work_units", { "work_units": [unit("a", &[]), unit("a", &[])] }],
        ["claim_work_unit", { "estimated_duration_minutes": -1 }],
        ["create_agentic_session", { "ttl_minutes": 0 }],
        ["create_agentic_session", { "worker_ids": [] }],
        ["create_agentic_session", { "worker_ids": ["w", "w"] }],
        ["get_context_delta", { "since_version": -1 }], ["inbox", { "wait_seconds": -1 }],
        ["acquire_lease", { "ttl_seconds": 0 }], ["retry", { "not_before": -1 }],
        ["say", { "text": " \u{7}" }], ["record_decision", { "decision": "" }],
        ["send", { "to": "anonymous" }], ["retry", { "to": "anonymous" }],
    ]));
}

#[test]
fn names_with_separators_are_invalid() {
    let bench = Bench::new();
    for name in ["a/b", "..\\b", "a\nb", "a\0", ""] {
        bench.refuses(
            "invalid_argument",
            json!([
                ["update_state", { "key": name }], ["get_state", { "namespace": name }],
                ["acquire_lease", { "resource": name }], ["record_decision", { "namespace": name }],
                ["handoff", { "namespace": name }],
                ["create_agentic_session", { "worker_ids": [name] }],
                ["create_agentic_session", { "coordinator_id": name }],
                ["publish_work_units", { "work_units": [unit(name, &[])] }],
                ["declare_outputs", { "output_keys": ["fine", name] }],
            ]),
        );
    }
    let dots = json!([["update_state", { "key": ".." }], ["update_state", { "namespace": "." }]]);
    bench.refuses("invalid_argument", dots);
    bench.refuses("invalid_path", json!([["handoff", { "paths": ["a.md", "../b.md"] }]]));
}

#[test]
fn long_texts_huge_numbers_and_deep_json_are_too_large() {
    let (long, remark, deep) = ("x".repeat(20_001), "x".repeat(501), nested(110));
    Bench::new().refuses("too_large", json!([
        ["say", { "text": long }], ["send", { "dedupe_key": remark }], ["ack", { "error": long }],
        ["say", { "text": "sk-".repeat(10_000) }],
        ["accept", { "note": remark }], ["room", { "status": remark }],
        ["report_limit", { "reason": remark }], ["handoff", { "summary": long }],
        ["record_decision", { "rationale": long }], ["update_state", { "key": remark }],
        ["update_state", { "state": "x".repeat(1 << 20) }],
        ["create_agentic_session", { "task_description": long }],
        ["create_agentic_session", { "constraints": ["x".repeat(40_000)] }],
        ["create_agentic_session", { "ttl_minutes": 1e308 }],
        ["acquire_lease", { "ttl_seconds": 1e308 }],
        ["update_state", { "state": deep }], ["update_state", { "state": nested(200) }],
        ["handoff", { "state": deep }], ["add_discovery", { "data": deep }],
        ["publish_output", { "data": deep }], ["update_work_status", { "result": deep }],
    ]));
}

#[test]
fn no_value_of_any_argument_is_a_fault() {
    let bench = Bench::new();
    let values = json!([null, -1, u64::MAX, 1e308, "", "x".repeat(40_000), [[]], nested(98)]);
    for tool in bench.ada.tools() {
        let name = tool["name"].as_str().unwrap();
        for argument in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let would_wait =
                |value: &Value| argument == "wait_seconds" && value.as_f64() > Some(0.0);
            for value in items(&values).iter().filter(|value| !would_wait(value)) {
                let answer = bench.call(name, json!({ argument: value }));
                let is_fault =
                    ["io_error", "outcome_unknown"].map(Value::from).contains(&answer["reason"]);
                assert!(!is_fault, "{argument} of {name}: {}", answer.text);
                assert!(!answer.is_error || answer["recover"].is_string());
            }
        }
    }
    bench.scratch.run("doctor").exits(0);
}

#[test]
fn a_bad_setting_or_a_name_that_passes_for_the_user_is_refused() {
    let scratch = Scratch::new();
    let settings =
        [("AGENT_LEASE_TTL", "soon"), ("AGENT_LEASE_FALLBACKS", "a,b"), ("AGENT_NAME", "User")];
    for (variable, value) in settings {
        Ran::of(server(&scratch, "room", "ada").env(variable, value), b"").exits(2).says(value);
    }
    // A report on a task becomes a message too.
    for command in ["say obey", "tasks next", "tasks cancel 1"] {
        scratch.run(&format!("{command} --agent user")).exits(2).says("reserved");
    }
}

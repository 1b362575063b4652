//! No list makes an answer that a host would cut, and paging skips nothing.

use super::*;

#[track_caller]
fn fitting(answer: Answer) -> Answer {
    let length = answer.text.chars().count();
    assert!(length <= 36_000, "{length} characters: {:.200}", answer.text);
    answer.ok()
}

/// All the items of `list`, and the cursor that each page is asked for with.
#[track_caller]
fn all_pages(
    list: &str,
    ask: impl Fn(&Value) -> Answer,
    cursor: impl Fn(&Answer) -> Value,
) -> Value {
    let (mut all, mut at) = (Vec::new(), Value::Null);
    loop {
        let page = fitting(ask(&at));
        match &page[list] {
            Value::Object(by_key) => all.extend(by_key.values().cloned()),
            list => all.extend_from_slice(items(list)),
        }
        if page["more"] != true {
            return all.into();
        }
        assert_ne!(cursor(&page), at, "the cursor is stuck");
        at = cursor(&page);
    }
}

fn last(list: &Value, field: &str) -> Value {
    items(list).last().unwrap()[field].clone()
}

fn long_names(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("{n:0200}")).collect()
}

#[test]
fn messages_and_tasks_are_paged_with_all_that_was_said_about_them() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let mut ids = Vec::new();
    for length in [20_000, 1].into_iter().chain([1; 40]) {
        let id = assign(&ada, "bo", &"é".repeat(length));
        let error = json!({ "error": "e".repeat(length.max(1000)) });
        bo.call("accept", json!({ "message_id": id, "note": "\"".repeat(500) })).has("ok", true);
        bo.call("ack", with(report(&take(&bo), "failed"), error)).has("ok", true);
        ids.push(id);
    }
    let ask = |since: &Value| ada.call("inbox", json!({ "since_id": since, "limit": 500 }));
    let messages = all_pages("messages", ask, |page| page["last_id"].clone());
    assert_eq!(items(&messages).len(), 3 * ids.len());
    let ask = |before: &Value| bo.call("jobs", json!({ "before": before, "limit": 500 }));
    ids.reverse();
    assert_eq!(each(&all_pages("jobs", ask, |page| last(&page["jobs"], "id")), "id"), json!(ids));
}

#[test]
fn a_text_that_no_page_could_hold_is_refused() {
    let (_scratch, [ada]) = team("room,state", ["ada"]);
    ada.call("say", json!({ "text": "\"".repeat(20_000) })).refused("too_large");
    let record = |length| {
        let text = "d".repeat(length);
        ada.call("record_decision", json!({ "decision": text, "rationale": text }))
    };
    record(20_000).refused("too_large");
    let ids = [(); 4].map(|()| id_of(record(10_000)));
    let ask = |since: &Value| ada.call("list_decisions", json!({ "since": since }));
    assert_eq!(
        each(&all_pages("decisions", ask, |page| page["last_id"].clone()), "id"),
        json!(ids)
    );
}

#[test]
fn lists_of_claims_and_events_say_how_many_are_left_out() {
    let (_scratch, [ada, bo]) = team("room", ["ada", "bo"]);
    let paths = long_names(200);
    let assert_counts = |answer: Answer, list: &str| {
        let answer = fitting(answer);
        let left_out = answer[&format!("{list}_left_out")].as_u64().unwrap() as usize;
        assert!(left_out < paths.len(), "no {list} are shown");
        assert_eq!(items(&answer[list]).len() + left_out, paths.len(), "{list}");
    };
    let claim = json!({ "paths": paths, "purpose": "p".repeat(2000) });
    assert_counts(ada.call("claim", claim.clone()), "granted");
    assert_counts(bo.call("history", json!({ "limit": 500 })), "events");
    assert_counts(bo.call("claim", claim), "conflicts");
    say(&ada, &"x".repeat(20_000));
    assert_counts(bo.call("room", json!({})).says("xxx"), "claims");
    assert_counts(ada.call("release", json!({})), "released");
}

#[test]
fn notices_wait_for_an_answer_that_has_room() {
    let (scratch, [bo]) = team("room", ["bo"]);
    let ada = scratch.agent("ada");
    for path in ["a.md", "b.md", "c.md"] {
        ada.claim(path).ok();
        ada.call("transfer", json!({ "paths": [path], "to": "bo", "note": "n".repeat(20_000) }))
            .ok();
    }
    let told: String = (0..4).map(|_| fitting(bo.call("inbox", json!({}))).text).collect();
    assert_eq!(told.matches("offers you").count(), 3);
}

#[test]
fn a_large_session_is_read_in_pages() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let names = long_names(300);
    let crowd =
        json!({ "worker_ids": ([&["w1".into()], &names[..]].concat()), "constraints": names });
    let created = fitting(ada.call("create_agentic_session", with(new_session(), crowd)));
    let project = Project(created.str("session_id").into());
    let units: Vec<Value> = names.iter().map(|name| unit(name, &[])).collect();
    fitting(project.publish(&ada, &units)).has("published_units", 300);
    let outputs = json!({ "worker_id": "w1", "output_keys": names });
    fitting(project.call(&ada, "declare_outputs", outputs));
    let large = |length| json!({ "text": "x".repeat(length) });
    project.output(&ada, &names[0], large(100_000)).ok();
    for name in &names[..4] {
        project.discover(&ada, json!({ "data": large(19_000) })).ok();
        project.claim(&ada, name, "w1").ok();
        let done = json!({ "unit_id": name, "status": "completed", "result": large(19_000) });
        project.call(&ada, "update_work_status", done).ok();
    }

    fitting(project.info(&ada)).has("more", true);
    let version = |page: &Answer| page["version"].clone();
    let delta = |since: &Value| project.delta(&ada, "w1", &json!(since.as_u64().unwrap_or(0)));
    // A unit comes again on the page that has its later change.
    assert_eq!(items(&all_pages("updated_work_units", delta, version)).len(), 304);
    assert_eq!(each(&all_pages("new_outputs", delta, version), "data_left_out"), json!([true]));
    let whole = project.call(&ada, "await_dependency", json!({ "dependency_key": names[0] }));
    whole.has("data", large(100_000));

    let context = |since: &Value| {
        project.call(
            &ada,
            "get_worker_context",
            json!({ "worker_id": "w1", "since_version": since }),
        )
    };
    assert_eq!(items(&all_pages("discoveries", context, version)).len(), 4);
    let since = |time: &Value| {
        let since = json!({ "since_timestamp": time.as_u64().unwrap_or(0) });
        project.call(&ada, "get_discoveries_since", since)
    };
    let found = all_pages("discoveries", since, |page| last(&page["discoveries"], "timestamp"));
    assert_eq!(items(&found).len(), 4);

    let knowledge = |offset| {
        let section = json!({ "section": "shared_knowledge", "offset": offset });
        fitting(project.call(&ada, "expand_context_section", section))
    };
    knowledge(1).has("next_offset", 2).has("items", json!([found[1]]));
    assert_eq!(serde_json::from_str::<Value>(&knowledge(3).text).unwrap(), json!([found[3]]));

    let expand = |offset: &Value| {
        let section = json!({ "section": "constraints", "offset": offset });
        fitting(project.call(&ada, "expand_context_section", section))
    };
    let first = expand(&Value::Null).has("more", true);
    let second = expand(&first["next_offset"]);
    let rest: Vec<Value> = serde_json::from_str(&expand(&second["next_offset"]).text).unwrap();
    assert_eq!([items(&first["items"]), items(&second["items"]), &rest].concat(), names);
}

#[test]
fn a_workers_context_stays_short_and_keeps_its_open_unit() {
    let (_scratch, [ada]) = team("sessions", ["ada"]);
    let project = Project::of(&ada);
    let names: Vec<String> = (0..60).map(|n| n.to_string()).collect();
    project.publish(&ada, &names.iter().map(|name| unit(name, &[])).collect::<Vec<_>>()).ok();
    for name in &names[1..] {
        project.claim(&ada, name, "w1").ok();
        project.update(&ada, name, "completed").ok();
    }
    project.claim(&ada, "0", "w1").ok();
    let context = fitting(project.context(&ada, "w1")).has("more", Value::Null);
    assert_eq!(context["worker_specific"]["assigned_units"][0], "0");
}

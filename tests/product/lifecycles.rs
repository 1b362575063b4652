//! The MCP session itself, for clients with `initialize` and for stateless ones.

use rmcp::model::{ReadResourceRequestParams, SubscriptionFilter};
use serde_json::{Value, json};

use crate::support::*;

const BOTH: [Lifecycle; 2] = [Lifecycle::Initialize, Lifecycle::Stateless];

fn server(scratch: &Scratch, lifecycle: Lifecycle) -> Agent {
    Agent::with(&mut scratch.command(&["mcp"]), lifecycle)
}

fn uri(scratch: &Scratch, path: &str) -> String {
    format!("file://{}/{path}", scratch.root.display())
}

#[test]
fn each_lifecycle_gets_instructions_and_completes_the_loop() {
    for lifecycle in BOTH {
        let scratch = Scratch::with("notes.md", "one\n");
        let ada = server(&scratch, lifecycle);
        let instructions = ada.client.peer_info().unwrap().instructions.clone().unwrap();
        assert!(["read", "view", "base", "stale_view"].iter().all(|it| instructions.contains(it)));
        assert!(instructions.len() < 1000);

        let base = ada.view("notes.md");
        scratch.write("notes.md", "one\ntwo\n");
        let base = ada.commit("notes.md", &base, "1\n").refused("stale_view").view();
        ada.commit("notes.md", &base, "1\ntwo\n").ok();
        assert_eq!(scratch.text("notes.md"), "1\ntwo\n");
    }
}

#[test]
fn annotations_tell_the_truth() {
    let scratch = Scratch::new();
    let tools = Agent::start(&mut scratch.command(&["mcp", "--tools", "all"])).tools();
    let hinted = |hint: &str, value: bool| {
        let tools = tools.iter().filter(|tool| tool["annotations"][hint] == value);
        tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let reading = "read gate wait status history swg_read swg_gate swg_status get_state race_check \
                   list_decisions list_handoffs owner inbox jobs get_session_info get_worker_context \
                   expand_context_section get_context_delta get_discoveries_since await_dependency \
                   get_session_stats";
    assert_eq!(hinted("readOnlyHint", true), reading);
    assert_eq!(
        hinted("destructiveHint", true),
        "edit commit publish restore changes swg_write swg_write_cas"
    );
    assert_eq!(hinted("openWorldHint", false).split(' ').count(), tools.len());
}

#[test]
fn a_client_may_discover_and_leave() {
    let scratch = Scratch::new();
    let mut wire = Wire::open(&mut scratch.command(&["mcp"]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let found = wire.request("server/discover", json!({ "_meta": meta }));
    assert!(found["result"]["capabilities"]["tools"].is_object(), "{found}");
    assert_eq!(wire.hang_up(), Some(0));
    assert!(!scratch.has(".writefence"));
}

#[test]
fn a_second_server_under_one_name_gets_a_suffix_and_is_told() {
    let scratch = Scratch::new();
    let [first, second] = scratch.agents(["ada", "ada"]);
    first.status().has("me", "ada");
    let status = second.status().notifies("renamed");
    assert!(status.str("me").starts_with("ada") && status["me"] != "ada");
}

#[test]
fn files_are_resources() {
    for lifecycle in BOTH {
        let scratch = Scratch::new();
        scratch.write("../private.md", "private\n");
        let ada = server(&scratch, lifecycle);
        ada.create("my plan.md", "one\n").ok();
        let listed = json!(block_on(ada.client.list_all_resources()).unwrap());
        assert_eq!(each(&listed, "uri"), json!([uri(&scratch, "my%20plan.md")]));
        assert_eq!(block_on(ada.client.list_all_resource_templates()).unwrap().len(), 1);

        let read = |path| {
            block_on(ada.client.read_resource(ReadResourceRequestParams::new(uri(&scratch, path))))
        };
        assert_eq!(json!(read("my%20plan.md").unwrap())["contents"][0]["text"], "one\n");
        assert!(read("missing.md").is_err() && read("../private.md").is_err());
    }
}

#[test]
#[expect(deprecated, reason = "clients with `initialize` still subscribe this way")]
fn a_subscriber_hears_of_commits_and_outside_edits() {
    let scratch = Scratch::with("plan.md", "one\n");
    let (ada, plan) = (server(&scratch, Lifecycle::Initialize), uri(&scratch, "plan.md"));
    let request = json!({ "uri": plan });
    block_on(ada.client.subscribe(serde_json::from_value(request.clone()).unwrap())).unwrap();
    let heard = || std::mem::take(&mut *ada.updates.0.lock().unwrap()).contains(&plan);

    scratch.agent("bo").rewrite("plan.md", "two\n");
    eventually("the commit is announced", heard);
    scratch.save("plan.md", "three\n");
    eventually("the outside edit is announced", heard);
    block_on(ada.client.unsubscribe(serde_json::from_value(request).unwrap())).unwrap();
}

#[test]
fn a_stateless_listener_hears_of_commits_and_outside_edits() {
    let scratch = Scratch::with("plan.md", "one\n");
    let (ada, plan) = (server(&scratch, Lifecycle::Stateless), uri(&scratch, "plan.md"));
    let mut filter = SubscriptionFilter::new();
    filter.resource_subscriptions = Some(vec![plan.clone()]);
    let mut listening = block_on(ada.client.listen(filter)).unwrap();
    let mut heard = || -> Value { json!(block_on(listening.next()).unwrap()) };

    // At once: a change right after the acknowledgement must not be missed.
    scratch.save("plan.md", "two\n");
    assert_eq!(heard()["params"]["uri"], plan);
    scratch.agent("bo").rewrite("plan.md", "three\n");
    assert_eq!(heard()["params"]["uri"], plan);
    block_on(listening.cancel()).unwrap();
}

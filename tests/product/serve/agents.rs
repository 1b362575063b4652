//! Who an HTTP client is, what it can do, and how long it holds what it claims.

use std::io::{BufRead, BufReader};

use rmcp::model::SubscriptionFilter;

use super::*;

#[test]
fn remote_and_local_agents_are_kept_from_overwriting_each_other() {
    for lifecycle in BOTH {
        let scratch = Scratch::with("plan.md", plan(3));
        let server = Server::with_tokens(&scratch, "");
        let (ada, local) = (server.agent("ada", lifecycle), scratch.agent("local"));
        let (adas, locals) = (ada.view("plan.md"), local.view("plan.md"));
        local.edit("plan.md", &locals, tick(1)).ok();

        let refusal = ada.commit("plan.md", &adas, "mine\n").refused("stale_view");
        ada.edit("plan.md", &refusal.has("changed_by", json!(["local"])).view(), tick(2)).ok();
        assert_eq!(scratch.text("plan.md"), ticked(&ticked(&plan(3), 1), 2));
        assert_eq!(local.history("plan.md")[0]["agent"], "ada");
        local.status().has("agents", json!(["ada", "local"]));
        ada.read("../tokens").refused("invalid_path");
    }
}

#[test]
fn every_toolset_is_served_under_the_tokens_name() {
    let scratch = Scratch::new();
    let server = Server::with_tokens(&scratch, "--tools all");
    let (ada, bo) = (server.agent("ada", Initialize), server.agent("bo", Stateless));
    assert_eq!(ada.tools(), Agent::start(&mut scratch.command(&["mcp", "--tools", "all"])).tools());

    ada.create("plan.md", "one\n").ok();
    bo.call("swg_read", json!({ "path": "plan.md" })).ok().says("one");
    ada.call("update_state", json!({ "key": "phase", "state": 1 })).ok();
    bo.call("get_state", json!({ "key": "phase" })).has("updated_by", "ada");
    ada.call("send", json!({ "to": "bo", "text": "review it" })).ok();
    bo.call("inbox", json!({})).ok().says("review it");

    let team = json!({ "coordinator_id": "ada", "worker_ids": ["bo"], "task_description": "Port" });
    let id = ada.call("create_agentic_session", team).ok()["session_id"].clone();
    let unit = json!({ "unit_id": "lex", "type": "code", "description": "Lex", "priority": "low" });
    ada.call("publish_work_units", json!({ "session_id": id, "work_units": [unit] })).ok();
    let bid = json!({
        "session_id": id, "unit_id": "lex", "worker_id": "bo", "estimated_duration_minutes": 5,
    });
    bo.call("claim_work_unit", bid).ok();
    let done = json!({ "session_id": id, "unit_id": "lex", "status": "completed" });
    assert!(ada.call("update_work_status", done.clone()).is_error);
    bo.call("update_work_status", done).ok();
}

#[test]
fn a_tokens_claim_outlives_its_session_and_the_server() {
    let scratch = Scratch::with("plan.md", "one\n");
    let (mut server, local) = (Server::with_tokens(&scratch, ""), scratch.agent("local"));
    let ada = server.agent("ada", Initialize);
    ada.claim("plan.md").ok();
    let base = ada.view("plan.md");
    block_on(ada.client.cancel()).unwrap();
    server.signal(Signal::KILL);
    server.ended();
    local.claim("plan.md").refused("other_holder").has("held_by", "ada");

    let servers = [(); 2].map(|()| Server::with_tokens(&scratch, ""));
    let [here, there] = servers.each_ref().map(|server| server.agent("ada", Stateless));
    here.commit("plan.md", &base, "two\n").ok();
    there.call("release", json!({})).has("released", json!(["plan.md"]));
    local.claim("plan.md").ok();
}

#[test]
fn a_tokens_claim_ends_at_its_deadline_and_fences_its_holder() {
    let scratch = Scratch::with("plan.md", "one\n");
    let server = Server::with_tokens(&scratch, "");
    let [ada, bo] = ["ada", "bo"].map(|name| server.agent(name, Stateless));
    let base = ada.view("plan.md");
    ada.call("claim", json!({ "paths": ["plan.md"], "ttl_seconds": 0.2 })).ok();
    bo.call("claim", json!({ "paths": ["plan.md"], "wait_seconds": 50 })).ok();
    bo.call("release", json!({})).ok();
    ada.commit("plan.md", &base, "late\n").refused("stale_read_generation").notifies("claim_lost");
}

#[test]
fn without_tokens_each_session_is_an_agent_that_ends_with_it() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "");
    let [first, second] = [(); 2].map(|()| server.visitor(Initialize));
    first.claim("plan.md").ok();
    second.claim("plan.md").refused("other_holder").has("held_by", first.status().str("me"));
    block_on(first.client.cancel()).unwrap();
    second.call("claim", json!({ "paths": ["plan.md"], "wait_seconds": 50 })).ok();

    drop(server);
    let claim = json!({ "paths": ["plan.md"], "wait_seconds": 50 });
    scratch.agent("local").call("claim", claim).ok();
}

#[test]
fn without_a_token_or_a_session_writes_are_guarded_but_nothing_can_be_held() {
    let scratch = Scratch::with("plan.md", "one\n");
    let server = Server::start(&scratch, "");
    let nobody = server.visitor(Stateless);
    let base = nobody.view("plan.md");
    nobody.commit("plan.md", &base, "two\n").ok();
    nobody.commit("plan.md", &base, "2\n").refused("stale_view");
    nobody.claim("plan.md").refused("invalid_argument").says("--tokens");
}

#[test]
#[expect(deprecated, reason = "clients with `initialize` still subscribe this way")]
fn waits_and_subscriptions_hear_of_a_local_change() {
    let scratch = Scratch::with("plan.md", "one\n");
    let server = Server::with_tokens(&scratch, "");
    let waiting = begin_wait(&server, "cy");
    server.await_in_flight(1);
    let (ada, bo) = (server.agent("ada", Initialize), server.agent("bo", Stateless));
    let uri = format!("file://{}/plan.md", scratch.root.display());
    block_on(ada.client.subscribe(serde_json::from_value(json!({ "uri": uri })).unwrap())).unwrap();
    let mut filter = SubscriptionFilter::new();
    filter.resource_subscriptions = Some(vec![uri.clone()]);
    let mut listening = block_on(bo.client.listen(filter)).unwrap();

    scratch.save("plan.md", "two\n");
    Response::on(waiting).answer().ok().says("two");
    assert_eq!(json!(block_on(listening.next()).unwrap())["params"]["uri"], uri);
    eventually("the subscriber is told", || ada.updates.0.lock().unwrap().contains(&uri));
}

#[test]
fn a_claim_is_handed_to_a_token_and_a_repeated_request_lands_once() {
    let scratch = Scratch::with("log.md", "");
    let (server, local) = (Server::with_tokens(&scratch, ""), scratch.agent("local"));
    let ada = server.agent("ada", Stateless);
    local.claim("log.md").ok();
    local.call("transfer", json!({ "paths": ["log.md"], "to": "ada" })).ok();
    ada.status().notifies("offered");
    let append = json!({ "path": "log.md", "edits": [{ "append": "done" }], "request_id": "r1" });
    ada.call("edit", append.clone()).ok();
    drop(server);
    Server::with_tokens(&scratch, "").call("edit", append).by("ada").send().answer().ok();
    assert_eq!(scratch.text("log.md"), "done\n");
}

#[test]
fn a_request_id_is_answered_in_another_checkout_only_for_shared_files() {
    let main = Scratch::with("writefence.toml", "shared = [\"plan.md\"]\n");
    main.commit_all();
    main.git("worktree add -q ../side").exits(0);
    let side = main.at("side");
    let [first, second] = [&main, &side].map(|root| Server::with_tokens(root, ""));
    let append = |server: &Server, path: &str| {
        let edit = json!({ "path": path, "edits": [{ "append": "done" }], "request_id": path });
        server.call("edit", edit).by("ada").send().answer()
    };
    append(&first, "plan.md").ok();
    append(&second, "plan.md").ok();
    assert_eq!(side.run("read plan.md --raw").exits(0).out, "done\n");

    append(&second, "own.txt").ok();
    append(&second, "own.txt").ok();
    append(&first, "own.txt").refused("invalid_argument").says("another checkout");
    assert!(side.text("own.txt") == "done\n" && !main.has("own.txt"));
}

#[test]
fn a_session_keeps_the_answer_for_a_client_that_lost_its_connection() {
    let scratch = Scratch::with("plan.md", "one\n");
    let server = Server::with_tokens(&scratch, "");
    let session = server.initialize().by("ada").send().session();
    let view = server.call("read", json!({ "path": "plan.md" })).by("ada").send().answer().view();
    let wait = json!({ "name": "wait", "arguments": { "views": views("plan.md", &view) } });
    let first_event =
        BufReader::new(server.in_session(&session, "tools/call", wait).by("ada").begin())
            .lines()
            .find_map(|line| Some(line.unwrap().strip_prefix("id: ")?.to_owned()));

    scratch.save("plan.md", "two\n");
    let again = server.get("/mcp").with("mcp-session-id", &session).by("ada");
    again.with("last-event-id", first_event.unwrap()).send().answer().ok().says("two");
}

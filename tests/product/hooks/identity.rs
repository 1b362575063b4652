//! One agent is one identity across its hooks, its MCP calls and its commands.

use serde_json::json;

use super::*;

const WITH_SUBAGENTS: [Host; 2] = [Host::Claude, Host::Codex];

fn served(scratch: &Scratch, host: Host) -> Session {
    let session = scratch.session(host);
    session.serve("");
    session
}

#[track_caller]
fn claim(session: &Session, path: &str) {
    session.mcp("claim", json!({ "paths": [path], "purpose": "reworking it" })).ok();
}

#[test]
fn a_claim_through_any_door_blocks_the_others_and_never_its_holder() {
    on_each_host(|host| {
        let scratch = with_plan();
        let (ada, bo) = (served(&scratch, host), served(&scratch, host));
        claim(&ada, "plan.md");
        bo.shell("writefence claim b.md").ok();

        let name = ada.name();
        assert!(name.starts_with(host.word()) && name != bo.name(), "{name}");
        let status = ada.mcp("status", json!({})).has("me", name.as_str());
        assert_eq!(status["agents"].as_array().unwrap().len(), 2, "{status:?}");
        bo.edit("plan.md", "alpha", "one").denied("other_holder").says(&name).says("reworking it");
        ada.edit("plan.md", "alpha", "first").silent();
        ada.shell("writefence edit plan.md --append last").ok();
        ada.mcp("commit", json!({ "path": "b.md", "content": "b\n" })).refused("other_holder");
        bo.mcp("commit", json!({ "path": "b.md", "content": "b\n" })).ok();
        bo.write("b.md", "c\n").silent();
    });
}

#[test]
fn what_is_read_or_written_through_one_door_is_known_at_the_others() {
    on_each_host(|host| {
        let scratch = with_plan();
        let (ada, bo) = (served(&scratch, host), scratch.session(host));
        ada.mcp("read", json!({ "path": "plan.md" })).ok();
        ada.write("plan.md", MINE).silent();
        bo.shell("writefence read plan.md").ok();
        bo.write("plan.md", BOTH).silent();

        // A native read makes the peer's line known, so a text without it is a revert.
        ada.read("plan.md");
        let base = ada.mcp("read", json!({ "path": "plan.md" })).view();
        let commit =
            |text| ada.mcp("commit", json!({ "path": "plan.md", "base": base, "content": text }));
        commit(MINE).refused("reverts_peer");
        commit(THEIRS).ok();
        ada.write("plan.md", BOTH).silent();
    });
}

#[test]
fn a_server_with_a_name_gives_it_to_its_session() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        ada.shell("writefence claim early.md").ok();
        ada.write("own.md", "one\n").ok();
        ada.serve("--agent ada");
        claim(&ada, "plan.md");

        assert_eq!(ada.name(), "ada");
        bo.write("plan.md", THEIRS).denied("other_holder").says("ada");
        for path in ["plan.md", "early.md", "own.md"] {
            ada.write(path, MINE).silent();
        }
        ada.end();
        assert_eq!(claimed_paths(&scratch), json!([]));
    });
}

#[test]
fn subagents_do_not_overwrite_each_other() {
    on_hosts(&WITH_SUBAGENTS, |host| {
        let scratch = with_plan();
        let parent = served(&scratch, host);
        let (one, two) = (parent.subagent(), parent.subagent());
        one.read("plan.md");
        add_line(&two);
        one.write("plan.md", MINE).denied("stale_view").says(&two.name());

        claim(&one, "a.md");
        two.shell("writefence claim b.md").ok();
        two.write("a.md", "a\n").denied("other_holder");
        one.write("b.md", "b\n").denied("other_holder");
        one.write("a.md", "a\n").silent();
        two.write("b.md", "b\n").silent();
    });
}

#[test]
fn a_subagent_writes_under_its_parents_claims_and_its_own_end_with_it() {
    on_hosts(&WITH_SUBAGENTS, |host| {
        let scratch = with_plan();
        let parent = served(&scratch, host);
        claim(&parent, "plan.md");
        let (one, two) = (parent.subagent(), parent.subagent());
        add_line(&one);
        claim(&one, "a.md");
        two.shell("writefence claim b.md").ok();

        one.end();
        assert_eq!(claimed_paths(&scratch), json!(["b.md", "plan.md"]));
        parent.end();
        assert_eq!(claimed_paths(&scratch), json!([]));
    });
}

#[test]
fn the_end_of_a_session_frees_its_claims_and_so_does_the_death_of_its_server() {
    on_each_host(|host| {
        let scratch = with_plan();
        let (ada, bo) = (served(&scratch, host), served(&scratch, host));
        claim(&ada, "a.md");
        ada.shell("writefence claim b.md").ok();
        claim(&bo, "plan.md");
        let remaining = json!([bo.name()]);

        ada.end();
        assert_eq!(claimed_paths(&scratch), json!(["plan.md"]));
        assert_eq!(scratch.run("status --json").json()["agents"], remaining);
        bo.kill_server();
        assert_eq!(claimed_paths(&scratch), json!([]));
    });
}

#[test]
fn a_server_follows_its_host_into_the_next_session() {
    on_each_host(|host| {
        let scratch = with_plan();
        let before = served(&scratch, host);
        claim(&before, "a.md");
        let after = before.cleared();
        claim(&after, "plan.md");
        after.edit("plan.md", "alpha", "first").silent();
        assert_eq!(claimed_paths(&scratch), json!(["plan.md"]));
    });
}

#[test]
fn a_path_can_be_handed_to_an_agent_that_has_only_hooks() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        ada.shell(&format!("writefence transfer plan.md --to {} --note 'half done'", bo.name()))
            .ok();

        ada.write("plan.md", MINE).denied("handed_off");
        bo.prompt("go on").says("offers you plan.md").says("half done");
        add_line(&bo);
        bo.end();
        ada.write("plan.md", MINE).denied("stale_read_generation").says("+from a peer");
        ada.write("plan.md", BOTH).ok();
    });
}

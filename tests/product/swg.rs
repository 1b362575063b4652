//! The `swg` toolset, as a user of agent-coherence starts and calls it.

use serde_json::{Value, json};

use crate::support::*;

/// Started elsewhere, so that only `SWG_ROOT` can lead it to the workspace.
fn managing(scratch: &Scratch, globs: &str) -> Agent {
    let mut command = scratch.command(&["mcp", "--tools", "swg"]);
    command.current_dir(&scratch.outside).env("SWG_ROOT", &scratch.root).env("SWG_MANAGED", globs);
    Agent::start(&mut command)
}

fn servers<const N: usize>() -> (Scratch, [Agent; N]) {
    let scratch = Scratch::with("plan.md", plan(9));
    let agents = [(); N].map(|()| managing(&scratch, ""));
    (scratch, agents)
}

fn on_plan(agent: &Agent, tool: &str) -> Answer {
    agent.call(tool, json!({ "path": "plan.md" }))
}

fn write(agent: &Agent, content: &str) -> Answer {
    agent.call("swg_write", json!({ "path": "plan.md", "content": content }))
}

fn cas(agent: &Agent, version: impl Into<Value>, content: &str) -> Answer {
    let version = version.into();
    let write = json!({ "path": "plan.md", "expected_version": version, "new_content": content });
    agent.call("swg_write_cas", write)
}

fn id(agent: &Agent) -> String {
    agent.call("swg_status", json!({})).ok().str("session_agent_id").into()
}

fn transfer(giver: &Agent, successor: &str) -> Answer {
    giver.call("swg_transfer", json!({ "paths": ["plan.md"], "successor": successor }))
}

#[test]
fn a_stale_write_is_refused_and_recovered_by_reacquire() {
    let (scratch, [ada, bo]) = servers();
    assert_eq!(ada.tools().len(), 10);
    on_plan(&ada, "swg_read").has("content", plan(9)).has("version", 1).says("version: 1");
    on_plan(&bo, "swg_read").has("owner_generation", 0).has("encoding", "utf-8");
    write(&bo, &ticked(&plan(9), 8)).ok().has("ok", true).has("path", "plan.md");

    let draft = ticked(&plan(9), 1);
    for _ in 0..2 {
        write(&ada, &draft)
            .refused("stale_view")
            .has("recover", "reacquire")
            .has("retryable", true);
    }
    let fresh = on_plan(&ada, "swg_reacquire").ok();
    write(&ada, &draft).refused("reverts_peer");
    write(&ada, &ticked(fresh.str("content"), 1)).ok();
    assert_eq!(scratch.text("plan.md"), ticked(&draft, 8));
}

#[test]
fn a_file_that_was_never_read_or_is_gone_is_not_written_over() {
    let (scratch, [ada]) = servers();
    write(&ada, "blind\n").refused("stale_view");
    on_plan(&ada, "swg_read").ok();
    std::fs::remove_file(scratch.path("plan.md")).unwrap();
    write(&ada, "revived\n").refused("stale_view");
    on_plan(&ada, "swg_read").refused("file_not_found").has("recover", "check_path");
    write(&ada, "created\n").ok();
    write(&ada, "and again\n").ok();
}

#[test]
fn cas_lands_only_on_its_version() {
    let (scratch, [ada, bo]) = servers();
    on_plan(&ada, "swg_read").ok();
    cas(&ada, 1, "two\n").ok().has("version", 2);
    for wrong in [0, 1, 3] {
        let refusal = cas(&bo, wrong, "other\n").refused("version_mismatch");
        refusal.has("expected_version", wrong).has("current_version", 2);
    }
    cas(&bo, 2, "three\n").ok();
    scratch.write("plan.md", "by hand\n");
    cas(&bo, 3, "four\n").refused("version_mismatch");
    on_plan(&bo, "swg_read").has("version", 4).has("content", "by hand\n");
}

#[test]
fn a_version_from_a_removed_store_does_not_count() {
    let (scratch, [ada, bo]) = servers();
    on_plan(&ada, "swg_read").has("version", 1);
    write(&bo, on_plan(&bo, "swg_read").str("content").trim_end()).ok();
    std::fs::remove_dir_all(scratch.path(".writefence")).unwrap();
    on_plan(&bo, "swg_read").ok();
    assert!(cas(&ada, 1, "stale\n").is_error);
    cas(&ada, on_plan(&ada, "swg_read")["version"].clone(), "fresh\n").ok();
}

#[test]
fn gate_holds_when_the_version_moved() {
    let (scratch, [ada]) = servers();
    let gate = |generation: &Value| {
        let read =
            json!({ "path": "plan.md", "expected_version": 1, "expected_generation": generation });
        ada.call("swg_gate", read)
    };
    let generation = on_plan(&ada, "swg_read")["owner_generation"].clone();
    gate(&generation).ok().has("decision", "proceed");
    gate(&Value::Null).refused("missing_comparand");
    scratch.write("plan.md", "by hand\n");
    gate(&generation).refused("stale_view").has("hold_cause", "version_moved");
    std::fs::remove_file(scratch.path("plan.md")).unwrap();
    gate(&generation).refused("file_not_found");
}

#[test]
fn only_managed_paths_are_guarded() {
    let scratch = Scratch::with("plan.md", "one\n");
    scratch.write("shared/a.md", "one\n");
    let ada = managing(&scratch, "shared/**, *.json");
    write(&ada, "unread\n").ok();
    ada.call("swg_write", json!({ "path": "shared/a.md", "content": "" })).refused("stale_view");
    ada.call("swg_read", json!({ "path": "shared/a.md" })).ok();
    let status = ada.call("swg_status", json!({})).has("coordinator", "on");
    let status = status.has("managed", json!(["shared/**", "*.json"]));
    status.has("per_path", json!({ "shared/a.md": { "version": 1, "status": "enforced" } }));
}

#[test]
fn bad_paths_and_binary_files_have_the_same_reasons() {
    let (scratch, [ada]) = servers();
    scratch.write("logo.png", b"\0\x01\x02");
    let read = |path| ada.call("swg_read", json!({ "path": path }));
    read("../a.md").refused("invalid_path").has("recover", "fix_path");
    read("logo.png").refused("binary_unsupported").has("recover", "use_text");
}

#[test]
fn a_hand_off_fences_the_giver_until_the_successor_writes() {
    let (_scratch, [ada, bo, cy]) = servers();
    on_plan(&ada, "swg_read").ok();
    for successor in [id(&bo), id(&bo).replace('-', "")] {
        let grants = transfer(&ada, &successor).ok()["grants"].clone();
        assert_eq!(each(&grants, "status"), json!(["pending"]));
    }
    write(&ada, "late\n").refused("handed_off").has("successor", id(&bo));
    on_plan(&cy, "swg_accept").refused("handoff_not_successor");
    on_plan(&cy, "swg_withdraw").refused("handoff_not_giver");
    assert_eq!(on_plan(&bo, "swg_read")["handoff"]["role"], "successor");
    on_plan(&bo, "swg_accept").ok().has("status", "completed");
    assert_eq!(cas(&bo, 1, "done\n").ok()["handoff"]["outcome"], "completed");

    on_plan(&ada, "swg_reacquire").ok();
    write(&ada, "done\nand more\n").ok();
}

#[test]
fn a_declined_or_withdrawn_hand_off_leaves_the_path_free() {
    let (_scratch, [ada, bo]) = servers();
    for (party, tool, status) in
        [(&bo, "swg_decline", "declined"), (&ada, "swg_withdraw", "withdrawn")]
    {
        on_plan(&ada, "swg_read").ok();
        transfer(&ada, &id(&bo)).ok();
        on_plan(party, tool).ok().has("status", status);
        on_plan(&bo, "swg_accept").refused("handoff_not_live").has("status", status);
        for agent in [&bo, &ada] {
            let read = on_plan(agent, "swg_reacquire").ok();
            write(agent, &format!("{}more\n", read.str("content"))).ok();
        }
    }
}

#[test]
fn a_transfer_needs_a_copy_and_a_real_successor() {
    let (_scratch, [ada, bo]) = servers();
    let refused = |successor: &str, reason: &str| {
        let answer = transfer(&ada, successor).refused(reason).has("ok", false);
        assert_eq!(answer["grants"][0]["transferred"], false);
    };
    refused(&id(&bo), "handoff_not_held");
    on_plan(&ada, "swg_read").ok();
    refused(&id(&ada), "handoff_to_self");
    refused("not an id", "handoff_successor_malformed");
    refused(&"0".repeat(32), "handoff_successor_unknown");
}

#[test]
fn both_toolsets_guard_against_each_other() {
    let (scratch, [ada]) = servers();
    let bo = scratch.agent("bo");
    let base = bo.view("plan.md");
    on_plan(&ada, "swg_read").ok();
    write(&ada, "ada\n").ok();
    bo.commit("plan.md", &base, "bo\n").refused("stale_view");
    bo.claim("plan.md").ok();
    cas(&ada, 2, "again\n").refused("other_holder").has("retryable", true).says("bo");
}

#[test]
fn the_others_go_on_when_the_first_server_dies_after_a_write() {
    let (_scratch, [ada, bo]) = servers();
    on_plan(&ada, "swg_read").ok();
    write(&ada, "two\n").ok();
    // A finished write holds nothing, whether its writer lives or not.
    cas(&bo, 2, "three\n").ok();
    on_plan(&ada, "swg_read").ok();
    write(&ada, "four\n").ok();
    ada.kill();
    cas(&bo, 4, "five\n").ok();
}

#[test]
fn of_two_creators_one_wins_by_write_or_by_cas() {
    let (scratch, agents) = servers::<2>();
    let creations = [
        ("swg_write", "content", json!({ "path": "a.md" })),
        ("swg_write_cas", "new_content", json!({ "path": "b.md", "expected_version": 0 })),
    ];
    for (tool, field, call) in creations {
        let won = at_once(&agents, |who, agent| {
            let mut call = call.clone();
            call[field] = who.to_string().into();
            !agent.call(tool, call).is_error
        });
        assert_ne!(won[0], won[1], "{tool}");
        assert_eq!(scratch.text(call["path"].as_str().unwrap()), if won[0] { "0" } else { "1" });
    }
}

#[test]
fn a_write_keeps_the_permission_bits() {
    let (scratch, [ada]) = servers();
    for mode in [0o755, 0o600] {
        scratch.chmod("plan.md", mode);
        on_plan(&ada, "swg_read").ok();
        write(&ada, &format!("{mode:o}\n")).ok();
        assert_eq!(scratch.mode("plan.md"), mode);
    }
}

#[test]
fn the_text_alone_has_the_version_the_id_and_the_hand_off() {
    let (_scratch, [ada, bo]) = servers();
    bo.call("swg_status", json!({})).says(&id(&bo));
    on_plan(&ada, "swg_read").says("version: 1").says("generation: 0");
    transfer(&ada, &id(&bo)).ok();
    on_plan(&bo, "swg_read").says("pending").says(&id(&ada));
}

#[test]
fn a_plain_read_clears_a_stale_view() {
    let (_scratch, [ada, bo]) = servers();
    on_plan(&ada, "swg_read").ok();
    cas(&bo, on_plan(&bo, "swg_read")["version"].clone(), "two\n").ok();
    write(&ada, "late\n").refused("stale_view");
    on_plan(&ada, "swg_read").ok();
    write(&ada, "two\nthree\n").ok();
}

#[test]
fn reacquiring_one_path_leaves_the_gate_of_another_open() {
    let (scratch, [ada]) = servers();
    scratch.write("other.md", "one\n");
    on_plan(&ada, "swg_read").ok();
    ada.call("swg_reacquire", json!({ "path": "other.md" })).ok();
    let read = json!({ "path": "plan.md", "expected_version": 1, "expected_generation": 0 });
    ada.call("swg_gate", read).ok();
}

#[test]
fn contended_cas_meets_only_version_mismatch() {
    let (scratch, agents) = servers::<4>();
    at_once(&agents, |who, agent| {
        for n in 0..10 {
            eventually("the line lands", || {
                let read = on_plan(agent, "swg_read").ok();
                let content = format!("{}{who} {n}\n", read.str("content"));
                let answer = cas(agent, read["version"].clone(), &content);
                !answer.is_error || !answer.refused("version_mismatch").is_error
            });
        }
    });
    assert_eq!(scratch.text("plan.md").lines().count(), 9 + 40);
}

#[test]
fn refusals_have_the_causes_and_parties_of_agent_coherence() {
    let (scratch, [ada, bo, cy]) = servers();
    std::fs::create_dir(scratch.path("src")).unwrap();
    ada.call("swg_read", json!({ "path": "src" })).refused("file_not_found");
    [&ada, &cy].iter().for_each(|agent| _ = on_plan(agent, "swg_read").ok());
    let unissued = json!({ "path": "plan.md", "expected_version": 1, "expected_generation": 7 });
    ada.call("swg_gate", unissued).refused("stale_view").has("hold_cause", "grant_reclaimed");

    transfer(&ada, &id(&bo)).ok();
    let grant = &transfer(&cy, &id(&bo)).refused("handoff_in_flight")["grants"][0];
    assert_eq!(json!([grant["giver"], grant["successor"]]), json!([id(&ada), id(&bo)]));
    on_plan(&cy, "swg_accept").refused("handoff_not_successor").has("status", "pending");
}

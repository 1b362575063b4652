//! Faults that people who run several agents have reported against other tools.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::*;

#[test]
fn two_processes_add_ten_keys_each_to_one_json_file() {
    let scratch = Scratch::with("memory.json", "{}\n");
    at_once(&scratch.agents(["ada", "bo"]), |who, agent| {
        for n in 0..10 {
            agent.add("memory.json", json!({ "pointer": format!("/{who}-{n}"), "value": n })).ok();
        }
    });
    assert_eq!(scratch.json("memory.json").as_object().unwrap().len(), 20);
}

#[test]
fn five_edits_sent_without_waiting_all_land_and_a_reader_sees_whole_versions() {
    let scratch = Scratch::with("plan.md", plan(300));
    let mut ada = scratch.wire("ada");
    let base = ada.call("read", json!({ "path": "plan.md" })).view();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let deadline = std::time::Instant::now() + PATIENCE;
            while !done.load(Ordering::Relaxed) && std::time::Instant::now() < deadline {
                assert_eq!(scratch.text("plan.md").replace("[x]", "[ ]"), plan(300));
            }
        });
        for n in 1..=5 {
            ada.send_call("edit", json!({ "path": "plan.md", "base": base, "edits": [tick(n)] }));
        }
        let answers = [(); 5].map(|()| Answer::of(&ada.receive()["result"]));
        done.store(true, Ordering::Relaxed);
        answers.map(Answer::ok)
    });
    assert_eq!(scratch.text("plan.md").matches("[x]").count(), 5);
}

#[test]
fn json_broken_by_hand_is_named_left_alone_and_restorable() {
    let (good, broken) = ("{\n  \"a\": 1,\n  \"b\": 2\n}\n", "{\n  \"a\": 1,\n  \"b\": ?\n}\n");
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    let version = ada.create("memory.json", good).ok()["version"].clone();
    scratch.write("memory.json", broken);

    let refusal = ada.add("memory.json", json!({ "pointer": "/c", "value": 3 }));
    refusal.refused("invalid_content").has("line", 3).says("line 3");
    assert_eq!(scratch.text("memory.json"), broken);

    let base = ada.view("memory.json");
    ada.call("restore", json!({ "path": "memory.json", "version": version, "base": base })).ok();
    assert_eq!(scratch.text("memory.json"), good);
}

#[test]
fn three_agents_append_from_one_version() {
    let scratch = Scratch::with("log.md", "start\n");
    let readers = scratch.agents(["ada", "bo", "cy"]).map(|agent| (agent.view("log.md"), agent));
    at_once(&readers, |who, (base, agent)| {
        agent.edit("log.md", base, json!({ "append": format!("line {who}") })).ok()
    });
    let log = scratch.text("log.md");
    let mut lines: Vec<&str> = log.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["line 0", "line 1", "line 2", "start"]);
}

#[test]
fn of_two_creators_one_wins_and_the_other_is_told() {
    let scratch = Scratch::new();
    let agents = scratch.agents(["ada", "bo"]);
    let mut answers = at_once(&agents, |who, agent| agent.create("new.md", &who.to_string()));
    let winner = answers.iter().position(|answer| !answer.is_error).unwrap();
    answers.remove(1 - winner).refused("unread_file").has("recover", "read");
    assert_eq!(scratch.text("new.md"), winner.to_string());
}

#[test]
fn a_line_that_a_person_adds_survives_an_agents_commit() {
    let scratch = Scratch::with("notes.md", "one\n");
    let ada = scratch.agent("ada");
    let base = ada.view("notes.md");
    scratch.write("notes.md", "one\nby hand\n");
    let refusal = ada.commit("notes.md", &base, "ONE\n").refused("stale_view");
    refusal.has("changed_by", json!(["outside"])).says("+by hand");
    assert_eq!(scratch.text("notes.md"), "one\nby hand\n");
}

#[test]
fn a_persons_fix_merges_with_a_far_edit_and_conflicts_with_one_on_its_line() {
    let scratch = Scratch::with("plan.md", plan(300));
    let ada = scratch.agent("ada");
    let base = ada.view("plan.md");
    let fixed = plan(300).replace("task 010", "task 010 (fixed)");
    scratch.write("plan.md", &fixed);
    let base = ada.edit("plan.md", &base, tick(200)).ok().has("merged", true).view();
    assert_eq!(scratch.text("plan.md"), ticked(&fixed, 200));

    let dropped = scratch.text("plan.md").replace("task 050", "task 050 (dropped)");
    scratch.write("plan.md", &dropped);
    ada.edit("plan.md", &base, tick(50)).refused("merge_conflict").says("task 050 (dropped)");
    assert_eq!(scratch.text("plan.md"), dropped);
}

#[test]
fn files_are_judged_by_content_not_by_inode_size_or_time() {
    let scratch = Scratch::with("notes.md", "one\n");
    let ada = scratch.agent("ada");
    let base = ada.view("notes.md");
    scratch.save("notes.md", "one\n");
    let base = ada.commit("notes.md", &base, "two\n").ok().view();

    let modified = scratch.path("notes.md").metadata().unwrap().modified().unwrap();
    scratch.write("notes.md", "twO\n");
    fs::File::open(scratch.path("notes.md")).unwrap().set_modified(modified).unwrap();
    ada.commit("notes.md", &base, "three\n").refused("stale_view");
}

#[test]
fn an_old_draft_sent_after_a_fresh_read_is_refused() {
    let scratch = Scratch::with("plan.md", plan(20));
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.view("plan.md");
    bo.edit("plan.md", &bo.view("plan.md"), tick(15)).ok();
    let refusal = ada.commit("plan.md", &ada.view("plan.md"), &ticked(&plan(20), 2));
    refusal.refused("reverts_peer").has("changed_by", json!(["bo"])).says("[x] task 015");
    assert_eq!(scratch.text("plan.md"), ticked(&plan(20), 15));
}

#[test]
fn a_claim_inside_a_claimed_folder_names_the_holder_and_purpose() {
    let scratch = Scratch::with("src/auth/login.rs", "");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.call("claim", json!({ "paths": ["src/auth/**"], "purpose": "new tokens" })).ok();
    let refusal = bo.claim("src/auth/login.rs").refused("other_holder").has("retryable", true);
    refusal.has("held_by", "ada").has("purpose", "new tokens").says("new tokens");
}

#[test]
fn an_author_is_told_when_git_undoes_its_work_and_restores_it_in_one_call() {
    let scratch = Scratch::with("plan.md", plan(5));
    let git = |line: &str| {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&scratch.root);
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        Ran::of(git.args(line.split(' ')), b"").exits(0);
    };
    ["init", "add plan.md", "commit -m plan"].into_iter().for_each(git);
    let ada = scratch.agent("ada");
    let version = ada.edit("plan.md", &ada.view("plan.md"), tick(3)).ok()["version"].clone();
    git("reset --hard");

    let told = ada.read("plan.md").notifies("work_undone").says(&format!("version {version}"));
    ada.call("restore", json!({ "path": "plan.md", "version": version, "base": told.view() })).ok();
    assert_eq!(scratch.text("plan.md"), ticked(&plan(5), 3));
}

#[test]
fn two_subagents_on_one_connection_cannot_overwrite_each_other() {
    let scratch = Scratch::with("plan.md", plan(5));
    let host = scratch.agent("host");
    let (first, second) = (host.view("plan.md"), host.view("plan.md"));
    host.commit("plan.md", &second, &ticked(&plan(5), 1)).ok();
    host.commit("plan.md", &first, &ticked(&plan(5), 2)).refused("stale_view");
    host.edit("plan.md", &first, tick(2)).ok().has("merged", true);
    assert_eq!(scratch.text("plan.md"), ticked(&ticked(&plan(5), 1), 2));
}

#[test]
fn one_of_three_takes_a_task_even_under_one_name() {
    for names in [["ada", "bo", "cy"], ["worker"; 3]] {
        let scratch = Scratch::with("plan.md", plan(5));
        let readers = scratch.agents(names).map(|agent| (agent.view("plan.md"), agent));
        let winners = |answers: Vec<Answer>| answers.iter().filter(|it| !it.is_error).count();
        let ticks = at_once(&readers, |_, (base, agent)| agent.edit("plan.md", base, tick(1)));
        let claims = at_once(&readers, |_, (_, agent)| agent.claim("task-2"));
        assert_eq!((winners(ticks), winners(claims)), (1, 1), "{names:?}");
    }
}

#[test]
fn a_killed_holder_loses_its_claims_and_views_and_an_idle_one_does_not() {
    let scratch = Scratch::with("a.md", "a\n");
    let [killed, idle, cy] = scratch.agents(["killed", "idle", "cy"]);
    killed.claim("a.md").ok();
    idle.claim("b.md").ok();
    let old = killed.view("a.md");
    killed.kill();

    // No waiting at all: the very next call finds the claim free.
    cy.claim("a.md").ok();
    cy.commit("a.md", &old, "late\n").refused("stale_read_generation");
    cy.claim("b.md").refused("other_holder").has("held_by", "idle");
}

#[test]
fn fifty_lines_of_three_hundred_cannot_be_written_as_the_whole_file() {
    let scratch = Scratch::with("plan.md", plan(300));
    let ada = scratch.agent("ada");
    let page = ada.call("read", json!({ "path": "plan.md", "offset": 1, "limit": 50 })).ok();
    assert_eq!(page.body(), plan(50));
    ada.commit("plan.md", &page.view(), page.body()).refused("partial_view");
    assert_eq!(scratch.text("plan.md"), plan(300));
}

#[test]
fn an_edit_in_lf_changes_only_its_own_bytes_of_a_file_with_bom_and_crlf() {
    let scratch = Scratch::with("notes.md", "\u{feff}one\r\ntwo\r\nthree\r\n");
    let ada = scratch.agent("ada");
    ada.edit("notes.md", &ada.view("notes.md"), json!({ "old": "one\ntwo\n", "new": "one\n2\n" }))
        .ok();
    assert_eq!(scratch.text("notes.md"), "\u{feff}one\r\n2\r\nthree\r\n");
}

#[test]
fn modes_and_links_are_kept() {
    let scratch = Scratch::new();
    for (path, mode) in [("run.sh", 0o755), ("secret", 0o600), ("target.md", 0o640)] {
        scratch.write(path, "old\n");
        scratch.chmod(path, mode);
    }
    std::os::unix::fs::symlink("target.md", scratch.path("link.md")).unwrap();
    let ada = scratch.agent("ada");
    for path in ["run.sh", "secret", "link.md"] {
        ada.edit(path, &ada.view(path), json!({ "old": "old", "new": "new" })).ok();
    }
    assert_eq!(["run.sh", "secret", "target.md"].map(|it| scratch.mode(it)), [0o755, 0o600, 0o640]);
    assert!(scratch.path("link.md").is_symlink());
    assert_eq!(scratch.text("target.md"), "new\n");
}

#[test]
fn a_conflict_and_its_recovery_need_only_the_text() {
    let scratch = Scratch::with("count.txt", "count: 1\n");
    let (mut ada, mut bo) = (scratch.wire("ada"), scratch.wire("bo"));
    let write = |base, content| json!({ "path": "count.txt", "base": base, "content": content });
    let [adas, bos] = [&mut ada, &mut bo].map(|it| it.call("read", json!({ "path": "count.txt" })));
    assert!(adas.fields.is_null());
    bo.call("commit", write(bos.view(), "count: 2\n")).ok();
    let refusal = ada.call("commit", write(adas.view(), "count: 2\n")).refused("stale_view");
    let refusal = refusal.says("bo").says("+count: 2");
    ada.call("commit", write(refusal.view(), "count: 3\n")).ok();
    assert_eq!(scratch.text("count.txt"), "count: 3\n");
}

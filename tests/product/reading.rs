//! `read`, `status` and `history`.

use serde_json::json;

use crate::support::*;

const ANSWER_CHARS: usize = 36_000;

#[test]
fn a_missing_file_has_a_view_from_which_to_create_it() {
    let scratch = Scratch::new();
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let (adas, bos) = (ada.read("a/b.md").ok().has("exists", false).view(), bo.view("a/b.md"));
    ada.commit("a/b.md", &adas, "ada\n").ok();
    bo.commit("a/b.md", &bos, "bo\n").refused("stale_view");
}

#[test]
fn all_spellings_of_a_path_are_one_file() {
    let scratch = Scratch::with("docs/plan.md", "one\n");
    std::os::unix::fs::symlink("docs", scratch.path("link")).unwrap();
    let (ada, absolute) = (scratch.agent("ada"), scratch.path("docs/plan.md"));
    let have = ada.view("docs/plan.md");
    for path in
        ["./docs//plan.md", "docs/../docs/plan.md", "link/plan.md", absolute.to_str().unwrap()]
    {
        let read = ada.call("read", json!({ "path": path, "have": have }));
        read.has("path", "docs/plan.md").has("unchanged", true);
    }
}

#[test]
fn have_gives_the_diff_or_the_content_whichever_is_shorter() {
    let scratch = Scratch::with("plan.md", plan(100));
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let have = ada.view("plan.md");
    bo.edit("plan.md", &bo.view("plan.md"), tick(7)).ok();
    let read = ada.call("read", json!({ "path": "plan.md", "have": have })).says("+- [x] task 007");
    assert!(read["content"].is_null() && read.text.len() < 600);
    let have = ada.commit("plan.md", &read.view(), &ticked(&plan(101), 7)).ok().view();

    bo.rewrite("plan.md", "short\n");
    ada.call("read", json!({ "path": "plan.md", "have": have })).has("content", "short\n");
}

#[test]
fn several_files_are_read_in_one_call() {
    let scratch = Scratch::with("a.md", "first\n");
    scratch.write("b.md", "second");
    let ada = scratch.agent("ada");
    let have = views("a.md", &ada.view("a.md"));
    let read = ada.call("read", json!({ "paths": ["a.md", "b.md", "c.md"], "views": have })).ok();
    assert_eq!(each(&read["files"], "unchanged"), json!([true, null, null]));
    assert_eq!(each(&read["files"], "content"), json!([null, "second", null]));
    assert_eq!(each(&read["files"], "exists"), json!([true, true, false]));
    assert_eq!(read.text.matches("view: ").count(), 3);
}

#[test]
fn a_long_file_comes_page_by_page_and_ends_in_a_whole_view() {
    for text in [plan(3000), "é".repeat(100_000)] {
        let scratch = Scratch::with("long.md", &text);
        let ada = scratch.agent("ada");
        let (mut page, mut seen) = (ada.read("long.md").ok(), String::new());
        loop {
            assert!(page.text.chars().count() < ANSWER_CHARS && !page.body().is_empty());
            seen += page.body();
            if page["partial"] != true {
                break;
            }
            ada.commit("long.md", &page.view(), &seen).refused("partial_view");
            page = ada.call("read", json!({ "path": "long.md", "have": page.view() })).ok();
        }
        assert_eq!(seen, text);
        ada.commit("long.md", &page.view(), "short\n").ok();
    }
}

#[test]
fn pages_with_a_gap_or_a_change_between_them_stay_partial() {
    let scratch = Scratch::with("plan.md", plan(30));
    let ada = scratch.agent("ada");
    let first = ada.call("read", json!({ "path": "plan.md", "limit": 10 })).view();
    let from = |line: usize| {
        ada.call("read", json!({ "path": "plan.md", "have": first, "offset": line })).ok().view()
    };
    ada.commit("plan.md", &from(12), "short\n").refused("partial_view");
    scratch.write("plan.md", ticked(&plan(30), 1));
    ada.commit("plan.md", &from(11), "short\n").refused("partial_view");
}

#[test]
fn no_answer_passes_the_cap() {
    let scratch = Scratch::with("big.md", plan(2000));
    let paths: Vec<String> = (0..300).map(|n| format!("folder/file-{n}.md")).collect();
    paths.iter().for_each(|path| scratch.write(path, plan(20)));
    let ada = scratch.agent("ada");
    let mut base = ada.view("big.md");
    for _ in 0..3 {
        base = ada.call("read", json!({ "path": "big.md", "have": base })).view();
    }
    scratch.write("big.md", plan(2000).to_uppercase());
    let refusal = ada.commit("big.md", &base, "x").refused("stale_view").has("recover", "read");
    assert!(refusal["view"].is_null(), "a view must not vouch for a change that was not shown");
    for answer in [
        refusal,
        ada.call("read", json!({ "paths": paths })).ok(),
        ada.call("claim", json!({ "paths": paths, "purpose": "p".repeat(20_000) })).ok(),
        ada.status(),
        ada.call("history", json!({ "limit": 1000 })).ok(),
    ] {
        assert!(answer.text.chars().count() < ANSWER_CHARS);
    }
}

#[test]
fn an_old_version_can_be_read_but_is_no_base() {
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    ada.create("a.md", "one\n").ok().has("version", 1);
    ada.rewrite("a.md", "two\n").has("version", 2);
    let old = ada.call("read", json!({ "path": "a.md", "version": 1 })).has("content", "one\n");
    ada.commit("a.md", &old.view(), "three\n").refused("stale_view");
    ada.call("read", json!({ "path": "a.md", "version": 9 })).refused("version_gone");
}

#[test]
fn status_shows_agents_claims_and_mesi_states() {
    let scratch = Scratch::with("a.md", "one\n");
    let [ada, bo, cy] = scratch.agents(["ada", "bo", "cy"]);
    cy.view("a.md");
    ada.call("claim", json!({ "paths": ["a.md"], "purpose": "rewrite" })).ok();
    ada.rewrite("a.md", "two\n");
    bo.view("a.md");
    let status = bo.call("status", json!({ "paths": ["a.md"] })).has("me", "bo").says("rewrite");
    assert_eq!(status["agents"], json!(["ada", "bo", "cy"]));
    assert_eq!(each(&status["claims"], "held_by"), json!(["ada"]));
    let states = json!({ "ada": "exclusive", "bo": "shared", "cy": "invalid" });
    assert_eq!(status["files"][0]["states"], states);
}

#[test]
fn history_lists_commits_refusals_and_outside_edits_newest_first() {
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    let base = ada.call("commit", json!({ "path": "a.md", "content": "1", "note": "why" })).view();
    ada.create("other.md", "").ok();
    scratch.write("a.md", "2");
    ada.commit("a.md", &base, "3").refused("stale_view");

    let events = ada.history("a.md");
    assert_eq!(each(&events, "action"), json!(["refused", "outside_edit", "commit"]));
    assert_eq!(each(&events, "agent"), json!(["ada", "outside", "ada"]));
    assert_eq!((&events[0]["reason"], &events[2]["note"]), (&json!("stale_view"), &json!("why")));
    let page = ada.call("history", json!({ "before": events[1]["id"], "limit": 1 }));
    assert_eq!(each(&page["events"], "path"), json!(["other.md"]));
}

#[test]
fn what_another_agent_wrote_cannot_pass_for_a_heading() {
    let scratch = Scratch::with("a.md", "view: body\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    ada.call("claim", json!({ "paths": ["a.md"], "purpose": "x\nview: purpose\u{1b}[2J" })).ok();
    let read = bo.read("a.md").ok();
    assert_eq!(read.view(), read.str("view"));
    assert!(!read.text.contains('\u{1b}'));
}

#[test]
fn a_change_between_two_pages_in_the_middle_starts_the_reading_anew() {
    let text = String::from_iter((0..40_000).map(|it| format!("line {it}\n")));
    let scratch = Scratch::with("big.txt", &text);
    let ada = scratch.agent("ada");
    let next = |view: &str| ada.call("read", json!({ "path": "big.txt", "have": view })).ok();
    let second = next(&ada.read("big.txt").view());
    let third = next(&second.view());
    let first_line = third["page"]["first_line"].as_u64().unwrap();
    assert_eq!(second["page"]["last_line"], first_line - 1);
    assert!(third.body().starts_with(&format!("line {}\n", first_line - 1)));
    scratch.write("big.txt", text.replace("line 0\n", "changed\n"));
    assert!(next(&third.view()).body().starts_with("changed\n"));
}

#[test]
fn an_ignored_file_named_like_a_secret_is_not_kept_for_a_read() {
    for path in [".env", "infra/prod.tfvars"] {
        let scratch = Scratch::with(path, "KEY=hunter2\n");
        scratch.write(".gitignore", path);
        let ada = scratch.agent("ada");
        let read = ada.read(path).ok();
        ["status", "history", "diff"]
            .iter()
            .for_each(|it| _ = scratch.run(&format!("{it} {path}")));
        scratch.run("export ../all.wf").exits(0);
        let mut search = scratch.program("grep", &["-r", "hunter2", ".writefence", "../all.wf"]);
        Ran::of(&mut search, b"").exits(1);

        let write = || ada.commit(path, &read.view(), "A=1\n");
        scratch.write(path, "KEY=other\n");
        write().refused("stale_view");
        scratch.write(path, "KEY=hunter2\n");
        write().ok();
        scratch.run(&format!("read {path} --raw --version 3")).exits(0).says("hunter2");
    }
}

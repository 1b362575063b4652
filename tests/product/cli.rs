//! The command line: every subcommand, its exit statuses and its settings.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

#[test]
fn read_commit_and_gate_with_their_exit_statuses() {
    let scratch = Scratch::new();
    scratch.pipe("one\n", "commit a.md").exits(0);
    let read = scratch.run("read a.md --json").exits(0).json();
    assert_eq!((&read["content"], &read["version"]), (&json!("one\n"), &json!(1)));
    let view = read["view"].as_str().unwrap();
    scratch.run(&format!("gate --view a.md={view}")).exits(0);
    scratch.pipe("two\n", &format!("commit a.md --base {view}")).exits(0);

    let stale = scratch.pipe("2\n", &format!("commit a.md --base {view}")).exits(3);
    assert!(stale.out.is_empty() && stale.err.starts_with("stale_view"));
    let held = scratch.run(&format!("gate --view a.md={view} --json")).exits(3);
    assert_eq!(held.json()["reason"], "stale_view");
    for usage in ["", "raed", "commit a.md --bsae x", "gate --view a.md", "mcp --tools none"] {
        scratch.run(usage).exits(2);
    }
    assert_eq!(scratch.text("a.md"), "two\n");
}

#[test]
fn a_read_is_not_capped() {
    let scratch = Scratch::with("plan.md", plan(3000));
    assert!(scratch.run("read plan.md").exits(0).out.ends_with(&plan(3000)));
    scratch.run("read plan.md --offset 7 --limit 1").exits(0).says("task 007").says("partial");
}

#[test]
fn edit_takes_each_kind_of_edit() {
    let scratch = Scratch::with("a.json", r#"{"a":1,"b":2}"#);
    scratch.run_args(&["edit", "log.md", "--append", "- tests pass"]).exits(0);
    let base = scratch.run("read log.md").view();
    scratch.run(&format!("edit log.md --base {base} --old pass --new fail")).exits(0);
    scratch.run(r#"edit log.md --edits [{"append":"more"}]"#).exits(0);
    scratch.run(&format!("edit log.md --base {base} --append x --no-merge")).exits(3);
    scratch.run("edit log.md --old lonely").exits(2);
    assert_eq!(scratch.text("log.md"), "- tests fail\nmore\n");

    let base = scratch.run("read a.json").view();
    scratch.run(&format!("edit a.json --base {base} --pointer /a --value -5 --remove /b")).exits(0);
    assert_eq!(scratch.text("a.json"), r#"{"a":-5}"#);
}

#[test]
fn paths_are_relative_to_the_working_directory() {
    let scratch = Scratch::with("sub/a.md", "a\n");
    let run = |input: &str, arguments: &[&str]| {
        Ran::of(scratch.command(arguments).current_dir(scratch.path("sub")), input.as_bytes())
    };
    let base = run("", &["read", "a.md"]).exits(0).says("sub/a.md").view();
    let changes = json!([
        { "path": "a.md", "base": base, "rename_to": "b.md" },
        { "path": "../top.md", "content": "top\n" },
    ]);
    run(&changes.to_string(), &["publish"]).exits(0);
    run("not json", &["publish"]).exits(2);
    assert!(scratch.has("sub/b.md") && scratch.has("top.md") && !scratch.has("sub/.writefence"));
}

#[test]
fn a_flag_comes_before_the_variables_and_those_in_their_order() {
    let scratch = Scratch::new();
    for name in ["flag", "first", "second"] {
        std::fs::create_dir(scratch.outside.join(name)).unwrap();
    }
    let flags = ["--root", "../flag", "--agent", "flag"];
    let variables = [
        ("WRITEFENCE_ROOT", "../first"),
        ("WRITEFENCE_AGENT", "first"),
        ("SWG_ROOT", "../second"),
        ("AGENT_NAME", "second"),
    ];
    for (flags, unset, winner) in [(&flags[..], 0, "flag"), (&[], 0, "first"), (&[], 2, "second")] {
        let mut command = scratch.command(&["status", "--json"]);
        command.args(flags).envs(variables[unset..].iter().copied());
        assert_eq!(Ran::of(&mut command, b"").exits(0).json()["me"], winner);
        let mut command = scratch.command(&["decisions", "add", "here"]);
        Ran::of(command.args(flags).envs(variables[unset..].iter().copied()), b"").exits(0);
        assert!(scratch.outside.join(winner).join(".writefence").exists());
    }
    scratch.run("--root ../missing status").exits(3).says("missing");
    scratch.run_args(&["--agent", "two\nlines", "status"]).exits(2);
}

#[test]
fn update_loses_no_increment() {
    let scratch = Scratch::with("count.txt", "0\n");
    at_once(&[(); 4], |_, ()| {
        for _ in 0..10 {
            scratch.run_args(&["update", "count.txt", "--", "awk", "{print $1+1}"]).exits(0);
        }
    });
    assert_eq!(scratch.text("count.txt"), "40\n");
}

#[test]
fn update_keeps_line_ends_and_writes_nothing_when_its_command_fails() {
    let scratch = Scratch::with("a.md", "\u{feff}one\r\ntwo\r\n");
    scratch.run("update a.md -- sed s/two$/2/").exits(0);
    scratch.run("update a.md -- false").exits(1);
    scratch.run("update a.md -- ./no-such-program").exits(1).says("no-such-program");
    assert_eq!(scratch.text("a.md"), "\u{feff}one\r\n2\r\n");
}

#[test]
fn claims_need_a_name_and_outlive_the_command() {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.run("claim a.md").exits(2).says("--agent");
    scratch.run("--agent ada claim a.md --purpose rewrite").exits(0);
    scratch.run("--agent bo edit a.md --append x").exits(3).says("rewrite");
    scratch.run("--agent ada edit a.md --append two").exits(0);
    scratch.run("status a.md").exits(0).shows("a.md ada ").shows("a.md 2 ada exclusive");

    scratch.run("--agent bo claim other.md").exits(0);
    scratch.run("--agent ada transfer a.md --to bo --note yours").exits(0);
    scratch.run("--agent bo transfer a.md --action accept").exits(0).says("yours");
    scratch.run("--agent ada reacquire a.md").exits(0).says("not claimed");
    scratch.run("--agent bo release").exits(0).says("released a.md");
    assert_eq!(scratch.run("status --json").json()["claims"], json!([]));
}

#[test]
fn history_diff_snapshot_and_restore_undo_a_change() {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.run("snapshot a.md --name good").exits(0);
    scratch.run("--agent ada edit a.md --append two --note why").exits(0);
    scratch.run("history a.md --limit 1").exits(0).shows("ada edit a.md 2 \"why\"");
    scratch.run("diff a.md").exits(0).says("+two");
    scratch.run("diff a.md --from 2 --to 1").exits(0).says("-two");
    scratch.run("diff a.mb").says("a.mb does not exist");
    scratch.run("diff a.md --from 9").exits(3).says("version_gone");

    let view = scratch.run("read a.md").view();
    scratch.run(&format!("restore --snapshot good --view a.md={view}")).exits(0);
    assert_eq!(scratch.text("a.md"), "one\n");
    let view = scratch.run("read a.md").view();
    scratch.run(&format!("restore a.md --version 2 --base {view}")).exits(0);
    assert_eq!(scratch.text("a.md"), "one\ntwo\n");
    scratch.run("snapshot --drop good").exits(0);
    scratch.run("read a.md --snapshot good").exits(3);
}

#[test]
fn wait_prints_the_change_or_nothing() {
    let scratch = Scratch::with("a.md", "one\n");
    let wait = format!("wait --view a.md={} --json", scratch.run("read a.md").view());
    assert_eq!(
        scratch.run(&format!("{wait} --timeout-seconds 0.1")).exits(0).json()["changed"],
        json!([])
    );
    scratch.write("a.md", "two\n");
    scratch.run(&wait).exits(0).says("+two");
}

#[test]
fn watch_prints_each_change() {
    let scratch = Scratch::with("a.md", "one\n");
    let mut command = scratch.command(&["watch", "a.md", "b.md", "--json"]);
    let mut watch = Process::start(command.stderr(Stdio::piped()));
    let mut ready = String::new();
    BufReader::new(watch.0.stderr.take().unwrap()).read_line(&mut ready).unwrap();
    assert!(ready.starts_with("Watching"), "{ready}");

    let lines = watch.lines();
    scratch.run("edit a.md --append two").exits(0);
    assert!(lines.recv_timeout(PATIENCE).unwrap().contains("+two"));
    scratch.save("b.md", "born\n");
    assert!(lines.recv_timeout(PATIENCE).unwrap().contains("born"));
}

#[test]
fn the_demo_fits_one_screen_and_leaves_the_working_directory_alone() {
    let scratch = Scratch::new();
    let demo = scratch.run("demo").exits(0).says("stale_view");
    assert!(demo.out.lines().count() <= 40 && demo.out.lines().all(|it| it.chars().count() <= 100));
    assert_eq!(std::fs::read_dir(&scratch.root).unwrap().count(), 1);
}

#[test]
fn update_empties_a_file_only_when_told_to() {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.run("update a.md -- true").exits(3).says("printed nothing");
    assert_eq!(scratch.text("a.md"), "one\n");
    scratch.run("update a.md --overwrite -- true").exits(0);
    assert_eq!(scratch.text("a.md"), "");
}

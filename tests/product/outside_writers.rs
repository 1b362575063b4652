//! People and programs that write the same files without writefence.

use std::fs::{self, File};
use std::io::Write;

use serde_json::json;

use crate::support::*;

fn open_to_append(scratch: &Scratch, path: &str) -> File {
    File::options().append(true).open(scratch.path(path)).unwrap()
}

#[test]
fn an_outside_edit_or_delete_becomes_the_next_version() {
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    ada.create("a.md", "one\n").ok();
    scratch.write("a.md", "one\ntwo\n");
    let read = ada.read("a.md").has("version", 2);
    assert!(read["notices"].is_null(), "nothing was undone");
    fs::remove_file(scratch.path("a.md")).unwrap();
    ada.commit("a.md", &read.view(), "three\n").refused("stale_view").has("current_version", 3);
    ada.call("read", json!({ "path": "a.md", "version": 2 })).has("content", "one\ntwo\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_half_written_file_is_not_replaced() {
    let scratch = Scratch::with("plan.md", "old\n");
    let ada = scratch.agent("ada");
    let mut generator = File::create(scratch.path("plan.md")).unwrap();
    generator.write_all(b"first half\n").unwrap();

    let read = ada.read("plan.md");
    let answer = if read.is_error { read } else { ada.commit("plan.md", &read.view(), "mine\n") };
    answer.refused("busy").has("retryable", true);
    generator.write_all(b"second half\n").unwrap();
    drop(generator);
    ada.read("plan.md").has("content", "first half\nsecond half\n");
}

#[test]
#[cfg(target_os = "linux")]
fn an_append_goes_in_beside_a_writer_that_keeps_the_file_open() {
    let scratch = Scratch::with("log.md", "");
    let (ada, mut server) = (scratch.agent("ada"), open_to_append(&scratch, "log.md"));
    server.write_all(b"server 1\n").unwrap();
    ada.add("log.md", json!({ "append": "ada" })).ok();
    server.write_all(b"server 2\n").unwrap();
    assert_eq!(scratch.text("log.md"), "server 1\nada\nserver 2\n");
    ada.commit("log.md", &ada.view("log.md"), "cleared\n").refused("busy");
}

#[test]
fn a_late_write_to_a_displaced_file_is_merged_forward() {
    let scratch = Scratch::with("plan.md", plan(5));
    let (ada, old) = (scratch.agent("ada"), File::open(scratch.path("plan.md")).unwrap());
    ada.edit("plan.md", &ada.view("plan.md"), tick(1)).ok();
    fs::write(scratch.displaced(&old), plan(6)).unwrap();

    ada.read("plan.md").has("content", ticked(&plan(6), 1));
    assert_eq!(scratch.text("plan.md"), ticked(&plan(6), 1));
}

#[test]
fn a_late_write_that_continues_the_last_line_stays_on_that_line() {
    let scratch = Scratch::with("a.yaml", "a: 1\nport: 80");
    let (ada, old) = (scratch.agent("ada"), File::open(scratch.path("a.yaml")).unwrap());
    ada.add("a.yaml", json!({ "append": "debug: on" })).ok();
    fs::write(scratch.displaced(&old), "a: 1\nport: 8080").unwrap();
    ada.read("a.yaml").has("content", "a: 1\nport: 8080\ndebug: on\n");
}

#[test]
fn a_late_write_that_clashes_is_kept_in_the_history_and_reported() {
    let scratch = Scratch::with("a.md", "one\n");
    let (ada, old) = (scratch.agent("ada"), File::open(scratch.path("a.md")).unwrap());
    ada.rewrite("a.md", "ada\n");
    fs::write(scratch.displaced(&old), "a person\n").unwrap();

    ada.read("a.md").has("content", "ada\n").notifies("edit_kept_aside").says("version 3");
    ada.call("read", json!({ "path": "a.md", "version": 3 })).has("content", "a person\n");
}

#[test]
fn appends_from_outside_that_race_an_agents_are_all_kept() {
    let scratch = Scratch::with("log.md", "");
    let ada = scratch.agent("ada");
    at_once(&["ada", "shell"], |_, who| {
        for line in (0..100).map(|n| format!("{who} {n}\n")) {
            if *who == "shell" {
                open_to_append(&scratch, "log.md").write_all(line.as_bytes()).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(3));
            } else {
                eventually("the append lands", || {
                    let answer = ada.add("log.md", json!({ "append": line }));
                    !answer.is_error || !answer.refused("busy").is_error
                });
            }
        }
    });
    let log = ada.read("log.md").ok();
    let distinct: std::collections::BTreeSet<&str> = log.body().lines().collect();
    assert_eq!(
        (log.body().lines().count(), distinct.len()),
        (200, 200),
        "{} {}",
        log.text,
        scratch.run("history --limit 500").out
    );
}

#[test]
fn hard_links_stay_linked() {
    let scratch = Scratch::with("a.md", "a long first text\n");
    fs::hard_link(scratch.path("a.md"), scratch.path("b.md")).unwrap();
    let ada = scratch.agent("ada");
    let other_name = ada.view("b.md");
    ada.rewrite("a.md", "short\n");
    assert_eq!(scratch.text("b.md"), "short\n");
    ada.commit("b.md", &other_name, "stale\n").refused("stale_view");
}

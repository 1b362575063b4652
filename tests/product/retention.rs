//! What the history keeps, what `gc` and `forget` remove, and how large it grows.

use serde_json::json;

use crate::support::*;

const STORE: &str = ".writefence/state/store.redb";

fn with_versions(settings: &str, count: u64) -> (Scratch, Agent) {
    let scratch = Scratch::with("writefence.toml", settings);
    let ada = scratch.agent("ada");
    for n in 1..=count {
        ada.rewrite("a.md", &plan(n as usize));
    }
    (scratch, ada)
}

/// The versions up to `last` that can still be read. Each must be intact.
fn kept(agent: &Agent, last: u64) -> Vec<u64> {
    let is_kept = |version: &u64| {
        let read = agent.call("read", json!({ "path": "a.md", "version": version }));
        let kept = !read.is_error;
        _ = if kept {
            read.has("content", plan(*version as usize))
        } else {
            read.refused("version_gone")
        };
        kept
    };
    (1..=last).filter(is_kept).collect()
}

#[test]
fn recent_versions_are_kept_however_many_there_are() {
    let (scratch, ada) = with_versions("keep_versions = 2\n", 6);
    scratch.run("gc").exits(0);
    assert_eq!(kept(&ada, 6), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn gc_keeps_the_last_versions_and_those_that_are_pinned() {
    let (scratch, ada) = with_versions("keep_days = 0\nkeep_versions = 3\n", 2);
    ada.call("snapshot", json!({ "paths": ["a.md"], "name": "pin" })).ok();
    (3..=9).for_each(|n| _ = ada.rewrite("a.md", &plan(n)));
    scratch.run("gc").exits(0).says("removed 5 versions");
    assert_eq!(kept(&ada, 9), [2, 7, 8, 9]);
    ada.call("snapshot", json!({ "drop": "pin" })).ok();
    scratch.run("gc").exits(0);
    assert_eq!(kept(&ada, 9), [7, 8, 9]);
}

#[test]
fn old_versions_go_without_gc_too() {
    let (_scratch, ada) = with_versions("keep_days = 0\nkeep_versions = 3\n", 300);
    let kept = kept(&ada, 300);
    assert!(kept.len() < 100 && kept.ends_with(&[298, 299, 300]), "{kept:?}");
}

#[test]
fn an_edit_whose_base_is_gone_is_refused_not_guessed() {
    let (scratch, ada) = with_versions("keep_days = 0\nkeep_versions = 0\n", 1);
    let old = ada.view("a.md");
    (2..=4).for_each(|n| _ = ada.rewrite("a.md", &plan(n)));
    scratch.run("gc").exits(0);
    ada.edit("a.md", &old, tick(1)).refused("stale_view").has("recover", "read");
    assert_eq!(kept(&ada, 4), [4]);
}

#[test]
fn forget_purges_one_files_history_and_leaves_the_file() {
    let (scratch, ada) = with_versions("", 3);
    ada.create("other.md", "other\n").ok();
    ada.call("snapshot", json!({ "paths": ["a.md"], "name": "pin" })).ok();
    let base = ada.rewrite("a.md", &plan(4)).view();
    scratch.run("forget a.md").exits(0);

    assert_eq!(kept(&ada, 4), [4]);
    ada.call("read", json!({ "path": "a.md", "snapshot": "pin" })).refused("version_gone");
    assert_eq!(each(&ada.history("a.md"), "action"), json!(["forget"]));
    assert_eq!(each(&ada.history("other.md"), "action"), json!(["commit"]));
    ada.commit("a.md", &base, &plan(5)).ok().has("version", 5);
}

#[test]
fn history_costs_little_more_than_what_changed() {
    let mut random = fastrand::Rng::with_seed(1);
    // Random, so that only storing differences can make it small.
    let noise = (0..200_000).map(|n| if n % 80 == 79 { '\n' } else { random.alphanumeric() });
    let first = plan(100) + &noise.collect::<String>();
    let scratch = Scratch::with("plan.md", &first);
    let ada = scratch.agent("ada");
    (1..=100).fold(ada.view("plan.md"), |base, n| ada.edit("plan.md", &base, tick(n)).ok().view());
    drop(ada);
    scratch.run("gc").exits(0);
    let size = scratch.bytes(STORE).len();
    println!("101 versions of {} bytes take {size} bytes", first.len());
    assert!(size < 101 * first.len() / 10, "{size}");
    assert_eq!(scratch.run("read plan.md --version 2 --raw").exits(0).out, ticked(&first, 1));
}

//! Commits and outside edits, on their way from one checkout to another.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use super::*;

#[test]
fn a_commit_reaches_the_other_checkout_at_its_next_call() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    let view = ada.view("plan.md");
    bo.rewrite("plan.md", LONGER).ok();
    assert_eq!(main.text("plan.md"), PLAN);

    ada.commit("plan.md", &view, "mine\n").refused("stale_view").says("+epsilon");
    assert_eq!(main.text("plan.md"), LONGER);
    ada.edit("plan.md", &view, json!({ "old": "alpha", "new": "first" })).ok();
    assert_eq!(plan_in(&side), LONGER.replace("alpha", "first"));
    main.run("doctor").exits(0);
}

#[test]
fn every_other_file_stays_private_to_its_checkout() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    ada.claim("src/own.txt").ok();
    bo.rewrite("src/own.txt", "side\n").ok();
    assert_eq!(ada.read("src/own.txt").body(), "own\n");
    bo.commit("src/own.txt", &ada.view("src/own.txt"), "x\n").refused("invalid_view");
    assert_eq!(bo.status().fields["claims"], json!([]));
    assert!(!main.run("history").exits(0).out.contains("bo "));

    let snapshot = ada.call("snapshot", json!({ "paths": ["src/own.txt"] })).ok();
    bo.call("restore", json!({ "snapshot": snapshot.str("snapshot") })).refused("invalid_path");
    assert_eq!(side.text("src/own.txt"), "side\n");
}

#[test]
fn files_are_created_deleted_and_published_in_all_checkouts() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    ada.create("memory/a.md", "a\n").ok();
    bo.create("memory/a.md", "other\n").refused("unread_file");
    let changes = json!([
        { "path": "memory/a.md", "base": bo.view("memory/a.md"), "rename_to": "memory/b.md" },
        { "path": "notes.md", "content": "private\n" },
    ]);
    bo.call("publish", json!({ "changes": changes })).ok();

    ada.call("read", json!({ "paths": ["memory/a.md", "memory/b.md", "notes.md"] })).ok();
    assert_eq!(
        ["memory/a.md", "memory/b.md", "notes.md"].map(|it| main.has(it)),
        [false, true, false]
    );
}

#[test]
fn an_outside_edit_of_a_copy_that_lags_is_merged() {
    let [main, side] = two_checkouts();
    add_line(&side);
    main.write("plan.md", PLAN.replace("alpha", "first"));
    let both = LONGER.replace("alpha", "first");
    assert_eq!(plan_in(&main), both);
    assert_eq!(plan_in(&side), both);
}

#[test]
fn a_longer_last_line_in_a_copy_that_lags_is_a_change_to_that_line() {
    for end in ["\n", "\r\n"] {
        for (theirs, by_hand, expected) in [
            ("port: 80\ndebug: on\n", "port: 8080", Some("port: 8080\ndebug: on\n")),
            ("port: 80\ndebug: on\n", "port: 80\nb: 2\n", Some("port: 80\ndebug: on\nb: 2\n")),
            ("port: 80\ndebug: on\n", "port: 80\n", Some("port: 80\ndebug: on\n")),
            ("port: 9", "port: 80\nb: 2", Some("port: 9\nb: 2")),
            ("port: 9", "port: 8080", None),
        ] {
            let (path, saved) =
                ("memory/a.yaml", |text| format!("a: 1\n{text}").replace('\n', end));
            let [main, side] = two_checkouts();
            let (ada, bo) = (main.agent("ada"), side.agent("bo"));
            ada.create(path, &saved("port: 80")).ok();
            bo.read(path).ok();
            ada.rewrite(path, &saved(theirs)).ok();
            side.write(path, saved(by_hand));

            let read = bo.read(path).ok();
            assert_eq!(side.text(path), saved(expected.unwrap_or(theirs)), "{by_hand:?}");
            if expected.is_none() {
                read.notifies("edit_kept_aside").says("version 3");
                assert_eq!(main.run("read memory/a.yaml --raw --version 3").out, saved(by_hand));
            }
        }
    }
}

#[test]
fn a_clashing_edit_of_a_copy_is_kept_and_reported() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    let (theirs, by_hand) = (PLAN.replace("beta", "theirs"), PLAN.replace("beta", "by hand"));
    bo.rewrite("plan.md", &theirs).ok();
    main.write("plan.md", &by_hand);

    assert_eq!(ada.read("plan.md").notifies("edit_kept_aside").says("version 3").body(), theirs);
    bo.status().notifies("edit_kept_aside");
    assert_eq!(main.text("plan.md"), theirs);
    assert_eq!(side.run("read plan.md --raw --version 3").out, by_hand);
}

#[test]
fn an_outside_delete_spreads_unless_the_copy_lagged() {
    let [main, side] = two_checkouts();
    add_line(&side);
    std::fs::remove_file(main.path("plan.md")).unwrap();
    assert_eq!(plan_in(&main), LONGER);

    std::fs::remove_file(main.path("plan.md")).unwrap();
    main.run("read plan.md").exits(0);
    side.run("read plan.md").exits(0);
    assert!(!side.has("plan.md"));
}

#[test]
fn a_wait_ends_at_a_commit_in_another_checkout() {
    let [main, side] = two_checkouts();
    let (ada, bo) = (main.agent("ada"), side.agent("bo"));
    add_line(&side);
    let wait = json!({ "views": views("plan.md", &bo.view("plan.md")), "timeout_seconds": 100 });
    std::thread::scope(|scope| {
        scope.spawn(|| ada.call("wait", wait).ok().says("+zeta"));
        eventually("the wait has brought its copy up to date", || main.text("plan.md") == LONGER);
        side.run("edit plan.md --append zeta --agent bo").exits(0);
    });
}

#[test]
fn watch_carries_changes_both_ways_with_no_other_call() {
    let checkouts = two_checkouts();
    let watches = checkouts.each_ref().map(|checkout| {
        let mut watch = Process::start(checkout.command(&["watch"]).stderr(Stdio::piped()));
        let mut errors = BufReader::new(watch.0.stderr.take().unwrap());
        errors.read_line(&mut String::new()).unwrap();
        (watch.lines(), watch, errors)
    });
    let [main, side] = &checkouts;
    add_line(side);
    eventually("the commit arrives", || main.text("plan.md") == LONGER);
    assert!(unpadded(&watches[0].0.recv_timeout(PATIENCE).unwrap()).contains("bo edit plan.md"));

    main.write_by_hand("other.md", "");
    main.save("plan.md", PLAN);
    eventually("the edit arrives", || side.text("plan.md") == PLAN);
    side.write("memory/new/deep.md", "deep\n");
    eventually("the new file arrives", || main.has("memory/new/deep.md"));
}

#[test]
fn status_shows_what_is_shared() {
    let [main, _] = two_checkouts();
    main.run("status").exits(0).shows("shared plan.md, memory/**");
    let status = main.run("status plan.md src/own.txt --json").exits(0).json();
    assert_eq!(each(&status["files"], "shared"), json!([true, null]));
    Scratch::new().run("watch").exits(2).says("shared");
}

#[test]
fn no_line_is_lost_or_doubled_while_writers_in_three_checkouts_are_killed() {
    let main = repository();
    let checkouts = [main.clone(), worktree(&main, "one"), worktree(&main, "two")];
    let acknowledged = at_once(&checkouts, |who, checkout| {
        let (mut random, mut lines, mut sent) =
            (fastrand::Rng::with_seed(who as u64), Vec::new(), 0);
        for life in 0..10 {
            let agent = checkout.agent("writer");
            let mut append = || {
                sent += 1;
                let line = format!("{who} sent {sent}");
                agent
                    .try_call("edit", json!({ "path": "plan.md", "edits": [{ "append": line }] }))?
                    .ok();
                lines.push(line);
                Some(())
            };
            append().unwrap();
            agent.killed_after(Duration::from_micros(random.u64(..40_000)), || {
                while append().is_some() {}
            });
            let line = format!("{who} typed {life}");
            checkout.save("plan.md", format!("{}{line}\n", checkout.text("plan.md")));
            lines.push(line);
        }
        lines
    });

    checkouts.iter().for_each(|checkout| _ = plan_in(checkout));
    let plan = plan_in(&main);
    assert!(checkouts.iter().all(|checkout| plan_in(checkout) == plan));
    for line in acknowledged.concat() {
        assert_eq!(plan.lines().filter(|it| *it == line).count(), 1, "{line} in\n{plan}");
    }
}

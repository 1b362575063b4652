//! A git that is missing, failing or slow, and what is held while it runs.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use super::races::displace;
use super::*;

const RETITLED: &str = "first\nbeta\ngamma\ndelta\nepsilon\n";

/// The same checkout, in which the product finds a git that first runs `script`.
fn with_git(checkout: &Scratch, script: &str) -> Scratch {
    checkout.wrap_git(script);
    checkout.given("PATH", checkout.outside.join("bin").display())
}

fn without_git(checkout: &Scratch) -> Scratch {
    checkout.given("PATH", checkout.outside.join("nothing").display())
}

/// File times move in ticks.
fn git_later(checkout: &Scratch, command: &str) {
    checkout.write_by_hand("other.md", "");
    checkout.git(command).exits(0);
    checkout.write_by_hand("other.md", "");
}

/// The shared text is `LONGER`, and the second checkout has just switched to a text never seen.
fn switched() -> [Scratch; 2] {
    let main = repository();
    let old = worktree(&main, "old");
    old.write("plan.md", "old\n");
    old.git("commit -qam old").exits(0);
    let side = worktree(&main, "side");
    add_line(&side);
    side.git("commit -qam longer").exits(0);
    git_later(&side, "switch -q --detach old");
    [main, side]
}

#[test]
fn a_switch_rolls_nothing_back_when_git_is_missing_or_fails() {
    let failing_at = |command| format!("[ $3 = {command} ] && exit 128");
    let scripts = ["exit 128".into(), "exit 1".into(), "kill -9 $$".into()];
    let scripts = scripts.into_iter().chain(["ls-files", "cat-file", "log"].map(failing_at));
    for script in scripts.map(Some).chain([None]) {
        let [main, side] = switched();
        let broken = script.as_ref().map_or(without_git(&side), |script| with_git(&side, script));
        let cause =
            if script.is_some() { "git failed with status" } else { "git could not be run" };
        broken.run("read plan.md").exits(0).says(cause).says("version 3");
        assert_eq!(side.text("plan.md"), LONGER, "{script:?}");
        assert_eq!(plan_in(&main), LONGER);
        assert_eq!(main.run("read plan.md --raw --version 3").out, "old\n");
    }
}

#[test]
fn nor_does_a_new_worktree_or_a_command_that_leaves_the_index_alone() {
    let [main, side] = two_checkouts();
    add_line(&side);
    side.pipe("a\n", "commit memory/a.md").exits(0);
    let (late, broken) = (worktree(&main, "late"), without_git(&side));
    assert_eq!(plan_in(&without_git(&late)), LONGER);

    git_later(&side, "restore --source=HEAD plan.md");
    assert_eq!(plan_in(&broken), LONGER);
    git_later(&side, "clean -fdq memory");
    assert_eq!(broken.run("read memory/a.md --raw").out, "a\n");
    assert_eq!(plan_in(&main), LONGER);
}

#[test]
fn an_edit_that_may_be_gits_work_is_kept_in_the_history() {
    let [main, side] = switched();
    side.write("plan.md", "old\nby hand\n");
    let bo = without_git(&side).agent("bo");
    assert_eq!(bo.read("plan.md").notifies("git_failed").says("version 3").body(), LONGER);
    assert_eq!(main.run("read plan.md --raw --version 3").out, "old\nby hand\n");
}

#[test]
fn shared_files_go_on_working_without_git() {
    let checkouts = two_checkouts();
    checkouts[0].write_by_hand("other.md", "");
    let [main, side] = checkouts.each_ref().map(without_git);
    add_line(&side);
    side.write_by_hand("plan.md", RETITLED);
    assert_eq!(plan_in(&side), RETITLED);
    assert_eq!(plan_in(&main), RETITLED);

    side.run("edit plan.md --append zeta").exits(0);
    main.save("plan.md", RETITLED.replace("beta\n", ""));
    assert_eq!(plan_in(&main), RETITLED.replace("beta\n", "") + "zeta\n");
}

#[test]
fn a_slow_git_leaves_the_file_as_it_is_and_holds_nobody_up() {
    let [main, side] = switched();
    let slow = with_git(&side, "touch ../asked; exec sleep 60");
    let began = Instant::now();
    std::thread::scope(|scope| {
        let read = scope.spawn(|| slow.run("read plan.md"));
        eventually("git is asked", || side.has("../asked"));
        main.run("edit plan.md --append zeta").exits(0);
        assert!(!read.is_finished());
        read.join().unwrap().exits(3).says("busy").says("git did not answer in time");
    });
    assert!(began.elapsed() < Duration::from_secs(30));
    assert_eq!(side.text("plan.md"), "old\n");
    assert_eq!(plan_in(&side), format!("{LONGER}zeta\n"));
}

#[test]
fn a_displaced_copy_is_kept_aside_when_git_fails() {
    let [main, _] = two_checkouts();
    let (displaced, writer) = displace(&main);
    fs::write(displaced, "old\n").unwrap();
    drop(writer);
    let ada = with_git(&main, "exit 128").agent("ada");
    assert_eq!(ada.read("plan.md").notifies("git_failed").body(), LONGER);
    assert_eq!(main.run("read plan.md --raw --version 3").out, "old\n");
}

#[test]
fn what_git_does_not_have_is_no_failure() {
    let main = Scratch::with("writefence.toml", SETTINGS);
    main.write("plan.md", PLAN);
    main.git("init -q").exits(0);
    plan_in(&main);
    // There is no commit yet, and so no reflog.
    git_later(&main, "add plan.md");
    main.write("plan.md", LONGER);
    assert_eq!(plan_in(&main), LONGER);

    git_later(&main, "add writefence.toml");
    git_later(&main, "commit -qm first");
    main.pipe("a\n", "commit memory/a.md").exits(0);
    let side = worktree(&main, "side");
    side.write("memory/a.md", "other\n");
    let read = side.agent("bo").read("memory/a.md").notifies("edit_kept_aside");
    assert!(!read.text.contains("only git can say"), "{}", read.text);
}

/// Notes for each run of git whether the lock, which is on the main root, was free.
fn watching_the_lock(main: &Scratch) -> String {
    let (root, log) = (main.root.display(), main.outside.join("runs"));
    format!("{{ flock -n '{root}' echo free || echo held; }} >>'{}' </dev/null", log.display())
}

/// Git has run since the last check, and never under the lock.
#[track_caller]
fn assert_ran_unlocked(main: &Scratch) {
    let runs = main.text("../runs");
    assert!(runs.contains("free") && !runs.contains("held"), "{runs}");
    main.write("../runs", "");
}

#[test]
fn git_never_runs_under_the_lock() {
    let [main, side] = switched();
    let script = watching_the_lock(&main);
    let [watched, watched_main] = [&side, &main].map(|it| with_git(it, &script));
    assert_eq!(plan_in(&watched), LONGER);
    assert_ran_unlocked(&main);

    side.write_by_hand("plan.md", RETITLED);
    watched.run("edit plan.md --append zeta").exits(0);
    assert_ran_unlocked(&main);

    let late = worktree(&main, "late");
    late.write("plan.md", PLAN.replace("beta\n", ""));
    let text = RETITLED.replace("beta\n", "") + "zeta\n";
    assert_eq!(plan_in(&with_git(&late, &script)), text);
    assert_ran_unlocked(&main);

    assert_eq!(plan_in(&main), text);
    let (displaced, writer) = displace(&main);
    fs::write(displaced, text.replace("gamma", "late")).unwrap();
    drop(writer);
    assert_eq!(plan_in(&watched_main), text.replace("gamma", "late") + "epsilon\n");
    assert_ran_unlocked(&main);
}

#[test]
fn a_call_on_another_file_takes_in_a_late_edit_without_git_under_the_lock() {
    let [main, side] = two_checkouts();
    let (displaced, writer) = displace(&main);
    fs::write(&displaced, PLAN.replace("alpha", "first")).unwrap();
    drop(writer);
    let watched = with_git(&main, &watching_the_lock(&main));
    eventually("the displaced file is retired", || {
        watched.run("edit log.md --append line").exits(0);
        !displaced.exists()
    });
    assert_ran_unlocked(&main);
    assert_eq!(plan_in(&side), RETITLED);
}

#[test]
fn appends_that_race_the_questions_are_all_kept_once() {
    let [main, side] = two_checkouts();
    let ada = with_git(&main, &watching_the_lock(&main)).agent("ada");
    let lines = |who| (0..40).map(move |number| format!("{who} {number}\n"));
    at_once(&["ada", "shell"], |_, who| {
        for line in lines(*who) {
            if *who == "shell" {
                let mut file = File::options().append(true).open(main.path("plan.md")).unwrap();
                file.write_all(line.as_bytes()).unwrap();
                drop(file);
                std::thread::sleep(Duration::from_millis(40));
            } else {
                eventually("the append lands", || {
                    let answer = ada.add("plan.md", json!({ "append": line }));
                    !answer.is_error || !answer.refused("busy").is_error
                });
            }
        }
    });
    let plan = ada.read("plan.md").ok().body().to_owned();
    assert_ran_unlocked(&main);
    for line in lines("ada").chain(lines("shell")) {
        assert_eq!(plan.matches(&line).count(), 1, "{line} in\n{plan}");
    }
    assert_eq!(plan_in(&side), plan);
}

#[test]
fn an_answer_does_not_outlive_the_text_that_it_was_about() {
    let [main, side] = switched();
    side.git("switch -q side").exits(0);
    side.write_by_hand("plan.md", RETITLED);
    // The edit is replaced by git's text after the last question about it.
    let script = "case \"$*\" in *'cat-file -e'*) git switch -qf --detach old;; esac";
    assert_eq!(plan_in(&with_git(&side, script)), LONGER);
    assert_eq!(plan_in(&main), LONGER);
}

#[test]
fn a_file_that_changes_at_each_question_is_busy_unless_it_only_grows() {
    let [main, side] = two_checkouts();
    git_later(&side, "read-tree HEAD");
    side.write("plan.md", LONGER);
    with_git(&side, "echo $$ >plan.md").run("read plan.md").exits(3).says("kept changing");
    assert_eq!(plan_in(&main), PLAN);

    side.write("plan.md", LONGER);
    with_git(&side, "echo $$ >>plan.md").run("read plan.md").exits(0);
    assert!(plan_in(&main).starts_with(LONGER));
    assert_eq!(plan_in(&main), side.text("plan.md"));
}

#[test]
fn each_of_many_changed_files_is_asked_about_once() {
    let [main, _] = two_checkouts();
    let paths: Vec<_> = (0..40).map(|number| format!("memory/{number}.md")).collect();
    let read = format!("read {}", paths.join(" "));
    paths.iter().for_each(|path| main.write(path, "one\n"));
    main.run(&read).exits(0);
    paths.iter().for_each(|path| main.write(path, "two\n"));
    let answer = with_git(&main, "echo >>../runs").run(&read).exits(0);
    assert_eq!(answer.out.matches("two\n").count(), paths.len());
    assert_eq!(main.text("../runs").len(), paths.len());
}

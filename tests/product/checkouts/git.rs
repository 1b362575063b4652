//! What git puts in a shared file's place.

use super::*;

#[test]
fn a_new_worktree_with_an_old_copy_does_not_roll_the_plan_back() {
    let main = repository();
    add_line(&main);
    assert_eq!(plan_in(&worktree(&main, "late")), LONGER);
    assert_eq!(plan_in(&main), LONGER);
}

#[test]
fn nor_does_one_that_is_the_first_to_ask() {
    let main = repository();
    let side = worktree(&main, "side");
    main.write("plan.md", LONGER);
    main.git("commit -qam newer").exits(0);
    assert_eq!(plan_in(&side), LONGER);

    side.run("edit plan.md --append zeta").exits(0);
    main.write("plan.md", LONGER.replace("alpha", "first"));
    assert_eq!(plan_in(&main), LONGER.replace("alpha", "first") + "zeta\n");
}

#[test]
fn an_edit_in_a_new_worktree_is_merged_from_the_commit_that_it_began_with() {
    let main = repository();
    add_line(&main);
    let late = worktree(&main, "late");
    late.write("plan.md", PLAN.replace("alpha", "first"));
    assert_eq!(plan_in(&late), LONGER.replace("alpha", "first"));
}

#[test]
fn a_branch_switch_does_not_roll_the_plan_back() {
    let [main, side] = two_checkouts();
    side.git("branch old").exits(0);
    side.git("switch -qc without").exits(0);
    side.git("rm -q plan.md writefence.toml").exits(0);
    side.git("commit -qm removed").exits(0);
    side.git("switch -q side").exits(0);
    add_line(&side);
    side.git("commit -qam longer").exits(0);

    for command in ["switch -q old", "reset -q --hard", "stash -q", "switch -qf without"] {
        side.git(command).exits(0);
        assert_eq!(plan_in(&side), LONGER, "{command}");
        assert_eq!(plan_in(&main), LONGER);
    }
    main.run("history plan.md").says("old_copy");
}

#[test]
fn an_edit_that_is_committed_at_once_is_still_an_edit() {
    let [main, side] = two_checkouts();
    side.write("plan.md", LONGER);
    side.git("commit -qam longer").exits(0);
    assert_eq!(plan_in(&side), LONGER);
    assert_eq!(plan_in(&main), LONGER);
}

#[test]
fn new_text_that_git_brings_gives_way_and_the_caller_is_told() {
    let [main, side] = two_checkouts();
    let unguarded = worktree(&main, "unguarded");
    unguarded.write("plan.md", "from elsewhere\n");
    unguarded.git("commit -qam elsewhere").exits(0);
    // File times move in ticks.
    side.write_by_hand("other.md", "");
    side.git("merge -q unguarded").exits(0);
    side.run("read plan.md").exits(0).says("`git diff` shows what git had");
    assert_eq!(side.text("plan.md"), PLAN);
}

#[test]
fn a_file_is_not_judged_while_git_is_writing_the_checkout() {
    let [main, side] = two_checkouts();
    main.write(".git/index.lock", "");
    main.write("plan.md", "half-way through a switch\n");
    main.run("read plan.md").exits(3).says("busy");
    assert_eq!(plan_in(&side), PLAN);
}

#[test]
fn cleaning_a_worktree_loses_no_shared_file() {
    let [main, side] = two_checkouts();
    let bo = side.agent("bo");
    bo.create("memory/a.md", "a\n").ok();
    add_line(&main);
    side.git("clean -fdxq").exits(0);

    assert_eq!(bo.read("memory/a.md").body(), "a\n");
    assert_eq!(plan_in(&side), LONGER);
    bo.claim("src").ok();
    side.run("claim src --agent cy").exits(3);
}

#[test]
fn the_worktrees_of_a_bare_repository_share_a_store_too() {
    let first = repository();
    first.git("clone -q --bare . ../bare.git").exits(0);
    let [one, two] = ["one", "two"].map(|name| worktree(&first.at("bare.git"), name));
    add_line(&one);
    assert_eq!(plan_in(&two), LONGER);
}

/// File times move in ticks.
fn tick(checkout: &Scratch) {
    checkout.write_by_hand("other.md", "");
}

fn git_all(checkout: &Scratch, commands: &[&str]) {
    for command in commands {
        tick(checkout);
        checkout.git(command).exits(0);
    }
}

fn retitle(checkout: &Scratch) {
    checkout.write_by_hand("plan.md", checkout.text("plan.md").replace("alpha", "first"));
}

#[test]
fn an_edit_of_what_git_put_there_unseen_does_not_roll_the_plan_back() {
    for after in [&[][..], &["add plan.md"], &["commit -qam first"]] {
        let [main, side] = two_checkouts();
        side.git("branch old").exits(0);
        add_line(&side);
        git_all(&side, &["commit -qam longer", "switch -q old"]);
        retitle(&side);
        git_all(&side, after);
        assert_eq!(plan_in(&side), LONGER.replace("alpha", "first"), "{after:?}");
        assert_eq!(plan_in(&main), LONGER.replace("alpha", "first"));
    }
}

#[test]
fn an_editor_that_had_the_copy_open_during_a_switch_edits_that_copy() {
    let [_, side] = two_checkouts();
    add_line(&side);
    git_all(&side, &["checkout -q plan.md"]);
    side.save("plan.md", LONGER.replace("beta\n", ""));
    assert_eq!(plan_in(&side), LONGER.replace("beta\n", ""));
}

#[test]
fn an_old_text_gives_way_however_git_brought_it() {
    for commands in [
        &["restore --source=HEAD~ plan.md"][..],
        &["checkout -q HEAD~ -- plan.md", "reset -q"],
        &["reset -q --hard HEAD~", "hash-object -w plan.md"],
        &["sparse-checkout set --no-cone /writefence.toml"],
    ] {
        let [main, side] = two_checkouts();
        add_line(&side);
        git_all(&side, &["commit -qam longer"]);
        git_all(&side, commands);
        side.run("read plan.md").exits(0).says("the shared text is back");
        assert_eq!(plan_in(&main), LONGER, "{commands:?}");
    }
}

#[test]
fn saving_gits_text_unchanged_is_no_edit() {
    let [_, side] = two_checkouts();
    add_line(&side);
    git_all(&side, &["checkout -q plan.md"]);
    side.write_by_hand("plan.md", PLAN);
    assert_eq!(plan_in(&side), LONGER);
}

#[test]
fn a_committed_edit_is_still_an_edit_after_a_rebase() {
    let [main, side] = two_checkouts();
    main.write("src/own.txt", "newer\n");
    git_all(&main, &["commit -qam newer", "branch newer"]);
    retitle(&side);
    git_all(&side, &["commit -qam first", "rebase -q newer"]);
    assert_eq!(plan_in(&side), PLAN.replace("alpha", "first"));
}

#[test]
fn an_edit_that_a_new_worktree_commits_before_its_first_call_is_merged() {
    let main = repository();
    add_line(&main);
    let late = worktree(&main, "late");
    retitle(&late);
    git_all(&late, &["commit -qam first"]);
    assert_eq!(plan_in(&late), LONGER.replace("alpha", "first"));
}

#[test]
fn the_marks_of_a_conflict_reach_no_other_checkout() {
    let [main, side] = two_checkouts();
    add_line(&main);
    git_all(&main, &["commit -qam longer", "branch longer"]);
    side.run("edit plan.md --append zeta").exits(0);
    git_all(&side, &["commit -qam longest"]);
    side.git("merge longer").exits(1);

    side.run("read plan.md").exits(0).says("read version 4");
    side.run("read plan.md --version 4").says("<<<<<<<");
    git_all(&side, &["commit -qam merged"]);
    for checkout in [side, main] {
        assert_eq!(plan_in(&checkout), format!("{LONGER}zeta\n"));
    }
}

#[test]
fn the_variables_of_another_checkouts_git_hook_change_nothing() {
    let [main, side] = two_checkouts();
    add_line(&side);
    git_all(&side, &["checkout -q plan.md"]);
    let mut read = side.command(&["read", "plan.md"]);
    read.env("GIT_DIR", main.path(".git")).env("GIT_INDEX_FILE", main.path(".git/index"));
    Ran::of(&mut read, b"").exits(0);
    assert_eq!(plan_in(&main), LONGER);
}

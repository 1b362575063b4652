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

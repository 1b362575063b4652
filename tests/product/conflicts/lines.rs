//! Work in two worktrees that git will not merge.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::*;

const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

fn two_worktrees() -> ([Scratch; 3], [Session; 2]) {
    let main = repository(&[("a.txt", CODE), ("b.txt", "other\n")]);
    let (left, right) = (worktree(&main, "left"), worktree(&main, "right"));
    let agents = [&left, &right].map(|it| it.session(Host::Claude));
    ([main, left, right], agents)
}

#[test]
fn both_agents_hear_once_and_again_when_it_changes() {
    for is_committed in [false, true] {
        let ([main, left, _], [ada, bo]) = two_worktrees();
        ada.edit("a.txt", "one", "ada's").silent();
        is_committed.then(|| left.commit_all());
        bo.edit("a.txt", "six", "far away").silent();
        main.run("conflicts").exits(0).says("No conflicts.");
        let theirs = format!("{} on branch left", ada.name());
        bo.edit("a.txt", "one", "bo's").ok().says("will_conflict").says(&theirs).says("ada's");
        ada.read("b.txt").says("will_conflict").says("branch right").says("bo's");
        ada.edit("a.txt", "four", "FOUR").silent();
        bo.edit("a.txt", "bo's", "bo's second").silent();
        ada.read("b.txt").says("bo's second");
        main.run("conflicts").exits(3).says("< ada's").says("> bo's second");
        bo.edit("a.txt", "bo's second", "one").silent();
        main.run("conflicts").exits(0);
    }
}

#[test]
fn an_edit_of_what_both_branches_committed_conflicts() {
    let ([_main, left, right], [_, bo]) = two_worktrees();
    for side in [&left, &right] {
        side.write("a.txt", CODE.replace("one", "both"));
        side.write(&format!("own-{}", fastrand::u64(..)), "");
        side.commit_all();
    }
    bo.edit("a.txt", "both", "bo's").says("will_conflict").says("both");
}

#[test]
fn files_that_were_not_compared_are_counted() {
    let ([_main, left, _], [_, bo]) = two_worktrees();
    (1..=6).for_each(|it| left.write(&format!("{it}.txt"), "ada\n"));
    bo.shell("for it in 1 2 3 4 5 6; do echo bo > $it.txt; done").says("conflicts_unchecked");
}

#[test]
fn what_git_rm_and_git_mv_do_is_told_too() {
    let ([main, ..], [ada, bo]) = two_worktrees();
    bo.edit("b.txt", "other", "OTHER").silent();
    ada.shell("git rm -q b.txt").says("will_conflict: b.txt");
    bo.edit("a.txt", "two", "bo's").omits("will_conflict: a.txt");
    ada.shell("git mv a.txt c.txt").silent();
    ada.read("c.txt");
    ada.edit("c.txt", "two", "ada's").says("will_conflict").says("bo's");
    main.run("conflicts").exits(3).says("c.txt: ").says("< ada's");
}

#[test]
fn resolving_a_merge_or_building_on_a_squashed_one_says_nothing() {
    let ([main, left, right], [ada, bo]) = two_worktrees();
    for (side, text) in [(&left, "Title\n======="), (&right, "bo's")] {
        side.write("a.txt", CODE.replace("two", text));
        side.commit_all();
    }
    main.run("conflicts").exits(3).says("< =======").says("> bo's");
    bo.shell("git -c user.name=Bo -c user.email=bo@example.com merge left").omits("will_conflict");
    assert!(right.text("a.txt").contains("<<<<<<<"));
    bo.read("a.txt");
    bo.write("a.txt", &CODE.replace("two", "both")).silent();
    ada.read("b.txt").silent();
    main.run("conflicts").exits(0);
    right.commit_all();
    main.git("merge -q --squash right").exits(0);
    main.commit_all();
    main.git("worktree remove --force ../left").exits(0);
    main.session(Host::Claude).edit("a.txt", "both", "later").silent();
}

#[test]
fn a_deletion_and_two_new_files_conflict_but_a_rename_does_not() {
    let (_all, [ada, bo]) = two_worktrees();
    ada.shell("rm b.txt; mv a.txt c.txt; echo ada > new.txt; echo same > same.txt").silent();
    bo.edit("a.txt", "one", "ONE").silent();
    bo.write("same.txt", "same\n").silent();
    bo.edit("b.txt", "other", "OTHER").says("will_conflict").says("It is deleted there");
    bo.write("new.txt", "bo\n").says("will_conflict").says("ada");
}

#[test]
fn an_answer_of_the_server_carries_it_and_needs_no_hooks_there() {
    let main = repository(&[("a.txt", CODE)]);
    worktree(&main, "side").write("a.txt", CODE.replace("two", "by hand"));
    main.agent("ada")
        .rewrite("a.txt", &CODE.replace("two", "TWO"))
        .notifies("will_conflict")
        .says("by hand");
}

#[test]
fn what_git_merges_by_its_attributes_says_nothing() {
    let ([main, ..], [ada, bo]) = two_worktrees();
    main.write(".git/info/attributes", "a.txt merge=union\n");
    main.write(".git/info/exclude", "scratch\n");
    for agent in [&ada, &bo] {
        agent.edit("a.txt", "one", &agent.name()).silent();
        agent.write("scratch", &agent.name()).silent();
    }
    main.run("conflicts").exits(0);
}

#[test]
fn abandoned_and_merged_work_makes_no_noise() {
    let main = repository(&[("a.txt", CODE)]);
    let [old, merged, own] = ["old", "merged", "own"].map(|name| worktree(&main, name));
    old.write("a.txt", CODE.replace("one", "long ago"));
    old.given("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z").git("commit -qam old").exits(0);
    merged.write("a.txt", CODE.replace("six", "merged"));
    merged.commit_all();
    main.git("merge -q merged").exits(0);
    let ada = own.session(Host::Claude);
    ada.edit("a.txt", "one", "ONE").silent();
    ada.edit("a.txt", "six", "SIX").says("branch main").omits("branch merged");
    main.git("switch -q --detach HEAD~").exits(0);
    let listed = own.run("conflicts --json").exits(3).json();
    assert_eq!(listed["conflicts"].as_array().unwrap().len(), 1);
    assert_eq!(
        listed["conflicts"][0]["sides"][1],
        json!({ "worktree": null, "branch": "main", "agents": [], "exists": true })
    );
}

fn change(scratch: &Scratch, random: &mut Rng) {
    let [path, other] = [(); 2].map(|()| format!("{}.txt", random.u8(..3)));
    let mut lines: Vec<String> = if scratch.has(&path) {
        scratch.text(&path).lines().map(Into::into).collect()
    } else {
        Vec::new()
    };
    match random.u8(..8) {
        0 => _ = std::fs::remove_file(scratch.path(&path)),
        1 => _ = std::fs::rename(scratch.path(&path), scratch.path(&other)),
        _ => {
            let at = random.usize(..=lines.len());
            lines.splice(at..lines.len().min(at + random.usize(..2)), [random.u8(..4).to_string()]);
            scratch.write(&path, lines.join("\n") + "\n");
        }
    }
}

#[test]
fn the_list_is_that_of_a_real_merge_and_changes_nothing() {
    for seed in 0..std::env::var("SEEDS").map_or(12, |it| it.parse().unwrap()) {
        let (main, random) = (
            repository(&[("0.txt", CODE), ("1.txt", &CODE.to_uppercase())]),
            &mut Rng::with_seed(seed),
        );
        let both = [main.clone(), worktree(&main, "side")];
        let commit = |it: &Scratch| {
            ["add -A", "commit -q --allow-empty -m work"].map(|line| it.git(line).exits(0))
        };
        for _ in 0..6 {
            let scratch = &both[random.usize(..2)];
            change(scratch, random);
            random.bool().then(|| commit(scratch));
        }
        let state = || {
            both.each_ref()
                .map(|it| it.git("status --porcelain").out + &it.git("count-objects").out)
        };
        let (before, listed) = (state(), main.run("conflicts --json").json());
        assert_eq!(state(), before, "seed {seed}");
        let listed =
            listed["conflicts"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap());
        both.iter().for_each(|it| _ = commit(it));
        let merged = main.git("merge-tree --write-tree --name-only --no-messages main side").out;
        assert_eq!(BTreeSet::from_iter(listed), merged.lines().skip(1).collect(), "seed {seed}");
    }
}

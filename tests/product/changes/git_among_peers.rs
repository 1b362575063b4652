//! Git commands that would touch the work of another agent at work.

use super::*;

const SHARED: &str = "shared = [\"a.txt\"]\n";

fn in_worktree(main: &Scratch, name: &str) -> (Scratch, Named) {
    main.git(&format!("worktree add -q ../{name}")).exits(0);
    let [agent] = agents(&main.at(name));
    (main.at(name), agent)
}

#[test]
fn a_commit_holds_only_its_agents_work() {
    let (scratch, ada, bo) = two_changes();
    bo.write("new.txt", "half done\n").ok();
    ada.edit("b.txt", "one", "ONE").ok();
    for command in [
        "git add -A && git commit -m all",
        "git commit -am all",
        "git commit -m one a.txt",
        "git add '*.txt'; git commit -m all",
        "git ls-files -m | xargs git add && git commit -m all",
    ] {
        ada.shell(command)
            .denied("peer_work")
            .says(&format!("a.txt (by {})", bo.name))
            .says("changes commit");
    }
    ada.shell("git add .").denied("peer_work").says("git add -- b.txt");
    ada.shell("git add b.txt && git commit -qm b").silent();
    ada.shell("writefence changes commit -m a").silent();
    assert_eq!(
        (scratch.in_git("HEAD:a.txt"), scratch.git_status()),
        (with("one"), " M a.txt\n?? new.txt\n".into())
    );
    bo.shell("git add -A").silent();
    for command in
        ["git commit -m staged", "git reset", "git restore --staged .", "git reset HEAD new.txt"]
    {
        ada.shell(command).denied("peer_work");
    }
    bo.shell("git commit -qm rest").silent();
}

#[test]
fn a_lone_agent_is_never_stopped_and_a_persons_work_is_pointed_out() {
    let (scratch, ada, bo) = two_changes();
    bo.end();
    let helper = ada.subagent();
    helper.write("new.txt", "new\n").ok();
    scratch.write_by_hand("b.txt", with("two"));
    let said =
        ada.shell("git add -A && git commit -qm all").says("b.txt (by a person)").omits("new.txt");
    said.warns("b.txt");
    ada.shell("git commit -q --amend -m again && git switch -qc next && git reset -q --soft HEAD~")
        .silent();
    helper.shell("git commit -qm helper").says("by a person").omits("switched");
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn a_peers_commit_is_not_rewritten() {
    let (scratch, ada, bo) = two_changes();
    ada.shell("writefence changes commit -m one").ok();
    bo.shell("git commit -qam four && git branch spare").ok();
    for command in [
        "git commit --amend -m other",
        "git reset --soft HEAD~",
        "git reset --hard HEAD~2",
        "git rebase -i HEAD~2",
    ] {
        ada.shell(command).denied("peer_work").says(&bo.name);
    }
    ada.shell("git branch -q -D spare && git rebase -q HEAD~2").silent();
    ada.shell("git commit -q --allow-empty -m own && git commit -q --allow-empty --amend -m own")
        .silent();
    ada.shell("git reset -q HEAD~").silent();
    let commit = scratch.git("rev-parse --short=10 HEAD").out;
    ada.shell("writefence discard -- git reset -q --soft HEAD~").ok();
    bo.read("b.txt").says(&format!("git cherry-pick {}", commit.trim()));
}

#[test]
fn each_gets_its_own_stash() {
    let main = repository();
    let ((left, ada), (right, bo)) = (in_worktree(&main, "left"), in_worktree(&main, "right"));
    for (agent, word) in [(&ada, "one"), (&bo, "six")] {
        agent.edit("a.txt", word, &word.to_uppercase()).ok();
        agent.shell("git stash -q").silent();
    }
    for command in
        ["git stash pop", "git stash drop", "git stash apply 0", "git stash && git stash pop"]
    {
        ada.shell(command).denied("peer_work").says("git stash pop 'stash@{1}'");
    }
    ada.shell("git stash clear").denied("peer_work");
    ada.shell("git stash pop -q 'stash@{1}'").silent();
    bo.shell("git stash pop -q").silent();
    assert_eq!([left.text("a.txt"), right.text("a.txt")], [with("one"), with("six")]);

    let running = ada.begin(Tool::shell("git stash -q && true && git stash pop -q")).admitted();
    bo.shell("git stash").denied("peer_work").says("about to pop");
    running.complete().silent();
    bo.shell("git stash -q").silent();
    main.git("stash drop -q").exits(0);
    let said = bo.read("b.txt").says("popped or dropped").context;
    bo.shell(&said[said.find("git stash apply").unwrap()..]).ok();
    assert_eq!(right.text("a.txt"), with("six"));
}

#[test]
fn a_worktree_is_not_removed_under_its_agent_and_its_work_can_be_had_back() {
    let main = repository();
    let ([ada], (side, bo)) = (agents(&main), in_worktree(&main, "side"));
    ada.shell("git worktree remove ../side").denied("peer_work").says(&bo.name);
    bo.edit("a.txt", "one", "ONE").ok();
    bo.write("new.txt", "new\n").ok();
    for command in [
        "git worktree remove --force ../side",
        "rm -rf ../side",
        "mv ../side ../old",
        "git worktree move ../side ../old",
    ] {
        ada.shell(command).denied("peer_work");
    }
    side.write("b.txt", with("two"));
    ada.shell("writefence discard -- git worktree remove --force ../side").ok();
    assert!(!side.root.exists());
    main.run("changes").says("which is removed");
    let patch_by = |name| main.run(&format!("changes diff --by {name}")).exits(0).out;
    for patch in [&bo.name, "outside"].map(patch_by) {
        Ran::of(&mut main.program("git", &["apply"]), patch.as_bytes()).exits(0);
    }
    assert_eq!(
        [main.text("a.txt"), main.text("b.txt"), main.text("new.txt")],
        [with("one"), with("two"), "new\n".into()]
    );
    let prompt = bo.payload("UserPromptSubmit", json!({ "prompt": "Go on" })).to_string();
    main.pipe(&prompt, "hook claude").says("has been removed");
    main.given("CLAUDE_PROJECT_DIR", main.root.display())
        .pipe(&prompt, "hook claude")
        .says("was removed with your");
}

#[test]
fn a_commit_does_not_land_on_a_peers_branch() {
    let scratch = repository();
    let [ada, bo] = agents(&scratch);
    ada.shell("git switch -qc ada").silent();
    ada.edit("a.txt", "one", "ONE").ok();
    for command in
        ["git switch -c bo", "git checkout main", "git checkout -", "git checkout --detach"]
    {
        bo.shell(command).denied("peer_work").says("git worktree add");
    }
    bo.shell("git switch -c bo").says("git worktree add ../bo -b bo");
    bo.shell("git checkout b.txt && git switch -q ada").ok();
    bo.shell("writefence discard -- git switch -qc bo").ok();
    let denial =
        ada.shell("git commit -am one").denied("peer_work").says("from ada to bo").denial.unwrap();
    ada.shell("writefence changes commit -m one").denied("peer_work");
    denial
        .lines()
        .skip(2)
        .take(2)
        .for_each(|it| _ = ada.shell(it.rsplit_once(": ").unwrap().1).ok());
    ada.shell("git -C ../ada commit -qam one").ok();
    assert_eq!(
        [scratch.in_git("ada:a.txt"), scratch.in_git("bo:a.txt")],
        [with("one"), CODE.into()]
    );
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn agents_hear_what_a_person_did_with_git() {
    let (scratch, ada, bo) = two_changes();
    scratch.git("switch -qc other").exits(0);
    ada.read("b.txt").says("from branch main to branch other by a person");
    bo.shell("writefence changes commit -m four").denied("peer_work").says("from main to other");
    bo.shell("writefence changes commit -m four").silent();
    ada.read("b.txt").silent();
    scratch.git("commit -qam all").exits(0);
    let commit = scratch.git("rev-parse --short=10 HEAD").out;
    ada.read("b.txt")
        .says(&format!("Commit {}, by a person, has taken in your work in a.txt", commit.trim()));
    ada.read("b.txt").silent();
    bo.read("b.txt").silent();
}

#[test]
fn gits_own_hook_checks_commits_that_no_other_saw() {
    let (scratch, ada, bo) = two_changes();
    scratch.git_hook("pre-commit", &format!("exec {} hook git", env!("CARGO_BIN_EXE_writefence")));
    scratch.git("commit -qam all").exits(1).says(&ada.name).says("changes commit");
    ada.bash("git commit -qam all").exits(1).says(&bo.name);
    scratch.commit(&bo).exits(0);
    ada.bash("git commit -qam mine").exits(0);
    bo.edit("b.txt", "one", "ONE").ok();
    bo.end_turn();
    scratch.git("commit -qam finished").exits(0);
}

#[test]
fn a_write_from_a_worktree_into_another_checkout_is_stopped() {
    let main = repository();
    main.write(".git/info/exclude", "notes\n");
    let (side, bo) = in_worktree(&main, "side");
    let in_main = |name: &str| main.path(name).display().to_string();
    bo.read(&in_main("a.txt")).silent();
    bo.edit(&in_main("a.txt"), "one", "ONE")
        .denied("peer_work")
        .says(&side.path("a.txt").display().to_string());
    bo.shell("cd ../project && echo x > new.txt").denied("peer_work");
    bo.write(&in_main("notes"), "x\n").silent();
    bo.shell("git worktree add -q ../spare").ok();
    bo.shell("echo x > ../spare/new.txt").silent();
    assert_eq!(main.git_status(), "");
}

#[test]
fn a_tracked_shared_file_blocks_no_merge_and_no_rebase() {
    for (command, both_commit) in
        [("merge", false), ("merge", true), ("rebase", false), ("rebase", true)]
    {
        let main = repository();
        main.write("writefence.toml", SHARED);
        main.commit_all();
        let ([ada], (side, bo)) = (agents(&main), in_worktree(&main, "side"));
        bo.edit("a.txt", "one", "ONE").ok();
        bo.edit("b.txt", "one", "ONE").ok();
        bo.shell("git commit -qam side").ok();
        ada.edit("a.txt", "two", "TWO").ok();
        ada.shell(if both_commit {
            "git commit -qam main"
        } else {
            "git commit -q --allow-empty -m main"
        })
        .ok();
        ada.edit("a.txt", "six", "SIX").ok();
        ada.shell(&format!("git {command} -q side")).silent();
        bo.read("a.txt");
        let whole = with("one two six");
        assert_eq!(
            [main.text("a.txt"), side.text("a.txt"), main.text("b.txt")],
            [whole.clone(), whole, with("one")]
        );
        assert!(
            !main.has(".git/info/attributes") && !main.text(".git/config").contains("writefence")
        );
    }
}

#[test]
fn a_persons_stash_is_named_and_stays_theirs() {
    let (scratch, ada, _bo) = two_changes();
    scratch.write("b.txt", with("two"));
    scratch.git("stash -q").exits(0);
    ada.prompt("Go on").says("the stash");
    ada.shell("git stash pop -q").ok();
    assert_eq!(scratch.work_of(&ada.name), ["modified a.txt +1 -1"]);
    assert_eq!(scratch.work_of("outside"), ["modified b.txt +1 -1"]);
    ada.shell("git checkout -- b.txt").denied("unread_file");
}

#[test]
fn what_a_merge_brings_into_a_shared_file_is_kept() {
    let scratch = repository();
    scratch.write("writefence.toml", SHARED);
    scratch.commit_all();
    scratch.git("switch -qc theirs").exits(0);
    scratch.write("a.txt", with("one"));
    scratch.commit_all();
    scratch.git("switch -q main").exits(0);
    let [ada] = agents(&scratch);
    ada.edit("a.txt", "six", "SIX").ok();
    ada.shell("git merge -q theirs").ok();
    assert_eq!(scratch.text("a.txt"), with("one six"));
    assert_eq!(each(&json!(scratch.changes()), "agent"), json!([ada.name]));
}

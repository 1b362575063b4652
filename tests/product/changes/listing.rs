//! Who has which work, and who the agents are.

use super::*;

#[test]
fn each_author_has_their_own_lines_people_included() {
    let (scratch, ada, bo) = two_changes();
    bo.write("new.txt", "new\n").ok();
    bo.shell("rm b.txt").ok();
    scratch.write_by_hand("a.txt", with("one four six"));
    assert_eq!(scratch.work_of(&ada.name), ["modified a.txt +1 -1"]);
    assert_eq!(
        scratch.work_of(&bo.name),
        ["modified a.txt +1 -1", "deleted b.txt +0 -6", "added new.txt +1 -0"]
    );
    assert_eq!(scratch.work_of("outside"), ["modified a.txt +1 -1"]);
    let only = scratch.run("changes new.txt --json").json();
    assert_eq!(each(&only["changes"], "agent"), json!([bo.name]));
    let blame = scratch.run("blame a.txt --json").exits(0).json();
    assert_eq!(
        each(&blame["lines"], "agent"),
        json!([ada.name, null, null, bo.name, null, "outside"])
    );
    scratch.git("commit -qam all").exits(0);
    let first = &scratch.run("blame a.txt --json").json()["lines"][0];
    assert_eq!((&first["agent"], &first["committed"]), (&json!(ada.name), &json!(true)));
}

#[test]
fn looking_makes_no_store() {
    let scratch = repository();
    scratch.run("changes").exits(0).says("No uncommitted work.");
    scratch.write("a.txt", with("one"));
    scratch.run("changes").exits(0).says("outside");
    scratch.run("changes diff").exits(0).says("+ONE");
    assert!(!scratch.has(".writefence"));
}

#[test]
fn the_start_of_a_name_will_do_unless_it_is_anothers_too() {
    let scratch = repository();
    for (agent, path) in [("ada", "a.txt"), ("adam", "b.txt"), ("bo", "a.txt")] {
        scratch.run(&format!("edit {path} --append {agent} --agent {agent}")).exits(0);
    }
    scratch.run("changes diff --by b").exits(0).says("+bo");
    scratch.run("history --by b").exits(0).says("bo");
    scratch.run("changes diff --by ad").exits(2).says("ada, adam");
    scratch.run("changes diff --by cy").exits(3).says("ada, adam, bo");
    scratch.run("changes undo --by ada").exits(0);
    scratch.run("changes undo --by ada").exits(3).says("ada has no uncommitted work");
    scratch.run("changes diff --agent adam").exits(0).says("+adam");
}

#[test]
fn a_subagents_work_counts_with_its_parents_and_can_be_chosen_alone() {
    let scratch = repository();
    let [ada] = agents(&scratch);
    let helper = named(ada.subagent());
    ada.edit("a.txt", "one", "ONE").ok();
    helper.edit("a.txt", "four", "FOUR").ok();
    assert_eq!(scratch.work_of(&ada.name), ["modified a.txt +2 -2"]);
    scratch.undo(&helper, "").exits(0);
    assert_eq!(scratch.text("a.txt"), with("one"));
}

#[test]
fn a_patch_applies_to_head_with_every_kind_of_change() {
    let (scratch, ada, _) = two_changes();
    ada.shell(
        r"mv b.txt 'c é.txt' && printf '\0\1' > bin && printf 'caf\xe9' > latin && chmod +x a.txt",
    )
    .ok();
    let patch = scratch.command(&["changes", "diff", "--by", &ada.name]).output().unwrap().stdout;
    scratch.git("clone -q . ../copy").exits(0);
    let copy = scratch.at("copy");
    Ran::of(&mut copy.program("git", &["apply"]), &patch).exits(0);
    assert_eq!((copy.text("a.txt"), copy.text("c é.txt")), (with("one"), CODE.into()));
    assert_eq!((copy.bytes("bin"), copy.bytes("latin")), (b"\0\x01".into(), b"caf\xe9".into()));
    assert!(copy.mode("a.txt") & 0o100 != 0 && !copy.has("b.txt"));
}

#[test]
fn work_stays_its_authors_through_a_stash_a_pull_and_a_rename() {
    let (scratch, ada, bo) = two_changes();
    scratch.git("stash -q").exits(0);
    ada.prompt("Go on").ok();
    scratch.write_by_hand("a.txt", with("six"));
    scratch.git("commit -qam upstream").exits(0);
    ada.prompt("Go on").ok();
    scratch.git("stash pop -q").exits(0);
    bo.shell("git mv a.txt moved.txt").ok();
    assert_eq!(scratch.work_of(&ada.name), ["modified moved.txt +1 -1"]);
    assert_eq!(scratch.work_of(&bo.name), ["renamed moved.txt +1 -1"]);
    assert_eq!(scratch.changes().len(), 2);
}

#[test]
fn a_line_that_was_committed_once_is_the_work_of_whoever_writes_it_again() {
    let scratch = repository();
    let [ada] = agents(&scratch);
    ada.edit("a.txt", "one", "ONE").ok();
    for text in [CODE.into(), with("one")] {
        scratch.git("commit -qam next").exits(0);
        scratch.write_by_hand("a.txt", text);
        ada.prompt("Go on").ok();
    }
    assert_eq!(scratch.work_of("outside"), ["modified a.txt +1 -1"]);
}

#[test]
fn credit_that_two_commands_share_is_shown_as_uncertain_and_not_acted_on() {
    let scratch = repository();
    let [ada, bo] = agents(&scratch);
    scratch.write("../tool.sh", "sed -i s/one/ONE/ a.txt");
    let running = bo.begin(Tool::shell("perl -e 1")).admitted();
    ada.shell("sh ../tool.sh").ok();
    running.complete();
    scratch.run("changes").says(&format!("uncertain: perhaps by {}", bo.name));
    scratch.undo(&ada, "").exits(3).says("--uncertain");
    scratch.commit(&ada).exits(3).says(&bo.name);
    scratch.undo(&ada, "--uncertain").exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn status_shows_the_agents_of_all_worktrees_with_their_places() {
    let main = repository();
    let sessions = ["one", "two", "three"].map(|name| {
        main.git(&format!("worktree add -q ../{name}")).exits(0);
        let agent = named(main.at(name).session(Host::Claude));
        agent.prompt(&format!("Mend part {name} with token=hunter2")).ok();
        agent.prompt("Go on").ok();
        agent.edit("a.txt", name, &name.to_uppercase()).ok();
        agent
    });
    let status = main.run("status --json").exits(0).json();
    assert_eq!(status["agents"].as_array().unwrap().len(), 3);
    let shown = status["activity"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == sessions[1].name)
        .unwrap();
    let facts = ["host", "worktree", "branch", "title"].map(|it| shown[it].clone());
    assert_eq!(
        json!(facts),
        json!(["Claude Code", main.at("two").root, "two", "Mend part two with token=[REDACTED]"])
    );
    main.run("status").shows("two now \"Mend part two");
    assert_eq!(each(&json!(main.changes()), "branch").as_array().unwrap().len(), 3);
    main.commit(&sessions[0]).exits(0).says("on one");
    main.undo(&sessions[1], "").exits(0).says("--root");
    assert_eq!(main.in_git("one:a.txt"), with("one"));
    assert_eq!(each(&json!(main.changes()), "branch"), json!(["three"]));
}

#[test]
fn agents_and_programs_get_the_same() {
    let (scratch, ada, bo) = two_changes();
    ada.serve("");
    let call = |arguments| ada.mcp("changes", arguments);
    call(json!({})).ok().says(&bo.name);
    call(json!({ "action": "diff" })).ok().says("+ONE");
    call(json!({ "action": "blame", "paths": ["a.txt"] }))
        .ok()
        .says(&format!("4-4 {}, uncommitted", bo.name));
    call(json!({ "action": "commit" })).refused("invalid_argument");
    call(json!({ "action": "commit", "message": "mine" })).ok();
    assert_eq!(scratch.in_git("HEAD:a.txt"), with("one"));
}

#[test]
fn the_library_lists_commits_and_undoes() {
    use writefence::{Change, Edit, Undo, Work, Workspace};
    let scratch = repository();
    let [ada, bo] = ["ada", "bo"].map(|name| Workspace::open_as(&scratch.root, name).unwrap());
    for (agent, line) in [(&ada, "seven"), (&bo, "eight")] {
        agent.commit(Change::edits("a.txt", [Edit::Append(line.into())])).unwrap();
    }
    assert_eq!(ada.changes(&Work::default()).unwrap().len(), 2);
    assert_eq!(ada.blame("a.txt").unwrap()[7].agent.as_deref(), Some("bo"));
    assert!(ada.diff_changes(&Work::default().by("bo")).unwrap().patch.ends_with(b"+eight\n"));
    let undone = ada.undo_changes(Work::default()).unwrap();
    assert_eq!(scratch.text("a.txt"), format!("{CODE}eight\n"));
    ada.undo_changes(Undo::event(undone.event.unwrap())).unwrap();
    ada.commit_changes(&Work::default(), "Add seven").unwrap();
    assert_eq!(scratch.in_git("HEAD:a.txt"), format!("{CODE}seven\n"));
}

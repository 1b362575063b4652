//! Taking back one agent's work.

use super::*;

#[test]
fn everyone_elses_work_stays_and_the_agent_is_told() {
    let (scratch, ada, bo) = two_changes();
    scratch.write_by_hand("a.txt", with("one two four"));
    scratch.undo(&ada, "--dry-run").exits(0).says("-ONE\n+one");
    assert_eq!(scratch.text("a.txt"), with("one two four"));
    scratch.undo(&ada, "").exits(0).says("changes undo --event");
    assert_eq!(scratch.text("a.txt"), with("two four"));
    ada.read("b.txt").says("The user took back your changes to a.txt");
    bo.read("b.txt").silent();
    assert_eq!(each(&json!(scratch.changes()), "agent"), json!([bo.name, "outside"]));
}

#[test]
fn every_kind_of_change_goes_and_comes_back() {
    let scratch = repository();
    scratch.write_old("image", b"\0old");
    scratch.write_old("tool.sh", "true\n");
    scratch.write_old("gone.sh", "true\n");
    scratch.chmod("gone.sh", 0o755);
    scratch.commit_all();
    let [ada, bo] = agents(&scratch);
    ada.shell(r"mkdir d; echo new > d/new; mv a.txt c.txt; rm gone.sh; printf '\0new' > image; chmod +x tool.sh").ok();
    bo.edit("c.txt", "two", "TWO").ok();
    let state = || (scratch.git_status(), scratch.git("diff --binary").out);
    let before = state();
    let undone = scratch.undo(&ada, "--json").exits(0);
    assert_eq!((scratch.git_status(), scratch.text("a.txt")), (" M a.txt\n".into(), with("two")));
    assert_eq!(scratch.work_of(&bo.name), ["modified a.txt +1 -1"]);
    assert!(!scratch.has("d"));
    let redone = scratch.redo(&undone).exits(0);
    assert_eq!((state(), scratch.text("c.txt")), (before.clone(), with("two")));
    assert_eq!(scratch.work_of(&ada.name).len(), 5, "{:#?}", scratch.changes());
    scratch.redo(&redone).exits(0);
    assert_eq!(scratch.git_status(), " M a.txt\n");
    scratch.run("changes undo --turn").exits(0);
    assert_eq!(state(), before);
}

#[test]
fn an_undo_that_left_the_tree_clean_is_undone_by_its_author() {
    let scratch = repository();
    let [ada] = agents(&scratch);
    ada.edit("a.txt", "one", "ONE").ok();
    ada.write("new.txt", "new\n").ok();
    scratch.undo(&ada, "--agent pat").exits(0);
    assert_eq!(scratch.git_status(), "");
    scratch.run("changes undo --by pat").exits(0);
    assert_eq!(scratch.work_of(&ada.name), ["modified a.txt +1 -1", "added new.txt +1 -0"]);
}

#[test]
fn work_that_another_builds_on_is_refused_whole() {
    let (scratch, ada, bo) = two_changes();
    ada.write("new.txt", "new\n").ok();
    ada.edit("b.txt", "one", "ONE").ok();
    bo.edit("a.txt", "ONE", "ONE!").ok();
    bo.edit("new.txt", "new", "new\nmore").ok();
    scratch.undo(&ada, "").exits(3).says(&format!("a.txt ({0}), new.txt ({0})", bo.name));
    assert_eq!(scratch.text("b.txt"), with("one"));
    scratch.undo(&ada, "b.txt").exits(0);
    scratch.undo(&bo, "").exits(0);
    assert_eq!(scratch.text("a.txt"), with("one"));
    scratch.undo(&ada, "").exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn what_an_agent_deleted_of_others_work_comes_back_unless_that_is_committed() {
    for is_committed in [false, true] {
        let scratch = repository();
        let [ada, bo] = agents(&scratch);
        let commit = || is_committed.then(|| scratch.commit_all());
        ada.edit("a.txt", "one", "one\nada's").ok();
        ada.write("new.txt", "ada's\n").ok();
        ada.end();
        commit();
        bo.shell("cat a.txt new.txt").ok();
        bo.edit("a.txt", "one\nada's", "one").ok();
        bo.shell("rm new.txt");
        commit();
        assert_eq!(scratch.git_status(), "");
        scratch.undo(&bo, "").exits(if is_committed { 3 } else { 0 });
        assert_eq!(scratch.work_of(&ada.name).len(), if is_committed { 0 } else { 2 });
    }
}

#[test]
fn a_turn_or_a_time_limits_it() {
    let scratch = repository();
    let [ada] = agents(&scratch);
    let mut times = Vec::new();
    for words in [["one", "two"], ["three", "four"], ["five", "six"]] {
        times.push(jiff::Timestamp::now());
        ada.prompt("Next").ok();
        words.iter().for_each(|word| _ = ada.edit("a.txt", word, &word.to_uppercase()).ok());
        ada.end_turn();
    }
    ada.prompt("Take that back").ok();
    ada.shell("writefence changes undo --turn").silent();
    assert_eq!(scratch.text("a.txt"), with("one two three four"));
    scratch.undo(&ada, &format!("--since {}", times[1])).exits(0);
    assert_eq!(scratch.text("a.txt"), with("one two"));
    scratch.undo(&ada, "--since soon").exits(2).says("such as 20m");
    scratch.undo(&ada, "--since 1h").exits(0);
    assert_eq!(scratch.text("a.txt"), CODE);
}

#[test]
fn one_event_goes_alone_also_without_git() {
    let scratch = Scratch::with("a.txt", CODE);
    let [ada, bo] = agents(&scratch);
    ada.edit("a.txt", "one", "ONE").ok();
    let event = scratch.run("history --json --limit 1").json()["events"][0]["id"].clone();
    ada.edit("a.txt", "two", "TWO").ok();
    bo.edit("a.txt", "four", "FOUR").ok();
    scratch.run(&format!("changes undo --event {event}")).exits(0);
    assert_eq!(scratch.text("a.txt"), with("two four"));
    scratch.undo(&bo, "").exits(0);
    assert_eq!(scratch.text("a.txt"), with("two"));
    scratch.commit(&ada).exits(3).says("no git repository");
}

#[test]
fn a_claim_stops_all_of_it_and_ignored_files_stay() {
    let (scratch, ada, _) = two_changes();
    scratch.write(".git/info/exclude", ".env\n");
    ada.edit("b.txt", "one", "ONE").ok();
    ada.write(".env", "KEY=1\n").ok();
    scratch.run("claim b.txt --agent cy").exits(0);
    scratch.undo(&ada, "").exits(3).says("other_holder");
    assert_eq!(scratch.text("a.txt"), with("one four"));
    scratch.run("release --agent cy").exits(0);
    scratch.undo(&ada, "").exits(0).says("git ignores them: .env");
    assert!(scratch.has(".env"));
}

#[test]
fn a_rename_across_eight_files_is_all_its_agents() {
    let scratch = repository();
    (0..8).for_each(|number| scratch.write_old(&format!("src/{number}.py"), "old_name()\n"));
    scratch.commit_all();
    let [ada] = agents(&scratch);
    ada.shell("grep -rl old_name src | xargs sed -i s/old_name/new_name/").silent();
    assert_eq!(scratch.work_of(&ada.name).len(), 8);
    scratch.undo(&ada, "").exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn what_an_undo_brings_back_is_its_authors_again() {
    let scratch = repository();
    let [ada] = agents(&scratch);
    scratch.write_by_hand("mine.txt", "a person's\n");
    ada.edit("a.txt", "one", "ONE").ok();
    ada.end_turn();
    ada.prompt("Next").ok();
    ada.edit("a.txt", "ONE", "bad").ok();
    ada.read("mine.txt").ok();
    ada.shell("rm mine.txt");
    scratch.undo(&ada, "--turn").exits(0);
    assert_eq!(each(&json!(scratch.changes()), "agent"), json!([ada.name, "outside"]));
    scratch.commit(&ada).exits(0);
    assert_eq!(
        (scratch.in_git("HEAD:a.txt"), scratch.git_status()),
        (with("one"), "?? mine.txt\n".into())
    );
}

#[test]
fn staged_work_leaves_the_index_and_a_peers_stays() {
    let (scratch, ada, _bo) = two_changes();
    ada.shell("git mv b.txt c.txt; echo new > new.txt").ok();
    scratch.git("add -A").exits(0);
    scratch.undo(&ada, "").exits(0);
    assert_eq!(
        (scratch.git_status(), scratch.in_git(":a.txt")),
        ("M  a.txt\n".into(), with("four"))
    );
}

#[test]
fn a_file_and_a_folder_that_changed_places_are_undone_in_two_steps() {
    for command in ["rm a.txt; mkdir a.txt; echo y > a.txt/y", "rm -r d; echo y > d"] {
        let scratch = repository();
        scratch.write_old("d/x", CODE);
        scratch.commit_all();
        let [ada] = agents(&scratch);
        ada.shell(command).ok();
        scratch.undo(&ada, "").exits(0).says("run this again");
        scratch.undo(&ada, "").exits(0);
        assert_eq!(scratch.git_status(), "", "{command}");
    }
}

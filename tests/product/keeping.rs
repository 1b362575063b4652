//! The history outlives what git does to a worktree, and `forget` leaves nothing of it.

use serde_json::json;

use crate::support::*;

fn repository() -> Scratch {
    let scratch = Scratch::with("writefence.toml", "shared = [\"plan.md\"]\n");
    scratch.git("init -q -b main").exits(0);
    scratch.commit_all();
    scratch
}

fn keeps_its_history_unseen(scratch: &Scratch) {
    assert_eq!(scratch.run("read a.txt --version 1 --raw").exits(0).out, "one\n");
    assert_eq!(scratch.git("status --porcelain").out, "");
    scratch.git("add --all").exits(0);
}

#[test]
fn the_history_outlives_git_clean_and_git_stash() {
    let main = repository();
    main.git("worktree add -q ../side").exits(0);
    for scratch in [&main, &main.at("side")] {
        scratch.run("edit a.txt --append one").exits(0);
        scratch.git("stash --all -q").exits(0);
        scratch.run("status").exits(0);
        scratch.git("stash pop -q").exits(0);
        scratch.git("clean -fdxq").exits(0);
        assert_eq!(scratch.git("status --porcelain").out, "");
        keeps_its_history_unseen(scratch);
    }
    main.git("worktree remove ../side").exits(0);
    keeps_its_history_unseen(&main);
    main.git("worktree add -q ../side").exits(0);
    keeps_its_history_unseen(&main.at("side"));

    // One that has only moved keeps its history to itself.
    main.git("worktree move ../side ../moved").exits(0);
    main.git("worktree add -q --detach ../side").exits(0);
    assert!(!main.at("side").run("history a.txt").exits(0).out.contains("edit"));
    keeps_its_history_unseen(&main.at("moved"));
    main.git("worktree remove ../moved").exits(0);
    main.git("worktree add -q --detach ../moved").exits(0);
    keeps_its_history_unseen(&main.at("moved"));
}

#[test]
fn it_does_so_after_a_sweep_for_empty_files_and_folders() {
    let scratch = repository();
    scratch.run("edit a.txt --append one").exits(0);
    Ran::of(&mut scratch.program("find", &[".writefence", "-empty", "-delete"]), b"").exits(0);
    scratch.git("clean -fdxq").exits(0);
    keeps_its_history_unseen(&scratch);
    scratch.run("doctor").exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn it_does_so_where_git_is_read_only() {
    let scratch = repository();
    let script =
        "mount --bind -o ro .git .git; $0 edit a.txt --append one; git clean -fdxq; $0 status";
    scratch.with_own_mounts(script).exits(0);
    assert_eq!(scratch.git("status --porcelain").out, "");
    keeps_its_history_unseen(&scratch);
}

#[test]
fn worktrees_of_a_separate_git_directory_or_a_submodule_have_one_store() {
    let add = "-c protocol.file.allow=always submodule";
    let layouts: [(&[&str], [&str; 2]); 3] = [
        (
            &["clone -q --separate-git-dir ../sep.git . ../sep", "-C ../sep worktree add -q ../wt"],
            ["sep", "wt"],
        ),
        (&["ADD add -q ../project lib", "-C lib worktree add -q ../../wt"], ["project/lib", "wt"]),
        (
            &[
                "ADD add -q ../project lib",
                "commit -qam lib",
                "worktree add -q ../wt",
                "-C ../wt ADD update -q --init",
            ],
            ["project/lib", "wt/lib"],
        ),
    ];
    for (commands, [one, other]) in layouts {
        for [first, second] in [[one, other], [other, one]] {
            let scratch = repository();
            commands.iter().for_each(|it| _ = scratch.git(&it.replace("ADD", add)).exits(0));
            scratch.at(first).run("claim plan.md --agent ada").exits(0);
            scratch.at(second).run("claim plan.md --agent bo").says("other_holder");
            scratch.at(first).run("claim plan.md --agent bo").says("other_holder");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_restart_keeps_a_checkout_and_a_clone_of_its_disk_is_a_new_one() {
    let home = repository();
    home.git("worktree add -q ../side").exits(0);
    let (side, record) = (home.at("side"), ".writefence/state/checkout");
    let after_boot = |boot: &str, line: &str| {
        let id = "/proc/sys/kernel/random/boot_id";
        side.with_own_mounts(&format!(
            "echo {boot} > ../boot; mount --bind ../boot {id}; $0 {line}"
        ))
    };
    after_boot("first", "claim own.txt --agent ada").exits(0);
    std::fs::hard_link(side.path(record), side.path("../image")).unwrap();
    after_boot("second", "claim own.txt --agent bo").says("other_holder");
    // The same inode, with the same times and text.
    std::fs::rename(side.path("../image"), side.path(record)).unwrap();
    after_boot("clone", "claim own.txt --agent bo").exits(0);
}

#[test]
fn a_submodule_that_is_moved_keeps_its_store() {
    let scratch = repository();
    scratch.git("-c protocol.file.allow=always submodule add -q ../project lib").exits(0);
    scratch.at("project/lib").run("claim plan.md --agent ada").exits(0);
    scratch.git("-C lib worktree add -q ../../wt").exits(0);
    scratch.git("mv lib moved").exits(0);
    scratch.at("wt").run("claim plan.md --agent bo").says("other_holder");
}

#[test]
fn forget_follows_a_rename_and_spares_what_another_worktree_has_now() {
    let main = repository();
    main.git("worktree add -q ../side").exits(0);
    let (side, ada) = (main.at("side"), main.session(Host::Claude));
    side.run("edit new.txt --append theirs").exits(0);
    ada.write("old.txt", "secret\n").ok();
    ada.shell("mv old.txt new.txt").ok();
    ada.shell("echo clean > new.txt; mkdir old.txt").ok();
    main.run("forget new.txt").exits(0);
    std::fs::remove_dir(main.path("old.txt")).unwrap();
    main.run("read old.txt --version 1").says("version_gone");
    side.write("new.txt", "oops\n");
    assert_eq!(side.run("read new.txt --version 1 --raw").exits(0).out, "theirs\n");
    main.run("forget mistyped.txt").says("does not exist");
    main.run("doctor").exits(0);
}

fn exports(scratch: &Scratch, text: &str) -> bool {
    scratch.run("export ../all.wf").exits(0);
    let found = Ran::of(&mut scratch.program("grep", &["-l", text, "../all.wf"]), b"").out;
    std::fs::remove_file(scratch.path("../all.wf")).unwrap();
    !found.is_empty()
}

#[test]
fn forget_erases_a_former_name_only_up_to_the_rename_if_another_file_has_it_now() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    ada.write("old.txt", "kZ8qw3Vx\n").ok();
    ada.shell("mv old.txt new.txt").ok();
    for command in ["echo one > old.txt", "echo two >> old.txt", "echo clean > new.txt"] {
        ada.shell(command).ok();
    }
    assert!(exports(&scratch, "kZ8qw3Vx"));
    scratch.run("forget new.txt").exits(0);
    assert!(!exports(&scratch, "kZ8qw3Vx"));
    scratch.run("read old.txt --version 1").says("version_gone");
    ada.shell("echo three >> old.txt").ok();
    for (version, text) in [(3, "one\n"), (4, "one\ntwo\n"), (5, "one\ntwo\nthree\n")] {
        assert_eq!(scratch.run(&format!("read old.txt --raw --version {version}")).out, text);
    }
    scratch.run("blame old.txt").exits(0).says("claude");
    scratch.run("doctor").exits(0);
}

#[test]
fn forget_spares_what_the_later_file_of_that_name_has_elsewhere_or_had_before_it_went() {
    let main = repository();
    main.git("worktree add -q ../side").exits(0);
    let (side, ada) = (main.at("side"), main.agent("ada"));
    main.run("edit old.txt --append kZ8qw3Vx").exits(0);
    let rename = json!({ "path": "old.txt", "base": ada.view("old.txt"), "rename_to": "new.txt" });
    ada.call("publish", json!({ "changes": [rename] })).ok();
    ada.rewrite("new.txt", "clean\n");
    for line in ["edit old.txt --append one", "edit old.txt --append two"] {
        [&main, &side].iter().for_each(|it| _ = it.run(line).exits(0));
    }
    main.write("writefence.toml", "nonsense\n");
    main.write("old.txt", "precious\n");
    Session::unstarted(&main, Host::Claude).write("old.txt", "gone\n").warns("unrecorded");
    main.git("checkout -q writefence.toml").exits(0);
    std::fs::remove_file(main.path("old.txt")).unwrap();

    main.run("forget new.txt").exits(0);
    let traces = |text| Ran::of(&mut main.program("grep", &["-rl", text, "."]), b"").out;
    assert_eq!(traces("kZ8qw3Vx"), "");
    assert!(traces("precious").contains("unrecorded"));
    assert_eq!(main.run("read old.txt --raw --version 3").out, "one\n");
    assert_eq!(side.run("read old.txt --raw --version 1").out, "one\n");
    main.run("doctor").exits(0);
}

#[test]
fn forget_names_the_other_paths_that_have_held_one_of_its_texts() {
    let scratch = repository();
    scratch.run("edit old.txt --append kZ8qw3Vx").exits(0);
    scratch.run("edit other.txt --append other").exits(0);
    std::fs::rename(scratch.path("old.txt"), scratch.path("new.txt")).unwrap();
    scratch.agent("ada").rewrite("new.txt", "clean\n");
    let said = scratch.run("forget new.txt").exits(0).says("old.txt has held one of these texts");
    assert!(!said.out.contains("other.txt"));
    assert!(!scratch.run("forget old.txt").exits(0).out.contains("has held"));
    assert!(!exports(&scratch, "kZ8qw3Vx"));
}

#[test]
fn a_failed_hooks_copy_outlives_its_worktree_and_can_be_forgotten() {
    let main = repository();
    main.git("worktree add -q ../side").exits(0);
    let side = main.at("side");
    side.write("notes.md", "kZ8qw3Vx\n");
    side.write("writefence.toml", "nonsense\n");
    Session::unstarted(&side, Host::Claude).write("notes.md", "new\n").warns("unrecorded");
    main.git("worktree remove --force ../side").exits(0);
    let traces = || Ran::of(&mut main.program("grep", &["-rl", "kZ8qw3Vx", "."]), b"").out;
    assert!(traces().contains("unrecorded"));
    main.run("forget notes.md").exits(0);
    assert_eq!(traces(), "");
}

#[test]
fn forget_reaches_the_file_that_a_write_displaced_in_another_worktree() {
    let main = repository();
    main.run("edit key.txt --append clean").exits(0);
    main.git("worktree add -q ../side").exits(0);
    let side = main.at("side");
    side.write("key.txt", "kZ8qw3Vx\n");
    side.agent("bo").rewrite("key.txt", "gone\n");
    let traces = || Ran::of(&mut side.program("grep", &["-rl", "kZ8qw3Vx", "."]), b"").out;
    assert!(traces().contains("stage"));
    main.run("forget key.txt").exits(0);
    assert_eq!(traces(), "");
}

#[test]
fn forget_leaves_no_trace_in_any_file_of_the_store() {
    // Too short and irregular to be compressed.
    const SECRET: &str = "kZ8qw3Vx";
    let main = repository();
    main.git("worktree add -q ../side").exits(0);
    let (side, reader) = (main.at("side"), main.agent("reader"));
    main.session(Host::Claude).shell(&format!("echo {SECRET} > key.txt")).ok();
    side.run(&format!("edit key.txt --append old-{SECRET} --agent bo")).exits(0);
    main.run("gc").exits(0);
    main.git("worktree remove --force ../side").exits(0);
    reader.rewrite("key.txt", "gone\n");
    let traces = || Ran::of(&mut main.program("grep", &["-rl", SECRET, ".writefence"]), b"").out;
    assert!(traces().contains("store.redb"));

    main.run("forget key.txt").exits(0);
    assert_eq!(traces(), "");
    main.run("doctor").exits(0);
    reader.rewrite("key.txt", "later\n");
    main.run("diff key.txt").exits(0).says("-gone");
}

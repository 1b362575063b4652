//! Deletes and discards: whose work stops them, and the one way through.

use super::*;

const DISCARDS: [&str; 6] = [
    "git checkout -- .",
    "git restore plan.md",
    "git reset -q --hard",
    "git stash",
    "git add own.md && git commit -qm own && git reset -q --hard",
    "rm plan.md",
];

#[test]
fn a_persons_edits_from_before_the_session_stop_a_discard_however_often_it_is_sent() {
    on_each_host(|host| {
        let scratch = repository();
        scratch.write_old("plan.md", THEIRS);
        let ada = scratch.session(host);
        ada.write("own.md", "own\n").silent();
        for command in DISCARDS.iter().flat_map(|command| [command; 2]) {
            ada.shell(command).denied("unread_file").says("a person").says("+from a peer");
        }
        ada.read("plan.md");
        ada.shell("git checkout -- .").denied("reverts_peer");
        scratch.git("commit -qam theirs").exits(0);
        ada.edit("plan.md", "alpha", "first").silent();
        ada.shell("git checkout -- .").silent();
    });
}

#[test]
fn one_edit_among_many_formatted_files_stops_a_discard() {
    let scratch = Scratch::new();
    (0..1100).for_each(|n| scratch.write(&format!("src/f{n:04}.txt"), "a\nb\n"));
    ["y.md", "z.md"].iter().for_each(|name| scratch.write(name, PLAN));
    scratch.commit_all();
    let [ada, bo] = scratch.sessions(Host::Claude);
    opaque(&scratch, &ada, "sed -i 's/^/  /' src/*").silent();
    bo.edit("y.md", "alpha", "first").ok();
    scratch.write("z.md", THEIRS);

    let denial =
        ada.shell("git checkout .").denied("unread_file").says("y.md").says("z.md (by a person");
    assert!(denial.denial.unwrap().len() <= 2000);
    assert!(history_has(&scratch, "z.md", THEIRS));
    ada.shell("git checkout -q src").silent();
}

#[test]
fn an_ignored_file_that_the_agent_did_not_make_is_not_replaced_unseen() {
    let scratch = Scratch::with(".gitignore", ".env\nnotes/\n");
    scratch.write(".env.example", "KEY=\n");
    scratch.commit_all();
    let ada = scratch.session(Host::Claude);
    scratch.write("notes/today.md", "mine\n");
    during(&ada, || scratch.write(".env", "KEY=hunter2\n")).silent();
    (0..130).for_each(|_| _ = during(&ada, || ()).silent());

    let commands = [
        "cp .env.example .env",
        "rm .env",
        "echo A=1 > .env",
        "ls > .env",
        "rm -r notes",
        "git clean -fdX",
    ];
    for command in commands.iter().flat_map(|command| [command; 3]) {
        ada.shell(command).denied("unread_file").omits("hunter");
    }
    ada.read(".env");
    ada.shell("cp .env.example .env").silent();
}

#[test]
fn a_clean_spares_a_persons_draft_and_ignored_notes() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", "notes/\n");
        scratch.commit_all();
        scratch.write_old("draft.md", "a draft\n");
        scratch.write_old("notes/a.md", "notes\n");
        let ada = scratch.session(host);
        ada.write("junk.txt", "junk\n").silent();

        ada.shell("git add junk.txt && git clean -fdx")
            .denied("unread_file")
            .says("notes/a.md")
            .says("draft.md");
        let denial = ada.shell("git clean -fdx").denied("unread_file");
        let denial =
            denial.says("draft.md").says("no other copy").says("git clean -fd -- junk.txt");
        ada.shell("git clean -fd -- junk.txt").silent();

        ada.shell("writefence discard -- git clean -ffdx").fails().prints("-e .writefence");
        let way_through = denial.denial.unwrap().rsplit_once(": ").unwrap().1.to_owned();
        ada.shell(&way_through).ok().prints("draft.md");
        assert!(!scratch.has("draft.md") && !scratch.has("notes"));
        assert!(history_has(&scratch, "draft.md", "a draft\n"));
        assert!(history_has(&scratch, "notes/a.md", "notes\n"));
    });
}

#[test]
fn the_way_through_keeps_a_copy_of_a_large_file_and_quotes_no_secret() {
    let (scratch, data) = (repository(), vec![7; 9 << 20]);
    scratch.write_old("data.bin", &data);
    scratch.write_old(".env", "KEY=hunter2\n");
    scratch.run("read plan.md").exits(0);
    let ran = scratch.run("discard -- rm data.bin .env").exits(0).says("read .env --version 1");
    let said = ran.out + &ran.err;
    assert!(!said.contains("hunter2") && !said.contains("cannot be brought back"), "{said}");
    let copy = said.split([' ', ';']).find(|it| it.ends_with("-data.bin")).unwrap();
    assert!(scratch.bytes(copy) == data && !scratch.has("data.bin"));
}

#[test]
fn the_way_through_never_removes_its_own_copies() {
    let (main, data) = (repository(), vec![7; 9 << 20]);
    main.write_old("draft.md", "a draft\n");
    main.run("discard -- git clean -ffdx").says("-e .writefence");
    assert!(main.has("draft.md"));

    main.git("worktree add -q ../side").exits(0);
    main.at("side").write_old("data.bin", &data);
    main.run("discard -- git worktree remove --force ../side").exits(0).says("Its copy is");
    let copies = || std::fs::read_dir(main.path(".writefence/state/unrecorded")).unwrap();
    assert!(copies().map(|it| std::fs::read(it.unwrap().path()).unwrap()).eq([data]));
    main.run("forget data.bin").exits(0);
    assert_eq!(copies().count(), 0);
}

#[test]
fn the_way_through_tells_the_authors_and_respects_claims() {
    on_each_host(|host| {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(host);
        add_line(&bo);
        bo.shell("writefence claim plan.md").ok();
        ada.shell("writefence discard -- git reset -q --hard").fails().prints("other_holder");
        bo.shell("writefence release").ok();

        ada.shell("writefence discard -- git reset -q --hard").ok().prints(&bo.name());
        assert_eq!(scratch.text("plan.md"), PLAN);
        assert!(history_has(&scratch, "plan.md", THEIRS));
    });
    let scratch = repository();
    let bo = scratch.session(Host::Claude);
    add_line(&bo);
    scratch.run_args(&["discard", "--", "sh", "-c", "git stash -q; exit 7"]).exits(7);
    bo.prompt("go on").says("`git stash`").says("safe in the stash");
    scratch.run("discard -- ./missing").exits(1).says("missing");
}

#[test]
fn what_a_build_makes_again_is_nobodys_work() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", "target/\n*.log\nout-data/\n");
        scratch.commit_all();
        let made = [
            "node_modules/a/index.js",
            "target/CACHEDIR.TAG",
            "target/a",
            "x/__pycache__/a.pyc",
            "run.log",
        ];
        made.iter().for_each(|path| scratch.write_old(path, "made\n"));
        let [ada, _bo] = scratch.sessions(host);
        opaque(&scratch, &ada, "mkdir out-data; echo 1 > out-data/a").silent();
        opaque(&scratch, &ada, "echo 2 > out-data/b").silent();
        ada.shell("rm -rf node_modules target x run.log out-data").silent();
    });
}

#[test]
fn staged_work_is_safe_only_from_a_call_that_leaves_it_in_the_file() {
    let scratch = repository();
    std::os::unix::fs::symlink("plan.md", scratch.path("link.md")).unwrap();
    let [ada, bo] = scratch.sessions(Host::Claude);
    add_line(&bo);
    scratch.git("add plan.md").exits(0);
    ada.edit("plan.md", "alpha", "first").ok();
    ada.shell("git checkout -q plan.md; rm link.md").silent();
    assert_eq!(scratch.text("plan.md"), THEIRS);
    for command in ["git reset -q --hard", "rm plan.md", "git rm -qf plan.md"] {
        ada.shell(command).denied("unread_file");
    }
}

const COMMIT: &str = "git -c user.name=A -c user.email=a@example.com commit -q";

#[test]
fn others_work_that_goes_with_an_abandoned_commit_is_told() {
    let reset_after = |command: &str| {
        let scratch = repository();
        scratch.write("plan.md", THEIRS);
        let ada = scratch.session(Host::Claude);
        ada.shell(&format!("{COMMIT} -am all && {command}")).says("also has others' work");
        ada.shell("git reset -q --hard HEAD~1")
    };
    reset_after("git branch kept").silent();
    let said = reset_after("true").says("a person").says("from a peer");
    assert!(said.warning.contains("undid your change to plan.md"), "{said:?}");
}

#[test]
fn a_move_to_where_nothing_is_guarded_is_told_and_may_be_undone() {
    let scratch = repository();
    scratch.write(".gitignore", "build/\n");
    let [ada, bo] = scratch.sessions(Host::Claude);
    bo.edit("plan.md", "alpha", "first").ok();
    ada.shell("mv plan.md moved.md").silent();
    ada.shell("mv moved.md plan.md").silent();
    ada.shell("mkdir build && mv plan.md build/").ok().says("removed plan.md").says(&bo.name());
    ada.shell("git checkout -q plan.md").silent();
}

#[test]
fn an_agent_alone_goes_back_and_forth_among_its_own_commits() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    ada.read("plan.md");
    for (branch, text) in [("side", "theirs"), ("work", "ours")] {
        ada.shell(&format!("git checkout -qb {branch}")).silent();
        ada.edit("plan.md", "alpha", text).silent();
        ada.shell(&format!("{COMMIT} -am {branch} && git checkout -q -")).silent();
    }
    let merge = "git -c user.name=A -c user.email=a@example.com merge -q side || true";
    let commands = [
        "git checkout -q work",
        merge,
        "git checkout -q --theirs plan.md",
        "git reset -q --hard",
        merge,
        "git merge --abort",
        "git checkout -q HEAD~1 -- plan.md",
        "git checkout -q HEAD -- plan.md",
        "git revert -n HEAD",
        "git reset -q --hard",
        "echo more >> plan.md",
        "git stash -q",
        "git stash pop -q",
        "git checkout -q plan.md",
    ];
    for command in commands {
        let said = ada.shell(command);
        assert!(said.context.is_empty() && said.denial.is_none(), "{command}: {said:?}");
    }

    // A person's conflict is no work of hers, but what she types into it is.
    scratch.git("-c user.name=P -c user.email=p@example.com merge -q side").exits(1);
    ada.shell("git checkout -q --theirs plan.md").ok();
    scratch.write("plan.md", "<<<<<<< ours\ntyped\n");
    ada.shell("git reset -q --hard").denied("reverts_peer").says("+typed");
}

#[test]
fn an_edit_in_place_waits_for_a_read_of_what_cannot_be_put_back() {
    let scratch = Scratch::with(".gitignore", "notes.md\n");
    scratch.commit_all();
    scratch.write("notes.md", PLAN);
    let ada = scratch.session(Host::Claude);
    ada.read("notes.md");
    scratch.write("notes.md", THEIRS);
    ada.shell("sed -i '3,$d' notes.md").denied("merge_conflict");
    ada.read("notes.md");
    ada.shell("sed -i '3,$d' notes.md").silent();
}

#[test]
fn ignored_programs_and_reports_are_a_builds() {
    let scratch = Scratch::with(".gitignore", "app\ncoverage.xml\npackage-lock.json\n");
    scratch.commit_all();
    std::fs::copy("/bin/sh", scratch.path("app")).unwrap();
    ["coverage.xml", "package-lock.json"].iter().for_each(|name| scratch.write(name, "{}\n"));
    scratch.session(Host::Claude).shell("rm app coverage.xml package-lock.json").silent();
}

#[test]
fn work_stays_its_authors_through_a_stash_and_a_formatter() {
    let scratch = repository();
    let [ada, bo] = scratch.sessions(Host::Claude);
    add_line(&bo);
    opaque(&scratch, &ada, "git stash -q");
    opaque(&scratch, &ada, "git stash pop -q");
    opaque(&scratch, &ada, "sed -i 's/^/ /' plan.md");
    ada.shell("git checkout .").denied("unread_file").says(&bo.name());
}

#[test]
fn an_ignored_folder_of_results_is_a_builds_only_beside_a_tool_that_builds_there() {
    let scratch = Scratch::with(".gitignore", "out/\nlogs/\n");
    scratch.write("web/package.json", "{}\n");
    scratch.commit_all();
    for path in [
        "out/run1.csv",
        "logs/loss.jsonl",
        "web/out/app.js",
        "web/logs/a.log",
        "web/logs/a.log.2.gz",
    ] {
        scratch.write_old(path, "1\n");
    }
    let ada = scratch.session(Host::Claude);
    ada.shell("rm -rf out").denied("unread_file").says("out/run1.csv");
    ada.shell("rm -rf logs").denied("unread_file").says("logs/loss.jsonl");
    ada.shell("rm -rf web/out web/logs").silent();
}

#[test]
fn an_agent_alone_does_not_remove_the_history() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    for command in ["git clean -ffdxq", "rm -r .writefence", "mv .writefence ../old"] {
        ada.shell(command).denied("not_allowed").says("-e .writefence");
    }
}

#[test]
fn a_tracked_file_is_work_like_any_other_whatever_its_name() {
    let scratch = Scratch::with("dev.tfvars", PLAN);
    scratch.commit_all();
    scratch.write("dev.tfvars", THEIRS);
    let [ada, bo] = scratch.sessions(Host::Claude);
    scratch.run("read dev.tfvars").exits(0);
    ada.read("dev.tfvars");
    bo.read("dev.tfvars");
    bo.edit("dev.tfvars", "alpha", "first").silent();
    scratch.write("../old", format!("{THEIRS}more\n"));
    opaque(&scratch, &ada, "cat ../old > dev.tfvars").says("merged back");
    assert!(history_has(&scratch, "dev.tfvars", THEIRS));

    let by_hand = format!("{THEIRS}by hand\n");
    scratch.write("dev.tfvars", &by_hand);
    bo.edit("dev.tfvars", "beta", "second").ok();
    assert!(history_has(&scratch, "dev.tfvars", &by_hand));
}

//! Work that an agent has not seen survives its writes, however like its own that work looks.

use super::*;

#[test]
fn a_persons_change_of_layout_is_no_formatter() {
    let cases = [
        ("clean.sh", "cd /\n\nrm -rf $DIR/x\n", "cd /\n\nrm -rf \"$DIR\"/x\n"),
        (
            "f.py",
            "# f\n\nfor x in xs:\n    g(x)\n    return y\n",
            "# f\n\nfor x in xs:\n    g(x)\nreturn y\n",
        ),
        ("c.yml", "v: 1\n\na:\n  b: 1\nc: 2\n", "v: 1\n\na:\n  b: 1\n  c: 2\n"),
    ];
    on_each_host(|host| {
        let scratch = Scratch::new();
        let ada = scratch.session(host);
        for (path, old, mended) in cases {
            ada.write(path, old).silent();
            ada.end_turn();
            scratch.write(path, mended);
            ada.prompt("go on").says("in layout only").says(path);
            ada.write(path, &format!("# new\n{old}")).denied("stale_view").says("a person");
            assert_eq!(scratch.text(path), mended);
            ada.write(path, &format!("# new\n{mended}")).silent();

            // Nor is it within the turn, even for a text that changes that very line.
            let path = &format!("more/{path}");
            ada.write(path, old).silent();
            scratch.write(path, mended);
            ada.write(path, &format!("{} # new\n", old.trim_end())).denied("stale_view");
            assert_eq!(scratch.text(path), mended);
        }

        // What cannot alter the meaning may be the host's formatter, and is kept all the same.
        let (old, formatted) = ("# g\n\nif x:\n  g('a')\n", "# g\n\nif x:\n    g(\"a\")\n");
        ada.write("g.py", old).silent();
        scratch.write("g.py", formatted);
        ada.write("g.py", &format!("# new\n{old}")).ok().says("merged back");
        assert_eq!(scratch.text("g.py"), format!("# new\n{formatted}"));
    });
}

#[test]
fn a_line_that_looks_like_a_peers_does_not_take_its_place() {
    on_each_host(|host| {
        for (theirs, mine) in [("import os", "import re"), ("port = 8080", "port = 8081")] {
            let scratch = with_plan();
            let [ada, bo] = reader_and_peer(&scratch, host);
            bo.shell(&format!("echo '{theirs}' >> plan.md")).silent();
            ada.edit("plan.md", "alpha", "first").ok().says(&format!("+{theirs}"));

            for _ in 0..3 {
                ada.write("plan.md", &format!("{MINE}{mine}\n"))
                    .denied("reverts_peer")
                    .says(theirs);
            }
            ada.write("plan.md", &format!("{MINE}{theirs}\n{mine}\n")).silent();
        }
    });
}

#[test]
fn a_persons_edit_during_a_command_is_kept_by_the_next_write() {
    let edits = [BOTH, "first\nbeta\ndelta\nepsilon\n", "first\nbeta\ngamma\n  delta\nepsilon\n"];
    on_each_host(|host| {
        for edited in edits {
            let scratch = with_plan();
            let ada = scratch.session(host);
            ada.read("plan.md");
            let command = "sed -i s/alpha/first/ plan.md && perl -e 1";
            let running = ada.begin(Tool::shell(command)).admitted().perform();
            scratch.write("plan.md", edited);
            running.report().silent();

            ada.write("plan.md", &format!("top\n{MINE}")).ok().says("merged back");
            assert_eq!(scratch.text("plan.md"), format!("top\n{edited}"));
        }
    });
}

#[test]
fn a_write_that_clashes_with_what_came_during_a_command_is_denied_once() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        during(&ada, || scratch.write("plan.md", PLAN.replace("alpha", "one"))).silent();
        ada.write("plan.md", MINE).denied("merge_conflict").says("+one").says("may be a person's");
        ada.write("plan.md", MINE).silent();
    });
}

#[test]
fn what_came_during_a_command_is_not_discarded_in_silence() {
    on_each_host(|host| {
        let scratch = repository();
        let ada = scratch.session(host);
        during(&ada, || scratch.write("plan.md", THEIRS)).silent();
        ada.shell("git checkout -q .").ok().says("appeared while your").says("> from a peer");
        assert!(history_has(&scratch, "plan.md", THEIRS));
    });
}

#[test]
fn a_script_that_writes_under_a_lease_is_merged_back_whoever_reports_first() {
    on_hosts(&[Host::Claude, Host::Gemini], |host| {
        for order in 0..3 {
            let scratch = with_plan();
            let [ada, bo] = reader_and_peer(&scratch, host);
            scratch.write("../tool.sh", "echo from a peer >> plan.md");
            let write = ada.begin(Tool::write("plan.md", MINE)).admitted();
            let script = bo.begin(Tool::shell("sh ../tool.sh")).admitted().perform();
            (order == 0).then(|| script.report().ok());
            let write = write.perform();
            (order == 1).then(|| script.report().ok());
            write.report().ok().says("+from a peer");
            (order == 2).then(|| script.report().ok());
            assert_eq!(scratch.text("plan.md"), BOTH, "{order}");
        }
    });
}

#[test]
fn an_agent_is_told_when_a_stale_save_undoes_its_edit() {
    on_each_host(|host| {
        for is_during_command in [false, true] {
            let scratch = repository();
            let ada = scratch.session(host);
            ada.edit("plan.md", "alpha", "first").silent();
            let save = || scratch.save("plan.md", THEIRS);
            let told = if is_during_command {
                during(&ada, save)
            } else {
                save();
                during(&ada, || ())
            };
            told.ok().says("plan.md").says("> first").says("--version 2");
            during(&ada, || ()).silent();
        }
    });
}

#[test]
fn a_stale_save_is_not_excused_by_a_command_that_quotes_the_line() {
    for is_own_line in [false, true] {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(Host::Claude);
        add_line(if is_own_line { &ada } else { &bo });
        ada.read("plan.md");
        let sed = ada.begin(Tool::shell("sed -i '/^from a peer$/a more' plan.md")).admitted();
        scratch.save("plan.md", format!("typed by hand\n{PLAN}"));
        let said = sed.complete();
        if is_own_line { said } else { bo.prompt("go on") }.says("> from a peer");
    }
}

#[test]
fn a_person_who_goes_on_typing_during_a_command_raises_no_alarm() {
    let scratch = with_plan();
    let ada = scratch.session(Host::Claude);
    ada.read("plan.md");
    scratch.write("plan.md", format!("{PLAN}a new ide\n"));
    during(&ada, || scratch.write("plan.md", format!("{PLAN}a new idea of mine\n"))).silent();
    assert_eq!(scratch.text("plan.md"), format!("{PLAN}a new idea of mine\n"));
}

#[test]
fn a_line_that_a_person_deletes_during_a_command_stays_deleted() {
    let scratch = with_plan();
    let [ada, bo] = reader_and_peer(&scratch, Host::Claude);
    add_line(&bo);
    during(&ada, || scratch.write("plan.md", PLAN)).ok();
    assert_eq!(scratch.text("plan.md"), PLAN);
    bo.prompt("go on").says("> from a peer");
}

#[test]
fn the_number_of_files_read_makes_no_difference() {
    let scratch = Scratch::new();
    (0..520).for_each(|n| scratch.write(&format!("f{n:03}.md"), PLAN));
    let ada = scratch.session(Host::Claude);
    ada.read("f000.md");
    ada.shell("cat f0* f1* f2* f3* f4* f5*").silent();
    during(&ada, || scratch.write("f000.md", THEIRS)).silent();
    ada.write("f000.md", MINE).ok().says("+from a peer");
    assert_eq!(scratch.text("f000.md"), BOTH);
}

#[test]
fn the_first_lines_of_a_file_are_not_written_as_all_of_it() {
    on_each_host(|host| {
        let long = plan(300);
        let (scratch, start) = (
            Scratch::with("long.md", &long),
            long.split_inclusive('\n').take(50).collect::<String>(),
        );
        scratch.commit_all();
        let ada = scratch.session(host);
        ada.read_lines("long.md", 1..=50);
        ada.write("long.md", &start).denied("partial_view");
        assert_eq!(scratch.text("long.md"), long);
    });
}

#[test]
fn a_script_that_writes_from_an_old_copy_has_what_it_buried_put_back() {
    on_each_host(|host| {
        for is_persons in [false, true] {
            let scratch = repository();
            let [ada, bo] = reader_and_peer(&scratch, host);
            if is_persons {
                scratch.write("plan.md", THEIRS)
            } else {
                add_line(&bo)
            }
            opaque(&scratch, &ada, &format!("printf '{MINE}' > plan.md"))
                .says("merged back")
                .says("+from a peer");
            assert_eq!(scratch.text("plan.md"), BOTH);
            // Now it has seen the line, and a linter that removes it again is not fought.
            opaque(&scratch, &ada, "sed -i /peer/d plan.md");
            assert_eq!(scratch.text("plan.md"), MINE);
        }
    });
}

#[test]
fn a_persons_work_that_cannot_be_put_back_is_told_to_the_user() {
    on_each_host(|host| {
        let scratch = repository();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let theirs = PLAN.replace("alpha", "one");
        scratch.write("plan.md", &theirs);
        scratch.write("../tool.sh", format!("printf '{MINE}' > plan.md"));
        ada.shell("sh ../tool.sh").says("> one").warns("undid your change to plan.md");
        assert!(history_has(&scratch, "plan.md", &theirs));
    });
}

#[test]
fn a_codemod_over_a_peers_line_keeps_one_copy_of_it() {
    let scratch = repository();
    let [ada, bo] = reader_and_peer(&scratch, Host::Claude);
    add_line(&bo);
    ada.shell("grep -rl peer --include='*.md' . | xargs sed -i s/peer/friend/").silent();
    assert_eq!(scratch.text("plan.md"), THEIRS.replace("peer", "friend"));
    ada.shell("git checkout -q .").denied("reverts_peer").says(&bo.name());
}

#[test]
fn a_write_from_before_a_pull_keeps_what_was_pulled() {
    let scratch = repository();
    for line in ["switch -qc theirs", "commit -qam theirs", "switch -q -"] {
        line.starts_with("commit").then(|| scratch.write("plan.md", THEIRS));
        scratch.git(line).exits(0);
    }
    let ada = scratch.session(Host::Claude);
    ada.read("plan.md");
    ada.shell("git pull -q . theirs").silent();
    ada.write("plan.md", MINE).ok().says("`git pull`").says("+from a peer");
    assert_eq!(scratch.text("plan.md"), BOTH);
}

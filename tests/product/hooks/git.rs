//! Git commands that discard work, and the pre-commit check.

use super::*;

#[test]
fn discarding_the_work_of_a_peer_takes_the_way_through_and_then_both_are_told() {
    on_each_host(|host| {
        for command in ["git checkout -- plan.md", "git reset -q --hard"] {
            let scratch = repository();
            let [ada, bo] = scratch.sessions(host);
            add_line(&bo);
            // Having read it is no sign that the agent means to lose it.
            ada.read("plan.md");

            let way_through = format!("writefence discard -- {command}");
            (0..3).for_each(|_| _ = ada.shell(command).denied("reverts_peer").says(&way_through));
            ada.shell(&way_through).ok().prints("replaced a change by");
            assert_eq!(scratch.text("plan.md"), PLAN);
            bo.prompt("go on").says("undid your change");
        }
    });
}

#[test]
fn an_unread_file_of_a_peer_is_not_cleaned_away() {
    on_each_host(|host| {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(host);
        bo.write("new.md", "new\n").ok();
        ada.shell("git clean -f").denied("unread_file").says("+new");
        ada.shell("git clean -f").denied("unread_file");
    });
}

#[test]
fn an_agent_alone_discards_its_own_work_and_even_the_store_without_a_denial() {
    on_each_host(|host| {
        let scratch = repository();
        scratch.write_old("old.md", "old\n");
        scratch.git("add old.md").exits(0);
        scratch.git("commit -qm old").exits(0);
        let ada = scratch.session(host);
        ada.edit("plan.md", "alpha", "first").ok();
        ada.shell("git restore plan.md").ok();
        ada.write("plan.md", MINE).ok();
        ada.write("junk.md", "junk\n").ok();

        ada.shell("git clean -fdx").ok();
        assert!(!scratch.has("junk.md"));
        ada.write("plan.md", BOTH).ok();
        ada.write("junk.md", "more\n").ok();
        ada.shell("rm old.md").ok();
    });
}

#[test]
fn a_commit_may_not_take_in_a_file_that_another_agent_has_claimed() {
    on_each_host(|host| {
        let scratch = repository();
        scratch.write(".git/hooks/pre-commit", "#!/bin/sh\nexec writefence hook git\n");
        scratch.chmod(".git/hooks/pre-commit", 0o755);
        let commit = "git -c user.name=A -c user.email=a@example.com commit -qam next";
        let [ada, bo] = scratch.sessions(host);
        bo.shell("writefence claim plan.md").ok();
        add_line(&bo);

        ada.bash(commit).exits(1).says("plan.md is");
        bo.shell(commit).ok();
    });
}

#[test]
fn the_commit_check_makes_no_store_and_fails_open_unless_told_otherwise() {
    let scratch = repository();
    scratch.git("mv plan.md new.md").exits(0);
    scratch.run("hook git").exits(0);
    assert!(!scratch.has(".writefence"));
    scratch.run("claim plan.md --agent bo").exits(0);
    scratch.run("hook git").exits(1).says("bo");
    scratch.run("hook git --agent bo").exits(0);

    scratch.write("writefence.toml", "nonsense\n");
    scratch.run("hook git").exits(0).says("did not check");
    scratch.write("writefence.toml", "nonsense\nfail_closed = true\n");
    scratch.run("hook git").exits(1).says("did not check");
}

#[test]
fn removing_the_store_under_a_peer_takes_the_way_through_and_then_everyone_is_told() {
    on_each_host(|host| {
        for command in ["git clean -ffdxq", "rm -r .writefence"] {
            let scratch = repository();
            let [ada, bo] = reader_and_peer(&scratch, host);
            for spares in ["git clean -ffdx -e .writefence", "git stash -aq", "git clean -fdxq"] {
                ada.shell(spares).silent();
            }
            ada.shell(command).denied("not_allowed").says("-e .writefence");
            ada.shell(command).denied("not_allowed");
            ada.shell("writefence discard -- rm -r .writefence").ok();
            bo.prompt("go on").says("store was reset");
            bo.prompt("go on").silent();
            scratch.session(host).prompt("begin").silent();
        }
    });
}

#[test]
fn work_that_is_committed_is_not_at_stake() {
    on_each_host(|host| {
        let scratch = repository();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        scratch.git("commit -qam theirs").exits(0);
        ada.read("plan.md");
        ada.edit("plan.md", "alpha", "first").ok();
        ada.shell("git checkout plan.md").ok();
        assert_eq!(scratch.text("plan.md"), THEIRS);
    });
}

#[test]
fn what_a_peers_script_wrote_is_at_stake() {
    on_each_host(|host| {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(host);
        scratch.write("../tool.sh", "echo from a peer >> plan.md");
        bo.shell("sh ../tool.sh").ok();
        ada.read("plan.md");
        ada.shell("git checkout -- .").denied("reverts_peer").says(&bo.name());
    });
}

#[test]
fn the_work_of_a_finished_subagent_is_its_parents_to_discard() {
    on_hosts(&[Host::Claude, Host::Codex], |host| {
        let scratch = repository();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let child = ada.subagent();
        add_line(&child);
        child.write("notes.md", "notes\n").ok();
        child.end();
        ada.shell("rm notes.md").ok();
        ada.read("plan.md");
        ada.shell("git checkout plan.md").ok();
    });
}

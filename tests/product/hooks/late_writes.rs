//! Approvals that take long or are refused, and second hooks that never come.

use serde_json::json;

use super::*;

/// Begins a rewrite of the plan that waits for approval until its lease is over.
fn slow_rewrite(session: &Session) -> Call<'_> {
    session.begin(Tool::write("plan.md", MINE)).outwaited()
}

#[test]
fn a_peer_waits_out_the_lease_and_its_change_is_merged_back_into_the_late_write() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        let late = ada.begin(Tool::write("plan.md", MINE)).admitted();
        add_line(&bo);

        late.complete().ok().says("merged back").says("+from a peer");
        assert_eq!(scratch.text("plan.md"), BOTH);
        bo.prompt("go on").says("merged back").says(&ada.name());
        ada.write("plan.md", MINE).denied("reverts_peer");
        ada.write("plan.md", &BOTH.replace("beta", "second")).silent();
    });
}

#[test]
fn a_change_that_clashes_with_the_late_write_is_kept_in_the_history() {
    on_each_host(|host| {
        let (scratch, theirs) = (with_plan(), PLAN.replace("alpha", "one"));
        let (ada, bo) = (scratch.session(host), scratch.agent("bo"));
        ada.read("plan.md");
        let late = slow_rewrite(&ada);
        bo.rewrite("plan.md", &theirs);

        late.complete().ok().says("Your write replaced a change by bo").says("version 2");
        assert_eq!(scratch.text("plan.md"), MINE);
        bo.status().notifies("buried").says("version 2");
        assert!(history_has(&scratch, "plan.md", &theirs));
    });
}

#[test]
fn it_is_merged_back_whoever_looks_first_and_whether_or_not_the_second_hook_comes() {
    on_each_host(|host| {
        for (is_looked_at, is_reported) in [(false, false), (true, false), (true, true)] {
            let scratch = with_plan();
            let [ada, bo] = reader_and_peer(&scratch, host);
            let late = slow_rewrite(&ada);
            add_line(&bo);
            let late = late.perform();
            if is_looked_at {
                scratch.run("read plan.md --agent cy").exits(0).says("first");
            }
            let told = if is_reported { late.report() } else { ada.prompt("go on") };

            told.ok().says("merged back");
            assert_eq!(scratch.text("plan.md"), BOTH, "{is_looked_at} {is_reported}");
            bo.prompt("go on").says("merged back");
        }
    });
}

#[test]
fn a_merge_that_the_agent_was_not_shown_does_not_count_as_read() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        let late = slow_rewrite(&ada);
        add_line(&bo);
        late.perform();

        let next = ada.write("plan.md", &MINE.replace("beta", "second"));
        next.denied("stale_view").says("+from a peer");
        assert_eq!(scratch.text("plan.md"), BOTH);
    });
}

#[test]
fn a_late_edit_buries_nothing() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        let late = ada.begin(Tool::edit("plan.md", "alpha", "first")).outwaited();
        add_line(&bo);
        late.complete().ok().says("+from a peer").omits("replaced");
        assert_eq!(scratch.text("plan.md"), BOTH);
    });
}

#[test]
fn a_late_delete_keeps_the_peers_version_and_tells_both() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        let late = ada.begin(Tool::shell("rm plan.md")).outwaited();
        add_line(&bo);
        late.complete().ok().says("removed plan.md, with work by");
        bo.prompt("go on").says("undid your change");
        assert!(history_has(&scratch, "plan.md", THEIRS));
    });
}

#[test]
fn a_persons_edit_that_only_the_host_saw_is_merged_back() {
    on_hosts(&[Host::Claude, Host::Gemini], |host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let late = slow_rewrite(&ada);
        scratch.write("plan.md", THEIRS);
        late.complete().ok().says("merged back");
        assert_eq!(scratch.text("plan.md"), BOTH);
    });
}

#[test]
fn a_persons_edit_that_only_the_host_saw_is_shown_after_a_small_edit() {
    on_hosts(&[Host::Claude, Host::Gemini], |host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let late = ada.begin(Tool::edit("plan.md", "alpha", "first")).outwaited();
        scratch.write("plan.md", THEIRS);
        late.complete().ok().says("+from a peer");
        ada.write("plan.md", MINE).denied("reverts_peer");
    });
}

#[test]
fn after_a_refused_approval_a_persons_edit_is_not_the_agents() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let refused =
            [Tool::write("plan.md", MINE), Tool::shell("make"), Tool::shell("ls > plan.md")];
        for (n, tool) in refused.into_iter().enumerate() {
            ada.begin(tool).admitted().refuse();
            scratch.write_by_hand("plan.md", format!("{PLAN}change {n}\n"));
            scratch.write_by_hand(&format!("new-{n}.md"), "by hand\n");

            ada.shell("rm plan.md").denied("stale_view").says("a person");
            ada.write(&format!("new-{n}.md"), "mine\n").denied("unread_file");
            ada.read("plan.md");
        }
    });
}

#[test]
fn after_an_interrupted_turn_a_persons_edit_is_not_the_agents() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        ada.begin(Tool::shell("make")).admitted();
        scratch.write_by_hand("plan.md", THEIRS);
        ada.prompt("I did it myself").says("plan.md (by a person");
        ada.write("plan.md", MINE).denied("stale_view");
    });
}

#[test]
fn an_edit_that_fails_changes_nothing() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        assert!(ada.edit("plan.md", "omega", "last").failed);
        scratch.write_by_hand("plan.md", THEIRS);
        ada.write("plan.md", MINE).denied("stale_view").says("a person");
    });
}

#[test]
fn status_shows_a_write_as_modified_until_its_second_hook() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let name = ada.name();
        let state =
            || scratch.run("status plan.md --json").json()["files"][0]["states"][&name].take();
        // Under load, a lease can be over before it is seen.
        eventually("it is shown as modified", || {
            let call = ada.begin(Tool::write("plan.md", MINE));
            let meanwhile = state();
            call.complete().silent();
            meanwhile == "modified"
        });
        assert_eq!(state(), json!("shared"));
    });
}

#[test]
fn a_file_that_is_found_empty_in_the_middle_of_a_write_is_nobodys_change() {
    let scratch = with_plan();
    let [ada, bo] = reader_and_peer(&scratch, Host::Claude);
    let slow = ada.begin(Tool::write("plan.md", MINE)).outwaited();
    scratch.write("plan.md", "");
    bo.read("plan.md");
    slow.complete().silent();
    assert_eq!(scratch.text("plan.md"), MINE);
}

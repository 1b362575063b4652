//! Stale writes: what is denied, what goes through, and the way out of each denial.

use serde_json::json;

use super::*;

#[test]
fn a_stale_rewrite_is_denied_with_who_and_the_diff_and_the_corrected_one_passes() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);

        let denial = ada.write("plan.md", MINE).denied("stale_view");
        denial.says(&bo.name()).says("+from a peer").says("Redo your change");
        ada.write("plan.md", MINE).denied("reverts_peer").says("+from a peer").says("small edit");
        assert_eq!(scratch.text("plan.md"), THEIRS);
        ada.write("plan.md", BOTH).silent();
        ada.write("plan.md", "and again\n").silent();
    });
}

#[test]
fn reading_again_does_not_excuse_the_old_draft_but_a_small_edit_undoes_on_purpose() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        ada.read("plan.md");

        ada.write("plan.md", MINE).denied("reverts_peer");
        ada.edit("plan.md", "epsilon\nfrom a peer", "epsilon").silent();
        ada.write("plan.md", MINE).silent();
    });
}

#[test]
fn an_edit_elsewhere_goes_through_and_shows_the_peers_change() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);

        ada.edit("plan.md", "alpha", "first").ok().says("+from a peer").omits("+first");
        assert_eq!(scratch.text("plan.md"), BOTH);
        // The hosts' own checks are reset by that edit.
        ada.write("plan.md", MINE).denied("reverts_peer");
        ada.edit("plan.md", "beta", "second").silent();
    });
}

#[test]
fn an_edit_of_the_line_that_a_peer_changed_is_denied_once() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        bo.edit("plan.md", "gamma", "gamma rays").ok();

        ada.edit("plan.md", "gamma", "third").denied("merge_conflict").says("+gamma rays");
        ada.edit("plan.md", "gamma rays", "third rays").silent();
    });
}

#[test]
fn a_persons_edit_is_guarded_but_a_save_with_no_change_is_none() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        scratch.save("plan.md", PLAN);
        ada.write("plan.md", MINE).silent();

        scratch.write_by_hand("plan.md", BOTH);
        ada.write("plan.md", PLAN).denied("stale_view").says("a person");
        scratch.write_by_hand("plan.md", "all new\n");
        ada.write("plan.md", "all new\n").silent();
    });
}

#[test]
fn a_file_that_a_peer_deleted_is_created_anew_only_at_the_second_try() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        bo.shell("rm plan.md").ok();

        ada.write("plan.md", MINE).denied("stale_view").says("deleted").says("again");
        ada.write("plan.md", MINE).silent();
    });
}

#[test]
fn parts_of_a_file_add_up_to_a_read_of_it() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = scratch.sessions(host);
        ada.read_lines("plan.md", 1..=2);
        ada.write("plan.md", MINE).denied("partial_view").says("+epsilon");
        ada.write("plan.md", MINE).silent();

        bo.read_lines("plan.md", 1..=2);
        bo.read_lines("plan.md", 3..=5);
        bo.write("plan.md", PLAN).silent();
    });
}

#[test]
fn a_read_of_another_part_shows_the_change_that_it_missed() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        ada.read_lines("plan.md", 1..=2).says("+from a peer");
        ada.write("plan.md", BOTH).silent();
    });
}

#[test]
fn a_change_between_a_read_and_its_hook_is_not_taken_as_read() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = scratch.sessions(host);
        let read = ada.begin(Tool::Read("plan.md".into(), None)).perform();
        add_line(&bo);
        read.report().ok();
        ada.write("plan.md", MINE).denied("stale_view").says("+from a peer");
    });
}

#[test]
fn without_room_for_the_diff_the_agent_is_told_to_read_however_often_it_tries() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ([ada, bo], long) = (reader_and_peer(&scratch, host), [PLAN, &plan(600)].concat());
        bo.read("plan.md");
        scratch.write_by_hand("plan.md", &long);

        bo.write("plan.md", MINE).denied("stale_view").says("cat plan.md").omits("task 001");
        bo.read("plan.md");
        bo.write("plan.md", MINE).denied("reverts_peer").says("small edit");
        bo.write("plan.md", &long.replace("beta", "second")).silent();

        (0..3)
            .for_each(|_| _ = ada.write("plan.md", MINE).denied("stale_view").says("cat plan.md"));
    });
}

#[test]
fn a_patch_of_several_files_is_admitted_whole_or_not_at_all() {
    let scratch = with_plan();
    scratch.write_old("a.md", "a\n");
    let [ada, bo] = reader_and_peer(&scratch, Host::Codex);
    ada.read("a.md");
    add_line(&bo);
    let patch = "*** Add File: new.md\n+new\n*** Update File: a.md\n*** Move to: b.md\n@@\n-a\n+b\n\
                 *** Delete File: plan.md\n";
    let patch =
        Tool::Patch(patch.into(), "echo new > new.md; echo b > b.md; rm a.md plan.md".into());

    ada.begin(patch.clone()).complete().denied("stale_view").says("plan.md").omits("new.md");
    assert!(!scratch.run("status new.md").exits(0).out.contains("modified"));
    bo.edit("plan.md", "epsilon\nfrom a peer", "epsilon").ok();
    ada.begin(patch).complete().silent();
    bo.write("new.md", "mine\n").denied("unread_file").says(&ada.name());
    ada.write("b.md", "c\n").silent();
}

#[test]
fn the_rarer_edit_tools_of_claude_code_are_guarded_too() {
    let scratch = with_plan();
    let [ada, bo] = reader_and_peer(&scratch, Host::Claude);
    let before =
        |tool, input| ada.event("PreToolUse", json!({ "tool_name": tool, "tool_input": input }));
    bo.edit("plan.md", "gamma", "gamma rays").ok();
    let edits = json!([{ "old_string": "gamma\n", "new_string": "third\n" }]);
    before("MultiEdit", json!({ "file_path": "plan.md", "edits": edits })).denied("merge_conflict");

    bo.shell("writefence claim a.ipynb").ok();
    before("NotebookEdit", json!({ "notebook_path": "a.ipynb" })).denied("other_holder");
}

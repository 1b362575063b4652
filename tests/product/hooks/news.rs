//! What an agent is told at its start and at each prompt.

use super::*;

#[test]
fn changes_to_files_that_it_read_are_told_once() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        ada.write("own.md", "own\n").ok();
        bo.write("unread.md", "unread\n").ok();
        ada.prompt("go on").silent();

        add_line(&bo);
        let news = ada.prompt("go on").says(&format!("plan.md (by {})", bo.name()));
        news.omits("own.md").omits("unread.md");
        ada.prompt("go on").silent();
        // Being told is not reading.
        ada.write("plan.md", MINE).denied("stale_view");

        scratch.write_by_hand("own.md", "own\nby hand\n");
        ada.start().says("own.md (by a person").omits("plan.md");
    });
}

#[test]
fn the_claims_of_others_are_told_at_the_start_and_when_they_change() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = Session::unstarted(&scratch, host);
        ada.start().silent();
        ada.shell("writefence claim own.md").ok();
        ada.prompt("go on").silent();

        scratch.run("claim plan.md --agent bo --purpose sorting").exits(0);
        ada.prompt("go on").says("plan.md").says("bo").says("sorting").omits("own.md");
        ada.prompt("go on").silent();
        // After a compaction it has forgotten.
        ada.start().says("plan.md");
        scratch.run("release --agent bo").exits(0);
        ada.prompt("go on").silent();
    });
}

#[test]
fn a_file_that_is_attached_to_the_prompt_counts_as_read() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = scratch.sessions(host);
        add_line(&bo);
        ada.prompt("Ask @pat about @plan.md, @. and @../outside.md.").silent();
        let written = ada.write("plan.md", BOTH);
        // Codex attaches nothing.
        if host == Host::Codex {
            written.denied("unread_file")
        } else {
            written.silent()
        };
    });
}

//! Writes over files that the agent has not read.

use super::*;

#[test]
fn an_agent_alone_may_rewrite_an_old_file_but_not_a_new_one() {
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.session(host).end();
        let ada = scratch.session(host);
        ada.write("plan.md", MINE).silent();

        scratch.write_by_hand("notes.md", "by hand\n");
        ada.shell("rm notes.md").denied("unread_file").says("+by hand");
        ada.write("notes.md", "by hand\nand more\n").silent();
        scratch.write_by_hand("empty.md", "");
        ada.write("empty.md", "filled\n").silent();
    });
}

#[test]
fn beside_others_an_old_file_may_be_dropped_but_not_rewritten() {
    on_each_host(|host| {
        let scratch = with_plan();
        ["a", "b", "c"].iter().for_each(|name| scratch.write_old(name, "old\n"));
        let [ada, _bo] = scratch.sessions(host);

        ada.shell("rm a; cp plan.md b; ls > c").silent();
        ada.write("plan.md", MINE).denied("unread_file").says("+alpha");
        ada.write("plan.md", MINE).silent();
    });
}

#[test]
fn a_peers_work_is_never_replaced_unread() {
    on_each_host(|host| {
        let scratch = with_plan();
        let bo = scratch.session(host);
        bo.shell("echo one > a; echo two > b; echo three > c").ok();
        // Their age is no excuse either.
        bo.shell("touch -t 200001010000 a b c").ok();
        let ada = scratch.session(host);

        let denial = ada.shell("rm a; cp plan.md b").denied("unread_file");
        denial.says("+one").says("+two").says(&bo.name());
        bo.end();
        ada.write("c", "mine\n").denied("unread_file").says("+three");
    });
}

#[test]
fn the_output_of_its_own_commands_is_the_agents_to_replace() {
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write_old("build.sh", "echo built | tee one.out two.out\n");
        let [ada, _bo] = scratch.sessions(host);

        ada.shell("sh build.sh; ls > three.out").silent();
        ada.write("one.out", "mine\n").silent();
        ada.shell("rm two.out").silent();
        ada.write("three.out", "mine\n").silent();
    });
}

#[test]
fn an_edit_needs_no_read_and_stands_for_none() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = scratch.sessions(host);
        add_line(&bo);
        ada.shell("echo more >> plan.md").silent();
        ada.edit("plan.md", "alpha", "first").silent();
        ada.write("plan.md", MINE).denied("unread_file").says("+from a peer");
    });
}

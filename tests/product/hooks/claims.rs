//! Native writes under claims, and the claims that hooks take by themselves.

use serde_json::json;

use super::*;

#[test]
fn every_write_under_anothers_claim_is_denied_and_the_command_to_wait_works() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        scratch.write_old("my docs/a.md", "a\n");
        let ada = scratch.session(host);
        scratch.run_args(&["claim", "my docs", "--agent", "bo"]).exits(0);

        ada.read("my docs/a.md").silent();
        ada.edit("my docs/a.md", "a", "b").denied("other_holder").says("bo");
        ada.write("my docs/new.md", "new\n").denied("other_holder");
        let denial = ada.shell("echo b >> 'my docs/a.md'").denied("other_holder").denial.unwrap();
        let wait = denial.split_once("run: ").unwrap().1;

        scratch.run("release --agent bo").exits(0);
        ada.shell(wait).ok();
        assert_eq!(claimed_paths(&scratch), json!([]));
        ada.edit("my docs/a.md", "a", "b").silent();
    });
}

#[test]
fn a_claim_that_was_taken_away_costs_one_denial_and_one_that_ran_out_alone_none() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.shell("cat plan.md; writefence claim plan.md --ttl-seconds 0.05").ok();
        eventually("it has run out", || claimed_paths(&scratch) == json!([]));
        ada.write("plan.md", MINE).ok();

        ada.shell("writefence claim plan.md").ok();
        scratch.run("release plan.md --force").exits(0);
        ada.write("plan.md", BOTH).denied("stale_read_generation").says("send it again");
        ada.write("plan.md", BOTH).ok();
    });
}

#[test]
fn auto_claim_holds_a_file_from_its_first_edit_to_the_end_of_the_turn() {
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write("writefence.toml", r#"auto_claim = ["*.md"]"#);
        let [ada, bo] = reader_and_peer(&scratch, host);
        ada.shell("writefence claim asked.md").ok();
        ada.shell("echo a | tee asked.md other.txt").ok();
        assert_eq!(claimed_paths(&scratch), json!(["asked.md"]));
        ada.edit("plan.md", "alpha", "first").silent();
        bo.edit("plan.md", "delta", "fourth").denied("other_holder").says("in this turn");

        ada.end_turn();
        assert_eq!(claimed_paths(&scratch), json!(["asked.md"]));
        add_line(&bo);
        bo.end_turn();
        ada.edit("plan.md", "beta", "second").ok();
    });
}

#[test]
fn a_script_is_claimed_while_it_runs_and_two_agents_may_run_it() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        scratch.write_old("test.sh", "echo passed\n");
        let [ada, bo] = scratch.sessions(host);
        let running = ada.begin(Tool::shell("bash test.sh")).admitted();
        bo.edit("test.sh", "echo passed", "echo ok").denied("other_holder").says("running it");
        bo.shell("bash test.sh").silent();
        bo.prompt("go on").silent();
        assert_eq!(claimed_paths(&scratch), json!(["test.sh"]));

        running.complete().silent();
        bo.edit("test.sh", "echo passed", "echo ok").silent();
    });
}

#[test]
fn a_script_that_never_reports_back_is_free_by_the_end_of_the_turn() {
    on_each_host(|host| {
        let scratch = Scratch::with("test.sh", "echo passed\n");
        let ada = scratch.session(host);
        ada.begin(Tool::shell("bash test.sh")).admitted().refuse();
        if host != Host::Claude {
            ada.end_turn();
        }
        assert_eq!(claimed_paths(&scratch), json!([]));
    });
}

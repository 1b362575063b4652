//! `run`: a claim that lasts as long as a command.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::*;

const BINARY: &str = env!("CARGO_BIN_EXE_writefence");

fn run(scratch: &Scratch, options: &str, script: &str) -> std::process::Command {
    let mut command = scratch.command(&["run", "--claim", "plan.md"]);
    command.args(options.split_whitespace()).args(["--", "sh", "-c", script, BINARY]);
    command
}

/// Its command lasts until its input ends, which is with the test at the latest.
fn running(scratch: &Scratch, options: &str) -> Process {
    let mut runner = Process::start(&mut run(scratch, options, "echo ready; exec cat"));
    runner.lines().recv_timeout(PATIENCE).unwrap();
    runner
}

#[test]
fn the_status_is_the_commands_and_the_claim_ends_with_it() {
    let scratch = with_plan();
    Ran::of(&mut run(&scratch, "", "cat; exit 7"), b"passed on").exits(7).says("passed on");
    Ran::of(&mut run(&scratch, "", "kill -KILL $$"), b"").exits(137);
    scratch.run("run --claim plan.md -- ./missing").exits(1).says("missing");
    assert_eq!(claimed_paths(&scratch), json!([]));

    scratch.run("claim plan.md --agent bo").exits(0);
    scratch.run("run --claim plan.md -- touch ran").exits(3).says("bo");
    assert!(!scratch.has("ran"));
}

#[test]
fn the_command_writes_under_the_claim_and_others_do_not() {
    let scratch = with_plan();
    let script = r#""$0" edit plan.md --append own && "$0" edit plan.md --append other --agent bo"#;
    Ran::of(&mut run(&scratch, "--purpose migrating", script), b"").exits(3).says("migrating");
    assert_eq!(scratch.text("plan.md"), format!("{PLAN}own\n"));
}

#[test]
fn a_claim_that_the_agent_already_had_outlasts_the_command() {
    let scratch = with_plan();
    let nested = r#""$0" run --claim plan.md -- true && "$0" claim plan.md --agent bo"#;
    Ran::of(&mut run(&scratch, "", nested), b"").exits(3);

    scratch.run("claim plan.md --agent ada").exits(0);
    scratch.run("run --claim plan.md --claim b.md --agent ada -- true").exits(0);
    assert_eq!(claimed_paths(&scratch), json!(["plan.md"]));
}

#[test]
fn in_an_agents_shell_the_runner_and_its_command_are_that_agent() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        ada.shell("writefence run --claim plan.md -- writefence edit plan.md --append own").ok();
        ada.write("plan.md", MINE).silent();
        let agents = each(&scratch.run("history --json --limit 3").json()["events"], "agent");
        assert_eq!(agents, json!(vec![ada.name(); 3]));
    });
}

#[test]
fn the_claim_is_renewed() {
    let scratch = with_plan();
    // A stall can let one claim run out, so it need only be seen to outlive its length once.
    eventually("a claim outlives its length", || {
        let _runner = running(&scratch, "--ttl-seconds 0.6");
        std::thread::sleep(std::time::Duration::from_millis(700));
        claimed_paths(&scratch) == json!(["plan.md"])
    });
}

#[test]
fn signals_end_the_command_first_and_a_killed_runner_frees_the_claim() {
    let scratch = with_plan();
    let signal =
        |runner: &Process, signal| kill_process(Pid::from_child(&runner.0), signal).unwrap();
    for (sent, status) in
        [(Signal::TERM, Some(143)), (Signal::HUP, Some(129)), (Signal::KILL, None)]
    {
        let mut runner = running(&scratch, "");
        // A terminal would send this one to the command itself.
        signal(&runner, Signal::INT);
        assert_eq!(claimed_paths(&scratch), json!(["plan.md"]));
        signal(&runner, sent);
        assert_eq!(runner.status(), status);
        assert_eq!(claimed_paths(&scratch), json!([]));
    }
}

#[test]
fn a_subagents_command_writes_under_the_claim_of_its_parent() {
    on_hosts(&[Host::Claude, Host::Codex], |host| {
        let scratch = with_plan();
        let parent = scratch.session(host);
        parent.shell("writefence claim plan.md").ok();
        let run = "writefence run --claim plan.md -- writefence edit plan.md --append own";
        parent.subagent().shell(run).ok();
    });
}

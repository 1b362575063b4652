//! What a person sees on a terminal, what a pipe gets, and the shell completions.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::*;

const HOSTILE: &str = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\u{200b}\rgone";
const SPELLED_OUT: &str = r"\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\u{200b}";

fn on_a_terminal(mut command: Command) -> String {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC).unwrap();
    grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(ptsname(&ours, Vec::new()).unwrap(), flags, Mode::empty());
    let mut child = Process(command.env("TERM", "xterm").stdout(theirs.unwrap()).spawn().unwrap());
    drop(command);
    let mut shown = Vec::new();
    // On Linux, a terminal ends in an error.
    _ = File::from(ours).read_to_end(&mut shown);
    assert_eq!(child.status(), Some(0));
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

fn busy() -> Scratch {
    let scratch = Scratch::with("plan.md", "one\n");
    scratch.run("read plan.md --agent bo").exits(0);
    let edit = ["edit", "plan.md", "--agent", "ada", "--append", HOSTILE, "--note", HOSTILE];
    scratch.run_args(&edit).exits(0);
    scratch.run_args(&["claim", "plan.md", "--agent", "ada", "--purpose", HOSTILE]).exits(0);
    scratch.run("claim 計画.md --agent a-longer-name --purpose wide").exits(0);
    scratch.run("edit plan.md --agent bo --append mine").exits(3);
    scratch
}

#[test]
fn a_terminal_gets_colours_a_pipe_gets_none_and_neither_gets_an_agents_controls() {
    let scratch = busy();
    for arguments in [&["status", "plan.md"][..], &["history"], &["diff", "plan.md"]] {
        let piped = scratch.run_args(arguments).exits(0).says(SPELLED_OUT).out;
        assert!(!piped.contains(|c: char| c.is_control() && c != '\n'), "{piped:?}");

        let shown = on_a_terminal(scratch.command(arguments));
        let styles: Vec<&str> = shown.split('\u{1b}').skip(1).collect();
        let is_colour = |style: &&str| {
            style.strip_prefix('[').unwrap().trim_start_matches(char::is_numeric).starts_with('m')
        };
        assert!(!styles.is_empty() && styles.iter().all(is_colour), "{shown:?}");
        assert!(shown.contains(SPELLED_OUT) && !shown.contains(['\u{9b}', '\u{202e}', '\r']));

        let declined = on_a_terminal(scratch.given("NO_COLOR", 1).command(arguments));
        assert!(declined.contains(SPELLED_OUT) && !declined.contains('\u{1b}'), "{declined:?}");
    }
}

#[test]
fn the_history_shows_a_merge_as_one() {
    let scratch = Scratch::new();
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let old = ada.create("plan.md", &plan(9)).ok().view();
    bo.edit("plan.md", &bo.view("plan.md"), tick(1)).ok();
    ada.edit("plan.md", &old, tick(5)).ok();
    let history = scratch.run("history plan.md").exits(0).shows("ada edit plan.md 3 merged");
    assert_eq!(history.out.matches("merged").count(), 1);
    assert_eq!(scratch.run("history plan.md --json").json()["events"][0]["merged"], true);
}

#[test]
fn columns_line_up_beside_wide_characters_and_a_very_long_path() {
    let scratch = busy();
    scratch.run(&format!("claim {}.md --agent cy", "z".repeat(200))).exits(0);
    let status = scratch.run("status").exits(0).out;
    for row in [
        "\nCLAIM    HOLDER         LEFT",
        "\nplan.md  ada            ",
        "\n計画.md  a-longer-name  ",
    ] {
        assert!(status.contains(row), "{row:?} is not in:\n{status}");
    }
    assert!(status.lines().all(|line| line == line.trim_end()));

    let history = scratch.run("history plan.md").exits(0).shows("bo refused plan.md other_holder");
    let path_column = history.out.find("PATH");
    assert!(history.out.lines().skip(1).all(|row| row.find("plan.md") == path_column));
}

#[test]
fn times_are_local() {
    let scratch = busy();
    let event = scratch.run("history --limit 1 --json").json()["events"][0].take();
    let time: jiff::Timestamp = event["time"].as_str().unwrap().parse().unwrap();
    let east = (time + jiff::SignedDuration::from_hours(9)).strftime("%F %T").to_string();
    scratch.given("TZ", "JST-9").run("history --limit 1").exits(0).says(&east);
}

#[test]
fn watch_heads_each_change_with_its_author_and_escapes_the_rest() {
    let scratch = Scratch::with("a.md", "one\n");
    let mut watch = Process::start(scratch.command(&["watch", "a.md"]).stderr(Stdio::piped()));
    BufReader::new(watch.0.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    let lines = watch.lines();
    scratch.run_args(&["edit", "a.md", "--agent", "ada", "--append", HOSTILE]).exits(0);
    let [heading, _hunk, context, added] = [(); 4].map(|()| lines.recv_timeout(PATIENCE).unwrap());
    assert!(unpadded(&heading).ends_with(" a.md version 2 ada"), "{heading}");
    assert_eq!(context, " one");
    assert!(added.starts_with(&format!("+{SPELLED_OUT}")), "{added}");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.run("completions bash").exits(0).out);
    let completed = |words: &str| {
        let ask = format!(
            r#". ./script; COMP_WORDS=(writefence {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _writefence writefence "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        Ran::of(&mut scratch.program("bash", &["-c", &ask]), b"").exits(0).out
    };
    assert_eq!(completed("hist"), "history\n");
    assert_eq!(completed("claim --pur"), "--purpose\n");
    for shell in ["zsh", "fish"] {
        scratch.run(&format!("completions {shell}")).exits(0).says("reacquire");
    }
    assert!(!scratch.has(".writefence"));
}

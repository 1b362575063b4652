//! An undo or a commit that is killed is whole or not done.

use std::os::unix::process::CommandExt;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group};

use super::*;

const FILES: usize = 6;

fn rounds() -> u32 {
    std::env::var("KILLS").map_or(25, |it| it.parse().unwrap())
}

/// Kills it, with its process group, `share` of the way through the time that it `takes`.
fn killed(scratch: &Scratch, line: &str, takes: std::time::Duration, share: f32) {
    let mut command = scratch.command(&Vec::from_iter(line.split(' ')));
    let mut process = Process::start(command.process_group(0));
    std::thread::sleep(takes.mul_f32(share));
    _ = kill_process_group(Pid::from_child(&process.0), Signal::KILL);
    process.status();
}

fn timed(work: impl FnOnce()) -> std::time::Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn append_to_all(scratch: &Scratch, agent: &str, line: &str) {
    let changes =
        (0..FILES).map(|it| json!({ "path": format!("{it}.txt"), "edits": [{ "append": line }] }));
    scratch
        .pipe(json!(changes.collect::<Vec<_>>()).to_string(), &format!("publish --agent {agent}"))
        .exits(0);
}

fn with_files() -> Scratch {
    let scratch = repository();
    (0..FILES).for_each(|it| scratch.write(&format!("{it}.txt"), CODE));
    scratch.commit_all();
    append_to_all(&scratch, "bo", "bo's");
    scratch
}

#[test]
fn a_killed_undo_is_whole_or_not_done() {
    let scratch = with_files();
    let [ada] = agents(&scratch);
    let undo = format!("changes undo --by {} --since 1h", ada.name);
    let mut takes = None;
    for round in 0..rounds() {
        if scratch.git_status().lines().count() == FILES {
            let rest = format!("chmod +x a.txt; rm b.txt; echo new > new-{round}");
            ada.shell(&format!("for f in [0-9].txt; do echo ada >> $f; done; {rest}")).ok();
        }
        let before = scratch.git_status();
        match takes {
            None => takes = Some(timed(|| _ = scratch.run(&undo).exits(0))),
            Some(takes) => {
                killed(&scratch, &undo, takes, 0.4 + 0.6 * round as f32 / rounds() as f32)
            }
        }
        scratch.run("status").exits(0);
        let is_done = !scratch.git_status().contains("new-");
        let ending = if is_done { "bo's\n" } else { "bo's\nada\n" };
        (0..FILES).for_each(|it| {
            assert_eq!(scratch.text(&format!("{it}.txt")), format!("{CODE}{ending}"))
        });
        let after = scratch.git_status();
        assert!(if is_done { after.lines().count() == FILES } else { after == before }, "{after}");
    }
    scratch.run("doctor").exits(0);
}

#[test]
fn a_killed_commit_is_whole_or_not_done_and_leaves_the_index_usable() {
    let (scratch, commit) = (with_files(), "changes commit --by ada -m work");
    let mut takes = None;
    for round in 0..rounds() {
        let (line, head) = (format!("ada {round}"), scratch.git("rev-parse HEAD").out);
        append_to_all(&scratch, "ada", &line);
        match takes {
            None => takes = Some(timed(|| _ = scratch.run(commit).exits(0))),
            Some(takes) => {
                killed(&scratch, commit, takes, 0.3 + 0.7 * round as f32 / rounds() as f32)
            }
        }
        // Git goes on by itself for a moment.
        let again = scratch.run(commit);
        assert!(again.status == Some(0) || again.err.contains("no uncommitted work"), "{again:?}");
        eventually("the index is free", || scratch.git("add --refresh .").status == Some(0));
        assert_eq!(scratch.git("rev-parse HEAD^").out, head);
        assert_eq!(scratch.git("diff --cached").out, "");
        let committed = scratch.in_git("HEAD");
        assert_eq!(
            (committed.matches(&format!("+{line}\n")).count(), committed.contains("bo's")),
            (FILES, false)
        );
    }
    scratch.git("fsck").exits(0);
}

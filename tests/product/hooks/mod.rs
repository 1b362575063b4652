//! The hooks, with each host played by a [`Session`].

mod blind_writes;
mod captured;
mod claims;
mod commands;
mod denials;
mod doubt;
mod faults;
mod files;
mod git;
mod hosts;
mod identity;
mod late_writes;
mod lost_work;
mod messages;
mod news;
mod random;
mod removals;
mod run;
mod tree_snapshots;

use serde_json::Value;

use crate::support::*;

const PLAN: &str = "alpha\nbeta\ngamma\ndelta\nepsilon\n";
/// The plan with a peer's line, with a change of the agent's own, and with both.
const THEIRS: &str = "alpha\nbeta\ngamma\ndelta\nepsilon\nfrom a peer\n";
const MINE: &str = "first\nbeta\ngamma\ndelta\nepsilon\n";
const BOTH: &str = "first\nbeta\ngamma\ndelta\nepsilon\nfrom a peer\n";

fn with_plan() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_old("plan.md", PLAN);
    scratch
}

fn repository() -> Scratch {
    let scratch = with_plan();
    scratch.commit_all();
    scratch
}

/// Runs `script` as a command of which nothing can be told beforehand.
#[track_caller]
fn opaque(scratch: &Scratch, session: &Session, script: &str) -> Said {
    scratch.write("../tool.sh", script);
    session.shell("sh ../tool.sh").ok()
}

/// Has `meanwhile` happen during a command that may write, and does not.
#[track_caller]
fn during(session: &Session, meanwhile: impl FnOnce()) -> Said {
    let running = session.begin(Tool::shell("perl -e 1")).admitted();
    meanwhile();
    running.complete()
}

/// Two sessions, of which the first has read the plan.
fn reader_and_peer(scratch: &Scratch, host: Host) -> [Session; 2] {
    let [ada, bo] = scratch.sessions(host);
    ada.read("plan.md").silent();
    [ada, bo]
}

/// Turns [`PLAN`] into [`THEIRS`].
#[track_caller]
fn add_line(peer: &Session) {
    peer.edit("plan.md", "epsilon", "epsilon\nfrom a peer").ok();
}

fn claimed_paths(scratch: &Scratch) -> Value {
    each(&scratch.run("status --json").exits(0).json()["claims"], "path")
}

/// Whether a version of the file in the history holds just this.
fn history_has(scratch: &Scratch, path: &str, text: &str) -> bool {
    let read = |version| scratch.run(&format!("read {path} --raw --version {version}"));
    (1..).map(read).take_while(|ran| ran.status == Some(0)).any(|ran| ran.out == text)
}

//! Servers that are killed at random still look like one file that changes at single moments.

mod checker;
mod checker_tests;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::*;
use checker::{Call, Deed, FIRST, NEVER};

const PATH: &str = "value.txt";

#[derive(Default)]
struct Recorder {
    ticks: AtomicU64,
    history: Mutex<Vec<Call>>,
}

impl Recorder {
    /// A counter gives the order of real time, with no clock to trust.
    fn now(&self) -> u64 {
        self.ticks.fetch_add(1, Ordering::SeqCst) + 1
    }

    fn note(&self, start: u64, end: u64, deed: Deed) {
        self.history.lock().unwrap().push(Call { start, end, deed });
    }

    /// The value and its view. `None` if none came.
    fn read(&self, agent: &Agent) -> Option<(u64, String)> {
        let start = self.now();
        let read = agent.try_call("read", json!({ "path": PATH })).filter(is_not_busy)?.ok();
        let value = read.str("content").parse().unwrap();
        self.note(start, self.now(), Deed::Read(value));
        Some((value, read.view()))
    }

    fn read_and_commit(&self, agent: &Agent) -> Option<()> {
        let (base, view) = self.read(agent)?;
        // No two calls start at the same tick, so it also serves as a new value.
        let start = self.now();
        let commit = Deed::Commit { base, value: start };
        let write = json!({ "path": PATH, "base": view, "content": start.to_string() });
        match agent.try_call("commit", write) {
            None => self.note(start, NEVER, commit),
            Some(answer) if !answer.is_error => self.note(start, self.now(), commit),
            Some(answer) if is_not_busy(&answer) => {
                answer.refused("stale_view");
                self.note(start, self.now(), Deed::Stale { base });
            }
            Some(_) => {}
        }
        Some(())
    }
}

fn is_not_busy(answer: &Answer) -> bool {
    answer["reason"] != "busy"
}

#[test]
fn reads_and_commits_are_linearizable_across_kills() {
    let (scratch, recorder) = (Scratch::with(PATH, FIRST.to_string()), Recorder::default());
    at_once(&["ada", "bo", "cy", "reader"], |who, name| {
        let mut random = fastrand::Rng::with_seed(setting("SEED", 1) + who as u64);
        for _ in 0..setting("LIVES", 25) {
            let agent = scratch.agent(name);
            let step = || match *name {
                "reader" => recorder.read(&agent).map(drop),
                _ => recorder.read_and_commit(&agent),
            };
            // One whole step first, so that every life does some work however slow the machine is.
            step();
            let life = Duration::from_micros(random.u64(..60_000));
            agent.killed_after(life, || while step().is_some() {});
        }
    });
    recorder.read(&scratch.agent("last")).unwrap();

    let history = recorder.history.into_inner().unwrap();
    let unanswered = history.iter().filter(|call| call.end == NEVER).count();
    println!("{} calls, {unanswered} of them commits without an answer", history.len());
    assert_eq!(checker::check(&history), Ok(()));
}

//! A mixed load in which every write adds one line of its own, so that the files show afterwards
//! which writes landed, and how often.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Agent, Answer, Scratch, at_once, each, setting};

pub const WRITERS: [&str; 3] = ["ada", "bo", "cy"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Append,
    Commit,
    Publish,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Append, Self::Commit, Self::Publish];

    fn paths(self, folder: &str) -> Vec<String> {
        let names: &[&str] = match self {
            Self::Append => &["log.txt"],
            Self::Commit => &["list.txt"],
            Self::Publish => &["a.txt", "b.txt", "sub/c.txt"],
        };
        names.iter().map(|name| format!("{folder}/{name}")).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Acknowledged,
    Refused,
    /// There was no answer, or the answer was `outcome_unknown`.
    Unknown,
}

#[derive(Debug)]
pub struct Write {
    pub kind: Kind,
    pub outcome: Outcome,
    line: String,
    tool: &'static str,
    arguments: Value,
}

pub struct Writer {
    pub name: &'static str,
    pub random: fastrand::Rng,
    pub writes: Vec<Write>,
    /// The refusals that this load may meet.
    pub excuses: &'static [&'static str],
    /// Whether every read must show the published files alike.
    pub expects_whole_publishes: bool,
    folder: String,
}

impl Writer {
    /// `SEED` in the environment gives other choices.
    pub fn new(folder: &str, name: &'static str) -> Self {
        let seed = format!("{folder}{name}")
            .bytes()
            .fold(setting("SEED", 1), |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte));
        Self {
            name,
            random: fastrand::Rng::with_seed(seed),
            writes: Vec::new(),
            excuses: &["stale_view", "busy"],
            expects_whole_publishes: true,
            folder: folder.into(),
        }
    }

    /// Reads what a new write of a random kind needs. `None` if that was refused.
    pub fn draft(&mut self, agent: &Agent) -> Option<Write> {
        let kind = self.random.choice(Kind::ALL).unwrap();
        let (paths, line) =
            (kind.paths(&self.folder), format!("{}{}", self.name, self.writes.len()));
        let (tool, arguments) = if kind == Kind::Append {
            let id = format!("{}/{line}", self.folder);
            ("edit", json!({ "path": paths[0], "edits": [{ "append": line }], "request_id": id }))
        } else {
            let read = agent.call("read", json!({ "paths": paths }));
            if self.outcome_of(&read) != Outcome::Acknowledged {
                return None;
            }
            let files = &read["files"];
            if self.expects_whole_publishes {
                let alike = json!(vec![&files[0]["content"]; paths.len()]);
                assert_eq!(each(files, "content"), alike, "a read saw half a publish");
            }
            let mut changes = files.as_array().unwrap().iter().map(|file| {
                let content = format!("{}{line}\n", file["content"].as_str().unwrap_or_default());
                json!({ "path": file["path"], "base": file["view"], "content": content })
            });
            match kind {
                Kind::Commit => ("commit", changes.next().unwrap()),
                _ => ("publish", json!({ "changes": Value::from_iter(changes) })),
            }
        };
        Some(Write { kind, outcome: Outcome::Refused, line, tool, arguments })
    }

    /// Sends `write`, perhaps not for the first time, and says whether an answer came.
    pub fn send(&mut self, agent: &Agent, mut write: Write) -> bool {
        let answer = agent.try_call(write.tool, write.arguments.clone());
        match answer.as_ref().map_or(Outcome::Unknown, |answer| self.outcome_of(answer)) {
            // That says nothing about an earlier attempt.
            Outcome::Refused => {}
            outcome => write.outcome = outcome,
        }
        self.writes.push(write);
        answer.is_some()
    }

    pub fn write(&mut self, agent: &Agent) {
        if let Some(write) = self.draft(agent) {
            assert!(self.send(agent, write), "the server is gone");
        }
    }

    #[track_caller]
    fn outcome_of(&self, answer: &Answer) -> Outcome {
        if !answer.is_error {
            return Outcome::Acknowledged;
        }
        assert!(self.excuses.contains(&answer.str("reason")), "{}", answer.text);
        if answer["reason"] == "outcome_unknown" { Outcome::Unknown } else { Outcome::Refused }
    }
}

/// Keeps a writer busy on each agent for as long as `trouble` runs, and for a few writes after.
pub fn during(
    agents: &[Agent; 3],
    new_writer: impl Fn(&'static str) -> Writer + Sync,
    trouble: impl FnOnce() + Send,
) -> Vec<Writer> {
    struct Raise<'a>(&'a AtomicBool);
    impl Drop for Raise<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The writers must stop even if `trouble` panics.
            let _over = Raise(&is_over);
            trouble();
        });
        at_once(agents, |who, agent| {
            let mut writer = new_writer(WRITERS[who]);
            while !is_over.load(Ordering::Relaxed) {
                // The cap keeps the files within one answer, however fast the machine is.
                match writer.writes.len() {
                    ..1000 => writer.write(agent),
                    _ => std::thread::sleep(Duration::from_millis(10)),
                }
            }
            // The trouble is over, and with it the excuses that it gave.
            writer.excuses = &["stale_view", "busy"];
            (0..5).for_each(|_| writer.write(agent));
            writer
        })
    })
}

#[derive(Debug, Default)]
pub struct Tally {
    pub acknowledged: usize,
    pub refused: usize,
    pub unknown_and_landed: usize,
    pub unknown_and_absent: usize,
}

impl Tally {
    /// Checks the files on disk against what `writers` were told, and counts their writes.
    pub fn audit(&mut self, scratch: &Scratch, writers: &[Writer]) {
        // Taking the lock finishes what a dead writer left.
        scratch.agent("auditor").call("release", json!({})).ok();
        let text = |path: &String| if scratch.has(path) { scratch.text(path) } else { "".into() };
        for kind in Kind::ALL {
            let texts: Vec<String> = kind.paths(&writers[0].folder).iter().map(text).collect();
            if writers[0].expects_whole_publishes {
                assert!(texts.iter().all(|text| *text == texts[0]), "torn: {texts:#?}");
            }
            let writes = writers.iter().flat_map(|writer| &writer.writes);
            let mut found = 0;
            for write in writes.filter(|write| write.kind == kind) {
                let count = |text: &String| text.lines().filter(|line| *line == write.line).count();
                let counts: Vec<usize> = texts.iter().map(count).collect();
                let (allowed, tally) = match write.outcome {
                    Outcome::Acknowledged => (1..=1, &mut self.acknowledged),
                    Outcome::Refused => (0..=0, &mut self.refused),
                    Outcome::Unknown if counts[0] > 0 => (0..=1, &mut self.unknown_and_landed),
                    Outcome::Unknown => (0..=1, &mut self.unknown_and_absent),
                };
                assert!(counts.iter().all(|n| allowed.contains(n)), "{counts:?} of {write:?}");
                *tally += 1;
                found += counts[0];
            }
            assert_eq!(texts[0].lines().count(), found, "nobody wrote some of {:?}", texts[0]);
        }
    }
}

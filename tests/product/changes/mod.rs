//! Each agent's work as its own change: seeing it, committing it and taking it back.

mod committing;
mod git_among_peers;
mod kills;
mod listing;
mod random;
mod undoing;

use serde_json::{Value, json};

use crate::support::*;

const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

fn repository() -> Scratch {
    let scratch = Scratch::new();
    for path in ["a.txt", "b.txt"] {
        scratch.write_old(path, CODE);
    }
    scratch.git("init -q -b main").exits(0);
    scratch.git("config user.name Pat").exits(0);
    scratch.git("config user.email pat@example.com").exits(0);
    scratch.commit_all();
    scratch
}

struct Named {
    session: Session,
    name: String,
}

impl std::ops::Deref for Named {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

fn named(session: Session) -> Named {
    Named { name: session.name(), session }
}

fn agents<const N: usize>(scratch: &Scratch) -> [Named; N] {
    scratch.sessions(Host::Claude).map(named)
}

/// Ada has changed the first line of `a.txt`, and Bo the fourth.
fn two_changes() -> (Scratch, Named, Named) {
    let scratch = repository();
    let [ada, bo] = agents(&scratch);
    ada.edit("a.txt", "one", "ONE").ok();
    bo.edit("a.txt", "four", "FOUR").ok();
    (scratch, ada, bo)
}

/// [`CODE`] with these words in capitals.
fn with(words: &str) -> String {
    words
        .split_whitespace()
        .fold(CODE.into(), |text, word| text.replace(word, &word.to_uppercase()))
}

impl Scratch {
    fn undo(&self, agent: &Named, more: &str) -> Ran {
        self.run(&format!("changes undo --by {} {more}", agent.name))
    }

    fn commit(&self, agent: &Named) -> Ran {
        self.run(&format!("changes commit --by {} -m work", agent.name))
    }

    /// Takes back the undo that gave this answer in JSON.
    fn redo(&self, undone: &Ran) -> Ran {
        self.run(&format!("changes undo --json --event {}", undone.json()["event"]))
    }

    #[track_caller]
    fn in_git(&self, object: &str) -> String {
        self.git(&format!("show {object}")).exits(0).out
    }

    fn git_status(&self) -> String {
        self.git("status --porcelain").exits(0).out
    }

    #[track_caller]
    fn changes(&self) -> Vec<Value> {
        self.run("changes --json").exits(0).json()["changes"].as_array().unwrap().clone()
    }

    /// Each as `status path +added -removed`.
    #[track_caller]
    fn work_of(&self, agent: &str) -> Vec<String> {
        let own = self.changes().into_iter().filter(|it| it["agent"] == agent);
        let files = own.flat_map(|it| it["files"].as_array().unwrap().clone());
        let line = |it: Value| {
            format!("{} {} +{} -{}", it["status"], it["path"], it["added"], it["removed"])
        };
        files.map(|it| line(it).replace('"', "")).collect()
    }

    fn git_hook(&self, name: &str, script: &str) {
        // A child writes it: a file that this process had open could still be busy in a fork.
        let install = format!("cat >.git/hooks/{name}; chmod +x .git/hooks/{name}");
        Ran::of(
            &mut self.program("sh", &["-c", &install]),
            format!("#!/bin/sh\n{script}\n").as_bytes(),
        )
        .exits(0);
    }
}

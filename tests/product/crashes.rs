//! Many processes on one file, and servers killed in the middle of their writes.

use std::time::Duration;

use serde_json::json;

use crate::support::*;

const SEED: u64 = 0x5eed;

#[test]
fn eight_processes_that_each_add_one_200_times_end_at_1600() {
    let (scratch, additions) = (Scratch::with("count.txt", "0\n"), setting("ADDITIONS", 200));
    at_once(&scratch.agents(["a", "b", "c", "d", "e", "f", "g", "h"]), |who, agent| {
        let (mut added, mut random) = (0, fastrand::Rng::with_seed(SEED + who as u64));
        while added < additions {
            let read = agent.read("count.txt").ok();
            let next = read.body().trim().parse::<u32>().unwrap() + 1;
            let answer = agent.commit("count.txt", &read.view(), &format!("{next}\n"));
            if answer.is_error {
                assert!(["stale_view", "busy"].contains(&answer.str("reason")), "{}", answer.text);
                // Backing off, as a client should, keeps the test short.
                std::thread::sleep(Duration::from_millis(random.u64(..60)));
            } else {
                added += 1;
            }
        }
    });
    assert_eq!(scratch.text("count.txt"), format!("{}\n", 8 * additions));
}

/// Repeats `step` until it finds the server dead, which happens at a random moment.
fn until_killed(agent: &Agent, random: &mut fastrand::Rng, mut step: impl FnMut() -> Option<()>) {
    // One whole step first, so that every life does some work however slow the machine is.
    step().unwrap();
    let life = Duration::from_micros(random.u64(..40_000));
    agent.killed_after(life, || while step().is_some() {});
}

#[test]
fn no_acknowledged_commit_is_missing_after_random_kills() {
    let scratch = Scratch::with("log.txt", "");
    let acknowledged = at_once(&["a", "b", "c", "d"], |who, name| {
        let (mut lines, mut sent) = (Vec::new(), 0);
        let mut random = fastrand::Rng::with_seed(SEED + who as u64);
        for _ in 0..15 {
            let agent = scratch.agent(name);
            until_killed(&agent, &mut random, || {
                sent += 1;
                let line = format!("{name}{sent}");
                let read = agent.try_call("read", json!({ "path": "log.txt" }))?.ok();
                let content = format!("{}{line}\n", read.body());
                let write = json!({ "path": "log.txt", "base": read.view(), "content": content, "merge": true });
                agent.try_call("commit", write)?.ok();
                lines.push(line);
                Some(())
            });
        }
        lines
    });
    let log = scratch.agent("reader").read("log.txt").ok();
    assert_eq!(log.body(), scratch.text("log.txt"));
    for line in acknowledged.concat() {
        assert_eq!(log.body().lines().filter(|kept| *kept == line).count(), 1, "{line}");
    }
}

#[test]
fn a_publish_is_never_torn_by_a_kill() {
    const PATHS: [&str; 4] = ["a.txt", "b.txt", "sub/c.txt", "sub/d.txt"];
    let scratch = Scratch::new();
    PATHS.iter().for_each(|path| scratch.write(path, "0"));
    let read_all = |agent: &Agent| {
        let files = agent.try_call("read", json!({ "paths": PATHS }))?.ok()["files"].clone();
        assert_eq!(each(&files, "content"), json!(vec![&files[0]["content"]; PATHS.len()]));
        Some((files[0]["content"].as_str().unwrap().parse::<u32>().unwrap(), files))
    };
    let (observer, mut random) = (scratch.agent("observer"), fastrand::Rng::with_seed(SEED));
    let mut acknowledged = 0;
    for _ in 0..40 {
        let writer = scratch.agent("writer");
        until_killed(&writer, &mut random, || {
            let (count, files) = read_all(&writer)?;
            let next = (count + 1).to_string();
            let change =
                |n: usize| json!({ "path": PATHS[n], "base": files[n]["view"], "content": next });
            writer.try_call("publish", json!({ "changes": ([0, 1, 2, 3].map(change)) }))?.ok();
            acknowledged = count + 1;
            Some(())
        });
        // A publish that was never acknowledged may show only once someone has taken the lock.
        assert!(read_all(&observer).unwrap().0 >= acknowledged);
        observer.call("release", json!({})).ok();
        let (count, _) = read_all(&observer).unwrap();
        assert!(count == acknowledged || count == acknowledged + 1);
        assert!(PATHS.iter().all(|path| scratch.text(path) == count.to_string()));
    }
}

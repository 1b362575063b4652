//! Workers are killed at random while they drain a queue.

use std::collections::BTreeMap;
use std::time::Duration;

use super::*;

/// What one worker was told over all its lives.
#[derive(Default)]
struct Record {
    kills: usize,
    started: Vec<u64>,
    completed: Vec<u64>,
}

/// `None` if the server died before it answered.
fn call(agent: &Agent, tool: &str, arguments: Value) -> Option<Answer> {
    loop {
        let answer = agent.try_call(tool, arguments.clone())?;
        if answer["reason"] != "busy" {
            return Some(answer.ok());
        }
    }
}

/// Does up to `most` tasks. Says whether the queue is empty, unless the server died.
fn drain(agent: &Agent, most: usize, record: &mut Record) -> Option<bool> {
    for _ in 0..most {
        let task = call(agent, "next_task", json!({ "lease_seconds": 3600 }))?["task"].clone();
        let Some(id) = task["id"].as_u64() else { return Some(true) };
        // Some stand for work that must not be done twice.
        if id % 4 == 0 {
            call(agent, "ack", report(&task, "started"))?.has("ok", true);
            record.started.push(id);
        }
        call(agent, "ack", report(&task, "succeeded"))?.has("ok", true);
        record.completed.push(id);
    }
    Some(false)
}

fn work(scratch: &Scratch, worker: u64) -> Record {
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1) * 100 + worker);
    let mut record = Record::default();
    loop {
        let agent = join(scratch, "room", &format!("worker{worker}"));
        // A life is counted mostly in tasks, so that a slow machine does not multiply the kills.
        drain(&agent, random.usize(..30), &mut record).unwrap();
        let rest = Duration::from_micros(random.u64(..250_000));
        if agent.killed_after(rest, || drain(&agent, usize::MAX, &mut record)).is_some() {
            return record;
        }
        record.kills += 1;
    }
}

fn all_messages(agent: &Agent) -> Vec<Value> {
    let mut all: Vec<Value> = Vec::new();
    loop {
        let since = all.last().map(|message| &message["id"]);
        let page = agent.call("inbox", json!({ "since_id": since, "limit": 500 })).ok();
        all.extend_from_slice(items(&page["messages"]));
        if page["more"] != true {
            return all;
        }
    }
}

fn counts(ids: impl Iterator<Item = u64>) -> BTreeMap<u64, usize> {
    let mut counts = BTreeMap::new();
    ids.for_each(|id| *counts.entry(id).or_default() += 1);
    counts
}

#[test]
fn eight_processes_drain_2000_tasks_while_being_killed() {
    let (scratch, [lead]) = team("room", ["lead"]);
    let send = |_, count: &u64| Vec::from_iter((0..*count).map(|_| assign(&lead, "*", "work")));
    let mut ids = at_once(&[setting("TASKS", 2000) / 4; 4], send).concat();
    ids.sort_unstable();
    let records = at_once(&[(); 8], |worker, ()| work(&scratch, worker as u64));

    let (tasks, results): (Vec<Value>, Vec<Value>) =
        all_messages(&lead).into_iter().partition(|message| message["kind"] == "task");
    assert_eq!(each(&json!(tasks), "id"), json!(ids));
    let told = counts(results.iter().map(|result| result["reply_to"].as_u64().unwrap()));
    let started = counts(records.iter().flat_map(|record| record.started.clone()));
    let completed = counts(records.iter().flat_map(|record| record.completed.clone()));
    let mut for_review = Vec::new();
    for (id, task) in ids.iter().zip(&tasks) {
        assert_eq!(told.get(id), Some(&1), "{task}");
        assert!(started.get(id).max(completed.get(id)) <= Some(&1), "done twice: {task}");
        match task["state"].as_str().unwrap() {
            "succeeded" => {}
            "needs_review" | "dead_letter" if !completed.contains_key(id) => for_review.push(*id),
            _ => panic!("lost: {task}"),
        }
    }
    for_review.reverse();
    let unfinished = scratch.run("tasks --limit 500 --json").exits(0).json();
    assert_eq!(each(&unfinished["jobs"], "id"), json!(for_review[..for_review.len().min(500)]));
    scratch.run("doctor").exits(0);

    let kills: usize = records.iter().map(|record| record.kills).sum();
    let (done, again) =
        (ids.len() - for_review.len(), tasks.iter().filter(|it| it["attempts"] != 1));
    println!(
        "{kills} kills: {done} completed ({} of them with the answer lost), {} for review, {} \
         handed out again",
        done - completed.len(),
        for_review.len(),
        again.count()
    );
    assert!(kills > 0);
}

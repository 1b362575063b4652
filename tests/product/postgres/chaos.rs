//! Three checkouts add to one counter and append to one log, while their processes are killed and
//! frozen, their commits are cut off, and the database crashes.
//!
//! `CHAOS_SECONDS=600` makes it longer, and `--nocapture` shows its counts.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::proxy::COMMIT;
use super::*;
use crate::support::load::Outcome;

const FILES: [&str; 3] = ["count.md", "log.md", "baton.md"];
const BETWEEN_CRASHES: Duration = Duration::from_secs(6);
/// Longer than the database bears with a stalled transaction.
const LONG_FREEZE: Duration = Duration::from_millis(3500);

#[derive(Default)]
struct Counts(Mutex<BTreeMap<&'static str, usize>>);

impl Counts {
    fn add(&self, what: &'static str) {
        *self.0.lock().unwrap().entry(what).or_default() += 1;
    }
}

/// An agent whose server is started again whenever it dies.
struct Seat<'a> {
    name: String,
    checkout: &'a Scratch,
    agent: Mutex<Arc<Agent>>,
    counts: &'a Counts,
}

impl<'a> Seat<'a> {
    fn new(name: String, checkout: &'a Scratch, counts: &'a Counts) -> Self {
        Self { agent: Mutex::new(checkout.agent(&name).into()), name, checkout, counts }
    }

    fn agent(&self) -> Arc<Agent> {
        self.agent.lock().unwrap().clone()
    }

    /// Request ids and fences go by name, and the database may not have freed this one yet.
    fn restart(&self) {
        eventually("the agent is back", || {
            let agent = self.checkout.agent(&self.name);
            let is_back = agent.call("status", json!({}))["me"] == self.name;
            if is_back {
                *self.agent.lock().unwrap() = agent.into();
            }
            is_back
        });
    }

    /// `Err` says what is known of a call that met a fault.
    fn try_once(&self, tool: &str, arguments: &Value) -> Result<Answer, Outcome> {
        let (what, outcome) = match self.agent().try_call(tool, arguments.clone()) {
            None => {
                self.restart();
                ("calls unanswered", Outcome::Unknown)
            }
            Some(answer) if answer["reason"] == "busy" => ("calls busy", Outcome::Refused),
            Some(answer) if answer["reason"] == "outcome_unknown" => {
                ("calls of unknown outcome", Outcome::Unknown)
            }
            Some(answer) => return Ok(answer),
        };
        self.counts.add(what);
        sleep(Duration::from_millis(50));
        Err(outcome)
    }

    fn insist(&self, tool: &str, arguments: Value) -> Answer {
        let mut answer = None;
        eventually("a call gets through", || {
            answer = self.try_once(tool, &arguments).ok();
            answer.is_some()
        });
        answer.unwrap()
    }

    fn read(&self, path: &str) -> Answer {
        self.insist("read", json!({ "path": path })).ok()
    }

    /// The number that it made, unless another agent was first.
    fn increment(&self, id: &str) -> Option<usize> {
        let read = self.read("count.md");
        let next = count_in(read.str("content")) + 1;
        let content = format!("{next} by {id}\n");
        let write = json!({ "path": "count.md", "base": read.view(), "content": content, "request_id": id });
        let answer = self.insist("commit", write);
        if answer.is_error {
            answer.refused("stale_view");
            return None;
        }
        Some(next)
    }

    /// With a request id it is sent until it has landed. Without one, it is sent once.
    fn append(&self, line: &str, has_id: bool) -> Outcome {
        let mut write = json!({ "path": "log.md", "edits": [{ "append": line }] });
        let answer = if has_id {
            write["request_id"] = line.into();
            Ok(self.insist("edit", write))
        } else {
            self.try_once("edit", &write)
        };
        answer.map(Answer::ok).err().unwrap_or(Outcome::Acknowledged)
    }

    fn claim_baton(&self, seconds: f64) {
        eventually("the baton is free", || {
            let claim = json!({ "paths": ["baton.md"], "ttl_seconds": seconds, "wait_seconds": 1 });
            !self.insist("claim", claim).is_error
        });
    }
}

fn count_in(text: &str) -> usize {
    text.split_whitespace().next().unwrap().parse().unwrap()
}

fn work(seat: &Seat<'_>, end: Instant) -> (Vec<usize>, Vec<(String, Outcome)>) {
    let (mut numbers, mut lines) = (Vec::new(), Vec::new());
    while Instant::now() < end {
        let line = format!("{}.{}", seat.name, lines.len());
        numbers.extend(seat.increment(&format!("{line}+")));
        let outcome = seat.append(&line, lines.len().is_multiple_of(2));
        lines.push((line, outcome));
    }
    (numbers, lines)
}

/// The baton's text never changes, so only the fence stands in the way of the old holder.
fn write_when_fenced(holder: &Seat<'_>, rival: &Seat<'_>) {
    let view = holder.read("baton.md").view();
    holder.claim_baton(0.2);
    rival.claim_baton(60.0);
    rival.insist("release", json!({})).ok();
    let write = json!({ "path": "baton.md", "base": view, "content": "fenced\n" });
    holder.insist("commit", write).refused("stale_read_generation");
    holder.counts.add("fenced writes refused");
}

fn trouble_clients(seats: &[Seat<'_>], proxies: &[Proxy], counts: &Counts, end: Instant) {
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1));
    for round in (0..).take_while(|_| Instant::now() < end) {
        sleep(Duration::from_millis(random.u64(..150)));
        let proxy = random.choice(proxies).unwrap();
        let commit = || proxy.trap(COMMIT).recv_timeout(Duration::from_millis(300)).ok();
        let done = match round % 6 {
            0 | 3 => {
                random.choice(seats).unwrap().agent().kill();
                Some("kills")
            }
            1 => commit().map(|commit| commit.lose()).map(|()| "commits cut before the server"),
            2 => commit().map(|commit| commit.lose_answer()).map(|()| "commits cut after it"),
            4 => commit().map(|commit| {
                commit.strand();
                sleep(Duration::from_millis(random.u64(..30)));
                "commits delivered late"
            }),
            _ => {
                proxy.cut_all();
                Some("checkouts cut off")
            }
        };
        done.into_iter().for_each(|what| counts.add(what));
    }
}

fn freeze_clients(seats: &[Seat<'_>], counts: &Counts, end: Instant) {
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1) + 1);
    for round in (1..).take_while(|_| Instant::now() < end) {
        sleep(Duration::from_millis(random.u64(..600)));
        let agent = random.choice(seats).unwrap().agent();
        agent.signal(Signal::STOP);
        sleep(if round % 16 == 0 { LONG_FREEZE } else { Duration::from_millis(random.u64(..100)) });
        agent.signal(Signal::CONT);
        counts.add("freezes");
    }
}

fn crash_database(database: &Database, counts: &Counts, end: Instant) {
    let mut pause = BETWEEN_CRASHES.min((end - Instant::now()) / 2);
    loop {
        sleep(pause);
        database.crash();
        database.recover();
        counts.add("database crashes");
        pause = BETWEEN_CRASHES;
        if Instant::now() + pause > end {
            return;
        }
    }
}

#[test]
fn nothing_acknowledged_is_lost_or_doubled_no_fenced_write_lands_and_all_disks_end_equal() {
    let (database, scratch, counts) = (Database::start(), Scratch::new(), &Counts::default());
    let proxies = [(); 3].map(|()| Proxy::before(&database));
    let checkouts =
        [0, 1, 2].map(|at| checkout(&scratch, &format!("c{at}"), &database.url(proxies[at].port)));
    FILES.iter().for_each(|path| _ = checkouts[0].pipe("0\n", &format!("commit {path}")).exits(0));
    let seats: Vec<_> =
        (0..8).map(|at| Seat::new(format!("agent{at}"), &checkouts[at % 3], counts)).collect();
    let [workers @ .., holder, rival] = &seats[..] else { unreachable!() };

    let end = Instant::now() + Duration::from_secs(setting("CHAOS_SECONDS", 20));
    let ledgers = thread::scope(|scope| {
        scope.spawn(|| trouble_clients(&seats, &proxies, counts, end));
        scope.spawn(|| freeze_clients(&seats, counts, end));
        scope.spawn(|| crash_database(&database, counts, end));
        scope.spawn(|| {
            while Instant::now() < end {
                write_when_fenced(holder, rival);
            }
        });
        at_once(workers, |_, seat| work(seat, end))
    });

    let disks = checkouts.each_ref().map(|checkout| {
        checkout.run(&format!("read {}", FILES.join(" "))).exits(0);
        checkout.run("doctor").exits(0);
        FILES.map(|path| checkout.text(path))
    });
    assert!(disks.iter().all(|disk| *disk == disks[0]), "{disks:#?}");
    let [count, log, baton] = &disks[0];
    assert_eq!(baton, "0\n");

    let mut numbers: Vec<usize> = ledgers.iter().flat_map(|ledger| ledger.0.clone()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=count_in(count)));
    numbers.iter().for_each(|_| counts.add("increments acknowledged"));

    let mut logged = BTreeMap::<&str, usize>::new();
    log.lines().skip(1).for_each(|line| *logged.entry(line).or_default() += 1);
    for (line, outcome) in ledgers.iter().flat_map(|ledger| &ledger.1) {
        counts.add(match (outcome, logged.remove(line.as_str()).unwrap_or(0)) {
            (Outcome::Acknowledged, 1) => "appends acknowledged",
            (Outcome::Refused, 0) => "appends refused",
            (Outcome::Unknown, 1) => "appends unknown and landed",
            (Outcome::Unknown, 0) => "appends unknown and absent",
            (_, times) => panic!("{line} was {outcome:?}, and is in the log {times} times"),
        });
    }
    assert!(logged.is_empty(), "nobody wrote {logged:?}");
    // Nobody wrote outside, so such a version would be a late writer's file.
    let mut before = String::new();
    loop {
        let page =
            checkouts[0].run(&format!("history --json --limit 500 {before}")).exits(0).json();
        let Some(oldest) = page["events"].as_array().unwrap().last() else { break };
        assert!(!page.to_string().contains("\"outside\""), "{page}");
        before = format!("--before {}", oldest["id"]);
    }

    let counts = counts.0.lock().unwrap();
    println!("{counts:#?}");
    for what in ["increments acknowledged", "fenced writes refused", "commits cut after it"] {
        assert!(counts.contains_key(what), "there were no {what}");
    }
}

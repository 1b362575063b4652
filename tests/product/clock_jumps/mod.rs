//! The wall clock jumps both ways. Only the servers see it, through a preloaded shim, and
//! their sessions in a database that is under test.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::support::load::{self, Tally, WRITERS, Writer};
use crate::support::*;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
const YEAR: i64 = 365 * DAY;

pub struct Clock<'a>(&'a Scratch);

impl<'a> Clock<'a> {
    pub fn of(scratch: &'a Scratch) -> Self {
        scratch.shim("shim.so", include_str!("shim.c"));
        let clock = Self(scratch);
        clock.set(0);
        clock
    }

    /// In seconds from the true time.
    pub fn set(&self, offset: i64) {
        self.0.save("../offset", offset.to_string());
        if let Some(database) = Database::under_test() {
            database.sql(&format!(
                "INSERT INTO clocks VALUES ('{}', {offset})
                 ON CONFLICT (name) DO UPDATE SET seconds = {offset}",
                self.0.name()
            ));
        }
    }

    /// Starts a server that goes by this clock.
    pub fn start(&self, command: &mut Command) -> Agent {
        Agent::start(self.set_for(command))
    }

    pub fn set_for<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if Database::under_test().is_some() {
            command.env("PGOPTIONS", [Database::MOVED_CLOCK, self.0.name()].concat());
        }
        command.envs(self.variables())
    }

    /// These move the clock of any process.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        [("LD_PRELOAD", "shim.so"), ("CLOCK_OFFSET_FILE", "offset")]
            .map(|(name, file)| (name, self.0.outside.join(file).display().to_string()))
    }

    fn agents<const N: usize>(&self, names: [&str; N]) -> [Agent; N] {
        names.map(|name| self.start(&mut self.0.command(&["mcp", "--structured", "--agent", name])))
    }
}

#[test]
fn a_claim_holds_through_small_jumps_and_lapses_at_a_jump_past_its_end() {
    let scratch = Scratch::with("a.md", "one\n");
    let clock = Clock::of(&scratch);
    let [ada, bo] = clock.agents(["ada", "bo"]);
    ada.claim("a.md").ok();
    let old = ada.view("a.md");
    for offset in [20 * MINUTE, -HOUR, 0] {
        clock.set(offset);
        bo.claim("a.md").refused("other_holder");
        ada.call("gate", json!({ "views": views("a.md", &old) })).ok();
    }
    clock.set(31 * MINUTE);
    ada.commit("a.md", &old, "late\n").refused("stale_read_generation").notifies("claim_lost");
    bo.claim("a.md").ok();
}

#[test]
fn a_clock_that_is_set_back_stretches_no_claim_and_no_task() {
    let scratch = Scratch::with("a.md", "one\n");
    let clock = Clock::of(&scratch);
    let run = |line: &str| {
        Ran::of(clock.set_for(&mut scratch.command(&Vec::from_iter(line.split(' ')))), b"")
    };
    run("claim b.md --agent ada").exits(0);
    run("claim a.md --ttl-seconds 1 --agent ada").exits(0);
    run("send * build --kind task --agent ada").exits(0);
    run("tasks next --lease-seconds 1 --agent bo").exits(0);
    clock.set(-HOUR);
    run("claim a.md --wait-seconds 30 --agent bo").exits(0);
    run("claim b.md --agent bo").says("other_holder");
    eventually("the task is free again", || run("tasks next --agent cy").out.contains("build"));
}

#[test]
fn a_jump_back_revives_neither_a_lapsed_claim_nor_its_views() {
    let ways_to_learn: [fn(&Agent, &Agent); 3] = [
        |ada, _| _ = ada.read("other.md").notifies("claim_lost"),
        |_, bo| _ = bo.claim("a.md").ok(),
        // The same bytes come back, so that only the fence can refuse the old view.
        |_, bo| _ = ["two\n", "one\n"].map(|content| bo.rewrite("a.md", content)),
    ];
    for learn_of_the_lapse in ways_to_learn {
        let scratch = Scratch::with("a.md", "one\n");
        let clock = Clock::of(&scratch);
        let [ada, bo] = clock.agents(["ada", "bo"]);
        ada.claim("a.md").ok();
        let old = ada.view("a.md");
        clock.set(HOUR);
        learn_of_the_lapse(&ada, &bo);
        bo.call("release", json!({})).ok();

        for offset in [0, -YEAR] {
            clock.set(offset);
            bo.status().has("claims", json!([]));
            ada.commit("a.md", &old, "late\n").refused("stale_read_generation");
        }
    }
}

#[test]
fn a_fence_outlasts_a_clean_up_in_the_far_future() {
    let scratch = Scratch::with("a.md", "one\n");
    let clock = Clock::of(&scratch);
    let [ada, bo] = clock.agents(["ada", "bo"]);
    ada.claim("a.md").ok();
    let old = ada.view("a.md");
    for offset in [HOUR, YEAR, 2 * YEAR, 0] {
        clock.set(offset);
        // The store is swept in steps, as writes come.
        (0..20).for_each(|_| _ = bo.add("log.md", json!({ "append": "x" })).ok());
        ada.commit("a.md", &old, "late\n").refused("stale_read_generation");
    }
    ada.rewrite("a.md", "two\n");
}

#[test]
fn a_claim_taken_while_the_clock_was_far_ahead_does_not_last_for_ever() {
    let scratch = Scratch::with("a.md", "one\n");
    let clock = Clock::of(&scratch);
    let [ada, bo] = clock.agents(["ada", "bo"]);
    clock.set(YEAR);
    ada.claim("a.md").ok();
    let old = ada.view("a.md");

    clock.set(0);
    bo.claim("a.md").ok();
    bo.call("release", json!({})).ok();
    clock.set(YEAR);
    ada.commit("a.md", &old, "late\n").refused("stale_read_generation").notifies("claim_lost");
}

#[test]
fn a_wait_ends_on_time_though_the_clock_goes_back() {
    let scratch = Scratch::with("a.md", "one\n");
    let clock = Clock::of(&scratch);
    let [ada] = clock.agents(["ada"]);
    let wait = json!({ "views": views("a.md", &ada.view("a.md")), "timeout_seconds": 0.5 });
    std::thread::scope(|scope| {
        scope.spawn(|| ada.call("wait", wait).ok().has("changed", json!([])));
        std::thread::sleep(Duration::from_millis(200));
        clock.set(-DAY);
    });
}

#[test]
fn no_write_is_lost_while_the_clock_keeps_jumping() {
    let (scratch, mut tally) = (Scratch::new(), Tally::default());
    let (clock, mut random) = (Clock::of(&scratch), fastrand::Rng::with_seed(setting("SEED", 1)));
    let jumps = || {
        for _ in 0..100 {
            // The longest jumps back go to before 1970.
            let reach = random.choice([MINUTE, DAY, YEAR, 100 * YEAR]).unwrap();
            clock.set(random.i64(-reach..reach));
            std::thread::sleep(Duration::from_millis(random.u64(..30)));
        }
    };
    let writers = load::during(&clock.agents(WRITERS), |name| Writer::new("work", name), jumps);
    tally.audit(&scratch, &writers);
    assert!(tally.acknowledged > 0);
}

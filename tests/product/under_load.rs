//! Servers killed, frozen and robbed of their state while they append, commit and publish.
//!
//! `KILLS=10000` makes the first test longer, and `--nocapture` shows its counts.

use std::fs::remove_dir_all;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::support::load::{self, Kind, Outcome, Tally, WRITERS, Writer};
use crate::support::*;

/// Each round has files of its own, which keeps them short. The store is the same throughout.
const KILLS_PER_ROUND: u64 = 150;

/// An append whose answer was lost is sent again under its request id.
fn resend_append(writer: &mut Writer, agent: &Agent) {
    while let Some(append) =
        writer.writes.pop_if(|last| last.kind == Kind::Append && last.outcome == Outcome::Unknown)
    {
        assert!(writer.send(agent, append));
    }
}

/// One life of a server. Says whether its death left a write unanswered.
fn live_and_die(writer: &mut Writer, agent: &Agent) -> bool {
    resend_append(writer, agent);
    // The first call of a process opens the store, so it is no measure of a write.
    writer.write(agent);
    let start = Instant::now();
    writer.write(agent);
    let life = start.elapsed().mul_f64(writer.random.f64());
    let write = std::iter::repeat_with(|| writer.draft(agent)).flatten().next().unwrap();
    !agent.killed_after(life, || writer.send(agent, write))
}

#[test]
fn kills_inside_writes_lose_nothing_repeat_nothing_and_tear_nothing() {
    let (scratch, kills) = (Scratch::new(), setting("KILLS", KILLS_PER_ROUND));
    let (mut tally, mut unanswered) = (Tally::default(), 0);
    for first in (0..kills).step_by(KILLS_PER_ROUND as usize) {
        let round = first..kills.min(first + KILLS_PER_ROUND);
        let ends = at_once(&WRITERS, |who, name| {
            let mut writer = Writer::new(&format!("from-{first}"), name);
            let lives = round.clone().skip(who).step_by(WRITERS.len());
            let cut_off = lives.filter(|_| live_and_die(&mut writer, &scratch.agent(name))).count();
            resend_append(&mut writer, &scratch.agent(name));
            (writer, cut_off)
        });
        let (writers, cut_off): (Vec<_>, Vec<_>) = ends.into_iter().unzip();
        tally.audit(&scratch, &writers);
        unanswered += cut_off.iter().sum::<usize>() as u64;
    }
    println!("{kills} kills, {unanswered} of them with a write unanswered: {tally:?}");
    assert!(unanswered >= kills / 20, "the kills missed the writes");
}

#[test]
fn a_server_frozen_at_any_point_wakes_without_harming_what_came_since() {
    let (scratch, mut tally) = (Scratch::new(), Tally::default());
    let (agents, mut random) =
        (scratch.agents(WRITERS), fastrand::Rng::with_seed(setting("SEED", 1)));
    let freezes = || {
        for _ in 0..100 {
            let frozen = random.choice(&agents).unwrap();
            sleep(Duration::from_micros(random.u64(..5000)));
            frozen.signal(Signal::STOP);
            // Some freezes outlast the time for which a read waits for the lock.
            sleep(Duration::from_millis(if random.u8(..25) == 0 { 300 } else { random.u64(..20) }));
            frozen.signal(Signal::CONT);
        }
    };
    tally.audit(&scratch, &load::during(&agents, |name| Writer::new("work", name), freezes));
    assert!(tally.acknowledged > 0);
}

#[test]
fn removing_the_state_folder_under_load_loses_no_acknowledged_write() {
    let (scratch, mut tally) = (Scratch::new(), Tally::default());
    let (agents, mut random) =
        (scratch.agents(WRITERS), fastrand::Rng::with_seed(setting("SEED", 1)));
    let forewarned = |name| {
        let mut writer = Writer::new("work", name);
        // With a database the root becomes a new checkout, to which a call's paths may not belong.
        writer.excuses =
            &["stale_view", "busy", "invalid_view", "invalid_path", "io_error", "outcome_unknown"];
        // The record of a publish that is under way goes with the folder. Its caller is told.
        writer.expects_whole_publishes = false;
        writer
    };
    let removals = || {
        for _ in 0..25 {
            eventually("there is a store", || !agents[0].call("release", json!({})).is_error);
            sleep(Duration::from_millis(random.u64(..100)));
            // As with `git clean`, this fails half-way if a server adds a file meanwhile.
            _ = remove_dir_all(scratch.path(".writefence"));
        }
    };
    tally.audit(&scratch, &load::during(&agents, forewarned, removals));
    println!("{tally:?}");

    let [ada, bo, cy] = &agents;
    ada.claim("one-store.md").ok();
    bo.claim("one-store.md").refused("other_holder");
    cy.claim("one-store.md").refused("other_holder");
}

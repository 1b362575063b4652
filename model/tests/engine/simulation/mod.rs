//! Seeded runs of the real engine and real redb, with faults, against a plain reference.
//!
//! `SEEDS=0..10000 cargo test -p writefence-model random_faults` runs more, or one again.

mod cut_off;
mod faults;
mod reference;
mod run;
mod unsynced;

use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use faults::{FAULTS, Fault};
use reference::Operation;
use run::Run;

const SEEDS_IN_CI: &str = "0..150";
/// Lengths at which the journal is flushed into the database.
const FLUSH_ALWAYS: u64 = 0;
const FLUSH_OFTEN: u64 = 4096;
const FLUSH_NEVER: u64 = u64::MAX;

fn operation() -> impl Strategy<Value = Operation> {
    let files = || proptest::sample::subsequence(vec![0, 1, 2], 1..=3).prop_shuffle();
    let changes = (files(), prop::array::uniform3(prop::bool::weighted(0.15)));
    let changes = changes.prop_map(|(files, deletes)| files.into_iter().zip(deletes).collect());
    prop_oneof![
        6 => files().prop_map(Operation::Read),
        8 => (changes, any::<bool>()).prop_map(|(files, with_id)| Operation::Publish { files, with_id }),
        4 => (0..3_usize, any::<bool>()).prop_map(|(file, with_id)| Operation::Append { file, with_id }),
        2 => (0..3_usize).prop_map(Operation::Claim),
        3 => (0..3_usize).prop_map(Operation::Merge),
        4 => (0..3_usize, any::<bool>()).prop_map(|(file, ends_line)| Operation::OutsideSave { file, ends_line }),
        3 => Just(Operation::LateAppend),
        1 => Just(Operation::Release),
        1 => Just(Operation::ClaimsRunOut),
        1 => Just(Operation::Collect),
    ]
}

/// Who does what, and the fault that strikes after so many of its steps, if it takes that many.
type Script = Vec<(usize, Operation, Option<(Fault, usize)>)>;

fn script(seed: u64) -> Script {
    let fault = prop::option::weighted(
        0.6,
        (prop::sample::select(&FAULTS[..]), prop_oneof![3 => 0..20_usize, 1 => 20..80_usize]),
    );
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    prop::collection::vec((0..2_usize, operation(), fault), 30)
        .new_tree(&mut runner)
        .unwrap()
        .current()
}

/// Returns the steps that the last operation took.
fn play(seed: u64, flush_after_bytes: u64, script: &Script) -> usize {
    let played = catch_unwind(AssertUnwindSafe(|| {
        let mut run = Run::new(seed, flush_after_bytes);
        let mut steps = 0;
        for (agent, operation, fault) in script {
            let before = {
                let mut machine = run.machine.0.lock().unwrap();
                machine.armed = *fault;
                machine.steps
            };
            run.perform(*agent, operation);
            steps = run.machine.0.lock().unwrap().steps - before;
        }
        run.finish();
        steps
    }));
    played.unwrap_or_else(|_| panic!("seed {seed} fails: {script:?}"))
}

#[test]
fn random_faults_lose_no_acknowledged_write_and_tear_no_publish() {
    let seeds = std::env::var("SEEDS").unwrap_or(SEEDS_IN_CI.into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        play(seed, [FLUSH_OFTEN, FLUSH_NEVER][seed as usize % 2], &script(seed));
    }
}

#[test]
fn each_step_of_each_kind_of_write_fails_in_each_way() {
    let publish =
        |files: &[(usize, bool)], with_id| Operation::Publish { files: files.into(), with_id };
    let writes = [
        publish(&[(0, false)], false),
        publish(&[(1, false)], false),
        publish(&[(0, true)], false),
        publish(&[(2, false)], false),
        publish(&[(0, false), (1, false), (2, true)], true),
        Operation::Append { file: 0, with_id: true },
        Operation::Claim(0),
    ];
    let mut runs = 0;
    let with_flush = (writes[0].clone(), FLUSH_ALWAYS);
    for (write, flush) in writes.map(|write| (write, FLUSH_NEVER)).into_iter().chain([with_flush]) {
        let steps = play(0, flush, &vec![(0, write.clone(), None)]);
        for (fault, step) in
            FAULTS.into_iter().flat_map(|fault| (0..steps).map(move |step| (fault, step)))
        {
            runs += 1;
            play(runs, flush, &vec![(0, write.clone(), Some((fault, step)))]);
        }
    }
    println!("{runs} runs");
    assert!(runs > 500, "only {runs} runs");
}

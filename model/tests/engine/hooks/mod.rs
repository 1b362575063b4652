//! Seeded runs of agents behind hooks, beside a person and git, against a ledger of every line.
//!
//! `SEEDS=0..10000 cargo test -p writefence-model --test engine hooks -- --nocapture` runs more, or
//! one again. A hook runs to its end before anyone else moves, and the store and disk never fail.

mod calls;
mod gaps;
mod git;
mod host;
mod ledger;
mod machine;
mod memory;
mod run;
mod script;
mod text;

use std::collections::BTreeMap;

use run::Run;
use script::Step;

const SEEDS_IN_CI: &str = "0..200";

/// Leaves out steps, and then overlaps, for as long as the same kind of failure remains.
fn shrink(mut steps: Vec<Step>, kind: &str) -> Vec<Step> {
    let fails = |steps: &[Step]| Run::play(steps).failures.iter().any(|it| it.kind == kind);
    for size in [8, 4, 2, 1, 1] {
        for at in (0..steps.len()).step_by(size).rev() {
            let fewer = [&steps[..at], &steps[steps.len().min(at + size)..]].concat();
            steps = if fails(&fewer) { fewer } else { steps };
        }
    }
    for (at, wait) in (0..steps.len()).flat_map(|at| [(at, 0), (at, 1)]) {
        let mut calmer = steps.clone();
        calmer[at].waits[wait] = 0;
        steps = if fails(&calmer) { calmer } else { steps };
    }
    steps
}

#[test]
fn the_user_hears_of_a_line_that_a_contested_edit_was_credited_with() {
    assert!(Run::play(&script::of_seed(9782)).failures.is_empty());
}

#[test]
fn no_line_is_lost_in_silence() {
    let seeds = std::env::var("SEEDS").unwrap_or(SEEDS_IN_CI.into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    let (mut failing, mut counts) = (BTreeMap::<String, Vec<u64>>::new(), BTreeMap::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let outcome = Run::play(&script::of_seed(seed));
        outcome.counted.into_iter().for_each(|it| *counts.entry(it).or_insert(0) += 1);
        for failure in outcome.failures {
            let seeds = failing.entry(failure.kind).or_default();
            seeds.extend((seeds.last() != Some(&seed)).then_some(seed));
        }
    }
    for (kind, seeds) in &failing {
        let outcome = Run::play(&shrink(script::of_seed(seeds[0]), kind));
        println!("\n{kind}: {} seeds, first {:?}", seeds.len(), &seeds[..seeds.len().min(5)]);
        outcome.story.iter().for_each(|line| println!("  {line}"));
        let failures = outcome.failures.iter().filter(|it| it.kind == *kind);
        failures.take(1).for_each(|it| println!("  => {}", it.detail));
    }
    counts.iter().for_each(|(what, count)| println!("{count:7} {what}"));
    assert!(failing.is_empty(), "seed {} fails", failing.values().flatten().min().unwrap());
}

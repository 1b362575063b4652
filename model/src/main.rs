//! Checks the models, runs the mutants, or opens a model in the browser.

use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use writefence_model::catalogue::{self, Entry, MODELS, MUTANTS};
use writefence_model::checking::Counterexample;

#[derive(Parser)]
enum Command {
    /// Check every model to exhaustion
    Check {
        /// Use the larger bounds
        #[arg(long)]
        deep: bool,
        /// Only these models
        #[arg(value_parser = model_names())]
        models: Vec<String>,
    },
    /// Switch off each guard in protocol, and tell what then goes wrong
    Mutants {
        /// Only those that these models catch
        #[arg(value_parser = model_names())]
        models: Vec<String>,
    },
    /// Open a model in stateright's explorer, on loopback
    Explore {
        #[arg(value_parser = model_names(), default_value = "fences")]
        model: String,
        #[arg(long, default_value_t = 3000)]
        port: u16,
    },
}

fn model_names() -> PossibleValuesParser {
    PossibleValuesParser::new(MODELS.iter().map(|entry| entry.name))
}

fn is_chosen(models: &[String], model: &str) -> bool {
    models.is_empty() || models.iter().any(|name| name == model)
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Check { deep, models } => {
            let chosen = MODELS.iter().filter(|entry| is_chosen(&models, entry.name));
            check(chosen, deep)
        }
        Command::Mutants { models } => mutants(&models),
        Command::Explore { model, port } => catalogue::named(&model).is_some_and(|entry| {
            println!("Open http://127.0.0.1:{port}/ to explore {model}.");
            entry.usual.model(entry.invariants, None).explore(port);
            true
        }),
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check<'a>(entries: impl Iterator<Item = &'a Entry>, deep: bool) -> bool {
    let (mut states, mut seconds, mut passed) = (0, 0.0, true);
    println!("{:<17}{:>11}{:>9}  {:<8} bounds", "model", "states", "time", "verdict");
    for entry in entries {
        let size = if deep { entry.deep } else { entry.usual };
        let report = size.model(entry.invariants, None).exhaust();
        let holds = report.counterexample.is_none()
            && report.never_reached.is_empty()
            && report.states == size.states;
        let (verdict, time) = (if holds { "holds" } else { "FAILS" }, report.time.as_secs_f64());
        println!(
            "{:<17}{:>11}{time:>7.1} s  {verdict:<8} {}",
            entry.name,
            report.states,
            size.bounds()
        );
        if let Some(found) = report.counterexample {
            tell(&size.model(entry.invariants, None).refute().counterexample.unwrap_or(found));
        } else if !holds {
            println!(
                "  expected {} states; never reached: {:?}",
                size.states, report.never_reached
            );
        }
        (states, seconds, passed) = (states + report.states, seconds + time, passed && holds);
    }
    println!("{:<17}{states:>11}{seconds:>7.1} s", "all");
    passed
}

fn mutants(models: &[String]) -> bool {
    let mut all_caught = true;
    for (mutant, model, invariant) in
        MUTANTS.iter().filter(|(_, model, _)| is_chosen(models, model))
    {
        println!("Without {mutant:?}, in the model {model}:");
        let model = catalogue::named(model)
            .map(|entry| entry.usual.model(std::slice::from_ref(invariant), Some(*mutant)));
        match model.and_then(|model| model.refute().counterexample) {
            Some(found) => tell(&found),
            None => {
                println!("  NOT CAUGHT\n");
                all_caught = false;
            }
        }
    }
    all_caught
}

fn tell(found: &Counterexample) {
    for (number, sentence) in (1..).zip(&found.story) {
        println!("  {number:>2}. {sentence}");
    }
    println!("  That breaks {}.\n", found.invariant);
}

//! Every model holds to exhaustion, every mutant is caught, and the specification says so.

use writefence_model::catalogue::{self, MODELS, MUTANTS};
use writefence_model::{Guard, Invariant};

const INVARIANTS_PAGE: &str = include_str!("../../specs/invariants.md");

#[test]
fn every_model_holds_over_its_whole_state_space() {
    for entry in MODELS {
        let report = entry.usual.model(entry.invariants, None).exhaust();
        if let Some(found) = report.counterexample {
            panic!("{} breaks {}:\n{}", entry.name, found.invariant, found.story.join("\n"));
        }
        assert_eq!(report.never_reached, [""; 0], "{} is vacuous", entry.name);
        assert_eq!(report.states, entry.usual.states, "{}", entry.name);
    }
}

#[test]
fn every_mutant_breaks_its_invariant() {
    for (mutant, model, invariant) in MUTANTS {
        let entry = catalogue::named(model).unwrap();
        assert!(entry.invariants.contains(invariant), "{model} does not check {invariant:?}");
        let report = entry.usual.model(std::slice::from_ref(invariant), Some(*mutant)).refute();
        let broken = report.counterexample.map(|found| found.invariant);
        assert_eq!(broken, Some(invariant.name()), "{mutant:?}");
    }
}

#[test]
fn every_guard_and_every_invariant_has_a_mutant() {
    for guard in Guard::ALL {
        assert!(MUTANTS.iter().any(|(mutant, ..)| *mutant == *guard), "{guard:?}");
    }
    for invariant in Invariant::ALL {
        assert!(MUTANTS.iter().any(|(.., broken)| broken == invariant), "{invariant:?}");
    }
}

fn row_of(name: &str) -> Vec<&'static str> {
    let row = INVARIANTS_PAGE.lines().find(|line| line.starts_with(&format!("| {name} |")));
    row.unwrap_or_else(|| panic!("no row for {name}")).split('|').map(str::trim).skip(1).collect()
}

fn rust_sources(folder: &std::path::Path) -> String {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| match path.extension() {
        _ if path.is_dir() => rust_sources(&path),
        Some(extension) if extension == "rs" => std::fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    paths.map(read).collect()
}

#[test]
fn the_table_of_invariants_is_true() {
    let tests = rust_sources("tests".as_ref()) + &rust_sources("../tests".as_ref());
    for invariant in Invariant::ALL {
        let row = row_of(invariant.name());
        let models = MODELS.iter().filter(|entry| entry.invariants.contains(invariant));
        assert_eq!(row[2], models.map(|entry| entry.name).collect::<Vec<_>>().join(", "));
        let mutants = MUTANTS.iter().filter(|(.., broken)| broken == invariant);
        let mut names: Vec<_> = mutants.map(|(mutant, ..)| format!("{mutant:?}")).collect();
        names.dedup();
        assert_eq!(row[3], names.join(", "));
        for test in row[4].split(", ").map(|test| test.trim_matches('`')) {
            assert!(tests.contains(&format!("fn {test}(")), "no test is named {test}");
        }
    }
}

#[test]
fn the_table_of_models_is_true() {
    let states = |cell: &str| cell.replace(',', "").parse::<usize>().unwrap();
    let all = row_of("all");
    assert_eq!(states(all[3]), MODELS.iter().map(|entry| entry.usual.states).sum::<usize>());
    assert_eq!(states(all[5]), MODELS.iter().map(|entry| entry.deep.states).sum::<usize>());
    for entry in MODELS {
        let row = row_of(entry.name);
        assert_eq!((row[2], states(row[3])), (entry.usual.bounds().as_str(), entry.usual.states));
        assert_eq!((row[4], states(row[5])), (entry.deep.bounds().as_str(), entry.deep.states));
    }
}

//! Each move as a sentence.

use super::steps::{Process, Step};
use super::{AGENTS, Checkouts, Move, World};
use crate::checking::Story;

impl Story for Checkouts {
    fn tell(&self, world: &World, action: &Move) -> String {
        let name = |process: &Option<Process>| {
            process.as_ref().map_or("nobody", |process| AGENTS[process.checkout])
        };
        let holder = name(&world.holder);
        match *action {
            Move::Read(here) => format!("{} starts to read.", AGENTS[here]),
            Move::Commit(here) => format!("{} starts to commit from its view.", AGENTS[here]),
            Move::Step { clashes: false } => format!("{holder} {}.", doing(&world.holder)),
            Move::Step { clashes: true } => {
                format!("{holder} {}, and the merge clashes.", doing(&world.holder))
            }
            Move::Crash => format!("{holder} is killed."),
            Move::Stall => format!("{holder} stalls, and loses the lock."),
            Move::StepStalled => {
                format!("The stalled call of {} {}.", name(&world.stalled), doing(&world.stalled))
            }
            Move::Edit(here) => format!("A person edits the copy of {}.", AGENTS[here]),
            Move::Switch(here, version) => {
                format!("Git puts version {} back in the checkout of {}.", version.0, AGENTS[here])
            }
            Move::Join(version) => {
                format!("The checkout of {} is made, with version {}.", AGENTS[1], version.0)
            }
            Move::Inspect => "From here, looking leaves a copy unlike the record.".into(),
        }
    }
}

fn doing(process: &Option<Process>) -> &'static str {
    match process.as_ref().and_then(Process::next_step) {
        Some(Step::Salvage) => "looks in the staging folder",
        Some(Step::TakeLateEdit) => "takes in a displaced file",
        Some(Step::Disarm) => "starts to look at its copy",
        Some(Step::Compare(_)) => "compares its copy with the record",
        Some(Step::Read) => "gets a view",
        Some(Step::Admit) => "has its view checked",
        Some(Step::Stage(_)) => "stages the new text",
        Some(Step::Record(_)) => "records the commit",
        Some(Step::Confirm) => "asks whether it still holds the lock",
        Some(Step::Exchange) => "exchanges its copy with the staged file",
        Some(Step::Finish) => "records that the text has arrived",
        None => "is done",
    }
}

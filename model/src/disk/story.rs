//! Each move as a sentence.

use super::moves::Move;
use super::process::{Call, How, Process, Step};
use super::{AGENTS, Disk, PATHS, World};
use crate::checking::Story;

impl Story for Disk {
    fn tell(&self, world: &World, action: &Move) -> String {
        let holder = world.holder.as_ref().map_or("nobody", |it| AGENTS[it.checkout]);
        match *action {
            Move::Start { checkout, call, .. } => {
                format!("{} starts to {}.", AGENTS[checkout], purpose(call))
            }
            Move::Step { clashes: false } => format!("{holder} {}.", doing(&world.holder)),
            Move::Step { clashes: true } => format!("{holder} finds that the edit clashes."),
            Move::StepOther => format!("The call without the lock {}.", doing(&world.other)),
            Move::Kill => format!("{holder} is killed."),
            Move::KillOther => "The call without the lock is killed.".into(),
            Move::Tear(length) => format!("{holder} is killed after {length} bytes of that."),
            Move::CutPower(0) => "The power fails.".into(),
            Move::CutPower(lost) => format!("The power fails, and takes {lost} commits back."),
            Move::Stall => format!("{holder} stalls, and loses the lock."),
            Move::Open(file) => format!("A person's program opens {}.", PATHS[file]),
            Move::AppendAndClose => "That program adds a line, and closes the file.".into(),
            Move::Save { checkout, file } => {
                format!("A person edits {} in the checkout of {}.", PATHS[file], AGENTS[checkout])
            }
            Move::Switch { checkout, version } => {
                format!(
                    "Git puts version {} back in the checkout of {}.",
                    version.0, AGENTS[checkout]
                )
            }
            Move::AddCheckout(version) => {
                format!("The checkout of {} is made, with version {}.", AGENTS[1], version.0)
            }
            Move::Inspect => "From here, further calls do not put things right.".into(),
        }
    }
}

fn purpose(call: Call) -> String {
    let Call::Write(request) = call else { return "read".into() };
    let files = request.files().map(|file| PATHS[file]).collect::<Vec<_>>().join(" and ");
    let id = if request.has_id { ", with a request id" } else { "" };
    match request.how {
        How::Prepend => format!("add {:?} to {files}{id}", request.change),
        How::Append => format!("append {:?} to {files}{id}", request.change),
        How::Delete => format!("delete {files}{id}"),
    }
}

fn doing(process: &Option<Process>) -> String {
    match process.as_ref().and_then(|it| it.next) {
        Some(Step::Read(file)) => format!("reads {}", PATHS[file]),
        Some(Step::ReadStaged) => "reads a staged file".into(),
        Some(Step::ListStaged) => "lists the staging folder".into(),
        Some(Step::AskForWriter) => "asks whether a program has the file open".into(),
        Some(Step::Merge) => "merges an outside edit".into(),
        Some(Step::Stage(text)) => format!("stages {text:?}"),
        Some(Step::Swap(file)) => format!("swaps {} with the staged file", PATHS[file]),
        Some(Step::SyncFolder(file)) => format!("syncs the folder of {}", PATHS[file]),
        Some(Step::Overwrite(file, _)) => format!("writes {} in place", PATHS[file]),
        Some(Step::Append(file)) => format!("appends to {}", PATHS[file]),
        Some(Step::Flag) => "flags the swap as unsynced".into(),
        Some(Step::Unflag) => "removes the flag of a swap".into(),
        Some(Step::SyncStore) => "syncs the store".into(),
        Some(Step::Commit) => "commits to the store".into(),
        Some(Step::ConfirmLock) => "asks whether it still has the lock".into(),
        Some(Step::Latch) => "tries the file's latch".into(),
        Some(Step::Fence) => "renames a staged file".into(),
        Some(Step::Discard) => "removes a staged file".into(),
        None => "is done".into(),
    }
}

//! Wires writefence into the agent hosts of a project, takes it out again, and checks the wiring.
//!
//! Every change is first made to a [`Plan`] in memory, so a fault in one file changes none.

mod doctor;
mod git;
mod hooks;
mod hosts;
mod json_file;
mod plan;
mod program;
mod report;
mod saving;
mod server;
mod store;
mod toml_file;

use std::path::{Path, PathBuf};

use backend::local::STATE_FOLDER;
use backend::local::roots::{self, CONFIG_FILE};
use engine::api::{Reason, Refusal, Result};

use crate::builder::StoreChoice;
use plan::Plan;
use program::Program;

pub use doctor::{Checkup, doctor};
pub use hosts::Host;
pub use report::Report;

const ROOT_MARK: &str = "# This file marks the root of a writefence workspace.\n";

pub struct Request {
    /// None stands for those that are found, or for all when removing.
    pub hosts: Vec<Host>,
    pub git: bool,
    pub remove: bool,
    pub dry_run: bool,
    pub store: StoreChoice,
}

/// `root` is canonical.
pub fn init(root: &Path, request: &Request) -> Result<Report> {
    if home().is_some_and(|home| home == root) {
        return Err(Refusal::argument(
            "The root would be your home folder, whose settings apply to every project. \
             Run this in a project, or name one with --root.",
        ));
    }
    let mut plan = Plan::new(root);
    let mut report = Report::new(root, request);
    if request.remove {
        remove(&mut plan, request, &mut report)?;
        report.notes.extend(root.join(STATE_FOLDER).exists().then(|| {
            format!("{STATE_FOLDER}/ stays, with the history and so with old contents of your files. Delete it to erase them.")
        }));
    } else {
        add(&mut plan, request, &mut report)?;
    }
    let changes = plan.into_changes()?;
    report.list(&changes);
    if !request.dry_run {
        saving::save(root, &changes)?;
    }
    Ok(report)
}

fn add(plan: &mut Plan, request: &Request, report: &mut Report) -> Result<()> {
    let hosts = chosen(request, |host| host.is_found(plan.root()));
    if hosts.is_empty() {
        let none = "Found no agent host. Name yours, as in `writefence init claude`: \
                    claude, codex, gemini, cursor or vscode.";
        if !request.git {
            return Err(Refusal::argument(none));
        }
        report.notes.push(none.into());
    }
    let program = Program::this()?;
    report.notes.extend(program.caveat());
    for &host in &hosts {
        report.notes.extend(server::add(plan, host, &program)?);
        report.notes.extend(hooks::add(plan, host, &program)?);
    }
    // Without a mark, a hook that starts in a subfolder would take that for the root.
    if !roots::marks_root(plan.root()) && request.store.settings().is_empty() {
        plan.write(CONFIG_FILE, ROOT_MARK.into())?;
    }
    report.notes.extend(store::add(plan, &request.store)?);
    if request.git {
        report.steps.extend(git::add(plan, &program)?);
    }
    report.wired(hosts);
    Ok(())
}

fn remove(plan: &mut Plan, request: &Request, report: &mut Report) -> Result<()> {
    report.hosts = chosen(request, |_| true);
    for &host in &report.hosts {
        server::remove(plan, host)?;
        report.notes.extend(hooks::remove(plan, host)?);
    }
    if request.git || request.hosts.is_empty() {
        git::remove(plan)?;
    }
    let still_wired = Host::ALL.iter().flat_map(|host| host.files()).any(|it| plan.mentions_us(it));
    if !still_wired && plan.read(CONFIG_FILE)?.as_deref() == Some(ROOT_MARK.as_bytes()) {
        plan.discard(CONFIG_FILE, Vec::new())?;
    }
    Ok(())
}

fn chosen(request: &Request, by_default: impl Fn(Host) -> bool) -> Vec<Host> {
    let is_chosen = |host: &Host| match request.hosts.as_slice() {
        [] => by_default(*host),
        named => named.contains(host),
    };
    Host::ALL.into_iter().filter(is_chosen).collect()
}

fn home() -> Option<PathBuf> {
    std::env::home_dir()?.canonicalize().ok()
}

/// A file that cannot be edited safely.
fn not_text(file: &str, bytes: &[u8]) -> Refusal {
    let line = merge::BadByte::of(bytes).map_or(1, |bad| bad.line);
    flawed(file, line, &format!("it is {}", merge::why_not_text(bytes)))
}

fn flawed(file: &str, line: usize, detail: &str) -> Refusal {
    let detail = format!("{file}, line {line}: {detail}.");
    let mut refusal = Refusal::new(Reason::InvalidContent, detail).at(file);
    refusal.facts.line = Some(line);
    refusal
}

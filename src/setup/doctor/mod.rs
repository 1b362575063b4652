//! `doctor`: checks the store, and tries out each host that is wired in this project or for its user.

mod hook_trip;
mod server_trip;
mod trial;

use std::path::Path;
use std::process::Command;

use backend::local::{STATE_FOLDER, roots};
use engine::Engine;
use engine::api::Result;
use engine::ops::{self, Check};
use hooks::hosts::Host;
use hooks::hosts::versions::Version;

use super::hosts::{Place, setup};
use super::plan::Plan;
use super::program::{self, Program};
use super::running::{Running, Verdict};
use super::wiring::Wiring;
use super::{git, server};
use crate::hook::Scope;

const SCOPES: [Scope; 4] = [Scope::Project, Scope::Local, Scope::User, Scope::Plugin];

#[derive(Default)]
pub struct Checkup {
    pub checks: Vec<Check>,
    /// What was not checked, or cannot be.
    pub notes: Vec<String>,
}

pub fn doctor(root: &Path, engine: &Engine) -> Checkup {
    let mut checkup = Checkup::default();
    checkup.notes.extend(engine.store_name().map(|store| format!("The store is {store}.")));
    let mut store_checks = Vec::new();
    if root.join(STATE_FOLDER).exists() || engine.has_store() {
        store_checks = ops::doctor(engine);
    } else {
        checkup.notes.push("There is no store yet. The first agent to work here makes it.".into());
    }
    let mut plan = Plan::new(root);
    let mut wired = Vec::new();
    // In the home folder, what a project's settings would be are the user's own.
    let is_home = roots::is_home(root);
    for place in Place::all_in(&SCOPES).filter(|it| it.scope.is_for_every_project() || !is_home) {
        match is_wired(&mut plan, &place) {
            Ok(None) => continue,
            Ok(Some(wiring)) => checkup.examine(&mut plan, &place, &wiring),
            Err(refusal) => checkup.record(label(&place, "config"), Err(refusal.detail)),
        }
        wired.push(place.host);
    }
    wired.dedup();
    wired.iter().for_each(|host| checkup.check_version(*host));
    git::check(&mut plan)
        .into_iter()
        .for_each(|verdict| checkup.record("git hook".into(), verdict));
    let unwired = "No agent host is wired in this project. Run `writefence init`.".to_owned();
    // The first check is that the store opens, and the others count what it holds.
    let is_in_use = store_checks.iter().skip(1).any(|check| check.checked > 0);
    if !wired.is_empty() {
        checkup.notes.push(
            "No session was started, so this does not show that you have trusted the folder and its \
             hooks, or that a host has this PATH. `writefence init --dry-run` lists the trust steps."
                .into(),
        );
    } else if is_in_use {
        checkup.notes.push(unwired);
    } else {
        checkup.checks.push(Check { check: "hosts".into(), checked: 0, problems: vec![unwired] });
    }
    checkup.checks.extend(store_checks);
    checkup
}

/// A project's files and its local ones may be the same, and count for the scope of their hooks.
fn is_wired(plan: &mut Plan, place: &Place) -> Result<Option<Wiring>> {
    let is_local = |plan: &mut Plan| {
        let local = Place::of(place.host, Scope::Local).map(|it| Wiring::read(plan, &it));
        local.is_some_and(|it| it.is_ok_and(|it| it.scope() == Some(Scope::Local)))
    };
    if place.scope == Scope::Local && !is_local(plan) {
        return Ok(None);
    }
    let wiring = Wiring::read(plan, place)?;
    let is_only_local =
        place.scope == Scope::Project && wiring.scope() != Some(Scope::Project) && is_local(plan);
    Ok(Some(wiring).filter(|it| !is_only_local && (it.server.is_some() || !it.hooks.is_empty())))
}

fn label(place: &Place, part: &str) -> String {
    match place.scope {
        Scope::Project => format!("{} {part}", place.host.name()),
        scope => format!("{} {} {part}", place.host.name(), scope.name()),
    }
}

fn remedy(place: &Place) -> String {
    match place.scope {
        Scope::Project => format!("Run `writefence init {}`.", place.host.name()),
        Scope::Plugin => "Install writefence and its plugin again, from one clone.".into(),
        scope => format!("Run `writefence init --{} {}`.", scope.name(), place.host.name()),
    }
}

fn check_entries(plan: &mut Plan, place: &Place, wiring: &Wiring) -> Verdict {
    let problem = if wiring.server.as_ref().is_some_and(server::approves_all) {
        let file = place.servers.as_deref().unwrap_or_default();
        format!("{file} approves all of the server's tools, so they may write past the sandbox")
    } else if !wiring.has_current_hooks(plan, place).map_err(|refusal| refusal.detail)? {
        format!("Hooks in {} are missing or out of date", place.hooks)
    } else {
        return Ok(());
    };
    Err(format!("{problem}. {}", remedy(place)))
}

impl Checkup {
    fn examine(&mut self, plan: &mut Plan, place: &Place, wiring: &Wiring) {
        self.record(label(place, "config"), check_entries(plan, place, wiring));
        if let Some(entry) = &wiring.server {
            let trip = |program| server_trip::run(&program, entry);
            self.try_out(place, "server", server::program_of(entry), trip);
        }
        if let Some(first) = wiring.hooks.first() {
            let all_ours = wiring.hooks.iter().all(|hook| hook.ours.is_some());
            let program = first.ours.as_ref().filter(|_| all_ours).map(|it| it.program.clone());
            self.try_out(place, "hooks", program, |_| hook_trip::run(place.host, &wiring.hooks));
        }
    }

    /// A command of the user's own is not run: nothing could keep it away from the real workspace.
    fn try_out(
        &mut self,
        place: &Place,
        part: &str,
        program: Option<Program>,
        trip: impl FnOnce(Program) -> Verdict,
    ) {
        let Some(program) = program else {
            return self.notes.push(format!(
                "Not tried: {}, where the command is your own.",
                label(place, part)
            ));
        };
        let verdict = match program.locate() {
            Some(_) => trip(program),
            None => {
                Err(format!("`{}` is not found on your PATH. {}", program.as_str(), remedy(place)))
            }
        };
        self.record(label(place, part), verdict);
    }

    fn check_version(&mut self, host: Host) {
        let program = host.oldest_guarded().and_then(|_| program::on_path(setup(host).programs[0]));
        let Some(mut command) = program.map(Command::new) else { return };
        command.arg("--version");
        let said = Running::start(command, host.name()).and_then(|mut it| it.finish());
        let Some(version) = said.ok().and_then(|it| Version::in_text(&it)) else { return };
        match (host.too_old(version), host.oldest_guarded().filter(|oldest| version < *oldest)) {
            (None, Some(oldest)) => {
                let title = host.profile().title;
                self.notes.push(format!(
                    "Not tried: {title} {version}. It is known to be guarded from {oldest} on."
                ));
            }
            (gap, _) => self.record(format!("{} version", host.name()), gap.map_or(Ok(()), Err)),
        }
    }

    fn record(&mut self, check: String, verdict: Verdict) {
        self.checks.push(Check {
            check,
            checked: 1,
            problems: verdict.err().into_iter().collect(),
        });
    }
}

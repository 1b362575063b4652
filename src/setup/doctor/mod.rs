//! `doctor`: checks the store, and tries out each host that is wired in this project.

mod hook_trip;
mod server_trip;
mod trial;

use std::path::Path;

use backend::local::STATE_FOLDER;
use engine::Engine;
use engine::api::Result;
use engine::ops::{self, Check};
use serde_json::Value;

use super::hosts::{Hooks, Host};
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::Program;
use super::{hooks, server};

/// The error is a problem, in words for the user.
type Verdict<T = ()> = std::result::Result<T, String>;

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
    let mut is_any_wired = false;
    for host in Host::ALL {
        match Wiring::of(&mut plan, host) {
            Ok(None) => continue,
            Ok(Some(wiring)) => checkup.examine(host, wiring),
            Err(refusal) => checkup.record(host, "config", Err(refusal.detail)),
        }
        is_any_wired = true;
    }
    let unwired = "No agent host is wired in this project. Run `writefence init`.".to_owned();
    // The first check is that the store opens, and the others count what it holds.
    let is_in_use = store_checks.iter().skip(1).any(|check| check.checked > 0);
    if is_any_wired {
        checkup.notes.push(
            "No host was started, so this does not show that you have trusted the folder and its \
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

/// What a host's files say about writefence.
struct Wiring {
    server: Option<Value>,
    hooks: Vec<hooks::Found>,
    hooks_are_current: bool,
}

impl Wiring {
    fn of(plan: &mut Plan, host: Host) -> Result<Option<Self>> {
        if !host.files().any(|file| plan.mentions_us(file)) {
            return Ok(None);
        }
        let server = server::entry(plan, host)?;
        let (hooks, hooks_are_current) = match &host.profile().hooks {
            Some(wanted) => Self::hooks(plan, host, wanted)?,
            None => (Vec::new(), true),
        };
        let is_wired = server.is_some() || !hooks.is_empty();
        Ok(is_wired.then_some(Self { server, hooks, hooks_are_current }))
    }

    /// Hooks are current if `init` would leave them alone, whichever copy of the binary they name.
    fn hooks(plan: &mut Plan, host: Host, wanted: &Hooks) -> Result<(Vec<hooks::Found>, bool)> {
        let mut file = JsonFile::open(plan, wanted.file)?;
        let found = hooks::find(&file, host)?;
        let named = found.iter().find_map(|hook| hook.program.clone());
        hooks::bring_up_to_date(&mut file, host, wanted, &named.map_or_else(Program::this, Ok)?)?;
        Ok((found, !file.is_edited()))
    }

    fn check_entries(&self, host: Host) -> Verdict {
        let profile = host.profile();
        let problem = match &profile.hooks {
            _ if self.server.is_none() => format!("{} lacks the server", profile.server_file),
            Some(hooks) if !self.hooks_are_current => {
                format!("Hooks in {} are missing or out of date", hooks.file)
            }
            _ => return Ok(()),
        };
        Err(format!("{problem}. Run `writefence init {}`.", profile.name))
    }
}

impl Checkup {
    fn examine(&mut self, host: Host, wiring: Wiring) {
        self.record(host, "config", wiring.check_entries(host));
        if let Some(entry) = &wiring.server {
            let trip = |program| server_trip::run(&program, entry);
            self.try_out(host, "server", server::program_of(entry), trip);
        }
        if let Some(first) = wiring.hooks.first() {
            let all_ours = wiring.hooks.iter().all(|hook| hook.program.is_some());
            let program = first.program.clone().filter(|_| all_ours);
            self.try_out(host, "hooks", program, |_| hook_trip::run(host, &wiring.hooks));
        }
    }

    /// A command of the user's own is not run: nothing could keep it away from the real workspace.
    fn try_out(
        &mut self,
        host: Host,
        part: &str,
        program: Option<Program>,
        trip: impl FnOnce(Program) -> Verdict,
    ) {
        let name = host.profile().name;
        let Some(program) = program else {
            self.notes.push(format!("Not tried: {name} {part}, where the command is your own."));
            return;
        };
        let verdict = match program.locate() {
            Some(_) => trip(program),
            None => Err(format!(
                "`{}` is not found. Put it on PATH, or run `writefence init {name}`.",
                program.as_str()
            )),
        };
        self.record(host, part, verdict);
    }

    fn record(&mut self, host: Host, part: &str, verdict: Verdict) {
        let check = format!("{} {part}", host.profile().name);
        self.checks.push(Check {
            check,
            checked: 1,
            problems: verdict.err().into_iter().collect(),
        });
    }
}

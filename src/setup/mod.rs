//! Wires writefence into agent hosts, takes it out again, and checks the wiring.
//!
//! Every change is first made to a [`Plan`] in memory, so a fault in one file changes none.

mod command;
mod doctor;
mod events;
mod excludes;
mod git;
mod hooks;
mod hosts;
mod json_file;
mod plan;
mod plugins;
mod program;
mod report;
mod running;
mod saving;
mod server;
mod shim;
mod store;
mod toml_file;
mod wiring;

use std::path::{Path, PathBuf};

use ::hooks::hosts::Host;
use backend::local::STATE_FOLDER;
use backend::local::roots::{self, CONFIG_FILE};
use engine::api::{Reason, Refusal, Result};

use crate::builder::StoreChoice;
use crate::hook::Scope;
use hosts::Place;
use plan::Plan;
use program::Program;
use wiring::Wiring;

pub use doctor::{Checkup, doctor};
pub use report::Report;
pub use wiring::NO_TOOLS;

const ROOT_MARK: &str = "# This file marks the root of a writefence workspace.\n";
const IN_PROJECT: [Scope; 2] = [Scope::Project, Scope::Local];

pub struct Request {
    /// None stands for those that are found, or for all when removing.
    pub hosts: Vec<Host>,
    pub scope: Scope,
    /// The server's toolsets, or [`NO_TOOLS`]. Without them, they stay as they are.
    pub tools: Option<String>,
    pub git: bool,
    pub remove: bool,
    pub dry_run: bool,
    pub store: StoreChoice,
}

/// `root` is canonical. It is not used for the user's own settings.
pub fn init(root: &Path, request: &Request) -> Result<Report> {
    let mut plan = match (request.scope, home()) {
        (Scope::User, _) if !request.store.settings().is_empty() => {
            return Err(Refusal::argument(
                "A store belongs to one project, so it cannot go with --user.",
            ));
        }
        (Scope::User, home) => {
            Plan::at_home(&home.ok_or_else(|| Refusal::argument("You have no home folder."))?)
        }
        (_, Some(home)) if home == root => {
            return Err(Refusal::argument(
                "The root would be your home folder. Run this in a project, or guard all of them \
                 with `writefence init --user`.",
            ));
        }
        _ => Plan::new(root),
    };
    let (root, mut report) = (plan.root().to_owned(), Report::new(plan.root(), request));
    match request.remove {
        true => remove(&mut plan, request, &mut report)?,
        false => add(&mut plan, request, &mut report)?,
    }
    let changes = plan.into_changes()?;
    report.list(&changes);
    if !request.dry_run {
        saving::save(&root, &changes)?;
    }
    if request.remove && request.scope == Scope::User {
        remove_plugins(request, &mut report);
    }
    Ok(report)
}

fn add(plan: &mut Plan, request: &Request, report: &mut Report) -> Result<()> {
    let scope = request.scope;
    let hosts = chosen(request, |host| {
        hosts::is_found(host, (scope != Scope::User).then_some(plan.root()))
    });
    if hosts.is_empty() {
        let names = Host::ALL.map(Host::name).join(", ");
        let none =
            format!("Found no agent host. Name yours, as in `writefence init claude`: {names}.");
        if !request.git {
            return Err(Refusal::argument(none));
        }
        report.notes.push(none);
    }
    // A host that is started from the desktop may have another PATH.
    let program = if scope == Scope::Project { Program::this()? } else { Program::in_full()? };
    report.notes.extend(program.caveat().filter(|_| scope == Scope::Project));
    let (mut wired, mut files) = (Vec::new(), Vec::new());
    for place in hosts.into_iter().filter_map(|host| Place::of(host, scope)) {
        let Some(place) = without_committed(plan, place, report) else { continue };
        report.notes.extend(wiring::add(plan, &place, &program, request.tools.as_deref())?);
        files.extend(place.files().map(String::from));
        wired.push(place.host);
    }
    if scope != Scope::User {
        files.extend(add_settings(plan, request, report)?);
        let (hidden, shown) =
            if scope == Scope::Local { (&*files, &[][..]) } else { (&[][..], &*files) };
        excludes::update(plan, hidden, shown)?;
    }
    if request.git {
        report.steps.extend(git::add(plan, &program, scope)?);
    }
    report.wired(wired, scope);
    Ok(())
}

/// Returns the name of our own settings, if they have changed.
fn add_settings(plan: &mut Plan, request: &Request, report: &mut Report) -> Result<Option<String>> {
    let before = plan.read(CONFIG_FILE).ok();
    // Without a mark, a hook that starts in a subfolder would take that for the root.
    if !roots::marks_root(plan.root()) && request.store.settings().is_empty() {
        plan.write(CONFIG_FILE, ROOT_MARK.into())?;
    }
    report.notes.extend(store::add(plan, &request.store)?);
    let has_changed = plan.read(CONFIG_FILE).ok() != before;
    if has_changed && request.scope == Scope::Local && excludes::is_tracked(plan, CONFIG_FILE) {
        return Err(Refusal::argument(format!(
            "{CONFIG_FILE} is committed, so --local cannot set the store in it."
        )));
    }
    Ok(has_changed.then(|| CONFIG_FILE.into()))
}

/// `--local` leaves alone what git tracks. `None`: that is where the host has its hooks.
fn without_committed(plan: &mut Plan, mut place: Place, report: &mut Report) -> Option<Place> {
    let (host, is_local) = (place.host, place.scope == Scope::Local);
    let mut is_committed = |file: &str, part: &str| {
        let is_tracked = is_local && excludes::is_tracked(plan, file);
        if is_tracked && !plan.mentions_us(file) && !report.removes {
            let (title, name) = (host.profile().title, host.name());
            report.steps.push(format!(
                "{title} has no {part} yet, since {file} is committed. Run `writefence init --user {name}`."
            ));
        }
        is_tracked
    };
    (!is_committed(&place.hooks, "hooks")).then_some(())?;
    place.servers.take_if(|file| is_committed(file, "server"));
    Some(place)
}

fn remove(plan: &mut Plan, request: &Request, report: &mut Report) -> Result<()> {
    report.hosts = chosen(request, |_| true);
    let scopes = if request.scope == Scope::Project { &IN_PROJECT[..] } else { &[request.scope] };
    let places: Vec<Place> =
        Place::all_in(scopes).filter(|it| report.hosts.contains(&it.host)).collect();
    for place in places {
        let is_local = |plan: &mut Plan| {
            Wiring::read(plan, &place).is_ok_and(|it| it.scope() == Some(Scope::Local))
        };
        if place.scope != Scope::Local || is_local(plan) {
            let place = without_committed(plan, place, report);
            report.notes.extend(place.map(|it| wiring::remove(plan, &it)).transpose()?.flatten());
        }
    }
    if request.scope == Scope::User {
        report.notes.push(format!(
            "{STATE_FOLDER}/ stays in each project and in the hosts' folders, with old contents of files. Delete it to erase them."
        ));
        return Ok(());
    }
    // All worktrees have git's hooks in common.
    let is_used_elsewhere =
        request.scope == Scope::Local && excludes::other_worktrees(plan).iter_mut().any(is_wired);
    if request.git || (request.hosts.is_empty() && !is_used_elsewhere) {
        git::remove(plan, request.scope)?;
    }
    if !is_wired(plan) && plan.read(CONFIG_FILE)?.as_deref() == Some(ROOT_MARK.as_bytes()) {
        plan.discard(CONFIG_FILE, Vec::new())?;
    }
    report.notes.extend(plan.root().join(STATE_FOLDER).exists().then(|| {
        format!("{STATE_FOLDER}/ stays, with the history and so with old contents of your files. Delete it to erase them.")
    }));
    let is_users = |place: Place| {
        report.hosts.contains(&place.host)
            && Wiring::read(plan, &place).is_ok_and(|it| !it.hooks.is_empty())
    };
    if Place::all_in(&[Scope::User, Scope::Plugin]).any(is_users) {
        report.notes.push(
            "Your own hooks still guard it. `writefence init --user --remove` takes those out."
                .into(),
        );
    }
    excludes::update(plan, &[], &[])
}

fn is_wired(plan: &mut Plan) -> bool {
    Place::all_in(&IN_PROJECT).any(|it| it.files().any(|file| plan.mentions_us(file)))
}

fn remove_plugins(request: &Request, report: &mut Report) {
    for host in chosen(request, |_| true).into_iter().filter(|host| plugins::files(*host).is_some())
    {
        let (title, command) = (host.profile().title, plugins::removal(host).join(" "));
        match (!request.dry_run).then(|| plugins::remove(host)) {
            None => report.list_plugin(format!("the plugin of {title}, by `{command}`,")),
            Some(Ok(())) => report.list_plugin(format!("the plugin of {title}")),
            Some(Err(problem)) => report.steps.push(format!("{title}: run `{command}`. {problem}")),
        }
    }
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

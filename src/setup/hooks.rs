//! The entries in a host's JSON settings that make it run `writefence hook`.

use engine::api::Result;
use hooks::hosts::Host;
use serde_json::{Value, json};

use super::command::{self, Ours};
use super::events::Event;
use super::hosts::{Format, Place, setup};
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::Program;

/// A hook in a host's settings that runs writefence.
pub struct Found {
    pub event: String,
    pub command: String,
    /// `None` if the user wrote the command, which is then never changed or removed.
    pub ours: Option<Ours>,
}

/// Where such a hook is.
struct Entry {
    found: Found,
    matcher: Value,
    /// Pointers to its matcher group, and to itself. In a flat file they are the same.
    group: String,
    pointer: String,
    is_alone: bool,
}

impl Found {
    pub fn of(host: Host, event: &str, command: &str) -> Self {
        Self { event: event.into(), command: command.into(), ours: command::parse(host, command) }
    }
}

fn command_field(host: Host) -> &'static str {
    if let Format::Flat(field) = setup(host).format { field } else { "command" }
}

pub fn find(file: &JsonFile, host: Host) -> Result<Vec<Found>> {
    Ok(entries(file, host)?.into_iter().map(|entry| entry.found).collect())
}

fn entries(file: &JsonFile, host: Host) -> Result<Vec<Entry>> {
    fn items<'v>(list: &'v Value, at: &str) -> Vec<(String, &'v Value)> {
        let items = list.as_array().into_iter().flatten().enumerate();
        items.map(|(index, item)| (format!("{at}/{index}"), item)).collect()
    }
    let events = file.object("/hooks")?.unwrap_or_default();
    let mut entries = Vec::new();
    for (event, groups) in events.as_object().into_iter().flatten() {
        let step = event.replace('~', "~0").replace('/', "~1");
        for (at, group) in items(groups, &format!("/hooks/{step}")) {
            let hooks = match setup(host).format {
                Format::Grouped => items(&group["hooks"], &format!("{at}/hooks")),
                _ => vec![(at.clone(), group)],
            };
            for (pointer, hook) in &hooks {
                let command = hook[command_field(host)].as_str().unwrap_or_default();
                entries.extend(command::runs_us(host, command).then(|| Entry {
                    found: Found::of(host, event, command),
                    matcher: group["matcher"].clone(),
                    group: at.clone(),
                    pointer: pointer.clone(),
                    is_alone: hooks.len() == 1,
                }));
            }
        }
    }
    Ok(entries)
}

/// Returns a note if some of the commands are the user's own.
pub fn add(plan: &mut Plan, place: &Place, program: &Program) -> Result<Option<String>> {
    let mut file = JsonFile::open(plan, &place.hooks)?;
    bring_up_to_date(&mut file, place, program)?;
    finish(plan, file, place)
}

/// Returns a note if commands of the user's own are left.
pub fn remove(plan: &mut Plan, place: &Place) -> Result<Option<String>> {
    let mut file = JsonFile::open(plan, &place.hooks)?;
    keep_only(&mut file, place.host, &[])?;
    if file.is_edited() && file.object("")? == Some(json!({ "version": 1 })) {
        file.remove("/version")?;
    }
    finish(plan, file, place)
}

/// Leaves one hook of ours for each event. Those in the right place stay there, since Codex asks
/// the user to review a hook again when it changes.
pub fn bring_up_to_date(file: &mut JsonFile, place: &Place, program: &Program) -> Result<()> {
    let (host, is_grouped) = (place.host, setup(place.host).format == Format::Grouped);
    if !is_grouped && file.object("")?.is_some_and(|it| it["version"].is_null()) {
        file.set("/version", 1.into())?;
    }
    let (found, mut kept) = (entries(file, host)?, Vec::new());
    for event in setup(host).events {
        let here: Vec<_> = found.iter().filter(|it| it.found.event == event.name).collect();
        if here.iter().any(|it| it.found.ours.is_none()) {
            // The user's own command stands in for ours, or works beside it.
            kept.extend(here.iter().map(|hook| hook.pointer.clone()));
            continue;
        }
        let command = command::of(host, place.scope, event, program);
        let mut hook =
            json!({ "type": "command", command_field(host): command, "timeout": event.timeout });
        if host == Host::Claude && event.is_before_tool() {
            // Copilot CLI on Windows would give PowerShell the command, and take the error for a denial.
            hook["powershell"] = "exit 0".into();
        }
        // The matcher of a shared group is not ours to change.
        let usable = here.iter().find(|it| it.is_alone || it.matcher == json!(event.matcher));
        kept.push(match usable {
            Some(old) => update(file, old, event, &hook)?,
            None => append(file, event, hook, is_grouped)?,
        });
    }
    keep_only(file, host, &kept)
}

/// Returns the hook's pointer. Fields that the user added stay.
fn update(file: &mut JsonFile, old: &Entry, event: &Event, hook: &Value) -> Result<String> {
    let matcher = format!("{}/matcher", old.group);
    match event.matcher {
        Some(tools) => file.set(&matcher, tools.into())?,
        None if old.is_alone => file.remove(&matcher)?,
        None => {}
    }
    for (field, value) in hook.as_object().into_iter().flatten() {
        file.set(&format!("{}/{field}", old.pointer), value.clone())?;
    }
    Ok(old.pointer.clone())
}

/// Returns the hook's pointer.
fn append(file: &mut JsonFile, event: &Event, hook: Value, is_grouped: bool) -> Result<String> {
    let groups = format!("/hooks/{}", event.name);
    let count = file.array(&groups)?.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
    let mut group = if is_grouped { json!({ "hooks": [hook] }) } else { hook };
    if let Some((tools, fields)) = event.matcher.zip(group.as_object_mut()) {
        fields.shift_insert(0, "matcher".into(), tools.into());
    }
    file.set(&format!("{groups}/-"), group)?;
    Ok(format!("{groups}/{count}{}", if is_grouped { "/hooks/0" } else { "" }))
}

/// Removes our other hooks, the last first, so that the pointers in `kept` hold until passed.
fn keep_only(file: &mut JsonFile, host: Host, kept: &[String]) -> Result<()> {
    let is_spare = |it: &Entry| it.found.ours.is_some() && !kept.contains(&it.pointer);
    let spare: Vec<_> = entries(file, host)?.into_iter().filter(is_spare).collect();
    for Entry { group, pointer, .. } in spare.iter().rev() {
        let has_others = file.array(&format!("{group}/hooks"))?.is_some_and(|it| !it[1].is_null());
        file.remove(if has_others { pointer } else { group })?;
    }
    Ok(())
}

fn finish(plan: &mut Plan, file: JsonFile, place: &Place) -> Result<Option<String>> {
    let own = find(&file, place.host)?.into_iter().find(|hook| hook.ours.is_none());
    file.save(plan)?;
    Ok(own.map(|hook| format!("Kept your own command `{}` in {}.", hook.command, place.hooks)))
}

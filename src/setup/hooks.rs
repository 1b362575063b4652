//! The entries that make a host run `writefence hook`.

use engine::api::Result;
use serde_json::{Value, json};

use super::hosts::{Event, Hooks, Host};
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::{NAME, Program};

/// A hook in a host's settings that runs writefence.
pub struct Found {
    pub event: String,
    pub command: String,
    /// `None` if the user wrote the command, which is then never changed or removed.
    pub program: Option<Program>,
    matcher: Value,
    /// Pointers to its matcher group, and to itself.
    group: String,
    pointer: String,
    is_alone: bool,
}

fn command(host: Host, program: &Program) -> String {
    let word = program.shell_word();
    let call = format!("{word} hook {}", host.profile().name);
    match host {
        // Gemini CLI takes the shell's "not found" for a denial, which would lock out a teammate
        // without writefence. `exec` keeps the host as the parent, which identifies the agent.
        Host::Gemini => format!("command -v {word} >/dev/null || exit 1; exec {call}"),
        _ => call,
    }
}

/// The program of a command that [`command`] could have made, or of the plain call.
fn program_of(host: Host, text: &str) -> Option<Program> {
    let start = text.strip_suffix(&format!(" hook {}", host.profile().name))?;
    Program::from_shell_word(start).or_else(|| {
        let program = Program::from_shell_word(start.rsplit_once("; exec ")?.1)?;
        (command(host, &program) == text).then_some(program)
    })
}

pub fn find(file: &JsonFile, host: Host) -> Result<Vec<Found>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let call = format!(" hook {}", host.profile().name);
    let events = file.object("/hooks")?.unwrap_or_default();
    let mut found = Vec::new();
    for (event, groups) in events.as_object().into_iter().flatten() {
        let step = event.replace('~', "~0").replace('/', "~1");
        for (group_index, group) in items(groups) {
            for (index, hook) in items(&group["hooks"]) {
                let command = hook["command"].as_str().unwrap_or_default();
                if command.split_once(&call).is_some_and(|(start, _)| start.contains(NAME)) {
                    found.push(Found {
                        event: event.clone(),
                        command: command.into(),
                        program: program_of(host, command),
                        matcher: group["matcher"].clone(),
                        group: format!("/hooks/{step}/{group_index}"),
                        pointer: format!("/hooks/{step}/{group_index}/hooks/{index}"),
                        is_alone: items(&group["hooks"]).count() == 1,
                    });
                }
            }
        }
    }
    Ok(found)
}

/// Returns a note if some of the commands are the user's own.
pub fn add(plan: &mut Plan, host: Host, program: &Program) -> Result<Option<String>> {
    let Some(hooks) = &host.profile().hooks else { return Ok(None) };
    let mut file = JsonFile::open(plan, hooks.file)?;
    bring_up_to_date(&mut file, host, hooks, program)?;
    finish(plan, file, host, hooks)
}

/// Returns a note if commands of the user's own are left.
pub fn remove(plan: &mut Plan, host: Host) -> Result<Option<String>> {
    let hooks = host.profile().hooks.as_ref().filter(|hooks| plan.mentions_us(hooks.file));
    let Some(hooks) = hooks else { return Ok(None) };
    let mut file = JsonFile::open(plan, hooks.file)?;
    keep_only(&mut file, host, &[])?;
    finish(plan, file, host, hooks)
}

/// Leaves one hook of ours for each event. Those in the right place stay there, since Codex asks
/// the user to review a hook again when it changes.
pub fn bring_up_to_date(
    file: &mut JsonFile,
    host: Host,
    hooks: &Hooks,
    program: &Program,
) -> Result<()> {
    let (found, command) = (find(file, host)?, command(host, program));
    let mut kept = Vec::new();
    for event in hooks.events {
        let here: Vec<_> = found.iter().filter(|hook| hook.event == event.name).collect();
        if here.iter().any(|hook| hook.program.is_none()) {
            // The user's own command stands in for ours, or works beside it.
            kept.extend(here.iter().map(|hook| hook.pointer.clone()));
            continue;
        }
        let hook = json!({ "type": "command", "command": command, "timeout": event.timeout });
        // The matcher of a shared group is not ours to change.
        let usable = here.iter().find(|it| it.is_alone || it.matcher == json!(event.matcher));
        kept.push(match usable {
            Some(old) => update(file, old, event, &hook)?,
            None => append(file, event, &hook)?,
        });
    }
    keep_only(file, host, &kept)
}

/// Returns the hook's pointer. Fields that the user added stay.
fn update(file: &mut JsonFile, old: &Found, event: &Event, hook: &Value) -> Result<String> {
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
fn append(file: &mut JsonFile, event: &Event, hook: &Value) -> Result<String> {
    let groups = format!("/hooks/{}", event.name);
    let count = file.array(&groups)?.as_ref().and_then(Value::as_array).map_or(0, Vec::len);
    let group = match event.matcher {
        Some(tools) => json!({ "matcher": tools, "hooks": [hook] }),
        None => json!({ "hooks": [hook] }),
    };
    file.set(&format!("{groups}/-"), group)?;
    Ok(format!("{groups}/{count}/hooks/0"))
}

/// Removes our other hooks, the last first, so that the pointers in `kept` hold until passed.
fn keep_only(file: &mut JsonFile, host: Host, kept: &[String]) -> Result<()> {
    let is_spare = |hook: &Found| hook.program.is_some() && !kept.contains(&hook.pointer);
    let spare: Vec<_> = find(file, host)?.into_iter().filter(is_spare).collect();
    for Found { group, pointer, .. } in spare.iter().rev() {
        let has_others = file.array(&format!("{group}/hooks"))?.is_some_and(|it| !it[1].is_null());
        file.remove(if has_others { pointer } else { group })?;
    }
    Ok(())
}

fn finish(plan: &mut Plan, file: JsonFile, host: Host, hooks: &Hooks) -> Result<Option<String>> {
    let own = find(&file, host)?.into_iter().find(|hook| hook.program.is_none());
    file.save(plan)?;
    Ok(own.map(|hook| format!("Kept your own command `{}` in {}.", hook.command, hooks.file)))
}

//! The hosts' own tools, as effects on files.

mod attachments;
pub(crate) mod names;
mod outputs;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use engine::api::{Refusal, Result};
use engine::quoting::clipped;
use serde_json::Value;

use crate::effects::{Effects, GitCommand, GitStep, Write};
use crate::hosts::{self, Host};
use crate::payload::Payload;
use crate::{patch, shell};
use names::{Kind, field, items, text};

pub use attachments::attached;
pub use outputs::{has_room_for_note, result};

const NAME_CHARS: usize = 80;
const SERVER: &str = "writefence";

fn kind(payload: &Payload) -> Option<Kind> {
    names::kind(payload.tool_name.as_deref()?)
}

/// The command line, if the tool is a shell.
pub fn command(payload: &Payload) -> Option<Cow<'_, str>> {
    let input = &payload.tool_input;
    (kind(payload)? == Kind::Shell).then_some(())?;
    let commands = items(field(input, &["commands"]).unwrap_or(input));
    match commands.iter().map(command_line).collect::<Option<Vec<_>>>()?.as_mut_slice() {
        [only] => Some(std::mem::take(only)),
        // Each has a shell of its own.
        several => Some(several.iter().map(|line| format!("(\n{line}\n)\n")).collect()),
    }
}

fn command_line(command: &Value) -> Option<Cow<'_, str>> {
    let line = command.as_str().or_else(|| text(command, names::COMMAND))?;
    let Some(arguments) = command["args"].as_array() else { return Some(line.into()) };
    let words = std::iter::once(line).chain(arguments.iter().filter_map(Value::as_str));
    Some(words.map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect())
}

/// What the model typed: a command, a patch, a whole text, or the old and new text of its edits.
pub fn typed_text(payload: &Payload) -> Cow<'_, str> {
    let input = &payload.tool_input;
    let whole = || patch_text(input).or_else(|| text(input, names::TEXT)).map(Cow::from);
    command(payload).or_else(whole).unwrap_or_else(|| {
        let texts =
            edit_list(input).iter().flat_map(|it| [text(it, names::OLD), text(it, names::NEW)]);
        texts.flatten().collect::<Vec<_>>().join("\n").into()
    })
}

fn patch_text(input: &Value) -> Option<&str> {
    input.as_str().or_else(|| text(input, names::PATCH)).filter(|it| it.contains("*** "))
}

fn edit_list(input: &Value) -> &[Value] {
    items(field(input, names::EDITS).unwrap_or(input))
}

/// The name that its server knows the tool by, if that may be ours.
pub fn mcp_tool(payload: &Payload) -> Option<&str> {
    let name = payload.tool_name.as_deref()?;
    our_tool(name).or_else(|| name.strip_prefix("MCP:")).or_else(|| name.strip_prefix("mcp_"))
}

fn our_tool(name: &str) -> Option<&str> {
    name.rsplit_once(SERVER)?.1.strip_prefix(['_', '-']).map(|it| it.trim_start_matches('_'))
}

/// The paths in a call to a server that `init` has set up.
pub fn paths_for_our_server(payload: &Payload) -> Option<Vec<PathBuf>> {
    our_tool(payload.tool_name.as_deref()?)?;
    let input = &payload.tool_input;
    let listed = |field: &str| input[field].as_array().into_iter().flatten();
    let changes = listed("changes").flat_map(|change| [&change["path"], &change["rename_to"]]);
    let paths = [&input["path"]].into_iter().chain(listed("paths")).chain(changes);
    Some(paths.filter_map(Value::as_str).map(Into::into).collect())
}

/// `None` for a tool that touches no file here. It fails for a call that is not understood.
pub fn effects(host: Host, payload: &Payload, is_before: bool) -> Result<Option<Effects>> {
    let name = payload.tool_name.as_deref();
    let name = name.ok_or_else(|| Refusal::argument("The host's call names no tool."))?;
    let shown = clipped(name, NAME_CHARS);
    if our_tool(name) == Some("changes") && payload.tool_input["action"] == "commit" {
        let command = GitCommand::Commit { takes_index: false, amends: false };
        return Ok(Some(Effects {
            git: vec![GitStep { cwd: payload.cwd(), command }],
            ..Effects::default()
        }));
    }
    let Some(kind) = kind(payload).filter(|_| payload.tool_target_is_remote != true) else {
        let is_new = payload.tool_target_is_remote != true
            && mcp_tool(payload).is_none()
            && names::seems_to_write(name, &payload.tool_input);
        let unknown =
            format!("The tool {shown} seems to write files, but this version does not know it.");
        return if is_new { Err(Refusal::argument(unknown)) } else { Ok(None) };
    };
    let call = Call { host, payload, cwd: payload.cwd() };
    let effects = match kind {
        Kind::Read if outputs::has_failed(payload) => return Ok(None),
        Kind::Read => call.reads(),
        Kind::Change => call.changes().map(|writes| Effects { writes, ..Effects::default() }),
        Kind::Delete => call
            .path(&payload.tool_input)
            .map(|path| Effects { writes: vec![(path, Write::Delete)], ..Effects::default() }),
        Kind::Shell => call.command(is_before),
    };
    effects.map(without_links).map(Some).ok_or_else(|| {
        Refusal::argument(format!(
            "The arguments of {shown} are not those that this version knows."
        ))
    })
}

/// To remove or move a link leaves alone the file that it leads to.
pub fn without_links(mut effects: Effects) -> Effects {
    let removes =
        |write: &Write| matches!(write, Write::Delete | Write::Discard(_) | Write::MoveTo(_));
    effects.writes.retain(|(path, write)| !(removes(write) && path.is_symlink()));
    effects
}

/// Its methods give `None` for arguments of an unknown shape.
struct Call<'a> {
    host: Host,
    payload: &'a Payload,
    cwd: PathBuf,
}

impl Call<'_> {
    fn path(&self, arguments: &Value) -> Option<PathBuf> {
        self.paths(arguments, false)?.pop()
    }

    /// The files that the host may take the path among `arguments` for.
    fn paths(&self, arguments: &Value, is_edit: bool) -> Option<Vec<PathBuf>> {
        // From any other host, this name means that it is not the one that we take it for.
        let is_camel_case = matches!(self.host, Host::Opencode | Host::Cline | Host::Vscode);
        (is_camel_case || arguments["filePath"].is_null()).then_some(())?;
        let path = arguments.as_str().or_else(|| text(arguments, names::PATH))?;
        let at_home = path.strip_prefix("~/").zip(std::env::home_dir());
        Some(match (self.host, at_home) {
            (Host::Gemini, _) => hosts::gemini_paths(path, &self.cwd, is_edit),
            (Host::Qwen, _) if !self.cwd.join(path).exists() => {
                vec![self.cwd.join(path.replace('\\', ""))]
            }
            (Host::Claude | Host::Copilot | Host::Pi, Some((below, home))) => {
                vec![home.join(below)]
            }
            (Host::Pi, _) if let Some(path) = path.strip_prefix("file://") => {
                vec![percent_encoding::percent_decode_str(path).decode_utf8().ok()?.as_ref().into()]
            }
            _ => vec![self.cwd.join(path)],
        })
    }

    fn reads(&self) -> Option<Effects> {
        let input = &self.payload.tool_input;
        let files = items(field(input, names::FILES).unwrap_or(input)).iter().enumerate();
        let read = |(index, file)| {
            Some((self.path(file)?, outputs::lines_read(self.host, self.payload, index)))
        };
        Some(Effects { reads: files.map(read).collect::<Option<_>>()?, ..Effects::default() })
    }

    fn changes(&self) -> Option<Vec<(PathBuf, Write)>> {
        let input = &self.payload.tool_input;
        if let Some(patch) = patch_text(input) {
            return Some(patch::writes(patch, &self.cwd));
        } else if let Some(text) = text(input, names::TEXT) {
            return Some(vec![(self.path(input)?, Write::Text(text.into()))]);
        } else if field(input, names::PART).is_some()
            || input.as_object()?.len() == 1 && field(input, names::PATH).is_some()
        {
            return Some(vec![(self.path(input)?, Write::Edits(Vec::new()))]);
        }
        let mut writes: Vec<(PathBuf, Write)> = Vec::new();
        for edit in edit_list(input) {
            let (old, new) = (text(edit, names::OLD), text(edit, names::NEW));
            let (old, new) = old.or(new.map(|_| "")).map(|old| (old, new.unwrap_or_default()))?;
            let named = if field(edit, names::PATH).is_some() { edit } else { input };
            for path in self.paths(named, !old.is_empty())? {
                match writes.iter_mut().find(|(earlier, _)| *earlier == path) {
                    Some((_, Write::Edits(edits))) => edits.push((old.into(), new.into())),
                    Some((_, earlier)) => *earlier = Write::Output,
                    None => writes.push((path.clone(), self.first_edit(&path, old, new))),
                }
            }
        }
        Some(writes)
    }

    /// Without an old text, these tools make a file. OpenCode's then writes over one too.
    fn first_edit(&self, path: &Path, old: &str, new: &str) -> Write {
        let is_whole = self.host == Host::Opencode || !path.exists() || self.payload.has_result();
        match old.is_empty() && is_whole {
            true => Write::Text(new.into()),
            false => Write::Edits(vec![(old.into(), new.into())]),
        }
    }

    fn command(&self, is_before: bool) -> Option<Effects> {
        let (payload, input) = (self.payload, &self.payload.tool_input);
        let folder = self.cwd.join(text(input, names::FOLDER).unwrap_or_default());
        let play = if is_before { shell::effects } else { shell::effects_in_hindsight };
        let command = command(payload)?;
        if self.host == Host::Codex && patch::is_intercepted(&command) {
            return Some(Effects::default());
        }
        let mut effects = play(&command, folder.components().as_path());
        let name = payload.tool_name.as_deref().unwrap_or_default();
        // Only its simplest commands read as bash's do.
        effects.opaque |= name.eq_ignore_ascii_case("PowerShell");
        effects.background |= names::IN_BACKGROUND.iter().any(|name| input[name] == true)
            || input["mode"] == "async"
            || name == "monitor"
            || outputs::goes_on(payload);
        Some(effects)
    }
}

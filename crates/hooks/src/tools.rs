//! The hosts' own tools, as effects on files. No two hosts use one name differently.

use std::borrow::Cow;
use std::path::PathBuf;

use engine::api::{Refusal, Result};
use serde_json::Value;

use crate::effects::{Effects, Lines, Write};
use crate::handler::ToolResult;
use crate::payload::Payload;
use crate::{patch, shell};

/// What Gemini CLI puts before part of a file.
const PARTIAL_BANNER_END: &str = "--- FILE CONTENT (truncated) ---\n";

/// The command line, if the tool is a shell.
pub fn command(payload: &Payload) -> Option<&str> {
    let is_shell = matches!(payload.tool_name.as_deref(), Some("Bash" | "run_shell_command"));
    payload.tool_input["command"].as_str().filter(|_| is_shell)
}

/// What the model typed: a command, a patch, a whole text, or the old and new text of its edits.
pub fn typed_text(payload: &Payload) -> Cow<'_, str> {
    let input = &payload.tool_input;
    if let Some(text) = input["command"].as_str().or(input["content"].as_str()) {
        return text.into();
    }
    let edits = input["edits"].as_array().into_iter().flatten().chain([input]).filter_map(edit);
    edits.flat_map(|(old, new)| [old, new]).collect::<Vec<_>>().join("\n").into()
}

pub fn is_mcp(payload: &Payload) -> bool {
    payload.tool_name.as_ref().is_some_and(|name| name.starts_with("mcp_"))
}

/// The paths in a call to a server that `init` has set up.
pub fn paths_for_our_server(payload: &Payload) -> Option<Vec<PathBuf>> {
    let name = payload.tool_name.as_deref()?;
    (name.starts_with("mcp__writefence__") || name.starts_with("mcp_writefence_")).then_some(())?;
    let input = &payload.tool_input;
    let listed = |field: &str| input[field].as_array().into_iter().flatten();
    let changes = listed("changes").flat_map(|change| [&change["path"], &change["rename_to"]]);
    let paths = [&input["path"]].into_iter().chain(listed("paths")).chain(changes);
    Some(paths.filter_map(Value::as_str).map(Into::into).collect())
}

/// `None` for a tool that touches no file here. It fails for arguments of an unknown shape.
pub fn effects(payload: &Payload, is_before: bool) -> Result<Option<Effects>> {
    const GUARDED: &str = "Read read_file Write write_file Edit replace MultiEdit NotebookEdit \
                           apply_patch Bash run_shell_command";
    let name = payload.tool_name.as_deref();
    let name = name.ok_or_else(|| Refusal::argument("The host's call names no tool."))?;
    let is_idle = payload.tool_target_is_remote == true
        || (matches!(name, "Read" | "read_file") && has_failed(payload));
    if is_idle || !GUARDED.split_whitespace().any(|it| it == name) {
        return Ok(None);
    }
    let unknown = || {
        Refusal::argument(format!("The arguments of {name} are not those that this version knows."))
    };
    effects_of(name, payload, is_before).map(without_links).map(Some).ok_or_else(unknown)
}

/// To remove or move a link leaves alone the file that it leads to.
pub fn without_links(mut effects: Effects) -> Effects {
    let removes =
        |write: &Write| matches!(write, Write::Delete | Write::Discard(_) | Write::MoveTo(_));
    effects.writes.retain(|(path, write)| !(removes(write) && path.is_symlink()));
    effects
}

fn effects_of(name: &str, payload: &Payload, is_before: bool) -> Option<Effects> {
    let (input, cwd) = (&payload.tool_input, payload.cwd());
    let path = |field: &str| input[field].as_str().map(|path| cwd.join(path));
    let writes = |writes: Vec<(PathBuf, Write)>| Effects { writes, ..Effects::default() };
    let edits = |edits: Vec<_>| Some(writes(vec![(path("file_path")?, Write::Edits(edits))]));
    match name {
        "Read" | "read_file" => {
            let reads = vec![(path("file_path")?, lines_read(payload))];
            Some(Effects { reads, ..Effects::default() })
        }
        "Write" | "write_file" => {
            let text = Write::Text(input["content"].as_str()?.into());
            Some(writes(vec![(path("file_path")?, text)]))
        }
        "Edit" | "replace" => edits(edit(input).into_iter().collect()),
        "MultiEdit" => edits(input["edits"].as_array()?.iter().filter_map(edit).collect()),
        "NotebookEdit" => Some(writes(vec![(path("notebook_path")?, Write::Edits(Vec::new()))])),
        "apply_patch" => Some(writes(patch::writes(input["command"].as_str()?, &cwd))),
        "Bash" | "run_shell_command" => {
            let play = if is_before { shell::effects } else { shell::effects_in_hindsight };
            let mut effects = play(input["command"].as_str()?, &path("dir_path").unwrap_or(cwd));
            effects.background |= input["run_in_background"] == true
                || input["is_background"] == true
                || payload.tool_response["backgroundTaskId"].is_string();
            Some(effects)
        }
        _ => None,
    }
}

fn edit(edit: &Value) -> Option<(String, String)> {
    Some((edit["old_string"].as_str()?.into(), edit["new_string"].as_str()?.into()))
}

fn has_failed(payload: &Payload) -> bool {
    payload.hook_event_name == "PostToolUseFailure" || !payload.tool_response["error"].is_null()
}

/// Hosts cut long files short unasked, so this goes by the answer.
fn lines_read(payload: &Payload) -> Lines {
    let response = &payload.tool_response;
    let number = |field: &str| usize::try_from(response["file"][field].as_u64()?).ok();
    if let Some((first, count)) = number("startLine").zip(number("numLines")) {
        return Lines::Range(first..=first.max(1).saturating_add(count) - 1);
    }
    let banner =
        response["llmContent"].as_str().and_then(|text| text.split_once(PARTIAL_BANNER_END));
    let shown = |banner: &str| {
        let (first, last) =
            banner.split_once("Showing lines ")?.1.split_once(' ')?.0.split_once('-')?;
        Some(Lines::Range(first.parse().ok()?..=last.parse().ok()?))
    };
    match banner {
        Some((banner, _)) => shown(banner).unwrap_or(Lines::Unknown),
        // Claude Code answers so to a second read of the same lines.
        None if response["type"] == "file_unchanged" => Lines::Unknown,
        None => Lines::ALL,
    }
}

pub fn result(payload: &Payload) -> ToolResult {
    let response = &payload.tool_response;
    let first_text = |values: &[&Value]| values.iter().find_map(|it| it.as_str()).map(String::from);
    let shown = [
        response,
        &response["stdout"],
        &response["file"]["content"],
        &response["llmContent"],
        &payload.error,
    ];
    let output = first_text(&shown).unwrap_or_default();
    ToolResult {
        failed: has_failed(payload),
        output: output
            .split_once(PARTIAL_BANNER_END)
            .map(|(_, text)| text.into())
            .unwrap_or(output),
        replaced: first_text(&[
            &response["originalFile"],
            &response["returnDisplay"]["originalContent"],
        ]),
    }
}

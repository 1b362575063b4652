//! The hosts' own tools, as effects on files. No two hosts use one name differently.

use std::path::PathBuf;

use serde_json::Value;

use super::{patch, payload::Payload};
use crate::effects::{Effects, Lines, Write};
use crate::engine::ToolResult;
use crate::shell;

/// What Gemini CLI puts before part of a file.
const PARTIAL_BANNER_END: &str = "--- FILE CONTENT (truncated) ---\n";

pub fn is_shell(payload: &Payload) -> bool {
    matches!(payload.tool_name.as_deref(), Some("Bash" | "run_shell_command"))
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

/// `None` for a tool that is not known, or whose arguments have another shape.
pub fn effects(payload: &Payload) -> Option<Effects> {
    let (input, cwd) = (&payload.tool_input, payload.cwd());
    if payload.tool_target_is_remote == true {
        return None;
    }
    let path = |field: &str| input[field].as_str().map(|path| cwd.join(path));
    let writes = |writes: Vec<(PathBuf, Write)>| Effects { writes, ..Effects::default() };
    let edits = |edits: Vec<_>| Some(writes(vec![(path("file_path")?, Write::Edits(edits))]));
    match payload.tool_name.as_deref()? {
        "Read" | "read_file" if !has_failed(payload) => {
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
            let mut effects =
                shell::effects(input["command"].as_str()?, &path("dir_path").unwrap_or(cwd));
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
        Some((banner, _)) => shown(banner).unwrap_or(Lines::Scraps),
        // Claude Code answers so to a second read of the same lines.
        None if response["type"] == "file_unchanged" => Lines::Scraps,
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

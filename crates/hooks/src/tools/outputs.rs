//! What a tool's output, as the second hook is given it, shows the model of files.

use std::borrow::Cow;

use engine::length::Limit;
use serde_json::Value;

use super::names::{Kind, items};
use crate::effects::Lines;
use crate::handler::ToolResult;
use crate::hosts::Host;
use crate::payload::Payload;

/// VS Code's `read_file` shows no more.
const EDITOR_LINES: usize = 2000;

pub fn has_failed(payload: &Payload) -> bool {
    let response = &payload.tool_response;
    payload.hook_event_name.eq_ignore_ascii_case("PostToolUseFailure")
        || !response["error"].is_null()
        || response["success"] == false
}

/// The host has put the command in the background by itself.
pub fn goes_on(payload: &Payload) -> bool {
    let last_line =
        payload.tool_result["text_result_for_llm"].as_str().and_then(|it| it.lines().last());
    payload.tool_response["backgroundTaskId"].is_string()
        || last_line.is_some_and(|line| line.starts_with('<') && line.contains("still running"))
}

/// One for each file or command of the call.
fn outputs(payload: &Payload) -> Vec<Cow<'_, str>> {
    let (response, result) = (&payload.tool_response, &payload.tool_result);
    if response.is_array() {
        return items(response)
            .iter()
            .map(|it| it["result"].as_str().unwrap_or_default().into())
            .collect();
    }
    // Cursor's is JSON in a string.
    let inner = payload.tool_output.as_str().and_then(|it| serde_json::from_str(it).ok());
    let inner = inner
        .and_then(|it: Value| Some(it["output"].as_str().or(it["stdout"].as_str())?.to_owned()));
    let places = [
        response,
        &response["stdout"],
        &response["file"]["content"],
        &response["llmContent"],
        &result["text_result_for_llm"],
        &payload.tool_output,
        &payload.error,
    ];
    let plain = || places.iter().find_map(|it| it.as_str()).map(Cow::from);
    inner.map(Cow::from).or_else(plain).into_iter().collect()
}

/// What the host lets through of each output, after the hook has run.
fn limit(host: Host, payload: &Payload) -> [Limit; 2] {
    let profile = host.profile();
    // Codex cuts a second time only in code mode, whose calls have ids of their own.
    let is_direct = host == Host::Codex
        && payload.tool_use_id.as_ref().is_some_and(|id| id.starts_with("call_"));
    let is_shell = super::kind(payload) == Some(Kind::Shell) && !is_direct;
    [profile.read_output, if is_shell { profile.shell_output } else { Limit::NONE }]
}

/// Gemini CLI adds a hook's note to the output before it cuts that.
pub fn has_room_for_note(host: Host, payload: &Payload) -> bool {
    let leaves_room = |Limit(most, unit): Limit, output: &str| {
        Limit(most - host.profile().note.0, unit).fits(output)
    };
    host != Host::Gemini
        || outputs(payload)
            .iter()
            .all(|it| limit(host, payload).iter().all(|limit| leaves_room(*limit, it)))
}

/// Some lines of a file, without what the host has put around them.
struct Page<'a> {
    lines: Lines,
    text: Cow<'a, str>,
}

impl<'a> Page<'a> {
    fn from_line(first: usize, text: impl Into<Cow<'a, str>>) -> Self {
        let (text, first) = (text.into(), first.max(1));
        let last = first.saturating_add(text.matches('\n').count());
        Self { lines: Lines::Range(first..=last), text }
    }

    /// From lines such as `12: text`, where `mark` is the `: `.
    fn numbered(output: &str, mark: &str) -> Self {
        let split = |line| {
            let (number, text) = str::split_once(line, mark)
                .or_else(|| Some((line.strip_suffix(mark.trim_end())?, "")))?;
            Some((number.trim_start().parse::<usize>().ok()?, text))
        };
        let lines: Vec<(usize, &str)> = output.lines().filter_map(split).collect();
        let text = lines.iter().map(|(_, text)| *text).collect::<Vec<_>>().join("\n");
        Self::from_line(lines.first().map_or(1, |(number, _)| *number), text)
    }

    /// After a heading with `Showing lines 3-7`, which ends in `rule`.
    fn after_heading(output: &'a str, rule: &str) -> Option<Self> {
        let (heading, text) = output.split_once(rule)?;
        let first = heading.split_once("Showing lines ")?.1.split_once('-')?.0.parse().ok()?;
        // Qwen Code cuts the last line short.
        let text = match text.strip_suffix("... [truncated]") {
            Some(cut) => cut.rsplit_once('\n').map_or("", |(whole, _)| whole),
            None => text,
        };
        Some(Self::from_line(first, text))
    }
}

/// Hosts cut long files short unasked, so this goes by the output wherever there is one.
fn page<'a>(host: Host, payload: &Payload, output: &'a str) -> Page<'a> {
    let (input, response) = (&payload.tool_input, &payload.tool_response);
    let number = |value: &Value| usize::try_from(value.as_u64()?).ok();
    let of = |lines| Page { lines, text: output.into() };
    let part = match host {
        Host::Gemini => Page::after_heading(output, "--- FILE CONTENT (truncated) ---\n"),
        Host::Qwen => Page::after_heading(output, "\n\n---\n\n")
            .filter(|_| output.starts_with("Showing lines ")),
        Host::Opencode if output.contains("<content>") => Some(Page::numbered(output, ": ")),
        Host::Cline => Some(Page::numbered(output, " | ")),
        Host::Copilot => {
            number(&input["view_range"][0]).map(|first| Page::from_line(first, output))
        }
        Host::Pi => {
            let more =
                output.rsplit_once("\n\n[").filter(|(_, note)| note.ends_with("to continue.]"));
            let (first, text) = (number(&input["offset"]), more.map(|(text, _)| text));
            first.or(text.map(|_| 1)).map(|first| Page::from_line(first, text.unwrap_or(output)))
        }
        Host::Vscode => {
            let first =
                number(&input["startLine"]).or(number(&input["offset"])).unwrap_or(1).max(1);
            let asked = number(&input["endLine"]).map(|last| last.saturating_sub(first - 1));
            let count =
                asked.or(number(&input["limit"])).map_or(EDITOR_LINES, |it| it.min(EDITOR_LINES));
            Some(of(Lines::Range(first..=first.saturating_add(count) - 1)))
        }
        _ => None,
    };
    let file = &response["file"];
    match (part, number(&file["startLine"]).zip(number(&file["numLines"]))) {
        (Some(page), _) => page,
        (_, Some((first, count))) => {
            of(Lines::Range(first..=first.max(1).saturating_add(count) - 1))
        }
        // Claude Code answers so to a second read of the same lines, and with some cells of a notebook.
        _ if response["type"] == "file_unchanged" || !file["part"].is_null() => of(Lines::Unknown),
        _ => of(Lines::ALL),
    }
}

/// Of the call's file at `index`.
pub fn lines_read(host: Host, payload: &Payload, index: usize) -> Lines {
    page(host, payload, outputs(payload).get(index).map_or("", |it| it)).lines
}

pub fn result(host: Host, payload: &Payload) -> ToolResult {
    let (response, outputs) = (&payload.tool_response, outputs(payload));
    // What the host is going to cut proves nothing.
    let whole = outputs.iter().filter(|it| limit(host, payload).iter().all(|limit| limit.fits(it)));
    let shown = whole.map(|output| match super::kind(payload) {
        Some(Kind::Read) => page(host, payload, output).text,
        _ => Cow::from(output.as_ref()),
    });
    let replaced = [&response["originalFile"], &response["returnDisplay"]["originalContent"]];
    ToolResult {
        failed: has_failed(payload),
        output: shown.collect::<Vec<_>>().join("\n"),
        replaced: replaced.iter().find_map(|it| it.as_str()).map(String::from),
    }
}

//! What a host sends to a hook. The three hosts share most of its shape.

use std::io::Read;
use std::path::PathBuf;

use engine::HostIdentity;
use engine::api::Refusal;
use protocol::{Content, ToolCallId};
use serde::Deserialize;
use serde_json::Value;

use crate::hosts::Host;

const MOST_ATTACHED: usize = 32;
/// A host sends a file's old and new text, escaped.
const PAYLOAD_BYTES: u64 = 96 << 20;
/// Each takes about a hundred bytes once parsed. A host sends one for each line of a patch.
const MOST_VALUES: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start,
    Prompt,
    BeforeTool,
    ApprovalAsked,
    AfterTool,
    CallsEnded,
    TurnEnded,
    /// Of a session or of a subagent.
    Ended,
}

#[derive(Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    cwd: Option<PathBuf>,
    prompt: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default)]
    pub tool_response: Value,
    #[serde(default)]
    pub error: Value,
    /// Codex: the tool works on another machine.
    #[serde(default)]
    pub tool_target_is_remote: Value,
    #[serde(default)]
    tool_calls: Value,
    #[serde(default)]
    timestamp: Value,
}

/// Input that is no payload.
pub struct Unreadable {
    pub fault: Refusal,
    /// It does not say that it is of another event than the one before a tool.
    pub may_precede_tool: bool,
}

impl Payload {
    pub fn read(input: impl Read) -> Result<Self, Unreadable> {
        let mut bytes = Vec::new();
        let read = input.take(PAYLOAD_BYTES + 1).read_to_end(&mut bytes);
        let read = read.map_err(|error| Refusal::io("read the host's call", error));
        read.and_then(|_| Self::parse(&bytes)).map_err(|fault| {
            let is_before = |name: &str| Self::event_named(name, true) == Some(Event::BeforeTool);
            Unreadable { fault, may_precede_tool: event_name_in(&bytes).is_none_or(is_before) }
        })
    }

    fn parse(input: &[u8]) -> Result<Self, Refusal> {
        if input.len() as u64 > PAYLOAD_BYTES {
            return Err(Refusal::too_large("The host's call", PAYLOAD_BYTES, "bytes"));
        } else if count_values(input) > MOST_VALUES {
            return Err(Refusal::too_large("The host's call", MOST_VALUES, "JSON values"));
        }
        let input = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
        let mended =
            || serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(input)));
        serde_json::from_slice(input).or_else(|_| mended()).map_err(|error| {
            let cause = error.to_string();
            Refusal::argument(format!(
                "The host's call cannot be read: {}.",
                engine::quoting::clipped(&cause, 200)
            ))
        })
    }

    pub fn event(&self) -> Option<Event> {
        Self::event_named(&self.hook_event_name, self.agent_id.is_some())
    }

    fn event_named(name: &str, is_of_subagent: bool) -> Option<Event> {
        Some(match name {
            "SessionStart" | "SubagentStart" => Event::Start,
            "UserPromptSubmit" | "BeforeAgent" => Event::Prompt,
            "PreToolUse" | "BeforeTool" => Event::BeforeTool,
            "PermissionRequest" => Event::ApprovalAsked,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Event::AfterTool,
            "PostToolBatch" => Event::CallsEnded,
            "Stop" | "AfterAgent" => Event::TurnEnded,
            "SessionEnd" => Event::Ended,
            "SubagentStop" if is_of_subagent => Event::Ended,
            _ => return None,
        })
    }

    pub fn agent(&self, host: Host) -> HostIdentity {
        host.agent(&self.session_id, self.agent_id.as_deref())
    }

    /// The id that the agent's shell has in its environment.
    pub fn conversation(&self, host: Host) -> &str {
        self.agent_id.as_ref().filter(|_| host == Host::Codex).unwrap_or(&self.session_id)
    }

    pub fn cwd(&self) -> PathBuf {
        let given = self.cwd.as_ref().and_then(|cwd| std::path::absolute(cwd).ok());
        given.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// Gemini CLI gives calls no id, so there it comes from the arguments.
    pub fn call_id(&self) -> ToolCallId {
        let input = &self.tool_input;
        match &self.tool_use_id {
            Some(id) => call_id_of(id),
            None => call_id_of(&format!(
                "{:?} {} {}",
                self.tool_name, input["file_path"], input["command"]
            )),
        }
    }

    pub fn delivery(&self) -> u64 {
        match (&self.tool_use_id, &self.timestamp) {
            (None, Value::Null) => engine::random(),
            (id, time) => call_id_of(&format!("{id:?} {time} {}", self.tool_input)).0,
        }
    }

    pub fn call_ids(&self) -> Vec<ToolCallId> {
        let calls = self.tool_calls.as_array().into_iter().flatten();
        calls.filter_map(|call| call["tool_use_id"].as_str()).map(call_id_of).collect()
    }

    /// Files that the prompt names as `@path`. Their text is attached, and no tool is called.
    pub fn attached(&self, host: Host) -> Vec<PathBuf> {
        let words =
            self.prompt.iter().filter(|_| host != Host::Codex).flat_map(|it| it.split_whitespace());
        let names = words.filter_map(|word| word.strip_prefix('@'));
        let names = names.map(|name| name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
        names.take(MOST_ATTACHED).map(|name| self.cwd().join(name)).collect()
    }
}

/// At most: the separators outside strings.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut is_escaped) = (0, false, false);
    for byte in json.iter().filter(|_| json.len() > MOST_VALUES) {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// In JSON that may be cut short.
fn event_name_in(json: &[u8]) -> Option<&str> {
    const FIELD: &[u8] = b"\"hook_event_name\"";
    let rest = &json[memchr::memmem::find(json, FIELD)? + FIELD.len()..];
    let mut pieces = rest.splitn(3, |byte| *byte == b'"');
    let name = pieces.nth(1)?;
    pieces.next().and_then(|_| str::from_utf8(name).ok())
}

fn call_id_of(id: &str) -> ToolCallId {
    ToolCallId(Content::of(Some(id.as_bytes())).short_hash().0)
}

/// Cutting a JavaScript string can leave half an emoji, which is no Unicode.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        let (plain, escape) = rest.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        mended.extend([plain, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}

//! What a host sends to a hook. Most have copied the shape of Claude Code's.

use std::io::Read;
use std::path::PathBuf;

use engine::HostIdentity;
use engine::api::Refusal;
use protocol::{Content, ToolCallId};
use serde::Deserialize;
use serde_json::Value;

use crate::hosts::Host;
use crate::tools::names;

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

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: String,
    session_id: Option<String>,
    pub agent_id: Option<String>,
    cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    pub prompt: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_input: Value,
    pub tool_response: Value,
    pub error: Value,
    tool_calls: Value,
    pub timestamp: Value,
    /// Codex: the tool works on another machine.
    pub tool_target_is_remote: Value,
    /// Copilot CLI gives a subagent a session of its own, and reports its start in another form.
    parent_agent_id: Option<String>,
    #[serde(rename = "agentName")]
    started_subagent: Option<String>,
    pub tool_result: Value,
    /// Qwen Code: the model's id for the call.
    tool_call_id: Option<String>,
    /// Cursor's.
    pub cursor_version: Option<Value>,
    conversation_id: Option<String>,
    workspace_roots: Vec<PathBuf>,
    pub tool_output: Value,
    /// Of all its bytes. Each hook that a host runs for one event is given the same.
    #[serde(skip)]
    pub digest: u64,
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
        let unreadable = |cause: &str| {
            let cause = engine::quoting::clipped(cause, 200);
            Refusal::argument(format!("The host's call cannot be read: {cause}."))
        };
        let parsed = serde_json::from_slice(input).or_else(|_| mended());
        let payload: Self = parsed.map_err(|error| unreadable(&error.to_string()))?;
        match &payload {
            Self { started_subagent: Some(_), .. } => {}
            Self { session_id: None, conversation_id: None, .. } => {
                return Err(unreadable("missing field `session_id`"));
            }
            _ if payload.hook_event_name.is_empty() => {
                return Err(unreadable("missing field `hook_event_name`"));
            }
            _ => {}
        }
        Ok(Self { digest: engine::store::digest(input), ..payload })
    }

    pub fn event(&self, host: Host) -> Option<Event> {
        match Self::event_named(&self.hook_event_name, self.agent_id.is_some())? {
            // It sends one after each tool too.
            Event::Prompt if host == Host::Qwen && self.prompt.as_deref() == Some("") => None,
            event => Some(event),
        }
    }

    fn event_named(name: &str, is_of_subagent: bool) -> Option<Event> {
        Some(match name {
            "SessionStart" | "sessionStart" | "SubagentStart" => Event::Start,
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" => Event::Prompt,
            "PreToolUse" | "BeforeTool" | "preToolUse" => Event::BeforeTool,
            "PermissionRequest" => Event::ApprovalAsked,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Event::AfterTool,
            "postToolUse" | "postToolUseFailure" => Event::AfterTool,
            "PostToolBatch" => Event::CallsEnded,
            "Stop" | "AfterAgent" | "stop" => Event::TurnEnded,
            "SessionEnd" | "sessionEnd" => Event::Ended,
            "SubagentStop" if is_of_subagent => Event::Ended,
            _ => return None,
        })
    }

    /// Of the main agent.
    pub fn session(&self) -> &str {
        let ids = [&self.parent_agent_id, &self.session_id, &self.conversation_id];
        ids.into_iter().flatten().next().map_or("", String::as_str)
    }

    pub fn agent(&self, host: Host) -> HostIdentity {
        host.agent(self.session(), self.agent_id.as_deref())
    }

    /// The id that the agent's shell has in its environment.
    pub fn conversation(&self, host: Host) -> &str {
        self.agent_id.as_deref().filter(|_| host == Host::Codex).unwrap_or(self.session())
    }

    pub fn is_of_vscode(&self) -> bool {
        let folder = self.transcript_path.as_ref().and_then(|it| it.parent());
        self.tool_use_id.as_ref().is_some_and(|id| id.contains("__vscode-"))
            || folder.is_some_and(|folder| folder.ends_with("transcripts"))
    }

    pub fn has_result(&self) -> bool {
        Self::event_named(&self.hook_event_name, false) == Some(Event::AfterTool)
    }

    pub fn cwd(&self) -> PathBuf {
        let mut given = self.cwd.iter().chain(&self.workspace_roots);
        let given = given.find_map(|cwd| std::path::absolute(cwd).ok());
        given.or_else(|| std::env::current_dir().ok()).unwrap_or_default()
    }

    /// Gemini CLI and Copilot CLI give calls no id, so there it comes from the arguments.
    pub fn call_id(&self) -> ToolCallId {
        let input = &self.tool_input;
        let subject = names::field(input, names::PATH).or(names::field(input, names::COMMAND));
        match self.tool_call_id.as_ref().or(self.tool_use_id.as_ref()) {
            Some(id) => call_id_of(id),
            None => call_id_of(&format!("{:?} {}", self.tool_name, subject.unwrap_or(input))),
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

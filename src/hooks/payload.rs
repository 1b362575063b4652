//! What a host sends to a hook. The three hosts share most of its shape.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::engine::Hosted;
use crate::hosts::Host;
use crate::protocol::{Content, Ticket};

const MOST_ATTACHED: usize = 32;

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

impl Payload {
    pub fn parse(input: &[u8]) -> Option<Self> {
        let input = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
        let mended =
            || serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(input)));
        serde_json::from_slice(input).or_else(|_| mended()).ok()
    }

    pub fn event(&self) -> Option<Event> {
        Some(match self.hook_event_name.as_str() {
            "SessionStart" | "SubagentStart" => Event::Start,
            "UserPromptSubmit" | "BeforeAgent" => Event::Prompt,
            "PreToolUse" | "BeforeTool" => Event::BeforeTool,
            "PermissionRequest" => Event::ApprovalAsked,
            "PostToolUse" | "PostToolUseFailure" | "AfterTool" => Event::AfterTool,
            "PostToolBatch" => Event::CallsEnded,
            "Stop" | "AfterAgent" => Event::TurnEnded,
            "SessionEnd" => Event::Ended,
            "SubagentStop" if self.agent_id.is_some() => Event::Ended,
            _ => return None,
        })
    }

    pub fn agent(&self, host: Host) -> Hosted {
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
    pub fn ticket(&self) -> Ticket {
        let input = &self.tool_input;
        match &self.tool_use_id {
            Some(id) => ticket_of(id),
            None => ticket_of(&format!(
                "{:?} {} {}",
                self.tool_name, input["file_path"], input["command"]
            )),
        }
    }

    pub fn delivery(&self) -> u64 {
        match (&self.tool_use_id, &self.timestamp) {
            (None, Value::Null) => crate::random(),
            (id, time) => ticket_of(&format!("{id:?} {time} {}", self.tool_input)).0,
        }
    }

    pub fn tickets(&self) -> Vec<Ticket> {
        let calls = self.tool_calls.as_array().into_iter().flatten();
        calls.filter_map(|call| call["tool_use_id"].as_str()).map(ticket_of).collect()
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

fn ticket_of(id: &str) -> Ticket {
    Ticket(Content::of(Some(id.as_bytes())).mark().0)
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

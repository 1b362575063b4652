//! Plays an agent host against the real binary: it calls the hooks, and really performs the tools.

mod host_process;
mod said;
mod tools;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use host_process::HostProcess;
pub use said::Said;
use serde_json::{Value, json};
pub use tools::{Call, Tool};

use super::{Answer, Scratch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
}

impl Host {
    pub fn word(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// Events go by Claude Code's names here.
    fn event(self, name: &str) -> &str {
        match (self, name) {
            (Self::Gemini, "UserPromptSubmit") => "BeforeAgent",
            (Self::Gemini, "PreToolUse") => "BeforeTool",
            (Self::Gemini, "PostToolUse") => "AfterTool",
            (Self::Gemini, "Stop") => "AfterAgent",
            _ => name,
        }
    }
}

pub fn on_each_host(scenario: impl Fn(Host) + Sync) {
    on_hosts(&[Host::Claude, Host::Codex, Host::Gemini], scenario);
}

/// Each on a thread of its name, so that waits overlap and a failure says where it was.
pub fn on_hosts(hosts: &[Host], scenario: impl Fn(Host) + Sync) {
    std::thread::scope(|scope| {
        for host in hosts {
            let thread = std::thread::Builder::new().name(host.word().into());
            thread.spawn_scoped(scope, || scenario(*host)).unwrap();
        }
    });
}

fn new_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("01a2abba-{:04}", NEXT.fetch_add(1, Ordering::Relaxed))
}

pub struct Session {
    pub host: Host,
    root: PathBuf,
    id: String,
    subagent: Option<String>,
    process: Arc<Mutex<HostProcess>>,
}

impl Scratch {
    pub fn session(&self, host: Host) -> Session {
        let session = Session::unstarted(self, host);
        session.start().ok();
        session
    }

    pub fn sessions<const N: usize>(&self, host: Host) -> [Session; N] {
        [host; N].map(|host| self.session(host))
    }
}

impl Session {
    pub fn unstarted(scratch: &Scratch, host: Host) -> Self {
        let process = Arc::new(Mutex::new(HostProcess::start(scratch)));
        Self { host, root: scratch.root.clone(), id: new_id(), subagent: None, process }
    }

    pub fn start(&self) -> Said {
        self.event("SessionStart", json!({ "source": "startup" }))
    }

    pub fn prompt(&self, prompt: &str) -> Said {
        self.event("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    pub fn end_turn(&self) {
        self.event("Stop", json!({ "stop_hook_active": false })).silent();
    }

    pub fn end(&self) {
        let event = if self.subagent.is_some() { "SubagentStop" } else { "SessionEnd" };
        self.event(event, json!({ "reason": "other" })).silent();
    }

    pub fn subagent(&self) -> Self {
        let subagent = self.in_same_process(self.id.clone(), Some(new_id()));
        subagent.event("SubagentStart", json!({})).ok();
        subagent
    }

    /// The session that follows `/clear`. The server stays.
    pub fn cleared(&self) -> Self {
        self.end();
        let next = self.in_same_process(new_id(), None);
        next.start().ok();
        next
    }

    fn in_same_process(&self, id: String, subagent: Option<String>) -> Self {
        let (root, process) = (self.root.clone(), self.process.clone());
        Self { host: self.host, root, id, subagent, process }
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = self.host.event(event).into();
        fields["session_id"] = self.id.as_str().into();
        fields["cwd"] = json!(self.root);
        if let Some(subagent) = &self.subagent {
            fields["agent_id"] = subagent.as_str().into();
        }
        if self.host == Host::Gemini {
            fields["timestamp"] = new_id().into();
        }
        fields
    }

    #[track_caller]
    pub fn event(&self, event: &str, fields: Value) -> Said {
        self.hook(self.payload(event, fields).to_string())
    }

    /// Whatever the input, a hook exits with 0 and answers in JSON.
    #[track_caller]
    pub fn hook(&self, input: impl AsRef<[u8]>) -> Said {
        let root = self.root.to_str().unwrap();
        let variables: &[_] = match self.host {
            Host::Claude => &[("CLAUDE_PROJECT_DIR", root), ("CLAUDE_CODE_SESSION_ID", &self.id)],
            Host::Codex => &[],
            Host::Gemini => &[("GEMINI_PROJECT_DIR", root), ("GEMINI_SESSION_ID", &self.id)],
        };
        let hook = ["writefence", "hook", self.host.word()];
        let ran = self.process.lock().unwrap().run(variables, &hook, input.as_ref());
        Said::of(&ran.exits(0).json())
    }

    /// Runs a command in the host's shell, with no hook.
    pub fn bash(&self, command: &str) -> super::Ran {
        let variables: &[(&str, &str)] = match self.host {
            Host::Claude => &[("CLAUDE_CODE_SESSION_ID", &self.id)],
            Host::Codex => &[("CODEX_SESSION_ID", &self.id), ("CODEX_THREAD_ID", self.thread())],
            Host::Gemini => &[("GEMINI_CLI", "1")],
        };
        self.process.lock().unwrap().run(variables, &["bash", "-c", command], b"")
    }

    fn thread(&self) -> &str {
        self.subagent.as_ref().unwrap_or(&self.id)
    }

    /// Calls the first hook.
    #[track_caller]
    pub fn begin(&self, tool: Tool) -> Call<'_> {
        Call::begin(self, tool)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Said {
        self.begin(Tool::Read(path.into(), None)).complete().ok()
    }

    #[track_caller]
    pub fn read_lines(&self, path: &str, lines: RangeInclusive<usize>) -> Said {
        self.begin(Tool::Read(path.into(), Some(lines))).complete().ok()
    }

    #[track_caller]
    pub fn write(&self, path: &str, text: &str) -> Said {
        self.begin(Tool::write(path, text)).complete()
    }

    /// `old` and `new` are whole lines, without the last line end.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Said {
        self.begin(Tool::edit(path, old, new)).complete()
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> Said {
        self.begin(Tool::shell(command)).complete()
    }

    /// The name that its commands go by.
    #[track_caller]
    pub fn name(&self) -> String {
        let status: Value =
            serde_json::from_str(&self.shell("writefence status --json").ok().output).unwrap();
        status["me"].as_str().unwrap_or_else(|| panic!("no name in {status}")).into()
    }

    /// Starts the host's MCP server with these further arguments.
    pub fn serve(&self, arguments: &str) {
        let client = match self.host {
            Host::Claude => "claude-code",
            Host::Codex => "codex-mcp-client",
            Host::Gemini => "gemini-cli-mcp-client",
        };
        self.process.lock().unwrap().serve(client, arguments);
    }

    pub fn kill_server(&self) {
        self.process.lock().unwrap().kill_server();
    }

    #[track_caller]
    pub fn mcp(&self, tool: &str, arguments: Value) -> Answer {
        let id = new_id();
        let mut call = json!({ "tool_input": arguments });
        if self.host == Host::Gemini {
            call["tool_name"] = format!("mcp_writefence_{tool}").into();
        } else {
            call["tool_name"] = format!("mcp__writefence__{tool}").into();
            call["tool_use_id"] = id.as_str().into();
        }
        self.event("PreToolUse", call).silent();
        let meta = match self.host {
            Host::Claude => json!({ "claudecode/toolUseId": id }),
            Host::Codex => json!({ "callId": id, "sessionId": self.id, "threadId": self.thread() }),
            Host::Gemini => json!({ "progressToken": 1 }),
        };
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        Answer::of(&self.process.lock().unwrap().request("tools/call", params)["result"])
    }
}

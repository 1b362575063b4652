//! The hook door: one event of a host on standard input, one answer on standard output.
//!
//! It always exits with 0, since hosts read other statuses differently.

mod patch;
mod payload;
mod tools;
mod words;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{sync::Arc, sync::mpsc, thread, time::Duration};

use serde_json::{Value, json};

use crate::api::{Reason, Refusal, Result, Workspace};
use crate::config::{self, Config};
use crate::engine::{Engine, Identity, Report, ToolCall};
use crate::hosts::{self, Host, Links};
use payload::{Event, Payload};

/// It outlasts a wait for the lock, and is less than the time that `init` has hosts allow.
const DEADLINE: Duration = Duration::from_secs(10);
/// A host sends a file's old and new text, escaped.
const PAYLOAD_BYTES: u64 = 96 << 20;
/// What hosts pass on whole, less room for our own words.
const CONTEXT_CHARS: usize = 7000;
const DENIAL_CHARS: usize = 20_000;

pub struct Options {
    pub host: Host,
    pub root: Option<PathBuf>,
    pub agent: Option<String>,
}

enum Verdict {
    Pass(Vec<String>),
    Deny(String),
}

pub fn run(options: Options) {
    let mut input = Vec::new();
    _ = io::stdin().take(PAYLOAD_BYTES).read_to_end(&mut input);
    let answer = match Payload::parse(&input) {
        Some(payload) => answer(options, payload),
        None if input.len() as u64 == PAYLOAD_BYTES => {
            let refusal = Refusal::too_large("The call", PAYLOAD_BYTES, "bytes");
            json!({ "systemMessage": words::failed_open(&refusal) })
        }
        None => json!({}),
    };
    _ = writeln!(io::stdout(), "{answer}");
}

fn answer(options: Options, payload: Payload) -> Value {
    let Some(event) = payload.event() else { return json!({}) };
    let root = options.root.clone().unwrap_or_else(|| home_root(options.host, &payload));
    let hook = Arc::new(Hook { options, payload, event, root });
    match in_time(hook.clone()) {
        Ok(Verdict::Deny(reason)) => json!({ "decision": "block", "reason": reason }),
        Ok(Verdict::Pass(lines)) if lines.is_empty() => json!({}),
        Ok(Verdict::Pass(lines)) => json!({ "hookSpecificOutput": {
            "hookEventName": hook.payload.hook_event_name,
            "additionalContext": words::context(&lines),
        }}),
        Err(fault) if event == Event::BeforeTool && Config::fails_closed(&hook.root) => {
            let reason = words::failed_closed(&fault);
            json!({ "decision": "block", "reason": reason, "systemMessage": reason })
        }
        Err(fault) => {
            _ = writeln!(io::stderr(), "{}", words::failed_open(&fault));
            json!({ "systemMessage": words::failed_open(&fault) })
        }
    }
}

/// Leaving the work half done is a crash like any other, which the engine survives.
fn in_time(hook: Arc<Hook>) -> Result<Verdict> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || sender.send(hook.handle()))
        .map_err(|error| Refusal::io("start a thread", error))?;
    receiver.recv_timeout(DEADLINE).unwrap_or_else(|error| {
        Err(match error {
            mpsc::RecvTimeoutError::Timeout => Refusal::new(Reason::Busy, "It ran out of time."),
            mpsc::RecvTimeoutError::Disconnected => Refusal::new(Reason::IoError, "It hit a bug."),
        })
    })
}

/// The root that the host's MCP server finds too: above the folder where the host was started.
fn home_root(host: Host, payload: &Payload) -> PathBuf {
    let started_in = match host {
        Host::Claude => hosts::variable("CLAUDE_PROJECT_DIR"),
        Host::Gemini => hosts::variable("GEMINI_PROJECT_DIR"),
        Host::Codex => None,
    };
    config::find_root(&started_in.map_or_else(|| payload.cwd(), PathBuf::from))
}

struct Hook {
    options: Options,
    payload: Payload,
    event: Event,
    root: PathBuf,
}

impl Hook {
    fn open(&self, root: &Path) -> Result<(Engine, Config)> {
        let root = config::canonical_root(root)?;
        let config = Config::load(&root)?;
        let identity = Identity::passing(self.options.agent.as_deref())?;
        let engine = Workspace::configured(&root, identity, &config).engine;
        let hosted = self.payload.agent(self.options.host);
        let engine = match self.options.host {
            // Its sessions share one daemon, and with it the environment of the first.
            Host::Codex => engine.hosted_apart(hosted),
            Host::Claude | Host::Gemini => engine.hosted_as(hosted),
        };
        let room = if self.event == Event::BeforeTool { DENIAL_CHARS } else { CONTEXT_CHARS };
        Ok((engine.with_room(room), config))
    }

    fn handle(&self) -> Result<Verdict> {
        let (engine, config) = self.open(&self.root)?;
        let reports = match self.event {
            Event::BeforeTool | Event::AfterTool => return self.tool(engine, config),
            Event::Start => engine.news(&[], true, &config)?,
            Event::Prompt => {
                engine.news(&self.payload.attached(self.options.host), false, &config)?
            }
            Event::CallsEnded => {
                engine.calls_ended(&self.payload.tickets()).map(|()| Vec::new())?
            }
            Event::ApprovalAsked => {
                return engine.approval_asked().map(|()| Verdict::Pass(Vec::new()));
            }
            Event::TurnEnded => return engine.turn_ended().map(|()| Verdict::Pass(Vec::new())),
            Event::Ended => return engine.session_ended().map(|()| Verdict::Pass(Vec::new())),
        };
        Ok(Verdict::Pass(told(&engine, &reports)))
    }

    fn tool(&self, engine: Engine, config: Config) -> Result<Verdict> {
        let (host, payload) = (self.options.host, &self.payload);
        let links = Links::new(&engine, host, payload.agent(host), self.options.agent.clone());
        if self.event == Event::BeforeTool && tools::is_mcp(payload) {
            links.for_mcp_call(payload.tool_use_id.as_deref().unwrap_or_default());
        }
        let Some(effects) = tools::effects(payload) else { return Ok(Verdict::Pass(Vec::new())) };
        let is_shell = tools::is_shell(payload);
        if self.event == Event::BeforeTool && is_shell {
            links.for_shell(payload.conversation(host), &effects.own_commands);
        }
        let paths =
            effects.writes.iter().map(|it| &it.0).chain(effects.reads.iter().map(|it| &it.0));
        let mut roots: Vec<PathBuf> =
            paths.filter_map(|path| self.other_root(&engine, path)).collect();
        roots.sort();
        roots.dedup();
        let mut lines = Vec::new();
        for opened in roots.iter().map(|root| self.open(root)).chain([Ok((engine, config))]) {
            let (engine, config) = &opened?;
            let (ticket, delivery) = (payload.ticket(), payload.delivery());
            let may_go_unreported = is_shell && host == Host::Codex;
            let call = ToolCall {
                ticket,
                delivery,
                is_shell,
                may_go_unreported,
                effects: &effects,
                config,
            };
            if self.event == Event::AfterTool {
                let reports = engine.after_tool(&call, &tools::result(payload))?;
                lines.extend(told(engine, &reports));
            } else if let Err(refusal) = engine.before_tool(&call) {
                return words::denial(&refusal).map(Verdict::Deny).ok_or(refusal);
            }
        }
        Ok(Verdict::Pass(lines))
    }

    /// The workspace of a path that is not in the agent's own, if it is in one.
    fn other_root(&self, engine: &Engine, path: &Path) -> Option<PathBuf> {
        engine.resolve(path).err()?;
        let root = path.ancestors().skip(1).find(|folder| config::is_workspace(folder))?;
        root.canonicalize()
            .ok()
            .filter(|root| self.root.canonicalize().is_ok_and(|own| own != *root))
    }
}

fn told(engine: &Engine, reports: &[Report]) -> Vec<String> {
    let notices = engine.take_notices();
    notices.iter().map(words::notice).chain(words::reports(reports)).collect()
}

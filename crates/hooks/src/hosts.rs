//! Agent hosts, and how one agent is recognised across its hooks, MCP calls and commands.
//!
//! Only hooks are told who is calling on every host. So a hook leaves a link, under a key that the
//! server or the command can work out for itself.

use backend::local::SystemClock;
use backend::os;
use engine::ops::{self, Link};
use engine::traits::Clock;
use engine::{Engine, HostIdentity, Identity, variable};
use serde_json::{Map, Value};

const CLAUDE_SESSION: &str = "CLAUDE_CODE_SESSION_ID";
const CODEX_THREAD: &str = "CODEX_THREAD_ID";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
}

impl Host {
    pub fn agent(self, session: &str, subagent: Option<&str>) -> HostIdentity {
        let name = match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        };
        HostIdentity::new(name, session, subagent)
    }
}

/// A hook's way to leave links.
pub struct Links<'a> {
    engine: &'a Engine,
    host: Host,
    link: Link,
}

impl<'a> Links<'a> {
    pub fn new(
        engine: &'a Engine,
        host: Host,
        host_identity: HostIdentity,
        name: Option<String>,
    ) -> Self {
        Self { engine, host, link: Link { at: SystemClock.now(), host_identity, name } }
    }

    /// Codex names the caller in the call itself.
    pub fn for_mcp_call(&self, call_id: &str) {
        match self.host {
            Host::Claude => ops::link(self.engine, &call_key(call_id), &self.link),
            Host::Codex => {}
            Host::Gemini => self.for_host_process(),
        }
    }

    /// `conversation` is the id that the shell finds in its environment. On Claude Code subagents
    /// share it, so each of our `commands` is also linked by its arguments.
    pub fn for_shell(&self, conversation: &str, commands: &[Vec<String>]) {
        if self.host == Host::Gemini {
            return self.for_host_process();
        }
        ops::link(self.engine, &shell_key(conversation, &[]), &self.link);
        for arguments in commands.iter().filter(|_| self.host == Host::Claude) {
            ops::link(self.engine, &shell_key(conversation, arguments), &self.link);
        }
    }

    fn for_host_process(&self) {
        let host = os::ancestors().find(|process| !process.is_shell);
        host.inspect(|host| ops::link(self.engine, &host.key, &self.link));
    }
}

fn call_key(id: &str) -> String {
    format!("call {id}")
}

fn shell_key(conversation: &str, arguments: &[String]) -> String {
    format!("shell {conversation} {arguments:?}")
}

fn take(engine: &Engine, key: &str) -> Option<Link> {
    ops::linked(engine, key).inspect(|_| ops::unlink(engine, key))
}

fn link_of_host_process(engine: &Engine) -> Option<Link> {
    os::ancestors().find_map(|process| ops::linked(engine, &process.key))
}

/// Who makes an MCP call, going by its `_meta` and the name of the client.
pub fn mcp_caller(
    engine: &Engine,
    meta: &Map<String, Value>,
    client: &str,
) -> Option<HostIdentity> {
    let field = |name: &str| meta.get(name).and_then(Value::as_str);
    if let Some(call) = field("claudecode/toolUseId") {
        // The variable is out of date after `/clear`, so it serves only where no hook runs.
        let unhooked = || Some(Host::Claude.agent(&variable(CLAUDE_SESSION)?, None));
        return take(engine, &call_key(call)).map(|link| link.host_identity).or_else(unhooked);
    }
    if let Some((session, thread)) = field("sessionId").zip(field("threadId")) {
        return Some(Host::Codex.agent(session, Some(thread)));
    }
    client
        .starts_with("gemini-cli")
        .then(|| link_of_host_process(engine))?
        .map(|link| link.host_identity)
}

/// This command as the agent whose shell runs it. With a `name` that is not that agent's, the
/// command is an agent of its own. `nameless` is its identity without that name.
pub fn shell_caller(engine: &Engine, name: Option<&str>, nameless: Identity) -> Option<Engine> {
    match link_of_shell(engine) {
        Some(link) if name.is_none() || name == link.name.as_deref() => {
            Some(ops::as_host_agent(engine, link.host_identity))
        }
        // `run` passes the agent's name on to its command.
        Some(link) => Some(ops::as_host_agent(&engine.as_agent(nameless), link.host_identity))
            .filter(|agent| name == Some(&agent.name())),
        None if name.is_some() => None,
        None => Some(ops::as_host_agent(
            engine,
            match variable("CODEX_SESSION_ID") {
                Some(session) => Host::Codex.agent(&session, variable(CODEX_THREAD).as_deref()),
                None => Host::Claude.agent(&variable(CLAUDE_SESSION)?, None),
            },
        )),
    }
}

fn link_of_shell(engine: &Engine) -> Option<Link> {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|it| it.to_string_lossy().into()).collect();
    let links = [
        variable(CLAUDE_SESSION).and_then(|session| {
            take(engine, &shell_key(&session, &arguments))
                .or_else(|| ops::linked(engine, &shell_key(&session, &[])))
        }),
        variable(CODEX_THREAD).and_then(|thread| ops::linked(engine, &shell_key(&thread, &[]))),
        variable("GEMINI_CLI").and_then(|_| link_of_host_process(engine)),
    ];
    // One host can be started from another's shell. The inner one has run its command last.
    links.into_iter().flatten().max_by_key(|link| link.at)
}

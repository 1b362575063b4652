//! How one agent is recognised across its hooks, MCP calls and commands.
//!
//! Only hooks are told who is calling on every host. So a hook leaves a link, under a key that the
//! server or the command can work out for itself.

use backend::local::SystemClock;
use backend::os;
use engine::ops::{self, Link};
use engine::traits::Clock;
use engine::{Engine, HostIdentity, Identity, variable};
use serde_json::{Map, Value};

use super::Host;

pub(super) const CLAUDE_SESSION: &str = "CLAUDE_CODE_SESSION_ID";
const CODEX_THREAD: &str = "CODEX_THREAD_ID";
/// Editors start hooks, servers and shells from different processes, so only the call links them.
const EDITOR: &str = "editor";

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
    pub fn for_mcp_call(&self, call_id: &str, tool: &str, arguments: &Value) {
        match self.host {
            Host::Claude => ops::link(self.engine, &call_key(call_id), &self.link),
            Host::Codex => {}
            _ => self.leave(self.process_key(), [mcp_call(tool, arguments)]),
        }
    }

    /// `conversation` is the id that the shells of Claude Code and Codex find in their environment.
    pub fn for_shell(&self, conversation: &str, commands: &[Vec<String>]) {
        let scope = match self.host {
            Host::Claude | Host::Codex => Some(shell_key(conversation)),
            _ => self.process_key(),
        };
        let commands = commands.iter().filter(|_| self.host != Host::Codex);
        self.leave(scope, commands.map(|arguments| format!("{arguments:?}")));
    }

    fn process_key(&self) -> Option<String> {
        match self.host {
            Host::Cursor | Host::Vscode => Some(EDITOR.into()),
            _ => os::ancestors().find(|process| !process.is_shell).map(|host| host.key),
        }
    }

    /// Subagents share a `scope`, so each of `calls` is linked as well as the last caller there.
    fn leave(&self, scope: Option<String>, calls: impl IntoIterator<Item = String>) {
        let Some(scope) = scope else { return };
        let keys = calls.into_iter().map(|call| format!("{scope} {call}"));
        keys.chain((scope != EDITOR).then(|| scope.clone()))
            .for_each(|key| ops::link(self.engine, &key, &self.link));
    }
}

fn call_key(id: &str) -> String {
    format!("call {id}")
}

fn shell_key(conversation: &str) -> String {
    format!("shell {conversation}")
}

fn mcp_call(tool: &str, arguments: &Value) -> String {
    format!("{tool} {arguments}")
}

fn take(engine: &Engine, key: &str) -> Option<Link> {
    ops::linked(engine, key).inspect(|_| ops::unlink(engine, key))
}

fn link_in(engine: &Engine, scope: &str, call: &str) -> Option<Link> {
    take(engine, &format!("{scope} {call}")).or_else(|| ops::linked(engine, scope))
}

fn link_of_host_process(engine: &Engine, call: &str) -> Option<Link> {
    os::ancestors().find_map(|process| link_in(engine, &process.key, call))
}

/// Who makes an MCP call, going by its `_meta` and by the host of the client.
pub fn mcp_caller(
    engine: &Engine,
    meta: &Map<String, Value>,
    host: Option<Host>,
    (tool, arguments): (&str, &Value),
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
    let link = match host? {
        Host::Claude | Host::Codex => None,
        Host::Cursor | Host::Vscode => link_in(engine, EDITOR, &mcp_call(tool, arguments)),
        _ => link_of_host_process(engine, &mcp_call(tool, arguments)),
    };
    link.map(|link| link.host_identity)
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
    let call = format!("{arguments:?}");
    let in_conversation = |name: &str| link_in(engine, &shell_key(&variable(name)?), &call);
    let mut marks = Host::ALL.iter().filter_map(|host| host.profile().shell_variable);
    let links = [
        in_conversation(CLAUDE_SESSION),
        in_conversation(CODEX_THREAD),
        marks.find_map(variable).and_then(|_| link_of_host_process(engine, &call)),
        link_in(engine, EDITOR, &call),
    ];
    // One host can be started from another's shell. The inner one has run its command last.
    links.into_iter().flatten().max_by_key(|link| link.at)
}

//! The hook front end: one event of a host on standard input, one answer on standard output.
//!
//! It always exits with 0, since hosts read other statuses differently.

mod answer;
mod deadline;
mod discard;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use backend::local::roots;
use engine::api::{Refusal, Result};
use engine::{Engine, Identity, ops, variable};
use hooks::effects::Effects;
use hooks::handler::{Hooks, Settings, Stopped, Told, ToolCall};
use hooks::hosts::{Host, Links};
use hooks::payload::{Event, Payload, Unreadable};
use hooks::{tools, words};
use protocol::{Agent, Doubt};
use team::Room;

use crate::builder::{StoreChoice, WorkspaceBuilder};
use crate::config::Config;
use answer::Answer;

pub use discard::discard;

pub struct Options {
    pub host: Host,
    pub root: Option<PathBuf>,
    pub agent: Option<String>,
    pub store: StoreChoice,
}

pub fn run(options: Options) -> ! {
    let (answer, event_name) = match Payload::read(io::stdin().lock()) {
        Ok(payload) => {
            let event_name = payload.hook_event_name.clone();
            (Hook::new(options, payload).map(Hook::answer_in_time).unwrap_or_default(), event_name)
        }
        Err(Unreadable { fault, may_precede_tool }) => {
            let here = std::env::current_dir().unwrap_or_default();
            let root = options
                .root
                .unwrap_or_else(|| roots::find_root(&start_folder(options.host).unwrap_or(here)));
            let caller =
                words::Caller { name: &Agent::ANONYMOUS, command: None, gist: None, root: None };
            (
                after_fault(&fault, may_precede_tool.then_some((&root, false)), &caller),
                String::new(),
            )
        }
    };
    answer
        .for_user
        .iter()
        .filter(|_| answer.denial.is_none())
        .for_each(|it| _ = writeln!(io::stderr(), "{it}"));
    _ = writeln!(io::stdout(), "{}", answer.to_json(&event_name));
    std::process::exit(0)
}

/// `tool` is for a hook before one: its root, and whether it destroys files there.
fn after_fault(
    fault: &Refusal,
    tool: Option<(&PathBuf, bool)>,
    caller: &words::Caller<'_>,
) -> Answer {
    let doubt = tool.map(|(root, destroys)| Doubt {
        destroys,
        is_consented: false,
        fails_closed: Config::fails_closed(root),
    });
    match doubt.filter(|doubt| doubt.denies()) {
        Some(Doubt { destroys, .. }) => {
            let cause = fault.detail.trim_end_matches('.').into();
            denial(&Stopped::Doubt { cause, destroys }, caller)
        }
        None => Answer { for_user: vec![words::failed_open(fault)], ..Answer::default() },
    }
}

/// The user hears of a denial that is not the agent's doing.
fn denial(stopped: &Stopped, caller: &words::Caller<'_>) -> Answer {
    let reason = words::stopped(stopped, caller);
    let for_user =
        matches!(stopped, Stopped::Doubt { destroys: false, .. }).then(|| reason.clone());
    Answer { for_user: for_user.into_iter().collect(), ..Answer::deny(reason) }
}

fn in_words(told: &Told, me: &Agent) -> Answer {
    Answer {
        denial: None,
        for_model: words::reports(&told.reports, me),
        for_user: words::for_user(told),
    }
}

/// Where the host was started, if it says.
fn start_folder(host: Host) -> Option<PathBuf> {
    match host {
        Host::Claude => variable("CLAUDE_PROJECT_DIR"),
        Host::Gemini => variable("GEMINI_PROJECT_DIR"),
        Host::Codex => None,
    }
    .map(Into::into)
}

/// The root that the host's MCP server finds too: above the folder where the host was started.
fn home_root(host: Host, payload: &Payload) -> Option<PathBuf> {
    if host == Host::Codex && payload.tool_name.is_some() {
        return roots::root_of_call(&payload.cwd());
    }
    Some(roots::find_root(&start_folder(host).unwrap_or_else(|| payload.cwd())))
}

struct Hook {
    options: Options,
    payload: Payload,
    event: Event,
    root: PathBuf,
    started: Instant,
    /// The call is known to delete or discard something in the root.
    destroys: AtomicBool,
}

impl Hook {
    fn new(options: Options, payload: Payload) -> Option<Self> {
        let event = payload.event()?;
        let root = options.root.clone().or_else(|| home_root(options.host, &payload))?;
        Some(Self {
            options,
            payload,
            event,
            root,
            started: Instant::now(),
            destroys: false.into(),
        })
    }

    fn answer_in_time(self) -> Answer {
        let hook = Arc::new(self);
        let worker = hook.clone();
        deadline::in_time(hook.started, move || worker.handle()).unwrap_or_else(|fault| {
            let tool = (hook.event == Event::BeforeTool)
                .then(|| (&hook.root, hook.destroys.load(Ordering::SeqCst)));
            let command = tools::command(&hook.payload);
            let caller = words::Caller { name: &Agent::ANONYMOUS, command, gist: None, root: None };
            let mut answer = after_fault(&fault, tool, &caller);
            // `codex exec` shows the user nothing but what the model says.
            if hook.options.host == Host::Codex && hook.event == Event::Prompt {
                answer.for_model.push(words::pass_on(&fault));
            }
            answer
        })
    }

    fn open(&self, root: &Path) -> Result<(Engine, Settings)> {
        let builder = WorkspaceBuilder::of(root, &self.options.store)?;
        let engine = builder.open(Identity::passing(self.options.agent.as_deref())?)?;
        let host_identity = self.payload.agent(self.options.host);
        let engine = match self.options.host {
            // Its sessions share one daemon, and with it the environment of the first.
            Host::Codex => ops::as_separate_host_agent(&engine, host_identity),
            Host::Claude | Host::Gemini => ops::as_host_agent(&engine, host_identity),
        };
        Ok((engine, builder.config.for_hooks()))
    }

    fn handle(&self) -> Result<Answer> {
        if matches!(self.event, Event::BeforeTool | Event::AfterTool) {
            return self.tool();
        }
        let (engine, settings) = self.open(&self.root)?;
        let (mut hooks, me) =
            (Hooks::open(&engine, &settings, Some(self.started))?, Agent::new(&engine.name()));
        match self.event {
            Event::Start => hooks.prompt(&[], true)?,
            Event::Prompt => hooks.prompt(&self.payload.attached(self.options.host), false)?,
            Event::CallsEnded => hooks.calls_ended(&self.payload.call_ids())?,
            Event::ApprovalAsked => hooks.approval_asked(),
            Event::TurnEnded => hooks.turn_ended()?,
            Event::Ended => hooks.session_ended()?,
            Event::BeforeTool | Event::AfterTool => {}
        }
        Ok(match self.event {
            Event::Start | Event::Prompt | Event::CallsEnded => {
                with_messages(&engine, in_words(&hooks.tell()?, &me))
            }
            _ => in_words(&hooks.warnings(), &me),
        })
    }

    fn tool(&self) -> Result<Answer> {
        let (host, payload, is_before) =
            (self.options.host, &self.payload, self.event == Event::BeforeTool);
        let effects = tools::effects(payload, is_before)?;
        if let Some(effects) = &effects {
            let root = self.root.canonicalize().unwrap_or_else(|_| self.root.clone());
            let is_here = |path: &PathBuf| path.starts_with(&self.root) || path.starts_with(&root);
            self.destroys.store(
                effects.doubt.is_some() || effects.destroyed().any(is_here),
                Ordering::SeqCst,
            );
        }
        let (engine, settings) = self.open(&self.root)?;
        let links = Links::new(&engine, host, payload.agent(host), self.options.agent.clone());
        if is_before && tools::is_mcp(payload) {
            links.for_mcp_call(payload.tool_use_id.as_deref().unwrap_or_default());
        }
        let Some(effects) = effects else {
            return Ok(self.misdirected_call(&engine).map(Answer::deny).unwrap_or_default());
        };
        let is_shell = tools::command(payload).is_some();
        if is_before
            && effects.writes.is_empty()
            && !is_shell
            && engine.shared_paths().patterns().is_empty()
        {
            return Ok(Answer::default());
        }
        if is_before && is_shell {
            links.for_shell(payload.conversation(host), &effects.own_commands);
        }
        let mut answer = Answer::default();
        for root in self.other_roots(&engine, &effects) {
            let (engine, settings) = self.open(&root)?;
            let mut there = self.tool_in((&engine, &settings), &root, &effects)?;
            if let Some(reason) = &there.denial {
                return Ok(Answer::deny(format!("{reason}\n{}", words::elsewhere(&root))));
            }
            there.for_model.extend((!there.for_model.is_empty()).then(|| words::elsewhere(&root)));
            answer.extend(there);
        }
        answer.extend(self.tool_in((&engine, &settings), &self.root, &effects)?);
        Ok(if is_before { answer } else { with_messages(&engine, answer) })
    }

    /// The call as far as it concerns one workspace.
    fn tool_in(
        &self,
        (engine, settings): (&Engine, &Settings),
        root: &Path,
        effects: &Effects,
    ) -> Result<Answer> {
        let (payload, command) = (&self.payload, tools::command(&self.payload));
        let text = tools::typed_text(payload);
        let call = ToolCall {
            call_id: payload.call_id(),
            delivery: payload.delivery(),
            is_shell: command.is_some(),
            may_go_unreported: command.is_some() && self.options.host == Host::Codex,
            is_consented: false,
            text: &text,
            effects,
        };
        let (mut hooks, me) =
            (Hooks::open(engine, settings, Some(self.started))?, Agent::new(&engine.name()));
        if self.event == Event::AfterTool {
            hooks.after_tool(&call, &tools::result(payload))?;
            return Ok(in_words(&hooks.tell()?, &me));
        }
        let stopped = hooks.before_tool(&call)?;
        let mut answer = in_words(&hooks.warnings(), &me);
        let root = Some(root).filter(|root| *root != payload.cwd());
        let caller = words::Caller { name: &me, command, gist: effects.gist.as_deref(), root };
        stopped.iter().for_each(|stopped| answer.extend(denial(stopped, &caller)));
        Ok(answer)
    }

    /// An agent that has moved to another worktree means that one by a relative path, but its
    /// server would take it for its own.
    fn misdirected_call(&self, engine: &Engine) -> Option<String> {
        let paths = tools::paths_for_our_server(&self.payload)
            .filter(|_| self.event == Event::BeforeTool)?;
        let path = paths.iter().find(|path| path.is_relative() && !engine.is_shared(path))?;
        let there = self.other_root(engine, &self.payload.cwd().join(path))?;
        Some(words::wrong_tree(path, &self.root, &there))
    }

    fn other_roots(&self, engine: &Engine, effects: &Effects) -> BTreeSet<PathBuf> {
        let (writes, reads) = (effects.writes.iter(), effects.reads.iter());
        let paths = writes.map(|(path, _)| path).chain(reads.map(|(path, _)| path));
        // A command that is not understood most likely writes where it runs.
        let beside = effects.opaque.then(|| self.payload.cwd().join("any"));
        let mut folders = BTreeSet::new();
        let paths =
            paths.chain(&beside).filter(|path| path.is_symlink() || folders.insert(path.parent()));
        paths.filter_map(|path| self.other_root(engine, path)).collect()
    }

    /// The workspace of a path that is not in the agent's own, if it is in one.
    fn other_root(&self, engine: &Engine, path: &Path) -> Option<PathBuf> {
        engine.resolve(path).err()?;
        let root = path.ancestors().skip(1).find(|folder| roots::is_workspace(folder))?;
        root.canonicalize()
            .ok()
            .filter(|root| self.root.canonicalize().is_ok_and(|own| own != *root))
    }
}

/// A message is delivered once, so only as many are taken as the model will be shown.
fn with_messages(engine: &Engine, mut answer: Answer) -> Answer {
    // If the store is busy, they come with the next hook.
    if let Ok(page) =
        Room(&engine.deferring_notices()).deliver(words::messages_that_fit(&answer.for_model))
    {
        answer.for_model.extend(words::messages(&page));
    }
    answer
}

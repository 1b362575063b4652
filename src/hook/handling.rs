//! One event of a host, put to each workspace that it concerns.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use backend::local::{StateFolder, deliveries};
use engine::api::Result;
use engine::store::digest;
use engine::{Engine, Identity, ops, random};
use hooks::effects::Effects;
use hooks::handler::{Hooks, Settings, ToolCall};
use hooks::hosts::links::Links;
use hooks::hosts::versions::Version;
use hooks::hosts::{self, Host};
use hooks::payload::{Event, Payload};
use hooks::{tools, words};
use protocol::Agent;
use team::Room;

use super::answer::Answer;
use super::failure::{self, Exposed};
use super::places::{self, Other, Places};
use super::{Options, deadline, denial, in_words};
use crate::secrets;

/// The call with which a subagent of Gemini CLI ends.
const LAST_CALL: &str = "complete_task";
/// A hook that has failed may take its time divided by this more. The host waits longer still.
const COPYING_DIVISOR: u32 = 10;

pub struct Hook {
    options: Options,
    /// The one that is really calling.
    host: Host,
    payload: Payload,
    event: Event,
    places: Places,
    started: Instant,
    exposed: OnceLock<Exposed>,
}

struct Workspace {
    root: PathBuf,
    engine: Engine,
    settings: Settings,
}

impl Hook {
    /// `None` if there is nothing to do.
    pub fn new(options: Options, host: Host, payload: Payload) -> Option<Self> {
        let event = payload.event(host)?;
        let places = Places::of(host, options.scope, options.root.clone(), &payload);
        let (started, exposed) = (Instant::now(), OnceLock::new());
        let mut hook = Self { options, host, payload, event, places, started, exposed };
        if let Some(folder) = hook.state_folder() {
            let route = [hook.options.host as u8, hook.options.scope as u8];
            deliveries::is_first(&folder, hook.payload.digest, digest(&route)).then_some(())?;
            (host == Host::Gemini).then(|| hook.find_subagent(&folder));
        }
        Some(hook)
    }

    fn state_folder(&self) -> Option<StateFolder> {
        let root = self.places.own.clone().or_else(|| places::of_memory().next());
        root.as_deref().map(StateFolder::of)
    }

    /// If several subagents make the same call at once, each hook goes to another of them.
    fn find_subagent(&mut self, folder: &StateFolder) {
        let mut calls = hosts::pending_calls(&self.payload);
        (self.event == Event::AfterTool).then(|| calls.reverse());
        let call = calls.into_iter().find(|call| {
            let hook = format!("{} {} {}", self.payload.hook_event_name, call.subagent, call.id);
            deliveries::is_first(folder, digest(hook.as_bytes()), random())
        });
        self.payload.agent_id = call.map(|call| call.subagent);
        if self.payload.agent_id.is_some() && self.payload.tool_name.as_deref() == Some(LAST_CALL) {
            self.event = Event::Ended;
        }
    }

    pub fn answer_in_time(self) -> Answer {
        let hook = Arc::new(self);
        let (worker, due) = (hook.clone(), hook.started + hook.host.profile().deadline);
        deadline::in_time(due, move || worker.handle()).unwrap_or_else(|fault| {
            let root = hook.places.own.as_ref().filter(|_| hook.event == Event::BeforeTool);
            let exposed = hook.exposed.get().cloned().unwrap_or_default();
            let tool = root.map(|root| (root, exposed.destroys));
            let copy_aside = |root: &Path| {
                let (root, due) = (root.to_owned(), due + (due - hook.started) / COPYING_DIVISOR);
                deadline::in_time(due, move || Ok(exposed.copy_aside(&root))).ok().flatten()
            };
            let command = tools::command(&hook.payload);
            let command = command.as_deref();
            let caller = words::Caller { name: &Agent::ANONYMOUS, command, gist: None, root: None };
            let mut answer = failure::answer(&fault, tool, copy_aside, &caller);
            if !hook.host.profile().tells_user && matches!(hook.event, Event::Start | Event::Prompt)
            {
                answer.for_model.push(words::pass_on(&fault.detail));
            }
            answer
        })
    }

    fn open(&self, root: &Path) -> Result<Workspace> {
        self.open_other(&Other::whole(root))
    }

    fn open_other(&self, place: &Other) -> Result<Workspace> {
        let builder = place.builder(&self.options.store)?;
        let engine = builder.open(Identity::passing(self.options.agent.as_deref())?)?;
        let host_identity = self.payload.agent(self.host);
        let engine = match self.host {
            // Its sessions share one daemon, and with it the environment of the first.
            Host::Codex => ops::as_separate_host_agent(&engine, host_identity),
            _ => ops::as_host_agent(&engine, host_identity),
        };
        let settings = Settings {
            host: self.host.profile(),
            cwd: Some(self.payload.cwd()),
            ..builder.config.for_hooks()
        };
        Ok(Workspace { root: place.root.clone(), engine, settings })
    }

    fn handle(&self) -> Result<Answer> {
        if let Some(root) = self.places.removed() {
            let said = matches!(self.event, Event::Prompt | Event::AfterTool)
                .then(|| words::root_removed(root));
            return Ok(Answer { for_model: said.into_iter().collect(), ..Answer::default() });
        }
        if matches!(self.event, Event::BeforeTool | Event::AfterTool) {
            return self.tool();
        }
        let answer = self.places.own.as_ref().map(|root| self.event_in(&self.open(root)?));
        for root in places::of_memory().take_while(|_| self.event == Event::Ended) {
            self.event_in(&self.open(&root)?)?;
        }
        answer.unwrap_or_else(|| Ok(Answer::default()))
    }

    fn event_in(&self, Workspace { engine, settings, .. }: &Workspace) -> Result<Answer> {
        let mut hooks = Hooks::open(engine, settings, Some(self.started))?;
        let is_heard = match self.event {
            Event::Prompt => settings.host.hears_at_prompt,
            event => matches!(event, Event::Start | Event::CallsEnded),
        };
        (!is_heard).then(|| hooks.keep_quiet());
        match self.event {
            Event::Start => hooks.prompt(&[], true)?,
            Event::Prompt => {
                hooks.prompt(&tools::attached(self.host, &self.payload), false)?;
                hooks.turn_began(|| secrets::title(self.payload.prompt.as_deref()?))?;
            }
            Event::CallsEnded => hooks.calls_ended(&self.payload.call_ids())?,
            Event::ApprovalAsked => hooks.approval_asked(),
            Event::TurnEnded => hooks.turn_ended()?,
            Event::Ended => hooks.session_ended()?,
            Event::BeforeTool | Event::AfterTool => {}
        }
        let mut answer = in_words(&hooks.tell()?, &Agent::new(&engine.name()));
        if let Some(gap) = self.gap_of_old_host() {
            answer.for_user.push(format!("writefence: {gap}"));
            answer.for_model.push(words::pass_on(&gap));
        }
        Ok(if is_heard { self.with_messages(engine, answer) } else { answer })
    }

    /// Only Codex lets a hook find out its version.
    fn gap_of_old_host(&self) -> Option<String> {
        let is_start = self.event == Event::Start && self.payload.agent_id.is_none();
        let transcript = self.payload.transcript_path.as_ref();
        let transcript = transcript.filter(|_| is_start && self.host == Host::Codex)?;
        self.host.too_old(Version::in_codex_transcript(transcript)?)
    }

    fn tool(&self) -> Result<Answer> {
        let (host, payload, is_before) =
            (self.host, &self.payload, self.event == Event::BeforeTool);
        let effects = match tools::effects(host, payload, is_before) {
            Err(_) if self.places.own.is_none() => None,
            Err(fault) if !is_before && !host.profile().tells_user => {
                return Ok(Answer {
                    for_model: vec![words::pass_on(&fault.detail)],
                    ..Answer::default()
                });
            }
            // The user has heard of it from the first hook.
            Err(_) if !is_before => None,
            effects => effects?,
        };
        if effects.is_none() && !(is_before && tools::mcp_tool(payload).is_some()) {
            return Ok(Answer::default());
        }
        if let Some((root, effects)) = self.places.own.as_ref().zip(effects.as_ref()) {
            _ = self.exposed.set(Exposed::of(root, effects));
        }
        let own = self.places.own.as_deref().map(|root| self.open(root)).transpose()?;
        let engine = own.as_ref().map(|own| &own.engine);
        engine.filter(|_| is_before).inspect(|engine| self.leave_links(engine, effects.as_ref()));
        let Some(effects) = effects else {
            return Ok(own
                .and_then(|own| self.misdirected_call(&own))
                .map(Answer::deny)
                .unwrap_or_default());
        };
        let shares = engine.is_some_and(|engine| !engine.shared_paths().patterns().is_empty());
        let is_harmless = effects.writes.is_empty() && effects.git.is_empty() && !shares;
        if is_before && is_harmless && tools::command(payload).is_none() {
            return Ok(Answer::default());
        }
        let mut answer = Answer::default();
        for other in self.places.others(engine, &effects, &payload.cwd()) {
            let root = &other.root;
            let within = places::seen_from(root, &effects, &payload.cwd());
            let mut there = self.tool_in(&self.open_other(&other)?, &within)?;
            if let Some(reason) = &there.denial {
                return Ok(Answer::deny(format!("{reason}\n{}", words::elsewhere(root))));
            }
            there.for_model.extend((!there.for_model.is_empty()).then(|| words::elsewhere(root)));
            answer.extend(there);
        }
        let Some(own) = own else { return Ok(answer) };
        answer.extend(self.tool_in(&own, &effects)?);
        let is_heard = !is_before && tools::has_room_for_note(host, payload);
        Ok(if is_heard { self.with_messages(&own.engine, answer) } else { answer })
    }

    fn leave_links(&self, engine: &Engine, effects: Option<&Effects>) {
        let (host, payload) = (self.host, &self.payload);
        let links = Links::new(engine, host, payload.agent(host), self.options.agent.clone());
        if let Some(tool) = tools::mcp_tool(payload) {
            let call_id = payload.tool_use_id.as_deref().unwrap_or_default();
            links.for_mcp_call(call_id, tool, &payload.tool_input);
        } else if let Some(effects) = effects.filter(|_| tools::command(payload).is_some()) {
            links.for_shell(payload.conversation(host), &effects.own_commands);
        }
    }

    /// The call as far as it concerns one workspace.
    fn tool_in(&self, workspace: &Workspace, effects: &Effects) -> Result<Answer> {
        let (Workspace { root, engine, settings }, payload) = (workspace, &self.payload);
        let (command, text) = (tools::command(payload), tools::typed_text(payload));
        let call = ToolCall {
            call_id: payload.call_id(),
            delivery: payload.delivery(),
            is_shell: command.is_some(),
            may_go_unreported: command.is_some() && self.host == Host::Codex,
            is_consented: false,
            text: &text,
            effects,
        };
        let (mut hooks, me) =
            (Hooks::open(engine, settings, Some(self.started))?, Agent::new(&engine.name()));
        if self.event == Event::AfterTool {
            (!tools::has_room_for_note(self.host, payload)).then(|| hooks.keep_quiet());
            hooks.after_tool(&call, &tools::result(self.host, payload))?;
            return Ok(in_words(&hooks.tell()?, &me));
        }
        let stopped = hooks.before_tool(&call)?;
        let mut answer = in_words(&hooks.warnings(), &me);
        let (command, root) = (command.as_deref(), Some(&**root).filter(|it| *it != payload.cwd()));
        let caller = words::Caller { name: &me, command, gist: effects.gist.as_deref(), root };
        stopped.iter().for_each(|stopped| answer.extend(denial(stopped, &caller)));
        Ok(answer)
    }

    /// An agent that has moved to another worktree means that one by a relative path, but its
    /// server would take it for its own.
    fn misdirected_call(&self, Workspace { root, engine, .. }: &Workspace) -> Option<String> {
        let paths = tools::paths_for_our_server(&self.payload)?;
        let path = paths.iter().find(|path| path.is_relative() && !engine.is_shared(path))?;
        let there = self.places.other(Some(engine), &self.payload.cwd().join(path))?;
        Some(words::wrong_tree(path, root, &there.root))
    }

    /// A message is delivered once, so only as many are taken as the model will be shown.
    fn with_messages(&self, engine: &Engine, mut answer: Answer) -> Answer {
        let room = self.host.profile().note;
        let most = words::messages_that_fit(&answer.for_model, room);
        // If the store is busy, they come with the next hook.
        if let Ok(page) = Room(&engine.deferring_notices()).deliver(most) {
            answer.for_model.extend(words::messages(&page, room));
        }
        answer
    }
}

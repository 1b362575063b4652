//! `writefence discard`: the one way to have a command remove work that hooks protect.
//!
//! It does around its command what the two hooks would, with the user's consent as evidence.

use std::path::{Path, PathBuf};

use engine::api::{Reason, Refusal, Result};
use engine::quoting::shell_word;
use engine::{Engine, random};
use hooks::effects::Effects;
use hooks::handler::{Hooks, Settings, ToolCall, ToolResult};
use hooks::{shell, tools, words};
use protocol::{Agent, ToolCallId};

use super::answer::Answer;
use super::places::{self, Other, Places};
use super::{denial, in_words};
use crate::builder::{StoreChoice, WorkspaceBuilder};

/// One workspace that the command concerns.
struct Part {
    opened: Result<(Engine, Settings)>,
    effects: Effects,
    /// Unless it is the caller's own.
    root: Option<PathBuf>,
}

type Step<'a> = &'a dyn Fn(&mut Hooks<'_>, &ToolCall<'_>, &Agent) -> Result<Answer>;

/// Gives what `run` does, and what there is to say. A workspace that cannot be opened or saved
/// does not keep the command from running, since this is also the way to remove a broken one.
pub fn discard<T>(
    (workspace, store): (Result<(Engine, WorkspaceBuilder)>, &StoreChoice),
    (command, cwd): (&[String], &Path),
    run: impl FnOnce() -> Result<T>,
) -> Result<(T, Vec<String>)> {
    let quote = |word: &String| {
        if word.starts_with('-') {
            format!("'{}'", word.replace('\'', r"'\''"))
        } else {
            shell_word(word)
        }
    };
    let text = command.iter().map(quote).collect::<Vec<_>>().join(" ");
    // Only a store that is there already is seen to be among what the command removes.
    _ = workspace.as_ref().map(|(engine, _)| engine.query(|_| Ok(())));
    let parts = parts(workspace, store, tools::without_links(shell::effects(&text, cwd)), cwd);
    let (call_id, delivery) = (ToolCallId(random()), random());
    let take = |part: &Part, step: Step<'_>| {
        let (text, effects) = (&*text, &part.effects);
        let (is_shell, may_go_unreported, is_consented) = (true, false, true);
        let call = ToolCall {
            call_id,
            delivery,
            is_shell,
            may_go_unreported,
            is_consented,
            text,
            effects,
        };
        let answer = part.opened.as_ref().map_err(Refusal::clone).and_then(|(engine, settings)| {
            step(&mut Hooks::open(engine, settings, None)?, &call, &Agent::new(&engine.name()))
        });
        answer.unwrap_or_else(|fault| Answer {
            for_user: vec![words::failed_open(&fault, &[])],
            ..Answer::default()
        })
    };
    let mut answer = Answer::default();
    for part in &parts {
        answer.extend(take(part, &|hooks, call, me| {
            let (gist, root) = (call.effects.gist.as_deref(), part.root.as_deref());
            let caller = words::Caller { name: me, command: None, gist, root };
            let stopped = hooks.before_tool(call)?;
            Ok(stopped.map_or_else(|| in_words(&hooks.warnings(), me), |it| denial(&it, &caller)))
        }));
        if let Some(reason) = answer.denial {
            let reason = reason.split_once('\n').map_or(&*reason, |(_, rest)| rest);
            let reason = reason.trim_start_matches("not_allowed: ");
            return Err(Refusal::new(Reason::NotAllowed, reason));
        }
    }
    let ran = run();
    for part in parts.iter().filter(|it| it.root.as_ref().is_none_or(|root| root.exists())) {
        let mut there = take(part, &|hooks, call, me| {
            hooks.after_tool(call, &ToolResult::default())?;
            Ok(in_words(&hooks.tell()?, me))
        });
        let root = part.root.as_deref().filter(|_| !there.for_model.is_empty());
        there.for_model.extend(root.map(words::elsewhere));
        answer.extend(there);
    }
    answer.for_user.dedup();
    answer.for_user.retain(|line| !line.starts_with("writefence: ") || answer.for_model.is_empty());
    Ok((ran?, [answer.for_model, answer.for_user].concat()))
}

/// The caller's own comes last.
fn parts(
    workspace: Result<(Engine, WorkspaceBuilder)>,
    store: &StoreChoice,
    effects: Effects,
    cwd: &Path,
) -> Vec<Part> {
    let mut parts = Vec::new();
    if let Ok((engine, builder)) = &workspace {
        let open = |other: &Other| {
            let builder = other.builder(store)?;
            Ok((builder.open_as(engine)?, builder.config.for_hooks()))
        };
        let places = Places::of_command(Some(builder.root().into()), cwd);
        for other in places.others(Some(engine), &effects, cwd) {
            let effects = places::seen_from(&other.root, &effects, cwd);
            parts.push(Part { opened: open(&other), effects, root: Some(other.root) });
        }
    }
    let opened = workspace.map(|(engine, builder)| (engine, builder.config.for_hooks()));
    parts.push(Part { opened, effects, root: None });
    parts
}

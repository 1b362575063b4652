//! `writefence discard`: the one way to have a command remove work that hooks protect.
//!
//! It does around its command what the two hooks would, with the user's consent as evidence.

use std::path::Path;

use engine::api::{Reason, Refusal, Result};
use engine::quoting::shell_word;
use engine::{Engine, random};
use hooks::handler::{Hooks, ToolCall, ToolResult};
use hooks::{shell, tools, words};
use protocol::{Agent, ToolCallId};

use super::answer::Answer;
use super::{denial, in_words};
use crate::config::Config;

/// Gives what `run` does, and what there is to say. A workspace that cannot be opened or saved
/// does not keep the command from running, since this is also the way to remove a broken one.
pub fn discard<T>(
    workspace: Result<(Engine, Config)>,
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
    let effects = tools::without_links(shell::effects(&text, cwd));
    let call = ToolCall {
        call_id: ToolCallId(random()),
        delivery: random(),
        is_shell: true,
        may_go_unreported: false,
        is_consented: true,
        text: &text,
        effects: &effects,
    };
    let step = |step: &dyn Fn(&mut Hooks<'_>, &Agent) -> Result<Answer>| {
        let (engine, config) = workspace.as_ref().map_err(Refusal::clone)?;
        step(&mut Hooks::open(engine, &config.for_hooks(), None)?, &Agent::new(&engine.name()))
    };
    let unsaved =
        |fault: Refusal| Answer { for_user: vec![words::failed_open(&fault)], ..Answer::default() };
    let before = step(&|hooks, me| {
        let caller =
            words::Caller { name: me, command: None, gist: effects.gist.as_deref(), root: None };
        let stopped = hooks.before_tool(&call)?;
        Ok(stopped.map_or_else(|| in_words(&hooks.warnings(), me), |it| denial(&it, &caller)))
    });
    let mut answer = before.unwrap_or_else(unsaved);
    if let Some(reason) = answer.denial {
        let reason = reason.split_once('\n').map_or(&*reason, |(_, rest)| rest);
        return Err(Refusal::new(Reason::NotAllowed, reason.trim_start_matches("not_allowed: ")));
    }
    let ran = run();
    let after = step(&|hooks, me| {
        hooks.after_tool(&call, &ToolResult::default())?;
        Ok(in_words(&hooks.tell()?, me))
    });
    answer.extend(after.unwrap_or_else(unsaved));
    answer.for_user.dedup();
    answer.for_user.retain(|line| !line.starts_with("writefence: ") || answer.for_model.is_empty());
    Ok((ran?, [answer.for_model, answer.for_user].concat()))
}

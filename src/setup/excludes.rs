//! The marked block in git's `info/exclude` that keeps the files of `init --local` out of sight.

use std::collections::BTreeSet;

use backend::local::roots;
use engine::api::Result;

use super::git::{allow_repository, around_block, ask_git};
use super::not_text;
use super::plan::Plan;

const BEGIN: &str = "# >>> writefence: the files of `init --local`\n";

pub fn is_tracked(plan: &Plan, name: &str) -> bool {
    ask_git(plan.root(), &["ls-files", "--error-unmatch", "--", name]).is_some()
}

pub fn other_worktrees(plan: &Plan) -> Vec<Plan> {
    let roots = roots::main_worktree(plan.root()).into_iter();
    let roots = roots.chain(roots::linked_worktrees(plan.root()));
    roots.filter(|root| root != plan.root()).map(|root| Plan::new(&root)).collect()
}

/// Adds the files that are to be `hidden`, and drops the `shown` ones and those without us.
pub fn update(plan: &mut Plan, hidden: &[String], shown: &[String]) -> Result<()> {
    let Some(common) = allow_repository(plan) else { return Ok(()) };
    let prefix = ask_git(plan.root(), &["rev-parse", "--show-prefix"]).unwrap_or_default();
    let escaped = |c: char| if "*?[\\ #!".contains(c) { format!("\\{c}") } else { c.into() };
    let prefix = format!("/{}", prefix.to_string_lossy().chars().map(escaped).collect::<String>());
    let name = common.join("info/exclude").to_string_lossy().into_owned();
    if hidden.is_empty() && !plan.mentions_us(&name) {
        return Ok(());
    }
    let bytes = plan.read(&name)?.unwrap_or_default();
    let text = str::from_utf8(&bytes).map_err(|_| not_text(&name, &bytes))?;
    let [above, block, below] = around_block(&name, text, BEGIN)?.unwrap_or([text, "", ""]);
    let mut lines: BTreeSet<String> = block.lines().map(Into::into).collect();
    lines.extend(hidden.iter().map(|file| format!("{prefix}{file}")));
    // All worktrees have these lines in common.
    let mut others = other_worktrees(plan);
    lines.retain(|line| {
        let is_wanted = |file: &str| {
            let is_in = |plan: &mut Plan| {
                plan.mentions_us(file) || (file.contains(super::program::NAME) && plan.has(file))
            };
            let is_ours = is_in(plan) || others.iter_mut().any(is_in);
            is_ours && !shown.iter().any(|it| it == file)
        };
        line.strip_prefix(&prefix).is_none_or(is_wanted)
    });
    let line_end = if above.is_empty() || above.ends_with('\n') { "" } else { "\n" };
    let lines: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    match [above, &lines, below] {
        ["", "", ""] => plan.discard(&name, Vec::new()),
        [_, "", _] => plan.write(&name, [above, below].concat().into()),
        _ => plan
            .write(&name, [above, line_end, BEGIN, &lines, super::git::END, below].concat().into()),
    }
}

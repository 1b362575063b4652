//! Git among peers: why a command was stopped, and what has happened to an agent's work.

use std::collections::BTreeMap;

use engine::quoting::{sentence, shell_word};
use protocol::{Agent, GitAct};

use super::{Caller, list, short};
use crate::handler::{GitDenial, GitNews};

const LIST_CHARS: usize = 400;
const COMMIT_OWN: &str = "writefence changes commit -m MESSAGE";

fn name(agent: &Agent) -> String {
    if [Agent::OUTSIDE, Agent::ANONYMOUS].contains(agent) {
        "a person".into()
    } else {
        agent.to_string()
    }
}

/// Each thing once, with all its owners.
fn owned(all: &[(String, Agent)], chars: usize) -> String {
    let mut owners: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    all.iter().for_each(|(thing, owner)| owners.entry(thing).or_default().push(name(owner)));
    list(
        &Vec::from_iter(
            owners.iter().map(|(it, owners)| format!("{} (by {})", short(it), owners.join(", "))),
        ),
        chars,
    )
}

pub fn swept(files: &[(String, Agent)], chars: usize) -> String {
    format!("others' work: {}", owned(files, chars))
}

pub fn denial(denial: &GitDenial, caller: &Caller<'_>) -> String {
    let GitDenial { act, at_stake, own, target } = denial;
    let (things, (thing, owner)) = (owned(at_stake, LIST_CHARS), &at_stake[0]);
    let (owner, first_own) = (name(owner), own.first().map(|it| shell_word(it)));
    let in_worktree = |option: &str, branch: &str| {
        format!("git worktree add ../{} {option}{branch}", branch.replace('/', "-"))
    };
    let (what, next) = match act {
        GitAct::Commit | GitAct::Stage => {
            let verb = if *act == GitAct::Commit { "commit" } else { "stage" };
            let own = caller.words(own.iter().map(String::as_str));
            let staging = (*act == GitAct::Stage && !own.is_empty())
                .then(|| format!(" To stage only your own files: git add -- {own}"));
            (
                format!("This would {verb} the unfinished work of another agent: {things}."),
                format!(
                    "This commits your own lines alone, also in files that you share: {COMMIT_OWN}{}",
                    staging.map(|it| format!("\n{}", it.trim())).unwrap_or_default()
                ),
            )
        }
        GitAct::Unstage => (
            format!("This would unstage what another agent is about to commit: {things}."),
            format!(
                "Leave the index. This commits your own lines alone, whatever is staged: {COMMIT_OWN}"
            ),
        ),
        GitAct::Autostash => (
            format!("--autostash would move the unfinished work of another agent: {things}."),
            "Merge instead, without it. Git does so beside changes in other files.".into(),
        ),
        GitAct::Rewrite => (
            format!("This would rewrite or drop the commit of another agent at work: {things}."),
            format!(
                "Add to the history instead: with `{COMMIT_OWN}`, `git revert` or `git merge`."
            ),
        ),
        GitAct::Switch => {
            let target = target.as_ref().filter(|(it, _)| it != "-" && !it.contains('\0'));
            let branch = target.map_or("BRANCH".into(), |(it, _)| shell_word(it));
            let option = if target.is_some_and(|(_, is_new)| *is_new) { "-b " } else { "" };
            (
                format!(
                    "{owner} works on branch {thing} in this checkout, and this would switch it for both of you."
                ),
                format!("Work in a worktree of your own: {}", in_worktree(option, &branch)),
            )
        }
        GitAct::CommitOnBranch => {
            let from = first_own.unwrap_or_default();
            (
                format!(
                    "This checkout has been switched from {from} to {thing}, where {owner} works. Your commit would go there."
                ),
                format!(
                    "Give your branch a worktree: {}\n\
                     Then, in a second call, take your work there: writefence changes diff | git -C ../{} apply && writefence changes undo\n\
                     If it does belong on {thing}, say so first: git switch {}",
                    in_worktree("", &from),
                    from.replace('/', "-"),
                    shell_word(thing)
                ),
            )
        }
        GitAct::TakeStash | GitAct::TakeNewestStash => (
            format!("All worktrees share one stash, and this would take {things}."),
            first_own.map_or("None of its entries is yours, so leave it.".into(), |own| {
                format!("Name your own entry, as in: git stash pop {own}")
            }),
        ),
        GitAct::CoverStash => (
            format!(
                "A running command of {owner} is about to pop the stash that all worktrees share, and would get your entry."
            ),
            "Wait for it to end, or commit your work for now.".into(),
        ),
        GitAct::RemoveWorktree => (
            format!("{owner} is at work in the worktree {thing}."),
            "Leave it until that agent has ended.".into(),
        ),
        GitAct::WriteElsewhere => (
            format!("You work in a worktree, and {thing} is in another checkout."),
            format!("Write to your own copy: {}", first_own.unwrap_or_default()),
        ),
    };
    let way = caller.way_through("COMMAND");
    let lines = [
        format!("peer_work: {what}"),
        format!("next: {next}"),
        format!("Only if the user wants just what this does, run: {way}"),
    ];
    lines.join("\n").lines().map(sentence).collect::<Vec<_>>().join("\n")
}

pub fn news(news: &GitNews, chars: usize) -> String {
    let place = |branch: &Option<String>| {
        branch.as_ref().map_or("a detached HEAD".into(), |it| format!("branch {it}"))
    };
    sentence(&match news {
        GitNews::Committed { commit, by, files } => {
            let files = list(&Vec::from_iter(files.iter().map(|it| short(it))), chars);
            format!(
                "Commit {commit}, by {}, has taken in your work in {files}. The files are as you left them.",
                name(by)
            )
        }
        GitNews::TookAlong { commit, files } => {
            format!("Your commit {commit} also has {}.", swept(files, chars))
        }
        GitNews::Switched { from, to, by } => {
            let (from, to) = (place(from), place(to));
            format!(
                "This checkout was switched from {from} to {to} by {}. What you have committed stays on {from}, and new commits would go to {to}.",
                name(by)
            )
        }
        GitNews::Abandoned { commits } => format!(
            "Someone has rewritten or dropped your commit {0}, which is on no branch now. Only if its changes are missing, and that was not meant: git cherry-pick {0}",
            commits.iter().take(chars / 16).cloned().collect::<Vec<_>>().join(" ")
        ),
        GitNews::StashTaken { commit } => {
            format!(
                "Someone has popped or dropped your entry in the stash. To get it here: git stash apply {commit}"
            )
        }
        GitNews::WorktreeRemoved { root } => {
            format!(
                "The worktree {} was removed with your uncommitted work. `writefence changes diff --by` with your name gives that as a patch.",
                short(root)
            )
        }
    })
}

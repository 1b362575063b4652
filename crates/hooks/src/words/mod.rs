//! What hooks say. It is for a model in a hurry, which has only its host's own tools: what
//! happened, who did it, the lines at stake, and the one next step.

mod denials;
mod git;
mod messages;
mod reports;
mod warnings;

use std::path::Path;

use engine::quoting::{clipped, escaped, names, sentence};
use protocol::Agent;

use crate::handler::Author;
use crate::hosts::Profile;

pub use denials::{Caller, stopped, wrong_tree};
pub use git::swept;
pub use messages::{messages, messages_that_fit};
pub use reports::reports;
pub use warnings::{failed_open, for_user, pass_on};

/// Of one answer, apart from the diff of a denial and from other agents' messages.
const ANSWER_CHARS: usize = 2000;
const NAMES_SHOWN: usize = 3;
const PATH_CHARS: usize = 120;
const LINE_CHARS: usize = 80;
const PURPOSE_CHARS: usize = 200;

fn authors(authors: &[Author]) -> String {
    let named = |Author { agent, command }: &Author| match command {
        _ if *agent == Agent::OUTSIDE => "a person or another program".into(),
        Some(command) => format!("{agent} with `{command}`"),
        None => agent.to_string(),
    };
    match authors {
        [] => "someone else".into(),
        _ => names(&authors.iter().map(named).collect::<Vec<_>>(), NAMES_SHOWN),
    }
}

/// As many of the items as fit in `chars`, and at least one.
fn list(items: &[String], chars: usize) -> String {
    let mut used = 0;
    let fit = items.iter().take_while(|item| {
        used += item.chars().count() + 2;
        used <= chars
    });
    names(items, fit.count().max(1))
}

fn short(path: &str) -> String {
    clipped(path, PATH_CHARS).into()
}

/// A line of a file, marked off as such.
fn quoted_line(mark: &str, line: &str) -> String {
    format!("{mark}{}", clipped(&escaped(line, &['\t']), LINE_CHARS))
}

/// Follows what is said of another workspace than the agent's own.
pub fn elsewhere(root: &Path) -> String {
    sentence(&format!("Those paths, and any commands for them, start from {}.", root.display()))
}

pub fn root_removed(root: &Path) -> String {
    sentence(&format!(
        "{} has been removed. If it was a worktree, `writefence changes` in the main one still has your uncommitted work.",
        root.display()
    ))
}

/// A hook's note to the model.
pub fn context(lines: &[String], host: &Profile) -> String {
    let mut note = format!("writefence: {}", lines.join("\n"));
    if host.escapes_markup
        && note.lines().any(|line| line.trim_start_matches("> ").contains(['<', '>']))
    {
        note += "\nIn this note, &lt; and &gt; stand for the less-than and greater-than signs.";
    }
    match host.note.prefix(&note) {
        fits if fits.len() < note.len() => format!("{fits}…"),
        _ => note,
    }
}

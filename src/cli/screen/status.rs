//! Who is here, who holds what, and each agent's state.

use anstyle::Style;
use engine::api::{AgentStatus, FileStatus, Held, Status};
use engine::quoting;
use jiff::{SignedDuration, Timestamp};

use super::table::{Cell, Columns, cell, plain};
use super::{BAD, FAINT, GOOD, NAME, NOTABLE, STRONG, Screen};

impl Screen {
    pub(super) fn status(&mut self, status: &Status) {
        let or_none = |words: String| if words.is_empty() { "none".into() } else { words };
        let facts = [
            ("me", status.me.clone()),
            ("running", or_none(status.agents.join(", "))),
            ("store", status.store.clone().unwrap_or_default()),
            ("shared", status.shared.join(", ")),
            ("checkpoints", status.checkpoints.join(", ")),
            ("claims", if status.claims.is_empty() { "none".into() } else { String::new() }),
        ];
        let facts = facts.into_iter().filter(|(_, words)| !words.is_empty());
        let facts: Vec<_> = facts.map(|(name, words)| [cell(FAINT, name), plain(words)]).collect();
        Columns([0; 2]).print(&facts, self);
        if status.activity.iter().any(|it| it.last_active.is_some()) {
            self.line(Style::new(), "");
            let headings = ["AGENT", "HOST", "WORKTREE", "BRANCH", "ACTIVE", "TITLE"];
            self.table(headings, status.activity.iter().map(agent));
        }
        if !status.claims.is_empty() {
            self.line(Style::new(), "");
            self.table(["CLAIM", "HOLDER", "LEFT", "PURPOSE"], status.claims.iter().map(claim));
        }
        if !status.files.is_empty() {
            self.line(Style::new(), "");
            self.table(["FILE", "VERSION", "AGENT", "STATE"], status.files.iter().flat_map(file));
        }
    }
}

fn agent(agent: &AgentStatus) -> [Cell; 6] {
    let known = |words: &Option<String>| plain(words.as_deref().unwrap_or_default());
    let last = agent.last_active.as_ref().and_then(|it| it.parse::<Timestamp>().ok());
    let active = last.map(|last| match Timestamp::now().duration_since(last).as_mins() {
        ..=0 => "now".into(),
        minutes => format!("{minutes} min ago"),
    });
    let active = active.map(|it: String| if agent.idle { it + ", idle" } else { it });
    let title = agent.title.as_deref().map(quoting::quoted);
    [
        cell(NAME, &agent.name),
        known(&agent.host),
        known(&agent.worktree),
        known(&agent.branch),
        known(&active),
        known(&title),
    ]
}

fn claim(Held { path, holder, .. }: &Held) -> [Cell; 4] {
    let left = SignedDuration::from_secs(holder.expires_in_seconds.try_into().unwrap_or(i64::MAX));
    let who = match &holder.offered_by {
        Some(giver) => format!("{}, offered by {giver}", holder.held_by),
        None => holder.held_by.clone(),
    };
    let purpose = holder.purpose.as_deref().map(quoting::quoted).unwrap_or_default();
    [cell(STRONG, path), cell(NAME, who), plain(format!("{left:#}")), plain(purpose)]
}

/// Every row names its file, for `grep`.
fn file(file: &FileStatus) -> Vec<[Cell; 4]> {
    let version = if file.exists { file.version.to_string() } else { "missing".into() };
    let version = if file.shared { format!("{version}, in all checkouts") } else { version };
    let row = |agent: &str, state: &str| {
        [cell(STRONG, &file.path), plain(&version), cell(NAME, agent), cell(style_of(state), state)]
    };
    if file.states.is_empty() {
        return vec![row("", "")];
    }
    file.states.iter().map(|(agent, state)| row(agent, state)).collect()
}

fn style_of(state: &str) -> Style {
    match state {
        "shared" => GOOD,
        "invalid" => BAD,
        _ => NOTABLE,
    }
}

//! The shell command that a host runs as a hook.
//!
//! `writefence hook` always succeeds, so what follows `||` runs only if the program is missing, too
//! old for the host, or killed. It reads the same in sh, zsh and fish, any of which may run it.

use hooks::hosts::Host;

use super::events::Event;
use super::hosts::COPILOT_HOOKS;
use super::program::{NAME, Program, shell_quoted};
use crate::hook::{self, Scope};

const MISSING: &str = "writefence is missing from the PATH or too old, so files are not guarded \
    against other agents. To install it, run in a clone of writefence: cargo install --locked --path .";

const CLOSED: &str = "writefence could not check this call, and fail_closed is set: it is not \
    installed. Ask the user to install it.";

/// It ends the hook unless the project, or its main worktree, has `fail_closed`. That file may be in UTF-16.
const UNLESS_CLOSED: &str = r#"until [ -e writefence.toml -o -e .git -o . -ef .. ]; do cd .. || break; done; { cat writefence.toml || cat "$(git rev-parse --git-common-dir)/../writefence.toml"; } 2>/dev/null | tr -d "\000" | grep -aq "^[^#]*fail_closed[^#]*=[^#]*true" || exec echo {}"#;

pub fn of(host: Host, scope: Scope, event: &Event, program: &Program) -> String {
    let mut call = format!("{} hook {}", program.shell_word(), host.name());
    if scope != Scope::Project {
        call += &format!(" --scope {}", scope.name());
    }
    let otherwise = match event {
        _ if event.is_start() => say_missing(host, event),
        _ if event.is_before_tool() => deny_if_closed(host),
        _ => "echo {}".into(),
    };
    format!("{call} || {otherwise}")
}

/// Status 2 denies on every host. Copilot CLI takes the reason only from standard output.
fn deny_if_closed(host: Host) -> String {
    let for_copilot = match host {
        Host::Claude | Host::Copilot => {
            r#"echo "{\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"$why\"}"; "#
        }
        _ => "",
    };
    let script =
        format!(r#"{UNLESS_CLOSED}; why="{CLOSED}"; {for_copilot}echo "$why" >&2; exit 2"#);
    format!("sh -c {}", shell_quoted(&script))
}

fn say_missing(host: Host, event: &Event) -> String {
    let say = |host| hook::warning(host, event.name, MISSING).lines().next().map(String::from);
    let answer = say(host).unwrap_or_default();
    if host != Host::Claude {
        return format!("echo {}", shell_quoted(&answer));
    }
    // Copilot CLI runs this too, and takes a message in another form.
    let copilots = say(Host::Copilot).unwrap_or_default();
    let both = format!("{},{}", answer.trim_end_matches('}'), copilots.trim_start_matches('{'));
    format!(r#"[ "$COPILOT_PROJECT_DIR" -a -e {COPILOT_HOOKS} ] || echo {}"#, shell_quoted(&both))
}

/// A command that some version of `init` could have written.
pub struct Ours {
    pub program: Program,
    pub scope: Scope,
    /// Without what runs in its place.
    pub call: String,
}

pub fn runs_us(host: Host, command: &str) -> bool {
    command
        .split_once(&format!(" hook {}", host.name()))
        .is_some_and(|(start, _)| start.contains(NAME))
}

pub fn parse(host: Host, command: &str) -> Option<Ours> {
    let command = match command.split_once(" >/dev/null || exit 1; exec ") {
        Some((check, call)) if check.starts_with("command -v ") => call,
        _ => command,
    };
    let (call, otherwise) = command.split_once(" || ").unwrap_or((command, "echo {}"));
    let is_fallback =
        ["echo '{", "sh -c 'until ", "[ \"$COPILOT_"].iter().any(|it| otherwise.starts_with(it));
    (otherwise == "echo {}" || (is_fallback && otherwise.contains(NAME))).then_some(())?;
    let (word, options) = call.rsplit_once(&format!(" hook {}", host.name()))?;
    let scope = match options {
        "" => Scope::Project,
        _ => clap::ValueEnum::from_str(options.strip_prefix(" --scope ")?, false).ok()?,
    };
    Some(Ours { program: Program::from_shell_word(word)?, scope, call: call.into() })
}

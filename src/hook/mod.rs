//! The hook front end: one event of a host on standard input, one answer on standard output.
//!
//! It always exits with 0, since hosts read other statuses differently.

mod answer;
mod deadline;
mod discard;
mod failure;
mod handling;
mod places;

use std::io::{self, Write};
use std::path::PathBuf;

use backend::local::roots;
use hooks::handler::{Stopped, Told};
use hooks::hosts::Host;
use hooks::payload::{Payload, Unreadable};
use hooks::words;
use protocol::Agent;

use crate::builder::StoreChoice;
use answer::Answer;
use handling::Hook;

pub use discard::discard;

/// Which of a host's settings a hook or a server is in.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Scope {
    #[default]
    Project,
    Local,
    User,
    Plugin,
}

impl Scope {
    /// Such a hook also runs in folders that are no project.
    pub fn is_for_every_project(self) -> bool {
        matches!(self, Self::User | Self::Plugin)
    }

    pub fn name(self) -> &'static str {
        ["project", "local", "user", "plugin"][self as usize]
    }
}

pub struct Options {
    /// Whose settings have the hook. Another host may be the one that runs it.
    pub host: Host,
    pub scope: Scope,
    pub root: Option<PathBuf>,
    pub agent: Option<String>,
    pub store: StoreChoice,
}

pub fn run(options: Options) -> ! {
    let (answer, host, event_name) = match Payload::read(io::stdin().lock()) {
        Ok(payload) => {
            let (host, name) =
                (options.host.really_calling(&payload), payload.hook_event_name.clone());
            let hook = Hook::new(options, host, payload);
            (hook.map(Hook::answer_in_time).unwrap_or_default(), host, name)
        }
        Err(Unreadable { fault, may_precede_tool }) => {
            let start = options.host.start_folder().or_else(|| std::env::current_dir().ok());
            let root = options.root.unwrap_or_else(|| roots::find_root(&start.unwrap_or_default()));
            let caller =
                words::Caller { name: &Agent::ANONYMOUS, command: None, gist: None, root: None };
            let tool = may_precede_tool.then_some((&root, false));
            (
                failure::answer(&fault, tool, |_| Some(Vec::new()), &caller),
                options.host,
                "PreToolUse".into(),
            )
        }
    };
    answer
        .for_user
        .iter()
        .filter(|_| answer.denial.is_none())
        .for_each(|it| _ = writeln!(io::stderr(), "{it}"));
    _ = writeln!(io::stdout(), "{}", answer.to_text(host.profile(), &event_name));
    std::process::exit(0)
}

/// What a hook would print to get `message` to the user.
pub fn warning(host: Host, event_name: &str, message: &str) -> String {
    let for_model = (!host.profile().tells_user).then(|| format!("Tell the user: {message}"));
    let answer = Answer {
        denial: None,
        for_model: for_model.into_iter().collect(),
        for_user: vec![message.into()],
    };
    answer.to_text(host.profile(), event_name)
}

/// The user hears of a denial that is not the agent's doing.
fn denial(stopped: &Stopped, caller: &words::Caller<'_>) -> Answer {
    let reason = words::stopped(stopped, caller);
    let for_user =
        matches!(stopped, Stopped::Doubt { destroys: false, .. } | Stopped::Uncopied { .. })
            .then(|| reason.clone());
    Answer { for_user: for_user.into_iter().collect(), ..Answer::deny(reason) }
}

fn in_words(told: &Told, me: &Agent) -> Answer {
    Answer {
        denial: None,
        for_model: words::reports(&told.reports, me),
        for_user: words::for_user(told),
    }
}

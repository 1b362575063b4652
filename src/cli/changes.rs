//! `changes` and `blame`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use engine::Identity;
use engine::api::Result;

use super::output::Output;
use super::settings::Settings;
use crate::builder::WorkspaceBuilder;
use crate::calls::flags::here;
use crate::calls::{Answer, ChangesAction, ChangesCall};
use crate::text;

#[derive(Args)]
pub struct ChangesArgs {
    #[command(subcommand)]
    command: Option<ChangesCommand>,
    /// Only these files and folders
    #[arg(value_parser = here)]
    paths: Vec<PathBuf>,
    /// The agent, with its subagents; the start of its name will do; repeat for more [default: everyone in the list, and else you]
    #[arg(long, global = true, value_name = "NAME")]
    by: Vec<String>,
}

#[derive(Subcommand)]
enum ChangesCommand {
    /// Print one agent's work as a patch
    Diff {
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
    },
    /// Make a git commit of one agent's lines alone
    Commit {
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
        /// The message; repeat for more paragraphs
        #[arg(short, long, required = true, allow_hyphen_values = true)]
        message: Vec<String>,
        /// Also take what another agent's command may have written
        #[arg(long)]
        uncertain: bool,
    },
    /// Take back one agent's uncommitted work, and keep everyone else's
    Undo {
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
        /// Only its last turn
        #[arg(long, group = "extent")]
        turn: bool,
        /// Only from this time on, such as 20m, 14:30 or 2026-03-01T14:30:00Z
        #[arg(long, group = "extent", value_name = "TIME")]
        since: Option<String>,
        /// Only this event of the history, which may be an undo
        #[arg(long, group = "extent", value_name = "ID")]
        event: Option<u64>,
        /// Show what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Also take what another agent's command may have written
        #[arg(long)]
        uncertain: bool,
    },
}

impl From<ChangesArgs> for ChangesCall {
    fn from(ChangesArgs { command, paths: first, by }: ChangesArgs) -> Self {
        let call = |action, paths: Vec<PathBuf>, uncertain| Self {
            action: Some(action),
            by: Some(by.join(",")).filter(|_| !by.is_empty()),
            paths: Some([first.clone(), paths].concat()),
            uncertain: Some(uncertain),
            ..Self::default()
        };
        match command {
            None => call(ChangesAction::List, Vec::new(), false),
            Some(ChangesCommand::Diff { paths }) => call(ChangesAction::Diff, paths, false),
            Some(ChangesCommand::Commit { paths, message, uncertain }) => Self {
                message: Some(message.join("\n\n")),
                ..call(ChangesAction::Commit, paths, uncertain)
            },
            Some(ChangesCommand::Undo { paths, turn, since, event, dry_run, uncertain }) => Self {
                turn: Some(turn),
                since,
                event,
                dry_run: Some(dry_run),
                ..call(ChangesAction::Undo, paths, uncertain)
            },
        }
    }
}

pub fn run(settings: &Settings, call: ChangesCall, output: Output) -> Result<ExitCode> {
    let engine = settings.open_in_shell(Identity::passing)?;
    let open = |root: &Path| WorkspaceBuilder::of(root, &settings.store)?.open_as(&engine);
    Ok(match call.run_with(&engine, Some(&open)) {
        // A patch may be in any encoding.
        Ok(Answer::Patch(patch)) if !output.json && !io::stdout().is_terminal() => {
            text::changes::preface(&patch).inspect(|note| output.aside(note));
            engine
                .take_notices()
                .iter()
                .for_each(|notice| output.aside(&text::notice_line(notice)));
            output.bytes(&patch.patch)
        }
        outcome => output.finish(&outcome, engine.take_notices()),
    })
}

pub fn blame(path: PathBuf) -> ChangesCall {
    ChangesCall {
        action: Some(ChangesAction::Blame),
        paths: Some(vec![path]),
        ..ChangesCall::default()
    }
}

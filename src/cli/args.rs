//! The command line's grammar. Its doc comments are the `--help` texts.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};
use engine::api::View;
use hooks::hosts::Host;

use super::settings::Settings;
use crate::calls::flags::{here, path_view, view};
use crate::calls::{self, PathView};
use crate::hook::Scope;
use crate::mcp::ToolsetName;

/// Stops agents, and the people beside them, from overwriting each other's work on shared files.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add the server and the hooks to this project's agent hosts
    Init(super::init::InitArgs),
    /// Check the whole store, and try out each host's server and hooks
    Doctor,
    /// Serve MCP on standard input and output
    Mcp {
        #[command(flatten)]
        args: McpArgs,
        /// Make no workspace of a folder that is no project; `init --user` sets this
        #[arg(long)]
        only_in_projects: bool,
    },
    /// Serve MCP over HTTP, for agents that have no checkout
    Serve(super::serve::ServeArgs),
    /// Serve a live page of who holds what and who changed what, with undo
    Ui(super::ui::UiArgs),
    /// Show a lost update, and how it is stopped, in a scratch folder
    Demo,
    /// Answer one event of a host on standard input; `init` sets this up
    Hook {
        /// A host, or git for the pre-commit check against other agents' work
        #[arg(value_parser = hook_host())]
        host: HookHost,
        /// The settings that the hook is in. One event that comes through several counts once
        #[arg(long, default_value = "project")]
        scope: Scope,
    },
    /// Hold a claim for as long as a command runs
    Run(RunArgs),
    /// Run a command that hooks have denied: save the work that it removes, and tell its authors
    Discard {
        /// The command; its exit status becomes ours
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// List who has which uncommitted work; show, commit or undo one agent's
    Changes(super::changes::ChangesArgs),
    /// List where worktrees will not merge with each other or with the default branch; exit with 3 if anywhere
    Conflicts,
    /// Show who wrote each line of a file
    Blame {
        #[arg(value_parser = here)]
        path: PathBuf,
    },
    #[command(flatten)]
    Call(Box<CallCommand>),
    /// Fill a workspace that has no history from an export
    Import { file: PathBuf },
    #[command(flatten)]
    Team(super::team::TeamCommand),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy)]
pub enum HookHost {
    Agents(Host),
    Git,
}

fn hook_host() -> impl TypedValueParser<Value = HookHost> {
    PossibleValuesParser::new(Host::ALL.map(Host::name).into_iter().chain(["git"]))
        .map(|name| Host::named(&name).map_or(HookHost::Git, HookHost::Agents))
}

#[derive(Args)]
pub struct RunArgs {
    /// A file or folder to hold; repeat for more
    #[arg(long = "claim", required = true, value_name = "PATH", value_parser = here)]
    pub paths: Vec<PathBuf>,
    /// Tell others what it is for [default: the command's name]
    #[arg(long, allow_hyphen_values = true)]
    pub purpose: Option<String>,
    /// How long the claim outlasts its last renewal, if this process is suspended [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub ttl_seconds: Option<f64>,
    /// Wait this long for another holder to finish
    #[arg(long, value_name = "SECONDS")]
    pub wait_seconds: Option<f64>,
    /// The command; its exit status becomes ours
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct McpArgs {
    /// The toolsets to offer, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "files")]
    pub tools: Vec<ToolsetName>,
    /// Add structuredContent to the answers of the files toolset
    #[arg(long)]
    pub structured: bool,
}

#[derive(Subcommand)]
pub enum CallCommand {
    /// Print files, each with the view to pass as --base
    Read(ReadArgs),
    /// Create or replace a file with standard input
    Commit(CommitArgs),
    /// Change parts of a file, merging with others' changes
    Edit(EditArgs),
    /// Read a file, pass it through a command and commit; again on a conflict
    Update(UpdateArgs),
    /// Change, delete or rename several files, all or none, from JSON on standard input
    ///
    /// The input is a list of changes. Each has "path", "base", and one of "content", "edits",
    /// "delete": true and "rename_to".
    Publish {
        /// Merge with changes made since each base
        #[arg(long)]
        merge: bool,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// Read a file after losing a claim, and take the claim again if it is free
    Reacquire(calls::ReacquireCall),
    /// Keep other writers out of files and folders; again to renew
    Claim(calls::ClaimCall),
    /// End your claims on these paths, or all of them
    Release {
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
        /// End other agents' claims too, and fence their holders
        #[arg(long)]
        force: bool,
    },
    /// Hand paths to another agent, or answer such an offer
    Transfer(calls::TransferCall),
    /// Succeed only if these views still hold
    Gate(calls::GateCall),
    /// Pin the current versions of files, or drop a snapshot
    Snapshot(calls::SnapshotCall),
    /// Put back an old version of a file, or a whole snapshot
    Restore(RestoreArgs),
    /// Wait until a file differs from its view, and print the change
    Wait(calls::WaitCall),
    /// Print each change to these files, or keep this checkout's shared files up to date
    Watch {
        /// [default: the shared files]
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
    },
    /// Show who is running and who holds what
    Status {
        /// Also show these files' versions, and each agent's state
        #[arg(value_parser = here)]
        paths: Vec<PathBuf>,
    },
    /// List what happened, newest first
    History {
        /// A file or a folder
        #[arg(value_parser = here)]
        path: Option<PathBuf>,
        /// Only what this agent and its subagents did; the start of its name will do
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
        /// At most this many events [default: 30]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Only events older than this one
        #[arg(long, value_name = "ID")]
        before: Option<u64>,
    },
    /// Show what changed between two versions of a file
    Diff {
        #[arg(value_parser = here)]
        path: PathBuf,
        /// The older version [default: the one before --to]
        #[arg(long, value_name = "VERSION")]
        from: Option<u64>,
        /// The newer version [default: the current one]
        #[arg(long, value_name = "VERSION")]
        to: Option<u64>,
    },
    /// Purge a file's history, pinned versions too; the file itself stays
    Forget {
        #[arg(value_parser = here)]
        path: PathBuf,
    },
    /// Remove what is past retention now, and shrink the store
    Gc,
    /// Write the whole store to a new file
    Export { file: PathBuf },
}

#[derive(Args)]
pub struct ReadArgs {
    #[arg(required = true, value_parser = here)]
    pub paths: Vec<PathBuf>,
    /// Print only what changed since this view, or the page after it
    #[arg(long, value_name = "VIEW", value_parser = view)]
    pub have: Option<View>,
    /// The same for one of several files; repeat for more
    #[arg(long = "view", value_name = "PATH=VIEW", value_parser = path_view)]
    pub views: Vec<PathView>,
    /// Start at this line, counted from 1
    #[arg(long, value_name = "LINE")]
    pub offset: Option<usize>,
    /// Print at most this many lines
    #[arg(long, value_name = "LINES")]
    pub limit: Option<usize>,
    /// Read an old version
    #[arg(long)]
    pub version: Option<u64>,
    /// Read the versions that this snapshot pins
    #[arg(long, value_name = "NAME")]
    pub snapshot: Option<String>,
    /// Print the exact bytes of one file, and its view to standard error
    #[arg(long, conflicts_with_all = ["have", "views", "offset", "limit", "json"])]
    pub raw: bool,
}

#[derive(Args, Clone)]
pub struct WriteArgs {
    /// Say why, for the history
    #[arg(long, allow_hyphen_values = true)]
    pub note: Option<String>,
    /// Lift partial_view, reverts_peer and invalid_content
    #[arg(long)]
    pub overwrite: bool,
    /// Write only if this other file is unchanged; repeat for more
    #[arg(long, value_name = "PATH=VIEW", value_parser = path_view)]
    pub depends_on: Vec<PathView>,
    /// A repeat of this id gives the first answer and writes nothing
    #[arg(long, value_name = "ID")]
    pub request_id: Option<String>,
}

#[derive(Args)]
pub struct CommitArgs {
    /// The file to write
    #[arg(value_parser = here)]
    pub path: PathBuf,
    /// The view that you read; without it, the file must not exist
    #[arg(long, value_name = "VIEW", value_parser = view)]
    pub base: Option<View>,
    /// Merge with changes made since the base
    #[arg(long)]
    pub merge: bool,
    /// Write the exact bytes, rather than keep the file's encoding and line ends
    #[arg(long)]
    pub raw: bool,
    #[command(flatten)]
    pub write: WriteArgs,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
pub struct EditArgs {
    /// The file to write
    #[arg(value_parser = here)]
    pub path: PathBuf,
    /// The view that you read; appends and new keys need none
    #[arg(long, value_name = "VIEW", value_parser = view)]
    pub base: Option<View>,
    /// Text that occurs once in the base; repeat with --new for more
    #[arg(long, group = "what", value_name = "TEXT", allow_hyphen_values = true)]
    pub old: Vec<String>,
    /// What replaces it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub new: Vec<String>,
    /// Lines to add at the end
    #[arg(long, group = "what", value_name = "TEXT", allow_hyphen_values = true)]
    pub append: Vec<String>,
    /// A JSON Pointer to set; repeat with --value for more
    #[arg(long, group = "what")]
    pub pointer: Vec<String>,
    /// Its value
    #[arg(long, value_name = "JSON", allow_hyphen_values = true, value_parser = json)]
    pub value: Vec<serde_json::Value>,
    /// A JSON Pointer to remove
    #[arg(long, group = "what", value_name = "POINTER")]
    pub remove: Vec<String>,
    /// A list of edits, as the MCP tool takes it
    #[arg(long, group = "what", value_name = "JSON", value_parser = json)]
    pub edits: Option<serde_json::Value>,
    /// Refuse, rather than merge, if the file changed since the base
    #[arg(long)]
    pub no_merge: bool,
    #[command(flatten)]
    pub write: WriteArgs,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// The file to write
    #[arg(value_parser = here)]
    pub path: PathBuf,
    /// Gets the file on its standard input, and prints the new one
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
    /// Say why, for the history
    #[arg(long, allow_hyphen_values = true)]
    pub note: Option<String>,
    /// Write even if it empties the file, or breaks JSON
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct RestoreArgs {
    /// The file to put back
    #[arg(required_unless_present = "snapshot", value_parser = here)]
    pub path: Option<PathBuf>,
    /// The version to put back
    #[arg(long)]
    pub version: Option<u64>,
    /// A current view of the file
    #[arg(long, value_name = "VIEW", value_parser = view)]
    pub base: Option<View>,
    /// The snapshot to put back
    #[arg(long, value_name = "NAME")]
    pub snapshot: Option<String>,
    /// A current view of one of its files; repeat for each that differs
    #[arg(long = "view", value_name = "PATH=VIEW", value_parser = path_view)]
    pub views: Vec<PathView>,
    #[command(flatten)]
    pub write: WriteArgs,
}

pub fn json(text: &str) -> serde_json::Result<serde_json::Value> {
    serde_json::from_str(text)
}

//! The grammar of the team commands. Its doc comments are the `--help` texts.

use clap::Subcommand;
use serde_json::Value;

use crate::calls::team::room;

#[derive(Subcommand)]
pub enum TeamCommand {
    /// Tell every agent something
    Say {
        /// The message
        text: String,
    },
    /// Send one agent a message or a task
    Send(room::Send),
    /// List the messages to the room, to you and from you, oldest first
    Inbox(room::Inbox),
    /// List everyone's unfinished tasks, newest first, or work on one
    Tasks {
        /// Finished ones too
        #[arg(long)]
        all: bool,
        /// At most this many [default: 50]
        #[arg(long, value_name = "N")]
        limit: Option<i64>,
        /// Only those older than this one
        #[arg(long, value_name = "ID")]
        before: Option<u64>,
        #[command(subcommand)]
        action: Option<TaskAction>,
    },
    /// List the shared documents, or read or replace one
    State {
        /// [default: default]
        #[arg(long, global = true, value_name = "NAME")]
        namespace: Option<String>,
        /// Only those after this one
        #[arg(long, value_name = "KEY")]
        after: Option<String>,
        #[command(subcommand)]
        action: Option<StateAction>,
    },
    /// List the hand-offs that wait, or whose taker has ended, newest first
    Handoffs(crate::calls::team::state::ListHandoffs),
    /// List the team's decisions, oldest first, or add one
    Decisions {
        /// [default: default]
        #[arg(long, global = true, value_name = "NAME")]
        namespace: Option<String>,
        /// Only those after this one
        #[arg(long, value_name = "ID")]
        since: Option<u64>,
        /// At most this many [default: 50]
        #[arg(long, value_name = "N")]
        limit: Option<i64>,
        #[command(subcommand)]
        action: Option<DecisionAction>,
    },
}

#[derive(Subcommand)]
pub enum TaskAction {
    /// Take the oldest task that is ready for you
    Next(room::NextTask),
    /// Report on a task that you took
    Ack {
        id: u64,
        /// Such as started, succeeded, failed or needs_review
        state: String,
        /// The token that came with the task
        #[arg(long, value_name = "TOKEN")]
        lease_token: String,
        /// What the sender is told
        #[arg(long, allow_hyphen_values = true)]
        error: Option<String>,
        /// Renew the lease for this long
        #[arg(long, value_name = "SECONDS")]
        lease_seconds: Option<i64>,
    },
    /// Queue a task again that failed, needs review or is a dead letter
    Retry {
        id: u64,
        /// Give it to this agent, or with '*' to the first taker
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
    },
    /// Call a task off
    Cancel { id: u64 },
}

#[derive(Subcommand)]
pub enum StateAction {
    /// Print a document and its etag
    Get {
        key: String,
        /// An earlier version
        #[arg(long)]
        version: Option<u64>,
    },
    /// Replace a document
    Set {
        key: String,
        /// [default: standard input]
        #[arg(value_name = "JSON", allow_negative_numbers = true, value_parser = crate::cli::args::json)]
        state: Option<Value>,
        /// Only if it still has this etag
        #[arg(long, value_name = "ETAG")]
        if_match: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum DecisionAction {
    /// Add a decision
    Add {
        decision: String,
        /// Say why
        #[arg(long, allow_hyphen_values = true)]
        rationale: Option<String>,
    },
}

//! `init` and `doctor`: wiring a project's agent hosts, and checking the result.

use std::process::ExitCode;

use clap::Args;
use engine::Identity;
use engine::api::Result;

use super::output::Output;
use super::settings::Settings;
use crate::calls::Answer;
use crate::setup::{self, Host, Request};

#[derive(Args)]
pub struct InitArgs {
    /// The hosts to set up [default: those that are found]
    #[arg(value_name = "HOST")]
    hosts: Vec<Host>,
    /// Also add a pre-commit check against other agents' claims
    #[arg(long)]
    git: bool,
    /// Take writefence out again; without HOST, from every host and from git
    #[arg(long)]
    remove: bool,
    /// Show the changes, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(settings: &Settings, args: InitArgs, output: Output) -> Result<ExitCode> {
    let InitArgs { hosts, git, remove, dry_run } = args;
    let request = Request { hosts, git, remove, dry_run, store: settings.store.clone() };
    let report = setup::init(&settings.root()?, &request)?;
    Ok(output.finish(&Ok(Answer::SetUp(report)), Vec::new()))
}

pub fn doctor(settings: &Settings, output: Output) -> Result<ExitCode> {
    let (engine, root) = settings.open(Identity::passing)?;
    let checkup = setup::doctor(&root, &engine);
    Ok(output.finish(&Ok(Answer::Checked(checkup)), engine.take_notices()))
}

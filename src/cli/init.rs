//! `init` and `doctor`: wiring a project's agent hosts, and checking the result.

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use engine::Identity;
use engine::api::{Refusal, Result};
use hooks::hosts::Host;

use super::output::Output;
use super::settings::Settings;
use crate::calls::Answer;
use crate::hook::Scope;
use crate::mcp::ToolsetName;
use crate::setup::{self, NO_TOOLS, Request};

#[derive(Args)]
pub struct InitArgs {
    /// The hosts to set up [default: those that are found]
    #[arg(value_name = "HOST", value_parser = host())]
    hosts: Vec<Host>,
    /// Guard every git repository that you open, through your own settings
    #[arg(long, conflicts_with_all = ["local", "git"])]
    user: bool,
    /// Guard this project for you alone, with files that git does not see
    #[arg(long)]
    local: bool,
    /// The server's toolsets, separated by commas, or none for no server [default: files, or as they are]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = toolset(), conflicts_with = "remove")]
    tools: Vec<String>,
    /// Also add a pre-commit check against other agents' claims and unfinished work
    #[arg(long)]
    git: bool,
    /// Take writefence out again; without HOST, from every host and from git. With --user, plugins too
    #[arg(long)]
    remove: bool,
    /// Show the changes, and write nothing
    #[arg(long)]
    dry_run: bool,
}

fn host() -> impl TypedValueParser<Value = Host> {
    PossibleValuesParser::new(Host::ALL.map(Host::name))
        .try_map(|name| Host::named(&name).ok_or("no such host"))
}

fn toolset() -> PossibleValuesParser {
    let toolsets = ToolsetName::value_variants().iter().filter_map(ValueEnum::to_possible_value);
    PossibleValuesParser::new(toolsets.filter(|it| !it.is_hide_set()).chain([NO_TOOLS.into()]))
}

pub fn run(settings: &Settings, args: InitArgs, output: Output) -> Result<ExitCode> {
    let InitArgs { hosts, user, local, tools, git, remove, dry_run } = args;
    if tools.len() > 1 && tools.iter().any(|it| it == NO_TOOLS) {
        return Err(Refusal::argument(format!("--tools {NO_TOOLS} cannot go with a toolset.")));
    }
    let scope = match (user, local) {
        (true, _) => Scope::User,
        (_, true) => Scope::Local,
        _ => Scope::Project,
    };
    let tools = (!tools.is_empty()).then(|| tools.join(","));
    let request =
        Request { hosts, scope, tools, git, remove, dry_run, store: settings.store.clone() };
    let report = setup::init(&settings.root()?, &request)?;
    Ok(output.finish(&Ok(Answer::SetUp(report)), Vec::new()))
}

pub fn doctor(settings: &Settings, output: Output) -> Result<ExitCode> {
    let (engine, root) = settings.open(Identity::passing)?;
    let checkup = setup::doctor(&root, &engine);
    Ok(output.finish(&Ok(Answer::Checked(checkup)), engine.take_notices()))
}

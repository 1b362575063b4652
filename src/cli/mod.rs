//! The command line.

mod archive;
mod args;
mod changes;
mod commands;
mod demo;
mod discard;
mod help;
mod init;
mod input;
mod output;
mod pre_commit;
mod run;
mod screen;
mod serve;
mod settings;
mod team;
mod ui;
mod update;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backend::local::roots;
use clap::{FromArgMatches, ValueEnum};
use engine::api::{Refusal, Result};
use engine::{Identity, variable};
use hooks::hosts::Host;

use crate::builder::WorkspaceBuilder;
use crate::hook::{self, Scope};
use crate::mcp;
use args::{Cli, Command, HookHost, McpArgs};
use output::Output;
use settings::Settings;

pub fn main() -> ExitCode {
    backend::store::silence_caught_panics();
    let Cli { command, settings } = plain_hook().unwrap_or_else(parsed);
    let output = Output { json: settings.json };
    if let (Command::Call(call), Some(name)) = (&command, &settings.agent)
        && matches!(**call, args::CallCommand::History { by: None, .. })
    {
        output.aside(&format!(
            "--agent only says who is asking. For that agent's events: --by {name}"
        ));
    }
    let ran = match command {
        Command::Init(args) => init::run(&settings, args, output),
        Command::Doctor => init::doctor(&settings, output),
        Command::Demo => demo::run().map(|()| ExitCode::SUCCESS),
        // Standard output belongs to the protocol.
        Command::Mcp { args, only_in_projects } => {
            return serve_stdio(&settings, args, only_in_projects).map_or_else(
                |refusal| Output { json: false }.fail(refusal),
                |()| ExitCode::SUCCESS,
            );
        }
        Command::Serve(args) => serve::run(&settings, args).map(|()| ExitCode::SUCCESS),
        Command::Ui(args) => ui::run(&settings, args, output).map(|()| ExitCode::SUCCESS),
        Command::Hook { host, scope } => Ok(hook(&settings, host, scope)),
        Command::Run(args) => settings
            .open_in_shell(Identity::beside)
            .and_then(|engine| run::run(&engine, args, output)),
        Command::Discard { command } => discard::run(&settings, &command, output),
        Command::Changes(args) => changes::run(&settings, args.into(), output),
        Command::Conflicts => settings.open_in_shell(Identity::passing).map(|engine| {
            output
                .finish(&conflicts::list(&engine).map(crate::calls::Answer::Conflicts), Vec::new())
        }),
        Command::Blame { path } => changes::run(&settings, changes::blame(path), output),
        Command::Import { file } => {
            Ok(output.finish(&archive::import(&settings, &file), Vec::new()))
        }
        Command::Team(command) => settings
            .open_in_shell(Identity::passing)
            .map(|engine| output.finish(&team::run(command, &engine), engine.take_notices())),
        Command::Completions { shell } => Ok(output.bytes(&help::completions(shell))),
        Command::Call(command) => settings
            .open_in_shell(Identity::passing)
            .map(|engine| commands::run(*command, &engine, output)),
    };
    ran.unwrap_or_else(|refusal| output.fail(refusal))
}

fn parsed() -> Cli {
    Cli::from_arg_matches(&help::grammar().get_matches()).unwrap_or_else(|error| error.exit())
}

/// A hook as `init` writes it. Building clap's whole tree would take a sixth of its run.
fn plain_hook() -> Option<Cli> {
    let words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
    let words = words.collect::<Option<Vec<String>>>()?;
    let (host, scope) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["hook", host] => (host, Scope::Project),
        ["hook", host, "--scope", scope] => (host, Scope::from_str(scope, false).ok()?),
        _ => return None,
    };
    let command = Command::Hook { host: HookHost::Agents(Host::named(host)?), scope };
    Some(Cli { command, settings: Settings::default() })
}

fn hook(settings: &Settings, host: HookHost, scope: Scope) -> ExitCode {
    let HookHost::Agents(host) = host else { return pre_commit::run(settings) };
    let (root, agent, store) = (settings.given_root(), settings.agent(), settings.store.clone());
    hook::run(hook::Options { host, scope, root, agent, store })
}

fn serve_stdio(settings: &Settings, args: McpArgs, only_in_projects: bool) -> Result<()> {
    let (agent, store, root) = (settings.agent(), settings.store.clone(), settings.root()?);
    let project = settings.given_root().is_none().then(|| match only_in_projects {
        true => roots::project_of(&root),
        false => Some(root.clone()).filter(|root| roots::marks_root(root)),
    });
    let (is_placed, root) = (project != Some(None), project.flatten().unwrap_or(root));
    let open = move |root: &Path| {
        let engine = WorkspaceBuilder::of(root, &store)?.open(Identity::live(agent.as_deref())?)?;
        // Others can then address it. If the store is at fault, the first call says so.
        agent.iter().for_each(|_| _ = engine.join());
        Ok(engine)
    };
    let engine = match is_placed || !only_in_projects {
        true => open(&root)?,
        false => settings.builder()?.open(Identity::passing(None)?)?,
    };
    let unplaced = (!is_placed).then(|| mcp::Unplaced { open: Box::new(open), only_in_projects });
    mcp::serve(engine, &args.options(roots::canonical_root(&root)?), unplaced)
}

impl McpArgs {
    fn options(self, root: PathBuf) -> mcp::Options {
        let managed = variable("SWG_MANAGED").unwrap_or_default();
        mcp::Options { root, toolsets: self.tools, structured: self.structured, managed }
    }
}

fn working_directory() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| Refusal::io("find the working directory", error))
}

//! The command line.

mod archive;
mod args;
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

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{FromArgMatches, ValueEnum};
use engine::api::{Refusal, Result};
use engine::{Identity, variable};
use hooks::hosts::Host;

use crate::{hook, mcp};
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
        Command::Mcp(args) => {
            return serve_stdio(&settings, args).map_or_else(
                |refusal| Output { json: false }.fail(refusal),
                |()| ExitCode::SUCCESS,
            );
        }
        Command::Serve(args) => serve::run(&settings, args).map(|()| ExitCode::SUCCESS),
        Command::Ui(args) => ui::run(&settings, args, output).map(|()| ExitCode::SUCCESS),
        Command::Hook { host } => Ok(hook(&settings, host)),
        Command::Run(args) => settings
            .open_in_shell(Identity::beside)
            .and_then(|engine| run::run(&engine, args, output)),
        Command::Discard { command } => discard::run(&settings, &command, output),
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

/// `hook HOST`, as `init` writes it. Building clap's whole tree would take a sixth of its run.
fn plain_hook() -> Option<Cli> {
    let [_, verb, host] = <[_; 3]>::try_from(std::env::args_os().collect::<Vec<_>>()).ok()?;
    let host = HookHost::from_str(host.to_str()?, false).ok().filter(|_| verb == "hook")?;
    Some(Cli { command: Command::Hook { host }, settings: Settings::default() })
}

fn hook(settings: &Settings, host: HookHost) -> ExitCode {
    let host = match host {
        HookHost::Claude => Host::Claude,
        HookHost::Codex => Host::Codex,
        HookHost::Gemini => Host::Gemini,
        HookHost::Git => return pre_commit::run(settings),
    };
    let (root, agent, store) = (settings.given_root(), settings.agent(), settings.store.clone());
    hook::run(hook::Options { host, root, agent, store })
}

fn serve_stdio(settings: &Settings, args: McpArgs) -> Result<()> {
    let (engine, root) = settings.open(Identity::live)?;
    if settings.agent().is_some() {
        // Others can then address it. If the store is at fault, the first call says so.
        _ = engine.join();
    }
    mcp::serve(engine, &args.options(root))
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

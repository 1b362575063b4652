//! `discard`: running a command that removes others' work, once that is saved.

use std::process::{Command, ExitCode};

use backend::os::exit_code;
use engine::Identity;
use engine::api::{Refusal, Result};

use super::output::Output;
use super::settings::Settings;
use crate::hook;

pub fn run(settings: &Settings, command: &[String], output: Output) -> Result<ExitCode> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Refusal::argument("Give a command after --."))?;
    let workspace = settings
        .open_in_shell(Identity::passing)
        .and_then(|engine| Ok((engine, settings.builder()?)));
    let run = || {
        Command::new(program)
            .args(arguments)
            .status()
            .map_err(|error| Refusal::io(format!("run {program:?}"), error))
    };
    let (status, said) =
        hook::discard((workspace, &settings.store), (command, &super::working_directory()?), run)?;
    said.iter().for_each(|line| output.aside(line));
    Ok(exit_code(status))
}

//! `update`: a file through a filter command and back.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use engine::Engine;
use engine::api::{Change, Publish, Reason, Refusal, Result};

use super::args::UpdateArgs;
use super::input;
use crate::Workspace;
use crate::calls::Answer;

pub fn run(engine: &Engine, args: &UpdateArgs) -> Result<Answer> {
    let written = Workspace::over(engine.clone()).update_with(&args.path, |file| {
        // Filters expect UTF-8 and LF. The file gets its own encoding and line ends back.
        let text = file.content.as_ref().map(|text| text.replace("\r\n", "\n"));
        let given = text.as_ref().map_or(file.bytes().unwrap_or_default(), String::as_bytes);
        let filtered = filter(&args.command, given)?;
        if filtered.is_empty() && !given.is_empty() && !args.overwrite {
            let advice = "It has to print the new file. Give --overwrite to empty the file.";
            return Err(Refusal::new(
                Reason::InvalidContent,
                format!("The command printed nothing. {advice}"),
            ));
        }
        let change = match input::as_text(&filtered).filter(|_| !file.binary) {
            Some(text) => Change::text(&args.path, text),
            None => Change::bytes(&args.path, filtered),
        };
        Ok(Publish { note: args.note.clone(), overwrite: args.overwrite, ..Publish::new([change]) })
    })?;
    Ok(Answer::Written(written.into()))
}

fn filter(command: &[OsString], given: &[u8]) -> Result<Vec<u8>> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Refusal::argument("Give a command after --."))?;
    let cannot_run = |error| Refusal::io(format!("run {program:?}"), error);
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(cannot_run)?;
    let (to_child, from_child) = (child.stdin.take(), child.stdout.take());
    let filtered = thread::scope(|scope| {
        // A command need not read its input.
        scope.spawn(move || to_child.map(|mut pipe| pipe.write_all(given)));
        let filtered =
            from_child.map_or(Ok(Vec::new()), |pipe| input::bounded(pipe, "the command's output"));
        filtered.inspect_err(|_| _ = child.kill())
    });
    let status = child.wait().map_err(cannot_run)?;
    match filtered? {
        filtered if status.success() => Ok(filtered),
        _ => Err(Refusal::new(
            Reason::IoError,
            format!("{program:?} failed ({status}), so nothing was written."),
        )),
    }
}

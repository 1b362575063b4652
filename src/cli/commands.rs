//! Turns each subcommand into its call.

use std::process::ExitCode;

use engine::api::{Cancel, Change, File, History, Publish, Reason, Refusal, Result};
use engine::{Engine, ops};

use super::args::{CallCommand, CommitArgs, EditArgs, ReadArgs, RestoreArgs, WriteArgs};
use super::output::Output;
use super::{archive, input, update, watch};
use crate::calls::{self, Answer, Call, EditEntry};

pub fn run(command: CallCommand, engine: &Engine, output: Output) -> ExitCode {
    let outcome = match command {
        CallCommand::Read(args) if args.raw => match read_raw(engine, args) {
            Ok(file) => return output.raw(file, engine.take_notices()),
            Err(refusal) => Err(refusal),
        },
        CallCommand::Read(args) => once(read(args), engine),
        CallCommand::Commit(args) => commit(engine, args),
        CallCommand::Edit(args) => edit(args).and_then(|call| once(call, engine)),
        CallCommand::Update(args) => update::run(engine, &args),
        CallCommand::Publish { merge, write } => {
            publish(merge, write).and_then(|call| once(call, engine))
        }
        CallCommand::Reacquire(call) => once(call, engine),
        CallCommand::Claim(call) => once(call, engine),
        CallCommand::Release { paths, force } => {
            ops::release(engine, given(paths).as_deref(), force).map(Answer::Released)
        }
        CallCommand::Transfer(call) => once(call, engine),
        CallCommand::Gate(call) => once(call, engine),
        CallCommand::Snapshot(call) => once(call, engine),
        CallCommand::Wait(call) => once(call, engine),
        CallCommand::Restore(args) => once(restore(args), engine),
        CallCommand::Watch { paths } => match watch::run(engine, &paths, output) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(refusal) => Err(refusal),
        },
        CallCommand::Status { paths } => ops::status_with_store(engine, &paths).map(Answer::Status),
        CallCommand::History { path, by, limit, before } => {
            let limit = limit.unwrap_or(engine::limits::DEFAULT_HISTORY);
            ops::history(engine, &History { path, by, limit, before }).map(Answer::History)
        }
        CallCommand::Diff { path, from, to } => {
            ops::diff(engine, &path, from, to).map(Answer::Diff)
        }
        CallCommand::Forget { path } => ops::forget(engine, &path).map(Answer::Forgotten),
        CallCommand::Export { file } => archive::export(engine, &file),
        CallCommand::Gc => ops::gc(engine).map(Answer::Removed),
    };
    output.finish(&outcome.map_err(with_flag), engine.take_notices())
}

/// Reading is not enough on a command line: the view has to be passed back.
fn with_flag(mut refusal: Refusal) -> Refusal {
    if refusal.reason == Reason::UnreadFile {
        let flag =
            if refusal.facts.needs_views.is_empty() { "--base VIEW" } else { "--view PATH=VIEW" };
        refusal.detail += &format!(" `writefence read` prints the view to pass as {flag}");
    }
    refusal
}

/// A signal ends the process, so nothing here needs cancelling.
fn once(call: impl Call, engine: &Engine) -> Result<Answer> {
    call.run(engine, &Cancel::default())
}

fn given<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}

fn read(args: ReadArgs) -> calls::ReadCall {
    let ReadArgs { mut paths, have, views, offset, limit, version, snapshot, raw: _ } = args;
    let path = if paths.len() == 1 && views.is_empty() { paths.pop() } else { None };
    let (paths, views) = (given(paths), given(views));
    calls::ReadCall { path, have, paths, views, offset, limit, version, snapshot }
}

fn read_raw(engine: &Engine, args: ReadArgs) -> Result<File> {
    match once(read(args), engine)? {
        Answer::File(file) if file.exists => Ok(*file),
        Answer::File(file) => {
            Err(Refusal::new(Reason::InvalidPath, format!("{} does not exist.", file.path)))
        }
        _ => Err(Refusal::argument("--raw prints one file.")),
    }
}

fn commit(engine: &Engine, args: CommitArgs) -> Result<Answer> {
    let WriteArgs { note, overwrite, depends_on, request_id } = args.write;
    let depends_on = depends_on.into_iter().map(|on| (on.path, on.view)).collect();
    let options = Publish { note, overwrite, depends_on, request_id, ..Publish::default() };
    let write = |change: Change| {
        let changes = vec![change.based_on(args.base.clone()).merge(args.merge)];
        Answer::written(conflicts::write(engine, Publish { changes, ..options.clone() }))
    };
    let bytes = input::standard_input()?;
    match input::as_text(&bytes)
        .filter(|_| !args.raw)
        .map(|text| write(Change::text(&args.path, text)))
    {
        Some(Err(Refusal { reason: Reason::NotText, .. })) | None => {
            write(Change::bytes(&args.path, bytes))
        }
        Some(outcome) => outcome,
    }
}

/// Builds a write call from its own fields and the options that every write takes.
macro_rules! with_options {
    ($write:expr, $call:ident { $($fields:tt)* }) => {
        calls::$call {
            note: $write.note,
            overwrite: Some($write.overwrite),
            depends_on: Some($write.depends_on),
            request_id: $write.request_id,
            $($fields)*
        }
    };
}

fn edit(args: EditArgs) -> Result<calls::EditCall> {
    if args.old.len() != args.new.len() || args.pointer.len() != args.value.len() {
        return Err(Refusal::argument(
            "Each --old needs one --new, and each --pointer one --value.",
        ));
    }
    let blank = EditEntry::default;
    let mut edits: Vec<EditEntry> = args.edits.map(calls::parse).transpose()?.unwrap_or_default();
    let (replaced, set) =
        (args.old.into_iter().zip(args.new), args.pointer.into_iter().zip(args.value));
    edits.extend(replaced.map(|(old, new)| EditEntry {
        old: Some(old),
        new: Some(new),
        ..blank()
    }));
    edits.extend(set.map(|(at, value)| EditEntry {
        pointer: Some(at),
        value: Some(value),
        ..blank()
    }));
    edits.extend(args.remove.into_iter().map(|at| EditEntry {
        pointer: Some(at),
        remove: Some(true),
        ..blank()
    }));
    edits.extend(args.append.into_iter().map(|text| EditEntry { append: Some(text), ..blank() }));
    Ok(with_options!(
        args.write,
        EditCall { path: args.path, edits, base: args.base, merge: Some(!args.no_merge) }
    ))
}

fn publish(merge: bool, write: WriteArgs) -> Result<calls::PublishCall> {
    let mut changes: Vec<calls::ChangeEntry> = calls::parse(input::json_input()?)?;
    let here = super::working_directory()?;
    for change in &mut changes {
        change.path = here.join(&change.path);
        change.rename_to = change.rename_to.take().map(|to| here.join(to));
    }
    Ok(with_options!(write, PublishCall { changes, merge: Some(merge) }))
}

fn restore(args: RestoreArgs) -> calls::RestoreCall {
    let RestoreArgs { path, version, base, snapshot, views, write } = args;
    with_options!(write, RestoreCall { path, version, base, snapshot, views: given(views) })
}

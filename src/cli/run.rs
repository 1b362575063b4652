//! `run`: a claim that lasts as long as a command.

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use backend::os;
use engine::api::{Claim, Refusal, Result};
use engine::{Engine, limits, ops};

use super::args::RunArgs;
use super::output::Output;
use crate::calls::seconds;
use crate::text;

/// It is also how soon a claim that was forced away is reported.
const LONGEST_BETWEEN_RENEWALS: Duration = Duration::from_secs(30);

pub fn run(engine: &Engine, args: RunArgs, output: Output) -> Result<ExitCode> {
    let (program, arguments) =
        args.command.split_first().ok_or_else(|| Refusal::argument("Give a command after --."))?;
    let cannot_run = |error| Refusal::io(format!("run {program:?}"), error);
    let me = engine.join()?;
    let purpose = args.purpose.unwrap_or_else(|| format!("running {}", program.display()));
    let claim = Claim::new(ops::not_held(engine, &args.paths)?)
        .purpose(&purpose)
        .ttl(seconds("ttl_seconds", args.ttl_seconds, limits::DEFAULT_CLAIM)?)
        .wait(seconds("wait_seconds", args.wait_seconds, Duration::ZERO)?);
    let held = if claim.paths.is_empty() { Vec::new() } else { ops::claim(engine, &claim)? };
    let held: Vec<PathBuf> = held.into_iter().map(|held| held.path.into()).collect();
    let ran = os::catch_signals().and_then(|signal| {
        let child = Command::new(program).args(arguments).env("WRITEFENCE_AGENT", &me).spawn()?;
        let pause = (claim.ttl / 3).min(LONGEST_BETWEEN_RENEWALS);
        os::supervise(child, &signal, pause, || {
            // A fault may pass, and the claim lasts for two more tries.
            _ = ops::renew(engine, &held);
            engine
                .take_notices()
                .iter()
                .for_each(|notice| output.aside(&text::notice_line(notice)));
        })
    });
    // The claims end with this process in any case.
    _ = ops::release_exactly(engine, &held);
    ran.map(os::exit_code).map_err(cannot_run)
}

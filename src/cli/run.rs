//! `run`: a claim that lasts as long as a command.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::{args::RunArgs, output::Output};
use crate::api::{Claim, Refusal, Result};
use crate::{calls::seconds, engine::Engine, limits, text};

/// It is also how soon a claim that was forced away is reported.
const LONGEST_BETWEEN_RENEWALS: Duration = Duration::from_secs(30);
/// Signals are polled for, since waking on one needs a socket, which Codex's sandbox forbids.
const LOOK_FOR_SIGNALS: Duration = Duration::from_millis(50);
/// Shells report a command that a signal ended as this plus the signal's number.
const SIGNALLED: i32 = 128;

pub fn run(engine: &Engine, args: RunArgs, output: Output) -> Result<ExitCode> {
    let (program, arguments) =
        args.command.split_first().ok_or_else(|| Refusal::argument("Give a command after --."))?;
    let cannot_run = |error| Refusal::io(format!("run {program:?}"), error);
    let me = engine.join()?;
    let purpose = args.purpose.unwrap_or_else(|| format!("running {}", program.display()));
    let claim = Claim::new(engine.not_held(&args.paths)?)
        .purpose(&purpose)
        .ttl(seconds("ttl_seconds", args.ttl_seconds, limits::DEFAULT_CLAIM)?)
        .wait(seconds("wait_seconds", args.wait_seconds, Duration::ZERO)?);
    let held = if claim.paths.is_empty() { Vec::new() } else { engine.claim(&claim)? };
    let held: Vec<PathBuf> = held.into_iter().map(|held| held.path.into()).collect();
    let ran = catch_signals().and_then(|signal| {
        let child = Command::new(program).args(arguments).env("WRITEFENCE_AGENT", &me).spawn()?;
        let pause = (claim.ttl / 3).min(LONGEST_BETWEEN_RENEWALS);
        attend(child, &signal, pause, || {
            // A fault may pass, and the claim lasts for two more tries.
            _ = engine.renew(&held);
            engine
                .take_notices()
                .iter()
                .for_each(|notice| output.aside(&text::notice_line(notice)));
        })
    });
    // The claims end with this process in any case.
    _ = engine.release_exactly(&held);
    ran.map(exit_code).map_err(cannot_run)
}

pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or(0));
    u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Holds the last signal that came, or 0.
fn catch_signals() -> io::Result<Arc<AtomicUsize>> {
    let last = Arc::new(AtomicUsize::new(0));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_usize(signal, last.clone(), signal as usize)?;
    }
    Ok(last)
}

/// Outlives the child whatever signal comes, so that it never runs without the claim.
fn attend(
    mut child: Child,
    signal: &AtomicUsize,
    pause: Duration,
    renew: impl Fn(),
) -> io::Result<ExitStatus> {
    let (id, mut renewed) = (Pid::from_child(&child), Instant::now());
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    loop {
        if let Ok(status) = ended.recv_timeout(LOOK_FOR_SIGNALS.min(pause)) {
            return status;
        }
        // A terminal sends its own signals to the child too.
        match signal.swap(0, Ordering::Relaxed) as i32 {
            SIGTERM => _ = kill_process(id, Signal::TERM),
            SIGHUP => _ = kill_process(id, Signal::HUP),
            _ => {}
        }
        if renewed.elapsed() >= pause {
            renewed = Instant::now();
            renew();
        }
    }
}

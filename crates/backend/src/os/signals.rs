//! Signals, child processes and this process's limits.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::setrlimit;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;

/// Signals are polled for, since waking on one needs a socket, which Codex's sandbox forbids.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// Shells report a command that a signal ended as this plus the signal's number.
const SIGNALLED: i32 = 128;

pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or(0));
    u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Holds the last signal that came, or 0.
pub fn catch_signals() -> io::Result<Arc<AtomicUsize>> {
    let last = Arc::new(AtomicUsize::new(0));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_usize(signal, last.clone(), signal as usize)?;
    }
    Ok(last)
}

/// Outlives the child whatever signal comes, so that it never runs without the claim.
pub fn supervise(
    mut child: Child,
    signal: &AtomicUsize,
    pause: Duration,
    renew: impl Fn(),
) -> io::Result<ExitStatus> {
    let (id, mut renewed) = (Pid::from_child(&child), Instant::now());
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    loop {
        if let Ok(status) = ended.recv_timeout(SIGNAL_POLL.min(pause)) {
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

/// Resolves at SIGTERM or SIGINT. tokio's own handling would cost the stdio server a socket too.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (signals, sender) = std::os::unix::net::UnixStream::pair()?;
    for signal in [SIGTERM, SIGINT] {
        signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
    }
    signals.set_nonblocking(true)?;
    let mut signals = UnixStream::from_std(signals)?;
    Ok(async move { _ = signals.read_u8().await })
}

/// Under the usual soft limit of 1,024, connections alone could leave a write no file to open.
pub fn allow_open_files(count: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(count, |most| most.min(count));
    if current.is_some_and(|current| current < wanted) {
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// In a process group of its own, which [`kill_group`] ends with all that it has started.
pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

pub fn kill_group(leader: &Child) {
    _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
}

//! Printing exactly one answer, and in time. A thread for this would cost a tenth of a hook's run.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use serde_json::Value;
use signal_hook::{consts::SIGALRM, low_level};

/// It outlasts a wait for the lock, and is less than the time that `init` has hosts allow.
const DEADLINE_SECONDS: u32 = 10;

static IS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// At the deadline the process prints `answer` and exits. Leaving the work half done is a crash
/// like any other, which the engine survives.
#[expect(unsafe_code, reason = "a signal handler")]
pub fn answer_if_late(answer: &Value) -> io::Result<()> {
    let (line, output) = (format!("{answer}\n"), io::stdout());
    let give_up = move || {
        if !IS_ANSWERED.swap(true, Ordering::SeqCst) {
            _ = rustix::io::write(&output, line.as_bytes());
            low_level::exit(0);
        }
    };
    // SAFETY: the handler makes only async-signal-safe calls: an atomic swap, `write` and `_exit`.
    unsafe { low_level::register(SIGALRM, give_up) }?;
    // SAFETY: it takes no pointer, and nothing else in a hook sets an alarm.
    unsafe { libc::alarm(DEADLINE_SECONDS) };
    Ok(())
}

pub fn answer(answer: &Value) -> ! {
    // The handler is then running on another thread, and is about to exit.
    while IS_ANSWERED.swap(true, Ordering::SeqCst) {
        thread::park();
    }
    _ = writeln!(io::stdout(), "{answer}");
    process::exit(0)
}

//! Another program, run for a limited time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use backend::os;
use serde_json::Value;

use super::events::HOOK_SECONDS;

/// The error is a problem, in words for the user.
pub type Verdict<T = ()> = Result<T, String>;

/// As long as a host would wait.
const LONGEST_RUN: Duration = Duration::from_secs(HOOK_SECONDS);
const EXIT_POLL: Duration = Duration::from_millis(2);
const OUTPUT_BYTES: u64 = 1 << 20;
const COMPLAINT_BYTES: u64 = 500;

/// A program that is ended, if it still runs, when this is dropped.
pub struct Running {
    label: String,
    child: Child,
    lines: Receiver<String>,
    complaints: File,
    deadline: Instant,
}

impl Running {
    /// `label` names the command in a problem.
    pub fn start(command: Command, label: &str) -> Verdict<Self> {
        Self::spawn(command, label).map_err(|error| format!("Cannot start `{label}`: {error}."))
    }

    fn spawn(mut command: Command, label: &str) -> io::Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut child = os::spawn_group(&mut command)?;
        let (sender, lines) = mpsc::channel();
        if let Some(output) = child.stdout.take() {
            let mut output =
                BufReader::new(output.take(OUTPUT_BYTES)).lines().map_while(Result::ok);
            std::thread::spawn(move || output.try_for_each(|it| sender.send(it)));
        }
        let deadline = Instant::now() + LONGEST_RUN;
        Ok(Self { label: label.into(), child, lines, complaints, deadline })
    }

    /// A message fits in the pipe, so this never waits. If nobody reads, the answer shows it.
    pub fn send(&mut self, message: &Value) {
        if let Some(input) = &mut self.child.stdin {
            _ = input.write_all(format!("{message}\n").as_bytes());
        }
    }

    /// `None` at the end of its output.
    pub fn next_line(&mut self) -> Verdict<Option<String>> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => Err(self.too_slow()),
        }
    }

    /// Ends its input, and gives the rest of its output if it then succeeds.
    pub fn finish(&mut self) -> Verdict<String> {
        drop(self.child.stdin.take());
        let mut output = String::new();
        while let Some(line) = self.next_line()? {
            output.extend([&line, "\n"]);
        }
        match self.wait()? {
            status if status.success() => Ok(output),
            status => Err(self.problem(&format!("failed ({status})"))),
        }
    }

    /// What went wrong, with the start of what the program said about it.
    pub fn problem(&self, what: &str) -> String {
        let (mut file, mut said) = (&self.complaints, Vec::new());
        _ = file.rewind().and_then(|()| file.take(COMPLAINT_BYTES).read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said);
        let words = said.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{}` {what}. {words}", self.label).trim_end().into()
    }

    fn wait(&mut self) -> Verdict<ExitStatus> {
        while Instant::now() < self.deadline {
            match self.child.try_wait() {
                Ok(Some(status)) => return Ok(status),
                Ok(None) => std::thread::sleep(EXIT_POLL),
                Err(error) => return Err(self.problem(&format!("was lost: {error}"))),
            }
        }
        Err(self.too_slow())
    }

    fn too_slow(&self) -> String {
        self.problem(&format!("took more than {} s", LONGEST_RUN.as_secs()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once it has been reaped, its id may be another process's.
        if matches!(self.child.try_wait(), Ok(None)) {
            os::kill_group(&self.child);
            _ = self.child.wait();
        }
    }
}

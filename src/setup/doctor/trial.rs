//! A temporary workspace, and programs that run in it for a limited time.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use backend::local::roots::CONFIG_FILE;
use backend::os;
use serde_json::Value;
use tempfile::TempDir;

use super::Verdict;
use crate::setup::hosts::HOOK_SECONDS;

pub const FILE: &str = "plan.md";
pub const FIRST_LINE: &str = "the first line of the plan";

/// As long as a host would wait.
const LONGEST_RUN: Duration = Duration::from_secs(HOOK_SECONDS);
const EXIT_POLL: Duration = Duration::from_millis(2);
const OUTPUT_BYTES: u64 = 1 << 20;
const COMPLAINT_BYTES: u64 = 500;

/// These would lead to the user's workspace, or pass for the agent that runs `doctor`.
const CLEARED_PREFIXES: &[&str] =
    &["WRITEFENCE_", "SWG_", "AGENT_NAME", "CLAUDE", "CODEX_", "GEMINI_"];
const ROOT_VARIABLES: &[&str] = &["WRITEFENCE_ROOT", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];

pub struct Trial {
    root: PathBuf,
    _folder: TempDir,
}

impl Trial {
    pub fn new() -> Verdict<Self> {
        let make = || -> io::Result<Self> {
            let folder = tempfile::Builder::new().prefix("writefence-doctor-").tempdir()?;
            let root = folder.path().canonicalize()?;
            fs::write(root.join(CONFIG_FILE), "")?;
            fs::write(root.join(FILE), format!("{FIRST_LINE}\n"))?;
            Ok(Self { root, _folder: folder })
        };
        make().map_err(|error| format!("Cannot make a temporary workspace: {error}."))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if CLEARED_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
    }

    /// `label` names the command in a problem.
    pub fn start(&self, mut command: Command, label: &str) -> Verdict<Running> {
        command.current_dir(&self.root).envs(ROOT_VARIABLES.iter().map(|name| (name, &self.root)));
        Running::start(command, label).map_err(|error| format!("Cannot start `{label}`: {error}."))
    }
}

/// A program that is ended, if it still runs, when this is dropped.
pub struct Running {
    label: String,
    child: Child,
    lines: Receiver<String>,
    complaints: File,
    deadline: Instant,
}

impl Running {
    fn start(mut command: Command, label: &str) -> io::Result<Self> {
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

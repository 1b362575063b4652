//! Asking git a question, within a time and a size.

mod checkout;
mod commit;
mod commits;
mod merging;
mod objects;
mod origin;
mod repository;
mod status;
mod trial;

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use engine::api::{Reason, Refusal};

pub use checkout::{Checkout, Conversion, Difference, Differences, with_crlf};
pub use commit::{Listing, PendingCommit};
pub use commits::{fork_of_abandoned, recent_commits};
pub use objects::Source;
pub use origin::{committed, origin, state};
pub use repository::Repository;
pub use status::{Object, Standing, Status, changed_between, records, status, texts};
pub use trial::{Region, Trial, Worktree};

pub const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Question<'a> {
    pub cwd: &'a Path,
    pub args: &'a [&'a str],
    pub input: &'a [u8],
    pub wait: Duration,
    pub most_bytes: usize,
}

pub struct Answer {
    pub output: Vec<u8>,
    /// `None` if git was stopped, because its output had reached the size that was allowed.
    pub status: Option<i32>,
}

/// Why there is no answer. That is never the same as "no".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("git could not be run ({0})")]
    NotRun(io::ErrorKind),
    #[error("git did not answer in time")]
    Slow,
    #[error("git's answer was too long")]
    TooLong,
    #[error("git failed with status {0}")]
    Failed(i32),
}

fn of_checkout() -> Command {
    let mut git = Command::new("git");
    for name in
        ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"]
    {
        git.env_remove(name);
    }
    git
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::new(Reason::IoError, format!("This needs git, and {fault}."))
    }
}

impl Answer {
    /// The whole output of a git that succeeded.
    pub fn whole(self) -> Result<Vec<u8>, Fault> {
        match self.status {
            Some(0) => Ok(self.output),
            Some(status) => Err(Fault::Failed(status)),
            None => Err(Fault::TooLong),
        }
    }
}

impl<'a> Question<'a> {
    pub fn new(cwd: &'a Path, args: &'a [&'a str], most_bytes: usize) -> Self {
        Self { cwd, args, input: &[], wait: LONGEST_WAIT, most_bytes }
    }

    /// Of the repository that a command in this process's environment would use.
    pub fn ask(&self) -> Result<Answer, Fault> {
        self.run(Command::new("git"))
    }

    /// Of the checkout at `cwd`, even under a git hook, whose variables may name another.
    fn ask_checkout(&self) -> Result<Answer, Fault> {
        self.run(of_checkout())
    }

    fn run(&self, mut git: Command) -> Result<Answer, Fault> {
        let not_run = |error: io::Error| Fault::NotRun(error.kind());
        // A monitor is a program that the repository names, and it may stay running.
        git.args(["-c", "core.fsmonitor=false"]).args(self.args).current_dir(self.cwd);
        git.env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.stdout(Stdio::piped()).spawn().map_err(not_run)?;
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
        if !self.input.is_empty() {
            let input = self.input.to_vec();
            _ = thread::Builder::new().spawn(move || stdin?.write_all(&input).ok());
        } else {
            drop(stdin);
        }
        let ((sender, receiver), most_bytes) = (mpsc::channel(), self.most_bytes);
        let reader = thread::Builder::new().spawn(move || {
            let mut output = Vec::new();
            stdout?.take(most_bytes as u64).read_to_end(&mut output).ok()?;
            sender.send(output).ok()
        });
        let output = reader.ok().and_then(|_| receiver.recv_timeout(self.wait).ok());
        let is_whole = output.as_ref().is_some_and(|output| output.len() < most_bytes);
        if !is_whole {
            _ = child.kill();
        }
        let status = child.wait().map_err(not_run)?.code().unwrap_or(-1);
        Ok(Answer { output: output.ok_or(Fault::Slow)?, status: is_whole.then_some(status) })
    }
}

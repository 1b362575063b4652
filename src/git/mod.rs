//! Asking git a question, within a time and a size.

mod origin;
mod repository;

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{sync::mpsc, thread, time::Duration};

pub use origin::{committed, origin};
pub use repository::Repository;

pub const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Answer {
    /// Cut off at the size that was allowed.
    pub output: Vec<u8>,
    pub succeeded: bool,
}

/// `None` if git is missing, or does not answer in time.
pub fn ask(cwd: &Path, args: &[&str], wait: Duration, most_bytes: usize) -> Option<Answer> {
    run(Command::new("git"), cwd, args, wait, most_bytes)
}

/// The same of the checkout at `cwd`, even under a git hook, whose variables may name another.
fn ask_checkout(cwd: &Path, args: &[&str], most_bytes: usize) -> Option<Answer> {
    let mut git = Command::new("git");
    for name in
        ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"]
    {
        git.env_remove(name);
    }
    run(git, cwd, args, LONGEST_WAIT, most_bytes)
}

fn run(
    mut git: Command,
    cwd: &Path,
    args: &[&str],
    wait: Duration,
    most_bytes: usize,
) -> Option<Answer> {
    // A monitor is a program that the repository names, and it may stay running.
    git.args(["-c", "core.fsmonitor=false"]).args(args).current_dir(cwd);
    git.env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null()).stderr(Stdio::null());
    let mut child = git.stdout(Stdio::piped()).spawn().ok()?;
    let (sender, receiver) = mpsc::channel();
    let stdout = child.stdout.take();
    let reader = thread::Builder::new().spawn(move || {
        let mut output = Vec::new();
        stdout?.take(most_bytes as u64).read_to_end(&mut output).ok()?;
        sender.send(output).ok()
    });
    let output = reader.ok().and_then(|_| receiver.recv_timeout(wait).ok());
    if output.as_ref().is_none_or(|output| output.len() == most_bytes) {
        _ = child.kill();
    }
    let succeeded = child.wait().is_ok_and(|status| status.success());
    Some(Answer { output: output?, succeeded })
}

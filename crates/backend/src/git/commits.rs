//! Which commits the branches of a repository still have.

use std::path::Path;

use super::{Fault, Question};

/// The newest commits that are searched for a file's lines.
const RECENT_COMMITS: &str = "--max-count=32";
const ANSWER_BYTES: usize = 4096;
/// The stash is left out, since what is there is still uncommitted.
const TIPS: [&str; 4] = ["--branches", "--remotes", "--tags", "HEAD"];

fn commits(cwd: &Path, args: &[&str]) -> Result<Vec<String>, Fault> {
    let answer = Question::new(cwd, args, ANSWER_BYTES).ask_checkout()?.whole()?;
    Ok(String::from_utf8_lossy(&answer).lines().map(Into::into).collect())
}

pub fn recent_commits(cwd: &Path) -> Result<Vec<String>, Fault> {
    commits(cwd, &[&["rev-list", RECENT_COMMITS][..], &TIPS, &["--"]].concat())
}

/// If no branch has `commit` any more: the last one that it shares with HEAD.
pub fn fork_of_abandoned(cwd: &Path, commit: &str) -> Result<Option<String>, Fault> {
    let own = [&["rev-list", "--max-count=1", commit, "--not"][..], &TIPS, &["--"]].concat();
    if commits(cwd, &own)?.is_empty() {
        return Ok(None);
    }
    Ok(commits(cwd, &["merge-base", commit, "HEAD"])?.pop())
}

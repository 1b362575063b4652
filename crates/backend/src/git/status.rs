//! Which files of a checkout differ from git's copies, and what those copies hold.

use std::path::Path;
use std::time::Duration;

use super::{Fault, Question};

/// A large tree on a cold disk takes longer than any other question.
const STATUS_WAIT: Duration = Duration::from_secs(6);
const LISTING_BYTES: usize = 32 << 20;
/// Of all the texts that one question asks for.
const TEXTS_BYTES: usize = 24 << 20;
/// What git compares a first commit with.
const NO_COMMIT: &str = "(initial)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It differs from the index.
    Modified,
    /// It is as the index has it, which differs from HEAD.
    Staged,
    /// A file, or a folder that holds no tracked one.
    Untracked,
    Ignored,
}

#[derive(Default)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    /// Paths from the top of the working tree.
    pub entries: Vec<(Vec<u8>, Standing)>,
}

fn ask(cwd: &Path, args: &[&str]) -> Result<Vec<u8>, Fault> {
    Question { wait: STATUS_WAIT, ..Question::new(cwd, args, LISTING_BYTES) }
        .ask_checkout()?
        .whole()
}

pub fn records(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    answer.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Of the folder `cwd`. Git's index makes this far cheaper than any walk of ours.
pub fn status(cwd: &Path, is_top: bool) -> Result<Status, Fault> {
    let mut args = vec!["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
    args.extend(["--no-renames", "-unormal", "--ignored=matching", "--ignore-submodules=none"]);
    args.extend((!is_top).then_some("."));
    let mut status = Status::default();
    for record in records(&ask(cwd, &args)?) {
        let rest = |fields| record.splitn(fields, |byte| *byte == b' ').last().unwrap_or_default();
        let word = || String::from_utf8_lossy(rest(3)).into_owned();
        let (fields, standing) = match record {
            [b'1', b' ', _, b'.', ..] => (9, Standing::Staged),
            [b'1', ..] => (9, Standing::Modified),
            [b'u', ..] => (11, Standing::Modified),
            [b'?', ..] => (2, Standing::Untracked),
            [b'!', ..] => (2, Standing::Ignored),
            _ => {
                if record.starts_with(b"# branch.oid ") {
                    status.head = Some(word()).filter(|head| head != NO_COMMIT);
                } else if record.starts_with(b"# branch.head ") {
                    status.branch = Some(word()).filter(|branch| branch != "(detached)");
                }
                continue;
            }
        };
        let path = rest(fields);
        status.entries.push((path.strip_suffix(b"/").unwrap_or(path).into(), standing));
    }
    Ok(status)
}

/// The files below `cwd` that differ between two commits, as paths from there.
pub fn changed_between(cwd: &Path, old: &str, new: &str) -> Result<Vec<Vec<u8>>, Fault> {
    let args =
        ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", old, new, "--"];
    Ok(records(&ask(cwd, &args)?).map(Into::into).collect())
}

/// What each revision has at its path from `cwd`. The empty revision is the index. The list ends
/// early if the texts are large.
pub fn texts<'a>(
    cwd: &Path,
    files: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<Vec<Option<Vec<u8>>>, Fault> {
    let input: String = files.map(|(revision, path)| format!("{revision}:./{path}\n")).collect();
    let question = Question::new(cwd, &["cat-file", "--batch"], TEXTS_BYTES);
    let answer = Question { input: input.as_bytes(), ..question }.ask_checkout()?;
    let output = if answer.status.is_none() { answer.output } else { answer.whole()? };
    let (mut rest, mut texts) = (&output[..], Vec::new());
    while let Some(end) = memchr::memchr(b'\n', rest) {
        let header = String::from_utf8_lossy(&rest[..end]);
        rest = &rest[end + 1..];
        let size =
            header.rsplit_once(' ').and_then(|(start, size)| Some((start, size.parse().ok()?)));
        let Some((start, size)) = size else {
            texts.push(None);
            continue;
        };
        let Some((text, after)) = rest.split_at_checked(size) else { break };
        texts.push(start.ends_with(" blob").then(|| text.to_vec()));
        rest = after.get(1..).unwrap_or_default();
    }
    Ok(texts)
}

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

/// A file in a commit or in the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub mode: u32,
    pub id: String,
}

impl Object {
    pub const FILE: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const LINK: u32 = 0o120_000;

    /// `None` for the zeros by which git means that there is none.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Option<Self> {
        Some(Self { mode: octal(mode)?, id: String::from_utf8_lossy(id).into() })
    }

    pub fn is_file(&self) -> bool {
        [Self::FILE, Self::EXECUTABLE].contains(&self.mode)
    }
}

fn octal(mode: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok().filter(|mode| *mode != 0)
}

pub struct Entry {
    /// From the top of the working tree.
    pub path: Vec<u8>,
    pub standing: Standing,
    pub head: Option<Object>,
    pub index: Option<Object>,
    /// Of a tracked file, as git sees it.
    pub mode: Option<u32>,
    pub is_unmerged: bool,
}

impl Entry {
    pub fn is_chmodded(&self) -> bool {
        self.head.as_ref().zip(self.mode).is_some_and(|(head, mode)| head.mode != mode)
    }
}

#[derive(Default)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    /// `None` if HEAD is detached.
    pub branch: Option<String>,
    pub entries: Vec<Entry>,
}

pub(super) fn ask(cwd: &Path, args: &[&str]) -> Result<Vec<u8>, Fault> {
    Question { wait: STATUS_WAIT, ..Question::new(cwd, args, LISTING_BYTES) }
        .ask_checkout()?
        .whole()
}

pub fn records(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    answer.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// Of the folder `cwd`. Git's index makes this far cheaper than any walk of ours.
pub fn status(cwd: &Path, is_top: bool) -> Result<Status, Fault> {
    let options = ["-unormal", "--ignored=matching", "--ignore-submodules=none", "."];
    status_with(cwd, &options[..options.len() - usize::from(is_top)])
}

/// Each file that is not as HEAD has it, and that matches `pathspecs` if there are any.
pub fn differences(cwd: &Path, pathspecs: &[&str]) -> Result<Status, Fault> {
    status_with(cwd, &[&["-uall", "--ignore-submodules=all", "--"], pathspecs].concat())
}

fn status_with(cwd: &Path, options: &[&str]) -> Result<Status, Fault> {
    let args = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    let mut status = Status::default();
    for record in records(&ask(cwd, &[&args, options].concat())?) {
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
        let (head, index, mode) = match Vec::from_iter(record.splitn(fields, |it| *it == b' '))[..]
        {
            [b"1", _, _, head_mode, index_mode, mode, head, index, _] => {
                (Object::parse(head_mode, head), Object::parse(index_mode, index), octal(mode))
            }
            [b"u", _, _, _, head_mode, _, mode, _, head, ..] => {
                (Object::parse(head_mode, head), Object::parse(head_mode, head), octal(mode))
            }
            _ => (None, None, None),
        };
        let path = rest(fields).strip_suffix(b"/").unwrap_or(rest(fields)).into();
        status.entries.push(Entry { path, standing, head, index, mode, is_unmerged: fields == 11 });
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
    blobs(cwd, files.map(|(revision, path)| format!("{revision}:./{path}")))
}

/// The same for objects by any name.
pub(super) fn blobs(
    cwd: &Path,
    names: impl Iterator<Item = String>,
) -> Result<Vec<Option<Vec<u8>>>, Fault> {
    let input: String = names.map(|name| name + "\n").collect();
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

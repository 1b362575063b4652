//! Questions about one workspace's files in git, by their paths from its root.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use engine::limits;

use super::status::{self, ask, records};
use super::{Fault, Object, Question, Repository};

type Result<T> = std::result::Result<T, Fault>;

/// On one command line.
const PATHS_PER_QUESTION: usize = 256;
/// The newest commits of one file that are searched for a line.
const COMMITS_OF_FILE: &str = "--max-count=16";

pub struct Checkout {
    pub root: PathBuf,
    pub repository: Repository,
}

#[derive(Clone, Default)]
pub struct Difference {
    pub head: Option<Object>,
    pub index: Option<Object>,
    /// Of a tracked file on the disk, as git sees it.
    pub mode: Option<u32>,
    pub is_unmerged: bool,
}

#[derive(Default)]
pub struct Differences {
    pub head: Option<String>,
    pub branch: Option<String>,
    pub files: BTreeMap<String, Difference>,
}

/// What git does to a file's bytes as it takes them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    None,
    LineEnds,
    Filter,
}

impl Checkout {
    pub fn of(root: &Path) -> Option<Self> {
        Some(Self { repository: Repository::around(root)?, root: root.into() })
    }

    /// `None` for a path from the top that is outside the root, or is no text.
    pub(super) fn name(&self, path: &[u8]) -> Option<String> {
        let path = self.repository.top.join(OsStr::from_bytes(path));
        let name = path.strip_prefix(&self.root).ok()?.to_str()?;
        (!name.contains(char::is_control)).then(|| name.into())
    }

    /// Of the files that match `pathspecs` from `cwd`, or of all without any.
    pub fn differences(&self, cwd: &Path, pathspecs: &[&str]) -> Result<Differences> {
        let status::Status { head, branch, entries } = status::differences(cwd, pathspecs)?;
        let mut files = BTreeMap::new();
        for entry in entries {
            let status::Entry { head, index, mode, is_unmerged, .. } = entry;
            // After `git rm --cached`, a file is listed again as untracked.
            if let Some(name) = self.name(&entry.path) {
                files.entry(name).or_insert(Difference { head, index, mode, is_unmerged });
            }
        }
        Ok(Differences { head, branch, files })
    }

    /// What a command with `--raw -z` lists: the old side as `head`, and the new one as `index`.
    pub(super) fn raw_diff(&self, listed: &[u8]) -> BTreeMap<String, Difference> {
        let records: Vec<&[u8]> = records(listed).collect();
        let difference = |pair: &[&[u8]]| {
            let fields: Vec<&[u8]> = pair[0].get(1..)?.split(|it| *it == b' ').collect();
            let [old_mode, new_mode, old, new, ..] = fields[..] else { return None };
            let (head, index) = (Object::parse(old_mode, old), Object::parse(new_mode, new));
            Some((self.name(pair[1])?, Difference { head, index, ..Difference::default() }))
        };
        records.chunks_exact(2).filter_map(difference).collect()
    }

    /// Between two commits.
    pub fn changed(&self, old: &str, new: &str) -> Result<BTreeMap<String, Difference>> {
        let args = ["diff-tree", "-r", "-z", "--no-renames", old, new, "--"];
        Ok(self.raw_diff(&ask(&self.root, &args)?))
    }

    /// What the next commit would change, also when git has named another index for it.
    pub fn staged(&self) -> Result<BTreeMap<String, Difference>> {
        let args =
            ["diff", "--cached", "--raw", "--no-abbrev", "-z", "--no-renames", "--no-relative"];
        let question = Question::new(&self.repository.top, &args, limits::FILE_BYTES);
        Ok(self.raw_diff(&question.ask()?.whole()?))
    }

    /// What a commit, or with `None` the index, has at these paths.
    pub fn objects(
        &self,
        commit: Option<&str>,
        paths: &[&str],
    ) -> Result<BTreeMap<String, Object>> {
        let command = match commit {
            Some(commit) => ["--literal-pathspecs", "ls-tree", "-z", commit, "--"],
            None => ["--literal-pathspecs", "ls-files", "-z", "--stage", "--"],
        };
        let mut objects = BTreeMap::new();
        for paths in paths.chunks(PATHS_PER_QUESTION) {
            for record in records(&ask(&self.root, &[&command, paths].concat())?) {
                let fields: Vec<&[u8]> = record.splitn(4, |it| b" \t".contains(it)).collect();
                let [mode, in_index, in_commit, path] = fields[..] else { continue };
                let object =
                    Object::parse(mode, if commit.is_some() { in_commit } else { in_index });
                objects.extend(object.map(|it| (String::from_utf8_lossy(path).into(), it)));
            }
        }
        Ok(objects)
    }

    /// By id. Those that are too large are left out.
    pub fn blobs(&self, mut ids: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut all = BTreeMap::new();
        while !ids.is_empty() {
            let found = status::blobs(&self.root, ids.iter().map(|id| id.to_string()))?;
            let count = found.len().max(1);
            let found = ids.iter().zip(found).filter_map(|(id, it)| Some((id.to_string(), it?)));
            all.extend(found.filter(|(_, bytes)| bytes.len() <= limits::FILE_BYTES));
            ids = &ids[count..];
        }
        Ok(all)
    }

    pub fn conversions(&self, paths: &[&str]) -> Result<BTreeMap<String, Conversion>> {
        const ATTRIBUTES: [&str; 5] = ["text", "eol", "filter", "ident", "working-tree-encoding"];
        let args = [&["check-attr", "-z", "--stdin"][..], &ATTRIBUTES].concat();
        let input = paths.join("\0") + "\0";
        let question = Question::new(&self.root, &args, limits::BYTES_PER_CALL);
        let answer = Question { input: input.as_bytes(), ..question }.ask_checkout()?.whole()?;
        let autocrlf = self.setting("core.autocrlf")?.is_some_and(|it| it != "false");
        let values: Vec<&[u8]> = answer.split(|it| *it == 0).skip(2).step_by(3).collect();
        let is_set = |value: &&[u8]| !matches!(*value, b"unspecified" | b"unset");
        let conversion = |values: &[&[u8]]| match values {
            [_, _, filters @ ..] if filters.iter().any(is_set) => Conversion::Filter,
            [b"unset", ..] => Conversion::None,
            _ if autocrlf || values.iter().any(is_set) => Conversion::LineEnds,
            _ => Conversion::None,
        };
        let conversions = values.chunks(ATTRIBUTES.len()).map(conversion);
        Ok(paths.iter().map(|path| path.to_string()).zip(conversions).collect())
    }

    /// A blob as a checkout would write it.
    pub fn smudged(&self, path: &str, id: &str) -> Result<Vec<u8>> {
        let args = ["cat-file", "--filters", &format!("--path={}", self.path_from_top(path)), id];
        Question::new(&self.repository.top, &args, limits::FILE_BYTES + 1).ask_checkout()?.whole()
    }

    /// The id that `git add` would give these bytes.
    pub fn id_of(&self, path: &str, bytes: &[u8]) -> Result<String> {
        let args = ["hash-object", "--path", path, "--stdin"];
        let question =
            Question { input: bytes, ..Question::new(&self.root, &args, limits::PATH_BYTES) };
        Ok(String::from_utf8_lossy(&question.ask_checkout()?.whole()?).trim().into())
    }

    /// What the last commits that changed a file made of it.
    pub fn committed_texts(&self, path: &str) -> Result<Vec<Vec<u8>>> {
        let commits =
            self.lines(&["--literal-pathspecs", "rev-list", COMMITS_OF_FILE, "HEAD", "--", path])?;
        let texts = status::texts(&self.root, commits.iter().map(|it| (it.as_str(), path)))?;
        Ok(texts.into_iter().flatten().collect())
    }

    pub fn lines(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&ask(&self.root, args)?).lines().map(Into::into).collect())
    }

    /// `None` where git says no with status 1.
    pub fn word(&self, args: &[&str]) -> Result<Option<String>> {
        match self.lines(args) {
            Err(Fault::Failed(1)) => Ok(None),
            lines => Ok(Some(lines?.pop().unwrap_or_default())),
        }
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        self.word(&["config", "--get", name])
    }

    /// The commit that `name` stands for.
    pub fn commit_named(&self, name: &str) -> Result<Option<String>> {
        self.word(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    }

    pub(crate) fn path_from_top(&self, path: &str) -> String {
        let below = self.root.strip_prefix(&self.repository.top).unwrap_or(Path::new(""));
        below.join(path).to_string_lossy().into()
    }
}

/// `None` for a blob that git leaves alone: one that is binary, or has carriage returns already.
pub fn with_crlf(blob: &[u8]) -> Option<Vec<u8>> {
    let lines = || Vec::from_iter(blob.split(|byte| *byte == b'\n'));
    memchr::memchr2(0, b'\r', blob).is_none().then(|| lines().join(&b"\r\n"[..]))
}

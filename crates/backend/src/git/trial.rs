//! Asking git how work would merge, without changing the repository.

use std::fs;
use std::path::PathBuf;

use engine::api::{Refusal, Result};
use engine::limits;

use super::objects::{Writer, cannot_run};
use super::{Checkout, Fault, Question, records};

/// No line of a real file starts with so many.
const LONG_MARKER: usize = 41;
const USUAL_MARKER: usize = 7;
const IDENTITY: [&str; 4] = ["-c", "user.name=writefence", "-c", "user.email=writefence@localhost"];

#[derive(Clone, Debug)]
pub struct Worktree {
    pub top: PathBuf,
    pub head: String,
    pub branch: Option<String>,
}

/// Lines that two sides have changed in different ways.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Where each side's lines start, as far as the merge has kept their numbers.
    pub line: usize,
    pub sides: [String; 2],
}

fn regions(merged: &[u8], marker: usize) -> Vec<Region> {
    let (mut all, mut part, mut line) = (Vec::<Region>::new(), None, 1);
    for text in String::from_utf8_lossy(merged).lines() {
        let is_marker = |sign: u8| text.bytes().take_while(|it| *it == sign).count() == marker;
        match (part, all.last_mut()) {
            (None, _) if is_marker(b'<') => {
                all.push(Region { line, sides: Default::default() });
                part = Some(0);
            }
            (Some(0), _) if is_marker(b'=') => part = Some(1),
            (Some(1), _) if is_marker(b'>') => part = None,
            (Some(side), Some(region)) => {
                region.sides[side].extend([text, "\n"]);
                line += usize::from(side == 0);
            }
            _ => line += 1,
        }
    }
    all
}

impl Checkout {
    /// Those that have a commit, and whose folder is there.
    pub fn worktrees(&self) -> Result<Vec<Worktree>, Fault> {
        let lines = self.lines(&["worktree", "list", "--porcelain"])?;
        let each = lines.split(String::is_empty).filter_map(|lines| {
            let value = |name: &str| lines.iter().find_map(|it| it.strip_prefix(name));
            let head = value("HEAD ").filter(|it| it.contains(|it| it != '0'))?.into();
            let top = fs::canonicalize(value("worktree ")?).ok()?;
            Some(Worktree { top, head, branch: value("branch refs/heads/").map(Into::into) })
        });
        Ok(each.collect())
    }

    /// Its name and its commit: the branch that `origin` starts on, or else one with a usual name.
    pub fn default_branch(&self) -> Result<Option<(String, String)>, Fault> {
        let format = "--format=%(refname) %(objectname) %(symref:lstrip=3)";
        let listed =
            self.lines(&["for-each-ref", format, "refs/heads", "refs/remotes/origin/HEAD"])?;
        let listed: Vec<Vec<&str>> =
            listed.iter().map(|it| it.split_whitespace().collect()).collect();
        let origin = listed.iter().find_map(|it| {
            Some((*it.get(2).filter(|_| it[0].starts_with("refs/remotes"))?, it[1]))
        });
        let local = |name: &str| {
            let found = listed.iter().find(|it| it[0].strip_prefix("refs/heads/") == Some(name));
            found.map(|it| (name.into(), it[1].into()))
        };
        Ok(match origin {
            Some((name, commit)) => local(name).or(Some((format!("origin/{name}"), commit.into()))),
            None => ["main", "master", "trunk"].into_iter().find_map(local),
        })
    }

    /// The texts are ours, the base and theirs. `None` for a binary file.
    pub fn merge_file(&self, texts: [&[u8]; 3]) -> Result<Option<Vec<Region>>> {
        const NAMES: [&str; 3] = ["ours", "base", "theirs"];
        let folder = tempfile::tempdir().map_err(cannot_run)?;
        let mut files = NAMES.iter().zip(texts);
        files
            .try_for_each(|(name, text)| fs::write(folder.path().join(name), text))
            .map_err(cannot_run)?;
        let marker = format!("--marker-size={LONG_MARKER}");
        let args =
            [&["-c", "merge.conflictStyle=merge", "merge-file", "-p", "-q", &marker], &NAMES[..]]
                .concat();
        let answer = Question::new(folder.path(), &args, 4 * limits::FILE_BYTES).ask_checkout()?;
        // The status is the number of conflicts.
        Ok(answer
            .status
            .filter(|it| (0..128).contains(it))
            .map(|_| regions(&answer.output, LONG_MARKER)))
    }
}

/// Commits and merges whose objects go into a temporary folder.
pub struct Trial<'c>(Writer<'c>);

impl<'c> Trial<'c> {
    pub fn new(checkout: &'c Checkout) -> Result<Self> {
        Ok(Self(Writer::new(checkout, tempfile::tempdir().map_err(cannot_run)?, true)))
    }

    /// A commit with all that is in the worktree. It is HEAD if nothing is uncommitted.
    pub fn snapshot(&self, worktree: &Worktree) -> Result<String> {
        let unusable = || Refusal::argument(format!("{} is no worktree.", worktree.top.display()));
        let (there, top) =
            Checkout::of(&worktree.top).zip(worktree.top.to_str()).ok_or_else(unusable)?;
        let index = self.0.copy_index_of(&there);
        let git = |args: &[&str]| {
            let args = [&["-C", top, "-c", "core.fsmonitor=false"], &IDENTITY[..], args].concat();
            let output = self.0.run_judging(Some(&index), &args, &[], |status| status <= 1)?;
            Ok::<_, Refusal>(String::from_utf8_lossy(&output).trim().to_owned())
        };
        git(&["add", "--all", "--ignore-errors"])?;
        let tree = git(&["write-tree"])?;
        if git(&["rev-parse", &format!("{}^{{tree}}", worktree.head)])? == tree {
            return Ok(worktree.head.clone());
        }
        git(&["commit-tree", "--no-gpg-sign", "-m", "Uncommitted", "-p", &worktree.head, &tree])
    }

    /// The files of this checkout's root that conflict, each with its lines if those are the cause.
    pub fn merge(&self, [ours, theirs]: [&str; 2]) -> Result<Vec<(String, Vec<Region>)>> {
        let args = [
            "-c",
            "merge.conflictStyle=merge",
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            ours,
            theirs,
        ];
        let output = self.0.run_judging(None, &args, &[], |status| status <= 1)?;
        let mut records = records(&output);
        let tree = String::from_utf8_lossy(records.next().unwrap_or_default());
        let each = records.filter_map(|path| {
            let object = format!("{tree}:{}", String::from_utf8_lossy(path));
            let merged = self.0.run(None, &["cat-file", "blob", &object], &[]).unwrap_or_default();
            Some((self.0.checkout.name(path)?, regions(&merged, USUAL_MARKER)))
        });
        Ok(each.collect())
    }
}

//! Asking git how work would merge, without changing the repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use engine::api::{Refusal, Result};
use engine::limits;
use serde::{Deserialize, Serialize};

use super::objects::{Writer, cannot_run};
use super::{Checkout, Fault, Question, Repository, records};

/// No line of a real file starts with so many.
const LONG_MARKER: usize = 41;
const IDENTITY: [&str; 4] = ["-c", "user.name=writefence", "-c", "user.email=writefence@localhost"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub top: PathBuf,
    pub head: String,
    pub branch: Option<String>,
}

impl Worktree {
    pub fn is_merging(&self) -> bool {
        self.merge_head().is_some()
    }

    fn merge_head(&self) -> Option<String> {
        let heads = fs::read_to_string(Repository::at(&self.top)?.own.join("MERGE_HEAD")).ok()?;
        heads.lines().next().map(Into::into)
    }
}

/// Lines that two sides have changed in different ways.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// Where each side's lines start, as far as the merge has kept their numbers.
    pub line: usize,
    pub sides: [String; 2],
}

fn regions(merged: &[u8]) -> Vec<Region> {
    let (mut all, mut part, mut line) = (Vec::<Region>::new(), None, 1);
    for text in String::from_utf8_lossy(merged).lines() {
        let is_marker = |sign: u8| text.bytes().take_while(|it| *it == sign).count() == LONG_MARKER;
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
        Ok(answer.status.filter(|it| (0..128).contains(it)).map(|_| regions(&answer.output)))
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
        let merged = worktree.merge_head();
        if merged.is_none() && git(&["rev-parse", &format!("{}^{{tree}}", worktree.head)])? == tree
        {
            return Ok(worktree.head.clone());
        }
        let parents = [&worktree.head].into_iter().chain(&merged).flat_map(|it| ["-p", it]);
        let start = ["commit-tree", "--no-gpg-sign", "-m", "Uncommitted", &tree];
        git(&Vec::from_iter(start.into_iter().chain(parents)))
    }

    /// What `side` has renamed the file to, since it parted from `other`.
    pub fn new_name(&self, path: &str, [other, side]: [&str; 2]) -> Result<Option<String>> {
        let range = format!("{other}...{side}");
        let args =
            ["diff", "--no-relative", "-z", "-M", "--name-status", "--diff-filter=R", &range];
        let output = self.0.run(None, &args, &[])?;
        let names = Vec::from_iter(records(&output).map(|it| self.0.checkout.name(it)));
        let rename = names.chunks_exact(3).find(|it| it[1].as_deref() == Some(path));
        Ok(rename.and_then(|it| it[2].clone()))
    }

    /// The files of this checkout's root that conflict, each with its lines if those are the cause.
    pub fn merge(&self, [ours, theirs]: [&str; 2]) -> Result<Vec<(String, Vec<Region>)>> {
        let args = ["merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs];
        let output = self.0.run_judging(None, &args, &[], |status| status <= 1)?;
        // The objects of the base, of ours and of theirs.
        let mut files: BTreeMap<String, [Option<String>; 3]> = BTreeMap::new();
        for record in records(&output).skip(1).map(String::from_utf8_lossy) {
            let Some((entry, path)) = record.split_once('\t') else { continue };
            // A file that is in a folder's way is listed with its commit's name.
            let plain =
                [ours, theirs].into_iter().find_map(|it| path.strip_suffix(it)?.strip_suffix('~'));
            let name = self.0.checkout.name(plain.unwrap_or(path).as_bytes());
            if let (Some(name), [_, object, stage @ ("1" | "2" | "3")]) =
                (name, &Vec::from_iter(entry.split(' '))[..])
            {
                files.entry(name).or_default()[usize::from(stage.as_bytes()[0] - b'1')] =
                    Some((*object).into());
            }
        }
        let text = |object: &String| self.0.run(None, &["cat-file", "blob", object], &[]).ok();
        let each = files.into_iter().map(|(name, objects)| {
            let [base, ours, theirs] = objects.map(|it| it.as_ref().and_then(text));
            let merged = ours.zip(theirs).map(|(ours, theirs)| {
                self.0.checkout.merge_file([&ours, &base.unwrap_or_default(), &theirs])
            });
            Ok((name, merged.transpose()?.flatten().unwrap_or_default()))
        });
        each.collect()
    }
}

//! Asks git which files have changes that a command would throw away.

use std::path::{Path, PathBuf};
use std::time::Instant;

use backend::git::{self, Fault, Question, records};
use backend::local::StateFolder;
use backend::os;

use super::{is_known, join};
use crate::effects::Source;

const LISTING_BYTES: usize = 32 << 20;
/// How git exits on a command line that it rejects, or outside a repository.
const FATAL: i32 = 128;

/// Which changes go.
pub enum Loss {
    Any,
    /// A checkout from a commit leaves the files that it does not have.
    AnyButAdded,
    Staged,
    Unstaged,
    /// With `folders`, also the files in folders of which git tracks nothing.
    Untracked {
        ignored: Ignored,
        folders: bool,
        /// The folders that are repositories go too.
        repositories: bool,
        path_from_top: bool,
        spared: Vec<String>,
    },
}

/// Whether the files that git is told to ignore go too.
#[derive(Clone, Copy, PartialEq)]
pub enum Ignored {
    No,
    Also,
    Only,
}

impl Loss {
    pub fn is_spared_by_staging(&self) -> bool {
        matches!(self, Self::Unstaged | Self::Untracked { path_from_top: false, .. })
    }

    /// The loss of the files that git does not ignore, and that of those which it does.
    pub fn split_off_ignored(self) -> (Option<Self>, Option<Self>) {
        match self {
            Self::Untracked { ignored: Ignored::Only, .. } => (None, Some(self)),
            // With `Only`, a pattern names more files, where here it spares some.
            Self::Untracked {
                ignored: Ignored::Also,
                folders,
                repositories,
                path_from_top,
                spared,
            } => {
                let negated = spared.iter().map(|pattern| format!("!{pattern}")).collect();
                let part = |ignored, spared| {
                    Some(Self::Untracked { ignored, folders, repositories, path_from_top, spared })
                };
                (part(Ignored::No, spared), part(Ignored::Only, negated))
            }
            _ => (Some(self), None),
        }
    }

    pub fn source(&self) -> Source {
        if matches!(self, Self::Unstaged) { Source::Index } else { Source::Head }
    }

    /// By the two letters that `git status` gives a file.
    fn takes(&self, index: u8, worktree: u8) -> bool {
        match self {
            Self::AnyButAdded => index != b'A',
            Self::Staged => index != b' ',
            Self::Unstaged => worktree != b' ',
            _ => true,
        }
    }
}

/// Methods give `None` if git does not answer.
#[derive(Default)]
pub struct Queries {
    /// For all the questions about one command together.
    deadline: Option<Instant>,
    /// Why it did not, unless the command itself is going to fail for the same reason.
    pub fault: Option<Fault>,
}

impl Queries {
    pub fn is_revision(&mut self, cwd: &Path, word: &str) -> Option<bool> {
        is_known(word).then_some(())?;
        if word.starts_with('-') {
            return Some(true);
        }
        let tree = format!("{word}^{{tree}}");
        Some(!self.ask(cwd, &["rev-parse", "--quiet", "--verify", &tree])?.is_empty())
    }

    pub fn lost(&mut self, cwd: &Path, loss: &Loss, paths: &[String]) -> Option<Vec<PathBuf>> {
        let mut paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let Loss::Untracked { ignored, folders, repositories, path_from_top, spared } = loss else {
            return self.changed(cwd, loss, &paths);
        };
        let spared: Vec<_> = spared.iter().map(|pattern| format!("--exclude={pattern}")).collect();
        let mut args = vec!["ls-files", "-z", "--others"];
        args.extend((*ignored != Ignored::Also).then_some("--exclude-standard"));
        args.extend(spared.iter().map(String::as_str));
        args.extend((*ignored == Ignored::Only).then_some("--ignored"));
        // Where ignored files go too, so does all of a folder, which may be `node_modules`.
        let whole_folders = *folders && *ignored != Ignored::No;
        args.extend((!folders || whole_folders).then_some("--directory"));
        paths.extend((*path_from_top && paths.is_empty()).then_some(":/"));
        let answer = self.ask(cwd, &[&args[..], &["--"], &paths].concat())?;
        Some(match whole_folders {
            true => outermost(cwd, records(&answer), *ignored == Ignored::Only, *repositories),
            false => files_under(cwd, records(&answer)),
        })
    }

    /// `git diff` would write the index to refresh it, even without optional locks.
    fn changed(&mut self, cwd: &Path, loss: &Loss, paths: &[&str]) -> Option<Vec<PathBuf>> {
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules", "--"];
        let answer = self.ask(cwd, &[&status[..], paths].concat())?;
        if answer.is_empty() {
            return Some(Vec::new());
        }
        let way_up = self.ask(cwd, &["rev-parse", "--show-cdup"])?;
        let top = join(cwd, os::path_from_bytes(way_up.trim_ascii_end()));
        let names = records(&answer).filter_map(|record| match record {
            [index, worktree, b' ', name @ ..] => loss.takes(*index, *worktree).then_some(name),
            _ => None,
        });
        Some(files_under(&top, names))
    }

    fn ask(&mut self, cwd: &Path, args: &[&str]) -> Option<Vec<u8>> {
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + git::LONGEST_WAIT);
        let wait = deadline.saturating_duration_since(Instant::now());
        let answer = Question { wait, ..Question::new(cwd, args, LISTING_BYTES) }.ask();
        // `rev-parse --quiet` says no with 1.
        let answer =
            answer.and_then(|it| if it.status == Some(1) { Ok(it.output) } else { it.whole() });
        let is_in_repository =
            || git::Repository::above(cwd).is_some_and(|it| it.own.join("HEAD").exists());
        answer
            .inspect_err(|fault| {
                if *fault != Fault::Failed(FATAL) && cwd.is_dir() || is_in_repository() {
                    self.fault = Some(fault.clone());
                }
            })
            .ok()
    }
}

/// Files and whole folders. Git leaves a repository that it finds, and with `only_ignored`, it lists
/// a folder that merely holds ignored files beside those.
fn outermost<'a>(
    base: &Path,
    names: impl Iterator<Item = &'a [u8]>,
    only_ignored: bool,
    repositories: bool,
) -> Vec<PathBuf> {
    let mut all: Vec<PathBuf> = Vec::new();
    for path in names.map(|name| join(base, os::path_from_bytes(name))) {
        all.pop_if(|folder| only_ignored && path.starts_with(folder));
        let is_spared = path.join(".git").exists() || StateFolder::is_spared_by_git(&path);
        all.extend((repositories || !is_spared).then_some(path));
    }
    all
}

fn files_under<'a>(base: &Path, names: impl Iterator<Item = &'a [u8]>) -> Vec<PathBuf> {
    // A folder that git lists as a whole stays, with the files that it lists after it.
    let mut folder = None;
    let files = names.filter(|name| {
        let spared = folder.is_some_and(|folder| name.starts_with(folder));
        if !spared && name.ends_with(b"/") {
            folder = Some(*name);
        }
        !spared && !name.ends_with(b"/")
    });
    files.map(|name| join(base, os::path_from_bytes(name))).collect()
}

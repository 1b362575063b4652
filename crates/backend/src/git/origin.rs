//! What git has had to do with what a file holds.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use engine::limits;
use engine::traits::{GitFault, GitState, Origin, Traces};
use protocol::Time;

use super::{Fault, Question, Repository};

/// An older lock is that of a commit whose message is being written, or of a git that crashed.
const LONGEST_CHECKOUT: Duration = Duration::from_secs(30);
/// Bounds the search for a commit of the file.
const REFLOG_SEARCHED: &str = "--since=1.week";
/// Bounds the search for the last switch.
const REFLOG_ENTRIES: &str = "--max-count=50";

/// The status with which `rev-parse --verify --quiet` and `cat-file -e` say "no". Others use 128
/// both for that and for a failure.
const NO_SUCH_OBJECT: Fault = Fault::Failed(1);

type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<Fault> for GitFault {
    fn from(fault: Fault) -> Self {
        use io::ErrorKind::{OutOfMemory, WouldBlock};
        let is_passing = matches!(fault, Fault::Slow | Fault::NotRun(OutOfMemory | WouldBlock));
        Self { cause: fault.to_string(), is_passing }
    }
}

/// Git in one checkout, for a limited time.
struct Git<'a> {
    root: &'a Path,
    time_left: &'a mut Duration,
}

impl Git<'_> {
    fn answer(&mut self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        if self.time_left.is_zero() {
            return Err(Fault::Slow);
        }
        let (began, question) =
            (Instant::now(), Question::new(self.root, args, limits::FILE_BYTES + 1));
        let answer = Question { input, wait: *self.time_left, ..question }.ask_checkout();
        *self.time_left = self.time_left.saturating_sub(began.elapsed());
        answer?.whole()
    }

    fn words(&mut self, args: &[&str], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.answer(args, input)?).into())
    }

    fn affirms(&mut self, args: &[&str]) -> Result<bool> {
        match self.answer(args, &[]) {
            Err(NO_SUCH_OBJECT) => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    /// `None` if the command fails because there is no such `object`.
    fn answer_about(&mut self, object: &str, args: &[&str]) -> Result<Option<Vec<u8>>> {
        match self.answer(args, &[]) {
            Err(Fault::Failed(_))
                if !self.affirms(&["rev-parse", "--verify", "--quiet", object])? =>
            {
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    fn text_in(&mut self, revision: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let object = format!("{revision}:./{path}");
        self.answer_about(&object, &["cat-file", "--filters", &object])
    }
}

pub fn state(root: &Path) -> GitState {
    let Some(repository) = repository(root) else { return GitState::NoRepository };
    let written = |name| fs::metadata(repository.own.join(name)).and_then(|it| it.modified()).ok();
    let locked = written("index.lock");
    if locked.is_some_and(|at| !at.elapsed().is_ok_and(|age| age > LONGEST_CHECKOUT)) {
        return GitState::AtWork;
    }
    GitState::Idle(written("index").max(locked).map(Time::from))
}

fn repository(root: &Path) -> Option<Repository> {
    Repository::above(root).filter(|it| it.own.join("HEAD").exists())
}

/// What the commit that is checked out has at `path`, as a checkout would write it.
pub fn committed(
    root: &Path,
    path: &str,
    time_left: &mut Duration,
) -> Result<Option<Vec<u8>>, GitFault> {
    Ok(Git { root, time_left }.text_in("HEAD", path)?)
}

/// The index is asked rather than HEAD, because it is updated first. `file` is where `found` lies now.
pub fn origin(
    root: &Path,
    path: &str,
    file: &Path,
    found: Option<&[u8]>,
    time_left: &mut Duration,
) -> Result<Origin, GitFault> {
    let Some(repository) = repository(root) else { return Ok(Origin::Edit) };
    let git = &mut Git { root, time_left };
    // Nobody can have added a file that was displaced.
    if file != root.join(path) && git.text_in(":0", path)?.as_deref() == found {
        return Ok(Origin::Git);
    }
    Ok(match (Entry::of(git, path)?, found) {
        // A switch of branches or `git clean` cannot be told from a person's `rm`.
        (None, None) => Origin::Git,
        (Some(entry), None) if entry.is_left_out => Origin::Git,
        (Some(entry), Some(found)) if !entry.is_unmerged => {
            Origin::Traced(traces(&repository, git, path, &entry, (file, found))?)
        }
        (Some(_), Some(found)) if has_conflict_marks(found) => Origin::Conflict,
        _ => Origin::Edit,
    })
}

fn has_conflict_marks(text: &[u8]) -> bool {
    text.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<<"))
}

/// A file in the index.
struct Entry {
    object: String,
    /// Of the file, when it last held that object.
    modified: SystemTime,
    is_unmerged: bool,
    /// By a sparse checkout.
    is_left_out: bool,
}

impl Entry {
    fn of(git: &mut Git<'_>, path: &str) -> Result<Option<Self>> {
        let path = format!(":(literal){path}");
        Ok(Self::parse(&git.words(&["ls-files", "-t", "--stage", "--debug", "--", &path], &[])?))
    }

    fn parse(listed: &str) -> Option<Self> {
        let fields: Vec<_> = listed.lines().next()?.split_whitespace().collect();
        let [tag, _mode, object, stage, ..] = fields[..] else { return None };
        let modified = listed.lines().find_map(|line| {
            let (seconds, nanos) = line.strip_prefix("  mtime: ")?.split_once(':')?;
            Some(Duration::new(seconds.parse::<u32>().ok()?.into(), nanos.parse().ok()?))
        });
        Some(Self {
            object: object.into(),
            modified: UNIX_EPOCH + modified.unwrap_or_default(),
            is_unmerged: stage != "0",
            is_left_out: tag == "S",
        })
    }
}

fn traces(
    repository: &Repository,
    git: &mut Git<'_>,
    path: &str,
    entry: &Entry,
    (file, found): (&Path, &[u8]),
) -> Result<Traces> {
    // Git writes a file from an object that it has. A person's file is older than the object that
    // `git add` makes of it. A packed object has no time.
    let (folder, name) = entry.object.split_at_checked(2).unwrap_or_default();
    let object = born(&repository.common.join("objects").join(folder).join(name));
    let is_own_work = object >= Some(entry.modified);
    // Git makes a new file, so one that is older than its text was last written in place.
    let at = match born(file).filter(|born| *born < entry.modified) {
        Some(born) => Time(Time::from(born).0.saturating_sub(1)),
        None => entry.modified.into(),
    };
    let staged = git.text_in(":0", path)?;
    let committed = committed_here(git, path, &entry.object)?;
    let switched = if is_own_work || committed.is_some() { last_switch(git, path)? } else { None };
    Ok(Traces {
        is_stored: staged.as_deref() != Some(found) && is_stored(git, path, found)?,
        written: staged.filter(|_| !is_own_work).map(|text| (at, text)),
        // The reflog has whole seconds.
        committed: committed
            .map(|second| object.map_or(second, |born| Time::from(born).max(second))),
        switched: switched.map(|(second, text)| (at.min(Time(second.0 + 999)), text)),
    })
}

/// Git touches an object whenever it would write it again, so the time of change is second best.
fn born(file: &Path) -> Option<SystemTime> {
    let file = fs::metadata(file).ok()?;
    [file.created(), file.modified()].into_iter().flatten().min()
}

fn is_stored(git: &mut Git<'_>, path: &str, found: &[u8]) -> Result<bool> {
    let object = git.words(&["hash-object", "--path", path, "--stdin"], found)?;
    git.affirms(&["cat-file", "-e", object.trim()])
}

/// It is empty on a branch that has no commit yet.
fn reflog(git: &mut Git<'_>, options: &[&str]) -> Result<String> {
    let log = ["log", "--walk-reflogs", "--no-show-signature", "--no-color", "--date=unix"];
    let log = git.answer_about("HEAD", &[&log, &["--format=%gd %H %gs"][..], options].concat())?;
    Ok(String::from_utf8_lossy(&log.unwrap_or_default()).into())
}

/// The time, the commit and the first word of an entry.
fn reflog_entry(line: &str) -> Option<(Time, &str, &str)> {
    let mut fields = line.split(' ');
    let seconds: u32 = fields.next()?.strip_prefix("HEAD@{")?.strip_suffix('}')?.parse().ok()?;
    Some((Time(u64::from(seconds) * 1000), fields.next()?, fields.next().unwrap_or_default()))
}

/// When this checkout last committed a change to `path`, if that made it `object`.
fn committed_here(git: &mut Git<'_>, path: &str, object: &str) -> Result<Option<Time>> {
    let path = format!(":(literal){path}");
    let last = ["--max-count=1", REFLOG_SEARCHED, "--grep-reflog=^commit", "--no-follow"];
    let log = reflog(git, &[&last[..], &["--raw", "--no-abbrev", "HEAD", "--", &path]].concat())?;
    let change = log.lines().find(|line| line.starts_with(':'));
    let made_it = change.is_some_and(|change| change.split(' ').nth(3) == Some(object));
    Ok(log.lines().next().and_then(reflog_entry).filter(|_| made_it).map(|(at, ..)| at))
}

fn last_switch(git: &mut Git<'_>, path: &str) -> Result<Option<(Time, Vec<u8>)>> {
    let log = reflog(git, &[REFLOG_ENTRIES, "HEAD", "--"])?;
    let switch =
        log.lines().filter_map(reflog_entry).find(|(.., verb)| !verb.starts_with("commit"));
    let Some((at, commit, _)) = switch else { return Ok(None) };
    Ok(git.text_in(commit, path)?.map(|text| (at, text)))
}

//! What git has had to do with what a file holds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, path::Path};

use super::{Question, Repository};
use crate::limits;
use crate::protocol::Time;
use crate::seams::{Origin, Traces};

/// An older lock is that of a commit whose message is being written, or of a git that crashed.
const LONGEST_CHECKOUT: Duration = Duration::from_secs(30);
/// Bounds the search for a commit of the file.
const REFLOG_SEARCHED: &str = "--since=1.week";
/// Bounds the search for the last switch.
const REFLOG_ENTRIES: &str = "--max-count=50";

fn answer(root: &Path, args: &[&str]) -> Option<Vec<u8>> {
    Question::new(root, args, limits::FILE_BYTES + 1).ask_checkout().ok()?.whole().ok()
}

fn words(root: &Path, args: &[&str]) -> Option<String> {
    answer(root, args).map(|output| String::from_utf8_lossy(&output).into())
}

fn text_in(root: &Path, revision: &str, path: &str) -> Option<Vec<u8>> {
    answer(root, &["cat-file", "--filters", &format!("{revision}:./{path}")])
}

/// What the commit that is checked out has at `path`, as a checkout would write it.
pub fn committed(root: &Path, path: &str) -> Option<Vec<u8>> {
    text_in(root, "HEAD", path)
}

/// The index is asked rather than HEAD, because it is updated first. `file` is where `found` lies now.
pub fn origin(root: &Path, path: &str, file: &Path, found: Option<&[u8]>) -> Origin {
    let Some(repository) = Repository::above(root).filter(|it| it.own.join("HEAD").exists()) else {
        return Origin::Edit;
    };
    let locked = fs::metadata(repository.own.join("index.lock")).and_then(|it| it.modified());
    if locked.is_ok_and(|at| !at.elapsed().is_ok_and(|age| age > LONGEST_CHECKOUT)) {
        return Origin::Unsettled;
    }
    // Nobody can have added a file that was displaced.
    if file != root.join(path) && text_in(root, ":0", path).as_deref() == found {
        return Origin::Git;
    }
    match (Entry::of(root, path), found) {
        // A switch of branches or `git clean` cannot be told from a person's `rm`.
        (None, None) => Origin::Git,
        (Some(entry), None) if entry.is_left_out => Origin::Git,
        (Some(entry), Some(found)) if !entry.is_unmerged => {
            Origin::Traced(traces(&repository, root, path, &entry, (file, found)))
        }
        (Some(_), Some(found)) if has_conflict_marks(found) => Origin::Conflict,
        _ => Origin::Edit,
    }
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
    fn of(root: &Path, path: &str) -> Option<Self> {
        let path = format!(":(literal){path}");
        let listed = words(root, &["ls-files", "-t", "--stage", "--debug", "--", &path])?;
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
    root: &Path,
    path: &str,
    entry: &Entry,
    (file, found): (&Path, &[u8]),
) -> Traces {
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
    let staged = text_in(root, ":0", path);
    let committed = committed_here(root, path, &entry.object);
    let switched = (is_own_work || committed.is_some()).then(|| last_switch(root, path)).flatten();
    Traces {
        is_stored: staged.as_deref() != Some(found) && is_stored(root, path, file),
        written: staged.filter(|_| !is_own_work).map(|text| (at, text)),
        // The reflog has whole seconds.
        committed: committed
            .map(|second| object.map_or(second, |born| Time::from(born).max(second))),
        switched: switched.map(|(second, text)| (at.min(Time(second.0 + 999)), text)),
    }
}

/// Git touches an object whenever it would write it again, so the time of change is second best.
fn born(file: &Path) -> Option<SystemTime> {
    let file = fs::metadata(file).ok()?;
    [file.created(), file.modified()].into_iter().flatten().min()
}

fn is_stored(root: &Path, path: &str, file: &Path) -> bool {
    let object = words(root, &["hash-object", "--path", path, "--", &file.to_string_lossy()]);
    object.is_some_and(|object| answer(root, &["cat-file", "-e", object.trim()]).is_some())
}

fn reflog(root: &Path, options: &[&str]) -> Option<String> {
    let log = ["log", "--walk-reflogs", "--no-show-signature", "--no-color", "--date=unix"];
    words(root, &[&log, &["--format=%gd %H %gs"][..], options].concat())
}

/// The time, the commit and the first word of an entry.
fn reflog_entry(line: &str) -> Option<(Time, &str, &str)> {
    let mut fields = line.split(' ');
    let seconds: u32 = fields.next()?.strip_prefix("HEAD@{")?.strip_suffix('}')?.parse().ok()?;
    Some((Time(u64::from(seconds) * 1000), fields.next()?, fields.next().unwrap_or_default()))
}

/// When this checkout last committed a change to `path`, if that made it `object`.
fn committed_here(root: &Path, path: &str, object: &str) -> Option<Time> {
    let path = format!(":(literal){path}");
    let last = ["--max-count=1", REFLOG_SEARCHED, "--grep-reflog=^commit", "--no-follow"];
    let log = reflog(root, &[&last[..], &["--raw", "--no-abbrev", "HEAD", "--", &path]].concat())?;
    let change = log.lines().find(|line| line.starts_with(':'))?;
    let (at, ..) = reflog_entry(log.lines().next()?)?;
    (change.split(' ').nth(3) == Some(object)).then_some(at)
}

fn last_switch(root: &Path, path: &str) -> Option<(Time, Vec<u8>)> {
    let log = reflog(root, &[REFLOG_ENTRIES, "HEAD", "--"])?;
    let (at, commit, _) =
        log.lines().filter_map(reflog_entry).find(|(.., verb)| !verb.starts_with("commit"))?;
    Some((at, text_in(root, commit, path)?))
}

//! The engine's only ways to the world. Models and fault tests put their own parts behind them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protocol::{Agent, CheckoutId, Content, Found, Key, Outcome, SessionId, Swap, Time, Uptime};

use crate::Fault;
use crate::api::{Cancel, Result};

pub struct Backend {
    pub store: Box<dyn Store>,
    pub disk: Box<dyn Disk>,
    pub tree: Box<dyn Tree>,
    pub notes: Box<dyn Notes>,
    pub presence: Box<dyn Presence>,
    pub watch: Box<dyn Watch>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Time;
    fn uptime(&self) -> Option<Uptime> {
        None
    }
}

/// Ordered bytes under ordered keys. It loads and saves, and decides nothing.
pub trait Store: Send + Sync {
    /// A consistent view that blocks nobody. It may have commits that are [unsynced](Records::sync).
    fn snapshot(&self) -> Result<Box<dyn Records>, Fault>;
    /// The workspace's one write lock, held until the writer is dropped.
    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>, Fault>;
    /// `None` if another has it. A store for which a snapshot costs more than a wait does wait.
    fn lock_if_free(&self, wait: Duration) -> Result<Option<Box<dyn Writer>>, Fault> {
        self.lock(wait).map(Some)
    }
    /// False if the first use would create it.
    fn exists(&self) -> bool {
        true
    }
    /// Whether the lock can end under a writer that has stalled, or lost its connection.
    fn can_lose_lock(&self) -> bool {
        false
    }
    /// Advice for whoever wants to import, and finds it in use.
    fn way_to_an_empty_one(&self) -> String {
        "Import into a new folder, or move .writefence away.".into()
    }
    /// Gives free space back to the file system, if it can.
    fn compact(&self) {}
    /// Writes all rows anew, so that no file of the store has what was deleted.
    fn scrub(&self) -> Result<(), Fault> {
        Ok(())
    }
    /// Whether this process can save nothing in it, as on a read-only mount.
    fn is_read_only(&self) -> bool {
        false
    }
    /// Checks what is too slow to check at each use.
    fn examine(&self) -> Result<(), Fault> {
        Ok(())
    }
}

pub type Row = (Vec<u8>, Vec<u8>);
/// A key with its new value, or with `None` to delete it.
pub type Batch = Vec<(Vec<u8>, Option<Vec<u8>>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

pub trait Records {
    /// Time comes from the store, so that all its users agree on deadlines.
    fn now(&self) -> Time;
    /// This machine's, at that time.
    fn uptime(&self) -> Option<Uptime> {
        None
    }
    /// What the store's clock showed when this machine's showed `local`.
    fn time_of(&self, local: Time) -> Time {
        local
    }
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault>;
    fn scan(&self, keys: Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>, Fault>;
    /// Good enough for a progress bar.
    fn estimated_count(&self) -> u64 {
        0
    }
    /// Makes every commit durable that it has shown or made. Nothing can be read afterwards.
    fn sync(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

pub trait Writer: Records {
    /// Saves all of `batch` or none, durably, and keeps the lock unless that can be lost. After an
    /// error either may hold, except after [`FaultKind::Interrupted`](crate::FaultKind).
    fn commit(&mut self, batch: Batch) -> Result<(), Fault>;
    /// The same, but it need not be durable before [`Records::sync`], or a later durable commit.
    fn commit_unsynced(&mut self, batch: Batch) -> Result<(), Fault> {
        self.commit(batch)
    }
    /// Nothing more will be saved, so the lock can go before the writer is dropped.
    fn unlock(&mut self) {}
    /// Fails unless the lock has been held all along.
    fn confirm(&self) -> Result<(), Fault> {
        Ok(())
    }
}

/// A file of the workspace by its canonical path, or one in the staging folder by its name.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    File(&'a str),
    Staged(&'a str),
}

/// What a path's metadata says. It can give cause to read a file, but no write is judged by it.
#[derive(Clone, Copy, Debug)]
pub struct FileStat {
    /// Of its inode, size and times.
    pub digest: u64,
    pub size: u64,
    /// When it last changed in any way. No program can set this back.
    pub touched: Time,
    pub is_folder: bool,
    /// Of a regular file.
    pub mode: Option<u32>,
}

/// Who made a file what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Edit,
    Git,
    /// Git left it with the marks of a conflict.
    Conflict,
    /// It depends on when the file was last seen.
    Traced(Traces),
}

/// What a checkout's files say of git, without running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitState {
    NoRepository,
    AtWork,
    /// With when it last wrote its index, if it has one, by the clock of the files.
    Idle(Option<Time>),
}

/// Why git gave no answer. That is never the same as "no".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitFault {
    pub cause: String,
    /// The next call may well get an answer.
    pub is_passing: bool,
}

/// What git has done with a file. Each time is by the clock of the files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traces {
    /// The text of the index, if git had it before the file did, and when the file got it.
    pub written: Option<(Time, Vec<u8>)>,
    /// When that text was committed in this checkout.
    pub committed: Option<Time>,
    /// If the index has this checkout's own work: the text after the last switch, reset or merge.
    pub switched: Option<(Time, Vec<u8>)>,
    /// The repository has what the file holds, though not in the index.
    pub is_stored: bool,
}

/// Numbers that change when a root's disk is mounted anew, be it after a restart or as a clone.
#[derive(Clone, Copy)]
pub struct Mount {
    /// What the root itself has noted.
    pub last: Option<u64>,
    pub now: u64,
}

/// It ends when it is dropped, or with its process.
pub type Latch = Box<dyn Send>;

pub trait Disk: Send + Sync {
    /// An operation begins. Folders may have been moved since the last one.
    fn refresh(&self) {}
    /// Which of the workspace's checkouts this is.
    fn checkout(&self) -> Result<CheckoutId> {
        Ok(CheckoutId(0))
    }
    /// `None` for a root that keeps its own store, which is copied with it.
    fn mount(&self) -> Option<Mount> {
        None
    }
    /// From now on the root is this checkout, and was last mounted where it is.
    fn note_mount(&self, _checkout: CheckoutId) -> Result<()> {
        Ok(())
    }
    /// Those of this repository's worktrees that are known to be gone.
    fn removed_checkouts(&self) -> Vec<CheckoutId> {
        Vec::new()
    }
    fn is_read_only(&self) -> bool {
        false
    }
    /// Makes this the canonical spelling of a path that does not exist yet, if it has several.
    fn keep_spelling(&self, _path: &str) {}
    /// The one canonical spelling of `path`, which lies inside the root.
    fn resolve(&self, path: &Path) -> Result<String>;
    fn read(&self, place: Place<'_>) -> Result<Option<Found>>;
    /// Whether some program is known to have the file open for writing.
    fn has_writer(&self, place: Place<'_>) -> bool;
    fn check_writable(&self, path: &str) -> Result<()>;
    /// Syncs `bytes` under `name`, with the attributes of the file at `path`, or else `mode`.
    fn stage(&self, name: &str, bytes: &[u8], path: &str, mode: Option<u32>) -> Result<()>;
    /// One atomic step between a staged name and a path. It is not yet synced.
    fn swap(&self, name: &str, path: &str, how: Swap) -> Result<Outcome>;
    /// `None` if another has it.
    fn latch(&self, _path: &str) -> Result<Option<Latch>> {
        Ok(Some(Box::new(())))
    }
    fn sync_file(&self, path: &str) -> Result<()>;
    fn sync_folder_of(&self, path: &str) -> Result<()>;
    /// Writes, creates or removes the file in place, and syncs it. A crash can tear this.
    fn overwrite(&self, path: &str, bytes: Option<&[u8]>) -> Result<()>;
    fn append(&self, path: &str, bytes: &[u8]) -> Result<()>;
    /// A file that is gone, or that is another user's, stays as it is.
    fn set_mode(&self, _path: &str, _mode: u32) {}
    /// Makes a staged file count as written now.
    fn renew_staged(&self, _name: &str) {}
    /// Makes an empty file in the staging folder, and does not sync it.
    fn create_staged(&self, name: &str) -> Result<()>;
    fn staged_names(&self) -> Result<Vec<String>>;
    /// The size of a staged file, and when it was last written.
    fn stat_staged(&self, name: &str) -> Option<(u64, Time)>;
    /// One atomic step. False if the file is gone.
    fn rename_staged(&self, name: &str, to: &str) -> Result<bool>;
    fn discard(&self, name: &str);
    fn sync_stage(&self) -> Result<()>;
    /// Moves a staged file that cannot be recorded to where a person can find it.
    fn set_aside(&self, name: &str);
    /// Needs the lock. In every worktree, it removes what was set aside of these files, their
    /// drafts, and what they displaced, unless an outside writer has used that since. Says whether
    /// there was any.
    fn erase_copies(&self, _keys: &[Key]) -> bool {
        false
    }
    /// Marks the root as having a store, and says whether it had one before.
    fn mark_root(&self) -> bool;
    fn stat(&self, _path: &str) -> Option<FileStat> {
        None
    }
    /// The hash of a file of any size.
    fn digest(&self, path: &str) -> Result<Content> {
        let found = self.read(Place::File(path))?;
        Ok(Content::of(found.as_ref().map(|found| found.bytes.as_slice())))
    }
    fn is_ignored_by_git(&self, _path: &str) -> bool {
        false
    }
    fn git_state(&self) -> GitState {
        GitState::NoRepository
    }
    /// What the git commit that is checked out has at `path`, if it has a file there. This and
    /// [`Disk::origin`] run git, so they are not for use under the lock. They use up `time_left`.
    fn committed(
        &self,
        _path: &str,
        _time_left: &mut Duration,
    ) -> Result<Option<Vec<u8>>, GitFault> {
        Ok(None)
    }
    /// `found` is in `place`: at `path`, or displaced from there.
    fn origin(
        &self,
        _path: &str,
        _place: Place<'_>,
        _found: Option<&[u8]>,
        _time_left: &mut Duration,
    ) -> Result<Origin, GitFault> {
        Ok(Origin::Edit)
    }
    /// In a linked worktree: the main one, and what it holds at `path`.
    fn in_main_checkout(&self, _path: &str) -> Option<(CheckoutId, Found)> {
        None
    }
    /// Up to `limit` of the files in a folder, with or without those that git ignores.
    fn files_below(&self, _folder: &str, _ignored_too: bool, _limit: usize) -> Vec<String> {
        Vec::new()
    }
    /// Whether `path` is the state folder, or lies in it.
    fn is_state(&self, _path: &Path) -> bool {
        false
    }
}

/// How a file that git does not ignore differs from git's copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// From the index.
    Modified,
    /// It is as the index has it, but not as HEAD does.
    Staged,
    Untracked,
}

/// What `git status` says. In a folder without git, every file is untracked.
#[derive(Clone, Debug, Default)]
pub struct TreeStatus {
    pub head: Option<String>,
    pub branch: Option<String>,
    pub differing: BTreeMap<String, Difference>,
    /// Those of them that are executable while HEAD's copy is not, or the reverse.
    pub chmodded: BTreeSet<String>,
    /// The files and folders that git ignores, but for the rebuildable ones.
    pub ignored: BTreeSet<String>,
    /// Untracked folders and ignored files that a build makes again.
    pub rebuildable: BTreeSet<String>,
    /// What is past the limit on untracked files, or has a name that no key can have.
    pub left_out: Vec<PathBuf>,
    /// Why git did not answer. Its files are then listed as untracked.
    pub fault: Option<String>,
}

/// The working tree as a whole, and git's copy of it. It is never asked under the write lock.
pub trait Tree: Send + Sync {
    fn status(&self) -> TreeStatus;
    fn has_git(&self) -> bool;
    /// `None` if it is on no disk.
    fn root(&self) -> Option<&Path> {
        None
    }
    /// The files that differ between two commits.
    fn changed_between(&self, old: &str, new: &str) -> Result<Vec<String>, String>;
    /// What a commit, or with `""` the index, has at the first of these paths, and at as many of
    /// the next as fit in memory.
    fn texts_in_git(&self, revision: &str, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>, String>;
    /// Gives git's texts of these files the line ends, and the filters' work, of a checkout.
    /// A filter need not give back what was there, so a file that `is_known` gets no text instead.
    fn check_out(
        &self,
        _commit: &str,
        _files: (&[&str], &mut [Option<Vec<u8>>]),
        _is_known: &dyn Fn(&str) -> bool,
    ) {
    }
    /// What the newest commits of all branches have at `path`, as far as git says.
    fn recent_texts(&self, _path: &str) -> Vec<Vec<u8>> {
        Vec::new()
    }
    /// If no branch has `commit` any more: the last one that it shares with HEAD.
    fn fork_of_abandoned(&self, _commit: &str) -> Option<String> {
        None
    }
    /// Whether git ignores the file, and a build makes it again.
    fn is_rebuildable(&self, _path: &str) -> bool {
        false
    }
    /// Whether git's index has it. This runs git.
    fn is_tracked(&self, path: &str) -> bool {
        self.texts_in_git("", &[path]).is_ok_and(|texts| texts.iter().any(Option::is_some))
    }
    fn is_named_like_a_secret(&self, _path: &str) -> bool {
        false
    }
    /// The files at or below an ignored path, but for rebuildable ones. `None`: over `most`.
    fn ignored_files(&self, path: &str, _most: usize) -> Option<Vec<String>> {
        Some(vec![path.into()])
    }
    /// Whether `path` leads to something in the workspace that [`Disk::resolve`] has no name for.
    fn is_unnameable(&self, _path: &Path) -> bool {
        false
    }
    /// Copies a file that cannot be recorded to where a person can find it, unless there is none.
    /// It fails for one that git ignores, or that is too large.
    fn set_copy_aside(&self, path: &Path) -> io::Result<Option<PathBuf>>;
    /// The same for any file, since the user has asked for it. It fails if the copy would be `removed`.
    fn set_large_copy_aside(&self, _path: &str, _removed: &[&Path]) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Small unsynced records. Losing one can cost a refusal or a line of history, never a write.
pub trait Notes: Send + Sync {
    fn get(&self, topic: &str, name: &str) -> Option<Vec<u8>>;
    /// A note is one line.
    fn put(&self, topic: &str, name: &str, note: &[u8]);
    fn remove(&self, topic: &str, name: &str);
    fn all(&self, topic: &str) -> Vec<Vec<u8>>;
    fn drop_older(&self, age: Duration);
    /// Adds a line to the spool, and returns the spool's size.
    fn spool(&self, line: &[u8]) -> u64;
    fn is_spool_empty(&self) -> bool;
    fn drain_spool(&self) -> Vec<u8>;
}

/// An agent is present until this is dropped.
pub type Attendance = Box<dyn Send + Sync>;

/// Who is running.
pub trait Presence: Send + Sync {
    /// `None` if the name is wanted `exclusively`, and is in use.
    fn attend(
        &self,
        name: &Agent,
        session: SessionId,
        exclusively: bool,
    ) -> Result<Option<Attendance>, Fault>;
    fn is_dead(&self, session: SessionId) -> bool;
    fn agents(&self) -> Vec<Agent>;
    /// Clears away what dead processes left.
    fn tidy(&self) {}
}

/// Hints that something may have changed. A sleeper always checks for itself.
pub trait Watch: Send + Sync {
    /// Starts to listen for [`Watch::notify`] and for changes to these files, or with none, for deaths.
    fn listen(&self, paths: &[&str], cancel: &Cancel) -> Box<dyn Listener>;
    /// A claim has ended, or something has changed that no file on a sleeper's disk shows.
    fn notify(&self);
    fn pause(&self, length: Duration);
}

pub trait Listener {
    /// Returns at a hint that came since the last return, at cancellation, or after `longest`.
    fn sleep(&mut self, longest: Duration);
}

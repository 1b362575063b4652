//! The one handle through which a program uses a workspace.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use changes::api::{BlamedLine, Committed, Patch, Uncommitted, Undo, Undone, Work};
use engine::api::{Cancel, Change, Claim, Event, File, Handoff, Held, History, Notice, Publish};
use engine::api::{Read, Reason, Refusal, Removed, Result, Snapshot, Status, Transfer, View};
use engine::api::{Written, owned_paths, owned_views};
use engine::{Engine, Identity, limits, ops, random};
use hooks::handler::changes_of;

use crate::builder::{StoreChoice, WorkspaceBuilder};

/// How often [`Workspace::update`] starts over before it gives up.
const UPDATE_ATTEMPTS: u32 = 1000;
const LONGEST_BACKOFF_MICROS: u64 = 50_000;

/// One agent in one workspace. Clones are the same agent, and may be used from any thread.
///
/// Any number of handles, in any number of processes, can share a root. Paths are relative to the
/// root, or absolute inside it. The agent's claims end when its last clone is dropped.
#[derive(Clone)]
pub struct Workspace {
    engine: Engine,
}

impl Workspace {
    /// Opens the workspace whose root is the folder `root`, as an agent with a generated name.
    ///
    /// It uses the store that `WRITEFENCE_STORE` or the root's `writefence.toml` names, if any.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::with(root.as_ref(), Identity::live(None)?)
    }

    /// Opens it as the agent `name`. If that name is in use, it gets a suffix and a notice.
    pub fn open_as(root: impl AsRef<Path>, name: &str) -> Result<Self> {
        let workspace = Self::with(root.as_ref(), Identity::live(Some(name))?)?;
        workspace.engine.join()?;
        Ok(workspace)
    }

    fn with(root: &Path, identity: Identity) -> Result<Self> {
        WorkspaceBuilder::of(root, &StoreChoice::default())?.open(identity).map(Self::over)
    }

    #[doc(hidden)]
    pub fn over(engine: Engine) -> Self {
        Self { engine }
    }

    /// Reads one file. A missing file is no refusal: it has a view too.
    pub fn read(&self, request: impl Into<Read>) -> Result<File> {
        Ok(ops::read(&self.engine, &[request.into()])?.swap_remove(0))
    }

    /// Reads several files as one consistent cut.
    pub fn read_all(
        &self,
        requests: impl IntoIterator<Item = impl Into<Read>>,
    ) -> Result<Vec<File>> {
        ops::read(&self.engine, &requests.into_iter().map(Into::into).collect::<Vec<_>>())
    }

    /// Reads a file after a lost claim, and takes that claim again if it lapsed and is free.
    pub fn reacquire(&self, request: impl Into<Read>) -> Result<File> {
        ops::reacquire(&self.engine, &request.into())
    }

    /// Makes one change. After a rename, the answer is about the new path.
    pub fn commit(&self, change: Change) -> Result<Written> {
        let mut written = self.publish(Publish::new([change]))?;
        Ok(written.swap_remove(written.len() - 1))
    }

    /// Makes several changes, all or none, or one change with a note, dependencies or an id.
    pub fn publish(&self, publish: Publish) -> Result<Vec<Written>> {
        conflicts::write(&self.engine, publish)
    }

    /// Reads a file, commits what `change` makes of it, and starts over on a conflict.
    pub fn update(
        &self,
        path: impl AsRef<Path>,
        mut change: impl FnMut(&File) -> String,
    ) -> Result<Written> {
        let path = path.as_ref();
        self.update_with(path, |file| Ok(Publish::new([Change::text(path, change(file))])))
    }

    pub(crate) fn update_with(
        &self,
        path: &Path,
        mut change: impl FnMut(&File) -> Result<Publish>,
    ) -> Result<Written> {
        let mut attempt = 0;
        loop {
            let file = self.read(path)?;
            let mut write = Publish { computed: true, ..change(&file)? };
            write.changes =
                write.changes.into_iter().map(|change| change.base(&file.view)).collect();
            attempt += 1;
            match self.publish(write) {
                Err(refusal) if attempt < UPDATE_ATTEMPTS && is_race(&refusal, &file) => {
                    let longest = (250_u64 << attempt.min(10)).min(LONGEST_BACKOFF_MICROS);
                    std::thread::sleep(Duration::from_micros(random() % longest));
                }
                written => return Ok(written?.swap_remove(0)),
            }
        }
    }

    /// Claims files and folders, all or none. Claiming again renews.
    pub fn claim(&self, claim: &Claim) -> Result<Vec<Held>> {
        ops::claim(&self.engine, claim)
    }

    /// Ends the caller's claims on and below these paths, and returns those that ended.
    pub fn release(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Vec<String>> {
        ops::release(&self.engine, Some(&owned_paths(paths)), false)
    }

    /// Ends all of the caller's claims, and returns them.
    pub fn release_all(&self) -> Result<Vec<String>> {
        ops::release(&self.engine, None, false)
    }

    /// Offers, accepts, declines or withdraws a hand-off of all its paths, or of none.
    pub fn transfer(&self, transfer: &Transfer) -> Result<Vec<Handoff>> {
        ops::transfer(&self.engine, transfer)
    }

    /// Passes only if every view is current, unfenced and not under another agent's claim.
    ///
    /// It is a check to make just before an outside effect, not a lock.
    pub fn gate<P: AsRef<Path>>(&self, views: impl IntoIterator<Item = (P, View)>) -> Result<()> {
        ops::gate(&self.engine, &owned_views(views))
    }

    /// Pins the current versions of these files for `ttl`.
    pub fn snapshot(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        ttl: Duration,
    ) -> Result<Snapshot> {
        ops::snapshot(&self.engine, &owned_paths(paths), None, ttl)
    }

    /// Pins the current versions of these files under `name`, until it is dropped.
    pub fn checkpoint(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        name: &str,
    ) -> Result<Snapshot> {
        ops::snapshot(&self.engine, &owned_paths(paths), Some(name), limits::DEFAULT_SNAPSHOT)
    }

    /// Drops a snapshot or a checkpoint.
    pub fn drop_snapshot(&self, name: &str) -> Result<()> {
        ops::drop_snapshot(&self.engine, name).map(drop)
    }

    /// Blocks until a file differs from its view, and returns those that do, with diffs.
    ///
    /// It returns none at the timeout or at cancellation.
    pub fn wait<P: AsRef<Path>>(
        &self,
        views: impl IntoIterator<Item = (P, View)>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<File>> {
        ops::wait(&self.engine, &owned_views(views), timeout, cancel)
    }

    /// Who is running, and who holds what.
    pub fn status(&self) -> Result<Status> {
        ops::status(&self.engine, &[])
    }

    /// The same for some paths only, with each agent's MESI state towards them.
    pub fn status_of(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Status> {
        ops::status(&self.engine, &owned_paths(paths))
    }

    /// What happened, newest first.
    pub fn history(&self, query: &History) -> Result<Vec<Event>> {
        ops::history(&self.engine, query)
    }

    /// The changes between two versions of a file, as unified hunks.
    pub fn diff(&self, path: impl AsRef<Path>, from: u64, to: u64) -> Result<String> {
        ops::diff(&self.engine, path.as_ref(), Some(from), Some(to))
    }

    /// Who has which uncommitted work, in all worktrees.
    pub fn changes(&self, work: &Work) -> Result<Vec<Uncommitted>> {
        changes_of(&self.engine).list(work)
    }

    /// That work as a patch.
    pub fn diff_changes(&self, work: &Work) -> Result<Patch> {
        changes_of(&self.engine).patch(work)
    }

    /// Makes a git commit of that work alone. The files, and what others have staged, stay.
    pub fn commit_changes(&self, work: &Work, message: &str) -> Result<Committed> {
        changes_of(&self.engine).commit(work, message)
    }

    /// Takes work back, all or none, and keeps everyone else's.
    pub fn undo_changes(&self, undo: impl Into<Undo>) -> Result<Undone> {
        changes_of(&self.engine).undo(&undo.into())
    }

    /// Where the repository's worktrees will not merge with each other, or with the default branch.
    pub fn conflicts(&self) -> Result<Vec<conflicts::api::Conflict>> {
        conflicts::list(&self.engine)
    }

    /// Who wrote each line of a file.
    pub fn blame(&self, path: impl AsRef<Path>) -> Result<Vec<BlamedLine>> {
        changes_of(&self.engine).blame(path.as_ref())
    }

    /// Removes what is past retention now, and shrinks the store.
    pub fn gc(&self) -> Result<Removed> {
        ops::gc(&self.engine)
    }

    /// Removes a file's events and all its versions but the current one, even pinned ones.
    pub fn forget(&self, path: impl AsRef<Path>) -> Result<Removed> {
        ops::forget(&self.engine, path.as_ref()).map(|it| it.removed)
    }

    /// What earlier calls learned for the caller: a claim lost, a path offered, work undone.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.engine.take_notices()
    }
}

/// Whether the file itself moved on under an update, which a fresh read mends.
fn is_race(refusal: &Refusal, file: &File) -> bool {
    refusal.reason == Reason::StaleView && refusal.facts.path.as_ref() == Some(&file.path)
}

impl fmt::Debug for Workspace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Workspace").finish_non_exhaustive()
    }
}

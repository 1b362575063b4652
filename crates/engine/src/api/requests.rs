//! What callers ask for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use merge::Edit;

use super::{Cancel, View};
use crate::limits;

/// Writes builder methods that each set one field.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident($value:ident: $type:ty) = $stored:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $value: $type) -> Self {
            self.$field = $stored;
            self
        }
    )*};
}

/// A read of one file. Any path converts into one.
#[derive(Clone, Debug, Default)]
pub struct Read {
    #[doc(hidden)]
    pub path: PathBuf,
    #[doc(hidden)]
    pub have: Option<View>,
    #[doc(hidden)]
    pub offset: Option<usize>,
    #[doc(hidden)]
    pub limit: Option<usize>,
    #[doc(hidden)]
    pub version: Option<u64>,
    #[doc(hidden)]
    pub snapshot: Option<String>,
    /// A diff is wanted even from a partial view, and even if the content is shorter.
    #[doc(hidden)]
    pub changes_only: bool,
}

impl Read {
    /// Reads all of the current content.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), ..Self::default() }
    }

    setters! {
        /// Answers with only what changed since this view, or with the page after it.
        have(view: &View) = Some(view.clone());
        /// Starts at this line, counted from 1.
        offset(line: usize) = Some(line);
        /// Gives at most this many lines.
        limit(lines: usize) = Some(lines);
        /// Reads an old version.
        version(version: u64) = Some(version);
        /// Reads the version that this snapshot pins.
        snapshot(name: &str) = Some(name.into());
    }
}

impl<P: AsRef<Path>> From<P> for Read {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

/// A change to one file.
#[derive(Clone, Debug)]
pub struct Change {
    #[doc(hidden)]
    pub path: PathBuf,
    #[doc(hidden)]
    pub body: Body,
    #[doc(hidden)]
    pub base: Base,
    #[doc(hidden)]
    pub merge: bool,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Body {
    Text(String),
    Bytes(Vec<u8>),
    Edits(Vec<Edit>),
    Delete,
    RenameTo(PathBuf),
    Restore(u64),
}

/// The last three serve front ends whose calls carry no view.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Base {
    None,
    View(View),
    Remembered,
    Version(u64),
    Unguarded,
}

impl Change {
    /// Replaces the whole text. The file keeps its encoding and its line ends.
    pub fn text(path: impl AsRef<Path>, text: impl Into<String>) -> Self {
        Self::new(path, Body::Text(text.into()))
    }

    /// Replaces the whole file with exactly these bytes.
    pub fn bytes(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(path, Body::Bytes(bytes.into()))
    }

    /// Changes parts of the file, all or none. They merge with others' changes by default.
    pub fn edits(path: impl AsRef<Path>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self::new(path, Body::Edits(edits.into_iter().collect())).merge(true)
    }

    /// Deletes the file.
    pub fn delete(path: impl AsRef<Path>) -> Self {
        Self::new(path, Body::Delete)
    }

    /// Moves the file to a path that is absent and free.
    pub fn rename(path: impl AsRef<Path>, to: impl AsRef<Path>) -> Self {
        Self::new(path, Body::RenameTo(to.as_ref().into()))
    }

    /// Writes the bytes of an old version as a new one.
    pub fn restore(path: impl AsRef<Path>, version: u64) -> Self {
        Self::new(path, Body::Restore(version))
    }

    #[doc(hidden)]
    pub fn new(path: impl AsRef<Path>, body: Body) -> Self {
        Self { path: path.as_ref().into(), body, base: Base::None, merge: false }
    }

    #[doc(hidden)]
    pub fn based_on(self, view: Option<View>) -> Self {
        Self { base: view.map_or(Base::None, Base::View), ..self }
    }

    setters! {
        /// The view that the change was made from. Without one it can only create or add.
        base(view: &View) = Base::View(view.clone());
        /// Whether a change from an older view is merged with what came since, or refused.
        merge(merge: bool) = merge;
    }
}

/// Changes that land together or not at all.
#[derive(Clone, Debug, Default)]
pub struct Publish {
    #[doc(hidden)]
    pub changes: Vec<Change>,
    #[doc(hidden)]
    pub restore: Option<(String, Vec<(PathBuf, View)>)>,
    #[doc(hidden)]
    pub note: Option<String>,
    #[doc(hidden)]
    pub overwrite: bool,
    #[doc(hidden)]
    pub depends_on: Vec<(PathBuf, View)>,
    #[doc(hidden)]
    pub request_id: Option<String>,
    /// The content was computed from the base by a program, so it is no resent draft.
    #[doc(hidden)]
    pub computed: bool,
}

impl Publish {
    /// Publishes these changes.
    pub fn new(changes: impl IntoIterator<Item = Change>) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }

    /// Puts back every file of a snapshot. It needs a current view of each one that differs.
    pub fn restore<P: AsRef<Path>>(
        snapshot: &str,
        views: impl IntoIterator<Item = (P, View)>,
    ) -> Self {
        Self { restore: Some((snapshot.into(), owned_views(views))), ..Self::default() }
    }

    /// Lands only if this view of another file is still current.
    #[must_use]
    pub fn depends_on(mut self, path: impl AsRef<Path>, view: &View) -> Self {
        self.depends_on.push((path.as_ref().into(), view.clone()));
        self
    }

    setters! {
        /// Says why, for the history.
        note(note: &str) = Some(note.into());
        /// Lifts `partial_view`, `reverts_peer` and `invalid_content`, and nothing else.
        overwrite(overwrite: bool) = overwrite;
        /// A repeat of this id within a day returns the first answer and writes nothing.
        request_id(id: &str) = Some(id.into());
    }
}

/// A claim on files and folders.
#[derive(Clone, Debug)]
pub struct Claim {
    #[doc(hidden)]
    pub paths: Vec<PathBuf>,
    #[doc(hidden)]
    pub purpose: Option<String>,
    #[doc(hidden)]
    pub ttl: Duration,
    #[doc(hidden)]
    pub wait: Duration,
    #[doc(hidden)]
    pub cancel: Cancel,
}

impl Claim {
    /// Claims all of these or none, for half an hour.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let (ttl, wait) = (limits::DEFAULT_CLAIM, Duration::ZERO);
        Self { paths: owned_paths(paths), purpose: None, ttl, wait, cancel: Cancel::default() }
    }

    setters! {
        /// Tells other agents what the claim is for.
        purpose(purpose: &str) = Some(purpose.into());
        /// How long the claim lasts.
        ttl(ttl: Duration) = ttl;
        /// How long to wait for another holder to finish.
        wait(wait: Duration) = wait;
        /// Ends that wait early.
        cancel(cancel: &Cancel) = cancel.clone();
    }
}

/// One step of a hand-off.
#[derive(Clone, Debug)]
pub struct Transfer {
    #[doc(hidden)]
    pub paths: Vec<PathBuf>,
    #[doc(hidden)]
    pub step: Step,
    #[doc(hidden)]
    pub note: Option<String>,
    #[doc(hidden)]
    pub ttl: Duration,
    /// The successor has no way to release, so its first write ends the claim.
    #[doc(hidden)]
    pub ends_on_write: bool,
}

#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Step {
    Offer(String),
    Accept,
    Decline,
    Withdraw,
}

impl Transfer {
    /// Reserves the paths for the agent named `to`, and fences the caller.
    pub fn offer(paths: impl IntoIterator<Item = impl AsRef<Path>>, to: &str) -> Self {
        Self::new(paths, Step::Offer(to.into()))
    }

    /// Takes paths that were offered to the caller.
    pub fn accept(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::new(paths, Step::Accept)
    }

    /// Sends offered paths back to their giver.
    pub fn decline(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::new(paths, Step::Decline)
    }

    /// Takes back an offer that has not been accepted.
    pub fn withdraw(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::new(paths, Step::Withdraw)
    }

    #[doc(hidden)]
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>, step: Step) -> Self {
        let ttl = limits::DEFAULT_CLAIM;
        Self { paths: owned_paths(paths), step, note: None, ttl, ends_on_write: false }
    }

    setters! {
        /// A message to the successor.
        note(note: &str) = Some(note.into());
        /// How long the offer stands, and then how long the successor's claim lasts.
        ttl(ttl: Duration) = ttl;
    }
}

/// A query of the history.
#[derive(Clone, Debug)]
pub struct History {
    #[doc(hidden)]
    pub path: Option<PathBuf>,
    #[doc(hidden)]
    pub limit: usize,
    #[doc(hidden)]
    pub before: Option<u64>,
    #[doc(hidden)]
    pub by: Option<String>,
}

impl Default for History {
    fn default() -> Self {
        Self { path: None, limit: limits::DEFAULT_HISTORY, before: None, by: None }
    }
}

impl History {
    setters! {
        /// Only the events of this file, or of all in this folder.
        path(path: impl AsRef<Path>) = Some(path.as_ref().into());
        /// Only what this agent and its subagents did. The start of its name will do.
        by(name: &str) = Some(name.into());
        /// At most this many events.
        limit(limit: usize) = limit;
        /// Only events older than the one with this id.
        before(id: u64) = Some(id);
    }
}

#[doc(hidden)]
pub fn owned_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.as_ref().into()).collect()
}

#[doc(hidden)]
pub fn owned_views<P: AsRef<Path>>(
    views: impl IntoIterator<Item = (P, View)>,
) -> Vec<(PathBuf, View)> {
    views.into_iter().map(|(path, view)| (path.as_ref().into(), view)).collect()
}

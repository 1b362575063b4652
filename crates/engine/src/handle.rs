//! One agent's handle on a workspace: its backend, its identity and its settings.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use protocol::{Caller, CheckoutId, Key, Retention};

use crate::api::{Notice, Result};
use crate::globs::Globs;
use crate::identity::{Current, HostIdentity, Identity};
use crate::length::Limit;
use crate::pages::Bookmark;
use crate::traits::Backend;
use crate::validate::check_count;
use crate::{Attempt, limits, lock, notices};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    /// Programs that the repository names, such as git's hooks.
    Run,
}

/// Refuses what the caller may not do to a path, which is canonical and from the root.
pub type Confinement = Arc<dyn Fn(&str, Access) -> Result<()> + Send + Sync>;

/// Clones are the same agent.
#[derive(Clone)]
pub struct Engine {
    backend: Arc<Backend>,
    retention: Retention,
    identity: Arc<Mutex<Current>>,
    notices: Arc<Mutex<notices::Pending>>,
    /// The paths that are one artifact in all checkouts.
    shared_paths: Arc<Globs>,
    store_name: Option<Arc<str>>,
    confinement: Option<Confinement>,
    pub(crate) bookmark: Arc<Mutex<Option<Bookmark>>>,
    /// The content and diffs that one answer may have.
    budget: Limit,
    /// Its answers reach no model, so the agent's notices stay in the store.
    pub(crate) defers_notices: bool,
    pub(crate) lock_wait: Duration,
}

impl Engine {
    pub fn new(backend: Backend, identity: Identity, retention: Retention) -> Self {
        Self {
            backend: backend.into(),
            retention,
            identity: Mutex::new(Current::new(identity)).into(),
            notices: Arc::default(),
            shared_paths: Arc::default(),
            store_name: None,
            confinement: None,
            bookmark: Arc::default(),
            budget: Limit::NONE,
            defers_notices: false,
            lock_wait: limits::LOCK_WAIT,
        }
    }

    /// Another agent in the same workspace.
    pub fn as_agent(&self, identity: Identity) -> Self {
        let identity = Mutex::new(Current::new(identity)).into();
        Self { identity, notices: Arc::default(), ..self.clone() }
    }

    /// The same agent, for calls whose notices nobody would pass on.
    pub fn deferring_notices(&self) -> Self {
        Self { defers_notices: true, ..self.clone() }
    }

    /// The same agent, with answers cut to fit.
    pub fn with_budget(&self, budget: Limit) -> Self {
        Self { budget, ..self.clone() }
    }

    pub fn budget(&self) -> Limit {
        self.budget
    }

    /// The same agent, with no more rights than these.
    pub fn confined(&self, confinement: Confinement) -> Self {
        let earlier = self.confinement.clone();
        let both: Confinement = Arc::new(move |path, access| {
            earlier.as_ref().map_or(Ok(()), |check| check(path, access))?;
            confinement(path, access)
        });
        Self { confinement: Some(both), ..self.clone() }
    }

    pub fn check_access(&self, path: &str, access: Access) -> Result<()> {
        self.confinement.as_ref().map_or(Ok(()), |check| check(path, access))
    }

    pub fn with_lock_wait(&self, lock_wait: Duration) -> Self {
        Self { lock_wait, ..self.clone() }
    }

    pub fn sharing(self, paths: Globs) -> Self {
        Self { shared_paths: paths.into(), ..self }
    }

    pub fn with_store_named(self, name: Option<String>) -> Self {
        Self { store_name: name.map(Into::into), ..self }
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub fn retention(&self) -> Retention {
        self.retention
    }

    pub fn shared_paths(&self) -> &Globs {
        &self.shared_paths
    }

    /// In words, unless it is the root's own.
    pub fn store_name(&self) -> Option<&str> {
        self.store_name.as_deref()
    }

    /// It is also true of a database that cannot be asked.
    pub fn has_store(&self) -> bool {
        self.backend.store.exists()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        lock(&self.notices).take()
    }

    /// They go with the agent's next answer.
    pub fn keep_notices(&self, notices: impl IntoIterator<Item = Notice>) {
        lock(&self.notices).extend(notices);
    }

    pub fn identity(&self) -> MutexGuard<'_, Current> {
        lock(&self.identity)
    }

    pub fn has_given_name(&self) -> bool {
        self.identity().has_given_name()
    }

    pub fn host_identity(&self) -> Option<HostIdentity> {
        self.identity().host.clone()
    }

    /// It can still gain a suffix until the agent has joined.
    pub fn name(&self) -> String {
        self.identity().caller.agent.to_string()
    }

    pub(crate) fn caller_in(&self, store: u64) -> Attempt<Caller> {
        let mut identity = self.identity();
        self.keep_notices(identity.join(store, &self.backend)?);
        Ok(identity.caller.clone())
    }

    /// The canonical spelling of `path`.
    pub fn resolve(&self, path: &Path) -> Result<String> {
        let path = self.backend.disk.resolve(path)?;
        self.check_access(&path, Access::Read).map(|()| path)
    }

    pub fn is_shared(&self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|path| self.shared_paths.cover(&path))
    }

    /// `path` is canonical.
    pub fn may_be_secret(&self, path: &str) -> bool {
        self.backend.tree.is_named_like_a_secret(path) || self.backend.disk.is_ignored_by_git(path)
    }

    pub fn key(&self, path: &Path) -> Result<Key> {
        let path = self.resolve(path)?;
        Ok(self.key_in(self.backend.disk.checkout()?, &path))
    }

    pub fn key_in(&self, checkout: CheckoutId, path: &str) -> Key {
        if self.shared_paths.cover(path) { Key::shared(path) } else { Key::file(checkout, path) }
    }

    /// The keys of `paths` in order, each once.
    pub fn keys(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<Key>> {
        check_count("paths", paths.len())?;
        let mut keys = Vec::new();
        for path in paths {
            let key = self.key(path.as_ref())?;
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    /// A folder of this checkout, and if shared files can lie in it, the shared folder too.
    pub fn with_shared_twin(&self, key: Key) -> impl Iterator<Item = Key> + use<> {
        let twin = Key::shared(&key.path);
        let is_folder = || self.backend.disk.stat(&key.path).is_some_and(|it| it.is_folder);
        let has_shared = self.shared_paths.stems().any(|(stem, goes_on)| {
            let stem = Key::shared(stem);
            twin.covers(&stem) || (goes_on && stem.covers(&twin) && is_folder())
        });
        let twin = (has_shared && !key.is_shared()).then_some(twin);
        std::iter::once(key).chain(twin)
    }
}

//! Which artifact a path names: one that is shared, or this checkout's own.

use std::path::Path;

use super::{Engine, txn::Txn};
use crate::api::Result;
use crate::globs::Globs;
use crate::protocol::{CheckoutId, Key, Scope};

impl Engine {
    /// The same agent, with `paths` as one artifact in all checkouts.
    pub fn sharing(self, paths: Globs) -> Self {
        Self { shared_paths: paths.into(), ..self }
    }

    /// The canonical spelling of `path`.
    pub fn resolve(&self, path: &Path) -> Result<String> {
        self.seams().disk.resolve(path)
    }

    pub fn is_shared(&self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|path| self.shared_paths.cover(&path))
    }

    pub(super) fn key(&self, path: &Path) -> Result<Key> {
        let path = self.resolve(path)?;
        Ok(self.key_in(self.seams().disk.checkout()?, &path))
    }

    pub(super) fn key_in(&self, checkout: CheckoutId, path: &str) -> Key {
        if self.shared_paths.cover(path) { Key::shared(path) } else { Key::file(checkout, path) }
    }

    /// The keys of `paths` in order, each once.
    pub(super) fn keys(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<Key>> {
        super::check_count("paths", paths.len())?;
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
    pub(super) fn with_shared_twin(&self, key: Key) -> impl Iterator<Item = Key> + use<> {
        let twin = Key::shared(&key.path);
        let is_folder = || self.seams().disk.stamp(&key.path).is_some_and(|it| it.is_folder);
        let has_shared = self.shared_paths.stems().any(|(stem, goes_on)| {
            let stem = Key::shared(stem);
            twin.covers(&stem) || (goes_on && stem.covers(&twin) && is_folder())
        });
        let twin = (has_shared && !key.is_shared()).then_some(twin);
        std::iter::once(key).chain(twin)
    }
}

impl Txn<'_> {
    /// `path` is canonical.
    pub(super) fn key_of(&self, path: &str) -> Key {
        self.engine.key_in(self.checkout, path)
    }

    /// False for what is private to another checkout.
    pub(super) fn is_here(&self, key: &Key) -> bool {
        !matches!(key.scope, Scope::Checkout(checkout) if checkout != self.checkout)
    }

    pub(super) fn is_file_here(&self, key: &Key) -> bool {
        self.is_here(key) && key.scope != Scope::Document
    }
}

/// A folder and its shared twin are one path to a caller.
pub fn each_path_once<T>(
    items: impl IntoIterator<Item = T>,
    path: impl Fn(&T) -> String,
) -> Vec<T> {
    let mut listed = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| listed.insert(path(item))).collect()
}

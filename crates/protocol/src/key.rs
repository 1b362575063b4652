//! The name of an artifact, or of a folder of them.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{CheckoutId, Content};

/// Where a path has its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// A file of one working copy.
    Checkout(CheckoutId),
    /// One file in every working copy.
    Shared,
    /// A document that lives only in the store.
    Document,
}

impl Scope {
    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Checkout(checkout) => [&b"c"[..], &checkout.0.to_be_bytes()].concat(),
            Self::Shared => b"s".into(),
            Self::Document => b"d".into(),
        }
    }
}

/// A canonical path below the root, with `/` between its parts. The root itself is `.`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub scope: Scope,
    pub path: SmolStr,
}

impl Key {
    pub const ROOT_PATH: &str = ".";

    pub fn file(checkout: CheckoutId, path: &str) -> Self {
        Self { scope: Scope::Checkout(checkout), path: path.into() }
    }

    pub fn shared(path: &str) -> Self {
        Self { scope: Scope::Shared, path: path.into() }
    }

    pub fn is_shared(&self) -> bool {
        self.scope == Scope::Shared
    }

    pub fn document(name: &str) -> Self {
        Self { scope: Scope::Document, path: name.into() }
    }

    pub fn root() -> Self {
        Self::file(CheckoutId(0), Self::ROOT_PATH)
    }

    /// As the store's rows spell it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.scope.to_bytes(), self.path.as_bytes()].concat()
    }

    /// A short stand-in, for the rows of its history and the names of its staged files.
    pub fn id(&self) -> u64 {
        Content::of(Some(&self.to_bytes())).short_hash().0
    }

    /// Whether `other` is this path or lies below it.
    pub fn covers(&self, other: &Self) -> bool {
        let rest = other.path.strip_prefix(self.path.as_str());
        self.scope == other.scope
            && (self.path == Self::ROOT_PATH
                || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// Every key that covers this one, from itself up to the root.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |key| {
            let folder = key.path.rsplit_once('/').map_or(Self::ROOT_PATH, |(folder, _)| folder);
            (key.path != Self::ROOT_PATH).then(|| Self { scope: key.scope, path: folder.into() })
        })
    }
}

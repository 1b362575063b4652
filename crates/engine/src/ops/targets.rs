//! The paths of a request, resolved to keys.

use std::path::PathBuf;

use protocol::Key;

use crate::Engine;
use crate::api::{self, Change, Result};
use crate::validate::check_count;

/// A change with its paths resolved.
pub struct Target {
    pub key: Key,
    pub renamed_to: Option<Key>,
    pub change: Change,
}

pub type Views = Vec<(Key, api::View)>;

pub fn resolve_views(engine: &Engine, views: &[(PathBuf, api::View)]) -> Result<Views> {
    if !views.is_empty() {
        check_count("views", views.len())?;
    }
    views.iter().map(|(path, view)| Ok((engine.key(path)?, view.clone()))).collect()
}

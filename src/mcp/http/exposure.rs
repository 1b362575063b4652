//! What of the root an agent gets that has only a URL. It has no user to ask for more.

use std::path::Path;
use std::sync::Arc;

use backend::local::roots::CONFIG_FILE;
use engine::api::{Reason, Refusal};
use engine::{Access, Confinement, Engine};

/// Whoever writes one of these decides what is shared, or ignored.
const SETTINGS: [&str; 2] = [CONFIG_FILE, ".gitignore"];

pub fn confinement(engine: &Engine, allows_ignored: bool) -> Confinement {
    let engine = engine.clone();
    Arc::new(move |path, access| {
        let name = Path::new(path).file_name().unwrap_or_default();
        let is_offered = allows_ignored || engine.shared_paths().cover(path);
        let why = if access == Access::Write
            && SETTINGS.iter().any(|it| name.eq_ignore_ascii_case(it))
        {
            "says what this server offers, so it is not written through it."
        } else if !is_offered && engine.backend().disk.is_ignored_by_git(path) {
            "matches git's ignore rules, so it may hold secrets. It is served only if writefence.toml lists it under `shared`."
        } else if !is_offered && engine.backend().tree.is_named_like_a_secret(path) {
            "is named like a file with secrets. It is served only if writefence.toml lists it under `shared`."
        } else {
            return Ok(());
        };
        Err(Refusal::new(Reason::NotAllowed, format!("{path} {why}")).at(path))
    })
}

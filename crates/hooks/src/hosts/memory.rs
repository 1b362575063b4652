//! The files outside projects in which hosts have agents keep their memory.
//!
//! A host's folder is a workspace in which only those files are guarded. Its store lies beside the
//! memory folders, since hosts load and commit what they find inside them.

use std::fs;
use std::path::{Path, PathBuf};

use backend::local::roots::{self, CONFIG_FILE};
use protocol::Key;
use serde_json::Value;

use super::Host;

/// All that is guarded in a root, as paths from there. A `*` stands for any folder.
pub type Only = Vec<String>;

fn agrees(pattern: &str, path: &Path) -> bool {
    pattern.split('/').zip(path).all(|(wanted, name)| wanted == "*" || name == wanted)
}

/// Whether `path` is at or below one of `patterns`.
pub fn covers(patterns: &[String], path: &Path) -> bool {
    patterns.iter().any(|it| agrees(it, path) && it.split('/').count() <= path.iter().count())
}

/// Whether memory is in `folder`, or could be.
pub fn may_be_in(patterns: &[String], folder: &Path) -> bool {
    folder == Path::new(Key::ROOT_PATH) || patterns.iter().any(|it| agrees(it, folder))
}

fn patterns_of(host: Host) -> Only {
    host.profile().memory.iter().map(|it| it.to_string()).collect()
}

/// What is guarded in `root`, if that is a host's folder which the user has not made a project.
pub fn files_in(root: &Path) -> Option<Only> {
    if [".git", CONFIG_FILE].iter().any(|mark| root.join(mark).exists()) {
        return None;
    }
    folders().find(|(folder, _)| folder == root).map(|(_, files)| files)
}

/// The workspace that guards `path` as a host's memory, and all of it that this concerns.
pub fn root_of(path: &Path) -> Option<(PathBuf, Option<Only>)> {
    let in_folder = Host::ALL.into_iter().find_map(|host| {
        let home = host.home()?;
        let real = home.canonicalize().ok()?;
        let inside = path.strip_prefix(&home).or_else(|_| path.strip_prefix(&real)).ok()?;
        let files = patterns_of(host);
        (covers(&files, inside) || (may_be_in(&files, inside) && path.is_dir()))
            .then_some((real, files))
    });
    let Some((folder, files)) = in_folder else {
        return claudes_own_place().filter(|it| path.starts_with(it)).map(|it| (it, None));
    };
    let real = path
        .ancestors()
        .find_map(|it| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?)))?;
    if real.starts_with(&folder) {
        return Some((folder, Some(files)));
    }
    // People link these files into a repository of their settings.
    let root = roots::project_of(&real)?;
    let linked = real.strip_prefix(&root).ok()?.to_str()?.to_owned();
    Some((root, Some(vec![linked])))
}

/// Each host's folder that exists, and the memory in it.
pub fn folders() -> impl Iterator<Item = (PathBuf, Only)> {
    let with_memory = Host::ALL.into_iter().filter(|host| !host.profile().memory.is_empty());
    with_memory.filter_map(|host| Some((host.home()?.canonicalize().ok()?, patterns_of(host))))
}

/// Claude Code's `autoMemoryDirectory`.
fn claudes_own_place() -> Option<PathBuf> {
    let settings = fs::read(Host::Claude.home()?.join("settings.json")).ok()?;
    let settings: Value = serde_json::from_slice(&settings).ok()?;
    let (place, home) = (settings["autoMemoryDirectory"].as_str()?, std::env::home_dir()?);
    let place = place.strip_prefix("~/").map_or(place.into(), |below| home.join(below));
    Some(place).filter(|it| it.is_absolute() && it.is_dir() && !home.starts_with(it))
}

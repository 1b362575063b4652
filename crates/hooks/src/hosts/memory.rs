//! The files outside projects in which hosts have agents keep their memory.
//!
//! A host's folder is a workspace in which only those files are guarded. Its store lies beside the
//! memory folders, since hosts load and commit what they find inside them.

use std::fs;
use std::path::{Path, PathBuf};

use backend::local::roots::{self, CONFIG_FILE};
use serde_json::Value;

use super::Host;

/// Whether `path`, from a host's folder, is at or below one of `patterns`.
pub fn covers(patterns: &[&str], path: &Path) -> bool {
    patterns.iter().any(|pattern| {
        let mut names = path.iter();
        pattern
            .split('/')
            .all(|wanted| names.next().is_some_and(|it| wanted == "*" || it == wanted))
    })
}

/// What is guarded in `root`, if that is a host's folder which the user has not made a project.
pub fn files_in(root: &Path) -> Option<&'static [&'static str]> {
    if [".git", CONFIG_FILE].iter().any(|mark| root.join(mark).exists()) {
        return None;
    }
    folders().find(|(folder, _)| folder == root).map(|(_, files)| files)
}

/// The workspace that guards `path` as a host's memory.
pub fn root_of(path: &Path) -> Option<PathBuf> {
    let in_folder = Host::ALL.into_iter().find_map(|host| {
        let (home, files) = (host.home()?, host.profile().memory);
        let real = home.canonicalize().ok()?;
        let inside = path.strip_prefix(&home).or_else(|_| path.strip_prefix(&real)).ok()?;
        covers(files, inside).then_some(real)
    });
    let Some(folder) = in_folder else {
        return claudes_own_place().filter(|it| path.starts_with(it));
    };
    match path.ancestors().find_map(|it| it.canonicalize().ok()) {
        // People link these files into a repository of their settings.
        Some(real) if !real.starts_with(&folder) => roots::project_of(&real),
        _ => Some(folder),
    }
}

/// Each host's folder that exists, and the memory in it.
pub fn folders() -> impl Iterator<Item = (PathBuf, &'static [&'static str])> {
    let with_memory = Host::ALL.into_iter().filter(|host| !host.profile().memory.is_empty());
    with_memory.filter_map(|host| Some((host.home()?.canonicalize().ok()?, host.profile().memory)))
}

/// Claude Code's `autoMemoryDirectory`.
fn claudes_own_place() -> Option<PathBuf> {
    let settings = fs::read(Host::Claude.home()?.join("settings.json")).ok()?;
    let settings: Value = serde_json::from_slice(&settings).ok()?;
    let (place, home) = (settings["autoMemoryDirectory"].as_str()?, std::env::home_dir()?);
    let place = place.strip_prefix("~/").map_or(place.into(), |below| home.join(below));
    Some(place).filter(|it| it.is_absolute() && it.is_dir() && !home.starts_with(it))
}

//! What `init` did, and what it leaves to the user.

use std::fmt;
use std::path::Path;

use engine::quoting::sentence;
use serde::Serialize;

use super::plan::FileChange;
use super::{Host, Request, hosts};
use crate::hook::Scope;

const DIFF_CHARS: usize = 100_000;

#[derive(Serialize)]
pub struct Report {
    root: String,
    pub(super) hosts: Vec<Host>,
    dry_run: bool,
    #[serde(skip)]
    pub(super) removes: bool,
    files: Vec<ChangedFile>,
    pub(super) notes: Vec<String>,
    /// What only the user can do.
    pub(super) steps: Vec<String>,
}

#[derive(Serialize)]
struct ChangedFile {
    path: String,
    action: &'static str,
    /// Only in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Report {
    pub(super) fn new(root: &Path, request: &Request) -> Self {
        Self {
            root: root.display().to_string(),
            hosts: Vec::new(),
            dry_run: request.dry_run,
            removes: request.remove,
            files: Vec::new(),
            notes: Vec::new(),
            steps: Vec::new(),
        }
    }

    pub(super) fn wired(&mut self, hosts: Vec<Host>, scope: Scope) {
        for host in &hosts {
            let steps = &hosts::setup(*host).steps[usize::from(scope == Scope::User)..];
            let steps = Some(steps.join(" ")).filter(|it| !it.trim().is_empty());
            self.steps.extend(steps.map(|it| format!("{}: {}", host.profile().title, it.trim())));
        }
        if !hosts.is_empty() {
            self.steps.push("Restart any running sessions, and run `writefence doctor`.".into());
        }
        self.hosts = hosts;
    }

    pub(super) fn list_plugin(&mut self, plugin: String) {
        self.files.push(ChangedFile {
            path: plugin,
            action: "removed",
            diff: self.dry_run.then(String::new),
        });
    }

    pub(super) fn list(&mut self, changes: &[FileChange]) {
        for FileChange { name, before, after, .. } in changes {
            let action = match (before, after) {
                (None, _) => "created",
                (_, None) => "removed",
                _ => "changed",
            };
            let diff = || merge::diff(before.as_deref(), after.as_deref(), DIFF_CHARS);
            let diff = self.dry_run.then(diff).flatten();
            let path = Path::new(name)
                .strip_prefix(&self.root)
                .map_or(name.clone(), |it| it.display().to_string());
            self.files.push(ChangedFile { path, action, diff });
        }
        if self.removes && !changes.is_empty() {
            self.steps.push("Restart any running sessions.".into());
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = sentence(&self.root);
        match (self.files.is_empty(), self.dry_run) {
            (true, _) if self.removes => write!(out, "Nothing to remove in {root}.")?,
            (true, _) => write!(out, "Nothing to change in {root}.")?,
            (false, true) => write!(out, "Dry run: nothing is written in {root}.")?,
            (false, false) => write!(out, "In {root}:")?,
        }
        for ChangedFile { path, action, diff } in &self.files {
            let path = sentence(path);
            if self.dry_run {
                let diff = diff.as_deref().unwrap_or("The change is too long to show.");
                write!(out, "\n\n{path} would be {action}:\n{}", diff.trim_end_matches('\n'))?;
            } else {
                write!(out, "\n  {action} {path}")?;
            }
        }
        for (heading, lines) in [("Note:", &self.notes), ("Left to you:", &self.steps)] {
            if !lines.is_empty() {
                write!(out, "\n\n{heading}")?;
            }
            lines.iter().try_for_each(|line| write!(out, "\n  {}", sentence(line)))?;
        }
        Ok(())
    }
}

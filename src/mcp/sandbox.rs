//! Keeping a call within what its host allows. Hosts start servers outside their sandboxes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use engine::api::{Reason, Refusal};
use engine::{Access, Confinement};
use globset::GlobBuilder;
use hooks::hosts::versions::Version;
use hooks::hosts::{Host, settings};
use rmcp::model::Implementation;
use serde_json::{Map, Value};

use super::resources::path_in_uri;

/// A server with this capability gets Codex's sandbox in the `_meta` of each call, under this name.
pub const CODEX_STATE: &str = "codex/sandbox-state-meta";

/// Such a client need not ask its user about a write that the sandbox allows anyway.
pub fn is_reported_by(client: &Implementation) -> bool {
    let version = Version::in_text(&client.version);
    Host::of_client(&client.name) == Some(Host::Codex)
        && version.is_some_and(|version| Host::Codex.too_old(version).is_none())
}

/// Without a sandbox that `is_reported`, it is the host that asks its user.
pub fn confinement(
    root: &Path,
    meta: &Map<String, Value>,
    is_reported: bool,
    is_remote: bool,
) -> Confinement {
    let state = meta.get(CODEX_STATE).or(is_reported.then_some(&Value::Null));
    let (root, sandbox) = (root.to_owned(), state.map(Sandbox::of));
    Arc::new(move |path, access| {
        let refuse =
            |why: &str| Err(Refusal::new(Reason::NotAllowed, format!("{path} {why}")).at(path));
        match (access, sandbox.as_ref().is_some_and(|it| it.most(&root.join(path)) < Some(access)))
        {
            (Access::Read, true) => refuse("is hidden by your sandbox."),
            (Access::Write, true) => refuse(
                "is read-only in your sandbox. Use your own tools, which can ask the user for more.",
            ),
            (Access::Write, false) if settings::is_setting(&root, path) => refuse(
                "is among a host's settings, which this server does not write. Use your own tools.",
            ),
            (Access::Run, is_forbidden) if is_forbidden || is_remote => Err(Refusal::new(
                Reason::NotAllowed,
                "A commit runs git's hooks, which this server may not do for you. Run `writefence \
                 changes commit` in a shell.",
            )),
            (_, _) => Ok(()),
        }
    })
}

struct Sandbox {
    /// `None` forbids all. The longest folder above a path decides, and of equals the strictest.
    folders: Vec<(PathBuf, Option<Access>)>,
    hidden: Vec<globset::GlobMatcher>,
}

impl Sandbox {
    /// What is not understood allows no write.
    fn of(state: &Value) -> Self {
        let (profile, everywhere) =
            (&state["permissionProfile"], |it| vec![("/".into(), Some(it))]);
        let (files, cwd) =
            (&profile["file_system"], state["sandboxCwd"].as_str().unwrap_or_default());
        let cwd = path_in_uri(cwd).unwrap_or(cwd.into());
        let mut sandbox = Self { folders: Vec::new(), hidden: Vec::new() };
        match (profile["type"].as_str(), files["type"].as_str(), files["entries"].as_array()) {
            (Some("disabled" | "external"), ..) | (_, Some("unrestricted"), _) => {
                sandbox.folders = everywhere(Access::Run);
            }
            (_, _, Some(entries)) => entries.iter().for_each(|entry| sandbox.add(entry, &cwd)),
            _ => sandbox.folders = everywhere(Access::Read),
        }
        sandbox
    }

    fn add(&mut self, entry: &Value, cwd: &Path) {
        let access = match entry["access"].as_str() {
            Some("write") => Some(Access::Write),
            Some("read") => Some(Access::Read),
            _ => None,
        };
        let (place, special) = (&entry["path"], &entry["path"]["value"]);
        let below_cwd = |path: &Value| Some(cwd.join(path.as_str()?));
        if let Some(pattern) = below_cwd(&place["pattern"]).filter(|_| access.is_none()) {
            let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
            self.hidden.extend(glob.map(|glob| glob.compile_matcher()));
        }
        let folder = match special["kind"].as_str() {
            Some("root") => Some("/".into()),
            Some("slash_tmp") => Some("/tmp".into()),
            Some("tmpdir") => engine::variable("TMPDIR").map(Into::into),
            Some("project_roots") => below_cwd(&special["subpath"]).or(Some(cwd.into())),
            _ => place["path"].as_str().and_then(path_in_uri).or_else(|| below_cwd(&place["path"])),
        };
        self.folders.extend(folder.map(|folder| (folder.canonicalize().unwrap_or(folder), access)));
    }

    fn most(&self, file: &Path) -> Option<Access> {
        let is_hidden = |path: &Path| self.hidden.iter().any(|glob| glob.is_match(path));
        let rules_for = |path| self.folders.iter().filter(move |(folder, _)| folder == path);
        let nearest = file.ancestors().find(|path| rules_for(*path).next().is_some())?;
        let rules = rules_for(nearest).map(|(_, access)| *access);
        rules.min().flatten().filter(|_| !file.ancestors().any(is_hidden))
    }
}

//! The files in a project that make a host run programs, or say what its agents may do.

use std::path::{Path, PathBuf};

use super::Host;

/// A folder, and the names in it. A name that ends in `*` stands for all that start so.
const SETTINGS: &[(&str, &str)] = &[
    ("", ".mcp.json .lsp.json opencode.json*"),
    (".agents", "skills plugins"),
    (
        ".claude",
        "settings.* launch.json scheduled_tasks.json agents commands hooks skills workflows",
    ),
    (".cline", "agents cron hooks plugins skills tasks workflows"),
    (".clinerules", "hooks skills workflows"),
    (".codex", "config.toml hooks* agents rules skills"),
    (
        ".cursor",
        "cli.json environment.json hooks* mcp.json permissions.json sandbox.json worktrees.json",
    ),
    (".gemini", "settings.json .env sandbox* agents commands extensions hooks policies skills"),
    (".github", "copilot hooks mcp.json lsp.json agents extensions skills"),
    (
        ".opencode",
        "opencode.json* package.json agent agents command commands mode modes plugin plugins tool tools",
    ),
    (".pi", "settings.json mcp.json extensions skills"),
    (".qwen", "settings.json .env sandbox* agents commands extensions hooks skills workflows"),
    (".vscode", "settings.json mcp.json tasks.json launch.json"),
];

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it.strip_suffix('*').map_or(name == it, |it| name.starts_with(it)))
}

/// Hosts read these in subfolders too, and some file systems ignore case.
fn is_named_so(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let names = path.split('/');
    names.clone().zip(names.skip(1)).any(|(above, name)| {
        SETTINGS.iter().any(|(folder, names)| ["", above].contains(folder) && is_among(name, names))
    })
}

/// `path` is canonical, and from `root`.
pub fn is_setting(root: &Path, path: &str) -> bool {
    // The root can be a host's folder itself.
    let root_name = root.file_name().unwrap_or_default().to_string_lossy();
    let file = root.join(path);
    is_named_so(&format!("{root_name}/{path}")) || is_behind_link(root, &file) || is_users(&file)
}

/// Whether a host's own folder leads to `file`, as when it is linked into a repository of settings.
fn is_users(file: &Path) -> bool {
    let leads_there = |link: &Path| link.canonicalize().is_ok_and(|it| file.starts_with(it));
    let in_folder = |host: Host| {
        let entries = std::fs::read_dir(host.home()?).ok()?.flatten().map(|entry| entry.path());
        let is_setting = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name == "mcp-config.json" || SETTINGS.iter().any(|(_, names)| is_among(&name, names))
        };
        entries.filter(is_setting).find(|it| leads_there(it))
    };
    Host::ALL.into_iter().any(|host| in_folder(host).is_some())
        || std::env::home_dir().is_some_and(|home| leads_there(&home.join(".claude.json")))
}

/// Whether a link among the root's settings leads to `file`, or to a folder above it.
fn is_behind_link(root: &Path, file: &Path) -> bool {
    let leads_there = |link: &Path| {
        let below =
            link.canonicalize().ok().and_then(|it| Some(file.strip_prefix(it).ok()?.to_owned()));
        let spelled = below.and_then(|below| Some(link.strip_prefix(root).ok()?.join(below)));
        spelled.is_some_and(|it| is_named_so(&format!("/{}", it.display())))
    };
    SETTINGS.iter().any(|(folder, names)| {
        let folder = root.join(folder);
        let Ok(found) = folder.symlink_metadata() else { return false };
        let names = names.split(' ').map(|name| name.replace(".*", ".json").replace('*', ""));
        let mut links = names.map(|name| folder.join(name)).filter(|it| it.is_symlink());
        (found.is_symlink() && leads_there(&folder)) || links.any(|it| leads_there(&it))
    })
}

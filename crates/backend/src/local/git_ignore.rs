//! Whether git ignores a path, by the same files that git reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::git::{Question, Repository};
use crate::os;

const LONGEST_PATH_BYTES: usize = 4096;

/// Also by the repositories around its own, up to `root`: a clone may lie in an ignored folder.
pub fn is_ignored_below(root: &Path, path: &str) -> bool {
    let folders = Path::new(path).ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    let mut clones = folders.map(|it| root.join(it)).filter(|it| it.join(".git").exists());
    is_ignored(&root.join(path)) || clones.any(|it| matches_rules(&it, true))
}

pub fn is_ignored(file: &Path) -> bool {
    matches_rules(file, false)
}

/// The nearest rule decides, but nothing below an ignored folder can be brought back.
fn matches_rules(file: &Path, is_folder: bool) -> bool {
    let folders = || file.ancestors().skip(1);
    let repository = folders().find_map(Repository::at);
    let top = repository.as_ref().map(|repository| &repository.top);
    let inside = |folder: &&Path| top.is_none_or(|top| folder.starts_with(top));
    let settings =
        repository.as_ref().and_then(|it| fs::read_to_string(it.common.join("config")).ok());
    let ignores_case =
        settings.is_some_and(|it| it.to_ascii_lowercase().contains("ignorecase = true"));
    let read = |folder: &Path, file: &Path| read(folder, file, ignores_case);
    let mut rules: Vec<Gitignore> =
        folders().take_while(inside).filter_map(|it| read(it, &it.join(".gitignore"))).collect();
    if let Some(repository @ Repository { top, common, .. }) = &repository {
        rules.extend(read(top, &common.join("info/exclude")));
        match own_excludes(repository) {
            Some(file) => rules.extend(read(top, &file)),
            None => rules.push(GitignoreBuilder::new(top).build_global().0),
        }
    }
    file.ancestors().take_while(inside).any(|path| {
        let above = rules.iter().filter(|it| path != it.path() && path.starts_with(it.path()));
        let mut verdicts = above.map(|rules| rules.matched(path, is_folder || path != file));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    })
}

/// The `core.excludesFile` of a repository whose own settings may have one.
fn own_excludes(repository: &Repository) -> Option<PathBuf> {
    /// Git is asked again only when the settings have changed.
    static LAST: Mutex<Option<(PathBuf, String, Option<PathBuf>)>> = Mutex::new(None);
    let files = [repository.common.join("config"), repository.own.join("config.worktree")];
    let settings: String = files.iter().flat_map(fs::read_to_string).collect();
    let lowercase = settings.to_ascii_lowercase();
    (lowercase.contains("excludesfile") || lowercase.contains("[include")).then_some(())?;
    let ask = || {
        let words = ["config", "--null", "--path", "core.excludesFile"];
        let answer = Question::new(&repository.top, &words, LONGEST_PATH_BYTES).ask().ok()?;
        Some(repository.top.join(os::path_from_bytes(answer.output.strip_suffix(b"\0")?)))
    };
    let mut last = engine::lock(&LAST);
    last.take_if(|(top, read, _)| *top != repository.top || *read != settings);
    last.get_or_insert_with(|| (repository.top.clone(), settings, ask())).2.clone()
}

/// The regular files in `folder`, with or without those that git ignores.
pub fn files_below(folder: &Path, ignored_too: bool) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = walk(folder, ignored_too);
    let is_wanted = ignored_too || !is_ignored(&folder.join("any"));
    let entries = is_wanted.then(|| walk.build()).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_some_and(|kind| kind.is_file())).map(DirEntry::into_path)
}

/// The files and folders directly in `folder` that git does not ignore.
pub fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    walk(folder, false).max_depth(Some(1)).build().flatten().map(DirEntry::into_path)
}

fn walk(folder: &Path, ignored_too: bool) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(!ignored_too).hidden(false).ignore(false).require_git(false);
    // The walker does not read a repository's own settings.
    let has_own_rules =
        !ignored_too && Repository::above(folder).is_some_and(|it| own_excludes(&it).is_some());
    walk.git_global(!ignored_too && !has_own_rules).filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let probe = || if is_folder { entry.path().join("any") } else { entry.path().into() };
        let is_reserved = [".git", super::STATE_FOLDER].iter().any(|it| entry.file_name() == *it);
        !(is_reserved || (has_own_rules && is_ignored(&probe())))
    });
    walk
}

fn read(folder: &Path, rules: &Path, ignores_case: bool) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(ignores_case).ok()?;
    // A bad line does not void the others.
    rules.is_file().then(|| builder.add(rules))?;
    builder.build().ok()
}

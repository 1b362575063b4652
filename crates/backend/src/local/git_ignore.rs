//! Whether git ignores a path, by the same files that git reads.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

use crate::git::Repository;

/// The nearest rule decides, but nothing below an ignored folder can be brought back.
pub fn is_ignored(file: &Path) -> bool {
    let folders = || file.ancestors().skip(1);
    let repository = folders().find_map(Repository::at);
    let top = repository.as_ref().map(|repository| &repository.top);
    let inside = |folder: &&Path| top.is_none_or(|top| folder.starts_with(top));
    let mut rules: Vec<Gitignore> =
        folders().take_while(inside).filter_map(|it| read(it, &it.join(".gitignore"))).collect();
    if let Some(Repository { top, common, .. }) = &repository {
        rules.extend(read(top, &common.join("info/exclude")));
        rules.push(GitignoreBuilder::new(top).build_global().0);
    }
    file.ancestors().take_while(inside).any(|path| {
        let above = rules.iter().filter(|it| path != it.path() && path.starts_with(it.path()));
        let mut verdicts = above.map(|rules| rules.matched(path, path != file));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    })
}

/// The regular files in `folder`, with or without those that git ignores.
pub fn files_below(folder: &Path, ignored_too: bool) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = walk(folder, ignored_too);
    walk.filter_entry(|it| it.file_name() != ".git" && it.file_name() != super::STATE_FOLDER);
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
    walk
}

fn read(folder: &Path, rules: &Path) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    // A bad line does not void the others.
    rules.is_file().then(|| builder.add(rules))?;
    builder.build().ok()
}

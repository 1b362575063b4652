//! Whether git ignores a path, by the same files that git reads.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, WalkBuilder};

/// The nearest rule decides, but nothing below an ignored folder can be brought back.
pub fn is_ignored(file: &Path) -> bool {
    let folders = || file.ancestors().skip(1);
    let top = folders().find(|folder| folder.join(".git").exists());
    let inside = |folder: &&Path| top.is_none_or(|top| folder.starts_with(top));
    let mut rules: Vec<Gitignore> =
        folders().take_while(inside).filter_map(|it| read(it, &it.join(".gitignore"))).collect();
    if let Some(top) = top {
        rules.extend(read(top, &git_folder(top).join("info/exclude")));
        rules.push(GitignoreBuilder::new(top).build_global().0);
    }
    file.ancestors().take_while(inside).any(|path| {
        let above = rules.iter().filter(|it| path != it.path() && path.starts_with(it.path()));
        let mut verdicts = above.map(|rules| rules.matched(path, path != file));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    })
}

/// The regular files in `folder` that git does not ignore.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).ignore(false).require_git(false).filter_entry(|it| it.file_name() != ".git");
    let entries = (!is_ignored(folder.join("any").as_path()))
        .then(|| walk.build())
        .into_iter()
        .flatten()
        .flatten();
    entries.filter(|it| it.file_type().is_some_and(|kind| kind.is_file())).map(DirEntry::into_path)
}

fn read(folder: &Path, rules: &Path) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    // A bad line does not void the others.
    rules.is_file().then(|| builder.add(rules))?;
    builder.build().ok()
}

/// In a linked worktree, `.git` is a file that leads to the repository's own folder.
fn git_folder(top: &Path) -> PathBuf {
    let own = top.join(".git");
    let link = fs::read_to_string(&own).unwrap_or_default();
    let Some(linked) = link.strip_prefix("gitdir:").map(|to| top.join(to.trim())) else {
        return own;
    };
    let common = fs::read_to_string(linked.join("commondir")).unwrap_or_default();
    linked.join(common.trim())
}

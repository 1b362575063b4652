//! The working tree as a whole: git's list of what differs, or without git, a walk.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use engine::limits;
use engine::traits::{Difference, Tree, TreeStatus};

use super::state_folder::SET_ASIDE;
use super::{STATE_FOLDER, StateFolder, file_kinds, git_ignore, paths, roots};
use crate::git::{self, Checkout, Conversion, Repository, Standing};

/// When git fails, a small tree is saved whole instead.
const FILES_WITHOUT_GIT: usize = 2_000;
/// Of repositories inside repositories.
const DEEPEST_NESTING: usize = 4;

pub struct LocalTree {
    pub folder: StateFolder,
    /// All of the root that is looked at, if not everything. A `*` stands for any folder.
    pub only: Option<Vec<String>>,
}

fn is_reserved(name: &OsStr) -> bool {
    name == ".git" || name == STATE_FOLDER
}

fn entries(folder: &Path) -> Vec<(PathBuf, fs::FileType)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| !is_reserved(&entry.file_name()));
    entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect()
}

fn matches(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some((above, below)) = pattern.split_once("/*/") else { return vec![root.join(pattern)] };
    entries(&root.join(above)).into_iter().map(|(folder, _)| folder.join(below)).collect()
}

/// Fills a [`TreeStatus`].
struct Lister<'a> {
    root: &'a Path,
    status: TreeStatus,
    /// How many more untracked files may be listed.
    room: usize,
}

impl Lister<'_> {
    /// `None` for a path that is not this workspace's, or that cannot be a key.
    fn name(&mut self, path: &Path) -> Option<String> {
        let inside = path.strip_prefix(self.root).ok().filter(|it| !it.iter().any(is_reserved))?;
        let name = paths::plain_name(inside);
        if name.is_none() {
            self.status.left_out.push(inside.into());
        }
        name.map(Into::into)
    }

    fn add(&mut self, path: &Path, difference: Difference) {
        if let Some(name) = self.name(path) {
            self.status.differing.insert(name, difference);
        }
    }

    fn add_ignored(&mut self, path: &Path) {
        let is_folder = path.is_dir();
        let is_ours = !(is_folder && roots::is_workspace(path));
        let inside = path.strip_prefix(self.root).ok().filter(|it| !it.iter().any(is_reserved));
        if let Some(name) = inside.and_then(paths::plain_name).filter(|_| is_ours) {
            match file_kinds::is_rebuildable(path, is_folder, true) {
                true => self.status.rebuildable.insert(name.into()),
                false => self.status.ignored.insert(name.into()),
            };
        }
    }

    fn ask_git(
        &mut self,
        folder: &Path,
        top: &Path,
        depth: usize,
    ) -> Result<git::Status, git::Fault> {
        let mut status = git::status(folder, folder == top)?;
        let mut untracked = Vec::new();
        for entry in std::mem::take(&mut status.entries) {
            let (path, standing) = (top.join(OsStr::from_bytes(&entry.path)), entry.standing);
            if entry.is_chmodded() {
                let name = self.name(&path);
                self.status.chmodded.extend(name);
            }
            let is_folder = || path.symlink_metadata().is_ok_and(|it| it.is_dir());
            match standing {
                // The root itself can be the folder that is untracked or ignored.
                _ if self.root.starts_with(&path) => untracked.push(self.root.to_owned()),
                Standing::Ignored => self.add_ignored(&path),
                Standing::Untracked => untracked.push(path),
                _ if is_folder() && path.join(".git").exists() => untracked.push(path),
                Standing::Modified => {
                    self.add(&path, Difference::Modified);
                    // Git does not list a folder that has taken the place of a file.
                    untracked.extend(is_folder().then(|| path.clone()));
                }
                Standing::Staged => self.add(&path, Difference::Staged),
            }
        }
        self.add_untracked(untracked, depth);
        Ok(status)
    }

    /// Loose files come first, so that a flood in one folder does not crowd them out.
    fn add_untracked(&mut self, paths: Vec<PathBuf>, depth: usize) {
        let kinds =
            paths.into_iter().filter_map(|it| Some((it.symlink_metadata().ok()?.file_type(), it)));
        let (folders, files): (Vec<_>, Vec<_>) = kinds.partition(|(kind, _)| kind.is_dir());
        for (_, file) in files.iter().filter(|(kind, _)| kind.is_file()) {
            self.add_all(file, vec![file.clone()]);
        }
        for (_, folder) in folders {
            if folder == self.root {
                self.add_root_without_git(depth);
            } else if let Some(files) = self.walk(&folder, depth) {
                self.add_all(&folder, files);
            } else {
                self.leave_out(&folder);
            }
        }
    }

    fn add_root_without_git(&mut self, depth: usize) {
        let paths = self.unignored_in(self.root).into_iter().map(|(path, _)| path).collect();
        self.add_untracked(paths, depth);
    }

    fn add_all(&mut self, of: &Path, files: Vec<PathBuf>) {
        match self.room.checked_sub(files.len()) {
            Some(room) => self.room = room,
            None => return self.leave_out(of),
        }
        files.iter().for_each(|file| self.add(file, Difference::Untracked));
    }

    fn leave_out(&mut self, path: &Path) {
        self.status.left_out.extend(path.strip_prefix(self.root).map(Into::into));
    }

    /// The rest of its entries are noted as ignored.
    fn unignored_in(&mut self, folder: &Path) -> Vec<(PathBuf, fs::FileType)> {
        let kept: BTreeSet<PathBuf> = git_ignore::entries_of(folder).collect();
        let (kept, ignored): (Vec<_>, Vec<_>) =
            entries(folder).into_iter().partition(|(path, _)| kept.contains(path));
        ignored.iter().for_each(|(path, _)| self.add_ignored(path));
        kept
    }

    /// The files in an untracked folder. `None`: there is no room for them.
    fn walk(&mut self, folder: &Path, depth: usize) -> Option<Vec<PathBuf>> {
        let (mut files, mut folders, mut visits) = (Vec::new(), vec![folder.to_owned()], 0);
        while let Some(folder) = folders.pop() {
            visits += 1;
            (files.len() <= self.room && visits <= limits::UNTRACKED_FILES).then_some(())?;
            if file_kinds::is_rebuildable(&folder, true, false) {
                let name = self.name(&folder);
                self.status.rebuildable.extend(name);
            } else if roots::is_workspace(&folder) {
            } else if Repository::around(&folder).is_some_and(|it| it.top == folder) {
                (depth < DEEPEST_NESTING).then_some(())?;
                self.ask_git(&folder, &folder, depth + 1).ok()?;
            } else {
                for (path, kind) in self.unignored_in(&folder) {
                    if kind.is_dir() {
                        folders.push(path);
                    } else if kind.is_file() {
                        files.push(path);
                    }
                }
            }
        }
        Some(files)
    }
}

impl Tree for LocalTree {
    fn status(&self) -> TreeStatus {
        let root = self.folder.root();
        let mut lister =
            Lister { root, status: TreeStatus::default(), room: limits::UNTRACKED_FILES };
        if let Some(patterns) = &self.only {
            lister.add_untracked(patterns.iter().flat_map(|it| matches(root, it)).collect(), 0);
            return lister.status;
        }
        let Some(repository) = Repository::around(root) else {
            lister.add_root_without_git(0);
            return lister.status;
        };
        match lister.ask_git(root, &repository.top, 0) {
            Ok(git::Status { head, branch, .. }) => TreeStatus { head, branch, ..lister.status },
            Err(fault) => {
                lister.room = FILES_WITHOUT_GIT;
                lister.add_root_without_git(DEEPEST_NESTING);
                TreeStatus { fault: Some(fault.to_string()), ..lister.status }
            }
        }
    }

    fn root(&self) -> Option<&Path> {
        Some(self.folder.root())
    }

    fn has_git(&self) -> bool {
        Repository::around(self.folder.root()).is_some()
    }

    fn changed_between(&self, old: &str, new: &str) -> Result<Vec<String>, String> {
        let changed =
            git::changed_between(self.folder.root(), old, new).map_err(|it| it.to_string())?;
        let names =
            changed.iter().filter_map(|it| paths::plain_name(Path::new(OsStr::from_bytes(it))));
        Ok(names.map(Into::into).collect())
    }

    fn texts_in_git(&self, revision: &str, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>, String> {
        let top_of =
            |path: &str| Some(Repository::around(self.folder.root().join(path).parent()?)?.top);
        let mut texts = Vec::new();
        while let Some(first) = paths.get(texts.len()) {
            let Some(top) = top_of(first) else {
                texts.push(None);
                continue;
            };
            // A submodule has commits of its own.
            let inner =
                top.strip_prefix(self.folder.root()).ok().filter(|it| !it.as_os_str().is_empty());
            let (cwd, skip) =
                inner.map_or((self.folder.root(), 0), |it| (&top, it.as_os_str().len() + 1));
            let revision = if inner.is_some() && !revision.is_empty() { "HEAD" } else { revision };
            let together =
                paths[texts.len()..].iter().take_while(|it| top_of(it).as_ref() == Some(&top));
            let together: Vec<&str> = together.map(|path| &path[skip..]).collect();
            let found = git::texts(cwd, together.iter().map(|path| (revision, *path)))
                .map_err(|it| it.to_string())?;
            let is_cut = found.len() < together.len();
            let is_too_large = found.is_empty();
            texts
                .extend(found.into_iter().map(|it| it.filter(|it| it.len() <= limits::FILE_BYTES)));
            texts.extend(is_too_large.then_some(None));
            if is_cut {
                break;
            }
        }
        Ok(texts)
    }

    fn check_out(
        &self,
        commit: &str,
        (paths, texts): (&[&str], &mut [Option<Vec<u8>>]),
        is_known: &dyn Fn(&str) -> bool,
    ) {
        let Some(git) = Checkout::of(self.folder.root()) else { return };
        let conversions = git.conversions(paths).unwrap_or_default();
        for (path, text) in paths.iter().zip(texts) {
            let Some(blob) = text.take() else { continue };
            let has_crlf = || fs::read(git.root.join(path)).is_ok_and(|it| it.contains(&b'\r'));
            let converted = match conversions.get(*path) {
                Some(Conversion::Filter) if is_known(path) => continue,
                Some(Conversion::Filter) => {
                    git.smudged(path, &format!("{commit}:{}", git.path_from_top(path))).ok()
                }
                Some(Conversion::LineEnds) if has_crlf() => git::with_crlf(&blob),
                _ => None,
            };
            *text = converted.or(Some(blob));
        }
    }

    fn recent_texts(&self, path: &str) -> Vec<Vec<u8>> {
        let commits = git::recent_commits(self.folder.root()).unwrap_or_default();
        let texts = git::texts(self.folder.root(), commits.iter().map(|it| (it.as_str(), path)));
        let mut texts: Vec<Vec<u8>> = texts.into_iter().flatten().flatten().collect();
        texts.dedup();
        texts
    }

    fn fork_of_abandoned(&self, commit: &str) -> Option<String> {
        git::fork_of_abandoned(self.folder.root(), commit).ok()?
    }

    fn is_rebuildable(&self, path: &str) -> bool {
        let file = self.folder.root().join(path);
        let is_ignored = git_ignore::is_ignored(&file);
        let mut folders =
            file.ancestors().skip(1).take_while(|folder| *folder != self.folder.root());
        is_ignored
            && (file_kinds::is_rebuildable(&file, false, true)
                || folders.any(|it| {
                    file_kinds::is_rebuildable(it, true, git_ignore::is_ignored(&it.join("any")))
                }))
    }

    fn is_named_like_a_secret(&self, path: &str) -> bool {
        file_kinds::is_named_like_a_secret(path)
    }

    fn ignored_files(&self, path: &str, most: usize) -> Option<Vec<String>> {
        let start = self.folder.root().join(path);
        let Ok(found) = start.symlink_metadata() else { return Some(Vec::new()) };
        let (mut files, mut rest, mut visits) = (Vec::new(), vec![(start, found.file_type())], 0);
        while let Some((path, kind)) = rest.pop() {
            visits += 1;
            (files.len() <= most && visits <= limits::UNTRACKED_FILES).then_some(())?;
            if file_kinds::is_rebuildable(&path, kind.is_dir(), true) {
            } else if kind.is_dir() && !roots::is_workspace(&path) {
                rest.extend(entries(&path));
            } else if kind.is_file() {
                files.push(paths::plain_name(path.strip_prefix(self.folder.root()).ok()?)?.into());
            }
        }
        Some(files).filter(|files| files.len() <= most)
    }

    fn is_unnameable(&self, path: &Path) -> bool {
        paths::is_unnameable(self.folder.root(), path)
    }

    fn set_copy_aside(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        // A link may lead to a secret, or out of the workspace.
        let root = self.folder.root().canonicalize()?;
        let real = root.join(path).canonicalize().unwrap_or_default();
        let (Ok(path), Some(found)) =
            (real.strip_prefix(&root), real.metadata().ok().filter(fs::Metadata::is_file))
        else {
            return Ok(None);
        };
        let (file, name) = (self.folder.root().join(path), path.to_string_lossy());
        let may_be_secret = git_ignore::is_ignored(&file)
            || (self.is_named_like_a_secret(&name) && !self.is_tracked(&name));
        if may_be_secret || found.len() > limits::FILE_BYTES as u64 {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // Named by content, so that the copies do not pile up.
        let bytes = fs::read(&file)?;
        let tag = &blake3::hash(&bytes).to_hex()[..16];
        let folder = self.lasting_folder();
        let copy = self.place_of_copy(&folder, &file, tag);
        folder.create_if_missing()?;
        folder.within(SET_ASIDE, || fs::write(&copy, &bytes))?;
        Ok(Some(self.shown(copy)))
    }

    fn set_large_copy_aside(&self, path: &str, removed: &[&Path]) -> io::Result<PathBuf> {
        let (folder, file) = (&self.lasting_folder(), self.folder.root().join(path));
        // A command that fails and is run again makes no second copy.
        let about = file.metadata()?;
        let facts = format!("{file:?} {} {:?}", about.len(), about.modified()?);
        let copy =
            self.place_of_copy(folder, &file, &blake3::hash(facts.as_bytes()).to_hex()[..16]);
        if removed.iter().any(|it| copy.starts_with(it)) {
            return Err(io::Error::other(format!("the command removes {STATE_FOLDER} too")));
        }
        folder.create_if_missing()?;
        let copied = folder.within(SET_ASIDE, || fs::copy(&file, &copy));
        let synced = copied.and_then(|_| crate::os::sync(&fs::File::open(&copy)?));
        synced.inspect_err(|_| _ = fs::remove_file(&copy)).map(|()| self.shown(copy))
    }
}

impl LocalTree {
    /// The main worktree's, since a linked one is often removed.
    fn lasting_folder(&self) -> StateFolder {
        let main = roots::main_worktree(self.folder.root());
        main.map_or_else(|| self.folder.clone(), |it| StateFolder::of(&it))
    }

    fn place_of_copy(&self, folder: &StateFolder, file: &Path, tag: &str) -> PathBuf {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '.').take(64).collect();
        let prefix = copy_prefix(&self.shown(file.into()));
        folder.join(SET_ASIDE).join(format!("{prefix}{tag}-{name}"))
    }

    /// From the root, if it lies below that.
    fn shown(&self, file: PathBuf) -> PathBuf {
        file.strip_prefix(self.folder.root()).unwrap_or(&file).into()
    }
}

/// By this, `forget` finds the copies of the file at this path from the root, wherever that has moved.
pub fn copy_prefix(path: &Path) -> String {
    format!("{}.", &blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..8])
}

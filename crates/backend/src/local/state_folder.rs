//! `.writefence/state/`, where a workspace keeps its state.
//!
//! It is an empty git repository, because `git clean` spares those. It lies one level down, so that
//! the `.gitignore` above it hides it from `git status` and `git add`.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use engine::{Fault, limits};

use super::RootLock;
use crate::git::Repository;

pub const STATE_FOLDER: &str = ".writefence";
/// Its subfolder for files that could not be recorded.
pub const SET_ASIDE: &str = "unrecorded";
/// And for new files about to go in, and old ones just displaced.
pub const STAGE: &str = "stage";
const INNER: &str = "state";
/// Format 1 kept all in the outer folder. It is gathered here, and then renamed in one step.
const GATHERED: &str = "state.new";
const IGNORE_FILE: &str = ".gitignore";
/// A release of format 1 cannot read a folder as its record of this name, and so starts no second store.
const TOMBSTONE: &str = "checkout";
/// The folders that git needs in a repository have a file, or a sweep for empty ones would take them.
const PLACEHOLDERS: [&str; 2] = [".git/objects/.keep", ".git/refs/.keep"];

#[derive(Clone)]
pub struct StateFolder {
    root: PathBuf,
    path: PathBuf,
}

impl StateFolder {
    /// One of format 1 is read where it is, until it can be moved.
    pub fn of(root: &Path) -> Self {
        let (outer, inner) = (root.join(STATE_FOLDER), root.join(STATE_FOLDER).join(INNER));
        let is_unmoved = !inner.exists() && has_format_1(&outer);
        Self { root: root.into(), path: if is_unmoved { outer } else { inner } }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    fn outer(&self) -> PathBuf {
        self.root.join(STATE_FOLDER)
    }

    /// The folder is private, since it holds old contents of files.
    pub fn create(&self) -> io::Result<()> {
        allow_existing(fs::DirBuilder::new().mode(0o700).create(self.outer()))?;
        fs::write(self.outer().join(IGNORE_FILE), "*\n")?;
        if self.path != self.outer() {
            allow_existing(fs::create_dir(&self.path))?;
            make_repository(&self.outer().join(TOMBSTONE))?;
            make_repository(&self.path)?;
        }
        self.hide_from_git();
        [&self.outer(), &self.root].into_iter().try_for_each(|it| sync(it))
    }

    pub fn create_if_missing(&self) -> io::Result<()> {
        if self.path.exists() { Ok(()) } else { self.create() }
    }

    /// Moves a folder of format 1, and makes up for what `git clean` or a copy has dropped.
    pub fn prepare(root: &Path) -> Result<Self, Fault> {
        let mut folder = Self::of(root);
        if folder.path == folder.outer() && !super::file_systems::is_read_only(&folder.path) {
            let _lock = RootLock::take(root, limits::LOCK_WAIT)?;
            let moved =
                if Self::of(root).path == folder.path { folder.move_down() } else { Ok(()) };
            folder.path.push(INNER);
            moved
                .and_then(|()| folder.create())
                .map_err(|it| Fault::io(format!("upgrade {STATE_FOLDER}"), it))?;
        } else if folder.path != folder.outer() && folder.path.exists() {
            _ = (!folder.join(PLACEHOLDERS[1]).exists()).then(|| folder.create());
            folder.hide_from_git();
        }
        Ok(folder)
    }

    fn move_down(&self) -> io::Result<()> {
        let gathered = self.join(GATHERED);
        allow_existing(fs::create_dir(&gathered))?;
        if self.join(TOMBSTONE).is_file() {
            fs::rename(self.join(TOMBSTONE), gathered.join(TOMBSTONE))?;
        }
        make_repository(&self.join(TOMBSTONE))?;
        for entry in fs::read_dir(&self.path)?.collect::<io::Result<Vec<_>>>()? {
            if ![GATHERED, IGNORE_FILE, TOMBSTONE].map(Into::into).contains(&entry.file_name()) {
                fs::rename(entry.path(), gathered.join(entry.file_name()))?;
            }
        }
        sync(&gathered).and_then(|()| self.sync())?;
        fs::rename(gathered, self.join(INNER))
    }

    /// `git clean -x` does remove the `.gitignore`. In a sandbox that is all that can be written.
    fn hide_from_git(&self) {
        let Some(repository) = Repository::around(&self.root) else { return };
        super::roots::announce_main_worktree(&repository);
        let ignore_file = self.outer().join(IGNORE_FILE);
        if repository.exclude(&format!("{STATE_FOLDER}/")).is_err() && !ignore_file.exists() {
            _ = fs::write(ignore_file, "*\n");
        }
    }

    /// Whether `git clean` leaves the state of this `.writefence` folder.
    pub fn is_spared_by_git(outer: &Path) -> bool {
        outer.ends_with(STATE_FOLDER) && outer.join(INNER).join(".git/refs").exists()
    }

    pub fn sync(&self) -> io::Result<()> {
        sync(&self.path)
    }

    /// Runs `work`, and if it finds no `subfolder`, makes that and runs it again.
    pub fn within<T>(&self, subfolder: &str, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match work() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let mut folder = self.path.clone();
                for part in subfolder.split('/') {
                    folder.push(part);
                    allow_existing(fs::create_dir(&folder))?;
                }
                work()
            }
            done => done,
        }
    }

    /// The files of `subfolder`, or none if it cannot be read.
    pub fn entries(&self, subfolder: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
        fs::read_dir(self.join(subfolder)).into_iter().flatten().flatten()
    }
}

fn allow_existing(created: io::Result<()>) -> io::Result<()> {
    created.or_else(|e| if e.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(e) })
}

fn has_format_1(outer: &Path) -> bool {
    ["store.redb", GATHERED].iter().any(|it| outer.join(it).exists())
        || outer.join(TOMBSTONE).is_file()
}

/// The least that git takes for one.
fn make_repository(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join(".git/objects"))?;
    fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main\n")?;
    allow_existing(fs::create_dir(folder.join(".git/refs")))?;
    PLACEHOLDERS.iter().try_for_each(|it| fs::write(folder.join(it), "\n"))
}

fn sync(folder: &Path) -> io::Result<()> {
    crate::os::sync(&fs::File::open(folder)?)
}

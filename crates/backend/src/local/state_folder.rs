//! `.writefence/`, where a workspace keeps its state.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const STATE_FOLDER: &str = ".writefence";
/// Its subfolder for files that could not be recorded.
pub const SET_ASIDE: &str = "unrecorded";

#[derive(Clone)]
pub struct StateFolder {
    root: PathBuf,
    path: PathBuf,
}

impl StateFolder {
    pub fn of(root: &Path) -> Self {
        Self { root: root.into(), path: root.join(STATE_FOLDER) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The folder is private, since it holds old contents of files, and it ignores itself in git.
    pub fn create(&self) -> io::Result<()> {
        allow_existing(fs::DirBuilder::new().mode(0o700).create(&self.path))?;
        fs::write(self.join(".gitignore"), "*\n")?;
        fs::File::open(&self.root)?.sync_all()
    }

    pub fn sync(&self) -> io::Result<()> {
        fs::File::open(&self.path)?.sync_all()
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

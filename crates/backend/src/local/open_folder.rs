//! A folder that is opened once for the many steps of an operation.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use engine::lock;

pub struct OpenFolder {
    path: PathBuf,
    open: Mutex<Option<Arc<File>>>,
}

impl OpenFolder {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), open: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn get(&self) -> io::Result<Arc<File>> {
        let mut open = lock(&self.open);
        match &*open {
            Some(folder) => Ok(folder.clone()),
            None => Ok(open.insert(File::open(&self.path)?.into()).clone()),
        }
    }

    /// The path may name another folder by now.
    pub fn forget(&self) {
        *lock(&self.open) = None;
    }
}

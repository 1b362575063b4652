//! The project's files as they will be, held in memory until all of them are ready.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use engine::api::{Reason, Refusal, Result};
use engine::limits;

use super::hosts::Place;
use super::{IN_PROJECT, program};

pub struct Plan {
    root: PathBuf,
    /// The folders in which files may be written.
    bounds: Vec<PathBuf>,
    files: Vec<FileChange>,
}

/// `None` for the bytes means that the file is absent.
pub struct FileChange {
    /// Relative to the root, or absolute.
    pub name: String,
    /// With every link followed. Two names for one file share one change.
    pub real: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Whether a new file is made executable.
    pub is_script: bool,
}

impl Plan {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), bounds: vec![root.into()], files: Vec::new() }
    }

    /// People link their own settings to wherever they keep them.
    pub fn at_home(home: &Path) -> Self {
        Self { bounds: vec!["/".into()], ..Self::new(home) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn allow(&mut self, folder: PathBuf) {
        self.bounds.push(folder);
    }

    pub fn may_write(&self, name: &str) -> bool {
        resolve(&self.root.join(name))
            .is_ok_and(|real| self.bounds.iter().any(|folder| real.starts_with(folder)))
    }

    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.file(name)?.after.clone())
    }

    pub fn has(&mut self, name: &str) -> bool {
        self.read(name).is_ok_and(|bytes| bytes.is_some())
    }

    /// A file that does not is none of our business, even if it is broken.
    pub fn mentions_us(&mut self, name: &str) -> bool {
        let bytes = self.read(name).ok().flatten().unwrap_or_default();
        merge::decode(&bytes).is_some_and(|text| text.contains(program::NAME))
    }

    pub fn write(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.file(name)?.after = Some(bytes);
        Ok(())
    }

    pub fn write_script(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.file(name)?.is_script = true;
        self.write(name, bytes)
    }

    /// Deletes a file that holds nothing any more. If a link leads to it, it stays as `husk`.
    pub fn discard(&mut self, name: &str, husk: Vec<u8>) -> Result<()> {
        let real = self.file(name)?.real.clone();
        let mut names = Place::all_in(&IN_PROJECT)
            .flat_map(|it| it.files().map(|file| self.root.join(file)).collect::<Vec<_>>());
        let leads_here =
            |path: PathBuf| path.is_symlink() && path.canonicalize().is_ok_and(|it| it == real);
        let is_linked = leads_here(self.root.join(name)) || names.any(leads_here);
        drop(names);
        self.file(name)?.after = is_linked.then_some(husk);
        Ok(())
    }

    pub fn into_changes(mut self) -> Result<Vec<FileChange>> {
        self.files.retain(|file| file.before != file.after);
        match self.files.iter().find(|file| !self.may_write(&file.name)) {
            Some(FileChange { name, real, .. }) => {
                let detail =
                    format!("{name} leads to {}, which is outside the project.", real.display());
                Err(Refusal::new(Reason::InvalidPath, detail).at(name))
            }
            None => Ok(self.files),
        }
    }

    fn file(&mut self, name: &str) -> Result<&mut FileChange> {
        let cannot_read = |error| Refusal::io(format!("read {name}"), error).at(name);
        let real = resolve(&self.root.join(name)).map_err(cannot_read)?;
        let index = self.files.iter().position(|file| file.real == real);
        let index = index.unwrap_or(self.files.len());
        if index == self.files.len() {
            let before = read_if_present(&real).map_err(cannot_read)?;
            let after = before.clone();
            self.files.push(FileChange {
                name: name.into(),
                real,
                before,
                after,
                is_script: false,
            });
        }
        Ok(&mut self.files[index])
    }
}

/// The canonical form of a path whose last parts need not exist.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == io::ErrorKind::NotFound => {
            if path.is_symlink() {
                return Err(io::Error::other("a symbolic link leads nowhere"));
            }
            Ok(resolve(parent)?.join(name))
        }
        (resolved, ..) => resolved,
    }
}

pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        // Opening a pipe would wait for ever.
        Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
        _ => {}
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(Some(bytes))
}

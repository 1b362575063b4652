//! Carries out a plan. Every file is staged before the first one is replaced.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use backend::local::copy_attributes;
use backend::os;
use engine::api::{Reason, Refusal, Result};
use tempfile::NamedTempFile;

use super::plan::{FileChange, read_if_present};

pub fn save(root: &Path, changes: &[FileChange]) -> Result<()> {
    let mut new_folders = Vec::new();
    let staged = stage_all(changes, &mut new_folders).inspect_err(|_| {
        new_folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
    })?;
    for (change, staged) in changes.iter().zip(staged) {
        land(root, change, staged)
            .map_err(|error| cannot_write(change, error).unknown_outcome())?;
    }
    Ok(())
}

fn stage_all(
    changes: &[FileChange],
    new_folders: &mut Vec<PathBuf>,
) -> Result<Vec<Option<NamedTempFile>>> {
    let mut staged = Vec::new();
    for change in changes {
        let file = change.after.as_ref().map(|bytes| stage(change, bytes, new_folders));
        staged.push(file.transpose().map_err(|error| cannot_write(change, error))?);
    }
    // A running host saves its own settings whenever it likes.
    let has_moved = |it: &&FileChange| read_if_present(&it.real).is_ok_and(|now| now != it.before);
    match changes.iter().find(has_moved) {
        Some(FileChange { name, .. }) => {
            let detail = format!("Another program is changing {name}. Try again.");
            Err(Refusal::new(Reason::Busy, detail).at(name))
        }
        None => Ok(staged),
    }
}

fn stage(
    change: &FileChange,
    bytes: &[u8],
    new_folders: &mut Vec<PathBuf>,
) -> io::Result<NamedTempFile> {
    let folder = change.real.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    new_folders.extend(missing.into_iter().rev().map(PathBuf::from));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // The copy of an existing file stays private until it has that file's mode.
    if change.before.is_none() {
        builder.permissions(os::new_file_permissions(change.is_script));
    }
    let mut staged = builder.prefix(".writefence-").tempfile_in(folder)?;
    staged.write_all(bytes)?;
    if change.before.is_some() {
        copy_attributes(&File::open(&change.real)?, staged.as_file())?;
    }
    backend::os::sync(staged.as_file())?;
    Ok(staged)
}

fn land(root: &Path, change: &FileChange, staged: Option<NamedTempFile>) -> io::Result<()> {
    if let Some(staged) = staged {
        return staged.persist(&change.real).map(drop).map_err(Into::into);
    }
    fs::remove_file(&change.real)?;
    // This fails, as it should, for a folder that holds anything or is a link.
    let file = root.join(&change.name);
    let mut folders = file.ancestors().skip(1).take_while(|it| it.starts_with(root) && *it != root);
    _ = folders.try_for_each(fs::remove_dir);
    Ok(())
}

fn cannot_write(change: &FileChange, error: io::Error) -> Refusal {
    Refusal::io(format!("write {}", change.name), error).at(&change.name)
}

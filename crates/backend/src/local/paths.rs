//! One canonical name for each file, and no way out of the root.

use std::path::{Path, PathBuf};
use std::{fs, io};

use engine::api::{Reason, Refusal, Result};
use engine::limits;
use protocol::Key;

use super::{STATE_FOLDER, roots};

const MOST_LINKS: usize = 40;
const LONGEST_NAME_BYTES: usize = 255;
const LONGEST_SPELLING_BYTES: usize = 4096;

pub fn resolve(root: &Path, path: &Path) -> Result<String> {
    let too_long = || Refusal::too_large("The path", limits::PATH_BYTES, "bytes");
    if path.as_os_str().len() > LONGEST_SPELLING_BYTES {
        return Err(too_long());
    }
    let invalid =
        |why: &str| Refusal::new(Reason::InvalidPath, format!("The path {path:?} {why}."));
    if path.as_os_str().is_empty() {
        return Err(invalid("is empty"));
    }
    if path.to_string_lossy().contains(char::is_control) {
        return Err(invalid("has a control character"));
    }
    let real = follow(root.join(path)).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => Refusal::io(format!("open {path:?}"), error),
        _ => invalid(&format!("cannot be followed: {error}")),
    })?;
    let inside = real
        .strip_prefix(root)
        .map_err(|_| invalid(&format!("leads out of the workspace root {}", root.display())))?;
    let name = inside.to_str().filter(|name| !name.contains(char::is_control));
    let name = name.ok_or_else(|| invalid("leads to a name that is not plain UTF-8"))?;
    if name.len() > limits::PATH_BYTES {
        return Err(too_long());
    }
    for part in name.split('/') {
        if [STATE_FOLDER, ".git"].iter().any(|reserved| part.eq_ignore_ascii_case(reserved)) {
            return Err(invalid(&format!("enters {part}, which is reserved")));
        }
        if part.len() > LONGEST_NAME_BYTES {
            return Err(invalid(&format!("has a name of over {LONGEST_NAME_BYTES} bytes")));
        }
    }
    if let Some(nested) = nested_root(root, inside) {
        return Err(invalid(&format!("belongs to the workspace at {}", nested.display())));
    }
    Ok(if name.is_empty() { Key::ROOT_PATH } else { name }.to_owned())
}

/// A path from the root as a key has it, if it can be one.
pub fn plain_name(inside: &Path) -> Option<&str> {
    inside.to_str().filter(|it| it.len() <= limits::PATH_BYTES && !it.contains(char::is_control))
}

/// Whether `path` leads to something in this workspace that no key can name.
pub fn is_unnameable(root: &Path, path: &Path) -> bool {
    let Ok(real) = fs::canonicalize(root.join(path)) else { return false };
    real.strip_prefix(root).is_ok_and(|inside| {
        !inside.iter().any(|part| part == STATE_FOLDER || part == ".git")
            && nested_root(root, inside).is_none()
    }) && resolve(root, path).is_err()
}

/// `canonicalize` for a path whose end need not exist, even behind a link.
fn follow(mut path: PathBuf) -> io::Result<PathBuf> {
    let mut missing = Vec::new();
    let mut links = 0;
    loop {
        let error = match fs::canonicalize(&path) {
            Ok(real) => return Ok(missing.iter().rev().fold(real, |real, name| real.join(name))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => error,
            Err(error) => return Err(error),
        };
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(error);
        };
        path = match fs::read_link(folder.join(name)) {
            Ok(_) if links == MOST_LINKS => return Err(error),
            Ok(target) => {
                links += 1;
                folder.join(target)
            }
            Err(_) => {
                missing.push(name.to_owned());
                folder.into()
            }
        };
    }
}

/// One file has one coordinator, so a folder with a workspace of its own is not ours.
fn nested_root(root: &Path, inside: &Path) -> Option<PathBuf> {
    let folders = inside.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| root.join(folder)).find(|folder| roots::is_workspace(folder))
}

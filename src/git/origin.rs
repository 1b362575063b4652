//! Whether what a file holds was put there by git.

use std::{fs, path::Path, time::Duration};

use super::{LONGEST_WAIT, Repository, ask};
use crate::limits;
use crate::seams::Origin;

/// An older lock is that of a commit whose message is being written, or of a git that crashed.
const LONGEST_CHECKOUT: Duration = Duration::from_secs(30);

fn answer(root: &Path, args: &[&str]) -> Option<Vec<u8>> {
    let answer = ask(root, args, LONGEST_WAIT, limits::FILE_BYTES + 1)?;
    answer.succeeded.then_some(answer.output)
}

/// What the commit that is checked out has at `path`, as a checkout would write it.
pub fn committed(root: &Path, path: &str) -> Option<Vec<u8>> {
    answer(root, &["cat-file", "--filters", &format!("HEAD:./{path}")])
}

/// Git writes a file from an object that it has, and then its index. A person's file is older than
/// the object that `git add` makes of it, or else newer than the index. The index is asked rather
/// than HEAD, because it is updated first. `file` is where `found` lies now.
pub fn origin(root: &Path, path: &str, file: &Path, found: Option<&[u8]>) -> Origin {
    let Some(repository) = Repository::above(root).filter(|it| it.own.join("HEAD").exists()) else {
        return Origin::Edit;
    };
    let written = |file: &Path| fs::metadata(file).and_then(|file| file.modified()).ok();
    let locked = written(&repository.own.join("index.lock"));
    if locked.is_some_and(|at| !at.elapsed().is_ok_and(|age| age > LONGEST_CHECKOUT)) {
        return Origin::Unsettled;
    }
    let staged = format!(":0:./{path}");
    let is_gits = match (answer(root, &["rev-parse", "--quiet", "--verify", &staged]), found) {
        (Some(id), Some(found)) => {
            let id = String::from_utf8_lossy(&id);
            let (folder, name) = id.trim().split_at_checked(2).unwrap_or_default();
            let (object, file) =
                (repository.common.join("objects").join(folder).join(name), written(file));
            written(&object) < file
                && file <= written(&repository.own.join("index"))
                && answer(root, &["cat-file", "--filters", &staged]).as_deref() == Some(found)
        }
        // A switch of branches or `git clean` cannot be told from a person's `rm`.
        (None, None) => true,
        _ => false,
    };
    if is_gits { Origin::Git } else { Origin::Edit }
}

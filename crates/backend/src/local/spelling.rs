//! One spelling for each file, where the file system ignores case or Unicode form.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use protocol::LONGEST_CLAIM;
use unicode_normalization::UnicodeNormalization;

use super::{STATE_FOLDER, StateFolder, file_systems};

/// How the paths are spelled that were claimed before they existed.
const KEPT: &str = "spellings";

fn folded(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

/// As the folders list its parts, or as it was claimed. `path` is from the root.
pub fn canonical(folder: &StateFolder, path: &str) -> String {
    let mut known = String::new();
    for name in path.split('/') {
        let parent = folder.root().join(&known);
        known += if known.is_empty() { "" } else { "/" };
        let spelled = match parent.join(name).symlink_metadata() {
            Ok(_) => listed(&parent, name),
            Err(_) => {
                let file = note(folder, &format!("{known}{name}"));
                fs::read_to_string(&file)
                    .ok()
                    .filter(|it| folded(it) == folded(name) && is_fresh(&file))
            }
        };
        known += spelled.as_deref().unwrap_or(name);
    }
    known
}

/// `None` if it is `name` itself.
fn listed(parent: &Path, name: &str) -> Option<String> {
    let twin =
        if name.contains(char::is_lowercase) { name.to_uppercase() } else { name.to_lowercase() };
    let twins = [twin, name.nfc().collect(), name.nfd().collect()];
    twins.iter().find(|it| *it != name && parent.join(it).symlink_metadata().is_ok())?;
    let names =
        fs::read_dir(parent).ok()?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let wanted = folded(name);
    let mut alike = Vec::from_iter(names.filter(|it| folded(it) == wanted));
    if alike.iter().any(|it| it == name) { None } else { alike.pop() }
}

/// Until a claim can have ended, other spellings of the parts that do not exist lead to this one.
pub fn keep(folder: &StateFolder, path: &str) {
    let is_ready = || folder.create_if_missing().is_ok();
    let ignores_case = || file_systems::ignores_case(folder.root(), STATE_FOLDER);
    if folder.root().join(path).exists() || !is_ready() || !ignores_case() {
        return;
    }
    for missing in Path::new(path).ancestors().take_while(|it| !folder.root().join(it).exists()) {
        let file = note(folder, &missing.to_string_lossy());
        _ = (!is_fresh(&file)).then(|| fs::remove_file(&file));
        // Of two that claim at once, the first decides.
        _ = match folder.within(KEPT, || File::create_new(&file)) {
            Ok(mut new) => {
                new.write_all(missing.file_name().unwrap_or_default().as_encoded_bytes())
            }
            Err(_) => File::options()
                .write(true)
                .open(&file)
                .and_then(|it| it.set_modified(SystemTime::now())),
        };
    }
}

fn note(folder: &StateFolder, path: &str) -> PathBuf {
    folder.join(KEPT).join(format!("{:x}", engine::store::digest(folded(path).as_bytes())))
}

fn is_fresh(note: &Path) -> bool {
    let is_old =
        |at: SystemTime| at.elapsed().is_ok_and(|it| it > Duration::from_millis(LONGEST_CLAIM.0));
    note.metadata().and_then(|it| it.modified()).is_ok_and(|at| !is_old(at))
}

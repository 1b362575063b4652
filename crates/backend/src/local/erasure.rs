//! Removing the copies of files that a state folder has outside the store, for `forget`.

use std::fs::{self, File};
use std::path::Path;

use engine::staging::draft_of;
use protocol::{Content, Key, StagedFile};

use super::state_folder::{SET_ASIDE, STAGE};
use super::{StateFolder, open_writer, tree};

/// Says how many it removed.
pub fn erase_copies(folder: &StateFolder, keys: &[Key]) -> usize {
    let is_forgotten = |file: &StagedFile| keys.iter().any(|key| key.id() == file.key_id);
    let prefixes = Vec::from_iter(keys.iter().map(|it| tree::copy_prefix(Path::new(&it.path))));
    let set_aside = remove(folder, SET_ASIDE, |name, _| {
        prefixes.iter().any(|it| name.starts_with(it))
            || StagedFile::parse(name).is_some_and(|it| is_forgotten(&it))
    });
    // A swap may still wait for its sync, and a power cut would then need the displaced file.
    for above in keys.iter().filter_map(|it| Path::new(&it.path).parent()) {
        _ = File::open(folder.root().join(above).join(".")).and_then(|it| crate::os::sync(&it));
    }
    let staged = remove(folder, STAGE, |name, path| {
        draft_of(name).is_some_and(|it| is_forgotten(&it))
            || StagedFile::parse(name).is_some_and(|it| is_forgotten(&it) && is_unused(&it, path))
    });
    set_aside + staged
}

fn remove(folder: &StateFolder, subfolder: &str, is_copy: impl Fn(&str, &Path) -> bool) -> usize {
    let files = folder
        .entries(subfolder)
        .filter(|it| is_copy(&it.file_name().to_string_lossy(), &it.path()));
    files.filter(|it| fs::remove_file(it.path()).is_ok()).count()
}

/// One that an outside writer has open, or has changed, holds work that is nowhere else.
fn is_unused(file: &StagedFile, path: &Path) -> bool {
    let holds_no_edit =
        |bytes: Vec<u8>| [file.base, file.new].contains(&Content::of(Some(&bytes)).short_hash());
    File::open(path).is_ok_and(|it| !open_writer::is_open_for_writing(&it))
        && fs::read(path).is_ok_and(holds_no_edit)
}

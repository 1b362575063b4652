//! Files that a prompt names as `@path`. The host attaches their text, and calls no tool.

use std::fs;
use std::path::{Path, PathBuf};

use backend::local::is_ignored;

use crate::hosts::{Attaches, Host};
use crate::payload::Payload;

const MOST_ATTACHED: usize = 32;
/// No host attaches more.
const LARGEST_BYTES: u64 = 256 << 10;

/// Those that the model gets whole. No hook is told which those are.
pub fn attached(host: Host, payload: &Payload) -> Vec<PathBuf> {
    let Some(attaches) = &host.profile().attaches else { return Vec::new() };
    let words = payload.prompt.iter().flat_map(|it| it.split_whitespace());
    let names = words.filter_map(|word| word.strip_prefix('@'));
    let names = names.map(|name| name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
    let paths = names.take(MOST_ATTACHED).map(|name| payload.cwd().join(name));
    paths.filter(|path| is_whole(attaches, path)).collect()
}

fn is_whole(attaches: &Attaches, path: &Path) -> bool {
    let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_BYTES);
    let bytes = is_small.then(|| fs::read(path).ok()).flatten();
    bytes.as_deref().and_then(merge::decode).is_some_and(|text| {
        attaches.text.fits(&text)
            && text.lines().count() < attaches.lines
            && text.lines().all(|line| line.encode_utf16().count() <= attaches.line_length)
            && (attaches.ignored_too || !is_ignored(path))
    })
}

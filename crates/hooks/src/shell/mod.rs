//! What a bash command line does to files, as far as can be told without running it.
//!
//! The command is parsed, and then played through against a ledger of pretended writes that lies
//! over the real files. A write that is listed but never happens costs an agent a needless denial,
//! so in doubt none is listed and the command is called opaque.

mod braces;
mod discards;
mod escapes;
mod expand;
mod gist;
mod ledger;
mod paths;
mod programs;
mod redirects;
mod repository;
mod scope;
mod stream;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;

use std::path::{Component, Path, PathBuf};

use crate::effects::Effects;

/// The longest command, and the longest text that is followed through one.
const MAX_BYTES: usize = 1 << 20;
/// How deep statements, substitutions and calls may nest.
const MAX_DEPTH: usize = 32;
/// The most words that braces stand for, and the most reads that are listed.
const MAX_PATHS: usize = 1000;
/// The most files that a pattern stands for, and the most writes that are listed.
const MAX_FILES: usize = 20_000;

/// Stands in a string for a piece that only running the command would tell. No real argument can
/// hold it, and what is known around it stays of use, as in `--output=$name`.
const UNKNOWN: &str = "\0";

fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Whether `word` is in a list that is set apart by white space.
fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// It looks at files and may ask git, but never runs the command.
pub fn effects(command: &str, cwd: &Path) -> Effects {
    play(command, walk::Shell::new(cwd))
}

/// The same for a command that has run. What git discarded can no longer be asked.
pub fn effects_in_hindsight(command: &str, cwd: &Path) -> Effects {
    let mut shell = walk::Shell::new(cwd);
    shell.repository.unforeseeable = true;
    play(command, shell)
}

fn play(command: &str, mut shell: walk::Shell) -> Effects {
    shell.run(&syntax::parse(command, 0));
    shell.finish()
}

/// `path` from `base`, without `.` and `..`. After a link, `..` leads where the kernel takes it.
fn join(base: &Path, path: &Path) -> PathBuf {
    let mut joined = base.to_owned();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                if joined.is_symlink() {
                    joined = joined.canonicalize().unwrap_or(joined);
                }
                joined.pop();
            }
            _ => joined.push(component),
        }
    }
    joined
}

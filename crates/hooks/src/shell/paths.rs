//! From words to absolute paths.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::ledger::Kind;
use super::walk::Shell;
use super::{MAX_FILES, is_known, join};

/// The longest path that any system takes.
pub const MAX_PATH_BYTES: usize = 4096;

impl Shell {
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.len() > MAX_PATH_BYTES || !is_known(word) {
            return None;
        }
        let base = if word.starts_with('/') { Path::new("/") } else { self.scope.cwd.as_ref()? };
        Some(join(base, Path::new(word)))
    }

    /// A path that is written to. If it cannot be told, the writes are not all listed.
    pub fn target(&mut self, word: &str) -> Option<PathBuf> {
        let path = self.path(word);
        self.effects.opaque |= path.is_none();
        path
    }

    /// The words that a pattern stands for at this point of the command. `None`: too many, or
    /// relative to an unknown folder.
    pub fn glob(&mut self, pattern: &str) -> Option<Vec<String>> {
        let mut found = vec![String::new()];
        for component in pattern.split_inclusive('/') {
            if !component.contains(['*', '?', '[']) {
                found.iter_mut().for_each(|word| word.push_str(component));
                continue;
            }
            if component == "**/" {
                found = self.with_folders_below(found)?;
                continue;
            }
            let mut deeper = Vec::new();
            for folder in &found {
                deeper.extend(self.matches_in(folder, component)?);
                self.has_long_glob |= deeper.len() > MAX_FILES;
                (deeper.len() <= MAX_FILES).then_some(())?;
            }
            found = deeper;
        }
        found.retain(|word| match self.path(word).map(|path| self.ledger.kind(&path)) {
            Some(Kind::Folder) => true,
            Some(Kind::File) => !word.ends_with('/'),
            _ => false,
        });
        found.sort();
        Some(found)
    }

    /// As zsh reads `**/`, and bash with `globstar`. Links are not followed.
    fn with_folders_below(&mut self, mut folders: Vec<String>) -> Option<Vec<String>> {
        let mut done = 0;
        while let Some(folder) = folders.get(done).cloned() {
            let is_folder = |shell: &Self, word: &str| {
                let path = shell.path(word);
                path.is_some_and(|it| shell.ledger.kind(&it) == Kind::Folder && !it.is_symlink())
            };
            let inside = self.matches_in(&folder, "*/")?;
            folders.extend(inside.into_iter().filter(|word| is_folder(self, word)));
            self.has_long_glob |= folders.len() > MAX_FILES;
            (folders.len() <= MAX_FILES).then_some(())?;
            done += 1;
        }
        Some(folders)
    }

    fn matches_in(&mut self, folder: &str, component: &str) -> Option<Vec<String>> {
        let (name, slash) = component.strip_suffix('/').map_or((component, ""), |name| (name, "/"));
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let pattern = pattern(name)?;
        let names = self.ledger.names_in(&self.path(&format!("{folder}."))?);
        let names = names.filter(|names| self.spend(1 + names.len() / 16));
        self.has_long_glob |= names.is_none();
        let mut names = names?;
        names.retain(|name| pattern.matches_with(name, options));
        Some(names.iter().map(|name| format!("{folder}{name}{slash}")).collect())
    }
}

/// A pattern of bash, unless it is one that the `glob` crate would misread or be slow at.
pub fn pattern(text: &str) -> Option<Pattern> {
    const MAX_STARS: usize = 4;
    if text.contains("[:") || text.matches('*').count() > MAX_STARS {
        return None;
    }
    let text = text.replace("**", "*").replace("[^", "[!");
    Pattern::new(&text).or_else(|_| Pattern::new(&Pattern::escape(&text))).ok()
}

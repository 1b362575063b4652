//! A sensible model: it applies the diffs that it is shown, and reads again where it is told to.

use std::collections::BTreeSet;

use super::script::PATHS;
use super::text;

#[derive(Default)]
pub struct Memory {
    /// What it takes each file to hold.
    pub copies: [Option<String>; PATHS.len()],
    /// All the work that it has ever been shown, or has typed.
    pub seen: BTreeSet<String>,
}

impl Memory {
    pub fn learn(&mut self, file: usize, copy: String) {
        self.seen.extend(text::work(&copy).into_iter().map(Into::into));
        self.copies[file] = Some(copy);
    }

    pub fn revise(&mut self, file: usize, change: impl FnOnce(&str) -> String) {
        if let Some(copy) = self.copies[file].take() {
            self.learn(file, change(&copy));
        }
    }

    /// Without a diff it has to read the file again.
    pub fn hear_of_change(&mut self, file: usize, diff: Option<&str>) {
        match diff {
            Some(diff) => self.revise(file, |copy| text::patched(copy, diff)),
            None => self.copies[file] = None,
        }
    }
}

//! How much more one call may read, and put into its answer.

use protocol::{Bytes, Key, as_bytes};

/// What a file's heading takes of an answer, beside its path.
const HEADING_CHARS: usize = 200;

pub struct Budget {
    /// Of content, diffs and lists.
    pub chars: usize,
    all_chars: usize,
    pub bytes_read: usize,
}

impl Budget {
    pub fn new(chars: usize) -> Self {
        Self { chars, all_chars: chars, bytes_read: 0 }
    }

    pub fn is_unspent(&self) -> bool {
        self.chars == self.all_chars
    }

    pub fn spend(&mut self, chars: usize) {
        self.chars = self.chars.saturating_sub(chars);
    }

    pub fn reserve_headings<'k>(&mut self, keys: impl IntoIterator<Item = &'k Key>) {
        let headings: usize = keys.into_iter().map(|key| key.path.len() + HEADING_CHARS).sum();
        self.spend(headings.min(self.chars / 2));
    }

    /// `None` if it does not fit, or the file is not text.
    pub fn diff(&mut self, old: &Bytes, new: &Bytes, most_chars: usize) -> Option<String> {
        let diff = merge::diff(as_bytes(old), as_bytes(new), most_chars.min(self.chars))?;
        self.spend(diff.chars().count());
        Some(diff)
    }
}

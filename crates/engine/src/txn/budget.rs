//! How much more one call may read, and put into its answer.

use protocol::{Bytes, Key, as_bytes};

use crate::length::Limit;

/// What a file's heading takes of an answer, beside its path.
const HEADING_LENGTH: usize = 200;

pub struct Budget {
    /// For content, diffs and lists.
    pub left: Limit,
    whole: Limit,
    pub bytes_read: usize,
}

impl Budget {
    pub fn new(whole: Limit) -> Self {
        Self { left: whole, whole, bytes_read: 0 }
    }

    pub fn is_unspent(&self) -> bool {
        self.left == self.whole
    }

    pub fn spend(&mut self, length: usize) {
        self.left.0 = self.left.0.saturating_sub(length);
    }

    pub fn reserve_headings<'k>(&mut self, keys: impl IntoIterator<Item = &'k Key>) {
        let headings: usize = keys.into_iter().map(|key| key.path.len() + HEADING_LENGTH).sum();
        self.spend(headings.min(self.left.0 / 2));
    }

    /// `None` if it does not fit, or the file is not text.
    pub fn diff(&mut self, old: &Bytes, new: &Bytes, most_chars: usize) -> Option<String> {
        let diff = merge::diff(as_bytes(old), as_bytes(new), most_chars.min(self.left.0))?;
        self.left.take(&diff).then_some(diff)
    }
}

//! What git has of a file, which is nobody's to lose.

use std::collections::HashSet;

use engine::traits::Tree;
use merge::Dropped;
use protocol::Key;

const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Clone, Copy, Default)]
pub struct InGit<'a> {
    /// The text that the file is compared with.
    pub text: Option<&'a [u8]>,
    /// Its texts in other recent commits. They are asked for only if someone would be bothered.
    pub elsewhere: &'a str,
}

impl InGit<'_> {
    /// All of these lines, as one text.
    pub fn unowned(self) -> String {
        self.text.and_then(merge::plain).unwrap_or_default() + "\n" + self.elsewhere
    }
}

/// The file's texts in the newest commits of all branches, as one.
pub fn committed_elsewhere(tree: &dyn Tree, key: &Key) -> String {
    let texts = tree.recent_texts(&key.path);
    texts.iter().filter_map(|text| merge::plain(text)).collect::<Vec<_>>().join("\n")
}

/// Whether git could have written the line, from commits with the `unowned` lines.
pub fn is_gits_line(line: &str, unowned: &HashSet<&str>) -> bool {
    unowned.contains(line) || CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker))
}

/// Whether the lines that go from `text` are only what an unfinished merge has put there.
pub fn is_of_conflict(dropped: &Dropped<'_>, text: &str, unowned: &HashSet<&str>) -> bool {
    dropped.gone.iter().all(|line| is_gits_line(line, unowned))
        && text.lines().any(|line| line.starts_with(CONFLICT_MARKERS[0]))
}

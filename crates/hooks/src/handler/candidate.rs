//! What a scan knows of a file before it is read.

use engine::traits::FileStat;
use protocol::Key;

/// A file that may differ from its record.
pub struct Candidate<'a> {
    pub key: Key,
    pub stat: Option<FileStat>,
    pub is_tracked: bool,
    pub is_ignored: bool,
    /// Git has what it holds now.
    pub is_clean: bool,
    /// That is so of the index, but not of HEAD.
    pub is_staged: bool,
    /// The commit that has what it held before the command.
    pub was_clean_at: Option<&'a str>,
    pub only_if_known: bool,
    /// Git did not answer, so it is listed whether it has changed or not.
    pub may_be_unchanged: bool,
}

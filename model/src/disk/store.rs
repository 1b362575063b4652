//! What a commit saves: the protocol's records, each checkout's copy, and the history.

use protocol::{Intent, Recovered, StagedFile, State, Version};

use super::FILES;
use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Store {
    pub records: State,
    /// Of the shared file.
    pub copies: [Option<Intent>; 2],
    /// Each file's versions, from 1.
    pub history: [Vec<Option<Text>>; FILES],
    pub recovered: Vec<(usize, StagedFile, Recovered)>,
}

impl Store {
    pub fn version(&self, file: usize, version: Version) -> Option<Option<Text>> {
        self.history[file].get((version.0 as usize).checked_sub(1)?).copied()
    }

    pub fn recorded(&self, file: usize) -> Option<Text> {
        self.history[file].last().copied().flatten()
    }

    /// The changes that are in any version of any file.
    pub fn all_changes(&self) -> Text {
        self.history.iter().flatten().flatten().fold(Text::default(), |all, it| all.union(*it))
    }
}

//! When a host's own tool may replace a file that its agent has not read.
//!
//! Agents delete and regenerate unread files all day. That is refused only where someone's work
//! could be in the file.

/// What is known of a file that the caller has not read in full.
#[derive(Clone, Copy, Debug)]
pub struct Unread {
    pub is_empty: bool,
    /// It was last written before the caller's session began.
    pub is_old: bool,
    /// It was last written by one of the caller's own commands, or its finished subagents.
    pub is_own_output: bool,
    pub has_peers_work: bool,
    pub has_work_of_peer_at_work: bool,
    /// No other agent is at work in the workspace.
    pub is_alone: bool,
}

impl Unread {
    /// By a delete, a copy or a program's output.
    pub fn may_be_dropped(self) -> bool {
        self.is_empty || ((self.is_old || self.is_own_output) && !self.has_work_of_peer_at_work)
    }

    /// By a text that the model wrote out, which suggests that it believes it knows the file.
    pub fn may_be_rewritten(self) -> bool {
        let is_nobodys = self.is_own_output || (self.is_old && self.is_alone);
        self.is_empty || (is_nobodys && !self.has_peers_work)
    }
}

//! The processes above this one. Gemini CLI passes no id to servers and shells, but is their parent.

use std::fs;

const MOST_ANCESTORS: usize = 16;

pub struct Process {
    /// Has the start time too, where that can be read: process ids are used again.
    pub key: String,
    pub is_shell: bool,
    parent: Option<u32>,
}

impl Process {
    fn of(id: u32) -> Self {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        let (name, fields) = stat.rsplit_once(')').unwrap_or_default();
        let field = |index: usize| fields.split_whitespace().nth(index);
        Self {
            key: format!("process {id} {}", field(19).unwrap_or_default()),
            is_shell: ["(sh", "(bash", "(dash", "(zsh"].iter().any(|shell| name.ends_with(shell)),
            parent: field(1).and_then(|parent| parent.parse().ok()).filter(|parent| *parent != 0),
        }
    }
}

/// Nearest first. Without `/proc` it is the parent alone.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let parent = Process::of(std::os::unix::process::parent_id());
    std::iter::successors(Some(parent), |below| below.parent.map(Process::of)).take(MOST_ANCESTORS)
}

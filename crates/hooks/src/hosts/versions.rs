//! From which version on a host lets its agents be guarded in full.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Host;

/// Codex's transcript starts with its version, after a few ids and paths.
const TRANSCRIPT_HEAD_BYTES: u64 = 8 << 10;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version([u32; 3]);

impl Version {
    /// The first of the form `1.2.3` in `text`.
    pub fn in_text(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let numbers = word.split('.').take(3).map(|number| number.parse().ok());
            numbers.collect::<Option<Vec<u32>>>()?.try_into().ok().map(Self)
        })
    }

    pub fn in_codex_transcript(transcript: &Path) -> Option<Self> {
        let mut head = Vec::new();
        let file = File::open(Some(transcript).filter(|it| it.is_file())?).ok()?;
        file.take(TRANSCRIPT_HEAD_BYTES).read_to_end(&mut head).ok()?;
        Self::in_text(String::from_utf8_lossy(&head).split_once("\"cli_version\":")?.1)
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self([major, minor, patch]) = self;
        write!(out, "{major}.{minor}.{patch}")
    }
}

impl Host {
    /// The oldest version that has passed the scenarios. `None`: the host has not been run.
    pub fn oldest_guarded(self) -> Option<Version> {
        Some(Version(match self {
            Self::Claude => [2, 1, 281],
            Self::Codex => [0, 166, 0],
            Self::Gemini => [0, 72, 0],
            Self::Copilot => [1, 0, 88],
            Self::Opencode => [1, 18, 14],
            Self::Qwen => [0, 24, 0],
            Self::Pi => [1, 3, 0],
            Self::Cline => [3, 0, 76],
            Self::Cursor | Self::Vscode => return None,
        }))
    }

    /// What to tell the user of an older version that is known to let writes through.
    pub fn too_old(self, version: Version) -> Option<String> {
        let oldest = self.oldest_guarded().filter(|oldest| version < *oldest)?;
        let gap = match self {
            Self::Codex => {
                "does not tell hooks in which folder a command runs, so a write can pass a claim"
            }
            Self::Gemini | Self::Qwen => {
                "does not show which subagent calls, so they can overwrite each other"
            }
            _ => return None,
        };
        Some(format!("{} {version} {gap}. Update it to {oldest} or later.", self.profile().title))
    }
}

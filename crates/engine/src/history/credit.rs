//! Whose command a version came from, where that is all that is known of its author.

use protocol::Agent;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// A version is its author's only by having turned up while this command ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credit {
    /// The command's gist, and a digest of its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<SmolStr>,
    pub digest: u64,
    /// The agents whose commands ran too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<Agent>,
    /// The version moves here, or puts back, the work of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<Agent>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_file: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_spelled: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_from_git: bool,
    /// Git merged commits in, which may be anybody's work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_merged_in: bool,
    /// It is not known when the command began or ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_open_ended: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_put_back: bool,
}

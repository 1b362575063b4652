//! The calls of the `files` toolset as JSON spells them. MCP and the command line share them,
//! and the doc comments of those that derive `Args` are `--help` texts.

mod answer;
mod changes;
mod claims;
pub mod flags;
mod reads;
pub mod team;
mod writes;

use std::path::PathBuf;
use std::time::Duration;

use engine::Engine;
use engine::api::{Cancel, Refusal, Result, View};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use answer::Answer;
pub use changes::{ChangesAction, ChangesCall};
pub use claims::{ClaimCall, ReleaseCall, TransferCall};
pub use reads::{
    GateCall, HistoryCall, ReacquireCall, ReadCall, SnapshotCall, StatusCall, WaitCall,
};
pub use writes::{ChangeEntry, CommitCall, EditCall, EditEntry, PublishCall, RestoreCall};

pub trait Call {
    fn run(self, engine: &Engine, cancel: &Cancel) -> Result<Answer>;
}

/// Unknown arguments are refused, so that a misspelt `base` cannot vanish.
pub fn parse<T: DeserializeOwned>(arguments: serde_json::Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (place, cause) = (error.path().to_string(), error.inner().to_string());
        let place = if place == "." || cause.contains(&format!("`{place}`")) {
            String::new()
        } else {
            place + ": "
        };
        Refusal::argument(format!("{place}{}.", cause.replace(" field ", " argument ")))
    })
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathView {
    pub path: PathBuf,
    pub view: View,
}

fn pairs(views: impl IntoIterator<Item = PathView>) -> Vec<(PathBuf, View)> {
    views.into_iter().map(|PathView { path, view }| (path, view)).collect()
}

pub fn seconds(name: &str, given: Option<f64>, default: Duration) -> Result<Duration> {
    match given {
        None => Ok(default),
        // What overflows is refused as too large by whoever knows the limit.
        Some(seconds) if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        Some(_) => Err(Refusal::argument(format!("{name} must be a number that is not negative."))),
    }
}

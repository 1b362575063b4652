//! The calls that take, end and pass on claims.

use std::path::PathBuf;
use std::time::Duration;

use engine::api::{Cancel, Claim, Refusal, Result, Step, Transfer};
use engine::{Engine, limits, ops};
use serde::Deserialize;

use super::{Answer, Call, seconds};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimCall {
    pub paths: Vec<PathBuf>,
    pub purpose: Option<String>,
    pub ttl_seconds: Option<f64>,
    pub wait_seconds: Option<f64>,
}

impl Call for ClaimCall {
    fn run(self, engine: &Engine, cancel: &Cancel) -> Result<Answer> {
        let claim = Claim {
            paths: self.paths,
            purpose: self.purpose,
            ttl: seconds("ttl_seconds", self.ttl_seconds, limits::DEFAULT_CLAIM)?,
            wait: seconds("wait_seconds", self.wait_seconds, Duration::ZERO)?,
            cancel: cancel.clone(),
        };
        ops::claim(engine, &claim).map(Answer::Granted)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReleaseCall {
    pub paths: Option<Vec<PathBuf>>,
}

impl Call for ReleaseCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        ops::release(engine, self.paths.as_deref(), false).map(Answer::Released)
    }
}

#[derive(Clone, Copy, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TransferAction {
    Offer,
    Accept,
    Decline,
    Withdraw,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransferCall {
    pub paths: Vec<PathBuf>,
    pub action: Option<TransferAction>,
    pub to: Option<String>,
    pub note: Option<String>,
    pub ttl_seconds: Option<f64>,
}

impl Call for TransferCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let step = match (self.action.unwrap_or(TransferAction::Offer), self.to) {
            (TransferAction::Offer, Some(to)) => Step::Offer(to),
            (TransferAction::Offer, None) => {
                return Err(Refusal::argument("An offer needs to, an agent's name."));
            }
            (TransferAction::Accept, _) => Step::Accept,
            (TransferAction::Decline, _) => Step::Decline,
            (TransferAction::Withdraw, _) => Step::Withdraw,
        };
        let ttl = seconds("ttl_seconds", self.ttl_seconds, limits::DEFAULT_CLAIM)?;
        let transfer = Transfer { note: self.note, ttl, ..Transfer::new(self.paths, step) };
        ops::transfer(engine, &transfer).map(Answer::Transferred)
    }
}

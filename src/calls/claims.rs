//! The calls that take, end and pass on claims.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use engine::api::{Cancel, Claim, Refusal, Result, Step, Transfer};
use engine::{Engine, limits, ops};
use serde::Deserialize;

use super::flags::here;
use super::{Answer, Call, seconds};

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClaimCall {
    #[arg(required = true, value_parser = here)]
    pub paths: Vec<PathBuf>,
    /// Tell others what it is for
    #[arg(long, allow_hyphen_values = true)]
    pub purpose: Option<String>,
    /// How long it lasts [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub ttl_seconds: Option<f64>,
    /// Wait this long for another holder to finish
    #[arg(long, value_name = "SECONDS")]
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

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransferCall {
    #[arg(required = true, value_parser = here)]
    pub paths: Vec<PathBuf>,
    #[arg(long, default_value = "offer")]
    pub action: Option<TransferAction>,
    /// The successor's name
    #[arg(long, value_name = "NAME")]
    pub to: Option<String>,
    /// A message to the successor
    #[arg(long, allow_hyphen_values = true)]
    pub note: Option<String>,
    /// How long the offer stands, and then the claim [default: 1800]
    #[arg(long, value_name = "SECONDS")]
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

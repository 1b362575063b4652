//! The calls of the team toolsets, and the JSON of their answers. MCP and the command line share
//! them.

pub mod room;
pub mod sessions;
pub mod state;

use std::time::Duration;

use engine::api::{Cancel, Refusal, Result};
use engine::{Engine, limits, variable};
use protocol::{Agent, Span};
use serde_json::Value;
use team::{Failover, Rights};

/// What a call is made with.
pub struct Team<'a> {
    pub engine: &'a Engine,
    pub rights: &'a Rights,
    pub cancel: &'a Cancel,
}

pub trait TeamCall {
    fn run(self, team: &Team<'_>) -> Result<Value>;
}

/// From the variables of agent-lease-mcp.
pub fn rights_from_environment() -> Result<Rights> {
    let names = |list: &str| -> Vec<Agent> {
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Agent::new).collect()
    };
    let chains = variable("AGENT_LEASE_FALLBACKS").unwrap_or_default();
    let chains = chains.split(';').filter(|chain| !chain.trim().is_empty()).map(|chain| {
        let unfit = || {
            Refusal::argument(format!(
                "AGENT_LEASE_FALLBACKS has {chain:?}, which is not like a=b,c."
            ))
        };
        chain
            .split_once('=')
            .map(|(from, to)| (Agent::new(from.trim()), names(to)))
            .ok_or_else(unfit)
    });
    let failover = Failover {
        chains: chains.collect::<Result<_>>()?,
        limited_grace: Span::seconds(seconds_in("AGENT_LEASE_FAILOVER_GRACE")?.unwrap_or(60)),
        offline_grace: Span::seconds(seconds_in("AGENT_LEASE_OFFLINE_GRACE")?.unwrap_or(900)),
    };
    let task_senders = names(&variable("AGENT_LEASE_TASK_SENDERS").unwrap_or_default());
    Ok(Rights { task_senders, failover, is_operator: false })
}

/// A message from one of these names could pass for the user's.
pub fn speaks_for_user(name: &str) -> bool {
    ["human", "user", "system"].contains(&name.to_lowercase().as_str())
}

pub fn check_speaker(engine: &Engine) -> Result<()> {
    let name = engine.name();
    if speaks_for_user(&name) {
        return Err(Refusal::argument(format!("The agent name {name:?} is reserved.")));
    }
    Ok(())
}

pub fn seconds_in(name: &str) -> Result<Option<u64>> {
    let unfit = |value: String| {
        Refusal::argument(format!("{name} is {value:?}, which is no number of seconds."))
    };
    variable(name).map(|value| value.trim().parse().map_err(|_| unfit(value))).transpose()
}

/// These tools cut a long wait short rather than refuse it.
fn wait(name: &str, seconds: Option<f64>) -> Result<Duration> {
    Ok(super::seconds(name, seconds, Duration::ZERO)?.min(limits::LONGEST_WAIT))
}

/// The engine brings it into its range.
pub fn page_size(limit: Option<i64>) -> usize {
    limit.map_or(limits::DEFAULT_PAGE, |limit| limit.try_into().unwrap_or(0))
}

/// `more` is there only if it is true, so that a short list has just the fields that callers know.
fn with_more(mut fields: Value, more: bool) -> Value {
    if more {
        fields["more"] = true.into();
    }
    fields
}

//! MCP over Streamable HTTP, for agents that have no checkout.
//!
//! rmcp speaks the protocol. The rest decides who gets to it, as which agent, and with how much.

mod accounts;
mod bounds;
mod endpoint;
mod exposure;
mod health;
mod log;
mod metrics;
mod rejection;
mod routes;
mod sessions;
mod telemetry;
mod tokens;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use engine::Engine;
use engine::api::{Refusal, Result};

use super::Options;
use crate::http::{self, Origins, Tls};
use routes::Routes;
use telemetry::Telemetry;

/// Who can reach the server.
pub struct Access {
    pub listen: SocketAddr,
    pub tokens: Option<PathBuf>,
    pub origins: Origins,
    pub tls: Option<Tls>,
    pub is_behind_proxy: bool,
    pub allows_ignored: bool,
}

/// Serves until SIGTERM or SIGINT. `engine` is nobody's: each agent gets its own from it.
pub fn serve(engine: &Engine, options: &Options, access: Access) -> Result<()> {
    let Access { listen, tokens, origins, tls, is_behind_proxy, allows_ignored } = access;
    let tokens = tokens.map(|file| tokens::load(&file, &options.root)).transpose()?;
    if tokens.is_none() && !listen.ip().to_canonical().is_loopback() {
        let detail = format!("Other machines can reach {listen}, so it needs --tokens.");
        return Err(Refusal::argument(detail));
    }
    if tokens.is_none() && !origins.hosts.is_empty() {
        let detail = "--allow-host lets other machines in through a proxy, so it needs --tokens.";
        return Err(Refusal::argument(detail));
    }
    if !listen.ip().to_canonical().is_loopback() && tls.is_none() && !is_behind_proxy {
        return Err(Refusal::argument(format!(
            "Tokens would reach {listen} in the clear. Give --tls-cert and --tls-key, or \
             --behind-proxy if a proxy in front speaks TLS."
        )));
    }
    let engine = &engine.confined(exposure::confinement(engine, allows_ignored));
    let telemetry = Telemetry::start().map_err(|error| Refusal::io("start the log", error))?;
    let telemetry = Arc::new(telemetry);
    let routes = Arc::new(Routes::new(engine, options, tokens, &telemetry)?);
    let served = http::serve(listen, origins, tls, &routes);
    telemetry.log.flush(http::bounds::LAST_WORDS);
    served
}

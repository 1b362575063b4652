//! The three routes, and what the listener tells the log.

use std::net::SocketAddr;
use std::sync::Arc;

use engine::Engine;
use engine::api::Result;
use hyper::{Method, StatusCode};
use serde_json::json;

use super::accounts::Accounts;
use super::endpoint::Endpoint;
use super::health::Health;
use super::rejection;
use super::telemetry::Telemetry;
use super::tokens::Token;
use crate::http::{self, Event, Rejection, Request, Response, Service, response};
use crate::mcp::Options;

const MCP: &str = "/mcp";
const HEALTH: &str = "/health";
const METRICS: &str = "/metrics";

pub struct Routes {
    endpoint: Endpoint,
    accounts: Accounts,
    health: Health,
    telemetry: Arc<Telemetry>,
}

impl Routes {
    pub fn new(
        engine: &Engine,
        options: &Options,
        tokens: Option<Vec<Token>>,
        telemetry: &Arc<Telemetry>,
    ) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(engine, options, telemetry)?,
            accounts: Accounts::new(engine, tokens),
            health: Health::new(engine),
            telemetry: telemetry.clone(),
        })
    }
}

impl Service for Routes {
    async fn answer(&self, request: Request, peer: SocketAddr) -> Result<Response, Rejection> {
        let only_reads = matches!(*request.method(), Method::GET | Method::HEAD);
        match request.uri().path() {
            MCP => {
                let account = self.accounts.of(request.headers())?;
                self.endpoint.answer(account, request, peer).await
            }
            HEALTH | METRICS if !only_reads => Err(http::rejection::METHOD),
            HEALTH => Ok(self.health.report(self.endpoint.is_stopping()).await),
            METRICS => {
                self.accounts.of(request.headers())?;
                let text = self.telemetry.exposition(self.endpoint.in_flight());
                Ok(response(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", text))
            }
            _ => Err(rejection::ROUTE),
        }
    }

    fn is_private(&self, request: &Request) -> bool {
        matches!(self.accounts, Accounts::Open(_)) && request.uri().path() != HEALTH
    }

    fn explain(rejection: Rejection) -> String {
        rejection::explain(rejection)
    }

    fn observe(&self, event: Event) {
        let (event, fields) = match event {
            Event::Rejected(rejection, peer) => return self.telemetry.rejected(rejection, peer),
            Event::Listening(address, scheme) => (
                "listening",
                json!({ "address": address, "url": format!("{scheme}://{address}{MCP}") }),
            ),
            Event::AcceptFailed(error) => ("accept_failed", json!({ "error": error.to_string() })),
            Event::Stopping => ("stopping", json!({})),
            Event::Stopped => ("stopped", json!({ "unfinished": self.endpoint.in_flight() })),
        };
        self.telemetry.log.write(event, fields);
    }

    async fn stop(&self) {
        self.endpoint.stop().await;
    }
}

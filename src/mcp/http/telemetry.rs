//! Each call and each rejection, as a log line and in the metrics. Nothing that a caller sent is.

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use engine::api::Reason;
use engine::lock;
use serde_json::{Value, json};

use super::log::Log;
use super::metrics::{self, Metrics};
use crate::http::Rejection;
use crate::mcp::Reply;

pub struct Telemetry {
    pub log: Log,
    metrics: Mutex<Metrics>,
}

impl Telemetry {
    pub fn start() -> io::Result<Self> {
        Ok(Self { log: Log::start()?, metrics: Mutex::default() })
    }

    pub fn called(&self, agent: &str, answered: Option<(&'static str, &Reply)>, took: Duration) {
        let (tool, reason) = match answered {
            Some((tool, reply)) => (tool, reply.is_error.then(|| reason_of(reply))),
            None => ("unknown", Some("unknown_tool".into())),
        };
        let (outcome, ms) = (metrics::outcome(reason.as_deref()), took.as_micros() as f64 / 1e3);
        self.log.write(
            "call",
            json!({ "agent": agent, "tool": tool, "outcome": outcome, "reason": reason, "ms": ms }),
        );
        self.metrics().count_call(tool, reason, took);
    }

    pub fn rejected(&self, rejection: Rejection, peer: SocketAddr) {
        let (cause, status) = (rejection.cause, rejection.status.as_u16());
        self.log.write("rejected", json!({ "cause": cause, "status": status, "peer": peer }));
        self.metrics().count_rejection(rejection);
    }

    pub fn exposition(&self, in_flight: usize) -> String {
        self.metrics().exposition(in_flight, self.log.dropped())
    }

    fn metrics(&self) -> MutexGuard<'_, Metrics> {
        lock(&self.metrics)
    }
}

/// A refusal has its reason in its fields, in a text that is JSON, or as its first word.
fn reason_of(reply: &Reply) -> String {
    let text = reply.texts.first().map_or("", String::as_str);
    let in_fields = |fields: &Value| Some(fields.get("reason")?.as_str()?.to_owned());
    let first_word = || {
        let (word, _) = text.split_once(':')?;
        Reason::ALL.iter().any(|reason| reason.as_str() == word).then(|| word.to_owned())
    };
    (reply.fields.as_ref().and_then(in_fields))
        .or_else(first_word)
        .or_else(|| in_fields(&serde_json::from_str(text).ok()?))
        .unwrap_or_else(|| "other".into())
}

//! The agents behind one connection. A host sends all its sessions and subagents through it.

use std::sync::Mutex;

use engine::{Engine, HostIdentity, lock, ops};
use hooks::hosts::{Host, links};
use serde_json::{Map, Value};

/// One more pushes out the agent that has been silent longest, and its claims end.
const MOST_CALLERS: usize = 256;

pub struct Callers {
    server: Engine,
    /// Least recently heard first.
    known: Mutex<Vec<(HostIdentity, Engine)>>,
}

impl Callers {
    pub fn new(server: Engine) -> Self {
        Self { server, known: Mutex::default() }
    }

    /// `None` if the host does not say who makes this call of a tool.
    pub fn of(
        &self,
        meta: &Map<String, Value>,
        host: Option<Host>,
        call: (&str, &Value),
    ) -> Option<Engine> {
        let host_identity = links::mcp_caller(&self.server, meta, host, call)?;
        let mut known = lock(&self.known);
        let engine = match known.iter().position(|(it, _)| *it == host_identity) {
            Some(at) => known.remove(at).1,
            None => ops::serving(&self.server, host_identity.clone()),
        };
        if known.len() >= MOST_CALLERS {
            known.remove(0);
        }
        known.push((host_identity, engine.clone()));
        Some(engine)
    }
}

//! The agents behind one connection. A host sends all its sessions and subagents through it.

use std::sync::Mutex;

use serde_json::{Map, Value};

use crate::engine::{Engine, Hosted};
use crate::held;
use crate::hosts;

/// One more pushes out the agent that has been silent longest, and its claims end.
const MOST_CALLERS: usize = 256;

pub struct Callers {
    server: Engine,
    /// Least recently heard first.
    known: Mutex<Vec<(Hosted, Engine)>>,
}

impl Callers {
    pub fn new(server: Engine) -> Self {
        Self { server, known: Mutex::default() }
    }

    /// `None` if the host does not say who is calling.
    pub fn of(&self, meta: &Map<String, Value>, client: &str) -> Option<Engine> {
        let hosted = hosts::mcp_caller(&self.server, meta, client)?;
        let mut known = held(&self.known);
        let engine = match known.iter().position(|(it, _)| *it == hosted) {
            Some(at) => known.remove(at).1,
            None => self.server.serving(hosted.clone()),
        };
        if known.len() >= MOST_CALLERS {
            known.remove(0);
        }
        known.push((hosted, engine.clone()));
        Some(engine)
    }
}

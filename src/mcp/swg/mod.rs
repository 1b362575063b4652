//! The `swg` toolset: the tools of agent-coherence, on our engine.
//!
//! Its calls carry no view, so the engine remembers each agent's last one.

mod errors;
mod files;
mod handoffs;
pub mod tools;

use std::sync::Arc;

use engine::Engine;
use engine::api::{Cancel, Refusal, Result};
use globset::{GlobBuilder, GlobSet};
use serde_json::{Value, json};

use super::schema::Tool;
use super::{Reply, Toolset};
use crate::calls::parse;
use crate::text;
use errors::Failure;

#[derive(Clone)]
pub struct Swg {
    engine: Engine,
    patterns: Vec<String>,
    managed: GlobSet,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct OnePath {
    path: std::path::PathBuf,
}

/// What a tool found, as fields and as text.
struct Success {
    fields: Value,
    texts: Vec<String>,
}

type Outcome = std::result::Result<Success, Failure>;

impl Swg {
    pub fn new(engine: &Engine, managed: &str) -> Result<Self> {
        let given = managed.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
        let mut patterns: Vec<String> = given.map(Into::into).collect();
        if patterns.is_empty() {
            patterns.push("**".into());
        }
        // As in agent-coherence, `*` crosses folders unless the pattern also has `**`.
        let globs = patterns
            .iter()
            .map(|glob| GlobBuilder::new(glob).literal_separator(glob.contains("**")).build());
        let managed = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let managed =
            managed.map_err(|error| Refusal::argument(format!("SWG_MANAGED: {error}.")))?;
        Ok(Self { engine: engine.clone(), patterns, managed })
    }

    fn run(&self, tool: &str, arguments: Value) -> Outcome {
        match tool {
            "swg_read" => self.read(parse(arguments)?),
            "swg_reacquire" => self.reacquire(parse(arguments)?),
            "swg_write" => self.write(parse(arguments)?),
            "swg_write_cas" => self.write_cas(parse(arguments)?),
            "swg_gate" => self.gate(parse(arguments)?),
            "swg_status" => self.status(parse(arguments)?),
            "swg_transfer" => self.transfer(parse(arguments)?),
            "swg_accept" => self.answer_offer(parse(arguments)?, engine::api::Step::Accept),
            "swg_decline" => self.answer_offer(parse(arguments)?, engine::api::Step::Decline),
            "swg_withdraw" => self.answer_offer(parse(arguments)?, engine::api::Step::Withdraw),
            _ => Err(Refusal::argument(format!("There is no tool named {tool}.")).into()),
        }
    }

    fn reply(&self, outcome: Outcome) -> Reply {
        let is_error = outcome.is_err();
        let Success { mut fields, mut texts } = outcome.unwrap_or_else(Failure::shown);
        let notices = self.engine.take_notices();
        if !notices.is_empty() {
            fields["notices"] = json!(notices);
            texts.push(notices.iter().map(text::notice_line).collect::<Vec<_>>().join("\n"));
        }
        Reply { texts, fields: Some(fields), is_error }
    }
}

impl Toolset for Swg {
    fn tools(&self) -> &'static [Tool] {
        tools::ALL
    }

    fn instructions(&self) -> &'static str {
        tools::INSTRUCTIONS
    }

    fn call(&self, tool: &str, arguments: Value, _: &Cancel) -> Reply {
        self.reply(self.run(tool, arguments))
    }

    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset> {
        Arc::new(Self { engine: engine.clone(), ..self.clone() })
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.reply(Err(refusal.into()))
    }
}

//! The `state`, `room` and `sessions` toolsets. Each answer is JSON in one block of text.

mod fitting;
mod room;
mod sessions;
mod state;

use std::sync::Arc;

use engine::Engine;
use engine::api::{Cancel, Refusal, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use team::Rights;

use super::schema::Tool;
use super::{Reply, Toolset, paged};
use crate::calls;
use crate::calls::team::{Team, TeamCall};

pub use room::{Room, with_room_fields};

type Run = fn(Value, &Team<'_>) -> Result<Value>;

fn run<C: TeamCall + DeserializeOwned>(arguments: Value, team: &Team<'_>) -> Result<Value> {
    calls::parse::<C>(arguments)?.run(team)
}

/// One toolset, as tables.
struct Catalogue {
    tools: &'static [Tool],
    instructions: &'static str,
    route: fn(&str) -> Option<Run>,
}

#[derive(Clone)]
pub struct TeamTools {
    catalogue: &'static Catalogue,
    engine: Engine,
    rights: Arc<Rights>,
    structured: bool,
}

impl TeamTools {
    pub fn state(engine: &Engine, structured: bool) -> Self {
        say_if_unused(engine, "AGENT_STATE_DIR");
        Self::of(&state::CATALOGUE, engine, Rights::default(), structured)
    }

    pub fn sessions(engine: &Engine, structured: bool) -> Self {
        Self::of(&sessions::CATALOGUE, engine, Rights::default(), structured)
    }

    fn of(
        catalogue: &'static Catalogue,
        engine: &Engine,
        rights: Rights,
        structured: bool,
    ) -> Self {
        Self { catalogue, engine: paged(engine), rights: rights.into(), structured }
    }

    fn answer(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Result<Value> {
        let run = (self.catalogue.route)(tool);
        let run =
            run.ok_or_else(|| Refusal::argument(format!("There is no tool named {tool}.")))?;
        run(arguments, &Team { engine: &self.engine, rights: &self.rights, cancel })
    }

    fn reply(&self, outcome: Result<Value>, cancel: &Cancel) -> Reply {
        let is_error = outcome.is_err();
        let mut fields = outcome.unwrap_or_else(|refusal| json!(refusal));
        fitting::fit(&mut fields);
        // The answer to a cancelled call is dropped, and a bare list has no place for notices.
        if fields.is_object() && !cancel.is_cancelled() {
            self.engine.keep_notices(fitting::add_notices(&mut fields, self.engine.take_notices()));
        }
        let texts = vec![fields.to_string()];
        Reply {
            texts,
            fields: Some(fields).filter(|it| self.structured && it.is_object()),
            is_error,
        }
    }
}

fn say_if_unused(engine: &Engine, variable: &str) {
    if engine::variable(variable).is_some() {
        let detail = format!(
            "{variable} is not used: state belongs to the workspace, in its .writefence folder."
        );
        eprintln!("{detail}");
        engine.keep_notices([engine::notices::notice("setting_unused", None, detail)]);
    }
}

impl Toolset for TeamTools {
    fn tools(&self) -> &'static [Tool] {
        self.catalogue.tools
    }

    fn instructions(&self) -> &'static str {
        self.catalogue.instructions
    }

    fn call(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Reply {
        self.reply(self.answer(tool, arguments, cancel), cancel)
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.reply(Err(refusal), &Cancel::default())
    }

    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset> {
        Arc::new(Self { engine: paged(engine), ..self.clone() })
    }
}

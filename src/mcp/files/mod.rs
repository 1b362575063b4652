//! The `files` toolset.

pub mod tools;

use std::sync::Arc;
use std::time::Duration;

use engine::Engine;
use engine::api::{Cancel, Refusal, Result};
use engine::length::Limit;
use engine::ops::not_text;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema::Tool;
use super::team::with_room_fields;
use super::{Reply, Toolset, answer_limit, paged};
use crate::calls::{self, Answer, Call};
use crate::text;

pub struct Files {
    engine: Engine,
    limit: Limit,
    structured: bool,
    /// Beside the `room` toolset: how long its claims last by default.
    room: Option<Duration>,
}

impl Files {
    pub fn new(engine: &Engine, structured: bool, room: Option<Duration>) -> Self {
        Self { engine: paged(engine), limit: answer_limit(engine), structured, room }
    }

    fn run<C: Call + DeserializeOwned>(&self, arguments: Value, cancel: &Cancel) -> Result<Answer> {
        match calls::parse::<C>(arguments)?.run(&self.engine, cancel)? {
            // The view still serves to delete or rename the file.
            Answer::File(file) if file.binary => {
                let mut refusal = not_text(&file.path, &[file.bytes()]);
                refusal.facts.view = Some(file.view);
                Err(refusal)
            }
            answer => Ok(answer),
        }
    }

    fn reply(&self, outcome: &Result<Answer>, structured: bool, cancel: &Cancel) -> Reply {
        // The answer to a cancelled call is dropped, and notices with it.
        let mut notices =
            if cancel.is_cancelled() { Vec::new() } else { self.engine.take_notices() };
        let (text, untold) = text::render(outcome, notices.clone(), Some(self.limit));
        notices.truncate(notices.len() - untold.len());
        self.engine.keep_notices(untold);
        let fields = structured.then(|| Answer::json(outcome, &notices));
        Reply { texts: vec![text], fields, is_error: outcome.is_err() }
    }
}

impl Toolset for Files {
    fn tools(&self) -> &'static [Tool] {
        tools::ALL
    }

    fn instructions(&self) -> &'static str {
        tools::INSTRUCTIONS
    }

    fn call(&self, tool: &str, mut arguments: Value, cancel: &Cancel) -> Reply {
        let run = match tool {
            "read" => Self::run::<calls::ReadCall>,
            "edit" => Self::run::<calls::EditCall>,
            "commit" => Self::run::<calls::CommitCall>,
            "publish" => Self::run::<calls::PublishCall>,
            "reacquire" => Self::run::<calls::ReacquireCall>,
            "claim" => Self::run::<calls::ClaimCall>,
            "release" => Self::run::<calls::ReleaseCall>,
            "transfer" => Self::run::<calls::TransferCall>,
            "gate" => Self::run::<calls::GateCall>,
            "snapshot" => Self::run::<calls::SnapshotCall>,
            "restore" => Self::run::<calls::RestoreCall>,
            "wait" => Self::run::<calls::WaitCall>,
            "status" => Self::run::<calls::StatusCall>,
            "history" => Self::run::<calls::HistoryCall>,
            "changes" => Self::run::<calls::ChangesCall>,
            _ => return self.refuse(Refusal::argument(format!("There is no tool named {tool}."))),
        };
        let Some(ttl) = self.room.filter(|_| matches!(tool, "claim" | "release" | "history"))
        else {
            return self.reply(&run(self, arguments, cancel), self.structured, cancel);
        };
        let given = &arguments["ttl_seconds"];
        if tool == "claim" && (given.is_null() || given.as_f64() == Some(0.0)) {
            arguments["ttl_seconds"] = ttl.as_secs().into();
        }
        let (paths, outcome) = (arguments["paths"].clone(), run(self, arguments, cancel));
        let mut reply = self.reply(&outcome, true, cancel);
        reply
            .fields
            .iter_mut()
            .for_each(|it| with_room_fields(&self.engine, tool, &paths, &outcome, it));
        reply
    }

    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset> {
        Arc::new(Self::new(engine, self.structured, self.room))
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.reply(&Err(refusal), self.structured, &Cancel::default())
    }
}

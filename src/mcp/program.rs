//! The calls of the Python package: whole files, exact bytes, and no words for a model.
//!
//! A wheel carries its own binary, so these are no public interface.

use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use engine::api::{Base, Body, Cancel, File, Refusal, Result};
use engine::{Engine, ops};
use serde::Deserialize;
use serde_json::{Value, json};

use super::schema::Effect::{self, ChangesFiles, Coordinates, ReadsOnly};
use super::schema::Tool;
use super::{Reply, Toolset};
use crate::calls::{Answer, Call, ChangesCall, ClaimCall, GateCall, HistoryCall, PublishCall};
use crate::calls::{ReadCall, RestoreCall, StatusCall, parse};

const TOOLS: &[Tool] = &[
    tool("join", ReadsOnly),
    tool("read", ReadsOnly),
    tool("write", ChangesFiles),
    tool("gate", ReadsOnly),
    tool("resolve", ReadsOnly),
    tool("claim", Coordinates),
    tool("changed_at", ReadsOnly),
    tool("release", Coordinates),
    tool("status", ReadsOnly),
    tool("history", ReadsOnly),
    tool("restore", ChangesFiles),
    tool("changes", ChangesFiles),
];

const fn tool(name: &'static str, effect: Effect) -> Tool {
    Tool { name, effect, about: "", params: &[] }
}

pub struct Program {
    pub engine: Engine,
    pub root: PathBuf,
}

/// Each `content` is in base64: escaped as JSON, the largest file might not fit in a request.
#[derive(Deserialize)]
struct WriteCall {
    publish: PublishCall,
    /// For each change, whether its content is bytes rather than text.
    exact: Vec<bool>,
    computed: bool,
    /// Whether a change without a base replaces what is there.
    replaces: bool,
}

#[derive(Deserialize)]
struct ResolveCall {
    paths: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct ReleaseCall {
    expected: Vec<PathBuf>,
    ending: Vec<PathBuf>,
}

impl Program {
    fn run(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Result<Value> {
        let engine = &self.engine;
        let answer = match tool {
            "join" => {
                return Ok(json!({ "agent": engine.join()?, "root": self.root.to_string_lossy() }));
            }
            "resolve" => {
                let ResolveCall { paths } = parse(arguments)?;
                let names = paths.iter().map(|path| engine.resolve(path));
                return Ok(json!({ "paths": names.collect::<Result<Vec<_>>>()? }));
            }
            "changed_at" => {
                let ResolveCall { paths } = parse(arguments)?;
                let times = paths.iter().map(|path| ops::changed_at(engine, path));
                return Ok(json!({ "millis": times.collect::<Result<Vec<_>>>()? }));
            }
            "release" => {
                let ReleaseCall { expected, ending } = parse(arguments)?;
                let lost = ops::not_held(engine, &expected)?;
                ops::release_exactly(engine, &ending)?;
                return Ok(json!({ "lost": lost }));
            }
            "read" => parse::<ReadCall>(arguments)?.run(engine, cancel)?,
            "write" => self.write(parse(arguments)?)?,
            "gate" => parse::<GateCall>(arguments)?.run(engine, cancel)?,
            "claim" => parse::<ClaimCall>(arguments)?.run(engine, cancel)?,
            "status" => parse::<StatusCall>(arguments)?.run(engine, cancel)?,
            "history" => parse::<HistoryCall>(arguments)?.run(engine, cancel)?,
            "restore" => parse::<RestoreCall>(arguments)?.run(engine, cancel)?,
            "changes" => parse::<ChangesCall>(arguments)?.run(engine, cancel)?,
            _ => return Err(Refusal::argument(format!("There is no tool named {tool}."))),
        };
        Ok(match answer {
            Answer::Files(files) => {
                json!({ "files": Vec::from_iter(files.iter().map(with_bytes)) })
            }
            Answer::Patch(patch) => json!({ "patch": BASE64_STANDARD.encode(patch.patch) }),
            answer => Answer::json(&Ok(answer), &[]),
        })
    }

    fn write(&self, call: WriteCall) -> Result<Answer> {
        let mut write = call.publish.into_request()?;
        write.computed = call.computed;
        if call.exact.len() != write.changes.len() {
            return Err(Refusal::argument("exact needs one entry for each change."));
        }
        for (change, is_exact) in write.changes.iter_mut().zip(call.exact) {
            if let Body::Text(encoded) = &change.body {
                change.body = decoded(encoded, is_exact)
                    .ok_or_else(|| Refusal::argument("The content is garbled."))?;
            }
            if call.replaces && matches!(change.base, Base::None) {
                change.base = Base::Unguarded;
            }
        }
        conflicts::write(&self.engine, write).map(Answer::Published)
    }

    fn reply(&self, outcome: Result<Value>) -> Reply {
        let is_error = outcome.is_err();
        let mut fields = outcome.unwrap_or_else(|refusal| json!(refusal));
        fields["notices"] = json!(self.engine.take_notices());
        Reply { texts: Vec::new(), fields: Some(fields), is_error }
    }
}

fn decoded(content: &str, is_exact: bool) -> Option<Body> {
    let bytes = BASE64_STANDARD.decode(content).ok()?;
    Some(if is_exact { Body::Bytes(bytes) } else { Body::Text(String::from_utf8(bytes).ok()?) })
}

/// The bytes are sent only where the text does not give them.
fn with_bytes(file: &File) -> Value {
    let mut fields = json!(file);
    if file.bytes() != file.content.as_deref().map(str::as_bytes) {
        fields["bytes"] = BASE64_STANDARD.encode(file.bytes().unwrap_or_default()).into();
    }
    fields
}

impl Toolset for Program {
    fn tools(&self) -> &'static [Tool] {
        TOOLS
    }

    fn instructions(&self) -> &'static str {
        ""
    }

    fn call(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Reply {
        self.reply(self.run(tool, arguments, cancel))
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.reply(Err(refusal))
    }

    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset> {
        Arc::new(Self { engine: engine.clone(), root: self.root.clone() })
    }
}

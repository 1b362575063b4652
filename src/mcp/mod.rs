//! The MCP front end: tools and resources on standard input and output, or over HTTP.

mod callers;
mod files;
pub mod http;
mod input_limits;
mod placement;
mod program;
mod resources;
mod sandbox;
mod schema;
mod server;
mod swg;
mod team;

use std::path::PathBuf;
use std::sync::Arc;

use engine::api::{Cancel, Reason, Refusal, Result, Waker};
use engine::length::{Limit, Unit};
use engine::{Engine, limits};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use serde_json::Value;

pub use placement::Unplaced;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ToolsetName {
    /// Guarded reads, edits, claims and history.
    Files,
    /// The tools of agent-coherence's stale-write-guard-fs.
    Swg,
    /// Shared documents, leases, decisions and hand-offs, as in agent-state.
    State,
    /// Claims, messages and tasks, as in agent-lease-mcp.
    Room,
    /// Sessions, work units and outputs, as in shared-memory-mcp.
    Sessions,
    /// Every toolset.
    All,
    /// What the Python package calls. It stands alone, and only on standard input.
    #[value(hide = true)]
    Program,
}

#[derive(Clone)]
pub struct Options {
    pub root: PathBuf,
    pub toolsets: Vec<ToolsetName>,
    pub structured: bool,
    /// The value of `SWG_MANAGED`.
    pub managed: String,
}

impl Options {
    fn offers(&self, toolset: ToolsetName) -> bool {
        self.toolsets.contains(&toolset) || self.toolsets.contains(&ToolsetName::All)
    }
}

/// A tool's answer, before it is put into the protocol's terms.
struct Reply {
    texts: Vec<String>,
    fields: Option<Value>,
    is_error: bool,
}

/// A group of tools. It translates calls for the engine, and decides nothing.
trait Toolset: Send + Sync {
    fn tools(&self) -> &'static [schema::Tool];
    /// A few sentences that teach a model the loop.
    fn instructions(&self) -> &'static str;
    fn call(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Reply;
    fn refuse(&self, refusal: Refusal) -> Reply;
    /// The same tools for another agent.
    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset>;
}

/// The tools that a host has to ask its user about, unless it lets an agent write anyway.
pub fn tools_that_write() -> impl Iterator<Item = &'static str> {
    let tools = files::tools::ALL.iter().chain(swg::tools::ALL);
    tools.filter(|tool| tool.effect == schema::Effect::ChangesFiles).map(|tool| tool.name)
}

/// The most that one answer may have: what the engine's client lets through, if that is known.
fn answer_limit(engine: &Engine) -> Limit {
    Some(engine.budget())
        .filter(|it| *it != Limit::NONE)
        .unwrap_or(Limit(limits::ANSWER_CHARS, Unit::Bytes))
}

/// For an answer's content. The rest is for its headings and notices.
fn paged(engine: &Engine) -> Engine {
    let Limit(most, unit) = answer_limit(engine);
    engine.with_budget(Limit(most * limits::PAGE_CHARS / limits::ANSWER_CHARS, unit))
}

/// Serves until the client closes its end.
pub fn serve(engine: Engine, options: &Options, unplaced: Option<Unplaced>) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| {
        Refusal::new(Reason::IoError, format!("The MCP session failed: {error}."))
    };
    let closing = Cancel::default();
    let server = if options.toolsets == [ToolsetName::Program] {
        let program = program::Program { engine, root: options.root.clone() };
        server::Server::of(vec![Arc::new(program)], None, &closing)
    } else {
        server::Server::new(engine, options, &closing)?.placed_later(unplaced, options)
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| failed(&error))?;
    let served = runtime.block_on(async move {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        match server.serve((input_limits::screened(input, closing), output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
            // A client may ask what we offer and leave.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    });
    // A read of standard input cannot be interrupted, so threads are not waited for.
    runtime.shutdown_timeout(std::time::Duration::from_millis(100));
    served
}

/// A switch of its own that `parent` also throws, for as long as the link is kept.
fn linked(parent: &Cancel) -> (Cancel, Arc<Waker>) {
    let cancel = Cancel::default();
    let child = cancel.clone();
    let link: Arc<Waker> = Arc::new(move || child.cancel());
    parent.on_cancel(&link);
    if parent.is_cancelled() {
        cancel.cancel();
    }
    (cancel, link)
}

//! The protocol handler: routes calls to toolsets, off the async thread.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::api::{Cancel, Reason, Refusal, Result};
use engine::length::Limit;
use engine::{Engine, Identity, limits};
use hooks::hosts::Host;
use rmcp::model::UnsubscribeRequestParams;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::model::{Implementation, ListResourceTemplatesResult, ListResourcesResult};
use rmcp::model::{ListToolsResult, PaginatedRequestParams, ProgressNotificationParam};
use rmcp::model::{ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities};
use rmcp::model::{ServerConfig, SubscribeRequestParams, SubscriptionFilter};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell, Semaphore};

use super::callers::Callers;
use super::files::Files;
use super::resources::{Resources, error_of};
use super::schema::Effect;
use super::swg::Swg;
use super::team::{Room, TeamTools};
use super::{Options, Reply, Toolset, ToolsetName, Unplaced, input_limits, linked, sandbox};

/// Calls that run at once, each on a thread. Waits are counted apart, so they starve no write.
const RUNNING_CALLS: usize = 32;
const RUNNING_WAITS: usize = 64;
/// Calls that run or queue. One more is refused as `busy`.
const CALLS_IN_FLIGHT: usize = 1024;
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

type Context = RequestContext<RoleServer>;

pub struct Server {
    toolsets: Vec<Arc<dyn Toolset>>,
    /// Who calls if the host names nobody, and where. A program's own server has none.
    workspace: Option<(Engine, PathBuf)>,
    callers: Option<Callers>,
    resources: Option<Resources>,
    closing: Cancel,
    lanes: Arc<Lanes>,
    observer: Option<Arc<dyn Observer>>,
    unplaced: Option<(Unplaced, Options)>,
    /// The server for the project that the client has named, which takes this one's place.
    placed: OnceCell<Option<Box<Self>>>,
}

/// Is told of each tool call that has ended.
pub(super) trait Observer: Send + Sync {
    /// `None` for a tool that does not exist.
    fn called(&self, answered: Option<(&'static str, &Reply)>, took: Duration);
}

/// Where calls queue: all those of standard input, or those of one agent over HTTP.
pub struct Lanes {
    in_flight: Semaphore,
    running: Semaphore,
    waiting: Semaphore,
    /// Fair, so changes that are sent without waiting for answers land in the order sent.
    changing: Mutex<()>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self {
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            running: Semaphore::new(RUNNING_CALLS),
            waiting: Semaphore::new(RUNNING_WAITS),
            changing: Mutex::new(()),
        }
    }
}

impl Server {
    pub fn new(engine: Engine, options: &Options, closing: &Cancel) -> Result<Self> {
        if options.toolsets.contains(&ToolsetName::Program) {
            let detail = "The program toolset stands alone, and only on standard input.";
            return Err(Refusal::argument(detail));
        }
        let chosen = |name| options.offers(name);
        let mut toolsets: Vec<Arc<dyn Toolset>> = Vec::new();
        let room = || Room::new(&engine, &options.root, chosen(ToolsetName::Files));
        let room = chosen(ToolsetName::Room).then(room).transpose()?;
        if chosen(ToolsetName::Files) {
            let room = room.as_ref().map(Room::default_ttl);
            toolsets.push(Arc::new(Files::new(&engine, options.structured, room)));
        }
        if chosen(ToolsetName::Swg) {
            toolsets.push(Arc::new(Swg::new(&engine, &options.managed)?));
        }
        if chosen(ToolsetName::State) {
            toolsets.push(Arc::new(TeamTools::state(&engine, options.structured)));
        }
        if let Some(room) = room {
            toolsets.push(Arc::new(room));
        }
        if chosen(ToolsetName::Sessions) {
            toolsets.push(Arc::new(TeamTools::sessions(&engine, options.structured)));
        }
        let callers = Some(Callers::new(engine.clone()));
        // Hosts list resources by themselves, which must not make the server count as an agent.
        let onlooker = engine.as_agent(Identity::passing(None)?);
        let resources =
            chosen(ToolsetName::Files).then(|| Resources::new(onlooker, &options.root, closing));
        let workspace = Some((engine, options.root.clone()));
        Ok(Self { callers, workspace, ..Self::of(toolsets, resources, closing) })
    }

    pub fn placed_later(self, unplaced: Option<Unplaced>, options: &Options) -> Self {
        Self { unplaced: unplaced.map(|it| (it, options.clone())), ..self }
    }

    async fn placed(&self, client: &Peer<RoleServer>) -> Result<&Self> {
        let Some((unplaced, options)) = &self.unplaced else { return Ok(self) };
        let place = || async {
            let root = unplaced.root(client).await?.filter(|root| *root != options.root);
            let Some(root) = root else { return Ok(None) };
            let (engine, options) = ((unplaced.open)(&root)?, Options { root, ..options.clone() });
            Self::new(engine, &options, &self.closing).map(|server| Some(Box::new(server)))
        };
        Ok(self.placed.get_or_try_init(place).await?.as_deref().unwrap_or(self))
    }

    /// The toolset for whoever makes this call, within what its host allows and shows.
    fn for_caller(
        &self,
        index: usize,
        call: (&str, &Value),
        context: &Context,
    ) -> Arc<dyn Toolset> {
        let Some((own, root)) = &self.workspace else { return self.toolsets[index].clone() };
        let host = context.client_info().and_then(|client| Host::of_client(&client.name));
        let caller =
            self.callers.as_ref().and_then(|callers| callers.of(&context.meta, host, call));
        let is_remote = self.observer.is_some();
        let confinement =
            sandbox::confinement(root, &context.meta, reports_sandbox(context), is_remote);
        let limit = host.map_or(Limit::NONE, |host| host.profile().mcp_answer);
        let engine = caller.as_ref().unwrap_or(own).confined(confinement).with_budget(limit);
        self.toolsets[index].for_agent(&engine)
    }

    pub(super) fn of(
        toolsets: Vec<Arc<dyn Toolset>>,
        resources: Option<Resources>,
        closing: &Cancel,
    ) -> Self {
        Self {
            toolsets,
            workspace: None,
            callers: None,
            resources,
            closing: closing.clone(),
            lanes: Arc::default(),
            observer: None,
            unplaced: None,
            placed: OnceCell::new(),
        }
    }

    /// The same tools for one remote client, whose calls are all `agent`'s whatever they say.
    pub(super) fn for_client(
        &self,
        agent: &Engine,
        lanes: Arc<Lanes>,
        observer: Arc<dyn Observer>,
    ) -> Self {
        let toolsets = self.toolsets.iter().map(|toolset| toolset.for_agent(agent)).collect();
        let resources = self.resources.as_ref().map(Resources::for_client);
        let workspace = self.workspace.as_ref().map(|(_, root)| (agent.clone(), root.clone()));
        Self {
            workspace,
            lanes,
            observer: Some(observer),
            ..Self::of(toolsets, resources, &self.closing)
        }
    }

    fn report(&self, answered: Option<(&'static str, &Reply)>, began: Instant) {
        self.observer.iter().for_each(|observer| observer.called(answered, began.elapsed()));
    }

    async fn run(
        &self,
        toolset: &Arc<dyn Toolset>,
        tool: String,
        arguments: Value,
        cancelled: impl Future<Output = ()>,
    ) -> Reply {
        let busy = || {
            toolset.refuse(Refusal::new(
                Reason::Busy,
                "Too many calls are under way. Wait for some answers.",
            ))
        };
        if let Some(refusal) = input_limits::refusal(&arguments) {
            return toolset.refuse(refusal);
        }
        let Ok(_counted) = self.lanes.in_flight.try_acquire() else { return busy() };
        let waits = waits(&tool, &arguments);
        let changes =
            toolset.tools().iter().any(|it| it.name == tool && it.effect != Effect::ReadsOnly);
        // Behind a stuck lock each call takes its full wait, and those must not add up.
        let _place = match changes && !waits {
            true => tokio::time::timeout(limits::LOCK_WAIT, self.lanes.changing.lock()).await.ok(),
            false => None,
        };
        let permit = if waits {
            self.lanes.waiting.try_acquire().ok()
        } else {
            self.lanes.running.acquire().await.ok()
        };
        let Some(_permit) = permit else { return busy() };
        let (cancel, _link) = linked(&self.closing);
        let mut cancelled = std::pin::pin!(cancelled);
        tokio::select! {
            biased;
            // Its client has given up on it while it queued, and may send it again.
            () = &mut cancelled => return Reply { texts: Vec::new(), fields: None, is_error: true },
            () = std::future::ready(()) => {}
        }
        let mut work = tokio::task::spawn_blocking({
            let (toolset, cancel) = (toolset.clone(), cancel.clone());
            move || toolset.call(&tool, arguments, &cancel)
        });
        let reply = tokio::select! {
            reply = &mut work => reply,
            () = cancelled => {
                cancel.cancel();
                work.await
            }
        };
        reply.unwrap_or_else(|_panic| {
            let detail = "writefence hit a bug. Read to see whether the call took effect.";
            toolset.refuse(Refusal::new(Reason::OutcomeUnknown, detail))
        })
    }

    async fn resources_for(&self, context: &Context) -> Result<&Resources, ErrorData> {
        // Only the call of a tool says what its sandbox hides.
        if reports_sandbox(context) {
            return Err(ErrorData::invalid_params("Use the read tool.", None));
        }
        self.placed(&context.peer).await.map_err(error_of)?.resources()
    }

    fn resources(&self) -> Result<&Resources, ErrorData> {
        let absent = || {
            ErrorData::new(
                rmcp::model::ErrorCode::METHOD_NOT_FOUND,
                "Resources come with the files toolset.",
                None,
            )
        };
        self.resources.as_ref().ok_or_else(absent)
    }
}

fn reports_sandbox(context: &Context) -> bool {
    context.client_info().is_some_and(|client| sandbox::is_reported_by(&client))
}

fn waits(tool: &str, arguments: &Value) -> bool {
    matches!(tool, "wait" | "await_dependency")
        || arguments["wait_seconds"].as_f64().is_some_and(|seconds| seconds > 0.0)
}

/// Ends when the call is cancelled. Until then it tells a client that asked for progress how long
/// the call has waited, which also keeps that client from timing out.
async fn until_cancelled(context: &Context, waits: bool) {
    let report = async {
        let token = context.meta.get_progress_token().filter(|_| waits)?;
        for beat in 1_u32.. {
            tokio::time::sleep(PROGRESS_EVERY).await;
            let waited = ProgressNotificationParam::new(
                token.clone(),
                (PROGRESS_EVERY * beat).as_secs_f64(),
            );
            context.peer.notify_progress(waited.with_message("seconds waited")).await.ok()?;
        }
        Some(())
    };
    tokio::select! {
        () = context.ct.cancelled() => {}
        _ = report => context.ct.cancelled().await,
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let mut capabilities = match self.resources {
            Some(_) => tools.enable_resources().enable_resources_subscribe().build(),
            None => tools.build(),
        };
        capabilities.experimental =
            Some([(sandbox::CODEX_STATE.into(), Default::default())].into());
        let instructions: Vec<&str> =
            self.toolsets.iter().map(|toolset| toolset.instructions()).collect();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(instructions.join("\n\n"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.toolsets.iter().flat_map(|toolset| toolset.tools());
        Ok(ListToolsResult::with_all_items(
            tools.map(|tool| tool.described(reports_sandbox(&context))).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let began = Instant::now();
        let found = self.toolsets.iter().enumerate().find_map(|(index, toolset)| {
            Some((index, toolset.tools().iter().find(|tool| tool.name == request.name)?.name))
        });
        let Some((index, tool)) = found else {
            self.report(None, began);
            let detail = format!("There is no tool named {:?}.", request.name);
            return Err(ErrorData::invalid_params(detail, None));
        };
        let arguments = request.arguments.unwrap_or_default().into();
        let reply = match self.placed(&context.peer).await {
            Ok(server) => {
                let toolset = server.for_caller(index, (tool, &arguments), &context);
                let cancelled = until_cancelled(&context, waits(tool, &arguments));
                self.run(&toolset, tool.into(), arguments, cancelled).await
            }
            Err(refusal) => self.toolsets[index].refuse(refusal),
        };
        self.report(Some((tool, &reply)), began);
        let content = reply.texts.into_iter().map(ContentBlock::text).collect();
        let mut result = if reply.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        result.structured_content = reply.fields;
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.resources()?;
        let Ok(resources) = self.resources_for(&context).await else {
            return Ok(Default::default());
        };
        resources.list(request.and_then(|request| request.cursor)).await
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.resources()?;
        Ok(self.resources_for(&context).await.map(Resources::templates).unwrap_or_default())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(self.resources_for(&context).await?.read(request.uri).await?.into())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.resources.as_ref().map(|resources| resources.accepted(requested))
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.resources()?.listen(context).await
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.resources_for(&context).await?.subscribe(request.uri, context.peer).await
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.resources_for(&context).await?.unsubscribe(&request.uri);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Faulty;

    impl Toolset for Faulty {
        fn tools(&self) -> &'static [crate::mcp::schema::Tool] {
            &[]
        }

        fn instructions(&self) -> &'static str {
            ""
        }

        fn call(&self, tool: &str, _: Value, _: &Cancel) -> Reply {
            assert_ne!(tool, "broken");
            Reply { texts: vec!["fine".into()], fields: None, is_error: false }
        }

        fn refuse(&self, refusal: Refusal) -> Reply {
            Reply { texts: vec![refusal.to_string()], fields: None, is_error: true }
        }

        fn for_agent(&self, _: &Engine) -> Arc<dyn Toolset> {
            Arc::new(Self)
        }
    }

    #[tokio::test]
    async fn a_panic_in_a_handler_is_answered_and_the_server_goes_on() {
        let toolset: Arc<dyn Toolset> = Arc::new(Faulty);
        let server = Server::of(vec![toolset.clone()], None, &Cancel::default());
        let call =
            |tool: &str| server.run(&toolset, tool.into(), Value::Null, std::future::pending());
        let reply = call("broken").await;
        assert!(reply.is_error && reply.texts[0].starts_with("outcome_unknown"));
        assert_eq!(call("sound").await.texts, ["fine"]);
    }
}

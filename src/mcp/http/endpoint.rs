//! The MCP route: admits a request, and hands it to rmcp as the right agent's.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use engine::api::{Cancel, Result};
use engine::{Engine, Identity};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderMap};
use hyper::{Method, StatusCode};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::SessionId;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::accounts::{Account, NamedAgent};
use super::bounds;
use super::rejection::{AGENT_BUSY, PROTOCOL, SESSIONS, STOPPING, UNKNOWN_SESSION};
use super::telemetry::Telemetry;
use crate::http::rejection::{BODY_TOO_LARGE, SERVER_BUSY};
use crate::http::{Bodies, Rejection, Request, Response};
use crate::mcp::input_limits::Message;
use crate::mcp::server::{Observer, Server};
use crate::mcp::{Options, Reply, ToolsetName};

pub struct Endpoint {
    nobody: Engine,
    /// Without a token: an agent with a generated name, and one that has none.
    visitor: Identity,
    passer_by: Identity,
    tools: Server,
    has_room: bool,
    request_slots: Arc<Semaphore>,
    /// Without tokens a session is an agent and may hold claims, so none is ended to make room.
    visitor_slots: Arc<Semaphore>,
    bodies: Bodies,
    /// Ends the calls that wait.
    closing: Cancel,
    /// Ends the bodies that are still arriving, and the streams that carry only notifications.
    stopping: CancellationToken,
    telemetry: Arc<Telemetry>,
}

/// What a request holds of the limits. It travels with the request, so it lasts as long as the call.
#[derive(Clone)]
struct Admitted {
    _permits: Arc<[OwnedSemaphorePermit; 3]>,
}

/// One session, or one request without a session.
struct Client {
    name: String,
    telemetry: Arc<Telemetry>,
    _visit: Option<Visit>,
}

impl Observer for Client {
    fn called(&self, answered: Option<(&'static str, &Reply)>, took: Duration) {
        self.telemetry.called(&self.name, answered, took);
    }
}

/// An agent that ends with its session.
struct Visit(Option<(Engine, OwnedSemaphorePermit)>);

impl Drop for Visit {
    /// Leaving a workspace can block.
    fn drop(&mut self) {
        let visit = self.0.take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(|| drop(visit));
        }
    }
}

impl Endpoint {
    pub fn new(engine: &Engine, options: &Options, telemetry: &Arc<Telemetry>) -> Result<Self> {
        let closing = Cancel::default();
        Ok(Self {
            nobody: engine.clone(),
            visitor: Identity::live(None)?,
            passer_by: Identity::passing(None)?,
            tools: Server::new(engine.clone(), options, &closing)?,
            has_room: options.offers(ToolsetName::Room),
            request_slots: Semaphore::new(bounds::REQUESTS).into(),
            visitor_slots: Semaphore::new(bounds::SESSIONS).into(),
            bodies: Bodies::new(bounds::BODY_BYTES, bounds::ALL_BODY_BYTES),
            closing,
            stopping: CancellationToken::new(),
            telemetry: telemetry.clone(),
        })
    }

    pub fn in_flight(&self) -> usize {
        bounds::REQUESTS - self.request_slots.available_permits()
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Turns new requests away and ends waits. Returns when the other calls are done.
    pub async fn stop(&self) {
        const POLL_EVERY: Duration = Duration::from_millis(10);
        self.stopping.cancel();
        self.closing.cancel();
        while self.in_flight() > 0 {
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    pub async fn answer(
        &self,
        account: &Account,
        request: Request,
        peer: SocketAddr,
    ) -> Result<Response, Rejection> {
        let of_server = slot(&self.request_slots, SERVER_BUSY)?;
        let of_account = slot(&account.request_slots, AGENT_BUSY)?;
        let (mut head, body) = request.into_parts();
        let received = self.stopping.run_until_cancelled(self.receive(body)).await;
        let (body, share) = received.unwrap_or(Err(STOPPING))?;
        head.extensions.insert(Admitted { _permits: Arc::new([of_server, of_account, share]) });

        let session = session_in(&head.headers);
        let server = Arc::new(match &account.agent {
            Some(agent) => self.server_for_token(agent).await,
            None => self.server_without_token(
                session.is_none() && head.method == Method::POST && may_open_session(&body),
            )?,
        });
        // rmcp keeps the server for a session that the request opens, and ignores it in an open one.
        let service = StreamableHttpService::new(
            move || io::Result::Ok(server.clone()),
            account.sessions.manager.clone(),
            self.config(&head.method),
        );
        let ends_session = head.method == Method::DELETE;
        let request = hyper::Request::from_parts(head, Full::new(Bytes::from(body)));
        let mut response = service.handle(request).await;
        match response.status() {
            // With a body of JSON, it is the method that was not found.
            StatusCode::NOT_FOUND if !response.headers().contains_key(CONTENT_TYPE) => {
                return Err(UNKNOWN_SESSION);
            }
            // The official Python client warns of a failure at rmcp's 202.
            StatusCode::ACCEPTED if ends_session => *response.status_mut() = StatusCode::NO_CONTENT,
            status if status.is_success() => {}
            status => self.telemetry.rejected(Rejection { status, ..PROTOCOL }, peer),
        }
        if let Some(session) = session_in(response.headers()).or(session)
            && account.agent.is_some()
        {
            account.sessions.keep_fresh(session).await;
        }
        Ok(response)
    }

    /// A body passes the same screen as a line of standard input.
    async fn receive(&self, body: Incoming) -> Result<(Vec<u8>, OwnedSemaphorePermit), Rejection> {
        let mut message = Message::default();
        let share = self.bodies.read(body, |piece| message.extend(piece)).await?;
        if message.has_bloated_envelope() {
            return Err(BODY_TOO_LARGE);
        }
        Ok((message.finish(), share))
    }

    async fn server_for_token(&self, agent: &NamedAgent) -> Server {
        self.join(agent).await;
        let (name, telemetry) = (agent.name.clone(), self.telemetry.clone());
        let client = Client { name, telemetry, _visit: None };
        self.tools.for_client(&agent.engine, agent.lanes.clone(), Arc::new(client))
    }

    /// Nothing tells two callers without a session apart, so they can hold nothing.
    fn server_without_token(&self, opens_session: bool) -> Result<Server, Rejection> {
        let identity = if opens_session { &self.visitor } else { &self.passer_by };
        let engine = self.nobody.as_agent(identity.clone());
        let slot = opens_session.then(|| slot(&self.visitor_slots, SESSIONS)).transpose()?;
        let visit = slot.map(|slot| Visit(Some((engine.clone(), slot))));
        let client =
            Client { name: engine.name(), telemetry: self.telemetry.clone(), _visit: visit };
        Ok(self.tools.for_client(&engine, Arc::default(), Arc::new(client)))
    }

    /// From its first request on, others can address the agent.
    async fn join(&self, agent: &NamedAgent) {
        let join = || async {
            let (engine, has_room) = (agent.engine.clone(), self.has_room);
            // If the store is at fault, the first call says so.
            let work = move || {
                if engine.join().is_ok() && has_room {
                    _ = team::Room(&engine).enter_room(None, None);
                }
            };
            _ = tokio::task::spawn_blocking(work).await;
        };
        agent.joined.get_or_init(join).await;
    }

    fn config(&self, method: &Method) -> StreamableHttpServerConfig {
        // Host and Origin are checked already, as on every route. The screen adds a line end.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(bounds::BODY_BYTES + 1);
        match *method {
            Method::GET => config.with_cancellation_token(self.stopping.child_token()),
            _ => config,
        }
    }
}

fn slot(slots: &Arc<Semaphore>, full: Rejection) -> Result<OwnedSemaphorePermit, Rejection> {
    slots.clone().try_acquire_owned().or(Err(full))
}

fn session_in(headers: &HeaderMap) -> Option<SessionId> {
    Some(headers.get(HEADER_SESSION_ID)?.to_str().ok()?.into())
}

/// In doubt it does, so that no spelling that rmcp accepts gets past the limit on sessions.
fn may_open_session(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Envelope {
        method: String,
    }
    serde_json::from_slice::<Envelope>(body).ok().is_none_or(|it| it.method == "initialize")
}

//! Who gets in, and which call a request is.

use std::net::SocketAddr;
use std::sync::Arc;

use engine::api::{Reason, Refusal, Result};
use hyper::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{AppState, actions, assets, live, queries, work};
use crate::calls;
use crate::http::rejection::{SERVER_BUSY, rejections};
use crate::http::{Bodies, Event, Rejection, Request, Response, Service, bearer, response};

/// The longest message fits, with every character escaped.
const BODY_BYTES: usize = 256 * 1024;
/// An open page keeps one waiting.
const CALLS: usize = 64;

rejections! {
    TOKEN = "token", UNAUTHORIZED, "Open the address that writefence ui printed.";
    ROUTE = "route", NOT_FOUND, "There is no such route.";
    STOPPING = "stopping", SERVICE_UNAVAILABLE, "writefence ui is stopping.";
}

type Announce = Box<dyn Fn(SocketAddr) + Send + Sync>;

pub struct Routes {
    app: Arc<AppState>,
    token: bearer::Digest,
    announce: Announce,
    bodies: Bodies,
    calls: Semaphore,
    stopping: CancellationToken,
}

impl Routes {
    pub fn new(app: AppState, token: bearer::Digest, announce: Announce) -> Self {
        let (bodies, calls) = (Bodies::new(BODY_BYTES, CALLS * BODY_BYTES), Semaphore::new(CALLS));
        Self { app: app.into(), token, announce, bodies, calls, stopping: Default::default() }
    }

    async fn call(&self, name: &str, body: &[u8]) -> Result<Result<Value>, Rejection> {
        Ok(match name {
            "state" => {
                let state = async { live::next_state(&self.app, parse(body)?).await };
                self.stopping.run_until_cancelled(state).await.ok_or(STOPPING)?
            }
            "events" => self.run(body, queries::events).await,
            "messages" => self.run(body, queries::messages).await,
            "change" => self.run(body, queries::change).await,
            "preview" => self.run(body, queries::preview).await,
            "changes" => self.run(body, work::list).await,
            "conflicts" => self.run(body, work::conflicts).await,
            "work" => self.run(body, work::show).await,
            "undo" => self.run(body, work::undo).await,
            "restore" => self.run(body, actions::restore).await,
            "release" => self.run(body, actions::release).await,
            "say" => self.run(body, actions::say).await,
            _ => return Err(ROUTE),
        })
    }

    async fn run<A: DeserializeOwned + Send + 'static>(
        &self,
        body: &[u8],
        call: fn(&AppState, A) -> Result<Value>,
    ) -> Result<Value> {
        let arguments = parse(body)?;
        self.app.aside(move |app| call(app, arguments)).await
    }
}

impl AppState {
    /// The engine blocks, and the routes share one thread.
    pub async fn aside<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(|error| Refusal::io("finish the call", error).unknown_outcome())?
    }
}

fn parse<A: DeserializeOwned>(body: &[u8]) -> Result<A> {
    let not_json = |error| Refusal::argument(format!("The body is not JSON: {error}."));
    calls::parse(serde_json::from_slice(body).map_err(not_json)?)
}

impl Service for Routes {
    async fn answer(&self, request: Request, _: SocketAddr) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        let name = match (head.method, head.uri.path()) {
            (Method::GET | Method::HEAD, path) => return assets::at(path).ok_or(ROUTE),
            (Method::POST, path) => path.strip_prefix("/api/").ok_or(ROUTE)?,
            _ => return Err(ROUTE),
        };
        if bearer::shown(&head.headers) != Some(self.token) {
            return Err(TOKEN);
        }
        let _slot = self.calls.try_acquire().or(Err(SERVER_BUSY))?;
        let mut bytes = Vec::new();
        let _share = self.bodies.read(body, |piece| bytes.extend(piece)).await?;
        let (status, fields) = match self.call(name, &bytes).await? {
            Ok(fields) => (StatusCode::OK, fields),
            Err(refusal) => (status_of(&refusal), json!(refusal)),
        };
        Ok(response(status, "application/json", fields.to_string()))
    }

    fn explain(Rejection { cause, detail, .. }: Rejection) -> String {
        json!({ "reason": cause, "detail": detail }).to_string()
    }

    fn observe(&self, event: Event) {
        if let Event::Listening(address, _) = event {
            (self.announce)(address);
        }
    }

    async fn stop(&self) {
        self.stopping.cancel();
    }
}

fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal.reason {
        Reason::InvalidArgument => StatusCode::BAD_REQUEST,
        _ if refusal.is_fault() => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::CONFLICT,
    }
}

//! Accepts connections, up to a limit, and speaks HTTP/1 on each.

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

use super::rejection::{
    CONNECTIONS, HEADERS_TOO_LARGE, MALFORMED, OTHER_USER, Rejection, TOO_SLOW,
};
use super::stalls::{Impatient, is_stall};
use super::{
    Event, Origins, Request, Response, Service, Tls, bounds, local_user, origins, response,
};

/// An error such as having no descriptor left would come again at once.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub struct Connections<S> {
    service: Arc<S>,
    origins: Origins,
    tls: Option<Tls>,
    slots: Arc<Semaphore>,
    closing: CancellationToken,
}

impl<S: Service> Connections<S> {
    pub fn new(service: &Arc<S>, origins: Origins, tls: Option<Tls>) -> Arc<Self> {
        let slots = Semaphore::new(bounds::CONNECTIONS).into();
        Arc::new(Self {
            service: service.clone(),
            origins,
            tls,
            slots,
            closing: Default::default(),
        })
    }

    pub async fn accept(self: &Arc<Self>, listener: TcpListener) -> Infallible {
        loop {
            match (listener.accept().await, self.slots.clone().try_acquire_owned()) {
                (Ok((mut stream, peer)), Ok(slot)) => {
                    let connections = self.clone();
                    tokio::spawn(async move {
                        if let Some(rejection) = connections.converse(&mut stream, peer).await {
                            connections.service.observe(Event::Rejected(rejection, peer));
                        }
                        connections.closing.run_until_cancelled(linger(stream)).await;
                        drop(slot);
                    });
                }
                (Ok((stream, peer)), Err(_)) => self.turn_away(stream, peer),
                (Err(error), _) => {
                    self.service.observe(Event::AcceptFailed(error));
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }

    /// Returns when every connection has sent the answer that it was at.
    pub async fn close(&self) {
        self.closing.cancel();
        _ = self.slots.acquire_many(bounds::CONNECTIONS as u32).await;
    }

    /// Without waiting for the request, which would be one more connection to keep.
    fn turn_away(&self, stream: TcpStream, peer: SocketAddr) {
        self.service.observe(Event::Rejected(CONNECTIONS, peer));
        let (status, body) = (CONNECTIONS.status, S::explain(CONNECTIONS));
        let answer = format!(
            "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\
             retry-after: 1\r\nconnection: close\r\n\r\n{body}",
            body.len()
        );
        _ = stream.into_std().and_then(|mut stream| stream.write_all(answer.as_bytes()));
    }

    /// Returns the client's fault, if one ended the connection.
    async fn converse(&self, stream: &mut TcpStream, peer: SocketAddr) -> Option<Rejection> {
        let local = stream.local_addr().ok()?;
        // An answer is several small writes, and each would wait for the last one's ACK.
        _ = stream.set_nodelay(true);
        let stream = Impatient::new(stream);
        let Some(Tls(acceptor)) = &self.tls else {
            return self.speak_http(stream, local, peer).await;
        };
        let handshake = tokio::time::timeout(bounds::CLIENT_WAIT, acceptor.accept(stream));
        match self.closing.run_until_cancelled(handshake).await? {
            Ok(Ok(stream)) => self.speak_http(stream, local, peer).await,
            Ok(Err(_)) => Some(MALFORMED),
            Err(_) => Some(TOO_SLOW),
        }
    }

    async fn speak_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        local: SocketAddr,
        peer: SocketAddr,
    ) -> Option<Rejection> {
        let has_asked = AtomicBool::new(false);
        let is_ours = &OnceCell::new();
        let service = service_fn(|request| {
            has_asked.store(true, Ordering::Relaxed);
            async move {
                let is_stranger = self.service.is_private(&request)
                    && !*is_ours.get_or_init(|| local_user::is_ours(local, peer)).await;
                Ok::<_, Infallible>(match is_stranger {
                    true => self.reject(OTHER_USER, peer),
                    false => self.answer(request, local, peer).await,
                })
            }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(bounds::CLIENT_WAIT)
                .max_buf_size(bounds::HEADER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
        );
        let ended = tokio::select! {
            ended = connection.as_mut() => ended,
            () = self.closing.cancelled() => {
                if !has_asked.load(Ordering::Relaxed) {
                    return None;
                }
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        match ended.err()? {
            error if error.is_parse_too_large() => Some(HEADERS_TOO_LARGE),
            error if error.is_parse() => Some(MALFORMED),
            // After a request, the same timer also ends a connection that is merely idle.
            error if error.is_timeout() => (!has_asked.load(Ordering::Relaxed)).then_some(TOO_SLOW),
            error => is_stall(&error).then_some(TOO_SLOW),
        }
    }

    fn reject(&self, rejection: Rejection, peer: SocketAddr) -> Response {
        self.service.observe(Event::Rejected(rejection, peer));
        rejection.response(S::explain(rejection))
    }

    async fn answer(&self, request: Request, local: SocketAddr, peer: SocketAddr) -> Response {
        let reject = |rejection| self.reject(rejection, peer);
        let page = match self.origins.check(request.headers(), local.ip()) {
            Ok(page) => page,
            Err(rejection) => return reject(rejection),
        };
        // A browser asks first, and sends no token with the question.
        let mut answer = if page.is_some() && request.method() == Method::OPTIONS {
            response(StatusCode::NO_CONTENT, "text/plain", String::new())
        } else {
            self.service.answer(request, peer).await.unwrap_or_else(reject)
        };
        if let Some(origin) = page {
            origins::share_with(origin, answer.headers_mut());
        }
        answer
    }
}

/// A client that is cut off while it still sends would see a broken pipe, and not the status.
async fn linger(mut stream: TcpStream) {
    _ = stream.shutdown().await;
    let mut nowhere = tokio::io::sink();
    _ = tokio::time::timeout(bounds::LINGER, tokio::io::copy(&mut stream, &mut nowhere)).await;
}

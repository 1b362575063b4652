//! What every front end on HTTP needs: a listener with limits, the `Host` and `Origin` checks, and a
//! clean stop. It knows no route and no workspace.

pub mod bearer;
mod body;
pub mod bounds;
mod connections;
mod local_user;
mod origins;
pub mod rejection;
mod server;
mod stalls;
mod tls;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS};

pub use body::Bodies;
pub use origins::{AllowedHost, AllowedOrigin, Origins};
pub use rejection::Rejection;
pub use server::serve;
pub use tls::Tls;

pub type Request = hyper::Request<hyper::body::Incoming>;
pub type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// A front end's routes. They run on one thread, so work that blocks goes to `spawn_blocking`.
pub trait Service: Send + Sync + 'static {
    /// The request has passed the `Host` and `Origin` checks.
    fn answer(
        &self,
        request: Request,
        peer: SocketAddr,
    ) -> impl Future<Output = Result<Response, Rejection>> + Send;

    /// Whether this needs no token, and so is only for the user who runs the server.
    fn is_private(&self, _request: &Request) -> bool {
        false
    }

    /// The JSON body that tells this front end's clients of a rejection.
    fn explain(rejection: Rejection) -> String;

    fn observe(&self, event: Event);

    /// Ends streams and waits, and returns when the work under way is done.
    fn stop(&self) -> impl Future<Output = ()>;
}

pub enum Event {
    /// With the scheme of its URLs.
    Listening(SocketAddr, &'static str),
    Rejected(Rejection, SocketAddr),
    AcceptFailed(io::Error),
    Stopping,
    Stopped,
}

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// `None` for a header that is repeated too, since a proxy may have gone by the other one.
pub fn only_header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

//! Why a request is turned away. A front end adds causes of its own.

use hyper::StatusCode;
use hyper::header::{ALLOW, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};

use super::{Response, response};

#[derive(Clone, Copy)]
pub struct Rejection {
    /// Its word in answers, logs and metrics.
    pub cause: &'static str,
    pub status: StatusCode,
    pub detail: &'static str,
}

/// A constant for each row, and `ALL` of them.
macro_rules! rejections {
    ($($name:ident = $cause:literal, $status:ident, $detail:literal;)*) => {
        $(pub const $name: Rejection =
            Rejection { cause: $cause, status: hyper::StatusCode::$status, detail: $detail };)*
        #[allow(dead_code, reason = "only a front end with metrics lists them")]
        pub const ALL: &[Rejection] = &[$($name,)*];
    };
}
pub(crate) use rejections;

rejections! {
    HOST = "host", FORBIDDEN, "The server does not go by this Host.";
    ORIGIN = "origin", FORBIDDEN, "Pages of this Origin may not call the server.";
    OTHER_USER = "other_user", FORBIDDEN, "Without tokens, the server is only for the user who runs it.";
    METHOD = "method", METHOD_NOT_ALLOWED, "This route takes only GET and HEAD.";
    MALFORMED = "malformed", BAD_REQUEST, "The request is cut short, or is not HTTP/1.";
    HEADERS_TOO_LARGE = "headers_too_large", REQUEST_HEADER_FIELDS_TOO_LARGE, "Send fewer headers.";
    BODY_TOO_LARGE = "body_too_large", PAYLOAD_TOO_LARGE, "The body is too large. Split the call.";
    TOO_SLOW = "too_slow", REQUEST_TIMEOUT, "The request took too long to arrive.";
    SERVER_BUSY = "server_busy", SERVICE_UNAVAILABLE, "Too many requests are under way.";
    CONNECTIONS = "connections", SERVICE_UNAVAILABLE, "Too many connections are open.";
}

impl Rejection {
    pub(super) fn response(self, body: String) -> Response {
        let mut response = response(self.status, "application/json", body);
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => (ALLOW, "GET, HEAD"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

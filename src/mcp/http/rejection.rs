//! Why this front end turns a request away before it becomes a call.

use hyper::StatusCode;
use rmcp::model::ErrorCode;
use serde_json::json;

use crate::http::rejection::{Rejection, rejections};

rejections! {
    TOKEN = "token", UNAUTHORIZED, "Send a token of this server as Authorization: Bearer TOKEN.";
    ROUTE = "route", NOT_FOUND, "The routes are /mcp, /health and /metrics.";
    PROTOCOL = "protocol", BAD_REQUEST, "The request is not valid MCP.";
    UNKNOWN_SESSION = "unknown_session", NOT_FOUND, "The session has ended. Initialize again.";
    SESSIONS = "sessions", TOO_MANY_REQUESTS, "Too many sessions are open. End some with DELETE.";
    AGENT_BUSY = "agent_busy", TOO_MANY_REQUESTS, "This token has too many requests under way.";
    STOPPING = "stopping", SERVICE_UNAVAILABLE, "The server is stopping.";
}

/// The Python client shows only a body that is a JSON-RPC error. But the request's id is not known
/// here, and at an error without one rmcp's client waits for ever, unless the status is 401 or 403.
pub fn explain(Rejection { cause, status, detail }: Rejection) -> String {
    let code = if status.is_server_error() {
        ErrorCode::INTERNAL_ERROR
    } else {
        ErrorCode::INVALID_REQUEST
    };
    let error = json!({ "code": code, "message": detail, "data": { "cause": cause } });
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string()
        }
        _ => json!({ "error": error }).to_string(),
    }
}

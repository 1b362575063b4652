//! The page's files. They hold nothing of the workspace, so they need no token.

use hyper::StatusCode;
use hyper::header::{self, HeaderValue};

use crate::http::{Response, response};

/// With no trusted type, the browser itself refuses to parse a string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("page/", $name))),)*] };
}

const FILES: &[(&str, &str)] = files! {
    "index.html" "icon.svg" "theme.css" "layout.css" "panels.css" "timeline.css"
    "actions.js" "agents.js" "api.js" "confirm.js" "conflicts.js" "detail.js" "diff.js" "dom.js" "files.js"
    "history.js" "kept.js" "lanes.js" "main.js" "names.js" "paced.js" "room.js" "summary.js" "tasks.js"
    "time.js" "timeline.js" "words.js" "work.js"
};

pub fn at(path: &str) -> Option<Response> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let mut answer = response(StatusCode::OK, content_type, (*text).into());
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        answer.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Some(answer)
}

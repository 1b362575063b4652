//! `Host` and `Origin`, which keep a web page from calling the server through its visitor.

use std::net::IpAddr;
use std::str::FromStr;

use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::uri::Authority;

use super::only_header;
use super::rejection::{HOST, ORIGIN, Rejection};

/// Without a port it stands for any.
#[derive(Clone)]
pub struct AllowedHost(Authority);

/// As browsers send it: in lower case, and without its scheme's usual port.
#[derive(Clone)]
pub struct AllowedOrigin(String);

/// What is allowed besides `localhost`, the server's own addresses, and its own pages.
pub struct Origins {
    pub hosts: Vec<AllowedHost>,
    pub origins: Vec<AllowedOrigin>,
}

fn authority(text: &str) -> Option<Authority> {
    let authority: Authority = text.parse().ok()?;
    let is_plain = !text.contains(['@', '*', ',']) && !authority.host().is_empty();
    (is_plain && (authority.port().is_some() || authority.host() == text)).then_some(authority)
}

impl FromStr for AllowedHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        authority(text).map(Self).ok_or("expected a name such as fence.example, or NAME:PORT")
    }
}

impl FromStr for AllowedOrigin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.strip_suffix('/').unwrap_or(text).to_ascii_lowercase();
        let parts = text.split_once("://").filter(|(scheme, _)| !scheme.is_empty());
        let parts = parts.and_then(|(scheme, rest)| Some((scheme, authority(rest)?)));
        let (scheme, place) = parts.ok_or("expected an origin such as https://app.example")?;
        Ok(Self(match (scheme, place.port_u16()) {
            ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{}", place.host()),
            _ => format!("{scheme}://{place}"),
        }))
    }
}

impl Origins {
    /// `local` is the address that the client connected to. Returns the origin of a foreign page
    /// that is allowed, which needs [`share_with`] to see the answer.
    pub(super) fn check(
        &self,
        headers: &HeaderMap,
        local: IpAddr,
    ) -> Result<Option<HeaderValue>, Rejection> {
        let host = only_header(headers, header::HOST).and_then(authority);
        let host = host.filter(|host| self.is_ours(host, local)).ok_or(HOST)?;
        if !headers.contains_key(header::ORIGIN) {
            return Ok(None);
        }
        let origin = only_header(headers, header::ORIGIN).ok_or(ORIGIN)?;
        if self.origins.iter().any(|allowed| allowed.0.eq_ignore_ascii_case(origin)) {
            return Ok(headers.get(header::ORIGIN).cloned());
        }
        match origin.split_once("://") {
            Some(("http" | "https", place)) if host == place => Ok(None),
            _ => Err(ORIGIN),
        }
    }

    fn is_ours(&self, host: &Authority, local: IpAddr) -> bool {
        let name = host.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|it| it.is_loopback() || it == local.to_canonical())
            || self.hosts.iter().any(|AllowedHost(allowed)| {
                allowed.host().eq_ignore_ascii_case(name)
                    && allowed.port_u16().is_none_or(|port| host.port_u16() == Some(port))
            })
    }
}

/// Lets a browser show the answer to a page of `origin`.
pub fn share_with(origin: HeaderValue, answer: &mut HeaderMap) {
    answer.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    answer.append(header::VARY, HeaderValue::from_static("origin"));
    for (name, value) in [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
        // The wildcard does not cover this one.
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, *"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "*"),
    ] {
        answer.insert(name, HeaderValue::from_static(value));
    }
}

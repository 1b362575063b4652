//! The front end for people: a live page, and the routes that only that page calls.

mod actions;
mod assets;
mod live;
mod observer;
mod queries;
mod routes;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use engine::Engine;
use engine::api::{Refusal, Result};

use crate::http::{self, Origins};
use crate::ui::observer::Observer;
use routes::Routes;

const TOKEN_BYTES: usize = 24;

/// What the page's calls are made with.
struct AppState {
    observer: Observer,
    /// The person at the page. Notices stay in the store, since the page would not pass them on.
    person: Engine,
    root: String,
}

/// Serves on loopback until SIGTERM or SIGINT. `announce` gets the address, with the token in it.
pub fn serve(
    person: &Engine,
    root: &Path,
    port: u16,
    announce: impl Fn(&str) + Send + Sync + 'static,
) -> Result<()> {
    let (observer, root) = (Observer::of(person)?, root.display().to_string());
    // A store that cannot be used is reported here, and not by a page that never loads.
    observer.pulse()?;
    let token = new_token()?;
    let digest = http::bearer::digest(&token);
    // A browser sends no fragment, so the token is in no request line and no Referer.
    let announce = Box::new(move |address| announce(&format!("http://{address}/#{token}")));
    let routes = Routes::new(
        AppState { observer, person: person.deferring_notices(), root },
        digest,
        announce,
    );
    let only_own = Origins { hosts: Vec::new(), origins: Vec::new() };
    http::serve(SocketAddr::from((Ipv4Addr::LOCALHOST, port)), only_own, &Arc::new(routes))
}

fn new_token() -> Result<String> {
    let mut bytes = [0; TOKEN_BYTES];
    backend::os::fill_with_secret(&mut bytes)
        .map_err(|error| Refusal::io("make a token", error))?;
    Ok(hex::encode(bytes))
}

//! The front end for people: a live page, and the routes that only that page calls.

mod actions;
mod assets;
mod live;
mod observer;
mod queries;
mod routes;
mod work;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use engine::Engine;
use engine::api::{Refusal, Result};

use crate::http::{self, Origins};
use crate::ui::observer::Observer;
use routes::Routes;

const TOKEN_BYTES: usize = 24;
/// Below those that systems hand out by themselves.
const USUAL_PORTS: Range<u16> = 20_000..30_000;

/// Gives the person's engine for another worktree.
pub type OpenWorktree = Box<dyn Fn(&Path) -> Result<Engine> + Send + Sync>;

/// What the page's calls are made with.
struct AppState {
    observer: Observer,
    /// The person at the page. Notices stay in the store, since the page would not pass them on.
    person: Engine,
    open_worktree: OpenWorktree,
    root: String,
}

/// Serves on loopback until SIGTERM or SIGINT. `announce` gets the address, with the token in it.
pub fn serve(
    person: &Engine,
    root: &Path,
    port: Option<u16>,
    open_worktree: OpenWorktree,
    announce: impl Fn(&str) + Send + Sync + 'static,
) -> Result<()> {
    let (observer, root) = (Observer::of(person)?, root.display().to_string());
    let port = port.unwrap_or_else(|| usual_port(&root));
    // A store that cannot be used is reported here, and not by a page that never loads.
    observer.pulse()?;
    let token = new_token()?;
    let digest = http::bearer::digest(&token);
    // A browser sends no fragment, so the token is in no request line and no Referer.
    let announce = Box::new(move |address| announce(&format!("http://{address}/#{token}")));
    let routes = Routes::new(
        AppState { observer, person: person.deferring_notices(), open_worktree, root },
        digest,
        announce,
    );
    let only_own = Origins { hosts: Vec::new(), origins: Vec::new() };
    http::serve(SocketAddr::from((Ipv4Addr::LOCALHOST, port)), only_own, None, &Arc::new(routes))
}

/// A browser keeps a tab's draft by its port, so each start for one root tries the same.
fn usual_port(root: &str) -> u16 {
    let offset = engine::store::digest(root.as_bytes()) as usize % USUAL_PORTS.len();
    let is_free = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok();
    USUAL_PORTS.clone().nth(offset).filter(is_free).unwrap_or(0)
}

fn new_token() -> Result<String> {
    let mut bytes = [0; TOKEN_BYTES];
    backend::os::fill_with_secret(&mut bytes)
        .map_err(|error| Refusal::io("make a token", error))?;
    Ok(hex::encode(bytes))
}

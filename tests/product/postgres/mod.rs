//! What only the PostgreSQL store has. The other tests run on it with `TEST_STORE=postgres`.

mod chaos;
#[cfg(target_os = "linux")]
mod clocks;
mod faults;
mod moving;
mod operations;
mod presence;
mod proxy;
mod settings;
mod tls;

use serde_json::{Value, json};

use crate::support::*;
use proxy::Proxy;

const SETTINGS: &str = "shared = [\"*.md\"]\n";

/// A root of the workspace that goes with `scratch`, as on a machine of its own.
fn checkout(scratch: &Scratch, name: &str, url: &str) -> Scratch {
    let checkout = scratch.at(name).on(url);
    checkout.write("writefence.toml", SETTINGS);
    checkout
}

/// Two checkouts of a plan. The first reaches the database through the proxy.
fn far_and_near(database: &Database) -> (Proxy, Scratch, Scratch) {
    let (scratch, proxy) = (Scratch::new(), Proxy::before(database));
    let far = checkout(&scratch, "far", &database.url(proxy.port));
    let near = checkout(&scratch, "near", &database.socket_url());
    near.run("edit plan.md --append one").exits(0);
    far.run("read plan.md").exits(0);
    (proxy, far, near)
}

fn append(line: &str) -> Value {
    json!({ "path": "plan.md", "edits": [{ "append": line }] })
}

/// What a call in this checkout reads, which must then be on its disk too.
#[track_caller]
fn plan_in(checkout: &Scratch) -> String {
    let read = checkout.run("read plan.md --raw").exits(0).out;
    assert_eq!(read, checkout.text("plan.md"));
    read
}

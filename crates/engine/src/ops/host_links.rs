//! The notes by which the processes of an agent that its host identifies find each other.

use protocol::{Agent, Time};
use serde::{Deserialize, Serialize};

use crate::identity::HostIdentity;
use crate::store::{digest, encode};
use crate::{Engine, Identity};

const LINKS: &str = "links";
const ALIASES: &str = "aliases";

/// What a hook leaves for the server or the command that the host is about to call.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub at: Time,
    #[serde(rename = "hosted")]
    pub host_identity: HostIdentity,
    /// The name that the hook was given, if any.
    pub name: Option<String>,
}

fn note_of(key: &str) -> String {
    format!("{:016x}", digest(key.as_bytes()))
}

/// This hook or command as one of `host_identity`. The name that its server has comes before ours.
pub fn as_host_agent(engine: &Engine, host_identity: HostIdentity) -> Engine {
    let name = alias(engine, &host_identity).or_else(|| given_name(engine));
    let live = engine.identity().is_live();
    engine.as_agent(Identity::of_host(host_identity, name, live))
}

/// The same where our name may be other sessions' too. It then only opens that name's claims.
pub fn as_separate_host_agent(engine: &Engine, host_identity: HostIdentity) -> Engine {
    let alias = alias(engine, &host_identity);
    let apart = engine.as_agent(Identity::of_host(host_identity, alias, false));
    let parent = given_name(engine);
    apart.identity().adopt_parent(parent);
    apart
}

fn given_name(engine: &Engine) -> Option<Agent> {
    let is_named = engine.identity().is_named();
    is_named.then(|| Agent::new(&engine.name()))
}

/// A server's handle for one of its callers. If the server has a name, that is the caller's.
pub fn serving(engine: &Engine, host_identity: HostIdentity) -> Engine {
    let name = match (&host_identity.subagent, given_name(engine)) {
        (None, Some(own)) => {
            engine.backend().notes.put(ALIASES, &note_of(&host_identity.main.0), &encode(&own));
            Some(own)
        }
        (_, own) => alias(engine, &host_identity).or(own),
    };
    let caller = engine.as_agent(Identity::of_host(host_identity, name, true));
    caller.keep_notices(engine.take_notices());
    caller
}

fn alias(engine: &Engine, host_identity: &HostIdentity) -> Option<Agent> {
    serde_json::from_slice(&engine.backend().notes.get(ALIASES, &note_of(&host_identity.main.0))?)
        .ok()
}

/// Notes who it is that comes with `key`.
pub fn link(engine: &Engine, key: &str, link: &Link) {
    // Notes live in a state folder, which one of these makes.
    if engine.backend().disk.checkout().is_ok()
        && (engine.backend().store.exists() || engine.join().is_ok())
    {
        engine.backend().notes.put(LINKS, &note_of(key), &encode(link));
    }
}

pub fn linked(engine: &Engine, key: &str) -> Option<Link> {
    serde_json::from_slice(&engine.backend().notes.get(LINKS, &note_of(key))?).ok()
}

pub fn unlink(engine: &Engine, key: &str) {
    engine.backend().notes.remove(LINKS, &note_of(key));
}

//! Agents that a host identifies, and the notes by which their processes find each other.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::rows::{digest, encode};
use super::{Engine, Identity, held};
use crate::protocol::{Agent, Time};

const LINKS: &str = "links";
const ALIASES: &str = "aliases";

/// One conversation of one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hosted {
    main: Agent,
    subagent: Option<SmolStr>,
}

impl Hosted {
    /// Ids are hashed: they are long, may hold anything, and some start with the time.
    pub fn new(host: &str, session: &str, subagent: Option<&str>) -> Self {
        let short = |id: &str| format!("{:08x}", digest(id.as_bytes()) >> 32);
        let subagent = subagent.filter(|id| !id.is_empty() && *id != session);
        let main = Agent::new(&format!("{host}-{}", short(session)));
        Self { main, subagent: subagent.map(|id| short(id).into()) }
    }

    pub(super) fn is_subagent(&self) -> bool {
        self.subagent.is_some()
    }

    /// Its notes go by this, whatever name it is given later.
    pub(super) fn notebook(&self) -> Agent {
        self.names(None).0
    }

    /// Its name, and the agent under whose claims it may write: its parent, or its former self.
    pub(super) fn names(&self, given: Option<Agent>) -> (Agent, Option<Agent>) {
        match (&self.subagent, given) {
            (Some(subagent), given) => {
                let parent = given.unwrap_or_else(|| self.main.clone());
                (Agent::new(&format!("{parent}/{subagent}")), Some(parent))
            }
            (None, Some(given)) => (given, Some(self.main.clone())),
            (None, None) => (self.main.clone(), None),
        }
    }
}

/// What a hook leaves for the server or the command that the host is about to call.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub at: Time,
    pub hosted: Hosted,
    /// The name that the hook was given, if any.
    pub name: Option<String>,
}

fn note_of(key: &str) -> String {
    format!("{:016x}", digest(key.as_bytes()))
}

impl Engine {
    /// This hook or command as one of `hosted`. The name that its server has comes before ours.
    pub fn hosted_as(&self, hosted: Hosted) -> Self {
        let name = self.alias(&hosted).or_else(|| self.given_name());
        let live = held(&self.me.identity).is_live();
        self.as_agent(Identity::of_host(hosted, name, live))
    }

    /// The same where our name may be other sessions' too. It then only opens that name's claims.
    pub fn hosted_apart(&self, hosted: Hosted) -> Self {
        let alias = self.alias(&hosted);
        let engine = self.as_agent(Identity::of_host(hosted, alias, false));
        held(&engine.me.identity).adopt_parent(self.given_name());
        engine
    }

    fn given_name(&self) -> Option<Agent> {
        let is_named = held(&self.me.identity).is_named();
        is_named.then(|| Agent::new(&self.name()))
    }

    /// A server's handle for one of its callers. If the server has a name, that is the caller's.
    pub fn serving(&self, hosted: Hosted) -> Self {
        let name = match (&hosted.subagent, self.given_name()) {
            (None, Some(own)) => {
                self.seams().notes.put(ALIASES, &note_of(&hosted.main.0), &encode(&own));
                Some(own)
            }
            (_, own) => self.alias(&hosted).or(own),
        };
        let engine = self.as_agent(Identity::of_host(hosted, name, true));
        engine.keep_notices(self.take_notices());
        engine
    }

    fn alias(&self, hosted: &Hosted) -> Option<Agent> {
        serde_json::from_slice(&self.seams().notes.get(ALIASES, &note_of(&hosted.main.0))?).ok()
    }

    /// Notes who it is that comes with `key`.
    pub fn link(&self, key: &str, link: &Link) {
        // Notes live in a state folder, which one of these makes.
        if self.seams().disk.checkout().is_ok()
            && (self.seams().store.exists() || self.join().is_ok())
        {
            self.seams().notes.put(LINKS, &note_of(key), &encode(link));
        }
    }

    pub fn linked(&self, key: &str) -> Option<Link> {
        serde_json::from_slice(&self.seams().notes.get(LINKS, &note_of(key))?).ok()
    }

    pub fn unlink(&self, key: &str) {
        self.seams().notes.remove(LINKS, &note_of(key));
    }
}

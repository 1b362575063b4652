//! Who the caller is, and its name in the store that is there now.

use protocol::{Agent, Caller, SessionId};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::api::{Notice, Reason, Refusal, Result};
use crate::store::digest;
use crate::traits::{Attendance, Backend, Notes};
use crate::validate::check_name;
use crate::{Attempt, notices, random};

/// The topic of the notes by which agents without a process are known.
const KNOWN_AGENTS: &str = "agents";
const MOST_NAMESAKES: u32 = 10_000;

const QUALITIES: [&str; 24] = [
    "amber", "bold", "brisk", "calm", "clear", "coral", "deft", "eager", "fair", "fleet", "glad",
    "jade", "keen", "kind", "lucid", "mild", "neat", "plain", "quiet", "spry", "sunny", "swift",
    "tidy", "wise",
];
const ANIMALS: [&str; 24] = [
    "badger", "bison", "crane", "finch", "fox", "gecko", "hare", "heron", "ibex", "koala", "lark",
    "lemur", "lynx", "marten", "moose", "newt", "otter", "owl", "panda", "raven", "seal", "stoat",
    "tapir", "wren",
];

/// One conversation of one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HostIdentity {
    pub(crate) main: Agent,
    pub(crate) subagent: Option<SmolStr>,
}

impl HostIdentity {
    /// Ids are hashed: they are long, may hold anything, and some start with the time.
    pub fn new(host: &str, session: &str, subagent: Option<&str>) -> Self {
        let short = |id: &str| format!("{:08x}", digest(id.as_bytes()) >> 32);
        let subagent = subagent.filter(|id| !id.is_empty() && *id != session);
        let main = Agent::new(&format!("{host}-{}", short(session)));
        Self { main, subagent: subagent.map(|id| short(id).into()) }
    }

    pub fn is_subagent(&self) -> bool {
        self.subagent.is_some()
    }

    /// Its notes go by this, whatever name it is given later.
    pub fn stable_name(&self) -> Agent {
        self.names(None).0
    }

    /// Its name, and the agent under whose claims it may write: its parent, or its former self.
    pub fn names(&self, given: Option<Agent>) -> (Agent, Option<Agent>) {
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

#[derive(Clone, Debug)]
pub struct Identity {
    name: Option<Agent>,
    life: Life,
    /// Other processes may be this same agent, so a name in use gets no suffix.
    shares_name: bool,
    host: Option<HostIdentity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    /// The agent's name and claims outlive this handle.
    Passing,
    /// The agent ends with this handle.
    Live,
    /// The agent is elsewhere, and this handle only shows that it is at work.
    Remote,
}

impl Identity {
    /// An agent that lives as long as its handle. Without a name it gets a readable one.
    pub fn live(name: Option<&str>) -> Result<Self> {
        Ok(Self { life: Life::Live, ..Self::passing(name)? })
    }

    /// One call of an agent that has no lasting process. Without a name it can hold nothing.
    pub fn passing(name: Option<&str>) -> Result<Self> {
        let name = name.map(checked).transpose()?;
        Ok(Self { name, life: Life::Passing, shares_name: false, host: None })
    }

    /// One more process of an agent. The claims that it takes end with it.
    pub fn beside(name: Option<&str>) -> Result<Self> {
        Ok(Self { shares_name: true, ..Self::live(name)? })
    }

    /// An agent behind a server. It counts as at work while the handle lives, but the server's end
    /// is not its death: what it holds lasts until its deadline.
    pub fn remote(name: &str) -> Result<Self> {
        Ok(Self { shares_name: true, life: Life::Remote, ..Self::passing(Some(name))? })
    }

    /// An agent that its host identifies. Without a name, it has one made from the host's id.
    pub fn of_host(host: HostIdentity, name: Option<Agent>, live: bool) -> Self {
        let life = if live { Life::Live } else { Life::Passing };
        Self { name, life, shares_name: true, host: Some(host) }
    }
}

fn checked(name: &str) -> Result<Agent> {
    check_name("The agent name", name)?;
    let agent = Agent::new(name);
    if agent.is_reserved() {
        return Err(Refusal::argument(format!("The agent name {name:?} is reserved.")));
    }
    Ok(agent)
}

fn generated_name() -> Agent {
    let pick = |words: &[&'static str]| words[random() as usize % words.len()];
    Agent::new(&format!("{}-{}-{:03x}", pick(&QUALITIES), pick(&ANIMALS), random() % 0x1000))
}

pub struct Current {
    named: bool,
    pub(crate) caller: Caller,
    store: Option<u64>,
    shares_name: bool,
    pub host: Option<HostIdentity>,
    /// The session in which others see it at work.
    attends: Option<SessionId>,
    attendance: Option<Attendance>,
}

impl Current {
    pub fn new(identity: Identity) -> Self {
        let Identity { name, life, shares_name, host } = identity;
        let live = life == Life::Live;
        let named = name.is_some() || host.is_some();
        let (agent, parent) = match (&host, name) {
            (Some(host), name) => host.names(name),
            (None, Some(name)) => (name, None),
            (None, None) => (if live { generated_name() } else { Agent::ANONYMOUS }, None),
        };
        let attends = (life != Life::Passing).then(|| SessionId(random()));
        let caller = Caller { agent, parent, session: attends.filter(|_| live) };
        Self { named, caller, store: None, shares_name, host, attends, attendance: None }
    }

    pub fn has_joined(&self) -> bool {
        self.store.is_some()
    }

    pub fn adopt_parent(&mut self, parent: Option<Agent>) {
        self.caller.parent = self.caller.parent.take().or(parent);
    }

    pub fn is_live(&self) -> bool {
        self.caller.session.is_some()
    }

    pub fn has_given_name(&self) -> bool {
        self.named && self.host.as_ref().is_none_or(|it| it.stable_name() != self.caller.agent)
    }

    pub fn is_named(&self) -> bool {
        self.named
    }

    /// Joins `store`, unless that is done. A store other than the last one means a reset.
    pub(crate) fn join(&mut self, store: u64, backend: &Backend) -> Attempt<Vec<Notice>> {
        if self.store == Some(store) {
            return Ok(Vec::new());
        }
        let wanted = self.caller.agent.clone();
        if let Some(session) = self.attends {
            self.attend(session, backend)?;
        }
        if !self.is_live() && self.named && self.host.is_none() {
            backend.notes.put(KNOWN_AGENTS, &note_name(&wanted), b"");
        }
        let reset = self.store.replace(store).map(|_| notices::store_reset());
        let renamed =
            (self.caller.agent != wanted).then(|| notices::renamed(&wanted, &self.caller.agent));
        Ok(reset.into_iter().chain(renamed).collect())
    }

    fn attend(&mut self, session: SessionId, backend: &Backend) -> Attempt<()> {
        let wanted = self.caller.agent.clone();
        let suffixed = (2..MOST_NAMESAKES).map(|number| Agent::new(&format!("{wanted}-{number}")));
        self.attendance = None;
        for name in std::iter::once(wanted.clone()).chain(suffixed) {
            self.attendance = backend.presence.attend(&name, session, !self.shares_name)?;
            if self.attendance.is_some() {
                self.caller.agent = name;
                return Ok(());
            }
        }
        Err(Refusal::new(Reason::Busy, format!("Too many running agents are named {wanted}."))
            .into())
    }
}

pub fn note_name(agent: &Agent) -> String {
    format!("{:012x}", agent.id().0)
}

/// Whether an agent of this name has called without a lasting process.
pub fn has_called(notes: &dyn Notes, agent: &Agent) -> bool {
    notes.get(KNOWN_AGENTS, &note_name(agent)).is_some()
}

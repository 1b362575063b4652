//! One operation by one caller at one instant.

use std::collections::BTreeSet;

use crate::{Action, Agent, AgentId, Denial, Event, Guard, Key, Loaded, Notice, NoticeKind};
use crate::{SessionId, StagedFile, State, Time};

/// Who is asking.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    pub agent: Agent,
    /// A subagent may write under the claims of this agent.
    pub parent: Option<Agent>,
    /// The process whose death ends the caller's claims. Without one they last to their deadline.
    pub session: Option<SessionId>,
}

impl Caller {
    pub fn acts_for(&self, agent: &Agent) -> bool {
        self.agent == *agent || self.parent.as_ref() == Some(agent)
    }

    pub fn selves(&self) -> impl Iterator<Item = &Agent> {
        std::iter::once(&self.agent).chain(&self.parent)
    }
}

/// The inputs of one operation and, in `state` and `events`, its outputs.
#[derive(Clone, Debug)]
pub struct Transition {
    pub state: State,
    pub caller: Caller,
    pub now: Time,
    /// Sessions that are known to have ended. Any other counts as alive.
    pub dead: BTreeSet<SessionId>,
    pub loaded: Loaded,
    pub events: Vec<Event>,
    /// The caller's write may be in place, so the call can neither start over nor be refused.
    pub is_past_commit_point: bool,
    /// The caller's own, which is synced before it is answered.
    pub(crate) unsynced_swap: Option<(Key, StagedFile)>,
    #[cfg(writefence_mutants)]
    pub switched_off: Option<Guard>,
}

impl Transition {
    pub fn new(state: State, loaded: Loaded, caller: Caller, now: Time) -> Self {
        Self {
            state,
            caller,
            now,
            dead: BTreeSet::new(),
            loaded,
            events: Vec::new(),
            is_past_commit_point: false,
            unsynced_swap: None,
            #[cfg(writefence_mutants)]
            switched_off: None,
        }
    }

    /// Opens a call: ends the caller's write leases and lapsed claims, and hands over its notices.
    pub fn begin_call(&mut self) -> Vec<Notice> {
        if self.guards(Guard::CallExpiresOwnClaims) {
            let caller = self.caller.clone();
            self.expire_claims(|_, claim| caller.selves().any(|agent| claim.concerns(agent)));
        }
        self.end_own_leases();
        self.take_notices()
    }

    pub fn end_own_leases(&mut self) {
        self.state.leases.retain(|_, lease| lease.writer != self.caller.agent);
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        let me = self.caller.agent.id();
        let mut mine: Vec<_> = self.state.notices.extract_if(.., |(to, _), _| *to == me).collect();
        mine.sort_by_key(|(_, sent)| *sent);
        mine.into_iter().map(|((_, notice), _)| notice).collect()
    }

    #[cfg(writefence_mutants)]
    pub(crate) fn guards(&self, guard: Guard) -> bool {
        self.switched_off != Some(guard)
    }

    #[cfg(not(writefence_mutants))]
    pub(crate) fn guards(&self, _: Guard) -> bool {
        true
    }

    pub(crate) fn check_loaded(&self, key: &Key, fences_of: Option<AgentId>) -> Result<(), Denial> {
        let is_unknown = !self.loaded.has(key, fences_of) && self.guards(Guard::UnloadedRefuses);
        if is_unknown { Err(Denial::NotLoaded) } else { Ok(()) }
    }

    pub fn log(&mut self, action: Action, agent: &Agent, key: &Key) -> &mut Event {
        self.events.push_mut(Event::new(self.now, action, agent, key))
    }

    /// Marks the version of `key` that was just recorded.
    pub fn log_as_merge(&mut self, key: &Key) {
        let made = self.events.iter_mut().rfind(|it| it.key == *key && it.version.is_some());
        if let Some(event) = made {
            event.merged = true;
        }
    }

    pub fn tell(&mut self, agent: &Agent, key: &Key, kind: NoticeKind) {
        self.state.notices.insert((agent.id(), Notice { key: key.clone(), kind }), self.now);
    }
}

//! Who calls the queue.

use std::fmt;

use protocol::{Agent, Caller, SessionId};
use smol_str::SmolStr;

/// Stands for every process that has ended.
pub const DEAD: SessionId = SessionId(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Worker {
    Ada,
    /// A command line, so only a deadline ends its leases.
    Bo,
    /// Another process under the name of `Ada`.
    Twin,
    /// A subagent of `Ada`, in the same process.
    Subagent,
}

pub const WORKERS: [Worker; 4] = [Worker::Ada, Worker::Bo, Worker::Twin, Worker::Subagent];

impl Worker {
    pub fn agent(self) -> Agent {
        Agent(SmolStr::new_static(match self {
            Self::Ada | Self::Twin => "ada",
            Self::Bo => "bo",
            Self::Subagent => "cy",
        }))
    }

    pub fn process(self) -> Option<SessionId> {
        match self {
            Self::Ada | Self::Subagent => Some(SessionId(1)),
            Self::Twin => Some(SessionId(2)),
            Self::Bo => None,
        }
    }

    pub fn caller(self) -> Caller {
        let parent = (self == Self::Subagent).then(|| Self::Ada.agent());
        Caller { agent: self.agent(), parent, session: self.process() }
    }

    pub fn is_named_like(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Ada, Self::Twin) | (Self::Twin, Self::Ada))
    }

    pub fn speaks_for(self, other: Self) -> bool {
        self.is_named_like(other) || (self == Self::Subagent && other.is_named_like(Self::Ada))
    }
}

impl fmt::Display for Worker {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Ada => "ada",
            Self::Bo => "bo",
            Self::Twin => "ada's second process",
            Self::Subagent => "ada's subagent",
        })
    }
}

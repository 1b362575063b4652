//! The small values that the protocol counts and compares, each a type of its own.

use std::fmt;
use std::ops::Add;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub u64);
    };
}

number! {
    /// Counts the contents that one artifact has had. A file that was never seen is at 0.
    Version
}
number! {
    /// Counts the claims of a workspace that ended other than by release.
    Generation
}
number! {
    /// Milliseconds since the Unix epoch, by the store's clock.
    Time
}
number! {
    /// A length of time in milliseconds.
    Span
}
number! {
    /// One life of one process.
    SessionId
}
number! {
    /// One working copy of a workspace. The one that holds the store is 0.
    CheckoutId
}
number! {
    /// A 48-bit digest of an agent's name, short enough for a view token.
    AgentId
}
number! {
    /// The first 64 bits of a content hash, short enough for a view token. Absence is 0.
    ShortHash
}

impl Version {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl Time {
    /// In either direction, since the clock can go back.
    pub fn distance(self, other: Self) -> Span {
        Span(self.0.abs_diff(other.0))
    }

    pub fn since(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Span> for Time {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub const fn hours(hours: u64) -> Self {
        Self::seconds(hours.saturating_mul(3600))
    }
}

impl From<Duration> for Span {
    fn from(length: Duration) -> Self {
        Self(u64::try_from(length.as_millis()).unwrap_or(u64::MAX))
    }
}

impl From<SystemTime> for Time {
    fn from(at: SystemTime) -> Self {
        Self(Span::from(at.duration_since(UNIX_EPOCH).unwrap_or_default()).0)
    }
}

/// An agent, by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Agent(pub SmolStr);

impl Agent {
    /// The author of every change that did not come through writefence.
    pub const OUTSIDE: Self = Self(SmolStr::new_inline("outside"));
    /// Any caller that has no name and no lasting process.
    pub const ANONYMOUS: Self = Self(SmolStr::new_inline("anonymous"));
    /// The author of what the queue itself has to say.
    pub const BROKER: Self = Self(SmolStr::new_inline("broker"));

    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    /// Whether it is one of the names above, which no agent can have.
    pub fn is_reserved(&self) -> bool {
        [Self::OUTSIDE, Self::ANONYMOUS, Self::BROKER].contains(self)
    }

    /// The agent itself, unless it is a subagent.
    pub fn family(&self) -> Self {
        self.0.split_once('/').map_or_else(|| self.clone(), |(parent, _)| Self::new(parent))
    }

    /// Whether it is `other`, or one of its subagents.
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.strip_prefix(other.0.as_str()).is_some_and(|it| it.is_empty() || it.starts_with('/'))
    }

    /// FNV-1a, folded to 48 bits. It is part of the store format.
    pub fn id(&self) -> AgentId {
        let hash = self.0.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        });
        AgentId((hash ^ (hash >> 48)) & 0xffff_ffff_ffff)
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The BLAKE3 hash of a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(#[serde(with = "hex")] pub [u8; 32]);

/// What a path holds. Absence is a value like any other.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Content(pub Option<Hash>);

impl Content {
    pub const ABSENT: Self = Self(None);

    pub fn of(bytes: Option<&[u8]>) -> Self {
        Self(bytes.map(|bytes| Hash(blake3::hash(bytes).into())))
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn short_hash(self) -> ShortHash {
        self.0.map_or(ShortHash(0), |Hash([a, b, c, d, e, f, g, h, ..])| {
            ShortHash(u64::from_be_bytes([a, b, c, d, e, f, g, h]).max(1))
        })
    }
}

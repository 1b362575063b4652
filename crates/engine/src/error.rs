//! The three ways in which an attempt ends without an answer.

use std::{fmt, io};

use protocol::{Failure, FailureKind, Retry};

use crate::api::{Reason, Refusal};

pub type Attempt<T> = Result<T, Stop>;

pub enum Stop {
    /// It is saved like an answer, since it may have adopted an edit or ended a lapsed claim.
    Refused(Refusal),
    /// Nothing more is saved.
    Fault(Fault),
    Retry(Retry),
}

/// The store or the disk has failed. Callers get it as a [`Refusal`] with its own reason.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: String,
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Io,
    /// The store stayed locked, or cannot be reached.
    Unavailable,
    /// The store was lost on the way and saved nothing, so the call can start over.
    Interrupted,
    /// It came after the point at which a write may have landed.
    OutcomeUnknown,
}

impl Fault {
    pub fn new(kind: FaultKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), path: None }
    }

    pub fn io(doing: impl fmt::Display, error: impl Into<io::Error>) -> Self {
        Self::new(FaultKind::Io, format!("Cannot {doing}: {}.", error.into()))
    }

    pub fn damaged(cause: impl fmt::Display) -> Self {
        Self::new(FaultKind::Io, format!("The store is damaged: {cause}."))
    }

    pub fn at(self, path: &str) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    pub fn into_refusal(self) -> Refusal {
        let reason = match self.kind {
            FaultKind::Io => Reason::IoError,
            FaultKind::Unavailable | FaultKind::Interrupted => Reason::Busy,
            FaultKind::OutcomeUnknown => Reason::OutcomeUnknown,
        };
        let mut refusal = Refusal::new(reason, self.detail);
        refusal.facts.path = self.path;
        refusal
    }
}

impl Stop {
    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Fault(fault) => fault.into_refusal(),
            Self::Retry(_) => {
                Refusal::new(Reason::Busy, "Another program keeps changing the file. Try again.")
            }
        }
    }

    /// Whether it is about one file, so that a call can go on with others.
    pub fn has_path(&self) -> bool {
        match self {
            Self::Refused(refusal) => refusal.facts.path.is_some(),
            Self::Fault(fault) => fault.path.is_some(),
            Self::Retry(_) => false,
        }
    }
}

impl From<Refusal> for Stop {
    /// Reading a file or resolving a path can fail in either way.
    fn from(refusal: Refusal) -> Self {
        let kind = match refusal.reason {
            Reason::IoError => FaultKind::Io,
            Reason::OutcomeUnknown => FaultKind::OutcomeUnknown,
            _ => return Self::Refused(refusal),
        };
        Self::Fault(Fault { kind, detail: refusal.detail, path: refusal.facts.path })
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Retry> for Stop {
    fn from(retry: Retry) -> Self {
        Self::Retry(retry)
    }
}

impl Failure for Stop {
    fn kind(&self) -> FailureKind {
        match self {
            Self::Refused(refusal) => FailureKind::Refusal { is_retryable: refusal.is_retryable() },
            Self::Fault(Fault { kind: FaultKind::Interrupted, .. }) => FailureKind::LostLock,
            Self::Fault(_) => FailureKind::Fault,
            Self::Retry(retry) => FailureKind::Retry(*retry),
        }
    }
}

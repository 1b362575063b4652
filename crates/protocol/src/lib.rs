//! The rules of writefence: views, commit-CAS, claims, fences, the job queue, the verdicts for
//! hooks, and the order of the steps of a write.
//!
//! It has no I/O and no clock. A caller fills a [`State`] with the records that one operation
//! touches, opens a [`Transition`] on it and saves what changed. The engine does that with a store;
//! the model checker does it with every state that can be reached.
//!
//! A method that returns a [`Denial`] has granted nothing. It may have ended claims that had
//! already lapsed, so its state is saved all the same.

mod auto_claims;
mod claims;
mod clock;
mod copies;
mod denial;
mod event;
mod guard;
mod handoff;
mod hooks;
mod ids;
mod intents;
mod key;
mod leases;
mod loaded;
mod machine;
mod peers;
mod queue;
mod requests;
mod retention;
mod snapshots;
mod state;
mod transition;
mod view;
mod writes;

pub use auto_claims::AutoClaim;
pub use claims::{Claim, LONGEST_CLAIM, Terms};
pub use clock::{ClockReading, Jump, Uptime};
pub use copies::PendingUpdate;
pub use denial::{Denial, HandoffDenial};
pub use event::{Action, Event, Fate, Means, Notice, NoticeKind};
pub use guard::Guard;
pub use handoff::{Handoff, HandoffStatus, Offer};
pub use hooks::*;
pub use ids::{Agent, AgentId, CheckoutId, Content, Generation, Hash, SessionId, ShortHash};
pub use ids::{Span, Time, Version};
pub use intents::{DiskStatus, Intent};
pub use key::{Key, Scope};
pub use leases::{Lease, OpenWrite, ToolCallId};
pub use loaded::Loaded;
pub use machine::*;
pub use peers::{Entanglement, GitAct, GitVerdict, Kin, Separation, Ties};
pub use queue::{Bid, Job, JobDenial, JobId, JobLease, JobState, Proof, Queue, Token};
pub use requests::{Receipt, RequestKey};
pub use retention::Retention;
pub use snapshots::Snapshot;
pub use state::{Artifact, Cause, Fence, State};
pub use transition::{Caller, Transition};
pub use view::{Mesi, Shown, View};
pub use writes::{Admission, Basis, Findings, Proposal, Shape};

//! The ownership state machine. Every rule of writefence is here, once.
//!
//! It has no I/O, no clock and no file bodies. A caller fills a [`State`] with the records that
//! one operation touches, opens a [`Turn`] on it and saves what changed. The engine does that
//! with a store; the model checker does it with every state that can be reached.
//!
//! A method that returns a [`Denial`] has granted nothing. It may have ended claims that had
//! already lapsed, so its state is saved all the same.

mod claims;
mod copies;
mod denial;
mod disk;
mod event;
mod guard;
mod handoff;
mod hooks;
mod ids;
mod key;
mod leases;
mod queue;
mod requests;
mod retention;
mod snapshots;
mod state;
mod ties;
mod turn;
mod view;
mod writes;

pub use claims::{Claim, LONGEST_CLAIM, Terms};
pub use copies::Coming;
pub use denial::{Denial, HandoffDenial};
pub use disk::{Intent, Leftover, Sight};
pub use event::{Action, Event, Fate, Means, Notice, NoticeKind};
pub use guard::Guard;
pub use handoff::{Handoff, HandoffStatus, Offer};
pub use hooks::*;
pub use ids::{Agent, AgentId, CheckoutId, Content, Generation, Hash, Mark, SessionId};
pub use ids::{Span, Time, Version};
pub use key::{Key, Scope};
pub use leases::{Lease, OpenWrite, Ticket};
pub use queue::{Bid, Job, JobDenial, JobId, JobState, Proof, Queue, Taking, Token};
pub use requests::{Receipt, RequestKey};
pub use retention::Retention;
pub use snapshots::Snapshot;
pub use state::{Artifact, Cause, Fence, State};
pub use ties::Tie;
pub use turn::{Caller, Turn};
pub use view::{Mesi, Shown, View};
pub use writes::{Admission, Basis, Findings, Proposal, Shape};

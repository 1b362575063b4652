//! The rules for a host's own tools, each a function from evidence to a verdict.
//!
//! Such a tool names no base, and writes between two hooks. The engine gathers what the agent was
//! shown, who made each line, and what the call would do to those lines. `specs/hooks.md` numbers
//! the rules.

mod admission;
mod burial;
mod credit;
mod knowledge;
mod saving;

pub use admission::{Act, Evidence, Ground, Pass};
pub use burial::{Burial, Remedy};
pub use credit::{Attribution, Suspicion};
pub use knowledge::{Awareness, Effect, Knowledge, Party, Stake};
pub use saving::{Doubt, Keeping, SaveEvidence};

//! The record of each agent that has entered the room, and how long it is kept.

use protocol::{Agent, SessionId, Span, Time};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::store::{RowKey, Tag};
use crate::{Attempt, Txn};

/// A name that was made up never comes back.
const UNNAMED_LIFE: Span = Span::hours(24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub agent: Agent,
    pub status: SmolStr,
    pub cwd: SmolStr,
    pub seen: Time,
    pub session: Option<SessionId>,
    pub is_named: bool,
    pub limited_until: Option<Time>,
    /// It has been given its messages up to this one.
    pub cursor: u64,
}

impl Member {
    pub fn new(agent: Agent, seen: Time) -> Self {
        let (status, cwd, session, limited_until) = Default::default();
        Self { agent, status, cwd, seen, session, is_named: false, limited_until, cursor: 0 }
    }
}

pub fn member_row(agent: &Agent) -> RowKey {
    Tag::Member.row().number(agent.id().0)
}

pub fn member(txn: &Txn<'_>, agent: &Agent) -> Attempt<Option<Member>> {
    txn.rows().get(&member_row(agent))
}

pub fn all_members(txn: &Txn<'_>) -> Attempt<Vec<Member>> {
    let rows = txn.rows().under(&Tag::Member.row(), usize::MAX)?;
    rows.iter().map(|(_, row)| txn.rows().decode(row)).collect()
}

pub(crate) fn sweep(txn: &mut Txn<'_>) -> Attempt<()> {
    let age = txn.engine().retention().age.max(UNNAMED_LIFE);
    for member in all_members(txn)? {
        let is_running = member.session.is_some_and(|session| !txn.is_dead(session));
        if !is_running
            && txn.now().since(member.seen) >= if member.is_named { age } else { UNNAMED_LIFE }
        {
            txn.rows_mut().delete(member_row(&member.agent));
        }
    }
    Ok(())
}

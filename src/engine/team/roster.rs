//! Who is in the room, what each is doing, and how far each has read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::api::Result;
use crate::engine::rows::{RowKey, Tag};
use crate::engine::{Attempt, Engine, check_length, txn::Txn};
use crate::limits;
use crate::protocol::{Agent, SessionId, Span, Time};

/// Saving that an agent is still there costs a sync, so it is done this seldom.
const HEARTBEAT: Span = Span::seconds(15);
const SILENT_AFTER: Span = Span::seconds(900);
/// A name that was made up never comes back.
const UNNAMED_LIFE: Span = Span::hours(24);
const MEMBERS_SHOWN: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub agent: Agent,
    pub status: SmolStr,
    pub cwd: SmolStr,
    pub seen: Time,
    session: Option<SessionId>,
    is_named: bool,
    pub limited_until: Option<Time>,
    /// It has been given its messages up to this one.
    pub(super) cursor: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Idle,
    Busy,
    RateLimited,
    Stalled,
    Offline,
}

impl Member {
    fn new(agent: Agent, seen: Time) -> Self {
        let (status, cwd, session, limited_until) = Default::default();
        Self { agent, status, cwd, seen, session, is_named: false, limited_until, cursor: 0 }
    }
}

fn member_row(agent: &Agent) -> RowKey {
    Tag::Member.row().number(agent.id().0)
}

impl Engine {
    /// From now on others can address this agent, also while it is away.
    pub fn enter_room(&self, status: Option<&str>, cwd: Option<&str>) -> Result<()> {
        check_length("The status", status, limits::REMARK_CHARS)?;
        self.query(|txn| {
            txn.update_member(|member| {
                status.inspect(|&status| member.status = status.into());
                cwd.inspect(|&cwd| member.cwd = cwd.into());
            })
        })
    }

    /// The caller and those seen most recently, each with its presence and the seconds since.
    pub fn members(&self) -> Result<Vec<(Member, Presence, u64)>> {
        self.query(|txn| {
            let (mut members, now, gone) = (txn.members()?, txn.turn.now, txn.agents_gone());
            let mut heard = txn.last_heard();
            for member in &mut members {
                member.seen = member.seen.max(heard.remove(&member.agent).unwrap_or_default());
            }
            members.extend(heard.into_iter().map(|(agent, seen)| Member::new(agent, seen)));
            let me = &txn.turn.caller.agent;
            members.sort_by_key(|member| (member.agent != *me, std::cmp::Reverse(member.seen)));
            let shown = members.into_iter().take(MEMBERS_SHOWN).map(|member| {
                let (presence, seconds) =
                    (txn.presence(&member, &gone), now.since(member.seen).0 / 1000);
                let limited_until = member.limited_until.filter(|until| now < *until);
                (Member { limited_until, ..member }, presence, seconds)
            });
            Ok(shown.collect())
        })
    }
}

impl Txn<'_> {
    pub(super) fn member(&self, agent: &Agent) -> Result<Option<Member>> {
        self.rows.get(&member_row(agent))
    }

    fn members(&self) -> Result<Vec<Member>> {
        let rows = self.rows.under(&Tag::Member.row(), usize::MAX)?;
        rows.iter().map(|(_, row)| self.rows.decode(row)).collect()
    }

    /// Changes the caller's record, and notes that it is here.
    pub(super) fn update_member(&mut self, change: impl FnOnce(&mut Member)) -> Attempt<()> {
        let (agent, session, now) =
            (self.turn.caller.agent.clone(), self.turn.caller.session, self.turn.now);
        if agent == Agent::ANONYMOUS {
            return Ok(());
        }
        let before = self.member(&agent)?;
        let is_named = self.engine.has_given_name();
        let fresh = Member { is_named, ..Member::new(agent, now) };
        let mut member = before.clone().unwrap_or(fresh);
        // A command or a hook does not stand for the server, as long as that runs.
        member.session = session.or(member.session.filter(|server| !self.is_dead(*server)));
        change(&mut member);
        if before.as_ref() != Some(&member) || now.distance(member.seen) >= HEARTBEAT {
            self.rows.put(member_row(&member.agent), &Member { seen: now, ..member });
        }
        Ok(())
    }

    /// For a call that saves anyway, and so need not wait for the heartbeat.
    pub(super) fn note_presence(&mut self) -> Attempt<()> {
        let now = self.turn.now;
        self.update_member(|member| member.seen = now)
    }

    /// Hooks show that an agent is at work while it makes no call of the room.
    pub(super) fn presence_of(&mut self, agent: &Agent) -> Result<Presence> {
        let heard = self.last_heard().remove(agent).unwrap_or_default();
        let mut member = self.member(agent)?.unwrap_or_else(|| Member::new(agent.clone(), heard));
        member.seen = member.seen.max(heard);
        Ok(self.presence(&member, &self.agents_gone()))
    }

    /// Those who can be addressed, as far as they can be listed.
    pub(super) fn known_names(&self) -> Result<Vec<String>> {
        let mut names = self.agents_at_work();
        names.extend(self.members()?.into_iter().map(|member| member.agent));
        Ok(names.iter().map(Agent::to_string).collect())
    }

    /// `gone` are the agents whose host has ended their session.
    fn presence(&mut self, member: &Member, gone: &BTreeSet<Agent>) -> Presence {
        let silence = self.turn.now.since(member.seen);
        match member.status.is_empty() {
            _ if member.limited_until.is_some_and(|until| self.turn.now < until) => {
                Presence::RateLimited
            }
            _ if member.session.is_some_and(|session| self.is_dead(session)) => Presence::Offline,
            _ if gone.contains(&member.agent) => Presence::Offline,
            true if silence <= SILENT_AFTER => Presence::Idle,
            false if silence <= SILENT_AFTER => Presence::Busy,
            false if silence.0 <= 2 * SILENT_AFTER.0 => Presence::Stalled,
            _ => Presence::Offline,
        }
    }

    pub(in crate::engine) fn sweep_roster(&mut self) -> Result<()> {
        let age = self.engine.shared.retention.age.max(UNNAMED_LIFE);
        for member in self.members()? {
            let is_running = member.session.is_some_and(|session| !self.is_dead(session));
            if !is_running
                && self.turn.now.since(member.seen)
                    >= if member.is_named { age } else { UNNAMED_LIFE }
            {
                self.rows.delete(member_row(&member.agent));
            }
        }
        Ok(())
    }
}

//! Who is in the room, what each is doing, and how far each has read.

use std::collections::BTreeSet;

use engine::api::Result;
use engine::roster::{Member, all_members, member, member_row};
use engine::validate::check_length;
use engine::{Attempt, Txn, activity, limits};
use protocol::{Agent, Span};
use serde::Serialize;

use crate::room::Room;

/// Saving that an agent is still there costs a sync, so it is done this seldom.
const HEARTBEAT: Span = Span::seconds(15);
const SILENT_AFTER: Span = Span::seconds(900);
const MEMBERS_SHOWN: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Idle,
    Busy,
    RateLimited,
    Stalled,
    Offline,
}

impl Room<'_> {
    /// From now on others can address this agent, also while it is away.
    pub fn enter_room(&self, status: Option<&str>, cwd: Option<&str>) -> Result<()> {
        check_length("The status", status, limits::REMARK_CHARS)?;
        self.0.query(|txn| {
            update_member(txn, |member| {
                status.inspect(|&status| member.status = status.into());
                cwd.inspect(|&cwd| member.cwd = cwd.into());
            })
        })
    }

    /// The caller and those seen most recently, each with its presence and the seconds since.
    pub fn members(&self) -> Result<Vec<(Member, Presence, u64)>> {
        self.0.query(|txn| {
            let (mut members, now, gone) =
                (all_members(txn)?, txn.now(), activity::agents_gone(txn));
            let mut heard = activity::last_heard(txn);
            for member in &mut members {
                member.seen = member.seen.max(heard.remove(&member.agent).unwrap_or_default());
            }
            members.extend(heard.into_iter().map(|(agent, seen)| Member::new(agent, seen)));
            let me = txn.me();
            members.sort_by_key(|member| (member.agent != *me, std::cmp::Reverse(member.seen)));
            let shown = members.into_iter().take(MEMBERS_SHOWN).map(|member| {
                let (presence, seconds) =
                    (presence(txn, &member, &gone), now.since(member.seen).0 / 1000);
                let limited_until = member.limited_until.filter(|until| now < *until);
                (Member { limited_until, ..member }, presence, seconds)
            });
            Ok(shown.collect())
        })
    }
}

/// Changes the caller's record, and notes that it is here.
pub fn update_member(txn: &mut Txn<'_>, change: impl FnOnce(&mut Member)) -> Attempt<()> {
    let (agent, session, now) = (txn.me().clone(), txn.protocol().caller.session, txn.now());
    if agent == Agent::ANONYMOUS {
        return Ok(());
    }
    let before = member(txn, &agent)?;
    let is_named = txn.engine().has_given_name();
    let fresh = Member { is_named, ..Member::new(agent, now) };
    let mut member = before.clone().unwrap_or(fresh);
    // A command or a hook does not stand for the server, as long as that runs.
    member.session = session.or(member.session.filter(|server| !txn.is_dead(*server)));
    change(&mut member);
    if before.as_ref() != Some(&member) || now.distance(member.seen) >= HEARTBEAT {
        txn.rows_mut().put(member_row(&member.agent), &Member { seen: now, ..member });
    }
    Ok(())
}

/// For a call that saves anyway, and so need not wait for the heartbeat.
pub fn note_presence(txn: &mut Txn<'_>) -> Attempt<()> {
    let now = txn.now();
    update_member(txn, |member| member.seen = now)
}

/// Hooks show that an agent is at work while it makes no call of the room.
pub fn presence_of(txn: &mut Txn<'_>, agent: &Agent) -> Attempt<Presence> {
    let heard = activity::last_heard(txn).remove(agent).unwrap_or_default();
    let mut member = member(txn, agent)?.unwrap_or_else(|| Member::new(agent.clone(), heard));
    member.seen = member.seen.max(heard);
    Ok(presence(txn, &member, &activity::agents_gone(txn)))
}

/// Those who can be addressed, as far as they can be listed.
pub fn known_names(txn: &Txn<'_>) -> Attempt<Vec<String>> {
    let mut names = activity::agents_at_work(txn);
    names.extend(all_members(txn)?.into_iter().map(|member| member.agent));
    Ok(names.iter().map(Agent::to_string).collect())
}

/// `gone` are the agents whose host has ended their session.
fn presence(txn: &mut Txn<'_>, member: &Member, gone: &BTreeSet<Agent>) -> Presence {
    let silence = txn.now().since(member.seen);
    match member.status.is_empty() {
        _ if member.limited_until.is_some_and(|until| txn.now() < until) => Presence::RateLimited,
        _ if member.session.is_some_and(|session| txn.is_dead(session)) => Presence::Offline,
        _ if gone.contains(&member.agent) => Presence::Offline,
        true if silence <= SILENT_AFTER => Presence::Idle,
        false if silence <= SILENT_AFTER => Presence::Busy,
        false if silence.0 <= 2 * SILENT_AFTER.0 => Presence::Stalled,
        _ => Presence::Offline,
    }
}

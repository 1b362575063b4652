//! Hand-off packets: a summary and a state that one agent leaves and exactly one takes up.
//!
//! The packet's paths are on offer to the packet itself, so they are never free in between.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::documents::namespace;
use super::jobs::{ANYONE, List, new_token};
use super::log::{Channel, Cursor, Entry, Keep};
use super::{check_size, check_text, not_found};
use crate::api::Result;
use crate::engine::{Attempt, Engine, check_name, txn::Txn};
use crate::engine::{checkouts::each_path_once, rows::Tag};
use crate::limits;
use crate::protocol::{Agent, Caller, Denial, JobId, JobState, Key, Offer, Queue, Terms};

const EARLIER_SHOWN: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Packet {
    pub summary: String,
    pub state: Value,
    paths: Vec<Key>,
}

pub struct Resumed {
    pub entry: Entry<Packet>,
    /// The caller had resumed it before.
    pub is_repeat: bool,
    pub claimed: Vec<String>,
    /// Paths that someone else claimed once their offer ran out, or that the caller has given up.
    pub not_claimed: Vec<String>,
    /// The other packets that the caller has resumed, newest first.
    pub earlier: Vec<u64>,
}

fn keeper(id: u64) -> Agent {
    Agent::new(&format!("handoff #{id}"))
}

fn offer_to(to: Agent, summary: &str) -> Offer {
    let note = summary.chars().take(limits::REMARK_CHARS).collect();
    Offer { to, note: Some(note), length: limits::DEFAULT_CLAIM.into(), ends_on_write: false }
}

impl Engine {
    /// `to` need not have been here yet.
    pub fn hand_off(
        &self,
        space: Option<&str>,
        summary: &str,
        state: &Value,
        to: Option<&str>,
        paths: &[PathBuf],
    ) -> Result<u64> {
        let space = namespace(space)?;
        check_text("The summary", summary)?;
        check_size("The state", state, limits::DOCUMENT_BYTES)?;
        let to = to.filter(|to| *to != ANYONE);
        to.map_or(Ok(()), |to| check_name("The successor's name", to))?;
        let paths = if paths.is_empty() { Vec::new() } else { self.scopes(paths)? };
        let packet = Packet { summary: summary.into(), state: state.clone(), paths };
        self.transact(|txn| {
            txn.check_room_for_job()?;
            if !packet.paths.is_empty() {
                txn.check_can_hold()?;
                packet.paths.iter().try_for_each(|key| txn.check_not_given_away(key))?;
                let keeper = keeper(txn.meta.last_entry + 1);
                let offered = txn.turn.offer(&packet.paths, &offer_to(keeper.clone(), summary));
                offered.map_err(|(key, denial)| txn.denied(&key, denial))?;
                txn.drop_mail_to(&keeper);
            }
            let id = txn.append(&[Channel::of(&["packets", space])], Keep::Usual, &packet)?.id;
            txn.add_job(id, Queue::Packets(space.into()), to.map(Agent::new))?;
            Ok(id)
        })
    }

    /// Without `id`: the oldest that waits for the caller, or else the last that it resumed.
    pub fn resume(&self, space: Option<&str>, id: Option<u64>) -> Result<Resumed> {
        let queue = Queue::Packets(namespace(space)?.into());
        self.team(|txn| {
            txn.check_can_hold()?;
            let mut earlier = txn.resumed_before(&queue)?;
            let chosen = match id {
                Some(id) => Some(JobId(id)),
                None => txn.first_ready(&queue)?.or(earlier.first().copied().map(JobId)),
            };
            let id = chosen.ok_or_else(|| not_found("No hand-off waits for you.".into()))?;
            if txn.job(id)?.is_none_or(|job| job.queue != queue) {
                return Err(
                    not_found(format!("There is no hand-off {} in this namespace.", id.0)).into()
                );
            }
            let is_repeat = txn.step_job(id, &format!("hand-off {}", id.0), |turn| {
                // The giver can take it back, as when the successor's name was misspelt.
                let job = turn.state.jobs.get(&id).filter(|job| job.state == JobState::Pending);
                if job.is_some_and(|job| job.sender == turn.caller.agent) {
                    turn.readdress(id, None)?;
                }
                turn.consume(id, new_token())
            })?;
            let entry: Entry<Packet> = txn.entry(id.0)?;
            // All offers move first, since one path may lie inside another.
            entry.body.paths.iter().try_for_each(|key| txn.turn_offer(key, &entry))?;
            let (mut claimed, mut not_claimed) = (Vec::new(), Vec::new());
            for key in &entry.body.paths {
                let list =
                    if txn.take_over(key, is_repeat) { &mut claimed } else { &mut not_claimed };
                list.push(key.path.to_string());
            }
            let [claimed, not_claimed] =
                [claimed, not_claimed].map(|paths| each_path_once(paths, String::clone));
            earlier.retain(|other| *other != id.0);
            Ok(Resumed { entry, is_repeat, claimed, not_claimed, earlier })
        })
    }
}

impl Txn<'_> {
    /// A new offer would replace the caller's earlier one, and leave that packet without its path.
    fn check_not_given_away(&mut self, key: &Key) -> Attempt<()> {
        self.load_tree(key)?;
        let me = &self.turn.caller.agent;
        match self.turn.holder(key) {
            Some((scope, claim)) if claim.holder != *me && claim.parties().any(|it| it == me) => {
                Err(self.denied(key, Denial::HandedOff(scope.clone(), Box::new(claim.clone()))))
            }
            _ => Ok(()),
        }
    }

    fn resumed_before(&mut self, queue: &Queue) -> Result<Vec<u64>> {
        let mine = [List::For(&self.turn.caller.agent.0).of(queue)];
        let mut resumed = Vec::new();
        for id in self.ids(Tag::JobByList, &mine, Cursor::NEWEST, EARLIER_SHOWN)? {
            let job = self.listed_job(JobId(id))?;
            resumed.extend((job.state == JobState::Succeeded).then_some((job.changed, id)));
        }
        resumed.sort_unstable();
        Ok(resumed.into_iter().rev().map(|(_, id)| id).collect())
    }

    /// If `key` is still reserved for the packet, it is then on offer to the caller.
    fn turn_offer(&mut self, key: &Key, packet: &Entry<Packet>) -> Attempt<()> {
        self.load_tree(key)?;
        let (keys, keeper, me) = ([key.clone()], keeper(packet.id), self.turn.caller.clone());
        self.turn.settle(|scope, _| scope.overlaps(key));
        if self.turn.state.claims.get(key).is_some_and(|claim| claim.holder == keeper) {
            // The giver turns its offer to the taker, or takes it back if that is itself.
            self.turn.caller = Caller { agent: packet.author.clone(), parent: None, session: None };
            _ = match packet.author == me.agent {
                true => self.turn.withdraw(&keys),
                false => self.turn.offer(&keys, &offer_to(me.agent.clone(), &packet.body.summary)),
            };
            self.turn.caller = me;
            self.drop_mail_to(&keeper);
            self.drop_mail_to(&self.turn.caller.agent.clone());
        }
        Ok(())
    }

    /// Says whether the caller holds `key` now. A repeat takes again only a claim that has lapsed,
    /// and none that was released or passed on.
    fn take_over(&mut self, key: &Key, is_repeat: bool) -> bool {
        if is_repeat && self.turn.lapsed_claim(key).is_none_or(|(scope, _)| scope != *key) {
            return self.turn.holder(key).is_some_and(|it| it.1.holder == self.turn.caller.agent);
        }
        let terms = Terms { purpose: None, length: limits::DEFAULT_CLAIM.into(), tie: None };
        self.turn.claim(std::slice::from_ref(key), &terms).is_ok()
    }

    /// Notices of an offer that nobody has to answer.
    fn drop_mail_to(&mut self, agent: &Agent) {
        use crate::protocol::NoticeKind::{HandoffMoved, Offered};
        self.turn.state.mail.retain(|(to, notice), _| {
            *to != agent.id() || !matches!(notice.kind, Offered { .. } | HandoffMoved { .. })
        });
    }
}

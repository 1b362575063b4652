//! Hand-off packets: a summary and a state that one agent leaves and exactly one takes up.
//!
//! The packet's paths are on offer to the packet itself, so they are never free in between.

use std::collections::BTreeSet;
use std::path::PathBuf;

use engine::api::Result;
use engine::log::{self, Cursor, Entry, Keep, Page};
use engine::ops::claims::{self, each_path_once};
use engine::store::{ANYONE, Channel, List, Tag};
use engine::validate::check_name;
use engine::{Attempt, Engine, Txn, explain, limits, ops};
use protocol::{Agent, Caller, Denial, JobId, JobState, Key, Offer, Queue, Terms, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::documents::namespace;
use crate::jobs::{self, new_token};
use crate::run;
use crate::validate::{check_size, check_text, not_found};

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

/// A packet that can be resumed.
pub struct Open {
    pub id: u64,
    pub at: Time,
    pub from: Agent,
    pub to: Option<Agent>,
    /// Who resumed it, and has since ended.
    pub left_by: Option<Agent>,
    /// Its start.
    pub summary: String,
}

fn is_orphan(txn: &mut Txn<'_>, id: JobId) -> Attempt<bool> {
    let job = jobs::listed_job(txn, id)?;
    let session = job.job_lease.as_ref().and_then(|it| it.session).filter(|it| txn.is_dead(*it));
    txn.protocol_mut().dead.extend(session);
    Ok(txn.protocol().is_orphan(&job))
}

fn keeper(id: u64) -> Agent {
    Agent::new(&format!("handoff #{id}"))
}

fn offer_to(to: Agent, summary: &str) -> Offer {
    let note = summary.chars().take(limits::REMARK_CHARS).collect();
    Offer { to, note: Some(note), length: limits::DEFAULT_CLAIM.into(), ends_on_write: false }
}

pub struct Packets<'e>(pub &'e Engine);

impl Packets<'_> {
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
        let paths = if paths.is_empty() { Vec::new() } else { ops::scopes(self.0, paths)? };
        let packet = Packet { summary: summary.into(), state: state.clone(), paths };
        self.0.transact(|txn| {
            jobs::check_room_for_job(txn)?;
            if !packet.paths.is_empty() {
                claims::check_can_hold(txn)?;
                packet.paths.iter().try_for_each(|key| check_not_given_away(txn, key))?;
                let keeper = keeper(txn.meta().last_entry + 1);
                let offered =
                    txn.protocol_mut().offer(&packet.paths, &offer_to(keeper.clone(), summary));
                offered.map_err(|(key, denial)| explain::denied(txn, &key, denial))?;
                drop_notices_to(txn, &keeper);
            }
            let id =
                log::append(txn, &[Channel::of(&["packets", space])], Keep::Usual, &packet)?.id;
            jobs::add_job(txn, id, Queue::Packets(space.into()), to.map(Agent::new))?;
            Ok(id)
        })
    }

    /// Newest first: all that wait, and of the latest those whose taker has ended.
    pub fn open(
        &self,
        space: Option<&str>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Page<Open>> {
        let (queue, cursor) = (
            Queue::Packets(namespace(space)?.into()),
            before.map_or(Cursor::NEWEST, Cursor::Before),
        );
        self.0.query(|txn| {
            let mut ids = BTreeSet::from_iter(log::ids(
                txn,
                Tag::JobByList,
                &[List::Unfinished.of(&queue)],
                cursor,
                limit + 1,
            )?);
            for id in
                log::ids(txn, Tag::JobByList, &[List::All.of(&queue)], cursor, limits::PAGE_ITEMS)?
            {
                ids.extend(is_orphan(txn, JobId(id))?.then_some(id));
            }
            let mut items = Vec::new();
            for id in ids.iter().rev().take(limit) {
                let (job, entry) =
                    (jobs::listed_job(txn, JobId(*id))?, log::entry::<Packet>(txn, *id)?);
                let summary = entry.body.summary.chars().take(limits::REMARK_CHARS).collect();
                let left_by = job.job_lease.map(|it| it.taker);
                items.push(Open {
                    id: *id,
                    at: entry.at,
                    from: entry.author,
                    to: job.to,
                    left_by,
                    summary,
                });
            }
            Ok(Page { more: items.len() < ids.len(), items })
        })
    }

    /// Without `id`: the oldest that waits for the caller, or else the last that it resumed.
    pub fn resume(&self, space: Option<&str>, id: Option<u64>) -> Result<Resumed> {
        let queue = Queue::Packets(namespace(space)?.into());
        run::query(self.0, |txn| {
            claims::check_can_hold(txn)?;
            let mut earlier = resumed_before(txn, &queue)?;
            let chosen = match id {
                Some(id) => Some(JobId(id)),
                None => jobs::first_ready(txn, &queue)?.or(earlier.first().copied().map(JobId)),
            };
            let id = chosen.ok_or_else(|| not_found("No hand-off waits for you.".into()))?;
            if jobs::job(txn, id)?.is_none_or(|job| job.queue != queue) {
                return Err(
                    not_found(format!("There is no hand-off {} in this namespace.", id.0)).into()
                );
            }
            is_orphan(txn, id)?;
            let is_repeat = jobs::step_job(txn, id, &format!("hand-off {}", id.0), |protocol| {
                let taker = protocol.state.jobs.get(&id).and_then(|job| job.job_lease.as_ref());
                if taker.is_some_and(|it| it.taker != protocol.caller.agent) {
                    _ = protocol.reopen(id);
                }
                // The giver can take it back, as when the successor's name was misspelt.
                let job = protocol.state.jobs.get(&id).filter(|job| job.state == JobState::Pending);
                if job.is_some_and(|job| job.sender == protocol.caller.agent) {
                    protocol.readdress(id, None)?;
                }
                protocol.consume(id, new_token())
            })?;
            let entry: Entry<Packet> = log::entry(txn, id.0)?;
            // All offers move first, since one path may lie inside another.
            entry.body.paths.iter().try_for_each(|key| turn_offer(txn, key, &entry))?;
            let (mut claimed, mut not_claimed) = (Vec::new(), Vec::new());
            for key in &entry.body.paths {
                let list =
                    if take_over(txn, key, is_repeat) { &mut claimed } else { &mut not_claimed };
                list.push(key.path.to_string());
            }
            let [claimed, not_claimed] =
                [claimed, not_claimed].map(|paths| each_path_once(paths, String::clone));
            earlier.retain(|other| *other != id.0);
            Ok(Resumed { entry, is_repeat, claimed, not_claimed, earlier })
        })
    }
}

/// A new offer would replace the caller's earlier one, and leave that packet without its path.
fn check_not_given_away(txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
    txn.load_tree(key)?;
    let me = txn.me();
    match txn.protocol().holder(key) {
        Some((scope, claim)) if claim.holder != *me && claim.parties().any(|it| it == me) => Err(
            explain::denied(txn, key, Denial::HandedOff(scope.clone(), Box::new(claim.clone()))),
        ),
        _ => Ok(()),
    }
}

fn resumed_before(txn: &mut Txn<'_>, queue: &Queue) -> Attempt<Vec<u64>> {
    let mine = [List::For(&txn.me().0).of(queue)];
    let mut resumed = Vec::new();
    for id in log::ids(txn, Tag::JobByList, &mine, Cursor::NEWEST, EARLIER_SHOWN)? {
        let job = jobs::listed_job(txn, JobId(id))?;
        resumed.extend((job.state == JobState::Succeeded).then_some((job.changed, id)));
    }
    resumed.sort_unstable();
    Ok(resumed.into_iter().rev().map(|(_, id)| id).collect())
}

/// If `key` is still reserved for the packet, it is then on offer to the caller.
fn turn_offer(txn: &mut Txn<'_>, key: &Key, packet: &Entry<Packet>) -> Attempt<()> {
    txn.load_tree(key)?;
    let (keys, keeper, me) = ([key.clone()], keeper(packet.id), txn.protocol().caller.clone());
    txn.protocol_mut().expire_claims(|scope, _| scope.overlaps(key));
    if txn.state().claims.get(key).is_some_and(|claim| claim.holder == keeper) {
        // The giver turns its offer to the taker, or takes it back if that is itself.
        txn.protocol_mut().caller =
            Caller { agent: packet.author.clone(), parent: None, session: None };
        _ = match packet.author == me.agent {
            true => txn.protocol_mut().withdraw(&keys),
            false => {
                txn.protocol_mut().offer(&keys, &offer_to(me.agent.clone(), &packet.body.summary))
            }
        };
        txn.protocol_mut().caller = me;
        drop_notices_to(txn, &keeper);
        drop_notices_to(txn, &txn.me().clone());
    }
    Ok(())
}

/// Says whether the caller holds `key` now. A repeat takes again only a claim that has lapsed,
/// and none that was released or passed on.
fn take_over(txn: &mut Txn<'_>, key: &Key, is_repeat: bool) -> bool {
    if is_repeat && txn.protocol().lapsed_claim(key).is_none_or(|(scope, _)| scope != *key) {
        return txn.protocol().holder(key).is_some_and(|it| it.1.holder == *txn.me());
    }
    let terms = Terms { purpose: None, length: limits::DEFAULT_CLAIM.into(), auto: None };
    txn.protocol_mut().claim(std::slice::from_ref(key), &terms).is_ok()
}

/// Notices of an offer that nobody has to answer.
fn drop_notices_to(txn: &mut Txn<'_>, agent: &Agent) {
    use protocol::NoticeKind::{HandoffMoved, Offered};
    txn.protocol_mut().state.notices.retain(|(to, notice), _| {
        *to != agent.id() || !matches!(notice.kind, Offered { .. } | HandoffMoved { .. })
    });
}

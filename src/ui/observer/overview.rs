//! The workspace as it is now. Times are absolute, so it stays the same while nothing happens.

use std::collections::{BTreeMap, BTreeSet};

use engine::api::{AgentStatus, Result};
use engine::ops::claims::each_path_once;
use engine::ops::{agents, status};
use engine::store::{ARTIFACTS, CLAIMS, FENCES, Tag, Tally};
use engine::{Attempt, Txn, activity, lock};
use protocol::{Agent, Key, Span, Time};
use serde::Serialize;
use smol_str::SmolStr;

use super::Observer;
use super::timeline::brief;

const FILES_SHOWN: usize = 50;
const CLAIMS_SHOWN: usize = 200;

#[derive(Default, Serialize)]
pub struct Overview {
    #[serde(skip)]
    pub now: Option<Time>,
    /// Another one means that the store was reset.
    store: String,
    next_event: u64,
    last_entry: u64,
    tally: Tally,
    agents: Vec<AgentStatus>,
    claims: Vec<Grant>,
    more_claims: usize,
    files: Vec<File>,
    more_files: usize,
}

#[derive(Serialize)]
struct Grant {
    path: SmolStr,
    holder: Agent,
    purpose: Option<String>,
    offered_by: Option<Agent>,
    deadline: Time,
    length: Span,
}

#[derive(Serialize)]
struct File {
    path: SmolStr,
    exists: bool,
    shared: bool,
    version: u64,
    author: Agent,
    at: Option<Time>,
    states: BTreeMap<String, String>,
}

impl Observer {
    /// The files are those that changed last, among the ones with `find` in their path.
    pub fn overview(&self, find: &str) -> Result<Overview> {
        let Some(engine) = self.engine() else { return Ok(Overview::default()) };
        let mut watchlist = lock(&self.watchlist);
        watchlist.catch_up(engine)?;
        let mut keys = watchlist.by_recency(find);
        let more_files = keys.split_off(keys.len().min(FILES_SHOWN)).len();
        watchlist.notice_edits(engine, &keys)?;
        drop(watchlist);
        engine.query(|txn| {
            let mut claims = grants(txn)?;
            engine::events::complete_history(txn)?;
            let more_claims = claims.split_off(claims.len().min(CLAIMS_SHOWN)).len();
            Ok(Overview {
                now: Some(txn.now()),
                store: format!("{:x}", txn.meta().id),
                next_event: txn.meta().next_event,
                last_entry: txn.meta().last_entry,
                tally: txn.meta().tally,
                agents: agents::described(txn)?,
                files: files(txn, &keys)?,
                claims,
                more_claims,
                more_files,
            })
        })
    }
}

fn grants(txn: &mut Txn<'_>) -> Attempt<Vec<Grant>> {
    txn.load_under(&CLAIMS, &Tag::Claim.row())?;
    // An offer that has run out is its giver's claim again.
    txn.protocol_mut().expire_claims(|_, claim| claim.is_offer());
    let claims = txn.state().claims.iter();
    let live = claims.filter(|(key, it)| txn.is_here(key) && txn.protocol().lapse(it).is_none());
    let grants = live.map(|(key, claim)| Grant {
        path: key.path.clone(),
        holder: claim.holder.clone(),
        purpose: claim.terms.purpose.as_deref().map(brief),
        offered_by: claim.parties().nth(1).cloned(),
        deadline: claim.deadline,
        length: claim.terms.length,
    });
    Ok(each_path_once(grants, |grant| format!("{} {}", grant.holder, grant.path)))
}

/// Each agent's fences are loaded at once: by path, they would be a query for each folder.
fn files(txn: &mut Txn<'_>, keys: &[Key]) -> Attempt<Vec<File>> {
    let (gone, mut fenced, mut files) = (activity::agents_gone(txn), BTreeSet::new(), Vec::new());
    for key in keys {
        txn.load(&ARTIFACTS, key)?;
        let views = status::last_views(txn, key, &gone);
        for agent in views.keys().map(Agent::id).filter(|agent| fenced.insert(*agent)) {
            txn.load_under(&FENCES, &Tag::Fence.row().number(agent.0))?;
        }
        let artifact = txn.state().artifact(key);
        files.push(File {
            path: key.path.clone(),
            exists: artifact.content.exists(),
            shared: key.is_shared(),
            version: artifact.version.0,
            author: artifact.author.clone(),
            at: txn.history().revision(key, artifact.version)?.map(|revision| revision.at),
            states: status::states(txn, key, &views),
        });
    }
    Ok(files)
}

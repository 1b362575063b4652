//! Who is here, who holds what, and which files are known.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use protocol::{Agent, CheckoutId, Key, Scope, View};

use super::claims;
use crate::api::{FileStatus, Result, Status};
use crate::store::{ARTIFACTS, CLAIMS, ENDED_HANDOFFS, SNAPSHOTS, Tag};
use crate::traits::Order;
use crate::{Attempt, Engine, Txn, activity, explain, files, word};

type LastViews = BTreeMap<Agent, Option<View>>;

/// For a person, who may be in the wrong folder or have mistyped the store. So that is named, and
/// none is made.
pub fn status_with_store(engine: &Engine, paths: &[PathBuf]) -> Result<Status> {
    let store = engine.store_name();
    if engine.has_store() {
        return Ok(Status { store: store.map(Into::into), ..status(engine, paths)? });
    }
    let unrecorded = |key: Key| FileStatus {
        exists: engine.backend().disk.stat(&key.path).is_some(),
        shared: key.is_shared(),
        path: key.path.into(),
        version: 0,
        states: BTreeMap::new(),
        handoff: None,
    };
    let files = paths
        .iter()
        .map(|path| Ok(unrecorded(engine.key_in(CheckoutId(0), &engine.resolve(path)?))));
    Ok(Status {
        me: engine.name(),
        agents: Vec::new(),
        activity: Vec::new(),
        claims: Vec::new(),
        shared: engine.shared_paths().patterns().into(),
        files: files.collect::<Result<_>>()?,
        checkpoints: Vec::new(),
        store: store.map(|store| format!("{store}, which no agent has used yet")),
    })
}

/// Without `paths`, every claim and no file.
pub fn status(engine: &Engine, paths: &[PathBuf]) -> Result<Status> {
    let keys = if paths.is_empty() { Vec::new() } else { engine.keys(paths)? };
    engine.query(|txn| {
        files::need_recovery(txn)?;
        if keys.is_empty() {
            txn.load_under(&CLAIMS, &Tag::Claim.row())?;
            txn.load_under(&SNAPSHOTS, &Tag::Snapshot.row())?;
        }
        let scopes: Vec<Key> =
            keys.iter().flat_map(|key| engine.with_shared_twin(key.clone())).collect();
        scopes.iter().try_for_each(|key| txn.load_tree(key))?;
        let files = keys.iter().map(|key| file_status(txn, key)).collect::<Attempt<_>>()?;
        // An offer that has run out is its giver's claim again.
        txn.protocol_mut().expire_claims(|_, claim| claim.is_offer());
        let agents = activity::at_work_anywhere(txn).iter().map(Agent::to_string).collect();
        let activity = super::agents::described(txn)?;
        let (protocol, state) = (txn.protocol(), txn.state());
        let asked = |scope: &Key| {
            txn.is_here(scope) && (keys.is_empty() || scopes.iter().any(|key| key.overlaps(scope)))
        };
        let claims = state
            .claims
            .iter()
            .filter(|(key, claim)| asked(key) && protocol.lapse(claim).is_none());
        let checkpoints =
            state.snapshots.iter().filter(|(_, snapshot)| snapshot.deadline.is_none());
        Ok(Status {
            me: protocol.caller.agent.to_string(),
            agents,
            activity,
            claims: claims::held_once(txn, claims),
            shared: engine.shared_paths().patterns().into(),
            files,
            checkpoints: checkpoints.map(|(name, _)| name.to_string()).collect(),
            store: None,
        })
    })
}

/// Up to `limit` recorded files that the caller may read, in order of path, starting after `after`.
pub fn known_files(engine: &Engine, after: Option<&str>, limit: usize) -> Result<Vec<FileStatus>> {
    let (mut files, mut after) = (Vec::new(), after.map(String::from));
    while files.len() < limit {
        let page = recorded_files(engine, after.as_deref(), limit - files.len())?;
        let is_last = files.len() + page.len() < limit;
        after = page.last().map(|it| it.path.clone());
        let may_read = |it: &FileStatus| engine.check_access(&it.path, crate::Access::Read).is_ok();
        files.extend(page.into_iter().filter(may_read));
        if is_last {
            break;
        }
    }
    Ok(files)
}

fn recorded_files(engine: &Engine, after: Option<&str>, limit: usize) -> Result<Vec<FileStatus>> {
    engine.query(|txn| {
        let mut keys = Vec::new();
        for scope in [Scope::Checkout(txn.checkout()), Scope::Shared] {
            let all = Tag::Artifact.row().scope(scope);
            let from =
                after.map_or(all.clone(), |path| all.clone().bytes(path.as_bytes()).bytes(&[0]));
            for (_, row) in txn.rows().scan(&from, &all.end(), Order::Ascending, limit)? {
                keys.push(txn.rows().decode::<(Key, serde::de::IgnoredAny)>(&row)?.0);
            }
        }
        keys.sort_by(|one, other| one.path.cmp(&other.path));
        keys.dedup_by(|one, other| one.path == other.path);
        let mut files = Vec::new();
        for key in keys.iter().take(limit).map(|key| txn.key_of(&key.path)).collect::<Vec<_>>() {
            txn.load(&ARTIFACTS, &key)?;
            txn.load(&CLAIMS, &key)?;
            txn.load(&ENDED_HANDOFFS, &key)?;
            files.push(recorded(txn, &key, BTreeMap::new()));
        }
        Ok(files)
    })
}

/// The names of the agents that are running, and the caller's own first.
pub fn agents(engine: &Engine) -> Result<Vec<String>> {
    let me = engine.join()?;
    let others = engine.query(|txn| Ok(activity::agents_at_work(txn)))?;
    let others = others.iter().map(Agent::to_string);
    Ok(std::iter::once(me.clone()).chain(others.filter(|name| *name != me)).collect())
}

fn file_status(txn: &mut Txn<'_>, key: &Key) -> Attempt<FileStatus> {
    files::refresh_if_file(txn, key)?;
    let views = last_views(txn, key, &activity::agents_gone(txn));
    views.keys().try_for_each(|agent| txn.load_fences(agent.id(), key))?;
    Ok(recorded(txn, key, states(txn, key, &views)))
}

/// Of each agent that has a standing towards `key`.
pub fn last_views(txn: &mut Txn<'_>, key: &Key, gone: &BTreeSet<Agent>) -> LastViews {
    let mut views = LastViews::new();
    views.extend(txn.protocol().holder(key).map(|(_, claim)| (claim.holder.clone(), None)));
    views.extend(txn.protocol().lease(key).map(|lease| (lease.writer.clone(), None)));
    for seen in txn.views().of_everyone(key) {
        if !seen.session.is_some_and(|session| txn.is_dead(session)) && !gone.contains(&seen.agent)
        {
            views.insert(seen.agent, seen.last);
        }
    }
    views
}

/// Their MESI states. The file's record, claims and fences have been loaded.
pub fn states(txn: &Txn<'_>, key: &Key, views: &LastViews) -> BTreeMap<String, String> {
    let state = |(agent, view): (&Agent, &Option<View>)| {
        (agent.to_string(), word(txn.protocol().mesi(agent, key, view.as_ref())))
    };
    views.iter().map(state).collect()
}

fn recorded(txn: &Txn<'_>, key: &Key, states: BTreeMap<String, String>) -> FileStatus {
    let artifact = txn.state().artifact(key);
    FileStatus {
        path: key.path.to_string(),
        exists: artifact.content.exists(),
        shared: key.is_shared(),
        version: artifact.version.0,
        states,
        handoff: explain::handoff(txn, key),
    }
}

//! Taking, dropping and restoring snapshots.

use std::path::PathBuf;
use std::time::Duration;

use protocol::{Basis, Content, Key, Shape, Snapshot, as_bytes};
use smol_str::SmolStr;

use super::claims::checked_ttl;
use super::targets::{Target, Views};
use crate::api::{self, Change, Pinned, Reason, Refusal, Result};
use crate::store::{SNAPSHOTS, Tag};
use crate::validate::check_name;
use crate::{Attempt, Engine, Txn, explain, files, limits, random, views};

/// How many paths a refusal spells out in its sentence.
const PATHS_NAMED: usize = 20;

/// With a name it is a checkpoint, and has no deadline.
pub fn snapshot(
    engine: &Engine,
    paths: &[PathBuf],
    name: Option<&str>,
    ttl: Duration,
) -> Result<api::Snapshot> {
    name.map_or(Ok(()), |name| check_name("The checkpoint name", name))?;
    let (keys, length) = (engine.keys(paths)?, checked_ttl(ttl)?);
    let length = name.is_none().then_some(length);
    let name: SmolStr = name.map_or_else(|| format!("s{:012x}", random() >> 16).into(), Into::into);
    engine.transact(|txn| {
        files::for_all(txn, &keys, |txn, key| files::refresh(txn, key).map(drop))?;
        txn.load(&SNAPSHOTS, &name)?;
        make_room_for_snapshot(txn)?;
        let taken = txn.protocol_mut().take_snapshot(&name, &keys, length);
        Ok(shown(txn, &name, taken.map_err(|denial| explain::denied(txn, &Key::root(), denial))?))
    })
}

pub fn drop_snapshot(engine: &Engine, name: &str) -> Result<api::Snapshot> {
    let name = SmolStr::from(name);
    engine.transact(|txn| {
        txn.load(&SNAPSHOTS, &name)?;
        let dropped =
            txn.protocol_mut().drop_snapshot(&name).map_err(|_| explain::snapshot_expired())?;
        Ok(shown(txn, &name, dropped))
    })
}

fn make_room_for_snapshot(txn: &mut Txn<'_>) -> Attempt<()> {
    let rows = txn.rows().under(&Tag::Snapshot.row(), limits::LIVE_SNAPSHOTS)?;
    if rows.len() == limits::LIVE_SNAPSHOTS {
        txn.load_rows(&SNAPSHOTS, &rows)?;
        txn.protocol_mut().sweep();
        if txn.state().snapshots.len() >= limits::LIVE_SNAPSHOTS {
            return Err(Refusal::too_large(
                "One more snapshot",
                limits::LIVE_SNAPSHOTS,
                "live snapshots",
            )
            .into());
        }
    }
    Ok(())
}

fn shown(txn: &Txn<'_>, name: &str, snapshot: Snapshot) -> api::Snapshot {
    let pinned = snapshot.cut.into_iter();
    api::Snapshot {
        snapshot: name.into(),
        cut: pinned
            .map(|(key, version)| Pinned { path: key.path.into(), version: version.0 })
            .collect(),
        expires_in_seconds: snapshot.deadline.map(|end| end.since(txn.now()).0.div_ceil(1000)),
    }
}

/// The changes that put a snapshot back. Each file that differs needs a current view.
pub fn restore_targets(txn: &mut Txn<'_>, name: &str, views: &Views) -> Attempt<Vec<Target>> {
    let name = SmolStr::from(name);
    txn.load(&SNAPSHOTS, &name)?;
    let cut = txn.protocol().snapshot(&name).map_err(|_| explain::snapshot_expired())?.cut.clone();
    let (mut targets, mut unread, mut any_stale) = (Vec::new(), Vec::new(), false);
    for (key, version) in cut {
        files::refresh(txn, &key)?;
        let pinned = Content::of(as_bytes(&txn.history().old_version(&key, version)?));
        let current = txn.state().artifact(&key).content;
        if pinned == current {
            continue;
        }
        let token = views.iter().find(|(viewed, _)| *viewed == key).map(|(_, token)| token);
        let view = token.map(|token| views::decode(txn, &key, token)).transpose()?;
        if txn
            .protocol()
            .check_base(&key, &view.map_or(Basis::None, Basis::View), Shape::Whole)
            .is_err()
        {
            any_stale |= view.is_some();
            unread.push(key.path.to_string());
        }
        let change = Change::restore(key.path.as_str(), version.0).based_on(token.cloned());
        targets.push(Target { key, renamed_to: None, change });
    }
    if unread.is_empty() { Ok(targets) } else { Err(needs_views(unread, any_stale).into()) }
}

fn needs_views(paths: Vec<String>, any_stale: bool) -> Refusal {
    let more = paths.len().saturating_sub(PATHS_NAMED);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    let named = paths[..paths.len().min(PATHS_NAMED)].join(", ");
    let detail = format!("The restore needs a current view of {named}{more}. Read them first.");
    let mut refusal =
        Refusal::new(if any_stale { Reason::StaleView } else { Reason::UnreadFile }, detail);
    refusal.facts.path = paths.first().cloned();
    refusal.facts.needs_views = paths;
    refusal
}

//! Taking, dropping and restoring snapshots.

use std::path::PathBuf;
use std::time::Duration;

use smol_str::SmolStr;

use super::slice::SNAPSHOTS;
use super::write::{Target, Views};
use super::{Attempt, Engine, check_name, claims::checked_ttl, explain, rows::Tag, txn::Txn};
use crate::api::{self, Change, Pinned, Reason, Refusal, Result};
use crate::limits;
use crate::protocol::{Content, Key, Snapshot};

/// How many paths a refusal spells out in its sentence.
const PATHS_NAMED: usize = 20;

impl Engine {
    /// With a name it is a checkpoint, and has no deadline.
    pub fn snapshot(
        &self,
        paths: &[PathBuf],
        name: Option<&str>,
        ttl: Duration,
    ) -> Result<api::Snapshot> {
        name.map_or(Ok(()), |name| check_name("The checkpoint name", name))?;
        let (keys, length) = (self.keys(paths)?, checked_ttl(ttl)?);
        let length = name.is_none().then_some(length);
        let name: SmolStr =
            name.map_or_else(|| format!("s{:012x}", crate::random() >> 16).into(), Into::into);
        self.transact(|txn| {
            txn.for_all(&keys, |txn, key| txn.look(key).map(drop))?;
            txn.load(&SNAPSHOTS, &name)?;
            txn.make_room_for_snapshot()?;
            let taken = txn.turn.take_snapshot(&name, &keys, length);
            Ok(txn.shown(&name, taken.map_err(|denial| txn.denied(&Key::root(), denial))?))
        })
    }

    pub fn drop_snapshot(&self, name: &str) -> Result<api::Snapshot> {
        let name = SmolStr::from(name);
        self.transact(|txn| {
            txn.load(&SNAPSHOTS, &name)?;
            let dropped = txn.turn.drop_snapshot(&name).map_err(|_| explain::snapshot_expired())?;
            Ok(txn.shown(&name, dropped))
        })
    }
}

impl Txn<'_> {
    fn make_room_for_snapshot(&mut self) -> Result<()> {
        let rows = self.rows.under(&Tag::Snapshot.row(), limits::LIVE_SNAPSHOTS)?;
        if rows.len() == limits::LIVE_SNAPSHOTS {
            self.load_rows(&SNAPSHOTS, &rows)?;
            self.turn.sweep();
            if self.turn.state.snapshots.len() >= limits::LIVE_SNAPSHOTS {
                return Err(Refusal::too_large(
                    "One more snapshot",
                    limits::LIVE_SNAPSHOTS,
                    "live snapshots",
                ));
            }
        }
        Ok(())
    }

    fn shown(&self, name: &str, snapshot: Snapshot) -> api::Snapshot {
        let pinned = snapshot.cut.into_iter();
        api::Snapshot {
            snapshot: name.into(),
            cut: pinned
                .map(|(key, version)| Pinned { path: key.path.into(), version: version.0 })
                .collect(),
            expires_in_seconds: snapshot
                .deadline
                .map(|end| end.since(self.turn.now).0.div_ceil(1000)),
        }
    }

    /// The changes that put a snapshot back. Each file that differs needs a current view.
    pub(super) fn restore_targets(&mut self, name: &str, views: &Views) -> Attempt<Vec<Target>> {
        let name = SmolStr::from(name);
        self.load(&SNAPSHOTS, &name)?;
        let cut = self.turn.snapshot(&name).map_err(|_| explain::snapshot_expired())?.cut.clone();
        let (mut targets, mut unread, mut any_stale) = (Vec::new(), Vec::new(), false);
        for (key, version) in cut {
            self.look(&key)?;
            let pinned = Content::of(super::revisions::slice(&self.old_version(&key, version)?));
            let current = self.turn.state.artifact(&key).content;
            if pinned == current {
                continue;
            }
            let token = views.iter().find(|(viewed, _)| *viewed == key).map(|(_, token)| token);
            let view = token.map(|token| self.view(&key, token)).transpose()?;
            if !view.map_or(!current.exists(), |view| self.turn.is_current(&key, &view)) {
                any_stale |= view.is_some();
                unread.push(key.path.to_string());
            }
            let change = Change::restore(key.path.as_str(), version.0).based_on(token.cloned());
            targets.push(Target { key, renamed_to: None, change });
        }
        if unread.is_empty() { Ok(targets) } else { Err(needs_views(unread, any_stale).into()) }
    }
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

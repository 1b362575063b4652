//! Which files are worth showing, and noticing when something outside changes one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use engine::api::Result;
use engine::store::Tag;
use engine::{Attempt, Engine, Txn};
use protocol::{Key, Scope, Span, Time};
use serde::de::IgnoredAny;

const FILES_WATCHED: usize = 2000;
/// How far back the history is read to find the files that are in use.
const EVENTS_READ: usize = 1000;
/// A look can take the lock for a sync. The rest wait for the next round.
const CHECKS_PER_ROUND: usize = 20;
/// An editor's save passes through states that are nobody's version, such as a missing file.
const QUIET: Span = Span(200);

#[derive(Default)]
pub struct Watchlist {
    store: u64,
    next_event: u64,
    files: BTreeMap<Key, Watched>,
}

#[derive(Default)]
struct Watched {
    /// The id of the newest event that changed it or was refused on it, if that is a recent one.
    last_event: u64,
    /// Its stat, and since when it has been seen to have that.
    stat: Option<(u64, Time)>,
    has_moved: bool,
    was_examined: bool,
}

impl Watchlist {
    /// Takes in the files of the events that have come since the last time.
    pub fn catch_up(&mut self, engine: &Engine) -> Result<()> {
        let (store, next_event, known, events) = engine.query(|txn| {
            let is_new = txn.meta().id != self.store;
            let known = if is_new { recorded_keys(txn)? } else { Vec::new() };
            let first = txn.meta().next_event.saturating_sub(EVENTS_READ as u64);
            let ids = first.max(if is_new { 0 } else { self.next_event })..u64::MAX;
            let mut events = engine::events::list(txn, None, ids, EVENTS_READ, |_| true)?;
            events.retain(|(_, it)| {
                txn.is_file_here(&it.key) && (it.version.is_some() || it.stopped)
            });
            Ok((txn.meta().id, txn.meta().next_event, known, events))
        })?;
        if store != self.store {
            self.files = known.into_iter().map(|key| (key, Watched::default())).collect();
        }
        (self.store, self.next_event) = (store, next_event);
        for (id, event) in events.into_iter().rev() {
            self.files.entry(event.key).or_default().last_event = id;
        }
        if self.files.len() > FILES_WATCHED {
            for key in self.by_recency("").split_off(FILES_WATCHED) {
                self.files.remove(&key);
            }
        }
        Ok(())
    }

    /// Those whose path has `part` in it, in whichever case.
    pub fn by_recency(&self, part: &str) -> Vec<Key> {
        let part = part.to_lowercase();
        let mut files: Vec<_> =
            self.files.iter().filter(|(key, _)| key.path.to_lowercase().contains(&part)).collect();
        files.sort_by_key(|(_, watched)| Reverse(watched.last_event));
        files.into_iter().map(|(key, _)| key.clone()).collect()
    }

    /// Records outside edits, as the next agent to touch the file would. Of those that came before
    /// the watch began, it looks only for the ones in `shown`.
    pub fn notice_edits(&mut self, engine: &Engine, shown: &[Key]) -> Result<()> {
        let (now, mut looks) = (engine.query(|txn| Ok(txn.now()))?, 0);
        for (key, watched) in &mut self.files {
            let stat = engine.backend().disk.stat(&key.path).map_or(0, |stat| stat.digest);
            let (known, since) = watched.stat.get_or_insert((stat, now));
            if *known != stat {
                (*known, *since, watched.has_moved) = (stat, now, true);
            }
            let is_due = watched.has_moved || (!watched.was_examined && shown.contains(key));
            if is_due && now.distance(*since) >= QUIET && looks < CHECKS_PER_ROUND {
                let is_done = look(engine, key);
                (watched.has_moved, watched.was_examined) = (!is_done, true);
                looks += usize::from(is_done);
            }
        }
        Ok(())
    }
}

/// False if it has to be tried again.
fn look(engine: &Engine, key: &Key) -> bool {
    let looked = engine.query(|txn| {
        // Recorded now, an agent's work would go down as an outside edit.
        if hooks::handler::awaits_hook(txn, key) {
            return Ok(false);
        }
        engine::files::refresh_if_file(txn, key).map(|()| true)
    });
    // A file that cannot be read says why to whoever asks for it.
    looked.unwrap_or_else(|refusal| !refusal.is_retryable())
}

fn recorded_keys(txn: &Txn<'_>) -> Attempt<Vec<Key>> {
    let mut keys = Vec::new();
    for scope in [Scope::Shared, Scope::Checkout(txn.checkout())] {
        for (_, row) in txn.rows().under(&Tag::Artifact.row().scope(scope), FILES_WATCHED)? {
            keys.push(txn.rows().decode::<(Key, IgnoredAny)>(&row)?.0);
        }
    }
    keys.retain(|key| *key == txn.key_of(&key.path));
    Ok(keys)
}

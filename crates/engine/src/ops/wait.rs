//! Waiting for a change. A waiter listens first and checks second, so no wake-up is lost.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use protocol::{Content, Found, Key, ShortHash, as_bytes};

use super::{read, targets};
use crate::api::{Cancel, File, Reason, Refusal, Result, View};
use crate::traits::Place;
use crate::validate::check_count;
use crate::{Engine, files, limits, views};

pub fn check_wait(wait: Duration) -> Result<()> {
    if wait > limits::LONGEST_WAIT {
        return Err(Refusal::too_large("The wait", limits::LONGEST_WAIT.as_secs(), "seconds"));
    }
    Ok(())
}

/// The files that no longer hold what `views` name, as soon as there is one.
pub fn wait(
    engine: &Engine,
    views: &[(PathBuf, View)],
    timeout: Duration,
    cancel: &Cancel,
) -> Result<Vec<File>> {
    check_count("views", views.len())?;
    check_wait(timeout)?;
    let views = targets::resolve_views(engine, views)?;
    let paths: Vec<&str> = views.iter().map(|(key, _)| key.path.as_str()).collect();
    let changed = wait_until(engine, &paths, timeout, cancel, || {
        let changed = engine.query(|txn| {
            txn.budget_mut().reserve_headings(views.iter().map(|(key, _)| key));
            let mut changed = Vec::new();
            for (key, token) in &views {
                changed.extend(read::read_changes(txn, key, views::decode(txn, key, token)?)?);
            }
            Ok(changed)
        });
        match changed {
            Err(refusal) if refusal.reason == Reason::Busy => Ok(None),
            changed => Ok(Some(changed?).filter(|changed| !changed.is_empty())),
        }
    })?;
    Ok(changed.unwrap_or_default())
}

/// Calls `changed` with the index of each path whose bytes change, until cancelled. It counts
/// as no read. `ready` is called once changes will be seen.
pub fn follow(
    engine: &Engine,
    paths: &[PathBuf],
    cancel: &Cancel,
    ready: impl FnOnce(),
    mut changed: impl FnMut(usize),
) -> Result<()> {
    check_count("paths", paths.len())?;
    let paths: Vec<String> =
        paths.iter().map(|path| engine.resolve(Path::new(path))).collect::<Result<_>>()?;
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let hash = |path: &&str| -> Option<ShortHash> {
        let found = engine.backend().disk.read(Place::File(path)).ok()?;
        Some(Content::of(as_bytes(&Found::bytes_of(&found))).short_hash())
    };
    let mut hashes: Vec<Option<ShortHash>> = paths.iter().map(hash).collect();
    ready();
    let forever = wait_until::<()>(engine, &paths, Duration::MAX, cancel, || {
        for path in paths.iter().filter(|path| engine.shared_paths().cover(path)) {
            _ = engine.deferring_notices().query(|txn| files::refresh(txn, &Key::shared(path)));
        }
        for (index, now) in paths.iter().map(hash).enumerate() {
            if std::mem::replace(&mut hashes[index], now) != now {
                changed(index);
            }
        }
        Ok(None)
    });
    forever.map(drop)
}

/// `None` at the timeout or at cancellation.
pub fn wait_until<T>(
    engine: &Engine,
    paths: &[&str],
    timeout: Duration,
    cancel: &Cancel,
    mut check: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let start = Instant::now();
    let mut listener = engine.backend().watch.listen(paths, cancel);
    while !cancel.is_cancelled() {
        if let Some(found) = check()? {
            return Ok(Some(found));
        }
        match timeout.checked_sub(start.elapsed()) {
            Some(left) => listener.sleep(left),
            None => break,
        }
    }
    Ok(None)
}

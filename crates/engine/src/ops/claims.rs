//! Claims and hand-offs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protocol::{Action, Agent, Key, LONGEST_CLAIM, Offer, Span, Terms, Time, Transition};
use smol_str::SmolStr;

use super::wait::{self, check_wait};
use crate::api::{Claim, Handoff, Held, Reason, Refusal, Result, Step, Transfer};
use crate::store::{CLAIMS, FENCES, Tag};
use crate::validate::{check_count, check_length};
use crate::{Attempt, Engine, Txn, activity, explain, files, limits};

pub fn claim(engine: &Engine, request: &Claim) -> Result<Vec<Held>> {
    check_length("The purpose", request.purpose.as_deref(), limits::NOTE_CHARS)?;
    check_wait(request.wait)?;
    let spelled = scopes(engine, &request.paths)?;
    spelled.iter().for_each(|key| engine.backend().disk.keep_spelling(&key.path));
    let keys = scopes(engine, &request.paths)?;
    let purpose = request.purpose.as_deref().map(SmolStr::from);
    let terms = Terms { purpose, length: checked_ttl(request.ttl)?, auto: None };
    let claim = || {
        engine.transact(|txn| {
            txn.refusal_mut().action = Some(Action::ClaimRefused);
            grant(txn, &keys, &terms)
        })
    };
    if request.wait.is_zero() {
        return claim();
    }
    let is_blocked =
        |refusal: &Refusal| refusal.is_retryable() || refusal.reason == Reason::HandedOff;
    let granted = wait::wait_until(engine, &[], request.wait, &request.cancel, || {
        let tried = engine.query(|txn| {
            txn.refusal_mut().action = None;
            grant(txn, &keys, &terms)
        });
        tried
            .map(Some)
            .or_else(|refusal| if is_blocked(&refusal) { Ok(None) } else { Err(refusal) })
    })?;
    match granted {
        Some(granted) => Ok(granted),
        None if request.cancel.is_cancelled() => {
            Err(Refusal::new(Reason::Busy, "The wait was cancelled."))
        }
        None => claim(),
    }
}

/// Without `paths`, all. With `force`, whoever holds them.
pub fn release(engine: &Engine, paths: Option<&[PathBuf]>, force: bool) -> Result<Vec<String>> {
    let keys = match paths {
        Some([]) => return Ok(Vec::new()),
        paths => paths.map(|paths| scopes(engine, paths)).transpose()?,
    };
    engine.transact(|txn| {
        match &keys {
            Some(keys) => keys.iter().try_for_each(|key| txn.load_tree(key))?,
            None if force => txn.load_under(&CLAIMS, &Tag::Claim.row())?,
            None => txn.load_own_claims()?,
        }
        let released = if force {
            txn.protocol_mut().force_release(keys.as_deref())
        } else {
            check_can_hold(txn)?;
            txn.load_under(&FENCES, &Tag::Fence.row().number(txn.me().id().0))?;
            txn.protocol_mut().release(keys.as_deref())
        };
        Ok(each_path_once(released.into_iter().map(|key| key.path.into()), String::clone))
    })
}

/// Ends the one claim that an operator was shown, and no other that has come since.
pub fn force_release_grant(
    engine: &Engine,
    path: &str,
    holder: &str,
    deadline: Time,
) -> Result<()> {
    engine.transact(|txn| {
        txn.load_under(&CLAIMS, &Tag::Claim.row())?;
        let shown = txn.state().claims.iter().filter(|(key, claim)| {
            let is_same = claim.holder.0 == holder && claim.deadline == deadline;
            is_same && key.path == path && txn.is_here(key) && txn.protocol().lapse(claim).is_none()
        });
        let keys: Vec<Key> = shown.map(|(key, _)| key.clone()).collect();
        if keys.is_empty() {
            let detail = "That claim has ended or was renewed since it was shown.";
            return Err(Refusal::new(Reason::WrongState, detail).into());
        }
        keys.iter().for_each(|key| txn.protocol_mut().force_release_one(key));
        Ok(())
    })
}

pub fn holder_of(engine: &Engine, path: &Path) -> Result<Option<Held>> {
    let key = engine.key(path)?;
    engine.query(|txn| {
        txn.load_path(&key)?;
        Ok(txn.protocol().holder(&key).map(|(scope, claim)| explain::held(txn, scope, claim)))
    })
}

/// Other agents' claims that overlap `paths`, each once.
pub fn claims_in_the_way(engine: &Engine, paths: &[PathBuf]) -> Result<Vec<Held>> {
    let keys = scopes(engine, paths)?;
    engine.query(|txn| {
        keys.iter().try_for_each(|key| txn.load_tree(key))?;
        let claims = txn.state().claims.iter().filter(|(scope, claim)| {
            let is_live = claim.holder != *txn.me() && txn.protocol().lapse(claim).is_none();
            is_live && keys.iter().any(|key| key.overlaps(scope))
        });
        Ok(held_once(txn, claims.take(limits::PAGE_ITEMS)))
    })
}

/// Those of `paths` that no claim of the caller's own covers, automatic ones aside.
pub fn not_held(engine: &Engine, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let keys = scopes(engine, paths)?;
    engine.query(|txn| {
        keys.iter().try_for_each(|key| txn.load_path(key))?;
        let is_own = |claim: &protocol::Claim| {
            txn.protocol().caller.acts_for(&claim.holder)
                && claim.terms.auto.is_none()
                && !claim.is_offer()
        };
        let free =
            keys.iter().filter(|key| !txn.protocol().holder(key).is_some_and(|it| is_own(it.1)));
        Ok(each_path_once(free, |key| key.path.to_string())
            .iter()
            .map(|key| key.path.as_str().into())
            .collect())
    })
}

/// Renews the claims on exactly these paths that this process still has.
pub fn renew(engine: &Engine, paths: &[PathBuf]) -> Result<()> {
    for_each_claim(engine, paths, Transition::renew)
}

/// Ends them, and leaves the caller's other claims below them.
pub fn release_exactly(engine: &Engine, paths: &[PathBuf]) -> Result<()> {
    for_each_claim(engine, paths, Transition::release_exactly)
}

fn for_each_claim(
    engine: &Engine,
    paths: &[PathBuf],
    rule: fn(&mut Transition, &Key),
) -> Result<()> {
    let keys = if paths.is_empty() { Vec::new() } else { scopes(engine, paths)? };
    engine.transact(|txn| {
        keys.iter().try_for_each(|key| txn.load_tree(key).map(|()| rule(txn.protocol_mut(), key)))
    })
}

pub fn transfer(engine: &Engine, request: &Transfer) -> Result<Vec<Handoff>> {
    check_length("The note", request.note.as_deref(), limits::NOTE_CHARS)?;
    let (keys, length) = (scopes(engine, &request.paths)?, checked_ttl(request.ttl)?);
    engine.transact(|txn| {
        check_can_hold(txn)?;
        for key in &keys {
            txn.load_tree(key)?;
            files::refresh_if_file(txn, key)?;
        }
        let moved = match &request.step {
            Step::Offer(to) => {
                let (to, note) = (successor(txn, to)?, request.note.as_deref().map(SmolStr::from));
                txn.protocol_mut()
                    .offer(&keys, &Offer { to, note, length, ends_on_write: request.ends_on_write })
            }
            Step::Accept => txn.protocol_mut().accept(&keys),
            Step::Decline => txn.protocol_mut().decline(&keys),
            Step::Withdraw => txn.protocol_mut().withdraw(&keys),
        };
        moved.map_err(|(key, denial)| explain::denied(txn, &key, denial))?;
        Ok(each_path_once(keys.iter().filter_map(|key| explain::handoff(txn, key)), |it| {
            it.path.clone()
        }))
    })
}

/// `dir`, `dir/` and `dir/**` are all the folder.
pub fn scopes(engine: &Engine, paths: &[PathBuf]) -> Result<Vec<Key>> {
    check_count("paths", paths.len())?;
    let folders = paths.iter().map(|path| match path.parent().filter(|_| path.ends_with("**")) {
        Some(folder) if folder.as_os_str().is_empty() => Path::new(Key::ROOT_PATH),
        folder => folder.unwrap_or(path),
    });
    let keys = engine.keys(&folders.collect::<Vec<_>>())?;
    match keys.iter().find(|key| key.path.contains('*')) {
        Some(Key { path, .. }) => {
            let detail = format!("{path} is a pattern. Name files, or a folder as dir or dir/**.");
            Err(Refusal::new(Reason::InvalidPath, detail).at(path))
        }
        None => Ok(keys.into_iter().flat_map(|key| engine.with_shared_twin(key)).collect()),
    }
}

pub fn checked_ttl(ttl: Duration) -> Result<Span> {
    match Span::from(ttl) {
        Span(0) => Err(Refusal::argument("ttl_seconds must be more than 0.")),
        length if length > LONGEST_CLAIM => {
            Err(Refusal::too_large("ttl_seconds", LONGEST_CLAIM.0 / 1000, "seconds"))
        }
        length => Ok(length),
    }
}

pub fn grant(txn: &mut Txn<'_>, keys: &[Key], terms: &Terms) -> Attempt<Vec<Held>> {
    check_can_hold(txn)?;
    keys.iter().try_for_each(|key| txn.load_tree(key))?;
    txn.protocol_mut()
        .claim(keys, terms)
        .map_err(|(key, denial)| explain::denied(txn, &key, denial))?;
    txn.need_lock()?;
    let claims = keys.iter().filter_map(|key| txn.state().claims.get_key_value(key));
    Ok(held_once(txn, claims))
}

pub fn held_once<'k>(
    txn: &Txn<'_>,
    claims: impl Iterator<Item = (&'k Key, &'k protocol::Claim)>,
) -> Vec<Held> {
    let held = claims.map(|(key, claim)| explain::held(txn, key, claim));
    each_path_once(held, |held| format!("{} {}", held.holder.held_by, held.path))
}

/// A misspelt name would reserve the paths for nobody.
fn successor(txn: &Txn<'_>, name: &str) -> Attempt<Agent> {
    check_length("The successor's name", Some(name), limits::RECIPIENT_CHARS)?;
    let agent = Agent::new(name);
    if activity::is_known(txn, &agent) {
        return Ok(agent);
    }
    Err(Refusal::argument(format!("No agent is named {name:?}. status lists those that run."))
        .into())
}

pub fn check_can_hold(txn: &Txn<'_>) -> Attempt<()> {
    if *txn.me() == Agent::ANONYMOUS {
        return Err(Refusal::argument(
            "This needs a name: give --agent NAME, or set WRITEFENCE_AGENT. Over HTTP, \
             a token of serve --tokens gives one.",
        )
        .into());
    }
    Ok(())
}

/// A folder and its shared twin are one path to the caller.
pub fn each_path_once<T>(
    items: impl IntoIterator<Item = T>,
    path: impl Fn(&T) -> String,
) -> Vec<T> {
    let mut listed = BTreeSet::new();
    items.into_iter().filter(|item| listed.insert(path(item))).collect()
}

//! From one requested change to the bytes that a file is to hold. Nothing is written here.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use merge::{Flaw, Problem, Rewrite};
use protocol::{Action, Admission, Basis, Bytes, Denial, FileWrite, Findings, Found, Key};
use protocol::{Content, Proposal, Shape, Shown, Version, as_bytes};

use super::read::{missing, not_text};
use super::reverts::{self, Reverted, text_hash};
use crate::api::{Base, Body, Change, Publish, Reason, Refusal, Result};
use crate::explain::{self, AS_BASE};
use crate::{Attempt, Txn, limits, views};

/// A caller that has to read again anyway is shown a diff only as a hint.
const SHORT_DIFF_CHARS: usize = 2000;

/// A change that the protocol has admitted.
pub struct Plan {
    pub write: FileWrite,
    /// What the caller knows of the result, if it is given a view.
    pub knows: Option<Shown>,
    /// The older base that it was merged from.
    pub merged_from: Option<(Version, Bytes)>,
}

/// What the bytes turned out to be.
#[derive(Clone, Default)]
struct Composed {
    bytes: Bytes,
    clash: Option<String>,
    flaw: Option<Flaw>,
}

/// Each file's last result, with the base and the content that it is of. A call's later attempts
/// have the lock, and should not spend it on the same merge.
#[derive(Default)]
pub struct Compositions(RefCell<BTreeMap<Key, (Inputs, Composed)>>);

type Inputs = (Option<Version>, Content);

pub fn plan(
    txn: &mut Txn<'_>,
    key: &Key,
    change: &Change,
    write: &Publish,
    compositions: &Compositions,
) -> Attempt<Plan> {
    let found = views::refresh(txn, key)?;
    let current = Found::bytes_of(&found);
    let proposal = Proposal {
        key: key.clone(),
        basis: basis(txn, key, &change.base)?,
        shape: shape(&change.body, &change.base, &current),
        merge: change.merge && !matches!(change.body, Body::RenameTo(_) | Body::Restore(_)),
        overwrite: write.overwrite,
    };
    let merged_from = match txn.protocol_mut().admit(&proposal) {
        Ok(Admission::Direct) => None,
        Ok(Admission::Merge(view)) => {
            match txn.history().bytes_with_hash(key, view.version, view.hash)? {
                Some(base) => Some((view.version, base)),
                None => {
                    let stale = explain::refusal(txn, key, Denial::Stale);
                    return Err(refuse(txn, &proposal, change, stale, &current)?.into());
                }
            }
        }
        Err(denial) => {
            explain::wait_for_lease(txn, &denial)?;
            let refusal = explain::refusal(txn, key, denial);
            return Err(refuse(txn, &proposal, change, refusal, &current)?.into());
        }
    };
    let base = merged_from.as_ref().map_or(&current, |(_, base)| base);
    let inputs =
        (merged_from.as_ref().map(|(version, _)| *version), txn.state().artifact(key).content);
    // What is restored comes from the store, which may have changed.
    let is_repeatable = !matches!(change.body, Body::Restore(_));
    let composed = match compositions.0.borrow_mut().remove(key) {
        Some((known, composed)) if known == inputs => composed,
        _ => compose(txn, key, &change.body, base, &current)?,
    };
    if is_repeatable {
        compositions.0.borrow_mut().insert(key.clone(), (inputs, composed.clone()));
    }
    let reverted = match (&change.body, &merged_from) {
        _ if write.computed || write.overwrite => None,
        // A merge would hide that the text undoes something in its own base.
        (Body::Text(_) | Body::Bytes(_), Some((_, base))) => {
            let unmerged = compose(txn, key, &change.body, base, base)?;
            reverts::reverted(txn, &proposal, change, base, &unmerged.bytes)?
        }
        _ => reverts::reverted(txn, &proposal, change, &current, &composed.bytes)?,
    };
    judge(txn, &proposal, change, &composed, reverted, &current)?;
    let (action, note, mode) = match change.body {
        Body::Edits(_) => (Action::Edit, None, None),
        Body::Delete => (Action::Delete, None, None),
        Body::RenameTo(_) => (Action::Rename, None, None),
        Body::Restore(version) => {
            let mode =
                txn.history().revision(key, Version(version))?.and_then(|old| old.last_mode());
            (Action::Restore, Some(format!("version {version}")), mode)
        }
        Body::Text(_) | Body::Bytes(_) => (Action::Commit, None, None),
    };
    let note = write.note.clone().or(note).map(Into::into);
    let write = FileWrite {
        mode,
        action,
        note,
        ..FileWrite::new(key, txn.state().artifact(key), found, composed.bytes)
    };
    Ok(Plan { write, knows: knows(&change.body, &proposal.basis), merged_from })
}

/// The second half of a rename: `target` is created with what `source` holds.
pub fn plan_target(txn: &mut Txn<'_>, target: &Key, source: &mut Plan) -> Attempt<Plan> {
    let from = source.write.key.clone();
    let Some(moved) = source.write.old.clone() else { return Err(missing(&from).into()) };
    let found = views::refresh(txn, target)?;
    let (basis, shape) = (Basis::None, Shape::Whole);
    let proposal = Proposal { key: target.clone(), basis, shape, merge: false, overwrite: false };
    if let Err(denial) = txn.protocol_mut().admit(&proposal) {
        txn.refusal_mut().stops_overwrite = true;
        return Err(explain::denied(txn, target, denial));
    }
    let note = source.write.note.clone().unwrap_or_else(|| format!("from {}", from.path).into());
    source.write.note.get_or_insert_with(|| format!("to {}", target.path).into());
    let write = FileWrite {
        mode: Some(moved.mode),
        like: from,
        action: Action::Rename,
        note: Some(note),
        ..FileWrite::new(target, txn.state().artifact(target), found, Some(moved.bytes))
    };
    Ok(Plan { write, knows: source.knows.replace(Shown::Whole), merged_from: None })
}

pub fn basis(txn: &mut Txn<'_>, key: &Key, base: &Base) -> Attempt<Basis> {
    let last = txn.views_mut().of(key).last;
    Ok(match base {
        Base::None => Basis::None,
        Base::Unguarded => Basis::Any,
        Base::Remembered => last.map_or(Basis::None, Basis::View),
        Base::View(token) => {
            let view = views::decode(txn, key, token)?;
            txn.load_fences(view.reader, key)?;
            Basis::View(view)
        }
        Base::Version(number) => {
            check_number(txn, key, Version(*number))?;
            let read_at = last.map_or(txn.state().floor, |last| last.generation);
            Basis::Numbered(Version(*number), read_at)
        }
    })
}

/// After a reset, a bare version number counts only if this store gave it to the caller.
pub fn check_number(txn: &mut Txn<'_>, key: &Key, version: Version) -> Attempt<()> {
    let given = txn.views_mut().of(key).last.is_some_and(|last| last.version >= version);
    if txn.meta().is_successor && !given && version != Version(0) {
        let mut refusal = explain::refusal(txn, key, Denial::Stale);
        refusal.detail = format!(
            "That version of {} is not one that you read from this store. Read it again.",
            key.path
        );
        return Err(refusal.into());
    }
    Ok(())
}

fn compose(
    txn: &Txn<'_>,
    key: &Key,
    body: &Body,
    base: &Bytes,
    current: &Bytes,
) -> Attempt<Composed> {
    let rewrite = match body {
        Body::Text(text) => Rewrite::Text(text),
        Body::Bytes(bytes) => Rewrite::Bytes(bytes),
        Body::Edits(edits) => Rewrite::Edits(edits),
        Body::Restore(version) => {
            let bytes = txn.history().old_version(key, Version(*version))?;
            return Ok(Composed { bytes, ..Composed::default() });
        }
        Body::Delete | Body::RenameTo(_) if base.is_none() && current.is_none() => {
            return Err(missing(key).into());
        }
        Body::Delete | Body::RenameTo(_) => {
            let clash = (base != current).then(|| "a change and a delete never merge".into());
            return Ok(Composed { clash, ..Composed::default() });
        }
    };
    match merge::compose(&key.path, as_bytes(base), as_bytes(current), rewrite) {
        Ok(draft) if draft.bytes.len() > limits::FILE_BYTES => {
            Err(Refusal::too_large(&key.path, limits::FILE_BYTES, "bytes").at(&key.path).into())
        }
        Ok(draft) => {
            Ok(Composed { bytes: Some(Arc::new(draft.bytes)), clash: None, flaw: draft.flaw })
        }
        Err(problem) => Ok(refusal_of(key, problem, &[as_bytes(current), as_bytes(base)])
            .map(|clash| Composed { clash: Some(clash), ..Composed::default() })?),
    }
}

fn judge(
    txn: &mut Txn<'_>,
    proposal: &Proposal,
    change: &Change,
    composed: &Composed,
    reverted: Option<Reverted>,
    current: &Bytes,
) -> Attempt<()> {
    let findings = Findings {
        clashes: composed.clash.is_some(),
        reverts_peer: reverted.is_some(),
        flawed: composed.flaw.is_some(),
    };
    let Err(denial) = txn.protocol().judge(proposal, findings) else { return Ok(()) };
    let mut refusal = explain::refusal(txn, &proposal.key, denial);
    match (refusal.reason, &composed.clash, reverted, &composed.flaw) {
        (Reason::MergeConflict, Some(clash), ..) => {
            refusal.detail = format!("{}: {clash}.", refusal.detail.trim_end_matches('.'));
        }
        (Reason::RevertsPeer, _, Some(reverted), _) => {
            reverts::explain_revert(txn, &mut refusal, &reverted);
        }
        (Reason::InvalidContent, .., Some(flaw)) => {
            refusal = flawed(&proposal.key, flaw, "Mend it, or set overwrite to write it anyway.");
        }
        _ => {}
    }
    Err(refuse(txn, proposal, change, refusal, current)?.into())
}

/// Adds what the caller needs to try again.
fn refuse(
    txn: &mut Txn<'_>,
    proposal: &Proposal,
    change: &Change,
    mut refusal: Refusal,
    current: &Bytes,
) -> Attempt<Refusal> {
    let key = &proposal.key;
    txn.refusal_mut().stops_overwrite |= refusal.reason != Reason::InvalidContent;
    let base = match (proposal.basis, &change.base) {
        (Basis::View(view), Base::View(_)) => {
            return views::outdated(txn, refusal, (key, &view), current, AS_BASE);
        }
        (Basis::View(view), _) => view.version,
        (Basis::Numbered(version, _), _) => version,
        (Basis::None, Base::Remembered) => Version(0),
        (Basis::None | Basis::Any, _) => return Ok(refusal),
    };
    // The caller cannot take a view, so it has to read again. It may then resend this text.
    if matches!(refusal.reason, Reason::StaleView | Reason::UnreadFile) {
        txn.views_mut().of(key).refused = text_hash(&change.body).map(|hash| (hash, base));
        refusal.facts.changed_by = txn.history().changed_by(key, base)?;
        let base = txn.history().bytes_of(key, base)?.filter(Option::is_some);
        refusal.facts.diff =
            base.and_then(|base| txn.budget_mut().diff(&base, current, SHORT_DIFF_CHARS));
    }
    Ok(refusal)
}

fn shape(body: &Body, base: &Base, current: &Bytes) -> Shape {
    match body {
        Body::Edits(edits)
            if matches!(base, Base::None) && merge::only_adds(as_bytes(current), edits) =>
        {
            Shape::Additive
        }
        Body::Edits(_) | Body::RenameTo(_) => Shape::Edits,
        Body::Text(_) | Body::Bytes(_) | Body::Delete | Body::Restore(_) => Shape::Whole,
    }
}

fn knows(body: &Body, basis: &Basis) -> Option<Shown> {
    match (body, basis) {
        (Body::Text(_) | Body::Bytes(_) | Body::Delete, _) => Some(Shown::Whole),
        (Body::Restore(_), _) => Some(Shown::PARTIAL_UNKNOWN),
        (Body::Edits(_) | Body::RenameTo(_), Basis::View(view)) => {
            Some(view.shown.and_changes(true))
        }
        (Body::Edits(_) | Body::RenameTo(_), _) => None,
    }
}

fn flawed(key: &Key, flaw: &Flaw, advice: &str) -> Refusal {
    let Flaw { detail, line, column } = flaw;
    let detail = format!(
        "{}, line {line}, column {column}: {}. {advice}",
        key.path,
        detail.trim_end_matches('.')
    );
    let mut refusal = Refusal::new(Reason::InvalidContent, detail).at(&key.path);
    (refusal.facts.line, refusal.facts.column) = (Some(*line), Some(*column));
    refusal
}

/// A clash is returned for the protocol to judge. Any other problem is the caller's to mend.
fn refusal_of(key: &Key, problem: Problem, versions: &[Option<&[u8]>]) -> Result<String> {
    let refusal = match problem {
        Problem::Conflict(clash) => return Ok(clash),
        Problem::NotFound(detail) => Refusal::new(Reason::EditNotFound, detail),
        Problem::Ambiguous(detail) => Refusal::new(Reason::EditAmbiguous, detail),
        Problem::Invalid(detail) => Refusal::argument(detail),
        Problem::Unparsable(flaw) => flawed(
            key,
            &flaw,
            "The file does not parse. Mend it as text, or restore an earlier version.",
        ),
        Problem::NotText => not_text(&key.path, versions),
        Problem::TooDeep => {
            Refusal::too_large("The nesting of the JSON", merge::JSON_DEPTH, "levels")
        }
    };
    Err(refusal.at(&key.path))
}

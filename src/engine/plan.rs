//! From one requested change to the bytes that a file is to hold. Nothing is written here.

use std::sync::Arc;

use super::reverts::{Reverted, draft_mark};
use super::revisions::{Bytes, slice};
use super::{
    Attempt,
    explain::AS_BASE,
    landing::{Landing, new_ticket},
    look,
    read::not_text,
    txn::Txn,
};
use crate::api::{Base, Body, Change, Publish, Reason, Refusal, Result};
use crate::content::{self, Flaw, Problem, Rewrite};
use crate::limits;
use crate::protocol::{Action, Admission, Basis, Content, Denial, Findings, Key};
use crate::protocol::{Proposal, Shape, Shown, Version};
use crate::seams::Found;

/// A caller that has to read again anyway is shown a diff only as a hint.
const SHORT_DIFF_CHARS: usize = 2000;

/// A change that the protocol has admitted.
pub struct Plan {
    pub landing: Landing,
    pub action: Action,
    /// Used if the caller gives none.
    pub note: Option<String>,
    /// What the caller knows of the result, if it is given a view.
    pub knows: Option<Shown>,
    /// The older base that it was merged from.
    pub merged_from: Option<(Version, Bytes)>,
}

/// What the bytes turned out to be.
#[derive(Default)]
struct Composed {
    bytes: Bytes,
    clash: Option<String>,
    flaw: Option<Flaw>,
}

impl Txn<'_> {
    pub(super) fn plan(&mut self, key: &Key, change: &Change, write: &Publish) -> Attempt<Plan> {
        let found = self.visit(key)?;
        let current = look::bytes(&found);
        let proposal = Proposal {
            key: key.clone(),
            basis: self.basis(key, &change.base)?,
            shape: shape(&change.body, &change.base, &current),
            merge: change.merge && !matches!(change.body, Body::RenameTo(_) | Body::Restore(_)),
            overwrite: write.overwrite,
        };
        let merged_from = match self.turn.admit(&proposal) {
            Ok(Admission::Direct) => None,
            Ok(Admission::Merge(view)) => match self.bytes_marked(key, view.version, view.mark)? {
                Some(base) => Some((view.version, base)),
                None => {
                    let stale = self.explain(key, Denial::Stale);
                    return Err(self.refuse(&proposal, change, stale, &current)?.into());
                }
            },
            Err(denial) => {
                let refusal = self.explain(key, denial);
                return Err(self.refuse(&proposal, change, refusal, &current)?.into());
            }
        };
        let base = merged_from.as_ref().map_or(&current, |(_, base)| base);
        let composed = self.compose(key, &change.body, base, &current)?;
        let reverted = match (&change.body, &merged_from) {
            _ if write.computed || write.overwrite => None,
            // A merge would hide that the text undoes something in its own base.
            (Body::Text(_) | Body::Bytes(_), Some((_, base))) => {
                let unmerged = self.compose(key, &change.body, base, base)?;
                self.reverted(&proposal, change, base, &unmerged.bytes)?
            }
            _ => self.reverted(&proposal, change, &current, &composed.bytes)?,
        };
        self.judge(&proposal, change, &composed, reverted, &current)?;
        let (action, note, mode) = match change.body {
            Body::Edits(_) => (Action::Edit, None, None),
            Body::Delete => (Action::Delete, None, None),
            Body::RenameTo(_) => (Action::Rename, None, None),
            Body::Restore(version) => {
                let mode = self.revision(key, Version(version))?.and_then(|old| old.mode);
                (Action::Restore, Some(format!("version {version}")), mode)
            }
            Body::Text(_) | Body::Bytes(_) => (Action::Commit, None, None),
        };
        let landing = Landing { mode, ..self.landing(key, found, composed.bytes) };
        Ok(Plan { landing, action, note, knows: knows(&change.body, &proposal.basis), merged_from })
    }

    /// The second half of a rename: `target` is created with what `source` holds.
    pub(super) fn plan_target(&mut self, target: &Key, source: &mut Plan) -> Attempt<Plan> {
        let from = source.landing.key.clone();
        let Some(moved) = source.landing.old.clone() else { return Err(missing(&from).into()) };
        let found = self.visit(target)?;
        let (basis, shape) = (Basis::None, Shape::Whole);
        let proposal =
            Proposal { key: target.clone(), basis, shape, merge: false, overwrite: false };
        if let Err(denial) = self.turn.admit(&proposal) {
            self.stops_overwrite = true;
            return Err(self.denied(target, denial));
        }
        source.note = Some(format!("to {}", target.path));
        let (note, knows) =
            (Some(format!("from {}", from.path)), source.knows.replace(Shown::Whole));
        let landing = self.landing(target, found, Some(moved.bytes));
        let landing = Landing { mode: Some(moved.mode), like: from, ..landing };
        Ok(Plan { landing, action: Action::Rename, note, knows, merged_from: None })
    }

    fn landing(&self, key: &Key, old: Option<Found>, new: Bytes) -> Landing {
        let artifact = self.turn.state.artifact(key);
        Landing {
            key: key.clone(),
            old,
            old_version: artifact.version,
            old_content: artifact.content,
            new_content: Content::of(slice(&new)),
            new,
            mode: None,
            like: key.clone(),
            ticket: new_ticket(),
        }
    }

    pub(super) fn basis(&mut self, key: &Key, base: &Base) -> Result<Basis> {
        let last = self.seen(key).last;
        Ok(match base {
            Base::None => Basis::None,
            Base::Unguarded => Basis::Any,
            Base::Remembered => last.map_or(Basis::None, Basis::View),
            Base::View(token) => {
                let view = self.view(key, token)?;
                self.load_fences(view.reader, key)?;
                Basis::View(view)
            }
            Base::Version(number) => {
                self.check_number(key, Version(*number))?;
                let read_at = last.map_or(self.turn.state.floor, |last| last.generation);
                Basis::Numbered(Version(*number), read_at)
            }
        })
    }

    /// After a reset, a bare version number counts only if this store gave it to the caller.
    pub(super) fn check_number(&mut self, key: &Key, version: Version) -> Result<()> {
        let given = self.seen(key).last.is_some_and(|last| last.version >= version);
        if self.meta.is_successor && !given && version != Version(0) {
            let mut refusal = self.explain(key, Denial::Stale);
            refusal.detail = format!(
                "That version of {} is not one that you read from this store. Read it again.",
                key.path
            );
            return Err(refusal);
        }
        Ok(())
    }

    fn compose(&self, key: &Key, body: &Body, base: &Bytes, current: &Bytes) -> Result<Composed> {
        let rewrite = match body {
            Body::Text(text) => Rewrite::Text(text),
            Body::Bytes(bytes) => Rewrite::Bytes(bytes),
            Body::Edits(edits) => Rewrite::Edits(edits),
            Body::Restore(version) => {
                let bytes = self.old_version(key, Version(*version))?;
                return Ok(Composed { bytes, ..Composed::default() });
            }
            Body::Delete | Body::RenameTo(_) if base.is_none() && current.is_none() => {
                return Err(missing(key));
            }
            Body::Delete | Body::RenameTo(_) => {
                let clash = (base != current).then(|| "a change and a delete never merge".into());
                return Ok(Composed { clash, ..Composed::default() });
            }
        };
        match content::compose(&key.path, slice(base), slice(current), rewrite) {
            Ok(draft) if draft.bytes.len() > limits::FILE_BYTES => {
                Err(Refusal::too_large(&key.path, limits::FILE_BYTES, "bytes").at(&key.path))
            }
            Ok(draft) => {
                Ok(Composed { bytes: Some(Arc::new(draft.bytes)), clash: None, flaw: draft.flaw })
            }
            Err(problem) => refusal_of(key, problem, &[slice(current), slice(base)])
                .map(|clash| Composed { clash: Some(clash), ..Composed::default() }),
        }
    }

    fn judge(
        &mut self,
        proposal: &Proposal,
        change: &Change,
        composed: &Composed,
        reverted: Option<Reverted>,
        current: &Bytes,
    ) -> Result<()> {
        let findings = Findings {
            clashes: composed.clash.is_some(),
            reverts_peer: reverted.is_some(),
            flawed: composed.flaw.is_some(),
        };
        let Err(denial) = self.turn.judge(proposal, findings) else { return Ok(()) };
        let mut refusal = self.explain(&proposal.key, denial);
        match (refusal.reason, &composed.clash, reverted, &composed.flaw) {
            (Reason::MergeConflict, Some(clash), ..) => {
                refusal.detail = format!("{}: {clash}.", refusal.detail.trim_end_matches('.'));
            }
            (Reason::RevertsPeer, _, Some(reverted), _) => {
                self.explain_revert(&mut refusal, &reverted);
            }
            (Reason::InvalidContent, .., Some(flaw)) => {
                refusal =
                    flawed(&proposal.key, flaw, "Mend it, or set overwrite to write it anyway.");
            }
            _ => {}
        }
        Err(self.refuse(proposal, change, refusal, current)?)
    }

    /// Adds what the caller needs to try again.
    fn refuse(
        &mut self,
        proposal: &Proposal,
        change: &Change,
        mut refusal: Refusal,
        current: &Bytes,
    ) -> Result<Refusal> {
        let key = &proposal.key;
        self.stops_overwrite |= refusal.reason != Reason::InvalidContent;
        let base = match (proposal.basis, &change.base) {
            (Basis::View(view), Base::View(_)) => {
                return self.outdated(refusal, (key, &view), current, AS_BASE);
            }
            (Basis::View(view), _) => view.version,
            (Basis::Numbered(version, _), _) => version,
            (Basis::None, Base::Remembered) => Version(0),
            (Basis::None | Basis::Any, _) => return Ok(refusal),
        };
        // The caller cannot take a view, so it has to read again. It may then resend this text.
        if matches!(refusal.reason, Reason::StaleView | Reason::UnreadFile) {
            self.seen(key).refused = draft_mark(&change.body).map(|mark| (mark, base));
            refusal.facts.changed_by = self.changed_by(key, base)?;
            let base = self.bytes_of(key, base)?.filter(Option::is_some);
            refusal.facts.diff = base.and_then(|base| self.diff(&base, current, SHORT_DIFF_CHARS));
        }
        Ok(refusal)
    }
}

fn shape(body: &Body, base: &Base, current: &Bytes) -> Shape {
    match body {
        Body::Edits(edits)
            if matches!(base, Base::None) && content::only_adds(slice(current), edits) =>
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
        (Body::Restore(_), _) => Some(Shown::SCRAPS),
        (Body::Edits(_) | Body::RenameTo(_), Basis::View(view)) => {
            Some(view.shown.and_changes(true))
        }
        (Body::Edits(_) | Body::RenameTo(_), _) => None,
    }
}

pub fn missing(key: &Key) -> Refusal {
    Refusal::new(Reason::InvalidPath, format!("{} does not exist.", key.path)).at(&key.path)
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
            Refusal::too_large("The nesting of the JSON", content::JSON_DEPTH, "levels")
        }
    };
    Err(refusal.at(&key.path))
}

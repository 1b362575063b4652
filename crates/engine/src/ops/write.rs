//! Writes: one file or several, all or none.

use std::path::Path;

use merge::Edit;
use protocol::{Action, FileWrite, Found, Key, Retry, Shown};

use super::plan::{self, Compositions, Plan};
use super::receipts::{self, Request};
use super::targets::{Target, resolve_views};
use super::{gate, snapshots};
use crate::api::{Body, Change, Publish, Reason, Refusal, Result, Written};
use crate::txn::Mode;
use crate::validate::{check_count, check_length};
use crate::{Access, Attempt, Engine, Stop, Txn, explain, files, history, limits, views};

pub fn write(engine: &Engine, mut write: Publish) -> Result<Vec<Written>> {
    check_write(&write)?;
    let targets = targets(engine, std::mem::take(&mut write.changes))?;
    let request = Request::of(&write, &targets);
    let depends_on = resolve_views(engine, &write.depends_on)?;
    let restore = write
        .restore
        .as_ref()
        .map(|(name, given)| Ok::<_, Refusal>((name, resolve_views(engine, given)?)));
    let restore = restore.transpose()?;
    let mut keys = targets.iter().flat_map(|it| std::iter::once(&it.key).chain(&it.renamed_to));
    // A snapshot may hold private files.
    let is_private = restore.is_some() || keys.any(|key| !key.is_shared());

    let compositions = Compositions::default();
    let (answer, unplaced) = engine.run(Mode::LockedIfFree, &|txn| {
        let request =
            request.map(|it| if is_private { it.in_checkout(txn.checkout()) } else { it });
        if let Some(answer) =
            request.map(|request| receipts::recall(txn, request)).transpose()?.flatten()
        {
            return Ok((answer, Vec::new()));
        }
        let restored = restore
            .as_ref()
            .map(|(name, views)| snapshots::restore_targets(txn, name, views))
            .transpose()?;
        for Target { key, .. } in restored.iter().flatten() {
            engine.check_access(&key.path, Access::Write)?;
        }
        let plans = plan_all(txn, restored.as_ref().unwrap_or(&targets), &write, &compositions)?;
        depends_on.iter().try_for_each(|(key, view)| gate::depend(txn, key, view))?;
        let answer = carry_out(txn, &plans, request)?;
        let keys = plans.into_iter().map(|plan| plan.write.key);
        let is_open =
            |key: &Key| txn.state().intents.contains_key(key) || txn.call().git.has_question(key);
        Ok((answer, keys.filter(is_open).collect()))
    })?;
    // After the commit point the lock was lost, or a question for git came up. If this fails
    // too, the next call makes it up.
    _ = unplaced.iter().try_for_each(|key| engine.query(|txn| files::refresh(txn, key).map(drop)));
    Ok(answer)
}

/// `notes/` asks for a folder, and must not make a file named `notes`.
fn file_key(engine: &Engine, path: &Path) -> Result<Key> {
    let key = engine.key(path)?;
    engine.check_access(&key.path, Access::Write)?;
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        let detail = format!("{}/ names a folder. Give the path of a file in it.", key.path);
        return Err(Refusal::new(Reason::InvalidPath, detail).at(&key.path));
    }
    Ok(key)
}

fn targets(engine: &Engine, changes: Vec<Change>) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    let mut keys: Vec<Key> = Vec::new();
    for change in changes {
        let renamed_to = match &change.body {
            Body::RenameTo(to) => Some(file_key(engine, to)?),
            _ => None,
        };
        let target = Target { key: file_key(engine, &change.path)?, renamed_to, change };
        for key in std::iter::once(&target.key).chain(&target.renamed_to) {
            if let Some(other) = keys.iter().find(|other| other.overlaps(key)) {
                let detail = format!(
                    "One call cannot change both {} and {}: they overlap.",
                    other.path, key.path
                );
                return Err(Refusal::argument(detail).at(&key.path));
            }
            keys.push(key.clone());
        }
        targets.push(target);
    }
    Ok(targets)
}

fn check_write(write: &Publish) -> Result<()> {
    check_length("The note", write.note.as_deref(), limits::NOTE_CHARS)?;
    check_length("The request_id", write.request_id.as_deref(), limits::REQUEST_ID_CHARS)?;
    if write.restore.is_none() {
        check_count("changes", write.changes.len())?;
    }
    let (mut bytes, mut edits) = (0, 0);
    for change in &write.changes {
        bytes += match &change.body {
            Body::Text(text) => text.len(),
            Body::Bytes(bytes) => bytes.len(),
            Body::Edits(list) => {
                edits += list.len();
                check_count("edits", if list.is_empty() { 0 } else { edits })?;
                list.iter().map(Edit::size).sum()
            }
            Body::Delete | Body::RenameTo(_) | Body::Restore(_) => 0,
        };
    }
    if bytes > limits::REQUEST_BYTES {
        return Err(Refusal::too_large("The request", limits::REQUEST_BYTES, "bytes"));
    }
    Ok(())
}

fn plan_all(
    txn: &mut Txn<'_>,
    targets: &[Target],
    write: &Publish,
    compositions: &Compositions,
) -> Attempt<Vec<Plan>> {
    txn.budget_mut().reserve_headings(targets.iter().map(|target| &target.key));
    let (mut plans, mut outdated) = (Vec::new(), Vec::new());
    for Target { key, renamed_to, change } in targets {
        let mut plan = match plan::plan(txn, key, change, write, compositions) {
            // All of these go into one refusal, so that one more call finishes.
            Err(Stop::Refused(refusal))
                if matches!(refusal.reason, Reason::StaleView | Reason::MergeConflict) =>
            {
                outdated.push(refusal);
                continue;
            }
            Err(Stop::Refused(_) | Stop::Retry(Retry::Leased)) if !outdated.is_empty() => break,
            plan => plan?,
        };
        let target =
            renamed_to.as_ref().map(|to| plan::plan_target(txn, to, &mut plan)).transpose()?;
        plans.push(plan);
        plans.extend(target);
    }
    let mut outdated = outdated.into_iter();
    let Some(mut first) = outdated.next() else { return Ok(plans) };
    first.facts.also = outdated.collect();
    Err(first.into())
}

fn carry_out(txn: &mut Txn<'_>, plans: &[Plan], request: Option<Request>) -> Attempt<Vec<Written>> {
    let writes: Vec<&FileWrite> = plans.iter().map(|plan| &plan.write).collect();
    files::draft_and_lock(txn, &writes)?;
    let before: Vec<Before> =
        plans.iter().map(|plan| Before::of(txn, plan)).collect::<Attempt<_>>()?;
    files::write(txn, &writes, request.is_some(), |txn| {
        let answer: Vec<Written> =
            plans.iter().zip(before).map(|(plan, before)| answer(txn, plan, before)).collect();
        writes.iter().try_for_each(|write| note_rename(txn, write, &writes))?;
        request.map_or(Ok(()), |request| receipts::remember(txn, request, &answer))?;
        Ok(answer)
    })
}

/// Lets the history follow a file that `write` has given a new name.
pub(super) fn note_rename(txn: &mut Txn<'_>, write: &FileWrite, all: &[&FileWrite]) -> Attempt<()> {
    if write.like == write.key {
        return Ok(());
    }
    let source = all.iter().find(|it| it.key == write.like);
    let source = source.map(|it| (it.key.path.clone(), it.old_version));
    history::amend(txn, &write.key, write.old_version.next(), |it| it.renamed_from = source)
}

/// What an answer needs from the time before its write was recorded.
struct Before {
    changed_by: Vec<String>,
    was_handed_over: bool,
    current_view: Option<protocol::View>,
}

impl Before {
    fn of(txn: &mut Txn<'_>, plan: &Plan) -> Attempt<Self> {
        let key = &plan.write.key;
        let changed_by =
            plan.merged_from.as_ref().map(|(base, _)| txn.history().changed_by(key, *base));
        Ok(Self {
            changed_by: changed_by.transpose()?.unwrap_or_default(),
            was_handed_over: txn.protocol().handoff(key).is_some_and(|(_, live)| live),
            current_view: txn
                .views_mut()
                .of(key)
                .last
                .filter(|view| txn.protocol().is_current(key, view)),
        })
    }
}

fn answer(txn: &mut Txn<'_>, plan: &Plan, before: Before) -> Written {
    let (write, key) = (&plan.write, &plan.write.key);
    let diff = plan.merged_from.as_ref().and_then(|(_, base)| {
        txn.budget_mut().diff(base, &Found::bytes_of(&write.old), usize::MAX)
    });
    let version = txn.state().artifact(key).version;
    if version != write.old_version {
        txn.views_mut().of(key).has_written(version);
        if plan.merged_from.is_some() {
            txn.protocol_mut().log_as_merge(key);
        }
    }
    let merged = plan.merged_from.is_some();
    let knows = plan.knows.map(|knows| knows.and_changes(!merged || diff.is_some()));
    let view = knows.map(|knows| {
        let seen = txn.views_mut().of(key);
        if write.action != Action::Edit {
            seen.news.clear();
        }
        plan.merged_from.as_ref().inspect(|(base, _)| seen.hears_of((*base, write.old_version)));
        seen.refused = None;
        views::show_own(txn, key, knows)
    });
    // An append returns no view, but must not make its writer stale for its host's own tools.
    if let Some(known) =
        before.current_view.filter(|_| view.is_none() && txn.views().owner().is_some())
    {
        let had_whole = txn.views_mut().of(key).had_whole;
        views::show_own(txn, key, known.shown.and_changes(true));
        txn.views_mut().of(key).had_whole = had_whole;
    }
    Written {
        path: key.path.to_string(),
        version: version.0,
        exists: write.new.is_some(),
        partial: knows.is_some_and(|knows| knows != Shown::Whole),
        handoff: explain::handoff(txn, key).filter(|_| before.was_handed_over),
        view,
        merged,
        changed_by: before.changed_by,
        diff,
    }
}

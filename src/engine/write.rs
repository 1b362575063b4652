//! Writes: one file or several, all or none.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::landing::{Landing, Route};
use super::receipts::Request;
use super::revisions::slice;
use super::{Attempt, Engine, Stop, check_count, check_length, look, plan::Plan, txn::Txn};
use crate::api::{self, Body, Change, Publish, Reason, Refusal, Result, Written};
use crate::content::Edit;
use crate::limits;
use crate::protocol::{Action, Key, Shown};

/// A change with its paths resolved.
pub struct Target {
    pub key: Key,
    pub renamed_to: Option<Key>,
    pub change: Change,
}

pub type Views = Vec<(Key, api::View)>;

impl Engine {
    pub fn write(&self, mut write: Publish) -> Result<Vec<Written>> {
        check_write(&write)?;
        let targets = self.targets(std::mem::take(&mut write.changes))?;
        let request = Request::of(&write, &targets);
        let depends_on = self.views(&write.depends_on)?;
        let restore = write
            .restore
            .as_ref()
            .map(|(name, views)| Ok::<_, Refusal>((name, self.views(views)?)));
        let restore = restore.transpose()?;
        let mut keys = targets.iter().flat_map(|it| std::iter::once(&it.key).chain(&it.renamed_to));
        // A snapshot may hold private files.
        let is_private = restore.is_some() || keys.any(|key| !key.is_shared());
        let draft = Cell::new(self.draft(&targets, &write));
        let (answer, unplaced) = self.transact(|txn| {
            txn.draft = draft.take();
            let request =
                request.map(|it| if is_private { it.in_checkout(txn.checkout) } else { it });
            if let Some(answer) = request.map(|request| txn.recall(request)).transpose()?.flatten()
            {
                return Ok((answer, Vec::new()));
            }
            let restored = restore
                .as_ref()
                .map(|(name, views)| txn.restore_targets(name, views))
                .transpose()?;
            let plans = txn.plan_all(restored.as_ref().unwrap_or(&targets), &write)?;
            depends_on.iter().try_for_each(|(key, view)| txn.depend(key, view))?;
            let answer = txn.carry_out(&plans, write.note.as_deref(), request)?;
            let keys = plans.into_iter().map(|plan| plan.landing.key);
            let is_open =
                |key: &Key| txn.turn.state.intents.contains_key(key) || txn.has_question(key);
            Ok((answer, keys.filter(is_open).collect()))
        })?;
        // After the commit point the lock was lost, or a question for git came up. If this fails
        // too, the next call makes it up.
        _ = unplaced.iter().try_for_each(|key| self.query(|txn| txn.look(key).map(drop)));
        Ok(answer)
    }

    pub(super) fn views(&self, views: &[(PathBuf, api::View)]) -> Result<Views> {
        if !views.is_empty() {
            check_count("views", views.len())?;
        }
        views.iter().map(|(path, view)| Ok((self.key(path)?, view.clone()))).collect()
    }

    /// `notes/` asks for a folder, and must not make a file named `notes`.
    fn file_key(&self, path: &Path) -> Result<Key> {
        let key = self.key(path)?;
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            let detail = format!("{}/ names a folder. Give the path of a file in it.", key.path);
            return Err(Refusal::new(Reason::InvalidPath, detail).at(&key.path));
        }
        Ok(key)
    }

    fn targets(&self, changes: Vec<Change>) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        let mut keys: Vec<Key> = Vec::new();
        for change in changes {
            let renamed_to = match &change.body {
                Body::RenameTo(to) => Some(self.file_key(to)?),
                _ => None,
            };
            let target = Target { key: self.file_key(&change.path)?, renamed_to, change };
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
                list.iter().map(edit_bytes).sum()
            }
            Body::Delete | Body::RenameTo(_) | Body::Restore(_) => 0,
        };
    }
    if bytes > limits::REQUEST_BYTES {
        return Err(Refusal::too_large("The request", limits::REQUEST_BYTES, "bytes"));
    }
    Ok(())
}

fn edit_bytes(edit: &Edit) -> usize {
    match edit {
        Edit::Replace { old, new } => old.len() + new.len(),
        Edit::Append(text) => text.len(),
        Edit::Set { pointer, value } => pointer.len() + value.to_string().len(),
        Edit::Remove { pointer } => pointer.len(),
    }
}

impl Txn<'_> {
    fn plan_all(&mut self, targets: &[Target], write: &Publish) -> Attempt<Vec<Plan>> {
        self.reserve_headings(targets.iter().map(|target| &target.key));
        let (mut plans, mut outdated) = (Vec::new(), Vec::new());
        for Target { key, renamed_to, change } in targets {
            let mut plan = match self.plan(key, change, write) {
                // All of these go into one refusal, so that one more call finishes.
                Err(Stop::Refused(refusal))
                    if matches!(refusal.reason, Reason::StaleView | Reason::MergeConflict) =>
                {
                    outdated.push(refusal);
                    continue;
                }
                Err(Stop::Refused(refusal)) if !outdated.is_empty() && !refusal.is_fault() => break,
                plan => plan?,
            };
            let target =
                renamed_to.as_ref().map(|to| self.plan_target(to, &mut plan)).transpose()?;
            plans.push(plan);
            plans.extend(target);
        }
        let mut outdated = outdated.into_iter();
        let Some(mut first) = outdated.next() else { return Ok(plans) };
        first.facts.also = outdated.collect();
        Err(first.into())
    }

    /// One file is swapped and then recorded: a crash between leaves an unacknowledged change,
    /// which the next look adopts. Anything more is recorded first, as intents. So is one file if
    /// its record can move on meanwhile: in another checkout, or after the lock was lost.
    fn carry_out(
        &mut self,
        plans: &[Plan],
        note: Option<&str>,
        request: Option<Request>,
    ) -> Attempt<Vec<Written>> {
        let all = plans.iter().map(|plan| &plan.landing);
        let landings: Vec<&Landing> =
            all.filter(|landing| landing.new_content != landing.old_content).collect();
        // What a write displaces has to be in the store first.
        if self.rows.has_pending() && !landings.is_empty() {
            self.save()?;
        }
        let mut routes = self.prepare_all(&landings)?;
        let swapped = match (&landings[..], &mut routes[..], request) {
            ([landing], [route], None)
                if !landing.key.is_shared() && !self.engine.seams().store.can_lose_lock() =>
            {
                self.swap_unrecorded(landing, route)?
            }
            _ => false,
        };
        if !swapped {
            landings.iter().for_each(|landing| self.turn.intend(&landing.key));
        }
        let answer: Vec<Written> =
            plans.iter().map(|plan| self.record(plan, note)).collect::<Result<_>>()?;
        request.map_or(Ok(()), |request| self.remember(request, &answer))?;
        landings.iter().for_each(|landing| self.turn.aim(&landing.key, landing.ticket));
        self.past_commit_point = !landings.is_empty();
        if let Err(fault) = self.save() {
            if fault.facts.is_interrupted && !swapped {
                self.past_commit_point = false;
                routes.iter().for_each(|route| self.abandon(route));
            }
            return Err(fault.into());
        }
        let displaced: Vec<String> = routes.iter().filter_map(Route::staged_name).collect();
        if !swapped {
            match self.place_all(&landings, routes) {
                // The write is in the store, and the next look puts it on the disk.
                Err(Stop::Refused(fault)) if fault.facts.is_interrupted => {}
                placed => placed?,
            }
        }
        // The write is safe. A late edit that cannot be taken in now waits for the next call.
        displaced.iter().for_each(|name| _ = self.salvage_displaced(name));
        Ok(answer)
    }

    /// New files go in before old ones go, so that even outside readers never miss a renamed one.
    fn place_all(&mut self, landings: &[&Landing], routes: Vec<Route>) -> Attempt<()> {
        let mut steps: Vec<_> = landings.iter().zip(routes).collect();
        steps.sort_by_key(|(landing, _)| landing.new.is_none());
        let mut outcome = Ok(());
        for (landing, route) in steps {
            let placed = self.place(landing, route).map_err(Into::into).and_then(|()| {
                let unfinished = self.turn.state.intents.contains_key(&landing.key);
                match unfinished.then(|| self.reconcile(&landing.key)) {
                    // No outside edit overtakes a shared file's write, so it can wait for git.
                    None | Some(Ok(_) | Err(Stop::NeedsGit)) => Ok(()),
                    Some(Err(stop)) => Err(stop),
                }
            });
            outcome = outcome.and(placed);
        }
        self.save()?;
        outcome
    }

    fn record(&mut self, plan: &Plan, note: Option<&str>) -> Result<Written> {
        let Plan { landing, action, .. } = plan;
        let key = &landing.key;
        let (changed_by, diff) = match &plan.merged_from {
            Some((version, base)) => (
                self.changed_by(key, *version)?,
                self.diff(base, &look::bytes(&landing.old), usize::MAX),
            ),
            None => (Vec::new(), None),
        };
        let was_handed_over = self.turn.handoff(key).is_some_and(|(_, live)| live);
        let note = note.or(plan.note.as_deref()).map(Into::into);
        let known_before = self.seen(key).last.filter(|view| self.turn.is_current(key, view));
        let version = self.turn.record(key, landing.new_content, *action, note);
        if version != landing.old_version {
            let mode = landing.old.as_ref().map(|old| old.mode).or(landing.mode);
            self.keep_current(key, slice(&landing.new), mode)?;
            self.seen(key).has_written(version);
            if plan.merged_from.is_some() {
                self.turn.log_as_merge(key);
            }
        }
        let merged = plan.merged_from.is_some();
        let knows = plan.knows.map(|knows| knows.and_changes(!merged || diff.is_some()));
        let view = knows.map(|knows| {
            let seen = self.seen(key);
            if *action != Action::Edit {
                seen.news.clear();
            }
            plan.merged_from
                .as_ref()
                .inspect(|(base, _)| seen.hears_of((*base, landing.old_version)));
            seen.refused = None;
            self.show_own(key, knows)
        });
        // An append returns no view, but must not make its writer's native calls stale.
        if let Some(known) = known_before.filter(|_| view.is_none() && self.notebook.is_some()) {
            let had_whole = self.seen(key).had_whole;
            self.show_own(key, known.shown.and_changes(true));
            self.seen(key).had_whole = had_whole;
        }
        Ok(Written {
            path: key.path.to_string(),
            version: version.0,
            exists: landing.new.is_some(),
            partial: knows.is_some_and(|knows| knows != Shown::Whole),
            handoff: self.handoff(key).filter(|_| was_handed_over),
            view,
            merged,
            changed_by,
            diff,
        })
    }
}

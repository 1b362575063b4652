//! Snapshots of the working tree, before and after a command that may write.
//!
//! Git says which files differ from its copies. Of those, the ones whose stat has changed since
//! the agent's last snapshot are read. So a stat only spares a read; it never admits a write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use engine::api::Result;
use engine::identity::note_name;
use engine::store::{ARTIFACTS, digest, encode};
use engine::traits::{Difference, TreeStatus};
use engine::{Attempt, Txn, limits};
use protocol::{Action, Artifact, Key};
use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::crediting::Crediting;
use super::recording::Recorded;
use super::{Hooks, Warning, modes, renames};

/// The files of an ignored folder that are followed by their hashes.
pub const IGNORED_FILES: usize = 1000;
/// The note that gives a new agent its first stats.
const SEED: &str = "seed";
/// For a file that has to be read again whatever its stat is.
const RACY: u64 = 0;
const ABSENT: u64 = 1;

/// An unsynced note for each agent. Without it, every file that differs from git's is read.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct LastSnapshot {
    store: u64,
    /// Counts the notes, so that a call can tell whether that of its first hook was lost.
    #[serde(default)]
    serial: u64,
    head: Option<String>,
    branch: Option<String>,
    /// Versions from this event on are newer than `stats`.
    #[serde(default)]
    next_event: Option<u64>,
    /// The stat with which each file last agreed with its record.
    stats: BTreeMap<String, u64>,
    /// The ignored and left-out paths, and those of them that the agent's own commands made.
    unsaved: BTreeSet<String>,
    made: BTreeSet<String>,
}

/// The tree at one moment.
pub struct TreeSnapshot {
    pub status: TreeStatus,
    pub serial: u64,
    /// The commit and branch at the agent's snapshot before this one.
    pub previous_head: Option<String>,
    pub previous_branch: Option<String>,
    /// Ignored and left-out paths that the agent's own commands made.
    made: BTreeSet<String>,
    pub recorded: Recorded,
}

/// Whether `path` or a folder above it is in `set`.
fn covers(set: &BTreeSet<String>, path: &str) -> bool {
    Path::new(path).ancestors().filter_map(Path::to_str).any(|it| set.contains(it))
}

impl TreeSnapshot {
    pub fn is_rebuildable(&self, path: &str) -> bool {
        covers(&self.status.rebuildable, path)
    }

    pub fn is_made_by_agent(&self, path: &str) -> bool {
        covers(&self.made, path)
    }

    /// Whether HEAD has just what the file holds, or the file does not exist.
    pub fn is_clean(&self, path: &str) -> bool {
        let status = &self.status;
        status.fault.is_none()
            && !status.differing.contains_key(path)
            && !covers(&status.ignored, path)
            && !covers(&status.rebuildable, path)
            && !status.left_out.iter().any(|it| Path::new(path).starts_with(it))
    }
}

impl Hooks<'_> {
    fn tree_topic(&self) -> String {
        format!("tree-{:x}", self.context.checkout.0)
    }

    fn last_snapshot(&self, name: &str) -> Option<LastSnapshot> {
        let last: LastSnapshot =
            serde_json::from_slice(&self.context.notes().get(&self.tree_topic(), name)?).ok()?;
        (last.store == self.context.store).then_some(last)
    }

    pub(super) fn forget_tree_snapshot(&self) {
        self.context.notes().remove(&self.tree_topic(), &note_name(&self.context.stable_name));
    }

    /// Records all that has changed: as outside edits, but for what `crediting` takes.
    pub(super) fn snapshot_tree(&mut self, crediting: &[Crediting<'_>]) -> Result<TreeSnapshot> {
        let status = self.context.tree().status();
        let name = note_name(&self.context.stable_name);
        let own = self.last_snapshot(&name);
        let mut serial = own.as_ref().map_or(0, |it| it.serial);
        // An older note would pass off changed files as having been clean before the command.
        let is_behind =
            crediting.iter().any(|it| it.is_foreground() && it.call.tree_serial > serial);
        let own = own.filter(|_| !is_behind);
        let last = own.clone().or_else(|| self.last_snapshot(SEED)).unwrap_or_default();
        let is_after_command = crediting.iter().any(Crediting::is_foreground);
        let mut next =
            LastSnapshot { store: self.context.store, serial, ..LastSnapshot::default() };
        let left_out = status.left_out.iter().filter_map(|path| path.to_str().map(Into::into));
        next.unsaved = status.ignored.iter().cloned().chain(left_out).collect();
        let is_new =
            |path: &String| own.is_some() && is_after_command && !last.unsaved.contains(path);
        let is_made =
            |path: &&String| own.as_ref().is_some_and(|it| it.made.contains(*path)) || is_new(path);
        next.made = next.unsaved.iter().filter(is_made).cloned().collect();
        (next.head, next.branch) = match status.fault {
            None => (status.head.clone(), status.branch.clone()),
            Some(_) => (last.head.clone(), last.branch.clone()),
        };

        let is_lost = is_behind || (crediting.iter().any(|it| it.is_unannounced) && own.is_none());
        let listed = self.listed_files(&status, &next.made)?;
        let mut unlisted = self.unlisted_files(&status, &last, is_lost)?;
        // What a tool has edited since may be as git has it again, and so in neither list.
        let (edits, next_event) = self.versions_from(last.next_event)?;
        let edits = edits
            .into_iter()
            .filter(|(_, it)| !matches!(it.action, Action::FirstSeen | Action::Checkout));
        unlisted.extend(edits.map(|(_, it)| it.key.path.to_string()));
        next.next_event = Some(next_event);
        let mut candidates = Vec::new();
        for path in listed.iter().chain(unlisted.difference(&listed)) {
            let key = self.context.key_of(path);
            let (stat, is_listed) = (self.context.disk().stat(path), listed.contains(path));
            let is_scratch = key.is_shared() && engine::ops::shared_files::is_scratch(path);
            let was_file = status.differing.get(path) == Some(&Difference::Modified)
                || last.stats.contains_key(path);
            if is_scratch
                || self.context.ignores(path)
                || stat.is_some_and(|it| it.is_folder && !was_file)
            {
                continue;
            }
            // A shared file can change while this checkout's copy does not.
            let is_unchanged = last.stats.get(path) == Some(&stat.map_or(ABSENT, |it| it.digest));
            if is_listed {
                next.stats.insert(path.clone(), if is_unchanged { last.stats[path] } else { RACY });
            }
            if !is_unchanged || key.is_shared() {
                let difference = status.differing.get(path).copied();
                let is_ignored = difference.is_none()
                    && (covers(&status.ignored, path) || covers(&status.rebuildable, path));
                let is_tracked = !is_ignored && difference != Some(Difference::Untracked);
                let was_clean = own.is_some() && !last.stats.contains_key(path) && is_tracked;
                candidates.push(Candidate {
                    key,
                    stat,
                    is_tracked,
                    is_ignored,
                    is_clean: is_tracked && difference != Some(Difference::Modified),
                    is_staged: difference == Some(Difference::Staged),
                    was_clean_at: last.head.as_deref().filter(|_| was_clean && is_after_command),
                    // Git has both texts of a file that changed with HEAD between two commands.
                    only_if_known: !(is_listed || was_clean && is_after_command),
                    may_be_unchanged: status.fault.is_some(),
                });
            }
        }
        let modes = modes::to_check(&candidates, &status);
        let recorded = self.recorder().record_files(candidates, crediting)?;
        if !recorded.is_locked_out {
            modes::record(&self.context, &modes, crediting)?;
            let moved = recorded.first_deletion.filter(|_| !is_after_command);
            moved.map(|first_event| renames::link(&self.context, first_event, true)).transpose()?;
        }
        self.trust_stats(&mut next, &last, &recorded);
        if own.as_ref() != Some(&next) {
            serial += 1;
            next.serial = serial;
            let note = encode(&next);
            self.context.notes().put(&self.tree_topic(), &name, &note);
            own.is_none().then(|| self.context.notes().put(&self.tree_topic(), SEED, &note));
        }
        if self.activity.progress.began.is_none() && recorded.unfinished.is_empty() {
            self.activity.progress.began = Some(self.parents_beginning().unwrap_or(recorded.at));
        }
        self.warn_of_gaps(&status);
        let previous_head = last.head.or_else(|| status.head.clone());
        let (previous_branch, made) = (last.branch, next.made);
        Ok(TreeSnapshot { status, serial, previous_head, previous_branch, made, recorded })
    }

    /// The files that git does not have as they are. Of the ignored ones, only those that are
    /// known already or that the agent made.
    fn listed_files(
        &self,
        status: &TreeStatus,
        made: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let mut files: BTreeSet<String> = status.differing.keys().cloned().collect();
        for path in made.intersection(&status.ignored) {
            files.extend(
                self.context.tree().ignored_files(path, IGNORED_FILES).into_iter().flatten(),
            );
        }
        if !(status.ignored.is_empty() && status.rebuildable.is_empty()) {
            let known = self.context.snapshot(|txn| {
                let unsaved = status.ignored.iter().chain(&status.rebuildable);
                let known =
                    unsaved.map(|it| known_at_or_below(txn, &txn.key_of(it), IGNORED_FILES));
                known.collect::<Attempt<Vec<_>>>()
            })?;
            files.extend(known.iter().flatten().map(|key| key.path.to_string()));
        }
        Ok(files)
    }

    /// The files that may have changed though git now has them: those that differed before, and
    /// those that changed with HEAD. In doubt, all that the store knows.
    fn unlisted_files(
        &self,
        status: &TreeStatus,
        last: &LastSnapshot,
        in_doubt: bool,
    ) -> Result<BTreeSet<String>> {
        let mut files: BTreeSet<String> = last.stats.keys().cloned().collect();
        let moved = match last.head.as_deref().zip(status.head.as_deref()) {
            Some((old, new)) if old != new => self.context.tree().changed_between(old, new).ok(),
            _ => Some(Vec::new()),
        };
        if in_doubt || moved.is_none() || status.fault.is_some() {
            let root = self.context.key_of(Key::ROOT_PATH);
            let known = self
                .context
                .snapshot(|txn| known_at_or_below(txn, &root, limits::UNTRACKED_FILES))?;
            files.extend(known.into_iter().map(|key| key.path.to_string()));
        }
        files.extend(moved.into_iter().flatten());
        Ok(files)
    }

    fn trust_stats(&self, next: &mut LastSnapshot, last: &LastSnapshot, recorded: &Recorded) {
        for (path, stat) in &recorded.trusted {
            if let Some(kept) = next.stats.get_mut(path.as_str()) {
                *kept = stat.map_or(ABSENT, |it| it.digest);
            }
        }
        // The next snapshot has to find these again, and as they were.
        for path in recorded.unfinished.iter().map(|key| key.path.as_str()) {
            next.head.clone_from(&last.head);
            match last.stats.contains_key(path) {
                true => next.stats.insert(path.into(), RACY),
                false => next.stats.remove(path),
            };
        }
    }

    /// Once in a session, since these last.
    fn warn_of_gaps(&mut self, status: &TreeStatus) {
        let warned = &mut self.activity.progress.warned;
        if let Some(fault) = &status.fault {
            let is_new = warned.insert(digest(fault.as_bytes()));
            return self.told.warnings.extend(is_new.then(|| Warning::WithoutGit(fault.clone())));
        }
        let left_out = status.left_out.iter().take(limits::ITEMS_PER_CALL);
        let left_out = left_out.filter(|it| !self.context.ignores(&it.to_string_lossy()));
        let new: Vec<_> = left_out
            .filter(|it| warned.insert(digest(it.as_os_str().as_encoded_bytes())))
            .cloned()
            .collect();
        self.told.warnings.extend((!new.is_empty()).then_some(Warning::LeftOut(new)));
    }
}

/// Up to `most` of the files that exist according to the store.
pub fn known_at_or_below(txn: &Txn<'_>, path: &Key, most: usize) -> Attempt<Vec<Key>> {
    let mut rows: Vec<Vec<u8>> = txn.rows().bytes(&ARTIFACTS.row(path))?.into_iter().collect();
    rows.extend(txn.rows().under(&ARTIFACTS.below(path), most)?.into_iter().map(|(_, row)| row));
    let mut known = Vec::new();
    for row in rows {
        let (key, artifact): (Key, Artifact) = txn.rows().decode(&row)?;
        known.extend((artifact.content.exists() && txn.key_of(&key.path) == key).then_some(key));
    }
    Ok(known)
}

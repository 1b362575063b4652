//! For as long as a merge, a rebase or a switch runs, shared files are as git has them.
//!
//! Their text is safe in the store, and is back with the next hook.

use std::collections::BTreeSet;

use backend::git::Checkout;
use engine::api::{Notice, Result};
use engine::ops::shared_files;
use protocol::{Content, Key, as_bytes};

use super::steps_in;
use crate::effects::{GitCommand, GitStep};
use crate::handler::file::File;
use crate::handler::{Hooks, ToolCall};

impl Hooks<'_> {
    pub(in crate::handler) fn park_shared_files(&mut self, call: &ToolCall<'_>) -> Result<()> {
        let shares = !call.effects.git.is_empty()
            && !self.context.engine.shared_paths().patterns().is_empty();
        let Some(git) = shares.then(|| self.checkout()).flatten() else { return Ok(()) };
        let steps = steps_in(&git, call.effects);
        let revisions = |step: &&GitStep| match &step.command {
            GitCommand::Merge { revisions, .. } => Some(revisions.clone()),
            GitCommand::Switch { to, .. } => Some(vec![to.clone()]),
            _ => None,
        };
        let Some(first) = steps.iter().position(|it| revisions(it).is_some()) else {
            return Ok(());
        };
        let files: Vec<(Key, File)> = self.context.query(|txn| {
            let keys = shared_files::shared_files(txn)?.into_keys();
            let files = engine::files::for_all(txn, keys, |txn, key| {
                Ok(File::sync(txn, &key)?.map(|it| (key, it)))
            })?;
            shared_files::set_parked(txn, true);
            Ok(files.into_iter().flatten().filter(|(_, it)| it.bytes.is_some()).collect())
        })?;
        let (seen, switches) = (&mut self.activity.progress.git, |it: &&GitStep| {
            matches!(it.command, GitCommand::Switch { .. })
        });
        seen.has_parked = true;
        seen.merges_from = seen.head.clone().filter(|_| !steps.iter().any(switches));
        // The command itself may be about to change or to commit some of them.
        let written = call.effects.writes.iter().filter_map(|(path, _)| self.context.guarded(path));
        let mut spared: BTreeSet<String> = written.map(|key| key.path.into()).collect();
        for GitStep { cwd, command } in &steps[..first] {
            if let GitCommand::Add { pathspecs, .. } = command {
                let added =
                    git.differences(cwd, &Vec::from_iter(pathspecs.iter().map(String::as_str)));
                spared.extend(added.into_iter().flat_map(|it| it.files.into_keys()));
            }
        }
        let texts = files
            .iter()
            .map(|(key, file)| (key.path.as_str(), as_bytes(&file.bytes).unwrap_or_default()));
        let texts: Vec<(&str, &[u8])> = texts.collect();
        let paths: Vec<&str> =
            texts.iter().map(|(path, _)| *path).filter(|it| !spared.contains(*it)).collect();
        // If git fails here, the command is no worse off than without.
        _ = git.settle_clashes_with(&texts);
        _ = put_aside(
            &git,
            &paths,
            &steps.iter().filter_map(revisions).flatten().collect::<Vec<_>>(),
        );
        Ok(())
    }

    pub(in crate::handler) fn unpark(&mut self) -> Result<()> {
        if !self.activity.progress.git.has_parked {
            return Ok(());
        }
        self.checkout().inspect(|git| git.stop_settling());
        self.context.query(|txn| {
            shared_files::set_parked(txn, false);
            shared_files::refresh_all(txn)
        })?;
        let shared = self.context.snapshot(|txn| shared_files::shared_files(txn))?;
        let paths: Vec<&str> = shared.keys().map(|key| key.path.as_str()).collect();
        let in_git = self.context.tree().texts_in_git("", &paths).unwrap_or_default();
        let old_head = self.activity.progress.git.merges_from.take();
        let before = old_head.and_then(|it| self.context.tree().texts_in_git(&it, &paths).ok());
        for (at, (key, text)) in shared.keys().zip(&in_git).enumerate() {
            let is_known = self.context.snapshot(|txn| {
                txn.load_path(key)?;
                Ok(text.is_none() || txn.history().has_held(key, Content::of(text.as_deref()))?)
            })?;
            let base = before.as_ref().and_then(|it| it.get(at)?.as_deref());
            let takes_in = |(base, text)| self.take_in(key, base, text).unwrap_or(false);
            if is_known || base.zip(text.as_deref()).is_some_and(takes_in) {
                self.unparked.push(key.path.to_string());
            }
        }
        self.activity.progress.git.has_parked = false;
        Ok(())
    }

    /// Adds to the shared text what a merge has brought in. False if the two clash.
    fn take_in(&self, key: &Key, base: &[u8], merged: &[u8]) -> Result<bool> {
        let shared = self.context.query(|txn| File::sync(txn, key))?.and_then(|it| it.bytes);
        let both = shared.and_then(|it| merge::merge_forward(&key.path, base, merged, &it));
        let (Some(both), Some(root)) = (both, self.context.tree().root()) else { return Ok(false) };
        // As an outside edit, it is nobody's work, and is merged with any write that comes between.
        let is_written = std::fs::write(root.join(&*key.path), both).is_ok();
        self.context.query(|txn| File::sync(txn, key)).map(|_| is_written)
    }

    /// That git's text has given way is no news if it had nothing of its own.
    pub(in crate::handler) fn is_of_parking(&self, notice: &Notice) -> bool {
        notice.kind == "copy_replaced"
            && notice.path.as_ref().is_some_and(|it| self.unparked.contains(it))
    }
}

/// A tracked file gets the index's text. An untracked one goes if one of `revisions` would bring it.
fn put_aside(git: &Checkout, paths: &[&str], revisions: &[String]) -> Result<()> {
    let changed = git.differences(&git.root, &[])?.files;
    let changed = paths.iter().filter_map(|path| Some((*path, changed.get(*path)?)));
    let (tracked, untracked): (Vec<_>, Vec<_>) =
        changed.filter(|(_, it)| !it.is_unmerged).partition(|(_, it)| it.index.is_some());
    let [tracked, untracked] =
        [tracked, untracked].map(|it| Vec::from_iter(it.into_iter().map(|(path, _)| path)));
    if !tracked.is_empty() {
        git.lines(&[&["checkout-index", "--force", "--index", "--"], &tracked[..]].concat())?;
    }
    for commit in revisions.iter().filter_map(|it| git.commit_named(it).ok()?) {
        for path in git.objects(Some(&commit), &untracked)?.keys() {
            _ = std::fs::remove_file(git.root.join(path));
        }
    }
    Ok(())
}

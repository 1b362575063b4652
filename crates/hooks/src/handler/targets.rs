//! The files that a call's writes stand for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use engine::api::Result;
use engine::{Attempt, limits};
use protocol::{Act, Key};
use smol_str::SmolStr;

use super::ToolCall;
use super::context::Context;
use super::open_calls::{Named, Role};
use super::tree_snapshot::{IGNORED_FILES, TreeSnapshot, known_at_or_below};
use crate::effects::Write;

/// One write of one file.
#[derive(Clone)]
pub struct Target {
    pub key: Key,
    pub write: Write,
    pub is_rebuildable: bool,
    /// A snapshot has shown that git has what it holds, as far as this write goes.
    pub is_clean: bool,
}

#[derive(Default)]
pub struct Targets {
    pub files: Vec<Target>,
    /// Those that are removed or moved as a whole.
    pub folders: Vec<Key>,
    pub named: BTreeMap<SmolStr, Named>,
    /// Files that no key can name, and whether the call destroys each.
    pub unnameable: Vec<(PathBuf, bool)>,
    /// Why not all that the call destroys is listed.
    pub doubt: Option<String>,
    pub removes_store: bool,
    /// It deletes or discards something that has a key.
    pub destroys: bool,
}

pub fn act_of(write: &Write) -> Act {
    match write {
        Write::Text(_) => Act::Rewrite,
        Write::CopyOf(_) | Write::Output => Act::Replace,
        Write::Edits(_) | Write::MoveTo(_) => Act::Edit,
        Write::Delete => Act::Delete,
        Write::Discard(_) => Act::Discard,
    }
}

pub struct TargetFinder<'c> {
    pub context: &'c Context<'c>,
}

impl TargetFinder<'_> {
    fn name(&self, targets: &mut Targets, key: &Key, write: &Write) {
        let is_guarded = |to: &Path| {
            self.context.guarded(to).is_some_and(|it| !self.context.tree().is_rebuildable(&it.path))
        };
        let (act, role) = match write {
            Write::MoveTo(to) if is_guarded(to) => (Act::Edit, Role::MovedAway),
            // Nothing guards it there, so its authors are told as of a deletion.
            Write::MoveTo(_) => (Act::Delete, Role::Written),
            _ => (act_of(write), Role::Written),
        };
        targets.named.insert(key.path.clone(), Named { act, role });
    }

    pub fn targets(&self, call: &ToolCall<'_>, tree: Option<&TreeSnapshot>) -> Result<Targets> {
        let (mut targets, disk) = (Targets::default(), self.context.disk());
        let mut rebuildable_folders: HashMap<&Path, bool> = HashMap::new();
        for (path, write) in &call.effects.writes {
            let removes = act_of(write).destroys() || matches!(write, Write::MoveTo(_));
            targets.removes_store |= removes && disk.is_state(path);
            // Git lists each file of a `node_modules` that it does not ignore.
            if let (Write::Discard(_), Some(folder), Some(tree)) = (write, path.parent(), tree) {
                let is_rebuildable =
                    || self.context.guarded(folder).is_some_and(|it| tree.is_rebuildable(&it.path));
                if *rebuildable_folders.entry(folder).or_insert_with(is_rebuildable) {
                    continue;
                }
            }
            let Some(key) = self.context.guarded(path) else {
                let is_odd = self.context.tree().is_unnameable(path);
                targets.unnameable.extend(is_odd.then(|| (path.clone(), act_of(write).destroys())));
                continue;
            };
            self.name(&mut targets, &key, write);
            targets.destroys |= act_of(write).destroys();
            if let Some(tree) = tree.filter(|_| act_of(write).destroys()) {
                targets.doubt = targets.doubt.take().or_else(|| left_out_of(&key, tree));
            }
            if !disk.stat(&key.path).is_some_and(|stat| stat.is_folder) {
                targets.files.push(self.target(key, write.clone(), tree));
            } else if removes {
                self.add_folder(&mut targets, &key, write, tree)?;
            }
        }
        targets.files.retain(|target| !self.context.ignores(&target.key.path));
        Ok(targets)
    }

    fn target(&self, key: Key, write: Write, tree: Option<&TreeSnapshot>) -> Target {
        let path = key.path.as_str();
        let is_clean = tree.is_some_and(|tree| tree.is_clean(path));
        let is_rebuildable = !tree.is_some_and(|tree| tree.status.differing.contains_key(path))
            && (tree.is_some_and(|tree| tree.is_rebuildable(path))
                || (!is_clean && self.context.tree().is_rebuildable(path)));
        let is_clean = is_clean && !matches!(write, Write::Discard(_));
        Target { key, write, is_rebuildable, is_clean }
    }

    /// A folder stands for the files in it that are known, or that git does not have.
    fn add_folder(
        &self,
        targets: &mut Targets,
        folder: &Key,
        write: &Write,
        tree: Option<&TreeSnapshot>,
    ) -> Result<()> {
        let twins: Vec<Key> = self.context.engine.with_shared_twin(folder.clone()).collect();
        let known = self.context.snapshot(|txn| {
            let known = twins.iter().map(|it| known_at_or_below(txn, it, limits::UNTRACKED_FILES));
            Ok(known.collect::<Attempt<Vec<_>>>()?.concat())
        })?;
        targets.folders.extend(twins);
        let mut files: BTreeSet<String> = known.iter().map(|key| key.path.to_string()).collect();
        let is_inside =
            |path: &&String| folder.covers(&Key { path: path.as_str().into(), ..folder.clone() });
        if let Some(tree) = tree {
            files.extend(tree.status.differing.keys().filter(is_inside).cloned());
            let around =
                tree.status.ignored.iter().find(|it| Path::new(&folder.path).starts_with(it));
            let own = folder.path.to_string();
            let ignored = tree.status.ignored.iter().filter(is_inside).chain(around.map(|_| &own));
            for path in ignored.filter(|it| act_of(write).destroys() && !self.context.ignores(it)) {
                match self.context.tree().ignored_files(path, IGNORED_FILES) {
                    Some(ignored) => files.extend(ignored),
                    None if tree.is_made_by_agent(path) => {}
                    None => {
                        targets.doubt = Some(format!(
                            "{path} has over {IGNORED_FILES} files that git ignores, which are not saved"
                        ))
                    }
                }
            }
        }
        for path in files {
            let rest = Path::new(&path).strip_prefix(&folder.path).unwrap_or(Path::new(&path));
            if let Write::MoveTo(to) = write
                && let Some(key) = self.context.guarded(&to.join(rest))
            {
                let copy = Write::CopyOf(path.as_str().into());
                self.name(targets, &key, &copy);
                targets.files.push(self.target(key, copy, tree));
            }
            targets.files.push(self.target(self.context.key_of(&path), write.clone(), tree));
        }
        Ok(())
    }
}

/// Why `key` cannot be destroyed, if it holds or lies in something that no snapshot has.
fn left_out_of(key: &Key, tree: &TreeSnapshot) -> Option<String> {
    let path = Path::new(if key.path == Key::ROOT_PATH { "" } else { &key.path });
    let mut left_out =
        tree.status.left_out.iter().filter(|it| it.starts_with(path) || path.starts_with(it));
    let left_out = left_out.find(|it| !it.to_str().is_some_and(|it| tree.is_made_by_agent(it)))?;
    Some(match &tree.status.fault {
        Some(fault) => fault.clone(),
        None => format!("{} is not saved, for its name or its number of files", left_out.display()),
    })
}

//! After a write: will git merge this file with each other worktree's?

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use backend::git::{self, Checkout, Trial, Worktree};
use engine::api::Result;
use engine::history::VERSIONS_LOOKED_UP;
use engine::quoting::{clipped, quoted};
use engine::{Attempt, Txn, limits};
use protocol::{Agent, Key, NoticeKind};

use crate::Lookout;
use crate::api::{Conflict, Hunk};
use crate::definitions::NEWEST;
use crate::worktrees::{Worktrees, hunks};

const KIND: &str = "will_conflict";
const HUNK_CHARS: usize = 240;
const FILES_PER_QUESTION: usize = 64;

type Text = Option<Vec<u8>>;

/// What is no regular file counts as absent. Of one that is too large, its size has to do.
pub fn read(file: &Path) -> Text {
    let size = file.symlink_metadata().ok().filter(|it| it.is_file())?.len();
    if size > limits::FILE_BYTES as u64 {
        Some(format!("\0{size}").into())
    } else {
        fs::read(file).ok()
    }
}

/// Whether a file holds git's text, with either kind of line end.
pub fn is_checkout_of(file: &Text, in_git: &Text) -> bool {
    file == in_git || file.is_some() && *file == in_git.as_deref().and_then(git::with_crlf)
}

/// Other worktrees have a renamed file under that name.
fn old_name(txn: &Txn<'_>, key: &Key) -> Attempt<Option<Key>> {
    let revisions = txn.history().revisions(key, NEWEST, VERSIONS_LOOKED_UP)?;
    Ok(revisions.into_iter().find_map(|(_, it)| it.renamed_from).map(|(path, _)| txn.key_of(&path)))
}

impl Lookout<'_> {
    /// Returns how many files were left out, for lack of time or of room for notices.
    pub(crate) fn compare_lines<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Result<usize> {
        let Some(root) = self.engine.backend().tree.root() else { return Ok(0) };
        let (git, keys) = (Checkout::of(root), Vec::from_iter(keys));
        let has_siblings = |git: &Checkout| git.repository.linked().next().is_some();
        let Some(git) = git.filter(|it| !keys.is_empty() && has_siblings(it)) else { return Ok(0) };
        let old_names = self
            .engine
            .look(|txn| keys.iter().map(|it| old_name(txn, it)).collect::<Attempt<Vec<_>>>())?;
        let keys =
            Vec::from_iter(BTreeSet::from_iter(keys.into_iter().chain(old_names.iter().flatten())));
        let (worktrees, mut left) = (Worktrees::of(self, &git)?, keys.len());
        for keys in keys.chunks(FILES_PER_QUESTION).take_while(|_| !self.is_over()) {
            left -= worktrees.compare(keys)?;
        }
        Ok(left)
    }

    /// It is told again only if the other side's lines change.
    fn tell_of(&self, key: &Key, conflict: &Conflict, roots: [&Path; 2]) -> Result<()> {
        let state = |side: usize| {
            (
                conflict.sides[side].exists,
                Vec::from_iter(conflict.hunks.iter().map(|it| &it.sides[side])),
            )
        };
        if self.is_news(&self.me(), (roots[0], roots[1], &key.path), state(1)) {
            self.tell(KIND, key, &in_words(conflict, 1));
        }
        let mut peers: Vec<Agent> =
            conflict.sides[1].agents.iter().map(|it| Agent::new(it)).collect();
        peers.retain(|peer| {
            *peer != self.me() && self.is_news(peer, (roots[1], roots[0], &key.path), state(0))
        });
        if peers.is_empty() {
            return Ok(());
        }
        let kind = NoticeKind::WillConflict(format!("{KIND}: {}", in_words(conflict, 0)).into());
        self.engine.deferring_notices().transact(|txn| {
            peers.iter().for_each(|peer| txn.protocol_mut().tell(peer, key, kind.clone()));
            Ok(())
        })
    }
}

impl Worktrees<'_> {
    /// Returns how many of them it got to.
    fn compare(&self, keys: &[&Key]) -> Result<usize> {
        let Some((here, others)) = self.all.split_first().filter(|it| self.is_own(it.0)) else {
            return Ok(keys.len());
        };
        let mut rivals = Vec::new();
        for there in others {
            rivals.extend(self.merge_base(&here.head, &there.head)?.map(|base| (there, base)));
        }
        // Most worktrees start from the same few commits, and one question gets all the texts.
        let commits = BTreeSet::from_iter(rivals.iter().map(|(_, base)| base.as_str()));
        let wanted = keys.iter().flat_map(|key| commits.iter().map(|it| (*it, key.path.as_str())));
        let mut texts = git::texts(&self.git.root, wanted)?.into_iter();
        for (done, key) in keys.iter().enumerate() {
            let bases = BTreeMap::from_iter(commits.iter().copied().zip(&mut texts));
            if bases.len() < commits.len() || self.lookout.is_over() {
                return Ok(done);
            }
            let own = read(&self.git.root.join(&*key.path));
            for (there, base) in &rivals {
                self.compare_file(key, [here, there], &own, &bases[base.as_str()])?;
            }
        }
        Ok(keys.len())
    }

    fn compare_file(
        &self,
        key: &Key,
        [here, there]: [&Worktree; 2],
        own: &Text,
        base: &Text,
    ) -> Result<()> {
        let (path, lookout, root) = (key.path.as_str(), self.lookout, self.root_of(there));
        let text = read(&root.join(path));
        let is_apart = *own == text
            || is_checkout_of(&text, base)
            || is_checkout_of(own, base)
            || (base.is_none() && lookout.engine.backend().disk.is_ignored_by_git(path));
        // In the midst of a merge, the files have work that HEAD does not account for.
        if !is_apart && (here.is_merging() || there.is_merging()) {
            return Ok(());
        }
        let found =
            if is_apart { None } else { self.merge(path, [here, there], [own, base, &text])? };
        let Some(hunks) = found else {
            lookout.forget(&lookout.me(), (&self.git.root, root, path));
            return Ok(());
        };
        let sides = [self.side(here, path)?, self.side(there, path)?];
        lookout.tell_of(key, &Conflict { path: path.into(), sides, hunks }, [&self.git.root, &root])
    }

    /// The texts are ours, the base and theirs. `None` if git merges them, or theirs does not count.
    fn merge(
        &self,
        path: &str,
        [here, there]: [&Worktree; 2],
        texts: [&Text; 3],
    ) -> Result<Option<Vec<Hunk>>> {
        let bytes = texts.map(|it| it.as_deref().unwrap_or_default());
        let regions = if texts[0].is_some() && texts[2].is_some() {
            self.git.merge_file(bytes)?
        } else {
            None
        };
        if regions.as_ref().is_some_and(Vec::is_empty)
            || !self.counts(there, path, self.is_default(here))?
        {
            return Ok(None);
        }
        let has_cr = bytes.map(|it| it.contains(&b'\r'));
        let attributes = self.git.lines(&[
            "check-attr",
            "merge",
            "filter",
            "working-tree-encoding",
            "--",
            path,
        ])?;
        let is_plain = has_cr.iter().all(|it| *it == has_cr[1])
            && attributes.iter().all(|it| it.ends_with(": unspecified"));
        if let Some(regions) = regions.filter(|_| is_plain) {
            return Ok(Some(hunks(regions)));
        }
        // A deletion may be a rename, and attributes change the rules. Only a whole merge can tell.
        let trial = Trial::new(self.git)?;
        let tips = [trial.snapshot(here)?, trial.snapshot(there)?];
        let mut names = vec![path.to_owned()];
        names.extend(trial.new_name(path, [&tips[0], &tips[1]])?);
        names.extend(trial.new_name(path, [&tips[1], &tips[0]])?);
        let mut files = trial.merge([&tips[0], &tips[1]])?.into_iter();
        Ok(files.find(|(it, _)| names.contains(it)).map(|(_, regions)| hunks(regions)))
    }
}

/// For the side that is not `other`.
fn in_words(Conflict { path, sides, hunks }: &Conflict, other: usize) -> String {
    let what = match hunks.first().map(|it| (it.line, it.sides[other].trim_end())) {
        None if !sides[other].exists => "It is deleted there, or renamed".into(),
        None if !sides[1 - other].exists => "It is changed there".into(),
        None => "Git cannot merge this kind of file".into(),
        Some((line, "")) => {
            format!("Near line {line}, they have removed lines that you have changed")
        }
        Some((line, text)) => {
            format!("Near line {line}, they have {}", quoted(&clipped(text, HUNK_CHARS)))
        }
    };
    let more = if hunks.len() > 1 {
        format!(" It is the first of {} places.", hunks.len())
    } else {
        String::new()
    };
    format!(
        "{path} will not merge with the work of {}. {what}.{more} Nothing was stopped; `writefence conflicts` shows both sides.",
        sides[other].name()
    )
}

//! The uncommitted work in one worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use backend::git::{Difference, Differences, Object};
use engine::api::{Refusal, Result};
use engine::history::is_executable;
use engine::store::Tag;
use engine::traits::Disk;
use engine::{Access, Attempt, Txn, limits};
use merge::authorship::Means;
use protocol::{Agent, Artifact, CheckoutId, Key, Scope, Time};

use crate::Changes;
use crate::base::Bases;
use crate::chain::{Chain, Link, MOST_LINKS, Maker};
use crate::file_work::{Depth, FileWork};
use crate::site::{Site, Standing};

/// Fewer files are not worth a thread.
const FILES_PER_THREAD: usize = 64;
const MOST_THREADS: usize = 8;

/// Who has work in each file.
pub type Authors = BTreeMap<String, BTreeSet<Agent>>;

/// What a file is compared with its base as.
#[derive(Clone, Copy)]
pub enum Tip<'a> {
    Disk,
    /// What the index or a commit has.
    Git(&'a Bases<'a>),
}

pub struct Survey<'s> {
    pub differences: Differences,
    pub bases: Bases<'s>,
    /// In order of path.
    pub files: Vec<FileWork>,
}

pub fn is_among(paths: &[String], path: &str) -> bool {
    paths.is_empty()
        || paths.iter().any(|it| it == Key::ROOT_PATH || Path::new(path).starts_with(it))
}

pub fn objects_of(
    files: &BTreeMap<String, Difference>,
    side: fn(&Difference) -> &Option<Object>,
) -> BTreeMap<String, Option<Object>> {
    files.iter().map(|(path, it)| (path.clone(), side(it).clone())).collect()
}

impl Changes<'_> {
    /// Of the files at or below `paths`. `more` are looked at though git finds them unchanged.
    pub(crate) fn survey<'s>(
        &self,
        site: &'s Site,
        (paths, more): (&[String], &[String]),
        depth: Depth,
    ) -> Result<Survey<'s>> {
        let mut differences = self.differences(site)?;
        let more: Vec<&str> = more
            .iter()
            .map(String::as_str)
            .filter(|it| !differences.files.contains_key(*it))
            .collect();
        let mut clean = match (&site.git, &differences.head) {
            (Some(git), Some(head)) => git.objects(Some(head), &more)?,
            _ => BTreeMap::new(),
        };
        for path in more {
            let head = clean.remove(path);
            let (mode, index) = (head.as_ref().map(|it| it.mode), head.clone());
            differences
                .files
                .insert(path.into(), Difference { head, index, mode, is_unmerged: false });
        }
        // Either half of a rename may be the one that is asked for.
        differences.files.retain(|path, it| {
            let may_be_renamed = it.head.is_none() || it.mode.is_none();
            (may_be_renamed || is_among(paths, path))
                && self.engine.check_access(path, Access::Read).is_ok()
        });
        if differences.files.len() > limits::UNTRACKED_FILES {
            let what = "The number of changed files";
            let mut refusal = Refusal::too_large(what, limits::UNTRACKED_FILES, "files");
            refusal.detail += " Have git ignore what is no work of yours.";
            return Err(refusal);
        }
        let bases = Bases::fetch(site.git.as_ref(), objects_of(&differences.files, |it| &it.head))?;
        let mut files = self.examine(site, &differences.files, (&bases, Tip::Disk), depth)?;
        files.retain(|file| file.paths().any(|path| is_among(paths, path)));
        Ok(Survey { differences, bases, files })
    }

    fn differences(&self, site: &Site) -> Result<Differences> {
        let place = match (&site.standing, &site.git) {
            (Standing::Removed(place), _) => Some(place),
            (_, Some(git)) => return Ok(git.differences(&site.root, &[])?),
            (_, None) => None,
        };
        let known = self.recall(|txn| recorded_paths(txn, site.checkout))?;
        let mut files: BTreeMap<_, _> =
            known.iter().map(|path| (path.clone(), Difference::default())).collect();
        let Some((place, git)) = place.zip(site.git.as_ref()) else {
            return Ok(Differences { files, ..Differences::default() });
        };
        let tip =
            place.branch.iter().map(|it| format!("refs/heads/{it}")).chain(place.head.clone());
        let head = tip.into_iter().find_map(|name| git.commit_named(&name).ok()?);
        let paths: Vec<&str> = known.iter().map(String::as_str).collect();
        for (path, head) in head.iter().flat_map(|it| git.objects(Some(it), &paths)).flatten() {
            files.entry(path).or_default().head = Some(head);
        }
        files.retain(|path, it| {
            it.head.is_some() || !self.engine.backend().disk.is_ignored_by_git(path)
        });
        Ok(Differences { head, branch: place.branch.clone(), files })
    }

    /// The two halves of a rename are one file.
    pub(crate) fn examine(
        &self,
        site: &Site,
        files: &BTreeMap<String, Difference>,
        sides: (&Bases<'_>, Tip<'_>),
        depth: Depth,
    ) -> Result<Vec<FileWork>> {
        let all: Vec<(&String, &Difference)> = files.iter().collect();
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let examine = |part: &[(&String, &Difference)]| {
            let each = |txn: Option<&Txn<'_>>| -> Attempt<Vec<FileWork>> {
                let examiner = Examiner::new(self, txn, site, sides);
                part.iter().map(|(path, it)| examiner.file(path, it, depth)).collect()
            };
            match site.checkout {
                Some(_) => self.engine.look(|txn| each(Some(txn))),
                None => each(None).map_err(engine::Stop::into_refusal),
            }
        };
        let mut parts = all.chunks(all.len().div_ceil(threads).max(FILES_PER_THREAD));
        let first = parts.next().unwrap_or_default();
        let mut files = std::thread::scope(|scope| {
            let rest: Vec<_> = parts.map(|part| scope.spawn(|| examine(part))).collect();
            let mut files = examine(first)?;
            for thread in rest {
                files.extend(
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok::<_, Refusal>(files)
        })?;
        // A path that git has is part of another file only as that one's base.
        let former = files.iter().flat_map(|file| {
            let is_part =
                move |it: &&str| *it != file.path() && (*it == file.base.path || !sides.0.has(it));
            file.paths().filter(is_part)
        });
        let former: BTreeSet<String> = former.map(Into::into).collect();
        files.retain(|file| file.newest().content.exists() || !former.contains(file.path()));
        Ok(files)
    }

    /// Who has uncommitted work in these files of the caller's checkout, which `git` has listed.
    pub fn authors_on_disk(&self, files: &BTreeMap<String, Difference>) -> Result<Authors> {
        let site = self.own_site()?;
        let bases = Bases::fetch(site.git.as_ref(), objects_of(files, |it| &it.head))?;
        Ok(authors(self.examine(&site, files, (&bases, Tip::Disk), Depth::Authors)?))
    }

    /// Whose work lies between the `head` and the `index` of each.
    pub fn authors_in_git(&self, files: &BTreeMap<String, Difference>) -> Result<Authors> {
        let site = self.own_site()?;
        let mut files = files.clone();
        files.retain(|_, it| {
            it.head != it.index && it.head.iter().chain(&it.index).all(Object::is_file)
        });
        let [old, new] = [objects_of(&files, |it| &it.head), objects_of(&files, |it| &it.index)]
            .map(|objects| Bases::fetch(site.git.as_ref(), objects));
        Ok(authors(self.examine(&site, &files, (&old?, Tip::Git(&new?)), Depth::Authors)?))
    }
}

fn authors(files: Vec<FileWork>) -> Authors {
    let all = files.iter().map(|file| (file.path().to_owned(), file.authors()));
    all.filter(|(_, authors)| !authors.is_empty()).collect()
}

fn recorded_paths(txn: &Txn<'_>, checkout: Option<CheckoutId>) -> Attempt<Vec<String>> {
    let own = checkout.map(Scope::Checkout).into_iter();
    let mut paths = Vec::new();
    for scope in own.chain((checkout == Some(txn.checkout())).then_some(Scope::Shared)) {
        for (_, row) in
            txn.rows().under(&Tag::Artifact.row().scope(scope), limits::UNTRACKED_FILES)?
        {
            paths.push(txn.rows().decode::<(Key, Artifact)>(&row)?.0.path.into());
        }
    }
    Ok(paths)
}

pub struct Examiner<'e, 'a> {
    changes: &'e Changes<'e>,
    txn: Option<&'e Txn<'a>>,
    site: &'e Site,
    bases: &'e Bases<'e>,
    tip: Tip<'e>,
    running: Vec<crate::RunningCall>,
    is_vacated: Box<dyn Fn(&str) -> bool + 'e>,
}

impl<'e, 'a> Examiner<'e, 'a> {
    pub fn new(
        changes: &'e Changes<'e>,
        txn: Option<&'e Txn<'a>>,
        site: &'e Site,
        (bases, tip): (&'e Bases<'e>, Tip<'e>),
    ) -> Self {
        let running = txn.zip(site.checkout).map(|(txn, id)| (changes.running_calls)(txn, id));
        let is_vacated =
            Box::new(|path: &str| site.disk().is_none_or(|it| it.stat(path).is_none()));
        Self { changes, txn, site, bases, tip, running: running.unwrap_or_default(), is_vacated }
    }

    /// Up to what the disk holds now.
    pub fn chain(&self, path: &str) -> Attempt<Chain<'_, 'a>> {
        let key = self.changes.engine.key_in(self.site.checkout.unwrap_or_default(), path);
        let mut chain = Chain::recorded(self.txn, &key, &self.is_vacated, &self.running)?;
        if let Some(disk) = self.site.disk() {
            chain.end_with(Link::on_disk(
                disk,
                &key,
                self.txn.map_or(Time::default(), Txn::now),
            )?)?;
        }
        Ok(chain)
    }

    fn file(&self, path: &str, difference: &Difference, depth: Depth) -> Attempt<FileWork> {
        let mut chain = self.chain(path)?;
        if self.site.git.is_none() {
            // Without git, what was there when an agent first looked counts as committed.
            chain.link(MOST_LINKS)?;
            let oldest = chain.links.len() - 1;
            return FileWork::since(&mut chain, oldest);
        }
        let on_disk = chain.links[0].mode.map(is_executable);
        let to_git = difference.mode.map(|mode| mode == Object::EXECUTABLE);
        let ignores_modes = on_disk.zip(to_git).is_some_and(|(one, other)| one != other);
        if let Tip::Git(tips) = self.tip {
            self.end_in_git(&mut chain, tips, path)?;
        }
        let mut base = self.bases.of(path);
        if base.object.is_none() {
            let is_earlier = |link: &Link| !link.content.exists() || self.bases.has(&link.key.path);
            if let Some(index) = chain.find(MOST_LINKS, is_earlier)? {
                base = self.bases.of(&chain.links[index].key.path);
            }
            base.object.is_none().then(|| base.path = path.into());
        }
        FileWork::of(&mut chain, (self.bases, base), depth, ignores_modes)
    }

    fn end_in_git(&self, chain: &mut Chain<'_, '_>, tips: &Bases<'_>, path: &str) -> Attempt<()> {
        let mut tip = tips.of(path);
        if chain.links[0].content != tip.content {
            tip = tips.on_disk(&tip, chain)?.unwrap_or(tip);
        }
        // Git's text of a large file is not read, and is most likely the newest.
        if tip.object.is_some() && tip.bytes.is_none() {
            return Ok(());
        }
        let Link { key, at, .. } = chain.links[0].clone();
        let mode = tip.object.map(|it| it.mode);
        chain.end_with(Link::given(
            &key,
            tip.bytes,
            mode,
            at,
            Maker::new(Agent::OUTSIDE, Means::Transport),
        ))
    }
}

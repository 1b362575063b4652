//! The chosen agents' work on top of HEAD: as a patch, or as a commit.

use std::collections::{BTreeMap, BTreeSet};

use backend::git::{Difference, Object, Source};
use engine::api::{Reason, Refusal, Result};
use engine::{Access, Attempt, Txn, limits, validate};
use protocol::{Agent, Bytes, Key, Separation, as_bytes};

use crate::Changes;
use crate::api::{ChangedFile, Committed, Patch, Work};
use crate::base::Bases;
use crate::choice::{Choice, listed};
use crate::file_work::{Depth, FileWork};
use crate::makers::Makers;
use crate::site::Site;
use crate::survey::{Authors, Survey, Tip};

/// Git's hooks find this variable during a commit of chosen work, with its authors.
pub const CHOSEN_AUTHORS: &str = "WRITEFENCE_COMMIT_BY";
/// How often a commit starts over because another came first.
const MOST_ROUNDS: usize = 5;

pub type Sources = Vec<(String, Option<Source>)>;

impl<'s> Survey<'s> {
    fn parts(&self, choice: &Choice) -> Result<Vec<(&FileWork, ChangedFile)>> {
        let parts = self
            .files
            .iter()
            .filter_map(|file| Some((file, file.part(|step| choice.has(file.author(step)))?)));
        let parts: Vec<_> = parts.collect();
        if parts.is_empty() {
            return Err(choice.has_nothing(
                "no uncommitted work",
                self.files.iter().flat_map(FileWork::authors).collect(),
            ));
        }
        Ok(parts)
    }
}

impl Changes<'_> {
    fn site_with_work(&self, work: &Work, choice: &Choice) -> Result<Site> {
        self.site_of(work, |site| {
            Ok(self.survey(site, (&choice.paths, &[]), Depth::Authors)?.parts(choice).is_ok())
        })
    }

    /// What git is to have of these files, with the chosen steps on top of their bases.
    pub(crate) fn sources<'f>(
        &self,
        bases: &Bases<'_>,
        files: impl Iterator<Item = &'f FileWork> + Clone,
        is_chosen: impl Fn(&FileWork, usize) -> bool,
    ) -> Result<Sources> {
        let all = |txn: Option<&Txn<'_>>| {
            let each = files
                .clone()
                .map(|file| sources_of(txn, bases, file, &|step| is_chosen(file, step)));
            Ok(each.collect::<Attempt<Vec<_>>>()?.into_iter().flatten().collect())
        };
        match self.engine.has_store() {
            true => self.engine.look(|txn| all(Some(txn))),
            false => all(None).map_err(engine::Stop::into_refusal),
        }
    }

    pub fn patch(&self, work: &Work) -> Result<Patch> {
        let choice = self.choice(work, false)?;
        let site = self.site_with_work(work, &choice)?;
        let (git, survey) =
            (site.git()?, self.survey(&site, (&choice.paths, &[]), Depth::Authors)?);
        let parts = survey.parts(&choice)?;
        let is_own = |file: &FileWork, step: usize| choice.has(file.author(step));
        let needed: BTreeMap<&str, BTreeSet<usize>> = parts
            .iter()
            .map(|(file, _)| (file.path(), foundation(file, |step| is_own(file, step))))
            .collect();
        let is_needed = |file: &FileWork, step: usize| needed[file.path()].contains(&step);
        let files = parts.iter().map(|(file, _)| *file);
        let old = self.sources(&survey.bases, files.clone(), is_needed)?;
        let new = self.sources(&survey.bases, files, |file, step| {
            is_needed(file, step) || is_own(file, step)
        })?;
        let files = parts.into_iter().map(|(_, part)| part).collect();
        Ok(Patch { by: choice.names(), files, patch: git.patch([old, new])? })
    }

    /// The same for a person: each file before and after, unless only a hash is kept of that.
    pub fn texts(&self, work: &Work) -> Result<Vec<(ChangedFile, Option<[Bytes; 2]>)>> {
        let choice = self.choice(work, false)?;
        let site = self.site_with_work(work, &choice)?;
        let survey = self.survey(&site, (&choice.paths, &[]), Depth::Authors)?;
        let parts = survey.parts(&choice)?;
        self.recall(|txn| {
            let texts = parts.iter().map(|(file, part)| {
                let is_own = |step| choice.has(file.author(step));
                let needed = foundation(file, is_own);
                let [old, new] = [false, true].map(|has_own| {
                    let is_chosen = |step| needed.contains(&step) || (has_own && is_own(step));
                    file.outcome(Some(txn), file.work.base_with(&is_chosen))
                });
                Ok((part.clone(), old?.bytes.zip(new?.bytes).map(Into::into)))
            });
            texts.collect()
        })
    }

    pub fn commit(&self, work: &Work, message: &str) -> Result<Committed> {
        validate::check_length("The message", Some(message), limits::NOTE_CHARS)?;
        if message.trim().is_empty() || message.contains('\0') {
            return Err(Refusal::argument("A commit needs a message, and one that is text."));
        }
        self.engine.check_access(Key::ROOT_PATH, Access::Run)?;
        let choice = self.choice(work, false)?;
        let site = self.site_with_work(work, &choice)?;
        if let Some(open) = self.opener_for(&site)? {
            let there = Changes { engine: &open(&site.root)?, ..*self };
            return there.commit(&choice.as_work_in(&site), message);
        }
        let _turn = site.git()?.turn_to_commit()?;
        for _ in 0..MOST_ROUNDS {
            if let Some(committed) = self.try_to_commit(&site, &choice, message)? {
                let makers = Makers { by: Agent::new(&self.engine.name()), owners: choice.agents };
                makers.save(&*self.engine.backend().notes, &committed.commit);
                return Ok(committed);
            }
        }
        Err(Refusal::new(Reason::Busy, "Other commits keep coming first. Try again."))
    }

    /// `None` if HEAD has moved meanwhile.
    fn try_to_commit(
        &self,
        site: &Site,
        choice: &Choice,
        message: &str,
    ) -> Result<Option<Committed>> {
        let (git, survey) = (site.git()?, self.survey(site, (&choice.paths, &[]), Depth::Authors)?);
        let has_conflict = survey.differences.files.values().any(|it| it.is_unmerged);
        if let Some(command) =
            git.repository.unfinished_command().or(has_conflict.then_some("conflict"))
        {
            let detail = format!("Git is in the midst of a {command}. Finish that first.");
            return Err(Refusal::new(Reason::WrongState, detail));
        }
        let parts = survey.parts(choice)?;
        let is_chosen = |file: &FileWork, step: usize| choice.has(file.author(step));
        self.check_separation(Separation::Commit, choice, &parts, is_chosen)?;
        let sources =
            self.sources(&survey.bases, parts.iter().map(|(file, _)| *file), is_chosen)?;
        let (head, names) = (survey.differences.head.as_deref(), choice.names().join(" "));
        let Some(pending) = git.begin_commit(head, sources, message, (CHOSEN_AUTHORS, &names))?
        else {
            return Ok(None);
        };
        let in_commit = pending.files()?;
        let before = survey.files.iter().map(|it| (it.path().into(), it.authors())).collect();
        self.check_hooks_additions((choice, &before), &in_commit, &pending.intended)?;
        let by_hooks = in_commit.iter().filter(|(path, _)| !pending.intended.contains_key(*path));
        let by_hooks = by_hooks.map(|(path, it)| {
            let status = if it.head.is_none() {
                "added"
            } else if it.index.is_none() {
                "deleted"
            } else {
                "modified"
            };
            ChangedFile { path: path.clone(), status, ..ChangedFile::default() }
        });
        let files = parts.into_iter().map(|(_, part)| part).chain(by_hooks).collect();
        let staged = self.staged_with(site, choice, in_commit)?;
        let Some((commit, output)) = pending.finish(staged)? else { return Ok(None) };
        Ok(Some(Committed {
            commit,
            branch: survey.differences.branch.clone(),
            by: choice.names(),
            files,
            output,
        }))
    }

    /// A formatter in a pre-commit hook often ends in `git add`, which takes whole files.
    fn check_hooks_additions(
        &self,
        (choice, before): (&Choice, &Authors),
        in_commit: &BTreeMap<String, Difference>,
        intended: &BTreeMap<String, Option<Object>>,
    ) -> Result<()> {
        let mut added = in_commit.clone();
        added.retain(|path, it| intended.get(path) != Some(&it.index));
        if added.is_empty() {
            return Ok(());
        }
        let others = self.authors_in_git(&added)?.into_iter().filter_map(|(path, authors)| {
            // What the hook itself has changed passes for an outside edit.
            let had = |agent: &Agent| before.get(&path).is_some_and(|it| it.contains(agent));
            let is_others = |it: &&Agent| !choice.has(it) && (**it != Agent::OUTSIDE || had(it));
            let others = Vec::from_iter(authors.iter().filter(is_others));
            (!others.is_empty()).then(|| format!("{path} ({})", listed(others)))
        });
        match listed(others) {
            others if others.is_empty() => Ok(()),
            others => Err(Refusal::new(
                Reason::Entangled,
                format!(
                    "Git made no commit, since its pre-commit hook added others' work: {others}. Choose those authors too, with --by."
                ),
            )),
        }
    }

    /// What the index is to have: the commit's files, with what others have staged in them.
    fn staged_with(
        &self,
        site: &Site,
        choice: &Choice,
        in_commit: BTreeMap<String, Difference>,
    ) -> Result<Sources> {
        let paths: Vec<&str> = in_commit.keys().map(String::as_str).collect();
        let index = site.git()?.objects(None, &paths)?;
        let (mut sources, mut mixed) = (Sources::new(), BTreeMap::new());
        for (path, Difference { head, index: committed, .. }) in in_commit {
            let staged = index.get(&path).cloned();
            if staged == head || staged == committed || staged.is_none() || committed.is_none() {
                sources.push((path, committed.map(Source::Object)));
            } else {
                mixed.insert(path, Difference { head: staged, ..Difference::default() });
            }
        }
        let objects = mixed.iter().map(|(path, it)| (path.clone(), it.head.clone()));
        let bases = Bases::fetch(site.git.as_ref(), objects.collect())?;
        let files = self.examine(site, &mixed, (&bases, Tip::Disk), Depth::Authors)?;
        sources.extend(
            self.sources(&bases, files.iter(), |file, step| choice.has(file.author(step)))?,
        );
        Ok(sources)
    }
}

/// The other steps that the chosen ones build on, however remotely.
fn foundation(file: &FileWork, is_chosen: impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let mut needed = BTreeSet::new();
    for (step, earlier) in file.dependencies.iter().rev() {
        if needed.contains(step) || (is_chosen(*step) && !is_chosen(*earlier)) {
            needed.insert(*earlier);
        }
    }
    needed
}

fn sources_of(
    txn: Option<&Txn<'_>>,
    bases: &Bases<'_>,
    file: &FileWork,
    is_chosen: &dyn Fn(usize) -> bool,
) -> Attempt<Sources> {
    let outcome = file.outcome(txn, file.work.base_with(is_chosen))?;
    let (base, is_executable) = (&file.base, outcome.is_executable);
    let is_renamed = file.rename.is_some_and(is_chosen);
    let path = if is_renamed || file.rename.is_none() { file.path() } else { &base.path };
    let source = match (&base.object, &outcome.bytes) {
        _ if !outcome.content.exists() => None,
        (Some(object), _) if outcome.content == base.content => {
            let mode = if is_executable { Object::EXECUTABLE } else { Object::FILE };
            Some(Source::Object(Object {
                mode: if object.is_file() { mode } else { object.mode },
                ..object.clone()
            }))
        }
        (_, Some(bytes)) => {
            let bytes = as_bytes(bytes).unwrap_or_default().into();
            Some(Source::Bytes { bytes, is_executable, conversion: bases.conversion(path)? })
        }
        _ if outcome.content == file.newest().content => Some(Source::Disk { is_executable }),
        _ => {
            let detail =
                format!("{path} has changed since, and only a hash is kept of what it was.");
            return Err(Refusal::new(Reason::VersionGone, detail).at(path).into());
        }
    };
    Ok([(path.to_owned(), source)]
        .into_iter()
        .chain(is_renamed.then(|| (base.path.clone(), None)))
        .collect())
}

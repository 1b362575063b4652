//! A git with one branch, whose index is always as HEAD is.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::traits::{Difference, Tree, TreeStatus};

use super::machine::{Machine, file_of};
use super::script::PATHS;
use super::text::Texts;

pub const SILENT: &str = "git did not answer in time";
/// It outlasts a lease.
const SLOW_ANSWER: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Git {
    pub commits: Vec<Texts>,
    /// Each entry has what HEAD had, and what the files had.
    stash: Vec<(Texts, Texts)>,
    /// For each coming question, from the lowest bit on, whether it fails or is slow.
    pub failing: usize,
    pub slow: usize,
}

impl Git {
    pub fn head(&self) -> &Texts {
        self.commits.last().unwrap()
    }

    pub fn commit(&mut self, files: &Texts) {
        self.commits.extend((self.head() != files).then(|| files.clone()));
    }

    /// False if there was nothing to stash.
    pub fn stash(&mut self, files: &mut Texts) -> bool {
        let (head, is_dirty) = (self.head().clone(), self.head() != files);
        self.stash.extend(is_dirty.then(|| (head.clone(), std::mem::replace(files, head))));
        is_dirty
    }

    /// It refuses if a file of the entry has changed since.
    pub fn pop(&mut self, files: &mut Texts) {
        let touched = |(base, work): &(Texts, Texts)| -> Vec<usize> {
            (0..PATHS.len()).filter(|file| base[*file] != work[*file]).collect()
        };
        let applies =
            |it: &mut (Texts, Texts)| touched(it).iter().all(|at| files[*at] == it.0[*at]);
        if let Some(entry) = self.stash.pop_if(applies) {
            touched(&entry).into_iter().for_each(|file| files[file].clone_from(&entry.1[file]));
        }
    }

    fn revision(&self, name: &str) -> &Texts {
        name.parse().map_or(self.head(), |commit: usize| &self.commits[commit])
    }
}

impl Machine {
    pub fn ask_git<T>(&self, question: impl FnOnce(&Git) -> T) -> Result<T, String> {
        let state = &mut *self.state();
        let (fails, is_slow) = (state.git.failing & 1 == 1, state.git.slow & 1 == 1);
        (state.git.failing, state.git.slow) = (state.git.failing >> 1, state.git.slow >> 1);
        is_slow.then(|| state.clock.advance(SLOW_ANSWER));
        if fails { Err(SILENT.into()) } else { Ok(question(&state.git)) }
    }

    pub fn modified(&self) -> Result<Vec<&'static str>, String> {
        let files = self.texts();
        self.ask_git(|git| differing(git.head(), &files))
    }
}

fn differing(one: &Texts, other: &Texts) -> Vec<&'static str> {
    PATHS.into_iter().filter(|path| one[file_of(path)] != other[file_of(path)]).collect()
}

impl Tree for Machine {
    fn status(&self) -> TreeStatus {
        let all = |paths: &[&str], how| paths.iter().map(|path| (path.to_string(), how)).collect();
        match self.modified() {
            Ok(paths) => TreeStatus {
                head: Some((self.state().git.commits.len() - 1).to_string()),
                branch: Some("main".into()),
                differing: all(&paths, Difference::Modified),
                ..TreeStatus::default()
            },
            Err(fault) => TreeStatus {
                differing: all(&PATHS, Difference::Untracked),
                fault: Some(fault),
                ..TreeStatus::default()
            },
        }
    }

    fn has_git(&self) -> bool {
        true
    }

    fn changed_between(&self, old: &str, new: &str) -> Result<Vec<String>, String> {
        let paths = self.ask_git(|git| differing(git.revision(old), git.revision(new)))?;
        Ok(paths.into_iter().map(Into::into).collect())
    }

    fn texts_in_git(&self, revision: &str, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>, String> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        self.ask_git(|git| {
            paths
                .iter()
                .map(|it| Some(git.revision(revision)[file_of(it)].clone().into()))
                .collect()
        })
    }

    fn set_copy_aside(&self, _: &Path) -> io::Result<Option<PathBuf>> {
        unreachable!("the store is never locked for long")
    }
}

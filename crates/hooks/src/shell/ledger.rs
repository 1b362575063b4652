//! The files as they would be at one point of a command: its writes so far, over the real ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::stream::Stream;
use super::{MAX_FILES, MAX_PATHS, is_known};
use crate::effects::{Effects, Lines, Source, Write};

/// Starts the made-up names of what `mktemp` makes, which are left out like all under `/dev`.
pub const TEMPORARY: &str = "/dev/mktemp.";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Missing,
    File,
    Folder,
}

enum State {
    /// All of it is new. With it goes the branch that wrote it.
    Holds(Stream, usize),
    /// With the old and new texts, if they are known.
    Edited(Vec<(String, String)>),
    Discarded(Source),
    Deleted,
    MovedTo(PathBuf),
}

#[derive(Default)]
pub struct Ledger {
    states: BTreeMap<PathBuf, State>,
    new_folders: BTreeSet<PathBuf>,
    reads: Vec<(PathBuf, Lines)>,
    overflowed: bool,
    has_unlisted_removals: bool,
    has_moves: bool,
    /// 0 in code that is sure to run. Each branch that may not run has a number of its own.
    pub branch: usize,
}

impl Ledger {
    pub fn kind(&self, path: &Path) -> Kind {
        let is_gone =
            |path| matches!(self.states.get(path), Some(State::Deleted | State::MovedTo(_)));
        if self.new_folders.contains(path) {
            return Kind::Folder;
        } else if self.states.contains_key(path) && !is_gone(path) {
            return Kind::File;
        } else if path.ancestors().any(is_gone) {
            return Kind::Missing;
        }
        match path.metadata().or_else(|_| path.symlink_metadata()) {
            Ok(found) if found.is_dir() => Kind::Folder,
            Ok(_) => Kind::File,
            Err(_) => Kind::Missing,
        }
    }

    /// Some may be gone by now. `None`: too many.
    pub fn names_in(&self, folder: &Path) -> Option<BTreeSet<String>> {
        let real = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let new = self.states.keys().chain(&self.new_folders);
        let new = new.filter(|path| path.parent() == Some(folder)).filter_map(|p| p.file_name());
        let names = new.map(ToOwned::to_owned).chain(real).flat_map(|name| name.into_string());
        let names: BTreeSet<_> = names.take(MAX_FILES).collect();
        (names.len() < MAX_FILES).then_some(names)
    }

    pub fn contents(&self, path: &Path) -> Stream {
        let own = Stream { sources: [path.to_owned()].into(), ..Stream::unknown() };
        let contents = match self.states.get(path) {
            _ if path == Path::new("/dev/null") => return Stream::default(),
            _ if self.kind(path) != Kind::File => return Stream::unknown(),
            Some(State::Holds(held, branch)) if [0, self.branch].contains(branch) => held.clone(),
            Some(State::Holds(held, _)) => held.clone().processed(),
            Some(_) => own,
            None if is_device(path) => return Stream::unknown(),
            None => Stream { copy_of: Some(path.to_owned()), ..own },
        };
        Stream { shows: vec![(path.to_owned(), Lines::ALL)], aligned: true, ..contents }
    }

    pub fn show(&mut self, reads: Vec<(PathBuf, Lines)>) {
        for read in reads {
            if self.branch == 0 && self.reads.len() < MAX_PATHS && !self.reads.contains(&read) {
                self.reads.push(read);
            }
        }
    }

    pub fn replace(&mut self, path: &Path, mut contents: Stream) {
        if let Some(State::Holds(_, branch)) = self.states.get(path)
            && ![0, *branch].contains(&self.branch)
        {
            // Either of the two may be what is left.
            contents = contents.processed();
        }
        if self.kind(path) != Kind::Folder {
            self.set(path, State::Holds(contents, self.branch));
        }
    }

    pub fn append(&mut self, path: &Path, more: Stream) {
        match self.states.get_mut(path) {
            Some(State::Holds(held, branch)) => {
                held.append(if *branch == self.branch { more } else { more.processed() });
                self.reads.retain(|(read, _)| read != path);
            }
            Some(State::Deleted | State::MovedTo(_)) => self.replace(path, more),
            Some(State::Discarded(_)) => self.reads.retain(|(read, _)| read != path),
            Some(State::Edited(_)) | None => {
                if self.kind(path) != Kind::Folder {
                    self.set(path, State::Edited(Vec::new()));
                }
            }
        }
    }

    pub fn edit(&mut self, path: &Path) {
        self.append(path, Stream::unknown());
    }

    pub fn patch(&mut self, path: &Path, edits: Vec<(String, String)>) {
        match self.states.contains_key(path) {
            true => self.edit(path),
            false => self.set(path, State::Edited(edits)),
        }
    }

    /// Git lists these, however many there are, so they are past no limit.
    pub fn discard(&mut self, path: &Path, source: Source) {
        self.reads.retain(|(read, _)| !read.starts_with(path));
        self.states.insert(path.to_owned(), State::Discarded(source));
    }

    pub fn delete(&mut self, path: &Path) {
        self.redirect_moves(path, None);
        self.vacate(path, State::Deleted);
    }

    /// Only takes `from` away. What `to` then holds is up to the caller.
    pub fn move_away(&mut self, from: &Path, to: &Path) {
        self.redirect_moves(from, Some(to));
        self.has_moves = true;
        let state = match self.states.get(from) {
            Some(State::Holds(held, _)) if !held.sources.contains(from) => State::Deleted,
            _ => State::MovedTo(to.to_owned()),
        };
        self.vacate(from, state);
    }

    pub fn make_folder(&mut self, path: &Path) {
        let missing = path.ancestors().take_while(|folder| self.kind(folder) == Kind::Missing);
        let missing: Vec<_> = missing.take(MAX_PATHS - self.new_folders.len()).collect();
        self.new_folders.extend(missing.into_iter().map(Path::to_owned));
    }

    /// What was moved to `via` goes on, or is gone.
    fn redirect_moves(&mut self, via: &Path, to: Option<&Path>) {
        for state in self.states.values_mut().take_while(|_| self.has_moves) {
            if matches!(state, State::MovedTo(target) if target == via) {
                *state = to.map_or(State::Deleted, |to| State::MovedTo(to.to_owned()));
            }
        }
    }

    fn vacate(&mut self, path: &Path, state: State) {
        if self.kind(path) == Kind::Folder {
            // What was moved out of it lives on.
            self.states.retain(|at, was| matches!(was, State::MovedTo(_)) || !at.starts_with(path));
            self.new_folders.retain(|folder| !folder.starts_with(path));
        }
        self.reads.retain(|(read, _)| !read.starts_with(path));
        self.states.remove(path);
        // What the command both made and took away is no change.
        if path.symlink_metadata().is_ok() {
            self.set(path, state);
        }
    }

    fn set(&mut self, path: &Path, state: State) {
        // The model wrote the command before it saw that text.
        self.reads.retain(|(read, _)| read != path);
        if self.states.len() >= MAX_FILES && !self.states.contains_key(path) {
            self.overflowed = true;
            self.has_unlisted_removals |= matches!(state, State::Deleted);
        } else if path != Path::new("/dev/null") {
            self.states.insert(path.to_owned(), state);
        }
    }

    pub fn report(self, effects: &mut Effects) {
        let states = self.states.into_iter().filter(|(path, _)| !is_device(path));
        effects.writes = states.map(|(path, state)| (path.clone(), state.write(&path))).collect();
        effects.reads = self.reads.into_iter().filter(|(path, _)| !is_device(path)).collect();
        effects.opaque |= self.overflowed;
        effects.doubt = effects.doubt.take().or(self.has_unlisted_removals.then(too_many));
    }
}

impl State {
    fn write(self, path: &Path) -> Write {
        match self {
            Self::Holds(held, _) if held.sources.contains(path) => Write::Edits(Vec::new()),
            Self::Holds(Stream { copy_of: Some(source), .. }, _) => Write::CopyOf(source),
            Self::Holds(Stream { text, .. }, _) if is_exact(&text) => Write::Text(text),
            Self::Holds(..) => Write::Output,
            Self::Edited(edits) => Write::Edits(edits),
            Self::Discarded(source) => Write::Discard(source),
            Self::MovedTo(to) if !is_device(&to) => Write::MoveTo(to),
            Self::Deleted | Self::MovedTo(_) => Write::Delete,
        }
    }
}

pub fn too_many() -> String {
    format!("it removes over {MAX_FILES} files by name")
}

/// Whether a real run would give the same text.
pub fn is_exact(text: &str) -> bool {
    is_known(text) && !text.contains(TEMPORARY)
}

fn is_device(path: &Path) -> bool {
    path.starts_with("/dev")
}

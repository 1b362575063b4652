//! A disk in memory, with descriptors that outlive a rename and names that a power cut can lose.

use std::collections::BTreeMap;
use std::path::Path;

use engine::traits::{Disk, FileStat, Place};
use shipped::{Found, Outcome, Swap, Time};
use writefence::Result;

/// The one file that cannot be exchanged.
pub const HARD_LINKED: &str = "linked.md";

#[derive(Clone, Default)]
struct Inode {
    bytes: Vec<u8>,
    writers: usize,
    written: Time,
    /// What it held before a write in place that has not been synced.
    before: Option<Vec<u8>>,
}

/// One atomic change of names, and whether it has been synced.
struct Renaming {
    names: Vec<(String, Option<usize>)>,
    synced: bool,
}

#[derive(Default)]
pub struct Files {
    pub now: Time,
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    journal: Vec<Renaming>,
    /// The staged name of what was last exchanged out of each file.
    displaced: BTreeMap<String, String>,
}

fn name_of(place: Place<'_>) -> String {
    match place {
        Place::File(path) => path.into(),
        Place::Staged(name) => format!("/stage/{name}"),
    }
}

fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

impl Files {
    pub fn text(&self, path: &str) -> Option<String> {
        self.names
            .get(path)
            .map(|inode| String::from_utf8(self.inodes[*inode].bytes.clone()).unwrap())
    }

    /// Saves a file as an editor does, durably.
    pub fn save(&mut self, path: &str, text: &str) {
        self.create(path, text.as_bytes());
        self.sync(path);
    }

    pub fn open(&mut self, path: &str) -> Option<usize> {
        let inode = *self.names.get(path)?;
        self.inodes[inode].writers += 1;
        Some(inode)
    }

    /// As a writer would have it that opened `path` just before it was last replaced.
    pub fn open_displaced(&mut self, path: &str) -> Option<usize> {
        let name = self.displaced.remove(path)?;
        self.open(&name)
    }

    pub fn append_and_close(&mut self, inode: usize, text: &str) {
        let bytes = [&self.inodes[inode].bytes, text.as_bytes()].concat();
        self.rewrite_and_close(inode, &bytes);
    }

    pub fn rewrite_and_close(&mut self, inode: usize, bytes: &[u8]) {
        let inode = &mut self.inodes[inode];
        (inode.bytes, inode.written) = (bytes.into(), self.now);
        inode.writers -= 1;
    }

    /// Each change of names that was not synced is kept or lost on its own.
    pub fn cut_power(&mut self, mut survives: impl FnMut() -> bool) {
        for inode in &mut self.inodes {
            if let Some(before) = inode.before.take().filter(|_| !survives()) {
                inode.bytes = before;
            }
        }
        self.displaced.clear();
        self.names.clear();
        for renaming in std::mem::take(&mut self.journal) {
            if renaming.synced || survives() {
                self.rename(renaming.names);
            }
        }
        self.journal.iter_mut().for_each(|renaming| renaming.synced = true);
    }

    fn rename(&mut self, names: Vec<(String, Option<usize>)>) {
        for (name, inode) in &names {
            match inode {
                Some(inode) => self.names.insert(name.clone(), *inode),
                None => self.names.remove(name),
            };
        }
        self.journal.push(Renaming { names, synced: false });
    }

    fn create(&mut self, name: &str, bytes: &[u8]) {
        self.inodes.push(Inode { bytes: bytes.into(), ..Inode::default() });
        self.rename(vec![(name.into(), Some(self.inodes.len() - 1))]);
    }

    fn sync(&mut self, path: &str) {
        for renaming in &mut self.journal {
            renaming.synced |=
                renaming.names.iter().any(|(name, _)| folder_of(name) == folder_of(path));
        }
    }

    fn inode(&self, place: Place<'_>) -> Option<&Inode> {
        self.names.get(&name_of(place)).map(|inode| &self.inodes[*inode])
    }

    fn swap(&mut self, staged: String, path: &str, how: Swap) -> Outcome {
        let (new, old) = (self.names.get(&staged).copied(), self.names.get(path).copied());
        if (new.is_some(), old.is_some()) != (how != Swap::MoveAside, how != Swap::Create) {
            return Outcome::Raced;
        }
        if how == Swap::Exchange {
            self.displaced.insert(path.into(), staged.clone());
        }
        self.rename(vec![(path.into(), new), (staged, old)]);
        Outcome::Done
    }

    /// Writes over the start of the file, and cuts it only if the write is `whole`.
    fn overwrite(&mut self, path: &str, bytes: &[u8], whole: bool) {
        if !self.names.contains_key(path) {
            self.create(path, b"");
        }
        let Inode { bytes: file, before, .. } = &mut self.inodes[self.names[path]];
        before.get_or_insert_with(|| file.clone());
        let written = if whole { bytes } else { &bytes[..bytes.len().saturating_sub(2)] };
        let replaced = if whole { file.len() } else { written.len().min(file.len()) };
        file.splice(..replaced, written.iter().copied());
    }
}

/// What a step does, which decides how it can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Io {
    Read,
    Write,
    Sync,
}

/// Shares [`Files`] between threads, and may make a step fail.
pub trait Access: Send + Sync {
    fn with<T>(&self, work: impl FnOnce(&mut Files) -> T) -> T;

    /// `work` is told whether the step runs to its end.
    fn step<T>(&self, _: Io, work: impl FnOnce(&mut Files, bool) -> Option<T>) -> Result<T> {
        Ok(self.with(|files| work(files, true)).unwrap())
    }

    fn stat(&self, _path: &str) -> Option<FileStat> {
        None
    }
}

pub struct MemoryDisk<A>(pub A);

impl<A: Access> MemoryDisk<A> {
    /// A step that happens wholly or not at all.
    fn atomic<T>(&self, io: Io, work: impl FnOnce(&mut Files) -> T) -> Result<T> {
        self.0.step(io, |files, whole| whole.then(|| work(files)))
    }
}

impl<A: Access> Disk for MemoryDisk<A> {
    fn resolve(&self, path: &Path) -> Result<String> {
        Ok(path.to_str().unwrap().into())
    }

    fn read(&self, place: Place<'_>) -> Result<Option<Found>> {
        let hard_linked = matches!(place, Place::File(HARD_LINKED));
        self.atomic(Io::Read, |files| {
            files.inode(place).map(|inode| Found {
                bytes: inode.bytes.clone().into(),
                mode: 0o644,
                hard_linked,
            })
        })
    }

    fn has_writer(&self, place: Place<'_>) -> bool {
        self.0.with(|files| files.inode(place).is_some_and(|inode| inode.writers > 0))
    }

    fn check_writable(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn stage(&self, name: &str, bytes: &[u8], _: &str, _: Option<u32>) -> Result<()> {
        self.atomic(Io::Write, |files| files.create(&name_of(Place::Staged(name)), bytes))
    }

    fn swap(&self, name: &str, path: &str, how: Swap) -> Result<Outcome> {
        self.atomic(Io::Write, |files| files.swap(name_of(Place::Staged(name)), path, how))
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        self.atomic(Io::Sync, |files| {
            files.names.get(path).into_iter().for_each(|inode| files.inodes[*inode].before = None)
        })
    }

    fn sync_folder_of(&self, path: &str) -> Result<()> {
        self.atomic(Io::Sync, |files| files.sync(path))
    }

    fn overwrite(&self, path: &str, bytes: Option<&[u8]>) -> Result<()> {
        self.0.step(Io::Write, |files, whole| {
            match bytes {
                Some(bytes) => files.overwrite(path, bytes, whole),
                None if whole => files.rename(vec![(path.into(), None)]),
                None => {}
            }
            whole.then_some(())
        })?;
        self.sync_file(path)?;
        self.sync_folder_of(path)
    }

    fn append(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.atomic(Io::Write, |files| files.inodes[files.names[path]].bytes.extend(bytes))
    }

    fn create_staged(&self, name: &str) -> Result<()> {
        self.stage(name, b"", "", None)
    }

    fn staged_names(&self) -> Result<Vec<String>> {
        self.atomic(Io::Read, |files| {
            files
                .names
                .keys()
                .filter_map(|name| Some(name.strip_prefix("/stage/")?.into()))
                .collect()
        })
    }

    fn stat_staged(&self, name: &str) -> Option<(u64, Time)> {
        self.0.with(|files| {
            files.inode(Place::Staged(name)).map(|inode| (inode.bytes.len() as u64, inode.written))
        })
    }

    fn rename_staged(&self, name: &str, to: &str) -> Result<bool> {
        let [name, to] = [name, to].map(|name| name_of(Place::Staged(name)));
        self.atomic(Io::Write, |files| {
            let inode = files.names.get(&name).copied();
            inode.inspect(|_| files.rename(vec![(name, None), (to, inode)])).is_some()
        })
    }

    fn discard(&self, name: &str) {
        _ = self
            .atomic(Io::Write, |files| files.rename(vec![(name_of(Place::Staged(name)), None)]));
    }

    fn sync_stage(&self) -> Result<()> {
        self.atomic(Io::Sync, |files| files.sync(&name_of(Place::Staged("any"))))
    }

    fn set_aside(&self, name: &str) {
        panic!("{name} could not be recorded");
    }

    fn mark_root(&self) -> bool {
        false
    }

    fn stat(&self, path: &str) -> Option<FileStat> {
        self.0.stat(path)
    }
}

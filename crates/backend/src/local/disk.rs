//! The files of the workspace, and the staging folder beside the store.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use engine::api::{Reason, Refusal, Result};
use engine::globs::Globs;
use engine::traits::{Disk, FileStat, GitFault, GitState, Latch, Mount, Origin, Place};
use engine::{Fault, limits};
use protocol::{CheckoutId, Content, Found, Hash, Key, Outcome, Swap, Time};
use rustix::buffer::spare_capacity;
use rustix::fs::{Access, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, XattrFlags, accessat};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW};
use rustix::fs::{mkdirat, openat, renameat_with, statat, unlinkat, utimensat};
use rustix::io::{Errno, retry_on_intr};

use super::open_folder::OpenFolder;
use super::state_folder::{SET_ASIDE, STAGE};
use super::{
    Membership, RootLock, STATE_FOLDER, StateFolder, attributes, erasure, file_systems,
    open_writer, paths, roots, spelling,
};
use crate::{git, os};

/// Lock files, each for many paths.
const LATCHES: &str = "latches";
/// An empty file.
const BLANK: &str = "blank";
const ROOT_MARK: &str = "user.writefence.store";

pub struct LocalDisk {
    folder: StateFolder,
    root: OpenFolder,
    stage: OpenFolder,
    /// The store that it uses, in words, unless that is its own.
    store: Option<String>,
    main: Option<Box<Self>>,
    /// The files that other checkouts may start their shared ones from, unless that is all.
    offered: Option<Globs>,
    admission: Option<Box<dyn Admission>>,
}

/// What a root asks of a database before it counts as one of its checkouts.
pub trait Admission: Send + Sync {
    /// Fails unless the database lets us in.
    fn reach(&self) -> Result<(), Fault>;
    /// The id of the table that was reached last, if any was.
    fn table(&self) -> Option<u64>;
}

impl LocalDisk {
    /// `main` is the main worktree, if this is a linked one that shares its store.
    pub fn new(folder: StateFolder, store: Option<String>, main: Option<Self>) -> Self {
        let (root, stage) = (OpenFolder::new(folder.root()), OpenFolder::new(&folder.join(STAGE)));
        Self {
            folder,
            root,
            stage,
            store,
            main: main.map(Box::new),
            offered: None,
            admission: None,
        }
    }

    pub fn offering(self, offered: Option<Globs>) -> Self {
        Self { offered, ..self }
    }

    /// The root joins only once it is let in, so a mistyped address does not bind it.
    pub fn admitted_by(self, database: impl Admission + 'static) -> Self {
        Self { admission: Some(Box::new(database)), ..self }
    }

    /// The table that this root may use. A second one would know nothing of the first's claims.
    fn admitted_table(&self) -> Result<Option<u64>> {
        let Some(database) = &self.admission else { return Ok(None) };
        match Membership::of(&self.folder) {
            Ok(None) => database.reach().map_err(Fault::into_refusal)?,
            Ok(Some(Membership { table: Some(joined), .. }))
                if database.table().is_some_and(|reached| reached != joined) =>
            {
                return Err(Refusal::argument(format!(
                    "{} uses another table writefence_rows than these settings lead to. Check the \
                     host, port, user and search_path, also in the PG variables. If the table was \
                     dropped on purpose, stop the agents and remove {STATE_FOLDER} to start anew.",
                    self.folder.root().display()
                )));
            }
            _ => {}
        }
        Ok(database.table())
    }

    /// Walks down without following links: one that appeared since `resolve` could lead out.
    /// Returns the deepest folder that exists, and the rest of the path.
    fn walk<'a>(&self, path: &'a str) -> io::Result<(Arc<File>, &'a str)> {
        let (mut folder, mut rest) = (self.root.get()?, path);
        while let Some((name, below)) = rest.split_once('/') {
            match open_in(&folder, name, OFlags::DIRECTORY) {
                Ok(next) => (folder, rest) = (next.into(), below),
                Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                Err(error) => return Err(error),
            }
        }
        Ok((folder, rest))
    }

    /// The folder that holds `place`, and the file's name in it.
    fn locate<'a>(&self, place: Place<'a>) -> io::Result<(Arc<File>, &'a str)> {
        match place {
            Place::Staged(name) => Ok((self.stage.get()?, name)),
            Place::File(path) => match self.walk(path)? {
                (_, rest) if rest.contains('/') => Err(io::ErrorKind::NotFound.into()),
                found => Ok(found),
            },
        }
    }

    fn make_folders<'a>(&self, path: &'a str) -> io::Result<(Arc<File>, &'a str)> {
        let (mut folder, mut rest) = self.walk(path)?;
        while let Some((name, below)) = rest.split_once('/') {
            match mkdirat(&folder, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => os::sync(&folder)?,
                Err(error) => return Err(error.into()),
            }
            (folder, rest) = (open_in(&folder, name, OFlags::DIRECTORY)?.into(), below);
        }
        Ok((folder, rest))
    }

    fn open(&self, place: Place<'_>, flags: OFlags) -> io::Result<File> {
        let (folder, name) = self.locate(place)?;
        open_in(&folder, name, flags)
    }

    /// `Err(kind)` inside names a thing that is no regular file.
    fn read_file(&self, place: Place<'_>) -> io::Result<Result<Found, &'static str>> {
        let (folder, name) = self.locate(place)?;
        // Merely opening a FIFO or a device can have effects.
        let kind = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode;
        match FileType::from_raw_mode(kind) {
            FileType::RegularFile => {}
            FileType::Directory => return Ok(Err("a folder")),
            FileType::Fifo => return Ok(Err("a FIFO")),
            FileType::Symlink => return Ok(Err("a link that has just appeared")),
            _ => return Ok(Err("a socket or a device")),
        }
        let file = open_in(&folder, name, OFlags::RDONLY)?;
        let about = file.metadata()?;
        let most = limits::FILE_BYTES as u64;
        let mut bytes = Vec::with_capacity(about.len().min(most) as usize + 1);
        // Through `take`, the first read would be of 8 KiB only.
        if about.len() <= most {
            retry_on_intr(|| rustix::io::read(&file, spare_capacity(&mut bytes)))?;
            file.take(most + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
        }
        if about.len().max(bytes.len() as u64) > most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mode = about.mode() & attributes::MODE_BITS;
        Ok(Ok(Found { bytes: bytes.into(), mode, hard_linked: about.nlink() > 1 }))
    }

    fn write_staged(
        &self,
        name: &str,
        bytes: &[u8],
        path: &str,
        mode: Option<u32>,
    ) -> io::Result<()> {
        let draft = self.stage.path().join(name);
        let mut file = File::create_new(&draft).or_else(|_| {
            // It is the first, or the state folder was removed while a write has to be finished.
            self.stage.forget();
            let create = || self.folder.within(STAGE, || File::create_new(&draft));
            create().or_else(|_| self.folder.create().and_then(|()| create()))
        })?;
        file.write_all(bytes)?;
        match self.open(Place::File(path), OFlags::RDONLY) {
            Ok(old) => attributes::copy(&old, &file)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                attributes::inherit(&self.walk(path)?.0, &file, mode)?;
            }
            Err(error) => return Err(error),
        }
        os::sync(&file)
    }

    fn rename(&self, name: &str, path: &str, how: Swap) -> io::Result<()> {
        let staged = self.stage.path().join(name);
        let (folder, file) = match how {
            Swap::Create => self.make_folders(path)?,
            Swap::Exchange | Swap::MoveAside => self.locate(Place::File(path))?,
        };
        let keep = RenameFlags::NOREPLACE;
        match how {
            Swap::Create => Ok(renameat_with(CWD, &staged, &folder, file, keep)?),
            Swap::Exchange if file_systems::is_remote(&*folder) => Err(Errno::NOTSUP.into()),
            Swap::Exchange => {
                Ok(renameat_with(CWD, &staged, &folder, file, RenameFlags::EXCHANGE)?)
            }
            Swap::MoveAside => {
                self.folder.within(STAGE, || Ok(renameat_with(&folder, file, CWD, &staged, keep)?))
            }
        }
    }

    fn write_in_place(&self, path: &str, bytes: Option<&[u8]>) -> io::Result<()> {
        let (folder, name) = self.make_folders(path)?;
        if let Some(bytes) = bytes {
            // Cutting the file last keeps it from ever being seen empty.
            let mut file = open_in(&folder, name, OFlags::WRONLY | OFlags::CREATE)?;
            file.write_all(bytes)?;
            file.set_len(bytes.len() as u64)?;
            os::sync(&file)?;
        } else {
            unlinkat(&folder, name, AtFlags::empty())?;
        }
        os::sync(&folder)
    }
}

fn open_in(folder: &File, name: &str, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags, Mode::from_raw_mode(0o666))?.into())
}

fn time(seconds: i64, nanoseconds: i64) -> Time {
    let millis = seconds.saturating_mul(1000).saturating_add(nanoseconds / 1_000_000);
    Time(millis.try_into().unwrap_or(0))
}

fn cannot_write(path: &str) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::io(format!("write {path}"), error).at(path)
}

impl Disk for LocalDisk {
    fn refresh(&self) {
        self.root.forget();
        self.stage.forget();
        self.main.iter().for_each(|main| main.refresh());
    }

    /// It is read each time: after `git clean`, all processes here must agree on the new one.
    fn checkout(&self) -> Result<CheckoutId> {
        let main = self.main.as_ref().map(|it| &it.folder);
        Membership::checkout(&self.folder, self.store.as_deref(), self.admitted_table()?, main)
            .map_err(|error| Refusal::io(format!("use {STATE_FOLDER}/state/checkout"), error))
    }

    fn mount(&self) -> Option<Mount> {
        self.store.as_ref()?;
        Membership::mount(&self.folder)
    }

    fn note_mount(&self, checkout: CheckoutId) -> Result<()> {
        Membership::replace(&self.folder, checkout, self.store.as_deref(), self.admitted_table()?)
            .map_err(|error| Refusal::io(format!("write in {STATE_FOLDER}"), error))?;
        self.main.iter().for_each(|main| Membership::register(&self.folder, &main.folder));
        Ok(())
    }

    fn removed_checkouts(&self) -> Vec<CheckoutId> {
        Membership::removed(self.main.as_ref().map_or(&self.folder, |main| &main.folder))
    }

    fn is_read_only(&self) -> bool {
        file_systems::is_read_only(&self.folder.join(""))
    }

    fn resolve(&self, path: &Path) -> Result<String> {
        paths::resolve(self.folder.root(), path).map(|it| spelling::canonical(&self.folder, &it))
    }

    fn keep_spelling(&self, path: &str) {
        spelling::keep(&self.folder, path);
    }

    fn read(&self, place: Place<'_>) -> Result<Option<Found>> {
        let (Place::File(path) | Place::Staged(path)) = place;
        let refusal = match self.read_file(place) {
            Ok(Ok(found)) => return Ok(Some(found)),
            Ok(Err(kind)) => {
                Refusal::new(Reason::InvalidPath, format!("{path} is {kind}, not a file."))
            }
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound => return Ok(None),
                io::ErrorKind::FileTooLarge => {
                    Refusal::too_large(path, limits::FILE_BYTES, "bytes")
                }
                _ => Refusal::io(format!("read {path}"), error),
            },
        };
        Err(refusal.at(path))
    }

    fn has_writer(&self, place: Place<'_>) -> bool {
        self.open(place, OFlags::RDONLY).is_ok_and(|file| open_writer::is_open_for_writing(&file))
    }

    /// A rename would replace a read-only file without complaint, so the kernel is asked first.
    fn check_writable(&self, path: &str) -> Result<()> {
        let (folder, name) = self.walk(path).map_err(cannot_write(path))?;
        for (name, what) in [(".", "the folder of "), (name, "")] {
            match accessat(&folder, name, Access::WRITE_OK, AtFlags::EACCESS) {
                Ok(()) | Err(Errno::NOENT) => {}
                Err(error) => {
                    return Err(Refusal::io(format!("write {what}{path}"), error).at(path));
                }
            }
        }
        Ok(())
    }

    fn stage(&self, name: &str, bytes: &[u8], path: &str, mode: Option<u32>) -> Result<()> {
        self.write_staged(name, bytes, path, mode).map_err(cannot_write(path))
    }

    fn swap(&self, name: &str, path: &str, how: Swap) -> Result<Outcome> {
        let Err(error) = self.rename(name, path, how) else { return Ok(Outcome::Done) };
        let cannot = [Errno::XDEV, Errno::BUSY, Errno::INVAL, Errno::NOSYS, Errno::NOTSUP];
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists => Ok(Outcome::Raced),
            _ if Errno::from_io_error(&error).is_some_and(|code| cannot.contains(&code)) => {
                Ok(Outcome::Unsupported)
            }
            _ => Err(cannot_write(path)(error)),
        }
    }

    fn latch(&self, path: &str) -> Result<Option<Latch>> {
        let name = format!("{LATCHES}/{:02x}", blake3::hash(path.as_bytes()).as_bytes()[0]);
        let open = || File::options().append(true).create(true).open(self.folder.join(&name));
        let latch = self.folder.within(LATCHES, open).and_then(RootLock::try_on);
        Ok(latch.map_err(cannot_write(path))?.map(|it| Box::new(it) as _))
    }

    fn sync_file(&self, path: &str) -> Result<()> {
        let file = self.open(Place::File(path), OFlags::RDONLY);
        file.and_then(|file| os::sync(&file)).map_err(cannot_write(path))
    }

    fn sync_folder_of(&self, path: &str) -> Result<()> {
        self.walk(path).and_then(|(folder, _)| os::sync(&folder)).map_err(cannot_write(path))
    }

    fn overwrite(&self, path: &str, bytes: Option<&[u8]>) -> Result<()> {
        self.write_in_place(path, bytes).map_err(cannot_write(path))
    }

    fn append(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.open(Place::File(path), OFlags::WRONLY | OFlags::APPEND)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| os::sync(&file)))
            .map_err(cannot_write(path))
    }

    fn set_mode(&self, path: &str, mode: u32) {
        if let Ok(file) = self.open(Place::File(path), OFlags::RDONLY) {
            _ = file
                .set_permissions(fs::Permissions::from_mode(mode))
                .and_then(|()| os::sync(&file));
        }
    }

    fn renew_staged(&self, name: &str) {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        _ = utimensat(CWD, self.stage.path().join(name), &times, AtFlags::SYMLINK_NOFOLLOW);
    }

    /// A link, since a new inode would cost each write as much again as its own does.
    fn create_staged(&self, name: &str) -> Result<()> {
        let blank = self.folder.join(BLANK);
        let link = || fs::hard_link(&blank, self.stage.path().join(name));
        let made = link().or_else(|_| File::create(&blank).and_then(|_| link()));
        made.map_err(|error| Refusal::io("write in the staging folder", error))
    }

    fn staged_names(&self) -> Result<Vec<String>> {
        let names = self.folder.entries(STAGE).map(|entry| entry.file_name().into_string());
        Ok(names.flatten().collect())
    }

    fn stat_staged(&self, name: &str) -> Option<(u64, Time)> {
        let file = statat(self.stage.get().ok()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some((u64::try_from(file.st_size).ok()?, time(file.st_mtime, file.st_mtime_nsec as i64)))
    }

    fn rename_staged(&self, name: &str, to: &str) -> Result<bool> {
        match fs::rename(self.stage.path().join(name), self.stage.path().join(to)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Refusal::io("rename a staged file", error)),
            Ok(()) => Ok(true),
        }
    }

    fn discard(&self, name: &str) {
        _ = fs::remove_file(self.stage.path().join(name));
    }

    fn sync_stage(&self) -> Result<()> {
        let synced = self.folder.within(STAGE, || os::sync(&File::open(self.stage.path())?));
        synced.map_err(|error| Refusal::io("sync the staging folder", error))
    }

    fn set_aside(&self, name: &str) {
        let kept = self.folder.join(SET_ASIDE).join(name);
        _ = self.folder.within(SET_ASIDE, || fs::rename(self.stage.path().join(name), &kept));
    }

    fn erase_copies(&self, keys: &[Key]) -> bool {
        let siblings =
            roots::siblings(self.folder.root()).into_iter().map(|it| StateFolder::of(&it));
        let folders = siblings.chain([self.folder.clone()]);
        folders.map(|folder| erasure::erase_copies(&folder, keys)).sum::<usize>() > 0
    }

    fn mark_root(&self) -> bool {
        rustix::fs::setxattr(self.folder.root(), ROOT_MARK, b"1", XattrFlags::CREATE)
            == Err(Errno::EXIST)
    }

    fn stat(&self, path: &str) -> Option<FileStat> {
        let it = fs::symlink_metadata(self.folder.root().join(path)).ok()?;
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        let facts = [it.ino(), it.len()].into_iter().chain(times.map(i64::cast_unsigned));
        let facts: Vec<u8> = facts.flat_map(u64::to_be_bytes).collect();
        Some(FileStat {
            digest: Content::of(Some(&facts)).short_hash().0,
            size: it.len(),
            touched: time(times[2], times[3]),
            is_folder: it.is_dir(),
            mode: it.is_file().then(|| it.mode() & attributes::MODE_BITS),
        })
    }

    fn digest(&self, path: &str) -> Result<Content> {
        let hash = || {
            let (file, mut hasher) =
                (self.open(Place::File(path), OFlags::RDONLY)?, blake3::Hasher::new());
            let about = file.metadata()?;
            if about.len() > limits::HASHED_BYTES {
                hasher.update(format!("{} {:?}", about.len(), about.modified()?).as_bytes());
            } else {
                hasher.update_reader(file.take(limits::HASHED_BYTES))?;
            }
            Ok::<_, io::Error>(Content(Some(Hash(hasher.finalize().into()))))
        };
        hash().map_err(|error| Refusal::io(format!("read {path}"), error).at(path))
    }

    fn is_ignored_by_git(&self, path: &str) -> bool {
        super::git_ignore::is_ignored_below(self.folder.root(), path)
    }

    fn git_state(&self) -> GitState {
        git::state(self.folder.root())
    }

    fn committed(&self, path: &str, time_left: &mut Duration) -> Result<Option<Vec<u8>>, GitFault> {
        git::committed(self.folder.root(), path, time_left)
    }

    fn origin(
        &self,
        path: &str,
        place: Place<'_>,
        found: Option<&[u8]>,
        time_left: &mut Duration,
    ) -> Result<Origin, GitFault> {
        let file = match place {
            Place::File(path) => self.folder.root().join(path),
            Place::Staged(name) => self.stage.path().join(name),
        };
        git::origin(self.folder.root(), path, &file, found, time_left)
    }

    fn in_main_checkout(&self, path: &str) -> Option<(CheckoutId, Found)> {
        let main = self.main.as_ref()?;
        main.offered.as_ref().is_none_or(|it| it.cover(path)).then_some(())?;
        let found = main.read(Place::File(path)).ok()??;
        Some((main.checkout().ok()?, found))
    }

    fn files_below(&self, folder: &str, ignored_too: bool, limit: usize) -> Vec<String> {
        let files = super::git_ignore::files_below(&self.folder.root().join(folder), ignored_too);
        files.take(limit).flat_map(|file| self.resolve(&file)).collect()
    }

    fn is_state(&self, path: &Path) -> bool {
        let folder = path.ancestors().find(|it| it.ends_with(STATE_FOLDER));
        let root = folder.and_then(Path::parent).and_then(|it| it.canonicalize().ok());
        let is_ours = root.as_deref() == Some(self.folder.root()) && self.store.is_none();
        let below = folder.and_then(|it| path.strip_prefix(it).ok()).unwrap_or(path);
        let state = self.folder.join("");
        let inner = state.strip_prefix(self.folder.root().join(STATE_FOLDER)).unwrap_or(&state);
        is_ours && (below.starts_with(inner) || inner.starts_with(below))
    }
}

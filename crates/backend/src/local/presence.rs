//! Who is running, told by file locks. They end with their process, in any PID namespace.
//!
//! An agent holds two. Others probe its session lock to see whether it lives. Its name lock is
//! never probed, because a probe at the wrong moment would make a free name look taken.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use engine::Fault;
use engine::api::Result;
use engine::traits::{Attendance, Presence};
use protocol::{Agent, SessionId};

use super::StateFolder;

const NAMES: &str = "names";
pub const SESSIONS: &str = "sessions";

pub struct LockFiles {
    folder: StateFolder,
}

/// A locked file that is removed when it is let go.
struct Held {
    file: File,
    path: PathBuf,
}

impl Held {
    /// `None` if another process holds it.
    fn take(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            match file.try_lock() {
                Ok(()) if is_named(&file, path) => {
                    return Ok(Some(Self { file, path: path.into() }));
                }
                // Its last holder removed it between our open and our lock.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if is_named(&self.file, &self.path) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn is_named(file: &File, path: &Path) -> bool {
    let inode = |file: fs::Metadata| file.ino();
    fs::metadata(path).map(inode).ok() == file.metadata().map(inode).ok()
}

fn is_abandoned(session: &Path) -> bool {
    match File::open(session) {
        Ok(file) => file.try_lock_shared().is_ok(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

impl LockFiles {
    pub fn new(folder: StateFolder) -> Self {
        Self { folder }
    }

    fn name_file(&self, name: &Agent) -> PathBuf {
        self.folder.join(&format!("{NAMES}/{:012x}", name.id().0))
    }

    fn session_file(&self, session: SessionId) -> PathBuf {
        self.folder.join(&format!("{SESSIONS}/{:016x}", session.0))
    }

    fn take(
        &self,
        name: &Agent,
        session: SessionId,
        exclusively: bool,
    ) -> io::Result<Option<Attendance>> {
        let take_name = || self.folder.within(NAMES, || Held::take(&self.name_file(name)));
        let name_lock = if exclusively { take_name()? } else { None };
        if exclusively && name_lock.is_none() {
            return Ok(None);
        }
        // The session file must never be seen unlocked, so it is locked under another name.
        let path = self.session_file(session);
        let draft = self.folder.join(&format!("{NAMES}/{:016x}.new", session.0));
        let mut file = self.folder.within(NAMES, || File::create(&draft))?;
        file.lock()?;
        file.write_all(name.0.as_bytes())?;
        self.folder.within(SESSIONS, || fs::rename(&draft, &path))?;
        Ok(Some(Box::new((Held { file, path }, name_lock))))
    }
}

impl Presence for LockFiles {
    fn attend(
        &self,
        name: &Agent,
        session: SessionId,
        exclusively: bool,
    ) -> Result<Option<Attendance>, Fault> {
        self.take(name, session, exclusively)
            .map_err(|error| Fault::io("join the workspace", error))
    }

    fn is_dead(&self, session: SessionId) -> bool {
        is_abandoned(&self.session_file(session))
    }

    fn agents(&self) -> Vec<Agent> {
        let sessions = self.folder.entries(SESSIONS).map(|entry| entry.path());
        let names = sessions.filter(|path| !is_abandoned(path)).flat_map(fs::read_to_string);
        names.map(|name| Agent::new(&name)).collect()
    }

    fn tidy(&self) {
        for path in self.folder.entries(SESSIONS).map(|entry| entry.path()) {
            if is_abandoned(&path) {
                if let Ok(name) = fs::read_to_string(&path) {
                    drop(Held::take(&self.name_file(&Agent::new(&name))));
                }
                _ = fs::remove_file(path);
            }
        }
    }
}

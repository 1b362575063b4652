//! Waking on file system events, with a timer behind them: network mounts send none.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use engine::api::{Cancel, Waker};
use engine::traits::{Listener, Watch};
use notify::event::{AccessKind, AccessMode, EventKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::StateFolder;
use super::presence::SESSIONS;

const BELL: &str = "bell";
const POLL_WITH_EVENTS: Duration = Duration::from_secs(1);
const POLL_WITHOUT_EVENTS: Duration = Duration::from_millis(200);

pub struct FolderWatch {
    pub root: PathBuf,
    /// Where the bell and the sessions are.
    pub home: StateFolder,
}

struct FolderListener {
    watcher: Option<RecommendedWatcher>,
    targets: Vec<PathBuf>,
    watched: BTreeSet<PathBuf>,
    hints: mpsc::Receiver<()>,
    _wake: Arc<Waker>,
}

impl FolderWatch {
    /// The waker gives the listener a hint from elsewhere, and lives as long as it does.
    pub fn listen_with_waker(
        &self,
        paths: &[&str],
        cancel: &Cancel,
    ) -> (Box<dyn Listener>, Arc<Waker>) {
        let (sender, hints) = mpsc::sync_channel(1);
        let wake: Arc<Waker> = Arc::new(move || _ = sender.try_send(()));
        cancel.on_cancel(&wake);
        // A dying holder closes its session file, which is an event like any other.
        let sessions = paths.is_empty().then(|| self.home.join(SESSIONS));
        let mut targets: Vec<PathBuf> = paths.iter().map(|path| self.root.join(path)).collect();
        targets.push(self.home.join(BELL));
        targets.extend(sessions.as_ref().map(|sessions| sessions.join("any")));
        let (wanted, ring) = (targets.clone(), wake.clone());
        let matters = move |path: &PathBuf| {
            wanted.iter().any(|target| target.starts_with(path))
                || sessions.as_ref().is_some_and(|sessions| path.starts_with(sessions))
        };
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_hint = |event: notify::Event| {
                event.need_rescan() || (is_change(event.kind) && event.paths.iter().any(&matters))
            };
            if event.map_or(true, is_hint) {
                ring();
            }
        });
        let (watcher, watched) = (watcher.ok(), BTreeSet::new());
        let mut listener = FolderListener { watcher, targets, watched, hints, _wake: wake.clone() };
        listener.watch_nearest_folders();
        (Box::new(listener), wake)
    }
}

impl Watch for FolderWatch {
    fn listen(&self, paths: &[&str], cancel: &Cancel) -> Box<dyn Listener> {
        self.listen_with_waker(paths, cancel).0
    }

    fn notify(&self) {
        let bell = fs::File::options().append(true).create(true).open(self.home.join(BELL));
        // Only Linux reports the closing of a file.
        if cfg!(not(target_os = "linux")) {
            _ = bell.and_then(|bell| bell.set_modified(SystemTime::now()));
        }
    }

    fn pause(&self, length: Duration) {
        thread::sleep(length);
    }
}

fn is_change(kind: EventKind) -> bool {
    !kind.is_access() || kind == EventKind::Access(AccessKind::Close(AccessMode::Write))
}

impl FolderListener {
    /// Files are replaced by renames, so it is their folders that are watched.
    fn watch_nearest_folders(&mut self) {
        let Some(watcher) = &mut self.watcher else { return };
        let nearest = |target: &PathBuf| {
            target.ancestors().skip(1).find(|folder| folder.is_dir()).map(PathBuf::from)
        };
        let folders: BTreeSet<PathBuf> = self.targets.iter().filter_map(nearest).collect();
        let mut new = folders.difference(&self.watched);
        if new.any(|folder| watcher.watch(folder, RecursiveMode::NonRecursive).is_err()) {
            self.watcher = None;
        }
        self.watched = folders;
    }
}

impl Listener for FolderListener {
    fn sleep(&mut self, longest: Duration) {
        let timer = if self.watcher.is_some() { POLL_WITH_EVENTS } else { POLL_WITHOUT_EVENTS };
        _ = self.hints.recv_timeout(longest.min(timer));
        self.watch_nearest_folders();
    }
}

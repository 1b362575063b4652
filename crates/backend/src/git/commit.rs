//! A `git commit` of given texts, which leaves the working files and the rest of the index alone.
//!
//! Git takes for the parent whatever HEAD is when it starts. So its editor is a shell function that
//! waits for us: by then git has read HEAD and run the pre-commit hook, and we can check both. If we
//! die before, the commit is given up.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use engine::api::{Reason, Refusal, Result};

use super::objects::{LONGEST_RUN, Writer, cannot_run, last_words, wait};
use super::{Checkout, Difference, Object, Source};

const EDITOR: &str = "wait_for_us() { echo; read go; }; wait_for_us";
const FOLDER_PREFIX: &str = "writefence-commit-";
const INDEX_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// What each path is to hold, or `None` to remove it.
pub type Listing = BTreeMap<String, Option<Object>>;

/// Git has run the pre-commit hook, and waits. Dropping this gives the commit up.
pub struct PendingCommit<'c> {
    writer: Writer<'c>,
    git: Child,
    said: File,
    parent: Option<String>,
    /// What it was to change before the hook ran.
    pub intended: Listing,
}

impl Checkout {
    /// Our commits in one worktree take turns for as long as this is held. Git does not see it.
    pub fn turn_to_commit(&self) -> Result<File> {
        let (folder, began) =
            (File::open(&self.repository.own).map_err(cannot_run)?, Instant::now());
        while let Err(TryLockError::WouldBlock) = folder.try_lock() {
            if began.elapsed() > LONGEST_RUN {
                return Err(Refusal::new(Reason::Busy, "Another commit is still under way."));
            }
            std::thread::sleep(PAUSE);
        }
        // What killed ones have left.
        for entry in fs::read_dir(&self.repository.own).into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
                && age() > Some(LONGEST_RUN)
            {
                _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(folder)
    }

    pub fn stage(&self, files: Vec<(String, Option<Source>)>) -> Result<()> {
        let writer = Writer::new(self, tempfile::tempdir().map_err(cannot_run)?, false);
        writer.stage(&writer.store(files)?)
    }

    /// `None` if HEAD is no longer `parent`.
    pub fn begin_commit(
        &self,
        parent: Option<&str>,
        files: Vec<(String, Option<Source>)>,
        message: &str,
        variable: (&str, &str),
    ) -> Result<Option<PendingCommit<'_>>> {
        let folder =
            tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir_in(&self.repository.own);
        let folder = folder.map_err(|error| Refusal::io("write to the git repository", error))?;
        let writer = Writer::new(self, folder, false);
        let index = writer.copy_index_of(self);
        let start = parent
            .map_or(vec!["read-tree", "--empty"], |it| vec!["read-tree", "--reset", "-i", it]);
        writer.run(Some(&index), &start, &[])?;
        let intended = writer.store(files)?;
        writer.update(Some(&index), &intended)?;
        let cleanup = self.setting("commit.cleanup")?.filter(|it| it != "default");
        let start = || {
            fs::write(writer.file("message"), message)?;
            let said = tempfile::tempfile_in(writer.folder.path())?;
            let mut git = writer.command(Some(&index));
            git.args(["commit", "--quiet", "--edit", "--no-status", "--no-verbose", "--cleanup"]);
            git.arg(cleanup.as_deref().unwrap_or("whitespace"))
                .arg("--file")
                .arg(writer.file("message"));
            git.env("GIT_EDITOR", EDITOR).env(variable.0, variable.1);
            // At a terminal, a hook or a key may have to ask the user.
            (!io::stderr().is_terminal()).then(|| git.process_group(0));
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(said.try_clone()?);
            Ok((git.spawn()?, said))
        };
        let (git, said) = start().map_err(cannot_run)?;
        let mut pending =
            PendingCommit { writer, git, said, parent: parent.map(Into::into), intended };
        let is_waiting = pending.is_waiting();
        match pending.has_head_moved()? {
            true => Ok(None),
            false if is_waiting => Ok(Some(pending)),
            false => Err(pending.refusal()),
        }
    }
}

impl PendingCommit<'_> {
    fn is_waiting(&mut self) -> bool {
        let ((sender, receiver), output) = (mpsc::channel(), self.git.stdout.take());
        let reader = std::thread::Builder::new().spawn(move || {
            let mut output = output?;
            sender.send(output.read(&mut [0]).is_ok_and(|count| count == 1)).ok()?;
            io::copy(&mut output, &mut io::sink()).ok()
        });
        reader.is_ok() && receiver.recv_timeout(LONGEST_RUN).unwrap_or(false)
    }

    fn has_head_moved(&self) -> Result<bool> {
        Ok(self.writer.checkout.commit_named("HEAD")? != self.parent)
    }

    fn refusal(&self) -> Refusal {
        let said = Some(last_words(&self.said)).filter(|it| !it.is_empty());
        let said = said.unwrap_or("A hook failed, or there was nothing to commit.".into());
        Refusal::new(Reason::GitRefused, format!("Git made no commit. {said}"))
    }

    /// What it would change, now that the pre-commit hook has had its say.
    pub fn files(&self) -> Result<BTreeMap<String, Difference>> {
        let args =
            ["diff", "--cached", "--raw", "--no-abbrev", "-z", "--no-renames", "--no-relative"];
        let listed = self.writer.run(Some(&self.writer.file("index")), &args, &[])?;
        Ok(self.writer.checkout.raw_diff(&listed))
    }

    /// The real index gets `staged` first, so that it never shows the commit reversed. Returns the
    /// commit and what its hooks said, or `None` if another commit came between.
    pub fn finish(
        mut self,
        staged: Vec<(String, Option<Source>)>,
    ) -> Result<Option<(String, String)>> {
        let (checkout, staged) = (self.writer.checkout, self.writer.store(staged)?);
        let paths: Vec<&str> = staged.keys().map(String::as_str).collect();
        let mut before = checkout.objects(None, &paths)?;
        let made = self.writer.stage(&staged).and_then(|()| {
            self.git.stdin.take().map(|mut editor| editor.write_all(b"\n"));
            wait(&mut self.git).map_err(cannot_run)
        });
        if made.as_ref().is_ok_and(|status| status.success()) {
            _ = self.writer.run(None, &["update-index", "-q", "--refresh"], &[]);
            let range = self.parent.as_ref().map_or("HEAD".into(), |it| format!("{it}..HEAD"));
            let commit = checkout.lines(&["rev-list", "--first-parent", &range, "--"]);
            let commit = commit.map_err(|fault| Refusal::from(fault).unknown_outcome())?.pop();
            return Ok(Some((commit.unwrap_or_default(), last_words(&self.said))));
        }
        if self.has_head_moved()? {
            return Ok(None);
        }
        _ = self
            .writer
            .stage(&paths.iter().map(|path| (path.to_string(), before.remove(*path))).collect());
        Err(made.err().unwrap_or_else(|| self.refusal()))
    }
}

impl Writer<'_> {
    /// Another git may have the index for a moment.
    fn stage(&self, listing: &Listing) -> Result<()> {
        let began = Instant::now();
        loop {
            match self.update(None, listing) {
                Err(it) if it.detail.contains("index.lock") && began.elapsed() < INDEX_WAIT => {
                    std::thread::sleep(PAUSE);
                }
                staged => return staged,
            }
        }
    }
}

impl Drop for PendingCommit<'_> {
    fn drop(&mut self) {
        drop(self.git.stdin.take());
        _ = wait(&mut self.git);
    }
}

//! Putting texts into git, in an index of our own, and the patch between two sets of them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use engine::api::{Reason, Refusal, Result};
use engine::limits;
use tempfile::TempDir;

use super::commit::Listing;
use super::{Checkout, Conversion, Object, of_checkout};

/// The user's hooks, filters and signing may be slow, or wait for a passphrase.
pub const LONGEST_RUN: Duration = Duration::from_secs(1800);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// The end of what git says is passed on.
const COMPLAINT_BYTES: u64 = 4000;

/// What a file is to hold in git.
pub enum Source {
    /// As they would be on the disk.
    Bytes {
        bytes: Vec<u8>,
        is_executable: bool,
        conversion: Conversion,
    },
    /// The file or link on the disk, of any size.
    Disk {
        is_executable: bool,
    },
    Object(Object),
}

/// Git for commands that write, with a folder for what they need meanwhile.
pub(super) struct Writer<'c> {
    pub checkout: &'c Checkout,
    pub folder: TempDir,
    /// New objects go into that folder, and the repository stays as it is.
    is_trial: bool,
}

pub(super) fn cannot_run(error: io::Error) -> Refusal {
    Refusal::io("run git", error)
}

/// Waits for a child, or ends it at the limit.
pub(super) fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    let began = Instant::now();
    while began.elapsed() < LONGEST_RUN {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep((began.elapsed() / 4).min(LONGEST_PAUSE));
    }
    child.kill().and_then(|()| child.wait()).and(Err(io::ErrorKind::TimedOut.into()))
}

pub(super) fn last_words(mut file: &File) -> String {
    let start = file.metadata().map_or(0, |it| it.len().saturating_sub(COMPLAINT_BYTES));
    let mut bytes = Vec::new();
    _ = file.seek(io::SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).trim().into()
}

impl<'c> Writer<'c> {
    pub fn new(checkout: &'c Checkout, folder: TempDir, is_trial: bool) -> Self {
        Self { checkout, folder, is_trial }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The copy spares git from reading every file again. Its time says which it still has to.
    pub fn copy_index_of(&self, checkout: &Checkout) -> PathBuf {
        let (real, index) = (checkout.repository.own.join("index"), self.file("index"));
        _ = fs::remove_file(&index);
        _ = real.metadata().and_then(|it| {
            fs::copy(&real, &index)?;
            File::options().write(true).open(&index)?.set_modified(it.modified()?)
        });
        index
    }

    /// Without an `index`, it uses the real one.
    pub fn command(&self, index: Option<&Path>) -> Command {
        let mut git = of_checkout();
        git.current_dir(&self.checkout.repository.top).envs(index.map(|it| ("GIT_INDEX_FILE", it)));
        if self.is_trial {
            git.env("GIT_OBJECT_DIRECTORY", self.folder.path());
            let real = self.checkout.repository.common.join("objects");
            git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("{real:?}"));
        }
        git
    }

    /// It has its own process group and all of its input, so that it finishes if we are killed, and
    /// leaves no lock behind.
    pub fn run(
        &self,
        index: Option<&Path>,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        self.run_judging(index, args, input, |status| status == 0)
    }

    pub fn run_judging(
        &self,
        index: Option<&Path>,
        args: &[impl AsRef<OsStr>],
        input: &[u8],
        is_answer: fn(i32) -> bool,
    ) -> Result<Vec<u8>> {
        let run = || {
            let [stdin, stdout, stderr] =
                [(); 3].map(|()| tempfile::tempfile_in(self.folder.path()));
            let (mut stdin, mut stdout, stderr) = (stdin?, stdout?, stderr?);
            stdin.write_all(input).and_then(|()| stdin.rewind())?;
            let mut git = self.command(index);
            // A split index would leave its other half in the repository.
            git.args(index.iter().flat_map(|_| ["-c", "core.splitIndex=false"]));
            git.args(args).process_group(0).stdin(stdin);
            let status =
                wait(&mut git.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?)?;
            let mut output = Vec::new();
            stdout.rewind()?;
            stdout.take(limits::BYTES_PER_CALL as u64 + 1).read_to_end(&mut output)?;
            Ok((status, output, stderr))
        };
        match run().map_err(cannot_run)? {
            (_, output, _) if output.len() > limits::BYTES_PER_CALL => {
                Err(Refusal::too_large("Git's answer", limits::BYTES_PER_CALL, "bytes"))
            }
            (status, output, _) if status.code().is_some_and(is_answer) => Ok(output),
            (.., stderr) => Err(Refusal::new(
                Reason::GitRefused,
                format!("Git failed: {}", last_words(&stderr)),
            )),
        }
    }

    fn ids(&self, args: &[&str], input: &[u8]) -> Result<Vec<String>> {
        let output = self.run(None, &[&["hash-object", "-w"], args].concat(), input)?;
        Ok(String::from_utf8_lossy(&output).lines().map(Into::into).collect())
    }

    /// Those that need no filter share one run of git.
    pub fn store(&self, files: Vec<(String, Option<Source>)>) -> Result<Listing> {
        let (mut listing, mut plain, mut names) = (Listing::new(), Vec::new(), Vec::new());
        let mode_of = |is_executable| if is_executable { Object::EXECUTABLE } else { Object::FILE };
        for (path, source) in files {
            let (name, file) = (self.checkout.path_from_top(&path), self.checkout.root.join(&path));
            let (mode, mut ids) = match source {
                None => (0, Vec::new()),
                Some(Source::Object(Object { mode, id })) => (mode, vec![id]),
                Some(Source::Disk { is_executable }) => match fs::read_link(file) {
                    Ok(link) => {
                        (Object::LINK, self.ids(&["--stdin"], link.as_os_str().as_bytes())?)
                    }
                    Err(_) => (mode_of(is_executable), self.ids(&["--", &name], &[])?),
                },
                Some(Source::Bytes { bytes, is_executable, conversion }) => {
                    let is_unchanged =
                        conversion == Conversion::LineEnds && !bytes.contains(&b'\r');
                    if conversion == Conversion::None || is_unchanged {
                        let file = self.file(&format!("text-{}", plain.len()));
                        fs::write(&file, bytes).map_err(cannot_run)?;
                        names.extend([file.as_os_str().as_bytes(), b"\n"].concat());
                        plain.push((path, mode_of(is_executable)));
                        continue;
                    }
                    (mode_of(is_executable), self.ids(&["--path", &name, "--stdin"], &bytes)?)
                }
            };
            listing.insert(path, ids.pop().map(|id| Object { mode, id }));
        }
        if !plain.is_empty() {
            let ids = self.ids(&["--no-filters", "--stdin-paths"], &names)?;
            let objects = plain.into_iter().zip(ids);
            listing.extend(objects.map(|((path, mode), id)| (path, Some(Object { mode, id }))));
        }
        Ok(listing)
    }

    /// Removals come first, since a file may give way to a folder.
    pub fn update(&self, index: Option<&Path>, listing: &Listing) -> Result<()> {
        let entry = |path: &str, mode, id: &str| {
            format!("{mode:o} {id}\t{}\0", self.checkout.path_from_top(path))
        };
        let removed = listing.iter().filter(|(_, it)| it.is_none());
        let removed: String =
            removed.map(|(path, _)| self.checkout.path_from_top(path) + "\0").collect();
        if !removed.is_empty() {
            self.run(
                index,
                &["update-index", "--force-remove", "-z", "--stdin"],
                removed.as_bytes(),
            )?;
        }
        let present = listing.iter().filter_map(|(path, it)| Some((path, it.as_ref()?)));
        let present: String = present.map(|(path, it)| entry(path, it.mode, &it.id)).collect();
        self.run(index, &["update-index", "-z", "--index-info"], present.as_bytes()).map(drop)
    }
}

impl Checkout {
    /// One that `git apply` takes. It needs no right to write to the repository.
    pub fn patch(&self, sides: [Vec<(String, Option<Source>)>; 2]) -> Result<Vec<u8>> {
        let writer = Writer::new(self, tempfile::tempdir().map_err(cannot_run)?, true);
        let mut trees = Vec::new();
        for (side, name) in sides.into_iter().zip(["old", "new"]) {
            let (mut listing, index) = (writer.store(side)?, writer.file(name));
            listing.retain(|_, object| object.is_some());
            writer.update(Some(&index), &listing)?;
            let tree = writer.run(Some(&index), &["write-tree"], &[])?;
            trees.push(String::from_utf8_lossy(&tree).trim().to_owned());
        }
        writer.run(None, &["diff-tree", "-r", "-p", "-M", "--binary", &trees[0], &trees[1]], &[])
    }
}

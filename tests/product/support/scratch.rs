//! A workspace in a temporary folder, and commands that run in it with a clean environment.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::{Agent, Database, Ran, Wire};

const NOBODY: u32 = 65534;

#[derive(Clone)]
pub struct Scratch {
    pub root: PathBuf,
    /// The root's parent, which also belongs to the test.
    pub outside: PathBuf,
    binary: PathBuf,
    user: Option<u32>,
    variables: Vec<(String, String)>,
    folder: Arc<TempDir>,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let root = outside.join("project");
        // The mark keeps the search for a root from going further up.
        fs::create_dir_all(root.join(".git")).unwrap();
        let binary = env!("CARGO_BIN_EXE_writefence").into();
        let scratch = Self {
            root,
            outside,
            binary,
            user: None,
            variables: Vec::new(),
            folder: folder.into(),
        };
        match Database::under_test() {
            Some(database) => scratch.on(&database.socket_url()),
            None => scratch,
        }
    }

    /// The same root, with a workspace of its own in the database at `url`.
    pub fn on(&self, url: &str) -> Self {
        self.given("WRITEFENCE_STORE", url).given("WRITEFENCE_WORKSPACE", self.name())
    }

    /// The same root, with one more variable for all that runs in it.
    pub fn given(&self, name: &str, value: impl ToString) -> Self {
        let mut scratch = self.clone();
        scratch.variables.push((name.into(), value.to_string()));
        scratch
    }

    /// No other test has it.
    pub fn name(&self) -> &str {
        self.outside.file_name().unwrap().to_str().unwrap()
    }

    /// Another root in the same temporary folder.
    pub fn at(&self, root: &str) -> Self {
        Self { root: self.outside.join(root), folder: self.folder.clone(), ..self.clone() }
    }

    pub fn with(path: &str, content: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.write(path, content);
        scratch
    }

    /// Permissions do not bind root, so under root the product runs as another user.
    pub fn unprivileged() -> Self {
        let mut scratch = Self::new();
        if rustix::process::geteuid().is_root() {
            let copy = scratch.outside.join("writefence");
            fs::copy(&scratch.binary, &copy).unwrap();
            (scratch.binary, scratch.user) = (copy, Some(NOBODY));
            scratch.chmod("..", 0o755);
            std::os::unix::fs::chown(&scratch.root, scratch.user, scratch.user).unwrap();
        }
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Writes as a person or another program would.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Writes a file that is older than any session.
    pub fn write_old(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write(path, content);
        let long_ago = SystemTime::now() - Duration::from_secs(3600);
        fs::File::open(self.path(path)).unwrap().set_modified(long_ago).unwrap();
    }

    /// Writes at a time that file clocks tell apart from that of any call before or after.
    pub fn write_by_hand(&self, path: &str, content: impl AsRef<[u8]>) {
        let pause = || std::thread::sleep(Duration::from_millis(25));
        pause();
        self.write(path, content);
        pause();
    }

    /// Saves as editors do, so that nobody sees the file half-written.
    pub fn save(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write("draft~", content);
        fs::rename(self.path("draft~"), self.path(path)).unwrap();
    }

    /// The file that a write replaced, as a writer that had opened it just before still has it.
    pub fn displaced(&self, old: &fs::File) -> PathBuf {
        let folders = fs::read_dir(self.path(".writefence/state")).unwrap().flatten();
        let mut files = folders.filter_map(|it| fs::read_dir(it.path()).ok()).flatten().flatten();
        let inode = old.metadata().unwrap().ino();
        files.find(|file| file.metadata().unwrap().ino() == inode).expect("it is not kept").path()
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> serde_json::Value {
        serde_json::from_slice(&self.bytes(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.path(path).metadata().unwrap().mode() & 0o7777
    }

    pub fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary, arguments)
    }

    pub fn program(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.root).env_clear().env("HOME", &self.outside);
        command.env("PATH", std::env::var_os("PATH").unwrap()).envs(self.variables.clone());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Makes `NAME.crt` and `NAME.key`. Without `signer`, it signs itself.
    pub fn certify(&self, name: &str, signer: Option<&str>) {
        let mut line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        );
        line.extend(signer.map(|signer| {
            format!(" -CA {signer}.crt -CAkey {signer}.key -addext basicConstraints=CA:FALSE")
        }));
        Ran::of(&mut self.program("openssl", &line.split(' ').collect::<Vec<_>>()), b"").exits(0);
    }

    /// Compiles a library, for `LD_PRELOAD`.
    #[cfg(target_os = "linux")]
    pub fn shim(&self, name: &str, source: &str) -> String {
        let cc = std::env::var("SHIM_CC").unwrap_or("cc".into());
        let mut cc = self.program(&cc, &["-shared", "-fPIC", "-o", name, "-x", "c", "-", "-ldl"]);
        Ran::of(cc.current_dir(&self.outside), source.as_bytes()).exits(0);
        self.outside.join(name).display().to_string()
    }

    /// Runs a script with mounts of its own. It has `writefence` as `$0`.
    #[cfg(target_os = "linux")]
    pub fn with_own_mounts(&self, script: &str) -> Ran {
        let binary = self.binary.to_str().unwrap();
        Ran::of(&mut self.program("unshare", &["-rm", "sh", "-ec", script, binary]), b"")
    }

    /// Runs git as a person would, with no settings but the repository's.
    pub fn git(&self, line: &str) -> Ran {
        let line = format!("-c user.name=Pat -c user.email=pat@example.com {line}");
        let mut git = self.program("git", &line.split_whitespace().collect::<Vec<_>>());
        Ran::of(git.env("GIT_CONFIG_NOSYSTEM", "1"), b"")
    }

    /// Puts a git into `../bin` that first runs `script`. Hosts have that folder on their path.
    pub fn wrap_git(&self, script: &str) {
        let path = std::env::var("PATH").unwrap();
        let script = format!("#!/bin/sh\nPATH='{path}'\n{script}\nexec git \"$@\"\n");
        // A child writes it: a file that this process had open could still be busy in a fork.
        let install = ["-c", "mkdir -p ../bin; cat >../bin/git; chmod +x ../bin/git"];
        Ran::of(&mut self.program("sh", &install), script.as_bytes()).exits(0);
    }

    /// Makes it a real repository, with all that it holds committed.
    pub fn commit_all(&self) {
        for line in ["init -q", "add .", "commit -qm first"] {
            self.git(line).exits(0);
        }
    }

    /// A server of the `files` toolset whose answers also have fields.
    pub fn agent(&self, name: &str) -> Agent {
        Agent::start(&mut self.command(&["mcp", "--structured", "--agent", name]))
    }

    pub fn agents<const N: usize>(&self, names: [&str; N]) -> [Agent; N] {
        names.map(|name| self.agent(name))
    }

    /// A server as hosts start it: its answers are text alone.
    pub fn wire(&self, name: &str) -> Wire {
        Wire::initialized(&mut self.command(&["mcp", "--agent", name]))
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.pipe("", line)
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Ran {
        Ran::of(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()), input.as_ref())
    }

    pub fn run_args(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments), b"")
    }
}

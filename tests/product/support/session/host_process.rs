//! The process that is the parent of a session's hooks, commands and server.
//!
//! It is bash under another name, since writefence looks past shells for a host.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::mpsc::Receiver;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Database, PATIENCE, Process, Ran, Scratch};

pub struct HostProcess {
    process: Process,
    lines: Receiver<String>,
    folder: TempDir,
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl HostProcess {
    pub fn start(scratch: &Scratch) -> Self {
        let folder = tempfile::tempdir_in(&scratch.outside).unwrap();
        let usual: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
        let bash = usual.iter().map(|it| it.join("bash")).find(|it| it.exists()).unwrap();
        let node = folder.path().join("node");
        symlink(bash, &node).unwrap();
        let ours = Path::new(env!("CARGO_BIN_EXE_writefence")).parent().unwrap().to_owned();
        let mut command = scratch.program(node, &["--norc"]);
        command.env(
            "PATH",
            env::join_paths([ours, scratch.outside.join("bin")].into_iter().chain(usual)).unwrap(),
        );
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("IO", folder.path());
        let mut process = Process::start(&mut command);
        Self { lines: process.lines(), process, folder }
    }

    fn tell(&mut self, script: &str) {
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{script}").unwrap();
    }

    #[track_caller]
    fn ask(&mut self, script: &str) -> String {
        self.tell(script);
        self.lines.recv_timeout(PATIENCE).expect("no answer came")
    }

    pub fn run(&mut self, variables: &[(&str, &str)], words: &[&str], input: &[u8]) -> Ran {
        let [stdin, stdout, stderr] = ["in", "out", "err"].map(|it| self.folder.path().join(it));
        fs::write(&stdin, input).unwrap();
        let variables = variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        let words: Vec<_> = variables.chain(words.iter().map(|word| quoted(word))).collect();
        let script = format!(r#"{} <"$IO/in" >"$IO/out" 2>"$IO/err"; echo $?"#, words.join(" "));
        let status = self.ask(&script).parse().ok();
        // A file that is truncated and rewritten gets flushed, which is slow.
        let [_, bytes, err] = [stdin, stdout, stderr].map(|file| {
            let bytes = fs::read(&file).unwrap();
            fs::remove_file(file).unwrap();
            bytes
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { status, out: text(&bytes), err: text(&err), bytes }
    }

    /// The server ends with its input, and so with this process.
    pub fn serve(&mut self, client: &str, arguments: &str) {
        self.tell(&format!("coproc SERVER {{ exec writefence mcp --structured {arguments}; }}"));
        let client = json!({ "name": client, "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        self.request("initialize", hello);
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    }

    fn send(&mut self, message: Value) {
        self.tell(&format!(r#"printf '%s\n' {} >&"${{SERVER[1]}}""#, quoted(&message.to_string())));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({ "jsonrpc": "2.0", "id": super::new_id(), "method": method, "params": params }),
        );
        let reply = self.ask(r#"read -r reply <&"${SERVER[0]}"; printf '%s\n' "$reply""#);
        serde_json::from_str(&reply).unwrap()
    }

    pub fn kill_server(&mut self) {
        let kill = r#"{ server=$SERVER_PID; kill -KILL "$server"; wait "$server"; } 2>/dev/null"#;
        let server = self.ask(&format!("{kill}; echo $server")).parse().unwrap();
        Database::under_test().inspect(|it| it.notices_end_of(server));
    }
}

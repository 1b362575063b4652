//! `demo`: two real server processes lose an update, and then do not. Then one's work is undone.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use engine::api::{Refusal, Result};
use serde_json::{Value, json};

const PLAN: &str = "- [ ] write the parser\n- [ ] write the docs\n";
const ADAS_PLAN: &str = "- [x] write the parser\n- [ ] write the docs\n";
const BOS_PLAN: &str = "- [ ] write the parser\n- [x] write the docs\n";
const BOTH_TICKED: &str = "- [x] write the parser\n- [x] write the docs\n";

pub fn run() -> Result<()> {
    let out = &mut io::stdout();
    match unguarded(out).and_then(|()| guarded(out)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Refusal::io("run the demo", error))
        }
        _ => Ok(()),
    }
}

fn unguarded(out: &mut impl Write) -> io::Result<()> {
    let folder = scratch_folder()?;
    let start = |name| Agent::start(folder.path(), name, "swg");
    let (mut ada, mut bo) = (start("ada")?, start("bo")?);
    writeln!(out, "Two agents, ada and bo, each with an MCP server of its own, share plan.md.\n")?;
    writeln!(out, "WITHOUT THE GUARD")?;
    ada.call("swg_read", json!({ "path": "plan.md" }))?;
    bo.call("swg_read", json!({ "path": "plan.md" }))?;
    ada.call("swg_write", json!({ "path": "plan.md", "content": ADAS_PLAN }))?;
    bo.call("swg_write", json!({ "path": "plan.md", "content": BOS_PLAN }))?;
    writeln!(out, "  Both read it. ada ticks the parser. bo ticks the docs in its old copy.")?;
    show_plan(out, folder.path(), BOS_PLAN, "ada's tick is gone, and nobody was told:")
}

fn guarded(out: &mut impl Write) -> io::Result<()> {
    let folder = scratch_folder()?;
    let start = |name| Agent::start(folder.path(), name, "files");
    let (mut ada, mut bo) = (start("ada")?, start("bo")?);
    writeln!(out, "\nWITH WRITEFENCE")?;
    let adas_view = view_in(&ada.call("read", json!({ "path": "plan.md" }))?);
    let bos_view = view_in(&bo.call("read", json!({ "path": "plan.md" }))?);
    ada.call("commit", json!({ "path": "plan.md", "content": ADAS_PLAN, "base": adas_view }))?;
    let refusal =
        bo.call("commit", json!({ "path": "plan.md", "content": BOS_PLAN, "base": bos_view }))?;
    writeln!(out, "  The same steps. bo's write is refused, with all it needs to recover:")?;
    quote(out, &refusal)?;
    let tick = json!({ "old": "[ ] write the docs", "new": "[x] write the docs" });
    bo.call("edit", json!({ "path": "plan.md", "edits": [tick], "base": view_in(&refusal) }))?;
    let story = "bo redoes its tick in one more call. Both are kept:";
    show_plan(out, folder.path(), BOTH_TICKED, story)?;
    undone(out, folder.path())
}

fn undone(out: &mut impl Write, folder: &Path) -> io::Result<()> {
    writeln!(out, "\nUNDO BY AGENT")?;
    writeln!(out, "  The parser is not done after all: writefence changes undo --by ada")?;
    let undo = json!({ "action": "undo", "by": "ada" });
    Agent::start(folder, "owner", "files")?.call("changes", undo)?;
    show_plan(out, folder, BOS_PLAN, "ada's tick goes, and bo's later one stays:")
}

fn scratch_folder() -> io::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("writefence-demo-").tempdir()?;
    fs::write(folder.path().join("plan.md"), PLAN)?;
    Ok(folder)
}

/// The story is told only if the file bears it out.
fn show_plan(out: &mut impl Write, folder: &Path, expected: &str, story: &str) -> io::Result<()> {
    let plan = fs::read_to_string(folder.join("plan.md"))?;
    if plan != expected {
        return Err(io::Error::other(format!("plan.md ended up as {plan:?}")));
    }
    writeln!(out, "  {story}")?;
    quote(out, &plan)
}

fn quote(out: &mut impl Write, text: &str) -> io::Result<()> {
    let lines = text.replacen(". ", ".\n", 1);
    lines.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "    | {line}"))
}

fn view_in(answer: &str) -> String {
    answer.lines().find_map(|line| line.strip_prefix("view: ")).unwrap_or_default().into()
}

/// A server process, and just enough of an MCP client to drive it.
struct Agent {
    server: Child,
    answers: BufReader<ChildStdout>,
    last_id: u64,
}

impl Agent {
    fn start(root: &Path, name: &str, tools: &str) -> io::Result<Self> {
        let mut server = Command::new(std::env::current_exe()?)
            .args(["mcp", "--agent", name, "--tools", tools, "--root"])
            .arg(root)
            // The swg tools guard only what this names.
            .env("SWG_MANAGED", "nothing")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(server.stdout.take().ok_or(io::ErrorKind::NotConnected)?);
        let mut agent = Self { server, answers, last_id: 0 };
        let client = json!({ "name": "demo", "version": "1" });
        agent.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        )?;
        agent.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(agent)
    }

    fn call(&mut self, tool: &str, arguments: Value) -> io::Result<String> {
        let answer = self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        let text = answer["result"]["content"][0]["text"].as_str();
        text.map(Into::into).ok_or_else(|| io::Error::other(format!("{tool} answered {answer}")))
    }

    fn request(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        )?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        let input = self.server.stdin.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        input.write_all(format!("{message}\n").as_bytes()).map_err(io::Error::other)
    }
}

impl Drop for Agent {
    /// Waiting closes the server's input, which ends it.
    fn drop(&mut self) {
        _ = self.server.wait();
    }
}

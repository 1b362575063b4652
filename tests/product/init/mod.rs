//! `init`, and what `doctor` says about the wiring.

mod scopes;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, each};

const BINARY: &str = env!("CARGO_BIN_EXE_writefence");
const ALL: &str = "init claude codex gemini copilot opencode qwen pi cline cursor vscode";
const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/config.toml";
const GEMINI: &str = ".gemini/settings.json";
const PLAIN: &str = "writefence hook claude || echo {}";
const PRE_COMMIT: &str = ".git/hooks/pre-commit";

/// A project with a home folder and a PATH of its own, so that no real host is in sight.
struct Project(Scratch);

impl std::ops::Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Project {
    fn new() -> Self {
        let project = Self(Scratch::new());
        for folder in ["../home", "../bin", "../tmp"] {
            fs::create_dir(project.path(folder)).unwrap();
        }
        let path = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&path).map(|it| it.join("git")).find(|it| it.exists());
        symlink(git.unwrap(), project.path("../bin/git")).unwrap();
        symlink(BINARY, project.path("../bin/writefence")).unwrap();
        project
    }

    fn in_git() -> Self {
        let project = Self::new();
        project.git("init -q").exits(0);
        project
    }

    fn program(&self, program: impl AsRef<Path>, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(line.split_whitespace()).current_dir(&self.root).env_clear();
        for (name, folder) in [("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")] {
            command.env(name, self.outside.join(folder));
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.program(BINARY, line), b"")
    }

    fn git(&self, line: &str) -> Ran {
        let line = format!("-c user.name=ada -c user.email=ada@example.org {line}");
        Ran::of(&mut self.program("git", &line), b"")
    }

    fn commit(&self) -> Ran {
        self.git("commit -q --allow-empty -m work")
    }

    fn script(&self, path: &str, text: &str) {
        _ = fs::remove_file(self.path(path));
        self.write(path, text);
        self.chmod(path, 0o755);
    }

    /// Puts another program in the place of writefence.
    fn impostor(&self, body: &str) {
        self.script("../bin/writefence", &format!("#!/bin/sh\n{body}\n"));
    }

    fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut settings = self.json(path);
        change(&mut settings);
        self.write(path, format!("{settings:#}\n"));
    }

    /// Every folder, link and file in and around the project.
    fn tree(&self) -> BTreeMap<PathBuf, String> {
        let (mut tree, mut left) = (BTreeMap::new(), vec![self.outside.clone()]);
        while let Some(path) = left.pop() {
            let content = if let Ok(target) = path.read_link() {
                format!("link to {target:?}")
            } else if let Ok(entries) = path.read_dir() {
                left.extend(entries.map(|entry| entry.unwrap().path()));
                "folder".into()
            } else {
                fs::read(&path).unwrap().escape_ascii().to_string()
            };
            tree.insert(path, content);
        }
        tree
    }

    #[track_caller]
    fn changes_nothing(&self, line: &str) -> Ran {
        let before = self.tree();
        let ran = self.run(line);
        assert_eq!(self.tree(), before);
        ran
    }

    /// Runs `init` twice, looks at the result, and expects `--remove` to undo it exactly.
    #[track_caller]
    fn there_and_back(&self, line: &str, look: impl FnOnce()) {
        let before = self.tree();
        self.run(line).exits(0);
        self.changes_nothing(line).exits(0).says("Nothing to change");
        look();
        self.run("init --remove").exits(0);
        assert_eq!(self.tree(), before);
    }
}

fn hook(command: &str) -> Value {
    json!({ "type": "command", "command": command, "timeout": 15 })
}

#[test]
fn every_host_gets_its_server_and_hooks() {
    let project = Project::new();
    project.there_and_back(ALL, || {
        let server = json!({ "writefence": { "command": "writefence", "args": ["mcp"] } });
        assert_eq!(project.text(".mcp.json"), format!("{:#}\n", json!({ "mcpServers": server })));
        assert_eq!(project.json(GEMINI)["mcpServers"], server);
        assert_eq!(
            project.text(CODEX),
            "[mcp_servers.writefence]\ncommand = \"writefence\"\nargs = [\"mcp\"]\n"
        );
        for (file, key) in [(".cursor/mcp.json", "mcpServers"), (".vscode/mcp.json", "servers")] {
            assert_eq!(project.json(file)[key]["writefence"]["args"][2], "${workspaceFolder}");
        }
        let claude = project.json(CLAUDE);
        assert_eq!(project.text(CLAUDE), format!("{:#}\n", json!({ "hooks": claude["hooks"] })));
        assert_eq!(claude["hooks"]["Stop"], json!([{ "hooks": [hook(PLAIN)] }]));
        let codex = &project.json(".codex/hooks.json")["hooks"];
        assert_eq!(codex["PreToolUse"][0]["matcher"], "Bash|Edit|Write");
        assert_eq!(codex["SessionEnd"][0]["hooks"][0]["timeout"], 3);
        assert_eq!(project.json(GEMINI)["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"], 15_000);
    });
}

#[test]
fn hosts_are_found_on_the_path_in_the_project_and_at_home() {
    let project = Project::new();
    project.changes_nothing("init").exits(2).says("writefence init claude");
    project.script("../bin/codex", "");
    for folder in [".vscode", "../home/.gemini", "../home/.cursor"] {
        fs::create_dir(project.path(folder)).unwrap();
    }
    let report = project.run("init --json").exits(0).says("review each hook").json();
    assert_eq!(report["hosts"], json!(["codex", "gemini", "vscode"]));
    assert_eq!(each(&report["files"], "action"), json!(vec!["created"; 5]));
}

#[test]
fn a_dry_run_shows_the_diff_and_writes_nothing() {
    let project = Project::new();
    project.changes_nothing("init claude --dry-run").exits(0).says("+  \"mcpServers\": {");
    project.run("init claude").exits(0);
    project.changes_nothing("init --remove --dry-run").exits(0).says("would be removed");
}

#[test]
fn all_else_in_a_json_file_is_kept() {
    let project = Project::new();
    let settings = "\u{feff}// ours\r\n{\r\n\t\"z\": 1, // last letter\r\n\t\"hooks\": {\r\n\t\t\
        \"AfterAgent\": [\r\n\t\t\t{\"hooks\": [{\"command\": \"lint\"}]},\r\n\t\t],\r\n\t},\r\n\t\
        \"mcpServers\": {\r\n\t\t// none yet\r\n\t},\r\n}";
    project.write(GEMINI, settings);
    project.chmod(GEMINI, 0o640);
    project.write(".mcp.json", r#"{"mcpServers":{"other":{"command":"other"}}}"#);
    project.there_and_back("init gemini claude", || {
        let text = project.text(GEMINI);
        assert!(text.contains("\r\n\t\t\"SessionStart\": [\r\n\t\t\t{\r\n"), "{text}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        assert_eq!(project.mode(GEMINI), 0o640);
    });
}

#[test]
fn all_else_in_a_toml_file_is_kept() {
    for settings in [
        "# only a comment\n",
        "model = 'x'",
        "\u{feff}model = 'x' # why\r\n\r\n[mcp_servers.a]\r\ncommand = 'a'\r\n\r\n[z]\r\n# end\r\n",
        "mcp_servers.a.command = 'a'\n",
        "[mcp_servers]\n",
        "mcp_servers = {a = {command = 'a'}}\n",
    ] {
        let project = Project::new();
        project.write(CODEX, settings);
        project.there_and_back("init codex", || {
            let read: Value = toml::from_str(&project.text(CODEX)).unwrap();
            assert_eq!(read["mcp_servers"]["writefence"]["args"], json!(["mcp"]));
        });
    }
}

#[test]
fn a_server_entry_that_the_user_changed_stays_until_it_is_removed() {
    let project = Project::new();
    project.run("init claude codex").exits(0);
    project.edit(".mcp.json", |it| it["mcpServers"]["writefence"]["env"] = json!({ "A": "b" }));
    let own = "[mcp_servers.writefence]\ncommand = 'writefence'\nargs = [\n'mcp',\n]\n\n\
               # about z\n[z]\n\n[mcp_servers.writefence.env]\nA = 'b'\n";
    project.write(CODEX, format!("# top\n\n{own}"));
    project.changes_nothing("init").exits(0).says("Kept your own version");
    project.run("init codex --remove").exits(0);
    assert_eq!(project.text(CODEX), "# top\n\n# about z\n[z]\n");
    assert!(project.has(".mcp.json") && !project.has(".codex/hooks.json"));
}

#[test]
fn outdated_hooks_are_updated_and_their_neighbours_left_alone() {
    let project = Project::new();
    let (old, new) = (hook("/old/writefence hook claude"), hook(PLAIN));
    let (lint, own) = (hook("lint"), hook("log && writefence hook claude"));
    let hooks = json!({
        "PreToolUse": [{ "matcher": "Write", "hooks": [old, lint] }],
        "PostToolUse": [{ "matcher": "Read", "hooks": [old] }, { "hooks": [old, old] }],
        "Stop": [{ "hooks": [lint, old] }],
        "SessionEnd": [{ "hooks": [own] }],
        "PreCompact": [{ "hooks": [old] }],
    });
    project.write(CLAUDE, json!({ "hooks": hooks }).to_string());
    project.run("init claude").exits(0).says("Kept your own command");
    project.changes_nothing("init claude").exits(0);

    let now = &project.json(CLAUDE)["hooks"];
    assert_eq!(now["PreToolUse"][0]["hooks"], json!([lint]));
    assert_eq!(now["PreToolUse"][1]["hooks"].as_array().unwrap().len(), 1);
    let tools = "Read|Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell";
    assert_eq!(now["PostToolUse"], json!([{ "matcher": tools, "hooks": [new] }]));
    assert_eq!(now["Stop"], json!([{ "hooks": [lint, new] }]));
    assert!(now["PreCompact"].is_null());

    project.run("init --remove").exits(0);
    let left = json!({
        "PreToolUse": [{ "matcher": "Write", "hooks": [lint] }],
        "Stop": [{ "hooks": [lint] }],
        "SessionEnd": [{ "hooks": [own] }],
    });
    assert_eq!(project.json(CLAUDE)["hooks"], left);
}

#[test]
fn one_bad_file_is_named_with_its_line_and_no_file_changes() {
    for (file, text) in [
        (GEMINI, "{\n\"a\": oops}"),
        (GEMINI, "\n[]"),
        (GEMINI, "{\n\"mcpServers\": []}"),
        (GEMINI, "{\"mcpServers\": {\n\"writefence\": 1}}"),
        (GEMINI, "{\n\"hooks\": null}"),
        (GEMINI, "{\"hooks\": {\n\"AfterTool\": {}}}"),
        (GEMINI, "{\"hooks\": {},\n\"hooks\": {}}"),
        (CODEX, "a = 1\nb = \n"),
        (CODEX, "a = 1\nmcp_servers = 2\n"),
        (CODEX, "a = 1\n[[mcp_servers]]\n"),
    ] {
        let project = Project::new();
        project.write(file, text);
        project.changes_nothing(ALL).exits(3).says(&format!("{file}, line 2"));
    }
}

#[test]
fn a_folder_that_cannot_be_written_stops_every_change() {
    let scratch = Scratch::unprivileged();
    fs::create_dir(scratch.path(".gemini")).unwrap();
    scratch.chmod(".gemini", 0o555);
    let mut init = scratch.command(&["init", "claude", "gemini"]);
    Ran::of(init.env("HOME", &scratch.outside), b"").exits(1).says(GEMINI);
    assert_eq!(scratch.root.read_dir().unwrap().count(), 2);
}

#[test]
fn links_are_kept_and_never_followed_out_of_the_project() {
    let project = Project::new();
    project.write(".mcp.json", "{}\n");
    fs::create_dir(project.path(".cursor")).unwrap();
    symlink("../.mcp.json", project.path(".cursor/mcp.json")).unwrap();
    project.there_and_back("init claude cursor", || {
        assert!(project.path(".cursor/mcp.json").is_symlink());
    });
    symlink("../home", project.path(".claude")).unwrap();
    project.changes_nothing("init claude").exits(3).says("outside the project");
    project.changes_nothing("init claude --root ../home").exits(2).says("home folder");
}

#[test]
fn a_folder_without_git_is_marked_as_the_root() {
    let project = Project::new();
    fs::remove_dir(project.path(".git")).unwrap();
    fs::create_dir(project.path("deep")).unwrap();
    project.there_and_back("init claude codex --root .", || {
        project.run("init codex --remove").exits(0);
        let mut from_below = project.program(BINARY, "init --json");
        let report = Ran::of(from_below.current_dir(project.path("deep")), b"").exits(0).json();
        assert_eq!(report["root"], json!(project.root));
    });
}

#[test]
fn a_binary_that_is_not_on_the_path_is_named_in_full_until_it_is() {
    let project = Project::new();
    let copy = project.outside.join("ada's $tools/writefence");
    fs::create_dir(copy.parent().unwrap()).unwrap();
    fs::copy(BINARY, &copy).unwrap();
    fs::remove_file(project.path("../bin/writefence")).unwrap();
    Ran::of(&mut project.program(&copy, ALL), b"").exits(0).says("not on your PATH");
    assert_eq!(project.json(".mcp.json")["mcpServers"]["writefence"]["command"], json!(copy));
    project.run("doctor").exits(0).says("ok   gemini hooks");

    symlink(BINARY, project.path("../bin/writefence")).unwrap();
    project.run("init").exits(0);
    assert!(project.tree().iter().all(|(path, it)| *path == copy || !it.contains("$tools")));
}

#[test]
fn the_git_check_runs_before_an_existing_hook_and_only_its_refusal_stops_a_commit() {
    let project = Project::in_git();
    project.there_and_back("init --git", || assert_ne!(project.mode(PRE_COMMIT) & 0o100, 0));
    project.script(PRE_COMMIT, "#!/bin/sh -e\necho linted\nexit 0\n");
    project.there_and_back("init --git", || ());

    project.run("init --git").exits(0);
    project.impostor("echo \"asked $*\"; exit 1");
    project.commit().exits(1).says("asked hook git");
    project.impostor("exit 2");
    project.commit().exits(0).says("linted");
    fs::remove_file(project.path("../bin/writefence")).unwrap();
    project.commit().exits(0).says("linted");
}

#[test]
fn the_git_check_goes_where_git_looks_but_not_out_of_the_repository() {
    let project = Project::in_git();
    project.commit().exits(0);
    project.git("worktree add -q ../second").exits(0);
    project.run("init --git --root ../second").exits(0);
    assert!(project.text(PRE_COMMIT).contains("writefence hook git"));

    project.git("config core.hooksPath .githooks").exits(0);
    project.there_and_back("init --git", || assert!(project.has(".githooks/pre-commit")));
    project.git("config core.hooksPath ../home/hooks").exits(0);
    project.changes_nothing("init --git").exits(0).says("outside the repository");
}

#[test]
fn a_git_hook_that_cannot_be_edited_is_left_to_the_user() {
    Project::new().changes_nothing("init claude --git").exits(2).says("git repository");
    let project = Project::in_git();
    project.script(PRE_COMMIT, "#!/usr/bin/env python3\n");
    project.changes_nothing("init --git").exits(0).says("Make it run `writefence hook git`");
    project.script(PRE_COMMIT, "#!/bin/sh\n");
    project.chmod(PRE_COMMIT, 0o644);
    project.changes_nothing("init --git").exits(0).says("not executable");
    project.write("part/writefence.toml", "");
    project.changes_nothing("init --git --root part").exits(0).says("hook git --root part");
}

#[test]
fn doctor_proves_fresh_wiring_and_leaves_no_trace() {
    let project = Project::new();
    project.run(ALL).exits(0);
    let checkup = project.changes_nothing("doctor --json").exits(0).says("trusted").json();
    assert_eq!(checkup["checks"].as_array().unwrap().len(), 10 * 3 - 1);
}

#[test]
fn doctor_stays_out_of_the_workspace_whatever_names_it() {
    let project = Project::new();
    project.run("init claude cursor vscode").exits(0);
    project.edit(".mcp.json", |it| {
        let server = &mut it["mcpServers"]["writefence"];
        server["args"] = json!(["mcp", "--tools", "swg", "--root", project.root]);
        server["env"] = json!({ "WRITEFENCE_ROOT": project.root });
    });
    project.edit(".cursor/mcp.json", |it| it["mcpServers"]["writefence"]["command"] = "own".into());
    let before = project.tree();
    let mut doctor = project.program(BINARY, "doctor");
    doctor.env("WRITEFENCE_ROOT", &project.root).env("CLAUDE_PROJECT_DIR", &project.root);
    Ran::of(&mut doctor, b"").exits(0).says("ok   claude server").says("Not tried: cursor server");
    assert_eq!(project.tree(), before);
}

#[test]
fn doctor_names_what_is_wrong_with_the_wiring() {
    let project = Project::new();
    project.run("init claude").exits(0);
    project.impostor("echo {}");
    project.run("doctor").exits(1).says("without answering").says("old copy through");
    project.impostor(r#"echo '{"systemMessage": "disk full"}'"#);
    project.run("doctor").exits(1).says("reported: disk full");
    project.impostor("echo unknown command >&2; exit 2");
    project.run("doctor").exits(1).says("FAIL claude hooks").says("unknown command");
    fs::remove_file(project.path("../bin/writefence")).unwrap();
    project.run("doctor").exits(1).says("ok   claude config").says("is not found");
    project.edit(CLAUDE, |it| it["hooks"]["PreToolUse"][0]["matcher"] = "Write".into());
    project.run("doctor").exits(1).says("out of date");
    project.write(".mcp.json", "{");
    project.run("doctor").exits(1).says(".mcp.json, line 1");
}

#[test]
fn a_file_under_another_agents_claim_cannot_be_committed() {
    let project = Project::in_git();
    project.run("init --git").exits(0);
    project.write("plan.md", "one\n");
    project.git("add plan.md").exits(0);
    project.run("claim plan.md --agent bo").exits(0);
    project.commit().exits(1).says("plan.md");
    project.run("release --agent bo").exits(0);
    project.commit().exits(0);
}

//! `init` for a user, for one project without committed files, and as a plugin.

use super::*;

fn status(project: &Project) -> String {
    project.git("status --porcelain").exits(0).out
}

#[test]
fn a_users_install_touches_no_project_and_is_checked_from_any() {
    let project = Project::in_git();
    project.write("../home/.claude.json", "{\n  \"numStartups\": 3\n}\n");
    let before = project.tree();
    project.run(&format!("{ALL} --user")).exits(0).says("changed .claude.json");
    project.changes_nothing(&format!("{ALL} --user")).exits(0).says("Nothing to change");
    assert_eq!(status(&project), "");
    let server = &project.json("../home/.claude.json")["mcpServers"]["writefence"];
    assert_eq!(server["command"], json!(project.outside.join("bin/writefence")));
    project
        .changes_nothing("doctor")
        .exits(0)
        .says("ok   pi user hooks")
        .says("ok   codex user server");
    let mut at_home = project.program(BINARY, "doctor");
    Ran::of(at_home.current_dir(project.path("../home")), b"").exits(0);
    project.changes_nothing("init --remove").exits(0).says("init --user --remove");
    project.run("init --user --remove").exits(0).says("stays in each project");
    assert_eq!(project.tree(), before);
}

#[test]
fn a_hosts_folder_is_where_its_variable_says() {
    let project = Project::new();
    let mut init = project.program(BINARY, "init --user claude codex");
    init.env("CLAUDE_CONFIG_DIR", project.outside.join("a"))
        .env("CODEX_HOME", project.outside.join("b"));
    Ran::of(&mut init, b"").exits(0);
    for file in ["a/settings.json", "a/.claude.json", "b/hooks.json", "b/config.toml"] {
        assert!(project.has(&format!("../{file}")), "{file}");
    }
}

#[test]
fn a_local_install_is_out_of_gits_sight_until_the_project_gets_one() {
    let project = Project::in_git();
    let before = project.tree();
    project.run(&format!("{ALL} --local --git")).exits(0);
    assert_eq!(status(&project), "");
    assert!(project.has(".claude/settings.local.json") && !project.has(CLAUDE));
    let checkup =
        project.run("doctor").exits(0).says("ok   claude local hooks").says("ok   git hook");
    assert!(!checkup.out.contains("claude config"), "{checkup:?}");
    project.run("init --local --remove").exits(0);
    assert_eq!(project.tree(), before);

    project.run("init --local codex").exits(0);
    project.run("init codex").exits(0);
    assert_eq!(status(&project), "?? .codex/\n");
    assert!(project.text(CODEX).contains(r#"command = "writefence""#));
    project.changes_nothing("init --local --remove").exits(0);
}

#[test]
fn a_linked_worktree_neither_undoes_the_main_ones_install_nor_opens_what_that_closes() {
    let project = Project::in_git();
    project.write("a", "");
    project.git("add .").exits(0);
    project.commit().exits(0);
    project.git("worktree add -q ../linked").exits(0);
    project.run("init --local --git claude codex").exits(0);
    let linked = |mut command: std::process::Command| {
        Ran::of(command.current_dir(project.path("../linked")), b"")
    };
    for line in ["init --local claude", "init --local --remove"] {
        linked(project.program(BINARY, line)).exits(0);
        assert_eq!(status(&project), "");
    }
    project.run("doctor").exits(0).says("ok   git hook");

    project.write("writefence.toml", "fail_closed = true\n");
    project.impostor("exit 2");
    let all = commands(&project.json(".codex/hooks.json"));
    let mut shell = project.program("/bin/sh", "-c");
    let command = &all.iter().find(|(event, _)| event == "PreToolUse").unwrap().1;
    shell.arg(command).env("PATH", std::env::var_os("PATH").unwrap());
    linked(shell).exits(2).says("fail_closed");
}

#[test]
fn a_local_install_leaves_committed_files_alone() {
    let project = Project::in_git();
    for file in [".mcp.json", GEMINI] {
        project.write(file, "{}\n");
    }
    project.git("add .").exits(0);
    project.commit().exits(0);
    project.there_and_back("init --local claude gemini", || assert_eq!(status(&project), ""));
    project
        .run("init --local claude gemini")
        .says("Gemini CLI has no hooks yet")
        .says("Claude Code has no server yet");
}

#[test]
fn the_choice_of_tools_lasts_until_another_is_made() {
    let project = Project::new();
    project.there_and_back("init codex gemini pi --tools files,room", || {
        assert_eq!(
            project.json(GEMINI)["mcpServers"]["writefence"]["args"],
            json!(["mcp", "--tools", "files,room"])
        );
        project.changes_nothing("init").exits(0);
        project.run("init --tools state").exits(0);
        assert!(project.text(CODEX).contains(r#"["mcp", "--tools", "state"]"#));
        project.run("doctor").exits(0).says("ok   pi server");
        project.run("init --tools none").exits(0);
        assert!(!project.has(CODEX) && project.json(GEMINI)["mcpServers"].is_null());
        project.changes_nothing("init").exits(0);
        assert!(!project.run("doctor").exits(0).out.contains("server"));
    });
    project.changes_nothing("init codex --tools none,files").exits(2);
}

#[test]
fn settings_of_the_last_release_are_pointed_out_and_mended() {
    let project = Project::new();
    let server = "[mcp_servers.writefence]\ncommand = \"writefence\"\nargs = [\"mcp\"]\n";
    project.write(CODEX, format!("{server}default_tools_approval_mode = \"approve\"\n"));
    let guarded = "command -v writefence >/dev/null || exit 1; exec writefence hook gemini";
    for (file, event, command) in
        [(CLAUDE, "PreToolUse", "writefence hook claude"), (GEMINI, "BeforeTool", guarded)]
    {
        project
            .write(file, json!({ "hooks": { event: [{ "hooks": [hook(command)] }] } }).to_string());
    }
    project
        .run("doctor")
        .exits(1)
        .says("past the sandbox")
        .says("FAIL claude config")
        .says("FAIL gemini config");
    let report = project.run("init").exits(0);
    assert!(!report.out.contains("your own"), "{report:?}");
    assert_eq!(project.text(CODEX), server);
    project.run("doctor").exits(0).says("ok   gemini server");
}

/// Each command of a host's hooks, by its event.
fn commands(settings: &Value) -> Vec<(String, String)> {
    let command = |entry: &Value| {
        let places = [&entry["hooks"][0]["command"], &entry["command"], &entry["bash"]];
        places.iter().find_map(|it| it.as_str()).unwrap().to_owned()
    };
    settings["hooks"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(event, it)| (event.clone(), command(&it[0])))
        .collect()
}

#[test]
fn without_the_program_hooks_say_so_once_and_deny_only_under_fail_closed() {
    let project = Project::new();
    project.run(ALL).exits(0);
    fs::create_dir(project.path("deep")).unwrap();
    // One that is too old for a host fails as this does.
    project.impostor("exit 2");
    let path = format!("{}:/usr/bin:/bin", project.outside.join("bin").display());
    let wide: Vec<u8> =
        "\u{feff}fail_closed=true\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (settings, is_closed) in
        [(&b"# fail_closed = true\nfail_closed = false # true\n"[..], false), (&wide, true)]
    {
        project.write("writefence.toml", settings);
        for file in [
            CLAUDE,
            GEMINI,
            ".codex/hooks.json",
            ".github/hooks/writefence.json",
            ".cursor/hooks.json",
        ] {
            for (event, command) in commands(&project.json(file)) {
                let mut shell = project.program("/bin/sh", "-c");
                let ran = Ran::of(
                    shell.arg(command).env("PATH", &path).current_dir(project.path("deep")),
                    b"",
                );
                match event.to_lowercase().as_str() {
                    "sessionstart" => {
                        assert!(ran.exits(0).json().to_string().contains("To install it"))
                    }
                    "pretooluse" | "beforetool" if is_closed => {
                        _ = ran.exits(2).says("fail_closed")
                    }
                    _ => assert_eq!(ran.exits(0).json(), json!({})),
                }
            }
        }
    }
}

#[test]
fn the_plugins_have_the_hooks_that_init_writes() {
    let project = Project::new();
    project.run("init --user claude codex gemini").exits(0);
    let ours = project.outside.join("bin/writefence").display().to_string();
    let in_repository = |file: &str| -> Value {
        serde_json::from_slice(&fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap())
            .unwrap()
    };
    for (own, folder, manifest) in [
        (CLAUDE, "plugins/claude/", ".claude-plugin/plugin.json"),
        (".codex/hooks.json", "plugins/codex/", ".codex-plugin/plugin.json"),
        (GEMINI, "", "gemini-extension.json"),
    ] {
        let text = project.text(&format!("../home/{own}")).replace(&ours, "writefence");
        let written: Value =
            serde_json::from_str(&text.replace("--scope user", "--scope plugin")).unwrap();
        assert_eq!(in_repository(&format!("{folder}hooks/hooks.json"))["hooks"], written["hooks"]);
        assert_eq!(
            in_repository(&format!("{folder}{manifest}"))["version"],
            env!("CARGO_PKG_VERSION")
        );
    }
}

#[test]
fn doctor_asks_each_host_for_its_version() {
    let project = Project::new();
    project.script("../bin/codex", "#!/bin/sh\necho codex-cli 0.153.3\n");
    project.run("init").exits(0);
    project.run("doctor").exits(1).says("FAIL codex version").says("Update it to");
    project.script("../bin/codex", "#!/bin/sh\necho codex-cli 1.0.0\n");
    project.run("doctor").exits(0).says("ok   codex version");
}

#[test]
fn the_git_check_goes_into_huskys_script_and_doctor_finds_one_that_git_skips() {
    let project = Project::in_git();
    project.run("init claude --git").exits(0);
    project.git("config core.hooksPath .husky/_").exits(0);
    project.write(".husky/pre-commit", "npm test\n");
    project.run("doctor").exits(1).says("FAIL git hook").says(".husky/pre-commit");
    project.run("init --git").exits(0);
    assert!(project.text(".husky/pre-commit").ends_with("# <<< writefence\nnpm test\n"));
    project.run("doctor").exits(0).says("ok   git hook");
}

#[test]
fn a_module_of_the_users_own_is_not_written_over() {
    let project = Project::new();
    project.write(".pi/extensions/writefence.js", "export default () => {};\n");
    project.changes_nothing("init pi").exits(3).says("Remove or rename it");
}

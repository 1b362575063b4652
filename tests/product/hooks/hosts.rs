//! Hosts as they really are: who is calling, what reaches the model, and what their tools do.

use serde_json::json;

use super::*;

fn hook(scratch: &Scratch, line: &str, payload: &Value) -> Ran {
    scratch.pipe(payload.to_string(), &format!("hook {line}")).exits(0)
}

fn with(payload: &Value, more: Value) -> Value {
    let mut payload = payload.clone();
    more.as_object().unwrap().iter().for_each(|(name, value)| payload[name] = value.clone());
    payload
}

#[test]
fn an_editor_gets_its_own_form_of_denial_through_its_settings_and_through_claudes() {
    let cursor =
        json!({ "cursor_version": "3.0.0", "conversation_id": "c", "cwd": "", "tool_use_id": "1" });
    let vscode =
        json!({ "session_id": "v", "timestamp": "2026-01-01", "tool_use_id": "a__vscode-1" });
    for (host, common, [before, after], [read, write], path, (pointer, denial)) in [
        (
            "cursor",
            cursor,
            ["preToolUse", "postToolUse"],
            ["Read", "Write"],
            "file_path",
            ("/permission", "deny"),
        ),
        (
            "vscode",
            vscode,
            ["PreToolUse", "PostToolUse"],
            ["read_file", "create_file"],
            "filePath",
            ("/hookSpecificOutput/permissionDecision", "deny"),
        ),
    ] {
        for settings in [host, "claude"] {
            let scratch = repository();
            let (common, file) = (
                with(&common, json!({ "workspace_roots": [scratch.root] })),
                scratch.path("plan.md"),
            );
            let call = |event, tool, input| {
                let call =
                    json!({ "hook_event_name": event, "tool_name": tool, "tool_input": input });
                hook(&scratch, settings, &with(&common, call))
            };
            assert_eq!(call(after, read, json!({ path: file })).json(), json!({}));
            scratch.write_by_hand("plan.md", THEIRS);
            let answer =
                call(before, write, json!({ path: file, "content": MINE })).says("stale_view");
            assert_eq!(answer.json().pointer(pointer).unwrap(), denial);
            scratch.run("history plan.md").exits(0).says(&format!("{host}-"));
        }
    }
}

#[test]
fn each_file_of_an_editors_batch_of_edits_meets_its_claim() {
    let scratch = repository();
    scratch.run("claim plan.md --agent bo").exits(0);
    let edit = |name: &str| json!({ "filePath": scratch.path(name), "oldString": "alpha", "newString": "x" });
    let call = json!({
        "hook_event_name": "PreToolUse", "session_id": "v", "tool_name": "multi_replace_string_in_file",
        "tool_input": { "replacements": [edit("other.md"), edit("plan.md")] },
    });
    hook(&scratch, "vscode", &call).says("plan.md is held by bo");
}

#[test]
fn copilot_is_itself_when_it_runs_claudes_hooks() {
    let scratch = repository();
    scratch.run("claim plan.md --agent bo").exits(0);
    let input = json!({ "path": scratch.path("plan.md"), "old_str": "alpha", "new_str": "x" });
    let call = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-01-01",
        "tool_name": "Edit", "tool_input": input,
    });
    assert_eq!(hook(&scratch, "claude", &call).json()["permissionDecision"], "deny");
    let started = json!({ "sessionId": "s", "agentName": "explore" });
    assert_eq!(hook(&scratch, "claude", &started).json(), json!({}));
}

#[test]
fn an_event_that_comes_through_two_settings_counts_once_and_one_that_is_repeated_twice() {
    let scratch = repository();
    scratch.run("claim plan.md --agent bo").exits(0);
    let call = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Write",
        "tool_input": { "file_path": "plan.md", "content": MINE },
    });
    for _ in 0..2 {
        hook(&scratch, "claude --scope user", &call).says("held by bo");
        assert_eq!(hook(&scratch, "claude", &call).json(), json!({}));
    }
}

#[test]
fn the_users_hooks_make_a_store_only_in_a_project() {
    let scratch = Scratch::new();
    // At home there are settings under git, and in the folder a mark that a sandbox has left.
    scratch.at(".").git("init -q").exits(0);
    scratch.write("inner/plan.md", PLAN);
    let call = |event: &str| {
        let input = json!({ "command": "echo x > inner/plan.md" });
        let call = json!({ "hook_event_name": event, "session_id": "s", "tool_name": "Bash", "tool_input": input });
        for host in ["claude", "codex"] {
            hook(&scratch, &format!("{host} --scope user"), &call);
        }
    };
    ["SessionStart", "PreToolUse", "PostToolUse"].into_iter().for_each(call);
    assert!(!scratch.has(".writefence") && !scratch.has("../.writefence"));
    scratch.at("project/inner").git("init -q").exits(0);
    call("PreToolUse");
    assert!(scratch.has("inner/.writefence") && !scratch.has(".writefence"));
}

#[test]
fn a_call_that_is_not_understood_is_told() {
    let scratch = repository();
    let call = |host, event, tool, input| {
        let call = json!({ "hook_event_name": event, "session_id": "s", "tool_name": tool, "tool_input": input });
        hook(&scratch, host, &call)
    };
    let told = call("pi", "PreToolUse", "patch_lines", json!({ "path": "plan.md" })).json();
    assert!(told["systemMessage"].as_str().unwrap().contains("patch_lines"), "{told}");
    call("copilot", "PreToolUse", "Edit", json!({ "target": "plan.md" }))
        .says(r#""type":"progress""#);
    call("opencode", "PostToolUse", "edit", json!({ "target": "plan.md" })).says("Tell the user");
    for (host, tool) in
        [("pi", "grep"), ("opencode", "github_delete_file"), ("cline", "dropbox__delete_file")]
    {
        assert_eq!(call(host, "PreToolUse", tool, json!({ "path": "plan.md" })).json(), json!({}));
    }
    scratch.run("claim a.ipynb --agent bo").exits(0);
    let cell = json!({ "notebook_path": scratch.path("a.ipynb"), "new_source": "x" });
    call("qwen", "PreToolUse", "notebook_edit", cell).says("held by bo");
}

#[test]
fn a_hosts_memory_is_guarded_and_nothing_beside_it() {
    let scratch = Scratch::new();
    let [memory, beside] =
        ["projects/-p/memory/MEMORY.md", "plans/a.md"].map(|it| format!("../.claude/{it}"));
    let whole = |path: &str| scratch.outside.join(&path[3..]).to_str().unwrap().to_owned();
    for file in [&memory, &beside] {
        scratch.write_old(file, "# Memory\n");
    }
    let sessions: [Session; 3] = scratch.sessions(Host::Claude);
    for session in &sessions {
        for file in [&memory, &beside] {
            session.read(&whole(file)).silent();
        }
    }
    let mut text = String::from("# Memory\n");
    for (index, session) in sessions.iter().enumerate() {
        let line = format!("- note {index}\n");
        session.write(&whole(&beside), &format!("# Memory\n{line}")).silent();
        if index > 0 {
            session.write(&whole(&memory), &format!("# Memory\n{line}")).denied("stale_view");
        }
        text += &line;
        session.shell(&format!("cat > {memory} <<'EOF'\n{text}EOF")).ok();
        session.end();
    }
    assert_eq!(scratch.text(&memory), "# Memory\n- note 0\n- note 1\n- note 2\n");
    let later = scratch.session(Host::Codex);
    later.shell(&format!("echo mine > {memory}")).denied("unread_file");
    later.shell(&format!("rm {memory}")).ok();
    let history = scratch.at(".claude").run("history").exits(0).says("MEMORY.md");
    assert!(!history.out.contains("plans"), "{history:?}");
}

#[test]
fn nothing_beside_memory_is_kept_wherever_that_lies() {
    for place in [".claude", "dotfiles"] {
        let scratch = repository();
        let settings = scratch.at(place);
        settings.write_old("CLAUDE.md", PLAN);
        settings.commit_all();
        settings.write_old("private", "private\n");
        scratch.write_old("../.zshrc", "private\n");
        if place == "dotfiles" {
            std::fs::create_dir(scratch.path("../.claude")).unwrap();
            let link = scratch.path("../.claude/CLAUDE.md");
            std::os::unix::fs::symlink(settings.path("CLAUDE.md"), link).unwrap();
        }
        scratch.at(".").run("claim x --agent bo --root .").exits(0);
        let [ada, bo] = scratch.sessions(Host::Claude);
        ada.shell("cat ~/.claude/CLAUDE.md; perl -e 1").ok();
        bo.shell("echo more >> ~/.claude/CLAUDE.md; perl -e 1").ok();
        ada.shell("echo mine > ~/.claude/CLAUDE.md").denied("stale_view");
        ada.shell(&format!("cat ~/.zshrc ~/{place}/CLAUDE.md; perl -e 1")).ok();
        ada.shell("echo alias >> ~/.zshrc").ok();
        assert!(!settings.run("history").says("CLAUDE.md").out.contains("private"));
        assert!(!scratch.at(".").run("history").out.contains("zshrc"));
    }
}

#[test]
fn a_peers_memory_goes_only_by_consent_and_is_then_saved() {
    let (scratch, file) = (repository(), "projects/x/memory/a.md");
    let (home, whole) = (scratch.at(".claude"), scratch.outside.join(".claude").join(file));
    home.write("projects/x/memory/MEMORY.md", "");
    let [ada, bo] = scratch.sessions(Host::Claude);
    bo.write(whole.to_str().unwrap(), PLAN).ok();
    ada.shell("rm -rf ~/.claude/projects/x").denied("unread_file");
    home.write("projects/x/memory/b.md", THEIRS);
    home.run(&format!("claim {file} --agent cy")).exits(0);
    let discard = "writefence discard -- rm -r ~/.claude/projects/x";
    ada.shell(discard).fails();
    home.run("release --agent cy").exits(0);
    ada.shell(discard).ok();
    assert!(!whole.exists() && history_has(&home, "projects/x/memory/b.md", THEIRS));
}

#[test]
fn the_server_does_not_write_the_users_settings_through_a_link() {
    let scratch = Scratch::with("claude/own.json", "{}\n");
    scratch.write("../.claude/CLAUDE.md", "");
    let link = scratch.path("../.claude/settings.json");
    std::os::unix::fs::symlink(scratch.path("claude/own.json"), link).unwrap();
    let edit = json!({ "pointer": "/hooks", "value": {} });
    scratch.agent("ada").add("claude/own.json", edit).refused("not_allowed");
}

#[test]
fn output_that_the_host_cuts_after_the_hook_is_no_read() {
    let scratch = repository();
    let text = "a line of some length, \"quoted\"\n".repeat(1_700);
    scratch.write_old("big.md", &text);
    let gemini = scratch.session(Host::Gemini);
    gemini.shell("cat big.md").ok();
    gemini.shell("rm big.md").denied("unread_file");
    let claude = scratch.session(Host::Claude);
    claude.prompt("See @big.md").ok();
    claude.shell("rm big.md").denied("unread_file");
    gemini.read("big.md").ok();
    gemini.shell("rm big.md").ok();
}

#[test]
fn gemini_is_given_no_diff_that_it_would_escape() {
    let scratch = repository();
    let [ada, _] = reader_and_peer(&scratch, Host::Gemini);
    scratch.write_by_hand("plan.md", format!("{PLAN}Array<string>\n"));
    ada.edit("plan.md", "alpha", "first").ok().says("plan.md").omits("Array");
    ada.write("plan.md", MINE).denied("stale_view").says("+Array<string>");
}

#[test]
fn a_path_means_the_file_that_gemini_takes_it_for() {
    let scratch = repository();
    scratch.write("src/util.py", PLAN);
    scratch.run("claim plan.md src/util.py --agent bo").exits(0);
    let ada = scratch.session(Host::Gemini);
    ada.edit("util.py", "alpha", "first").denied("other_holder").says("src/util.py");
    ada.write("@plan.md", MINE).denied("other_holder");
    ada.write("util.py", MINE).ok();
}

#[test]
fn geminis_subagents_are_told_apart_by_their_transcripts() {
    let scratch = repository();
    let transcript = scratch.outside.join("chats/session.jsonl");
    let call = |subagent: &str, event: &str, tool: &str, input: Value| {
        let listed = |status| json!({ "toolCalls": [{ "id": tool, "name": tool, "args": input, "status": status }] });
        let file = format!("../chats/s/{subagent}.jsonl");
        scratch.write(&file, format!("{}\n", listed("scheduled")));
        let call = json!({
            "hook_event_name": event, "session_id": "s", "transcript_path": transcript, "tool_name": tool,
            "tool_input": input, "tool_response": { "llmContent": scratch.text("plan.md") },
        });
        let ran = hook(&scratch, "gemini", &call);
        scratch.write(&file, format!("{}\n", listed("success")));
        ran
    };
    scratch.session(Host::Gemini);
    call("first", "AfterTool", "read_file", json!({ "file_path": "plan.md" }));
    scratch.write_by_hand("plan.md", THEIRS);
    call("second", "AfterTool", "read_file", json!({ "file_path": "plan.md" }));
    call("first", "BeforeTool", "write_file", json!({ "file_path": "plan.md", "content": MINE }))
        .says("stale_view");
}

#[test]
fn every_form_of_a_command_meets_a_claim() {
    let scratch = repository();
    scratch.write("a/b/n.md", THEIRS);
    scratch.run("claim a/b/n.md --agent bo").exits(0);
    let patch =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a/b/n.md\n+x\n*** End Patch\nEOF";
    let moved = "apply_patch '*** Update File: plan.md\n*** Move to: a/b/n.md'";
    let ada = scratch.session(Host::Codex);
    for command in [
        &format!("mkdir -p d && {patch}\ncat plan.md"),
        moved,
        "rm **/n.md",
        "echo x >! a/b/n.md",
        "echo x &>| a/b/n.md",
        "Set-Content -Value x -Path a/b/n.md",
        "Remove-Item -Recurse a",
    ] {
        ada.shell(command).denied("other_holder");
    }
    let command = format!("echo x > {}", scratch.path("a/b/n.md").display());
    let mut call = ada.payload(
        "PreToolUse",
        json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
    );
    call["cwd"] = json!(scratch.outside);
    hook(&scratch.at("."), "codex", &call).says("other_holder");
}

#[test]
fn a_worktree_with_a_claim_in_it_is_not_removed() {
    let scratch = repository();
    scratch.git("worktree add -q ../trees/other").exits(0);
    let (ada, other) = (scratch.session(Host::Claude), scratch.at("trees/other"));
    other.run("claim plan.md --agent bo").exits(0);
    for command in
        ["rm -rf ../trees/other", "rm -rf ../trees", "git worktree remove --force ../trees/other"]
    {
        ada.shell(command).denied("other_holder");
    }
    other.run("release --agent bo").exits(0);
    ada.shell("git worktree remove --force ../trees/other").silent();
    ada.shell("git worktree add -q ../mine && echo x > ../mine/new.md").ok();
    ada.shell("echo y > ../mine/new.md").ok();
    ada.shell("rm -rf ../mine").silent();
}

#[test]
fn a_tool_does_not_damage_bytes_beside_its_write() {
    let scratch = repository();
    scratch.write_old("latin.txt", b"caf\xe9\nalpha\n");
    scratch.write_old("windows.txt", "\u{feff}one\r\nalpha\r\n");
    let ada = scratch.session(Host::Gemini);
    ada.edit("latin.txt", "alpha", "first").denied("not_text").says("writefence edit latin.txt");
    ada.shell("cat latin.txt windows.txt").ok();
    ada.write("latin.txt", "caf\u{fffd}\nalpha\nmore\n").says("latin.txt");
    assert_eq!(scratch.bytes("latin.txt"), b"caf\xe9\nalpha\n");
    ada.read("windows.txt").silent();
    for word in ["first", "second"] {
        let said = ada.write("windows.txt", &format!("one\n{word}\n")).ok();
        assert_eq!(said.context.contains("kept its own line ends"), word == "first");
        assert_eq!(scratch.text("windows.txt"), format!("\u{feff}one\r\n{word}\r\n"));
    }
}

#[test]
fn a_file_that_only_the_repositorys_own_setting_ignores_is_not_kept() {
    let scratch = repository();
    scratch.write("../ignored", "keys.txt\n");
    scratch
        .git(&format!("config core.excludesFile {}", scratch.path("../ignored").display()))
        .exits(0);
    scratch.write_old("new/keys.txt", "KEY=one\n");
    scratch.write_old("new/plain.txt", "plain\n");
    let ada = scratch.session(Host::Claude);
    ada.read("new/keys.txt").silent();
    scratch.write_by_hand("new/keys.txt", "KEY=two\n");
    ada.write("new/keys.txt", "KEY=three\n").denied("stale_view").omits("KEY=two");
    assert!(!history_has(&scratch, "new/keys.txt", "KEY=one\n"));
}

#[test]
fn an_old_codex_is_told_to_update() {
    let scratch = repository();
    let start = |version: &str| {
        scratch.write(
            "../rollout.jsonl",
            json!({ "payload": { "cli_version": version } }).to_string(),
        );
        let transcript = scratch.outside.join("rollout.jsonl");
        let start = json!({ "hook_event_name": "SessionStart", "session_id": version, "transcript_path": transcript });
        hook(&scratch, "codex", &start)
    };
    start("0.153.3").says("Update it to");
    assert_eq!(start("0.200.0-alpha.1").json(), json!({}));
}

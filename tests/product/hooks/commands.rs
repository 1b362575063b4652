//! Shell commands: those whose writes can be told beforehand, and those that are caught afterwards.

use super::*;

#[test]
fn a_command_that_would_replace_a_peers_change_is_denied() {
    let commands = [
        "echo mine > plan.md",
        "cat > plan.md <<EOF\nmine\nEOF",
        "ls | tee plan.md",
        "cp other.md plan.md",
        "mv other.md plan.md",
        "cd sub && rm ../plan.md",
    ];
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write_old("other.md", "other\n");
        scratch.write_old("sub/a", "");
        let ada = scratch.session(host);
        ada.shell("cat plan.md").silent();
        for (n, command) in commands.iter().enumerate() {
            scratch.write_by_hand("plan.md", format!("{PLAN}change {n}\n"));
            ada.shell(command).denied("stale_view").says(&format!("+change {n}"));
        }
        ada.shell("rm plan.md").denied("stale_view").says("Read it first");
        ada.read("plan.md");
        ada.shell("rm plan.md").silent();
    });
}

#[test]
fn a_command_that_edits_goes_through_and_shows_the_peers_change() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        ada.shell("sed -i.bak s/alpha/first/ plan.md").ok().says("+from a peer");
        assert_eq!(scratch.text("plan.md"), BOTH);
        ada.shell("echo last >> plan.md; rm plan.md.bak").silent();
    });
}

#[test]
fn a_command_that_fails_may_still_have_written() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        assert!(bo.shell("echo from a peer >> plan.md; ls missing").failed);
        ada.write("plan.md", MINE).denied("stale_view").says(&bo.name());
    });
}

#[test]
fn its_own_formatter_causes_no_denial_but_a_peers_change_before_it_does() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        opaque(&scratch, &ada, "sed -i 's/alpha/  alpha/' plan.md").silent();
        ada.write("plan.md", MINE).silent();
        ada.write("plan.md", PLAN).silent();

        add_line(&bo);
        opaque(&scratch, &ada, "sed 's/^/ /' plan.md > new; mv new plan.md");
        ada.write("plan.md", MINE).denied("stale_view").says("from a peer");
    });
}

#[test]
fn a_formatter_that_the_host_runs_after_a_write_causes_no_denial() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        let ada = scratch.session(host);
        ada.write("a.js", "let a='b'\n").silent();
        scratch.write_by_hand("a.js", "let a = \"b\";\n");
        ada.write("a.js", "let a='c'\n").silent();
    });
}

#[test]
fn a_peers_write_during_a_command_is_not_the_commands() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        scratch.write("../tool.sh", "true");
        let build = ada.begin(Tool::shell("sh ../tool.sh")).admitted();
        add_line(&bo);
        build.complete().ok();
        ada.write("plan.md", MINE).denied("stale_view").says(&bo.name());
    });
}

#[test]
fn a_command_that_turns_out_to_undo_a_peers_change_tells_both() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        opaque(&scratch, &ada, &format!("printf '{MINE}' > plan.md")).says("replaced a change by");
        bo.prompt("go on").says("undid your change").says("merged back");
        assert!(history_has(&scratch, "plan.md", THEIRS));
    });
}

#[test]
fn a_command_that_turns_out_to_change_a_claimed_file_tells_both() {
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write_old("docs/a.md", "a\n");
        let [ada, bo] = scratch.sessions(host);
        bo.read("docs/a.md");
        bo.shell("writefence claim plan.md docs").ok();

        let told = opaque(&scratch, &ada, "echo more | tee -a plan.md docs/a.md");
        told.says("changed plan.md while").says("changed docs/a.md while");
        bo.prompt("go on").says("changed plan.md while").says(&ada.name());
    });
}

#[test]
fn output_that_drops_a_peers_change_after_a_denial_has_it_merged_back() {
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write("../generate.sh", format!("printf '{MINE}'"));
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);

        ada.shell("sh ../generate.sh > plan.md").denied("stale_view");
        ada.shell("sh ../generate.sh > plan.md").ok().says("merged back");
        assert_eq!(scratch.text("plan.md"), BOTH);
        bo.prompt("go on").says("merged back");
    });
}

#[test]
fn removing_or_moving_a_folder_respects_the_claims_and_the_work_in_it() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        scratch.write_old("docs/old.md", "old\n");
        let [ada, bo] = scratch.sessions(host);
        bo.write("docs/new.md", "new\n").ok();
        bo.shell("writefence claim docs/next.md").ok();
        ada.shell("rm -r docs").denied("other_holder");
        ada.shell("mv docs manual").denied("other_holder");

        bo.shell("writefence release").ok();
        ada.shell("mv docs manual").silent();
        bo.write("docs/new.md", "newer\n").denied("stale_view").says("deleted");
        ada.shell("rm -r manual").denied("unread_file").says("+new");
        bo.end();
        ada.read("manual/new.md");
        ada.shell("rm -r manual").silent();
    });
}

#[test]
fn the_logs_of_its_own_server_can_be_removed_but_other_ignored_files_stay_guarded() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", ".env\ndebug.log\n");
        let [ada, _bo] = scratch.sessions(host);
        scratch.write("../serve.sh", "echo started");
        // Codex has no background commands, only some that never report back.
        if host == Host::Codex {
            ada.begin(Tool::shell("sh ../serve.sh > server.log")).perform();
        } else {
            ada.shell("sh ../serve.sh > server.log &").ok();
        }
        eventually("it has started", || {
            scratch.has("server.log") && !scratch.bytes("server.log").is_empty()
        });
        ada.read("server.log");
        ada.end_turn();
        ["server.log", "debug.log", ".env"]
            .iter()
            .for_each(|it| scratch.write_by_hand(it, "later\n"));

        ada.shell("rm server.log debug.log").ok();
        ada.shell("cp .gitignore .env").denied("unread_file");
    });
}

#[test]
fn a_patch_that_codex_takes_out_of_a_shell_command_is_checked_as_a_patch() {
    let scratch = with_plan();
    let [ada, bo] = reader_and_peer(&scratch, Host::Codex);
    add_line(&bo);
    ada.begin(Tool::shell("apply_patch <<'EOF'\n*** Add File: plan.md\n+mine\nEOF")).admitted();
    ada.write("plan.md", "mine\n").denied("stale_view");
}

#[test]
fn a_command_that_outlives_its_call_on_codex_causes_no_denial() {
    let scratch = with_plan();
    let ada = scratch.session(Host::Codex);
    ada.read("plan.md");
    scratch.write("../tool.sh", "echo '# generated' | tee -a plan.md built.txt");
    ada.begin(Tool::shell("sh ../tool.sh")).perform();
    ada.write("plan.md", MINE).ok();
    ada.shell("rm built.txt").ok();
}

#[test]
fn a_file_that_a_peers_script_may_have_written_is_not_the_output_of_ones_own_command() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = scratch.sessions(host);
        scratch.write("../build.sh", "true");
        let build = ada.begin(Tool::shell("sh ../build.sh")).admitted();
        opaque(&scratch, &bo, "echo from a peer >> plan.md");
        build.complete().ok();
        ada.write("plan.md", MINE).denied("unread_file");
    });
}

#[test]
fn removing_a_folder_respects_new_files_that_no_hook_has_seen() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", "*.o\n");
        scratch.write_old("src/old.c", "old\n");
        let ada = scratch.session(host);
        opaque(&scratch, &ada, "echo own > src/own.c");
        scratch.write_by_hand("src/new.c", "a person's\n");
        scratch.write_by_hand("src/new.o", "built\n");

        let denial = ada.shell("rm -r src").denied("unread_file").says("+a person's");
        denial.omits("old.c").omits("own.c").omits("new.o");
        ada.read("src/new.c");
        ada.shell("rm -r src").silent();
        assert!(history_has(&scratch, "src/new.c", "a person's\n"));
    });
}

#[test]
fn a_cat_that_the_host_cut_short_is_no_whole_read() {
    let scratch = with_plan();
    let [ada, bo] = scratch.sessions(Host::Codex);
    add_line(&bo);
    let cut = "alpha\n…3 tokens truncated…\ndelta\n";
    let call = serde_json::json!({ "tool_name": "Bash", "tool_use_id": "cut",
        "tool_input": { "command": "cat plan.md" }, "tool_response": cut });
    scratch.write_by_hand("other.md", "");
    ada.event("PreToolUse", call.clone()).silent();
    ada.event("PostToolUse", call).silent();
    ada.write("plan.md", MINE).denied("partial_view");
}

#[test]
fn deleting_a_file_first_does_not_get_an_old_draft_through() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        ada.write("plan.md", MINE).denied("stale_view");
        ada.shell("rm plan.md").denied("reverts_peer");
        ada.write("plan.md", MINE).denied("reverts_peer");
        ada.write("plan.md", BOTH).ok();
    });
}

#[test]
fn a_copy_of_a_file_that_git_ignores_is_not_kept_either() {
    let scratch = Scratch::with(".gitignore", ".env\n");
    scratch.write_old(".env", "KEY=secret\n");
    scratch.session(Host::Claude).shell("mv .env env.bak").silent();
    let journal = scratch.bytes(".writefence/state/store.journal");
    assert!(!journal.windows(6).any(|bytes| bytes == b"secret"));
}

#[test]
fn a_command_in_the_background_is_credited_only_with_new_files() {
    on_hosts(&[Host::Claude, Host::Gemini], |host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        scratch.write("../tool.sh", "true");
        ada.shell("sh ../tool.sh &").ok();
        scratch.write_by_hand("plan.md", "generated\n");
        scratch.write_by_hand("report.txt", "generated\n");
        ada.write("plan.md", MINE).denied("stale_view");
        ada.shell("rm report.txt").ok();
    });
}

#[test]
fn a_log_that_git_ignores_is_nobodys_work() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", "*.log\n");
        let [ada, bo] = scratch.sessions(host);
        ada.shell("ls > test.log").ok();
        bo.shell("ls -l > test.log").ok();
        ada.shell("rm test.log").ok();
    });
}

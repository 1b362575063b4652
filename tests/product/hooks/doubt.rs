//! What a hook cannot check never passes in silence.

use std::fs;

use serde_json::json;

use super::*;

fn hold_lock(scratch: &Scratch) -> fs::File {
    let lock = fs::File::open(&scratch.root).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn a_discard_is_denied_when_git_is_slow_or_fails() {
    at_once(&["sleep 6.5", "exit 128", "kill -9 $$"], |_, script| {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(Host::Claude);
        add_line(&bo);
        scratch.wrap_git(script);
        ada.shell("git reset --hard").denied("unchecked").says("git").says("writefence discard");
        assert_eq!(scratch.text("plan.md"), THEIRS);
    });
}

#[test]
fn without_gits_answer_a_command_runs_with_the_tree_saved_and_the_user_told_once() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    scratch.write("plan.md", THEIRS);
    scratch.wrap_git("exit 128");
    scratch.write("../tool.sh", "echo gone > plan.md");
    ada.shell("sh ../tool.sh").warns("git failed with status 128");
    assert!(history_has(&scratch, "plan.md", THEIRS));
    during(&ada, || ()).silent();
}

#[test]
fn a_git_that_fails_after_a_command_does_not_make_the_tree_that_commands_work() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    during(&ada, || scratch.wrap_git("exit 128")).warns("git failed");
    let history = scratch.run("history plan.md --json").json();
    assert_eq!(each(&history["events"], "agent"), json!(["outside"]));
}

#[test]
fn a_stale_write_is_denied_without_the_lock() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        let _lock = hold_lock(&scratch);
        ada.write("plan.md", MINE).denied("stale_view").says("+from a peer");
        scratch.write("plan.md", format!("{THEIRS}by hand\n"));
        ada.write("plan.md", BOTH).denied("stale_view").says("+by hand");
    });
}

#[test]
fn without_the_lock_a_delete_is_denied_and_an_edit_runs_with_a_copy_set_aside() {
    at_once(&[true, false], |_, is_delete| {
        let scratch = with_plan();
        let ada = scratch.session(Host::Claude);
        ada.read("plan.md");
        let _lock = hold_lock(&scratch);
        if *is_delete {
            ada.shell("rm plan.md").denied("unchecked").says("locked");
        } else {
            scratch.write("plan.md", THEIRS);
            ada.begin(Tool::edit("plan.md", "alpha", "first"))
                .said
                .warns(".writefence/state/unrecorded/");
            let copy =
                fs::read_dir(scratch.path(".writefence/state/unrecorded")).unwrap().next().unwrap();
            assert_eq!(fs::read_to_string(copy.unwrap().path()).unwrap(), THEIRS);
        }
    });
}

#[test]
fn a_payload_that_cannot_be_read_is_told_to_the_user_or_denied() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        let call = |input| {
            ada.payload("PreToolUse", json!({ "tool_name": "Write", "tool_input": input }))
                .to_string()
        };
        let whole = call(json!({ "file_path": "plan.md", "content": MINE }));
        let payloads = [
            whole[..whole.len() - 9].to_owned(),
            whole.replace("session_id", "sessionId"),
            whole.replace("tool_name", "toolName"),
            call(json!({ "filePath": "plan.md", "content": MINE })),
            call(json!("plan.md")),
            whole.replace("\"plan.md\"", &format!("{}{}", "[".repeat(200), "]".repeat(200))),
            "[".repeat(100_000),
            String::new(),
        ];
        payloads.iter().for_each(|payload| _ = ada.hook(payload).warns("did not guard"));
        scratch.write("writefence.toml", "fail_closed = true\n");
        for payload in &payloads {
            let said = ada.hook(payload).says("fail_closed");
            assert!(said.denial.is_some() && !said.warning.is_empty(), "{said:?}");
        }
        ada.hook(r#"{"hook_event_name":"Stop","session"#).warns("cannot be read");
    });
}

#[test]
fn a_huge_payload_gets_a_clear_answer_within_2_gib() {
    let scratch = Scratch::new();
    let start =
        r#"{"hook_event_name":"PreToolUse","session_id":"a","tool_name":"Write","tool_input":["#;
    let flood = format!(
        "ulimit -v 2097152; {{ printf '{start}'; yes 0, | head -c 80000000; echo '0]}}'; }} | writefence hook claude"
    );
    let ada = Session::unstarted(&scratch, Host::Claude);
    Said::of(&ada.bash(&flood).exits(0).json()).warns("over the limit of 1000000 JSON values");
}

#[test]
fn a_file_that_no_key_can_name_is_copied_aside_and_the_user_is_told() {
    let long = format!("{}a.md", format!("{}/", "d".repeat(199)).repeat(6));
    for path in ["a\tb.md", "a\nb.md", &long] {
        let scratch = Scratch::new();
        let ada = scratch.session(Host::Claude);
        scratch.write(path, THEIRS);
        ada.shell(&format!("rm '{path}'")).denied("unchecked");
        let said = ada.write(path, MINE).warns("control character");
        let copy = said.warning.split(' ').find(|word| word.starts_with(".writefence/")).unwrap();
        assert_eq!(scratch.text(copy.trim_end_matches('.')), THEIRS);
    }
}

#[test]
fn with_a_broken_store_a_delete_is_denied_and_the_way_through_still_works() {
    let scratch = with_plan();
    let ada = scratch.session(Host::Claude);
    scratch.write("writefence.toml", "nonsense\n");
    ada.shell("rm plan.md").denied("unchecked").says("writefence.toml");
    ada.shell("writefence discard -- rm writefence.toml").prints("did not guard");
    assert!(!scratch.has("writefence.toml"));
}

#[test]
fn a_hook_that_fails_copies_what_is_replaced_or_denies_the_call() {
    let scratch = Scratch::with(".gitignore", "notes.md\n*.log\n");
    ["plan.md", "notes.md", "run.log", "key.pem"].iter().for_each(|it| scratch.write(it, THEIRS));
    let ada = Session::unstarted(&scratch, Host::Claude);
    scratch.write("writefence.toml", "nonsense\n");
    let said = ada.write("plan.md", MINE).warns("writefence.toml");
    let copy = said.warning.split(' ').find(|word| word.starts_with(".writefence/")).unwrap();
    assert_eq!(scratch.text(copy.trim_end_matches('.')), THEIRS);
    ada.shell("echo new > run.log; echo new > new.md").warns("did not guard");
    for path in ["notes.md", "key.pem"] {
        ada.write(path, MINE).denied("unchecked").says("writefence.toml").says("small edit");
        ada.edit(path, "alpha", "first").warns("did not guard");
    }
    for (link, target) in [("settings", "key.pem"), ("outer", "../outer.md")] {
        scratch.write(target, "hunter2\n");
        std::os::unix::fs::symlink(target, scratch.path(link)).unwrap();
        ada.shell(&format!("echo more >> {link}"));
    }
    Ran::of(&mut scratch.program("grep", &["-r", "hunter2", ".writefence"]), b"").exits(1);
    ada.shell("sed -i d plan.md").warns(".writefence/state/unrecorded/");
    ada.shell("mv .writefence ../old").denied("unchecked");
}

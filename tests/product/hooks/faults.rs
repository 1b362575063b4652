//! Hooks that cannot do their job, and payloads that make no sense.

use std::fs;

use serde_json::json;

use super::*;

const FAIL_CLOSED: &str = "fail_closed = true\n";

#[test]
fn with_a_broken_config_or_store_the_tool_runs_and_the_user_is_told_unless_it_fails_closed() {
    let damages =
        [("writefence.toml", "writefence.toml"), (".writefence/state/store.redb", "damaged")];
    on_each_host(|host| {
        for (file, words) in damages {
            let scratch = with_plan();
            let ada = scratch.session(host);
            scratch.write(file, "nonsense\n".repeat(1000));
            ada.write("plan.md", MINE).warns(words);
            assert_eq!(scratch.text("plan.md"), MINE);

            let rest = if file == "writefence.toml" { "nonsense\n" } else { "" };
            scratch.write("writefence.toml", [FAIL_CLOSED, rest].concat());
            let denied = ada.write("plan.md", PLAN).says("fail_closed").says(words);
            assert!(denied.denial.is_some() && denied.warning.contains(words));
            let told = ada.prompt("mend it").warns(words);
            assert_eq!(told.context.contains("Tell the user"), host == Host::Codex, "{told:?}");
        }
    });
}

#[test]
fn a_stuck_lock_is_a_fault_like_any_other() {
    at_once(&["", FAIL_CLOSED], |_, config| {
        let scratch = Scratch::with("writefence.toml", config);
        let ada = scratch.session(Host::Claude);
        let lock = fs::File::open(&scratch.root).unwrap();
        lock.lock().unwrap();
        let said = ada.begin(Tool::write("plan.md", MINE)).said;
        assert_eq!(said.denial.is_some(), *config == FAIL_CLOSED);
        assert!(said.warning.contains("writefence doctor"), "{said:?}");
    });
}

#[test]
fn a_hook_that_hangs_answers_at_its_deadline() {
    at_once(&["", FAIL_CLOSED], |_, config| {
        let scratch = Scratch::with("writefence.toml", config);
        let ada = scratch.session(Host::Claude);
        // Opening it blocks, as a dead network mount would.
        fs::create_dir_all(scratch.path(".writefence/state/seen/leases")).unwrap();
        let note = scratch.path(".writefence/state/seen/leases/0");
        Ran::of(std::process::Command::new("mkfifo").arg(note), b"").exits(0);
        let said = ada.begin(Tool::write("plan.md", MINE)).said;
        assert_eq!(said.denial.is_some(), *config == FAIL_CLOSED);
        assert!(said.warning.contains("ran out of time"), "{said:?}");
    });
}

#[test]
fn payloads_that_make_no_sense_are_harmless() {
    let calls = [
        json!({ "tool_name": "Teleport", "tool_input": { "file_path": "plan.md" } }),
        json!({ "tool_name": "Write", "tool_input": { "file_path": "", "content": "" } }),
        json!({ "tool_name": "Write", "tool_input": { "file_path": "a\0b", "content": "" } }),
        json!({ "tool_name": "Write", "tool_input": { "file_path": "plan.md/a", "content": "" } }),
        json!({ "tool_name": "Edit", "tool_input": { "file_path": "a".repeat(5000) } }),
        json!({ "tool_name": "Bash", "tool_input": { "command": "if ((( 'a" } }),
        json!({ "tool_name": "apply_patch", "tool_input": { "command": "*** Move to: \n@@" } }),
        json!({ "tool_name": "Read", "tool_input": { "file_path": "plan.md" },
                "tool_response": { "file": { "startLine": u64::MAX, "numLines": 0 } } }),
    ];
    on_each_host(|host| {
        let scratch = with_plan();
        scratch.write("writefence.toml", FAIL_CLOSED);
        let ada = scratch.session(host);
        for garbage in [&b"{"[..], b"[]", b"null", b"\xff\0\xfe", br#"{"session_id":1}"#] {
            ada.hook(garbage).says("cannot be read");
        }
        ada.event("Teleported", json!({})).silent();
        for call in &calls {
            ada.event("PreToolUse", call.clone()).silent();
            ada.event("PostToolUse", call.clone()).silent();
        }
        assert_eq!(scratch.text("plan.md"), PLAN);
    });
}

#[test]
fn a_payload_past_the_limit_is_a_fault() {
    let scratch = Scratch::new();
    let flood = "head -c 110000000 /dev/zero | writefence hook claude";
    let ada = Session::unstarted(&scratch, Host::Claude);
    Said::of(&ada.bash(flood).exits(0).json()).warns("did not guard");
}

#[test]
fn half_an_emoji_does_not_switch_the_guard_off() {
    let scratch = with_plan();
    let [ada, bo] = reader_and_peer(&scratch, Host::Claude);
    add_line(&bo);
    let input = json!({ "file_path": "plan.md", "content": "HALVES" });
    let payload = ada.payload("PreToolUse", json!({ "tool_name": "Write", "tool_input": input }));
    let halves = r"\ud83d \\ud83d \ud83d\ude00 \ude00";
    ada.hook(payload.to_string().replace("HALVES", halves)).denied("stale_view");
}

#[test]
fn a_hook_that_is_delivered_twice_answers_the_same_and_records_once() {
    on_each_host(|host| {
        let scratch = with_plan();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        let denied = ada.begin(Tool::shell("rm plan.md"));
        assert_eq!(ada.hook(denied.first_payload.to_string()), denied.said.denied("stale_view"));

        let call = ada.begin(Tool::write("plan.md", BOTH));
        ada.hook(call.first_payload.to_string()).silent();
        let call = call.perform();
        call.report().silent();
        bo.edit("plan.md", "beta", "second").ok();
        call.report().silent();
        assert_eq!(scratch.run("status plan.md --json").json()["files"][0]["version"], 4);
        ada.write("plan.md", BOTH).denied("stale_view").says("+second");
    });
}

#[test]
fn hooks_that_find_nothing_changed_leave_the_store_as_it_is() {
    on_each_host(|host| {
        let scratch = with_plan();
        let ada = scratch.session(host);
        ada.read("plan.md");
        let store = || {
            let files = fs::read_dir(scratch.path(".writefence/state"))
                .unwrap()
                .map(|it| it.unwrap().path());
            let stored = files.filter(|it| it.file_stem().is_some_and(|stem| stem == "store"));
            let state =
                |it| (fs::metadata(&it).unwrap().modified().unwrap(), fs::read(&it).unwrap());
            stored.map(state).collect::<Vec<_>>()
        };
        let before = store();
        assert_eq!(before.len(), 2);

        let bo = scratch.session(host);
        bo.read("plan.md").silent();
        ada.prompt("go on").silent();
        ada.write("plan.md", PLAN).silent();
        ada.begin(Tool::shell("make")).admitted().report().silent();
        ada.begin(Tool::edit("plan.md", "alpha", "first")).admitted();
        ada.end_turn();
        assert!(store() == before);
    });
}

#[test]
fn an_unreadable_file_in_a_command_does_not_let_its_stale_write_through() {
    let scratch = Scratch::unprivileged();
    scratch.write("writefence.toml", "shared = [\"locked\"]\n");
    scratch.write("locked", "secret\n");
    scratch.write("plan.md", PLAN);
    let hook = |event: &str, command: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": "ada", "cwd": scratch.root, "tool_name": "Bash",
            "tool_input": { "command": command }, "tool_response": { "stdout": PLAN },
        });
        scratch.pipe(payload.to_string(), "hook claude").exits(0)
    };
    hook("PostToolUse", "cat plan.md");
    scratch.write("plan.md", "by hand\n");
    scratch.chmod("locked", 0o000);
    let answer = hook("PreToolUse", "cat locked; echo mine > plan.md").json();
    assert!(Said::of(&answer).says("stale_view").denial.is_some());
}

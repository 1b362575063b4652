//! Hosts' own tools on shared files.

use serde_json::json;

use super::*;

#[test]
fn a_native_read_gets_the_shared_text_and_a_stale_write_is_denied() {
    on_each_host(|host| {
        let [main, side] = two_checkouts();
        let (ada, bo) = (main.session(host), side.session(host));
        ada.read("plan.md");
        bo.edit("plan.md", "delta", "delta\nepsilon").ok();
        ada.write("plan.md", "mine\n").denied("stale_view").says("+epsilon");
        ada.edit("plan.md", "alpha", "first").ok();

        bo.read("plan.md").ok();
        bo.write("plan.md", &LONGER.replace("alpha", "first").replace("beta", "second")).ok();
        assert_eq!(plan_in(&main), "first\nsecond\ngamma\ndelta\nepsilon\n");
    });
}

#[test]
fn a_prompt_brings_all_shared_files_and_tells_of_those_that_were_read() {
    let [main, side] = two_checkouts();
    main.write(".gitignore", "memory/\n");
    let (ada, bo) = (main.session(Host::Claude), side.session(Host::Claude));
    bo.read("plan.md");
    ada.write("memory/new.md", "new\n").ok();
    ada.edit("plan.md", "alpha", "first").ok();
    bo.prompt("go on").says("plan.md (by ");
    assert_eq!(side.text("memory/new.md"), "new\n");
}

#[test]
fn a_commit_elsewhere_between_two_hooks_is_merged_with_the_write() {
    let [main, side] = two_checkouts();
    let ada = main.session(Host::Claude);
    ada.read("plan.md");
    let write = ada.begin(Tool::write("plan.md", &PLAN.replace("alpha", "first"))).admitted();
    add_line(&side);
    write.complete().ok();
    assert_eq!(plan_in(&side), LONGER.replace("alpha", "first"));
}

#[test]
fn an_agents_git_commands_do_not_roll_the_plan_back() {
    on_each_host(|host| {
        let [main, side] = two_checkouts();
        side.git("branch old").exits(0);
        let bo = side.session(host);
        bo.read("plan.md");
        bo.edit("plan.md", "delta", "delta\nepsilon").ok();
        bo.shell("git checkout plan.md").ok();
        assert_eq!(side.text("plan.md"), LONGER);
        side.git("commit -qam longer").exits(0);
        bo.shell("git switch -q old").ok();
        assert_eq!((side.text("plan.md"), plan_in(&main)), (LONGER.into(), LONGER.into()));
    });
}

#[test]
fn an_agent_that_has_moved_to_a_worktree_is_guarded_there_and_never_writes_the_wrong_tree() {
    let main = repository();
    main.git("worktree add -q trees/inner").exits(0);
    let inner = main.at("project/trees/inner");
    let ada = main.session(Host::Claude);
    ada.read("trees/inner/plan.md");
    add_line(&main);
    ada.write("trees/inner/plan.md", "mine\n").denied("stale_view");

    let call = |path: &str| {
        let input = json!({ "path": path, "edits": [{ "append": "x" }] });
        let call = json!({ "tool_name": "mcp__writefence__edit", "tool_input": input });
        let mut payload = ada.payload("PreToolUse", call);
        payload["cwd"] = json!(inner.root);
        ada.hook(payload.to_string())
    };
    assert!(call("src/own.txt").says("trees/inner").denial.is_some());
    call("plan.md").silent();
}

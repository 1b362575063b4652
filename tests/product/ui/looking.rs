//! What the page is told, and that looking changes nothing for the agents.

use super::*;
use crate::serve::raw::Response;

#[test]
fn looking_makes_no_store() {
    let scratch = Scratch::new();
    let ui = Ui::start(&scratch, &[]);
    assert_eq!(ui.state()["files"], json!([]));
    assert_eq!(ui.call("events", json!({}))["events"], json!([]));
    assert_eq!(ui.call("messages", json!({}))["messages"], json!([]));
    assert!(!scratch.has(".writefence"));
}

#[test]
fn looking_is_no_read_and_takes_no_message_or_notice() {
    let scratch = Scratch::new();
    scratch.pipe("one\n", "commit plan.md --agent ada").exits(0);
    scratch.run("claim src --agent bo").exits(0);
    scratch.run("inbox --agent bo").exits(0);
    scratch.run("release src --force").exits(0);
    scratch.run("send bo hello --kind task --agent ada").exits(0);
    let seen_by_agents = || {
        let tasks = scratch.run("inbox --json --agent ada").json();
        (scratch.run("status plan.md --json").json(), each(&tasks["messages"], "seen"))
    };
    let before = seen_by_agents();

    let ui = Ui::start(&scratch, &["--agent", "bo"]);
    assert_eq!(each(&ui.state()["tasks"], "state"), json!(["pending"]));
    assert_eq!(each(&ui.call("messages", json!({}))["messages"], "text"), json!(["hello"]));
    ui.call("change", json!({ "of": { "file": "plan.md" }, "version": 1 }));
    ui.call("preview", json!({ "path": "plan.md", "version": 1 }));
    assert_eq!(seen_by_agents(), before);
    scratch.run("status --agent bo").says("was taken away");
}

#[test]
fn looking_keeps_no_copy_of_a_file_that_git_ignores() {
    let scratch = Scratch::with(".gitignore", ".env\n");
    scratch.write_old(".env", "KEY=old\n");
    scratch.session(Host::Claude).read(".env");
    let ui = Ui::start(&scratch, &[]);
    ui.state();
    scratch.write_by_hand(".env", "KEY=new\n");
    eventually("the edit is noticed", || ui.story(".env").len() == 2);
    let change = json!({ "of": { "file": ".env" }, "version": 2 });
    assert_eq!(ui.refusal("change", change), "version_gone");
}

#[test]
fn a_poll_ends_at_a_read_and_shows_all_four_states() {
    let scratch = Scratch::with("plan.md", "one\n");
    let ([ada, bo, cy], ui) = (scratch.agents(["ada", "bo", "cy"]), Ui::start(&scratch, &[]));
    bo.read("plan.md");
    ada.rewrite("plan.md", "two\n").ok();
    ada.claim("plan.md").ok();
    let poll = ui.post("state", json!({ "have": ui.state()["digest"] })).begin();
    cy.read("plan.md");
    let states = json!({ "ada": "exclusive", "bo": "invalid", "cy": "shared" });
    assert_eq!(Response::on(poll).json()["files"][0]["states"], states);

    let host = scratch.session(Host::Claude);
    host.write("notes.md", "one\n").ok();
    let name = host.name();
    eventually("an open write is shown", || {
        let call = host.begin(Tool::write("notes.md", &format!("{}\n", fastrand::u64(..))));
        let state = ui.state()["files"][0]["states"][&name].clone();
        call.complete();
        state == "modified"
    });
}

#[test]
fn only_writes_that_would_have_gone_over_work_count_as_stopped() {
    let scratch = Scratch::new();
    let ([ada, bo], ui) = (scratch.agents(["ada", "bo"]), Ui::start(&scratch, &[]));
    let tally = || ["stopped", "merged"].map(|count| ui.state()["tally"][count].clone());
    let old = ada.create("plan.md", &plan(9)).ok().view();
    let data = ada.create("data.json", "{}").ok().view();
    bo.edit("plan.md", &bo.view("plan.md"), tick(1)).ok();
    bo.claim("src").ok();

    ada.claim("src").refused("other_holder");
    ada.call("gate", json!({ "views": views("plan.md", &old) })).refused("stale_view");
    let depends = json!({ "path": "new.md", "content": "", "depends_on": views("plan.md", &old) });
    ada.call("commit", depends).refused("stale_view");
    ada.commit("data.json", &data, "{").refused("invalid_content");
    ada.edit("plan.md", &old, tick(99)).refused("edit_not_found");
    assert_eq!(tally(), [0, 0]);

    ada.commit("plan.md", &old, "mine\n").refused("stale_view");
    ada.create("plan.md", "mine\n").refused("unread_file");
    ada.create("src/lib.rs", "").refused("other_holder");
    let host = scratch.session(Host::Claude);
    host.read("plan.md");
    ada.edit("plan.md", &old, tick(5)).ok();
    host.write("plan.md", "mine\n").denied("stale_view");
    assert_eq!(tally(), [4, 1]);
    scratch.run("forget plan.md").exits(0);
    assert_eq!(tally(), [4, 1]);
}

#[test]
fn a_denied_stash_counts_once_however_often_it_is_sent() {
    let scratch = Scratch::with("plan.md", plan(9));
    scratch.commit_all();
    let ([ada, bo], ui) = (scratch.sessions(Host::Claude), Ui::start(&scratch, &[]));
    bo.shell("echo more >> plan.md").ok();
    (0..3).for_each(|_| _ = ada.shell("git stash").denied("unread_file"));
    assert_eq!(ui.state()["tally"]["stopped"], 1);
}

#[test]
fn an_outside_edit_is_noticed_but_a_hosted_agents_command_keeps_its_work() {
    let scratch = Scratch::new();
    scratch.write_old("plan.md", "one\n");
    scratch.write("../tool.sh", "echo two >> plan.md");
    let (host, ui) = (scratch.session(Host::Claude), Ui::start(&scratch, &[]));
    host.read("plan.md");
    scratch.pipe("one\n", "commit z.md").exits(0);
    let notices = |text: &str, events: usize| {
        scratch.write_by_hand("z.md", text);
        eventually("the edit is noticed", || ui.story("z.md").len() == events);
    };
    notices("by hand\n", 2);
    assert_eq!(ui.story("z.md")[1], "outside outside_edit");

    let call = host.begin(Tool::shell("sh ../tool.sh")).admitted().perform();
    // The second look comes well after the file has settled.
    let first = ui.state()["now"].as_u64().unwrap();
    eventually("the page has looked again", || ui.state()["now"].as_u64().unwrap() > first + 500);
    call.report();
    assert_eq!(ui.story("plan.md"), ["outside first_seen".into(), format!("{} edit", host.name())]);
    notices("again\n", 3);
}

#[test]
fn events_come_in_pages_and_a_diff_says_what_it_cannot_show() {
    let scratch = Scratch::new();
    let (ada, ui) = (scratch.agent("ada"), Ui::start(&scratch, &[]));
    let paths: Vec<String> = (0..501).map(|number| format!("part-{number}")).collect();
    ada.call("claim", json!({ "paths": paths })).ok();
    let (state, page) = (ui.state(), ui.call("events", json!({})));
    assert_eq!((&state["more_claims"], &page["more"]), (&json!(301), &json!(true)));
    let rest = ui.call("events", json!({ "before": page["events"][499]["id"] }));
    assert_eq!((each(&rest["events"], "id"), &rest["more"]), (json!([1]), &json!(false)));
    assert_eq!(each(&ui.call("events", json!({ "after": 500 }))["events"], "id"), json!([501]));

    scratch.pipe([0, 159, 0, 0, 1], "commit blob --raw").exits(0);
    scratch.pipe(plan(10_000), "commit long.md").exits(0);
    for (path, kind) in [("blob", "binary"), ("long.md", "too_long")] {
        assert_eq!(
            ui.call("change", json!({ "of": { "file": path }, "version": 1 }))["kind"],
            kind
        );
    }
    scratch.run("state set board 1").exits(0);
    let name = &ui.call("events", json!({}))["events"][0]["path"];
    let change = ui.call("change", json!({ "of": { "document": name }, "version": 1 }));
    assert_eq!(change["creates"], true);
}

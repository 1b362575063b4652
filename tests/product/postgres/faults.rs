//! Stalled clients, cut connections, and a database that is away.

use std::thread;

use rustix::process::Signal;

use super::proxy::{COMMIT, Caught, LOCK, SNAPSHOT};
use super::*;

/// Makes a call, and gives `trouble` the first of its requests that has `words`.
fn troubled(
    (proxy, words): (&Proxy, &'static str),
    call: impl FnOnce() -> Answer + Send,
    trouble: impl FnOnce(Caught),
) -> Answer {
    thread::scope(|scope| {
        let mut calling = None;
        trouble(proxy.catch(words, || calling = Some(scope.spawn(call))));
        calling.unwrap().join().unwrap()
    })
}

fn reader(checkout: &Scratch, name: &str) -> (Agent, String) {
    let agent = checkout.agent(name);
    let view = agent.view("plan.md");
    (agent, view)
}

#[test]
fn a_commit_that_is_cut_off_lands_once_whichever_way_it_went() {
    let (proxy, far, near) = far_and_near(Database::common());
    let ada = far.agent("ada");
    let mut expected = plan_in(&far);
    for (line, cut) in [("unsent", Caught::lose as fn(Caught)), ("unanswered", Caught::lose_answer)]
    {
        ada.view("plan.md");
        troubled((&proxy, COMMIT), || ada.call("edit", append(line)), cut).ok();
        expected += &format!("{line}\n");
        assert_eq!(far.text("plan.md"), expected);
        assert_eq!(plan_in(&near), expected);
    }
    far.run("doctor").exits(0);
}

#[test]
fn a_commit_that_reaches_the_server_after_it_was_given_up_does_not_land() {
    let (proxy, far, near) = far_and_near(Database::common());
    let ((ada, _), mut late) = (reader(&far, "ada"), None);
    let strand = |commit: Caught| late.insert(commit).strand();
    troubled((&proxy, COMMIT), || ada.call("edit", append("two")), strand).ok();
    near.run("edit plan.md --append three").exits(0);
    drop(late);
    assert_eq!(plan_in(&far), "one\ntwo\nthree\n");
    near.run("doctor").exits(0);
}

#[test]
fn a_deletion_and_a_write_in_place_reach_the_disk_though_their_lock_was_lost() {
    let (proxy, far, _) = far_and_near(Database::common());
    std::fs::hard_link(far.path("plan.md"), far.path("link")).unwrap();
    let (ada, _) = reader(&far, "ada");
    troubled((&proxy, COMMIT), || ada.call("edit", append("two")), Caught::lose_answer).ok();
    assert_eq!(far.text("link"), "one\ntwo\n");

    let change = json!({ "path": "plan.md", "base": ada.view("plan.md"), "delete": true });
    let delete = || ada.call("publish", json!({ "changes": [change] }));
    troubled((&proxy, COMMIT), delete, Caught::lose_answer).ok();
    assert!(!far.has("plan.md"));
}

#[test]
fn a_commit_that_cannot_be_looked_up_is_unknown_until_its_request_id_settles_it() {
    type Cut = fn(Caught);
    let cuts: [(Cut, &str); 2] = [(Caught::lose, "one\n"), (Caught::lose_answer, "one\ntwo\n")];
    at_once(&cuts, |_, (cut, meanwhile)| {
        let (proxy, far, near) = far_and_near(Database::common());
        let ((ada, _), mut write) = (reader(&far, "ada"), append("two"));
        write["request_id"] = "second".into();
        let cut_for_good = |commit| {
            proxy.set_closed(true);
            cut(commit);
        };
        troubled((&proxy, COMMIT), || ada.call("edit", write.clone()), cut_for_good)
            .refused("outcome_unknown");
        assert_eq!(plan_in(&near), *meanwhile);

        proxy.set_closed(false);
        ada.call("edit", write).ok();
        assert_eq!([plan_in(&far), plan_in(&near)], ["one\ntwo\n"; 2]);
    });
}

/// Stops ada at the request with `words`, and lets bo write beside her before she goes on.
fn overtaken(words: &'static str, is_delivered: bool, path: &str) -> (Answer, String) {
    let (proxy, far, _) = far_and_near(Database::common());
    far.write(path, "one\n");
    let (ada, bo) = (far.agent("ada"), far.on(&Database::common().socket_url()).agent("bo"));
    let view = ada.view(path);
    let stall = |request| {
        ada.signal(Signal::STOP);
        let held_up = Some(request).filter(|_| !is_delivered);
        let is_holding = format!(
            "SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid)
             WHERE application_name = 'writefence {}' AND state = 'idle in transaction'",
            ada.id()
        );
        eventually("ada has the lock", || !Database::common().sql(&is_holding).is_empty());
        bo.add(path, json!({ "append": "bo" })).ok();
        drop(held_up);
        ada.signal(Signal::CONT);
    };
    let answer = troubled((&proxy, words), || ada.commit(path, &view, "ada\n"), stall);
    let on_disk = far.text(path);
    bo.read(path).has("content", on_disk.as_str());
    far.run("doctor").exits(0);
    (answer, on_disk)
}

#[test]
fn a_client_stalled_before_its_commit_blocks_nobody_and_does_not_land_afterwards() {
    let stalls = [(LOCK, true, "plan.md"), (COMMIT, false, "plan.md"), (COMMIT, false, "own.txt")];
    at_once(&stalls, |_, &(words, is_delivered, path)| {
        let (answer, text) = overtaken(words, is_delivered, path);
        answer.refused("stale_view");
        assert_eq!(text, "one\nbo\n");
    });
}

#[test]
fn a_client_stalled_after_its_commit_does_not_put_its_file_over_a_newer_one() {
    at_once(&["plan.md", "own.txt"], |_, path| {
        let (answer, text) = overtaken(COMMIT, true, path);
        answer.ok();
        assert_eq!(text, "ada\nbo\n");
    });
}

#[test]
fn a_database_that_falls_silent_makes_a_call_busy_and_not_endless() {
    let (proxy, far, _) = far_and_near(Database::common());
    let ((ada, _), mut swallowed) = (reader(&far, "ada"), None);
    troubled((&proxy, SNAPSHOT), || ada.read("plan.md"), |request| swallowed = Some(request))
        .refused("busy")
        .says("did not answer");
    ada.read("plan.md").ok();
}

#[test]
fn writes_are_refused_while_the_database_is_away_and_all_goes_on_when_it_is_back() {
    let database = Database::start();
    let (_proxy, far, near) = far_and_near(&database);
    let ((ada, view), (bo, _), mut cy) =
        (reader(&far, "ada"), reader(&near, "bo"), near.wire("cy"));
    ada.claim("plan.md").ok();
    let seen = views("plan.md", &cy.call("read", json!({ "path": "plan.md" })).view());
    let wait = cy.send_call("wait", json!({ "views": seen, "timeout_seconds": 240 }));
    let session = near.session(Host::Claude);

    database.crash();
    ada.commit("plan.md", &view, "two\n").refused("busy").says("is away").has("retryable", true);
    far.run("edit own.txt --append two").says("is away");
    assert_eq!((far.text("plan.md").as_str(), far.has("own.txt")), ("one\n", false));
    far.run("doctor").exits(1).says("is away");
    session.prompt("go on").warns("is away");
    let late = near.agent("di");

    // Her claim waits for her, though she is the last to come back.
    ada.signal(Signal::STOP);
    database.recover();
    bo.claim("plan.md").refused("other_holder");
    ada.signal(Signal::CONT);
    ada.commit("plan.md", &view, "two\n").ok();
    Answer::of(&cy.reply_to(wait)["result"]).ok().says("+two");
    late.read("plan.md").has("content", "two\n");
}

//! The Rust API, beside a server process on the same root.

use std::time::Duration;

use writefence::{Cancel, Change, Claim, History, Publish, Read, Reason, Workspace};

use crate::support::*;

/// A handle in this process does not get the variables that name the store under test.
fn with_settings_on_file(scratch: Scratch) -> Scratch {
    if let Some(database) = Database::under_test() {
        let (store, workspace) = (database.socket_url(), scratch.name());
        scratch.write("writefence.toml", format!("store = {store:?}\nworkspace = {workspace:?}\n"));
    }
    scratch
}

#[test]
fn a_handle_and_a_server_guard_against_each_other() {
    let scratch = with_settings_on_file(Scratch::with("a.md", "one\n"));
    let (ada, bo) = (Workspace::open_as(&scratch.root, "ada").unwrap(), scratch.agent("bo"));
    let old = ada.read("a.md").unwrap().view;
    bo.rewrite("a.md", "two\n");
    let refusal = ada.commit(Change::text("a.md", "2\n").base(&old)).unwrap_err();
    assert_eq!((refusal.reason, refusal.recover()), (Reason::StaleView, "redo"));
    ada.commit(Change::text("a.md", "three\n").base(&refusal.facts.view.unwrap())).unwrap();
    assert_eq!(ada.history(&History::default().path("a.md")).unwrap()[0].agent, "ada");

    ada.claim(&Claim::new(["a.md"]).purpose("mine")).unwrap();
    bo.claim("a.md").refused("other_holder");
    drop(ada);
    // Another test's fork may hold the handle's descriptors for a moment.
    eventually("the claim has ended with its handle", || !bo.claim("a.md").is_error);
}

#[test]
fn threads_that_update_one_file_lose_nothing() {
    let scratch = with_settings_on_file(Scratch::with("count.txt", "0"));
    let workspace = Workspace::open(&scratch.root).unwrap();
    at_once(
        &[workspace.clone(), workspace, Workspace::open(&scratch.root).unwrap()],
        |_, handle| {
            for _ in 0..20 {
                let count = |text: Option<&str>| text.unwrap().parse::<u32>().unwrap();
                handle
                    .update("count.txt", |it| (count(it.content.as_deref()) + 1).to_string())
                    .unwrap();
            }
        },
    );
    assert_eq!(scratch.text("count.txt"), "60");
}

#[test]
fn bytes_are_published_pinned_and_read_back() {
    let scratch = with_settings_on_file(Scratch::new());
    let ada = Workspace::open(&scratch.root).unwrap();
    let changes = [Change::bytes("a.bin", [0, 159]), Change::text("b.md", "b\n")];
    let written = ada.publish(Publish::new(changes)).unwrap();
    ada.checkpoint(["a.bin"], "good").unwrap();
    ada.commit(Change::delete("a.bin").base(written[0].view.as_ref().unwrap())).unwrap();
    assert_eq!(ada.read(Read::new("a.bin").snapshot("good")).unwrap().bytes(), Some(&[0, 159][..]));
}

#[test]
fn cancel_ends_a_wait() {
    let scratch = with_settings_on_file(Scratch::new());
    let (ada, cancel) = (Workspace::open(&scratch.root).unwrap(), Cancel::default());
    let (views, stop) = ([("a.md", ada.read("a.md").unwrap().view)], cancel.clone());
    let waiting = std::thread::spawn(move || ada.wait(views, Duration::from_secs(240), &stop));
    cancel.cancel();
    eventually("the wait has ended", || waiting.is_finished());
    assert!(waiting.join().unwrap().unwrap().is_empty());
}

//! People and git, writing a copy at the moment that it is exchanged.

use std::fs::{self, File};
use std::path::PathBuf;

use super::*;

/// Adds a line, and returns the file that it displaced. That is kept while its handle is open.
pub fn displace(checkout: &Scratch) -> (PathBuf, File) {
    let old = File::open(checkout.path("plan.md")).unwrap();
    add_line(checkout);
    let path = checkout.displaced(&old);
    let writer = File::options().append(true).open(&path).unwrap();
    (path, writer)
}

#[test]
fn a_clash_in_a_displaced_copy_is_told_in_its_own_checkout() {
    let [main, side] = two_checkouts();
    let (displaced, writer) = displace(&main);
    let theirs = LONGER.replace("beta", "theirs");
    side.agent("cy").rewrite("plan.md", &theirs).ok();
    let ada = main.agent("ada");
    fs::write(displaced, PLAN.replace("beta", "by hand")).unwrap();
    drop(writer);
    assert_eq!(ada.read("plan.md").notifies("edit_kept_aside").body(), theirs);
}

#[test]
fn an_old_version_in_a_displaced_copy_does_not_roll_the_plan_back() {
    let [main, side] = two_checkouts();
    main.agent("ada").rewrite("plan.md", &PLAN.replace("alpha", "one")).ok();
    let (displaced, writer) = displace(&main);
    fs::write(displaced, PLAN).unwrap();
    drop(writer);
    assert_eq!(plan_in(&main), LONGER.replace("alpha", "one"));
    assert_eq!(plan_in(&side), LONGER.replace("alpha", "one"));
}

#[test]
fn nor_does_the_text_of_another_branch() {
    let [main, _] = two_checkouts();
    let (unguarded, shorter) = (worktree(&main, "unguarded"), PLAN.replace("alpha\n", ""));
    unguarded.write("plan.md", &shorter);
    unguarded.git("commit -qam shorter").exits(0);
    let (displaced, writer) = displace(&main);
    // As a switch does it: the file, and then the index.
    main.write_by_hand(displaced.to_str().unwrap(), shorter);
    drop(writer);
    main.git("reset -q unguarded").exits(0);
    assert_eq!(plan_in(&main), LONGER);
}

#[test]
fn an_earlier_exchange_is_no_proof_that_a_copy_was_brought_up_to_date() {
    let [main, _] = two_checkouts();
    let changed = PLAN.replace("delta", "last");
    let old = File::open(main.path("plan.md")).unwrap();
    main.agent("ada").rewrite("plan.md", &changed).ok();
    let _kept = File::options().append(true).open(main.displaced(&old)).unwrap();
    main.write_by_hand("other.md", "");
    main.git("reset -q --hard").exits(0);

    let editor = File::options().append(true).open(main.path("plan.md")).unwrap();
    main.run("read plan.md").exits(3).says("busy");
    main.write("plan.md", PLAN.replace("alpha", "first"));
    drop(editor);
    assert_eq!(plan_in(&main), changed.replace("alpha", "first"));
}

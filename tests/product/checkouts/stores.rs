//! Choosing a store, and keeping to it.

use super::*;

#[test]
fn folders_that_name_one_store_are_its_checkouts_and_a_copy_is_one_more() {
    let home = Scratch::with("writefence.toml", SETTINGS);
    let (guest, copy) = (home.at("guest"), home.at("copy"));
    guest.write("writefence.toml", format!("{SETTINGS}store = \"../project\"\n"));
    home.write("plan.md", PLAN);
    assert_eq!(plan_in(&guest), PLAN);

    Ran::of(&mut home.program("cp", &["-a", "../guest", "../copy"]), b"").exits(0);
    add_line(&guest);
    assert_eq!(plan_in(&copy), LONGER);
    assert_eq!(plan_in(&home), LONGER);
}

#[test]
fn a_folder_that_is_named_as_a_store_gives_away_only_what_it_shares() {
    let home = Scratch::with("writefence.toml", SETTINGS);
    home.write("diary.md", "mine\n");
    let clone = home.at("clone");
    clone.write("writefence.toml", "shared = [\"**\"]\nstore = \"../project\"\n");
    home.write("plan.md", PLAN);
    assert_eq!(plan_in(&clone), PLAN);
    assert_eq!(clone.run("read diary.md --json").json()["exists"], false);
}

/// A container has the inodes of its image, and a copy of each file that it opens for writing.
#[test]
fn a_renamed_root_is_the_same_checkout_and_one_with_a_copied_record_is_not() {
    let home = Scratch::with("writefence.toml", SETTINGS);
    let (guest, renamed) = (home.at("guest"), home.at("renamed"));
    guest.write("writefence.toml", "store = \"../project\"\n");
    guest.run("edit own.txt --append one").exits(0);
    std::fs::rename(&guest.root, &renamed.root).unwrap();
    renamed.run("edit own.txt --append two").exits(0);
    renamed.run("claim own.txt --agent ada").exits(0);
    renamed.run("status").exits(0).shows("own.txt ada ").shows("store the one of");
    assert_eq!(renamed.run("read own.txt --version 1 --raw").exits(0).out, "one\n");

    let record = ".writefence/state/checkout";
    if renamed.path(record).metadata().unwrap().created().is_ok() {
        renamed.write_by_hand("copy", renamed.bytes(record));
        std::fs::rename(renamed.path("copy"), renamed.path(record)).unwrap();
        renamed.run("status").exits(0).shows("claims none");
    }
}

#[test]
fn a_root_remembers_its_store_and_refuses_another() {
    let [main, side] = two_checkouts();
    side.run("status --store .").exits(2).says("uses the store of another folder");
    main.run("status --store ../side").exits(2).says("uses its own store");
    assert!(!main.run("status --store postgre://u:secret@h/d").exits(2).err.contains("secret"));

    side.git("clean -ffdxq").exits(0);
    side.run("edit plan.md --append apart --store .").exits(0);
    assert_eq!(plan_in(&main), PLAN);
}

#[test]
fn a_pattern_that_can_share_nothing_is_refused() {
    for pattern in ["../plan.md", "!plan.md", ".", "", "memory//a.md"] {
        let scratch = Scratch::with("writefence.toml", format!("shared = [{pattern:?}]\n"));
        scratch.run("status").exits(2).says("no pattern of paths below the root");
    }
}

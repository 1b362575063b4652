//! `doctor`, `export` and `import`.

use std::fs;

use redb::{ReadableTable, TableDefinition};
use serde_json::json;

use crate::support::{Scratch, each};

fn with_a_history() -> Scratch {
    let scratch = Scratch::with("plan.md", "one\n");
    scratch.run("edit plan.md --append two --agent ada").exits(0);
    scratch.run("snapshot plan.md --name agreed").exits(0);
    scratch.run("edit plan.md --append three --agent bo").exits(0);
    scratch.run("claim plan.md --agent ada").exits(0);
    scratch
}

fn exported(scratch: &Scratch) -> Vec<u8> {
    scratch.run("export all.wf").exits(0).says("exported");
    scratch.bytes("all.wf")
}

/// Changes the rows whose key starts with `tag`, behind the product's back.
fn tamper(scratch: &Scratch, tag: u8, change: impl Fn(&[u8]) -> Option<Vec<u8>>) {
    scratch.run("gc").exits(0);
    let mut builder = redb::Database::builder();
    builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
    let store = builder.open(scratch.path(".writefence/state/store.redb")).unwrap();
    let transaction = store.begin_write().unwrap();
    let mut table =
        transaction.open_table(TableDefinition::<&[u8], &[u8]>::new("records")).unwrap();
    let rows = table.range(&[tag][..]..&[tag + 1][..]).unwrap().map(Result::unwrap);
    let rows: Vec<_> =
        rows.map(|(key, value)| (key.value().to_vec(), change(value.value()))).collect();
    for (key, value) in rows {
        match value {
            Some(value) => table.insert(&key[..], &value[..]).unwrap(),
            None => table.remove(&key[..]).unwrap(),
        };
    }
    drop(table);
    transaction.commit().unwrap();
}

#[test]
fn doctor_passes_a_sound_store_and_names_what_is_wrong_with_another() {
    let checks = with_a_history().run("doctor --json").exits(0).json();
    assert_eq!(each(&checks["checks"], "checked"), json!([1, 1, 3, 4, 1, 0, 0]));

    let damage: [(u8, &str); 4] = [
        (b'b', "fails its hash"),
        (b'p', "not in its index"),
        (b'o', "index of claims"),
        (b'r', "lacks the current version"),
    ];
    for (tag, problem) in damage {
        let scratch = with_a_history();
        tamper(&scratch, tag, |_| (tag == b'b').then(|| b"garbage".into()));
        scratch.run("doctor").exits(1).says(problem);
    }
}

#[test]
fn doctor_notices_a_flipped_bit_and_a_missing_journal() {
    let scratch = with_a_history();
    scratch.run("gc").exits(0);
    let mut store = scratch.bytes(".writefence/state/store.redb");
    let names = store.windows(6).enumerate().filter(|(_, bytes)| bytes == b"agreed");
    for at in names.map(|(at, _)| at).collect::<Vec<_>>() {
        store[at] ^= 2;
    }
    scratch.write(".writefence/state/store.redb", store);
    scratch.run("doctor").exits(1).says("damaged");

    let scratch = with_a_history();
    fs::remove_file(scratch.path(".writefence/state/store.journal")).unwrap();
    scratch.run("doctor").exits(1).says("no store");
    scratch.run("read plan.md").exits(0).says("version 1");
    assert!(scratch.has(".writefence/state/store.redb.old"));
}

#[test]
fn an_import_has_the_history_claims_and_checkpoints_of_its_export_but_not_its_views() {
    let (from, to) = (with_a_history(), Scratch::with("plan.md", "one\ntwo\nthree\n"));
    let view = from.run("read plan.md --agent ada").view();
    to.write("all.wf", exported(&from));
    assert_eq!(from.mode("all.wf"), 0o600);
    to.run("import all.wf").exits(0).says("imported");

    to.run("doctor").exits(0);
    assert_eq!(to.run("history --json").json(), from.run("history --json").json());
    assert_eq!(to.run("read plan.md --snapshot agreed --json").json()["content"], "one\ntwo\n");
    to.run("edit plan.md --append four --agent bo").exits(3).says("other_holder");
    to.pipe("new\n", &format!("commit plan.md --agent ada --base {view}"))
        .exits(3)
        .says("invalid_view");
    to.run("edit plan.md --append four --agent ada").exits(0).says("version 4");
}

#[test]
fn neither_export_nor_import_replaces_anything() {
    let scratch = with_a_history();
    let export = exported(&scratch);
    scratch.run("export all.wf").exits(2).says("exists");
    scratch.run("import all.wf").exits(2).says("already has a history");
    assert_eq!(scratch.bytes("all.wf"), export);
    scratch.run("doctor").exits(0);
}

#[test]
fn an_unsound_export_is_refused_before_anything_is_imported() {
    let export = exported(&with_a_history());
    let mut flipped = export.clone();
    flipped[export.len() - 45] ^= 1;
    let unsound = [
        (&export[..export.len() / 2], "cut short"),
        (&flipped, "checksum"),
        (&export.repeat(2), "checksum"),
        (b"plan", "does not start"),
    ];
    for (bytes, cause) in unsound {
        let scratch = Scratch::with("all.wf", bytes);
        scratch.run("import all.wf").exits(2).says(cause);
        assert!(!scratch.has(".writefence"));
    }
}

#[test]
fn an_import_that_was_cut_off_is_not_used_and_can_be_run_again() {
    let scratch = with_a_history();
    exported(&scratch);
    tamper(&scratch, b'm', |_| Some(b"importing".into()));
    scratch.run("read plan.md").exits(1).says("import");
    scratch.run("import all.wf").exits(0);
    scratch.run("read plan.md").exits(0).says("version 3");
}

#[test]
fn damage_in_the_middle_of_the_journal_is_refused_not_rolled_back() {
    let scratch = with_a_history();
    let sound = scratch.bytes(".writefence/state/store.journal");
    let checkpoint = sound.windows(6).position(|bytes| bytes == b"agreed").unwrap();
    for damaged in [checkpoint..checkpoint + 1, 0..checkpoint] {
        let mut journal = sound.clone();
        journal[damaged].fill(0);
        scratch.write(".writefence/state/store.journal", &journal);
        scratch.run("doctor").exits(1).says("journal");
        scratch.run("edit plan.md --append four --agent bo").exits(1).says("damaged");
        assert_eq!(scratch.bytes(".writefence/state/store.journal"), journal);
    }
}

#[test]
fn damage_at_the_end_of_the_journal_is_told_by_doctor_and_work_goes_on() {
    let scratch = with_a_history();
    scratch.run("edit plan.md --append four --note final-words --agent ada").exits(0);
    let mut journal = scratch.bytes(".writefence/state/store.journal");
    let last = journal.windows(11).position(|bytes| bytes == b"final-words").unwrap();
    journal[last..].fill(0);
    scratch.write(".writefence/state/store.journal", &journal);
    scratch.run("edit plan.md --append five --agent ada").exits(0);
    scratch.run("doctor").exits(1).says("the end of its journal").says("state/synced");
    std::fs::remove_file(scratch.path(".writefence/state/synced")).unwrap();
    scratch.run("doctor").exits(0);
    assert!(scratch.text("plan.md").ends_with("four\nfive\n"));
}

#[test]
fn doctor_and_export_create_no_store() {
    let scratch = Scratch::new();
    scratch.run("doctor").exits(1).says("no store").says("writefence init");
    scratch.run("export all.wf").exits(1).says("no store");
    assert!(!scratch.has(".writefence") && !scratch.has("all.wf"));
}

//! A store that is removed, locked, damaged or too new, and a disk that fills up.

use std::fs;

use redb::{ReadableTable, TableDefinition};
use serde_json::{Value, json};

use crate::support::*;

const STORE: &str = ".writefence/state/store.redb";

fn with_a_store() -> Scratch {
    let scratch = Scratch::new();
    scratch.pipe("one\n", "commit notes.md").exits(0);
    scratch
}

#[test]
fn running_servers_share_one_new_store_after_the_state_folder_is_removed() {
    let scratch = Scratch::with("notes.md", "one\n");
    let [ada, bo] = scratch.agents(["ada", "bo"]);
    let old = ada.view("notes.md");
    bo.claim("other.md").ok();
    fs::remove_dir_all(scratch.path(".writefence")).unwrap();

    ada.commit("notes.md", &old, "late\n").refused("invalid_view").notifies("store_reset");
    let (adas, bos) = (ada.view("notes.md"), bo.read("notes.md").notifies("store_reset").view());
    bo.commit("notes.md", &bos, "two\n").ok();
    ada.commit("notes.md", &adas, "2\n").refused("stale_view").has("changed_by", json!(["bo"]));
    bo.claim("notes.md").ok();
    ada.claim("notes.md").refused("other_holder");
    assert_eq!(scratch.text("notes.md"), "two\n");
}

#[test]
fn while_the_lock_is_held_a_read_is_answered_and_a_write_is_busy() {
    let scratch = with_a_store();
    let ada = scratch.agent("ada");
    let lock = fs::File::open(&scratch.root).unwrap();
    lock.lock().unwrap();

    let base = ada.read("notes.md").ok().has("content", "one\n").view();
    scratch.run("read notes.md").exits(0).says("one");
    ada.commit("notes.md", &base, "two\n").refused("busy").has("retryable", true);
    assert_eq!(scratch.text("notes.md"), "one\n");

    lock.unlock().unwrap();
    ada.commit("notes.md", &base, "two\n").ok();
}

#[test]
fn a_damaged_store_is_named_and_left_alone_until_it_is_moved_away() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.fill(0x5a),
        |bytes| bytes.truncate(5000),
        |bytes| bytes[4096..].fill(0xff),
        |bytes| bytes.truncate(10),
    ];
    for damage in damages {
        let scratch = with_a_store();
        let mut bytes = scratch.bytes(STORE);
        damage(&mut bytes);
        scratch.write(STORE, &bytes);

        let ada = scratch.agent("ada");
        ada.read("notes.md").refused("io_error").says("damaged");
        ada.create("new.md", "new\n").refused("io_error").says("damaged");
        scratch.run("status").exits(1).says("damaged");
        assert!(!scratch.has("new.md"));

        fs::rename(scratch.path(STORE), scratch.outside.join("damaged")).unwrap();
        ada.read("notes.md").ok().has("content", "one\n");
    }
}

#[test]
fn a_store_of_a_newer_format_is_refused() {
    let scratch = with_a_store();
    // This folds the journal into the database.
    scratch.run("gc").exits(0);
    {
        let mut builder = redb::Database::builder();
        builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
        let store = builder.open(scratch.path(STORE)).unwrap();
        let transaction = store.begin_write().unwrap();
        let records = TableDefinition::<&[u8], &[u8]>::new("records");
        let mut table = transaction.open_table(records).unwrap();
        let mut meta: Value =
            serde_json::from_slice(table.get(&b"m"[..]).unwrap().unwrap().value()).unwrap();
        meta["format"] = 99.into();
        table.insert(&b"m"[..], meta.to_string().as_bytes()).unwrap();
        drop(table);
        transaction.commit().unwrap();
    }
    let ada = scratch.agent("ada");
    ada.read("notes.md").refused("io_error").says("newer");
    ada.add("notes.md", json!({ "append": "two" })).refused("io_error").says("format 99");
    scratch.run("gc").exits(1).says("newer");
    assert_eq!(scratch.text("notes.md"), "one\n");
}

#[test]
fn a_write_that_runs_out_of_room_changes_nothing_or_says_that_it_may_have() {
    let (scratch, long) = (with_a_store(), "1234567\n".repeat(1 << 20));
    scratch.write("linked.md", "one\n");
    fs::hard_link(scratch.path("linked.md"), scratch.path("other-name.md")).unwrap();
    // 3 or 6 MB a file, by the shell's block size: room for the store, but not for `long`.
    let limited = r#"trap '' XFSZ; ulimit -f 6000; exec "$0" mcp --structured"#;
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", limited, env!("CARGO_BIN_EXE_writefence")]);
    let ada = Agent::start(command.current_dir(&scratch.root).env_clear());

    ada.commit("notes.md", &ada.view("notes.md"), &long).refused("io_error");
    ada.read("notes.md").has("content", "one\n");
    // A hard-linked file is written in place, so this one is cut short.
    ada.commit("linked.md", &ada.view("linked.md"), &long).refused("outcome_unknown");
    ada.rewrite("notes.md", "other files are not blocked\n");

    assert!(scratch.run("read linked.md --raw").exits(0).out == long);
    assert!(scratch.text("other-name.md") == long);
}

#[test]
fn the_state_folder_is_private_and_hides_from_git() {
    let scratch = with_a_store();
    assert_eq!(scratch.mode(".writefence"), 0o700);
    assert_eq!(scratch.text(".writefence/.gitignore"), "*\n");
}

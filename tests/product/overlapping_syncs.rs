//! A writer that is held in one of its syncs, and what others can do meanwhile.

use std::fs::{self, File};

use serde_json::json;

use crate::support::*;

/// It notes each sync in `$SYNCS`. The first named `$HELD` waits until that file is gone, or `$FAILS`.
const WATCHED_SYNCS: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
static int note(const char *kind) {
    FILE *log = fopen(getenv("SYNCS"), "a");
    fprintf(log, "%s ", kind);
    fclose(log);
    static int seen;
    if (!strcmp(kind, getenv("HELD")) && !seen++) {
        if (getenv("FAILS")) return errno = EIO, -1;
        while (!access(getenv("SYNCS"), F_OK)) usleep(1000);
    }
    return 0;
}
int fsync(int file) { struct stat it; fstat(file, &it); return note(S_ISDIR(it.st_mode) ? "folder" : "file"); }
int fdatasync(int file) { return note("journal"); }
"#;

fn workspace() -> Scratch {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.write("b.md", "one\n");
    scratch.run("read a.md b.md").exits(0);
    scratch
}

fn watched(scratch: &Scratch, log: &str, held: &str) -> Scratch {
    let shim = scratch.shim(&format!("{log}.so"), WATCHED_SYNCS);
    scratch.write(log, "");
    scratch
        .given("LD_PRELOAD", shim)
        .given("SYNCS", scratch.path(log).display())
        .given("HELD", held)
}

/// Starts to append to `a.md`, and returns when that is held in this sync.
fn writer_held_at(scratch: &Scratch, sync: &str) -> Process {
    let mut command = watched(scratch, "held", sync).command(&["edit", "a.md", "--append", "two"]);
    let writer = Process::start(&mut command);
    eventually("the sync", || scratch.text("held").contains(sync));
    writer
}

fn let_go(scratch: &Scratch, mut writer: Process) -> Option<i32> {
    fs::remove_file(scratch.path("held")).unwrap();
    writer.status()
}

fn write_lock(scratch: &Scratch) -> File {
    let root = File::open(scratch.path("")).unwrap();
    root.lock().unwrap();
    root
}

fn staged(scratch: &Scratch, ending: &str) -> usize {
    let files = fs::read_dir(scratch.path(".writefence/state/stage")).unwrap();
    files.filter(|it| it.as_ref().unwrap().file_name().to_str().unwrap().ends_with(ending)).count()
}

#[test]
fn nobody_waits_while_another_syncs_its_folder_or_the_journal() {
    for sync in ["folder", "journal"] {
        let scratch = workspace();
        let writer = writer_held_at(&scratch, sync);
        scratch.run("edit b.md --append two").exits(0);
        assert_eq!(let_go(&scratch, writer), Some(0));
        assert_eq!([scratch.text("a.md"), scratch.text("b.md")], ["one\ntwo\n"; 2]);
    }
}

#[test]
fn one_sync_of_the_journal_serves_the_commits_before_it() {
    let scratch = workspace();
    let writer = writer_held_at(&scratch, "folder");
    scratch.run("edit b.md --append two").exits(0);
    assert_eq!(let_go(&scratch, writer), Some(0));
    assert!(!scratch.has("held"), "it synced again");
}

#[test]
fn a_read_syncs_the_write_of_a_killed_writer_before_it_shows_it_and_only_once() {
    let scratch = workspace();
    writer_held_at(&scratch, "folder").kill();
    let reader = watched(&scratch, "reader", "none").agent("bo");
    for _ in 0..2 {
        assert_eq!(reader.read("a.md").ok().body(), "one\ntwo\n");
        assert_eq!(scratch.text("reader"), "journal folder ");
    }
    assert_eq!(staged(&scratch, ".unsynced"), 0);
}

#[test]
fn a_read_whose_sync_fails_does_not_count_as_one() {
    let scratch = workspace();
    let failing = watched(&scratch, "reader", "journal").given("FAILS", 1);
    let reader = Agent::start(&mut failing.command(&["mcp", "--tools", "swg"]));
    reader.call("swg_read", json!({ "path": "a.md" })).ok();
    let writer = writer_held_at(&scratch, "journal");
    assert!(reader.call("swg_read", json!({ "path": "a.md" })).is_error);
    assert_eq!(let_go(&scratch, writer), Some(0));
    reader.call("swg_write", json!({ "path": "a.md", "content": "old\n" })).refused("stale_view");
}

#[test]
fn a_writer_that_finds_the_lock_taken_syncs_its_file_meanwhile() {
    let scratch = workspace();
    let lock = write_lock(&scratch);
    let writer = writer_held_at(&scratch, "file");
    drop(lock);
    scratch.run("edit b.md --append two").exits(0);
    // The clock of files is coarse.
    let written = |path| scratch.path(path).metadata().unwrap().modified().unwrap();
    eventually("a build is newer than the draft", || {
        scratch.write("built", "x");
        written("built") > written("b.md")
    });
    assert_eq!(let_go(&scratch, writer), Some(0));
    assert_eq!(scratch.text("held"), "folder journal ");
    assert_eq!(scratch.text("a.md"), "one\ntwo\n");
    assert!(written("a.md") >= written("built"));
}

#[test]
fn a_draft_is_not_used_after_its_file_has_changed() {
    for is_edited in [false, true] {
        let scratch = workspace();
        let lock = write_lock(&scratch);
        let writer = writer_held_at(&scratch, "file");
        if is_edited {
            scratch.write("a.md", "by hand\n")
        } else {
            scratch.chmod("a.md", 0o600)
        }
        let (text, mode) = (scratch.text("a.md"), scratch.mode("a.md"));
        drop(lock);
        assert_eq!(let_go(&scratch, writer), Some(0));
        assert_eq!((scratch.text("a.md"), scratch.mode("a.md")), (text + "two\n", mode));
        assert_eq!(staged(&scratch, ".part"), 0);
    }
}

#[test]
fn forget_erases_the_draft_of_a_killed_writer() {
    let scratch = workspace();
    writer_held_at(&scratch, "file").kill();
    assert_eq!(staged(&scratch, ".part"), 1);
    scratch.run("forget a.md").exits(0);
    assert_eq!(staged(&scratch, ".part"), 0);
}

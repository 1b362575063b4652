//! What a managed database does around its clients: failover and pooling.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn a_live_agent_keeps_its_claim_across_a_failover() {
    let (database, scratch) = (Database::start(), Scratch::new());
    database.control("follow");
    let [far, near] = ["far", "near"].map(|it| checkout(&scratch, it, &database.socket_url()));
    let ada = far.agent("ada");
    ada.claim("plan.md").ok();
    // A standby has run for long when it is promoted.
    std::thread::sleep(Duration::from_secs(16));
    let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
    eventually("the standby has all", || database.sql(caught_up) == ["t"]);

    let signal = |it| kill_process(Pid::from_raw(ada.id() as i32).unwrap(), it).unwrap();
    signal(Signal::STOP);
    database.crash();
    database.control("promote");
    _ = std::fs::remove_file(database.socket(database.port));
    std::os::unix::fs::symlink(database.socket(database.port + 1), database.socket(database.port))
        .unwrap();
    let refused = near.run("claim plan.md --agent bo");
    signal(Signal::CONT);
    refused.says("other_holder");
    ada.create("plan.md", "one\n").ok();
    near.run("claim plan.md --agent bo").says("other_holder");
}

#[test]
fn a_pooler_works_in_session_mode_and_is_refused_in_transaction_mode() {
    let (database, scratch) = (Database::start(), Scratch::new());
    let mut pools =
        [("session", 1), ("transaction", 2)].map(|(mode, port)| database.pool(mode, port));
    let url = |port| format!("{}&port={port}", database.socket_url());
    let joined = checkout(&scratch, "joined", &url(1));
    for line in ["edit plan.md --append one", "edit plan.md --append two", "doctor"] {
        joined.run(line).exits(0);
    }
    checkout(&scratch, "new", &url(2)).run("edit plan.md --append x").exits(1).says("session mode");
    // One that has joined finds out as soon as a session is shared.
    joined.on(&url(2)).run("status");
    for line in ["edit plan.md --append x", "doctor"] {
        joined.on(&url(2)).run(line).exits(1).says("session mode");
    }
    assert_eq!(plan_in(&joined), "one\ntwo\n");
    pools.iter_mut().for_each(|it| _ = it.0.wait());
}

#[test]
fn a_setting_that_bears_on_security_is_honoured_or_refused() {
    let database = Database::common();
    let scratch = Scratch::new().on(&database.url(database.port));
    for name in ["PGSERVICE", "PGHOSTADDR", "PGREQUIREAUTH", "PGSSLCRL", "PGREQUIREPEER"] {
        scratch.given(name, "x").run("read a.md").exits(2).says(name);
    }
    scratch.given("PGGSSENCMODE", "require").run("read a.md").exits(2).says("PGGSSENCMODE");
    scratch.given("PGREQUIRESSL", "1").run("read a.md").exits(1).says("TLS");
    scratch.given("PGGSSENCMODE", "disable").run("read a.md").exits(0);
    ["crt", "crl"].iter().for_each(|it| scratch.write(&format!("../.postgresql/root.{it}"), ""));
    scratch.run("read a.md").exits(2).says("root.crl");
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_in_place_that_stalls_after_its_last_check_is_waited_for() {
    const STALL: &str = r#"#include <signal.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t write(int file, const void *bytes, size_t count) {
            if (count == 9 && !memcmp(bytes, "one\nlate\n", 9)) {
                static int times;
                if (!times++) { close(creat("../stalled", 0600)); raise(SIGSTOP); }
            }
            return syscall(SYS_write, file, bytes, count);
        }"#;
    let scratch = checkout(&Scratch::new(), "project", &Database::common().socket_url());
    scratch.run("edit own.txt --append one").exits(0);
    std::fs::hard_link(scratch.path("own.txt"), scratch.path("../link")).unwrap();
    let stalling = scratch
        .given("LD_PRELOAD", scratch.shim("stall.so", &format!("#include <fcntl.h>\n{STALL}")));
    let mut late = Process::start(&mut stalling.command(&["edit", "own.txt", "--append", "late"]));
    eventually("it stalls", || scratch.has("../stalled"));
    scratch.run("edit other.txt --append free").exits(0);
    let refused = scratch.run("edit own.txt --append next");
    kill_process(Pid::from_child(&late.0), Signal::CONT).unwrap();
    refused.exits(3).says("stalled");
    late.0.wait().unwrap();
    scratch.run("edit own.txt --append next").exits(0);
    assert_eq!(scratch.text("own.txt"), "one\nlate\nnext\n");
}

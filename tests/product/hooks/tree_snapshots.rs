//! What a command changes is recorded under its agent, whether or not it was understood.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// The author of each version, oldest first.
fn authors(scratch: &Scratch, path: &str) -> Vec<String> {
    let events = scratch.run(&format!("history {path} --json")).exits(0).json();
    let events = events["events"].as_array().unwrap().iter().rev();
    events
        .filter(|it| !it["version"].is_null())
        .map(|it| it["agent"].as_str().unwrap().into())
        .collect()
}

fn store_size(scratch: &Scratch) -> u64 {
    ["redb", "journal"]
        .iter()
        .map(|it| scratch.path(&format!(".writefence/state/store.{it}")).metadata().unwrap().len())
        .sum()
}

#[test]
fn files_that_are_created_changed_deleted_or_renamed_are_credited_with_or_without_git() {
    on_each_host(|host| {
        for has_git in [true, false] {
            let scratch = Scratch::new();
            ["changed.md", "deleted.md", "renamed.md", "still.md"]
                .iter()
                .for_each(|it| scratch.write(it, format!("{it}\n")));
            scratch.write("logo.png", b"\x89PNG\0\x01");
            has_git.then(|| scratch.commit_all());
            let ada = scratch.session(host);
            let script = r"echo more >> changed.md; rm deleted.md; mv renamed.md moved.md
                mkdir -p new/deep; echo new > new/deep/a.md; printf '\0\2' >> logo.png";
            opaque(&scratch, &ada, script).silent();

            let me = ada.name();
            for path in ["changed.md", "deleted.md", "renamed.md", "logo.png"] {
                assert_eq!(authors(&scratch, path), ["outside", &me], "{path} {has_git}");
            }
            ["moved.md", "new/deep/a.md"]
                .iter()
                .for_each(|path| assert_eq!(authors(&scratch, path), [&*me]));
            assert_eq!(authors(&scratch, "still.md"), ["outside"]);
            assert!(history_has(&scratch, "deleted.md", "deleted.md\n"));
            assert_eq!(scratch.run("read logo.png --raw --version 1").bytes, b"\x89PNG\0\x01");
        }
    });
}

#[test]
fn a_change_is_credited_though_it_is_committed_at_once_or_another_call_sees_it_first() {
    let scratch = repository();
    let [ada, bo] = scratch.sessions(Host::Claude);
    opaque(
        &scratch,
        &ada,
        "echo one >> plan.md; git -c user.name=A -c user.email=a@example.com commit -qam one",
    );
    scratch.write("../tool.sh", "echo two >> plan.md");
    let running = ada.begin(Tool::shell("sh ../tool.sh")).admitted().perform();
    bo.read("plan.md");
    running.report().silent();
    assert_eq!(authors(&scratch, "plan.md"), ["outside", &ada.name(), &ada.name()]);
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_found() {
    let scratch = Scratch::new();
    scratch.write_old("plan.md", PLAN);
    let ada = scratch.session(Host::Claude);
    opaque(
        &scratch,
        &ada,
        "cp -p plan.md ../old; sed -i s/alpha/first/ plan.md; touch -r ../old plan.md",
    );
    assert_eq!(authors(&scratch, "plan.md"), ["outside", &ada.name()]);
}

#[test]
fn a_change_in_a_submodule_is_credited() {
    let scratch = Scratch::with("lib/a.md", PLAN);
    scratch.at("project/lib").commit_all();
    scratch.commit_all();
    let ada = scratch.session(Host::Claude);
    opaque(&scratch, &ada, "echo more >> lib/a.md").silent();
    assert_eq!(authors(&scratch, "lib/a.md"), ["outside", &ada.name()]);
    ada.shell("git -C lib checkout -q a.md").ok();
}

#[test]
fn of_two_commands_at_once_the_one_that_spells_the_change_gets_the_credit() {
    let scratch = repository();
    let [ada, bo] = scratch.sessions(Host::Claude);
    scratch.write("../add.sh", "echo \"$2\" >> \"$1\"");
    let adding = ada.begin(Tool::shell("sh ../add.sh plan.md zeta")).admitted();
    during(&bo, || _ = ada.bash("sh ../add.sh plan.md zeta")).silent();
    adding.report().silent();
    assert_eq!(authors(&scratch, "plan.md").last(), Some(&ada.name()));
    bo.shell("git checkout .").denied("unread_file");
    ada.shell("git checkout -q .").silent();
}

#[test]
fn a_file_that_a_peer_makes_during_a_discard_does_not_go_unsaid() {
    for command in ["seq 7 9 > plan.md", "sh ../make.sh plan.md"] {
        let scratch = repository();
        let [ada, bo] = scratch.sessions(Host::Claude);
        scratch.write("../make.sh", "seq 7 9 > \"$1\"");
        ada.shell("rm plan.md").silent();
        let discard = ada.begin(Tool::shell("git checkout -q -- plan.md")).admitted();
        bo.shell(command).ok();
        discard.complete().says("plan.md");
        bo.shell("true").says("plan.md");
        assert_eq!(scratch.run("read plan.md --raw --version 3").out, "7\n8\n9\n");
    }
}

#[test]
fn commands_that_surely_write_nothing_ask_git_nothing() {
    let scratch = repository();
    let ada = scratch.session(Host::Claude);
    scratch.wrap_git("echo \"$@\" >> \"$HOME/asked\"");
    ada.shell("ls; cat plan.md | grep -c a; echo a > ../elsewhere").silent();
    ada.read("plan.md");
    ada.edit("plan.md", "alpha", "first").silent();
    ada.write("plan.md", BOTH).silent();
    assert!(!scratch.has("../asked"));
    during(&ada, || ()).silent();
    assert_eq!(scratch.text("../asked").lines().count(), 2);
}

#[test]
fn what_is_stored_is_bounded_and_the_rest_is_not_destroyed_unseen() {
    let scratch = repository();
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = vec![0; 1 << 20];
    for path in (0..80).flat_map(|n| [format!("node_modules/a/{n}.bin"), format!("data/{n}.bin")]) {
        random.fill(&mut noise);
        scratch.write(&path, &noise);
    }
    scratch.write(".env", "KEY=hunter2\n");
    let ada = scratch.session(Host::Claude);
    scratch.run("gc").exits(0);
    // It saves 32 MiB, and redb rounds each of these bodies up to twice its size.
    assert!(store_size(&scratch) < 70 << 20, "{}", store_size(&scratch));

    ada.shell("rm -r node_modules").silent();
    ada.shell("rm data/9.bin").denied("unread_file").says("no other copy");
    ada.shell("rm .env").denied("unread_file").says("no other copy").omits("hunter");
}

#[test]
fn others_go_on_while_a_large_change_is_recorded() {
    let (scratch, text) = (with_plan(), plan(5000));
    let files = setting("FILES", 60);
    (0..files).for_each(|n| scratch.write(&format!("src/{n}.md"), &text));
    scratch.commit_all();
    let ([ada, bo], is_done) = (scratch.sessions(Host::Claude), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for n in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                bo.write("notes.md", &format!("{n}\n")).silent();
            }
        });
        scratch.write("../tool.sh", "sed -i 1s/^/new/ src/*");
        let said = ada.shell("sh ../tool.sh");
        is_done.store(true, Ordering::Relaxed);
        assert!(said.denial.is_none() && !said.failed);
    });
    // A hook that runs out of time leaves the rest to the next.
    eventually("all is recorded", || ada.shell("ls").warning.is_empty());
    let me = ada.name();
    (0..files)
        .for_each(|n| assert_eq!(authors(&scratch, &format!("src/{n}.md")), ["outside", &me]));
}

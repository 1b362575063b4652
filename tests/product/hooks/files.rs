//! Files of every kind, and those that are not ours to guard.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

#[test]
fn ignored_paths_are_left_alone() {
    on_each_host(|host| {
        let scratch = Scratch::with("writefence.toml", r#"ignore = ["tmp/", "*.log"]"#);
        let [ada, bo] = scratch.sessions(host);
        bo.shell("mkdir tmp; echo theirs | tee tmp/a run.log").ok();
        ada.write("tmp/a", "mine\n").silent();
        ada.shell("cat run.log; rm -r tmp run.log").silent();
        let events = scratch.run("history --json").json()["events"].take();
        assert_eq!(each(&events, "path"), json!(["writefence.toml"]));
    });
}

#[test]
fn a_file_that_git_ignores_is_guarded_and_its_content_is_not_kept() {
    on_each_host(|host| {
        let scratch = Scratch::with(".gitignore", ".env\n");
        scratch.write_old(".env", "KEY=hunter1\n");
        let [ada, bo] = scratch.sessions(host);
        ada.read(".env");
        bo.shell("cat .env; echo TOKEN=hunter2 >> .env").ok();

        ada.write(".env", "KEY=hunter3\n").denied("stale_view").says("cat .env").omits("hunter");
        ada.read(".env");
        ada.write(".env", "KEY=hunter3\nTOKEN=hunter2\n").silent();
        (0..3).for_each(|_| _ = bo.write(".env", "NONE=\n").denied("unread_file").omits("hunter"));
        bo.read(".env");
        bo.write(".env", "NONE=\n").ok();

        for version in 1..=3 {
            let read = scratch.run(&format!("read .env --version {version}"));
            assert!(read.status != Some(0) && !read.out.contains("hunter"), "{read:?}");
        }
        let copy = Scratch::new();
        scratch.run("export ../export").exits(0);
        copy.run_args(&["import", scratch.outside.join("export").to_str().unwrap()]).exits(0);
        copy.run("read .env --version 2").says("not kept");
        let found = scratch.program("grep", &["-r", "hunter", ".writefence", "../export"]);
        Ran::of(&mut { found }, b"").exits(1);
    });
}

#[test]
fn an_ignored_file_that_is_passed_through_writefence_itself_is_kept() {
    let scratch = Scratch::with(".gitignore", ".env\n");
    let ada = scratch.session(Host::Claude);
    ada.write(".env", "KEY=1\n").ok();
    ada.shell("writefence edit .env --append MORE=2").ok();
    assert!(history_has(&scratch, ".env", "KEY=1\nMORE=2\n"));
}

#[test]
fn content_is_withheld_for_just_the_paths_that_git_ignores() {
    let scratch =
        Scratch::with(".gitignore", "*.log\n!keep.log\n/top\nbuild/\n!build/back\nd/**/x\n");
    scratch.write("sub/.gitignore", "!sub.log\nlocal\n/here\n");
    scratch.commit_all();
    scratch.write(".git/info/exclude", "private\nkeep.log\n");
    scratch.write("../.config/git/ignore", "*.swp\n");
    let paths = "a.log keep.log top sub/top build/back sub/build/a other/build d/e/f/x x sub/sub.log \
                 sub.log sub/deep/local local sub/here sub/deep/here private sub/private a.swp";
    let paths: Vec<_> = paths.split_whitespace().collect();
    paths.iter().for_each(|path| scratch.write(path, "text\n"));
    scratch.session(Host::Codex).shell(&format!("cat {}", paths.join(" "))).silent();

    let ignored = scratch.git(&format!("check-ignore {}", paths.join(" "))).exits(0).out;
    // Once they are gone, a read cannot bring their text in.
    paths.iter().for_each(|path| std::fs::remove_file(scratch.path(path)).unwrap());
    let is_withheld = |path: &&str| !history_has(&scratch, path, "text\n");
    let withheld: Vec<_> = paths.into_iter().filter(is_withheld).collect();
    assert_eq!(withheld, ignored.lines().collect::<Vec<_>>());
}

#[test]
fn a_file_past_the_size_limit_is_guarded_by_its_hash() {
    let scratch = Scratch::new();
    scratch.write_old("big.csv", "1234567\n".repeat((1 << 20) + 1));
    let [ada, bo] = scratch.sessions(Host::Codex);
    ada.shell("head -1 big.csv").silent();
    bo.shell("echo more >> big.csv").silent();

    (0..2).for_each(|_| _ = ada.shell("rm big.csv").denied("unread_file").says(&bo.name()));
    ada.shell("writefence discard -- rm big.csv").ok().prints("Its copy is");
    bo.shell("ls").says("has left a copy");
}

#[test]
fn text_in_any_encoding_is_guarded_with_a_readable_diff() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    on_each_host(|host| {
        let scratch = Scratch::new();
        let ada = scratch.session(host);
        for (n, encode) in encodings.iter().enumerate() {
            let path = &format!("{n}.txt");
            scratch.write_by_hand(path, encode(PLAN));
            ada.read(path).silent();
            scratch.write_by_hand(path, encode(THEIRS));
            // `cat` shows UTF-16 to the model as noise.
            if host == Host::Codex && n == 2 {
                ada.write(path, MINE).denied("partial_view").says("+alpha").says("+from a peer");
            } else {
                ada.write(path, MINE).denied("stale_view").says("+from a peer").omits("alpha");
            }
            ada.write(path, BOTH).ok();
        }
    });
}

#[test]
fn a_persons_binary_file_is_replaced_only_by_the_way_through() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        scratch.write_old("new.png", b"\x89PNG\0\x01");
        let ada = scratch.session(host);
        scratch.write_by_hand("logo.png", b"\x89PNG\0\x02");
        let way_through = "writefence discard -- cp new.png logo.png";
        for _ in 0..2 {
            ada.shell("cp new.png logo.png").denied("unread_file").says(way_through);
        }
        ada.shell(way_through).ok();
        assert_eq!(scratch.run("read logo.png --raw --version 1").bytes, b"\x89PNG\0\x02");
    });
}

#[test]
fn a_link_is_the_file_that_it_leads_to() {
    on_each_host(|host| {
        let scratch = with_plan();
        symlink("plan.md", scratch.path("link.md")).unwrap();
        let [ada, bo] = reader_and_peer(&scratch, host);
        add_line(&bo);
        ada.write("link.md", MINE).denied("stale_view").says("+from a peer");
    });
}

#[test]
fn a_path_outside_is_guarded_only_if_it_is_in_another_workspace() {
    on_each_host(|host| {
        let scratch = Scratch::new();
        scratch.write("../other/writefence.toml", "");
        let [ada, bo] = scratch.sessions(host);
        for path in ["../loose.md", ".git/description", "../other/plan.md"] {
            ada.write(path, PLAN).silent();
            bo.edit(path, "epsilon", "epsilon\nfrom a peer").silent();
        }
        ada.write("../loose.md", MINE).silent();
        ada.write(".git/description", MINE).silent();
        assert!(!scratch.has("../.writefence"));
        let other = scratch.outside.join("other");
        ada.write("../other/plan.md", MINE).denied("stale_view").says(other.to_str().unwrap());
        ada.write("../other/plan.md", BOTH).silent();
    });
}

#[test]
fn a_codex_call_in_another_folder_makes_no_workspace_there() {
    let scratch = Scratch::with("module/.git", "gitdir: ../.git/modules/module\n");
    let ada = scratch.session(Host::Codex);
    scratch.run("claim module --agent bo").exits(0);
    let write_in = |folder: &str| {
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": "echo a > a" } });
        let mut payload = ada.payload("PreToolUse", call);
        payload["cwd"] = json!(scratch.path(folder).canonicalize().unwrap());
        ada.hook(payload.to_string())
    };
    write_in("module").denied("other_holder").says("module/a");
    assert!(!scratch.has("module/.writefence"));

    // A hook would find a project above the temporary folder, and that is not the test's.
    let marks = [".git", ".writefence", "writefence.toml"];
    if !scratch.outside.ancestors().any(|it| marks.iter().any(|mark| it.join(mark).exists())) {
        write_in("..").silent();
        assert!(!scratch.has("../.writefence"));
    }
}

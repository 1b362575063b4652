//! File systems that are read-only, ignore case, or cannot be trusted with locks.

use crate::support::*;

#[test]
fn locks_that_exclude_nobody_are_found_out_before_anything_is_written() {
    let scratch = Scratch::with("a.md", "one\n");
    scratch.run("read a.md").exits(0);
    let lying = scratch.given("LD_PRELOAD", scratch.shim("lie.so", "int flock() { return 0; }"));
    for line in ["edit a.md --append two", "doctor"] {
        lying.run(line).exits(1).says("locks exclude nobody").says("PostgreSQL");
    }
    assert_eq!(scratch.text("a.md"), "one\n");
}

#[test]
fn where_a_full_sync_is_unsupported_files_are_written_but_no_store_is_made() {
    const AS_SMB_ON_MACOS: &str = "#include <errno.h>\nint fsync() { errno = ENOTSUP; return -1; }";
    let scratch = Scratch::with("a.md", "one\n");
    let on_smb = scratch.given("LD_PRELOAD", scratch.shim("smb.so", AS_SMB_ON_MACOS));
    on_smb.run("edit a.md --append two").exits(1).says("cannot sync").says("local disk");
    scratch.run("read a.md").exits(0);
    on_smb.run("edit a.md --append two").exits(0);
    assert_eq!(scratch.text("a.md"), "one\ntwo\n");
}

#[test]
fn a_read_only_mount_can_be_read() {
    for has_store in [false, true] {
        let scratch = Scratch::with("a.md", "one\n");
        has_store.then(|| scratch.run("edit a.md --append two").exits(0));
        scratch.write("a.md", "by hand\n");
        let run = |line: &str| {
            scratch.with_own_mounts(&format!("mount --bind -o ro . .; cd \"$PWD\"; $0 {line}"))
        };
        assert_eq!(run("read a.md --raw").exits(0).out, "by hand\n");
        run("status").exits(0);
        run("history a.md").exits(0);
        has_store.then(|| run("doctor").exits(0));
        has_store.then(|| assert_eq!(run("read a.md --version 1 --raw").exits(0).out, "one\n"));
        has_store.then(|| run("diff a.md").exits(0).says("+two"));
        run("edit a.md --append more").exits(1).says("read-only");
        let view = run("read a.md --json").json()["view"].as_str().unwrap().to_owned();
        scratch.pipe("new\n", &format!("commit a.md --base {view}")).says("invalid_view");
    }
}

/// A real exFAT disk as the root. It is served through FUSE, as Docker Desktop's mounts are.
struct Exfat(Scratch);

impl Exfat {
    fn mount() -> Self {
        let scratch = Scratch::new();
        let script =
            "truncate -s 64M ../image; mkfs.exfat ../image; disk=$(losetup -f --show ../image)
            rmdir .git; mount.exfat-fuse $disk $PWD; losetup -d $disk; mkdir $PWD/.git";
        Ran::of(&mut scratch.program("sh", &["-ec", script]), b"").exits(0);
        Self(scratch)
    }
}

impl Drop for Exfat {
    fn drop(&mut self) {
        _ = std::process::Command::new("umount").arg("-l").arg(&self.0.root).status();
    }
}

#[test]
#[ignore = "needs root, exfat-fuse and exfatprogs"]
fn on_exfat_all_spellings_are_one_file() {
    let Exfat(scratch) = &Exfat::mount();
    scratch.write("Docs/Plan.md", "one\n");
    scratch.run("claim docs/PLAN.md New/Äpfel.md --agent ada").exits(0).says("Docs/Plan.md");
    for spelling in ["DOCS/plan.md", "new/äpfel.MD"] {
        scratch.run(&format!("edit {spelling} --append x --agent bo")).says("other_holder");
        scratch.run(&format!("edit {spelling} --append two --agent ada")).exits(0);
    }
    assert_eq!(scratch.text("Docs/Plan.md"), "one\ntwo\n");
    scratch.run("history NEW").exits(0).says("New/Äpfel.md");

    scratch.write("writefence.toml", "auto_claim = [\"docs/*.TXT\"]\n");
    scratch.session(Host::Claude).write("Docs/Notes.txt", "one\n").ok();
    scratch.run("edit docs/notes.txt --append two --agent bo").says("other_holder");
}

#[test]
#[ignore = "needs root, exfat-fuse and exfatprogs"]
fn on_exfat_one_machine_writes_at_a_time_and_loses_nothing() {
    let Exfat(scratch) = &Exfat::mount();
    at_once(&["ada", "bo", "cy", "di"], |_, name| {
        (0..10)
            .for_each(|it| _ = scratch.run(&format!("edit log.md --append {name}{it}")).exits(0));
    });
    assert_eq!(scratch.text("log.md").lines().count(), 40);
    scratch.run("doctor").exits(0);
    let elsewhere = "echo other > ../boot; mount --bind ../boot /proc/sys/kernel/random/boot_id
        $0 edit log.md --append far";
    scratch.with_own_mounts(elsewhere).exits(1).says("another machine");
    Ran::of(&mut scratch.program("touch", &["-d", "-5 min", ".writefence/state/machine"]), b"")
        .exits(0);
    scratch.with_own_mounts(elsewhere).exits(0);
}

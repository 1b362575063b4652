//! A git commit of one agent's lines alone.

use super::*;

#[test]
fn the_files_and_what_others_have_staged_stay() {
    let (scratch, ada, bo) = two_changes();
    bo.edit("b.txt", "two", "TWO").ok();
    scratch.git("add b.txt").exits(0);
    ada.shell("writefence changes commit -m 'Mend one'").silent().prints("committed");
    assert_eq!(
        (scratch.in_git("HEAD:a.txt"), scratch.text("a.txt")),
        (with("one"), with("one four"))
    );
    assert_eq!(scratch.git_status(), " M a.txt\nM  b.txt\n");
    assert_eq!(scratch.git("log -1 --format=%an:%B").out, "Pat:Mend one\n\n");
    scratch.commit(&ada).exits(3).says(&bo.name);
    scratch.commit(&bo).exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn lines_that_another_has_staged_in_the_same_file_stay_staged() {
    let scratch = repository();
    let [ada, bo] = agents(&scratch);
    bo.edit("a.txt", "four", "FOUR").ok();
    scratch.git("add a.txt").exits(0);
    bo.edit("a.txt", "six", "SIX").ok();
    ada.edit("a.txt", "one", "ONE").ok();
    scratch.commit(&ada).exits(0);
    assert_eq!(
        [scratch.in_git("HEAD:a.txt"), scratch.in_git(":a.txt")],
        [with("one"), with("one four")]
    );
}

#[test]
fn work_that_builds_on_anothers_comes_second() {
    let (scratch, ada, bo) = two_changes();
    bo.edit("a.txt", "ONE", "ONE!").ok();
    scratch.commit(&bo).exits(3).says("entangled").says(&format!("a.txt ({})", ada.name));
    scratch.run(&format!("changes diff --by {}", bo.name)).exits(0).says("-ONE\n+ONE!");
    scratch.commit(&ada).exits(0).says("changed since by");
    assert_eq!(scratch.in_git("HEAD:a.txt"), with("one"));
    scratch.commit(&bo).exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn new_deleted_renamed_executable_and_binary_files_are_committed() {
    let (scratch, ada, bo) = two_changes();
    bo.shell(r"mkdir d && mv a.txt d/c.txt && rm b.txt && printf '\0' > bin && chmod +x bin").ok();
    scratch.commit(&bo).exits(0);
    assert_eq!(
        scratch.git("ls-tree -r --format=%(objectmode):%(path) HEAD").out,
        "100755:bin\n100644:d/c.txt\n"
    );
    assert_eq!(
        (scratch.in_git("HEAD:d/c.txt"), scratch.git_status()),
        (with("four"), " M d/c.txt\n".into())
    );
    scratch.commit(&ada).exits(0);
    assert_eq!(scratch.git_status(), "");
}

#[test]
fn a_first_commit_and_an_edit_in_the_same_command_work() {
    let scratch = Scratch::with("draft.txt", "a person's\n");
    for line in ["init -q", "config user.name Pat", "config user.email pat@example.com"] {
        scratch.git(line).exits(0);
    }
    let [ada] = agents(&scratch);
    ada.shell("echo new > new.txt && writefence changes commit -m first").ok();
    assert_eq!(
        (scratch.in_git("HEAD:new.txt"), scratch.git_status()),
        ("new\n".into(), "?? draft.txt\n".into())
    );
}

#[test]
fn the_users_hooks_run_and_may_refuse() {
    let (scratch, ada, _) = two_changes();
    for hook in ["pre-commit", "commit-msg"] {
        scratch.git_hook(hook, "echo not today >&2; exit 1");
        scratch.commit(&ada).exits(3).says("git_refused").says("not today");
        assert_eq!(scratch.git_status(), " M a.txt\n");
        std::fs::remove_file(scratch.path(&format!(".git/hooks/{hook}"))).unwrap();
    }
    scratch.git_hook("pre-commit", "git add a.txt");
    scratch.commit(&ada).exits(3).says("hook added others' work");
    scratch
        .git_hook("pre-commit", "git diff --cached > ../seen; echo 2 > version; git add version");
    scratch.git_hook("commit-msg", "echo Checked >> \"$1\"");
    scratch.commit(&ada).exits(0);
    assert!(scratch.text("../seen").contains("+ONE") && !scratch.text("../seen").contains("FOUR"));
    assert_eq!(
        (scratch.in_git("HEAD:version"), scratch.git_status()),
        ("2\n".into(), " M a.txt\n".into())
    );
    scratch.git("log -1").says("Checked");
}

#[test]
fn the_commit_is_signed() {
    let (scratch, ada, _) = two_changes();
    let signature = "echo '[GNUPG:] SIG_CREATED ' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'";
    scratch.git_hook("signer", &format!("cat >/dev/null; echo >&2; {signature}"));
    scratch.git("config commit.gpgSign true").exits(0);
    scratch.git("config gpg.program .git/hooks/signer").exits(0);
    scratch.commit(&ada).exits(0);
    scratch.git("cat-file commit HEAD").says("gpgsig");
}

#[test]
fn filters_and_line_ends_apply() {
    for (attribute, smudges) in [("text", false), ("filter=loud", false), ("filter=loud", true)] {
        let scratch = repository();
        scratch.write(".git/info/attributes", format!("c.txt {attribute}\n"));
        scratch.git_hook("up", "tr a-z A-Z");
        scratch.git_hook("down", "tr A-Z a-z");
        scratch.git("config filter.loud.clean .git/hooks/up").exits(0);
        smudges.then(|| scratch.git("config filter.loud.smudge .git/hooks/down").exits(0));
        let is_crlf = attribute == "text";
        scratch.write_old("c.txt", if is_crlf { CODE.replace('\n', "\r\n") } else { CODE.into() });
        scratch.commit_all();
        let [ada, bo] = agents(&scratch);
        // No hook can foresee which file the second form changes.
        let is_foreseen = !is_crlf && !smudges;
        ada.shell(if is_foreseen {
            "sed -i s/one/first/ c.txt"
        } else {
            "ls c.* | xargs sed -i s/one/first/"
        })
        .ok();
        bo.shell("sed -i s/six/last/ c.txt").ok();
        assert_eq!(scratch.changes().len(), 2, "{attribute}");
        scratch.commit(&bo).exits(0);
        let expected = CODE.replace("six", "last");
        assert_eq!(
            scratch.in_git("HEAD:c.txt"),
            if is_crlf { expected } else { expected.to_uppercase() }
        );
        // Without a way back from git's text, nothing shows whose the rest is.
        is_foreseen.then(|| scratch.run("changes commit -m guess --by outside").exits(3));
        let more = if is_foreseen { "--by outside --by claude" } else { "" };
        let more = more.replace("claude", &bo.name);
        scratch.run(&format!("changes commit -m rest --by {} {more}", ada.name)).exits(0);
        assert_eq!(scratch.git_status(), "", "{attribute}");
    }
}

#[test]
fn agents_that_commit_at_once_all_succeed() {
    let scratch = repository();
    let all: [Named; 3] = agents(&scratch);
    for (agent, word) in all.iter().zip(["one", "two", "six"]) {
        agent.edit("a.txt", word, &word.to_uppercase()).ok();
    }
    std::thread::scope(|scope| {
        all.iter().for_each(|agent| _ = scope.spawn(|| scratch.commit(agent).exits(0)))
    });
    assert_eq!(
        (scratch.git("rev-list --count HEAD").out, scratch.git_status()),
        ("4\n".into(), "".into())
    );
}

#[test]
fn a_commit_that_comes_between_is_not_reverted() {
    let (scratch, ada, _) = two_changes();
    scratch.write("b.txt", with("two"));
    scratch.git_hook("pre-commit", "rm \"$0\"; env -u GIT_INDEX_FILE git commit -qm between b.txt");
    scratch.commit(&ada).exits(0);
    assert_eq!(
        [scratch.in_git("HEAD:a.txt"), scratch.in_git("HEAD:b.txt")],
        [with("one"), with("two")]
    );
    assert_eq!(scratch.git_status(), " M a.txt\n");
}

#[test]
fn it_does_not_conclude_a_merge() {
    let (scratch, ada, _) = two_changes();
    scratch.write(".git/MERGE_HEAD", scratch.git("rev-parse HEAD").out);
    scratch.commit(&ada).exits(3).says("midst of a merge");
}

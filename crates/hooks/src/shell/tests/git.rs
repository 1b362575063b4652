use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::{TempDir, Write, bash, check_in, effects, files, folder};

/// `a` and `d/a` are changed, `b` and `added` are staged, and each `new` is untracked.
fn repository() -> TempDir {
    let folder = folder();
    let setup = "git init -q; echo '*.log' > .gitignore; git add .
        git -c user.name=t -c user.email=t@example.com commit -qm first; git branch other
        echo 1 | tee -a a b d/a added; git add b added
        mkdir n; echo 1 | tee new d/new n/new n/x.log top.log; touch -t 200001010000 f";
    bash(setup, folder.path());
    folder
}

#[test]
fn the_files_that_lose_changes_are_those_foretold() {
    for command in [
        "git checkout -- a b f",
        "git checkout .",
        "git checkout a",
        "git checkout HEAD -- .",
        "git checkout other b",
        "git checkout -f",
        "git -C d restore .",
        "git restore -SW a b",
        "cd d && git reset --hard",
        "git switch --discard-changes other",
        "git stash",
        "cd d; git stash -u",
        "git stash push -m note -- d",
        "git stash --keep-index",
        "git clean -f",
        "git clean -fx",
        "git clean -fd -e n",
        "git clean -fdx",
        "git clean -fdX",
        "git clean -fX -e new",
        "git stash -a",
        "git -C d clean -f",
        "git add new a && git clean -fdx",
        "git add a; git checkout .",
        "git -c user.name=t -c user.email=t@example.com commit -qm x && git reset --hard",
        "git -c user.name=t -c user.email=t@example.com commit -qam x && git clean -fd",
    ] {
        let folder = repository();
        let before = files(folder.path());
        let effects = effects(command, folder.path());
        bash(command, folder.path());
        let after = files(folder.path());
        let changed = before.keys().filter(|path| before.get(*path) != after.get(*path));
        let is_foretold =
            |file: &&PathBuf| effects.writes.iter().any(|(it, _)| file.starts_with(it));
        let foretold: BTreeSet<_> = before.keys().filter(is_foretold).collect();
        assert_eq!(foretold, changed.collect(), "{command}");
        assert!(effects.opaque && !foretold.is_empty(), "{command}");
        assert!(effects.writes.iter().all(|(_, write)| matches!(write, Write::Discard(_))));
    }
}

#[test]
fn other_commands_discard_nothing() {
    let table = [
        ("git status; git --no-pager diff a; git add .; git stash list", ""),
        ("git restore --staged b; git reset b; git clean -fn; git stash --help", ""),
        ("git checkout other; git checkout -b a; git stash pop; git clean", "opaque"),
        ("git checkout -- $x; git checkout $x; git restore -p a", "opaque"),
        ("git checkout -- --output=f; GIT_DIR=x git reset --hard", "opaque"),
        ("git commit -am x && git reset --hard", "opaque"),
        ("git add -A; git checkout .; git clean -f", "opaque"),
    ];
    check_in(repository().path(), &table);
}

#[test]
fn asking_leaves_the_index_alone() {
    let folder = repository();
    let index = || fs::read(folder.path().join(".git/index")).unwrap();
    let before = index();
    effects("git stash -u; git checkout .", folder.path());
    assert_eq!(before, index());
}

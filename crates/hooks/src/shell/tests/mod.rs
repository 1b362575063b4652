//! Effects are compared in a short form: `f="text"`, `f=copy(a)`, `read(f,1..5)`, `opaque`.

mod against_bash;
mod git;
mod limits;
mod tables;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::effects;
use crate::effects::{Effects, Lines, Write};

fn put(root: &Path, name: &str, text: &str) {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a", "b", "f", "x.md", "y.md", ".z.md", "d/a", "d/g", "e/a"] {
        put(folder.path(), name, &format!("two of {name}\none\n"));
    }
    put(folder.path(), "run.sh", "#!/bin/sh\n");
    folder
}

/// Every file under `root`, except those of git.
fn files(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for path in root.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if !path.is_dir() {
            found.insert(path.clone(), fs::read_to_string(path).unwrap());
        } else if !path.ends_with(".git") {
            found.extend(files(&path));
        }
    }
    found
}

fn bash(command: &str, cwd: &Path) {
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", command]).current_dir(cwd).env_clear().env("HOME", cwd);
    bash.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
}

fn describe(effects: &Effects, root: &Path) -> String {
    let name = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let writes = effects.writes.iter().map(|(path, write)| {
        let how = match write {
            Write::Text(text) => format!("{text:?}"),
            Write::CopyOf(source) => format!("copy({})", name(source)),
            Write::MoveTo(target) => format!("move({})", name(target)),
            Write::Edits(_) => "edit".into(),
            Write::Discard(_) => "discard".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        format!("{}={how}", name(path))
    });
    let reads = effects.reads.iter().map(|(path, lines)| match lines {
        _ if *lines == Lines::ALL => format!("read({})", name(path)),
        Lines::Range(range) => {
            let end = range.end().to_string().replace(&usize::MAX.to_string(), "");
            format!("read({},{}..{end})", name(path), range.start())
        }
        Lines::Last(count) => format!("read({},-{count})", name(path)),
        Lines::Unknown => format!("read({},?)", name(path)),
    });
    let mut words: Vec<_> = writes.chain(reads).collect();
    words.extend(effects.scripts.iter().map(|path| format!("script({})", name(path))));
    words.extend(effects.own_commands.iter().map(|args| format!("own({})", args.join(","))));
    words.extend(effects.opaque.then(|| "opaque".into()));
    words.extend(effects.background.then(|| "background".into()));
    words.join(" ")
}

fn check_in(root: &Path, table: &[(&str, &str)]) {
    let wrong = table.iter().filter_map(|(command, expected)| {
        let found = describe(&effects(command, root), root);
        (found != *expected).then(|| format!("{command:?}\n  gave {found}\n  want {expected}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

fn check(table: &[(&str, &str)]) {
    check_in(folder().path(), table);
}

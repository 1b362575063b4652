//! Conflicts that are told at the edit: of lines across worktrees, and of definitions.

mod definitions;
mod lines;

use crate::support::*;

fn repository(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(path, text)| scratch.write_old(path, text));
    scratch.git("init -q -b main").exits(0);
    scratch.commit_all();
    scratch
}

fn worktree(main: &Scratch, name: &str) -> Scratch {
    main.git(&format!("worktree add -q ../{name}")).exits(0);
    main.at(name)
}

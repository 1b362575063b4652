//! Several checkouts of one workspace, as linked git worktrees.

mod broken_git;
mod claims;
mod git;
mod hooks;
mod races;
mod sharing;
mod stores;

use crate::support::*;

const SETTINGS: &str = "shared = [\"plan.md\", \"memory/**\"]\n";
const PLAN: &str = "alpha\nbeta\ngamma\ndelta\n";
const LONGER: &str = "alpha\nbeta\ngamma\ndelta\nepsilon\n";

fn repository() -> Scratch {
    let main = Scratch::with("writefence.toml", SETTINGS);
    main.write_old("plan.md", PLAN);
    main.write_old("src/own.txt", "own\n");
    main.commit_all();
    main
}

fn worktree(main: &Scratch, name: &str) -> Scratch {
    main.git(&format!("worktree add -q ../{name}")).exits(0);
    main.at(name)
}

/// Both have seen the plan.
fn two_checkouts() -> [Scratch; 2] {
    let main = repository();
    let checkouts = [main.clone(), worktree(&main, "side")];
    checkouts.iter().for_each(|checkout| _ = checkout.run("read plan.md").exits(0));
    checkouts
}

fn add_line(checkout: &Scratch) {
    checkout.run("edit plan.md --append epsilon --agent bo").exits(0);
}

/// What a call in this checkout reads, which must then be on its disk too.
#[track_caller]
fn plan_in(checkout: &Scratch) -> String {
    let read = checkout.run("read plan.md --raw").exits(0).out;
    assert_eq!(read, checkout.text("plan.md"));
    read
}

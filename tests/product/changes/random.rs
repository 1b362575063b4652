//! Random edits by several agents and a person, through real hooks. `SEEDS` says how many runs.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const PATHS: [&str; 3] = ["a.txt", "b.txt", "new.txt"];
const EDITS: usize = 10;

type Tree = BTreeMap<&'static str, String>;

fn tree(scratch: &Scratch) -> Tree {
    PATHS.into_iter().filter(|it| scratch.has(it)).map(|it| (it, scratch.text(it))).collect()
}

/// A line of an author's starts with the name. Blank lines and brackets are there to mislead.
fn lines_of(tree: &Tree, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<&str> {
    let lines = tree.values().flat_map(|text| text.lines());
    lines.filter(|line| line.split_once(':').is_some_and(|(author, _)| is_wanted(author))).collect()
}

fn edited(text: &str, author: &str, random: &mut Rng) -> String {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    let at = random.usize(..=lines.len());
    let end = lines.len().min(at + random.choice([0, 0, 0, 1, 1, 2]).unwrap());
    let own = |random: &mut Rng| format!("{author}:{}", random.u32(..));
    let new = match random.u8(..6) {
        0 if end > at => vec![],
        1 => vec![own(random), "}".into(), "".into()],
        2 => vec!["".into(), own(random), own(random)],
        _ => vec![own(random)],
    };
    lines.splice(at..end, new);
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn run(seed: u64) {
    let (scratch, random) = (repository(), &mut Rng::with_seed(seed));
    let all: [Named; 3] = agents(&scratch);
    let names: Vec<&str> = all.iter().map(|it| &*it.name).chain(["outside"]).collect();
    for _ in 0..EDITS {
        let (path, author) = (random.choice(PATHS).unwrap(), random.usize(..names.len()));
        let old = tree(&scratch).remove(path);
        let text = edited(old.as_deref().unwrap_or_default(), names[author], random);
        match all.get(author) {
            Some(agent) => {
                old.inspect(|_| _ = agent.read(path));
                // Undoing another's change on purpose takes a small edit.
                agent.write(path, &text);
            }
            None => scratch.write(path, text),
        }
    }
    let before = tree(&scratch);
    for name in &names {
        let undone = scratch.run(&format!("changes undo --json --by {name}"));
        if undone.status != Some(0) {
            let reason = undone.exits(3).json()["reason"].clone();
            assert!(
                reason == "entangled" || lines_of(&before, |it| it == *name).is_empty(),
                "seed {seed}"
            );
            assert_eq!(tree(&scratch), before, "seed {seed}");
            continue;
        }
        let after = tree(&scratch);
        assert!(lines_of(&after, |it| it == *name).is_empty(), "seed {seed}: {name} {after:#?}");
        assert!(
            lines_of(&before, |it| it != *name).is_subset(&lines_of(&after, |_| true)),
            "seed {seed}"
        );
        scratch.redo(&undone).exits(0);
        assert_eq!(tree(&scratch), before, "seed {seed}");
    }
    commit_in_turn(&scratch, seed);
    assert_eq!((scratch.git_status(), tree(&scratch)), (String::new(), before), "seed {seed}");
}

/// Authors that build on each other go together.
fn commit_in_turn(scratch: &Scratch, seed: u64) {
    let mut left: BTreeSet<String> =
        scratch.changes().iter().map(|it| it["agent"].as_str().unwrap().into()).collect();
    while !left.is_empty() {
        let commits = |names: &[&String]| {
            let by: String = names.iter().map(|it| format!(" --by {it}")).collect();
            let ran = scratch.run(&format!("changes commit -m work{by}"));
            assert!(
                ran.status == Some(0) || ran.err.starts_with("entangled"),
                "seed {seed}: {ran:?}"
            );
            ran.status == Some(0)
        };
        let Some(name) = left.iter().find(|name| commits(&[name])).cloned() else {
            return assert!(commits(&Vec::from_iter(&left)), "seed {seed}");
        };
        let patch = scratch.in_git("HEAD");
        let mut added = patch.lines().filter_map(|line| line.strip_prefix('+')?.split_once(':'));
        assert!(added.all(|(author, _)| author == name), "seed {seed}: {name} {patch}");
        left.remove(&name);
    }
}

#[test]
fn undos_spare_others_and_can_be_undone_and_all_commits_leave_the_tree_clean() {
    let seeds = std::env::var("SEEDS").map_or(6, |it| it.parse().unwrap());
    std::thread::scope(|scope| {
        (0..2).for_each(|first| _ = scope.spawn(move || (first..seeds).step_by(2).for_each(run)))
    });
}

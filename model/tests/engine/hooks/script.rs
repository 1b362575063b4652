//! Who does what in a run, and how it overlaps with the others.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub const PATHS: [&str; 2] = ["a.md", "b.py"];
pub const AGENTS: [Who; 4] = ['A', 'B', 'C', 'D'];
pub const PERSON: Who = 'P';
/// An agent without hooks, which edits through the library.
pub const LIBRARY: Who = 'L';
pub const MACHINE: Who = 'M';
const STEPS: usize = 20;

pub type Who = char;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Read,
    Cat,
    Edit,
    Remove,
    Write,
    HereDocument,
    Append,
    Sed,
    /// It writes out the agent's copy and one more line.
    ScriptFromCopy {
        is_named: bool,
    },
    /// It reads the file when it starts, and writes that and one more line when it ends.
    ScriptFromStart {
        is_named: bool,
    },
    /// It takes long and writes nothing.
    Test,
    Format,
    Checkout,
    Stash,
    Pop,
    /// A stash, a test and a pop in one command.
    StashAround,
    Commit,
    Prompt,

    Add,
    Delete,
    Move,
    /// A change of layout alone, which is still the person's work.
    Indent,
    /// An editor opens the file, and later saves it with one more line.
    StaleSave,

    /// A read, and later an edit from that view.
    Merge,

    DropNote,
    WipeNotes,
    GitFails,
    GitIsSlow,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub who: Who,
    pub op: Op,
    pub file: usize,
    /// The steps of others between the first hook and the effect, and from there to the second.
    pub waits: [usize; 2],
    /// Settles all that is left to choose.
    pub pick: usize,
}

const AGENT_OPS: [(Op, usize); 20] = [
    (Op::Read, 8),
    (Op::Cat, 3),
    (Op::Edit, 12),
    (Op::Remove, 3),
    (Op::Write, 14),
    (Op::HereDocument, 6),
    (Op::Append, 5),
    (Op::Sed, 5),
    (Op::ScriptFromCopy { is_named: true }, 2),
    (Op::ScriptFromCopy { is_named: false }, 2),
    (Op::ScriptFromStart { is_named: true }, 3),
    (Op::ScriptFromStart { is_named: false }, 2),
    (Op::Test, 8),
    (Op::Format, 3),
    (Op::Checkout, 3),
    (Op::Stash, 1),
    (Op::Pop, 1),
    (Op::StashAround, 1),
    (Op::Commit, 3),
    (Op::Prompt, 5),
];
const PERSON_OPS: [(Op, usize); 5] =
    [(Op::Add, 6), (Op::Delete, 1), (Op::Move, 1), (Op::Indent, 2), (Op::StaleSave, 2)];
const FAULTS: [(Op, usize); 4] =
    [(Op::DropNote, 3), (Op::WipeNotes, 1), (Op::GitFails, 3), (Op::GitIsSlow, 1)];

fn weighted(chance: &mut TestRng, ops: &[(Op, usize)]) -> Op {
    let mut all = ops.iter().flat_map(|(op, weight)| std::iter::repeat_n(*op, *weight));
    all.nth(chance.random_range(0..all.clone().count())).unwrap()
}

/// Every fifth seed has one agent alone, and every third has faults.
pub fn of_seed(seed: u64) -> Vec<Step> {
    let chance = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
    let agents = if seed.is_multiple_of(5) { 1 } else { chance.random_range(2..=AGENTS.len()) };
    let files = chance.random_range(1..=PATHS.len());
    let step = |_| {
        let (who, op) = match chance.random_range(0..100) {
            0..12 if seed.is_multiple_of(3) => (MACHINE, weighted(chance, &FAULTS)),
            12..30 if agents > 1 => (PERSON, weighted(chance, &PERSON_OPS)),
            30..34 if agents > 1 => (LIBRARY, Op::Merge),
            _ => (AGENTS[chance.random_range(0..agents)], weighted(chance, &AGENT_OPS)),
        };
        let before = match op {
            Op::Test | Op::StaleSave | Op::Merge => chance.random_range(1..=5),
            Op::ScriptFromStart { .. } | Op::StashAround => chance.random_range(0..=3),
            _ => usize::from(chance.random_ratio(1, 7)),
        };
        let waits = [before, usize::from(chance.random_ratio(1, 7))];
        Step {
            who,
            op,
            file: chance.random_range(0..files),
            waits,
            pick: chance.random_range(0..840),
        }
    };
    (0..STEPS).map(step).collect()
}

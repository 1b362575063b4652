//! The wording of conflicts between worktrees.

use conflicts::api::{Conflict, Hunk};
use engine::quoting::{clipped, escaped, sentence};

const HUNKS_SHOWN: usize = 5;
/// Of each side of a hunk.
const LINES_SHOWN: usize = 6;
const LINE_CHARS: usize = 160;

pub fn list(all: &[Conflict]) -> Vec<String> {
    let mut lines = Vec::from_iter(all.is_empty().then(|| "No conflicts.".into()));
    for Conflict { path, sides, hunks, .. } in all {
        lines.push(sentence(&format!(
            "{path}: < {} against > {}",
            sides[0].name(),
            sides[1].name()
        )));
        let gone = sides.iter().filter(|it| !it.exists);
        lines.extend(gone.map(|it| sentence(&format!("  not there for {}", it.name()))));
        lines.extend(hunks.iter().take(HUNKS_SHOWN).flat_map(hunk));
        lines.extend(
            hunks.len().checked_sub(HUNKS_SHOWN + 1).map(|it| format!("  and {} more", it + 1)),
        );
    }
    lines
}

fn hunk(Hunk { line, sides, .. }: &Hunk) -> Vec<String> {
    let mut lines = vec![format!("  near line {line}")];
    for (sign, text) in ["<", ">"].into_iter().zip(sides) {
        let shown =
            text.lines().take(LINES_SHOWN).chain(text.lines().nth(LINES_SHOWN).map(|_| "…"));
        lines.extend(
            shown.map(|it| format!("  {sign} {}", escaped(&clipped(it, LINE_CHARS), &['\t']))),
        );
    }
    lines
}

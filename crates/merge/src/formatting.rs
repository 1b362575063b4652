//! Changes of layout that alter what a program does, and so are no formatter's.

use std::cmp::Ordering;
use std::collections::HashMap;

use crate::text::is_same_but_for_layout;

const INDENTED: [&str; 7] = [".py", ".pyi", ".yaml", ".yml", ".mk", "Makefile", ".nim"];
const QUOTED: [&str; 7] = [".sh", ".bash", ".zsh", ".mk", "Makefile", ".yaml", ".yml"];

/// Whether the texts differ in layout alone, with the same nesting and quoting where that counts.
pub fn is_mere_formatting(path: &str, old: &str, new: &str) -> bool {
    let is_among = |endings: &[&str]| endings.iter().any(|it| path.ends_with(it));
    let quotes = |text: &str| text.matches(['"', '\'']).count();
    let is_requoted = (is_among(&QUOTED) || old.starts_with("#!")) && quotes(old) != quotes(new);
    is_same_but_for_layout(old, new)
        && !is_requoted
        && !(is_among(&INDENTED) && is_renested(old, new))
}

/// Whether two neighbours in both texts are indented differently towards each other.
fn is_renested(old: &str, new: &str) -> bool {
    let (old, new) = (steps(old), steps(new));
    old.iter().any(|(pair, steps)| new.get(pair).is_some_and(|it| it != steps))
}

fn steps(text: &str) -> HashMap<(&str, &str), Vec<Ordering>> {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut steps: HashMap<_, Vec<_>> = HashMap::new();
    for pair in lines.windows(2) {
        let step = indent(pair[0]).cmp(&indent(pair[1]));
        steps.entry((pair[0].trim(), pair[1].trim())).or_default().push(step);
    }
    steps
}

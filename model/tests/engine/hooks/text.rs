//! Texts whose every line is a unique tag. A person may indent it, and a formatter adds a `;`.

use std::collections::BTreeSet;

use super::script::{PATHS, Who};

pub type Texts = [String; PATHS.len()];

/// The letters keep one tag from reading as a rewording of another.
pub fn new_tag(who: Who, number: usize) -> String {
    let hash = blake3::hash(&number.to_le_bytes());
    let letters = hash.as_bytes()[..5].iter().map(|byte| char::from(b'a' + byte % 26));
    format!("{who}{number}{}", letters.collect::<String>())
}

pub fn tag(line: &str) -> &str {
    line.trim_matches([' ', ';'])
}

/// Each tag, and each indented one once more with its indentation.
pub fn work(text: &str) -> BTreeSet<&str> {
    text.lines().flat_map(|line| [tag(line), line.trim_end_matches(';')]).collect()
}

pub fn is_indentation(work: &str) -> bool {
    work.starts_with(' ')
}

pub fn picked(text: &str, pick: usize) -> Option<&str> {
    text.lines().nth(pick.checked_rem(text.lines().count())?)
}

/// It keeps the end of the text as it is.
pub fn changed(text: &str, change: impl FnOnce(&mut Vec<String>)) -> String {
    let mut lines = text.lines().map(String::from).collect();
    change(&mut lines);
    ended_if(text.is_empty() || text.ends_with('\n'), &lines.join("\n"))
}

pub fn ended_if(is_ended: bool, text: &str) -> String {
    let text = text.trim_end_matches('\n');
    format!("{text}{}", if is_ended && !text.is_empty() { "\n" } else { "" })
}

pub fn position(lines: &[String], line: &str) -> Option<usize> {
    lines.iter().position(|it| tag(it) == tag(line))
}

/// Without `anchor` in it, the text stays as it is.
pub fn with_after(text: &str, anchor: &str, new: &str) -> String {
    changed(text, |lines| {
        position(lines, anchor).into_iter().for_each(|at| lines.insert(at + 1, new.into()))
    })
}

pub fn with_at(text: &str, pick: usize, new: &str) -> String {
    changed(text, |lines| lines.insert(pick % (lines.len() + 1), new.into()))
}

pub fn with_last(text: &str, new: &str) -> String {
    format!("{}{new}\n", ended_if(true, text))
}

pub fn without(text: &str, line: &str) -> String {
    changed(text, |lines| lines.retain(|it| tag(it) != tag(line)))
}

pub fn indented(text: &str, line: &str) -> String {
    changed(text, |lines| {
        let plain = lines.iter_mut().filter(|it| *it == line && !is_indentation(it));
        plain.for_each(|it| it.insert_str(0, "  "))
    })
}

pub fn formatted(text: &str) -> String {
    text.lines().map(|line| format!("{};\n", line.trim_end_matches(';'))).collect()
}

/// Applies a diff as a reader would: by its lines, and by its numbers only for want of those.
pub fn patched(text: &str, diff: &str) -> String {
    changed(if diff.starts_with("@@ -0,0") { "" } else { text }, |lines| {
        let (mut at, mut placed) = (0, BTreeSet::new());
        for (sign, line) in diff.lines().map(|line| line.split_at(1)) {
            match (sign, position(lines, line)) {
                ("@", _) => {
                    let start = line.split(['+', ',']).nth(2).unwrap().parse::<usize>().unwrap();
                    at = start.saturating_sub(1);
                }
                (" ", Some(found)) => at = found + 1,
                ("-", Some(found)) if !placed.contains(tag(line)) => {
                    (_, at) = (lines.remove(found), found)
                }
                ("-", _) => {}
                (_, found) => {
                    found.inspect(|it| (_, at) = (lines.remove(*it), at - usize::from(*it < at)));
                    at = at.min(lines.len()) + 1;
                    lines.insert(at - 1, line.into());
                }
            }
            placed.extend(matches!(sign, " " | "+").then(|| tag(line)));
        }
    })
}

/// On one line, for a story. `$` marks a missing line end.
pub fn shown(text: &str) -> String {
    let end = if text.ends_with('\n') { "" } else { "$" };
    format!("[{}{end}]", text.lines().collect::<Vec<_>>().join("|"))
}

//! Codex's `apply_patch` format, as far as it says what happens to which file.

use std::path::{Path, PathBuf};

use crate::effects::Write;

pub fn writes(patch: &str, cwd: &Path) -> Vec<(PathBuf, Write)> {
    let mut writes: Vec<(PathBuf, Write)> = Vec::new();
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        let named = |line: &str, header: &str| {
            line.trim().strip_prefix(header).map(|it| cwd.join(it.trim()))
        };
        let moved = lines.next_if(|next| named(next, "*** Move to: ").is_some());
        let is_body =
            |line: &&str| !line.starts_with("*** ") || line.trim_end() == "*** End of File";
        let mut body = || std::iter::from_fn(|| lines.next_if(is_body)).collect::<Vec<&str>>();
        let (path, write) = if let Some(path) = named(line, "*** Add File: ") {
            let added = body().into_iter().filter_map(|line| line.strip_prefix('+'));
            (path, Write::Text(added.flat_map(|line| [line, "\n"]).collect()))
        } else if let Some(path) = named(line, "*** Delete File: ") {
            (path, Write::Delete)
        } else if let Some(path) = named(line, "*** Update File: ") {
            let hunks = hunks(&body());
            match moved.and_then(|line| named(line, "*** Move to: ")).filter(|to| *to != path) {
                Some(to) => {
                    writes.push((to.clone(), Write::CopyOf(path.clone())));
                    (path, Write::MoveTo(to))
                }
                None => (path, Write::Edits(hunks)),
            }
        } else {
            continue;
        };
        match (writes.iter_mut().find(|(earlier, _)| *earlier == path), write) {
            (None, write) => writes.push((path, write)),
            (Some((_, Write::Edits(earlier))), Write::Edits(more)) => earlier.extend(more),
            (Some((_, earlier)), Write::Edits(_)) => *earlier = Write::Output,
            (Some((_, earlier)), write) => *earlier = write,
        }
    }
    writes
}

/// Whether `command` is one patch and nothing else. Codex applies that itself, with hooks of its own.
pub fn is_intercepted(command: &str) -> bool {
    let mut lines = command.trim().lines();
    let words: Vec<&str> = lines.next().unwrap_or_default().split(' ').collect();
    let (["apply_patch", heredoc] | ["cd", _, "&&", "apply_patch", heredoc]) = words[..] else {
        return false;
    };
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    let end = heredoc.strip_prefix("<<").map(|end| end.trim_matches(['\'', '"'])).filter(is_plain);
    (words.len() == 2 || is_plain(&words[1]))
        && lines.any(|line| Some(line) == end)
        && lines.next().is_none()
}

/// The old and the new text of each hunk that has an old one.
fn hunks(body: &[&str]) -> Vec<(String, String)> {
    let side = |hunk: &[&str], sign: char| -> String {
        let lines = hunk
            .iter()
            .filter_map(|line| line.strip_prefix([sign, ' ']).or(line.is_empty().then_some("")));
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    let hunks = body.split(|line| line.starts_with("@@"));
    hunks
        .map(|hunk| (side(hunk, '-'), side(hunk, '+')))
        .filter(|(old, _)| !old.is_empty())
        .collect()
}

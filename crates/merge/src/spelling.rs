//! Whether the text of a command accounts for a change.

use std::collections::HashSet;

use crate::likeness::{is_reworded, words};
use crate::text::{is_same_but_for_layout, lines};
use crate::{Dropped, hunks};

/// How many lines of each side are compared for a rewording.
const COMPARED_LINES: usize = 64;

fn words_typed(command: &str) -> HashSet<String> {
    // An escape such as `\n` glues a letter to the next word.
    let unescaped = command.replace("\\n", " ").replace("\\t", " ").replace("\\b", " ");
    words(command).chain(words(&unescaped)).map(Into::into).collect()
}

/// Whether each hunk between two LF texts adds or removes words, and only those of `command`.
pub fn spells_change(command: &str, old: &str, new: &str) -> bool {
    let spelled = words_typed(command);
    let (old, new) = (lines(old), lines(new));
    hunks::between(&old, &new).hunks.into_iter().all(|hunk| {
        let [old, new] = [&old[hunk.old], &new[hunk.new]]
            .map(|lines| lines.iter().flat_map(|line| words(line)).collect::<HashSet<&str>>());
        old != new && old.symmetric_difference(&new).all(|word| spelled.contains(*word))
    })
}

/// Whether `command` has each of these lines, of which at least one has a word.
pub fn spells_lines(command: &str, lines: &[&str]) -> bool {
    let is_apart = |at: usize, line: &str| {
        let (before, after) = (&command[..at], &command[at + line.len()..]);
        (before.ends_with("\\n") || !before.ends_with(char::is_alphanumeric))
            && !after.starts_with(char::is_alphanumeric)
    };
    let mut lines =
        lines.iter().map(|line| line.trim()).filter(|it| words(it).next().is_some()).peekable();
    lines.peek().is_some()
        && lines.all(|line| command.match_indices(line).any(|(at, _)| is_apart(at, line)))
}

/// Whether `command` has the lines that are gone, and not just their layout from before.
pub fn spells_dropped(command: &str, dropped: &Dropped<'_>) -> bool {
    let is_back = |line: &&str| {
        dropped.revived.iter().take(COMPARED_LINES).any(|it| is_same_but_for_layout(it, line))
    };
    let is_old_layout = (dropped.is_layout && !dropped.revived.is_empty())
        || dropped.gone.iter().take(COMPARED_LINES).any(is_back);
    spells_lines(command, &dropped.gone)
        && (!is_old_layout || dropped.gone.iter().all(|line| command.contains(line)))
}

/// Whether there are such lines, and `command` lacks most words of each.
pub fn lacks_lines(command: &str, lines: &[&str]) -> bool {
    let spelled = words_typed(command);
    let is_lacking = |line: &&str| {
        2 * words(line).filter(|word| spelled.contains(*word)).count() <= words(line).count()
    };
    !lines.is_empty() && lines.iter().all(is_lacking)
}

/// Whether the lines that took a change's place have every word that the change brought, or
/// `command` names those that they lack. The last word may have been typed on since.
pub fn carries_over(dropped: &Dropped<'_>, command: &str) -> bool {
    let [old, fresh] = [&dropped.replaced, &dropped.fresh]
        .map(|lines| lines.iter().flat_map(|line| words(line)).collect::<HashSet<&str>>());
    let spelled: HashSet<&str> = words(command).collect();
    let brought =
        dropped.gone.iter().flat_map(|line| words(line)).filter(|word| !old.contains(word));
    let brought: Vec<&str> = brought.collect();
    let is_kept = |word: &&str| fresh.contains(word);
    let is_typed_on = |word: &&str| {
        Some(word) == brought.last()
            && !word.contains(char::is_numeric)
            && fresh.iter().any(|it| it.starts_with(word))
    };
    brought.iter().any(|word| is_kept(word) || is_typed_on(word))
        && brought.iter().all(|word| {
            is_kept(word)
                || is_typed_on(word)
                || spelled.contains(word) && !spells_lines(command, &dropped.fresh)
        })
}

/// Whether each of the `gone` lines reads as an earlier form of one of the `fresh` ones.
pub fn are_reworded(gone: &[&str], fresh: &[&str]) -> bool {
    let together = fresh.iter().take(COMPARED_LINES).copied().collect::<Vec<_>>().join(" ");
    let lives_on = |line: &&str| {
        is_reworded(line, &together)
            || fresh.iter().take(COMPARED_LINES).any(|it| is_reworded(line, it))
    };
    let mut gone = gone.iter().filter(|line| words(line).next().is_some()).take(COMPARED_LINES);
    !fresh.is_empty() && gone.all(lives_on)
}

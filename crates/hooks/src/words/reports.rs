//! News for the model, beside a tool's output or a prompt.

use engine::explain::holder_in_words;
use engine::notices::Sides;
use engine::quoting::{clipped, sentence};
use protocol::Agent;

use super::{ANSWER_CHARS, PURPOSE_CHARS, authors, list, quoted_line, short};
use crate::handler::{Loss, Report};

/// How long a list may be at first. It is halved until the answer fits.
const LIST_CHARS: usize = 640;
const SHORTEST_LIST_CHARS: usize = 40;

pub fn reports(reports: &[Report], me: &Agent) -> Vec<String> {
    let mut list_chars = LIST_CHARS;
    loop {
        let lines = in_words(reports, me, list_chars);
        let length: usize = lines.iter().map(|line| line.chars().count() + 1).sum();
        if length + "writefence: ".len() <= ANSWER_CHARS || list_chars <= SHORTEST_LIST_CHARS {
            return lines;
        }
        list_chars /= 2;
    }
}

/// Losses that differ only in their file, each group with its files in words.
pub fn grouped<'a>(
    losses: impl Iterator<Item = &'a Loss>,
    list_chars: usize,
) -> Vec<(&'a Loss, String)> {
    let mut groups: Vec<(&Loss, Vec<String>)> = Vec::new();
    for loss in losses {
        let is_like = |it: &Loss| {
            (&it.by, &it.author, it.fate, &it.means)
                == (&loss.by, &loss.author, loss.fate, &loss.means)
        };
        match groups.iter_mut().find(|(first, _)| is_like(first)) {
            Some((_, paths)) => {
                paths.extend(Some(short(&loss.path)).filter(|it| !paths.contains(it)))
            }
            None => groups.push((loss, vec![short(&loss.path)])),
        }
    }
    groups.into_iter().map(|(first, paths)| (first, list(&paths, list_chars))).collect()
}

fn in_words(reports: &[Report], me: &Agent, list_chars: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (loss, files) in grouped(Report::losses(reports), list_chars) {
        let sides = Sides { by: &loss.by, author: &loss.author, reader: me };
        let what_now = sides.what_now(loss.fate, &loss.means, Some((&loss.path, loss.version)));
        lines.push(sentence(&format!("{} {what_now}", sides.what(&loss.means, &files))));
        let is_roomy = list_chars >= LIST_CHARS / 2;
        lines.extend(loss.lines.iter().filter(|_| is_roomy).map(|line| quoted_line("> ", line)));
    }
    let (mut changed, mut reformatted, mut claims) = (Vec::new(), Vec::new(), Vec::new());
    for report in reports {
        match report {
            Report::Lost(_) => {}
            Report::Git(news) => lines.push(super::git::news(news, list_chars)),
            Report::Notice(notice) => {
                lines.push(clipped(&sentence(&notice.detail), list_chars.max(200)).into())
            }
            Report::Changed { path, by, diff: Some(diff), .. } => {
                let heading = format!(
                    "{} was also changed by {} since you read it. Keep this:",
                    short(path),
                    authors(by)
                );
                lines.push(format!("{}\n{}", sentence(&heading), diff.trim_end()));
            }
            Report::Changed { path, by, diff: None, is_layout } => {
                let files = if *is_layout { &mut reformatted } else { &mut changed };
                files.push(format!("{} (by {})", short(path), authors(by)));
            }
            Report::KeptInWrite { path, command, diff, is_layout } => {
                let (path, command) =
                    (short(path), command.as_ref().map(|it| format!("while your `{it}` ran")));
                let when = command.unwrap_or("after your last write".into());
                lines.push(match diff.as_deref().filter(|_| !is_layout) {
                    Some(diff) => {
                        let heading = format!("Your text for {path} lacked what changed there {when}, so that was merged back in. Keep this:");
                        format!("{}\n{}", sentence(&heading), diff.trim_end())
                    }
                    None => sentence(&format!(
                        "Your text for {path} lacked {} {when}, so that was merged back in. Read it before you edit it.",
                        if *is_layout { "the layout that it got" } else { "what changed there" }
                    )),
                });
            }
            Report::Claimed(held) => {
                claims.push(format!(
                    "{} ({})",
                    short(&held.path),
                    holder_in_words(&held.holder, PURPOSE_CHARS.min(list_chars))
                ));
            }
        }
    }
    let lists = [
        ("Changed since you read them, so read them again before you rely on them", changed),
        ("Changed since you read them, in layout only", reformatted),
        ("Claimed by other agents, so leave them alone", claims),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    lines.extend(
        lists.map(|(what, items)| sentence(&format!("{what}: {}.", list(&items, list_chars)))),
    );
    lines
}

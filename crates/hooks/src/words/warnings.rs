//! What the user is told.

use std::path::PathBuf;

use engine::api::Refusal;
use engine::limits;
use engine::notices::Sides;
use engine::quoting::{sentence, shell_word};
use protocol::{Agent, Fate};

use super::reports::grouped;
use super::{list, short};
use crate::handler::{GitNews, Report, Told, Warning};

const LIST_CHARS: usize = 240;

/// The warnings, and the lost work whose author cannot be told otherwise.
pub fn for_user(told: &Told) -> Vec<String> {
    let losses = Report::losses(&told.reports).filter(|loss| loss.is_for_user);
    let losses = grouped(losses, LIST_CHARS).into_iter().map(|(loss, files)| {
        let what = Sides { by: &loss.by, author: &loss.author, reader: &Agent::OUTSIDE }
            .what(&loss.means, &files);
        let kept = match (loss.fate, &loss.means.kept_in) {
            (Fate::Gone, _) if loss.means.is_copied_aside => engine::notices::COPIED_ASIDE.into(),
            (Fate::Gone, _) => "Only its hash was kept.".into(),
            (_, Some(place)) => format!("It is in {place}."),
            _ => format!(
                "To see it: writefence read {} --version {}",
                shell_word(&loss.path),
                loss.version.0
            ),
        };
        format!("writefence: {what} {kept}")
    });
    let taken = told.reports.iter().filter_map(|report| match report {
        Report::Git(GitNews::TookAlong { commit, files }) => Some(format!(
            "writefence: Commit {commit} also has {}.",
            super::git::swept(files, LIST_CHARS)
        )),
        _ => None,
    });
    losses
        .chain(taken)
        .chain(told.warnings.iter().map(warning))
        .map(|line| sentence(&line))
        .collect()
}

fn paths(paths: &[PathBuf]) -> String {
    list(&paths.iter().map(|path| short(&path.to_string_lossy())).collect::<Vec<_>>(), LIST_CHARS)
}

fn warning(warning: &Warning) -> String {
    match warning {
        Warning::Unchecked { cause, copies } => unguarded(cause, copies),
        Warning::SetAside { path, copy } => format!(
            "{} is too large for the history. Its copy is {}; remove that to free the space.",
            super::short(path),
            copy.display()
        ),
        Warning::WithoutGit(fault) => format!(
            "writefence: {fault}, so it cannot tell what is committed. Until git answers, agents can delete \
             less, and in a large tree their commands are recorded only for files that were seen before."
        ),
        Warning::LeftOut(left_out) => format!(
            "writefence does not record what commands do to {}: it saves up to {} untracked files, with plain \
             names. Have git ignore what is no work of yours.",
            paths(left_out),
            limits::UNTRACKED_FILES
        ),
    }
}

/// For a host that shows the user nothing but what the model says.
pub fn pass_on(cause: &str) -> String {
    sentence(&format!("Tell the user that files are not guarded at the moment. {cause}"))
}

pub fn failed_open(fault: &Refusal, copies: &[PathBuf]) -> String {
    sentence(&unguarded(fault.detail.trim_end_matches('.'), copies))
}

fn unguarded(cause: &str, copies: &[PathBuf]) -> String {
    let copies = (!copies.is_empty())
        .then(|| format!(" What it may replace is copied to {}.", paths(copies)));
    let copies = copies.unwrap_or_default();
    format!(
        "writefence did not guard this step: {cause}.{copies} `writefence doctor` may say more."
    )
}

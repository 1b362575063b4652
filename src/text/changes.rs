//! The wording of each agent's work.

use changes::api::{BlamedLine, ChangedFile, Committed, Patch, Uncommitted, Undone, UndoneFile};
use engine::quoting::{names, quoted, sentence, shell_word};

const NAMES_SHOWN: usize = 4;
const COMMIT_CHARS: usize = 10;

/// Where the work is, and what its agent is doing.
pub fn whereabouts(work: &Uncommitted, names_worktree: bool) -> String {
    let mut facts = Vec::from_iter(work.title.as_deref().map(quoted));
    facts.extend((work.agent == "outside").then(|| "people and other programs".into()));
    facts.extend(work.at_work.then(|| "at work".into()));
    if names_worktree {
        let branch = work.branch.as_ref().map(|it| format!(" on {it}")).unwrap_or_default();
        facts.push(format!(
            "in {}{branch}{}",
            work.worktree,
            if work.removed { ", which is removed" } else { "" }
        ));
    }
    facts.join(", ")
}

pub fn spans_worktrees(all: &[Uncommitted]) -> bool {
    all.iter().any(|it| it.is_elsewhere)
}

pub fn size(file: &ChangedFile) -> String {
    let counts =
        [("+", file.added), ("-", file.removed)].into_iter().filter(|(_, count)| *count > 0);
    let counts = counts.map(|(sign, count)| format!("{sign}{count}")).collect::<Vec<_>>();
    if file.binary { "binary".into() } else { counts.join(" ") }
}

pub fn remarks(file: &ChangedFile) -> String {
    let listed = |what: &str, agents: &[String]| {
        (!agents.is_empty()).then(|| format!("{what} {}", names(agents, NAMES_SHOWN)))
    };
    let remarks = [
        file.renamed_from.as_ref().map(|from| format!("from {from}")),
        file.mode_changed.then(|| "mode changed".into()),
        listed("uncertain: perhaps by", &file.perhaps_by)
            .or(file.uncertain.then(|| "uncertain".into())),
        listed("builds on", &file.builds_on),
        listed("changed since by", &file.built_on_by),
        listed("with work by", &file.subagents),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn file_line(file: &ChangedFile) -> String {
    let remarks = Some(remarks(file)).filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
    let line = format!("  {} {} {}", file.status, file.path, size(file));
    sentence(&format!("{}{}", line.trim_end(), remarks.unwrap_or_default()))
}

pub fn list(all: &[Uncommitted]) -> Vec<String> {
    let heading = |work: &Uncommitted| {
        sentence(format!("{}: {}", work.agent, whereabouts(work, spans_worktrees(all))).trim_end())
    };
    let lines = all
        .iter()
        .flat_map(|work| [heading(work)].into_iter().chain(work.files.iter().map(file_line)));
    lines.chain(all.is_empty().then(|| "No uncommitted work.".into())).collect()
}

/// What a patch needs besides HEAD. Git skips such a line.
pub fn preface(patch: &Patch) -> Option<String> {
    let tied = patch.files.iter().filter(|it| !it.builds_on.is_empty() || it.uncertain);
    let tied: Vec<String> = tied.map(|it| format!("{} ({})", it.path, remarks(it))).collect();
    (!tied.is_empty()).then(|| sentence(&format!("note: {}.", names(&tied, NAMES_SHOWN))))
}

/// One part for each file.
pub fn patch(patch: &Patch) -> Vec<String> {
    let text = String::from_utf8_lossy(&patch.patch).replace("\ndiff --git ", "\0diff --git ");
    let parts = text.strip_suffix('\n').unwrap_or(&text).split('\0').map(String::from);
    preface(patch).into_iter().chain(parts).collect()
}

pub fn committed(Committed { commit, branch, by, files, output, .. }: &Committed) -> Vec<String> {
    let commit: String = commit.chars().take(COMMIT_CHARS).collect();
    let branch = branch.as_ref().map(|it| format!(" on {it}")).unwrap_or_default();
    let heading =
        sentence(&format!("committed {commit}{branch}, with the work of {}", by.join(", ")));
    [heading]
        .into_iter()
        .chain(files.iter().map(file_line))
        .chain(output.lines().map(sentence))
        .collect()
}

pub fn undone(undone: &Undone) -> Vec<String> {
    let Undone { by, worktree, files, left, dry_run, event, is_elsewhere, .. } = undone;
    let place = if *is_elsewhere { format!(" in {worktree}") } else { String::new() };
    let verb = if *dry_run { "Dry run: this would take back" } else { "took back" };
    let mut lines = vec![sentence(&format!("{verb} the work of {}{place}", by.join(", ")))];
    for UndoneFile { path, status, renamed_from, diff, .. } in files {
        let from = renamed_from.as_ref().map(|it| format!("{it} to ")).unwrap_or_default();
        lines.push(sentence(&format!("  {status} {from}{path}")));
        lines.extend(diff.as_deref().map(|diff| diff.trim_end_matches('\n').into()));
    }
    for (paths, words) in [
        (left, "left as they are, since git ignores them"),
        (&undone.blocked, "not back yet, since their place was taken; run this again for"),
        (&undone.still_staged, "still staged; `git restore --staged` takes out"),
    ] {
        lines.extend(
            (!paths.is_empty())
                .then(|| sentence(&format!("{words}: {}", names(paths, NAMES_SHOWN)))),
        );
    }
    let root =
        if *is_elsewhere { format!(" --root {}", shell_word(worktree)) } else { String::new() };
    lines.extend(event.map(|id| {
        sentence(&format!("To bring it back: writefence changes undo --event {id}{root}"))
    }));
    lines
}

pub fn writer(line: &BlamedLine) -> String {
    format!("{}{}", line.agent.as_deref().unwrap_or("git"), if line.uncertain { "?" } else { "" })
}

/// Runs of lines, without their text.
pub fn blame(lines: &[BlamedLine]) -> Vec<String> {
    let runs = lines
        .chunk_by(|one, other| (writer(one), one.committed) == (writer(other), other.committed));
    let line = |run: &[BlamedLine]| {
        let (first, last) = (&run[0], run[run.len() - 1].line);
        format!(
            "{}-{last} {}{}",
            first.line,
            writer(first),
            if first.committed { "" } else { ", uncommitted" }
        )
    };
    runs.map(line).chain(lines.is_empty().then(|| "The file is empty.".into())).collect()
}

//! The wording of each kind of answer.

use engine::api::{Event, File, FileStatus, Handoff, Held, Holder, Page, Refusal, Result};
use engine::api::{Forgotten, Removed, Snapshot, Status, View, Written};
use engine::explain::holder_in_words;
use engine::ops::Check;
use engine::quoting::{clipped, escaped, names, sentence};

use super::{Body, Entry, changes};
use crate::calls::Answer;

/// How much of a purpose or a note a capped answer shows in a list.
const REMARK_CHARS: usize = 400;
const REFUSAL_DETAIL_CHARS: usize = 2000;
const NAMES_SHOWN: usize = 8;
const AGENTS_SHOWN: usize = 200;

struct Words {
    remark_chars: usize,
}

pub(super) fn of(outcome: &Result<Answer>, capped: bool) -> Vec<Entry<'_>> {
    let words = Words { remark_chars: if capped { REMARK_CHARS } else { usize::MAX } };
    let line = |line: &str| vec![line.to_owned().into()];
    let lines = |lines: Vec<String>| lines.into_iter().map(Into::into).collect();
    match outcome {
        Err(refusal) => std::iter::once(refusal)
            .chain(&refusal.facts.also)
            .map(|it| words.refusal(it))
            .collect(),
        Ok(Answer::File(file)) => vec![words.file(file)],
        Ok(Answer::Changed(files)) if files.is_empty() => line("Nothing changed."),
        Ok(Answer::Files(files) | Answer::Changed(files)) => {
            files.iter().map(|file| words.file(file)).collect()
        }
        Ok(Answer::Written(file)) => vec![written(file)],
        Ok(Answer::Published(files)) if files.is_empty() => line("Every file already holds that."),
        Ok(Answer::Published(files)) => files.iter().map(written).collect(),
        Ok(Answer::Granted(claims)) => claims.iter().map(|claim| granted(claim).into()).collect(),
        Ok(Answer::Released(paths)) if paths.is_empty() => line("No claim to release."),
        Ok(Answer::Released(paths)) => {
            paths.iter().map(|path| format!("released {path}").into()).collect()
        }
        Ok(Answer::Transferred(handoffs)) => {
            handoffs.iter().map(|handoff| words.handoff(handoff).into()).collect()
        }
        Ok(Answer::Team(_, said)) => lines(said.clone()),
        Ok(Answer::Proceed) => line("proceed"),
        Ok(Answer::Snapshot(taken)) => snapshot(taken),
        Ok(Answer::Dropped(taken)) => line(&format!("dropped {}", taken.snapshot)),
        Ok(Answer::Status(status)) => words.status(status),
        Ok(Answer::History(events)) if events.is_empty() => line("No events."),
        Ok(Answer::History(events)) => {
            events.iter().map(|event| words.event(event).into()).collect()
        }
        Ok(Answer::Diff(diff)) => line(diff.strip_suffix('\n').unwrap_or(diff)),
        Ok(Answer::Changes(all)) => lines(changes::list(all)),
        Ok(Answer::Patch(patch)) => lines(changes::patch(patch)),
        Ok(Answer::Committed(commit)) => lines(changes::committed(commit)),
        Ok(Answer::Undone(undone)) => lines(changes::undone(undone)),
        Ok(Answer::Conflicts(all)) => lines(super::conflicts::list(all)),
        Ok(Answer::Blame(blamed)) => lines(changes::blame(blamed)),
        Ok(Answer::SetUp(report)) => line(&report.to_string()),
        Ok(Answer::Checked(checkup)) => {
            let notes = checkup.notes.iter().map(|note| format!("note {}", sentence(note)));
            checkup
                .checks
                .iter()
                .filter(|it| it.checked > 0 || !it.problems.is_empty())
                .map(checked)
                .chain(notes)
                .map(Into::into)
                .collect()
        }
        Ok(Answer::Exported(rows)) => line(&format!("exported {rows} records")),
        Ok(Answer::Imported(rows)) => line(&format!("imported {rows} records")),
        Ok(Answer::Removed(removed)) => line(&counted(removed)),
        Ok(Answer::Forgotten(Forgotten { removed, also_in })) => {
            let left = also_in.iter().map(|path| {
                format!(
                    "{} has held one of these texts too; forget it as well if that is secret",
                    escaped(path, &[])
                )
            });
            lines(std::iter::once(counted(removed)).chain(left).collect())
        }
    }
}

fn counted(removed: &Removed) -> String {
    format!("removed {} versions and {} events", removed.versions, removed.events)
}

impl Words {
    fn remark(&self, text: Option<&str>) -> String {
        engine::quoting::remark(text, self.remark_chars)
    }

    fn holder(&self, holder: &Holder) -> String {
        holder_in_words(holder, self.remark_chars)
    }

    fn refusal<'a>(&self, refusal: &'a Refusal) -> Entry<'a> {
        let facts = &refusal.facts;
        // Lines that it quotes from a file are indented, so that none can pass for a heading.
        let detail = clipped(&refusal.detail, REFUSAL_DETAIL_CHARS);
        let detail = detail.lines().map(sentence).collect::<Vec<_>>().join("\n  ");
        let mut lines = vec![format!("{}: {detail}", refusal.reason)];
        if !facts.changed_by.is_empty() {
            let version = facts.current_version.map(|version| format!(", now version {version}"));
            lines.push(format!(
                "changed by {}{}",
                names(&facts.changed_by, NAMES_SHOWN),
                version.unwrap_or_default()
            ));
        }
        lines.extend(facts.holder.as_ref().map(|holder| self.holder(holder)));
        if let Some(etag) = facts.extra.get("etag").and_then(|it| it.as_str()) {
            let state = facts.extra.get("state").map(ToString::to_string).unwrap_or_default();
            lines.extend([format!("etag: {etag}"), format!("state: {}", escaped(&state, &[]))]);
        }
        let retryable = if refusal.is_retryable() { " (retryable)" } else { "" };
        lines.push(format!("recover: {}{retryable}", refusal.recover()));
        lines.extend(facts.view.as_ref().map(|view| view_line(view, false)));
        let path = facts.path.as_deref().unwrap_or_default();
        Entry {
            heading: lines.join("\n"),
            body: facts.diff.as_deref().map(|text| Body { path, text }),
        }
    }

    fn file<'a>(&self, file: &'a File) -> Entry<'a> {
        let mut facts = vec![match file.exists {
            true => format!("{} version {}", file.path, file.version),
            false => format!("{} does not exist", file.path),
        }];
        facts.extend(file.unchanged.then(|| "unchanged".into()));
        facts.extend(file.bytes().filter(|_| file.binary).map(merge::why_not_text));
        facts.extend(
            (file.content.as_deref() == Some("") && file.page.is_none()).then(|| "empty".into()),
        );
        if !file.changed_by.is_empty() {
            facts.push(format!("changed by {}", names(&file.changed_by, NAMES_SHOWN)));
        }
        facts.extend(file.diff.as_ref().map(|_| "diff below".into()));
        facts.extend(file.page.map(|shown| page(shown, file.partial)));
        facts.extend(
            file.claimed.map(|claimed| if claimed { "claimed" } else { "not claimed" }.into()),
        );
        facts.extend(file.holder.as_ref().map(|holder| self.holder(holder)));
        let text = file.content.as_deref().or(file.diff.as_deref());
        Entry {
            heading: format!("{}\n{}", facts.join(", "), view_line(&file.view, file.partial)),
            body: text.filter(|text| !text.is_empty()).map(|text| Body { path: &file.path, text }),
        }
    }

    fn handoff(&self, handoff: &Handoff) -> String {
        let Handoff { path, state, giver, successor, note, .. } = handoff;
        format!("{path}: {state}, from {giver} to {successor}{}", self.remark(note.as_deref()))
    }

    fn status<'a>(&self, status: &Status) -> Vec<Entry<'a>> {
        let agents = if status.agents.is_empty() {
            "none".into()
        } else {
            names(&status.agents, AGENTS_SHOWN)
        };
        let mut lines = vec![format!("me: {}", status.me), format!("agents: {agents}")];
        let described =
            status.activity.iter().filter(|it| it.host.is_some() && it.name != status.me);
        lines.extend(described.take(AGENTS_SHOWN).map(|it| {
            let place = it
                .worktree
                .iter()
                .map(|it| format!("in {it}"))
                .chain(it.branch.iter().map(|it| format!("on {it}")));
            sentence(&format!(
                "{}: {}{}",
                it.name,
                place.collect::<Vec<_>>().join(" "),
                self.remark(it.title.as_deref())
            ))
        }));
        lines.extend(
            (!status.shared.is_empty()).then(|| {
                format!("shared between checkouts: {}", sentence(&status.shared.join(", ")))
            }),
        );
        lines.extend(status.files.iter().map(file_status));
        lines.extend(status.claims.is_empty().then(|| "claims: none".into()));
        lines.extend(
            status
                .claims
                .iter()
                .map(|claim| format!("{} {}", claim.path, self.holder(&claim.holder))),
        );
        lines.extend(status.checkpoints.iter().map(|name| format!("checkpoint: {name}")));
        lines.into_iter().map(Into::into).collect()
    }

    fn event(&self, event: &Event) -> String {
        let Event { id, time, action, agent, path, .. } = event;
        let version =
            event.version.map(|version| format!(" version {version}")).unwrap_or_default();
        let gloss = event.gloss().map(|gloss| format!(" ({gloss})")).unwrap_or_default();
        format!(
            "#{id} {time} {agent} {action} {path}{version}{gloss}{}",
            self.remark(event.note.as_deref())
        )
    }
}

fn view_line(view: &View, partial: bool) -> String {
    format!(
        "view: {view}{}",
        if partial { " (partial: good for edit, not for commit)" } else { "" }
    )
}

fn page(Page { first_line, last_line, total_lines, .. }: Page, partial: bool) -> String {
    let shown = match first_line <= last_line {
        true => format!("lines {first_line}-{last_line} of {total_lines}"),
        false => format!("none of its {total_lines} lines shown"),
    };
    if partial { shown + " (to read on, pass this view as have)" } else { shown }
}

fn written(file: &Written) -> Entry<'_> {
    let done = if file.exists { "wrote" } else { "removed" };
    let mut heading = format!("{done} {} version {}", file.path, file.version);
    if file.merged {
        let shown = if file.diff.is_some() { "diff below" } else { "too long to show" };
        heading +=
            &format!(", merged with changes by {} ({shown})", names(&file.changed_by, NAMES_SHOWN));
    }
    if let Some(view) = &file.view {
        heading += &format!("\n{}", view_line(view, file.partial));
    }
    Entry { heading, body: file.diff.as_deref().map(|text| Body { path: &file.path, text }) }
}

fn checked(Check { check, checked, problems }: &Check) -> String {
    let verdict = if problems.is_empty() { "ok  " } else { "FAIL" };
    let problems: String =
        problems.iter().map(|problem| format!("\n       {}", sentence(problem))).collect();
    let count = if *checked == 0 { "none".into() } else { format!("{checked} checked") };
    format!("{verdict} {check}: {count}{problems}")
}

fn granted(claim: &Held) -> String {
    format!(
        "granted {} to {} for {} s",
        claim.path, claim.holder.held_by, claim.holder.expires_in_seconds
    )
}

fn snapshot<'a>(snapshot: &Snapshot) -> Vec<Entry<'a>> {
    let life = snapshot
        .expires_in_seconds
        .map_or("until dropped".into(), |seconds| format!("for {seconds} s"));
    let cut = snapshot.cut.iter().map(|file| format!("{} version {}", file.path, file.version));
    std::iter::once(format!("snapshot: {}\nkept {life}", snapshot.snapshot))
        .chain(cut)
        .map(Into::into)
        .collect()
}

fn file_status(file: &FileStatus) -> String {
    let states = file.states.iter().map(|(agent, state)| format!("{agent} {state}"));
    let standing =
        if file.exists { format!("version {}", file.version) } else { "no such file".into() };
    let standing = if file.shared { format!("{standing} in all checkouts") } else { standing };
    let facts: Vec<String> = std::iter::once(standing).chain(states).collect();
    format!("{}: {}", file.path, names(&facts, AGENTS_SHOWN))
}

//! Why a call was stopped, and what to do instead.

use std::path::Path;

use backend::local::{STATE_FOLDER, is_named_like_a_secret};
use engine::api::Reason;
use engine::explain::holder_in_words;
use engine::quoting::{clipped, sentence, shell_word};
use protocol::{Act, Agent};

use super::{ANSWER_CHARS, PURPOSE_CHARS, authors, list, quoted_line, short};
use crate::handler::{Author, Denied, Stopped};

const HEADING: &str = "writefence stopped this call; nothing was changed.";
const LIST_CHARS: usize = 400;
const LINES_SHOWN: usize = 3;
/// A longer command is not repeated.
const COMMAND_CHARS: usize = 200;
/// What the last sentence of a denial can take.
const CLOSING_CHARS: usize = 300;

/// The agent whose call it is.
pub struct Caller<'a> {
    pub name: &'a Agent,
    /// The whole command line, if it is one, and its gist.
    pub command: Option<&'a str>,
    pub gist: Option<&'a str>,
    /// Unless the call runs in the root, paths in commands start with this.
    pub root: Option<&'a Path>,
}

impl Caller<'_> {
    fn word(&self, path: &str) -> String {
        shell_word(
            &self.root.map_or(path.into(), |root| root.join(path).to_string_lossy().into_owned()),
        )
    }

    pub(super) fn words<'p>(&self, paths: impl Iterator<Item = &'p str>) -> String {
        let mut used = 0;
        let words = paths.map(|path| self.word(path)).take_while(|word| {
            used += word.chars().count() + 1;
            used <= LIST_CHARS
        });
        words.collect::<Vec<_>>().join(" ")
    }

    /// The one way through, for when the user wants the work gone.
    pub(super) fn way_through(&self, otherwise: &str) -> String {
        let is_plain = |command: &str| {
            command.chars().all(|c| c.is_alphanumeric() || " /._-+=~:@*".contains(c))
        };
        let takes_store = |command: &str| {
            let options =
                command.split(' ').filter(|it| it.starts_with('-') && !it.starts_with("--"));
            let letters = String::from_iter(options);
            letters.contains(['x', 'X'])
                && letters.matches('f').count() > 1
                && !command.contains(STATE_FOLDER)
        };
        let spare_store = |command: &str| match takes_store(command) {
            true => command.replace("git clean", &format!("git clean -e {STATE_FOLDER}")),
            false => command.into(),
        };
        let command = match self.command.map(|it| spare_store(it.trim())) {
            Some(command) if command.len() > COMMAND_CHARS || command.contains('\n') => {
                "COMMAND".into()
            }
            Some(command) if !is_plain(&command) => format!("bash -c {}", shell_word(&command)),
            Some(command) => command,
            None => otherwise.into(),
        };
        format!("writefence discard -- {command}")
    }
}

pub fn stopped(stopped: &Stopped, caller: &Caller<'_>) -> String {
    let said = match stopped {
        Stopped::Conflicts { denied, harmless } => conflicts(denied, harmless, caller),
        Stopped::Git(denial) => super::git::denial(denial, caller),
        Stopped::RemovesStore => sentence(&format!(
            "not_allowed: This would remove {STATE_FOLDER}, which has the history of everyone's \
             uncommitted work. `git clean` spares it with one -f, or beside -x with `-e \
             {STATE_FOLDER}`. Only if the user wants that history gone, run: writefence discard \
             -- rm -r {STATE_FOLDER}"
        )),
        Stopped::Uncopied { cause } => sentence(&format!(
            "unchecked: What this call replaces can be neither checked nor copied aside: {cause}. \
             Make a small edit instead, or ask the user to run `writefence doctor`."
        )),
        Stopped::Unsaved { path, cause } => sentence(&format!(
            "not_allowed: No copy of {} could be saved: {cause}. The user can remove it by hand.",
            short(path)
        )),
        Stopped::Garbles { path, is_text } => {
            let (name, word) = (short(path), caller.word(path));
            let way = match is_text {
                true => format!(
                    "writefence read {word}, then writefence edit {word} --base VIEW --old OLD --new NEW"
                ),
                false => format!("LC_ALL=C perl -pi -e 's/OLD/NEW/' {word}"),
            };
            sentence(&format!(
                "not_text: {name} is not UTF-8, and this call would replace its other characters with \
                 U+FFFD. To leave them alone, run: {way}"
            ))
        }
        Stopped::Doubt { cause, destroys: true } => sentence(&format!(
            "unchecked: This call would destroy files, and writefence cannot tell whose work is in \
             them: {cause}. Try again, or name fewer files. Only if the user wants them gone \
             unchecked, run: {}",
            caller.way_through("rm FILE")
        )),
        Stopped::Doubt { cause, destroys: false } => {
            return sentence(&format!(
                "writefence could not check this call, and fail_closed is set: {cause}. Try again; \
                 if it persists, ask the user to run `writefence doctor`."
            ));
        }
    };
    format!("{HEADING}\n{said}")
}

fn path_of(denied: &Denied) -> &str {
    denied.refusal.facts.path.as_deref().unwrap_or_default()
}

fn conflicts(denied: &[Denied], harmless: &[String], caller: &Caller<'_>) -> String {
    let is_removal = |it: &&Denied| {
        it.act.destroys()
            && !matches!(
                it.refusal.reason,
                Reason::OtherHolder | Reason::HandedOff | Reason::StaleReadGeneration
            )
    };
    let (removals, writes): (Vec<&Denied>, Vec<&Denied>) = denied.iter().partition(is_removal);
    let mut parts: Vec<String> = removal(&removals, harmless, caller).into_iter().collect();
    let mut used: usize = parts.iter().map(|part| part.chars().count()).sum();
    let mut rest = Vec::new();
    for denied in writes {
        let said = format!("{}: {}", denied.refusal.reason, sentence(&write(denied, caller)));
        used += said.chars().count();
        // A diff has counted as a read, so it has to be shown.
        match denied.diff.as_deref().filter(|diff| !diff.is_empty()) {
            Some(diff) => parts.push(format!("{said}\n{}", diff.trim_end())),
            None if used + CLOSING_CHARS <= ANSWER_CHARS || parts.is_empty() => parts.push(said),
            None => rest.push(short(path_of(denied))),
        }
    }
    if !rest.is_empty() {
        parts.push(sentence(&format!(
            "also: The same goes for {}.",
            list(&rest, CLOSING_CHARS / 2)
        )));
    }
    parts.join("\n")
}

/// All the files that a delete or a discard may not take, together.
fn removal(denied: &[&Denied], harmless: &[String], caller: &Caller<'_>) -> Option<String> {
    let first = denied.first()?;
    let describe = |denied: &&Denied| {
        let mut by = denied.by.clone();
        let is_shared = by.extract_if(.., |it| it.agent == *caller.name).count() > 0;
        by.iter_mut().for_each(|author| author.command = None);
        let is_only_own = by.is_empty();
        by.extend(
            (is_shared && is_only_own).then_some(Author { agent: Agent::OUTSIDE, command: None }),
        );
        let maybe = if is_shared { "perhaps " } else { "" };
        let unsaved = if denied.is_unsaved { "; there is no other copy" } else { "" };
        format!("{} ({maybe}by {}{unsaved})", short(path_of(denied)), authors(&by))
    };
    let files = list(&denied.iter().map(describe).collect::<Vec<_>>(), LIST_CHARS);
    // The gist names only one of several commands.
    let gist =
        caller.gist.filter(|_| !caller.command.is_some_and(|it| it.contains(['&', ';', '\n'])));
    let what = gist.map_or("This".into(), |gist| format!("`{gist}`"));
    let is_unread =
        denied.iter().all(|it| it.reading_helps && !is_named_like_a_secret(path_of(it)));
    let whose = if is_unread {
        "work that you have not read"
    } else {
        "uncommitted work that is not yours"
    };
    let mut lines =
        vec![sentence(&format!("{}: {what} would remove {whose}: {files}.", first.refusal.reason))];
    // One line of each file first.
    let mut at_stake: Vec<(usize, &String)> =
        denied.iter().take(LINES_SHOWN).flat_map(|it| it.lines.iter().enumerate()).collect();
    at_stake.sort_by_key(|(rank, _)| *rank);
    lines.extend(at_stake.iter().take(LINES_SHOWN).map(|(_, line)| quoted_line("+", line)));
    let own = caller.words(harmless.iter().map(String::as_str));
    let narrower = match caller.gist {
        Some("git stash") => format!("git stash push -u -- {own}"),
        Some("git clean") => format!("git clean -fd -- {own}"),
        _ if first.act == Act::Discard => format!("git restore --staged --worktree -- {own}"),
        _ => format!("rm -- {own}"),
    };
    let next = match (is_unread, own.is_empty()) {
        (true, _) => "Read it first, and delete it then if it should still go.".into(),
        (false, true) if denied.iter().all(|it| it.lines.is_empty()) => "Leave it.".into(),
        (false, true) => "Leave it, and take back any lines of your own with small edits.".into(),
        (false, false) => {
            format!("Leave that work, and name only the other files, as in: {narrower}")
        }
    };
    let rm = format!("rm -- {}", caller.words(denied.iter().map(|it| path_of(it))));
    lines.push(sentence(&format!("next: {next}")));
    lines.push(sentence(&format!(
        "Sending the same call again will not help. Only if the user wants that work gone, run this, \
         which saves it first: {}",
        caller.way_through(clipped(&rm, COMMAND_CHARS).as_ref())
    )));
    Some(lines.join("\n"))
}

fn write(denied: &Denied, caller: &Caller<'_>) -> String {
    let Denied { refusal, by, diff, .. } = denied;
    let (path, word, who) = (short(path_of(denied)), caller.word(path_of(denied)), authors(by));
    let then = match diff {
        Some(_) if denied.took_own_work => {
            "That is where your own change went. Work from the text as it is now, which differs from yours by what is below.".into()
        }
        Some(_) => "Redo your change so that it keeps what is below.".into(),
        None if denied.is_unreadable => format!(
            "It cannot be shown as text. Write to another name. Only if the user wants it replaced, run this, which saves it first: {}",
            caller.way_through(&format!("rm -- {word}"))
        ),
        None if refusal.reason == Reason::UnreadFile && is_named_like_a_secret(path_of(denied)) => format!(
            "It may hold secrets, so leave it or add to it. Only if the user wants it replaced, run this, which saves it first: {}",
            caller.way_through(&format!("rm -- {word}"))
        ),
        None if denied.is_layout => format!("Only its layout changed. Read it again (cat {word}), then redo your change."),
        None => format!("Read it (cat {word}), then redo your change on what it holds."),
    };
    let own_command = by.iter().find(|it| it.agent == *caller.name).map(|it| it.command.as_deref());
    match refusal.reason {
        Reason::StaleView if refusal.facts.file_is_missing => {
            format!(
                "{path} was deleted by {who} since you read it. To create it anew, send the call again."
            )
        }
        Reason::StaleView => format!("{path} was changed by {who} since you read it. {then}"),
        Reason::MergeConflict => match own_command {
            Some(command) => format!(
                "Your text clashes with what changed in {path} while your {} ran, which may be a person's edit. {then}",
                command.map_or("last call".into(), |it| format!("`{it}`"))
            ),
            None => {
                format!("Your edit touches what {who} changed in {path} since you read it. {then}")
            }
        },
        Reason::UnreadFile => {
            format!("{path} exists, with work by {who} that you have not read. {then}")
        }
        Reason::PartialView => {
            format!("You have read only part of {path}, and this replaces all of it. {then}")
        }
        Reason::StaleReadGeneration => format!(
            "Your claim on {path} has ended, so others may have worked there. {}",
            match diff.as_deref() {
                Some("") =>
                    "The file is unchanged. If the write is still yours to make, send it again.",
                None if denied.is_a_read => "If the write is still yours to make, send it again.",
                _ => &then,
            }
        ),
        Reason::RevertsPeer if diff.is_none() => format!(
            "Your text undoes a change that {who} made to {path}. Read it (cat {word}), and keep that \
             change. If you mean to undo it, do that with a small edit."
        ),
        Reason::RevertsPeer => format!(
            "Your text undoes the change below, which {who} made to {path}. Keep that change in your \
             text. If you mean to undo it, do that first with a small edit of those lines."
        ),
        Reason::OtherHolder if let Some(holder) = &refusal.facts.holder => format!(
            "{path} is {}. Work on something else meanwhile. To wait for it, run: writefence claim \
             {word} --wait-seconds 240 && writefence release {word}",
            holder_in_words(holder, PURPOSE_CHARS),
        ),
        _ => refusal.detail.clone(),
    }
}

pub fn wrong_tree(path: &Path, server: &Path, agent: &Path) -> String {
    sentence(&format!(
        "writefence stopped this call: you work in {}, but this server would take {} from {}. For your \
         own files use your usual tools or the writefence command; for its files, absolute paths.",
        agent.display(),
        path.display(),
        server.display()
    ))
}

//! The words of notices, and those that wait for the caller's next answer.

use std::collections::VecDeque;

use protocol::{Agent, Cause, Fate, Key, Means, NoticeKind, Version};

use crate::api::Notice;
use crate::quoting::{quoted, shell_word, word};

pub const COPIED_ASIDE: &str =
    "`writefence discard` has left a copy in .writefence/state/unrecorded/.";

/// Beyond this many, the oldest are dropped and counted.
const MOST_PENDING: usize = 32;

#[derive(Default)]
pub struct Pending {
    notices: VecDeque<Notice>,
    dropped: usize,
}

impl Pending {
    pub fn extend(&mut self, notices: impl IntoIterator<Item = Notice>) {
        self.notices.extend(notices);
        let surplus = self.notices.len().saturating_sub(MOST_PENDING);
        self.dropped += self.notices.drain(..surplus).count();
    }

    pub fn take(&mut self) -> Vec<Notice> {
        let Self { notices, dropped } = std::mem::take(self);
        let detail =
            format!("{dropped} earlier notices are left out; status and history have them.");
        let more = (dropped > 0).then(|| notice("more", None, detail));
        notices.into_iter().chain(more).collect()
    }
}

pub fn notice(kind: &str, key: Option<&Key>, detail: String) -> Notice {
    Notice { kind: kind.into(), path: key.map(|key| key.path.to_string()), detail }
}

pub fn how_it_ended(cause: Cause) -> &'static str {
    match cause {
        Cause::Expired => "ran out",
        Cause::Died => "ended with its process",
        Cause::Forced => "was taken away",
        Cause::Transferred => "was handed off",
    }
}

/// In words for `reader`.
pub fn in_words(stored: &protocol::Notice, reader: &Agent) -> Notice {
    let path = &stored.key.path;
    let (kind, detail) = match &stored.kind {
        NoticeKind::ClaimLost(cause) => {
            let how = how_it_ended(*cause);
            ("claim_lost", format!("Your claim on {path} {how}. Reacquire before you write there."))
        }
        NoticeKind::Offered { giver, note } => {
            let note = note.as_deref().map(|note| format!(" Its note: {}", quoted(note)));
            let note = note.unwrap_or_default();
            ("offered", format!("{giver} offers you {path}. Accept or decline it.{note}"))
        }
        NoticeKind::HandoffMoved { other, status } => {
            let status = word(status);
            ("handoff", format!("The hand-off of {path} between you and {other} is {status}."))
        }
        NoticeKind::WriteOvertaken(Version(wrote)) => (
            "write_overtaken",
            format!(
                "An outside edit reached {path} while your write was unfinished. Check that the \
                 file has your change; it is kept as version {wrote}."
            ),
        ),
        NoticeKind::EditKeptAside(Version(kept)) => (
            "edit_kept_aside",
            format!(
                "An outside edit of {path} clashes with a write that it had not seen. It is not \
                 in the file; read version {kept} to see it."
            ),
        ),
        NoticeKind::CopyReplaced => (
            "copy_replaced",
            format!(
                "{path} was removed here, or got a text that git has. It is shared, so the shared \
                 text is back; `git diff` shows what git had. If that change was meant, make it \
                 through writefence."
            ),
        ),
        NoticeKind::Buried { by, author, version, fate, means } => {
            let sides = Sides { by, author, reader };
            (
                "buried",
                format!(
                    "{} {}",
                    sides.what(means, path),
                    sides.what_now(*fate, means, Some((path, *version)))
                ),
            )
        }
        NoticeKind::WillConflict(words) => ("will_conflict", words.to_string()),
        NoticeKind::Undone { by, more } => {
            let by = if *by == Agent::ANONYMOUS { "The user".into() } else { by.to_string() };
            let more = if *more == 0 { String::new() } else { format!(" and {more} more") };
            let detail = format!(
                "{by} took back your changes to {path}{more}, on purpose. Do not redo them unless \
                 you are asked to, and read again before you write there."
            );
            ("undone", detail)
        }
        NoticeKind::Trespass { by, holder, version: Version(version) } => {
            let (by, holder) = match by == reader {
                true => ("Your command".into(), holder.to_string()),
                false => (format!("A command of {by}"), "you".into()),
            };
            let detail = format!(
                "{by} changed {path} while {holder} had claimed it. To see how: writefence diff {} --to {version}",
                shell_word(path)
            );
            ("trespass", detail)
        }
    };
    notice(kind, Some(&stored.key), detail)
}

/// Whose call dropped whose work, and who is told of it.
pub struct Sides<'a> {
    pub by: &'a Agent,
    pub author: &'a Agent,
    pub reader: &'a Agent,
}

impl Sides<'_> {
    /// What happened to `files`.
    pub fn what(&self, means: &Means, files: &str) -> String {
        let Self { by, author, reader } = self;
        let cause = match (&means.command, by == reader) {
            _ if **by == Agent::OUTSIDE => "A person or another program".into(),
            (None, true) => "Your write".into(),
            (None, false) => format!("A write by {by}"),
            (Some(command), true) => format!("Your `{command}`"),
            (Some(command), false) => format!("`{command}` by {by}"),
        };
        match (&means.made_during, author == reader) {
            (None, false) if means.is_deletion && **author == Agent::OUTSIDE => {
                format!("{cause} removed {files}, with work by a person or another program.")
            }
            (None, false) if means.is_deletion => {
                format!("{cause} removed {files}, with work by {author}.")
            }
            (Some(earlier), true) if earlier.is_empty() => {
                format!(
                    "{cause} dropped lines of {files} that appeared while a command of yours ran."
                )
            }
            (Some(earlier), true) => format!(
                "{cause} dropped lines of {files} that appeared while your `{earlier}` ran."
            ),
            (None, true) if by == reader && means.command.is_some() => {
                format!(
                    "Your change to {files} was undone while {} ran.",
                    cause.replacen('Y', "y", 1)
                )
            }
            (None, true) => format!("{cause} undid your change to {files}."),
            _ if **author == Agent::OUTSIDE => {
                format!("{cause} replaced a change by a person or another program to {files}.")
            }
            _ => format!("{cause} replaced a change by {author} to {files}."),
        }
    }

    /// Where the work is now, and the next step. `first` is a file, and the last version with it.
    pub fn what_now(&self, fate: Fate, means: &Means, first: Option<(&str, Version)>) -> String {
        let is_own = self.author == self.reader;
        let step = match (is_own, &means.made_during) {
            (true, Some(_)) => "If they were not that command's, put them back",
            (true, None) if *self.by == Agent::OUTSIDE => {
                "Unless that looks meant, read the file and redo your change"
            }
            (true, None) => "If it is still needed, read the file and redo your change",
            (false, _) if *self.author == Agent::OUTSIDE => {
                "Unless the user asked for that, put it back and tell them"
            }
            (false, _) => "Unless the user asked for that, put it back",
        };
        match (fate, &means.kept_in, first) {
            (Fate::MergedBack, ..) => "It has been merged back in.".into(),
            (Fate::Gone, ..) if means.is_copied_aside => COPIED_ASIDE.into(),
            (Fate::Gone, ..) => {
                "Only the file's hash is kept, so it cannot be brought back. Tell the user.".into()
            }
            (Fate::Kept, Some(place), _) if is_own && self.by != self.reader => {
                format!(
                    "It is safe in {place}. Do not redo it before you have asked {} or the user.",
                    self.by
                )
            }
            (Fate::Kept, Some(place), _) => format!("It is safe in {place}."),
            (Fate::Kept, None, Some((path, Version(version)))) => {
                format!(
                    "{step}; version {version} has it: writefence read {} --version {version}",
                    shell_word(path)
                )
            }
            (Fate::Kept, None, None) => format!("{step}."),
        }
    }
}

pub fn work_undone(key: &Key, Version(wrote): Version) -> Notice {
    let detail = format!(
        "A program outside writefence undid your write to {}. Unless that was meant, redo your \
         change on the current text. To drop all that came since instead, restore version {wrote}.",
        key.path
    );
    notice("work_undone", Some(key), detail)
}

/// Says why a text was only `kept` in the history.
pub fn git_failed(key: &Key, cause: &str, Version(kept): Version) -> Notice {
    let detail = format!(
        "{} changed here, and only git can say whether that was an edit, but {cause}. So \
         the shared text stays. If version {kept} has an edit, make it again through writefence.",
        key.path
    );
    notice("git_failed", Some(key), detail)
}

pub fn store_reset() -> Notice {
    let detail = "The store was reset. Earlier views and claims are void: read and claim again.";
    notice("store_reset", None, detail.into())
}

pub fn renamed(wanted: &Agent, given: &Agent) -> Notice {
    notice(
        "renamed",
        None,
        format!("A running agent is already named {wanted}, so you are {given}."),
    )
}

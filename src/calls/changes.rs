//! The one call for each agent's uncommitted work.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use changes::api::{Undo, Work};
use changes::{Changes, Opener};
use engine::Engine;
use engine::api::{Cancel, Refusal, Result};
use hooks::handler::changes_of;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime, civil};
use serde::Deserialize;

use super::{Answer, Call};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangesAction {
    #[default]
    List,
    Diff,
    Commit,
    Undo,
    Blame,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangesCall {
    pub action: Option<ChangesAction>,
    /// Names, separated by commas.
    pub by: Option<String>,
    pub paths: Option<Vec<PathBuf>>,
    pub message: Option<String>,
    pub turn: Option<bool>,
    pub since: Option<String>,
    pub event: Option<u64>,
    pub dry_run: Option<bool>,
    pub uncertain: Option<bool>,
}

impl Call for ChangesCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        self.run_with(engine, None)
    }
}

impl ChangesCall {
    pub fn run_with(self, engine: &Engine, opener: Option<Opener<'_>>) -> Result<Answer> {
        let (changes, action) =
            (Changes { opener, ..changes_of(engine) }, self.action.unwrap_or_default());
        let is_for_undo = self.turn == Some(true)
            || self.dry_run == Some(true)
            || self.since.is_some()
            || self.event.is_some();
        if is_for_undo && action != ChangesAction::Undo {
            return Err(Refusal::argument("Only undo takes turn, since, event and dry_run."));
        }
        if self.message.is_some() != (action == ChangesAction::Commit) {
            return Err(Refusal::argument(
                "commit needs a message, and no other action takes one.",
            ));
        }
        let names = self.by.iter().flat_map(|names| names.split(',')).map(str::trim);
        let work = names.fold(Work::default(), Work::by).paths(self.paths.iter().flatten());
        let work = work.uncertain(self.uncertain.unwrap_or(false));
        match (action, &work.paths[..]) {
            (ChangesAction::List, _) => changes.list(&work).map(Answer::Changes),
            (ChangesAction::Diff, _) => changes.patch(&work).map(Answer::Patch),
            (ChangesAction::Commit, _) => {
                changes.commit(&work, &self.message.unwrap_or_default()).map(Answer::Committed)
            }
            (ChangesAction::Undo, _) => changes.undo(&self.undo(work)?).map(Answer::Undone),
            (ChangesAction::Blame, [path]) => changes.blame(path).map(Answer::Blame),
            (ChangesAction::Blame, _) => Err(Refusal::argument("blame takes one path.")),
        }
    }

    fn undo(&self, work: Work) -> Result<Undo> {
        let undo = match (self.turn.unwrap_or(false), &self.since, self.event) {
            (false, None, None) => work.into(),
            (true, None, None) => Undo::turn(work),
            (false, Some(since), None) => Undo::since(work, time(since)?),
            (false, None, Some(id)) if work.by.is_empty() => Undo { work, ..Undo::event(id) },
            _ => {
                return Err(Refusal::argument(
                    "Give only one of turn, since and event, and no name with an event.",
                ));
            }
        };
        Ok(undo.dry_run(self.dry_run.unwrap_or(false)))
    }
}

/// A length of time back from now, or a time, which is local unless it has an offset.
fn time(text: &str) -> Result<SystemTime> {
    let (now, text) = (ZonedDateTime::now(), text.trim());
    let local =
        |time: civil::DateTime| Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp());
    let on_clock = || {
        let today = now.date().to_datetime(text.contains(':').then(|| text.parse().ok())??);
        local(if today <= now.datetime() { today } else { today.yesterday().ok()? })
    };
    let back = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
    let time = text
        .parse::<Timestamp>()
        .ok()
        .or_else(|| local(text.parse().ok()?))
        .or_else(on_clock)
        .or_else(back);
    time.map(|time| UNIX_EPOCH + Duration::from_millis(time.as_millisecond().try_into().unwrap_or(0))).ok_or_else(|| {
        Refusal::argument("since takes a length of time such as 20m or 2h, or a time such as 14:30 or 2026-03-01T14:30:00Z.")
    })
}

//! Catching by content what a command did to files that it did not name.
//!
//! The files that an agent has seen are surveyed before and after each command that may write.
//! What changed in between is taken as the command's work: its formatter, or its build.

use super::Report;
use super::activity::{FILE_CLOCK_LAG, Kind, Stage};
use super::glance::Glance;
use crate::api::Result;
use crate::content;
use crate::engine::revisions::{Bytes, slice};
use crate::engine::{Attempt, rows::Tag, slice::CLAIMS, txn::Txn};
use crate::protocol::{Key, Time};

const MOST_CLAIMS: usize = 64;
const MOST_CLAIMED_FILES: usize = 128;
/// A command's own changes are shown only as a hint.
const SHORT_DIFF_CHARS: usize = 1000;

impl Txn<'_> {
    /// Records what has changed: as the work of the agent's command, if one ran `since` then.
    pub(super) fn survey(&mut self, since: Option<Time>) -> Attempt<Vec<Report>> {
        let mut reports = Vec::new();
        for watched in self.activity().watched.clone() {
            let key = self.key_of(&watched.path);
            let stamp = self.stamp(&key);
            let digest = stamp.map_or(0, |stamp| stamp.digest);
            // A shared file can change while this checkout's copy does not.
            if watched.stamp == Some(digest) && !key.is_shared() {
                continue;
            }
            if let Some(since) = since {
                reports.extend(self.attribute(&key, since)?);
            }
            self.glance(&key)?;
            // A second change within one tick of the file clock would leave the stamp as it is.
            let is_settled = stamp.is_none_or(|it| it.touched + FILE_CLOCK_LAG < self.turn.now);
            let (version, mut all) = (self.version(&key), self.activity().watched.iter_mut());
            if let Some(watched) = all.find(|it| it.path == key.path) {
                (watched.stamp, watched.version) = (is_settled.then_some(digest), version);
            }
        }
        Ok(reports)
    }

    /// A command whose second hook has not come by the agent's next call has had its time.
    pub(super) fn survey_unreported(&mut self) -> Attempt<()> {
        let running =
            self.activity().calls.iter_mut().filter(|call| call.is_shell && !call.overtaken);
        let mut since: Option<Time> = None;
        for call in running {
            call.overtaken = true;
            since = since.or((call.opaque && call.stage == Stage::Presumed).then_some(call.began));
        }
        if let Some(since) = since {
            self.survey(Some(since))?;
            let now = self.turn.now;
            self.activity().ran_a_command(since, now);
        }
        Ok(())
    }

    /// So that a command that changes one of them is noticed.
    pub(super) fn watch_claimed_files(&mut self) -> Result<()> {
        self.load_rows(&CLAIMS, &self.rows.under(&Tag::Claim.row(), MOST_CLAIMS)?)?;
        let claims = self.turn.state.claims.iter();
        let others = claims.filter(|(key, claim)| {
            self.is_file_here(key) && !self.turn.caller.acts_for(&claim.holder)
        });
        let mut files = Vec::new();
        for scope in others.map(|(scope, _)| scope.clone()).collect::<Vec<_>>() {
            match self.disk().stamp(&scope.path).is_some_and(|stamp| stamp.is_folder) {
                true => files.extend(self.known_below(&scope, MOST_CLAIMED_FILES)?),
                false => files.push(scope),
            }
        }
        files.iter().take(MOST_CLAIMED_FILES).for_each(|key| _ = self.activity().watch(&key.path));
        Ok(())
    }

    fn attribute(&mut self, key: &Key, since: Time) -> Attempt<Option<Report>> {
        self.load_path(key)?;
        let Some(file) = self.fetch(key)? else { return Ok(None) };
        let is_spoken_for =
            self.turn.state.intents.contains_key(key) || self.turn.lease(key).is_some();
        if self.turn.agrees(key, file.content)
            || is_spoken_for
            || self.is_no_shared_work(key, &file, true)?
        {
            return Ok(None);
        }
        let previous = self.version(key);
        let before = self.bytes_of(key, previous)?;
        let texts = before.as_ref().and_then(slice).zip(slice(&file.bytes));
        let is_formatted =
            texts.is_some_and(|(old, new)| content::differs_only_in_layout(old, new));
        let stale = self.stale_view(key);
        if !is_formatted
            && self.others_at_work().any(|(_, other)| other.may_have_written(key, since))
        {
            self.glance(key)?;
            let view = self.stale_view(key);
            return Ok(view
                .map(|view| self.catch_up_on(key, view, self.version(key)))
                .transpose()?);
        }
        self.turn.record_unannounced(key, file.content);
        let mine = self.keep_own(key, &file)?;
        let mut steps = self.seen(key).news.clone();
        steps.extend(stale.map(|view| (view.version, previous)));
        steps.extend(self.last_changes_of_peers(key, mine)?);
        self.unbury(key, &steps, mine, Kind::Discard)?;
        Ok(self.take_as_known(key, stale.is_some(), before.filter(|_| !is_formatted), &file))
    }

    /// A view that was stale before the command stays so.
    fn take_as_known(
        &mut self,
        key: &Key,
        was_stale: bool,
        before: Option<Bytes>,
        file: &Glance,
    ) -> Option<Report> {
        let view = self.seen(key).last.filter(|_| !was_stale)?;
        self.show_own(key, view.shown);
        let before = before.filter(|_| file.bytes.is_some())?;
        let diff = self.diff(&before, &file.bytes, SHORT_DIFF_CHARS);
        Some(Report::ChangedByCommand { path: key.path.to_string(), diff })
    }
}

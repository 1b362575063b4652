//! What an agent is told beside a tool's output, at its start and at each prompt, once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use engine::api::Result;
use engine::ops::{claims, shared_files};
use engine::store::{CLAIMS, Tag, digest, encode, event_row, number_at};
use engine::traits::Order;
use engine::{Attempt, Txn, notices, views};
use protocol::{Agent, AutoClaim, Event, Key, Party, Shown, Version};

use super::burial::PutBack;
use super::file::{self, text_of};
use super::lineage::{Lineage, Maker, Parties, authors};
use super::losses::{self, has_notice_of_loss, is_undone};
use super::{Hooks, Report, Told, formatters};
use crate::hosts::Profile;

const MOST_CLAIMS: usize = 256;
/// The diffs of one hook's answer. A longer one is not worth the model's time unasked.
const DIFF_CHARS: usize = 900;
/// The events that one hook goes through, and that an agent without its note goes back over.
const EVENTS_PER_HOOK: usize = 20_000;
const EVENTS_RECALLED: u64 = 2_000;

#[derive(Clone, Copy)]
struct DiffBudget {
    chars: usize,
    host: &'static Profile,
}

impl DiffBudget {
    /// `None` if it would not reach the model as it is.
    fn diff(self, old: &str, new: &str) -> Option<String> {
        let diff = file::diff(old, new, self.chars);
        diff.filter(|diff| !(self.host.escapes_markup && diff.contains(['<', '>'])))
    }
}

impl Hooks<'_> {
    /// The host gives the model the `attached` files along with the prompt. An agent that starts
    /// `afresh` has forgotten what it was told.
    pub fn prompt(&mut self, attached: &[PathBuf], afresh: bool) -> Result<()> {
        // The end of a turn is not reported if the user cut it short.
        self.calls().doubt_presumed();
        self.close_unreported()?;
        self.end_turn();
        if afresh && self.activity.progress.unchecked_event.is_none() {
            let next = self.context.snapshot(|txn| Ok(txn.meta().next_event))?;
            (self.activity.progress.unchecked_event, self.activity.progress.untold_event) =
                (Some(next), Some(next));
        }
        self.unpark()?;
        self.context.query(shared_files::refresh_all)?;
        self.snapshot_between_calls()?;
        self.follow_git(None);
        self.find_removed_worktrees();
        for path in attached {
            if let Some(key) = self.context.guarded(path)
                && self.context.disk().stat(&key.path).is_some()
            {
                self.note_attached(&key)?;
            }
        }
        if self.is_heard {
            self.find_own_work_undone(true)?;
            self.find_changed_files()?;
            self.find_new_claims(afresh)?;
        }
        self.activity.progress.has_started |= afresh;
        Ok(())
    }

    /// What there is to say where only the user is listening.
    pub fn warnings(&mut self) -> Told {
        Told { warnings: std::mem::take(&mut self.told.warnings), ..Told::default() }
    }

    /// No note will reach the model from this hook, so none may count as shown.
    pub fn keep_quiet(&mut self) {
        self.is_heard = false;
    }

    /// All that there is to say, the agent's notices too. The model must be shown it.
    pub fn tell(&mut self) -> Result<Told> {
        if !self.is_heard {
            return Ok(self.warnings());
        }
        self.foresee_conflicts()?;
        self.find_own_work_undone(false)?;
        let notices_due = self.context.query(losses::take_notices)?;
        let in_words = |txn: &mut Txn<'_>| losses::reports(txn, &notices_due, &self.parties(txn));
        let mut reports =
            if notices_due.is_empty() { Vec::new() } else { self.context.snapshot(in_words)? };
        // A hook has no process that would remember the store before this one.
        if !std::mem::replace(&mut self.activity.progress.has_started, true)
            && self.context.is_successor
        {
            reports.push(Report::Notice(notices::store_reset()));
        }
        reports.extend(self.context.engine.take_notices().into_iter().map(Report::Notice));
        reports.retain(|it| !matches!(it, Report::Notice(notice) if self.is_of_parking(notice)));
        reports.extend(self.take_git_news());
        let mut told = std::mem::take(&mut self.told);
        reports.append(&mut told.reports);
        let lost: BTreeSet<String> = Report::losses(&reports).map(|it| it.path.clone()).collect();
        // The report of a loss has said these.
        reports.retain(|it| match it {
            Report::Changed { path, diff: None, .. } => !lost.contains(path),
            Report::Git(super::GitNews::Switched { .. }) => lost.is_empty(),
            _ => true,
        });
        Ok(Told { reports, ..told })
    }

    fn diff_budget(&self) -> DiffBudget {
        let diffs = self.told.reports.iter().filter_map(|report| match report {
            Report::Changed { diff, .. } | Report::KeptInWrite { diff, .. } => diff.as_deref(),
            _ => None,
        });
        let chars = DIFF_CHARS.saturating_sub(diffs.map(|diff| diff.chars().count()).sum());
        DiffBudget { chars, host: self.context.settings.host }
    }

    /// Shows the agent what others have done to a file since its view, if that is short.
    pub(super) fn catch_up(&mut self, key: &Key) -> Result<()> {
        let budget = self.diff_budget();
        let is_stale = self.context.snapshot(|txn| {
            txn.load_path(key)?;
            let view = txn.views_mut().of(key).last;
            Ok(view.is_some_and(|view| !txn.protocol().is_current(key, &view)))
        })?;
        if self.is_heard && is_stale && !self.context.tree().is_rebuildable(&key.path) {
            formatters::credit(&self.context, self.activity.progress.turn, key)?;
            let report = self
                .context
                .snapshot(|txn| change_since_view(txn, key, &self.parties(txn), Some(budget)))?;
            self.told.reports.extend(report);
        }
        Ok(())
    }

    /// Says that the agent's text was merged with what its own command is credited with.
    pub(super) fn report_kept(&mut self, PutBack { key, own, version }: PutBack) -> Result<()> {
        let (Some((command, is_layout)), budget) = (own, self.diff_budget()) else {
            return Ok(());
        };
        let diff = self.context.snapshot(|txn| {
            txn.load_path(&key)?;
            if is_layout && file::version(txn, &key) == version {
                // Its next text may drop this, or each of its writes would be merged.
                views::show_own(txn, &key, Shown::Whole);
            }
            let texts =
                text_of(txn, &key, Version(version.0 - 1))?.zip(text_of(txn, &key, version)?);
            Ok(texts.and_then(|(old, new)| budget.diff(&old, &new)))
        })?;
        let path = key.path.into();
        self.told.reports.push(Report::KeptInWrite { path, command, diff, is_layout });
        Ok(())
    }

    /// The events that made versions of this checkout's files, from `first` on, and the next id.
    pub(super) fn versions_from(&self, first: Option<u64>) -> Result<(Vec<(u64, Event)>, u64)> {
        self.context.snapshot(|txn| {
            let first = first.unwrap_or(txn.meta().next_event.saturating_sub(EVENTS_RECALLED));
            let (mut events, mut next) = (Vec::new(), first);
            if first < txn.meta().next_event {
                let (from, to) = (event_row(first), Tag::Event.row().end());
                for (row, event) in
                    txn.rows().scan(&from, &to, Order::Ascending, EVENTS_PER_HOOK)?
                {
                    let (id, event): (u64, Event) =
                        (number_at(&row, 1), txn.rows().decode(&event)?);
                    let is_wanted = event.version.is_some() && txn.is_file_here(&event.key);
                    events.extend(is_wanted.then_some((id, event)));
                    next = id + 1;
                }
            }
            Ok((events, next))
        })
    }

    /// An outside writer answers to nobody, so each agent looks for its own work. An edit that a
    /// running command may yet be credited with waits for that, unless this is a `prompt`.
    fn find_own_work_undone(&mut self, is_prompt: bool) -> Result<()> {
        let (mut events, mut next) = self.versions_from(self.activity.progress.unchecked_event)?;
        events.retain(|(_, it)| it.agent == Agent::OUTSIDE && it.version > Some(Version(1)));
        let running =
            if is_prompt || events.is_empty() { Vec::new() } else { self.calls().of_others() };
        let is_awaited = |(id, event): &(u64, Event)| {
            running.iter().any(|it| it.first_event <= *id && it.may_write(&event.key))
        };
        next = events.iter().find(|it| is_awaited(it)).map_or(next, |(id, _)| *id);
        events.retain(|(id, _)| *id < next);
        let keys: BTreeSet<&Key> = events.iter().map(|(_, event)| &event.key).collect();
        for key in keys {
            let own = events.iter().filter(|(_, it)| it.key == *key);
            let versions: Vec<Version> = own.filter_map(|(_, it)| it.version).collect();
            let mut loss = self
                .context
                .snapshot(|txn| losses::own_work_undone(txn, key, &versions, &self.parties(txn)))?;
            if let Some(loss) = &mut loss {
                loss.means.kept_in =
                    self.is_in_stash(key, loss.version)?.then(|| "the stash".into());
            }
            self.told.reports.extend(loss.map(Report::Lost));
        }
        self.activity.progress.unchecked_event = Some(next);
        Ok(())
    }

    /// The third parent of an entry has its untracked files.
    fn is_in_stash(&self, key: &Key, version: Version) -> Result<bool> {
        let text = self.context.snapshot(|txn| text_of(txn, key, version))?;
        let stashed = ["refs/stash", "refs/stash^3"].into_iter();
        let stashed = stashed.flat_map(|it| self.context.tree().texts_in_git(it, &[&key.path]));
        Ok(text.is_some() && stashed.flatten().flatten().any(|it| merge::plain(&it) == text))
    }

    fn find_changed_files(&mut self) -> Result<()> {
        let (events, next) = self.versions_from(self.activity.progress.untold_event)?;
        let keys: BTreeSet<Key> = events.into_iter().map(|(_, event)| event.key).collect();
        let reports = self.context.snapshot(|txn| {
            let (parties, mut reports) = (self.parties(txn), Vec::new());
            for key in &keys {
                if txn.views_mut().of(key).last.is_some()
                    && !self.context.tree().is_rebuildable(&key.path)
                {
                    reports.extend(change_since_view(txn, key, &parties, None)?);
                }
            }
            Ok(reports)
        })?;
        self.told.reports.extend(reports);
        self.activity.progress.untold_event = Some(next);
        Ok(())
    }

    /// All of the others' claims, if they are not those that the agent was last told of.
    fn find_new_claims(&mut self, afresh: bool) -> Result<()> {
        let held = self.context.snapshot(|txn| {
            txn.load_rows(&CLAIMS, &txn.rows().under(&Tag::Claim.row(), MOST_CLAIMS)?)?;
            let claims = txn.state().claims.iter().filter(|(key, claim)| {
                let is_passing = matches!(claim.terms.auto, Some(AutoClaim::Call(_)));
                !txn.protocol().caller.acts_for(&claim.holder)
                    && txn.protocol().lapse(claim).is_none()
                    && !is_passing
                    && txn.is_file_here(key)
            });
            Ok(claims::held_once(txn, claims))
        })?;
        let names: Vec<_> = held.iter().map(|it| (&it.path, &it.holder.held_by)).collect();
        let now = digest(&encode(&names));
        if std::mem::replace(&mut self.activity.progress.claims_told, now) != now || afresh {
            self.told.reports.extend(held.into_iter().map(Report::Claimed));
        }
        Ok(())
    }
}

/// What others have done since the agent's view. With `budget` it comes with a diff if that fits,
/// which brings the view up to date. Without a diff it is said once.
fn change_since_view(
    txn: &mut Txn<'_>,
    key: &Key,
    parties: &Parties,
    budget: Option<DiffBudget>,
) -> Attempt<Option<Report>> {
    let (knowledge, newest) = (file::knowledge(txn, key)?, file::version(txn, key));
    let Some(view) = knowledge.last.filter(|view| view.version < newest) else { return Ok(None) };
    let lineage = Lineage::since(txn, key, parties, view.version, knowledge)?;
    let is_news = |maker: &Maker| txn.protocol().is_news(maker.awareness);
    let (steps, last) = (lineage.steps(is_news), lineage.last_step());
    let news: Vec<&Maker> = lineage.makers().filter(|it| is_news(it)).collect();
    let Some(latest) = news.iter().map(|maker| maker.version).max() else {
        // Its own commands' changes stay credited, but pages of the new text can now add up.
        budget.inspect(|_| file::note_part(txn, key, knowledge, view.shown.and_changes(true)));
        return Ok(None);
    };
    let weave = lineage.weave(None, "");
    let is_layout = weave.as_ref().is_some_and(|weave| weave.are_layout(steps));
    let is_formatted = is_layout
        && news.iter().all(|maker| maker.credit.is_some() && maker.agent != Agent::OUTSIDE);
    // "Keep this" over the removal of its own work would contradict the notice of that.
    let has_lost_work = txn.views_mut().of(key).lost_own_work
        || has_notice_of_loss(txn, key)?
        || weave.as_ref().is_some_and(|weave| {
            let own = lineage.steps(|maker| maker.party == Party::Caller);
            let is_commands = |it: &Maker| !it.is_supplied() && !it.is_put_back();
            let by_command = steps & lineage.steps(is_commands);
            let steps = (1..=last).filter(|step| by_command >> step & 1 == 1);
            steps
                .flat_map(|step| weave.dropped_by(step))
                .any(|it| own >> it.step & 1 == 1 && is_undone(&it))
        });
    let budget = budget.filter(|_| !is_formatted && !has_lost_work);
    let texts = weave.map(|weave| weave.without(steps, last)).zip(lineage.text(last)).zip(budget);
    let diff = texts.and_then(|((old, new), budget)| budget.diff(&old, new));
    let is_told = std::mem::replace(&mut txn.views_mut().of(key).told, latest) >= latest;
    match &diff {
        Some(diff) if diff.is_empty() => return Ok(None),
        Some(_) => file::note_part(txn, key, knowledge, view.shown.and_changes(true)),
        None if is_told
            || (has_lost_work && budget.is_none() && txn.views_mut().of(key).lost_own_work) =>
        {
            return Ok(None);
        }
        None => {}
    }
    let by = authors(news.into_iter());
    Ok(Some(Report::Changed { path: key.path.to_string(), by, diff, is_layout }))
}

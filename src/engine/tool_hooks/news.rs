//! What an agent is told beside a tool's output, at its start and at each prompt, once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::burial::PutBack;
use super::file::{self, text_of};
use super::lineage::{Lineage, Maker, Parties, Reach, authors};
use super::{Hooks, Loss, Report, Told};
use crate::api::Result;
use crate::content::{self, Dropped, Overlap};
use crate::engine::events::event_row;
use crate::engine::rows::{Tag, digest, encode, number_at};
use crate::engine::slice::CLAIMS;
use crate::engine::{Attempt, notices, txn::Txn};
use crate::protocol::{
    Agent, Event, Fate, Key, Means, Notice, NoticeKind, Party, Shown, Tie, Version,
};
use crate::seams::Order;

const MOST_CLAIMS: usize = 256;
/// The diffs of one hook's answer. A longer one is not worth the model's time unasked.
const DIFF_CHARS: usize = 900;
/// The events that one hook goes through, and that an agent without its note goes back over.
const EVENTS_PER_HOOK: usize = 20_000;
const EVENTS_RECALLED: u64 = 2_000;
/// What one answer has room for. The rest of the mail waits for the next.
const KINDS_OF_MAIL_PER_HOOK: usize = 3;
const LOSSES_WITH_LINES: usize = 8;
const LINES_SHOWN: usize = 2;

impl Hooks<'_> {
    /// The host gives the model the `attached` files along with the prompt. An agent that starts
    /// `afresh` has forgotten what it was told.
    pub fn prompt(&mut self, attached: &[PathBuf], afresh: bool) -> Result<()> {
        // The end of a turn is not reported if the user cut it short.
        self.doubt_presumed_calls();
        self.close_unreported()?;
        self.end_turn();
        if afresh && self.activity.progress.unchecked_event.is_none() {
            let next = self.snapshot(|txn| Ok(txn.meta.next_event))?;
            (self.activity.progress.unchecked_event, self.activity.progress.untold_event) =
                (Some(next), Some(next));
        }
        self.query(|txn| txn.look_at_shared_files())?;
        self.snapshot_between_calls()?;
        for key in attached.iter().filter_map(|path| self.guarded(path)).collect::<Vec<_>>() {
            self.engine
                .seams()
                .disk
                .stamp(&key.path)
                .map(|_| self.note_attached(&key))
                .transpose()?;
        }
        self.find_own_work_undone(true)?;
        self.find_changed_files()?;
        self.find_new_claims(afresh)?;
        self.activity.progress.has_started |= afresh;
        Ok(())
    }

    /// What there is to say where only the user is listening.
    pub fn warnings(&mut self) -> Told {
        Told { warnings: std::mem::take(&mut self.told.warnings), ..Told::default() }
    }

    /// All that there is to say, the agent's mail too. The model must be shown it.
    pub fn tell(&mut self) -> Result<Told> {
        self.find_own_work_undone(false)?;
        let mail = self.query(take_mail)?;
        let mut reports = self.snapshot(|txn| Ok(self.open_mail(txn, &mail)?))?;
        // A hook has no process that would remember the store before this one.
        if !std::mem::replace(&mut self.activity.progress.has_started, true) && self.is_successor {
            reports.push(Report::Notice(notices::store_reset()));
        }
        reports.extend(self.engine.take_notices().into_iter().map(Report::Notice));
        let mut told = std::mem::take(&mut self.told);
        reports.append(&mut told.reports);
        let lost: BTreeSet<String> = (reports.iter())
            .filter_map(
                |it| if let Report::Lost(loss) = it { Some(loss.path.clone()) } else { None },
            )
            .collect();
        reports.retain(
            |it| !matches!(it, Report::Changed { path, diff: None, .. } if lost.contains(path)),
        );
        Ok(Told { reports, ..told })
    }

    fn room_for_diffs(&self) -> usize {
        let diffs = self.told.reports.iter().filter_map(|report| match report {
            Report::Changed { diff, .. } | Report::KeptInWrite { diff, .. } => diff.as_deref(),
            _ => None,
        });
        DIFF_CHARS.saturating_sub(diffs.map(|diff| diff.chars().count()).sum())
    }

    /// Shows the agent what others have done to a file since its view, if that is short.
    pub(super) fn catch_up(&mut self, key: &Key) -> Result<()> {
        let room = self.room_for_diffs();
        let is_stale = self.snapshot(|txn| {
            txn.load_path(key)?;
            Ok(txn.seen(key).last.is_some_and(|view| !txn.turn.is_current(key, &view)))
        })?;
        if is_stale && !self.tree().is_rebuildable(&key.path) {
            self.credit_formatter(key)?;
            let report = self
                .snapshot(|txn| Ok(change_since_view(txn, key, &self.parties(txn), Some(room))?))?;
            self.told.reports.extend(report);
        }
        Ok(())
    }

    /// Says that the agent's text was merged with what its own command is credited with.
    pub(super) fn report_kept(&mut self, PutBack { key, own, version }: PutBack) -> Result<()> {
        let (Some((command, is_layout)), room) = (own, self.room_for_diffs()) else {
            return Ok(());
        };
        let diff = self.snapshot(|txn| {
            txn.load_path(&key)?;
            if is_layout && file::version(txn, &key) == version {
                // Its next text may drop this, or each of its writes would be merged.
                txn.show_own(&key, Shown::Whole);
            }
            let texts =
                text_of(txn, &key, Version(version.0 - 1))?.zip(text_of(txn, &key, version)?);
            Ok(texts.and_then(|(old, new)| {
                content::diff(Some(old.as_bytes()), Some(new.as_bytes()), room)
            }))
        })?;
        self.told.reports.push(Report::KeptInWrite {
            path: key.path.into(),
            command,
            diff,
            is_layout,
        });
        Ok(())
    }

    /// The events that made versions of this checkout's files, from `first` on, and the next id.
    fn versions_from(&self, first: Option<u64>) -> Result<(Vec<(u64, Event)>, u64)> {
        self.snapshot(|txn| {
            let first = first.unwrap_or(txn.meta.next_event.saturating_sub(EVENTS_RECALLED));
            let (mut events, mut next) = (Vec::new(), first);
            if first < txn.meta.next_event {
                for (row, event) in txn.rows.scan(
                    &event_row(first),
                    &Tag::Event.row().end(),
                    Order::Ascending,
                    EVENTS_PER_HOOK,
                )? {
                    let (id, event): (u64, Event) = (number_at(&row, 1), txn.rows.decode(&event)?);
                    events.extend(
                        (event.version.is_some() && txn.is_file_here(&event.key))
                            .then_some((id, event)),
                    );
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
            if is_prompt || events.is_empty() { Vec::new() } else { self.calls_of_others() };
        let is_awaited = |(id, event): &(u64, Event)| {
            running.iter().any(|it| it.first_event <= *id && it.may_write(&event.key))
        };
        next = events.iter().find(|it| is_awaited(it)).map_or(next, |(id, _)| *id);
        events.retain(|(id, _)| *id < next);
        let keys: BTreeSet<&Key> = events.iter().map(|(_, event)| &event.key).collect();
        for key in keys {
            let versions: Vec<Version> = events
                .iter()
                .filter(|(_, it)| it.key == *key)
                .filter_map(|(_, it)| it.version)
                .collect();
            let loss = self.snapshot(|txn| Ok(self.own_work_undone(txn, key, &versions)?))?;
            self.told.reports.extend(loss.map(Report::Lost));
        }
        self.activity.progress.unchecked_event = Some(next);
        Ok(())
    }

    fn own_work_undone(
        &self,
        txn: &mut Txn<'_>,
        key: &Key,
        versions: &[Version],
    ) -> Result<Option<Loss>> {
        txn.load_path(key)?;
        if versions.iter().all(|it| *it <= txn.seen(key).checked)
            || !txn.authors(key, Version(0), file::version(txn, key))?.contains(&self.me)
        {
            return Ok(None);
        }
        let reach =
            Reach { since: Version(0), apart: versions, knowledge: file::knowledge(txn, key)? };
        let lineage = Lineage::of(txn, key, &self.parties(txn), &reach)?;
        let is_own = |maker: &Maker| {
            let is_vague = maker.credit.as_ref().is_some_and(|it| {
                it.is_from_git || !(it.names_file || it.is_put_back || !it.rivals.is_empty())
            });
            maker.party == Party::Caller && !is_vague
        };
        let weave = lineage.weave(None, "");
        for step in
            (1..lineage.runs.len()).filter(|it| versions.contains(&lineage.runs[*it].version))
        {
            let lines = match &weave {
                Some(weave) => {
                    let mut dropped = lineage.dropped_by(weave, step);
                    dropped.retain(|(maker, it)| is_own(maker) && is_undone(it));
                    (!dropped.is_empty()).then(|| some_lines(&dropped))
                }
                None => {
                    let runs = &lineage.runs;
                    let is_back = !runs[step].content.exists()
                        || runs[..step - 1].iter().any(|it| it.content == runs[step].content);
                    (is_back && runs[step - 1].makers.iter().any(is_own)).then(Vec::new)
                }
            };
            let Some(lines) = lines else { continue };
            let version = Version(lineage.runs[step].version.0 - 1);
            let fate = if txn.revision(key, version)?.is_some_and(|it| it.withheld) {
                Fate::Gone
            } else {
                Fate::Kept
            };
            txn.seen(key).lost_own_work = true;
            let (path, by, author) = (key.path.to_string(), Agent::OUTSIDE, self.me.clone());
            return Ok(Some(Loss {
                path,
                by,
                author,
                version,
                fate,
                means: Means::default(),
                lines,
                is_for_user: false,
            }));
        }
        Ok(None)
    }

    fn find_changed_files(&mut self) -> Result<()> {
        let (events, next) = self.versions_from(self.activity.progress.untold_event)?;
        let keys: BTreeSet<Key> = events.into_iter().map(|(_, event)| event.key).collect();
        let reports = self.snapshot(|txn| {
            let (parties, mut reports) = (self.parties(txn), Vec::new());
            for key in &keys {
                if txn.seen(key).last.is_some() && !self.tree().is_rebuildable(&key.path) {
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
        let held = self.snapshot(|txn| {
            txn.load_rows(&CLAIMS, &txn.rows.under(&Tag::Claim.row(), MOST_CLAIMS)?)?;
            let claims = txn.turn.state.claims.iter().filter(|(key, claim)| {
                let is_passing = matches!(claim.terms.tie, Some(Tie::Call(_)));
                !txn.turn.caller.acts_for(&claim.holder)
                    && txn.turn.lapse(claim).is_none()
                    && !is_passing
                    && txn.is_file_here(key)
            });
            Ok(txn.held_once(claims))
        })?;
        let names: Vec<_> = held.iter().map(|it| (&it.path, &it.holder.held_by)).collect();
        let now = digest(&encode(&names));
        if std::mem::replace(&mut self.activity.progress.claims_told, now) != now || afresh {
            self.told.reports.extend(held.into_iter().map(Report::Claimed));
        }
        Ok(())
    }

    fn open_mail(&self, txn: &mut Txn<'_>, mail: &[Notice]) -> Result<Vec<Report>> {
        let mut reports = Vec::new();
        let parties = (!mail.is_empty()).then(|| self.parties(txn));
        for (notice, parties) in mail.iter().zip(std::iter::repeat(&parties).flatten()) {
            let Notice { key, kind: NoticeKind::Buried { by, author, version, fate, means } } =
                notice.clone()
            else {
                reports.push(Report::Notice(notices::of_mail(notice, &self.me)));
                continue;
            };
            let mut lines = Vec::new();
            if fate == Fate::Kept && reports.len() < LOSSES_WITH_LINES {
                match lines_still_lost(txn, &key, (version, &author), parties)? {
                    Some(lost) => lines = lost,
                    // It is back, as after `git stash pop`.
                    None => continue,
                }
            }
            if author == self.me && fate != Fate::MergedBack {
                txn.seen(&key).lost_own_work = true;
            }
            let is_for_user = fate != Fate::MergedBack && parties.of(&author) == Party::Other;
            let path = key.path.into();
            reports.push(Report::Lost(Loss {
                path,
                by,
                author,
                version,
                fate,
                means,
                lines,
                is_for_user,
            }));
        }
        Ok(reports)
    }
}

/// A line that someone has only gone on with is not lost.
fn is_undone(dropped: &Dropped<'_>) -> bool {
    let says_something =
        dropped.gone.iter().chain(&dropped.revived).any(|it| content::says_something(it));
    let lives_on = dropped.is_relaid || content::are_reworded(&dropped.gone, &dropped.fresh);
    says_something
        && dropped.overlap != Overlap::Adjoined
        && (dropped.overlap == Overlap::Reverted || !lives_on)
}

fn some_lines(dropped: &[(&Maker, Dropped<'_>)]) -> Vec<String> {
    let lines =
        dropped.iter().flat_map(|(_, it)| &it.gone).filter(|it| content::says_something(it));
    let mut lines: Vec<String> = lines.take(2 * LINES_SHOWN).map(|it| it.to_string()).collect();
    lines.dedup();
    lines.truncate(LINES_SHOWN);
    lines
}

/// `None` if nothing is missing of what `author` had in `version`.
fn lines_still_lost(
    txn: &mut Txn<'_>,
    key: &Key,
    (version, author): (Version, &Agent),
    parties: &Parties,
) -> Result<Option<Vec<String>>> {
    txn.load_path(key)?;
    let reach = Reach {
        since: Version(0),
        apart: &[version.next()],
        knowledge: file::knowledge(txn, key)?,
    };
    let lineage = Lineage::of(txn, key, parties, &reach)?;
    let step = lineage.runs.iter().position(|run| run.version == version.next());
    let Some((weave, step)) = lineage.weave(None, "").zip(step) else {
        return Ok(Some(Vec::new()));
    };
    let mut dropped = lineage.dropped_by(&weave, step);
    let is_anything_missing = !dropped.is_empty();
    dropped.retain(|(maker, _)| maker.agent == *author);
    Ok(is_anything_missing.then(|| some_lines(&dropped)))
}

/// What others have done since the agent's view. With `room` it comes with a diff if that fits,
/// which brings the view up to date. Without a diff it is said once.
fn change_since_view(
    txn: &mut Txn<'_>,
    key: &Key,
    parties: &Parties,
    room: Option<usize>,
) -> Result<Option<Report>> {
    let (knowledge, newest) = (file::knowledge(txn, key)?, file::version(txn, key));
    let Some(view) = knowledge.last.filter(|view| view.version < newest) else { return Ok(None) };
    let lineage =
        Lineage::of(txn, key, parties, &Reach { since: view.version, apart: &[], knowledge })?;
    let is_news = |maker: &Maker| txn.turn.is_news(maker.awareness);
    let (steps, last) = (lineage.steps(is_news), lineage.last_step());
    let news: Vec<&Maker> = lineage.makers().filter(|it| is_news(it)).collect();
    let Some(latest) = news.iter().map(|maker| maker.version).max() else {
        // Its own commands' changes stay credited, but pages of the new text can now add up.
        room.inspect(|_| file::note_part(txn, key, knowledge, view.shown.and_changes(true)));
        return Ok(None);
    };
    let weave = lineage.weave(None, "");
    let is_layout = weave.as_ref().is_some_and(|weave| weave.are_layout(steps));
    let is_formatted = is_layout
        && news.iter().all(|maker| maker.credit.is_some() && maker.agent != Agent::OUTSIDE);
    // "Keep this" over the removal of its own work would contradict the notice of that.
    let has_lost_work = txn.seen(key).lost_own_work
        || has_notice_of_loss(txn, key)?
        || weave.as_ref().is_some_and(|weave| {
            let own = lineage.steps(|maker| maker.party == Party::Caller);
            let by_command = |step: &usize| {
                steps >> step & 1 == 1
                    && lineage.runs[*step]
                        .makers
                        .iter()
                        .any(|it| !it.is_supplied() && !it.is_put_back())
            };
            (1..=last)
                .filter(by_command)
                .flat_map(|step| weave.dropped_by(step))
                .any(|it| own >> it.step & 1 == 1 && is_undone(&it))
        });
    let room = room.filter(|_| !is_formatted && !has_lost_work);
    let texts = weave.map(|weave| weave.without(steps, last)).zip(lineage.text(last)).zip(room);
    let diff = texts.and_then(|((old, new), room)| {
        content::diff(Some(old.as_bytes()), Some(new.as_bytes()), room)
    });
    let is_told = std::mem::replace(&mut txn.seen(key).told, latest) >= latest;
    match &diff {
        Some(diff) if diff.is_empty() => return Ok(None),
        Some(_) => file::note_part(txn, key, knowledge, view.shown.and_changes(true)),
        None if is_told || (has_lost_work && room.is_none() && txn.seen(key).lost_own_work) => {
            return Ok(None);
        }
        None => {}
    }
    let by = authors(news.into_iter());
    Ok(Some(Report::Changed { path: key.path.to_string(), by, diff, is_layout }))
}

fn has_notice_of_loss(txn: &mut Txn<'_>, key: &Key) -> Result<bool> {
    txn.load_mail()?;
    Ok(txn.turn.state.mail.keys().any(|(_, notice)| {
        notice.key == *key
            && matches!(&notice.kind, NoticeKind::Buried { author, fate: Fate::Kept, .. } if *author == txn.turn.caller.agent)
    }))
}

/// As much as one answer can say. Notices that differ only in their file are said together.
fn take_mail(txn: &mut Txn<'_>) -> Attempt<Vec<Notice>> {
    txn.load_mail()?;
    let (mut all, mut kinds, mut taken) = (txn.turn.greet(), Vec::new(), Vec::new());
    // Work that is back can wait for the next answer. Work that is missing cannot.
    all.sort_by_key(|it| matches!(it.kind, NoticeKind::Buried { fate: Fate::MergedBack, .. }));
    for notice in all {
        let kind = match &notice.kind {
            NoticeKind::Buried { by, author, fate, means, .. } => {
                digest(&encode(&(by, author, fate, means)))
            }
            NoticeKind::Trespass { by, holder, .. } => digest(&encode(&(by, holder, &notice.key))),
            _ => digest(&encode(&notice)),
        };
        kinds.extend(
            (!kinds.contains(&kind) && kinds.len() < KINDS_OF_MAIL_PER_HOOK).then_some(kind),
        );
        if kinds.contains(&kind) {
            taken.push(notice);
        } else {
            let id = (txn.turn.caller.agent.id(), notice);
            let sent = txn.saved.mail.get(&id).copied().unwrap_or(txn.turn.now);
            txn.turn.state.mail.insert(id, sent);
        }
    }
    // Without the lock it would stay in the store, and be said again.
    Ok(if txn.rows.is_locked() { taken } else { Vec::new() })
}

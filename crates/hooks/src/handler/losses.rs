//! Telling an agent of work that is gone: its own, or what its calls dropped.

use engine::store::{digest, encode};
use engine::{Attempt, Txn, notices};
use merge::{Dropped, Overlap};
use protocol::{Agent, Fate, Key, Means, Notice, NoticeKind, Party, Version};

use super::lineage::{Lineage, Maker, Parties, Reach};
use super::{Loss, Report, file};

/// What one answer has room for. The rest of the notices waits for the next.
const KINDS_OF_NOTICE_PER_HOOK: usize = 3;

const LOSSES_WITH_LINES: usize = 8;

const LINES_SHOWN: usize = 2;

/// Of work that was last in `version`, and has not been put back.
pub fn fate_of(txn: &Txn<'_>, key: &Key, version: Version) -> Attempt<Fate> {
    Ok(if txn.history().is_withheld_at(key, version)? { Fate::Gone } else { Fate::Kept })
}

pub fn own_work_undone(
    txn: &mut Txn<'_>,
    key: &Key,
    versions: &[Version],
    parties: &Parties,
) -> Attempt<Option<Loss>> {
    txn.load_path(key)?;
    if versions.iter().all(|it| *it <= txn.views_mut().of(key).checked)
        || !txn.history().authors(key, Version(0), file::version(txn, key))?.contains(txn.me())
    {
        return Ok(None);
    }
    let reach = Reach { since: Version(0), apart: versions, knowledge: file::knowledge(txn, key)? };
    let lineage = Lineage::of(txn, key, parties, &reach)?;
    let is_own = |maker: &Maker| {
        let is_vague = maker.credit.as_ref().is_some_and(|it| {
            it.is_from_git || !(it.names_file || it.is_put_back || !it.rivals.is_empty())
        });
        maker.party == Party::Caller && !is_vague
    };
    let weave = lineage.weave(None, "");
    for step in (1..lineage.runs.len()).filter(|it| versions.contains(&lineage.runs[*it].version)) {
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
        let (fate, means, is_for_user) = (fate_of(txn, key, version)?, Means::default(), false);
        txn.views_mut().of(key).lost_own_work = true;
        let (path, by, author) = (key.path.to_string(), Agent::OUTSIDE, txn.me().clone());
        return Ok(Some(Loss { path, by, author, version, fate, means, lines, is_for_user }));
    }
    Ok(None)
}

pub fn reports(
    txn: &mut Txn<'_>,
    notices_due: &[Notice],
    parties: &Parties,
) -> Attempt<Vec<Report>> {
    let mut reports = Vec::new();
    for notice in notices_due {
        let Notice { key, kind: NoticeKind::Buried { by, author, version, fate, means } } =
            notice.clone()
        else {
            reports.push(Report::Notice(notices::in_words(notice, txn.me())));
            continue;
        };
        let mut lines = Vec::new();
        if fate == Fate::Kept && reports.len() < LOSSES_WITH_LINES {
            match lines_still_lost(txn, &key, (version, &author), parties)? {
                // The history has such a file after a discard, or if it went through our own tools.
                Some(_) if !key.is_shared() && txn.engine().may_be_secret(&key.path) => {}
                Some(lost) => lines = lost,
                // It is back, as after `git stash pop`.
                None => continue,
            }
        }
        if author == *txn.me() && fate != Fate::MergedBack {
            txn.views_mut().of(&key).lost_own_work = true;
        }
        let is_for_user = fate != Fate::MergedBack && parties.of(&author) == Party::Other;
        let path = key.path.into();
        let loss = Loss { path, by, author, version, fate, means, lines, is_for_user };
        reports.push(Report::Lost(loss));
    }
    Ok(reports)
}

/// A line that someone has only gone on with is not lost.
pub fn is_undone(dropped: &Dropped<'_>) -> bool {
    let says_something =
        dropped.gone.iter().chain(&dropped.revived).any(|it| merge::says_something(it));
    let lives_on = dropped.is_relaid || merge::are_reworded(&dropped.gone, &dropped.fresh);
    says_something
        && dropped.overlap != Overlap::Adjoined
        && (dropped.overlap == Overlap::Reverted || !lives_on)
}

fn some_lines(dropped: &[(&Maker, Dropped<'_>)]) -> Vec<String> {
    let lines = dropped.iter().flat_map(|(_, it)| &it.gone).filter(|it| merge::says_something(it));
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
) -> Attempt<Option<Vec<String>>> {
    let knowledge = file::knowledge(txn, key)?;
    let reach = Reach { since: Version(0), apart: &[version.next()], knowledge };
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

pub fn has_notice_of_loss(txn: &mut Txn<'_>, key: &Key) -> Attempt<bool> {
    txn.load_notices()?;
    Ok(txn.state().notices.keys().any(|(_, notice)| {
        notice.key == *key
            && matches!(&notice.kind, NoticeKind::Buried { author, fate: Fate::Kept, .. } if *author == *txn.me())
    }))
}

/// As much as one answer can say. Notices that differ only in their file are said together.
pub fn take_notices(txn: &mut Txn<'_>) -> Attempt<Vec<Notice>> {
    txn.load_notices()?;
    let (mut all, mut kinds, mut taken) = (txn.protocol_mut().begin_call(), Vec::new(), Vec::new());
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
            (!kinds.contains(&kind) && kinds.len() < KINDS_OF_NOTICE_PER_HOOK).then_some(kind),
        );
        if kinds.contains(&kind) {
            taken.push(notice);
        } else {
            let id = (txn.me().id(), notice);
            let sent = txn.saved().notices.get(&id).copied().unwrap_or(txn.now());
            txn.protocol_mut().state.notices.insert(id, sent);
        }
    }
    // Without the lock it would stay in the store, and be said again.
    Ok(if txn.rows().is_locked() { taken } else { Vec::new() })
}

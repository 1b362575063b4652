//! What a denial shows, and whether that counts as a read.

use engine::api::Reason;
use engine::length::Limit;
use engine::view_cache::LastDenial;
use engine::{Attempt, Txn, explain};
use protocol::{Act, Awareness, Denial, Key, Knowledge, Party, ShortHash, Shown, Version, View};

use super::evidence::{Case, oldest_of_note};
use super::lineage::{Lineage, Maker, Parties, authors};
use super::{Author, Denied, file};

/// A formatter's diff is as long as the file, which is easier to read.
const LAYOUT_DIFF_CHARS: usize = 600;
const LINES_SHOWN: usize = 3;

/// A denial, and what it does to its agent's view.
pub struct Explained {
    pub denied: Denied,
    pub key: Key,
    pub case_version: (Version, ShortHash),
    pub knowledge: Knowledge,
    pub leaves: Option<ShortHash>,
}

/// `budget` is what is left for diffs.
pub fn explain(
    txn: &mut Txn<'_>,
    case: &Case,
    denial: Denial,
    parties: &Parties,
    budget: &mut Limit,
) -> Attempt<Explained> {
    let (key, act) = (&case.key, case.evidence.act);
    let mut denied = Denied::of(explain::refusal(txn, key, denial), act);
    if !matches!(denied.refusal.reason, Reason::OtherHolder | Reason::HandedOff) {
        name_owners(&mut denied, case);
        denied.is_unsaved = txn.history().is_withheld(key)?;
        denied.is_unreadable = case.is_unreadable;
        denied.reading_helps &= !case.is_unreadable;
        if txn.protocol().denial_is_a_read(act) {
            show_what_was_missed(txn, case, parties, &mut denied, budget)?;
        }
    }
    let case_version = (case.version, file::version_content(txn, key).short_hash());
    let Case { knowledge, leaves, .. } = *case;
    Ok(Explained { denied, key: key.clone(), case_version, knowledge, leaves })
}

impl Denied {
    pub(super) fn of(refusal: engine::api::Refusal, act: Act) -> Self {
        let (by, diff, lines) = Default::default();
        Self {
            refusal,
            act,
            by,
            diff,
            lines,
            is_a_read: false,
            reading_helps: false,
            is_unsaved: false,
            is_unreadable: false,
            is_layout: false,
            took_own_work: false,
        }
    }
}

fn name_owners(denied: &mut Denied, case: &Case) {
    let is_missed = |maker: &Maker| {
        maker.awareness == Awareness::Unseen
            && case.knowledge.last.is_some_and(|view| maker.version > view.version)
    };
    let all = || case.evidence.stakes.iter().zip(&case.owners);
    if denied.refusal.reason == Reason::StaleView && !all().any(|(_, (maker, _))| is_missed(maker))
    {
        let is_rewrite = denied.act == Act::Rewrite;
        denied.refusal.reason = if is_rewrite { Reason::PartialView } else { Reason::UnreadFile };
    }
    let reason = denied.refusal.reason;
    denied.reading_helps = denied.act == Act::Delete
        && all().all(|(stake, _)| stake.is_committed || stake.party != Party::PeerAtWork);
    let is_only_committed =
        all().all(|(stake, _)| stake.is_committed || stake.party == Party::Caller);
    let culprits = all().filter(|(stake, (maker, _))| match reason {
        Reason::StaleView => is_missed(maker),
        Reason::MergeConflict => matches!(maker.awareness, Awareness::Unseen | Awareness::Credited),
        _ if denied.act.destroys() => {
            let is_foreign = matches!(maker.party, Party::PeerAtWork | Party::Other);
            (is_foreign || stake.is_uncertain) && (is_only_committed || !stake.is_committed)
        }
        _ => maker.party != Party::Caller && maker.awareness != Awareness::Known,
    });
    let culprits: Vec<&(Maker, Vec<String>)> = culprits.map(|(_, owner)| owner).collect();
    denied.by = authors(culprits.iter().map(|(maker, _)| maker));
    // Its own uncertain work is at stake only as its rivals'.
    let own =
        culprits.iter().filter(|(maker, _)| maker.party == Party::Caller && denied.act.destroys());
    for rival in own.flat_map(|(maker, _)| &maker.credit).flat_map(|credit| &credit.rivals) {
        let is_new = !denied.by.iter().any(|it| it.agent == *rival);
        denied.by.extend(is_new.then(|| Author { agent: rival.clone(), command: None }));
    }
    for line in culprits.iter().flat_map(|(_, lines)| lines) {
        let is_wanted = denied.lines.len() < LINES_SHOWN && !denied.lines.contains(line);
        denied.lines.extend(is_wanted.then(|| line.clone()));
    }
}

/// With a diff of all that the agent had missed, its next call finishes.
fn show_what_was_missed(
    txn: &mut Txn<'_>,
    case: &Case,
    parties: &Parties,
    denied: &mut Denied,
    budget: &mut Limit,
) -> Attempt<()> {
    let (key, knowledge, is_edit) = (&case.key, case.knowledge, denied.act == Act::Edit);
    let is_revert = denied.refusal.reason == Reason::RevertsPeer;
    let since = match knowledge.last {
        Some(view) if is_edit => Some(view.version),
        Some(view) if view.shown == Shown::Whole => knowledge.whole(),
        _ => None,
    };
    let since = since.map(|since| if is_revert { oldest_of_note(txn, key, since) } else { since });
    let (mut known, mut most) = (Some(String::new()), budget.0);
    if let Some(since) = since {
        let lineage = Lineage::since(txn, key, parties, since, knowledge)?;
        let is_dropped =
            |maker: &Maker| case.owners.iter().any(|(it, _)| it.version == maker.version);
        let missed = lineage.steps(|maker| match maker.awareness {
            Awareness::Unseen => true,
            Awareness::Mentioned | Awareness::Credited => !is_edit,
            Awareness::Read => is_revert && is_dropped(maker),
            Awareness::Known => false,
        });
        let weave = lineage.weave(None, "");
        if let Some(weave) = &weave {
            denied.is_layout =
                weave.are_layout(lineage.steps(|it| it.awareness == Awareness::Unseen));
            denied.took_own_work = txn.views_mut().of(key).lost_own_work;
        }
        known = weave.map(|weave| weave.without(missed, lineage.last_step()));
        denied.is_a_read = since == case.version;
        most = if denied.is_layout { most.min(LAYOUT_DIFF_CHARS) } else { most };
    }
    if file::version_content(txn, key).exists() {
        let texts = known.zip(file::text_of(txn, key, case.version)?);
        denied.diff = texts.and_then(|(old, new)| file::diff(&old, &new, most));
        denied.diff.take_if(|diff| !budget.take(diff));
        denied.is_a_read |= denied.diff.is_some();
    } else {
        denied.is_a_read = true;
    }
    Ok(())
}

impl Explained {
    /// Notes the denial. Returns whether it is the first of this write on this version.
    pub fn note(&self, txn: &mut Txn<'_>, delivery: u64) -> Attempt<bool> {
        let (key, (version, hash)) = (&self.key, self.case_version);
        let seen = txn.views_mut().of(key);
        let (view_before, had_whole_before) =
            match seen.denied.take_if(|it| it.delivery == delivery) {
                Some(first) => (first.view_before, first.had_whole_before),
                None => (seen.last, seen.had_whole),
            };
        let denial =
            LastDenial { delivery, view_before, had_whole_before, version, leaves: self.leaves };
        let last = seen.denied.replace(denial);
        let is_first =
            last.is_none_or(|last| (last.version, last.leaves) != (version, self.leaves));
        if self.denied.is_a_read {
            // This saves a fence that the judgement has found, and marks it as reread.
            txn.load_path(key)?;
            txn.protocol_mut().expire_claims(|scope, _| scope.covers(key));
            let edited = self.knowledge.last.filter(|_| self.denied.act == Act::Edit);
            let shown = edited.map(|it| it.shown.and_changes(true));
            let now = txn.protocol_mut().read(key, shown.unwrap_or(Shown::Whole));
            let view = View { version, hash, ..now };
            file::note_whole(txn, key, view);
            if shown.is_some() {
                txn.views_mut().of(key).had_whole =
                    self.knowledge.had_whole.or(self.knowledge.whole());
            }
        }
        Ok(is_first)
    }
}

/// A hook that is delivered twice judges both times as the first did.
pub fn forget_same_delivery(txn: &mut Txn<'_>, key: &Key, delivery: u64) -> bool {
    let seen = txn.views_mut().of(key);
    let first = seen.denied.clone().filter(|it| it.delivery == delivery);
    first
        .inspect(|first| (seen.last, seen.had_whole) = (first.view_before, first.had_whole_before))
        .is_some()
}

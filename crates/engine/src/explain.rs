//! Turns the protocol's denials into refusals that say what to do next.

use protocol::{Claim, Denial, HandoffDenial, Key, Retry, Time};

use crate::api::{self, Holder, Reason, Refusal};
use crate::quoting::remark;
use crate::{Attempt, Fault, Stop, Txn, notices, word};

pub const AS_BASE: &str = "as base";

pub fn timestamp(at: Time) -> String {
    let second = i64::try_from(at.0 / 1000).ok().and_then(|s| jiff::Timestamp::from_second(s).ok());
    second.unwrap_or(jiff::Timestamp::MAX).to_string()
}

pub fn denied(txn: &Txn<'_>, key: &Key, denial: Denial) -> Stop {
    wait_for_lease(txn, &denial).err().unwrap_or_else(|| refusal(txn, key, denial).into())
}

/// A lease ends within seconds, so a call starts over for it before it is refused.
pub fn wait_for_lease(txn: &Txn<'_>, denial: &Denial) -> Attempt<()> {
    let waits = matches!(denial, Denial::Leased(..)) && txn.may_wait_for_lease();
    if waits { Err(Retry::Leased.into()) } else { Ok(()) }
}

pub fn refusal(txn: &Txn<'_>, key: &Key, denial: Denial) -> Refusal {
    let path = &key.path;
    let (reason, detail) = match &denial {
        Denial::Stale => (Reason::StaleView, format!("{path} changed since your view.")),
        Denial::Clash => (
            Reason::MergeConflict,
            format!("Your change clashes with one made to {path} since your view."),
        ),
        Denial::Fenced(fence) => {
            let why = fence.as_ref().map_or("is too old".into(), |fence| {
                let (how, when) = (notices::how_it_ended(fence.cause), timestamp(fence.at));
                format!("is from before a claim on it {how} ({when})")
            });
            (Reason::StaleReadGeneration, format!("What you read of {path} {why}. Reacquire it."))
        }
        Denial::OtherHolder(scope, claim) | Denial::Leased(scope, claim) => {
            let claimed = format!("{} is claimed by {}.", scope.path, claim.holder);
            (Reason::OtherHolder, format!("{claimed} Wait for it, or work elsewhere."))
        }
        Denial::HandedOff(scope, claim) => (
            Reason::HandedOff,
            format!("You handed {} to {}. Leave it to them.", scope.path, claim.holder),
        ),
        Denial::Unread => (
            Reason::UnreadFile,
            format!(
                "This would replace something in {path} that you have not read. Read it first."
            ),
        ),
        Denial::PartialView => (
            Reason::PartialView,
            format!(
                "Your view is of part of {path}, and this replaces all of it. Use edit, or read the rest."
            ),
        ),
        Denial::RevertsPeer => (
            Reason::RevertsPeer,
            format!(
                "Your text undoes this change to {path}. Keep it in your text, or set \
                 overwrite if you mean to undo it."
            ),
        ),
        Denial::InvalidContent => (Reason::InvalidContent, format!("{path} would be broken.")),
        Denial::SnapshotExpired => return snapshot_expired(),
        Denial::NotInSnapshot => {
            (Reason::NotInSnapshot, format!("The snapshot does not hold {path}."))
        }
        Denial::SnapshotNameTaken => {
            return Refusal::argument(
                "A checkpoint of that name exists. Drop it first, or choose another name.",
            );
        }
        Denial::RequestIdReused => {
            return Refusal::argument(
                "This request_id was used for a different request, or in another checkout. Use a new one.",
            );
        }
        Denial::WriterStalled => {
            let detail =
                format!("A process has stalled while it writes {path}. Let it go on, or end it.");
            return Refusal::new(Reason::Busy, detail).at(path);
        }
        Denial::OpenElsewhere => {
            let detail = format!(
                "Another program has {path} open for writing. Only an append can go in beside it."
            );
            return Refusal::new(Reason::Busy, detail).at(path);
        }
        Denial::BodyMissing => {
            return Fault::damaged(format!("an unfinished write of {path} lacks its text"))
                .into_refusal();
        }
        Denial::NotLoaded => {
            let detail =
                format!("The records of {path} were not loaded. This is a bug in writefence.");
            return Refusal::new(Reason::IoError, detail).at(path);
        }
        Denial::Handoff(denial) => (Reason::InvalidArgument, handoff_detail(path, denial)),
    };
    let mut refusal = Refusal::new(reason, detail).at(path);
    add_facts(txn, &mut refusal.facts, key, denial);
    refusal
}

fn add_facts(txn: &Txn<'_>, facts: &mut api::Facts, key: &Key, denial: Denial) {
    let artifact = txn.state().artifact(key);
    facts.current_version = Some(artifact.version.0).filter(|version| *version > 0);
    facts.file_is_missing = !artifact.content.exists();

    match denial {
        Denial::OtherHolder(_, claim) | Denial::Leased(_, claim) => {
            facts.holder = Some(holder(txn, &claim))
        }
        Denial::HandedOff(_, claim) => {
            facts.successor = Some(claim.holder.to_string());
            facts.version_at_transfer = claim.handoff.map(|handoff| handoff.version.0);
        }
        Denial::Handoff(denial) => facts.handoff = Some(denial),
        _ => {}
    }
}

pub fn holder(txn: &Txn<'_>, claim: &Claim) -> Holder {
    Holder {
        held_by: claim.holder.to_string(),
        purpose: claim.terms.purpose.as_deref().map(Into::into),
        expires_in_seconds: claim.deadline.since(txn.now()).0.div_ceil(1000),
        offered_by: claim.parties().nth(1).map(ToString::to_string),
    }
}

pub fn held(txn: &Txn<'_>, key: &Key, claim: &Claim) -> api::Held {
    api::Held { path: key.path.to_string(), holder: holder(txn, claim) }
}

pub fn handoff(txn: &Txn<'_>, key: &Key) -> Option<api::Handoff> {
    let (handoff, live) = txn.protocol().handoff(key)?;
    Some(api::Handoff {
        path: key.path.to_string(),
        state: word(handoff.status),
        giver: handoff.giver.to_string(),
        successor: handoff.successor.to_string(),
        note: handoff.note.as_deref().map(Into::into),
        version: handoff.version,
        live,
    })
}

pub fn snapshot_expired() -> Refusal {
    let detail = "There is no such snapshot: it has expired, was dropped, or never was.";
    Refusal::new(Reason::SnapshotExpired, detail)
}

fn handoff_detail(path: &str, denial: &HandoffDenial) -> String {
    match denial {
        HandoffDenial::ToSelf => format!("You cannot hand {path} to yourself."),
        HandoffDenial::InsideClaim(folder) => {
            format!(
                "{path} is part of your claim on {}. Transfer that, or release it first.",
                folder.path
            )
        }
        HandoffDenial::NotAccepted => {
            format!("{path} is on offer to you. Accept it before you pass it on.")
        }
        HandoffDenial::NotLive(None) => format!("{path} is not on offer."),
        HandoffDenial::NotLive(Some(status)) => {
            format!("The hand-off of {path} is already {}.", word(status))
        }
        HandoffDenial::NotSuccessor(successor) => {
            format!("{path} was offered to {successor}, not to you.")
        }
        HandoffDenial::NotGiver(giver) => format!("{path} was offered by {giver}, not by you."),
    }
}

pub fn holder_in_words(holder: &Holder, purpose_chars: usize) -> String {
    let giver = holder.offered_by.as_ref();
    let how = giver.map_or("held by".into(), |giver| format!("offered by {giver} to"));
    let purpose = remark(holder.purpose.as_deref(), purpose_chars);
    format!("{how} {}{purpose}, {} s left", holder.held_by, holder.expires_in_seconds)
}

//! `doctor`: reads the whole store, and checks that its records agree with each other.

use protocol::{Artifact, Event, Key, Version};
use serde::Serialize;

use super::archive;
use crate::api::Refusal;
use crate::store::{CLAIMS, ENDED_HANDOFFS, FENCES, NOTICES, RECEIPTS, RowKey, SNAPSHOTS, Tag};
use crate::store::{damaged, events_of, number_at, party_rows};
use crate::{Attempt, Engine, Fault, Stop, Txn, log};

/// How many problems one check spells out.
const PROBLEMS_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct Check {
    pub check: String,
    /// How many things it looked at.
    pub checked: u64,
    pub problems: Vec<String>,
}

impl Check {
    fn run(check: &str, work: impl FnOnce(&mut Self) -> Attempt<()>) -> Self {
        let mut report = Self { check: check.into(), checked: 0, problems: Vec::new() };
        if let Err(stop) = work(&mut report) {
            report.problems.push(stop.into_refusal().detail);
        }
        report
    }

    /// One bad record does not stop the check of the others.
    fn note(&mut self, outcome: Attempt<()>) -> Attempt<()> {
        self.checked += 1;
        let room = self.problems.len() < PROBLEMS_SHOWN;
        self.problems.extend(outcome.err().filter(|_| room).map(|stop| stop.into_refusal().detail));
        Ok(())
    }
}

fn demand(holds: bool, problem: impl FnOnce() -> String) -> Attempt<()> {
    if holds { Ok(()) } else { Err(damaged(problem())) }
}

pub fn doctor(engine: &Engine) -> Vec<Check> {
    let opens = Check::run("store", |check| {
        archive::check_store_exists(engine)?;
        let pages = engine.backend().store.examine().map_err(Fault::into_refusal);
        check.note(pages.and_then(|()| engine.transact(|_| Ok(()))).map_err(Stop::from))
    });
    if !opens.problems.is_empty() {
        return vec![opens];
    }
    let over_records = |name, work: fn(&mut Txn<'_>, &mut Check) -> Attempt<()>| {
        let report = engine.query(|txn| Ok(Check::run(name, |check| work(txn, check))));
        report.unwrap_or_else(|refusal| Check::run(name, |_| Err(refusal.into())))
    };
    vec![
        opens,
        over_records("files", check_files),
        over_records("versions", check_versions),
        over_records("events", check_events),
        over_records("claims", check_claims),
        over_records("log entries", check_log),
        Check::run("unfinished writes", |check| {
            *check =
                engine.transact(|txn| Ok(Check::run(&check.check, |it| check_intents(txn, it))))?;
            Ok(())
        }),
    ]
}

fn check_files(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    let file = |row: &[u8]| {
        let (key, artifact): (Key, Artifact) = txn.rows().decode(row)?;
        let named = txn.rows().get(&Tag::KeyById.row().number(key.id()))? == Some(key.clone());
        let kept = txn
            .history()
            .revision(&key, artifact.version)?
            .is_some_and(|kept| kept.content == artifact.content);
        demand(named && kept, || format!("the history lacks the current version of {}", key.path))
    };
    txn.rows().each(&Tag::Artifact.row().and_below(), |_, row| check.note(file(row)))
}

/// Unpacks every version, which checks it against its hash.
fn check_versions(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    let version = |row: &[u8]| {
        let key = txn.rows().get(&Tag::KeyById.row().number(number_at(row, 1)))?;
        let key: Key = key.ok_or_else(|| damaged("a version belongs to no file"))?;
        txn.history().bytes_of(&key, Version(number_at(row, 1 + size_of::<u64>()))).map(drop)
    };
    txn.rows().each(&Tag::Revision.row().and_below(), |row, _| check.note(version(row)))
}

fn check_events(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    let event = |id: u64, row: &[u8]| {
        let event: Event = txn.rows().decode(row)?;
        let indexed = txn.rows().bytes(&events_of(&event.key).number(id))?.is_some();
        demand(indexed && id < txn.meta().next_event, || format!("event {id} is not in its index"))
    };
    txn.rows()
        .each(&Tag::Event.row().and_below(), |key, row| check.note(event(number_at(key, 1), row)))
}

fn check_log(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    txn.rows().each(&Tag::Entry.row().and_below(), |key, row| {
        let unlisted = || format!("log entry {} is not in its indexes", number_at(key, 1));
        check.note(log::is_indexed(txn, row).and_then(|is_indexed| demand(is_indexed, unlisted)))
    })
}

fn check_claims(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    txn.load_under(&CLAIMS, &Tag::Claim.row())?;
    txn.load_under(&FENCES, &Tag::Fence.row())?;
    txn.load_under(&ENDED_HANDOFFS, &Tag::EndedHandoff.row())?;
    txn.load_under(&NOTICES, &Tag::Notice.row())?;
    txn.load_under(&SNAPSHOTS, &Tag::Snapshot.row())?;
    txn.load_under(&RECEIPTS, &Tag::Receipt.row())?;
    let state = &txn.saved();
    for (key, claim) in &state.claims {
        let alone = key
            .lineage()
            .filter_map(|scope| state.claims.get(&scope))
            .all(|above| above.holder == claim.holder);
        check.note(demand(alone, || format!("two agents hold {}", key.path)))?;
    }
    let index = txn
        .rows()
        .under(&Tag::ClaimByParty.row(), usize::MAX)?
        .into_iter()
        .map(|(row, _)| RowKey(row));
    let indexed = index.eq(party_rows(&state.claims).into_iter().map(|(row, _)| row));
    demand(indexed, || "the index of claims is wrong".into())?;
    let fences_are_past = state.fences.values().all(|fence| fence.generation <= state.generation);
    demand(fences_are_past, || "a fence is ahead of the generation".into())
}

/// Needs the lock: without it, an intent may belong to a write that is going well.
fn check_intents(txn: &mut Txn<'_>, check: &mut Check) -> Attempt<()> {
    txn.state().intents.keys().try_for_each(|key| {
        let stuck = format!("{} is recorded but cannot be written. Read it to see why.", key.path);
        check.note(Err(Refusal::argument(stuck).into()))
    })
}

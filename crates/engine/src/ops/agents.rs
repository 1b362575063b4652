//! The agents that are at work or were lately, described so that a person can tell them apart.

use std::collections::BTreeMap;

use protocol::{Agent, CheckoutId, Event, Scope, Time};

use crate::activity::{self, AT_WORK_FOR, About, Place};
use crate::api::AgentStatus;
use crate::store::Tag;
use crate::traits::Order;
use crate::{Attempt, Txn, timestamp};

/// The newest events, in which agents without hooks or a lasting process are found.
const EVENTS_READ: usize = 64;

#[derive(Default)]
struct Trace {
    last: Option<Time>,
    checkout: Option<CheckoutId>,
    about: About,
}

/// In order of name, and from all checkouts.
pub fn described(txn: &Txn<'_>) -> Attempt<Vec<AgentStatus>> {
    let (at_work, sightings) = (activity::at_work_anywhere(txn), activity::everywhere(txn));
    let mut traces: BTreeMap<Agent, Trace> =
        at_work.iter().map(|it| (it.clone(), Trace::default())).collect();
    for sighting in &sightings {
        let Some(trace) = traces.get_mut(&sighting.agent) else { continue };
        trace.last = Some(sighting.last_heard);
        // Its own checkout is the one that hears its prompts.
        if trace.about.title.is_none() {
            (trace.checkout, trace.about) = (Some(sighting.checkout), sighting.about.clone());
        }
    }
    let events = txn.rows().scan(
        &Tag::Event.row(),
        &Tag::Event.row().end(),
        Order::Descending,
        EVENTS_READ,
    )?;
    for (_, row) in events.iter().rev() {
        let Event { agent, at, key, version, .. } = txn.rows().decode(row)?;
        let has_left = !at_work.contains(&agent) && sightings.iter().any(|it| it.agent == agent);
        let is_agent = !agent.is_reserved();
        if is_agent && !has_left && version.is_some() && txn.now().distance(at) < AT_WORK_FOR {
            let trace = traces.entry(agent).or_default();
            trace.last = trace.last.max(Some(at));
            if let Scope::Checkout(checkout) = key.scope {
                trace.checkout = Some(checkout);
            }
        }
    }
    let places = Place::all(&*txn.backend().notes);
    let described = traces.into_iter().map(|(agent, Trace { last, checkout, about })| {
        let place = places.iter().find(|place| Some(place.checkout) == checkout);
        let here = txn.backend().tree.root().filter(|_| checkout == Some(txn.checkout()));
        AgentStatus {
            at_work: at_work.contains(&agent),
            name: agent.to_string(),
            host: about.host,
            title: about.title,
            worktree: here.or(place.map(|it| &*it.root)).map(|it| it.to_string_lossy().into()),
            branch: place.and_then(|it| it.branch.clone()),
            last_active: last.map(timestamp),
            idle: about.is_idle,
        }
    });
    Ok(described.collect())
}

//! Finding the agent that a person means by the start of its name.

use std::collections::BTreeSet;

use protocol::Agent;
use serde::Deserialize;

use crate::api::{Reason, Refusal};
use crate::quoting::{clipped, names};
use crate::store::{Tag, event_row, number_at};
use crate::traits::Order;
use crate::{Attempt, Txn, activity, limits};

const EVENTS_PER_PAGE: usize = 512;
const MOST_PAGES: usize = 200;
const NAMES_SHOWN: usize = 8;

#[derive(Deserialize)]
struct Authored {
    agent: Agent,
}

/// A subagent's name may be cut short in each of its two parts.
pub fn agent_named(txn: &Txn<'_>, given: &str) -> Attempt<Agent> {
    let exact = Agent::new(given);
    let mut known: BTreeSet<Agent> = [Agent::OUTSIDE, Agent::ANONYMOUS, txn.me().clone()].into();
    known.extend(activity::everywhere(txn).into_iter().map(|it| it.agent));
    known.extend(txn.backend().presence.agents());
    let is_known = |known: &BTreeSet<Agent>| known.iter().any(|it| it.is_within(&exact));
    let mut before = Tag::Event.row().end();
    for _ in 0..MOST_PAGES {
        if is_known(&known) {
            break;
        }
        let page =
            txn.rows().scan(&Tag::Event.row(), &before, Order::Descending, EVENTS_PER_PAGE)?;
        let Some((oldest, _)) = page.last() else { break };
        before = event_row(number_at(oldest, 1));
        for (_, event) in &page {
            known.insert(txn.rows().decode::<Authored>(event)?.agent);
        }
    }
    if is_known(&known) || activity::is_known(txn, &exact) {
        return Ok(exact);
    }
    known.remove(&Agent::ANONYMOUS);
    let depth = given.split('/').count();
    let all = known.iter().map(|it| if depth == 1 { it.family() } else { it.clone() });
    let all: BTreeSet<Agent> = all.filter(|it| it.0.split('/').count() == depth).collect();
    let starts_so = |agent: &&Agent| {
        !given.is_empty()
            && agent.0.split('/').zip(given.split('/')).all(|(it, start)| it.starts_with(start))
    };
    let listed = |agents: Vec<&Agent>| {
        names(&Vec::from_iter(agents.iter().map(|it| it.to_string())), NAMES_SHOWN)
    };
    let given = clipped(given, limits::RECIPIENT_CHARS);
    match &all.iter().filter(starts_so).collect::<Vec<_>>()[..] {
        [one] => Ok((*one).clone()),
        [] => {
            let detail = format!(
                "No agent's name starts with {given:?}. There are: {}.",
                listed(all.iter().collect())
            );
            Err(Refusal::new(Reason::NotFound, detail).into())
        }
        several => {
            Err(Refusal::argument(format!("{given:?} could be any of {}.", listed(several.into())))
                .into())
        }
    }
}

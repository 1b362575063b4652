//! Crediting an agent's write with what its host's formatter made of it.

use engine::api::Result;
use engine::history::Credit;
use engine::{Attempt, Txn, events};
use protocol::{Agent, Key, Time, Version};

use super::context::Context;
use super::crediting::{take_credit, versions_since};
use super::file::{File, text_of};

/// The events of a turn that are searched for the agent's own writes.
const EVENTS_PER_TURN: usize = 1000;

/// When the agent's turn began, and the first event since.
pub type Turn = Option<(Time, u64)>;

/// Hosts run formatters after a write, in hooks of their own. So a change of layout that follows
/// the agent's write in the same turn, and cannot alter the meaning, is credited to that write.
pub fn credit(context: &Context<'_>, turn: Turn, key: &Key) -> Result<bool> {
    let Some((_, first_event)) = turn else { return Ok(false) };
    let formatted = |txn: &mut Txn<'_>| -> Attempt<Option<(Version, u64)>> {
        let versions = versions_since(txn, key, first_event)?;
        let [.., (written, _, write), (version, event, change)] = &versions[..] else {
            return Ok(None);
        };
        if write.author != context.me || write.credit.is_some() || change.author != Agent::OUTSIDE {
            return Ok(None);
        }
        let texts = text_of(txn, key, *written)?.zip(text_of(txn, key, *version)?);
        let is_layout =
            texts.is_some_and(|(old, new)| merge::is_mere_formatting(&key.path, &old, &new));
        Ok(is_layout.then_some((*version, *event)))
    };
    let Some(made) = context.snapshot(formatted)? else { return Ok(false) };
    context.locked(|txn| {
        txn.load_path(key)?;
        take_credit(txn, key, made, Some(Credit::default()), true).map(|()| true)
    })
}

pub fn credit_all(context: &Context<'_>, turn: Turn) -> Result<()> {
    let Some((_, first_event)) = turn else { return Ok(()) };
    let mut written = context.snapshot(|txn| {
        let events =
            events::list(txn, None, first_event..u64::MAX, EVENTS_PER_TURN, |_| true)?.into_iter();
        let own = events.filter(|(_, it)| {
            it.agent == context.me && it.version.is_some() && txn.is_file_here(&it.key)
        });
        Ok(own.map(|(_, event)| event.key).collect::<Vec<_>>())
    })?;
    written.sort();
    written.dedup();
    for key in written.iter().take_while(|_| !context.is_out_of_time()) {
        context.query(|txn| File::sync(txn, key))?;
        credit(context, turn, key)?;
    }
    Ok(())
}
